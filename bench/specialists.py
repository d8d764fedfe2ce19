#!/usr/bin/env python3
"""Times mivox beside specialists: on a GPU with the data there, and on the CPU with every core."""

import argparse
import ctypes
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Heads, Library, mivox, print_header, print_row
from comparison import BALL, CORES, NEAREST, RECURSIVE, Way, best_way, finish, pipeline, read_voxels, warm_ms

# The input, mivox's step, and the peer's ways to do the same job.
Job = tuple[Path, str, list[Way]]
Jobs = Iterator[Job]


def diplib(heads: Heads) -> Jobs:
    import diplib as dip

    def job(kind: str, step: str, call: Any, *arguments: object, **named: object) -> Job:
        image = dip.Image(heads.array(kind) > 0 if kind == "mask" else heads.array(kind))
        way = Way("", partial(call, image, *arguments, **named))
        if named.get("method") == "IIR":
            way = Way("recursive", way.call, tolerance=RECURSIVE)
        return heads.path(kind), step, [way]

    dip.SetNumberOfThreads(CORES)
    ball = dip.SE(dip.Image(BALL))  # its Opening treats the border otherwise
    nearest = {"boundaryCondition": ["zero order"]}
    yield job("f32", "gaussian:sigma=1", dip.Gauss, [1], method="FIR", truncation=4, **nearest)
    yield job("f32", "gaussian:sigma=16", dip.Gauss, [16], method="IIR", **nearest)
    yield job("f32", "mean:radius=8", dip.Uniform, dip.Kernel(17, "rectangular"), **nearest)
    yield job("i16", "median:radius=1", dip.MedianFilter, dip.Kernel(3, "rectangular"), **nearest)
    yield job("i16", "open:radius=3", lambda image: dip.Dilation(dip.Erosion(image, ball), ball))
    yield job("i16", "open:radius=16,shape=box", dip.Opening, dip.SE(33, "rectangular"))
    yield job("mask", "distance", dip.EuclideanDistanceTransform, "object")
    yield job("mask", "label", dip.Label, 1)


def opencv(heads: Heads) -> Jobs:
    """Slice by slice. Its bilateral filter weighs a disc and mivox's a square, so that is left out."""
    import cv2

    def job(kind: str, step: str, call: Any, *arguments: object, **named: object) -> Job:
        array = heads.array(kind)
        out = np.ones_like(array)

        def run(planes: Any) -> None:
            for z in planes:
                call(array[z], *arguments, dst=out[z], **named)

        def run_all(sharing: int) -> Any:
            cv2.setNumThreads(CORES // sharing)
            list(threads.map(run, np.array_split(range(len(array)), sharing)))
            return out

        return heads.path(kind), step, [Way("", partial(run_all, sharing)) for sharing in (1, CORES)]

    nearest = {"borderType": cv2.BORDER_REPLICATE}  # as its median always has
    with ThreadPoolExecutor(CORES) as threads:
        yield job("f32", "gaussian:sigma=1x1x0", cv2.GaussianBlur, (9, 9), 1, **nearest)
        yield job("f32", "gaussian:sigma=4x4x0", cv2.GaussianBlur, (33, 33), 4, **nearest)
        for radius in [1, 2, 16]:
            yield job("u8", f"median:radius={radius}x{radius}x0", cv2.medianBlur, 2 * radius + 1)
        yield job(
            "i16", "open:radius=3x3x0", cv2.morphologyEx, cv2.MORPH_OPEN, BALL[3].astype(np.uint8), **nearest
        )


def edt(heads: Heads) -> Jobs:
    import edt

    yield heads.path("mask"), "distance", [Way("", partial(edt.edt, heads.array("mask") > 0, parallel=CORES))]


def cc3d(heads: Heads) -> Jobs:
    import cc3d

    for connectivity in [6, 26]:
        call = partial(cc3d.connected_components, heads.array("mask") > 0, connectivity=connectivity)
        ways = [Way("", partial(call, binary_image=binary)) for binary in (False, True)]
        yield heads.path("mask"), f"label:connectivity={connectivity}", ways


def niimath(heads: Heads) -> Jobs:
    """It is a command, so both are timed from one .nii file to another. Its windows shrink at the border."""
    import niimath

    command = Path(niimath.__file__).parent / "bin" / "niimath"
    out = heads.source.with_name("theirs.nii")
    for kind, step, flags, margin, tolerance in [
        ("f32", "gaussian:sigma=1", "-s 1", 4, 1e-3),  # it cuts the Gaussian off elsewhere
        ("f32", "median:radius=1", "-fmedian", 1, 0),
        ("f32", "erode:radius=3", "-kernel sphere 3 -eroF", 0, 0),
        ("mask", "distance", "-edt", 0, 1e-5),
    ]:
        source = heads.path(kind).with_suffix(".nii")
        mivox("convert", heads.path(kind), source, "--spacing", "1")
        words = [command, source, "-gz", "0", "-p", CORES, *flags.split(), out]
        call = partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)
        yield source, step, [Way("", call, lambda _: read_voxels(out), tolerance, (margin, margin, margin))]


