"""The translator's expressions. Whatever is made of constants alone is left to Python."""

import abc
import ast
import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ._assumptions import Assumptions
from ._definition import UNDEFINED, Definition
from ._errors import ProgramError, suggestion
from ._flow import UNBOUND, Scope, Unusable, each_leaf, rank_of
from ._functions import ATTRIBUTES, FUNCTIONS, METHODS, ON_NUMBERS, Span
from ._helpers import HELPERS, TABLES
from ._scans import Scans
from ._values import Value, describe

# Each operator's spelling, and what Python does for it.
OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.MatMult: ("@", operator.matmul),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Invert: ("~", operator.invert),
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("pos", operator.pos),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.In: ("in", lambda item, items: item in items),
    ast.NotIn: ("not in", lambda item, items: item not in items),
}
LOGICAL = {"&": "and", "|": "or", "^": "!=", "~": "not"}
SYNTAX = {
    ast.ListComp: "a list comprehension",
    ast.SetComp: "a set comprehension",
    ast.DictComp: "a dict comprehension",
    ast.GeneratorExp: "a generator expression",
    ast.JoinedStr: "an f-string",
    ast.Starred: "unpacking with '*'",
    ast.FunctionDef: "a nested function",
    ast.ClassDef: "'class'",
    ast.Delete: "'del'",
    ast.ImportFrom: "'import'",
    ast.YieldFrom: "'yield from'",
    ast.Dict: "a dict",
    ast.Set: "a set",
}


class UndefinedName(ProgramError):
    """The name may yet be defined before the first call."""


class Inlined(abc.ABC):
    """What a decorator makes, so that other kernels can call it."""

    @abc.abstractmethod
    def _inline(self, translator: Any, args: list[Any], named: dict[str, Any]) -> Any: ...


class Method(NamedTuple):
    function: object
    array: Value


def is_constant(item: object) -> bool:
    if isinstance(item, slice):
        return is_constant((item.start, item.stop, item.step))
    return all(map(is_constant, item)) if isinstance(item, tuple) else not isinstance(item, Value)


