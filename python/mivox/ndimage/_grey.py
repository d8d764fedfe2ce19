"""Grey morphology."""

from typing import Any

import numpy as np

from ._arrays import (
    BOOL,
    Array,
    DType,
    as_type,
    contiguous,
    delivered,
    destination,
    dtype_of,
    on_host,
    taken,
)
from ._plans import planned
from ._ranks import Element, check_size
from ._routes import public


def _element(
    size: Any, footprint: Any, structure: Any, mode: Any, cval: Any, origin: Any, axes: Any
) -> Element:
    check_size(size, footprint)
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    footprint = None if footprint is None else on_host(footprint, BOOL)  # once, as a card must be waited for
    return Element(size, footprint, structure, mode, cval, origin, axes)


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
    array = contiguous(taken(input))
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
    array = contiguous(taken(input))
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
    array, element = contiguous(taken(input)), (size, footprint, structure, mode, cval, origin, axes)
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
    array, element = contiguous(taken(input)), (size, footprint, structure, mode, cval, origin, axes)
    dtype, given = _given(output, array)
    total = _in_turn(array, dtype, "e", *element)
    total += _in_turn(array, None, "d", *element)
    total -= array
    total -= array
    return delivered(total, given)
