"""Values that are known only at run time, and arithmetic on them as Python and NumPy define it.

Python's integers do not wrap. So each integer has a bound on its magnitude, and an operation whose bound passes
64 bits is checked as it runs.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._annotations import nearest_dtype
from ._library import BOOL, F64, I32, I64, DType, dtype_name, library
from ._recorder import Recorder, Step

OPS = {name.decode(): op for op, name in enumerate(itertools.takewhile(bool, map(library.scan_op_name, range(999))))}
ANY_INTEGER = 1 << 63
ANY_SIZE = 1 << 44
# A counter starts below 2^61 and moves in steps of at most 64. No run is long enough to take 2^55 of those.
COUNTER, COUNTER_START, COUNTER_STEP = (1 << 62) - 1, 1 << 61, 64
SERIALS = itertools.count()
NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)


class Axis:
    """An axis of some arrays. Axes that meet in an operation are joined, since they are the same one."""

    def __init__(self, name: object = None) -> None:
        self.name = name
        self._parent = self

    def root(self) -> "Axis":
        return self if self._parent is self else self._parent.root()

    def join(self, other: "Axis") -> None:
        other.root()._parent = self.root()


@dataclasses.dataclass(eq=False)
class Value:
    """As in Python, an array is an object with an identity. An axis of None has length 1, and the builder lacks it."""

    step: Step
    dtype: DType
    is_weak: bool = False  # Python's own number, which takes the precision of what it meets
    axes: tuple[Axis | None, ...] = ()
    bound: int = ANY_INTEGER
    serial: int = dataclasses.field(default_factory=SERIALS.__next__, init=False)

    def __post_init__(self) -> None:
        self.bound = min(self.bound, 1 if self.dtype == BOOL else 1 << 31 if self.dtype == I32 else ANY_INTEGER)

    def like(self, step: Step | None = None, **changes: Any) -> "Value":
        return dataclasses.replace(self, step=step or self.step, **changes)

    def built_axis(self, position: int) -> int:
        return sum(axis is not None for axis in self.axes[:position])


Operand = Any  # a Value, or a constant number or table


def is_numeric(item: object) -> bool:
    return isinstance(item, (Value, np.ndarray, *NUMBERS))


def describe(item: object) -> str:
    if isinstance(item, Value | np.ndarray) and (rank := len(item.axes) if isinstance(item, Value) else item.ndim):
        return f"an array with {rank} ax{'i' if rank == 1 else 'e'}s"
    if is_numeric(item):
        return "a number"
    return (
        f"a tuple of {len(item)}" if isinstance(item, tuple) else "None" if item is None else f"a {type(item).__name__}"
    )


class Arithmetic(Recorder):
    def type_of(self, item: Operand) -> tuple[DType, bool]:
        """The element type, and whether it is weak."""
        if isinstance(item, Value):
            return item.dtype, item.is_weak
        if isinstance(item, np.ndarray | np.generic):
            if (dtype := nearest_dtype(item.dtype)) is None:
                self.refuse(f"the type {item.dtype} is not supported")
            return dtype, False
        if not isinstance(item, NUMBERS):
            self.refuse(f"a number or an array is needed here, but this is {describe(item)}")
        return BOOL if isinstance(item, bool) else I64 if isinstance(item, int) else F64, True

    def common_type(self, *items: Operand) -> tuple[DType, bool]:
        types = [self.type_of(item) for item in items]
        if all(is_weak for _, is_weak in types):
            return np.result_type(*(dtype for dtype, _ in types)), True
        return np.result_type(*(dtype.type(0).item() if is_weak else dtype for dtype, is_weak in types)), False

    def bound_of(self, item: Operand) -> int:
        if isinstance(item, Value):
            return item.bound
        if self.type_of(item)[0].kind == "f":
            return ANY_INTEGER
        bound = max(map(abs, np.ravel(item).tolist()), default=0)
        return int(bound if bound <= COUNTER_START else max(bound, COUNTER + 1))

    def _constant(self, item: Any, dtype: DType) -> Step:
        if isinstance(item, np.ndarray) and item.ndim:
            if not item.size or np.ma.is_masked(item):
                self.refuse("a constant array that is empty or has masked elements is not supported")
            return self.add("stack", [self._constant(each, dtype) for each in item])
        if dtype == BOOL:
            return self.add("bool", bool(item))
        limit = 2**1023 if dtype.kind == "f" else 1 << 8 * dtype.itemsize - 1
        if not (dtype.kind == "f" and isinstance(item, float | np.floating) or -limit <= item < limit):
            self.refuse(f"the constant {item} does not fit in {dtype_name(dtype)}")
        return self.add(
            "cast", self.add("float", float(item)) if dtype.kind == "f" else self.add("int", int(item)), dtype
        )

    def value(self, item: Operand, dtype: DType | None = None) -> Value:
        """The operand as a Value of this type. A number that an integer type cannot hold is an error."""
        own, is_weak = self.type_of(item)
        dtype = own if dtype is None else dtype
        if not isinstance(item, Value):
            axes = tuple(Axis() for _ in range(np.ndim(item)))
            return Value(self._constant(item, dtype), dtype, is_weak, axes, self.bound_of(item))
        if dtype == own:
            return item
        if dtype == BOOL:
            return self.compare("!=", item, 0)
        if own == BOOL:
            return self.raw("select", dtype, item, self.value(1, dtype), self.value(0, dtype)).like(
                is_weak=is_weak, bound=1
            )
        cast = item.like(self.add("cast", item.step, dtype), dtype=dtype)
        limit = 1 << 8 * dtype.itemsize - 1
        if dtype.kind == "i" and (own.kind == "f" or item.bound >= limit):
            whole = self.raw("trunc", own, item) if own.kind == "f" else item
            fits = self.raw("and", BOOL, self.compare(">=", whole, -limit), self.compare("<", whole, limit))
            cause = "a NaN, or a float too large for it," if own.kind == "f" else "integer overflow: a value"
            cast.step.needs.append(self.require(fits, f"{cause} does not fit in {dtype_name(dtype)}"))
        return cast

    def require(self, condition: Value, message: str) -> Step:
        step = condition.step
        for _ in range(condition.built_axis(len(condition.axes))):
            step = self.add("call", "all", [step])
        return self.add("assert", step, message)

    def length(self, array: Value, position: int) -> Operand:
        if array.axes[position] is None:
            return 1
        return Value(self.add("axis", array.step, array.built_axis(position)), I64, True, bound=ANY_SIZE)

    def upto(self, length: Operand) -> tuple[Step, Step]:
        return self.add("int", 0), self.value(length).step

    def stretched(self, array: Value, position: int, length: Operand, axis: Axis | None = None) -> Value:
        """With a length for the axis of None at this position."""
        step = self.add("broadcast", array.step, array.built_axis(position), self.upto(length))
        return array.like(
            step, axes=(*array.axes[:position], axis or Axis(), *array.axes[position + 1 :]), is_weak=False
        )

    def solid(self, array: Value) -> Value:
        """With every axis built."""
        for position, axis in enumerate(array.axes):
            array = array if axis else self.stretched(array, position, 1)
        return array

    def aligned(self, values: Sequence[Value]) -> tuple[list[Value], list[Value | None]]:
        """The values with as many axes as the fullest, as NumPy broadcasts, and for each axis a value that has it."""
        rank = max(len(each.axes) for each in values)
        padded = [each.like(axes=(None,) * (rank - len(each.axes)) + each.axes) for each in values]
        givers = [next((each for each in padded if each.axes[position]), None) for position in range(rank)]
        for each in padded:
            for position, (axis, giver) in enumerate(zip(each.axes, givers, strict=True)):
                if axis and giver:
                    axis.join(giver.axes[position] or axis)
        return padded, givers

    def broadcast(self, array: Value, givers: Sequence[Value | None]) -> Value:
        for position, giver in enumerate(givers):
            if giver and not array.axes[position]:
                array = self.stretched(array, position, self.length(giver, position), giver.axes[position])
        return array

    def raw(self, op: str, dtype: DType, *operands: Value) -> Value:
        """One of the builder's operations, or its powers, on operands that have the right types."""
        padded, givers = self.aligned(operands) if any(each.axes for each in operands) else (list(operands), [])
        steps = [(self.broadcast(each, givers) if any(each.axes) else each).step for each in padded]
        step = self.add("power", *steps) if op == "**" else self.add("apply", OPS[op], steps)
        axes = tuple(giver.axes[position] if giver else None for position, giver in enumerate(givers))
        return Value(step, dtype, all(each.is_weak for each in operands), axes)

    def in_floats(self, op: str, *items: Operand) -> Value:
        dtype = self.common_type(*items)[0]
        dtype = dtype if dtype.kind == "f" else F64
        return self.raw(op, BOOL if op.startswith("is") else dtype, *(self.value(each, dtype) for each in items))

    def compare(self, op: str, left: Operand, right: Operand) -> Value:
        dtype = self.common_type(left, right)[0]
        dtype = dtype if dtype.kind == "f" or dtype == BOOL and op in ("==", "!=") else I64
        return self.raw(op, BOOL, self.value(left, dtype), self.value(right, dtype))

    def select(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Value:
        dtype, is_weak = self.common_type(chosen, otherwise)
        sides = self.value(chosen, dtype), self.value(otherwise, dtype)
        result = self.raw("select", dtype, self.value(condition, BOOL), *sides)
        return result.like(is_weak=is_weak and not result.axes, bound=max(each.bound for each in sides))

    def extreme(self, op: str, left: Operand, right: Operand) -> Value:
        """Python's min or max, which keeps the first of two that have no order."""
        dtype = self.common_type(left, right)[0]
        if dtype == BOOL:
            return self.raw("and" if op == "min" else "or", BOOL, self.value(left), self.value(right))
        operands = self.value(left, dtype), self.value(right, dtype)
        return self.raw(op, dtype, *operands).like(bound=max(each.bound for each in operands))

    def checked(self, result: Value, bound: int, estimate: Value, what: str) -> Value:
        """An i64 that has wrapped is at least 2^64 from the same sum or product in floats."""
        if bound >= ANY_INTEGER:
            error = self.raw("abs", F64, self.raw("-", F64, estimate, self.value(result, F64)))
            result.step.needs.append(self.require(self.compare("<", error, 2.0**62), f"integer overflow in {what}"))
        return result.like(bound=bound)

    def operate(self, op: str, *items: Operand) -> Value:
        """An arithmetic operator, "neg" or "abs"."""
        dtype = self.common_type(*items)[0]
        if dtype == BOOL:
            self.refuse(f"Python and NumPy disagree on '{op}' of bools; convert them with int(), or use 'and' or 'or'")
        if op == "/" or dtype.kind == "f" or op == "**" and isinstance(items[1], NUMBERS) and items[1] < 0:
            return self._divide_floats(op, *items) if op in ("//", "%") else self.in_floats(op, *items)
        if op == "**" and not isinstance(items[1], NUMBERS):
            self.refuse("a power of an integer needs a constant exponent; make the base a float")
        operands = [self.value(each, I64) for each in items]
        estimate = self.raw("/" if op in ("//", "%") else op, F64, *(self.value(each, F64) for each in items))
        bound = self._bound(op, items[-1], *(each.bound for each in operands))
        what = "'-'" if op == "neg" else f"'{op}'"
        return self.value(self.checked(self.raw(op, I64, *operands), bound, estimate, what), dtype)

    @staticmethod
    def _bound(op: str, last: Operand, left: int, right: int = 0) -> int:
        if (
            op in ("+", "-")
            and max(left, right) == COUNTER
            and min(left, right) <= COUNTER_STEP
            or left == COUNTER
            and op in ("neg", "abs")
        ):
            return COUNTER
        if op == "*":
            bound = left * right
        elif op == "**":
            bound = left ** min(right, 64)
        elif op == "%":
            bound = max(right - 1, 0)
        elif op == "//":
            bound = math.ceil(left / right) + 1 if isinstance(last, NUMBERS) and right > 1 else left
        else:
            bound = left + right
        return bound if bound <= COUNTER_START else max(bound, COUNTER + 1)

    def _divide_floats(self, op: str, left: Operand, right: Operand) -> Value:
        """The remainder has the divisor's sign, and the quotient is what fits it."""
        rest = self.in_floats("fmod", left, right)
        is_exact, zero = self.compare("==", rest, 0), self.value(0, rest.dtype)
        differs = self.compare("!=", self.compare("<", right, 0), self.compare("<", rest, 0))
        wraps = self.select(is_exact, False, differs)
        if op == "%":
            moved = self.select(wraps, self.in_floats("+", rest, right), rest)
            return self.select(is_exact, self.in_floats("copysign", zero, right), moved)
        ratio, nearly = self.in_floats("/", left, right), self.in_floats("/", self.in_floats("-", left, rest), right)
        whole = self.in_floats("round", self.select(wraps, self.in_floats("-", nearly, 1), nearly))
        whole = self.select(self.compare("==", whole, 0), self.in_floats("copysign", zero, ratio), whole)
        return self.select(self.compare("==", right, 0), ratio, whole)

    def logical(self, op: str, symbol: str, *items: Operand) -> Value:
        if self.common_type(*items)[0] != BOOL:
            self.refuse(f"'{symbol}' is supported only on bools; are parentheses missing around a comparison?")
        return self.raw(op, BOOL, *map(self.value, items))

    def truth(self, item: object) -> Value | bool:
        if isinstance(item, Value | np.ndarray) and (item.axes if isinstance(item, Value) else item.ndim):
            self.refuse("an array is neither true nor false; use np.where(), .any() or .all()")
        return self.value(item, BOOL) if isinstance(item, Value) else bool(item)

    def negation(self, condition: Value | bool) -> Value | bool:
        return self.raw("not", BOOL, condition) if isinstance(condition, Value) else not condition
