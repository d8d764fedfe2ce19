"""Keyword arguments, as the library's named parameters."""

import numbers
import os
from collections.abc import Mapping, Sequence
from ctypes import byref
from typing import Any, TypeAlias

import numpy as np

from ._arrays import TYPE_NAMES, TYPES, is_lazy
from ._context import Settings
from ._errors import ArgumentError
from ._image import Image, as_image
from ._library import Handle, check, encoded, handle_type, lib

#: Voxels as a number, a length such as "1.5mm", or either for each axis of the array.
Lengths: TypeAlias = float | str | Sequence[float | str]

_ZEROS = ("0", "0.0")
_OptionsHandle = handle_type("mivox_options_destroy")


class Held:
    """A value of the library's other than an image, which an option can hold."""

    def _set(self, given: Handle, name: bytes) -> None:
        raise NotImplementedError


Value: TypeAlias = str | Image | Held


def is_list(value: Any) -> bool:
    """Whether it is a sequence of numbers or texts, and not the rows of an image."""
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, tuple | list) and not any(
        isinstance(v, tuple | list | np.ndarray) for v in value
    )


def text(value: Any) -> str | None:
    """A value as it is written on the command line, or None if it is no simple value."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    if isinstance(value, float | numbers.Real):
        return repr(float(value))
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if getattr(value, "shape", None) == ():
        return text(value.item())
    return ",".join(map(_part, value)) if is_list(value) else None


def _part(value: Any) -> str:
    if (written := text(value)) is None:
        raise TypeError(f"a number or a text is needed, not {type(value).__name__}")
    return written


def per_axis(value: Any, separator: str = "x") -> Any:
    """Turns a sequence in the array's axis order into text, which has x first."""
    return separator.join(map(_part, value[::-1])) if is_list(value) else value


def lengths(name: str, value: Any) -> Any:
    if not is_list(value):
        return value
    parts = [_part(part) for part in value]
    if len(parts) == 4 and parts[0] in _ZEROS:  # a series is filtered volume by volume
        del parts[0]
    if not 2 <= len(parts) <= 3:
        raise ArgumentError(f"{name} needs one length, or one for each spatial axis, not {value!r}")
    bare = [part for part in parts if not part.lower().endswith("m")]
    if len(bare) < len(parts):
        if any(part not in _ZEROS for part in bare):
            raise ArgumentError(f"{name} must have a unit on every length or on none, unlike {value!r}")
        parts = ["0mm" if part in bare else part for part in parts]
    return per_axis(parts)


def type_name(value: Any) -> Any:
    """mivox's name for a type. A text is left as it is, since to NumPy "u8" is eight bytes."""
    if value is None or value in TYPE_NAMES:
        return value
    try:
        return TYPE_NAMES[TYPES[np.dtype(value)]]
    except (TypeError, KeyError):
        raise ArgumentError(
            f"type must be one of {', '.join(TYPE_NAMES)} or its dtype, not {value!r}"
        ) from None


def resolved(values: Mapping[str, Any], settings: Settings) -> dict[str, Value]:
    """Each value as a text or an Image, under the library's name for it. None is left out."""
    result: dict[str, Value] = {}
    for name, value in values.items():
        if value is None:
            continue
        key = name.rstrip("_").replace("_", "-")
        if isinstance(value, Held):
            result[key] = value
            continue
        if is_lazy(value):
            raise TypeError(f"{name} cannot be a Dask array: compute() it first")
        written = text(value)
        if written is None and not isinstance(value, list | tuple) and not hasattr(value, "shape"):
            raise TypeError(f"{name} cannot be of type {type(value).__name__}")
        result[key] = as_image(value, settings) if written is None else written
    return result


def handle_of(values: Mapping[str, Value]) -> Handle:
    handle = _OptionsHandle()
    check(lib.mivox_options_create(byref(handle)))
    for name, value in values.items():
        if isinstance(value, str):
            check(lib.mivox_options_set(handle, encoded(name), encoded(value)))
        elif isinstance(value, Held):
            value._set(handle, encoded(name))
        else:
            check(lib.mivox_options_set_image(handle, encoded(name), value._handle))
    return handle


def options(settings: Settings, /, **values: Any) -> Handle:
    return handle_of(resolved(values, settings))
