#!/usr/bin/env python3
"""Measures the accuracy of `mivox fdot` against the exact series for a cylinder: its light at the surface,
and its reconstructions of targets drawn at random, with 1% noise."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from common import mivox, print_header, print_row
from scipy import ndimage

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from diffusion import Cylinder, layout, measure_points, read_table, ring, rod

MEDIUM = ("--cylinder", "15x50", "--mua", 0.03, "--musp", 1)
# The targets' count, radius, height and most distance from the axis, and the range of their least gap.
KINDS = {
    "Two, over 6 mm apart": (2, 1, 2, 10, 6, np.inf),
    "Two, 4 to 6 mm apart": (2, 1, 2, 10, 4, 6),
    "Two near the axis, 4 to 4.5 mm apart": (2, 1, 2, 5, 4, 4.5),
    "Three, over 5 mm apart": (3, 1, 2, 10, 5, np.inf),
    "One tube, 4 x 10 mm": (1, 2, 10, 8, 0, np.inf),
}


def measure_light(folder: Path, device: str) -> None:
    sources, points = ring(14, 29, [25])[:4], ring(15, 48, range(16, 35, 3))
    exact = np.array([Cylinder(15, 50, 0.03, 1).at_wall(source, points) for source in sources])
    far = np.linalg.norm(sources[:, None] - points, axis=2) > 6
    print_header("Voxel, mm", "rms error, %", "worst, %")
    for side in (2, 1, 0.5, 0.25):
        mivox(
            "fdot",
            "forward",
            folder,
            *MEDIUM,
            *layout(folder, sources, points),
            "--voxel",
            side,
            "--device",
            device,
        )
        errors = 100 * (read_table(folder / "readings.csv")["fluence"].reshape(exact.shape) / exact - 1)[far]
        print_row(side, np.sqrt(np.mean(errors**2)), np.abs(errors).max())


def draw_centres(rng: Any, count: int, reach: float, least: float, most: float) -> Any:
    while True:
        places = reach * np.sqrt(rng.uniform(size=count)) * np.exp(2j * np.pi * rng.uniform(size=count))
        centres = np.c_[places.real, places.imag, rng.uniform(24, 26, count)]
        if (
            least
            <= min((np.linalg.norm(a - b) for a, b in itertools.combinations(centres, 2)), default=0)
            < most
        ):
            return centres


def grade(path: Path, centres: Any) -> tuple[float, bool, float]:
    """The worst error of the centres of the upper halves, whether dips part them all, and the total."""
    image: Any = nibabel.load(path)
    blurred = ndimage.gaussian_filter(image.get_fdata(), 0.7, mode="constant")
    centres = nibabel.affines.apply_affine(np.linalg.inv(image.affine), centres * (-1, -1, 1))
    voxels, heights = np.argwhere(blurred > 0), blurred[blurred > 0]
    nearest = np.linalg.norm(voxels[:, None] - centres, axis=2).argmin(axis=1)
    hills = [heights * (nearest == k) for k in range(len(centres))]
    found = [np.average(voxels, axis=0, weights=hill * (hill >= hill.max() / 2)) for hill in hills]
    lines = [
        ndimage.map_coordinates(blurred, np.linspace(a, b).T, order=1)
        for a, b in itertools.combinations(found, 2)
    ]
    parted = all(line.min() <= 0.7 * min(line[0], line[-1]) for line in lines)
    return np.linalg.norm(found - centres, axis=1).max(), parted, blurred.sum()


def measure_targets(folder: Path, device: str, cases: int, seed: int) -> None:
    print_header("Targets", "mean error, mm", "worst, mm", "resolved", "counted right", "total / true")
    rng = np.random.default_rng(seed)
    for name, (count, radius, height, *placing) in KINDS.items():
        rows = []
        for _ in range(cases):
            centres = draw_centres(rng, count, *placing)
            points, volumes = map(
                np.concatenate, zip(*(rod(c, radius, height) for c in centres), strict=True)
            )
            tables = measure_points(folder, points, 0.01 * volumes, 0.01, rng)
            mivox("fdot", "reconstruct", folder, *MEDIUM, *tables, "--device", device)
            error, parted, total = grade(folder / "yield.nii.gz", centres)
            rows.append(
                (error, parted, len(read_table(folder / "targets.csv")) == count, 100 * total / volumes.sum())
            )
        errors, resolved, counted, totals = np.array(rows).T
        shares = (f"{column.sum():.0f} of {cases}" for column in (resolved, counted))
        print_row(
            name,
            f"{errors.mean():.2f}",
            f"{errors.max():.2f}",
            *shares,
            f"{totals.min():.3f} to {totals.max():.3f}",
        )


def measure_flawed(folder: Path, device: str, cases: int, seed: int) -> None:
    """Up to three targets, under a background, leakage, and optics other than those that are given."""
    rng, wrong, rows = np.random.default_rng(seed), 0, []
    for case in range(cases):
        centres = draw_centres(rng, 3, 10, 5, np.inf)[: case % 4]
        points = np.reshape([rod(centre, 1, 2)[0] for centre in centres], (-1, 3))
        optics = rng.choice([0.022, 0.026, 0.03, 0.035, 0.04]), rng.choice([0.9, 1, 1.1])
        flaws = 10 ** rng.uniform(-5.3, -4), rng.uniform(0, 5e-4), optics
        amount = 0.01 * 2 * np.pi
        tables = measure_points(folder, points, [amount / 8] * len(points), 0.01, rng, *flaws)
        mivox("fdot", "reconstruct", folder, *MEDIUM, *tables, "--device", device)
        found = read_table(folder / "targets.csv")
        wrong += len(found) != len(centres)
        for row in found if len(found) == len(centres) else []:
            off = np.linalg.norm(centres - [row["x_mm"], row["y_mm"], row["z_mm"]], axis=1).min()
            missed = abs(row["amount_mm2"] - amount)
            rows.append(
                (
                    off,
                    100 * missed / amount,
                    off < 2 * row["position_sd_mm"],
                    missed < 2 * row["amount_sd_mm2"],
                )
            )
    off, missed, *covered = np.array(rows).T
    print_header(
        "Wrong counts",
        "error, mm",
        "worst",
        "amount, %",
        "worst",
        "place within 2 SD, %",
        "amount within 2 SD, %",
    )
    print_row(
        f"{wrong} of {cases}",
        off.mean(),
        off.max(),
        missed.mean(),
        missed.max(),
        *(100 * c.mean() for c in covered),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cases", type=int, default=40, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_light(Path(scratch), arguments.device)
        print()
        measure_targets(Path(scratch), arguments.device, arguments.cases, arguments.seed)
        print()
        measure_flawed(Path(scratch), arguments.device, 5 * arguments.cases, arguments.seed)


if __name__ == "__main__":
    main()
