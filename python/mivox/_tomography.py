"""Fluorescence tomography."""

import difflib
import json
import os
import re
from collections.abc import Sequence
from ctypes import byref, c_char_p
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _context
from ._errors import ArgumentError
from ._image import Image
from ._library import JSON, Allocation, Path, check, encoded, lib, names_from, text_of
from ._options import Lengths, is_list, lengths, options, per_axis, text

lib.mivox_fdot_result_name.restype = c_char_p

# The order of each table's columns in memory, and how many of them it must have.
_COLUMNS = {
    "sources": ("source x y z", 4),
    "detectors": ("detector x y z", 4),
    "tissues": ("label mua musp emission_mua emission_musp n mus g", 2),
    "measurements": ("source detector excitation emission frame", 4),
}
_WHOLE = ("source", "detector", "target", "frame")


def _resembles(key: str, column: str) -> bool:
    """Whether it has the column's words in any order, perhaps cut short or misspelt."""
    words, wanted = re.findall(r"[a-z]+", key.lower()), column.split("_")
    usual = {"frame": ("time", "t", "timepoint"), "n": ("refractive", "ri")}.get(column, ())
    found = (
        any(
            (word[:2] == part[:2] == "em") or difflib.get_close_matches(word, [part], cutoff=0.79)
            for word in words
        )
        for part in wanted
    )
    return bool(words) and (
        words[0] in usual or (len(words) <= len(wanted) + (column == "frame") and all(found))
    )


def _table(name: str, given: Any) -> Any:
    """A file's name as it is, and any other table as rows."""
    if given is None or isinstance(given, str | bytes | os.PathLike):
        return given
    order, needed = _COLUMNS[name][0].split(), _COLUMNS[name][1]
    if hasattr(given, "keys"):
        columns = {str(key).removesuffix("_mm"): given[key] for key in given}
        if missing := [key for key in order[:needed] if key not in columns]:
            raise ArgumentError(f"{name} has no column {missing[0]!r}")
        for key in columns.keys() - set(order):
            if meant := [other for other in order if other not in columns and _resembles(key, other)]:
                raise ArgumentError(f"{name}'s column {key!r} would be passed over: call it {meant[0]!r}")
        while order[-1] not in columns:
            order.pop()
        blank = np.full(len(columns[order[0]]), np.nan)
        return np.column_stack([np.asarray(columns.get(key, blank), float) for key in order])
    rows = np.atleast_2d(np.asarray(given, float))
    if order[-1] == "z" and rows.shape[1:] == (3,):
        return np.column_stack([np.arange(len(rows)), rows])
    return rows


def _camera(flags: dict[str, Any]) -> dict[str, Any]:
    separators = {"camera": "x", "pixel": "x", "axis_pixel": ","}
    return {name: per_axis(v, separators[name]) if name in separators else v for name, v in flags.items()}


