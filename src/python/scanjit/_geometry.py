"""Broadcasting: from the shapes of a call's inputs to its sizes, its leading axes and the shapes of its outputs."""

from collections.abc import Mapping

import numpy as np

from ._errors import ArgumentError
from ._program import INPUT, Argument, Program, Shape, size_and_offset

# What an axis stands for: a leading axis by its number, or one of the program's by its extent.
Label = int | str


def _declaration(argument: Argument) -> str:
    return f"'{argument.name}' is declared [{', '.join(argument.extents)}]"


class Geometry:
    """An input may have more axes than declared. It may also lack, or have 1 for, an axis that is only mapped over."""

    def __init__(
        self, program: Program, inputs: list[Shape], outputs: list[Shape | None], sizes: Mapping[str, int]
    ) -> None:
        self.program = program
        self.sizes = dict(sizes)
        self._origins = {name: f"{name} = {value}" for name, value in sizes.items()}
        given = list(zip(program.inputs, inputs, strict=True))
        for argument, shape in given:
            if not all(map(program.is_independent, argument.extents[: max(len(argument.extents) - len(shape), 0)])):
                raise ArgumentError(f"{_declaration(argument)}, but has the shape {shape}")
            self._read_sizes(argument, shape)
        for argument, known in zip(program.outputs, outputs, strict=True):
            self._read_sizes(argument, known or ())
        unread = {extent for each in program.inputs for extent in each.extents if program.is_independent(extent)}
        unread -= self.sizes.keys()
        self.sizes |= dict.fromkeys(unread, 1)
        # The axes that every input lacks, and so the outputs too.
        self.absent = unread - {extent for each, shape in given for extent in each.extents[::-1][: len(shape)]}
        self.core = {each.name: program.shape(each, self.sizes) for each in program.arguments}
        for argument, shape in given:
            self._check(argument, shape)
        leading = {each.name: shape[: max(len(shape) - len(each.extents), 0)] for each, shape in given}
        try:
            self.leading: Shape = np.broadcast_shapes(*leading.values())
        except ValueError:
            listed = ", ".join(f"'{name}' has {shape}" for name, shape in leading.items() if shape)
            raise ArgumentError(f"the axes before the declared ones do not broadcast: {listed}") from None
        for argument, known in zip(program.outputs, outputs, strict=True):
            if known is not None and known != self.shape(argument):
                verb = "is written" if argument not in program.inputs else "is updated in place"
                raise ArgumentError(
                    f"'{argument.name}' {verb}, so it must have the shape {self.shape(argument)}, but has {known}"
                )

    def _stretches(self, extent: str, length: int) -> bool:
        return length == 1 and self.program.is_independent(extent)

    def _read_sizes(self, argument: Argument, shape: Shape) -> None:
        for extent, length in zip(argument.extents[::-1], shape[::-1], strict=False):
            size, offset = size_and_offset(extent) or ("", 0)
            if size and size not in self.sizes and not self._stretches(extent, length):
                if length < offset:
                    raise ArgumentError(f"{_declaration(argument)}, but has the shape {shape}")
                self.sizes[size] = length - offset
                self._origins[size] = f"'{argument.name}' gives {size} = {length - offset}"

    def _check(self, argument: Argument, shape: Shape) -> None:
        core = self.core[argument.name]
        for extent, wanted, length in zip(argument.extents[::-1], core[::-1], shape[::-1], strict=False):
            if length != wanted and not self._stretches(extent, length):
                origin = self._origins.get((size_and_offset(extent) or ("", 0))[0])
                raise ArgumentError(
                    f"{_declaration(argument)}, which is {core}{f' as {origin}' if origin else ''}, "
                    f"but has the shape {shape}"
                )

    def labels(self, argument: Argument, rank: int | None = None) -> list[Label]:
        """Those of an output, or of an input that is given with this rank."""
        labels = [*range(len(self.leading)), *(extent for extent in argument.extents if extent not in self.absent)]
        return labels if rank is None else labels[len(labels) - rank :]

    def shape(self, output: Argument) -> Shape:
        assert output.role != INPUT
        lengths = zip(output.extents, self.core[output.name], strict=True)
        return self.leading + tuple(length for extent, length in lengths if extent not in self.absent)
