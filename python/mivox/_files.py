"""Reading, writing, drawing and generating images."""

import contextlib
import ctypes
import json
from collections.abc import Iterator, Sequence
from ctypes import byref, c_size_t
from typing import Any, Literal

from . import _context
from ._errors import CANCELLED, ArgumentError
from ._image import Image, as_image
from ._library import Allocation, Handle, Path, check, encoded, lib
from ._options import Lengths, lengths, options, per_axis, type_name


def read_options(spacing: Any = None, size: Any = None, type: Any = None, **others: Any) -> Handle:
    given = {"spacing": lengths("spacing", spacing), "size": per_axis(size), "type": type_name(type)}
    return options(_context.on(None), **given, **others)


def read(
    path: Path,
    *,
    spacing: Lengths | None = None,
    as_: Literal["labels", "values"] | None = None,
    series: int | str | None = None,
    like: Any = None,
    grey: bool = False,
    resample_slices: bool = False,
    allow_outside_data: bool = False,
    size: Sequence[int] | str | None = None,
    type: Any = None,
    offset: int | None = None,
    endian: Literal["little", "big"] | None = None,
) -> Image:
    """Reads a file, a DICOM series or a folder of slices, recognised by its content.

    Parameters
    ----------
    spacing
        Replaces the file's: millimetres in the array's axis order.
    as_
        What the image holds, whatever its file and its content say.
    series
        The number or UID of a DICOM series, where a folder holds several, or the number of an OME image.
    like
        An image or its path. A structure set is drawn on its grid, and an image on its lattice is put there.
    grey
        Turns colour into grey.
    resample_slices
        Interpolates unevenly spaced DICOM slices.
    allow_outside_data
        Lets a detached header name a file outside its own folder.
    size, type, offset, endian
        Describe raw data. The size is the array's shape.
    """
    flags = {"grey": grey, "resample_slices": resample_slices, "allow_outside_data": allow_outside_data}
    given = read_options(
        spacing, size, type, as_=as_, series=series, like=like, offset=offset, endian=endian, **flags
    )
    image = Image._empty()
    _context.call(_context.on(None), lib.mivox_read, encoded(path), given, byref(image._handle))
    return image


def list_series(folder: Path) -> list[dict[str, Any]]:
    """The DICOM series in a folder, as `mivox series --json` lists them."""
    as_json = 1
    text = _context.call_for_text(_context.on(None), lib.mivox_list_series, encoded(folder), as_json)
    return list(json.loads(text))


def convert_series(
    folder: Path,
    out: Path,
    *,
    series: Sequence[int | str] | None = None,
    format: str | None = None,
    compression: int | None = None,
    overwrite: bool = False,
    **read_flags: Any,
) -> None:
    """Writes each DICOM series of a folder, or those in `series`, to a file in `out` named by its number.

    `format` is an ending, "nii.gz" by default. `read_flags` are those of `read`. A series that is refused
    gets a warning, and raises an error once the others are written.
    """
    settings = _context.on(None)
    given = options(settings, format=format, compression=compression, overwrite=overwrite)
    reading = read_options(series=series, **read_flags)
    _context.call(settings, lib.mivox_convert_series, encoded(folder), encoded(out), reading, given)


def write(image: Any, path: Path, *, compression: int | None = None, overwrite: bool = False) -> None:
    """Writes an image or array in the format that the path's ending names, whole or not at all.

    `compression` is from 0 (none) to 9. `overwrite` lets a header's data file, such as the .raw of an .mhd,
    replace an unrelated file of that name.
    """
    if isinstance(image, str | bytes) or hasattr(image, "__fspath__"):
        raise TypeError("the image comes first: write(image, path)")
    settings = _context.on(None)
    source = as_image(image, settings)
    given = options(settings, compression=compression, overwrite=overwrite)
    _context.call(settings, lib.mivox_write, source._handle, encoded(path), given)


@contextlib.contextmanager
def transaction(*, overwrite: bool = False) -> Iterator[None]:
    """Makes this thread's calls within a `with` block one run, as a command is.

    Its files appear together at the end, or after an exception not at all, and none replaces a file that the
    block read. `overwrite` holds for every call within.
    """
    check(lib.mivox_transaction_begin(options(_context.on(None), overwrite=overwrite)))
    try:
        yield
    except BaseException:
        lib.mivox_transaction_end(CANCELLED)
        raise
    check(lib.mivox_transaction_end(0))


class Picture(bytes):
    """The content of a PNG file, which a notebook shows."""

    def _repr_png_(self) -> bytes:
        return bytes(self)

    def __repr__(self) -> str:
        return f"<mivox.Picture of {len(self)} bytes>"


def view(
    image: Any,
    path: Path | None = None,
    *,
    window: str | Sequence[float | str] | None = None,
    overlay: Any = None,
    compare: Any = None,
    plane: Literal["axial", "coronal", "sagittal"] | None = None,
    projection: Literal["max", "mean", "min"] | None = None,
    at: Sequence[float] | None = None,
    voxel: Sequence[int] | None = None,
    **flags: Any,
) -> Picture:
    """Draws three planes or projections, and writes them to `path` if it is given.

    Parameters
    ----------
    window
        "auto", "full", "brain", "soft", "lung", "bone", or the values or percentiles of black and white.
    overlay, compare
        A second image, to draw over the first or in a row below it.
    at, voxel
        Where the planes cross: a point in LPS millimetres, or an index of the array.
    flags
        The other flags of `mivox view`, such as `colours`, `overlay_style`, `panel_size` and `title`.
    """
    if path is not None and not encoded(path).lower().endswith(b".png"):
        raise ArgumentError(f"the picture is a PNG file, so {path!r} must end with .png")
    settings = _context.on(None)
    source = as_image(image, settings)
    for name, partner in [("overlay", overlay), ("compare", compare)]:
        if partner is not None:
            flags[name] = as_image(partner, settings)
            if not flags[name].spacing_known and flags[name].shape[-3:] == source.shape[-3:]:
                flags[name] = Image(flags[name], like=source)
    place = {"plane": plane, "projection": projection, "at": at, "voxel": per_axis(voxel, ",")}
    given, png, size = options(settings, window=window, **place, **flags), Allocation(), c_size_t()
    _context.call(settings, lib.mivox_view, source._handle, given, byref(png), byref(size))
    if path is not None:
        with transaction():
            check(lib.mivox_declare_output(encoded(path)))
            check(lib.mivox_write_bytes(encoded(path), png, size))
    return Picture(ctypes.string_at(png, size.value))


def phantom(kind: Literal["head", "retina"], size: int | Sequence[int] | None = None, **flags: Any) -> Image:
    """Generates an MR scan of a head, or a retinal OCT scan.

    `size` is the array's shape. `flags` are those of `mivox phantom`, such as `noise` and `seed`.
    """
    if kind not in ("head", "retina"):
        raise ArgumentError(f"a phantom is 'head' or 'retina', not {kind!r}")
    settings, image = _context.on(None), Image._empty()
    given = options(settings, size=per_axis(size), **flags)
    if kind == "head":
        _context.call(settings, lib.mivox_phantom_head, given, byref(image._handle))
    else:
        _context.call(settings, lib.mivox_phantom_retina, given, byref(image._handle), None)
    return image
