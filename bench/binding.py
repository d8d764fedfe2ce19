"""What the Python package costs: its import, a call on a small array, and the first result on a device.

Usage: python3 bench/binding.py [DEVICE], with the package installed. For cuda it needs CuPy and PyTorch.
"""

import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from ctypes import byref, c_void_p
from typing import Any

import mivox
import mivox.ndimage
import numpy as np
from mivox import _context
from mivox._library import lib

FRESH = """
import time, numpy
volume = numpy.ones((128, 256, 256), numpy.int16)
started = time.perf_counter()
import mivox
imported = time.perf_counter()
mivox.Pipeline("median:radius=1 gaussian:sigma=1", device="{}", strict=True)(volume)
print(imported - started, time.perf_counter() - started)
"""


def microseconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=100, repeat=25)) / 100 * 1e6


def cold_starts(device: str) -> None:
    runs = [subprocess.check_output([sys.executable, "-c", FRESH.format(device)]).split() for _ in range(5)]
    imports, firsts = ([1e3 * float(run[column]) for run in runs] for column in (0, 1))
    print(f"import after NumPy's: {statistics.median(imports):.1f} ms")
    print(f"import and first result on {device}, five times: {', '.join(f'{ms:.0f}' for ms in firsts)} ms")


def call_costs(array: Any) -> None:
    image, pipeline = mivox.Image(array), mivox.Pipeline("gaussian:sigma=1")
    context, result = _context.borrow(_context.on(None)), c_void_p()
    run, arguments = lib.mivox_pipeline_run, (context.handle, pipeline._handle, image._handle, byref(result))
    # This includes two passes through ctypes, of which an empty call shows the cost.
    bare = microseconds(lambda: (run(*arguments), lib.mivox_image_release(result)))
    bare -= 2 * microseconds(lambda: lib.mivox_image_release(None))
    print(f"the C call on 8 x 8 x 8 voxels of {type(array).__module__}: {bare:.1f} us")
    for name, work in [
        ("Pipeline(array)", lambda: pipeline(array)),
        ("Pipeline(image)", lambda: pipeline(image)),
        ("gaussian(array)", lambda: mivox.gaussian(array, 1)),
        ("gaussian(array, tuple, spacing)", lambda: mivox.gaussian(array, (1, 1, 1), spacing=(2, 1, 1))),
    ]:
        print(f"{name}: {microseconds(work) - bare:.1f} us more")


def queueing_costs(array: Any, wait: Callable[[], object]) -> None:
    """The host's whole time for a call: allocating the result, planning and the launch."""
    pipeline = mivox.Pipeline("gaussian:sigma=1")
    for name, work in [
        ("array + 1, the library's own", lambda: array + 1),
        ("Pipeline(array)", lambda: pipeline(array)),
        ("gaussian(array)", lambda: mivox.gaussian(array, 1)),
        ("add(array, array)", lambda: mivox.add(array, array)),
        ("ndimage.gaussian_filter(array)", lambda: mivox.ndimage.gaussian_filter(array, 1)),
    ]:
        least = min(timeit.repeat(work, wait, number=100, repeat=25)) / 100 * 1e6
        print(f"queueing {name} on {type(array).__module__}: {least:.1f} us")


if __name__ == "__main__":
    cold_starts(sys.argv[1] if len(sys.argv) > 1 else "cpu")
    small = np.ones((8, 8, 8), np.float32)
    call_costs(small)
    if sys.argv[1:] == ["cuda"]:
        import cupy
        import torch

        queueing_costs(cupy.asarray(small), cupy.cuda.runtime.deviceSynchronize)
        queueing_costs(torch.from_numpy(small).cuda(), torch.cuda.synchronize)
