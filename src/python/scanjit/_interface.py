"""A program's arguments as Python's: positions, keywords, records and named tuples."""

import collections
import functools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ._errors import ArgumentError, suggestion
from ._program import Program

# What a call returns: an output by its name, nothing, or a named tuple as pairs of a field and its part.
Returns = str | None | tuple[tuple[str, "Returns"], ...]


class Naming(NamedTuple):
    """`parameters` pairs each of Python's, in order, with the program's input or record."""

    parameters: tuple[tuple[str, str], ...]
    returns: Returns


@functools.cache
def _tuple_type(fields: tuple[str, ...]) -> Any:
    members = {"__slots__": (), "__reduce__": lambda self: (_named_tuple, (fields, tuple(self)))}
    return type("Results", (collections.namedtuple("Results", fields, rename=True),), members)


def _named_tuple(fields: tuple[str, ...], values: Sequence[object]) -> object:
    return tuple.__new__(_tuple_type(fields), values)


def _records(names: list[str], prefix: str = "") -> tuple[tuple[str, Returns], ...]:
    heads = dict.fromkeys(name.removeprefix(prefix).partition(".")[0] for name in names if name.startswith(prefix))
    return tuple(
        (head, prefix + head if prefix + head in names else _records(names, f"{prefix}{head}.")) for head in heads
    )


def plain_naming(program: Program) -> Naming:
    inputs, outputs = (
        _records([each.name for each in program.inputs]),
        _records([each.name for each in program.outputs]),
    )
    return Naming(tuple((name, name) for name, _ in inputs), outputs[0][1] if len(outputs) == 1 else outputs)


def leaves(returns: Returns) -> Iterator[str]:
    if isinstance(returns, str):
        yield returns
    elif returns:
        for _, part in returns:
            yield from leaves(part)


def _field(record: Any, path: str, whole: str) -> object:
    for name in path.split("."):
        by_key = isinstance(record, Mapping) or getattr(getattr(record, "dtype", None), "names", None)
        try:
            record = record[name] if by_key else getattr(record, name)
        except (LookupError, AttributeError, ValueError):
            raise ArgumentError(f"'{whole}' is a record, but what was given for it has no field '{path}'") from None
    return record


class Interface:
    def __init__(self, program: Program, naming: Naming) -> None:
        self.program, self.naming = program, naming
        self._order = [name for _, name in naming.parameters]
        self.keywords = dict(naming.parameters)
        self._inputs = {each.name: place for place, each in enumerate(program.inputs)}
        self._outputs = {each.name: place for place, each in enumerate(program.outputs)}
        self._defaults: list[Any] = [each.default for each in program.inputs]

    def bind(self, args: Sequence[object], named: Mapping[str, object]) -> tuple[list[Any], dict[str, int]]:
        """The value of each input, and the sizes that are given by name."""
        program = self.program
        if len(args) > len(self._order):
            raise ArgumentError(f"'{program.name}' takes {len(self._order)} inputs, but was given {len(args)}")
        given = dict(zip(self._order, args, strict=False))
        for keyword, value in named.items():
            name = self.keywords.get(keyword, keyword)
            if name in given:
                raise ArgumentError(f"argument '{keyword}' is given twice")
            given[name] = value
        values, sizes = self._defaults.copy(), {}
        for name, value in given.items():
            if name in self._inputs:
                values[self._inputs[name]] = value
            elif fields := [each for each in self._inputs if each.startswith(f"{name}.")]:
                for field in fields:
                    values[self._inputs[field]] = (
                        given[field] if field in given else _field(value, field[len(name) + 1 :], name)
                    )
            else:
                sizes[name] = self._size(name, value)
        for place, value in enumerate(values):
            if value is None:
                raise ArgumentError(f"argument '{program.inputs[place].name}' of '{program.name}' is missing")
        return values, sizes

    def places(self, count: int, keywords: Iterable[str]) -> list[int] | None:
        """Each input's place among a call's arguments, or -1. None if there is a record or a size among those."""
        names = [*self._order[:count], *(self.keywords.get(each, each) for each in keywords)]
        if not self._inputs.keys() >= set(names):
            return None
        return [names.index(name) if name in names else -1 for name in self._inputs]

    def _size(self, name: str, value: Any) -> int:
        if name in self._outputs:
            raise ArgumentError(f"'{name}' is an output of '{self.program.name}'; give its memory with out=")
        if name not in self.program.sizes:
            hint = suggestion(name, self.keywords) or f", only {', '.join(self.keywords)}"
            raise ArgumentError(f"'{self.program.name}' has no argument '{name}'{hint}")
        if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 1 << 43:
            raise ArgumentError(f"size '{name}' cannot be {value!r}")
        return operator.index(value)

    def destinations(self, out: object) -> list[Any]:
        """The memory for each output, or None. `out` is like what a call returns, or a mapping from fields to parts."""
        found: list[Any] = [None] * len(self._outputs)
        if out is not None:
            self._assign(self.naming.returns, out, found)
        return found

    def _assign(self, returns: Returns, out: Any, found: list[Any]) -> None:
        if isinstance(returns, str) and not isinstance(out, tuple | Mapping):
            found[self._outputs[returns]] = out
            return
        parts = dict([(returns, returns)] if isinstance(returns, str) else returns or ())
        if isinstance(out, tuple | list) and len(out) == len(parts):
            out = dict(zip(parts, out, strict=True))
        if not isinstance(out, Mapping) or not out.keys() <= parts.keys():
            raise ArgumentError(f"out= must be a tuple or a dictionary of the outputs ({', '.join(parts)})")
        for name, part in out.items():
            if part is not None:
                self._assign(parts[name], part, found)

    def result(self, returns: Returns, outputs: list[Any]) -> Any:
        if isinstance(returns, str):
            return outputs[self._outputs[returns]]
        if returns is None:
            return None
        return _named_tuple(tuple(name for name, _ in returns), [self.result(part, outputs) for _, part in returns])
