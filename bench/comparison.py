"""Timing a peer fairly: of its ways to do a job, each must give mivox's answer, and the best counts."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import import_package

CORES = len(os.sched_getaffinity(0))
# mivox's default border. SciPy's own, reflect, takes CuPy up to 2.4 times as long.
NEAREST = {"mode": "nearest"}
BALL = ((np.indices((7, 7, 7)) - 3) ** 2).sum(axis=0) <= 9
# Shares of the answer's range: for sums in another order, and for a recursive filter in a Gaussian's place.
ROUNDING, RECURSIVE = 1e-5, 2e-2

disagreements: list[str] = []


def on_host(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else np.asarray(array)


@dataclass
class Way:
    name: str
    call: Callable[[], Any]
    answer: Callable[[Any], Any] = on_host  # makes an array of the call's result, off the clock
    tolerance: float = ROUNDING  # integers must be equal
    margin: tuple[int, int, int] = (0, 0, 0)  # left out of the check, if the peer's border cannot be chosen


def host_ms(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return 1e3 * (time.perf_counter() - start), result


def cuda_ms(call: Callable[[], Any]) -> tuple[float, Any]:
    """Between two events, as `mivox bench` times mivox."""
    from cupy import cuda

    start, end = cuda.Event(), cuda.Event()
    start.record()
    result = call()
    end.record()
    end.synchronize()
    return cuda.get_elapsed_time(start, end), result


def finished_ms(call: Callable[[], Any]) -> tuple[float, Any]:
    """On the host's clock, until the work that the call queued is done."""
    from cupy.cuda.runtime import deviceSynchronize

    deviceSynchronize()
    return host_ms(lambda: (call(), deviceSynchronize())[0])


def same_parts(ours: Any, theirs: Any) -> bool:
    """Whether two label images differ only in their numbering."""
    for one, other in [(ours, theirs.astype(np.uint32)), (theirs.astype(np.uint32), ours)]:
        renamed = np.zeros(int(one.max()) + 1, np.uint32)
        renamed[one] = other
        if renamed[0] or not np.array_equal(renamed[one], other):
            return False
    return True


def difference(ours: Any, theirs: Any, way: Way) -> str:
    """Empty if they agree."""
    if ours.shape != theirs.shape:
        return f"its shape is {theirs.shape}"
    inner = tuple(slice(margin, size - margin) for margin, size in zip(way.margin, ours.shape, strict=True))
    ours, theirs = ours[inner], theirs[inner]
    if ours.dtype.kind == "f":
        share = np.abs(ours - theirs).max() / np.ptp(ours)
        return "" if share <= way.tolerance else f"it differs by {share:.2g} of the range"
    if np.array_equal(ours, theirs) or (ours.dtype == np.uint32 and same_parts(ours, theirs)):
        return ""
    return f"it differs in {np.count_nonzero(ours != theirs)} voxels"


def warm_ms(call: Callable[[], Any], clock: Callable[..., tuple[float, Any]] = host_ms) -> float:
    """The median of up to 21 runs, or of as many as take a second."""
    times: list[float] = []
    while len(times) < 21 and sum(times) < 1000:
        times.append(clock(call)[0])
    return statistics.median_low(times)


def best_way(job: str, ours: Any, ways: Iterable[Way], on_gpu: bool = False) -> tuple[float, str]:
    """The least time, and its way's name. A way that gives another answer is reported, and does not count."""
    timed = []
    for way in ways:
        first, result = host_ms(way.call)
        if problem := difference(ours, way.answer(result), way):
            disagreements.append(f"{job}, {way.name}")
            print(f"{job}: {way.name} is not the same job: {problem}", file=sys.stderr, flush=True)
        elif on_gpu:
            timed.append((warm_ms(way.call, cuda_ms), way.name))
        else:  # warming up is nothing beside seconds
            timed.append((first if first > 2000 else min(first, warm_ms(way.call)), way.name))
    return min(timed, default=(float("nan"), "another answer"))


def pipeline(steps: str, device: str) -> Any:
    return import_package().Pipeline(steps, device=device, strict=True)


def read_voxels(path: Path) -> Any:
    return np.asarray(import_package().read(path))


def finish() -> None:
    if disagreements:
        raise SystemExit(f"{len(disagreements)} of the peers' answers were not mivox's")
