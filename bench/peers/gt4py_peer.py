"""GT4Py as a peer of the benchmark. serve.hpp describes the conversation with the harness."""

# GT4Py and NumPy need not be installed for linting.
# mypy: disable-error-code="import-not-found"

import importlib.util
import mmap
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO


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
    """Must run before GT4Py is imported. Its own flags name neither the processor nor OpenMP."""
    os.environ["CXXFLAGS"] = "-O3 -march=native -fopenmp"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "scanjit-bench"
    os.environ.setdefault("GT4PY_BUILD_CACHE_DIR", str(cache))
    os.environ.setdefault("GT4PY_BUILD_CACHE_LIFETIME", "persistent")
    os.environ.setdefault("GT4PY_BUILD_JOBS_MODE", "thread")
    Path(os.environ["GT4PY_BUILD_CACHE_DIR"]).mkdir(parents=True, exist_ok=True)


def prepare(request: Request) -> tuple[str, Callable[[], object]]:
    """Gives a label and the call, bound to the shared arrays."""
    configure()
    import gt4py
    import gt4py.next as gtx
    import gt4py_programs as programs
    import numpy as np

    def wrap(offset: int, *shape: int) -> object:
        extents = shape if len(shape) in (0, 3) else request.grid
        array = np.ndarray(extents, np.float64, request.memory, offset, order="F" if request.column_fastest else "C")
        if not extents:
            return float(array)
        domain = gtx.domain(dict(zip((programs.IDim, programs.JDim, programs.KDim), extents, strict=True)))
        # The public constructors copy.
        return gtx.common._field(array, domain=domain)

    arguments: list[Any] = [wrap(*argument) for argument in request.arguments]
    if request.task == "advection":
        arguments.append(np.int32(request.grid[2] - 1))
    program = getattr(programs, request.task).with_backend(gtx.gtfn_cpu)
    label = f"GT4Py {gt4py.__version__} scan_operator, gtfn_cpu"
    return label, lambda: program(*arguments, offset_provider={})


def serve(replies: TextIO) -> None:
    request = read_request()
    if request.task not in ("tridiag", "advection") or request.dtype != "f64" or request.variant > 0:
        print("none", file=replies)
        return
    if importlib.util.find_spec("gt4py") is None:
        print(f"absent {sys.executable} has no GT4Py; run bench/install-peers", file=replies)
        return
    label, call = prepare(request)
    print("ready", label, file=replies)
    for command in sys.stdin:
        word, _, calls = command.partition(" ")
        start = time.perf_counter()
        for _call in range(int(calls or 1)):
            call()
        print(f"took {time.perf_counter() - start}" if word == "time" else "done", file=replies)


def main() -> None:
    # The compilers that GT4Py starts write to standard output, where only replies may go.
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)
        serve(replies)


if __name__ == "__main__":
    main()
