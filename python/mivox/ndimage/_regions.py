"""Measures of labelled regions."""

from ctypes import c_void_p
from typing import Any

import numpy as np

from .. import _context
from .._errors import UnsupportedError
from .._library import lib
from ._arrays import Array, address_of, call, described, size_of, taken
from ._routes import public

SUMS, SPREADS, MOMENTS, EXTREMES, BOXES = range(5)
_COLUMNS = 7


def _host_array(values: Any) -> Array:
    array = taken(values)
    if type(array) is not np.ndarray:
        raise UnsupportedError("regions are measured on the host")
    return array


def _table(array: Array, labels: Array, measures: int, count: int) -> Array:
    if labels.dtype.kind == "f" or count > max(labels.size, 4096):
        raise UnsupportedError("labels that are floats, or far apart")
    table, size = np.empty((count, _COLUMNS)), size_of(array.shape)
    kept: list[Any] = []
    arrays = described(array, size, kept), described(labels, size, kept)
    arguments = *arrays, measures, count, c_void_p(address_of(table))
    call(_context.on(None), array.size > 1 << 18, lib.mivox_array_measure, *arguments)
    return table


def _is_one(labels: Any, index: Any) -> bool:
    return labels is None or index is None or np.isscalar(index)


def _region(array: Array, labels: Any, index: Any) -> Array:
    """Which elements one region has."""
    labels = np.broadcast_to(np.asarray(labels), array.shape)
    return labels > 0 if index is None else labels == index


def _values(input: Any, labels: Any, index: Any) -> Array:
    array = _host_array(input)
    return array if labels is None else array[_region(array, labels, index)]


def _rows(array: Array, labels: Any, index: Any, measures: int) -> Array:
    """The table's columns first, each in the shape of `index`."""
    index = np.asarray(index)
    if index.dtype.kind not in "iu" or not index.size or not index.ndim or index.min() < 0:
        raise UnsupportedError("an index that is empty, negative or not of integers")
    labels = _host_array(labels)
    labels = labels if labels.shape == array.shape else np.broadcast_to(labels, array.shape)
    return _table(array, labels, measures, int(index.max()) + 1).T[:, index]


def _sum(input: Any, labels: Any, index: Any) -> Any:
    if _is_one(labels, index):
        return _values(input, labels, index).sum()
    return _rows(_host_array(input), labels, index, SUMS)[1].copy()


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
    if _is_one(labels, index):
        values = _values(input, labels, index)
        return values.sum() / np.float64(values.size)
    counts, sums = _rows(_host_array(input), labels, index, SUMS)[:2]
    return sums / counts


def _variance(input: Any, labels: Any, index: Any) -> Any:
    if _is_one(labels, index):
        values = _values(input, labels, index)
        gaps = values - values.mean()
        return (gaps * gaps).sum() / np.float64(values.size)
    counts, _, squares = _rows(_host_array(input), labels, index, SPREADS)[:3]
    return squares / counts


@public
def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean squared distance of the values of each region from their mean."""
    return _variance(input, labels, index)


@public
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The root of the variance of each region."""
    return np.sqrt(_variance(input, labels, index))


@public
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean position in each region, weighted by the values."""
    array = _host_array(input)
    if array.ndim > 3 or np.ndim(index) > 1:
        raise UnsupportedError("more than three axes, or an index of several")
    if _is_one(labels, index):
        region = np.ones(array.shape, bool) if labels is None else _region(array, labels, index)
        row = _table(array, region, MOMENTS, 2)[1]
        return tuple(row[1 + array.ndim : 1 : -1] / row[1])
    rows = _rows(array, labels, index, MOMENTS)
    return [tuple(centre) for centre in (rows[1 + array.ndim : 1 : -1] / rows[1]).T]


def _extremes(input: Any, labels: Any, index: Any, *, placed: bool) -> tuple[Any, ...]:
    """The minima, the maxima, and with `placed` the positions of each."""
    array = _host_array(input)
    if _is_one(labels, index):
        region = None if labels is None else _region(array, labels, index)
        values = array.ravel() if region is None else array[region]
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
    found = array.flat[flat]
    found[:, rows[0] == 0] = 0
    if not placed:
        return tuple(found)
    return *found, *(list(zip(*np.unravel_index(each, array.shape), strict=True)) for each in flat)


@public
def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The minimum of each region."""
    if _is_one(labels, index):
        return _values(input, labels, index).min()
    return _extremes(input, labels, index, placed=False)[0]


@public
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where the minimum of each region is."""
    return _extremes(input, labels, index, placed=True)[2]


@public
def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The maximum of each region."""
    if _is_one(labels, index):
        return _values(input, labels, index).max()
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
    labels = _host_array(input)
    if labels.ndim > 3 or labels.dtype.kind == "f":
        raise UnsupportedError("more than three axes, or labels that are floats")
    count, axes = max(int(labels.max()), 0) if max_label < 1 else max_label, range(labels.ndim, 0, -1)
    rows = _table(labels, labels, BOXES, int(count) + 1)[1:].astype(np.intp).tolist()
    return [tuple([slice(row[axis], row[axis + 3] + 1) for axis in axes]) if row[0] else None for row in rows]
