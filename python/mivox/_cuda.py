"""PyTorch's tensors, CuPy's arrays and others of their kind, in and out through DLPack."""

import contextlib
import ctypes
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
_DEFAULT_STREAM = 1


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


def _on_its_card(array: Any) -> Any:
    """Both libraries work on their current card, and order that card's current stream."""
    if is_torch(array):
        return sys.modules["torch"].cuda.device(array.device)
    return array.device if is_cupy(array) else contextlib.nullcontext()


def _tidy(array: Any) -> Any:
    """Has the array's own library make it contiguous and of a voxel type, where it is."""
    name = str(array.dtype).rpartition(".")[2]
    wanted = {"float16": "float32", "bfloat16": "float32"}.get(name)
    if name in ("int64", "uint64"):
        wanted = type_for_range(int(array.min()), int(array.max()))
    if is_torch(array):
        return (array.to(getattr(sys.modules["torch"], wanted)) if wanted else array).contiguous()
    return array.astype(wanted or array.dtype, order="C", copy=False) if is_cupy(array) else array


def on_host(array: Any) -> Any:
    """What NumPy can take, from an array of any library."""
    if is_torch(array):
        array = array.cpu()
        return (array.float() if str(array.dtype) == "torch.bfloat16" else array).numpy()
    return array.get() if is_cupy(array) else array


def wrap(array: Any, geometry: Geometry, settings: Settings, handle: Handle) -> bool:
    """Fills `handle` with an image over a CUDA array. False if this build has no kernels for the card."""
    # The producer makes the default stream wait for its own work, and mivox waits for that stream.
    with _on_its_card(array):
        capsule = _tidy(array).__dlpack__(stream=_DEFAULT_STREAM)
    address, code, bits, contiguous = _native.inspect_capsule(capsule)
    if (code, bits) not in _TYPES:
        raise TypeError(f"voxels on a GPU cannot be of type {array.dtype}")
    if not contiguous:
        raise TypeError("this array must be made contiguous first")
    context = _context.borrow(settings)
    try:
        places = ctypes.addressof(geometry), address, capsule, ctypes.addressof(handle)
        context.call(_native.wrap, context.address, _TYPES[code, bits], *places)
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
