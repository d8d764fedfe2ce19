"""Every command that writes, as a small run into the folder `out`."""

import os
import resource
from typing import NamedTuple

from support import mivox

EYE = ["--eye", "right", "--first-bscan", "inferior", "--device", "cpu"]
MEDIUM = ["--cylinder", "8x22", "--mua", 0.03, "--musp", 1, "--stage", 4, "--voxel", 2, "--device", "cpu"]
SPHERE = ["--spheres", "0,0,11,2,0.01"]
AIRWAY = ["--airway", "case/centreline.csv", "--particles", 64, "--device", "cpu"]


class Writer(NamedTuple):
    words: list
    other: list  # more words, which change the results
    result: str  # in `out`, and changed by those words
    unnamed: bool  # whether the user did not name that result
    source: str | None  # an input


def filtering(*words):
    return [*words, "--device", "cpu"]


WRITERS = {
    "filter": Writer(
        filtering("filter", "head.nii", "out/a.mhd", "add:with=head.nii", "--profile", "out/times.json"),
        ["add:with=1"],
        "a.raw",
        True,
        "head.nii",
    ),
    "convert": Writer(["convert", "head.nii", "out/a.img"], ["--spacing", 3], "a.hdr", True, "head.nii"),
    "view": Writer(["view", "head.nii", "out/a.png"], ["--window", "0,900"], "a.png", False, "head.nii"),
    "surface": Writer(
        filtering("surface", "head.nii", "out/a.stl", "--level", 400),
        ["--smooth", 2],
        "a.stl",
        False,
        "head.nii",
    ),
    "phantom": Writer(
        ["phantom", "retina", "out/a.nhdr", "--size", "64x128x2", "--truth", "out/truth.nii"],
        ["--seed", 5],
        "a.raw",
        True,
        None,
    ),
    "batch": Writer(
        filtering("batch", "--out", "out", "--steps", "add:with=1", "head.nii"),
        ["--steps", "add:with=2"],
        "head.nii",
        True,
        "head.nii",
    ),
    "oct": Writer(["oct", "eye.nii", "out", *EYE], ["--centre", "20,1"], "etdrs.csv", True, "eye.nii"),
    "cohort": Writer(
        ["oct", "--out", "out", "eye.nii", *EYE], ["--centre", "20,1"], "eye/etdrs.csv", True, "eye.nii"
    ),
    "forward": Writer(["fdot", "forward", "out", *MEDIUM], ["--mua", 0.02], "readings.csv", True, None),
    "simulate": Writer(
        ["fdot", "simulate", "out", *MEDIUM, "--yield", "light/true_yield.nii.gz"],
        ["--noise", 1],
        "measurements.csv",
        True,
        "light/true_yield.nii.gz",
    ),
    "reconstruct": Writer(
        ["fdot", "reconstruct", "out", *MEDIUM, "--measurements", "light/measurements.csv"],
        ["--gain", 2],
        "fit.csv",
        True,
        "light/measurements.csv",
    ),
    "track": Writer(
        ["track", "out", *AIRWAY, "--poses", "case/poses.csv"],
        ["--seed", 5],
        "track.csv",
        True,
        "case/poses.csv",
    ),
    "procedure": Writer(
        ["track", "out", "--simulate", "--seconds", 2, "--airway", "case/centreline.csv"],
        ["--seed", 5],
        "poses.csv",
        True,
        "case/centreline.csv",
    ),
}
BATCHES = {"batch", "cohort"}


def make_inputs(folder):
    mivox("phantom", "head", "head.nii", "--size", 16, cwd=folder)
    mivox("phantom", "retina", "eye.nii", "--size", "64x240x3", cwd=folder)
    mivox("track", "case", "--simulate", "--seconds", 2, "--generations", 2, cwd=folder)
    mivox("fdot", "simulate", "light", *MEDIUM, *SPHERE, cwd=folder)


def contents(folder, but=()):
    """Of every file, hidden ones too."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name not in but]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def limited(limit, amount):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (amount, amount))}


def edit_unnoticeably(path):
    """Changes a byte, and neither the size nor the modification time."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
