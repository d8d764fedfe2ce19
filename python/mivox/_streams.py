"""Calls that are queued on CuPy's or PyTorch's current stream, into results that those libraries own.

Each line here is on the path of every such call, which should cost little more than the launch of a kernel.
"""

import functools
import sys
from collections.abc import Callable
from ctypes import addressof
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _context, _cuda, _geometry, _native
from ._arrays import DTYPES, TYPES
from ._context import Settings
from ._errors import UnsupportedError

_BOOL = np.dtype(bool)


class CuPy:
    def __init__(self, module: Any) -> None:
        self._module = module
        self._stream, self._current = module.cuda.get_current_stream, module.cuda.runtime.getDevice
        self.numbers: dict[Any, int] = {**TYPES, _BOOL: 0}  # each voxel type's, by the library's dtype
        self.boolean: Any = _BOOL

    def card(self, array: Any) -> int:
        """Negative if it is on none."""
        return array.data.device_id

    def take(self, array: Any, card: int) -> tuple[Any, int, int]:
        """The array or a contiguous copy, its address, and the stream."""
        if not array.flags.c_contiguous:
            with array.device:
                array = array.copy()
        return array, array.data.ptr, self._stream(card).ptr

    def empty(self, model: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[Any, int]:
        """An array beside the model, and its address."""
        if model.data.device_id == self._current():
            array = self._module.ndarray(shape, dtype)
        else:
            with model.device:
                array = self._module.ndarray(shape, dtype)
        return array, array.data.ptr


class Torch(CuPy):
    def __init__(self, module: Any) -> None:
        # The public way to the stream takes longer than a launch.
        self._module, self._stream = module, module._C._cuda_getCurrentRawStream
        names = (dtype.name for dtype in (*DTYPES, _BOOL, np.dtype("i8"), np.dtype("u8")))
        self._dtypes = {np.dtype(name): getattr(module, name) for name in names if hasattr(module, name)}
        self.numbers = {own: TYPES[dtype] for dtype, own in self._dtypes.items() if dtype in TYPES}
        self.numbers[module.bool], self.boolean = 0, module.bool

    def card(self, array: Any) -> int:
        return array.get_device() if array.is_cuda else -1

    def take(self, array: Any, card: int) -> tuple[Any, int, int]:
        if array.requires_grad:
            raise RuntimeError(_cuda.NO_GRADIENTS)
        if array.is_neg() or not array.is_contiguous():
            array = array.resolve_neg().contiguous()
        return array, array.data_ptr(), self._stream(card)

    def empty(self, model: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[Any, int]:
        array = self._module.empty(*shape, dtype=self._dtypes[dtype], device=model.device)
        return array, array.data_ptr()


def library_of(array: Any) -> CuPy | None:
    """None for a kind of array that is never on a CUDA card."""
    return _library_of(array.__class__)


@functools.lru_cache(maxsize=64)
def _library_of(kind: type) -> CuPy | None:
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and issubclass(kind, cupy.ndarray) and not cupy.cuda.runtime.is_hip:
        return CuPy(cupy)
    if torch and issubclass(kind, torch.Tensor) and torch.version.cuda:
        return Torch(torch)
    return None


@functools.lru_cache(maxsize=64)
def on_card(settings: Settings, card: int) -> Settings | None:
    """The settings for queueing there, or None if they name another device."""
    is_there = card >= 0 and settings.device in ("auto", "cuda", f"cuda:{card}")
    return Settings(f"cuda:{card}", *settings[1:]) if is_there else None


def call(settings: Settings, function: Callable[..., int], *arguments: Any) -> None:
    """As `_context.call`, with the settings of `on_card`, for a function that seldom waits."""
    context = _context.borrow(settings)
    try:
        context.run(function, (context.handle, *arguments), True, True)
    finally:
        _context.give_back(settings, context)


def paired_step(library: CuPy, operator: str, parameter: str, array: Any, second: Any) -> Any:
    """For `run`, in place of a pipeline that one call would make and drop. None if `second` needs a copy."""
    number, card = library.numbers.get(second.dtype), library.card(second)
    if number is None or card != library.card(array) or card < 0 or not 2 <= second.ndim <= 4:
        return None
    second, address, _ = library.take(second, card)
    if address % _cuda.ALIGNMENT:
        return None
    geometry = _geometry.bare(second.shape)
    is_boolean = second.dtype == library.boolean
    return operator, parameter, addressof(geometry), address, number, is_boolean, (second, geometry)


def run(
    library: CuPy, settings: Settings, steps: Any, array: Any, spacing: ArrayLike | None, casts: bool
) -> Any:
    """The result of a pipeline's address or a `paired_step`, or None if it cannot be queued.

    Unless it `casts`, a mask stays boolean.
    """
    card = library.card(array)
    if (there := on_card(settings, card)) is None:
        return None
    geometry = _geometry.bare(array.shape) if spacing is None else _geometry.spaced(array.shape, spacing)
    if (number := library.numbers.get(array.dtype)) is None:
        array = _cuda.widened(array)
        if (number := library.numbers.get(array.dtype)) is None:
            raise TypeError(f"voxels on a GPU cannot be of type {array.dtype}")
    is_boolean = not number and array.dtype == library.boolean
    array, address, stream = library.take(array, card)
    result = None

    def allocate(shape: tuple[int, ...], number: int, is_mask: int) -> int:
        nonlocal result
        stays_boolean = is_boolean and is_mask and not number and not casts
        result, address = library.empty(array, shape, _BOOL if stays_boolean else DTYPES[number])
        return address

    context = _context.borrow(there)
    try:
        places = context.address, steps, addressof(geometry), address, stream, number, is_boolean, allocate
        context.run(_native.queue, places, True, True)
    except UnsupportedError:
        if result is not None or there.strict:
            raise
    finally:
        _context.give_back(there, context)
    return result
