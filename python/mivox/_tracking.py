"""Bronchoscope tracking. Its accuracy is known only from simulation."""

import ctypes
import os
from ctypes import byref, c_double, c_int32, c_size_t
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _context
from ._errors import ArgumentError
from ._image import as_image
from ._library import Path, encoded, handle_type, lib
from ._options import options

_AirwayHandle = handle_type("mivox_airway_destroy")


class _Pose(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("time", c_double),
        ("position", c_double * 3),
        ("direction", c_double * 3),
    )


class _Estimate(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("position", c_double * 3),
        ("spread", c_double),
        ("breath", c_double),
        ("branch", c_int32),
        ("lost", c_int32),
        ("direction", c_double * 3),
        ("shift", c_double * 3),
        ("rotation", c_double * 3),
        ("remaining", c_double),
        ("turn_in", c_double),
        ("next_branch", c_int32),
        ("turn", ctypes.c_char * 12),
    )


class Estimate(SimpleNamespace):  # not a tuple, which could never gain a field
    """Where the tip is in the CT."""

    position: tuple[float, ...]  #: LPS millimetres; NaN until a pose has been valid
    spread: float  #: the root mean square error that the filter expects of itself, in millimetres
    breath: float  #: about 0 in the CT's own phase, and 1 in the opposite one
    branch: int  #: 0 is the trachea; -1 with no position
    lost: bool  #: whether the poses have stopped fitting the airway
    direction: tuple[float, ...]  #: of the tip; the airway's own if the poses have none
    shift: tuple[float, ...]  #: the error of the registration so far, at the carina, in millimetres
    rotation: tuple[float, ...]  #: and in radians about each axis
    remaining: float  #: millimetres along the airway to the target; NaN without one
    turn_in: float  #: to the next fork: negative to withdraw from a wrong branch, and NaN after the last
    next_branch: int  #: to take there, or -1
    turn: str  #: which way that lies in the patient, such as "left"


class Airway:
    """A tree of centreline points with radii, from a centreline's or a mask's file, or from a mask in memory.

    `space` gives the axes of a centreline's file.
    """

    def __init__(self, source: Any, *, space: Literal["lps", "ras"] | None = None) -> None:
        self._handle, settings = _AirwayHandle(), _context.on(None)
        if isinstance(source, str | bytes | os.PathLike):
            given = options(settings, space=space)
            _context.call(settings, lib.mivox_airway_read, encoded(source), given, byref(self._handle))
        else:
            _context.call(
                settings, lib.mivox_airway_from_mask, as_image(source, settings)._handle, byref(self._handle)
            )

    def write(self, path: Path) -> None:
        """Writes the centreline as CSV."""
        _context.call(_context.on(None), lib.mivox_airway_write, self._handle, encoded(path), None)


def _airway(source: Any, space: Any = None) -> Airway:
    return source if isinstance(source, Airway) else Airway(source, space=space)


def _vector(name: str, given: ArrayLike) -> tuple[float, ...]:
    values = np.asarray(given, float)
    if values.shape != (3,):
        raise ArgumentError(f"{name} must be three numbers, not {given!r}")
    return tuple(values.tolist())


class Tracker:
    """Takes breathing out of a tip's poses as they arrive. `airway` is an Airway, or what that takes."""

    def __init__(
        self,
        airway: Any,
        *,
        particles: int | None = None,
        seed: int | None = None,
        ct_phase: Literal["inspiration", "expiration"] | None = None,
        target: ArrayLike | None = None,
        device: str | None = None,
    ) -> None:
        settings, tree = _context.on(device), _airway(airway)
        given = options(settings, particles=particles, seed=seed, ct_phase=ct_phase, target=target)
        self._filter = _context.Resident(settings, lib.mivox_tracker_destroy, tree)
        self._filter.create(lib.mivox_tracker_create, tree._handle, given)

    def update(self, time: float, position: ArrayLike | None, direction: ArrayLike | None = None) -> Estimate:
        """Takes one pose.

        Parameters
        ----------
        time
            In seconds, and never less than the one before.
        position
            LPS millimetres in the CT's space. None or NaN is a dropout.
        direction
            Along the bronchoscope, if it is known.
        """
        place = (np.nan,) * 3 if position is None else _vector("position", position)
        heading = (0, 0, 0) if direction is None else _vector("direction", direction)
        pose, found = _Pose(ctypes.sizeof(_Pose), time, place, heading), _Estimate(ctypes.sizeof(_Estimate))
        with self._filter.lock:
            # A step is short, and one that was cut off could not be taken again.
            self._filter.call(lib.mivox_tracker_update, byref(pose), byref(found), interruptible=False)
        return Estimate(
            position=tuple(found.position),
            spread=found.spread,
            breath=found.breath,
            branch=found.branch,
            lost=bool(found.lost),
            direction=tuple(found.direction),
            shift=tuple(found.shift),
            rotation=tuple(found.rotation),
            remaining=found.remaining,
            turn_in=found.turn_in,
            next_branch=found.next_branch,
            turn=found.turn.decode(),
        )


def track(airway: Any, poses: Path, folder: Path, *, device: str | None = None, **flags: Any) -> None:
    """Tracks a file of poses, and writes track.csv, branches.csv and report.html into a folder.

    `flags` are those of `mivox track`, such as `particles`, `tool`, `matrix`, `space` and `overwrite`.
    """
    settings, tree = _context.on(device), _airway(airway, flags.get("space"))
    given = options(settings, **flags)
    _context.call(settings, lib.mivox_track, tree._handle, encoded(poses), encoded(folder), given)


def simulate_procedure(
    folder: Path,
    airway: Any = None,
    *,
    seed: int | None = None,
    seconds: float | None = None,
    speed: float | None = None,
    generations: int | None = None,
    overwrite: bool = False,
) -> None:
    """Writes centreline.csv, poses.csv and truth.csv, in the given airway or in a grown one."""
    settings, tree = _context.on(None), None if airway is None else _airway(airway)._handle
    given = options(
        settings, seed=seed, seconds=seconds, speed=speed, generations=generations, overwrite=overwrite
    )
    _context.call(settings, lib.mivox_track_simulate, tree, encoded(folder), given)
