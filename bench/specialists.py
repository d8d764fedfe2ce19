#!/usr/bin/env python3
"""Times mivox beside specialists: on a GPU with the data there, and on the CPU with every core."""

import argparse
import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Heads, Library, median_ms, mivox, print_header, print_row

# The input, mivox's step, and the same job in the peer.
Jobs = Iterator[tuple[Path, str, Callable[[], object]]]
CORES = len(os.sched_getaffinity(0))
BALL = ((np.indices((7, 7, 7)) - 3) ** 2).sum(axis=0) <= 9


def diplib(heads: Heads) -> Jobs:
    import diplib as dip

    f32, i16, mask = (dip.Image(heads.array(kind)) for kind in ["f32", "i16", "mask"])
    binary = mask > 0
    yield heads.path("f32"), "gaussian:sigma=1", partial(dip.Gauss, f32, [1], truncation=4)
    yield heads.path("f32"), "gaussian:sigma=16", partial(dip.Gauss, f32, [16], method="IIR")
    yield heads.path("f32"), "mean:radius=8", partial(dip.Uniform, f32, dip.Kernel(17, "rectangular"))
    yield heads.path("i16"), "median:radius=1", partial(dip.MedianFilter, i16, dip.Kernel(3, "rectangular"))
    yield heads.path("i16"), "open:radius=3", partial(dip.Opening, i16, dip.SE(dip.Image(BALL)))
    yield heads.path("i16"), "open:radius=16,shape=box", partial(dip.Opening, i16, dip.SE(33, "rectangular"))
    yield heads.path("mask"), "distance", partial(dip.EuclideanDistanceTransform, binary, "object")
    yield heads.path("mask"), "label", partial(dip.Label, binary, 1)


def opencv(heads: Heads) -> Jobs:
    import cv2

    def slices(kind: str, step: str, call: Any, *arguments: object) -> tuple[Path, str, Callable[[], object]]:
        array = heads.array(kind)
        out = np.empty_like(array[0])
        return heads.path(kind), step, lambda: [call(plane, *arguments, dst=out) for plane in array]

    disc = BALL[3].astype(np.uint8)
    yield slices("f32", "gaussian:sigma=1x1x0", cv2.GaussianBlur, (9, 9), 1)
    yield slices("f32", "gaussian:sigma=4x4x0", cv2.GaussianBlur, (33, 33), 4)
    yield slices("u8", "median:radius=1x1x0", cv2.medianBlur, 3)
    yield slices("u8", "median:radius=2x2x0", cv2.medianBlur, 5)
    yield slices("u8", "median:radius=16x16x0", cv2.medianBlur, 33)
    yield slices("i16", "open:radius=3x3x0", cv2.morphologyEx, cv2.MORPH_OPEN, disc)
    yield slices("f32", "bilateral:sigma=1x1x0,range=100", cv2.bilateralFilter, 5, 100, 1)


def edt(heads: Heads) -> Jobs:
    import edt

    yield heads.path("mask"), "distance", partial(edt.edt, heads.array("mask") > 0, parallel=CORES)


def cc3d(heads: Heads) -> Jobs:
    import cc3d

    for connectivity in [6, 26]:
        call = partial(cc3d.connected_components, heads.array("mask") > 0, connectivity=connectivity)
        yield heads.path("mask"), f"label:connectivity={connectivity}", call


def niimath(heads: Heads) -> Jobs:
    """It is a command, so both are timed from one .nii file to another."""
    import niimath

    command = [Path(niimath.__file__).parent / "bin" / "niimath"]
    for kind, step, flags in [
        ("f32", "gaussian:sigma=1", "-s 1"),
        ("f32", "median:radius=1", "-fmedian"),
        ("f32", "erode:radius=3", "-kernel sphere 3 -eroF"),
        ("mask", "distance", "-edt"),
        ("mask", "label", "-bwlabel 6"),
    ]:
        source = heads.path(kind).with_suffix(".nii")
        mivox("convert", heads.path(kind), source, "--spacing", "1")
        words = [*command, source, "-gz", "0", "-p", "0", *flags.split(), source.with_stem("out")]
        yield source, step, partial(subprocess.run, words, check=True, capture_output=True)


def on_cuda(heads: Heads, kind: str, step: str, call: Any, *arguments: object, **named: object) -> Any:
    import cupy

    array = cupy.asarray(heads.array(kind) > 0 if kind == "mask" else heads.array(kind))
    return (
        heads.path(kind),
        step,
        lambda: (call(array, *arguments, **named), cupy.cuda.Device().synchronize()),
    )


