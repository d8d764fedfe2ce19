"""The layers of the retina, from OCT scans."""

import json
from collections.abc import Iterable, Mapping, Sequence
from ctypes import byref, c_char_p
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._context import Settings
from ._files import read_options
from ._image import Image, as_image, near
from ._library import JSON, PLAIN, ArgumentError, Path, encoded, handle_type, lib, names_from, path_list
from ._options import options, per_axis

_OctHandle = handle_type("mivox_oct_destroy")
lib.mivox_oct_boundary_name.restype = lib.mivox_oct_layer_name.restype = c_char_p


class Retina:
    """What `oct` found in one scan. Maps have a row for each B-scan, and NaN where there is no retina."""

    def __init__(self, settings: Settings) -> None:
        self._handle, self._settings = _OctHandle(), settings

    def _image(self, name: bytes) -> Image:
        image = Image._empty()
        _context.call(self._settings, lib.mivox_oct_result, self._handle, name, byref(image._handle))
        return image

    def _maps(self, name: bytes, names: Any) -> dict[str, NDArray[np.float32]]:
        return dict(zip(names_from(names), np.asarray(self._image(name)), strict=True))

    @property
    def boundaries(self) -> dict[str, NDArray[np.float32]]:
        """Depths in pixels, from "ILM" to "BM". Depth k is the edge between rows k - 1 and k."""
        return self._maps(b"boundaries", lib.mivox_oct_boundary_name)

    @property
    def uncertainty(self) -> dict[str, NDArray[np.float32]]:
        """Each depth's expected absolute error in pixels. It is NaN for a corrected one."""
        return self._maps(b"uncertainty", lib.mivox_oct_boundary_name)

    @property
    def scanner_boundaries(self) -> dict[str, NDArray[np.float32]]:
        """The same as the scanner drew them. It fails unless the scan's file held such lines."""
        return self._maps(b"scanner-boundaries", lib.mivox_oct_boundary_name)

    @property
    def thickness(self) -> dict[str, NDArray[np.float32]]:
        """Each layer's thickness in micrometres, from "RNFL" to "RPE", and the "total"."""
        return self._maps(b"thickness", lib.mivox_oct_layer_name)

    @property
    def quality(self) -> NDArray[np.float32]:
        """For each B-scan, from 0 to 1. Below 0.5 it is doubtful."""
        return np.asarray(self._image(b"quality")).ravel()

    @property
    def labels(self) -> Image:
        """On the scan's grid: 1 for the first layer and so on, and 0 outside the retina."""
        return self._image(b"labels")

    @property
    def fluid(self) -> Image:
        """On the scan's grid: 1 within the retina, 2 under it, and 3 under the pigment epithelium."""
        return self._image(b"fluid")

    @property
    def gaps(self) -> NDArray[np.uint8]:
        """A map with 1 in a macular hole, 2 in the optic disc, and 3 where no retina is seen."""
        return np.asarray(self._image(b"gaps"))

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json, with the fovea and every sector's mean. Its lists have x first."""
        return json.loads(_context.call_for_text(self._settings, lib.mivox_oct_describe, self._handle, JSON))

    def save(self, folder: Path, *, title: str | None = None, overwrite: bool = False) -> None:
        """Writes the tables, images and report.html of `mivox oct`. The scan must not have changed since."""
        given = options(self._settings, title=title, overwrite=overwrite)
        _context.call(self._settings, lib.mivox_oct_save, self._handle, encoded(folder), given)

    def __str__(self) -> str:
        return _context.call_for_text(self._settings, lib.mivox_oct_describe, self._handle, PLAIN)


def _stacked(lines: Mapping[str, ArrayLike]) -> NDArray[np.float32]:
    """All eight boundaries, with NaN for those that are left out."""
    names = names_from(lib.mivox_oct_boundary_name)
    given = {name: np.atleast_2d(np.asarray(depths, np.float32)) for name, depths in lines.items()}
    if not given.keys() <= set(names) or len({depths.shape for depths in given.values()}) != 1:
        raise ArgumentError(f"layers must be arrays of one shape, named among {', '.join(names)}")
    blank = np.full_like(next(iter(given.values())), np.nan)
    return np.stack([given.get(name, blank) for name in names])


def oct(
    scan: Any,
    *,
    eye: Literal["left", "right"] | None = None,
    first_bscan: Literal["inferior", "superior"] | None = None,
    first_column: Literal["left", "right"] | None = None,
    pattern: Literal["raster", "circle", "radial"] | None = None,
    centre: Sequence[float] | None = None,
    intensity: Literal["linear", "display"] | None = None,
    layers: Path | Mapping[str, ArrayLike] | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> Retina:
    """Finds eight boundaries in a scan whose axes are (B-scan,) depth, column.

    What is left out comes from the scan's file. `centre` is the ETDRS grid's (B-scan, column), by default the
    fovea. `spacing` is the scan's, in millimetres along the array's axes. `layers` are corrected lines: a
    file like layers.csv, some or all of `Retina.boundaries`, or "scanner" for those in the scan's file.
    """
    settings = near(scan, _context.on(device))
    source, retina = as_image(scan, settings, spacing), Retina(settings)
    facts = {
        "eye": eye,
        "first_bscan": first_bscan,
        "first_column": first_column,
        "pattern": pattern,
        "intensity": intensity,
    }
    lines = _stacked(layers) if isinstance(layers, Mapping) else layers
    given = options(settings, centre=per_axis(centre, ","), layers=lines, **facts)
    _context.call(settings, lib.mivox_oct_segment, source._handle, given, byref(retina._handle))
    return retina


def oct_batch(
    inputs: Iterable[Path],
    folder: Path,
    *,
    jobs: int | None = None,
    redo: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    **others: Any,
) -> None:
    """Saves many scans' results, each in a folder of its own, and lists them in cohort.csv.

    It fails and resumes as `Pipeline.batch` does. `others` are what `oct` and `read` take.
    """
    settings = _context.on(device)
    facts = {
        name: others.pop(name, None)
        for name in ("eye", "first_bscan", "first_column", "pattern", "intensity", "layers")
    }
    given = options(
        settings,
        jobs=jobs,
        redo=redo,
        overwrite=overwrite,
        centre=per_axis(others.pop("centre", None), ","),
        **facts,
    )
    _context.call(
        settings, lib.mivox_oct_batch, *path_list(inputs), encoded(folder), read_options(**others), given
    )
