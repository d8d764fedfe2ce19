#!/usr/bin/env python3
"""Times fluorescence tomography: the light of 24 sources, the lattice's bandwidth, and whole reconstructions.
Each run builds a new model on a device that has started, and saves no files."""

import argparse
import ctypes
import itertools
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import JSON, Library, bench, mivox, print_header, print_row

MEDIUM = {"cylinder": "15x50", "mua": 0.03, "musp": 1, "stage": 24}
# In voxel corners, as Wu, Yan and Cen count them.
GRIDS = ((15, 15, 26), (31, 31, 51), (41, 41, 61), (51, 51, 81), (51, 51, 101), (61, 61, 81))
EXTENT = np.array([30, 30, 50])


class Device:
    """The C API on one device. A command would have to start the device for each run."""

    def __init__(self, device: str, threads: int = 0) -> None:
        self.name = f"{device}, {threads} thread" if threads else device
        self.library = Library(device, str(threads))

    def run(self, task: str, medium: dict[str, object], options: dict[str, object]) -> dict[str, Any]:
        library, start = self.library, time.perf_counter()
        model = library.make("fdot_create", library.context, library.options(**MEDIUM | medium))
        library.call(f"fdot_{task}", model, library.options(**options))
        total = 1e3 * (time.perf_counter() - start)
        summary = json.loads(ctypes.string_at(library.make("fdot_describe", model, JSON)))
        library.functions.mivox_fdot_destroy(model)
        return {name: value for name, value in summary.items() if np.isscalar(value)} | {"total_ms": total}

    def median(self, task: str, medium: dict[str, object], **options: object) -> dict[str, Any]:
        """Of five runs after a first, or of fewer if they take seconds."""
        first = self.run(task, medium, options)
        runs = [self.run(task, medium, options) for _ in range(min(5, int(2500 / first["total_ms"])))]
        return {name: statistics.median_low(run[name] for run in runs or [first]) for name in first}


def voxel(grid: tuple[int, int, int]) -> str:
    return "x".join(f"{side:.6f}" for side in EXTENT / (np.array(grid) - 1))


def time_sources(devices: list[Device], methods: list[str]) -> None:
    cases = list(itertools.product(methods, devices))
    print_header("24 sources, ms", *(f"{method}, {device.name}" for method, device in cases))
    for grid in GRIDS:
        runs = [
            device.median("forward", {"voxel": voxel(grid), "method": method}) for method, device in cases
        ]
        print_row("x".join(map(str, grid)), *(run["total_ms"] for run in runs))


def time_lattice(folder: Path, devices: list[Device]) -> None:
    """An update moves six populations both ways and reads the source. 32 fields share 64 bytes more."""
    block = np.ones((128, 512, 512), np.float32)
    np.save(folder / "block.npy", block)
    print_header("Lattice on", "G updates/s", "GB/s", "copy, GB/s", "share, %")
    for device in devices:
        copying = (
            2 * block.nbytes / bench(folder / "block.npy", "threshold:low=1", device.name)["copy_ms"] / 1e6
        )
        run = device.median("forward", {"stage": 32, "voxel": voxel(GRIDS[-1]), "method": "lattice"})
        updates = run["lattice_steps"] * run["tissue_voxels"] * 32 / run["solving_ms"] / 1e6
        print_row(device.name, updates, 54 * updates, copying, 5400 * updates / copying)


def write_series(folder: Path) -> None:
    """Six frames in which two targets move by half a millimetre each, and the last of them alone."""
    medium = [word for name, value in MEDIUM.items() for word in (f"--{name}", value)]
    lines = ["frame,source,detector,excitation,emission"]
    for frame in range(6):
        spheres = f"{frame / 2 - 6},3,25,1.1,0.01/6,{frame / 2 - 2},24.5,1.1,0.01"
        truth = ("--spheres", spheres, "--noise", 1, "--seed", frame)
        mivox("fdot", "simulate", folder, *medium, *truth, "--voxel", 0.8, "--device", "cpu")
        lines += [f"{frame},{line}" for line in (folder / "measurements.csv").read_text().splitlines()[1:]]
    (folder / "series.csv").write_text("\n".join(lines))


def time_reconstruction(folder: Path, devices: list[Device]) -> None:
    write_series(folder)
    print_header(
        "Reconstruction, ms",
        "grid",
        "360 fields",
        "first frame",
        "in all",
        "further frame",
        "memory / fields",
    )
    for device, size in itertools.product(devices, (1, 0.5)):
        run, series = (
            device.median("reconstruct", {"voxel": size}, measurements=folder / name)
            for name in ("measurements.csv", "series.csv")
        )
        parts = [run[f"{name}_ms"] for name in ("grid", "fields", "first_frame", "total")]
        memory = run["peak_bytes"] / (360 * 4 * run["tissue_voxels"])
        print_row(f"{device.name}, {size} mm", *parts, series["further_frame_ms"], memory)


def main() -> None:
    parts = ["reconstruction", "lattice", "sources"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", nargs="+", default=["cpu"], help="such as cpu cuda opencl")
    parser.add_argument("--method", nargs="+", default=["multigrid", "lattice"], help="for the sources")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    devices = [Device(name) for name in arguments.device]
    alone = [Device("cpu", 1)] if "cpu" in arguments.device and len(os.sched_getaffinity(0)) > 1 else []
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only:
            if part == "reconstruction":
                time_reconstruction(Path(scratch), devices)
            elif part == "lattice":
                time_lattice(Path(scratch), devices)
            else:
                time_sources(alone + devices, arguments.method)
            print()


if __name__ == "__main__":
    main()
