"""Transforms as values."""

from __future__ import annotations

from ctypes import byref, c_int, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._errors import ArgumentError
from ._image import Image, as_image, near
from ._library import Path, check, encoded, handle_type, lib
from ._options import Held, options, text
from ._surface import Surface

_TransformHandle = handle_type("mivox_transform_release")


def _rows(matrix: ArrayLike) -> NDArray[np.float64]:
    given, rows = np.asarray(matrix, np.float64), np.eye(3, 4)
    axes = given.shape[-1] - 1 if given.ndim == 2 else 0
    if axes not in (2, 3) or given[axes:].tolist() not in ([], [[0] * axes + [1]]) or len(given) < axes:
        raise ArgumentError(
            "a matrix must be 3 x 4, or 4 x 4 with a last row of 0, 0, 0, 1; or one smaller for 2D"
        )
    rows[:axes, :axes], rows[:axes, 3] = given[:axes, :axes], given[:axes, axes]
    return rows


class Transform(Held):
    """Takes points of the fixed image to the moving one, in LPS millimetres with x first, as in ITK.

    It never changes. `a @ b` applies b to a point first, as matrices do, and `a.inverse()` undoes it.

    Parameters
    ----------
    source
        A matrix, a displacement field, or files as the command names them: "warp.nii.gz+inverse:affine.mat".
    fixed, moving
        The reference and the input of a FLIRT matrix.
    """

    __module__ = "mivox"  # the name that pickles keep

    def __init__(self, source: Any = "identity", *, fixed: Any = None, moving: Any = None) -> None:
        settings = _context.on(None)
        self._handle = _TransformHandle()
        if isinstance(source, Transform):
            self._handle = source._handle
        elif not hasattr(source, "shape") and not isinstance(source, list | tuple) and (name := text(source)):
            given = options(settings, fixed=fixed, moving=moving)
            _context.call(settings, lib.mivox_transform_read, encoded(name), given, byref(self._handle))
        elif not isinstance(source, Image) and np.ndim(source) == 2:
            rows = _rows(source)
            check(lib.mivox_transform_from_matrix(c_void_p(rows.ctypes.data), byref(self._handle)))
        else:
            field = as_image(source, near(source, settings))
            check(lib.mivox_transform_from_field(field._handle, byref(self._handle)))

    @classmethod
    def _made(cls, function: Any, *arguments: Any) -> Transform:
        made = cls.__new__(cls)
        made._handle = _TransformHandle()
        check(function(*arguments, byref(made._handle)))
        return made

    def _set(self, given: Any, name: bytes) -> None:
        check(lib.mivox_options_set_transform(given, name, self._handle))

    def inverse(self) -> Transform:
        """A field or a spline is solved wherever the inverse is used."""
        return self._made(lib.mivox_transform_invert, self._handle)

    def __matmul__(self, first: Any) -> Transform:
        earlier = Transform(first)
        return self._made(lib.mivox_transform_chain, earlier._handle, self._handle)

    def _links(self) -> list[tuple[Any, bool, bool]]:
        links = []
        for index in range(lib.mivox_transform_link_count(self._handle)):
            matrix, vectors, is_spline, is_inverted = np.eye(4), Image._empty(), c_int(), c_int()
            found = c_void_p(matrix.ctypes.data), byref(vectors._handle), byref(is_spline), byref(is_inverted)
            check(lib.mivox_transform_link(self._handle, index, *found))
            links.append((vectors if vectors._handle else matrix, bool(is_spline), bool(is_inverted)))
        return links

    @property
    def matrix(self) -> NDArray[np.float64] | None:
        """Of 4 x 4, or None if the transform is not linear."""
        (first, _, _), *more = self._links()
        return None if more or isinstance(first, Image) else first

    def __call__(self, points: Any) -> Any:
        """Moves a Surface, or points whose last axis holds two or three coordinates."""
        if isinstance(points, Surface):
            moved = Surface()
            _context.call(
                _context.on(None),
                lib.mivox_transform_surface,
                self._handle,
                points._handle,
                byref(moved._handle),
            )
            return moved
        given = np.asarray(points, np.float64)
        if given.shape[-1:] not in ((2,), (3,)):
            raise ArgumentError(
                f"a point has two or three coordinates, but the points' shape is {given.shape}"
            )
        full = np.zeros((*given.shape[:-1], 3))
        full[..., : given.shape[-1]] = given
        arguments = self._handle, c_void_p(full.ctypes.data), c_int64(full.size // 3)
        _context.call(_context.on(None), lib.mivox_transform_points, *arguments)
        return full[..., : given.shape[-1]]

    def to_field(self, like: Any, *, device: str | None = None) -> Image:
        """The whole of it as one displacement field on an image's grid."""
        settings, field = near(like, _context.on(device)), Image._empty()
        grid = as_image(like, settings)
        _context.call(
            settings, lib.mivox_transform_to_field, self._handle, grid._handle, byref(field._handle)
        )
        return field

    def write(self, path: Path, *, fixed: Any = None, moving: Any = None, flirt: bool = False) -> None:
        """Writes .tfm, .txt, .mat or a field, as `mivox transform` does."""
        settings = _context.on(None)
        given = options(settings, fixed=fixed, moving=moving, flirt=flirt)
        _context.call(settings, lib.mivox_transform_write, self._handle, encoded(path), given)

    def __getstate__(self) -> list[tuple[Any, bool, bool]]:
        return self._links()

    def __setstate__(self, links: list[tuple[Any, bool, bool]]) -> None:
        chain = None
        for source, is_spline, is_inverted in links:
            link = (
                self._made(lib.mivox_transform_from_spline, source._handle)
                if is_spline
                else Transform(source)
            )
            link = link.inverse() if is_inverted else link
            chain = link if chain is None else link @ chain
        self._handle = (chain or Transform())._handle

    def __repr__(self) -> str:
        count = lib.mivox_transform_link_count(self._handle)
        return f"<mivox.Transform of {count} link{'s' * (count > 1)}>"


def as_value(transform: Any) -> Any:
    """For an option: files stay names, so that a FLIRT matrix can wait for its images."""
    return (
        transform
        if transform is None or isinstance(transform, str | bytes) or hasattr(transform, "__fspath__")
        else Transform(transform)
    )
