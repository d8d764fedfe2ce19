"""The library's geometry, which counts x first, from values that follow an array's axes."""

import ctypes
import functools
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError, DataError
from ._library import Geometry


@functools.lru_cache(maxsize=64)
def bare(shape: tuple[int, ...]) -> Geometry:
    """Of an array that has no place in the patient. Callers share it, so it must not be changed."""
    if not 2 <= len(shape) <= 4:
        raise DataError(f"an image has 2 to 4 dimensions, but the array's shape is {shape}")
    if 0 in shape:
        raise DataError(f"the array is empty: its shape is {shape}")
    size, identity = (*shape[::-1], 1, 1)[:4], (1, 0, 0, 0, 1, 0, 0, 0, 1)
    return Geometry(ctypes.sizeof(Geometry), len(shape), 0, size, (1, 1, 1, 1), (0, 0, 0), identity)


def _numbers(
    name: str, given: ArrayLike, shapes: Sequence[tuple[int, ...]], wanted: str
) -> NDArray[np.float64]:
    try:
        values = np.asarray(given, np.float64)
        if values.shape in shapes:
            return values
    except (TypeError, ValueError):
        pass
    raise ArgumentError(f"{name} must be {wanted}, not {given!r}")


def _from_text(spacing: str) -> ArrayLike:
    """Reads "0.5x0.5x2" or "11x3.9x230um", which have x first."""
    if not (found := re.fullmatch(r"([\d.]+(?:x[\d.]+)*)(mm|um|cm)?", spacing)):
        return spacing
    steps = [float(step) * {"um": 1e-3, "cm": 10}.get(found[2], 1) for step in found[1].split("x")]
    return steps[::-1] if len(steps) > 1 else steps[0]


def spaced(shape: tuple[int, ...], spacing: ArrayLike | None) -> Geometry:
    """As `placed`, and quicker for a spacing that comes again."""
    if type(spacing) is tuple and {int, float}.issuperset(map(type, spacing)):
        return _remembered(shape, None, spacing)
    return placed(shape, None, spacing)


def placed(
    shape: tuple[int, ...],
    like: Geometry | None = None,
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    direction: ArrayLike | None = None,
) -> Geometry:
    if like is None and spacing is None and origin is None and direction is None:
        return bare(shape)
    geometry, axes = Geometry.from_buffer_copy(bare(shape)), min(len(shape), 3)
    if like is not None:
        if like.size[:3] != geometry.size[:3]:
            theirs = tuple(like.size[: like.dimensions])[::-1]
            raise DataError(f"the array's shape is {shape}, but that of `like` is {theirs}")
        for field in ("spacing_known", "spacing", "origin", "direction"):
            setattr(geometry, field, getattr(like, field))
    if spacing is not None:
        wanted = f"millimetres along each of the array's {axes} spatial axes"
        spacing = _from_text(spacing) if isinstance(spacing, str) else spacing
        steps = _numbers("spacing", spacing, [(), (axes,), (len(shape),)], wanted)
        steps = steps[::-1] if steps.ndim else np.full(axes, steps)
        geometry.spacing[: len(steps)] = steps.tolist()
    if origin is not None:
        geometry.origin[:] = _numbers("origin", origin, [(3,)], "three LPS millimetres").tolist()
    if direction is not None:
        wanted = f"a unit vector of three for each of the array's {axes} spatial axes"
        vectors = _numbers("direction", direction, [(axes, 3)], wanted)[::-1]
        if not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3):
            raise ArgumentError(f"direction must be {wanted}, not {direction!r}")
        if axes == 2:
            normal = np.cross(*vectors)
            vectors = np.array([*vectors, normal / (np.linalg.norm(normal) or 1)])
        geometry.direction[:] = vectors.T.ravel().tolist()
    geometry.spacing_known |= spacing is not None or origin is not None or direction is not None
    return geometry


_remembered = functools.lru_cache(maxsize=64)(placed)
