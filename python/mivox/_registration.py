"""Registration and motion correction."""

import json
from collections.abc import Iterable
from ctypes import byref, c_int64, c_void_p
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _context
from ._context import Settings
from ._files import read_options
from ._image import Image, as_image, near
from ._library import JSON, PLAIN, Allocation, Path, check, encoded, handle_type, lib, path_list, text_of
from ._options import options
from ._transform import Transform, as_value

_RegistrationHandle = handle_type("mivox_registration_destroy")
_MotionHandle = handle_type("mivox_motion_destroy")
lib.mivox_motion_corrected.restype = c_void_p
_MOTION_COLUMNS = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "framewise_displacement")


class _Results:
    _describe: Any
    _save: Any

    def __init__(self, handle: Any, settings: Settings) -> None:
        self._handle, self._settings = handle, settings

    def _text(self, form: int) -> str:
        text = Allocation()
        check(self._describe(self._handle, form, byref(text)))
        return text_of(text)

    @property
    def summary(self) -> dict[str, Any]:
        """The figures that the command prints with --json."""
        return json.loads(self._text(JSON))

    def save(self, folder: Path, *, title: str | None = None, overwrite: bool = False) -> None:
        """Writes the command's files and report.html. The images must not have changed since."""
        given = options(self._settings, title=title, overwrite=overwrite)
        _context.call(self._settings, self._save, self._handle, encoded(folder), given)

    def __str__(self) -> str:
        return self._text(PLAIN)


class Registration(_Results):
    """What `register` found."""

    _describe, _save = lib.mivox_registration_describe, lib.mivox_registration_save

    def _image(self, name: bytes) -> Image:
        image = Image._empty()
        _context.call(self._settings, lib.mivox_registration_image, self._handle, name, byref(image._handle))
        return image

    @property
    def transform(self) -> Transform:
        """From the fixed image's points to the moving one's. `resample` takes it, with like=fixed."""
        return Transform._made(lib.mivox_registration_transform, self._handle)

    @property
    def inverse(self) -> Transform:
        """The way back."""
        return (
            self.transform.inverse()
            if self.transform.matrix is not None
            else Transform(self._image(b"inverse_warp"))
        )

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The linear part, as 4 x 4."""
        matrix = np.eye(4)
        lib.mivox_registration_matrix(self._handle, c_void_p(matrix.ctypes.data))
        return matrix

    @property
    def moved(self) -> Image:
        """The moving image on the fixed grid."""
        return self._image(b"moved")

    @property
    def atlas(self) -> Image:
        """The atlas that `register` was given, on the moving grid."""
        return self._image(b"atlas")

    @property
    def jacobian(self) -> Image:
        """How many times as large each fixed voxel is in the moving image. Only for the deformable model."""
        return self._image(b"jacobian")


def register(
    fixed: Any,
    moving: Any,
    model: Literal["rigid", "affine", "deformable"] = "deformable",
    *,
    fixed_mask: Any = None,
    moving_mask: Any = None,
    atlas: Any = None,
    initial: Any = None,
    smoothness: float | None = None,
    least_agreement: float | None = None,
    spacing: ArrayLike | None = None,
    device: str | None = None,
) -> Registration:
    """Finds the transform that lays `moving` on `fixed`. It raises DataError if they do not match.

    Parameters
    ----------
    fixed_mask, moving_mask
        The part of each image to match.
    atlas
        Labels of the fixed image, to bring to the moving one.
    initial
        A linear transform to start from, or "identity". By default it searches.
    smoothness
        How stiff a warp is, from 0.25 to 8 (1).
    least_agreement
        How far the edges must agree for a match (0.1).
    spacing
        That of both images, in millimetres along the arrays' axes.
    """
    settings = near(fixed, _context.on(device))
    images = [as_image(image, settings, spacing) for image in (fixed, moving)]
    partners = {"fixed_mask": fixed_mask, "moving_mask": moving_mask, "atlas": atlas}
    given = options(
        settings,
        model=model,
        initial=as_value(initial),
        smoothness=smoothness,
        least_agreement=least_agreement,
        **partners,
    )
    found = Registration(_RegistrationHandle(), settings)
    _context.call(
        settings, lib.mivox_register, *(image._handle for image in images), given, byref(found._handle)
    )
    return found


def register_batch(
    fixed: Path,
    inputs: Iterable[Path],
    folder: Path,
    *,
    jobs: int | None = None,
    redo: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    **others: Any,
) -> None:
    """Registers many files to one, each into a folder of its own, and lists their figures in cohort.csv.

    It fails and resumes as `Pipeline.batch` does. `others` are what `register` and `read` take.
    """
    settings = _context.on(device)
    own = {
        name: others.pop(name, None)
        for name in (
            "model",
            "fixed_mask",
            "moving_mask",
            "atlas",
            "initial",
            "smoothness",
            "least_agreement",
        )
    }
    given = options(settings, jobs=jobs, redo=redo, overwrite=overwrite, **own)
    arguments = encoded(fixed), *path_list(inputs), encoded(folder), read_options(**others), given
    _context.call(settings, lib.mivox_register_batch, *arguments)


class Motion(_Results):
    """What `motion` found."""

    _describe, _save = lib.mivox_motion_describe, lib.mivox_motion_save

    @property
    def corrected(self) -> Image:
        """The series, with each volume moved onto the reference."""
        image = Image._empty()
        image._handle.value = lib.mivox_motion_corrected(self._handle)
        return image

    @property
    def transforms(self) -> list[Transform]:
        """From the reference's points to each volume's."""
        volumes = range(self.summary["volumes"])
        return [
            Transform._made(lib.mivox_motion_transform, self._handle, c_int64(volume)) for volume in volumes
        ]

    @property
    def parameters(self) -> dict[str, NDArray[np.float64]]:
        """The columns of motion.csv, in millimetres and radians."""
        rows = np.empty((self.summary["volumes"], len(_MOTION_COLUMNS)))
        for volume, row in enumerate(rows):
            lib.mivox_motion_figures(self._handle, c_int64(volume), c_void_p(row.ctypes.data))
        return dict(zip(_MOTION_COLUMNS, rows.T, strict=True))


def motion(
    series: Any, *, reference: int | None = None, spacing: ArrayLike | None = None, device: str | None = None
) -> Motion:
    """Moves each volume of a series rigidly onto the one numbered `reference`, by default the middle one.

    `spacing` is the series', in millimetres along the array's axes.
    """
    settings = near(series, _context.on(device))
    source, found = as_image(series, settings, spacing), Motion(_MotionHandle(), settings)
    _context.call(
        settings,
        lib.mivox_correct_motion,
        source._handle,
        options(settings, reference=reference),
        byref(found._handle),
    )
    return found
