"""Builder calls, recorded first and made later.

The builder must be told a branch's results and a loop's state before it sees the code that decides them. So the
translator adds calls to any block in any order, and offers every variable. Only what an output needs is built.
"""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ._definition import Definition
from ._errors import ProgramError
from ._library import DTYPES, Builder, Range, library
from ._program import Program

ALWAYS_BUILT = {"input", "parameter", "output", "bind", "zip", "print"}


class Place(NamedTuple):
    definition: Definition
    line: int
    offset: int  # in bytes
    caller: "Place | None"

    @property
    def column(self) -> int:
        return len(self.definition.lines[self.line - 1].encode()[: self.offset].decode(errors="ignore")) + 1

    def describe(self, message: str) -> str:
        """In the form of the library's messages."""
        shown = self.definition.lines[self.line - 1].replace("\t", " ")
        text = f"{self.definition.file}:{self.line}:{self.column}: {message}\n  {shown}\n  {'^':>{self.column}}"
        place = self
        while caller := place.caller:
            text += f"\n  in the call of '{place.definition.name}' at {caller.definition.file}:{caller.line}"
            place = caller
        return text


class Step:
    """A call of scan_`function`. Its arguments may be steps, lists and ranges (pairs) of those, strings and dtypes."""

    def __init__(self, function: str, arguments: tuple[Any, ...], place: Place, owner: "Step | None") -> None:
        self.function, self.arguments, self.place = function, arguments, place
        self.needs = [owner] if owner else []  # besides its arguments
        self.name: str | None = None
        self.is_live = False
        self.is_wanted = function in ALWAYS_BUILT
        self.handle: Any = None


class Block(list["Step | Block"]):
    """Calls in order, within the loop or branch that `owner` opens."""

    def __init__(self, owner: Step | None) -> None:
        self.owner = owner

    def steps(self) -> Iterator[Step]:
        for each in self:
            yield from each.steps() if isinstance(each, Block) else [each]


def _steps_in(arguments: Any) -> Iterator[Step]:
    for each in arguments:
        if isinstance(each, Step):
            yield each
        elif isinstance(each, list | tuple):
            yield from _steps_in(each)


def _for_ctypes(argument: Any) -> list[object]:
    match argument:
        case Step():
            return [argument.handle]
        case str():
            return [argument.encode().replace(b"\0", b" ")]
        case tuple((lo, hi)):
            return [Range(lo.handle, hi.handle)]
        case [int(), *_]:
            return [len(argument), (ctypes.c_int * len(argument))(*argument)]
        case list():
            return [len(argument), (ctypes.c_void_p * len(argument))(*(each and each.handle for each in argument))]
        case functools.partial():
            return [argument()]
        case np.dtype():
            return [DTYPES.index(argument)]
    return [argument]


class Recorder:
    def __init__(self, definition: Definition) -> None:
        self.place = Place(definition, definition.node.lineno, definition.node.col_offset, None)
        self.block = self._top = Block(None)

    def refuse(self, message: str, kind: type[ProgramError] = ProgramError) -> NoReturn:
        raise kind(self.place.describe(message))

    def add(self, function: str, *arguments: object) -> Step:
        step = Step(function, arguments, self.place, self.block.owner)
        self.block.append(step)
        return step

    def add_part(self, opener: Step, function: str, *arguments: object) -> Step:
        """A call without which this loop or branch would be incomplete."""
        opener.needs.append(step := self.add(function, *arguments))
        step.needs.append(opener)
        return step

    def new_block(self, owner: Step | None) -> Block:
        """Keeps a place here for calls that may be added later."""
        self.block.append(block := Block(owner))
        return block

    def result(self, end: Step, results: list[Step], yields: list[Step]) -> Step:
        """One more of the `results` of a map, scan or branch. It is numbered once the live ones are known."""
        number = functools.partial(lambda before: sum(each.is_live for each in before), results.copy())
        results.append(step := self.add("result", end, number))
        step.needs += yields
        return step

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def _live_steps(self) -> list[Step]:
        steps = list(self._top.steps())
        pending = [step for step in steps if step.is_wanted]
        while pending:
            if not (step := pending.pop()).is_live:
                step.is_live = True
                pending += [*step.needs, *_steps_in(step.arguments)]
        return [step for step in steps if step.is_live]

    def build(self, name: str) -> Program:
        builder, shown = library.scan_builder_new(name.encode()), None
        for step in self._live_steps():
            if step.place.definition is not shown:
                shown = step.place.definition
                text = "\n".join(shown.lines).encode()
                library.scan_builder_source(builder, shown.file.encode(errors="replace"), text, len(text))
            library.scan_builder_locate(builder, step.place.line, step.place.column)
            function = getattr(library, f"scan_{step.function}")
            arguments = [part for each in step.arguments for part in _for_ctypes(each)]
            step.handle = function(builder, *arguments) if function.argtypes[0] is Builder else function(*arguments)
            if step.function == "axis":  # every range starts at 0
                step.handle = step.handle.hi
            if step.name:
                library.scan_named(step.handle, step.name.encode())
        return Program(library.scan_builder_finish, builder)
