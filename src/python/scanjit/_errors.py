"""The library's statuses as exceptions, and its warnings."""

import difflib
import sys
import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of scanjit's exceptions."""


class ProgramError(Error, ValueError):
    """Text or a Python function that is not a valid program."""


class StrategyError(Error, ValueError):
    """A strategy that does not parse or apply."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument or option that does not fit. Nothing has been written."""


class RunError(Error, RuntimeError):
    """A fault that depends on the data, such as an index out of range or a failed assertion."""


class LimitError(Error):
    """A program or call that is past a limit. The message says how to raise it."""


class FileError(Error, OSError):
    """A file that cannot be read."""


class NotCachedError(Error):
    """Compiling is forbidden, and the cache has no such kernel."""


class ProgramWarning(UserWarning):
    """Something in a program that is allowed, but is probably a mistake."""


# By scan_status, from SCAN_ERROR_USAGE on.
EXCEPTIONS: dict[int, type[Exception]] = {
    1: ArgumentError,
    2: ProgramError,
    3: ProgramError,
    4: StrategyError,
    5: ArgumentError,
    6: RunError,
    7: LimitError,
    8: MemoryError,
    9: FileError,
    10: NotCachedError,
}


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(message, ProgramWarning, stacklevel=level)


def suggestion(wanted: str, names: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(wanted, list(names), 1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
