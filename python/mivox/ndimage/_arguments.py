"""The arguments that SciPy's functions share."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from ._arrays import DType

NEAREST, REFLECT, MIRROR, CONSTANT, WRAP, CUT, OVERLAP = range(7)
BORDERS = {
    "nearest": NEAREST,
    "reflect": REFLECT,
    "grid-mirror": REFLECT,
    "mirror": MIRROR,
    "constant": CONSTANT,
    "grid-constant": CONSTANT,
    "wrap": WRAP,
    "grid-wrap": WRAP,
}


def border(mode: Any, borders: dict[str, int] = BORDERS) -> int:
    if not isinstance(mode, str) or mode not in borders:
        raise RuntimeError("boundary mode not supported")
    return borders[mode]


def number(value: Any) -> float:
    if type(value) is float:
        return value
    if isinstance(value, complex | np.complexfloating | str):
        raise UnsupportedError("a value that is no real number")
    return float(value)


def each(value: Any, count: int) -> list[Any]:
    """One value for all axes, or one for each."""
    if type(value) in (int, float, str) or value is None or not np.iterable(value) or isinstance(value, str):
        return [value] * count
    values = list(value)
    if len(values) != count:
        raise RuntimeError("sequence argument must have length equal to input rank")
    return values


def one_axis(axis: Any, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(f"specified axis: {axis} is out of range")
    return int(axis) % ndim


def chosen_axes(axes: Any, ndim: int) -> Sequence[int]:
    if axes is None:
        return range(ndim)
    chosen = [one_axis(axis, ndim) for axis in (axes if isinstance(axes, Iterable) else [axes])]
    if len(set(chosen)) != len(chosen):
        raise ValueError("axes must be unique")
    return tuple(chosen)


def spread(values: Sequence[Any], axes: Sequence[int], ndim: int, otherwise: Any) -> list[Any]:
    """Values for some axes, as values for all."""
    if isinstance(axes, range):
        return list(values)
    if sorted(axes) != list(axes):
        raise UnsupportedError("a footprint whose axes are out of order")
    return [values[axes.index(axis)] if axis in axes else otherwise for axis in range(ndim)]


def before(size: int, origin: Any, flipped: bool = False) -> int:
    """How many places of a window precede its element."""
    count = size // 2 + operator.index(origin)
    if not 0 <= count < size:
        raise ValueError("invalid origin")
    return size - 1 - count if flipped else count


def holds(dtype: DType, value: float) -> bool:
    if dtype.kind == "f":
        return True
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    low = -(1 << bits - 1) if dtype.kind == "i" else 0
    return value.is_integer() and low <= value < low + (1 << bits)
