"""Scans with known boundaries, ways to spoil them, and the error of `mivox oct` on them.

Run as a program, it prints the accuracy tables of docs/oct.md. The real scans need MIVOX_TEST_DATA.
"""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import nibabel
import numpy as np
from PIL import Image
from scipy import ndimage, stats
from support import mivox

BOUNDARIES = ["ILM", "RNFL_GCL", "IPL_INL", "INL_OPL", "OPL_ONL", "EZ", "OS_RPE", "BM"]

SECTORS = ["C0", "S1", "N1", "I1", "T1", "S2", "N2", "I2", "T2"]
KNOWN = ["--eye", "right", "--first-bscan", "inferior"]
PHANTOMS = {
    "healthy": "--size 1024x496",
    "oedema": "--size 512x496 --condition oedema --averages 4 --padding white",
    "unaveraged oedema with icons": "--size 512x496 --condition oedema --averages 1 --icons --tilt 8",
    "unaveraged, 30 by 2 um": "--size 200x960 --averages 1 --display log",
    "tilted and padded": "--size 512x496 --averages 3 --tilt 10 --padding black --icons",
    "circle": "--size 768x496 --averages 2 --pattern circle",
}
CONDITIONS = {
    **{
        name: f"--size 384x496 --averages 4 --condition {name}"
        for name in ["drusen", "detachment", "hole", "traction"]
    },
    "disc, unaveraged": "--size 200x960 --averages 1 --display log --condition disc",
}


@dataclass
class Scan:
    pixels: np.ndarray  # B-scan, depth, column
    truth: np.ndarray  # boundary, B-scan, column
    um: tuple
    pattern: str = "raster"

    def save(self, folder):
        """The arguments that name it."""
        np.save(folder / "scan.npy", self.pixels)
        return [
            folder / "scan.npy",
            "--spacing",
            "x".join(map(str, self.um)) + "um",
            "--pattern",
            self.pattern,
        ]


def phantom(folder, flags, seed=1):
    mivox("phantom", "retina", folder / "p.npy", "--truth", folder / "t.npy", "--seed", seed, *flags.split())
    pixels, circle = np.load(folder / "p.npy"), "circle" in flags
    pixels = pixels.reshape(-1, *pixels.shape[-2:])
    bscans, rows, columns = pixels.shape
    um = ((10900 if circle else 6000) / columns, 1920 / rows, 6000 / max(bscans - 1, 1))
    return Scan(pixels, np.load(folder / "t.npy"), um, "circle" if circle else "raster")


def eyes(folder, flags, seeds):
    """One B-scan of each, too far apart to help each other."""
    scans = [phantom(folder, flags, seed) for seed in seeds]
    pixels, truth = np.vstack([scan.pixels for scan in scans]), np.hstack([scan.truth for scan in scans])
    return replace(scans[0], pixels=pixels, truth=truth)


def true_fluid(folder, flags, seeds):
    return eyes(folder, flags.replace("--display log", "") + " --display fluid", seeds).pixels


def read_fluid(folder):
    labels = np.asarray(nibabel.load(folder / "fluid.nii.gz").dataobj).T
    return labels.reshape(-1, *labels.shape[-2:])


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def read_lines(path):
    table = np.genfromtxt(path, delimiter=",", names=True)
    lines = np.array(
        [table[name] if name in table.dtype.names else np.full(len(table), np.nan) for name in BOUNDARIES]
    )
    return lines.reshape(8, int(table["bscan"][-1]) + 1 if "bscan" in table.dtype.names else 1, -1)


def real(data, name):
    pictures, labels, um = {
        "circle": ("rathke_circle/*.png", "rathke_circle/*.csv", (14.24, 3.872, 1000)),
        "line": ("spectralis_vol_line/*.png", "spectralis_vol_line/*.csv", (11.82, 3.872, 1000)),
        "volume": ("rfsw_rp_volume/bscans/*.png", "rfsw_rp_volume/labels/*.csv", (10.887, 3.867, 232.3)),
    }[name]
    pixels = np.array([Image.open(path).convert("L") for path in sorted((data / "oct").glob(pictures))])
    truth = np.concatenate([read_lines(path) for path in sorted((data / "oct").glob(labels))], axis=1)
    return Scan(pixels, truth, um, "circle" if name == "circle" else "raster")


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def tilted(scan, degrees, fill):
    _, rows, columns = scan.pixels.shape
    drop = (
        np.rint(np.arange(columns) * np.tan(np.radians(degrees)) * scan.um[0] / scan.um[1]).astype(int) + 12
    )
    pixels = np.full((len(scan.pixels), rows + drop[-1] + 12, columns), fill, np.uint8)
    pixels[:, np.arange(rows)[:, None] + drop, np.arange(columns)] = scan.pixels
    return replace(scan, pixels=pixels, truth=scan.truth + drop)


def speckled_power(scan, signal=1):
    """Linear power over the noise floor, with the speckle of a single frame."""
    power = signal * (scan.pixels / 255) ** 4 / 0.004 + 1
    return power * np.random.default_rng(1).exponential(size=power.shape)


