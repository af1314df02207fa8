"""The outside of a translated function: its inputs, sizes and outputs, and their names in the language."""

import ast
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from ._annotations import Type, Types
from ._definition import Definition
from ._executable import Executable, Settings
from ._interface import Naming, Returns
from ._library import I64, dtype_name
from ._recorder import Step
from ._statements import Translator
from ._values import ANY_SIZE, NUMBERS, Axis, Operand, Value, describe, is_numeric

RESERVED = """_ and backward body const else epilogue false final fn fold forward if in inf map nan not or program
prologue reduce scan scatter then true type where while with yield""".split()
EXTENT_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//"}


def _spelling(name: str) -> str:
    """In ASCII: a Greek letter goes by its name."""
    spelled = re.sub(r"[^\0-\x7f]", lambda match: unicodedata.name(match[0], "x").split()[-1].lower(), name)
    return re.sub(r"\W", "", spelled)


def _returned_names(definition: Definition) -> Any:
    """The variables in the tuple that the function returns, if each `return` that has variables has the same ones."""

    def names(node: ast.expr | None) -> Any:
        return tuple(map(names, node.elts)) if isinstance(node, ast.Tuple) else getattr(node, "id", None)

    found = [names(node.value) for node in ast.walk(definition.node) if isinstance(node, ast.Return)]
    named = {each for each in found if isinstance(each, tuple) and any(each)}
    return named.pop() if len(named) == 1 else None


