"""GT4Py as a peer of the benchmark. serve.hpp describes the conversation with the harness."""

# GT4Py and NumPy need not be installed for linting.
# mypy: disable-error-code="import-not-found"

import importlib.util
import inspect
import mmap
import os
import platform
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

# For columns fastest and for levels fastest: each back end, and whether it runs on storage of its own.
VARIANTS = {
    True: [("gt:cpu_ifirst", False), ("gt:cpu_ifirst", True), ("dace:cpu_KJI", False), ("dace:cpu", True)],
    False: [("gt:cpu_kfirst", False), ("dace:cpu_kfirst", False)],
}
OUTPUTS = {"tridiag": "x", "advection": "tendency", "diffusion": "out"}


@dataclass
class Request:
    task: str
    column_fastest: bool
    dtype: str
    variant: int
    grid: tuple[int, int, int]
    memory: mmap.mmap
    arguments: list[list[int]]  # each an offset, then extents


def read_request() -> Request:
    task, layout, dtype, *numbers = input().split()
    variant, nx, ny, nz, descriptor, size, count = map(int, numbers)
    arguments = [[int(word) for word in input().split()] for _ in range(count)]
    return Request(task, layout == "column", dtype, variant, (nx, ny, nz), mmap.mmap(descriptor, size), arguments)


def configure() -> None:
    """Must run before GT4Py is imported. Its own flags do not name the processor."""
    target = os.environ.get("SCAN_BENCH_TARGET", "host")
    flags = ["-march=native", "-fno-math-errno", "-fno-trapping-math", "--param=vect-max-version-for-alias-checks=100"]
    # DaCe's headers need C++20. The rest undoes what Python's own build flags bring in.
    flags += ["-std=c++20", "-fno-wrapv", "-g0"]
    if platform.machine() == "x86_64":
        flags.append("-mno-avx512f" if target == "avx2" else "-mprefer-vector-width=512")
    os.environ["GT4PY_EXTRA_COMPILE_ARGS"] = " ".join(flags)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scanjit-bench" / target
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["GT_CACHE_ROOT"] = str(cache)
    # DaCe leaves files in the working folder.
    os.chdir(cache)


def prepare(request: Request) -> tuple[str, Callable[[], None], Callable[[], None]]:
    """Gives a label, the call to time, and a call that leaves its answer in the shared arrays."""
    configure()
    import gt4py
    import gt4py_programs
    import numpy as np
    from gt4py import storage
    from gt4py.cartesian import gtscript

    def wrap(offset: int, *shape: int) -> object:
        extents = shape if len(shape) in (0, 3) else request.grid
        array = np.ndarray(extents, np.float64, request.memory, offset, order="F" if request.column_fastest else "C")
        return array if extents else float(array)

    backend, own_storage = VARIANTS[request.column_fastest][request.variant]
    definition = getattr(gt4py_programs, request.task)
    names = inspect.signature(definition).parameters
    shared: dict[str, Any] = {name: wrap(*place) for name, place in zip(names, request.arguments, strict=True)}
    fields = [name for name in names if isinstance(shared[name], np.ndarray)]
    halo = 2 if request.task == "diffusion" else 0
    origin, (nx, ny, nz) = (halo, halo, 0), request.grid
    used = dict(shared)
    if own_storage:
        used |= {name: storage.from_array(shared[name], backend=backend, aligned_index=origin) for name in fields}
    stencil = gtscript.stencil(backend=backend, definition=definition)
    frozen = stencil.freeze(origin=dict.fromkeys(fields, origin), domain=(nx - 2 * halo, ny - 2 * halo, nz))

    def answer() -> None:
        for name in fields:
            used[name][...] = shared[name]
        frozen(**used)
        shared[OUTPUTS[request.task]][...] = used[OUTPUTS[request.task]]

    label = f"GT4Py {gt4py.__version__} {backend}{', own storage' if own_storage else ''}"
    return label, lambda: frozen(**used), answer


def serve(replies: TextIO) -> None:
    request = read_request()
    if (
        request.task not in OUTPUTS
        or request.dtype != "f64"
        or request.variant >= len(VARIANTS[request.column_fastest])
    ):
        print("none", file=replies)
        return
    if importlib.util.find_spec("gt4py") is None:
        print(f"absent {sys.executable} has no GT4Py; run bench/install-peers", file=replies)
        return
    label, call, answer = prepare(request)
    print("ready", label, file=replies)
    for command in sys.stdin:
        word, _, calls = command.partition(" ")
        start = time.perf_counter()
        for _call in range(int(calls or 1)):
            (call if word == "time" else answer)()
        print(f"took {time.perf_counter() - start}" if word == "time" else "done", file=replies)


def main() -> None:
    # The compilers that GT4Py starts write to standard output, where only replies may go.
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)
        serve(replies)


if __name__ == "__main__":
    main()
