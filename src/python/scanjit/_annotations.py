"""The types that a function's arguments are declared with."""

import typing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._library import BOOL, DTYPES, F32, F64, I32, I64, DType, dtype_name


@dataclass(frozen=True)
class Type:
    """`f64` is a scalar, and `f64["z", 3]` an array. `f64(x)` converts, and NumPy takes `f64` as a dtype."""

    dtype: DType
    extents: tuple[str, ...] = ()
    is_weak: bool = False  # Python's own, which takes the precision of what it meets

    def __getitem__(self, extents: str | int | tuple[str | int, ...]) -> "Type":
        listed = extents if isinstance(extents, tuple) else (extents,)
        if self.extents or not all(isinstance(each, str | int) for each in listed):
            raise TypeError('extents are strings or integers, as in f64["z + 1", 3]')
        return Type(self.dtype, tuple(map(str, listed)))

    def __call__(self, value: Any) -> Any:
        return self.dtype.type(value)

    def __repr__(self) -> str:
        return dtype_name(self.dtype) + (f"[{', '.join(self.extents)}]" if self.extents else "")


# To a type checker these are Any, since its own rules would read "z" as the name of a type.
bool_: Any = Type(BOOL)
i32: Any = Type(I32)
i64: Any = Type(I64)
f32: Any = Type(F32)
f64: Any = Type(F64)
TYPES = {"bool_": bool_, "i32": i32, "i64": i64, "f32": f32, "f64": f64}


@dataclass(frozen=True)
class Types:
    """A tuple's. `fields` is empty unless it is a named tuple."""

    parts: tuple["Type | Types | None", ...]
    fields: tuple[str, ...] = ()


def understood(annotation: Any) -> Type | Types | None:
    """None for an annotation that says nothing about element types."""
    if isinstance(annotation, Type):
        return annotation
    if typing.get_origin(annotation) is typing.Annotated:
        return next(filter(None, map(understood, typing.get_args(annotation)[::-1])), None)
    if typing.get_origin(annotation) is tuple and ... not in typing.get_args(annotation):
        return Types(tuple(map(understood, typing.get_args(annotation))))
    if not isinstance(annotation, type):
        return None
    if fields := getattr(annotation, "_fields", None):
        hints = typing.get_type_hints(annotation, localns=TYPES, include_extras=True)
        return Types(tuple(understood(hints.get(name)) for name in fields), fields)
    if annotation in (bool, int, float):
        return Type(np.dtype(annotation), is_weak=True)
    return next((Type(dtype) for dtype in DTYPES if dtype.type is annotation), None)


def nearest_dtype(dtype: DType) -> DType | None:
    """The smallest element type of the same kind that holds such values."""
    if dtype.kind == "u" and dtype.itemsize == 8:
        return I64
    kind = "i" if dtype.kind == "u" else dtype.kind
    return next((each for each in DTYPES if each.kind == kind and np.can_cast(dtype, each)), None)
