"""Filters over a footprint, and grey morphology."""

import functools
import math
import operator
import struct
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import UnsupportedError
from .._library import lib
from ._arguments import CONSTANT, WRAP, before, border, chosen_axes, each, holds, number, spread
from ._arrays import (
    BOOL,
    F64,
    Array,
    DType,
    Folding,
    Size,
    as_type,
    delivered,
    destination,
    dtype_of,
    folding,
    on_host,
    recording,
    taken,
)
from ._lines import MAXIMUM, MINIMUM, RANK, SUM, Line, boxes, cut_to, filter_lines
from ._plans import planned
from ._routes import originals, public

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


def _filter(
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
    return _filter(array, window, SUM, dtype, given, as_bytes(counted, flipped), as_bytes(weights, flipped))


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


def _check_size(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        if recording.steps is not None:
            recording.steps.append(None)
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=level)


def _box_extreme(array: Array, lines: list[Line], cval: Any, dtype: DType, given: Array) -> Array:
    """The whole box at once, in the array's own type, where that is quicker than its axes in turn."""
    if math.prod(array.shape) < 4096:
        return filter_lines(array, lines, cval, dtype, given)
    places, rules, value = (
        math.prod(line.size for line in lines),
        {line.border for line in lines},
        number(cval),
    )
    is_plain = (
        len(rules) == 1 and WRAP not in rules and all(line.size == 2 * line.before + 1 for line in lines)
    )
    is_tuned = is_plain and array.ndim <= 3 and places < 1 << 21
    value = value if CONSTANT in rules else 0.0
    is_tuned = is_tuned and math.isfinite(value) and (dtype.itemsize < 8 or dtype == F64)
    if not (
        1 <= len(lines) <= 3
        and dtype == dtype_of(array)
        and holds(dtype, value)
        and (places <= 64 or is_tuned)
    ):
        return filter_lines(array, lines, cval, dtype, given)
    sizes, ahead, borders = [1] * array.ndim, [0] * array.ndim, [0] * array.ndim
    for line in lines:
        sizes[line.axis], ahead[line.axis], borders[line.axis] = line.size, line.before, line.border
    return _filter(
        array, Window(tuple(sizes), tuple(ahead), tuple(borders), value), lines[0].reduction, dtype, given
    )


class Element(NamedTuple):
    """What the functions of grey morphology share."""

    size: Any
    footprint: Any
    structure: Any
    mode: Any
    cval: Any
    origin: Any
    axes: Any

    def extreme(self, array: Array, output: Any, reduction: int, flipped: bool = False) -> Array:
        size, footprint, structure, mode, cval, origin, axes = self
        axes = chosen_axes(axes, array.ndim)
        dtype, given = destination(output, dtype_of(array), array.shape)
        footprint = None if footprint is None else on_host(footprint, BOOL)
        if footprint is not None and not footprint.any():
            raise ValueError("All-zero footprint is not supported.")
        if structure is None and (footprint is None or footprint.all()):
            if size is None and footprint is None:
                raise RuntimeError("no footprint provided")
            lines = boxes(axes, size if footprint is None else footprint.shape, origin, reduction, mode)
            if flipped:
                lines = [line._replace(before=line.size - 1 - line.before) for line in lines]
            return _box_extreme(array, lines, cval, dtype, given)
        heights: Any = (
            None if structure is None else on_host(structure, F64) * (-1 if reduction == MINIMUM else 1)
        )
        if heights is not None and footprint is not None and heights.shape != footprint.shape:
            raise RuntimeError("the structure and the footprint differ in shape")
        places: Any = footprint if heights is None else heights
        window = placed(array, places.shape, origin, mode, cval, axes, flipped)
        if not holds(dtype_of(array), window.value):
            raise UnsupportedError("a cval that the input's type does not hold")
        return _filter(
            array, window, reduction, dtype, given, as_bytes(footprint, flipped), as_bytes(heights, flipped)
        )

    def erode(self, array: Array, output: Any = None) -> Array:
        return self.extreme(array, output, MINIMUM)

    def dilate(self, array: Array, output: Any = None) -> Array:
        return self.extreme(array, output, MAXIMUM, flipped=True)


def _element(
    size: Any, footprint: Any, structure: Any, mode: Any, cval: Any, origin: Any, axes: Any
) -> Element:
    _check_size(size, footprint)
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    footprint = None if footprint is None else on_host(footprint, BOOL)  # once, as a card must be waited for
    return Element(size, footprint, structure, mode, cval, origin, axes)


@public
@planned
def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The minimum of a box or footprint."""
    _check_size(size, footprint)
    return Element(size, footprint, None, mode, cval, origin, axes).extreme(taken(input), output, MINIMUM)


@public
@planned
def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The maximum of a box or footprint."""
    _check_size(size, footprint)
    return Element(size, footprint, None, mode, cval, origin, axes).extreme(taken(input), output, MAXIMUM)


def _ranked(input: Any, element: Element, output: Any, rank_among: Any) -> Array:
    array, (size, footprint, _, mode, cval, origin, axes) = taken(input), element
    _check_size(size, footprint)
    axes = chosen_axes(axes, array.ndim)
    if size is None and footprint is None:
        raise RuntimeError("no footprint or filter size provided")
    footprint = np.ones(each(size, len(axes)), bool) if footprint is None else on_host(footprint, BOOL)
    window, count = placed(array, footprint.shape, origin, mode, cval, axes), int(np.count_nonzero(footprint))
    rank = rank_among(count)
    rank += count if rank < 0 else 0
    if not 0 <= rank < count:
        raise RuntimeError("rank not within filter footprint size")
    if rank in (0, count - 1):
        return element._replace(size=None, footprint=footprint).extreme(
            array, output, MAXIMUM if rank else MINIMUM
        )
    dtype, given = destination(output, dtype_of(array), array.shape)
    if (
        array.ndim == 1
        and type(array) is np.ndarray
        and count > (10 if array.itemsize == 8 else 28)
        and originals()
    ):
        raise UnsupportedError("SciPy is quicker with so long a window")
    if not holds(dtype_of(array), window.value) or (window.value and dtype != dtype_of(array)):
        array = as_type(array, F64)
    return _filter(array, window, RANK, dtype, given, footprint.tobytes(), rank=rank)


@public
@planned
def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The element of that rank in a box or footprint. A negative rank counts from the greatest."""
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(input, element, output, lambda _: operator.index(rank))


@public
@planned
def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The median of a box or footprint; of an even count, the upper of the middle two."""
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(input, element, output, lambda count: count // 2)


@public
@planned
def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """A percentile of a box or footprint. A negative one counts from 100."""
    share = percentile + 100.0 if percentile < 0 else percentile
    if not 0 <= share <= 100:
        raise RuntimeError("invalid percentile")
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(
        input, element, output, lambda count: count - 1 if share == 100 else int(float(count) * share / 100.0)
    )


def _difference(first: Array, second: Array, spare: Array) -> Array:
    """In the type and, if it can, the memory of `spare`, which is one of the two."""
    if dtype_of(first) == dtype_of(second) == BOOL:
        return first ^ second
    return (
        np.subtract(first, second, out=spare)
        if type(spare) is np.ndarray
        else as_type(first - second, dtype_of(spare))
    )


def _given(output: Any, array: Array) -> tuple[DType, Array]:
    """For the functions that heed an output only if it is an array."""
    dtype, given = destination(output, dtype_of(array), array.shape)
    return (dtype_of(array), None) if given is None else (dtype, given)


@public
@planned
def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The minimum of a box or footprint, after subtracting the structure."""
    array, element = taken(input), _element(size, footprint, structure, mode, cval, origin, axes)
    return element.erode(array, output)


@public
@planned
def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The maximum of a mirrored box or footprint, after adding the structure."""
    array, element = taken(input), _element(size, footprint, structure, mode, cval, origin, axes)
    return element.dilate(array, output)


@public
@planned
def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """An erosion and then a dilation."""
    array, element = taken(input), _element(size, footprint, structure, mode, cval, origin, axes)
    return element.dilate(element.erode(array), output)


@public
@planned
def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """A dilation and then an erosion."""
    array, element = taken(input), _element(size, footprint, structure, mode, cval, origin, axes)
    return element.erode(element.dilate(array), output)


@planned
def _in_turn(
    array: Array, dtype: Any, steps: str, size: Any, footprint: Any, structure: Any, *rest: Any
) -> Array:
    """An erosion for each "e" and a dilation for each "d", of which the last gives that type."""
    element = _element(size, footprint, structure, *rest)
    for left, step in zip(range(len(steps), 0, -1), steps, strict=True):
        array = (element.erode if step == "e" else element.dilate)(array, dtype if left == 1 else None)
    return array


@public
def white_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The input less its opening."""
    array = taken(input)
    dtype, given = destination(output, dtype_of(array), array.shape)
    opened = _in_turn(array, dtype, "ed", size, footprint, structure, mode, cval, origin, axes)
    return delivered(_difference(array, opened, opened), given)


@public
def black_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The closing less the input."""
    array = taken(input)
    dtype, given = destination(output, dtype_of(array), array.shape)
    closed = _in_turn(array, dtype, "de", size, footprint, structure, mode, cval, origin, axes)
    return delivered(_difference(closed, array, closed), given)


@public
def morphological_gradient(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The dilation less the erosion."""
    array, element = taken(input), (size, footprint, structure, mode, cval, origin, axes)
    dtype, given = _given(output, array)
    if dtype == BOOL:
        raise TypeError("booleans cannot be subtracted")
    eroded = _in_turn(array, dtype, "e", *element)
    return delivered(_difference(_in_turn(array, None, "d", *element), eroded, eroded), given)


@public
def morphological_laplace(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The dilation and the erosion, less twice the input."""
    array, element = taken(input), (size, footprint, structure, mode, cval, origin, axes)
    dtype, given = _given(output, array)
    total = _in_turn(array, dtype, "e", *element)
    total += _in_turn(array, None, "d", *element)
    total -= array
    total -= array
    return delivered(total, given)
