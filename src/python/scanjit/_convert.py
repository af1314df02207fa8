"""From what a caller passes to an array that the library can use. Only a change of type or alignment copies."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import DType, dtype_name
from ._program import Argument


def require_convertible(source: DType, argument: Argument) -> None:
    """Integers pass here, and are then judged by their values."""
    target = argument.dtype
    if not (source.kind in "iu" and target.kind != "b" or source.kind in "bf" and np.can_cast(source, target)):
        hint = f"; if the loss is meant, pass .astype('{target}')" if source.kind in "biufc" else ""
        raise ArgumentError(f"argument '{argument.name}' must be {dtype_name(target)}, but is {source}{hint}")


def _cast(array: NDArray[Any], argument: Argument, is_literal: bool) -> NDArray[Any]:
    """Python's own numbers are rounded to a float type, as NumPy and the language do with literals."""
    rounds = is_literal and array.dtype.kind in "iuf" and argument.dtype.kind == "f"
    if not rounds and not (is_literal and not array.size):
        require_convertible(array.dtype, argument)
    with np.errstate(all="ignore"):
        cast = array.astype(argument.dtype)
        if rounds:
            lost = np.isinf(cast) & np.isfinite(array)
        elif array.dtype.kind in "iu" and array.itemsize >= cast.itemsize:
            lost = (cast.astype(array.dtype) != array) | ((cast < 0) != (array < 0))
        else:
            return cast
    if lost.any():
        raise ArgumentError(
            f"argument '{argument.name}' must be {dtype_name(argument.dtype)}, which cannot hold {array[lost][0]}"
        )
    return cast


def is_usable(array: NDArray[Any], argument: Argument) -> bool:
    return array.dtype == argument.dtype and array.flags.aligned


def _with_mask(value: Any) -> Any:
    """Masks may lie within lists, or come with the array that an object gives, as netCDF4's variables do."""
    if isinstance(value, list | tuple):
        return np.ma.asanyarray([each if isinstance(each, float | int) else _with_mask(each) for each in value])
    return np.ma.asanyarray(np.asanyarray(value))


def as_input(value: Any, argument: Argument) -> NDArray[Any]:
    if isinstance(value, np.generic):
        value = np.asarray(value)
    if type(value) is np.ndarray:
        return value if is_usable(value, argument) else _cast(value, argument, False)
    if isinstance(value, float) and argument.dtype.kind == "f" and not 1e38 < abs(value) < math.inf:
        return np.array(value, argument.dtype)
    if type(value) is bool or type(value) is int and argument.dtype.kind != "b" and abs(value) < 1 << 31:
        return np.array(value, argument.dtype)
    try:
        masked = _with_mask(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"argument '{argument.name}' is not an array: {error}") from None
    array, gaps = np.asarray(masked), np.ma.getmask(masked)
    is_literal = isinstance(value, float | int | list | tuple) or value is np.ma.masked
    if not gaps.any():
        return array if is_usable(array, argument) else _cast(array, argument, is_literal)
    if argument.dtype.kind != "f":
        raise ArgumentError(
            f"argument '{argument.name}' has masked elements, and {dtype_name(argument.dtype)} has no NaN to stand "
            "for them; choose a value with .filled(value)"
        )
    array = _cast(np.asarray(masked.filled(0)), argument, is_literal)
    array[gaps] = np.nan
    return array


def as_output(value: object, argument: Argument, is_input: bool) -> NDArray[Any]:
    """The caller's own memory, since a copy would lose what is written."""
    if not isinstance(value, np.ndarray):
        fault = f"is a {type(value).__name__}"
    elif np.ma.is_masked(value):
        fault = "has masked elements"
    elif value.dtype != argument.dtype:
        fault = f"is {value.dtype}"
    elif not value.flags.writeable or not value.flags.aligned:
        fault = "is not aligned" if value.flags.writeable else "is read-only"
    else:
        return np.asarray(value)
    raise ArgumentError(
        f"'{argument.name}' is {'updated in place' if is_input else 'written'}, so it must be a NumPy array of "
        f"{argument.dtype}, but it {fault}{'; or give out= for the new values' if is_input else ''}"
    )
