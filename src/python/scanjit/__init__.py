"""Column scans compiled to threaded vector code, for NumPy, xarray and dask."""

from ._annotations import bool_, f32, f64, i32, i64
from ._decorators import field_operator, kernel, scan_operator
from ._errors import (
    ArgumentError,
    Error,
    FileError,
    LimitError,
    NotCachedError,
    ProgramError,
    ProgramWarning,
    RunError,
    StrategyError,
)
from ._kernel import Kernel, compile, load
from ._library import library as _c

__version__: str = _c.scan_version().decode()

__all__ = [
    "ArgumentError",
    "Error",
    "FileError",
    "Kernel",
    "LimitError",
    "NotCachedError",
    "ProgramError",
    "ProgramWarning",
    "RunError",
    "StrategyError",
    "bool_",
    "compile",
    "f32",
    "f64",
    "field_operator",
    "i32",
    "i64",
    "kernel",
    "load",
    "scan_operator",
]
