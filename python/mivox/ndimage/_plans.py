"""Repeating a call without working through its arguments again, which takes longer than a small filter."""

import functools
import inspect
import math
from typing import Any, cast

import numpy as np

from ._arrays import Wanted, on_host, recording, run
from ._routes import Function, on_card

_SCALARS = {int, float, bool, str, type(None), type, range}
_NUMPYS = np.dtype, np.number
_READ_ON_HOST = {"weights", "footprint", "structure", "matrix"}
_MOST_PLANS, _MOST_ELEMENTS = 512, 512
_plans: dict[Any, Any] = {}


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


def _record(
    function: Any, key: Any, array: Any, output: Any, arguments: Any, keywords: dict[str, Any]
) -> Any:
    outer, recording.steps = recording.steps, []
    try:
        result, steps = function(array, *arguments, **keywords), recording.steps
    finally:
        recording.steps = outer
    if outer is not None:
        outer += steps
    plan, source = [], array
    for step in steps:
        if not step or step[0] is not source:
            return result
        _, source, (call, size, wanted, rest) = step
        if wanted.given is not (output if step is steps[-1] else None):
            return result
        plan.append((call, size, wanted if wanted.given is None else Wanted(*wanted[:3]), rest))
    if plan and source is result:
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        _plans[key] = plan[:-1], plan[-1]
    return result


def planned(function: Function) -> Function:
    """For a function that never looks at its first argument's elements, nor changes a result in place.

    Where it only hands that array from one call of the library to the next, those calls are kept.
    """
    names = list(inspect.signature(function).parameters)[1:]
    places = [i for i, name in enumerate(names) if name in _READ_ON_HOST]
    output_place = names.index("output") if "output" in names else len(names)

    @functools.wraps(function)
    def repeated(*given: Any, **keywords: Any) -> Any:
        if not given or not ((kind := type(array := given[0])) is np.ndarray or on_card(array)):
            return function(*given, **keywords)
        arguments = list(given[1:])
        if places and kind is not np.ndarray:
            for place in places:
                arguments[place : place + 1] = map(_fetched, arguments[place : place + 1])
            keywords.update({name: _fetched(keywords[name]) for name in _READ_ON_HOST & keywords.keys()})
        is_positional = output_place < len(arguments)
        output = arguments[output_place] if is_positional else keywords.get("output")
        output = output if type(output) is kind and (kind is np.ndarray or on_card(output)) else None
        try:
            key: Any = [function, kind, array.shape, array.dtype, *keywords]
            values = [*arguments, *keywords.values()]
            if output is not None:  # whose elements play no part
                place = output_place if is_positional else len(arguments) + list(keywords).index("output")
                key += output.shape, output.dtype
                values[place] = np.ndarray
            for value in values:
                if (own := type(value)) in _SCALARS:
                    key += own, value
                else:
                    key.append(_frozen(value))
        except LookupError:
            key = None
        if key is None:
            return function(array, *arguments, **keywords)
        if (plan := _plans.get(key := tuple(key))) is None:
            return _record(function, key, array, output, arguments, keywords)
        for call, size, wanted, rest in plan[0]:
            array = run(call, array, size, wanted, [], *rest)
        call, size, wanted, rest = plan[1]
        if output is not None:
            wanted = Wanted(wanted.dtype, wanted.shape, wanted.size, output)
        return run(call, array, size, wanted, [], *rest)

    return cast(Function, repeated)
