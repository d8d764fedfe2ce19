"""Voxels with their place in the patient."""

from __future__ import annotations

import json
from collections.abc import Mapping
from ctypes import addressof, byref, c_size_t, c_void_p, string_at
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _context, _cuda, _geometry, _interop, _meaning, _native
from ._arrays import DTYPES, TYPE_NAMES, TYPES, array_over, plain
from ._context import Settings
from ._library import JSON, Allocation, Geometry, Handle, check, handle_type, lib

ImageHandle = handle_type("mivox_image_release")
PipelineHandle = handle_type("mivox_pipeline_destroy")
_TYPESTRS = tuple(dtype.str for dtype in DTYPES)


class Image:
    """An array of 2 to 4 dimensions, (time,) z, y, x, with its place in the patient.

    `numpy.asarray(image)` gives the voxels without a copy, and so do `torch.from_dlpack` and
    `cupy.from_dlpack`. Voxel (k, j, i) lies at `origin + (spacing * (k, j, i)) @ direction`.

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
    __slots__ = ("__weakref__", "_handle", "_writable")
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
        if space is None and direction is not None and self.space == "unknown":
            space = "scanner"
        _meaning.set_labels(self._handle, {int(value): (name, -1) for value, name in (labels or {}).items()})
        _meaning.set_meaning(self._handle, holds=holds, series=series, space=space, components=components)

    def _wrap(self, voxels: Any, settings: Settings, *place: Any) -> Image:
        """`place` is what follows the shape in `_geometry.placed`."""
        self._handle, self._writable = ImageHandle(), True
        if (card := _cuda.card_of(voxels)) is not None:
            geometry = _geometry.placed(tuple(voxels.shape), *place)
            if _cuda.wrap(voxels, geometry, Settings(f"cuda:{card}", *settings[1:]), self._handle):
                return self
        array = plain(_cuda.on_host(voxels))
        return self._wrap_array(array, _geometry.placed(array.shape, *place))

    def _wrap_array(self, array: NDArray[Any], geometry: Geometry) -> Image:
        address, read_only = array.__array_interface__["data"]
        self._handle, self._writable = ImageHandle(), not read_only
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
        image._handle, image._writable = ImageHandle(), True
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
        return DTYPES[lib.mivox_image_type(self._handle)]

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
        step = f"cast:type={TYPE_NAMES[TYPES[self.dtype]]}"
        _context.call(settings, lib.mivox_pipeline_add, copying, step.encode())
        _context.call(settings, lib.mivox_pipeline_run, copying, source._handle, byref(result._handle))
        return result

    def to_simpleitk(self) -> Any:
        """A SimpleITK image, with a copy of the voxels."""
        return _interop.to_simpleitk(self._array(), self._geometry)

    def to_nibabel(self) -> Any:
        """A nibabel image over the same voxels. As usual there, its axes are x, y, z and its affine RAS."""
        return _interop.to_nibabel(np.asarray(self), self._geometry)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # Writing to the host's copy would leave a device's stale.
        array = self._array(self._writable and self.device == "cpu")
        if copy is False and dtype is not None and np.dtype(dtype) != array.dtype:
            raise ValueError(f"voxels of {array.dtype} cannot become {np.dtype(dtype)} without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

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
        _meaning.set_properties(self._wrap_array(array, geometry)._handle, state["properties"])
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
        return Image.__new__(Image)._wrap_array(array, _geometry.spaced(array.shape, spacing))
    if _interop.is_simpleitk(voxels) or _interop.is_nibabel(voxels):
        raise TypeError("convert an image of SimpleITK or nibabel with mivox.Image(image) first")
    return Image.__new__(Image)._wrap(voxels, settings, None, spacing)


def near(voxels: Any, settings: Settings) -> Settings:
    """Reads "auto" and "cuda" as the card that holds the voxels, if one does."""
    if settings.device in ("auto", "cuda") and (card := _cuda.card_of(voxels)) is not None:
        return Settings(f"cuda:{card}", *settings[1:])
    return settings


def in_kind(model: Any, image: Image) -> Any:
    """The image as the kind of thing that `model` is."""
    if type(model) is np.ndarray:
        return image._array(True)
    if isinstance(model, Image):
        return image
    if _cuda.is_torch(model) or _cuda.card_of(model) is not None:
        return _cuda.like(model, image)
    return image._array(True)
