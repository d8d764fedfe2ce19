#!/usr/bin/env python3
"""Times mivox against itself: each operator beside its floor, and across sizes, types, radii and fusion."""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
from common import Heads, Library, mivox, print_header, print_row

# The step, its input, and the multiply-adds that a voxel needs.
FLOORS = [
    ("threshold:low=300", "i16", 0),
    ("cast:type=i16", "f32", 0),
    ("window:low=0,high=900", "i16", 1),
    ("window:low=1%,high=99%", "i16", 1),
    ("otsu", "i16", 0),
    ("multiply:with=0.5", "f32", 1),
    ("add:with={f32}", "f32", 1),
    ("subtract:with={f32}", "f32", 1),
    ("mask:with={mask}", "i16", 0),
    ("random-cut:probability=0.3,seed=1", "u8", 0),
    ("crop:start=2x2x2", "i16", 0),
    ("pad:width=4", "i16", 0),
    ("reorient:to=SPL", "i16", 0),
    ("resample:step=0.9x0.9x1.1", "i16", 7),
    ("resample:step=0.9x0.9x1.1,order=3", "i16", 64),
    ("gaussian:sigma=1", "f32", 27),
    ("gaussian:sigma=4", "f32", 99),
    ("mean:radius=2", "f32", 15),
    ("unsharp:sigma=1,amount=0.5", "f32", 28),
    ("convolve:kernel={cube3}", "f32", 27),
    ("convolve:kernel={cube7}", "f32", 343),
    ("convolve:kernel={cube9}", "f32", 729),
    ("sobel", "f32", 17),
    ("laplacian", "f32", 7),
    ("diffuse:iterations=5,conductance=60", "f32", 5 * 21),
    ("bilateral:sigma=1,range=100", "f32", 125 * 5),
    ("nlm:patch=1,search=2,strength=40", "f32", 125 * 11),
    ("median:radius=1", "i16", 0),
    ("median:radius=2", "i16", 0),
    ("erode:radius=3", "i16", 0),
    ("dilate:radius=3", "i16", 0),
    ("open:radius=3", "i16", 0),
    ("close:radius=3", "i16", 0),
    ("open:radius=3", "mask", 0),
    ("background:radius=5", "i16", 0),
    ("distance", "mask", 0),
    ("label", "mask", 0),
    ("largest", "mask", 0),
    ("fill-holes", "mask", 0),
    ("custom:kernel={despeckle},halo=1,a=3", "f32", 27 * 3),
]
EVERYDAY = ["gaussian:sigma=1", "convolve:kernel={cube5}", "sobel", "median:radius=1", "open:radius=3"]
CURVES = [
    ("gaussian:sigma={}", "f32"),
    ("mean:radius={}", "f32"),
    ("erode:radius={},shape=box", "i16"),
    ("erode:radius={}", "i16"),
    ("erode:radius={}", "mask"),
    ("median:radius={0}x{0}x0", "i16"),
    ("median:radius={}", "i16"),
]
FUSED = [
    ("", "gaussian:sigma=1", "threshold:low=600"),
    ("window:low=0,high=900", "gaussian:sigma=1", "multiply:with=255 cast:type=u8"),
    ("window:low=0,high=900", "median:radius=1", ""),
    ("threshold:low=600", "open:radius=3", ""),
    ("", "window:low=0,high=900", "multiply:with=255 cast:type=u8"),
]


