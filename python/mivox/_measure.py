"""Measurements of regions, and comparisons of label maps."""

import csv
import io
from collections.abc import Iterable
from ctypes import byref
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._context import Settings
from ._errors import DataError
from ._files import read_options
from ._image import as_image, near
from ._library import Allocation, Path, encoded, lib, path_list, text_of
from ._options import options

Table: TypeAlias = dict[str, NDArray[Any]]

_WHOLE = ("label", "frame", "voxels", "start_", "size_")


def _column(name: str, cells: list[str]) -> NDArray[Any]:
    if name in ("name", "input"):
        return np.array(cells, str)
    return np.array([float(cell or "nan") for cell in cells], np.int64 if name.startswith(_WHOLE) else float)


def _table(text: str, has_labels: bool = True) -> Table:
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    return {
        name: _column(name, [row[column] for row in rows])
        for column, name in enumerate(names)
        if has_labels or name not in ("label", "name")
    }


def _text_of_files(settings: Settings, function: Any, *arguments: Any) -> str:
    """Each file that failed has had its warning, so only the loss of all is an error."""
    text = Allocation()
    try:
        _context.call(settings, function, *arguments, byref(text))
    except DataError:
        if not text:
            raise
    return text_of(text)


def measure(
    image: Any,
    labels: Any = None,
    *,
    texture: bool = False,
    radiomics: bool = False,
    bin_width: float | None = None,
    levels: int | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> Table:
    """The table of `mivox measure`, as an array for each column. `pandas.DataFrame` takes it as it is.

    An empty cell is NaN. Without labels there are no columns `label` and `name`.

    Parameters
    ----------
    labels
        Whole numbers on the same lattice. Each but 0 gets a row.
    texture, radiomics
        Whether to add the co-occurrence features, and PyRadiomics' 107.
    bin_width, levels
        The width of radiomics' grey levels (25); or how many there are, also for texture (32).
    spacing
        The input's, in millimetres along the array's axes.
    """
    settings = near(image, _context.on(device))
    source = as_image(image, settings, spacing)
    regions = None if labels is None else as_image(labels, settings)
    given = options(
        settings, labels=regions, texture=texture, radiomics=radiomics, bin_width=bin_width, levels=levels
    )
    return _table(
        _context.call_for_text(settings, lib.mivox_measure, source._handle, given), labels is not None
    )


def compare(
    result: Any,
    reference: Any,
    *,
    tolerance: float | str | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> Table:
    """The table of `mivox compare`: Dice and surface distances for each label of either map.

    A label that one side lacks has a Dice of 0 and infinite distances.

    Parameters
    ----------
    tolerance
        Of the surface Dice, in millimetres (2).
    spacing
        Of both, in millimetres along the arrays' axes.
    """
    settings = near(result, _context.on(device))
    first, second = as_image(result, settings, spacing), as_image(reference, settings, spacing)
    given = options(settings, tolerance=tolerance)
    return _table(_context.call_for_text(settings, lib.mivox_compare, first._handle, second._handle, given))


def measure_files(
    inputs: Iterable[Path],
    labels: Any = None,
    *,
    names: Path | None = None,
    texture: bool = False,
    radiomics: bool = False,
    bin_width: float | None = None,
    levels: int | None = None,
    device: str | None = None,
    **reading: Any,
) -> Table:
    """One table of `measure` for many files, with the column `input`.

    In the name of the labels, `{folder}` and `{name}` stand for each input's. `names` is a table of the
    labels' names. A file that fails gets a warning and no rows.
    Other keywords are those of `read`.
    """
    settings = _context.on(device)
    given = options(
        settings,
        labels=labels,
        names=names,
        texture=texture,
        radiomics=radiomics,
        bin_width=bin_width,
        levels=levels,
    )
    text = _text_of_files(
        settings, lib.mivox_measure_files, *path_list(inputs), read_options(**reading), given
    )
    return _table(text, labels is not None)


def compare_files(
    results: Iterable[Path],
    reference: Path,
    *,
    names: Path | None = None,
    tolerance: float | str | None = None,
    device: str | None = None,
    **reading: Any,
) -> Table:
    """One table of `compare` for many files. The arguments are as for `measure_files`."""
    settings = _context.on(device)
    given = options(settings, names=names, tolerance=tolerance)
    how = read_options(**reading)
    return _table(
        _text_of_files(settings, lib.mivox_compare_files, *path_list(results), encoded(reference), how, given)
    )
