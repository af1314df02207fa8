"""Calls on xarray's DataArrays: from named dimensions to the order of the program's axes, and back."""

import functools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._program import Argument, Program, size_and_offset

# An axis of the program: an extent without its spaces, and how many axes of the same argument had it before.
Axis = tuple[str, int]


def _axes(argument: Argument) -> list[Axis]:
    extents = argument.extents
    return [(extent.replace(" ", ""), extents[:at].count(extent)) for at, extent in enumerate(extents)]


class Matching:
    """The dimension for each axis of the program. One that the program reads along is never chosen by its position."""

    def __init__(self, program: Program, arrays: dict[Argument, Any], dims: Mapping[str, Hashable]) -> None:
        self.arrays = arrays
        self.dims: dict[Axis, Hashable] = {}
        declared = dict.fromkeys(axis for each in program.arguments for axis in _axes(each))
        for extent, names in dims.items():
            for repeat, name in enumerate(names if isinstance(names, tuple | list) else [names]):
                axis = str(extent).replace(" ", ""), repeat
                if axis not in declared:
                    listed = ", ".join(f"'{each}'" for each, repeat in declared if not repeat) or "none"
                    raise ArgumentError(f"dims= names '{extent}', but the extents of '{program.name}' are {listed}")
                if self._holders(axis) and not any(name in arrays[each].dims for each in self._holders(axis)):
                    raise self.lack(self._holders(axis)[0], axis, name)
                self.dims[axis] = name
        read = [axis for axis in declared if self._holders(axis) and not program.is_independent(axis[0])]
        mapped = [axis for axis in declared if self._holders(axis) and axis not in read]
        for rule, axes in [
            (self._of_the_same_name, read + mapped),
            (self._the_only_one_left, read),
            (self._staggered, read),
            (self._the_only_one_left, read),
            (self._any_shared_one, mapped[::-1]),
        ]:
            for axis in axes:
                if axis not in self.dims and len(found := rule(axis)) == 1:
                    self.dims[axis] = found.pop()
        for axis in read:
            if axis not in self.dims:
                argument = self._holders(axis)[0]
                raise ArgumentError(
                    f"which dimension of '{argument.name}', among {arrays[argument].dims}, is its axis '{axis[0]}'? "
                    f"Say so with dims={{'{axis[0]}': {'(first, second)' if (axis[0], 1) in declared else 'name'}}}"
                )

    def lack(self, argument: Argument, axis: Axis, name: Hashable) -> ArgumentError:
        return ArgumentError(
            f"'{argument.name}' has no dimension '{name}' for its axis '{axis[0]}', only {self.arrays[argument].dims}"
        )

    def _holders(self, axis: Axis) -> list[Argument]:
        return [each for each in self.arrays if axis in _axes(each)]

    def _left(self, argument: Argument) -> list[Hashable]:
        taken = [self.dims[axis] for axis in _axes(argument) if axis in self.dims]
        return [name for name in self.arrays[argument].dims if name not in taken]

    def _of_the_same_name(self, axis: Axis) -> set[Hashable]:
        return {axis[0] for each in self._holders(axis) if axis[0] in self._left(each)}

    def _the_only_one_left(self, axis: Axis) -> set[Hashable]:
        return {self._left(each)[0] for each in self._holders(axis) if len(self._left(each)) == 1}

    def _staggered(self, axis: Axis) -> set[Hashable]:
        """For `nz + 1`: one that is longer by 1 than that of `nz`, and that no input with `nz` has."""
        size, offset = size_and_offset(axis[0]) or ("", 0)
        plain, name = [self.arrays[each] for each in self._holders((size, 0))], self.dims.get((size, 0))
        if not offset or not plain or name not in plain[0].dims:
            return set()
        holder, length = self._holders(axis)[0], plain[0].sizes[name] + offset
        others = {dim for each in plain for dim in each.dims}
        return {dim for dim in set(self._left(holder)) - others if self.arrays[holder].sizes[dim] == length}

    def _any_shared_one(self, axis: Axis) -> set[Hashable]:
        """The program only maps over this axis, so any dimension gives the same result."""
        holders = self._holders(axis)
        others = {dim for each, array in self.arrays.items() if each not in holders for dim in array.dims}
        fullest = max(holders, key=lambda each: self.arrays[each].ndim)
        return set([dim for dim in self._left(fullest) if dim not in others and dim not in self.dims.values()][-1:])