class Sweeps:
    def __init__(self, folder: str, device: str, peak: float) -> None:
        self.folder, self.device, self.peak = folder, device, peak
        self.library = Library(device)
        self.size = "256x256x160" if device == "cpu" else "512x512x160"
        self.heads = Heads(folder, self.size)
        self.files = {kind: self.heads.path(kind) for kind in ["f32", "mask"]}
        self.files["despeckle"] = Path(__file__).resolve().parent.parent / "examples/despeckle.cl"
        for side in [3, 5, 7, 9]:
            self.files[f"cube{side}"] = Path(folder, f"cube{side}.npy")
            np.save(self.files[f"cube{side}"], np.random.default_rng(0).uniform(0.1, 1, [side] * 3))

    def ms(self, steps: str, path: Path, repeats: int = 7) -> float:
        return float(self.library.bench(path, steps.format_map(self.files), repeats)["ms"])

    def floors(self) -> None:
        """The floor is the slower of moving the input and output once, and the multiply-adds at peak."""
        voxels = voxel_count(self.size)
        bytes_a_ms = 8 * voxels / self.library.bench(self.files["f32"], "cast:type=f32", 21)["copy_ms"]
        print(f"A copy moves {bytes_a_ms / 1e6:.0f} GB/s.")
        print_header("Step", "Type", "ms", "Floor, ms", "Ratio")
        for step, kind, operations in FLOORS:
            source, out = self.heads.path(kind), Path(self.folder, "out.npy")
            if step.startswith("custom") and self.device != "opencl":
                continue
            mivox("filter", source, out, step.format_map(self.files))
            files = [source, out, *(path for name, path in self.files.items() if f"{{{name}}}" in step)]
            moved = sum(path.stat().st_size for path in files)
            floor, ms = (
                max(moved / bytes_a_ms, operations * voxels / (1e6 * self.peak)),
                self.ms(step, source),
            )
            print_row(f"`{step}`", kind, ms, floor, ms / floor)

    def sizes(self) -> None:
        """Time a voxel, over that at the usual size."""
        others = [s for s in ["181x217x181", "301x370x316", "256x256x160", "512x512x160"] if s != self.size]
        paths = [Heads(self.folder, size).path("i16") for size in others]
        print_header("Step", *others)
        for step in EVERYDAY:
            usual = self.ms(step, self.heads.path("i16")) / voxel_count(self.size)
            times = [
                self.ms(step, path) / voxel_count(size) for path, size in zip(paths, others, strict=True)
            ]
            print_row(f"`{step}`", *(time / usual for time in times))

    def columns(self) -> None:
        """Time a voxel in a single line along each axis, over that in a cube."""
        cube = Heads(self.folder, "200x200x200").array("i16")
        shapes = {"cube": cube.shape, "x": (1, 1, -1), "y": (1, -1, 1), "z": (-1, 1, 1)}
        paths = [Path(self.folder, f"{name}.npy") for name in shapes]
        for path, shape in zip(paths, shapes.values(), strict=True):
            np.save(path, cube.reshape(shape))
        print_header("Step", "Along x", "Along y", "Along z")
        for step in [*EVERYDAY, "threshold:low=600 distance", "threshold:low=600 label"]:
            usual, *lines = (self.ms(step, path, 3) for path in paths)
            print_row(f"`{step}`", *(time / usual for time in lines))

    def types(self) -> None:
        kinds = ["u8", "i16", "u16", "f32"]
        print_header("Step", *(f"{kind}, ms" for kind in kinds))
        for step in EVERYDAY:
            print_row(f"`{step}`", *(self.ms(step, self.heads.path(kind)) for kind in kinds))

    def radii(self) -> None:
        """A curve ends once a run takes over three seconds."""
        radii = [1, 2, 3, 4, 5, 6, 8, 9, 12, 13, 16]
        print_header("Step, ms", "Type", *map(str, radii))
        for step, kind in CURVES:
            times = [0.0]
            while len(times) <= len(radii) and times[-1] < 3000:
                repeats = 1 if times[-1] > 20 else 5
                times.append(self.ms(step.format(radii[len(times) - 1]), self.heads.path(kind), repeats))
            print_row(f"`{step.format('N')}`", kind, *times[1:], *[""] * (len(radii) + 1 - len(times)))

    def fusion(self) -> None:
        print_header("Steps, on i16", "ms", "The main step alone, ms")
        for before, main, after in FUSED:
            steps, source = f"{before} {main} {after}".strip(), self.heads.path("i16")
            alone = self.heads.path("mask") if before.startswith("threshold") else source
            print_row(f"`{steps}`", self.ms(steps, source), self.ms(main, alone))


def voxel_count(size: str) -> int:
    return math.prod(map(int, size.split("x")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu, cuda or opencl")
    parser.add_argument(
        "parts", nargs="+", choices=["floors", "sizes", "columns", "types", "radii", "fusion"]
    )
    parser.add_argument(
        "--peak", type=float, default=math.inf, help="the device's f32 multiply-adds a nanosecond"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sweeps = Sweeps(folder, arguments.device, arguments.peak)
        for part in arguments.parts:
            getattr(sweeps, part)()


if __name__ == "__main__":
    main()
