"""libmivox through ctypes, which releases the GIL in each call.

Arguments are not declared. So pass a pointer as a ctypes object and never as an int, and wrap any number
that is not a C int in its own type.
"""

import ctypes
import os
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from typing import Any, TypeAlias

from . import _native
from ._errors import ArgumentError, failure

Path: TypeAlias = str | bytes | os.PathLike[Any]
PLAIN, JSON = 0, 1

lib = ctypes.CDLL(_native.__file__)  # which links the library, and knows where it is


class Geometry(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dimensions", c_int32),
        ("spacing_known", c_int32),
        ("size", c_int64 * 4),
        ("spacing", c_double * 4),
        ("origin", c_double * 3),
        ("direction", c_double * 9),
    )


for _name in ("error_message", "version", "image_device", "image_property", "image_property_name"):
    getattr(lib, "mivox_" + _name).restype = c_char_p
lib.mivox_image_geometry.restype = POINTER(Geometry)


class Handle(c_void_p):
    """A pointer that a call fills in, and that is released with this object."""

    release: Any

    def __del__(self) -> None:
        self.release(self)

    def __reduce__(self) -> Any:
        raise TypeError("of mivox's objects, only images, transforms and pipelines can be pickled")


def handle_type(release: str) -> type[Handle]:
    return type("Handle", (Handle,), {"release": getattr(lib, release)})


Allocation = handle_type("mivox_free")


def check(status: int) -> None:
    if status:
        raise failure(status, lib.mivox_error_message())


def encoded(text: Path) -> bytes:
    result = os.fsencode(text)
    if b"\0" in result:
        raise ArgumentError(f"{text!r} holds a null character")
    return result


def path_list(paths: Iterable[Path]) -> tuple[Any, c_size_t]:
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError("give a list of inputs, even if there is only one")
    names = [encoded(path) for path in paths]
    return (c_char_p * len(names))(*names), c_size_t(len(names))


def text_of(allocation: Handle) -> str:
    return ctypes.string_at(allocation).decode(errors="replace")


def names_from(function: Callable[[int], bytes | None]) -> tuple[str, ...]:
    """What a function gives for 0, 1, 2 and so on, until it gives NULL."""
    names: list[str] = []
    while name := function(len(names)):
        names.append(os.fsdecode(name))
    return tuple(names)
