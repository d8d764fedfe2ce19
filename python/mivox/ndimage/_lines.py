"""Filters that go along one axis at a time."""

import functools
import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import UnsupportedError
from .._library import lib
from ._arguments import before, border, chosen_axes, each, number, one_axis
from ._arrays import (
    F64,
    Array,
    DType,
    Wanted,
    as_type,
    delivered,
    destination,
    dtype_of,
    on_host,
    run,
    size_of,
    taken,
)
from ._plans import planned
from ._routes import originals, public

SUM, MINIMUM, MAXIMUM, MEAN, RANK = range(5)
_LINE = struct.Struct("6id")  # a mivox_array_line
# SciPy's running means and extremes cost the same for any size, and overtake ours about here.
_LONGEST_BOX = 160


class Line(NamedTuple):
    axis: int
    size: int
    before: int
    reduction: int
    border: int
    weights: bytes = b""


def filter_lines(array: Array, lines: Sequence[Line], cval: Any, dtype: DType, given: Array = None) -> Array:
    shape, value = tuple(array.shape), number(cval)
    if not lines:
        result = as_type(array, dtype)
        if given is not None or result is not array:
            return delivered(result, given)
        return array.clone() if hasattr(array, "clone") else array.copy()
    packed = weights = b""
    for axis, size, ahead, reduction, rule, factors in lines:
        if size > _LONGEST_BOX and reduction != SUM and type(array) is np.ndarray and originals():
            raise UnsupportedError("SciPy is quicker with so long a window")
        stride = math.prod(shape[axis + 1 :])
        if max(stride, shape[axis], size) >= 1 << 31:
            raise UnsupportedError("more than 2^31 elements")
        packed += _LINE.pack(stride, shape[axis], size, ahead, reduction, rule, value)
        weights += factors
    volumes = size_of(shape)
    wanted = Wanted(dtype, shape, volumes, given)
    return run(lib.mivox_array_filter_lines, array, volumes, wanted, [], packed, len(lines), weights)


def cut_to(array: Array, dtype: DType, given: Array = None) -> Array:
    """Converts as SciPy's filters do when they store a result."""
    if dtype_of(array) == dtype:
        return delivered(array, given)
    return filter_lines(array, [Line(array.ndim - 1, 1, 0, MAXIMUM, 0)], 0, dtype, given)


def filtered(array: Array, lines: Sequence[Line], cval: Any, output: Any) -> Array:
    return filter_lines(array, lines, cval, *destination(output, dtype_of(array), array.shape))


def weighted(axis: int, weights: bytes, mode: Any) -> Line:
    return Line(axis, len(weights) // 8, len(weights) // 16, SUM, border(mode), weights)


def _correlation(
    input: Any, weights: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, flipped: bool
) -> Array:
    array, weights = taken(input), on_host(weights, F64)
    if weights.ndim != 1 or not weights.size:
        raise RuntimeError("no filter weights given")
    ahead, factors = before(weights.size, origin, flipped), weights[:: -1 if flipped else 1].tobytes()
    line = Line(one_axis(axis, array.ndim), weights.size, ahead, SUM, border(mode), factors)
    return filtered(array, [line], cval, output)


@public
@planned
def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Correlates each line along an axis with the weights."""
    return _correlation(input, weights, axis, output, mode, cval, origin, False)


@public
@planned
def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """Convolves each line along an axis with the weights."""
    return _correlation(input, weights, axis, output, mode, cval, origin, True)


@functools.lru_cache(maxsize=64, typed=True)
def _gaussian_weights(sigma: Any, order: int, radius: int) -> bytes:
    """A derivative is the bell times a polynomial, since (p g)' = (p' - x p / variance) g."""
    places, variance = np.arange(-radius, radius + 1), sigma * sigma
    bell = np.exp(-0.5 / variance * places**2)
    bell = bell / bell.sum()
    if order:
        factors = np.eye(1, order + 1)[0]
        for _ in range(order):
            factors = np.append(factors[1:] * np.arange(1, order + 1), 0) + np.append(
                0, factors[:-1] * (1 / -variance)
            )
        bell = (places[:, None] ** np.arange(order + 1)).dot(factors) * bell
    return bell[::-1].astype(F64).tobytes()


def _gaussian(axis: int, sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any) -> Line:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, int | np.integer) or radius < 0 or operator.index(order) < 0 or not sigma:
        raise ValueError("sigma must be positive, and order and radius non-negative integers")
    sigma = sigma if isinstance(sigma, int | float | np.generic) else on_host(sigma)[()]
    return weighted(axis, _gaussian_weights(sigma, int(order), int(radius)), mode)


def gaussians(
    axes: Sequence[int], sigma: Any, order: Any, mode: Any, truncate: Any = 4.0, radius: Any = None
) -> list[Line]:
    count = len(axes)
    settings = zip(
        axes, each(sigma, count), each(order, count), each(mode, count), each(radius, count), strict=True
    )
    return [
        _gaussian(axis, width, nth, rule, truncate, reach)
        for axis, width, nth, rule, reach in settings
        if width > 1e-15
    ]


@public
@planned
def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Array:
    """A Gaussian, or one of its derivatives, along an axis."""
    array = taken(input)
    return filtered(
        array, [_gaussian(one_axis(axis, array.ndim), sigma, order, mode, truncate, radius)], cval, output
    )


@public
@planned
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Array:
    """A Gaussian, or one of its derivatives."""
    array = taken(input)
    return filtered(
        array, gaussians(chosen_axes(axes, array.ndim), sigma, order, mode, truncate, radius), cval, output
    )


def _box(axis: int, size: Any, origin: Any, reduction: int, mode: Any) -> Line:
    if operator.index(size) < 1:
        raise RuntimeError("incorrect filter size")
    return Line(axis, int(size), before(int(size), origin), reduction, border(mode))


def boxes(axes: Sequence[int], size: Any, origin: Any, reduction: int, mode: Any) -> list[Line]:
    settings = zip(axes, each(size, len(axes)), each(origin, len(axes)), each(mode, len(axes)), strict=True)
    return [
        _box(axis, int(length), shift, reduction, rule)
        for axis, length, shift, rule in settings
        if length > 1
    ]


def _box_along(
    input: Any, size: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, reduction: int
) -> Array:
    array = taken(input)
    return filtered(array, [_box(one_axis(axis, array.ndim), size, origin, reduction, mode)], cval, output)


@public
@planned
def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The mean of a window along an axis."""
    return _box_along(input, size, axis, output, mode, cval, origin, MEAN)


@public
@planned
def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The minimum of a window along an axis."""
    return _box_along(input, size, axis, output, mode, cval, origin, MINIMUM)


@public
@planned
def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The maximum of a window along an axis."""
    return _box_along(input, size, axis, output, mode, cval, origin, MAXIMUM)


@public
@planned
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The mean of a box."""
    array = taken(input)
    return filtered(array, boxes(chosen_axes(axes, array.ndim), size, origin, MEAN, mode), cval, output)
