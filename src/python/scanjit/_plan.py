"""All that a call on NumPy arrays needs besides their addresses. It is made once for each set of shapes and strides."""

import ctypes
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import as_input
from ._geometry import Geometry, Label
from ._library import DTYPES, Owned, library
from ._program import INPUT, Argument, Program

# For each leading axis that is mapped over: its number, and the inputs that have it.
Axes = tuple[tuple[int, tuple[str, ...]], ...]

# Where PyArray_DATA finds an array's address, in NumPy's stable ABI. `.ctypes.data` takes ten times as long.
DATA = object.__basicsize__
_pointer_at = ctypes.c_void_p.from_address


class Plan:
    kernel: Owned | None = None

    def __init__(
        self,
        program: Program,
        inputs: list[NDArray[Any]],
        outputs: list[NDArray[Any] | None],
        sizes: Mapping[str, int],
    ) -> None:
        shapes = [None if each is None else each.shape for each in outputs]
        self.geometry = geometry = Geometry(program, [each.shape for each in inputs], shapes, sizes)
        given = list(zip(program.inputs, inputs, strict=True))
        lengths = {each.name: dict(zip(geometry.labels(each, a.ndim), a.shape, strict=True)) for each, a in given}
        self.axes: Axes = tuple(
            (axis, tuple(name for name, own in lengths.items() if own.get(axis) == length))
            for axis, length in enumerate(geometry.leading)
            if length != 1
        )
        strides = max((self._strides(each, array) for each, array in given), key=len, default={})
        self._fresh = [self._arrangement(each, strides) for each in program.outputs]
        self.updated = [
            (program.outputs.index(each), number) for number, each in enumerate(program.inputs) if each.role != INPUT
        ]

    def _strides(self, argument: Argument, array: NDArray[Any]) -> dict[Label, int]:
        axes = zip(self.geometry.labels(argument, array.ndim), array.shape, array.strides, strict=True)
        return {label: abs(stride) for label, length, stride in axes if length > 1 and stride}

    def _arrangement(self, output: Argument, strides: dict[Label, int]) -> tuple[Any, ...]:
        """An output's axes lie in memory as the fullest input's do. A new axis takes the place of one that has gone."""
        labels, shape = self.geometry.labels(output), self.geometry.shape(output)
        spare = next((stride for label, stride in strides.items() if label not in labels), 0)
        keys = [strides.get(label, math.inf if isinstance(label, int) else spare) for label in labels]
        order = sorted(range(len(labels)), key=lambda axis: -keys[axis])
        back = None if order == sorted(order) else tuple(np.argsort(order).tolist())
        return tuple(shape[axis] for axis in order), output.dtype, back

    def complete(self, inputs: list[NDArray[Any]], given: list[NDArray[Any] | None]) -> list[NDArray[Any]]:
        """The outputs, with new ones for those not given. They start as zeros, since a program may leave a halo."""
        outputs: list[Any] = given.copy()
        for at, (shape, dtype, back) in enumerate(self._fresh):
            if given[at] is None:
                outputs[at] = np.zeros(shape, dtype) if back is None else np.zeros(shape, dtype).transpose(back)
        for output, source in self.updated:
            if outputs[output] is not inputs[source]:
                np.copyto(outputs[output], inputs[source])
        return outputs

    def describe(self, mapped: Program, arrays: list[NDArray[Any]]) -> None:
        """Prepares the scan_array of each argument of the mapped program. `arrays` is the inputs and the outputs."""
        geometry, program = self.geometry, self.geometry.program
        places = {each.name: place for place, each in enumerate(program.inputs + program.outputs)}
        self.mapped = mapped
        self._places = [places[each.name] for each in mapped.arguments]
        self._struct = struct.Struct("P24s" * len(self._places))
        self._fields: list[Any] = []
        self._numbers = []
        for place in self._places:
            argument, array = (program.inputs + program.outputs)[place], arrays[place]
            own = [
                stride // array.itemsize if length > 1 else None
                for length, stride in zip(array.shape, array.strides, strict=True)
            ]
            axes = []
            for label, length in reversed(self._all_axes(argument)):
                stride = own.pop() if own and label not in geometry.absent else None
                if isinstance(label, str) or length != 1 and (argument.role != INPUT or self._has(argument, label)):
                    axes.append((length, stride or 0))
            shape, strides = ((ctypes.c_int64 * len(axes))(*(axis[i] for axis in axes[::-1])) for i in (0, 1))
            self._numbers += [shape, strides]
            addresses = ctypes.addressof(shape), ctypes.addressof(strides)
            self._fields += [0, struct.pack("iiPP", DTYPES.index(argument.dtype), len(axes), *addresses)]

    def _all_axes(self, argument: Argument) -> list[tuple[Label, int]]:
        core = zip(argument.extents, self.geometry.core[argument.name], strict=True)
        return [*enumerate(self.geometry.leading), *core]

    def _has(self, argument: Argument, axis: int) -> bool:
        return argument.name in dict(self.axes)[axis]

    def arguments(self, arrays: list[NDArray[Any]]) -> tuple[bytes, int]:
        """A list of scan_array and its count."""
        fields = self._fields.copy()
        fields[::2] = [_pointer_at(id(arrays[place]) + DATA).value or 0 for place in self._places]
        return self._struct.pack(*fields), len(self._places)


class Repeat:
    """A later call whose arguments have the types, shapes, strides and flags of one that has passed every check."""

    def __init__(
        self, plan: Plan, places: list[int], inputs: list[Any], outputs: list[Any], arrays: list[NDArray[Any]]
    ) -> None:
        program, given = plan.geometry.program, max(places) + 1
        self._plan = plan
        self._defaults = [each.default for each in program.inputs]
        self._inputs = [place if place >= 0 else given + len(outputs) + at for at, place in enumerate(places)]
        self._converted = [(at, each) for at, each in enumerate(program.inputs) if arrays[at] is not inputs[at]]
        self._outputs = list(range(given, given + len(outputs)))
        for output, source in plan.updated:
            if outputs[output] is None and arrays[len(inputs) + output] is inputs[source]:
                self._outputs[output] = self._inputs[source]

    def run(self, values: list[Any]) -> list[NDArray[Any]]:
        """`values` has the call's arguments, and then each output's memory or None."""
        plan, value = self._plan, (values + self._defaults).__getitem__
        inputs = [*map(value, self._inputs)]
        for at, argument in self._converted:
            inputs[at] = as_input(inputs[at], argument)
        outputs = plan.complete(inputs, [*map(value, self._outputs)])
        library.scan_kernel_run(plan.kernel, *plan.arguments(inputs + outputs))
        return outputs
