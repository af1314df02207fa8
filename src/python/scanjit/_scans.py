"""A function of one level as a scan over whole fields."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from ._flow import RESULT, UNBOUND, Carry, Flow, Meeting, Scope, Unusable, each_leaf, leaves_of, rank_of, rebuilt
from ._recorder import Block, Step
from ._values import SERIALS, Axis, Value, describe, is_numeric

# "prologue", "body" or "epilogue", and what to translate for it.
Pass = tuple[str, Callable[..., Any]]


class Scans(Flow):
    def scan(self, fields: list[Value], axis: object, forward: bool, initial: Any, passes: list[Pass]) -> Any:
        """Runs the passes down each column. A pass takes the state and a level of each field, and gives the new state
        and what to store. `initial` holds numbers, or fields without the axis."""
        leaves = [item for item in leaves_of(initial) if isinstance(item, Value) and item.axes]
        fields, givers = self.aligned(fields)
        rank, position = len(givers), self.position(fields, axis)
        starts = [self._without_axis(each, rank, position) for each in leaves]
        padded, givers = self.aligned(fields + starts)
        by_leaf = dict(zip(leaves, padded[len(fields) :], strict=True))
        ranges = [self.upto(self.length(giver, at) if giver else 1) for at, giver in enumerate(givers)]
        for each, at in itertools.product(padded, range(rank)):
            if each.axes[at] and each is not givers[at]:
                self.add("zip", ranges[at], self.upto(self.length(each, at)))
        outer = [at for at in range(rank) if givers[at] and at != position]
        indices: dict[int, Step] = {}
        for at in outer:
            indices[at] = (
                self.add_part(indices[outer[0]], "also", None, ranges[at])
                if indices
                else self.add("map", None, ranges[at])
            )
        opener = indices[outer[0]] if outer else self.block.owner

        def element(field: Value) -> Value:
            at = [indices[at] for at in range(rank) if field.axes[at]]
            return field.like(self.add("index", field.step, at) if at else None, axes=())

        def level(index: Step) -> list[Value]:
            indices[position] = index
            return list(map(element, padded[: len(fields)]))

        with self.inside(inner := self.new_block(opener)):
            state = each_leaf(
                lambda item: element(by_leaf[item]) if isinstance(item, Value) and item.axes else item, initial
            )
            columns = self._sweep(
                functools.partial(self.add, "scan", "k", ranges[position], int(not forward)), state, passes, level
            )
        end, results = self.add_part(opener, "end") if outer and opener else None, list[Step]()
        order = [at for at in range(rank) if at != position] + [position]
        axes = [giver.axes[at] if giver else None for at, giver in enumerate(givers)]
        axes[position] = axes[position] or Axis()

        def whole(column: Value) -> Value:
            step = column.step
            if end:
                with self.inside(inner):
                    yields = [self.add("yield", step)]
                step = self.result(end, results, yields)
            field = self.moved(column.like(step, axes=tuple(axes[at] for at in order)), rank - 1, position)
            return field if givers[position] else self.index(field, (*[slice(None)] * position, slice(1)))

        return each_leaf(whole, columns)

    def _without_axis(self, start: Value, rank: int, position: int) -> Value:
        if len(start.axes) >= rank:
            if len(start.axes) > rank or start.axes[position]:
                self.refuse("an initial state must be a number, or a field without the axis of the scan")
            return start
        axes = (None,) * (rank - 1 - len(start.axes)) + start.axes
        return start.like(axes=(*axes[:position], None, *axes[position:]))

    def _sweep(
        self, start: Callable[[], Step], initial: Any, passes: list[Pass], level: Callable[[Step], list[Value]]
    ) -> Any:
        before, serial = Scope({RESULT: initial}, {}), next(SERIALS)
        seen = Scope({RESULT: each_leaf(self.variable, initial)}, {})
        while True:
            attempt, stored = Block(self.block.owner), []
            with self.inside(attempt):
                carry = Carry(self, opener := start())
                entry = Meeting(self, before, seen, serial, carry.enter).scope()
                for number, (kind, function) in enumerate(passes):
                    with self.inside(block := self.new_block(opener)):
                        self.add_part(opener, kind)
                        is_unset = initial is UNBOUND and not number
                        state = (
                            Unusable("has no value in the first prologue; give init=")
                            if is_unset
                            else entry.names[RESULT]
                        )
                        state, item = function(state, *level(opener))
                        seen = carry.meet(entry, Scope({RESULT: state}, {}), serial)[0]
                    if isinstance(fault := seen.names[RESULT], Unusable):
                        self.refuse(f"the state {fault.reason}; each pass must return the form of init=")
                    stored.append((block, item))
                    if not carry.is_settled:
                        break
                end = self.add_part(opener, "end")
            if carry.is_settled:
                self.block.append(attempt)
                return self._yielded(end, [], [block for block, _ in stored], [item for _, item in stored])

    def _yielded(self, end: Step, results: list[Step], blocks: list[Block], items: list[Any]) -> Any:
        if all(isinstance(item, tuple) and len(item) == len(items[0]) for item in items):
            return rebuilt(
                items[0], [self._yielded(end, results, blocks, list(parts)) for parts in zip(*items, strict=True)]
            )
        if not all(is_numeric(item) and not rank_of(item) for item in items):
            self.refuse(f"a scan operator stores numbers or tuples of them, but this is {describe(items[0])}")
        dtype, yields = self.common_type(*items)[0], []
        for block, item in zip(blocks, items, strict=True):
            with self.inside(block):
                yields.append(self.add("yield", self.value(item, dtype).step))
        return Value(self.result(end, results, yields), dtype)
