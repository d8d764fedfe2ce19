"""Binary morphology, connected components and distances."""

import functools
import operator
import struct
from ctypes import byref, c_uint32
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .._library import lib
from ._arguments import chosen_axes, each, number
from ._arrays import (
    BOOL,
    F64,
    I32,
    Array,
    Wanted,
    as_type,
    contiguous,
    delivered,
    described,
    destination,
    dtype_of,
    on_host,
    run,
    size_of,
    taken,
    transposed,
    truths,
)
from ._lines import MAXIMUM, MINIMUM
from ._plans import planned
from ._routes import on_card, public
from ._windows import as_bytes, placed


@functools.lru_cache(maxsize=32)
def _neighbours(rank: int, connectivity: float) -> Any:
    """Callers share it, so it must not be changed."""
    return np.array(True) if rank < 1 else abs(np.indices([3] * rank) - 1).sum(0) <= max(connectivity, 1)


@public
def generate_binary_structure(rank: int, connectivity: int) -> Any:
    """The neighbours that differ from the centre along at most `connectivity` axes."""
    return _neighbours(rank, connectivity).copy()


def _given(output: Any, array: Array) -> Array:
    """The result is boolean unless an array is given for it."""
    is_array = isinstance(output, np.ndarray) or on_card(output)
    return destination(output, BOOL, array.shape)[1] if is_array else None


def _erode(
    input: Any,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
    reduction: int = MINIMUM,
    flipped: bool = False,
) -> Array:
    array = truths(taken(input))
    axes, given = chosen_axes(axes, array.ndim), _given(output, array)
    structure = _neighbours(len(axes), 1) if structure is None else on_host(structure, BOOL)
    window = placed(
        array, structure.shape, origin, "constant", bool(operator.index(border_value)), axes, flipped
    )
    fold, packed = window.packed(
        array, reduction, iterations=min(max(operator.index(iterations), 0), 2**31 - 1)
    )
    kept: list[Any] = []
    if mask is not None:
        mask = truths(taken(mask))
        if mask.shape != array.shape:
            raise RuntimeError("mask and input must have equal sizes")
        mask = described(transposed(mask, fold.order) if fold.order else mask, fold.size, kept)
    direct = given if given is not None and dtype_of(given) == BOOL else None
    arguments = kept, mask, packed, as_bytes(structure, flipped)
    return delivered(
        fold.run(lib.mivox_array_erode, array, BOOL, tuple(array.shape), direct, *arguments), given
    )


def _dilate(*arguments: Any) -> Array:
    return _erode(*arguments, reduction=MAXIMUM, flipped=True)  # type: ignore[misc]


@public
@planned
def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Keeps the elements around which the structure fits. With iterations below 1, until none changes."""
    return _erode(input, structure, iterations, mask, output, border_value, origin, axes)


@public
@planned
def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Puts the structure around each element. Iterations below 1 go on until nothing changes."""
    return _dilate(input, structure, iterations, mask, output, border_value, origin, axes)


@public
@planned
def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Erosions and then as many dilations."""
    eroded = _erode(input, structure, iterations, mask, None, border_value, origin, axes)
    return _dilate(eroded, structure, iterations, mask, output, border_value, origin, axes)


@public
@planned
def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Dilations and then as many erosions."""
    dilated = _dilate(input, structure, iterations, mask, None, border_value, origin, axes)
    return _erode(dilated, structure, iterations, mask, output, border_value, origin, axes)


