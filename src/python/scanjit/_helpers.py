"""Functions of NumPy and `math` that are written here in Python, and are inlined like a user's own."""

import math
from typing import Any

import numpy as np


def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    assert np.ndim(a) == 1 and side in ("left", "right")
    if np.ndim(v):
        places = np.zeros(len(v), int)
        for j in range(len(v)):
            places[j] = _bisect(a, v[j], side)
        return places
    return _bisect(a, v, side)


def _bisect(a: Any, v: Any, side: str) -> Any:
    """NaN sorts last."""
    lo, hi = 0, len(a)
    while lo < hi:
        middle = lo + (hi - lo) // 2
        if (a[middle] <= v or v != v) if side == "right" else (a[middle] < v or v != v and a[middle] == a[middle]):
            lo = middle + 1
        else:
            hi = middle
    return np.int64(lo)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    assert len(xp) == len(fp), "np.interp needs as many values as points"
    if np.ndim(x):
        values = np.zeros(len(x))
        for j in range(len(x)):
            values[j] = _interpolate(float(x[j]), xp, fp, left, right)
        return values
    return np.float64(_interpolate(float(x), xp, fp, left, right))


def _interpolate(x: float, xp: Any, fp: Any, left: Any, right: Any) -> float:
    if x != x:
        return x
    if x < xp[0]:
        return float(fp[0] if left is None else left)
    if x > xp[-1]:
        return float(fp[-1] if right is None else right)
    k = _bisect(xp, x, "right") - 1
    x0, f0 = float(xp[k]), float(fp[k])
    if x == x0 or k == len(xp) - 1:
        return f0
    return (float(fp[k + 1]) - f0) / (float(xp[k + 1]) - x0) * (x - x0) + f0


def arange(start: int, stop: int | None = None, /) -> Any:
    numbers = np.zeros(start if stop is None else stop - start, int)
    for k in range(len(numbers)):
        numbers[k] = k if stop is None else start + k
    return numbers


def dot(a: Any, b: Any) -> Any:
    assert np.ndim(a) == np.ndim(b) == 1, "np.dot is supported only on arrays with one axis"
    return np.sum(a * b)


def flip(m: Any) -> Any:
    assert np.ndim(m) == 1, "np.flip is supported only on arrays with one axis"
    return m[::-1]


HELPERS: dict[object, Any] = {
    np.searchsorted: searchsorted,
    np.interp: interp,
    np.arange: arange,
    np.dot: dot,
    np.flip: flip,
    divmod: lambda a, b, /: (a // b, a % b),
    math.radians: lambda x, /: float(x) * (math.pi / 180),
    math.degrees: lambda x, /: float(x) * (180 / math.pi),
    **dict.fromkeys([np.radians, np.deg2rad], lambda x, /: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg], lambda x, /: x * (180 / math.pi)),
}
# Python itself computes these from constants.
TABLES = np.arange, np.linspace, np.finfo, np.iinfo
