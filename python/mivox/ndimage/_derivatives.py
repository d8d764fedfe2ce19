"""Edge filters, Laplacians and the Gaussian's gradient."""

import functools
import operator
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from ._arguments import border, chosen_axes, each, holds, number, one_axis, spread
from ._arrays import (
    Array,
    DType,
    as_type,
    contiguous,
    delivered,
    destination,
    dtype_of,
    taken,
)
from ._lines import SUM, filter_lines, filtered, gaussians, weighted
from ._plans import planned
from ._routes import public
from ._windows import Window, filter_window


def _edges(input: Any, axis: Any, output: Any, mode: Any, cval: Any, middle: int) -> Array:
    array = taken(input)
    axis, modes = one_axis(axis, array.ndim), each(mode, array.ndim)
    lines = [weighted(axis, struct.pack("3d", -1, 0, 1), modes[axis])]
    lines += [
        weighted(other, struct.pack("3d", 1, middle, 1), modes[other])
        for other in range(array.ndim)
        if other != axis
    ]
    return filtered(array, lines, cval, output)


@public
@planned
def prewitt(input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """Differences along an axis, summed over three places along the others."""
    return _edges(input, axis, output, mode, cval, 1)


@public
@planned
def sobel(input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """Differences along an axis, weighted 1, 2, 1 along the others."""
    return _edges(input, axis, output, mode, cval, 2)


@planned
def _derivative(
    array: Array,
    dtype: DType,
    cval: Any,
    axes: Sequence[int],
    axis: int,
    mode: Any,
    order: int,
    sigma: Any,
    **settings: Any,
) -> Array:
    """A Gaussian's along one of the axes, or with order 0 the second difference."""
    if not order:
        return filter_lines(array, [weighted(axis, struct.pack("3d", 1, -2, 1), mode)], cval, dtype)
    orders = [order * (other == axis) for other in axes]
    return filter_lines(array, gaussians(axes, sigma, orders, mode, **settings), cval, dtype)


def _over_axes(
    input: Any,
    output: Any,
    mode: Any,
    cval: Any,
    axes: Any,
    order: int,
    sigma: Any,
    settings: dict[str, Any],
) -> Array:
    """The sum of a derivative along each axis, or for order 1 the root of that of its squares."""
    array = contiguous(taken(input))
    dtype, given = destination(output, dtype_of(array), array.shape)
    chosen, total = chosen_axes(axes, array.ndim), None
    if not chosen or sorted(chosen) != list(chosen):
        raise UnsupportedError("no axes, or axes that are out of order")
    magnitude = order == 1
    smoothed = range(array.ndim) if magnitude else chosen
    for axis, rule in zip(chosen, each(mode, len(chosen)), strict=True):
        term = _derivative(array, dtype, cval, smoothed, axis, rule, order, sigma, **settings)
        if magnitude:
            term *= term
        total = term if total is None else operator.iadd(total, term)
    assert total is not None
    if magnitude:
        total = (
            np.sqrt(total, total, casting="unsafe")
            if type(total) is np.ndarray
            else as_type(total**0.5, dtype)
        )
    return delivered(total, given)


@functools.cache
def _cross(count: int) -> tuple[bytes, bytes]:
    """The footprint and weights of the second differences along that many axes."""
    steps = abs(np.indices([3] * count) - 1).sum(0)
    return (steps <= 1).tobytes(), np.where(steps, steps == 1, -2.0 * count).tobytes()


def _sums_exactly(array: Array, dtype: DType, value: float) -> bool:
    """Whether f64 holds a window's sum. A flat region then gives 0, and integers wrap as each term would."""
    own = dtype_of(array)
    if dtype.kind == "f":
        return own.itemsize <= 4
    return dtype.kind != "b" and own.itemsize <= 2 and holds(own, value)


@public
@planned
def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Array:
    """The sum of the second differences along the axes."""
    array, value = taken(input), number(cval)
    dtype, given = destination(output, dtype_of(array), array.shape)
    chosen, ndim = chosen_axes(axes, array.ndim), array.ndim
    if not (1 <= len(chosen) <= 3 and _sums_exactly(array, dtype, value)):
        return _over_axes(array, output, mode, cval, axes, 0, None, {})
    rules = [border(rule) for rule in each(mode, len(chosen))]
    sizes, ahead = spread([3] * len(chosen), chosen, ndim, 1), spread([1] * len(chosen), chosen, ndim, 0)
    window = Window(tuple(sizes), tuple(ahead), tuple(spread(rules, chosen, ndim, rules[0])), value)
    return filter_window(array, window, SUM, dtype, given, *_cross(len(chosen)))


@public
def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The sum of a Gaussian's second derivatives."""
    return _over_axes(input, output, mode, cval, axes, 2, sigma, kwargs)


@public
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The length of a Gaussian's gradient along `axes`. The other axes are smoothed too."""
    return _over_axes(input, output, mode, cval, axes, 1, sigma, kwargs)
