#!/usr/bin/env python3
"""Times the filters beside CuPy on a GPU, or beside the faster of SciPy and SimpleITK on the CPU."""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Heads, Library, median_ms, print_header, print_row


@dataclass
class Case:
    name: str
    kind: str
    step: str
    ndimage: str  # the function of scipy.ndimage, and of CuPy's twin
    arguments: dict[str, Any]
    itk: Callable[[Any, Any], Any] | None = None

    def peer(self, ndimage: Any, to_device: Callable[[Any], Any], array: Any) -> Callable[[], Any]:
        arguments = {
            key: to_device(value)
            if isinstance(value, np.ndarray)
            else getattr(ndimage, value)
            if isinstance(value, str)
            else value
            for key, value in self.arguments.items()
        }
        return partial(getattr(ndimage, self.ndimage), to_device(array), **arguments)


def gaussian(sigma: int) -> Case:
    return Case(
        f"gaussian, sigma {sigma}",
        "f32",
        f"gaussian:sigma={sigma}",
        "gaussian_filter",
        {"sigma": sigma},
        lambda itk, image: itk.SmoothingRecursiveGaussian(image, sigma),
    )


def convolve(side: int, folder: Path) -> Case:
    weights = np.random.default_rng(0).uniform(0.1, 1, (side, side, side)).astype(np.float32)
    np.save(folder / f"weights{side}.npy", weights)
    return Case(
        f"convolve {side}x{side}x{side}",
        "f32",
        f"convolve:kernel={folder}/weights{side}.npy",
        "convolve",
        {"weights": weights},
        lambda itk, image: itk.Convolution(image, itk.GetImageFromArray(weights)),
    )


def median(kind: str, radii: list[int]) -> Case:
    sides = [2 * radius + 1 for radius in radii]
    return Case(
        "median " + "x".join(map(str, sides)),
        kind,
        "median:radius=" + "x".join(map(str, radii)),
        "median_filter",
        {"size": sides[::-1]},
        lambda itk, image: itk.Median(image, radii),
    )


def cases(folder: Path) -> list[Case]:
    ball = ((np.indices((7, 7, 7)) - 3) ** 2).sum(axis=0) <= 9
    return [
        *map(gaussian, [1, 2, 4]),
        *(convolve(side, folder) for side in [3, 5, 7]),
        median("i16", [1, 1, 1]),
        median("f32", [1, 1, 1]),
        median("i16", [2, 2, 2]),
        median("u8", [2, 2, 0]),
        Case("open, box 7x7x7", "i16", "open:radius=3,shape=box", "grey_opening", {"size": 7}),
        Case("open, ball of radius 3", "i16", "open:radius=3", "grey_opening", {"footprint": ball}),
        Case("open, ball of radius 3", "mask", "open:radius=3", "binary_opening", {"structure": ball}),
        Case("sobel", "f32", "sobel", "generic_gradient_magnitude", {"derivative": "sobel"}),
        Case(
            "distance",
            "mask",
            "distance",
            "distance_transform_edt",
            {},
            lambda itk, image: itk.SignedMaurerDistanceMap(image, squaredDistance=False),
        ),
        Case("label", "mask", "label", "label", {}, lambda itk, image: itk.ConnectedComponent(image)),
    ]


def cupy_ms(case: Case, array: Any) -> float:
    import cupy
    from cupyx.scipy import ndimage

    peer = case.peer(ndimage, cupy.asarray, array)

    def call() -> None:
        peer()
        cupy.cuda.Device().synchronize()

    call()
    return median_ms(call, 7)


def cpu_peer_ms(case: Case, array: Any) -> float:
    import SimpleITK
    from scipy import ndimage

    calls = [case.peer(ndimage, np.asarray, array)]
    if case.itk:
        calls.append(partial(case.itk, SimpleITK, SimpleITK.GetImageFromArray(array)))
    return min(median_ms(call, 1) for call in calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu, cuda or opencl")
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    parser.add_argument("--alone", action="store_true", help="without the peer")
    arguments = parser.parse_args()
    on_cpu, library = arguments.device == "cpu", Library(arguments.device)
    with tempfile.TemporaryDirectory() as folder:
        heads = Heads(folder, "256x256x160" if on_cpu else "512x512x160")
        print_header("Filter", "Type", "mivox, ms", *[] if arguments.alone else ["Peer, ms", "Times faster"])
        for case in cases(Path(folder)):
            if arguments.only not in case.name:
                continue
            times = [library.bench(heads.path(case.kind), case.step, 21)["ms"]]
            if not arguments.alone:
                theirs = (cpu_peer_ms if on_cpu else cupy_ms)(case, heads.array(case.kind))
                times += [theirs, theirs / times[0]]
            print_row(case.name, case.kind, *times)


if __name__ == "__main__":
    main()
