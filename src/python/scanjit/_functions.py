"""The functions of Python, `math` and NumPy that a kernel can call. Each takes the translator first."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._annotations import TYPES, Type, understood
from ._library import BOOL, DTYPES, F64, I64, DType
from ._scans import Scans
from ._values import Operand, Value, describe

Handler = Callable[..., Any]


class Span(NamedTuple):
    """A `range` whose bounds are not all constant."""

    start: Operand
    stop: Operand
    step: int


def _dtype(t: Scans, dtype: object) -> DType | None:
    if dtype is None:
        return None
    known = understood(dtype)
    for each in DTYPES:
        if (
            each == known.dtype
            if isinstance(known, Type)
            else isinstance(dtype, str | np.dtype) and dtype in (each, each.name)
        ):
            return each
    t.refuse(f"the dtype {dtype!r} is not supported, only bool, int32, int64, float32 and float64")


def _array(t: Scans, item: object) -> Value:
    return item if isinstance(item, Value) else t.stacked(item)


def _scalar(t: Scans, x: Operand, dtype: DType) -> Value:
    """As Python's own number."""
    if (value := t.value(x, dtype)).axes:
        t.refuse("this function takes a number, but is given an array; use NumPy's")
    return value.like(is_weak=True)


def _strong(value: Value) -> Value:
    return value.like(is_weak=False)


def _from_math(op: str, arity: int) -> Handler:
    """`math` computes in f64 whatever it is given."""
    if arity == 1:
        return lambda t, x, /: t.in_floats(op, _scalar(t, x, F64))
    return lambda t, x, y, /: t.in_floats(op, _scalar(t, x, F64), _scalar(t, y, F64))


def _from_numpy(op: str, arity: int) -> Handler:
    if arity == 1:
        return lambda t, x, /: _strong(t.in_floats(op, x))
    return lambda t, x, y, /: _strong(t.in_floats(op, x, y))


def _whole(op: str) -> Handler:
    return lambda t, x, /: _scalar(t, t.in_floats(op, x) if t.type_of(x)[0].kind == "f" else x, I64)


def _log(t: Scans, x: Operand, base: Operand = None, /) -> Value:
    natural = t.in_floats("log", _scalar(t, x, F64))
    return natural if base is None else t.in_floats("/", natural, t.in_floats("log", _scalar(t, base, F64)))


def _extreme(op: str) -> Handler:
    def handler(t: Scans, *items: Operand) -> Operand:
        if len(items) == 1 and not isinstance(items[0], tuple):
            return t.reduced(op, t.value(items[0]), 0)
        operands = items[0] if len(items) == 1 else items
        if not operands or any(t.value(each).axes for each in operands):
            t.refuse(f"'{op}' takes numbers or one array; for several arrays use np.{op}imum")
        return functools.reduce(functools.partial(t.extreme, op), operands)

    return handler


def _extreme_or_nan(t: Scans, op: str, x: Operand, y: Operand, keeps_nan: bool = True) -> Value:
    plain = t.extreme(op, x, y)
    tested = y if keeps_nan else x
    if t.type_of(tested)[0].kind != "f" or not isinstance(tested, Value) and not np.isnan(tested).any():
        return _strong(plain)
    return _strong(t.select(t.in_floats("isnan", tested), y, plain))


def _clip(t: Scans, a: Operand, a_min: Operand, a_max: Operand) -> Value:
    a = a if a_min is None else _extreme_or_nan(t, "max", a, a_min)
    return _strong(t.value(a)) if a_max is None else _extreme_or_nan(t, "min", a, a_max)


def _sign(t: Scans, x: Operand, /) -> Value:
    return _strong(t.select(t.compare(">", x, 0), 1, t.select(t.compare("<", x, 0), -1, t.operate("abs", x))))


def _reduction(function: str) -> Handler:
    def handler(t: Scans, a: Operand, axis: object = None, *, keepdims: bool = False) -> Value:
        array = _array(t, a)
        if function.startswith("arg") and axis is None and len(array.axes) > 1:
            t.refuse(f"'{function}' of {describe(array)} needs axis=")
        result = t.reduced(function, array, axis, keepdims)
        if function not in ("min", "max", "argmin", "argmax") or array.dtype.kind != "f":
            return result
        gaps = t.in_floats("isnan", array)  # NumPy gives the first NaN
        first = t.reduced("argmax", gaps, axis, keepdims) if function.startswith("arg") else math.nan
        return t.select(t.reduced("any", gaps, axis, keepdims), first, result)

    return handler