def cucim(heads: Heads) -> Jobs:
    import cupy
    from cucim.core.operations.morphology import distance_transform_edt
    from cucim.skimage import filters, measure, morphology

    yield on_cuda(heads, "f32", "gaussian:sigma=1", filters.gaussian, sigma=1)
    yield on_cuda(heads, "i16", "median:radius=1", filters.median)
    yield on_cuda(heads, "i16", "open:radius=3", morphology.opening, cupy.asarray(BALL))
    yield on_cuda(heads, "mask", "distance", distance_transform_edt)
    yield on_cuda(heads, "mask", "label", measure.label, connectivity=1)


def pyclesperanto(heads: Heads) -> Jobs:
    import pyclesperanto as cle

    cle.wait_for_kernel_to_finish(True)
    jobs: list[tuple[str, str, Any, list[Any], Any]] = [
        ("f32", "gaussian:sigma=1", cle.gaussian_blur, [1, 1, 1], np.float32),
        ("i16", "median:radius=1", cle.median, [1, 1, 1], np.int16),
        ("i16", "open:radius=3", cle.grayscale_opening, [3, 3, 3, "sphere"], np.int16),
        ("mask", "label:connectivity=26", cle.connected_component_labeling, [], np.uint32),
    ]
    for kind, step, call, arguments, gives in jobs:
        array = cle.push(heads.array(kind))
        yield heads.path(kind), step, partial(call, array, cle.create(array.shape, dtype=gives), *arguments)


class NppPair(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class NppContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_units_threads", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_flags", ctypes.c_int * 4),
    )


def npp(heads: Heads) -> Jobs:
    """NPP is 2D, so it gets 128 B-scans as one tall picture, less its border."""
    import cupy

    library, card = ctypes.CDLL("libnppif.so"), cupy.cuda.runtime.getDeviceProperties(0)
    threads = (
        0,
        card["multiProcessorCount"],
        card["maxThreadsPerMultiProcessor"],
        card["maxThreadsPerBlock"],
    )
    context = NppContext(None, threads, card["sharedMemPerBlock"], (card["major"], card["minor"], 0, 0))
    region, window, size = NppPair(512 - 4, 496 * 128 - 4), NppPair(5, 5), ctypes.c_uint()
    library.nppiFilterMedianGetBufferSize_8u_C1R_Ctx(region, window, ctypes.byref(size), context)
    scans = Heads(str(heads.source.parent), "512x496x128")
    out, scratch = (cupy.empty(count, np.uint8) for count in [512 * 496 * 128, size.value + 1])

    def median(array: Any) -> None:
        source, target = (ctypes.c_void_p(each.data.ptr + 2 * 512 + 2) for each in [array, out])
        status = library.nppiFilterMedian_8u_C1R_Ctx(
            source,
            512,
            target,
            512,
            region,
            window,
            NppPair(2, 2),
            ctypes.c_void_p(scratch.data.ptr),
            context,
        )
        if status:
            raise OSError(f"NPP gave status {status}")

    yield on_cuda(scans, "u8", "median:radius=2x2x0", median)


def main() -> None:
    peers = {peer.__name__: peer for peer in [diplib, opencv, edt, cc3d, niimath, cucim, pyclesperanto, npp]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu or cuda")
    parser.add_argument("peers", nargs="*", help=f"by default those for the device, of {', '.join(peers)}")
    arguments = parser.parse_args()
    on_cpu, library = arguments.device == "cpu", Library(arguments.device)
    with tempfile.TemporaryDirectory() as folder:
        heads = Heads(folder, "256x256x160" if on_cpu else "512x512x160")
        print_header("Peer", "Step", "Type", "mivox, ms", "Peer, ms", "Times faster")
        for name in arguments.peers or (list(peers)[:5] if on_cpu else list(peers)[5:]):
            try:
                for path, step, call in peers[name](heads):
                    if path.suffix == ".nii":
                        ours = median_ms(partial(mivox, "filter", path, path.with_stem("out"), step), 3)
                    else:
                        ours = library.bench(path, step)["ms"]
                    first = median_ms(call, 1)
                    theirs = first if on_cpu and first > 1000 else median_ms(call, 3)
                    print_row(name, f"`{step}`", path.stem.rpartition("-")[2], ours, theirs, theirs / ours)
            except (ImportError, OSError) as error:
                print_row(name, f"would not run: {error}", "", "", "", "")


if __name__ == "__main__":
    main()
