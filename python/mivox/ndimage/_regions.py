"""Measures of labelled regions."""

import math
import operator
from typing import Any

import numpy as np

from .. import _context, _cuda, _native
from .._errors import UnsupportedError
from .._library import lib
from ._arrays import (
    BOOL,
    F64,
    Array,
    Wanted,
    all_true,
    call,
    contiguous,
    described,
    dtype_of,
    on_host,
    run,
    size_of,
    taken,
)
from ._routes import beside, on_card, public

SUMS, SPREADS, MOMENTS, EXTREMES, BOXES = range(5)
_COLUMNS = 7


def _measured(input: Any) -> Array:
    if isinstance(input, np.ndarray) and hasattr(input, "mask"):  # which some of SciPy's measures heed
        raise UnsupportedError("a masked array")
    return taken(input)


def _table(array: Array, labels: Array, measures: int, count: int) -> Any:
    """On the host."""
    if dtype_of(labels).kind == "f" or count > max(math.prod(labels.shape), 4096):
        raise UnsupportedError("labels that are floats, or far apart")
    size, table_size = size_of(array.shape), (_COLUMNS, count, 1, 1)
    kept: list[Any] = []
    regions = described(labels, size, kept)
    if type(array) is not np.ndarray:
        wanted = Wanted(F64, (count, _COLUMNS), table_size)
        return on_host(run(lib.mivox_array_measure, array, size, wanted, kept, regions, measures))
    table, values = np.empty((count, _COLUMNS)), regions if array is labels else described(array, size, kept)
    arguments = values, described(table, table_size, kept), regions, measures
    call(_context.on(None), array.size > 1 << 18, lib.mivox_array_measure, *arguments)
    return table


def _labels_for(array: Array, labels: Any) -> Array:
    if not on_card(array):
        labels = on_host(labels)
        return labels if labels.shape == array.shape else np.broadcast_to(labels, array.shape)
    if type(labels) is not type(array) or (labels.shape, labels.device) != (array.shape, array.device):
        raise UnsupportedError("labels of another shape, or in another place")
    return labels


def _is_one(labels: Any, index: Any) -> bool:
    return labels is None or index is None or np.isscalar(index)


def _region(array: Array, labels: Any, index: Any) -> Array:
    """Which elements one region has."""
    if labels is None:
        return all_true(array)
    labels = _labels_for(array, labels)
    if index is None:
        return labels if dtype_of(labels) == BOOL else labels > 0
    return labels == index


def _values(array: Array, labels: Any, index: Any) -> Array:
    return array if labels is None else array[_region(array, labels, index)]


def _row(array: Array, labels: Any, index: Any, measures: int) -> Any:
    """Of one region."""
    return _table(array, _region(array, labels, index), measures, 2)[1]


def _plain(number: Any) -> Any:
    return number.get()[()] if _cuda.is_cupy(number) else number


def _reduces_itself(array: Any, labels: Any, index: Any) -> bool:
    """As in SciPy. But PyTorch lacks some types' reductions, and on a card picking out a region is slow."""
    return labels is None and _cuda.is_cupy(array) if on_card(array) else _is_one(labels, index)


def _exact_type(array: Array) -> Any:
    if (dtype := dtype_of(array)).kind != "f" and dtype.itemsize == 8:
        raise UnsupportedError("integers that a table of floats may not hold")
    return dtype


def _rows(array: Array, labels: Any, index: Any, measures: int) -> Array:
    """The table's columns first, each in the shape of `index`."""
    index = on_host(index)
    # A negative label then seems huge, so one search serves for both ends.
    is_whole = index.dtype.kind in "iu" and index.size and index.ndim
    if not is_whole or (last := int(index.astype(np.uint64).max())) >= 1 << 31:
        raise UnsupportedError("an index that is empty, negative or not of integers")
    return _table(array, taken(_labels_for(array, labels)), measures, last + 1).T[:, index]


def _sum(input: Any, labels: Any, index: Any) -> Any:
    array = _measured(input)
    if not _is_one(labels, index):
        return beside(array, _rows(array, labels, index, SUMS)[1].copy())
    if _reduces_itself(array, labels, index):
        return _plain(_values(array, labels, index).sum())
    kind, total = np.zeros(0, _exact_type(array)).sum().dtype, _row(array, labels, index, SUMS)[1]
    if kind.kind != "f" and abs(total) >= 2**53:
        raise UnsupportedError("a sum that a float does not hold")
    return total.astype(kind)


@public
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum of each region."""
    return _sum(input, labels, index)


@public
def sum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Another name for sum_labels."""
    return _sum(input, labels, index)


