#!/usr/bin/env python3
"""Times whole jobs of a median and then a Gaussian: transfers, memory caps, device choice and files."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import MIVOX, Heads, bench, median_ms, mivox, print_header, print_row

STEPS = "median:radius=1 gaussian:sigma=1"
BRAIN = Path("/usr/share/mricron/templates/ch2better.nii.gz")
ITK_JOB = """
import sys, SimpleITK as itk, time
start = time.perf_counter()
image = itk.Median(itk.ReadImage(sys.argv[1]), [1, 1, 1])
itk.WriteImage(itk.SmoothingRecursiveGaussian(image, 1.0), sys.argv[2])
print(1e3 * (time.perf_counter() - start))
"""


def stacked(head: Path, planes: int) -> Path:
    """A volume of so many planes, made by repeating the head's."""
    path = head.with_stem(f"planes-{planes}")
    if not path.exists():
        source = np.load(head)
        np.save(path, source[np.arange(planes) % len(source)])
    return path


def peak_mb(*arguments: object) -> float:
    """A child's peak counts the memory of the process that forked it, so a small one stands between."""
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1.024e-3 * int(
        subprocess.check_output([sys.executable, "-S", "-c", measure, MIVOX, *map(str, arguments)])
    )


def transfers(folder: str, device: str) -> None:
    head, frame = Heads(folder, "512x512x160").source, Heads(folder, "1024x1024").source
    print_header("Host to host, i16", "ms")
    print_row("1024x1024", bench(frame, STEPS, device, "--repeats", 200)["host_to_host_ms"])
    print_row("512x512x160", bench(head, STEPS, device)["host_to_host_ms"])
    for planes, flags in [(410, []), (4100, []), (4100, ["--device-memory", "512M"])]:
        print_row(
            f"512x512x{planes} {' '.join(flags)}",
            bench(stacked(head, planes), STEPS, device, "--repeats", 3, *flags)["host_to_host_ms"],
        )


def choice(folder: str, device: str) -> None:
    head, out = Heads(folder, "512x512x160").source, Path(folder) / "out.npy"
    out.symlink_to(os.devnull)
    print_header("The command, i16", "Steps", "cpu, ms", f"{device}, ms", "auto, ms")
    for size, path, steps, repeats in [
        ("64x64", Heads(folder, "64x64").source, STEPS, 5),
        ("512x512x160", head, STEPS, 3),
        ("512x512x160", head, "median:radius=4", 1),
        ("512x512x4100", stacked(head, 4100), STEPS, 3),
    ]:
        times = [
            median_ms(partial(mivox, "filter", path, out, steps, "--device", name), repeats)
            for name in ["cpu", device, "auto"]
        ]
        print_row(size, steps, *times)


def files(folder: str, device: str) -> None:
    out = Path(folder) / "out.nii.gz"
    command = ["filter", BRAIN, out, "median:radius=1 gaussian:sigma=1mm", "--device", device]
    ours = median_ms(lambda: mivox(*command), 5)
    theirs = min(
        float(subprocess.check_output([sys.executable, "-c", ITK_JOB, BRAIN, out])) for _ in range(2)
    )
    print_header("File to file", "mivox, ms", "SimpleITK, ms", "Times faster", "mivox's peak, MB")
    print_row(BRAIN.name, ours, theirs, theirs / ours, peak_mb(*command))
    print(f"mivox --version: {median_ms(lambda: mivox('--version'), 21):.2g} ms")


def main() -> None:
    parts = {part.__name__: part for part in (transfers, choice, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu, cuda or opencl")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](folder, arguments.device)


if __name__ == "__main__":
    main()