def speckled(scan, signal=1):
    power = np.maximum(speckled_power(scan, signal) - 1, 0)
    return replace(scan, pixels=as_bytes(255 * (0.004 * power / signal**0.5) ** 0.25))


def with_noise(scan):
    return replace(scan, pixels=as_bytes(np.random.default_rng(1).normal(scan.pixels, 20)))


def like_cirrus(scan):
    zoom = (1, scan.um[1] / 2, scan.um[0] / 30)
    pixels = ndimage.zoom(scan.pixels, zoom, order=1, grid_mode=True, mode="nearest")
    _, deeper, wider = np.divide(pixels.shape, scan.pixels.shape)
    truth = deeper * scan.truth[..., ((np.arange(pixels.shape[2]) + 0.5) / wider).astype(int)]
    scan = replace(scan, pixels=pixels, truth=truth, um=(scan.um[0] / wider, scan.um[1] / deeper, scan.um[2]))
    return replace(scan, pixels=as_bytes(43 + 28 * np.log(speckled_power(scan))))


SPOILERS = {
    "as it is": lambda scan: scan,
    "tilted by 20 degrees": lambda scan: tilted(scan, 20, 0),
    "white wedges": lambda scan: tilted(scan, 3, 255),
    "mottled white wedges": lambda scan: with_noise(tilted(scan, 3, 255)),
    "more speckle": speckled,
    "speckled, 30 by 2 um, log": like_cirrus,
    "washed out": lambda scan: replace(scan, pixels=as_bytes(60 + 190 * (scan.pixels / 255) ** 0.6)),
}
# These cost accuracy, which the uncertainty should show.
HARSH = {
    "weak": lambda scan: speckled(scan, 0.25),
    "too bright": lambda scan: replace(scan, pixels=as_bytes(1.6 * scan.pixels)),
    "blurred": lambda scan: replace(scan, pixels=ndimage.gaussian_filter(scan.pixels, (0, 2.5, 3))),
}


def segment(folder, scan, *flags):
    mivox("oct", *scan.save(folder), folder / "out", *flags)
    return read_lines(folder / "out" / "layers.csv")


def errors(folder, scan):
    """Each boundary's mean error in um, and the share of the known ILM that has lines."""
    differences = (segment(folder, scan) - scan.truth).reshape(8, -1) * scan.um[1]
    found = np.isfinite(differences).sum(axis=1)
    known = np.isfinite(scan.truth[0]).sum()
    return np.nansum(abs(differences), axis=1) / np.where(found, found, np.nan), found[0] / known


def print_row(name, scan, out):
    """Gives each B-scan's true and expected error."""
    errors = abs(read_lines(out / "layers.csv") - scan.truth) * scan.um[1]
    doubts = np.where(np.isnan(errors), np.nan, read_lines(out / "uncertainty.csv")) * scan.um[1]
    means = [f"{np.nanmean(each):.1f} |" if np.isfinite(each).any() else "|" for each in [*errors, doubts]]
    print("|", name, "|", *means, f"{np.isfinite(errors[7]).sum() / np.isfinite(scan.truth[7]).sum():.0%} |")
    return [np.nanmean(each, axis=(0, 2)) for each in (errors, doubts)]


def real_pairs(folder, data):
    """The true and expected error of every real B-scan, spoiled in every way."""
    pairs = []
    for name in ["circle", "line", "volume"]:
        for how, spoil in (SPOILERS | HARSH).items():
            scan = spoil(real(data, name))
            segment(folder, scan)
            pairs.append(print_row(f"real {name}, {how}", scan, folder / "out"))
    return pairs


def ranking(pairs):
    """Spearman's coefficient, and the share of B-scans whose expected error is within a factor of two."""
    both = np.hstack(pairs)
    true, expected = both[:, np.isfinite(both[0])]
    return stats.spearmanr(true, expected)[0], np.mean(abs(np.log2(expected / true)) < 1)


def print_tables(folder):
    seeds, pairs, overlaps = range(101, 121), [], []
    for name, flags in (PHANTOMS | CONDITIONS).items():
        scan = eyes(folder, flags, seeds)
        segment(folder, scan)
        pairs.append(print_row(name, scan, folder / "out"))
        fluid, true = read_fluid(folder / "out"), true_fluid(folder, flags, seeds)
        overlaps += [f"{name}, fluid {k}: {dice(fluid == k, true == k):.2f}" for k in np.unique(fluid)[1:]]
    groups = {"Phantoms": pairs}
    if "MIVOX_TEST_DATA" in os.environ:
        groups["Real scans"] = real_pairs(folder, Path(os.environ["MIVOX_TEST_DATA"]))
    for name, group in groups.items():
        print("{}: Spearman {:.2f}, and {:.0%} within a factor of two".format(name, *ranking(group)))
    print("Dice:", *overlaps, sep="\n  ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_tables(Path(scratch))