def cucim(heads: Heads) -> Jobs:
    import cupy
    from cucim.core.operations.morphology import distance_transform_edt
    from cucim.skimage import filters, measure, morphology

    def job(kind: str, step: str, call: Any, *arguments: object, **named: object) -> Job:
        array = cupy.asarray(heads.array(kind) > 0 if kind == "mask" else heads.array(kind))
        return heads.path(kind), step, [Way("", partial(call, array, *arguments, **named))]

    yield job("f32", "gaussian:sigma=1", filters.gaussian, sigma=1, preserve_range=True, **NEAREST)
    yield job("i16", "median:radius=1", filters.median, **NEAREST)
    yield job("i16", "open:radius=3", morphology.opening, cupy.asarray(BALL), **NEAREST)
    yield job("mask", "distance", distance_transform_edt, float64_distances=False)
    yield job("mask", "label", measure.label, connectivity=1)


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
        out = cle.create(array.shape, dtype=gives)
        yield heads.path(kind), step, [Way("", partial(call, array, out, *arguments), cle.pull)]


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

    array = cupy.asarray(scans.array("u8"))

    def median() -> Any:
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
        return out.reshape(array.shape)

    yield scans.path("u8"), "median:radius=2x2x0", [Way("", median, margin=(0, 2, 2))]


def compare(peer: str, job: Job, library: Library, device: str) -> None:
    path, step, ways = job
    if path.suffix == ".nii":
        command = partial(mivox, "filter", path, path.with_stem("ours"), step, "--device", device)
        ours, answer = warm_ms(command), read_voxels(path.with_stem("ours"))
    else:
        ours, answer = library.bench(path, step, 21)["ms"], pipeline(step, device)(np.load(path))
    theirs, way = best_way(f"{peer}, {step}", answer, ways, on_gpu=device != "cpu")
    print_row(peer, f"`{step}`", path.stem.rpartition("-")[2], ours, theirs, theirs / ours, way)


def main() -> None:
    peers = {peer.__name__: peer for peer in [diplib, opencv, edt, cc3d, niimath, cucim, pyclesperanto, npp]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="cpu or cuda")
    parser.add_argument("peers", nargs="*", help=f"by default those for the device, of {', '.join(peers)}")
    parser.add_argument("--size", help="of the volume; by default 512x512x160, or 256x256x160 on the CPU")
    arguments = parser.parse_args()
    on_cpu, library = arguments.device == "cpu", Library(arguments.device)
    with tempfile.TemporaryDirectory() as folder:
        heads = Heads(folder, arguments.size or ("256x256x160" if on_cpu else "512x512x160"))
        print_header("Peer", "Step", "Type", "mivox, ms", "Peer, ms", "Times as fast", "Note")
        for name in arguments.peers or (list(peers)[:5] if on_cpu else list(peers)[5:]):
            try:
                for job in peers[name](heads):
                    compare(name, job, library, arguments.device)
            except (ImportError, OSError, RuntimeError) as error:
                print_row(name, *[""] * 5, f"would not run: {error}")
    finish()


if __name__ == "__main__":
    main()