class Labelled:
    """`inputs` and `outputs` are the call's without their labels. `wrap` puts labels on the results."""

    def __init__(self, program: Program, inputs: list[Any], outputs: list[Any], dims: Mapping[str, Hashable]) -> None:
        import xarray as xr

        self.program = program
        inputs = [xr.DataArray(each) if isinstance(each, xr.Variable) else each for each in inputs]
        arrays = {each: a for each, a in zip(program.inputs, inputs, strict=True) if isinstance(a, xr.DataArray)}
        matching = Matching(program, arrays, dims)
        # Two axes may have dimensions of one name, such as old and new levels. Within the call each has its own.
        self._inner: dict[Axis, Hashable] = {}
        self._outer: dict[Hashable, Hashable] = {}
        for axis in dict.fromkeys(axis for each in program.inputs + program.outputs for axis in _axes(each)):
            name = matching.dims.get(axis, axis[0] + "_" * axis[1])
            clashes = (
                name in self._inner.values()
                or axis not in matching.dims
                and any(name in a.dims for a in arrays.values())
            )
            self._inner[axis] = f"{name} {axis}" if clashes else name
            self._outer[self._inner[axis]] = name
        self._arrays = self._aligned({each: self._renamed(each, array, matching) for each, array in arrays.items()})
        fullest = sorted(self._arrays.values(), key=lambda array: -array.ndim)
        self._order = list(dict.fromkeys(dim for array in fullest for dim in array.dims))
        self._fullest = fullest[0].dims
        self._leading = [dim for dim in self._order if dim not in self._outer]
        # An axis that is only mapped over may be in no input. It has length 1 during the call, if a DataArray needs it.
        bare = zip(program.inputs, inputs, strict=True)
        had = {axis for each, a in bare if each not in arrays for axis in _axes(each)[::-1][: np.ndim(a)]}
        lacked = {axis for each in program.inputs for axis in _axes(each) if self._inner[axis] not in self._order} - had
        self._absent = {self._inner[axis] for axis in lacked}
        self._dropped = lacked - {axis for each in arrays for axis in _axes(each)}
        self.inputs = [self._input(each, value) for each, value in zip(program.inputs, inputs, strict=True)]
        self.outputs = [self._output(each, value) for each, value in zip(program.outputs, outputs, strict=True)]

    def _renamed(self, argument: Argument, array: Any, matching: Matching) -> Any:
        own = {matching.dims[axis]: axis for axis in _axes(argument) if axis in matching.dims}
        for axis in _axes(argument):
            name = matching.dims.get(axis)
            if not self.program.is_independent(axis[0]) and (name not in array.dims or own[name] != axis):
                raise matching.lack(argument, axis, name)
        for axis, name in matching.dims.items():
            if name in array.dims and name not in own and self._inner[axis] == name:
                raise ArgumentError(
                    f"'{argument.name}' has the dimension '{name}', which stands for '{axis[0]}', "
                    "but it is not declared with that axis"
                )
        names = {name: self._inner[axis] for name, axis in own.items() if name in array.dims}
        return array.rename({old: new for old, new in names.items() if old != new})

    def _aligned(self, arrays: dict[Argument, Any]) -> dict[Argument, Any]:
        """As in xarray's arithmetic, except that an axis which is read along may be reordered but may lose nothing."""
        import xarray as xr

        try:
            aligned = xr.align(*arrays.values(), join=xr.get_options()["arithmetic_join"], copy=False)
        except ValueError as error:
            raise ArgumentError(f"the inputs of '{self.program.name}' cannot be aligned: {error}") from None
        for (argument, before), after in zip(arrays.items(), aligned, strict=True):
            for axis in _axes(argument):
                dim = self._inner[axis]
                if not self.program.is_independent(axis[0]) and before.sizes[dim] != after.sizes[dim]:
                    raise ArgumentError(
                        f"the coordinate '{self._outer[dim]}' of '{argument.name}' has other values than that of "
                        "another input; select the same ones from all with .sel()"
                    )
        return dict(zip(arrays, aligned, strict=True))

    def _dims(self, argument: Argument) -> list[Hashable]:
        return self._leading + [self._inner[axis] for axis in _axes(argument) if axis not in self._dropped]

    def _data(self, argument: Argument, array: Any) -> Any:
        dims = self._dims(argument)
        data = array.variable.transpose(*(dim for dim in dims if dim in array.dims)).data
        return data[(*(slice(None) if dim in array.dims else None for dim in dims), ...)]

    def _input(self, argument: Argument, value: Any) -> Any:
        if argument in self._arrays:
            return self._data(argument, self._arrays[argument])
        if np.ndim(value) > len(argument.extents):
            raise ArgumentError(
                f"'{argument.name}' has more axes than declared, and other inputs are DataArrays, so it must be one too"
            )
        return value

    def _output(self, argument: Argument, value: Any) -> Any:
        if value is None:
            return None
        names = {self._outer.get(dim, dim): dim for dim in self._dims(argument) if dim not in self._absent}
        if set(getattr(value, "dims", [None])) != names.keys():
            raise ArgumentError(f"out= for '{argument.name}' must be a DataArray with the dimensions {tuple(names)}")
        value = value.rename({old: new for old, new in names.items() if old != new})
        for array in self._arrays.values():
            for dim in value.indexes.keys() & array.indexes.keys():
                if not value.indexes[dim].equals(array.indexes[dim]):
                    raise ArgumentError(f"out= for '{argument.name}' has another coordinate '{dim}' than the inputs")
        return self._data(argument, value)

    def wrap(self, results: list[Any]) -> list[Any]:
        """Dimensions come in the inputs' order, where a new one takes the place of the first that has gone."""
        first, *others = (array.coords for array in self._arrays.values())
        coordinates = functools.reduce(lambda so_far, more: so_far.coords.merge(more), others, first.to_dataset())
        wrapped = []
        for output, data in zip(self.program.outputs, results, strict=True):
            dims = self._dims(output)
            data = data[(*(0 if dim in self._absent else slice(None) for dim in dims), ...)]
            dims = [dim for dim in dims if dim not in self._absent]
            gone = [at for at, dim in enumerate(self._order) if dim not in dims] + [len(self._order)]
            kept = [*self._fullest, *self._leading]
            places = {dim: self._order.index(dim) if dim in kept else gone[0] for dim in dims}
            array = coordinates.assign({" result": (dims, data, self.program.attributes(output))})[" result"]
            array = array.transpose(*sorted(dims, key=places.__getitem__), transpose_coords=False)
            names = {dim: self._outer[dim] for dim in dims if self._outer.get(dim, dim) not in dims}
            wrapped.append(array.rename(names).rename(self.program.name if output.name == "result" else output.name))
        return wrapped
