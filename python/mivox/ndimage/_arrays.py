"""Arrays of NumPy, CuPy and PyTorch, and their way into the library's calls on arrays."""

import functools
import math
import struct
import sys
import threading
from collections.abc import Callable
from ctypes import addressof, byref, c_char, c_void_p
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _context, _cuda, _streams
from .._arrays import TYPES as VOXEL_TYPES
from .._arrays import array_over
from .._errors import UnsupportedError
from .._image import Image
from .._library import check, lib
from ._routes import on_card

#: NumPy's, or on a card CuPy's or PyTorch's.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]
Size: TypeAlias = tuple[int, ...]  # x, y, z and volumes

BOOL, U8, I32, F32, F64 = (np.dtype(name) for name in ("bool", "u1", "i4", "f4", "f8"))
TYPES = {**VOXEL_TYPES, BOOL: 0, np.dtype("i8"): 8, np.dtype("u8"): 9}
_ARRAY = struct.Struct("PP5qPP")  # a mivox_array
_Result = c_char * _ARRAY.size
# From here on a result takes the library's memory, which is reused, and Ctrl-C can stop the call.
_LARGE_BYTES = 1 << 20
_WORTH_GATHERING = 1 << 16  # elements


class _Recording(threading.local):
    #: While a plan is made: each call's input, result and arguments, or None for what cannot be repeated.
    steps: list[Any] | None = None


recording = _Recording()


@functools.cache
def _torch_dtype(dtype: Any) -> DType:
    return np.dtype(str(dtype).rpartition(".")[2])


def dtype_of(array: Array) -> DType:
    dtype = array.dtype
    return dtype if isinstance(dtype, np.dtype) else _torch_dtype(dtype)


def _own_dtype(array: Array, dtype: DType) -> Any:
    return getattr(sys.modules["torch"], dtype.name) if _cuda.is_torch(array) else dtype


def as_type(array: Array, dtype: DType) -> Array:
    """As NumPy converts, and without a copy where it has that type."""
    return array.to(_own_dtype(array, dtype)) if _cuda.is_torch(array) else array.astype(dtype, copy=False)


def transposed(array: Array, order: tuple[int, ...]) -> Array:
    if _cuda.is_torch(array):
        return array.permute(order).contiguous()
    return _gathered(array.transpose(order)) if type(array) is np.ndarray else array.transpose(order).copy()


def on_host(values: Any, dtype: Any = None) -> Any:
    """A small argument, such as weights."""
    is_plain = type(values) in (np.ndarray, list, tuple)
    array = np.asarray(values if is_plain or not on_card(values) else _cuda.on_host(values))
    if array.dtype.kind == "c":
        raise UnsupportedError("complex numbers")
    return array if dtype is None else array.astype(dtype, copy=False)


def taken(values: Any) -> Array:
    """An input, which has elements of a type that the library knows."""
    array = values if type(values) is np.ndarray or on_card(values) else np.asarray(values)
    dtype = dtype_of(array)
    if dtype not in TYPES:
        if dtype.isnative or dtype.newbyteorder("=") not in TYPES:
            raise UnsupportedError(f"the type {dtype}")
        array = array.astype(dtype.newbyteorder("="))
    if not array.ndim or 0 in array.shape:
        raise UnsupportedError("an array that is empty or has no axes")
    return array


def truths(array: Array) -> Array:
    """One byte an element, which is zero for false."""
    return array if dtype_of(array) in (BOOL, U8) else array != 0


def all_true(model: Array) -> Array:
    """Booleans of the model's shape, in the same place."""
    if type(model) is np.ndarray or not (library := _streams.library_of(model)):
        return np.ones(model.shape, bool)
    array = library.empty(model, tuple(model.shape), BOOL)[0]
    array[...] = True
    return array


def destination(output: Any, default: DType, shape: tuple[int, ...]) -> tuple[DType, Array]:
    """The result's type, and the array that the caller gave for it or None."""
    if output is None:
        return default, None
    given = output if isinstance(output, np.ndarray) or on_card(output) else None
    if given is None and not isinstance(output, type | np.dtype | str):
        raise UnsupportedError("an output that is neither an array nor a type")
    if given is not None and tuple(given.shape) != tuple(shape):
        raise RuntimeError("output shape not correct")
    dtype = np.dtype(output) if given is None else dtype_of(given)
    if dtype not in TYPES:
        raise UnsupportedError(f"an output of type {dtype}")
    return dtype, given