class Tomography:
    """A medium with its sources and detectors, for the tasks of `mivox fdot`.

    Each task gives its results by name: an Image for a volume, and for a table an array for each column. A
    table is given as a CSV file's name, as such columns, or as rows in the order of the file's columns.

    Parameters
    ----------
    cylinder, slab
        The medium as (radius, height), or as millimetres along (z, y, x), with `mua` and `musp` in 1/mm.
    labels, tissues
        The medium as a label volume, and a table of label, mua and musp.
    sources, detectors
        Tables of a number and x, y, z in LPS millimetres. Rows of x, y, z alone are numbered from 0.
    stage
        In their place, a rotating stage with so many angles.
    voxel
        The grid's spacing in millimetres.
    flags
        The command's others, such as `index`, `emission_mua`, `stage_axis` and `method`.
    """

    def __init__(
        self,
        *,
        cylinder: Sequence[float] | str | None = None,
        slab: Sequence[float] | str | None = None,
        mua: float | None = None,
        musp: float | None = None,
        labels: Any = None,
        tissues: Any = None,
        sources: Any = None,
        detectors: Any = None,
        stage: int | None = None,
        voxel: Lengths | None = None,
        device: str | None = None,
        **flags: Any,
    ) -> None:
        self._settings = _context.on(device)
        self._model = _context.Resident(self._settings, lib.mivox_fdot_destroy)
        flags.update(mua=mua, musp=musp, labels=labels, stage=stage)
        flags.update(slab=lengths("slab", slab), voxel=lengths("voxel", voxel))
        flags["cylinder"] = (
            per_axis(cylinder[::-1]) if cylinder is not None and is_list(cylinder) else cylinder
        )
        for name, table in [("tissues", tissues), ("sources", sources), ("detectors", detectors)]:
            flags[name] = _table(name, table)
        self._model.create(lib.mivox_fdot_create, options(self._settings, **flags))

    def _result(self, name: str) -> Any:
        image = Image._empty()
        check(lib.mivox_fdot_result(self._model.handle, encoded(name), byref(image._handle)))
        if not image._handle:
            return {}
        if "columns" not in image.properties:
            return Image(np.array(image), like=image)  # a copy, since `save` uses the model's own
        columns = zip(image.properties["columns"].split(","), np.asarray(image).T, strict=True)
        return {key: values.astype(np.int64 if key in _WHOLE else float) for key, values in columns}

    def _perform(self, task: Any, **flags: Any) -> dict[str, Any]:
        given = options(self._settings, **_camera(flags))
        with self._model.lock:
            self._model.call(task, given)
            names = names_from(lambda index: lib.mivox_fdot_result_name(self._model.handle, index))
            return {name: self._result(name) for name in names}

    def forward(
        self, *, fields: bool = False, duration: float | None = None, gates: int | None = None
    ) -> dict[str, Any]:
        """What each detector sees of each source, as "readings".

        `fields` adds the "fluence" of each source, and `duration` in nanoseconds a pulse's "transient".
        """
        return self._perform(lib.mivox_fdot_forward, fields=fields, duration=duration, gates=gates)

    def simulate(
        self,
        yield_: Any = None,
        *,
        spheres: ArrayLike | None = None,
        noise: float | None = None,
        seed: int | None = None,
        **flags: Any,
    ) -> dict[str, Any]:
        """The "measurements" that a known yield would cause, and that "true_yield" on the model's grid.

        The yield is an image in 1/mm, or `spheres`: rows of x, y, z, radius and yield. `noise` is a
        percentage. With `camera=(rows, columns)` and `pixel`, it also gives "excitation" and "emission".
        """
        if spheres is not None and not isinstance(spheres, str):
            spheres = "/".join(str(text(row)) for row in np.atleast_2d(np.asarray(spheres, float)))
        flags.update(yield_=yield_, spheres=spheres, noise=noise, seed=seed)
        return self._perform(lib.mivox_fdot_simulate, **flags)

    def reconstruct(
        self, measurements: Any = None, *, solver: Literal["sparse", "art"] | None = None, **flags: Any
    ) -> dict[str, Any]:
        """The "yield" that explains the measurements, with its "targets" and the "fit".

        Later calls reuse the light fields of the first. With no target, "targets" has no columns. `flags` are
        the command's others, such as `sparsity`, or the pictures `excitation` and `emission` with `pixel`.
        """
        flags.update(measurements=_table("measurements", measurements), solver=solver)
        flags["control"] = _table("measurements", flags.get("control"))
        return self._perform(lib.mivox_fdot_reconstruct, **flags)

    @property
    def summary(self) -> dict[str, Any]:
        """The latest task's summary.json: the grid, the devices and the times."""
        described = Allocation()
        with self._model.lock:
            self._model.call(lib.mivox_fdot_describe, JSON, byref(described))
        return json.loads(text_of(described))

    def save(self, folder: Path, *, title: str | None = None, overwrite: bool = False) -> None:
        """Writes the latest task's results, summary.json and report.html into a folder."""
        with self._model.lock:
            self._model.call(
                lib.mivox_fdot_save,
                encoded(folder),
                options(self._settings, title=title, overwrite=overwrite),
            )
