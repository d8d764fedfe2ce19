"""Where a part of an image lies, and whether two images lie alike."""

import itertools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError
from ._library import Geometry


def _steps(geometry: Geometry) -> NDArray[np.float64]:
    """A column for each of x, y and z."""
    return np.reshape(geometry.direction[:], (3, 3)) * geometry.spacing[:3]


def check_same_grid(one: Geometry, other: Geometry) -> None:
    if not (one.spacing_known and other.spacing_known):
        return
    corners = np.array(list(itertools.product(*[(0, size - 1) for size in one.size[:3]])))
    apart = corners @ (_steps(one) - _steps(other)).T + np.subtract(one.origin[:], other.origin[:])
    if one.size[:3] != other.size[:3] or np.abs(apart).max() > 1e-3 * min(one.spacing[:3]):
        raise DataError("the images lie on different grids: put one on the other's with resample(like=)")


def _per_axis(key: Any, ndim: int) -> list[Any] | None:
    """A slice or a number for each axis, x first; or None for any other kind of index."""
    parts = list(key) if isinstance(key, tuple) else [key]
    if any(
        type(part) is bool or not (part is ... or isinstance(part, slice | int | np.integer))
        for part in parts
    ):
        return None
    gap = parts.index(...) if ... in parts else len(parts)
    before, after = parts[:gap], parts[gap + 1 :]
    return [*before, *[slice(None)] * (ndim - len(before) - len(after)), *after][::-1]


def sliced(whole: Geometry, key: Any) -> Geometry | None:
    """Of `voxels[key]`, which NumPy has accepted; or None if that is no image."""
    if (parts := _per_axis(key, whole.dimensions)) is None:
        return None
    kept = [axis for axis, part in enumerate(parts) if isinstance(part, slice)]
    if len(kept) < (4 if 3 in kept else 2):
        return None
    ranges = [range(size) for size in whole.size]
    for axis, part in enumerate(parts):
        first = 0 if axis in kept else ranges[axis][operator.index(part)]
        ranges[axis] = ranges[axis][part] if axis in kept else range(first, first + 1)
    if not all(ranges):
        return None
    order = [
        *(axis for axis in range(3) if axis in kept),
        *(axis for axis in range(3) if axis not in kept),
        3,
    ]
    result = Geometry.from_buffer_copy(whole)
    result.dimensions = len(kept)
    result.size[:] = [len(ranges[axis]) for axis in order]
    result.spacing[:] = [whole.spacing[axis] * abs(ranges[axis].step) for axis in order]
    result.origin[:] = (whole.origin[:] + _steps(whole) @ [along.start for along in ranges[:3]]).tolist()
    direction = np.reshape(whole.direction[:], (3, 3)) * np.sign([along.step for along in ranges[:3]])
    result.direction[:] = (direction[:, order[:3]] + 0.0).ravel().tolist()
    return result