def delivered(result: Array, given: Array) -> Array:
    if given is None or given is result:
        return result
    is_alike = type(result) is type(given) is np.ndarray and result.dtype == given.dtype
    if is_alike and _suits_gathering(result) and _is_direct(given.T, [result]):
        _gathered(result.T, given.T)
    else:
        given[...] = result
    return given


def address_of(array: Array) -> int:
    """Of a contiguous array. The first way is several times quicker."""
    return addressof(c_char.from_buffer(array)) if array.flags.writeable else array.ctypes.data


def described(array: Array, size: Size, kept: list[Any]) -> bytes:
    """A mivox_array. `kept` receives what must live as long as it is used."""
    if type(array) is np.ndarray:
        flags = array.flags
        if not (flags.c_contiguous and flags.aligned):
            array = _gathered(array)
        kept.append(array)
        return _ARRAY.pack(address_of(array), 0, TYPES[array.dtype], *size, 0, 0)
    if not (library := _streams.library_of(array)):
        raise UnsupportedError("an array on a card that is not CUDA's")
    array, address, stream = library.take(array, library.card(array))
    kept.append(array)
    return _ARRAY.pack(0, 0, TYPES[dtype_of(array)], *size, address, stream)


def call(settings: _context.Settings, is_long: bool, function: Any, *arguments: Any) -> None:
    context = _context.borrow(settings)
    try:
        context.call(function, context.handle, *arguments, interruptible=is_long)
    finally:
        _context.give_back(settings, context)


class Wanted(NamedTuple):
    """A result, and the array that it may be written to."""

    dtype: DType
    shape: tuple[int, ...]
    size: Size
    given: Array = None


def _is_direct(given: Array, kept: list[Any]) -> bool:
    return (
        type(given) is np.ndarray
        and given.flags.carray
        and not any(type(each) is np.ndarray and np.may_share_memory(each, given) for each in kept)
    )


def _queue(function: Any, array: Array, size: Size, wanted: Wanted, arguments: Any) -> Array:
    library = _streams.library_of(array)
    if not library or not (settings := _streams.on_card(_context.on(None), card := library.card(array))):
        raise UnsupportedError("an array on a card that is not the device")
    array, address, stream = library.take(array, card)
    source = _ARRAY.pack(0, 0, TYPES[dtype_of(array)], *size, address, stream)
    result, address = library.empty(array, wanted.shape, wanted.dtype)
    target = _ARRAY.pack(0, 0, TYPES[wanted.dtype], *wanted.size, address, 0)
    _streams.call(settings, function, source, target, *arguments)
    return delivered(result, wanted.given)


def run(function: Any, array: Array, size: Size, wanted: Wanted, kept: list[Any], *arguments: Any) -> Array:
    """Calls a function whose first parameters are a context, an input and a result."""
    steps, is_repeatable = recording.steps, not kept
    if type(array) is np.ndarray:
        result = _run_on_host(function, array, size, wanted, kept, arguments)
    else:
        result = _queue(function, array, size, wanted, arguments)
    if steps is not None:
        steps.append((array, result, (function, size, wanted, arguments)) if is_repeatable else None)
    return result


def _run_on_host(
    function: Any, array: Array, size: Size, wanted: Wanted, kept: list[Any], arguments: Any
) -> Array:
    dtype, shape, result_size, given = wanted
    settings = _context.on(None)
    source = described(array, size, kept)
    is_large = math.prod(shape) * dtype.itemsize >= _LARGE_BYTES
    is_direct = given is not None and _is_direct(given, kept)
    if is_direct or not is_large:
        result = given if is_direct else np.empty(shape, dtype)
        target = _ARRAY.pack(address_of(result), 0, TYPES[dtype], *result_size, 0, 0)
        call(settings, is_large or array.nbytes >= _LARGE_BYTES, function, source, target, *arguments)
        return delivered(result, given)
    return delivered(
        _pooled(wanted, lambda made: call(settings, True, function, source, made, *arguments)), given
    )


