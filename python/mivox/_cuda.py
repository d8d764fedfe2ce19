"""PyTorch's tensors, CuPy's arrays and others of their kind, in and out through DLPack."""

import contextlib
import ctypes
import functools
import sys
from typing import Any

import numpy as np

from . import _context, _native
from ._arrays import TYPES, type_for_range
from ._context import Settings
from ._errors import UnsupportedError
from ._library import Geometry, Handle

DL_CPU, DL_CUDA, DL_CUDA_MANAGED = 1, 2, 13
# By DLPack's type code and bits. Code 6 is boolean.
_TYPES = {("iuf".index(dtype.kind), 8 * dtype.itemsize): number for dtype, number in TYPES.items()}
_TYPES[6, 8] = TYPES[np.dtype("u1")]
_NO_STREAM, _DEFAULT_STREAM = -1, 1
ALIGNMENT = 256
NO_GRADIENTS = "mivox gives no gradients: detach() the tensor first"


def is_torch(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def card_of(array: Any) -> int | None:
    """Which CUDA device holds the array, if any."""
    if type(array) is np.ndarray or not hasattr(array, "__dlpack_device__"):
        return None
    if is_torch(array) and not sys.modules["torch"].version.hip:  # its DLPack method is slow
        return array.get_device() if array.is_cuda else None
    kind, card = array.__dlpack_device__()
    return card if kind in (DL_CUDA, DL_CUDA_MANAGED) else None


@functools.cache
def _name_of(dtype: Any) -> str:
    return str(dtype).rpartition(".")[2]


def widened(array: Any) -> Any:
    """An array of PyTorch or CuPy, converted if a voxel type stands in for its own."""
    name = _name_of(array.dtype)
    if name not in ("int64", "uint64", "float16", "bfloat16"):
        return array
    with contextlib.nullcontext() if is_torch(array) else array.device:
        wider = "float32" if "float" in name else type_for_range(int(array.min()), int(array.max()))
        return array.to(getattr(sys.modules["torch"], wider)) if is_torch(array) else array.astype(wider, "C")


def _export(array: Any) -> tuple[Any, int]:
    """A capsule, and the stream that fills it. For PyTorch and CuPy it needs no further copy.

    Taking the library's own stream is several times quicker than having it order another.
    """
    if is_torch(array):
        torch = sys.modules["torch"]
        if array.requires_grad:
            raise RuntimeError(NO_GRADIENTS)
        array = widened(array).resolve_neg().contiguous()
        capsule = torch.utils.dlpack.to_dlpack(array.clone() if array.data_ptr() % ALIGNMENT else array)
        return capsule, torch.cuda.current_stream(array.get_device()).cuda_stream
    if is_cupy(array):
        with array.device:
            array = widened(array)
            array = array if array.flags.c_contiguous and not array.data.ptr % ALIGNMENT else array.copy()
            return array.__dlpack__(stream=_NO_STREAM), sys.modules["cupy"].cuda.get_current_stream().ptr
    return array.__dlpack__(stream=_DEFAULT_STREAM), _DEFAULT_STREAM


def on_host(array: Any) -> Any:
    """What NumPy can take, from an array of any library."""
    if is_torch(array):
        array = array.cpu()
        return (array.float() if str(array.dtype) == "torch.bfloat16" else array).numpy()
    return array.get() if is_cupy(array) else array


def wrap(array: Any, geometry: Geometry, settings: Settings, handle: Handle, is_queued: bool) -> bool:
    """Fills `handle` with an image over a CUDA array. False if this build has no kernels for the card."""
    capsule, stream = _export(array)
    address, code, bits, contiguous = _native.inspect_capsule(capsule)
    if (code, bits) not in _TYPES:
        raise TypeError(f"voxels on a GPU cannot be of type {array.dtype}")
    if not contiguous:
        raise TypeError("this array must be made contiguous first")
    context = _context.borrow(settings)
    try:
        places = ctypes.addressof(geometry), address, stream, capsule, ctypes.addressof(handle), is_queued
        context.call(_native.wrap, context.address, _TYPES[code, bits], *places, interruptible=False)
    except UnsupportedError:
        if settings.strict:
            raise
        return False
    finally:
        _context.give_back(settings, context)
    return True


def like(model: Any, image: Any) -> Any:
    """An Image as an array of the model's library, on the model's device."""
    shared = image.device == f"cuda:{card_of(model)}"
    if is_torch(model):
        torch = sys.modules["torch"]
        if shared:
            return torch.from_dlpack(image.__dlpack__())  # a capsule spares it the ordering of streams
        return torch.from_numpy(image._array(True)).to(model.device)
    if is_cupy(model):
        with model.device:
            return (
                sys.modules["cupy"].from_dlpack(image)
                if shared
                else sys.modules["cupy"].asarray(image._array())
            )
    if not hasattr(model, "__array_namespace__"):
        return image
    space = model.__array_namespace__()
    return space.from_dlpack(image) if shared else space.asarray(image._array(), device=model.device)