class Signature(Translator):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.definition = definition
        self.taken = set(RESERVED)
        self.inputs: dict[Value, tuple[str, list[Step]]] = {}  # with its name and extents
        self.sizes: dict[str, Value] = {}
        self.parameters: list[tuple[str, str]] = []

    def free_name(self, wanted: str) -> str:
        name = _spelling(wanted)
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def input(self, keyword: str, name: str, type: Type, extents: list[Step], axes: Iterable[Axis]) -> Value:
        value = Value(self.add("input", name, type.dtype, extents), type.dtype, type.is_weak, tuple(axes))
        value.step.name = name
        self.inputs[value] = name, extents
        self.parameters.append((keyword, name))
        return value

    def _extent(self, text: str, node: ast.AST | None = None) -> Operand:
        match node or self._parsed(text):
            case ast.Constant(value=int(length)):
                return length
            case ast.Name(id=name) if name in self.sizes:
                return self.sizes[name]
            case ast.BinOp(left, op, right) if type(op) in EXTENT_OPERATORS:
                operands = (self.value(self._extent(text, each)) for each in (left, right))
                return self.raw(EXTENT_OPERATORS[type(op)], I64, *operands)
        self.refuse(f"the extent '{text}' must be made of sizes, integers, +, -, * and //")

    def _parsed(self, text: str) -> ast.expr:
        try:
            return ast.parse(text.strip(), mode="eval").body
        except SyntaxError:
            self.refuse(f"'{text}' is not an extent, such as 'z' or 'z + 1'")

    def _extents(self, type: Type) -> list[Step]:
        return [self.value(self._extent(text)).step for text in type.extents]

    def _declare_sizes(self, annotation: Type | Types | None, names: dict[str, str]) -> None:
        if isinstance(annotation, Types):
            for part in annotation.parts:
                self._declare_sizes(part, names)
        for text in annotation.extents if isinstance(annotation, Type) else ():
            for node in ast.walk(self._parsed(text)):
                if isinstance(node, ast.Name) and node.id not in self.sizes:
                    name = names.get(node.id) or self.free_name(node.id)
                    self.sizes[node.id] = Value(self.add("size", name), I64, True, bound=ANY_SIZE)

    def declared_inputs(self) -> dict[str, Value]:
        """Those of a function for one column, from its annotations. A default makes a parameter."""
        definition, arguments = self.definition, {}
        annotations, parameters = definition.annotations, definition.signature.parameters
        counts = [
            name
            for name, each in annotations.items()
            if isinstance(each, Type) and each.dtype.kind == "i" and not each.extents
        ]
        names = {name: self.free_name(name) for name in counts if name != "return"}
        for annotation in annotations.values():
            self._declare_sizes(annotation, names)
        for node in ast.walk(definition.node.args):
            if isinstance(node, ast.arg) and (
                not isinstance(annotations.get(node.arg), Type)
                or node in (definition.node.args.vararg, definition.node.args.kwarg)
            ):
                self.at(node)
                self.refuse(f"'{node.arg}' must be one argument with a type, such as f64 or f64[\"z\"]")
        for keyword, parameter in parameters.items():
            type, name = annotations[keyword], names.get(keyword) or self.free_name(keyword)
            assert isinstance(type, Type)
            if parameter.default is parameter.empty:
                arguments[keyword] = self.input(keyword, name, type, self._extents(type), map(Axis, type.extents))
                continue
            if (
                type.extents
                or not isinstance(parameter.default, NUMBERS)
                or type.dtype.kind != "f"
                and self.type_of(parameter.default)[0].kind == "f"
            ):
                self.refuse(f"the default of '{keyword}' must be a number of its type, and only a scalar can have one")
            step = self.add("parameter", name, type.dtype, self.value(parameter.default, type.dtype).step)
            arguments[keyword] = Value(step, type.dtype, type.is_weak)
            self.parameters.append((keyword, name))
        return arguments

    def _output(
        self, item: Any, annotation: Type | Types | None, names: Any, stem: str, shaped: Callable[[Value], Value]
    ) -> Returns:
        declares = f"'{self.definition.name}' is declared to return"
        if isinstance(annotation, Types) and not (isinstance(item, tuple) and len(item) == len(annotation.parts)):
            self.refuse(f"{declares} a tuple of {len(annotation.parts)}, but returns {describe(item)}")
        if isinstance(item, tuple) and not isinstance(annotation, Type):
            parts = annotation.parts if annotation else (None,) * len(item)
            fields = getattr(item, "_fields", None) or annotation and annotation.fields or names
            fields = fields if isinstance(fields, tuple) and len(fields) == len(item) else (None,) * len(item)
            stems = [
                each if isinstance(each, str) and fields.count(each) == 1 else f"{stem}_{at}"
                for at, each in enumerate(fields)
            ]
            return tuple(
                (stem, self._output(item[at], parts[at], fields[at], stem, shaped)) for at, stem in enumerate(stems)
            )
        if not is_numeric(item):
            self.refuse(f"'{self.definition.name}' must return numbers or arrays here, but returns {describe(item)}")
        assert not isinstance(annotation, Types)
        value = shaped(self.value(self.contents(item)))
        if annotation:
            if len(value.axes) != len(annotation.extents) or value.dtype.kind == "f" != annotation.dtype.kind:
                self.refuse(f"{declares} {annotation}, but returns {describe(value)} of {dtype_name(value.dtype)}")
            value = self.value(value, annotation.dtype)
        if isinstance(item, Value) and item in self.inputs and item in self.scope.heap and value.dtype == item.dtype:
            return self.inputs[item][0]
        lengths = [self.length(value, at) for at, axis in enumerate(value.axes) if axis]
        extents = self._extents(annotation) if annotation else [each.step for each in lengths]
        for extent, length in zip(extents, lengths, strict=True):
            self.add("zip", (self.add("int", 0), extent), self.upto(length))
        name = self.free_name(stem)
        self.add("bind", self.add("output", name, value.dtype, extents), value.step)
        return name

    def finish(
        self, result: Any, annotation: Type | Types | None, settings: Settings, shaped: Callable[[Value], Value]
    ) -> Executable:
        """An argument that the function has changed is updated in place. `shaped` gives an output its axes."""
        returns = [node for node in ast.walk(self.definition.node) if isinstance(node, ast.Return)]
        self.at(max(returns, key=lambda node: node.lineno, default=self.definition.node))
        changed = [each for each in self.inputs if each in self.scope.heap]
        for each in changed:
            name, extents = self.inputs[each]
            if not isinstance(contents := self.scope.heap[each], Value):
                self.refuse(f"argument '{name}' {contents.reason}")
            self.add("bind", self.add("output", name, each.dtype, extents), contents.step)
        if result is None and (annotation or not changed):
            self.refuse(f"'{self.definition.name}' returns nothing{'' if changed else ' and changes no argument'}")
        names = _returned_names(self.definition)
        returned = None if result is None else self._output(result, annotation, names, "result", shaped)
        name = _spelling(self.definition.name)
        program = self.build(name + "_" * (name in RESERVED))
        return Executable(program, settings, Naming(tuple(self.parameters), returned))
