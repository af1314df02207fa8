"""The translator's statements. `break`, `continue` and `return` set flags, which guard what follows them."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._definition import Definition
from ._expressions import Expressions, is_constant
from ._flow import BREAK, RESULT, RETURN, SKIP, Scope, Unusable, leaves_of, rank_of
from ._functions import Span
from ._library import BOOL, I64
from ._recorder import Place, Step
from ._values import Operand, Value, describe


class Traversal(NamedTuple):
    """What a `for` goes over: the indices from `lo` to `hi` in some direction, and the item for each."""

    lo: Operand
    hi: Operand
    is_backward: bool
    item: Callable[[Value], Any]


def _always_leaves(statements: list[ast.stmt]) -> bool:
    last = statements[-1] if statements else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Break | ast.Continue)


def _flag(node: ast.Return) -> str:
    return f"?$return_{node.lineno}_{node.col_offset}"


def _assigned_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


class Translator(Expressions):
    def inline(self, definition: Definition, args: list[Any], named: dict[str, Any]) -> Any:
        caller: Place | None = self.place
        while caller:
            if caller.definition.node is definition.node:
                self.refuse(f"'{definition.name}' calls itself, and recursion is not supported")
            caller = caller.caller
        try:
            bound = definition.signature.bind(*args, **named)
        except TypeError as error:
            self.refuse(f"in the call of '{definition.name}': {error}")
        bound.apply_defaults()
        return self.run(definition, bound.arguments, self.place)

    def run(self, definition: Definition, arguments: dict[str, Any], caller: Place | None) -> Any:
        """Translates a function's body, and gives what it returns."""
        node, outer_place, outer_names = definition.node, self.place, self.scope.names
        self.place = Place(definition, node.lineno, node.col_offset, caller)
        self.scope = Scope({SKIP: False, BREAK: False, RETURN: False}, self.scope.heap)
        for name, item in arguments.items():
            self.bind_name(name, self._as_item(item))
        if isinstance(node, ast.Lambda):
            result = self.evaluate(node.body)
        else:
            self.statements(node.body, True)
            self.at(node)
            result, has_returned = self.scope.names.get(RESULT), self.scope.names[RETURN]
            if isinstance(result, Unusable):
                self.refuse(f"the result of '{definition.name}' {result.reason}")
            if result is not None and has_returned is not True:
                self.require(has_returned, f"'{definition.name}' has ended without returning a value").is_wanted = True
        self.place, self.scope = outer_place, Scope(outer_names, self.scope.heap)
        return result

    def statements(self, nodes: list[ast.stmt], is_last: bool = False) -> None:
        """With `is_last`, the function ends when these do."""
        for number, node in enumerate(nodes):
            self.at(node)
            rest = nodes[number + 1 :]
            if isinstance(node, ast.Return):
                return self._Return(node, is_last)
            if isinstance(node, ast.If) and (not rest or _always_leaves(node.body) or _always_leaves(node.orelse)):
                return self._If(node, rest, is_last)
            getattr(self, f"_{type(node).__name__}", self.unsupported)(node)
            if self.scope.names[SKIP] is not False:
                return self._skip_or_run(rest, is_last)

    def _skip_or_run(self, nodes: list[ast.stmt], is_last: bool) -> None:
        def skip() -> None:
            self.scope.names[SKIP] = True
            if is_last:
                self._postponed_returns()

        if nodes:
            self.branch(self.scope.names[SKIP], skip, lambda: self._go_on(nodes, is_last))
        elif is_last:
            self._postponed_returns()

    def _go_on(self, nodes: list[ast.stmt], is_last: bool = False) -> None:
        self.scope.names |= dict.fromkeys([SKIP, BREAK, RETURN, *self._postponed()], False)
        self.statements(nodes, is_last)

    def _If(self, node: ast.If, rest: Sequence[ast.stmt] = (), is_last: bool = False) -> None:
        """What follows a side that always leaves belongs to the other side."""
        taken, other = (side if _always_leaves(side) else [*side, *rest] for side in (node.body, node.orelse))
        condition = self.condition(node.test)
        self.branch(condition, lambda: self.statements(taken, is_last), lambda: self.statements(other, is_last))

    def _Pass(self, _: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        match node.value:
            case ast.Call(ast.Name() as name, arguments, []) if self.evaluate(name) is print:
                self._print(arguments)
            case value:
                self.evaluate(value)

    def _print(self, arguments: list[ast.expr]) -> None:
        """The library prints a text and then the values. An f-string's formats are ignored."""
        parts = [part for each in arguments for part in (each.values if isinstance(each, ast.JoinedStr) else [each])]
        nodes = [part.value if isinstance(part, ast.FormattedValue) else part for part in parts]
        items = leaves_of(self.contents(tuple(map(self.evaluate, nodes))))
        text = " ".join(word for each in items if isinstance(each, str) for word in each.split())
        self.add("print", text, [self.value(each).step for each in items if not isinstance(each, str)])

    def _Continue(self, _: ast.Continue) -> None:
        self.scope.names[SKIP] = True

    def _Break(self, _: ast.Break) -> None:
        self.scope.names |= {SKIP: True, BREAK: True}

    def _Return(self, node: ast.Return, is_last: bool) -> None:
        """A path that goes on has no array to stand for this one's result. So an array's `return` only raises a flag,
        and is evaluated where the function ends. Nothing runs in between."""
        before, result = self.scope.copy(), node.value and self.evaluate(node.value)
        if is_last or not any(isinstance(each, Value | np.ndarray) and rank_of(each) for each in leaves_of(result)):
            self.scope.names[RESULT] = result
        else:
            self.scope = before
            self.scope.names[_flag(node)] = True
        self.scope.names |= {SKIP: True, BREAK: True, RETURN: True}

    def _postponed(self) -> dict[str, ast.expr]:
        nodes = (each for each in ast.walk(self.place.definition.node) if isinstance(each, ast.Return))
        return {_flag(n): n.value for n in nodes if n.value and self.scope.names.get(_flag(n), False) is not False}

    def _postponed_returns(self) -> None:
        def first_of(flags: list[str]) -> Any:
            if not flags:
                return self.scope.names[RESULT]
            taken = self.scope.names[flags[0]] if flags[1:] or RESULT in self.scope.names else True
            return self.branch(taken, lambda: self.evaluate(postponed[flags[0]]), lambda: first_of(flags[1:]))

        if postponed := self._postponed():
            result = first_of(list(postponed))
            self.scope.names[RESULT] = result

    def _fail_unless(self, condition: Value | bool, message: ast.expr | None, default: str) -> None:
        """A message that has to be computed is shown as it is written."""
        text = default if not message else message.value if isinstance(message, ast.Constant) else ast.unparse(message)
        if condition is not True:
            self.require(self.value(condition), " ".join(str(text).split())).is_wanted = True

    def _Assert(self, node: ast.Assert) -> None:
        self._fail_unless(self.condition(node.test), node.msg, ast.unparse(node.test))

    def _Raise(self, node: ast.Raise) -> None:
        self._fail_unless(False, node.exc, "raise")

    def assign(self, target: ast.expr, item: Any) -> None:
        self.at(target)
        if isinstance(target, ast.Name):
            self.bind_name(target.id, item)
        elif isinstance(target, ast.Tuple | ast.List):
            if not isinstance(item, tuple) or len(item) != len(target.elts):
                self.refuse(
                    f"the left side takes a tuple of {len(target.elts)}, but the right side is {describe(item)}"
                )
            for part, value in zip(target.elts, item, strict=True):
                self.assign(part, value)
        elif isinstance(target, ast.Subscript):
            self._store(*self._destination(target), item)
        else:
            self.refuse(f"assigning to '{ast.unparse(target)}' is not supported in a kernel")

    def _destination(self, target: ast.Subscript) -> tuple[Any, tuple[Any, ...]]:
        """The array and its indices. `a[i][k]` is `a[i, k]`."""
        if isinstance(target.value, ast.Subscript):
            array, first = self._destination(target.value)
            if not isinstance(array, Value) or any(
                each is ... or each is None or isinstance(each, slice) for each in first
            ):
                array, first = self.subscript(array, first[0] if len(first) == 1 else first), ()
        else:
            array, first = self.evaluate(target.value), ()
        key = self.evaluate(target.slice)
        return array, first + (key if isinstance(key, tuple) else (key,))

    def _store(self, array: Any, key: tuple[Any, ...], item: Any) -> None:
        if not isinstance(array, Value) or not array.axes:
            self.refuse("only an argument, or an array that the kernel makes, such as np.zeros(n), can be stored into")
        item = self.contents(item)
        if len(key) == 1 and isinstance(key[0], Value) and key[0].dtype == BOOL:
            if len(key[0].axes) != len(array.axes) or rank_of(item):
                self.refuse("a store through a mask needs a mask with the array's axes, and one number")
            key, item = (...,), self.select(self.contents(key[0]), self.value(item, array.dtype), self.contents(array))
        self.change(
            array, self.stored(self.contents(array), key, self.stacked(item) if isinstance(item, tuple) else item)
        )

    def _Assign(self, node: ast.Assign) -> None:
        item = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, item)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Subscript):
            array, key = self._destination(node.target)
            old = self.subscript(array, key[0] if len(key) == 1 else key)
        else:
            array, key = (old := self.evaluate(node.target)), (...,)
        if isinstance(old, tuple):
            self.refuse("changing a list or a tuple is not supported in a kernel")
        new = self.apply(node.op, old, self.evaluate(node.value))
        if not isinstance(node.target, ast.Subscript) and not rank_of(old):
            return self.assign(node.target, new)
        if rank_of(old) and self.type_of(old)[0].kind != self.type_of(new)[0].kind:
            self.refuse(f"an array of {old.dtype} cannot take {new.dtype} in place")
        self._store(array, key, new)

    def _difference(self, a: Operand, b: Operand) -> Operand:
        return a - b if is_constant((a, b)) else self.operate("-", a, b)

    def _counted(self, over: Traversal) -> Traversal:
        """The same items, at indices that rise from 0."""
        lo, hi, is_backward, item = over
        if not is_backward and is_constant(lo) and not lo:
            return over
        last = self.plus(hi, -1)
        return Traversal(
            0,
            self._difference(hi, lo),
            False,
            lambda n: item(self.operate("-" if is_backward else "+", last if is_backward else lo, n)),
        )

    def _traversal(self, node: ast.expr) -> Traversal:
        self.at(node)
        if isinstance(node, ast.Call) and (function := self.evaluate(node.func)) in (reversed, enumerate, zip):
            return self._combined_traversal(function, node)
        item = self.evaluate(node)
        if isinstance(item, Span | range):
            start, stop, step = item.start, item.stop, item.step
            if abs(step) == 1:
                return (
                    Traversal(start, stop, False, lambda k: k)
                    if step > 0
                    else Traversal(self.plus(stop, 1), self.plus(start, 1), True, lambda k: k)
                )
            reach = self.plus(
                self._difference(stop, start) if step > 0 else self._difference(start, stop), abs(step) - 1
            )
            count = self.operate("//", reach, abs(step))
            return Traversal(0, count, False, lambda n: self.operate("+", start, self.operate("*", n, step)))
        if not isinstance(item, tuple) and describe(item).split()[1:2] != ["array"]:
            self.refuse(
                f"a 'for' goes over a range, an array, zip(), enumerate() or reversed(), but this is {describe(item)}"
            )
        length = self.length(self.contents(item), 0) if isinstance(item, Value) else len(item)
        return Traversal(0, length, False, lambda k: self.subscript(item, k))

    def _combined_traversal(self, function: object, node: ast.Call) -> Traversal:
        named = {each.arg: self.evaluate(each.value) for each in node.keywords}
        if function is reversed and len(node.args) == 1 and not named:
            over = self._traversal(node.args[0])
            return over._replace(is_backward=not over.is_backward)
        if function is enumerate and 1 <= len(node.args) <= 2 and named.keys() <= {"start"}:
            start = self.evaluate(node.args[1]) if node.args[1:] else named.get("start", 0)
            over = self._counted(self._traversal(node.args[0]))
            return over._replace(item=lambda n: (self.operate("+", n, start), over.item(n)))
        if function is not zip or not node.args or named.keys() - {"strict"}:
            self.refuse(f"this form of '{ast.unparse(node.func)}' is not supported in a kernel")
        parts = [self._counted(self._traversal(each)) for each in node.args]
        count = parts[0].hi
        for over in parts[1:]:
            if named.get("strict"):
                self.add("zip", self.upto(count), self.upto(over.hi))
            else:
                count = self.extreme("min", count, over.hi)
        return Traversal(0, count, False, lambda n: tuple(over.item(n) for over in parts))

    def _loop_body(self, node: ast.For | ast.While) -> None:
        self.scope.names |= {BREAK: False, RETURN: False}
        self.statements(node.body)
        self.scope.names[SKIP] = False

    def _after_loop(self, node: ast.For | ast.While) -> None:
        """A `return` also leaves the loop around this one."""
        has_left = self.scope.names[BREAK]
        self.scope.names[SKIP] = self.scope.names[BREAK] = self.scope.names[RETURN]
        if node.orelse:
            self.branch(has_left, lambda: None, lambda: self._go_on(node.orelse))

    def _For(self, node: ast.For) -> None:
        over = self._traversal(node.iter)
        lo, hi = self.value(over.lo, I64), self.value(over.hi, I64)
        name = next((each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)), None)

        def body(loop: Step) -> None:
            self.assign(node.target, over.item(Value(loop, I64, True, bound=max(lo.bound, hi.bound))))
            self._loop_body(node)
            if (leaves := self.scope.names[BREAK]) is not False:
                self.add_part(loop, "break", self.value(leaves).step)

        self.at(node)
        self.loop(_assigned_in(node), lambda: self.add("for", name, (lo.step, hi.step), int(over.is_backward)), body)
        self._after_loop(node)

    def _While(self, node: ast.While) -> None:
        def body(loop: Step) -> None:
            before = self.scope.copy()
            holds = self.branch(self.scope.names[BREAK], lambda: False, lambda: self.condition(node.test))
            if (
                _assigned_in(node.test)
                or before.heap.items() - self.scope.heap.items()
                or self.scope.heap.items() - before.heap.items()
            ):
                self.refuse("the condition of a 'while' must change nothing; use 'while True' and 'break'")
            self.add_part(loop, "where", self.value(holds).step)
            self._loop_body(node)

        self.loop(_assigned_in(node), lambda: self.add("while", None), body)
        self._after_loop(node)
