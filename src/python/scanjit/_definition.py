"""A Python function as the translator sees it: its syntax tree, its place, and the names that it can reach."""

import ast
import builtins
import functools
import importlib
import inspect
import types
from dataclasses import dataclass
from typing import Any

from ._annotations import TYPES, Type, Types, understood
from ._errors import ProgramError

FunctionNode = ast.FunctionDef | ast.Lambda
UNDEFINED = object()


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> list[FunctionNode]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, FunctionNode)]


def _is_source_of(node: FunctionNode, code: types.CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0] if node.decorator_list else node
        return node.name == code.co_name and first.lineno == code.co_firstlineno
    body = node.body  # one line may hold several lambdas
    spans = [((line, start), (last, end)) for line, last, start, end in code.co_positions() if end]
    within = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return node.lineno == code.co_firstlineno and all(within[0] <= a and b <= within[1] for a, b in spans)


@dataclass(frozen=True)
class _Import:
    """Unpickles as the module."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.name,)


class Definition:
    def __init__(self, function: Any) -> None:
        if not isinstance(function, types.FunctionType):
            raise ProgramError(f"{function!r} is not a plain Python function")
        code = function.__code__
        self.file, self.name = code.co_filename, code.co_name
        try:
            lines = inspect.findsource(code)[0]
            self.node = next(node for node in _functions_in("".join(lines))[::-1] if _is_source_of(node, code))
        except (OSError, SyntaxError, StopIteration):
            raise ProgramError(
                f"{self.file}:{code.co_firstlineno}: the source of '{self.name}' cannot be found; it must be a 'def' "
                "or a lambda in a notebook, or in a file that has not changed since it was imported"
            ) from None
        self.lines = [""] * (self.node.lineno - 1)
        self.lines += [line.rstrip("\r\n") for line in lines[self.node.lineno - 1 : self.node.end_lineno]]
        self.locals = {*code.co_varnames, *code.co_cellvars}
        signature = inspect.signature(function, follow_wrapped=False)
        self.signature = inspect.Signature(
            [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        )
        self._function = function
        self._cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self._globals = function.__globals__

    @functools.cached_property
    def annotations(self) -> dict[str, Type | Types | None]:
        try:
            found = inspect.get_annotations(self._function, globals=TYPES | self._globals, eval_str=True)
            return {name: understood(annotation) for name, annotation in found.items()}
        except (NameError, TypeError, SyntaxError) as error:
            raise ProgramError(
                f"{self.file}:{self.node.lineno}: in the annotations of '{self.name}': {error}"
            ) from None

    def lookup(self, name: str) -> object:
        """What a name that is not local stands for now, or UNDEFINED."""
        if name not in self._cells:
            return self._globals[name] if name in self._globals else getattr(builtins, name, UNDEFINED)
        try:
            return self._cells[name].cell_contents
        except ValueError:
            return UNDEFINED

    def home(self, name: str) -> dict[str, Any] | None:
        """The dictionary that decides what a name stands for, unless it belongs to an enclosing function."""
        return None if name in self._cells else self._globals

    def visible_names(self) -> list[str]:
        return [*self.locals, *self._cells, *self._globals]

    def __getstate__(self) -> dict[str, object]:
        """A copy carries the values that its body names, so the process that loads it needs no source file."""
        body = self.node.body if isinstance(self.node.body, list) else [self.node.body]
        names = {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)} - self.locals
        found = {name: self.lookup(name) for name in names}
        kept = {
            name: _Import(value.__name__)
            if isinstance(value, types.ModuleType)
            else Definition(value)
            if isinstance(value, types.FunctionType)
            else value
            for name, value in found.items()
            if value is not UNDEFINED
        }
        return vars(self) | {"annotations": self.annotations, "_function": None, "_cells": {}, "_globals": kept}
