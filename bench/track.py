#!/usr/bin/env python3
"""Times one update of the bronchoscope filter, from pose in to estimate out, or scores its accuracy."""

import argparse
import ctypes
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import Library, mivox, print_header, print_row
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation


class Pose(ctypes.Structure):
    _fields_ = (("struct_size", ctypes.c_size_t), ("numbers", ctypes.c_double * 7))


class Estimate(ctypes.Structure):
    _fields_ = (("struct_size", ctypes.c_size_t), ("rest", ctypes.c_double * 6))


def columns(path: Path, names: str) -> Any:
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.column_stack([table[name] for name in names.split()])


def time_updates(folder: Path, device: str, threads: str, counts: list[int]) -> None:
    mivox("track", folder, "--simulate", "--seconds", 20, "--generations", 7)
    rows = columns(folder / "poses.csv", "time x y z qx qy qz qw")
    rows = rows[np.isfinite(rows[:, 1])]
    poses = np.column_stack([rows[:, :4], Rotation.from_quat(rows[:, 4:]).apply([0, 0, 1])])
    library = Library(device, threads)
    airway = library.make("airway_read", library.context, folder / "centreline.csv", None)
    print_header("particles", "median ms", "99th percentile ms")
    for count in counts:
        tracker = library.make("tracker_create", library.context, airway, library.options(particles=count))
        estimate, times = Estimate(ctypes.sizeof(Estimate)), [0.0]
        for numbers in poses:
            pose = Pose(ctypes.sizeof(Pose), tuple(numbers))
            start = time.perf_counter()
            library.call("tracker_update", tracker, ctypes.byref(pose), ctypes.byref(estimate))
            times.append(1e3 * (time.perf_counter() - start))
            if sum(times[2:]) > 5000:
                break
        library.functions.mivox_tracker_destroy(tracker)
        print_row(count, *np.percentile(times[2:], [50, 99]))


def score(folder: Path, device: str) -> None:
    print_header(
        "forks", "mm/s", "mean mm", "95% mm", "of nearest", "of its 95%", "worst", "within 2 spreads"
    )
    for generations, speed in [(5, 20), (7, 20), (7, 40), (9, 40)]:
        results = []
        for seed in range(1000, 1008):
            mivox(
                "track", folder, "--simulate", "--seed", seed, "--generations", generations, "--speed", speed
            )
            files = ["--airway", folder / "centreline.csv", "--poses", folder / "poses.csv"]
            mivox("track", folder, *files, "--device", device)
            tree, sensor, truth, tips = (
                columns(folder / f"{name}.csv", "x y z") for name in ["centreline", "poses", "truth", "track"]
            )
            held = sensor[np.maximum.accumulate(np.arange(len(sensor)) * np.isfinite(sensor[:, 0]))]
            errors = np.linalg.norm([tips - truth, tree[KDTree(tree).query(held)[1]] - truth], axis=2)
            ours, nearest = np.column_stack([errors.mean(axis=1), np.percentile(errors, 95, axis=1)])
            covered = np.mean(errors[0] < 2 * columns(folder / "track.csv", "spread_mm")[:, 0])
            results.append([*ours, *ours / nearest, covered])
        means = np.mean(results, axis=0)
        print_row(generations, speed, *means[:4], np.array(results)[:, 2:4].max(), means[4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("particles", nargs="*", type=int, default=[1000, 4096, 10_000, 100_000, 1_000_000])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", default="0")
    parser.add_argument("--accuracy", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.accuracy:
            score(Path(folder), arguments.device)
        else:
            time_updates(Path(folder), arguments.device, arguments.threads, arguments.particles)


if __name__ == "__main__":
    main()
