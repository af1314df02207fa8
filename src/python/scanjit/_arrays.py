"""Indexing, storing, creating and reducing arrays, as NumPy defines those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._library import BOOL, F64, I64, DType
from ._recorder import Step
from ._values import ANY_INTEGER, ANY_SIZE, NUMBERS, Arithmetic, Axis, Operand, Value, describe

WHOLE = slice(None)


class Arrays(Arithmetic):
    # For DataArrays: the dimension at each position. Every field then keeps them all, so that they broadcast by name.
    dims: tuple[object, ...] = ()

    def integer(self, item: Operand, what: str) -> Operand:
        is_integer = self.type_of(item)[0].kind == "i"
        if not is_integer or (item.axes if isinstance(item, Value) else np.ndim(item)):
            found = describe(item) if is_integer or describe(item) != "a number" else "a float or a bool"
            self.refuse(f"{what} must be an integer, but is {found}")
        return item if isinstance(item, Value) else int(item)

    def plus(self, item: Operand, offset: int) -> Operand:
        return self.operate("+", item, offset) if isinstance(item, Value) else item + offset

    def position(self, fields: Sequence[Value], axis: object) -> int:
        """Of an axis that is given by its number or name. The fields have one rank."""
        rank = len(fields[0].axes)
        if isinstance(axis, int | np.integer):
            if not -rank <= axis < rank:
                self.refuse(f"there is no axis {axis} in {describe(fields[0])}")
            return int(axis) % rank
        named = {each.name: at for field in fields for at, each in enumerate(field.axes) if each and each.name}
        if axis not in named:
            self.refuse(
                f"there is no axis {axis!r}, only {tuple(named)}"
                if named
                else "an axis must be a constant integer, or the name of a dimension of a DataArray"
            )
        return named[axis]

    def _subscripts(self, array: Value, key: object) -> list[Any]:
        """One for each axis, besides the None's."""
        parts = list(key) if isinstance(key, tuple) else [key]
        rest = len(array.axes) - sum(each is not None and each is not ... for each in parts)
        if rest < 0:
            self.refuse(f"there are too many indices for {describe(array)}")
        at = next((at for at, each in enumerate(parts) if each is ...), len(parts))
        return parts[:at] + [WHOLE] * rest + parts[at + 1 :]

    def _from_start(self, array: Value, position: int, index: Operand, what: str) -> Operand:
        """A negative constant counts from the end. A variable that is negative fails its check."""
        index = self.integer(index, what)
        return self.plus(self.length(array, position), index) if isinstance(index, int) and index < 0 else index

    def _sliced(self, array: Value, position: int, part: slice) -> Value:
        stride = 1 if part.step is None else self.integer(part.step, "a slice's step")
        if isinstance(stride, Value) or not stride:
            self.refuse("a slice's step must be a constant other than 0")
        if part.start is None and part.stop is None and (stride == 1 or not array.axes[position]):
            return array
        array = array if array.axes[position] else self.stretched(array, position, 1)
        lo, hi = (
            None if each is None else self._from_start(array, position, each, "a slice's bound")
            for each in (part.start, part.stop)
        )
        checks = [
            self.require(
                self.compare(">=", each, 0), "a slice's bound is negative; only a constant counts from the end"
            )
            for each in (part.start, part.stop)
            if isinstance(each, Value)
        ]
        if stride < 0:
            lo, hi = (None if each is None else self.plus(each, 1) for each in (hi, lo))
        bounds = [None if each is None else self.value(each).step for each in (lo, hi)]
        step = self.add("slice", array.step, array.built_axis(position), *bounds, self.add("int", max(stride, 1)))
        step.needs += checks
        if stride > 0:
            return array.like(step)
        front = self.moved(array.like(step), position, 0)
        backward = self.add("slice", self.add("reverse", front.step), 0, None, None, self.add("int", -stride))
        return self.moved(front.like(backward), 0, position)

    def moved(self, array: Value, source: int, destination: int) -> Value:
        order = [at for at in range(len(array.axes)) if at != source]
        order.insert(destination, source)
        return self.transposed(array, order)

    def transposed(self, array: Value, order: Sequence[int]) -> Value:
        built = [array.built_axis(at) for at in order if array.axes[at]]
        step = array.step if built == sorted(built) else self.add("transpose", array.step, built)
        return array.like(step, axes=tuple(array.axes[at] for at in order))

    @staticmethod
    def _only_index(part: object) -> int | None:
        """Of a slice such as `:1` or `-1:`. NumPy broadcasts the axis that it leaves."""
        if not isinstance(part, slice) or part.step is not None or isinstance(part.start, Value):
            return None
        start = part.start or 0
        return start if isinstance(start, int) and part.stop == (start + 1 or None) else None

    def index(self, array: Value, key: object) -> Value:
        indices: list[Step | None] = []
        axes: list[Axis | None] = []
        position = 0
        for part in self._subscripts(array, key):
            if part is None:
                if self.dims:
                    self.refuse("a DataArray takes no new axis; its dimensions broadcast by name")
                axes.append(None)
                continue
            only = self._only_index(part)
            if isinstance(part, slice) and only is None:
                array = self._sliced(array, position, part)
                indices += [None] * bool(array.axes[position])
                axes.append(array.axes[position])
            else:
                array = array if array.axes[position] else self.stretched(array, position, 1)
                index = self._from_start(array, position, part if only is None else only, "an index")
                indices.append(self.value(index).step)
                axes += [None] * (only is not None or len(array.axes) == len(self.dims))
            position += 1
        return array.like(self.add("index", array.step, indices) if any(indices) else None, axes=tuple(axes))

    def stored(self, array: Value, key: object, item: Operand) -> Value:
        """The array's contents after `array[key] = item`."""
        parts = self._subscripts(array, key)
        if any(each is None for each in parts):
            self.refuse("None in the index of a store is not supported")
        array, element = self.solid(array), self.value(item, array.dtype)
        kept = [at for at, each in enumerate(parts) if isinstance(each, slice)]
        if len(element.axes) > len(kept):
            self.refuse(f"{describe(element)} cannot be stored in a place that has {len(kept) or 'none'}")
        if kept:
            place = self.solid(self.index(array, tuple(parts)))
            (_, element), givers = self.aligned([place, element])
            element = self.broadcast(element, givers)
            for at in range(len(kept)):
                self.add("zip", self.upto(self.length(place, at)), self.upto(self.length(element, at)))
        return self._stored_from(array, parts, [], element).like(bound=ANY_INTEGER)

    def _stored_from(self, array: Value, parts: list[Any], indices: list[Any], element: Value) -> Value:
        """Each slice is a loop of stores."""
        position = len(indices)
        if position == len(parts):
            return array.like(self.add("update", array.step, [self.value(each).step for each in indices], element.step))
        part = parts[position]
        if not isinstance(part, slice):
            return self._stored_from(
                array, parts, [*indices, self._from_start(array, position, part, "an index")], element
            )
        stride = part.step or 1
        start = self._from_start(array, position, (0 if stride > 0 else -1) if part.start is None else part.start, "")
        loop = self.add("for", None, self.upto(self.length(element, 0)), 0)
        state = self.add("state", None, array.step)
        with self.inside(self.new_block(loop)):
            self.add_part(loop, "body")
            count = Value(loop, I64, True, bound=ANY_SIZE)
            index = self.operate("+", start, self.operate("*", count, stride))
            row = element.like(self.add("index", element.step, [loop]), axes=element.axes[1:])
            self.add_part(loop, "next", state, self._stored_from(array.like(state), parts, [*indices, index], row).step)
        self.add_part(loop, "end")
        state.needs.append(loop)
        return array.like(self.add("final", state))

    def filled(self, shape: Sequence[Operand], item: Operand, dtype: DType | None, like: Value | None = None) -> Value:
        array = self.value(item, dtype)
        if array.axes:
            self.refuse("an array can be filled only with a number")
        array = array.like(axes=(None,) * len(shape), is_weak=False, bound=ANY_INTEGER)
        for position, length in enumerate(shape):
            if like is None or like.axes[position]:
                axis = like.axes[position] if like else None
                array = self.stretched(array, position, self.integer(length, "an array's length"), axis)
        return array

    def stacked(self, item: object) -> Value:
        """An array from numbers and arrays in nested tuples."""
        if not isinstance(item, tuple | list):
            return self.value(item).like(is_weak=False)
        if not item:
            self.refuse("an array of no elements is not supported")
        rows = [each if isinstance(each, NUMBERS) else self.solid(self.stacked(each)) for each in item]
        dtype = self.common_type(*rows)[0]
        values = [self.value(each, dtype) for each in rows]
        return Value(self.add("stack", [each.step for each in values]), dtype, axes=(Axis(), *values[0].axes))

    def reduced(self, function: str, array: Value, axis: object, keepdims: bool = False) -> Value:
        """One of the builder's functions over the first axis, over this one instead, or with None over all."""
        if not array.axes:
            self.refuse(f"'{function}' needs an array, but this is a number")
        if axis is None:
            for position in range(len(array.axes)):
                array = self.reduced(function, array, position, True)
            return array if keepdims else array.like(axes=())
        position = self.position([array], axis)
        array = array if array.axes[position] else self.stretched(array, position, 1)
        front = self.moved(array, position, 0)
        if function in ("any", "all"):
            front = self.value(front, BOOL)
        elif array.dtype == BOOL and function in ("min", "max"):
            function = "all" if function == "min" else "any"
        elif array.dtype == BOOL or function == "sum" and array.dtype.kind == "i":
            front = self.value(front, I64)
        axes = (
            array.axes[:position]
            + (None,) * (keepdims or len(array.axes) == len(self.dims))
            + array.axes[position + 1 :]
        )
        result = front.like(self.add("call", function, [front.step]), axes=axes, is_weak=False)
        if function.startswith("arg"):
            return result.like(dtype=I64, bound=ANY_SIZE)
        if function == "sum" and front.dtype == I64:
            estimate = result.like(self.add("call", "sum", [self.value(front, F64).step]), dtype=F64)
            return self.checked(result, front.bound * ANY_SIZE, estimate, "'sum'")
        return result
