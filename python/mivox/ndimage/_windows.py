"""A footprint's place around each element, and weighted sums over it."""

import functools
import operator
import struct
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._library import lib
from ._arguments import CONSTANT, before, border, chosen_axes, each, number, spread
from ._arrays import (
    F64,
    Array,
    DType,
    Folding,
    Size,
    destination,
    dtype_of,
    folding,
    on_host,
    taken,
)
from ._lines import SUM, cut_to
from ._plans import planned
from ._routes import public

_WINDOW = struct.Struct("12id")  # a mivox_array_window


class Window(NamedTuple):
    """Each tuple has a value for every axis of the array."""

    sizes: tuple[int, ...]
    before: tuple[int, ...]
    borders: tuple[int, ...]
    value: float

    def packed(
        self, array: Array, reduction: int, rank: int = 0, iterations: int = 0
    ) -> tuple[Folding, bytes]:
        fold, along = _folded(array.shape, *self[:3])
        return fold, _WINDOW.pack(*along, reduction, rank, iterations, self.value)


@functools.lru_cache(maxsize=256)
def _folded(shape: Size, sizes: Size, ahead: Size, borders: Size) -> tuple[Folding, Size]:
    fold = folding(tuple(shape), tuple(axis for axis, size in enumerate(sizes) if size > 1))
    rule = next((borders[axis] for axis in fold.axes if axis >= 0), 0)
    return fold, (*fold.along(sizes, 1), *fold.along(ahead, 0), *fold.along(borders, rule))


@functools.lru_cache(maxsize=256, typed=True)
def _spans(ndim: int, shape: Size, origin: Any, axes: Sequence[int], flipped: bool) -> tuple[Size, Size]:
    if len(shape) != len(axes) or 0 in shape:
        raise RuntimeError("the footprint must have an axis for each that is filtered, and not be empty")
    ahead = [before(size, shift, flipped) for size, shift in zip(shape, each(origin, len(axes)), strict=True)]
    return tuple(spread(shape, axes, ndim, 1)), tuple(spread(ahead, axes, ndim, 0))


def placed(
    array: Array, shape: Size, origin: Any, mode: Any, cval: Any, axes: Sequence[int], flipped: bool = False
) -> Window:
    """The window of a footprint that spans those axes."""
    origin = origin if type(origin) is int else tuple(map(operator.index, each(origin, len(axes))))
    rule, value = border(mode), number(cval)
    return Window(
        *_spans(array.ndim, shape, origin, axes, flipped),
        (rule,) * array.ndim,
        value if rule == CONSTANT else 0.0,
    )


def as_bytes(values: Any, flipped: bool) -> bytes | None:
    return None if values is None else values.ravel()[:: -1 if flipped else 1].tobytes()


def filter_window(
    array: Array,
    window: Window,
    reduction: int,
    dtype: DType,
    given: Array,
    footprint: bytes | None = None,
    weights: bytes | None = None,
    rank: int = 0,
) -> Array:
    fold, packed = window.packed(array, reduction, rank)
    arguments: tuple[Any, ...] = [], packed, footprint, weights
    function, shape, own = lib.mivox_array_filter_window, tuple(array.shape), dtype_of(array)
    if weights or dtype == own:
        return fold.run(function, array, dtype, shape, given, *arguments)
    return cut_to(fold.run(function, array, own, shape, None, *arguments), dtype, given)


def _correlation(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flipped: bool
) -> Array:
    array, weights = taken(input), on_host(weights, F64)
    window = placed(array, weights.shape, origin, mode, cval, chosen_axes(axes, array.ndim), flipped)
    dtype, given = destination(output, dtype_of(array), array.shape)
    counted = abs(weights) > sys.float_info.epsilon
    return filter_window(
        array, window, SUM, dtype, given, as_bytes(counted, flipped), as_bytes(weights, flipped)
    )


@public
@planned
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Correlates with an array of weights."""
    return _correlation(input, weights, output, mode, cval, origin, axes, False)


@public
@planned
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Convolves with an array of weights."""
    return _correlation(input, weights, output, mode, cval, origin, axes, True)