def _size(t: Scans, a: Operand) -> Operand:
    return functools.reduce(functools.partial(t.operate, "*"), (1, *_shape(t, a)))


def _mean(t: Scans, a: Operand, axis: object = None, *, keepdims: bool = False) -> Value:
    array = _array(t, a)
    count = _size(t, array) if axis is None else t.length(array, t.position([array], axis))
    return t.operate(
        "/", t.reduced("sum", array if array.dtype.kind == "f" else t.value(array, F64), axis, keepdims), count
    )


def _sum(t: Scans, items: Operand, /) -> Operand:
    if isinstance(items, tuple):
        return functools.reduce(functools.partial(t.operate, "+"), (0, *items))
    return t.reduced("sum", t.value(items), 0)


def _cumsum(t: Scans, a: Operand, axis: object = None) -> Any:
    array = _array(t, a)
    if axis is None and len(array.axes) != 1:
        t.refuse(f"'cumsum' of {describe(array)} needs axis=")

    def add(total: Operand, element: Operand) -> tuple[Operand, Operand]:
        return (total := t.operate("+", total, element)), total

    return t.scan([array], axis or 0, True, -0.0 if array.dtype.kind == "f" else np.int64(0), [("body", add)])


def _diff(t: Scans, a: Operand, *, axis: object = -1) -> Value:
    array = _array(t, a)
    before = (slice(None),) * t.position([array], axis)
    return t.operate("-", t.index(array, (*before, slice(1, None))), t.index(array, (*before, slice(None, -1))))


def _concatenate(t: Scans, arrays: object, axis: object = 0) -> Value:
    if not isinstance(arrays, tuple) or not arrays:
        t.refuse("'concatenate' takes a tuple of arrays")
    parts = [_array(t, each) for each in arrays]
    if len({len(each.axes) for each in parts}) > 1:
        t.refuse("the arrays of 'concatenate' must have as many axes as each other")
    position, dtype = t.position(parts, axis), t.common_type(*parts)[0]
    parts = [each if each.axes[position] else t.stretched(each, position, 1) for each in parts]
    parts, givers = t.aligned([t.moved(t.value(each, dtype), position, 0) for each in parts])
    first, *others = (t.broadcast(each, givers) for each in parts)
    step = functools.reduce(lambda so_far, more: t.add("concat", so_far, more.step), others, first.step)
    return t.moved(first.like(step, bound=max(each.bound for each in parts)), 0, position)


def _shape(t: Scans, a: Operand) -> tuple[Operand, ...]:
    array = _array(t, a)
    return tuple(t.length(array, position) for position in range(len(array.axes)))


def _len(t: Scans, item: object, /) -> Operand:
    if isinstance(item, tuple):
        return len(item)
    return (_shape(t, item) or t.refuse("a number has no len()"))[0]


def _full(t: Scans, shape: Any, fill_value: Operand, dtype: object = None) -> Value:
    return t.filled(shape if isinstance(shape, tuple) else (shape,), fill_value, _dtype(t, dtype))


def _full_like(t: Scans, a: Operand, fill_value: Operand, dtype: object = None) -> Value:
    array = _array(t, a)
    return t.filled(_shape(t, array), fill_value, array.dtype if dtype is None else _dtype(t, dtype), array)


def _copy(t: Scans, a: object, dtype: object = None) -> Value:
    return _strong(t.value(_array(t, a), _dtype(t, dtype)))


def _range(t: Scans, first: Operand, stop: Operand = None, step: Operand = 1, /) -> Span:
    bounds = [t.integer(each, "an argument of range()") for each in ((0, first) if stop is None else (first, stop))]
    if isinstance(step := t.integer(step, "the step of range()"), Value) or not step:
        t.refuse("the step of range() must be a constant other than 0")
    return Span(bounds[0], bounds[1], step)


def _operator(op: str) -> Handler:
    return lambda t, x, y, /: _strong(t.operate(op, x, y))


def _logical(op: str) -> Handler:
    return lambda t, x, y, /: _strong(t.raw(op, BOOL, t.value(x, BOOL), t.value(y, BOOL)))


def _cast(dtype: DType) -> Handler:
    return lambda t, x, /: _copy(t, x, dtype)


_ONE = "sqrt cbrt exp exp2 expm1 log1p log2 log10 sin cos tan sinh cosh tanh isnan isinf isfinite".split()
_TWO = "hypot copysign fmod".split()
_INVERSE = "sin cos tan".split()

