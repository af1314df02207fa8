"""Variables across branches and loops: what a name holds where paths meet, and which arrays share memory.

A variable holds an item: a Value, a tuple of items, or any Python object that is the same on every path.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Arrays
from ._recorder import Block, Step
from ._values import ANY_INTEGER, COUNTER, NUMBERS, SERIALS, Value, describe, is_numeric

# Besides its variables, a function has flags. "?x" says whether x is bound. SKIP says that the rest of a loop's body
# or of the function is not to run, BREAK that the loop ends too, and RETURN that the function does.
SKIP, BREAK, RETURN, RESULT = "?$skip", "?$break", "?$return", "$result"
UNBOUND = object()


@dataclass(frozen=True)
class Unusable:
    """An item that it is an error to read. The reason completes a sentence about it."""

    reason: str


@dataclass
class Scope:
    names: dict[str, Any]
    heap: dict[Value, Value | Unusable]  # the contents of each array that has been changed

    def copy(self) -> "Scope":
        return Scope(self.names.copy(), self.heap.copy())


def rebuilt(like: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    return tuple.__new__(type(like), parts)


def each_leaf(function: Callable[[Any], Any], item: Any) -> Any:
    return rebuilt(item, (each_leaf(function, part) for part in item)) if isinstance(item, tuple) else function(item)


def leaves_of(item: Any) -> list[Any]:
    return [leaf for part in item for leaf in leaves_of(part)] if isinstance(item, tuple) else [item]


def rank_of(item: Any) -> int:
    return len(item.axes) if isinstance(item, Value) else int(np.ndim(item))


class Meeting:
    """Two paths that meet. `leaf` gives the Value that stands for two which differ, from them and their contents."""

    def __init__(self, flow: "Flow", first: Scope, second: Scope, serial: int, leaf: Callable[..., Any]) -> None:
        self.flow, self.first, self.second, self.leaf = flow, first, second, leaf
        self.serial = serial  # arrays from before the paths parted have a lower one
        self.states: set[Value] = set()  # these differ even from themselves
        self.arrays: list[tuple[Value, Any, Any]] = []
        self.has_new_faults = False

    def scope(self) -> Scope:
        first, second, met = self.first, self.second, Scope({}, {})
        for name in first.names | second.names:
            default = False if name.startswith("?") else UNBOUND
            met.names[name] = self.item(first.names.get(name, default), second.names.get(name, default), name)
        for array in first.heap | second.heap:
            if array.serial < self.serial:
                a, b = first.heap.get(array, array), second.heap.get(array, array)
                unusable = isinstance(a, Unusable) or isinstance(b, Unusable)
                met.heap[array] = (
                    self._fault(a, b, "")
                    if unusable
                    else a
                    if self._is_same(a, b)
                    else self.leaf(a, a, b, array.step.name)
                )
        return met

    def _is_same(self, a: Any, b: Any) -> bool:
        if isinstance(a, Value):
            return a is b and a not in self.states
        return a is b or type(a) is type(b) and isinstance(a, (str, *NUMBERS)) and repr(a) == repr(b)

    def _fault(self, a: Any, b: Any, reason: str) -> Unusable:
        self.has_new_faults |= not isinstance(a, Unusable)
        return a if isinstance(a, Unusable) else b if isinstance(b, Unusable) else Unusable(reason)

    def item(self, a: Any, b: Any, name: str | None = None) -> Any:
        if isinstance(a, Unusable) or isinstance(b, Unusable):
            return self._fault(a, b, "")
        bound = b if a is UNBOUND else a
        if isinstance(bound, tuple):
            left, right = ((UNBOUND,) * len(bound) if each is UNBOUND else each for each in (a, b))
            if isinstance(right, tuple) and len(left) == len(right):
                parts = [self.item(*pair) for pair in zip(left, right, strict=True)]
                like = bound if hasattr(bound, "_fields") else right
                return next((part for part in parts if isinstance(part, Unusable)), rebuilt(like, parts))
        elif self._is_same(a, b):
            return a
        elif a is UNBOUND or b is UNBOUND:
            if is_numeric(bound) and not rank_of(bound):  # any number will do on the path that lacks it
                return self._numbers(False if a is UNBOUND else a, False if b is UNBOUND else b, name)
            if not isinstance(bound, Value) or bound.serial < self.serial:
                return bound
            return self._fault(a, b, "is an array that only some paths make; make it before the loop or branch")
        elif is_numeric(a) and is_numeric(b) and rank_of(a) == rank_of(b):
            return self._numbers(a, b, name)
        return self._fault(a, b, f"is {describe(a)} on one path and {describe(b)} on another")

    def _numbers(self, a: Any, b: Any, name: str | None) -> Any:
        left = self.first.heap.get(a, a) if isinstance(a, Value) else a
        right = self.second.heap.get(b, b) if isinstance(b, Value) else b
        if isinstance(left, Unusable) or isinstance(right, Unusable):
            return self._fault(left, right, "")
        met = self.leaf(a, left, right, name.lstrip("?$") if name else None)
        if rank_of(met):
            self.arrays.append((met, a, b))
        return met

    def note_sharing(self) -> None:
        """A met array may be either of its two. It shares memory with another if it does so on one of the paths."""
        flow = self.flow
        regions = [(met, [flow.region(each) for each in sources], sources) for met, *sources in self.arrays]
        for met, sides, _ in regions:
            flow.share(met, sides[0] | sides[1])
        for (met, sides, _), (other, _, sources) in itertools.combinations(regions, 2):
            if any(isinstance(source, Value) and source in side for side, source in zip(sides, sources, strict=True)):
                flow.share(met, [other])


class Carry:
    """One attempt at a loop's state. The first assumes too little, and each learns from the one before."""

    def __init__(self, flow: "Flow", opener: Step) -> None:
        self.flow, self.opener = flow, opener
        self.head = flow.new_block(opener)
        self.after = Block(flow.block.owner)
        self.states: set[Value] = set()
        self.is_settled = True

    def _joined(self, a: Any, b: Any, step: Step) -> Value:
        flow = self.flow
        is_counter = not rank_of(a) and max(flow.bound_of(a), flow.bound_of(b)) <= COUNTER
        dtype, is_weak = flow.common_type(a, b)
        return Value(step, dtype, is_weak, bound=COUNTER if is_counter else ANY_INTEGER)

    def enter(self, _: object, initial: Any, seen: Any, name: str | None) -> Value:
        flow = self.flow
        with flow.inside(self.head):
            state = self._joined(initial, seen, self.opener)
            start = flow.solid(flow.value(initial, state.dtype))
            state = state.like(flow.add("state", name, start.step), axes=start.axes)
        self.states.add(state)
        return state

    def leave(self, state: Any, _: object, latest: Any, name: str | None) -> Any:
        """Gives the state after the loop, or else a model of what it should have been."""
        flow, needed = self.flow, self._joined(state, latest, self.opener)
        new = flow.solid(flow.value(latest, needed.dtype))
        is_state = isinstance(state, Value) and state in self.states
        if not is_state or (needed.dtype, needed.is_weak, needed.bound) != (state.dtype, state.is_weak, state.bound):
            self.is_settled = False
            return needed.like(axes=new.axes)
        flow.aligned([state, new])
        state.step.needs.append(flow.add("next", state.step, new.step))
        with flow.inside(self.after):
            return state.like(flow.add("final", state.step))

    def meet(self, entry: Scope, end: Scope, serial: int) -> tuple[Scope, Meeting]:
        meeting = Meeting(self.flow, entry, end, serial, self.leave)
        meeting.states = self.states
        scope = meeting.scope()
        self.is_settled &= not meeting.has_new_faults
        return scope, meeting