class Expressions(Scans):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.scope, self.sharing = Scope({}, {}), {}
        self.assumptions = Assumptions()

    def inline(self, definition: Definition, args: list[Any], named: dict[str, Any]) -> Any:
        raise NotImplementedError

    def at(self, node: ast.AST) -> None:
        self.place = self.place._replace(line=node.lineno, offset=node.col_offset)  # type: ignore[attr-defined]

    def unsupported(self, node: ast.AST) -> Any:
        self.refuse(f"{SYNTAX.get(type(node), repr(type(node).__name__.lower()))} is not supported in a kernel")

    def evaluate(self, node: ast.expr) -> Any:
        outer = self.place
        self.at(node)
        item = getattr(self, f"_{type(node).__name__}", self.unsupported)(node)
        if isinstance(item, Unusable):
            self.refuse(f"{repr(node.id) if isinstance(node, ast.Name) else 'this'} {item.reason}")
        self.place = outer
        return item

    def in_python(self, function: Callable[..., Any], *args: object, **named: object) -> Any:
        try:
            with np.errstate(all="ignore"):
                item = function(*args, **named)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self.refuse(f"{type(error).__name__}: {error}")
        return self._as_item(item)

    def _as_item(self, item: Any) -> Any:
        return tuple(map(self._as_item, item)) if isinstance(item, list) else item

    def _assumed(self, key: Hashable, read: Callable[[], Any], *home: Any) -> Any:
        item = self.in_python(read)
        self.assumptions.add(key, read, *home)
        return item

    def _Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _Name(self, node: ast.Name) -> Any:
        definition, name = self.place.definition, node.id
        if name not in definition.locals:
            if definition.lookup(name) is UNDEFINED:
                self.refuse(f"unknown name '{name}'{suggestion(name, definition.visible_names())}", UndefinedName)
            return self._assumed(
                (definition, name), functools.partial(definition.lookup, name), definition.home(name), name
            )
        item, is_bound = self.scope.names.get(name, UNBOUND), self.scope.names.get(f"?{name}", False)
        if is_bound is False:
            self.refuse(f"'{name}' has no value here; in a loop, give it one before the loop")
        if is_bound is not True:
            self.require(is_bound, f"'{name}' has not been given a value").is_wanted = True
        return item

    def _Tuple(self, node: ast.Tuple | ast.List) -> Any:
        return tuple(map(self.evaluate, node.elts))

    _List = _Tuple

    def _Slice(self, node: ast.Slice) -> slice:
        return slice(*(each and self.evaluate(each) for each in (node.lower, node.upper, node.step)))

    def _Attribute(self, node: ast.Attribute) -> Any:
        item, name = self.evaluate(node.value), node.attr
        if isinstance(item, Value):
            if name in METHODS:
                return Method(METHODS[name], item)
            if name not in ATTRIBUTES:
                self.refuse(f"an array's '.{name}' is not supported in a kernel")
            return ATTRIBUTES[name](self, self.contents(item))
        if isinstance(item, np.ndarray) and name in METHODS:
            return Method(METHODS[name], self.value(item))
        if isinstance(item, tuple) and hasattr(list, name) and not hasattr(item, name):
            self.refuse(f"a list's '.{name}' is not supported in a kernel; make an array, as with np.zeros(n)")
        if isinstance(item, tuple) or item is np or item is sys.modules["math"]:
            return self.in_python(getattr, item, name)
        return self._assumed((id(item), name), functools.partial(getattr, item, name))

    def _Subscript(self, node: ast.Subscript) -> Any:
        return self.subscript(self.evaluate(node.value), self.evaluate(node.slice))

    def subscript(self, item: Any, key: Any) -> Any:
        if not isinstance(item, Value) and is_constant(key):
            if isinstance(item, tuple | np.ndarray):
                return self.in_python(operator.getitem, item, key)
            return self._assumed((id(item), repr(key)), functools.partial(operator.getitem, item, key))
        array = self.contents(item) if isinstance(item, Value) else self.stacked(self.contents(item))
        part = self.index(array, key)
        if part.axes and isinstance(item, Value):
            self.share(part, self.region(item))
        return (
            part.like(is_weak=self.common_type(*item)[1])
            if isinstance(item, tuple) and not any(isinstance(each, tuple) for each in item)
            else part
        )

    def apply(self, op: ast.AST, *items: Any) -> Any:
        symbol, function = OPERATORS[type(op)]
        if is_constant(items) or symbol.startswith("is") and any(item is None for item in items):
            return self.in_python(function, *items)
        operands = self.contents(items)
        if symbol.endswith("in") and isinstance(operands[1], tuple):
            found: Value | bool = False
            for each in operands[1]:
                found = self.logical("or", symbol, found, self.truth(self.apply(ast.Eq(), operands[0], each)))
            return found if symbol == "in" else self.negation(found)
        if symbol in ("is", "is not", "in", "not in", "@", "<<", ">>"):
            self.refuse(f"'{symbol}' is supported only on constants")
        if symbol in LOGICAL:
            return self.logical(LOGICAL[symbol], symbol, *operands)
        if isinstance(op, ast.cmpop):
            return self.compare(symbol, *operands)
        return self.value(operands[0]).like() if symbol == "pos" else self.operate(symbol, *operands)

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self.apply(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self.negation(self.condition(node.operand))
        return self.apply(node.op, self.evaluate(node.operand))

    def condition(self, node: ast.expr) -> Value | bool:
        item, outer = self.evaluate(node), self.place
        self.at(node)
        truth = self.truth(item)
        self.place = outer
        return truth

    def _BoolOp(self, node: ast.BoolOp, first: int = 0) -> Any:
        item = self.evaluate(node.values[first])
        if first + 1 == len(node.values):
            return item
        truth, is_or = self.truth(item), isinstance(node.op, ast.Or)
        decided = is_or if truth is item else item
        sides = lambda: self._BoolOp(node, first + 1), lambda: decided
        return self.branch(truth, *(sides[::-1] if is_or else sides))

    def _Compare(self, node: ast.Compare, left: Any = UNBOUND, first: int = 0) -> Any:
        left = self.evaluate(node.left) if left is UNBOUND else left
        right = self.evaluate(node.comparators[first])
        holds = self.apply(node.ops[first], left, right)
        if first + 1 == len(node.ops):
            return holds
        return self.branch(self.truth(holds), lambda: self._Compare(node, right, first + 1), lambda: False)

    def _IfExp(self, node: ast.IfExp) -> Any:
        return self.branch(
            self.condition(node.test), lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def bind_name(self, name: str, item: Any) -> None:
        self.scope.names[name], self.scope.names[f"?{name}"] = item, True
        if isinstance(item, Value) and not item.step.name and item.step.function not in ("axis", "cast"):
            item.step.name = name

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        self.bind_name(node.target.id, item := self.evaluate(node.value))
        return item

    def _Call(self, node: ast.Call) -> Any:
        function, args, named = self.evaluate(node.func), list[Any](), {}
        for each in node.args:
            item = self.evaluate(each.value if isinstance(each, ast.Starred) else each)
            if isinstance(each, ast.Starred) and not isinstance(item, tuple):
                self.refuse(f"'*' unpacks only a tuple, but this is {describe(item)}")
            args += item if isinstance(each, ast.Starred) else [item]
        for keyword in node.keywords:
            named[keyword.arg or self.refuse("unpacking with '**' is not supported")] = self.evaluate(keyword.value)
        return self.call(function, args, named, ast.unparse(node.func))

    def call(self, function: Any, args: list[Any], named: dict[str, Any], name: str) -> Any:
        if isinstance(function, Method):
            function, args = function.function, [function.array, *args]
        if any(function is each for each in TABLES) and is_constant((*args, *named.values())):
            return self.in_python(function, *args, **named)
        if isinstance(function, Hashable) and not isinstance(function, tuple):
            if function in FUNCTIONS:
                return self._call_known(function, args, named, name)
            function = HELPERS.get(function, function)
        if isinstance(function, Inlined):
            return function._inline(self, args, named)
        if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
            return self.in_python(function, *args, **named)
        if isinstance(function, Definition):
            return self.inline(function, args, named)
        package = getattr(function, "__module__", None) or ""
        if not isinstance(function, types.FunctionType) or package.partition(".")[0] in {
            "numpy",
            *sys.stdlib_module_names,
        } - {"__main__", "test"}:
            self.refuse(f"'{name}' is not supported in a kernel")
        try:
            definition = _definition_of(function)
        except ProgramError as error:
            self.refuse(str(error))
        return self.inline(definition, args, named)

    def _call_known(self, function: Any, args: list[Any], named: dict[str, Any], name: str) -> Any:
        if function in ON_NUMBERS and is_constant((*args, *named.values())):
            return self.in_python(function, *args, **named)
        handler = FUNCTIONS[function]
        try:
            _signature_of(handler).bind(self, *args, **named)
        except TypeError as error:
            self.refuse(f"this form of '{name}' is not supported in a kernel: {error}")
        item = handler(self, *self.contents(tuple(args)), **{key: self.contents(each) for key, each in named.items()})
        if isinstance(item, Span):
            return item
        return each_leaf(lambda each: each.like() if isinstance(each, Value) and rank_of(each) else each, item)


_signature_of = functools.cache(inspect.signature)
_definition_of = functools.lru_cache(maxsize=256)(Definition)
