"""Measurements of regions."""

import csv
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._image import as_image, near
from ._library import lib
from ._options import options

_WHOLE = ("label", "frame", "voxels", "start_", "size_")


def _column(name: str, cells: list[str]) -> NDArray[Any]:
    if name == "name":
        return np.array(cells, str)
    return np.array([float(cell or "nan") for cell in cells], np.int64 if name.startswith(_WHOLE) else float)


def measure(
    image: Any,
    labels: Any = None,
    *,
    texture: bool = False,
    levels: int | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> dict[str, NDArray[Any]]:
    """The table of `mivox measure`, as an array for each column. `pandas.DataFrame` takes it as it is.

    An empty cell is NaN. Without labels there are no columns `label` and `name`.

    Parameters
    ----------
    labels
        Whole numbers on the same lattice. Each but 0 gets a row.
    texture, levels
        Whether to add the co-occurrence features, and how many grey levels they tell apart (32).
    spacing
        The input's, in millimetres along the array's axes.
    """
    settings = near(image, _context.on(device))
    source = as_image(image, settings, spacing)
    regions = None if labels is None else as_image(labels, settings)
    given = options(settings, labels=regions, texture=texture, levels=levels)
    names, *rows = csv.reader(
        _context.call_for_text(settings, lib.mivox_measure, source._handle, given).splitlines()
    )
    return {
        name: _column(name, [row[column] for row in rows])
        for column, name in enumerate(names)
        if name not in ("label", "name") or labels is not None
    }
