"""NumPy arrays, as the library needs them and as it gives them."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError

TYPE_NAMES = ("u8", "i8", "u16", "i16", "u32", "i32", "f32", "f64")
DTYPES = tuple(np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in TYPE_NAMES)
TYPES = {dtype: number for number, dtype in enumerate(DTYPES)}


def type_for_range(low: int, high: int) -> str:
    """The type that stands in for 64-bit integers, as when they are read from a file."""
    if low >= -(2**31) and high < 2**31:
        return "int32"
    if low >= 0 and high < 2**32:
        return "uint32"
    if max(-low, high) <= 2**53:
        return "float64"
    raise DataError("the array holds integers beyond 2^53, which no voxel type holds exactly")


def voxel_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that holds these values. For 64-bit integers that is int32, if they fit."""
    wider = {"b1": "u1", "f2": "f4", "i8": "i4", "u8": "i4"}.get(dtype.str[1:])
    result = np.dtype(wider) if wider else dtype.newbyteorder("=")
    if result not in TYPES:
        raise TypeError(f"voxels are booleans, integers or floats of up to 64 bits, not {dtype}")
    return result


def is_boolean(voxels: Any) -> bool:
    """Of an array of any library."""
    dtype = getattr(voxels, "dtype", None)
    return dtype.kind == "b" if isinstance(dtype, np.dtype) else str(dtype).endswith("bool")


def is_lazy(voxels: Any) -> bool:
    return hasattr(voxels, "__dask_graph__") and voxels.__dask_graph__() is not None


def plain(voxels: Any) -> NDArray[Any]:
    """An aligned, contiguous array of a voxel type. It is a copy only if it must be."""
    if type(voxels) is np.ndarray:
        array = voxels
    elif hasattr(voxels, "mask") and hasattr(voxels, "filled"):
        raise TypeError("mivox would not see a masked array's mask: call its filled() first")
    elif isinstance(voxels, str | bytes) or hasattr(voxels, "__fspath__"):
        raise TypeError(f"this needs an image or an array: read {voxels!r} with mivox.read first")
    elif hasattr(voxels, "__dlpack__") and not hasattr(voxels, "__array__"):
        array = np.from_dlpack(voxels)
    else:
        array = np.asarray(voxels)
    flags = array.flags
    if array.dtype in TYPES and flags.c_contiguous and flags.aligned:
        return array
    dtype = voxel_type(array.dtype)
    if array.dtype.kind == "b":
        return np.require(array, requirements="C").view(dtype)
    if array.dtype.kind in "iu" and array.itemsize == 8 and array.size:
        dtype = np.dtype(type_for_range(int(array.min()), int(array.max())))
    return np.array(array, dtype, order="C")


class _Memory:
    __slots__ = ("__array_interface__", "owner")
    __array_interface__: dict[str, Any]
    owner: object


def array_over(
    address: ctypes.c_void_p, shape: tuple[int, ...], typestr: str, owner: object, writable: bool
) -> NDArray[Any]:
    """An array over the library's memory, which keeps `owner` alive."""
    if not address or 0 in shape:
        return np.empty(shape, typestr)
    memory = _Memory()
    memory.owner = owner
    memory.__array_interface__ = {
        "version": 3,
        "shape": shape,
        "typestr": typestr,
        "data": (address.value, not writable),
    }
    return np.asarray(memory)