# With constant arguments, Python itself computes these.
ON_NUMBERS: dict[object, Handler] = {
    **{getattr(math, op): _from_math(op, 1) for op in [*_ONE, *(f"a{op}" for op in _INVERSE), "erf", "erfc", "gamma"]},
    **{getattr(math, op): _from_math(op, 2) for op in [*_TWO, "atan2", "pow"]},
    **{getattr(math, op): _whole(op) for op in ("floor", "ceil", "trunc")},
    math.fabs: _from_math("abs", 1),
    math.log: _log,
    **{getattr(np, op): _from_numpy(op, 1) for op in [*_ONE, "log", "floor", "ceil", "trunc"]},
    **{getattr(np, f"arc{op}"): _from_numpy(f"a{op}", 1) for op in _INVERSE},
    **{getattr(np, op): _from_numpy(op, 2) for op in ("hypot", "copysign")},
    np.arctan2: _from_numpy("atan2", 2),
    np.fabs: _from_numpy("abs", 1),
    np.rint: _from_numpy("round", 1),
    np.round: lambda t, x, /: _strong(t.in_floats("round", x) if t.type_of(x)[0].kind == "f" else t.value(x)),
    np.abs: lambda t, x, /: _strong(t.operate("abs", x)),
    np.square: lambda t, x, /: _strong(t.operate("*", x, x)),
    np.power: _operator("**"),
    np.mod: _operator("%"),
    np.sign: _sign,
    np.minimum: lambda t, x, y, /: _extreme_or_nan(t, "min", x, y),
    np.maximum: lambda t, x, y, /: _extreme_or_nan(t, "max", x, y),
    np.fmin: lambda t, x, y, /: _extreme_or_nan(t, "min", x, y, False),
    np.fmax: lambda t, x, y, /: _extreme_or_nan(t, "max", x, y, False),
    np.clip: _clip,
    np.logical_and: _logical("and"),
    np.logical_or: _logical("or"),
    np.logical_not: lambda t, x, /: _strong(t.raw("not", BOOL, t.value(x, BOOL))),
    **{dtype.type: _cast(dtype) for dtype in DTYPES},
    **{each: _cast(each.dtype) for each in TYPES.values()},
    abs: lambda t, x, /: t.operate("abs", x),
    pow: lambda t, x, y, /: t.operate("**", x, y),
    round: _whole("round"),
    min: _extreme("min"),
    max: _extreme("max"),
    sum: _sum,
    len: _len,
    bool: lambda t, x, /: _scalar(t, x, BOOL),
    int: lambda t, x, /: _scalar(t, x, I64),
    float: lambda t, x, /: _scalar(t, x, F64),
}
FUNCTIONS: dict[object, Handler] = ON_NUMBERS | {
    range: _range,
    any: lambda t, x, /: t.reduced("any", _array(t, x), 0),
    all: lambda t, x, /: t.reduced("all", _array(t, x), 0),
    **{getattr(np, name): _reduction(name) for name in "sum any all min max argmin argmax".split()},
    np.amin: _reduction("min"),
    np.amax: _reduction("max"),
    np.mean: _mean,
    np.cumsum: _cumsum,
    np.diff: _diff,
    np.concatenate: _concatenate,
    np.where: lambda t, condition, x, y, /: _strong(t.select(condition, x, y)),
    np.array: _copy,
    np.copy: _copy,
    np.shape: _shape,
    np.size: _size,
    np.ndim: lambda t, a: len(_array(t, a).axes),
    np.full: _full,
    np.zeros: lambda t, shape, dtype=None: _full(t, shape, 0.0, dtype),
    np.empty: lambda t, shape, dtype=None: _full(t, shape, 0.0, dtype),
    np.ones: lambda t, shape, dtype=None: _full(t, shape, 1.0, dtype),
    np.full_like: _full_like,
    np.zeros_like: lambda t, a, dtype=None: _full_like(t, a, 0, dtype),
    np.empty_like: lambda t, a, dtype=None: _full_like(t, a, 0, dtype),
    np.ones_like: lambda t, a, dtype=None: _full_like(t, a, 1, dtype),
}
# An array's methods and attributes, as the function that takes the array first.
METHODS = {name: getattr(np, name) for name in "sum any all min max argmin argmax mean cumsum clip copy".split()}
METHODS["astype"] = np.array
ATTRIBUTES: dict[str, Handler] = {
    "shape": _shape,
    "size": _size,
    "ndim": FUNCTIONS[np.ndim],
    "dtype": lambda t, a: a.dtype,
}
