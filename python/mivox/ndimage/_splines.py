"""Interpolation."""

import functools
import importlib
import math
import operator
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import UnsupportedError
from .._library import lib
from ._arguments import BORDERS, CUT, OVERLAP, border, each, number, one_axis
from ._arrays import (
    BOOL,
    F32,
    F64,
    Array,
    DType,
    Folding,
    Wanted,
    as_type,
    described,
    destination,
    dtype_of,
    folding,
    on_host,
    run,
    size_of,
    taken,
)
from ._lines import cut_to, filter_lines
from ._plans import planned
from ._routes import on_card, originals, public

MATRIX, AXES, LISTED = range(3)
_SPLINE = struct.Struct("6i14d")  # a mivox_spline
_BORDERS = {**BORDERS, "constant": CUT, "wrap": OVERLAP}


@functools.cache
def _prefilter() -> int:
    """A mivox_prefilter: that of the SciPy whose place this takes, so that install() changes no answer."""
    if not originals():
        return 1
    return 1 if np.lib.NumpyVersion(sys.modules["scipy"].__version__) >= "1.18.0" else 2


class Spline(NamedTuple):
    order: Any
    mode: Any
    cval: Any = 0.0
    prefilter: Any = True

    def packed(
        self,
        axes: int,
        mapping: int,
        centre: float = 0,
        numbers: Sequence[float] = (0,) * 12,
        cuts: bool = False,
    ) -> bytes:
        if not 0 <= operator.index(self.order) <= 5:
            raise RuntimeError("spline order not supported")
        rule, value = border(self.mode, _BORDERS), number(self.cval)
        prefilter = _prefilter() if self.prefilter else 0
        return _SPLINE.pack(self.order, axes, rule, prefilter, mapping, cuts, value, centre, *numbers)

    def check_worth(self, array: Array, count: int, is_turned: bool = False) -> None:
        """SciPy reads a few points where they lie, and mivox may first need a copy of the whole array."""
        if type(array) is not np.ndarray or array.size < max((16 if self.order else 4) * count, 1 << 15):
            return
        is_copied = is_turned or not array.flags.c_contiguous or (self.order > 1 and array.dtype != F64)
        if is_copied and not (self.prefilter and self.order > 1) and originals():
            raise UnsupportedError("SciPy is quicker with so few points")

    def sample(
        self,
        array: Array,
        shape: tuple[int, ...],
        output: Any,
        axes: tuple[int, ...],
        matrix: Any,
        offset: Any,
        mapping: int = AXES,
        centre: float = 0,
    ) -> Array:
        """`matrix` and `offset` are for those axes alone. For AXES the matrix is only its diagonal."""
        dtype, given = _destination(output, array, shape)
        fold = folding(tuple(array.shape), axes)
        self.check_worth(array, math.prod(shape), fold.order is not None)
        slots, numbers = [fold.axes.index(axis) for axis in axes], [0.0] * 12
        for row, slot in enumerate(slots):
            numbers[9 + slot] = offset[row]
            if mapping == AXES:
                numbers[4 * slot] = matrix[row]
            else:
                for column, other in enumerate(slots):
                    numbers[3 * slot + other] = matrix[row][column]
        packed = self.packed(_bits(fold), mapping, centre, numbers, dtype == BOOL)
        return fold.run(lib.mivox_array_interpolate, array, dtype, shape, given, [], None, packed)


@functools.lru_cache(maxsize=256)
def _bits(fold: Folding) -> int:
    return sum(1 << slot for slot, axis in enumerate(fold.axes) if axis >= 0)


def _destination(output: Any, array: Array, shape: tuple[int, ...]) -> tuple[DType, Array]:
    dtype, given = destination(output, dtype_of(array), shape)
    if min(shape, default=0) < 1:
        raise UnsupportedError("a result that is empty or has no axes")
    return dtype, given


def _coefficients(array: Array, spline: Spline, axes: Sequence[int], output: Any) -> Array:
    dtype, given = destination(output, dtype_of(array), array.shape)
    if spline.order < 2:
        spline.packed(1, MATRIX)  # which checks it
        return filter_lines(array, [], 0, dtype, given)
    # A whole type cuts the values after each axis.
    turns = [tuple(axes)] if dtype.kind == "f" and len(axes) <= 3 else [(axis,) for axis in axes]
    for turn in turns:
        fold, last = folding(tuple(array.shape), turn), given if turn is turns[-1] else None
        arguments: tuple[Any, ...] = last if dtype == F64 else None, [], spline.packed(_bits(fold), MATRIX)
        array = cut_to(
            fold.run(lib.mivox_array_spline_filter, array, F64, tuple(array.shape), *arguments), dtype, last
        )
    return array


@public
@planned
def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """The coefficients of the B-spline through each line along an axis."""
    array = taken(input)
    return _coefficients(array, Spline(order, mode), [one_axis(axis, array.ndim)], output)