class Flow(Arrays):
    scope: Scope
    sharing: dict[Value, set[Value]]

    def region(self, item: object) -> set[Value]:
        """The arrays whose memory this one may use."""
        return {item} | self.sharing.get(item, set()) if isinstance(item, Value) else set()

    def share(self, array: Value, others: Iterable[Value]) -> None:
        for other in set(others) - {array}:
            self.sharing.setdefault(array, set()).add(other)
            self.sharing.setdefault(other, set()).add(array)

    def contents(self, item: Any) -> Any:
        """What an array, or each in a tuple, holds now."""
        if isinstance(item, tuple):
            return each_leaf(self.contents, item)
        held = self.scope.heap.get(item, item) if isinstance(item, Value) else item
        if isinstance(held, Unusable):
            self.refuse(f"this array {held.reason}")
        return held

    def change(self, array: Value, contents: Value) -> None:
        """The language has no shared memory, so the arrays that Python would change too can no longer be read."""
        self.scope.heap[array] = contents
        reason = (
            f"may share its memory with one that line {self.place.line} changes, which is not supported; "
            "store by the array's own name, or make a .copy()"
        )
        self.scope.heap |= dict.fromkeys(self.sharing.get(array, ()), Unusable(reason))

    def branch(self, condition: Value | bool, taken: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """Translates both functions as the sides of a branch, and gives what they give."""
        if not isinstance(condition, Value):
            return taken() if condition else otherwise()
        before, serial, place = self.scope, next(SERIALS), self.place
        opener, results = self.add("if", condition.step), list[Step]()
        blocks, scopes, items = [], [], []
        for side, closer in (taken, "else"), (otherwise, "end"):
            blocks.append(self.new_block(opener))
            with self.inside(blocks[-1]):
                self.scope = before.copy()
                items.append(side())
            scopes.append(self.scope)
            self.place = place
            end = self.add_part(opener, closer)

        def leaf(_: object, a: Any, b: Any, name: str | None) -> Value | bool:
            if a is True and b is False or a is False and b is True:
                return condition if a else self.negation(condition)
            (dtype, is_weak), yields, sides = self.common_type(a, b), [], []
            for block, each, other in zip(blocks, (a, b), (b, a), strict=True):
                with self.inside(block):
                    side = self.value(each, dtype)
                    is_alike = not isinstance(other, Value) or list(map(bool, side.axes)) == list(map(bool, other.axes))
                    sides.append(side if is_alike and isinstance(other, Value) else self.solid(side))
                    yields.append(self.add("yield", sides[-1].step))
            self.aligned(sides)
            result = self.result(end, results, yields)
            result.name = name
            return sides[0].like(result, is_weak=is_weak, bound=max(side.bound for side in sides))

        meeting = Meeting(self, scopes[0], scopes[1], serial, leaf)
        self.scope, item = meeting.scope(), meeting.item(*items)
        meeting.note_sharing()
        return item

    def variable(self, item: Any) -> Any:
        """A model of what a loop may make of the item: in it no number is a constant."""
        if not is_numeric(item) or rank_of(item):
            return item
        dtype, is_weak = self.type_of(item)
        return Value(Step("", (), self.place, None), dtype, is_weak, bound=self.bound_of(item))

    def loop(self, assigned: set[str], start: Callable[[], Step], body: Callable[[Step], None]) -> None:
        """Translates a loop until its state is settled. `start` opens it, and it binds the names in `assigned`."""
        before, serial, place = self.scope, next(SERIALS), self.place
        seen = Scope(
            {name: each_leaf(self.variable, item) if name in assigned else item for name, item in before.names.items()},
            before.heap,
        )
        shared: set[tuple[Any, Any]] = set()  # arrays that share memory after an iteration, or their numbers
        while True:
            attempt = Block(self.block.owner)
            with self.inside(attempt):
                self.place = place
                carry = Carry(self, opener := start())
                entering = Meeting(self, before, seen, serial, carry.enter)
                entry = entering.scope()
                entering.note_sharing()
                arrays: dict[Any, Value] = {number: met for number, (met, _, _) in enumerate(entering.arrays)}
                for one, other in shared:
                    if one in arrays and (other in arrays or isinstance(other, Value)):
                        self.share(arrays[one], [arrays.get(other, other)])
                with self.inside(self.new_block(opener)):
                    self.scope = entry.copy()
                    self.add_part(opener, "body")
                    body(opener)
                    self.place = place
                    seen, leaving = carry.meet(entry, self.scope, serial)
                self.add_part(opener, "end")
            found = self._shared_at_end(arrays, leaving)
            leaving.note_sharing()
            if carry.is_settled and found <= shared:
                self.block += [attempt, carry.after]
                self.scope = seen
                return
            shared |= found

    def _shared_at_end(self, arrays: dict[Any, Value], leaving: Meeting) -> set[tuple[object, object]]:
        ends = {number: end for number, state in arrays.items() for _, a, end in leaving.arrays if a is state}
        return {
            pair
            for number, end in ends.items()
            for pair in [
                *((number, other) for other in self.region(end) if other.serial < leaving.serial),
                *(
                    (number, other)
                    for other in ends
                    if other != number and self.region(ends[other]) & self.region(end) & {end}
                ),
            ]
        }
