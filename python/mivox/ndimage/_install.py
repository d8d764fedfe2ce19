"""Putting this module in SciPy's place."""

import functools
import gc
import multiprocessing
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .. import _context
from ._routes import originals, ours

_OLD_MODULES = "filters", "fourier", "interpolation", "measurements", "morphology"
_installed: list[set[tuple[int, str]]] = []  # while it is, the globals that were ours before


def _namespaces() -> list[dict[str, Any]]:
    """Those of modules, and of scripts that are none, as a spawned worker's main script is."""
    modules = [each for each in list(sys.modules.values()) if issubclass(type(each), ModuleType)]
    found = [object.__getattribute__(each, "__dict__") for each in modules]  # a lazy module stays unloaded
    found += [each.__globals__ for each in gc.get_objects() if type(each) is FunctionType]
    return list({id(members): members for members in found}.values())


def _bindings(functions: dict[str, Callable[..., Any]]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """The globals that hold one of the functions, with the key and the function's name."""
    names = {id(function): name for name, function in functions.items()}
    for members in _namespaces():
        if not str(members.get("__name__")).startswith(("scipy.ndimage._", "mivox.ndimage")):
            for key, value in list(members.items()):
                if type(value) is FunctionType and id(value) in names:
                    yield members, key, names[id(value)]


def _old_modules() -> list[dict[str, Any]]:
    """The globals of scipy.ndimage.filters and its like, which look each name up when it is asked for."""
    modules = (sys.modules.get(f"scipy.ndimage.{name}") for name in _OLD_MODULES)
    return [vars(module) for module in modules if module and "__getattr__" in vars(module)]


def _look_up(theirs: Callable[[str], Any], name: str) -> Any:
    found = theirs(name)
    return ours.get(name, found)


class _Heirloom:
    """In a process's `_config`, which multiprocessing pickles for each worker that it spawns."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (_context.on(None),)


def _inherit(settings: _context.Settings) -> _Heirloom:
    _context.configure(**settings._asdict())
    install()
    return _Heirloom()


def _config() -> dict[str, Any]:
    return vars(multiprocessing.current_process())["_config"]


def install() -> None:
    """Points scipy.ndimage's names here, also in modules that have already imported them."""
    if not (theirs := originals()):
        raise ImportError("install() takes the place of scipy.ndimage, and SciPy is not installed")
    # SciPy's testing tools look up what each function can do by the function itself.
    abilities = getattr(sys.modules.get("scipy._lib._array_api"), "xp_capabilities_table", {})
    abilities.update({ours[name]: abilities[own] for name, own in theirs.items() if own in abilities})
    if not _installed:
        _installed.append({(id(members), key) for members, key, _ in _bindings(ours)})
        _config()[__name__] = _Heirloom()
        for members in _old_modules():
            members["__getattr__"] = functools.partial(_look_up, members["__getattr__"])
    for members, key, name in _bindings(theirs):
        members[key] = ours[name]


def uninstall() -> None:
    """Undoes `install`."""
    if _installed:
        chosen, theirs = _installed.pop(), originals()
        _config().pop(__name__, None)
        for members in _old_modules():
            members["__getattr__"] = members["__getattr__"].args[0]
        for members, key, name in _bindings(ours):
            if name in theirs and (id(members), key) not in chosen:
                members[key] = theirs[name]
