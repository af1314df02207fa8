"""The kernels that users call, and loading them from text."""

import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from ._annotations import Type
from ._errors import ArgumentError
from ._executable import Dims, Executable, Settings
from ._interface import Naming, plain_naming
from ._library import encoded, library
from ._program import Argument, Path, Program, parse_options

Selection = tuple[Executable, Sequence[object], Mapping[str, object], Dims | None]


class Options(TypedDict, total=False):
    strategy: str | None
    threads: int
    while_limit: int | None
    check: bool
    sleef_math: bool


def _declarations(arguments: list[Argument]) -> str:
    return ", ".join(
        f"{each.name}: {Type(each.dtype, each.extents)}" + ("" if each.default is None else f" = {each.default}")
        for each in arguments
    )


class Kernel:
    """A program that is called like a function. It compiles at its first call, and pickles as its text."""

    _depends_on_arguments = False

    def __init__(self, executable: Executable) -> None:
        self._executable = executable

    def _plain(self) -> Executable:
        return self._executable

    def _select(self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None) -> Selection:
        """What serves a call with these arguments, and the arguments for it."""
        return self._plain(), args, named, dims

    def __call__(self, /, *args: Any, out: Any = None, dims: Dims | None = None, **named: Any) -> Any:
        """Gives the output, or a named tuple of them. `out` has memory for them to reuse.

        Axes before the declared ones broadcast. For DataArrays, `dims` maps the program's extents to dimensions.
        """
        executable, inputs, keywords, dims = self._select(args, named, dims)
        return executable(inputs, keywords, out, dims)

    @property
    def source(self) -> str:
        """The program as `.scan` text that needs no other file."""
        return self._plain().program.source[1]

    def explain(self, /, *args: Any, dims: Dims | None = None, **named: Any) -> str:
        """How the program is scheduled: for a call with these arguments, or without any, as it is declared."""
        if not args and not named:
            return self._plain().explain(args, named, dims)
        executable, inputs, keywords, dims = self._select(args, named, dims)
        return executable.explain(inputs, keywords, dims)

    def tune(self, /, *args: Any, dims: Dims | None = None, seconds: float = 10.0, **named: Any) -> str:
        """Times strategies on these arguments, which are not changed. Gives the fastest, and uses it for such calls."""
        executable, inputs, keywords, dims = self._select(args, named, dims)
        return executable.tune(inputs, keywords, dims, seconds)

    def tangent(self, *active: str | Iterable[str]) -> "Kernel":
        """The tangent-linear kernel. It also takes `a_tl` for each active input, and gives `y_tl` for each output."""
        return Derivative(self, "_tl", active)

    def adjoint(self, *active: str | Iterable[str]) -> "Kernel":
        """The adjoint kernel. It also takes `y_ad` for each output, and gives `a_ad` for each active input."""
        return Derivative(self, "_ad", active)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._plain(),)

    def __repr__(self) -> str:
        program = self._plain().program
        return f"<scanjit.Kernel {program.name}({_declarations(program.inputs)}) -> ({_declarations(program.outputs)})>"


class Derivative(Kernel):
    """Follows its kernel, whose program may differ from call to call."""

    def __init__(self, kernel: Kernel, suffix: str, active: Iterable[str | Iterable[str]]) -> None:
        self._kernel, self._suffix = kernel, suffix
        self._active = [
            name.strip() for each in active for name in (each.split(",") if isinstance(each, str) else each)
        ]
        if not self._active:
            raise ArgumentError("a derivative needs the names of the inputs that vary, as in .tangent('t', 'q')")
        self._derived: weakref.WeakKeyDictionary[Executable, Executable] = weakref.WeakKeyDictionary()
        if not kernel._depends_on_arguments:
            self._plain()
        self._depends_on_arguments = kernel._depends_on_arguments

    def _derivative_of(self, base: Executable) -> Executable:
        if base not in self._derived:
            keywords = base.interface.keywords
            program = base.program.derivative(self._suffix, [keywords.get(name, name) for name in self._active])
            spelled = {name + end: keyword + end for keyword, name in keywords.items() for end in ("", self._suffix)}
            parameters, returns = plain_naming(program)
            naming = Naming(tuple((spelled.get(name, name), name) for _, name in parameters), returns)
            self._derived[base] = Executable(program, base.settings, naming)
        return self._derived[base]

    def _plain(self) -> Executable:
        return self._derivative_of(self._kernel._plain())

    def _select(self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None) -> Selection:
        seeds = {name: value for name, value in named.items() if name.endswith(self._suffix)}
        base, args, named, dims = self._kernel._select(args, {name: named[name] for name in named.keys() - seeds}, dims)
        return self._derivative_of(base), args, {**named, **seeds}, dims

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (Derivative, (self._kernel, self._suffix, self._active))
            if self._depends_on_arguments
            else super().__reduce__()
        )


def load(
    path: Path,
    *,
    define: Mapping[str, object] | None = None,
    import_path: Path | Iterable[Path] = (),
    **options: Unpack[Options],
) -> Kernel:
    """The program in a `.scan` file. `define` replaces constants, and `import_path` has folders of modules."""
    file = encoded(os.fsdecode(path))
    program = Program(library.scan_program_parse_file_with, file, parse_options(define, import_path))
    program.warn()
    return Kernel(Executable(program, Settings.of(options)))


def compile(
    text: str,
    *,
    define: Mapping[str, object] | None = None,
    import_path: Path | Iterable[Path] = (),
    **options: Unpack[Options],
) -> Kernel:
    """The same as `load`, for a program in a string."""
    program = Program.parse("<text>", text, parse_options(define, import_path))
    program.warn()
    return Kernel(Executable(program, Settings.of(options)))