def _pooled(wanted: Wanted, fill: Callable[[Any], None]) -> Array:
    """An array in the library's memory, from a call that gives an image to a mivox_array."""
    made = _Result.from_buffer_copy(_ARRAY.pack(0, 0, TYPES[wanted.dtype], *wanted.size, 0, 0))
    image, address = Image._empty(), c_void_p()
    try:
        fill(made)
    finally:
        image._handle.value = _ARRAY.unpack(made.raw)[1]
    check(lib.mivox_image_edit_voxels(image._handle, byref(address)))
    return array_over(address, wanted.shape, wanted.dtype.str, image._handle, True)


def _suits_gathering(array: Array) -> bool:
    return array.size >= _WORTH_GATHERING and array.ndim <= 4 and array.dtype in TYPES


def _gathered(array: Array, given: Array = None) -> Array:
    """A copy in C's order. From Fortran's, which nibabel gives, NumPy takes longer than most filters."""
    if not _suits_gathering(array):
        return array.copy()
    size, steps = size_of(array.shape), struct.pack("4q", *(*array.strides[::-1], 0, 0, 0)[:4])
    first = c_void_p(array.ctypes.data)
    fill = functools.partial(call, _context.on(None), True, lib.mivox_array_gather, first, steps)
    if given is None:
        return _pooled(Wanted(array.dtype, array.shape, size), fill)
    fill(_ARRAY.pack(address_of(given), 0, TYPES[array.dtype], *size, 0, 0))
    return given


def contiguous(array: Array) -> Array:
    """For an input that is read several times."""
    return _gathered(array) if type(array) is np.ndarray and not array.flags.c_contiguous else array


@functools.lru_cache(maxsize=256)
def size_of(shape: tuple[int, ...]) -> Size:
    return *(*shape[::-1], 1, 1)[:3], math.prod(shape[:-3])


class Folding(NamedTuple):
    """An array of any rank as volumes, each of whose axes is one of those filtered or a run of others."""

    order: tuple[int, ...] | None  # how its axes must first be transposed
    size: Size
    axes: tuple[int, ...]  # for each of x, y and z, the array's axis; or -1 for none that is filtered

    def along(self, values: Any, otherwise: Any) -> list[Any]:
        return [otherwise if axis < 0 else values[axis] for axis in self.axes]

    def run(
        self,
        function: Any,
        array: Array,
        dtype: DType,
        shape: tuple[int, ...],
        given: Array,
        kept: list[Any],
        *arguments: Any,
    ) -> Array:
        """`shape`, the result's, differs from the array's only along the filtered axes."""
        size = self.size
        if shape != array.shape:
            size = (
                *(n if axis < 0 else shape[axis] for n, axis in zip(size, self.axes, strict=False)),
                size[3],
            )
        if self.order is None:
            return run(function, array, self.size, Wanted(dtype, shape, size, given), kept, *arguments)
        wanted = Wanted(dtype, tuple(shape[axis] for axis in self.order), size)
        result = run(function, transposed(array, self.order), self.size, wanted, kept, *arguments)
        return delivered(transposed(result, tuple(map(self.order.index, range(len(shape))))), given)


@functools.lru_cache(maxsize=256)
def folding(shape: tuple[int, ...], filtered: tuple[int, ...]) -> Folding:
    if len(filtered) > 3:
        raise UnsupportedError("more than three filtered axes")
    groups: list[tuple[int, int]] = []
    for axis, length in enumerate(shape):
        if axis not in filtered and groups and groups[-1][0] < 0 and len(shape) > 3:
            length *= groups.pop()[1]
        groups.append((axis if axis in filtered else -1, length))
    order = None
    has_short_rows = groups[-1][0] < 0 and groups[-1][1] < 16 and filtered and math.prod(shape) > 4096
    if has_short_rows or len(groups) > 4 or (len(groups) == 4 and groups[0][0] >= 0):
        others = tuple(axis for axis in range(len(shape)) if axis not in filtered)
        order = others + filtered
        groups = [
            (-1, math.prod(shape[axis] for axis in others)),
            *((axis, shape[axis]) for axis in filtered),
        ]
    axes, size = zip(*[*groups[::-1], *[(-1, 1)] * 3][:4], strict=True)
    return Folding(order, size, axes[:3])
