"""Repeating a call without working through its arguments again, which takes longer than a small filter."""

import functools
import inspect
import math
from typing import Any, cast

import numpy as np

from ._arrays import on_host, recording, run
from ._routes import Function, on_card, plans

_SCALARS = {int, float, bool, str, type(None), type, range}
_NUMPYS = np.dtype, np.number
_READ_ON_HOST = {"weights", "footprint", "structure", "matrix"}
_MOST_PLANS, _MOST_ELEMENTS = 512, 512


def _frozen(value: Any) -> Any:
    """Equal only for arguments that mean the same. 1 and 1.0 may not."""
    kind = type(value)
    if kind in _SCALARS or isinstance(value, _NUMPYS):
        return kind, value
    if kind is tuple or kind is list:
        return kind, *map(_frozen, value)
    if kind is np.ndarray and value.size <= _MOST_ELEMENTS and value.dtype.kind in "biuf":
        return value.dtype, value.shape, value.tobytes()
    raise LookupError


def _fetched(value: Any) -> Any:
    return (
        on_host(value)
        if value is not None and on_card(value) and math.prod(value.shape) <= _MOST_ELEMENTS
        else value
    )


def _record(function: Any, key: Any, array: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    outer, recording.steps = recording.steps, []
    try:
        result, steps = function(array, *arguments, **keywords), recording.steps
    finally:
        recording.steps = outer
    if outer is not None:
        outer += steps
    if steps and all(steps):
        inputs, results, calls = zip(*steps, strict=True)
        if list(map(id, (*inputs, result))) == list(map(id, (array, *results))):
            if len(plans) >= _MOST_PLANS:
                plans.clear()
            plans[key] = calls
    return result


def planned(function: Function) -> Function:
    """For a function that never looks at its first argument's elements, nor changes a result in place.

    Where it only hands that array from one call of the library to the next, those calls are kept.
    """
    places = [
        i for i, name in enumerate(list(inspect.signature(function).parameters)[1:]) if name in _READ_ON_HOST
    ]

    @functools.wraps(function)
    def repeated(*given: Any, **keywords: Any) -> Any:
        if not given or not (type(array := given[0]) is np.ndarray or on_card(array)):
            return function(*given, **keywords)
        arguments = list(given[1:])
        if places and type(array) is not np.ndarray:
            for place in places:
                arguments[place : place + 1] = map(_fetched, arguments[place : place + 1])
            keywords.update({name: _fetched(keywords[name]) for name in _READ_ON_HOST & keywords.keys()})
        try:
            key = (
                function,
                type(array),
                array.shape,
                array.dtype,
                *keywords,
                *map(_frozen, (*arguments, *keywords.values())),
            )
        except LookupError:
            key = None
        if key is None:
            return function(array, *arguments, **keywords)
        if (calls := plans.get(key)) is None:
            return _record(function, key, array, arguments, keywords)
        for call, size, wanted, rest in calls:
            array = run(call, array, size, wanted, [], *rest)
        return array

    return cast(Function, repeated)
