"""Voxels with their place in the patient."""

from __future__ import annotations

import json
from collections.abc import Mapping
from ctypes import addressof, byref, c_size_t, c_void_p, string_at
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _context, _cuda, _geometry, _interop, _meaning, _native, _slices
from ._arrays import DTYPES, TYPE_NAMES, TYPES, array_over, is_boolean, plain
from ._context import Settings
from ._library import JSON, Allocation, Geometry, Handle, check, handle_type, lib

ImageHandle = handle_type("mivox_image_release")
PipelineHandle = handle_type("mivox_pipeline_destroy")
_TYPESTRS = tuple(dtype.str for dtype in DTYPES)


class Image(NDArrayOperatorsMixin):
    """An array of 2 to 4 dimensions, (time,) z, y, x, with its place in the patient.

    `numpy.asarray(image)` gives the voxels without a copy, and so do `torch.from_dlpack` and
    `cupy.from_dlpack`. Voxel (k, j, i) lies at `origin + (spacing * (k, j, i)) @ direction`. Operators,
    ufuncs and slices work as on the array, and give an Image with its geometry.

    Parameters
    ----------
    voxels
        A NumPy, CuPy or PyTorch array, which is not copied if it is contiguous and of a voxel type. One on a
        GPU must stay as it is while the image lives. Another Image, or one of SimpleITK or nibabel, brings
        its geometry.
    spacing
        Millimetres along each axis of the array, or one number for all. A series may start with seconds.
    origin
        The centre of the first voxel, as a point in LPS millimetres.
    direction
        For each spatial axis of the array, the LPS unit vector that it runs along.
    like
        An image of the same size, to take the rest of the geometry, the space and the properties from.
    holds, series, space, components, labels
        As the attributes of those names.
    """

    __module__ = "mivox"  # the name that pickles keep
    __slots__ = ("__weakref__", "_boolean", "_handle", "_writable")
    __hash__ = object.__hash__  # type: ignore[assignment]
    _boolean: bool  # the library has such voxels as u8
    _handle: Handle
    _writable: bool

    def __init__(
        self,
        voxels: Any,
        spacing: ArrayLike | None = None,
        origin: ArrayLike | None = None,
        direction: ArrayLike | None = None,
        *,
        like: Image | None = None,
        holds: str | None = None,
        series: str | None = None,
        space: str | None = None,
        components: int | None = None,
        labels: Mapping[int, str] | None = None,
    ) -> None:
        if like is not None and not isinstance(like, Image):
            raise TypeError(f"like must be an Image, not {type(like).__name__}")
        if _interop.is_simpleitk(voxels) or _interop.is_nibabel(voxels):
            voxels = Image(*_interop.parts(voxels))
        if isinstance(voxels, Image) and like is None:
            like = voxels
        self._wrap(
            voxels, _context.on(None), None if like is None else like._geometry, spacing, origin, direction
        )
        if like is not None:
            self._inherit(like, same_values=like is voxels)
        if like is not None and isinstance(voxels, Image) and like is not voxels:
            _meaning.set_labels(self._handle, _meaning.labels_of(voxels._handle))
            _meaning.set_meaning(
                self._handle, holds=voxels.holds, series=voxels.series, components=voxels.components
            )
        if holds is None and self._boolean and self.holds != "mask":
            holds = "mask"
        if space is None and direction is not None and self.space == "unknown":
            space = "scanner"
        _meaning.set_labels(self._handle, {int(value): (name, -1) for value, name in (labels or {}).items()})
        _meaning.set_meaning(self._handle, holds=holds, series=series, space=space, components=components)

    def _wrap(self, voxels: Any, settings: Settings, *place: Any, is_queued: bool = False) -> Image:
        """`place` is what follows the shape in `_geometry.placed`."""
        self._handle, self._writable, self._boolean = ImageHandle(), True, False
        if (card := _cuda.card_of(voxels)) is not None:
            geometry = _geometry.placed(tuple(voxels.shape), *place)
            if _cuda.wrap(voxels, geometry, Settings(f"cuda:{card}", *settings[1:]), self._handle, is_queued):
                return self._typed_as(voxels)
        array = plain(_cuda.on_host(voxels))
        return self._wrap_array(array, _geometry.placed(array.shape, *place))._typed_as(voxels)

    def _typed_as(self, voxels: Any) -> Image:
        self._boolean = is_boolean(voxels)
        if self._boolean:
            _meaning.set_meaning(self._handle, holds="mask")
        return self

    def _wrap_array(self, array: NDArray[Any], geometry: Geometry) -> Image:
        address, read_only = array.__array_interface__["data"]
        self._handle, self._writable, self._boolean = ImageHandle(), not read_only, False
        check(
            _native.wrap(
                0, TYPES[array.dtype], addressof(geometry), address, 0, array, addressof(self._handle)
            )
        )
        return self

    @classmethod
    def _empty(cls) -> Image:
        """For a call to fill in."""
        image = cls.__new__(cls)
        image._handle, image._writable, image._boolean = ImageHandle(), True, False
        return image

    @property
    def _geometry(self) -> Geometry:
        if not self._handle:  # a debugger may look at one whose making failed
            raise ValueError("the image has no voxels")
        return lib.mivox_image_geometry(self._handle).contents

    def _array(self, writable: bool = False) -> NDArray[Any]:
        address = c_void_p()
        check(lib.mivox_image_voxels(self._handle, byref(address)))
        typestr = _TYPESTRS[lib.mivox_image_type(self._handle)]
        return array_over(address, self.shape, typestr, self._handle, writable)

    def _inherit(self, source: Image, same_values: bool = True) -> None:
        check(lib.mivox_image_inherit(self._handle, source._handle, same_values))

    @property
    def shape(self) -> tuple[int, ...]:
        geometry = self._geometry
        return tuple(geometry.size[geometry.dimensions - 1 :: -1])

    @property
    def ndim(self) -> int:
        return self._geometry.dimensions

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self._handle:
            raise ValueError("the image has no voxels")
        return np.dtype(bool) if self._boolean else DTYPES[lib.mivox_image_type(self._handle)]

    @property
    def spacing(self) -> tuple[float, ...]:
        """Millimetres along each axis of the array, and seconds along a series' first."""
        return tuple(self._geometry.spacing[self.ndim - 1 :: -1])

    @property
    def spacing_known(self) -> bool:
        """False if the spacing is a mere default."""
        return bool(self._geometry.spacing_known)

    @property
    def origin(self) -> tuple[float, ...]:
        """The centre of the first voxel, as a point in LPS millimetres."""
        return tuple(self._geometry.origin)

    @property
    def direction(self) -> tuple[tuple[float, ...], ...]:
        """For each spatial axis of the array, the LPS unit vector that it runs along."""
        return tuple(tuple(self._geometry.direction[axis::3]) for axis in range(min(self.ndim, 3)))[::-1]

    @property
    def properties(self) -> dict[str, str]:
        """What the file said of the scan, such as its modality."""
        return _meaning.properties_of(self._handle)

    @property
    def holds(self) -> str:
        """ "values", "mask" or "labels"; or "unstated" if neither the file nor a step has said."""
        return _meaning.meaning_of(self._handle)["holds"]

    @property
    def series(self) -> str:
        """What runs along a fourth axis: "time", "echoes", "channels", "diffusion", "segments" or "list"."""
        return _meaning.meaning_of(self._handle)["series"]

    @property
    def space(self) -> str:
        """What positions count from: "scanner", "aligned", "talairach", "mni", "template" or "unknown"."""
        return _meaning.meaning_of(self._handle)["space"]

    @property
    def components(self) -> int:
        """The numbers in a voxel: 3 for a displacement. The array's first axis runs through each in turn."""
        return _meaning.meaning_of(self._handle)["components"]

    @property
    def labels(self) -> dict[int, str]:
        """The name of each label that has one."""
        return {value: name for value, (name, _) in _meaning.labels_of(self._handle).items() if name}

    @property
    def device(self) -> str:
        """Where the voxels are, such as "cpu" or "cuda:0"."""
        return lib.mivox_image_device(self._handle).decode()

    def statistics(self) -> dict[str, Any]:
        """`min`, `max`, `mean` and `std` of the finite voxels, with `nan_count` and `infinite_count`."""
        about = json.loads(
            _context.call_for_text(_context.on(None), lib.mivox_image_describe, self._handle, JSON)
        )
        return {name: about[name] for name in ("min", "max", "mean", "std", "nan_count", "infinite_count")}

    def to(self, device: str) -> Image:
        """A copy on that device. Operators leave their results there too, which spares the transfers."""
        settings, source = _context.on(device), self
        if self.device not in (device, f"{device}:0"):
            source = Image._empty()._wrap_array(self._array(), self._geometry)
            _context.call(settings, lib.mivox_image_to_device, source._handle)
            source._inherit(self)
        # Unlike `source`, the result shares no voxels with this image.
        copying, result = PipelineHandle(), Image._empty()
        check(lib.mivox_pipeline_create(byref(copying)))
        step = f"cast:type={TYPE_NAMES[lib.mivox_image_type(self._handle)]}"
        _context.call(settings, lib.mivox_pipeline_add, copying, step.encode())
        _context.call(settings, lib.mivox_pipeline_run, copying, source._handle, byref(result._handle))
        result._boolean = self._boolean
        return result

    def to_simpleitk(self) -> Any:
        """A SimpleITK image, with a copy of the voxels."""
        return _interop.to_simpleitk(self._array(), self._geometry)

    def to_nibabel(self) -> Any:
        """A nibabel image over the same voxels. As usual there, its axes are x, y, z and its affine RAS."""
        return _interop.to_nibabel(plain(self), self._geometry)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # Writing to the host's copy would leave a device's stale.
        array = self._array(self._writable and self.device == "cpu")
        array = array.view(bool) if self._boolean else array
        if copy is False and dtype is not None and np.dtype(dtype) != array.dtype:
            raise ValueError(f"voxels of {array.dtype} cannot become {np.dtype(dtype)} without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def _with_voxels(self, voxels: Any, geometry: Geometry | None = None, same_values: bool = False) -> Image:
        result = Image._empty()._wrap_array(plain(voxels), geometry or self._geometry)
        result._inherit(self, same_values)
        return result._typed_as(voxels)

    def _beside(self, other: Any) -> Any:
        """Another image's voxels, if they lie where this one's do. Anything else is left as it is."""
        if not isinstance(other, Image):
            return other
        _slices.check_same_grid(self._geometry, other._geometry)
        return np.asarray(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        given = options.get("out", ())
        images = [each for each in (*inputs, *given) if isinstance(each, Image)] or [self]
        model = max(images, key=lambda image: (image.ndim, image.spacing_known))
        options = {name: model._beside(value) for name, value in options.items()}
        if given:
            options["out"] = tuple(map(model._beside, given))
        results = getattr(ufunc, method)(*map(model._beside, inputs), **options)

        def placed(result: Any, out: Any) -> Any:
            if out is not None:
                return out
            by_voxel = method == "__call__" and ufunc.signature is None and type(result) is np.ndarray
            fits = by_voxel and result.shape == model.shape and result.dtype.kind in "biuf"
            return model._with_voxels(result) if fits else result

        outs = given or (None,) * ufunc.nout
        return tuple(map(placed, results, outs)) if type(results) is tuple else placed(results, outs[0])

    def __getitem__(self, key: Any) -> Any:
        """A box or a plane is an Image, in its own place. Anything else is what NumPy gives."""
        part = np.asarray(self)[self._beside(key)]
        geometry = _slices.sliced(self._geometry, key)
        return part if geometry is None else self._with_voxels(part, geometry, same_values=True)

    def __setitem__(self, key: Any, value: Any) -> None:
        np.asarray(self)[self._beside(key)] = value

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def astype(self, dtype: DTypeLike) -> Image:
        """A copy, converted as NumPy does. `cast` rounds and saturates instead."""
        return self._with_voxels(np.array(self, dtype), same_values=np.can_cast(self.dtype, dtype))

    def copy(self) -> Image:
        return self.astype(self.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, card = self.device.partition(":")
        return (_cuda.DL_CUDA, int(card)) if kind == "cuda" else (_cuda.DL_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The library's results are complete when it returns, so no stream has to wait."""
        kind, card = self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) not in [(kind, card), (_cuda.DL_CPU, 0)]:
            raise BufferError(f"the image is on {self.device}: move it with to()")
        if kind == _cuda.DL_CUDA and (dl_device is None or dl_device[0] == kind):
            source, address = self.to(self.device) if copy else self, c_void_p()
            check(lib.mivox_image_cuda_voxels(source._handle, byref(address)))
            return _native.to_capsule(source._handle.value or 0, address.value or 0, card)
        array = np.asarray(self)
        if copy or not array.flags.writeable:  # a consumer may write to what it gets
            if copy is False:
                raise BufferError("the voxels are read-only, so they cannot be shared without a copy")
            array = array.copy()
        return array.__dlpack__()

    def __getstate__(self) -> dict[str, Any]:
        """Later releases must read this, so it may gain keys but never change them."""
        geometry = self._geometry
        return {
            "voxels": np.asarray(self),
            "spacing_known": bool(geometry.spacing_known),
            "spacing": geometry.spacing[:],
            "origin": geometry.origin[:],
            "direction": geometry.direction[:],
            "properties": self.properties,
            "meaning": _meaning.meaning_of(self._handle),
            "labels": _meaning.labels_of(self._handle),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        array = plain(state["voxels"])
        geometry = Geometry.from_buffer_copy(_geometry.bare(array.shape))
        geometry.spacing_known = state["spacing_known"]
        for field in ("spacing", "origin", "direction"):
            getattr(geometry, field)[:] = state[field]
        _meaning.set_properties(
            self._wrap_array(array, geometry)._typed_as(state["voxels"])._handle, state["properties"]
        )
        _meaning.set_labels(self._handle, state.get("labels", {}))
        _meaning.set_meaning(self._handle, **state.get("meaning", {}))

    def __repr__(self) -> str:
        spacing = " x ".join(f"{step:.4g}" for step in self.spacing[-3:]) + " mm"
        parts = [
            " x ".join(map(str, self.shape)),
            str(self.dtype),
            spacing if self.spacing_known else "no spacing",
        ]
        return f"<mivox.Image {', '.join(parts)}, on {self.device}>"

    def _repr_png_(self) -> bytes:
        png, size = Allocation(), c_size_t()
        _context.call(_context.on(None), lib.mivox_view, self._handle, None, byref(png), byref(size))
        return string_at(png, size.value)


def as_image(voxels: Any, settings: Settings, spacing: ArrayLike | None = None) -> Image:
    if isinstance(voxels, Image):
        return voxels if spacing is None else Image(voxels, spacing)
    if type(voxels) is np.ndarray:
        array = plain(voxels)
        return (
            Image.__new__(Image)._wrap_array(array, _geometry.spaced(array.shape, spacing))._typed_as(voxels)
        )
    if _interop.is_simpleitk(voxels) or _interop.is_nibabel(voxels):
        raise TypeError("convert an image of SimpleITK or nibabel with mivox.Image(image) first")
    return Image.__new__(Image)._wrap(voxels, settings, None, spacing)


def for_one_call(value: Any, settings: Settings) -> Any:
    """A parameter, or if it is an array on a card an image that does not wait for the array's stream."""
    if isinstance(value, Image | type) or _cuda.card_of(value) is None or value.ndim < 2:
        return value
    return Image.__new__(Image)._wrap(value, settings, is_queued=True)


def near(voxels: Any, settings: Settings) -> Settings:
    """Reads "auto" and "cuda" as the card that holds the voxels, if one does."""
    if settings.device in ("auto", "cuda") and (card := _cuda.card_of(voxels)) is not None:
        return Settings(f"cuda:{card}", *settings[1:])
    return settings


def in_kind(model: Any, image: Image) -> Any:
    """The image as the kind of thing that `model` is."""
    if isinstance(model, Image):
        return image
    if type(model) is not np.ndarray and (_cuda.is_torch(model) or _cuda.card_of(model) is not None):
        array = _cuda.like(model, image)
        if not image._boolean or is_boolean(array):
            return array
        return array.view(model.dtype) if hasattr(array, "view") else array != 0
    return image._array(True).view(bool) if image._boolean else image._array(True)
