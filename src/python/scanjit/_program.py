"""A checked program, and what it says about its arguments."""

import ctypes
import functools
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, warn
from ._library import DTYPES, DType, Owned, encoded, library, strings, text_from

INPUT, OUTPUT, IN_PLACE = 1, 2, 3
ATTRIBUTES = "units", "long_name", "standard_name", "positive"
Path = str | os.PathLike[str]
Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Argument:
    name: str
    number: int
    role: int
    dtype: DType
    extents: tuple[str, ...]
    default: NDArray[Any] | None


def size_and_offset(extent: str) -> tuple[str, int] | None:
    """("nz", 1) for "nz + 1"; None for an extent from which no size can be read."""
    match = re.fullmatch(r"([A-Za-z_]\w*)([+-]\d+)?", extent.replace(" ", ""))
    return (match[1], int(match[2] or 0)) if match else None


def _expression(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_expression, value))}]"
    if not isinstance(value, str | int | float):
        raise ArgumentError(f"a define must be a number, a list or an expression in a string, not {value!r}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_options(define: Mapping[str, object] | None, import_path: Path | Iterable[Path]) -> Owned:
    options = Owned(library.scan_parse_options_free, library.scan_parse_options_new)
    for name, value in (define or {}).items():
        library.scan_parse_options_define(options, encoded(name), encoded(_expression(value)))
    for folder in [import_path] if isinstance(import_path, str | os.PathLike) else import_path:
        library.scan_parse_options_add_import_path(options, encoded(os.fsdecode(folder)))
    return options


class Program(Owned):
    def __init__(self, make: Any, *arguments: object) -> None:
        super().__init__(library.scan_program_free, make, *arguments)
        self.name: str = library.scan_program_name(self).decode()
        self.arguments = [self._argument(number) for number in range(library.scan_argument_count(self))]
        self.inputs = [each for each in self.arguments if each.role != OUTPUT]
        self.outputs = [each for each in self.arguments if each.role != INPUT]
        extents = {extent for each in self.arguments for extent in each.extents}
        # With the integer scalar inputs that extents are made of.
        self.sizes = {name for extent in extents for name in re.findall(r"[A-Za-z_][\w.]*(?![\w(])", extent)}
        self._independent: dict[str, bool] = {}

    def _argument(self, number: int) -> Argument:
        dtype = DTYPES[library.scan_argument_dtype(self, number)]
        axes = range(library.scan_argument_rank(self, number))
        default = library.scan_argument_default(self, number)
        return Argument(
            library.scan_argument_name(self, number).decode(),
            number,
            library.scan_argument_role(self, number),
            dtype,
            tuple(library.scan_argument_extent(self, number, axis).decode() for axis in axes),
            np.frombuffer(ctypes.string_at(default, dtype.itemsize), dtype).reshape(()) if default else None,
        )

    @classmethod
    def parse(cls, name: str, text: str, options: Owned | None = None) -> Self:
        data = encoded(text)
        return cls(library.scan_program_parse_with, encoded(name), data, len(data), options)

    @functools.cached_property
    def source(self) -> tuple[str, str]:
        """A name for messages, and text that stands alone: as it was written, unless that has imports."""
        own = library.scan_program_source(self, 0)
        if own and not library.scan_program_source(self, 1):
            return own.contents.name.decode(errors="replace"), own.contents.text.decode(errors="replace")
        return f"<{self.name}.source>", text_from(library.scan_emit, self, None, b"scan")

    def attributes(self, argument: Argument) -> dict[str, str]:
        found = {name: library.scan_argument_attribute(self, argument.number, name.encode()) for name in ATTRIBUTES}
        return {name: value.decode(errors="replace") for name, value in found.items() if value}

    def is_independent(self, extent: str) -> bool:
        """Whether the program only maps over this size, as it does over columns."""
        if extent not in self._independent:
            self._independent[extent] = library.scan_size_is_independent(self, extent.encode())
        return self._independent[extent]

    def shape(self, argument: Argument, sizes: Mapping[str, int]) -> Shape:
        names, count = strings(list(sizes))
        values, shape = (ctypes.c_int64 * count)(*sizes.values()), (ctypes.c_int64 * len(argument.extents))()
        library.scan_argument_shape_for(self, names, values, count, argument.number, shape)
        return tuple(shape)

    def with_leading_axis(self, size: str, names: Iterable[str]) -> "Program":
        while size in self.sizes or any(each.name == size for each in self.arguments):
            size += "_"
        return Program(library.scan_program_add_axis, self, size.encode(), 0, *strings(list(names)))

    def derivative(self, suffix: str, active: list[str]) -> "Program":
        make = library.scan_program_tangent if suffix == "_tl" else library.scan_program_adjoint
        return Program(make, self, *strings(active))

    def warn(self) -> None:
        for message in itertools.takewhile(bool, (library.scan_program_warning(self, n) for n in itertools.count())):
            warn(message.decode(errors="replace"))
