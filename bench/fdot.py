#!/usr/bin/env python3
"""Times `mivox fdot`: the light of 24 sources against finite elements, the lattice's bandwidth, and whole
reconstructions. Times are the least of several runs, and leave out the device's start and the files."""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import bench, mivox, print_header, print_row
from scipy import sparse
from scipy.sparse import linalg

MEDIUM = ("--cylinder", "15x50", "--mua", 0.03, "--musp", 1)
# In voxel corners, as Wu, Yan and Cen count them.
GRIDS = ((15, 15, 26), (31, 31, 51), (41, 41, 61), (51, 51, 81), (51, 51, 101), (61, 61, 81))
EXTENT = np.array([30, 30, 50])


def voxel(grid: tuple[int, int, int]) -> str:
    return "x".join(f"{side:.6f}" for side in EXTENT / (np.array(grid) - 1))


def fastest(folder: Path, task: str, *flags: object) -> dict[str, Any]:
    def once() -> dict[str, Any]:
        mivox("fdot", task, folder, *MEDIUM, *flags, "--strict")
        return dict(json.loads((folder / "summary.json").read_text()))

    runs = [once() for _ in range(2)]
    return {key: min(run[key] for run in runs) for key in runs[0]}


def finite_elements_ms(grid: tuple[int, int, int]) -> float:
    """Linear tetrahedra on as many nodes, in a box. Only SciPy's solve of the 24 sources is timed."""
    side, numbers = EXTENT / (np.array(grid) - 1), np.arange(np.prod(grid)).reshape(grid)
    matrix = sparse.csr_matrix((numbers.size, numbers.size))
    for order in itertools.permutations(range(3)):
        corners = np.vstack([[0, 0, 0], np.cumsum(np.eye(3, dtype=int)[list(order)], axis=0)])
        slopes = np.linalg.inv(np.c_[np.ones(4), corners * side])[1:]
        element = side.prod() / 6 * (slopes.T @ slopes / 3.09 + 0.03 * (1 + np.eye(4)) / 20)
        nodes = [
            numbers[tuple(slice(c, n - 1 + c) for c, n in zip(corner, grid, strict=True))].ravel()
            for corner in corners
        ]
        for i, j in itertools.product(range(4), repeat=2):
            matrix += sparse.csr_matrix(
                (np.full(len(nodes[i]), element[i, j]), (nodes[i], nodes[j])), matrix.shape
            )
    wall = np.zeros(grid)
    for axis in range(3):
        np.moveaxis(wall, axis, 0)[[0, -1]] += side.prod() / side[axis] / (2 * 2.7586)
    matrix += sparse.diags(wall.ravel())
    jacobi, start = sparse.diags(1 / matrix.diagonal()), time.perf_counter()
    for source in range(24):
        load = np.zeros(grid)
        load[1, 1 + source % (grid[1] - 2), grid[2] // 2] = 1
        linalg.cg(matrix, load.ravel(), rtol=1e-10, M=jacobi)
    return 1e3 * (time.perf_counter() - start)


def time_sources(folder: Path, crews: dict[str, tuple[object, ...]], grids: int) -> None:
    print_header(
        "24 sources, ms", *(f"{method}, {name}" for method in ("multigrid", "lattice") for name in crews)
    )
    for grid in GRIDS[:grids]:
        flags = ("--stage", 24, "--voxel", voxel(grid))
        runs = [
            fastest(folder, "forward", *flags, "--method", method, *crew)
            for method in ("multigrid", "lattice")
            for crew in crews.values()
        ]
        print_row("x".join(map(str, grid)), *(run["fields_ms"] for run in runs))
    print(f"\nFinite elements at 31x31x51: {min(finite_elements_ms(GRIDS[1]) for _ in range(2)):.0f} ms\n")


def time_lattice(folder: Path, device: str) -> None:
    """An update moves six populations both ways and reads the source. 32 fields share 64 bytes more."""
    np.save(folder / "block.npy", np.zeros((256, 512, 512), np.float32))
    copying = (
        2 * 4 * 256 * 512 * 512 / bench(folder / "block.npy", "threshold:low=1", device)["copy_ms"] / 1e6
    )
    run = fastest(
        folder,
        "forward",
        "--stage",
        64,
        "--voxel",
        voxel(GRIDS[-1]),
        "--method",
        "lattice",
        "--device",
        device,
    )
    updates = run["lattice_steps"] * run["tissue_voxels"] * 32 / run["solving_ms"] / 1e6
    print_header("Lattice on", "G updates/s", "GB/s", "copy, GB/s", "share, %")
    print_row(device, updates, 54 * updates, copying, 5400 * updates / copying)
    print()


def write_series(folder: Path, device: str) -> Path:
    """Six frames in which two targets move by half a millimetre each."""
    lines = ["frame,source,detector,excitation,emission"]
    for frame in range(6):
        spheres = f"{frame / 2 - 6},3,25,1.1,0.01/6,{frame / 2 - 2},24.5,1.1,0.01"
        mivox(
            "fdot",
            "simulate",
            folder,
            *MEDIUM,
            "--stage",
            24,
            "--voxel",
            0.8,
            "--spheres",
            spheres,
            "--noise",
            1,
            "--seed",
            frame,
            "--device",
            device,
        )
        lines += [f"{frame},{line}" for line in (folder / "measurements.csv").read_text().splitlines()[1:]]
    (folder / "series.csv").write_text("\n".join(lines))
    return folder / "series.csv"


def time_reconstruction(folder: Path, devices: list[str]) -> None:
    series = write_series(folder, "cpu")
    print_header(
        "Reconstruction",
        "grid, ms",
        "360 fields",
        "first frame",
        "all three",
        "each further frame",
        "memory / fields",
    )
    for device, size in itertools.product(devices, (1, 0.5)):
        run = fastest(
            folder,
            "reconstruct",
            "--stage",
            24,
            "--voxel",
            size,
            "--measurements",
            series,
            "--device",
            device,
        )
        parts = [run[f"{name}_ms"] for name in ("grid", "fields", "first_frame")]
        memory = run["peak_bytes"] / (360 * 4 * run["tissue_voxels"])
        print_row(f"{device}, {size} mm", *parts, sum(parts), run["further_frame_ms"], memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="a GPU to time beside the CPU, such as cuda")
    parser.add_argument(
        "--grids", type=int, default=len(GRIDS), help="time only so many of the smallest grids"
    )
    parser.add_argument("--only", choices=["sources", "lattice", "reconstruction"])
    arguments = parser.parse_args()
    devices = ["cpu", *filter(None, [arguments.device])]
    crews: dict[str, tuple[object, ...]] = {"1 thread": ("--device", "cpu", "--threads", 1)}
    crews |= {device: ("--device", device) for device in devices}
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.only in (None, "sources"):
            time_sources(Path(scratch), crews, arguments.grids)
        if arguments.only in (None, "lattice"):
            time_lattice(Path(scratch), devices[-1])
        if arguments.only in (None, "reconstruction"):
            time_reconstruction(Path(scratch), devices)


if __name__ == "__main__":
    main()