@public
@planned
def spline_filter(input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror") -> Array:
    """The coefficients of the B-spline through the array."""
    array = taken(input)
    if order < 2:
        raise RuntimeError("spline order not supported")
    return _coefficients(array, Spline(order, mode), range(array.ndim), output)


@public
def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """The spline's values at the coordinates, whose first axis runs through the input's axes."""
    array, places = taken(input), taken(coordinates)
    shape = tuple(places.shape[1:])
    if array.ndim > 3:
        raise UnsupportedError("more than three axes")
    if not shape or places.shape[0] != array.ndim:
        raise RuntimeError("invalid shape for coordinate array")
    places = places if dtype_of(places) in (F32, F64) else as_type(places, F64)
    count = math.prod(shape)
    width = shape[-1] if shape[-1] >= 64 else count
    kept: list[Any] = []
    listed = described(places, (width, count // width, 1, array.ndim), kept)
    spline = Spline(order, mode, cval, prefilter)
    spline.check_worth(array, count)
    dtype, given = _destination(output, array, shape)
    packed = spline.packed((1 << array.ndim) - 1, LISTED, cuts=dtype == BOOL)
    wanted = Wanted(dtype, shape, (width, count // width, 1, 1), given)
    return run(lib.mivox_array_interpolate, array, size_of(array.shape), wanted, kept, listed, packed)


@public
@planned
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Gives each index the spline's value at `matrix @ index + offset`."""
    array, matrix, spline = taken(input), on_host(matrix, F64), Spline(order, mode, cval, prefilter)
    ndim, axes = array.ndim, tuple(range(array.ndim))
    if output_shape is None:
        output_shape = output.shape if isinstance(output, np.ndarray) or on_card(output) else array.shape
    shape = tuple(map(operator.index, output_shape))
    if matrix.shape in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        if matrix[ndim:].tolist() not in ([], [[0] * ndim + [1]]):
            raise ValueError("the bottom row of a homogeneous matrix must be 0, ..., 0, 1")
        matrix, offset = matrix[:ndim, :ndim], matrix[:ndim, ndim]
    offset = [number(shift) for shift in each(offset, ndim)]
    if (
        len(shape) != ndim
        or matrix.shape not in ((ndim,), (ndim, ndim))
        or (matrix.ndim == 1 and not matrix.all())
    ):
        raise UnsupportedError("a matrix that is not square, or a diagonal with a zero")
    if matrix.ndim == 1:
        return spline.sample(array, shape, output, axes, matrix, offset / matrix)
    return spline.sample(array, shape, output, axes, matrix.tolist(), offset, MATRIX)


def _moving(array: Array, spline: Spline, is_still: Sequence[bool]) -> tuple[int, ...]:
    """Beyond three axes, those along which nothing moves are passed over: the spline meets every element."""
    if array.ndim <= 3 or not (spline.prefilter or spline.order < 2):
        return tuple(range(array.ndim))
    return tuple(axis for axis, still in enumerate(is_still) if not still) or (array.ndim - 1,)


@public
@planned
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Moves the array by any distance along each axis."""
    array, spline = taken(input), Spline(order, mode, cval, prefilter)
    offsets = [-number(distance) for distance in each(shift, array.ndim)]
    axes = _moving(array, spline, [not offset for offset in offsets])
    return spline.sample(
        array, tuple(array.shape), output, axes, [1] * len(axes), [offsets[axis] for axis in axes]
    )


@public
@planned
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """Scales the array. Its outer elements' centres stay in place, or with `grid_mode` their outer edges."""
    array, spline = taken(input), Spline(order, mode, cval, prefilter)
    factors = each(zoom, array.ndim)
    shape = tuple(round(float(length * factor)) for length, factor in zip(array.shape, factors, strict=True))
    if prefilter and all(factor == 1 for factor in factors):
        spline.packed(1, AXES)
        return filter_lines(array, [], 0, *_destination(output, array, shape))
    if grid_mode and mode in ("constant", "wrap"):
        raise UnsupportedError("a mode that SciPy warns of with grid_mode")
    axes, ends = (
        _moving(array, spline, [old == new for old, new in zip(array.shape, shape, strict=True)]),
        int(not grid_mode),
    )
    steps = [(array.shape[axis] - ends) / (shape[axis] - ends) if shape[axis] > ends else 1 for axis in axes]
    return spline.sample(array, shape, output, axes, steps, [0] * len(axes), centre=0.5 if grid_mode else 0)


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    """Exact at right angles. The last bit decides ties, so it is SciPy's wherever SciPy is installed."""
    if originals():
        special = importlib.import_module("scipy.special")
        return special.cosdg(degrees), special.sindg(degrees)
    quarters = round(degrees / 90)
    rest = math.radians(degrees - 90 * quarters)
    turned = complex(math.cos(rest), math.sin(rest)) * 1j ** (quarters % 4)
    return turned.real, turned.imag


@public
@planned
def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """Turns each plane of two axes about its centre, by degrees. `reshape` makes room for the corners."""
    array = taken(input)
    plane = tuple(sorted({one_axis(axis, array.ndim) for axis in axes}))
    if len(plane) != 2 or len(axes) != 2:
        raise ValueError("invalid rotation plane specified")
    cosine, sine = _cosine_and_sine(number(angle))
    matrix, shape = np.array([[cosine, sine], [-sine, cosine]]), list(array.shape)
    rows, columns = old = new = np.array([shape[axis] for axis in plane])
    if reshape:
        new = (np.ptp(matrix @ [[0, 0, rows, rows], [0, columns, 0, columns]], axis=1) + 0.5).astype(int)
        shape[plane[0]], shape[plane[1]] = new.tolist()
    offset = (old - 1) / 2 - matrix @ ((new - 1) / 2)
    return Spline(order, mode, cval, prefilter).sample(
        array, tuple(shape), output, plane, matrix.tolist(), offset, MATRIX
    )
