"""JAX's jvp and vjp as a peer of the benchmark. serve.hpp describes the conversation with the harness.

Each argument's line ends in its type, its role and its name.
"""

# JAX and NumPy need not be installed for linting.
# mypy: disable-error-code="import-not-found"

import importlib.util
import mmap
import sys
import time
from collections.abc import Callable
from typing import Any

TYPES = {"f64": "float64", "f32": "float32", "i32": "int32", "i64": "int64", "bool": "bool"}
INPUT, OUTPUT = "1", "2"
Fields = dict[str, Any]


def read_arguments(descriptor: int, size: int, count: int, order: str) -> tuple[Fields, Fields]:
    """Those that are read and those that are written, each in C order over its axes in memory."""
    import numpy as np

    memory, read, written = mmap.mmap(descriptor, size), {}, {}
    for _ in range(count):
        offset, *shape, dtype, role, name = input().split()
        extents = [int(extent) for extent in shape]
        array = np.ndarray(extents[::-1] if order == "column" else extents, TYPES[dtype], memory, int(offset))
        if role != OUTPUT:
            read[name] = array
        if role != INPUT:
            written[name] = array
    return read, written


def differentiate(task: str, read: Fields, written: Fields, order: str) -> Callable[[Fields], Fields]:
    import jax
    import jax_programs

    def turned(fields: Fields) -> Fields:
        return fields if order == "column" else {name: array.T for name, array in fields.items()}

    def stems(fields: Fields, suffix: str) -> Fields:
        return {name.removesuffix(suffix): array for name, array in fields.items() if name.endswith(suffix)}

    static = {name: int(array) for name, array in read.items() if array.ndim == 0 and array.dtype.kind == "i"}
    if task == "kessler":
        static["most_steps"] = int(jax_programs.sub_steps(turned(read)).max())

    def derivative(given: Fields) -> Fields:
        inputs = {name: array for name, array in given.items() if name[-3:] not in ("_tl", "_ad")}
        directions = stems(given, "_tl")
        point = {name: inputs[name] for name in directions or stems(written, "_ad")}

        def nonlinear(active: Fields) -> Fields:
            return turned(jax_programs.KERNELS[task](**turned(inputs | active) | static))

        if directions:
            values, linear = jax.jvp(nonlinear, (point,), (directions,))
        else:
            values, transposed = jax.vjp(nonlinear, point)
            (linear,) = transposed(stems(given, "_ad"))
        return {**values, **{name + ("_tl" if directions else "_ad"): array for name, array in linear.items()}}

    compiled = jax.jit(derivative)
    return lambda given: jax.block_until_ready(compiled(given))


def main() -> None:
    task, order, _, variant, *_grid, descriptor, size, count = input().split()
    if variant != "0":
        print("none")
        return
    if importlib.util.find_spec("jax") is None:
        print(f"absent {sys.executable} has no JAX; run bench/install-peers")
        return
    import jax
    from jax_programs import KERNELS

    if task not in KERNELS:
        print("none")
        return
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")
    read, written = read_arguments(int(descriptor), int(size), int(count), order)
    call = differentiate(task, read, written, order)
    given: Fields = {}
    print("ready JAX", jax.__version__, flush=True)
    for command in sys.stdin:
        word, _, calls = command.partition(" ")
        if word == "time":
            start = time.perf_counter()
            for _call in range(int(calls)):
                call(given)
            print("took", time.perf_counter() - start, flush=True)
            continue
        given = {name: jax.numpy.array(array.copy()) for name, array in read.items()}
        for name, array in call(given).items():
            written[name][...] = array
        print("done", flush=True)


if __name__ == "__main__":
    main()
