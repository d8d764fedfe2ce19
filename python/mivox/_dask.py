"""A pipeline on a Dask array: each chunk gets the halo that the steps need, and knows where it lies."""

import itertools
import math
import uuid
from ctypes import byref, c_int, c_int64
from typing import Any, Protocol

import dask.array
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from numpy.typing import ArrayLike

from . import _context, _geometry
from ._arrays import DTYPES, TYPES, voxel_type
from ._context import Settings
from ._errors import ArgumentError, DataError
from ._image import Image, as_image, in_kind, near
from ._library import Geometry, Handle, lib


class Steps(Protocol):
    """What this module needs of a Pipeline."""

    _handle: Handle
    _settings: Settings

    def _typed(self, source: Image, result: Image) -> Image: ...


def _folded(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The axes before z all count volumes."""
    return shape if len(shape) <= 4 else (math.prod(shape[:-3]), *shape[-3:])


class _Job:
    """What a worker needs to filter any chunk."""

    def __init__(self, pipeline: Steps, array: Any, halo: tuple[int, ...], whole: Geometry) -> None:
        self.pipeline, self.shape, self.halo, self.whole = pipeline, array.shape, halo, bytes(whole)
        self.edges = [(0, *itertools.accumulate(sizes)) for sizes in array.chunks]

    def run(self, block: Any, block_id: tuple[int, ...]) -> Any:
        starts, inner = [], []
        for edges, index, halo in zip(self.edges, block_id, self.halo, strict=True):
            starts.append(max(edges[index] - halo, 0))
            inner.append(slice(edges[index] - starts[-1], edges[index + 1] - starts[-1]))
        volume = int(np.ravel_multi_index(starts[:-3], self.shape[:-3])) if len(starts) > 3 else 0
        offset = (c_int64 * 4)(*[*starts[::-1], 0][:3], volume)
        whole = Geometry.from_buffer_copy(self.whole)
        settings = near(block, _context.settled(self.pipeline._settings))
        chunk, result = as_image(block.reshape(_folded(block.shape)), settings), Image._empty()
        if voxel_type(chunk.dtype) != voxel_type(block.dtype):
            raise DataError("a Dask array's 64-bit integers must fit int32: convert it with astype first")
        spacing = whole.spacing[chunk.ndim - 1 :: -1] if whole.spacing_known else None
        geometry = _geometry.placed(chunk.shape, None, spacing)
        lib.mivox_image_set_geometry(chunk._handle, byref(geometry))
        arguments = chunk._handle, byref(whole), offset, byref(result._handle)
        _context.call(settings, lib.mivox_pipeline_run_chunk, self.pipeline._handle, *arguments)
        kept = in_kind(block, self.pipeline._typed(chunk, result)).reshape(block.shape)[tuple(inner)]
        return kept.copy() if kept.size < block.size else kept  # a view would hold the halo's memory


def _filter(block: Any, job: _Job, block_id: tuple[int, ...] = ()) -> Any:
    return job.run(block, block_id)


def _chunks_for(array: Any, halo: list[int]) -> tuple[Any, tuple[int, ...]]:
    """Chunks that are no thinner than the halo, and the halo that they then need."""
    chunks = []
    for axis, (sizes, length) in enumerate(zip(array.chunks, array.shape, strict=True)):
        if axis < array.ndim - 4:  # so that a chunk's volumes are consecutive
            chunks.append((1,) * length)
        else:
            chunks.append(ensure_minimum_chunksize(min(max(halo[axis], 1), length), sizes))
    return tuple(chunks), tuple(
        reach if len(sizes) > 1 else 0 for reach, sizes in zip(halo, chunks, strict=True)
    )


def in_chunks(pipeline: Steps, settings: Settings, array: Any, spacing: ArrayLike | None) -> Any:
    if not isinstance(array, dask.array.Array):
        raise TypeError(f"mivox takes Dask arrays, not {type(array).__name__}: an xarray's is its .data")
    if math.isnan(array.size):
        raise ArgumentError("the array's chunks have unknown sizes: call its compute_chunk_sizes() first")
    whole = _geometry.placed(_folded(array.shape), None, spacing)
    result_type, reach = c_int(), (c_int64 * 3)()
    arguments = TYPES[voxel_type(array.dtype)], byref(whole), byref(result_type), reach
    _context.call(settings, lib.mivox_pipeline_plan_chunks, pipeline._handle, *arguments)
    chunks, halo = _chunks_for(array, [*reach, *[0] * array.ndim][: array.ndim][::-1])
    cut = array.rechunk(chunks)
    # As a key of its own, the job goes to each worker once, and its files are not read again for each chunk.
    name, dtype = f"mivox-{uuid.uuid4().hex}", DTYPES[result_type.value]
    work = _Job(pipeline, cut, halo, whole)
    if array.dtype == bool:  # one voxel shows whether the steps keep a mask
        dtype = work.run(np.zeros((1,) * array.ndim, bool), (0,) * array.ndim).dtype
    job = dask.delayed(work, name=f"steps-{name}", traverse=False)
    padded = overlap(cut, dict(enumerate(halo)), "none") if any(halo) else cut
    result = padded.map_blocks(
        _filter, job, chunks=chunks, dtype=dtype, meta=array._meta.astype(dtype), name=name
    )
    return result.rechunk(array.chunks)
