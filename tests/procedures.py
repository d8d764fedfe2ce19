"""Simulated bronchoscopies, and the tables that tracking reads and writes."""

import numpy as np
from scipy.spatial import KDTree
from support import mivox


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def positions(path):
    rows = table(path)
    return np.column_stack([rows[axis] for axis in "xyz"])


def save_table(path, names, rows, separator=","):
    lines = [separator.join(str(cell) for cell in row) for row in [names, *rows]]
    path.write_text("\n".join(lines) + "\n")
    return path


def simulate(folder, *flags):
    mivox("track", folder, "--simulate", *flags)
    return folder


def track(out, airway, poses, *flags, particles=256, device="cpu", **options):
    """The finished command, with the estimates in .tips and .spread."""
    common = ["--particles", particles, "--device", device, "--strict"]
    result = mivox("track", out, "--airway", airway, "--poses", poses, *common, *flags, **options)
    result.tips, result.spread = positions(out / "track.csv"), table(out / "track.csv")["spread_mm"]
    return result


def errors(tips, case):
    return np.linalg.norm(tips - positions(case / "truth.csv"), axis=1)


def against_snapping(tips, case):
    """The mean error and its 95th percentile, over those of the centreline's nearest point to the sensor."""
    sensor, centreline = positions(case / "poses.csv"), positions(case / "centreline.csv")
    held = sensor[np.maximum.accumulate(np.arange(len(sensor)) * np.isfinite(sensor[:, 0]))]
    ours, snapped = errors(tips, case), errors(centreline[KDTree(centreline).query(held)[1]], case)
    return np.array([ours.mean() / snapped.mean(), np.percentile(ours, 95) / np.percentile(snapped, 95)])
