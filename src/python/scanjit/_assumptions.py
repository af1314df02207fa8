"""Python reads a function's globals at each call, but a program has them built in. So a change must be noticed."""

import operator
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ._values import NUMBERS

MUTABLE = np.ndarray, list, tuple


def _frozen(item: Any) -> Any:
    """What a constant holds now, in a form that can be compared."""
    if isinstance(item, np.ndarray):
        return item.shape, item.dtype, item.tobytes()
    if isinstance(item, list | tuple):
        return [*map(_frozen, item)]
    return (type(item), repr(item)) if isinstance(item, NUMBERS) else item


class Assumptions:
    def __init__(self) -> None:
        self._tests: dict[Hashable, Callable[[], bool]] = {}
        self._always: list[Callable[[], bool]] = []
        # The other tests pass for as long as these names stand for the same objects, which is quick to see.
        self._modules: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._objects: list[object] = []

    def add(self, key: Hashable, read: Callable[[], Any], module: dict[str, Any] | None = None, name: str = "") -> None:
        """That `read` goes on giving what it gives now. A global also has its module's dictionary and its name."""
        if key in self._tests:
            return
        frozen, is_mutable = _frozen(now := read()), isinstance(now, MUTABLE)
        self._tests[key] = lambda: not is_mutable and read() is now or bool(_frozen(read()) == frozen)
        if module is None or is_mutable:
            self._always.append(self._tests[key])
        else:
            self._modules.append(module)
            self._names.append(name)
            self._objects.append(module.get(name))

    def hold(self) -> bool:
        is_same = all(map(operator.is_, map(dict.get, self._modules, self._names), self._objects))
        return all(map(operator.call, self._always if is_same else self._tests.values()))