@public
def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean of each region."""
    array = _measured(input)
    if _reduces_itself(array, labels, index):
        values = _values(array, labels, index)
        return _plain(values.sum()) / np.float64(values.size)
    counts, sums = (_row if _is_one(labels, index) else _rows)(array, labels, index, SUMS)[:2]
    return beside(array, sums / counts)


def _variance(array: Array, labels: Any, index: Any) -> Any:
    if _is_one(labels, index) and not on_card(array):
        values = _values(array, labels, index)
        gaps = values - values.mean()
        return (gaps * gaps).sum() / np.float64(values.size)
    counts, _, squares = (_row if _is_one(labels, index) else _rows)(array, labels, index, SPREADS)[:3]
    return squares / counts


@public
def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean squared distance of the values of each region from their mean."""
    return beside(input, _variance(_measured(input), labels, index))


@public
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The root of the variance of each region."""
    return beside(input, np.sqrt(_variance(_measured(input), labels, index)))


@public
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean position in each region, weighted by the values."""
    array, index = _measured(input), on_host(index) if on_card(index) else index
    if array.ndim > 3 or np.ndim(index) > 1:
        raise UnsupportedError("more than three axes, or an index of several")
    if _is_one(labels, index):
        row = _row(array, labels, index, MOMENTS)
        return tuple(row[1 + array.ndim : 1 : -1] / row[1])
    rows = _rows(array, labels, index, MOMENTS)
    return [tuple(centre) for centre in (rows[1 + array.ndim : 1 : -1] / rows[1]).T]


def _extremes_on_card(array: Array, labels: Any, index: Any, placed: bool) -> tuple[Any, ...]:
    """Of one region."""
    count, least, most, lowest, _, highest = _row(array, labels, index, EXTREMES)[:6]
    if not count or (placed and np.isnan(most)):
        raise UnsupportedError("an empty region, or the position of NaN")
    values = np.array([most if np.isnan(most) else least, most]).astype(_exact_type(array))
    places = (lowest, highest) if placed else ()
    return *values, *(np.unravel_index(int(place), array.shape) for place in places)


def _extremes(input: Any, labels: Any, index: Any, *, placed: bool) -> tuple[Any, ...]:
    """The minima, the maxima, and with `placed` the positions of each."""
    array = _measured(input)
    if _is_one(labels, index) and on_card(array):
        return _extremes_on_card(array, labels, index, placed)
    if _is_one(labels, index):
        region = None if labels is None else _region(array, labels, index)
        values = contiguous(array).ravel() if region is None else array[region]
        places = [values.argmin(), values.argmax()]
        least, most = values[places]
        if placed and np.isnan(least):
            raise UnsupportedError("the position of NaN")
        if placed and region is not None:
            places = np.flatnonzero(region)[places].tolist()
        return least, most, *(np.unravel_index(place, array.shape) for place in places)
    rows = _rows(array, labels, index, EXTREMES)
    if rows.ndim > 2 and placed:
        raise UnsupportedError("an index of several axes")
    flat = rows[3:5].astype(np.intp)
    found = rows[1:3].astype(_exact_type(array)) if on_card(array) else array.flat[flat]
    found[:, rows[0] == 0] = 0
    values = beside(array, tuple(found))
    if not placed:
        return values
    return *values, *(list(zip(*np.unravel_index(each, array.shape), strict=True)) for each in flat)


@public
def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The minimum of each region."""
    if _reduces_itself(input, labels, index):
        return _plain(_values(_measured(input), labels, index).min())
    return _extremes(input, labels, index, placed=False)[0]


@public
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where the minimum of each region is."""
    return _extremes(input, labels, index, placed=True)[2]


@public
def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The maximum of each region."""
    if _reduces_itself(input, labels, index):
        return _plain(_values(_measured(input), labels, index).max())
    return _extremes(input, labels, index, placed=False)[1]


@public
def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where the maximum of each region is."""
    return _extremes(input, labels, index, placed=True)[3]


@public
def extrema(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The minimum and maximum of each region, and where they are."""
    return _extremes(input, labels, index, placed=True)


@public
def find_objects(input: Any, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """The slices that bound each label from 1 on, or None for one that is absent."""
    labels = _measured(input)
    if labels.ndim > 3 or dtype_of(labels).kind == "f":
        raise UnsupportedError("more than three axes, or labels that are floats")
    count = max(int(labels.max()), 0) if max_label < 1 else operator.index(max_label)
    rows = _table(labels, labels, BOXES, count + 1)[1:]
    return _native.boxes(rows.ctypes.data, len(rows), _COLUMNS, labels.ndim)
