"""Triangle surfaces, and an image's values at points."""

from __future__ import annotations

from ctypes import POINTER, byref, c_double, c_int64, c_void_p, cast
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._arrays import array_over
from ._errors import ArgumentError
from ._image import as_image, near
from ._library import Allocation, Path, check, encoded, handle_type, lib
from ._options import options

_SurfaceHandle = handle_type("mivox_surface_destroy")
_PointsHandle = handle_type("mivox_points_destroy")
lib.mivox_surface_vertices.restype = c_void_p


class Surface:
    """A closed mesh in LPS millimetres, as `surface` gives it. It never changes."""

    def __init__(self) -> None:
        self._handle = _SurfaceHandle()

    @property
    def vertices(self) -> NDArray[np.float32]:
        """A row of three coordinates for each."""
        address, count, points = c_void_p(), c_int64(), c_void_p(lib.mivox_surface_vertices(self._handle))
        check(lib.mivox_points_coordinates(points, byref(address), byref(count)))
        return array_over(address, (count.value, 3), np.dtype("f4").str, self._handle, False)

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """A row of three vertex numbers for each, anticlockwise as seen from outside."""
        address, count = c_void_p(), c_int64()
        check(lib.mivox_surface_triangles(self._handle, byref(address), byref(count)))
        return array_over(address, (count.value, 3), np.dtype("u4").str, self._handle, False)

    def _measures(self) -> tuple[float, float]:
        area, volume = c_double(), c_double()
        check(lib.mivox_surface_measure(self._handle, byref(area), byref(volume)))
        return area.value, volume.value

    @property
    def area(self) -> float:
        """In square millimetres, or NaN if the image had no spacing."""
        return self._measures()[0]

    @property
    def volume(self) -> float:
        """In cubic millimetres, or NaN if the image had no spacing."""
        return self._measures()[1]

    def transform(self, matrix: ArrayLike, *, device: str | None = None) -> Surface:
        """The surface moved by an affine matrix of 3 x 4 or 4 x 4."""
        rows, moved = np.ascontiguousarray(matrix, np.float64), Surface()
        if rows.shape != (3, 4) and (rows.shape != (4, 4) or rows[3].tolist() != [0, 0, 0, 1]):
            raise ArgumentError("the matrix must be 3 x 4, or 4 x 4 with a last row of 0, 0, 0, 1")
        arguments = self._handle, c_void_p(rows.ctypes.data), byref(moved._handle)
        _context.call(_context.on(device), lib.mivox_surface_transform, *arguments)
        return moved

    def write(self, path: Path, values: ArrayLike | None = None) -> None:
        """Writes STL, PLY or VTK, by the path's ending. The last two can hold a value for each vertex."""
        numbers = None if values is None else np.ascontiguousarray(values, np.float32)
        if numbers is not None and numbers.shape != (len(self.vertices),):
            raise ArgumentError(
                f"there are {len(self.vertices)} vertices, but the values' shape is {numbers.shape}"
            )
        address = c_void_p(None if numbers is None else numbers.ctypes.data)
        _context.call(_context.on(None), lib.mivox_surface_write, self._handle, encoded(path), address, None)

    def __repr__(self) -> str:
        return f"<mivox.Surface of {len(self.vertices)} vertices and {len(self.triangles)} triangles>"


def surface(
    image: Any,
    level: float | None = None,
    *,
    label: int | None = None,
    smooth: int = 0,
    volume: int | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> Surface:
    """The watertight surface around part of an image.

    Parameters
    ----------
    level, label
        Encloses the voxels of at least this value (0.5 for a mask), or those of exactly this one.
    smooth
        Rounds of Taubin's smoothing. 20 removes a mask's steps.
    volume
        Which one of a 4D series.
    spacing
        The input's, in millimetres along the array's axes.
    """
    settings, result = near(image, _context.on(device)), Surface()
    source = as_image(image, settings, spacing)
    given = options(settings, level=level, label=label, smooth=smooth, volume=volume)
    _context.call(settings, lib.mivox_surface_extract, source._handle, given, byref(result._handle))
    return result


def surfaces(
    labels: Any, *, smooth: int = 0, spacing: ArrayLike | None = None, device: str | None = None
) -> dict[int, Surface]:
    """A surface for each label but 0, also of layers that overlap. The arguments are those of `surface`."""
    source = as_image(labels, near(labels, _context.on(device)), spacing)
    found = {}
    for volume in range(source.shape[0] if source.ndim > 3 else 1):
        values, count = Allocation(), c_int64()
        check(lib.mivox_list_labels(source._handle, c_int64(volume), byref(values), byref(count)))
        for label in cast(values, POINTER(c_int64))[: count.value]:
            if label in found:
                raise ArgumentError(f"label {label} is in several volumes: pick one with `volumes`")
            found[label] = surface(source, label=label, smooth=smooth, volume=volume, device=device)
    return found


def sample(
    image: Any,
    points: ArrayLike,
    *,
    order: int = 1,
    value: float = 0,
    volume: int | None = None,
    device: str | None = None,
) -> NDArray[np.float32]:
    """The image's value at each point, whose last axis holds three LPS millimetres.

    `order` is 0 for the nearest voxel or 1 to interpolate, and `value` is what lies outside the image.
    """
    coordinates, handle = np.ascontiguousarray(points, np.float32), _PointsHandle()
    if coordinates.shape[-1] != 3:
        raise ArgumentError(f"a point has three coordinates, but the points' shape is {coordinates.shape}")
    values = np.empty(coordinates.shape[:-1], np.float32)
    check(lib.mivox_points_create(c_void_p(coordinates.ctypes.data), c_int64(values.size), byref(handle)))
    settings = near(image, _context.on(device))
    source, given = as_image(image, settings), options(settings, order=order, value=value, volume=volume)
    _context.call(
        settings, lib.mivox_points_sample, handle, source._handle, given, c_void_p(values.ctypes.data)
    )
    return values
