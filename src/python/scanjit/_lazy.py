"""Calls on dask's arrays: a task for each block of whole columns."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._convert import as_input, require_convertible
from ._errors import ArgumentError
from ._geometry import Geometry
from ._program import Program

Task = Callable[[dict[str, int], list[Any]], list[Any]]


def _joined(array: Any, whole: list[int]) -> Any:
    """The array with one chunk on these axes. The others are cut further only if that would pass dask's chunk size."""
    import dask

    chunks: dict[int, object] = dict.fromkeys(whole, -1)
    lengths = (array.shape[axis] if axis in whole else array.chunksize[axis] for axis in range(array.ndim))
    limit = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    if any(array.numblocks[axis] > 1 for axis in whole) and math.prod(lengths) * array.itemsize > limit:
        chunks = dict.fromkeys(range(array.ndim), "auto") | chunks
    return array.rechunk(chunks)


def _operands(program: Program, values: list[Any], sizes: dict[str, int]) -> tuple[Geometry, list[Any]]:
    """Each input and then its indices, as blockwise takes them. Axes with the same index are cut alike."""
    import dask.array as da

    arrays = []
    for value, argument in zip(values, program.inputs, strict=True):
        if isinstance(value, da.Array):
            require_convertible(value.dtype, argument)
            if math.isnan(value.size):
                raise ArgumentError(f"the shape of '{argument.name}' is unknown; call its .compute_chunk_sizes()")
        else:
            value = as_input(value, argument)
        arrays.append(value)
    geometry = Geometry(program, [each.shape for each in arrays], [None] * len(program.outputs), sizes)
    operands: list[Any] = []
    for array, argument in zip(arrays, program.inputs, strict=True):
        if isinstance(array, np.ndarray):
            array = da.from_array(array, chunks=-1)
        labels = geometry.labels(argument, array.ndim)
        whole = [axis for axis, each in enumerate(labels) if isinstance(each, str) and not program.is_independent(each)]
        indices = [f"{argument.name} {axis}" if axis in whole else str(each) for axis, each in enumerate(labels)]
        operands += [_joined(array, whole), tuple(indices)]
    return geometry, operands


def _run(task: Task, sizes: dict[str, int], *blocks: Any) -> list[Any]:
    return task(sizes, list(blocks))


def apply(program: Program, task: Task, values: list[Any], sizes: dict[str, int]) -> list[Any]:
    import dask.array as da

    geometry, operands = _operands(program, values, sizes)
    indices = {index for each in operands[1::2] for index in each}
    cut = tuple(each for each in map(str, geometry.labels(program.outputs[0])) if each in indices)
    kept = {name: value for name, value in sizes.items() if name not in cut}
    blocks = da.blockwise(
        *(_run, cut, task, None, kept, None, *operands),
        concatenate=True,
        token=program.name,
        meta=np.empty((0,) * len(cut), object),
    )
    results = []
    for place, output in enumerate(program.outputs):
        own = [str(each) if str(each) in cut else f"new {axis}" for axis, each in enumerate(geometry.labels(output))]
        new_axes = {
            index: length for index, length in zip(own, geometry.shape(output), strict=True) if index not in cut
        }
        meta = np.empty((0,) * len(own), output.dtype)
        results.append(
            da.blockwise(
                operator.getitem, own, blocks, cut, place, None, new_axes=new_axes, token=output.name, meta=meta
            )
        )
    return results


def first_blocks(program: Program, values: list[Any], sizes: dict[str, int]) -> list[Any]:
    import dask.array as da

    _, arrays = da.core.unify_chunks(*_operands(program, values, sizes)[1])
    return list(da.compute(*(each.blocks[(0,) * each.ndim] if each.ndim else each for each in arrays)))
