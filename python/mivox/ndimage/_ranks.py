"""The minimum, the maximum or any rank of a box or footprint."""

import math
import operator
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._errors import UnsupportedError
from ._arguments import CONSTANT, WRAP, chosen_axes, each, holds, number
from ._arrays import (
    BOOL,
    F64,
    Array,
    DType,
    destination,
    dtype_of,
    on_host,
    recording,
    taken,
)
from ._lines import MAXIMUM, MINIMUM, RANK, Line, boxes, filter_lines
from ._plans import planned
from ._routes import originals, public
from ._windows import Window, as_bytes, filter_window, placed


def check_size(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        if recording.steps is not None:
            recording.steps.append(None)
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=level)


def _check_cval(array: Array, window: Window) -> None:
    """SciPy casts it to the input's type, in a way that C leaves to the processor."""
    if not holds(dtype_of(array), window.value):
        raise UnsupportedError("a cval that the input's type does not hold")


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
    return filter_window(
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
        _check_cval(array, window)
        return filter_window(
            array, window, reduction, dtype, given, as_bytes(footprint, flipped), as_bytes(heights, flipped)
        )

    def erode(self, array: Array, output: Any = None) -> Array:
        return self.extreme(array, output, MINIMUM)

    def dilate(self, array: Array, output: Any = None) -> Array:
        return self.extreme(array, output, MAXIMUM, flipped=True)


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
    check_size(size, footprint)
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
    check_size(size, footprint)
    return Element(size, footprint, None, mode, cval, origin, axes).extreme(taken(input), output, MAXIMUM)


def _ranked(input: Any, element: Element, output: Any, rank_among: Any) -> Array:
    array, (size, footprint, _, mode, cval, origin, axes) = taken(input), element
    check_size(size, footprint)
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
    _check_cval(array, window)
    return filter_window(array, window, RANK, dtype, given, footprint.tobytes(), rank=rank)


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