@public
@planned
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilates within the mask until nothing changes."""
    return _dilate(input, structure, 0, mask, output, border_value, origin, axes)


@public
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Array:
    """Where the first structure covers only set elements, and the second only others."""
    array = contiguous(truths(taken(input)))
    given = _given(output, array)
    hits = (
        _neighbours(len(chosen_axes(axes, array.ndim)), 1)
        if structure1 is None
        else on_host(structure1, BOOL)
    )
    misses, origin2 = ~hits if structure2 is None else structure2, origin1 if origin2 is None else origin2
    found = _erode(array, hits, 1, None, None, 0, origin1, axes)
    found = found > _erode(array, misses, 1, None, None, 0, origin2, axes, MAXIMUM)
    return found if given is None else _stored(found, given)


def _stored(result: Array, given: Array) -> None:
    """Some functions give nothing once they have an output."""
    delivered(result, given)


@public
def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """The structure dilated by itself, so that one step with it does as much as that many."""
    structure = on_host(structure)
    if iterations < 2:
        return structure.copy()
    margins = [
        ((iterations - 1) * (size // 2), (iterations - 1) * ((size - 1) // 2)) for size in structure.shape
    ]
    grown = _dilate(np.pad(structure != 0, margins), structure, iterations - 1, None, None, 0, 0, None)
    return (
        grown if origin is None else (grown, [iterations * shift for shift in each(origin, structure.ndim)])
    )


def _connectivity(structure: Any, ndim: int) -> tuple[int, bool] | None:
    """The library's count of neighbours, and whether planes are apart; None for another kind of structure."""
    structure = _neighbours(ndim, 1) if structure is None else on_host(structure, BOOL)
    if ndim > 3 or structure.shape != (3,) * ndim:
        return None
    if ndim == 3 and not structure[::2].any():
        return _connectivity(structure[1], 2)
    for reach, neighbours in enumerate((6, 18, 26)[:ndim], 1):
        if structure.tobytes() == _neighbours(ndim, reach).tobytes():
            return neighbours, ndim < 3
    return None


def _components(
    array: Array, dtype: Any, given: Array, connectivity: tuple[int, bool], count: Any = None
) -> Array:
    size, direct = size_of(array.shape), given if given is not None and dtype_of(given) == dtype else None
    wanted = Wanted(dtype, tuple(array.shape), size, direct)
    return run(lib.mivox_array_components, array, size, wanted, [], *connectivity, count)


@public
@planned
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Array:
    """Sets every element that the background does not connect with the outside."""
    array = truths(taken(input))
    given = _given(output, array)
    is_plain = axes is None and array.ndim > 1 and not any(each(origin, array.ndim))
    if is_plain and (connectivity := _connectivity(structure, array.ndim)):
        filled = _components(array, BOOL, given, connectivity)
    else:
        background = array == 0
        filled = ~_dilate(background ^ background, structure, 0, background, None, 1, origin, axes)
    return filled if given is None else _stored(filled, given)


@public
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Numbers the connected components. Gives them and their count, or with an output array the count."""
    array = truths(taken(input))
    dtype, given = destination(output, I32, array.shape)
    if not (connectivity := _connectivity(structure, array.ndim)):
        raise UnsupportedError("more than three axes, or a structure that is none of the usual ones")
    is_direct = given is not None and dtype == I32
    counted = c_uint32()
    labels = _components(array, I32, given if is_direct else None, connectivity, byref(counted))
    count = counted.value
    if dtype != I32 and (dtype == BOOL or count >= 1 << min(8 * dtype.itemsize - 1, 24) - 1):
        raise UnsupportedError("an output type that may be too narrow for the labels")
    if given is None:
        return as_type(labels, dtype), count
    delivered(labels, given)
    return count


@public
@planned
def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """Each element's distance from the nearest zero, or that zero's indices, or both."""
    array = truths(taken(input))
    ndim, shape, size = array.ndim, tuple(array.shape), size_of(array.shape)
    steps = [number(step) for step in each(1 if sampling is None else sampling, ndim)]
    if ndim > 3 or not all(1e-100 < step < 1e100 for step in steps):
        raise UnsupportedError("more than three axes, or a sampling that is not positive")
    spacing = struct.pack("3d", *(*steps[::-1], 1, 1)[:3])
    asked = (
        (return_distances, Wanted(F64, shape, size, distances)),
        (return_indices, Wanted(I32, (ndim, *shape), (*size[:3], ndim), indices)),
    )
    if not (return_distances or return_indices):
        raise RuntimeError("at least one of return_distances/return_indices must be True")
    for is_wanted, (dtype, its_shape, _, given) in asked:
        if given is not None and not (
            is_wanted and destination(given, dtype, its_shape)[1] is given and dtype_of(given) == dtype
        ):
            raise RuntimeError("distances must be float64 and indices int32, each with its return_ flag")
    found = [
        (run(lib.mivox_array_distance, array, size, wanted, [], ndim, spacing), wanted.given)
        for is_wanted, wanted in asked
        if is_wanted
    ]
    results = tuple(result for result, given in found if given is None)
    return results if len(results) == 2 else results[0] if results else None
