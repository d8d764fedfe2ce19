#!/usr/bin/env python3
"""Times the filters beside CuPy on a GPU, or beside the faster of SciPy and SimpleITK on the CPU."""

import argparse
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Heads, Library, print_header, print_row
from comparison import (
    BALL,
    CORES,
    NEAREST,
    RECURSIVE,
    ROUNDING,
    Way,
    best_way,
    finish,
    finished_ms,
    host_ms,
    on_host,
    pipeline,
    warm_ms,
)

Ways = Iterator[Way]


class Peers:
    """Their ways to do each job on one array."""

    def __init__(self, array: Any, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        if on_gpu:
            import cupy as xp
            from cupyx.scipy import fft, ndimage
        else:
            import numpy as xp
            from scipy import fft, ndimage
        self.xp, self.fft, self.ndimage, self.array = xp, fft, ndimage, xp.asarray(array)
        self.name = "CuPy" if on_gpu else "SciPy"

    def scipy(self, function: str, *arguments: Any, gives: Any = None, **named: Any) -> Ways:
        """mivox and CuPy take their results' memory from pools, so SciPy is handed its own."""
        out = None if self.on_gpu else np.ones_like(self.array, gives)
        call = partial(getattr(self.ndimage, function), self.array, *arguments, output=out, **named)
        yield Way(self.name, call, lambda result: on_host(result if out is None else out))

    def itk(self, call: Any, tolerance: float = ROUNDING, source: Any = None, least: Any = None) -> Ways:
        if self.on_gpu:
            return
        import SimpleITK

        def answer(result: Any) -> Any:
            voxels = SimpleITK.GetArrayFromImage(result)
            return voxels if least is None else voxels.clip(least)

        SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(CORES)
        image = SimpleITK.GetImageFromArray(self.array if source is None else source)
        name = "SimpleITK, recursive" if tolerance == RECURSIVE else "SimpleITK"
        yield Way(name, partial(call, SimpleITK, image), answer, tolerance)

    def gaussian(self, sigma: int) -> Ways:
        yield from self.scipy("gaussian_filter", sigma, truncate=4, **NEAREST)
        yield from self.itk(lambda itk, image: itk.SmoothingRecursiveGaussian(image, sigma), RECURSIVE)

    def convolve(self, weights: Any) -> Ways:
        xp, fft, radius = self.xp, self.fft, len(weights) // 2
        yield from self.scipy("convolve", xp.asarray(weights), **NEAREST)
        yield from self.itk(lambda itk, image: itk.FFTConvolution(image, itk.GetImageFromArray(weights)))
        shape = [fft.next_fast_len(size + 2 * radius) for size in self.array.shape]
        threads = {} if self.on_gpu else {"workers": CORES}
        spectrum = fft.rfftn(xp.asarray(weights), shape)
        widths = [
            (radius, whole - size - radius) for whole, size in zip(shape, self.array.shape, strict=True)
        ]
        inner = tuple(slice(2 * radius, 2 * radius + size) for size in self.array.shape)

        def by_fft() -> Any:
            product = fft.rfftn(xp.pad(self.array, widths, "edge"), **threads)
            product *= spectrum
            return fft.irfftn(product, shape, overwrite_x=True, **threads)[inner]

        yield Way(f"{self.name}, by FFT", by_fft)

    def median(self, radii: list[int]) -> Ways:
        yield from self.scipy("median_filter", [2 * radius + 1 for radius in radii[::-1]], **NEAREST)
        yield from self.itk(lambda itk, image: itk.Median(image, radii))

    def open_box(self) -> Ways:
        yield from self.scipy("grey_opening", 7, **NEAREST)
        yield from self.itk(
            lambda itk, image: itk.GrayscaleMorphologicalOpening(image, [3] * 3, itk.sitkBox, False)
        )

    def open_ball(self) -> Ways:
        """SimpleITK's ball has other voxels."""
        yield from self.scipy("grey_opening", footprint=self.xp.asarray(BALL), **NEAREST)

    def open_mask(self) -> Ways:
        ndimage, mask, ball = self.ndimage, self.array > 0, self.xp.asarray(BALL)
        yield from self.open_ball()
        yield Way(
            self.name,
            lambda: ndimage.binary_dilation(ndimage.binary_erosion(mask, ball, border_value=1), ball),
        )

    def sobel(self) -> Ways:
        yield from self.scipy("generic_gradient_magnitude", self.ndimage.sobel, **NEAREST)

    def distance(self) -> Ways:
        single = {"float64_distances": False} if self.on_gpu else {}
        yield Way(self.name, partial(self.ndimage.distance_transform_edt, self.array > 0, **single))
        yield from self.itk(
            lambda itk, image: itk.SignedMaurerDistanceMap(image, squaredDistance=False),
            source=1 - self.array,
            least=0,
        )

    def label(self) -> Ways:
        if self.on_gpu:
            yield Way(self.name, lambda: self.ndimage.label(self.array)[0])
        else:
            yield from self.scipy("label", gives=np.int32)
        yield from self.itk(lambda itk, image: itk.ConnectedComponent(image))


def cases(folder: Path) -> Iterator[tuple[str, str, str, Any]]:
    """The name, the input's type, mivox's step, and the method of Peers."""
    for sigma in [1, 2, 4]:
        yield (
            f"gaussian, sigma {sigma}",
            "f32",
            f"gaussian:sigma={sigma}",
            partial(Peers.gaussian, sigma=sigma),
        )
    for side in [3, 5, 7]:
        weights = np.random.default_rng(0).uniform(0.1, 1, (side, side, side)).astype(np.float32)
        np.save(path := folder / f"weights{side}.npy", weights)
        name = f"convolve {side}x{side}x{side}"
        yield name, "f32", f"convolve:kernel={path}", partial(Peers.convolve, weights=weights)
    for kind, radii in [("i16", [1, 1, 1]), ("f32", [1, 1, 1]), ("i16", [2, 2, 2]), ("u8", [2, 2, 0])]:
        name = "median " + "x".join(str(2 * radius + 1) for radius in radii)
        yield name, kind, "median:radius=" + "x".join(map(str, radii)), partial(Peers.median, radii=radii)
    yield "open, box 7x7x7", "i16", "open:radius=3,shape=box", Peers.open_box
    yield "open, ball of radius 3", "i16", "open:radius=3", Peers.open_ball
    yield "open, ball of radius 3", "mask", "open:radius=3", Peers.open_mask
    yield "sobel", "f32", "sobel", Peers.sobel
    yield "distance", "mask", "distance", Peers.distance
    yield "label", "mask", "label", Peers.label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu, cuda or opencl")
    parser.add_argument("--only", default="", help="the cases whose name matches this expression")
    parser.add_argument("--alone", action="store_true", help="without the peer")
    parser.add_argument("--size", help="of the volume; by default 512x512x160, or 256x256x160 on the CPU")
    arguments = parser.parse_args()
    device, on_gpu, library = arguments.device, arguments.device != "cpu", Library(arguments.device)
    beside = ["Peer, ms", "Times as fast", "From Python, ms", "Times as fast", "The peer's best way"]
    with tempfile.TemporaryDirectory() as folder:
        heads = Heads(folder, arguments.size or ("512x512x160" if on_gpu else "256x256x160"))
        print_header("Filter", "Type", "mivox, ms", *[] if arguments.alone else beside)
        for name, kind, step, ways in cases(Path(folder)):
            if not re.search(arguments.only, name):
                continue
            ours = library.bench(heads.path(kind), step, 21)["ms"]
            if arguments.alone:
                print_row(name, kind, ours)
                continue
            peers = Peers(heads.array(kind), on_gpu)
            call = partial(pipeline(step, device), peers.array)
            answer, from_python = on_host(call()), warm_ms(call, finished_ms if on_gpu else host_ms)
            theirs, way = best_way(name, answer, ways(peers), on_gpu)
            print_row(name, kind, ours, theirs, theirs / ours, from_python, theirs / from_python, way)
    finish()


if __name__ == "__main__":
    main()
