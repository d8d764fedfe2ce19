"""What an image's numbers stand for, as plain Python values."""

import ctypes
import os
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t
from typing import Any

from ._errors import ArgumentError
from ._library import Handle, check, encoded, lib, names_from

#: In the order of the library's enums.
CHOICES = {
    "holds": ("unstated", "values", "mask", "labels"),
    "series": ("time", "list", "echoes", "channels", "diffusion", "segments"),
    "space": ("scanner", "aligned", "talairach", "mni", "template", "unknown"),
}


class _Meaning(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("components", c_int32), *((name, c_int32) for name in CHOICES))


class _Label(ctypes.Structure):
    _fields_ = (("value", c_int64), ("name", c_char_p), ("colour", c_int32))


lib.mivox_image_meaning.restype = POINTER(_Meaning)
lib.mivox_image_label.restype = POINTER(_Label)


def meaning_of(handle: Handle) -> dict[str, Any]:
    meaning = lib.mivox_image_meaning(handle).contents
    named = {name: choices[getattr(meaning, name)] for name, choices in CHOICES.items()}
    return {"components": meaning.components, **named}


def set_meaning(handle: Handle, **changes: Any) -> None:
    """Those that are None stay as they are."""
    meaning = _Meaning.from_buffer_copy(lib.mivox_image_meaning(handle).contents)
    meaning.struct_size = ctypes.sizeof(meaning)
    for name, value in changes.items():
        if value is None:
            continue
        if name in CHOICES and value not in CHOICES[name]:
            raise ArgumentError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
        setattr(meaning, name, CHOICES[name].index(value) if name in CHOICES else value)
    check(lib.mivox_image_set_meaning(handle, byref(meaning)))


def labels_of(handle: Handle) -> dict[int, tuple[str, int]]:
    """Each label's name, and its colour as 0xRRGGBB or -1."""
    labels: dict[int, tuple[str, int]] = {}
    while label := lib.mivox_image_label(handle, c_size_t(len(labels))):
        labels[label.contents.value] = os.fsdecode(label.contents.name), label.contents.colour
    return labels


def set_labels(handle: Handle, labels: Mapping[int, tuple[str, int]]) -> None:
    for value, (name, colour) in labels.items():
        check(lib.mivox_image_set_label(handle, c_int64(value), encoded(name), colour))


def properties_of(handle: Handle) -> dict[str, str]:
    names = names_from(lambda index: lib.mivox_image_property_name(handle, index))
    return {name: os.fsdecode(lib.mivox_image_property(handle, encoded(name))) for name in names}


def set_properties(handle: Handle, properties: Mapping[str, str]) -> None:
    for name, value in properties.items():
        check(lib.mivox_image_set_property(handle, encoded(name), encoded(value)))
