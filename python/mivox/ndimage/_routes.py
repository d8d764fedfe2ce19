"""Who answers a call, mivox or SciPy."""

import collections
import functools
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .. import _cuda, _streams
from .._errors import DataError, Error, UnsupportedError

Function = TypeVar("Function", bound=Callable[..., Any])

# SciPy gets wrong arguments too, so that the error is its own to the letter.
_WRONG = (ValueError, TypeError, RuntimeError, IndexError, OverflowError)
ours: dict[str, Callable[..., Any]] = {}
_theirs: dict[str, Callable[..., Any]] = {}
_tallies: dict[int, collections.Counter[tuple[str, str, str]]] = {}  # one a thread, so none needs a lock


class Route(NamedTuple):
    function: str
    library: str  # "mivox" or "scipy"
    reason: str  # why SciPy had the calls
    calls: int


def routes(*, reset: bool = False) -> list[Route]:
    """How many calls of each function mivox and SciPy have answered, and why SciPy had those it had."""
    total: collections.Counter[tuple[str, str, str]] = collections.Counter()
    for thread in list(_tallies):
        total.update(dict(_tallies.pop(thread, {}) if reset else _tallies.get(thread, {})))
    return [Route(*key, calls) for key, calls in sorted(total.items())]


def _note(*key: str) -> None:
    thread = threading.get_ident()
    (_tallies.get(thread) or _tallies.setdefault(thread, collections.Counter()))[key] += 1  # type: ignore[index]


def originals() -> dict[str, Callable[..., Any]]:
    """SciPy's own functions, or none if it is not installed."""
    if not _theirs:
        try:
            module = importlib.import_module("scipy.ndimage")
        except ImportError:
            return {}
        _theirs.update({name: getattr(module, name) for name in ours if hasattr(module, name)})
    return _theirs


def _moved(value: Any, move: Callable[[Any], Any]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_moved(each, move) for each in value)
    return move(value)


def _sent(model: Any, value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if _cuda.is_torch(model):
        return sys.modules["torch"].from_numpy(np.array(value, order="C")).to(model.device)
    with model.device:
        return sys.modules["cupy"].asarray(value)


def beside(model: Any, result: Any) -> Any:
    """The result, with its NumPy arrays moved to the model's card if that is on one."""
    return _moved(result, functools.partial(_sent, model)) if on_card(model) else result


def _through_host(function: Callable[..., Any], model: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """Calls a function on copies of arrays that are on a card, and puts its results there."""
    copies: list[tuple[Any, Any, Any]] = []

    def fetch(value: Any) -> Any:
        if _cuda.card_of(value) is None:
            return value
        copy = _cuda.on_host(value)
        copies.append((value, copy, copy.tobytes()))
        return copy

    result = function(
        *_moved(arguments, fetch), **{key: _moved(value, fetch) for key, value in keywords.items()}
    )
    for array, copy, before in copies:
        if copy.tobytes() != before:
            array[...] = _sent(model, copy)
    given = {id(copy): array for array, copy, _ in copies}
    return _moved(result, lambda value: given[id(value)] if id(value) in given else _sent(model, value))


def on_card(array: Any) -> bool:
    library = type(array) is not np.ndarray and _streams.library_of(array)
    return library.card(array) >= 0 if library else False


def public(function: Function) -> Function:
    """Makes a function one of scipy.ndimage's names. It raises UnsupportedError to leave a call to SciPy."""
    name = function.__name__

    @functools.wraps(function)
    def routed(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = function(*arguments, **keywords)
        except _WRONG as error:
            if isinstance(error, Error) and not isinstance(error, UnsupportedError | DataError):
                raise
            first = arguments[0] if arguments else keywords.get("input")
            if on_card(first):
                return _through_host(routed, first, arguments, keywords)
            declined = isinstance(error, Error)
            if name not in originals():
                if declined:
                    raise UnsupportedError(
                        f"this call of {name} needs SciPy, which is missing or too old: {error}"
                    ) from None
                raise
            _note(name, "scipy", str(error) if declined else "SciPy judges these arguments")
        else:
            _note(name, "mivox", "")
            return result
        return _theirs[name](*arguments, **keywords)

    routed.__module__ = __package__
    ours[name] = routed
    return cast(Function, routed)
