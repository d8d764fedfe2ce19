#!/usr/bin/env python3
"""Times whole jobs of a median and then a Gaussian: transfers, memory caps, device choice and files."""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Heads, bench, median_ms, mivox, peak_bytes, print_header, print_row
from comparison import CORES, NEAREST, RECURSIVE, Way, best_way, finish, pipeline, read_voxels, warm_ms

STEPS = "median:radius=1 gaussian:sigma=1"
BRAIN = Path("/usr/share/mricron/templates/ch2better.nii.gz")


def stacked(head: Path, planes: int) -> Path:
    """A volume of so many planes, made by repeating the head's."""
    path = head.with_stem(f"planes-{planes}")
    if not path.exists():
        source = np.load(head)
        np.save(path, source[np.arange(planes) % len(source)])
    return path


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


def beside_cupy(folder: str, device: str) -> None:
    """From a NumPy array to another, in Python. CuPy's best is to keep pinned memory for both."""
    import cupy
    import cupyx
    from cupyx.scipy import ndimage

    array = Heads(folder, "512x512x160").array("i16")
    pinned_in, pinned_out = (cupyx.empty_pinned(array.shape, kind) for kind in (np.int16, np.float32))
    pinned_in[:], plain_out, on_card = (
        array,
        np.ones(array.shape, np.float32),
        cupy.empty(array.shape, np.int16),
    )

    def run(source: Any, out: Any) -> Any:
        on_card.set(source)
        median = ndimage.median_filter(on_card, 3, **NEAREST)
        return ndimage.gaussian_filter(median, 1, output=np.float32, **NEAREST).get(out=out)

    call = partial(pipeline(STEPS, device), array)
    answer, ours = call(), warm_ms(call)
    print_header("Host to host, 512x512x160", "mivox, ms", "CuPy, ms", "Times as fast")
    for name, source, out in [
        ("ordinary arrays", array, plain_out),
        ("CuPy's arrays pinned", pinned_in, pinned_out),
    ]:
        theirs, _ = best_way(name, answer, [Way("CuPy", partial(run, source, out))])
        print_row(name, ours, theirs, theirs / ours)


def files(folder: str, device: str) -> None:
    """SimpleITK runs in this process, so its start is not counted, while the command's is."""
    import SimpleITK as itk

    def run(out: Path) -> Path:
        image = itk.SmoothingRecursiveGaussian(itk.Median(itk.ReadImage(BRAIN), [1, 1, 1]), 1.0)
        itk.WriteImage(image, out, compressionLevel=1)
        return out

    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(CORES)
    print_header(
        "File to file", "mivox, ms", "SimpleITK, ms", "Times as fast", "Size, over SimpleITK's", "Peak, MB"
    )
    for ending in [".nii", ".nii.gz"]:
        out, their_out = Path(folder, f"ours{ending}"), Path(folder, f"theirs{ending}")
        command = ["filter", BRAIN, out, "median:radius=1 gaussian:sigma=1mm", "--device", device]
        ours = median_ms(partial(mivox, *command), 5)
        way = Way("SimpleITK", partial(run, their_out), read_voxels, RECURSIVE)
        theirs, _ = best_way(ending, read_voxels(out), [way])
        size = out.stat().st_size / their_out.stat().st_size
        print_row(f"{BRAIN.name} to {ending}", ours, theirs, theirs / ours, size, peak_bytes(*command) / 1e6)
    print(f"mivox --version: {median_ms(lambda: mivox('--version'), 21):.2g} ms")


def main() -> None:
    parts = {part.__name__: part for part in (transfers, beside_cupy, choice, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu, cuda or opencl")
    parser.add_argument("parts", nargs="+", choices=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](folder, arguments.device)
    finish()


if __name__ == "__main__":
    main()
