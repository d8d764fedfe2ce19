#!/usr/bin/env python3
"""Times mivox.ndimage beside scipy.ndimage, or on the GPU beside cupyx.scipy.ndimage.

Both answers are then compared with SciPy's, and the run fails if mivox's differs.
"""

import argparse
import functools
import importlib
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mivox
import mivox.ndimage
import numpy as np
import scipy.ndimage

ALLOWED = {"float32": 2e-5, "float64": 1e-9}  # of the largest value; other types must be equal


def calls(xp: Any, shape: tuple[int, ...]) -> list[tuple[Any, ...]]:
    """Each as the function's name, a note, and its arguments."""
    head = np.asarray(mivox.phantom("head", tuple(max(length, 16) for length in shape)))
    head = head[tuple(slice(length) for length in shape)].astype(np.int16)
    mask = head > np.median(head)
    places = np.indices(shape) * 0.97 + np.sin(np.indices(shape)[::-1] / 20) * 3
    labels = (np.indices(shape) // 16 * np.reshape([400, 20, 1], (3, 1, 1, 1))).sum(0).astype(np.int32)
    ball = ((np.indices((5, 5, 5)) - 2) ** 2).sum(0) <= 4
    turn = [[1, 0.1, 0], [-0.1, 0.95, 0.2], [0.02, -0.2, 1.05]]
    weights, index = np.random.default_rng(1).random((3, 3, 3)), np.unique(labels)
    i16, f32, f64, mask, places, labels, ball, turn, weights, index = map(
        xp.asarray,
        (head, head.astype("f4"), head.astype("f8"), mask, places, labels, ball, turn, weights, index),
    )
    line, seeds = xp.asarray([0.1, 0.5, 0.2, -0.3, 0.4]), mask & (labels % 7 == 0)
    wide = xp.asarray(np.random.default_rng(2).random((5, 5, 5)))
    untied = xp.asarray(head + np.random.default_rng(3).random(shape))
    return [
        ("gaussian_filter", "f32, sigma 2", f32, 2),
        ("gaussian_filter", "i16, sigma 1", i16, 1),
        ("gaussian_filter1d", "f32, sigma 3 along y", f32, 3, 1),
        ("gaussian_laplace", "f64, sigma 1.5", f64, 1.5),
        ("uniform_filter", "f32, 5", f32, 5),
        ("gaussian_gradient_magnitude", "f32, sigma 1.5", f32, 1.5),
        ("sobel", "f32", f32),
        ("prewitt", "i16", i16),
        ("laplace", "f32", f32),
        ("correlate1d", "f32, 5 along x", f32, line),
        ("convolve1d", "f64, 5 along y", f64, line, 1),
        ("uniform_filter1d", "f64, 9 along z", f64, 9, 0),
        ("minimum_filter1d", "i16, 9 along y", i16, 9, 1),
        ("maximum_filter1d", "f32, 5 along x", f32, 5),
        ("correlate", "f32, 3x3x3", f32, weights),
        ("correlate", "f64, 3x3x3", f64, weights),
        ("convolve", "f32, 5x5x5", f32, wide),
        ("median_filter", "i16, 3", i16, 3),
        ("median_filter", "f32, 5", f32, 5),
        ("median_filter", "i16, 1x4x4", i16, (1, 4, 4)),
        ("percentile_filter", "f32, 80, 3", f32, 80, 3),
        ("rank_filter", "i16, 10, ball of 2", i16, 10, None, ball),
        ("minimum_filter", "i16, 3", i16, 3),
        ("maximum_filter", "f32, 7", f32, 7),
        ("grey_erosion", "f32, ball of 2", f32, None, ball),
        ("grey_dilation", "f32, 3x3x3 heights", f32, None, weights > 0, weights),
        ("grey_opening", "i16, 5", i16, 5),
        ("grey_closing", "f32, 3", f32, 3),
        ("morphological_gradient", "i16, 3", i16, 3),
        ("morphological_laplace", "f32, 3", f32, 3),
        ("white_tophat", "i16, ball of 2", i16, None, ball),
        ("black_tophat", "f32, 7", f32, 7),
        ("binary_erosion", "ball of 2", mask, ball),
        ("binary_dilation", "", mask),
        ("binary_opening", "ball of 2", mask, ball),
        ("binary_closing", "3 iterations", mask, None, 3, None, 0, None, 0, xp is not np),
        ("binary_hit_or_miss", "", mask),
        ("binary_propagation", "", seeds, None, mask),
        ("binary_fill_holes", "", mask),
        ("label", "", mask),
        ("distance_transform_edt", "", mask),
        ("distance_transform_edt", "sampling 2.5, 0.7, 0.7", mask, (2.5, 0.7, 0.7)),
        ("find_objects", "", labels),
        ("sum_labels", "f64, by label", f64, labels, index),
        ("mean", "f32, by label", f32, labels, index),
        ("variance", "f32, by label", f32, labels, index),
        ("standard_deviation", "f64, by label", f64, labels, index),
        ("minimum", "i16, by label", i16, labels, index),
        ("maximum", "f32, by label", f32, labels, index),
        ("minimum_position", "f64, by label", untied, labels, index),
        ("maximum_position", "f64, of a mask", untied, mask),
        ("extrema", "f64, by label", untied, labels, index),
        ("center_of_mass", "f64, of a mask", f64, mask),
        ("spline_filter", "f64, cubic", f64),
        ("spline_filter1d", "f32, cubic along y", f32, 3, 1),
        ("shift", "i16, nearest", i16, (2.3, -4.1, 7.7), None, 0),
        ("zoom", "f32, 1.3, linear", f32, 1.3, None, 1),
        ("zoom", "f32, 1.3, cubic", f32, 1.3),
        ("rotate", "f32, cubic", f32, 20, (1, 2)),
        ("affine_transform", "f32, linear", f32, turn, 0.0, None, None, 1),
        ("map_coordinates", "f64, cubic", f64, places),
    ]


def on_host(value: Any) -> Any:
    return value.get() if hasattr(value, "get") else value


def numbers(result: Any) -> Any:
    """An array of the result, or of the first of several."""
    if isinstance(result, list) and any(each and isinstance(each[0], slice) for each in result):
        result = [[(span.start, span.stop) for span in box] for box in result if box]
    return np.asarray(on_host(result[0] if isinstance(result, tuple) else result))


def timed(call: Any, wait: Any, repeats: int) -> tuple[Any, float]:
    """The answer, and the median of the warm runs in ms."""
    answer, times = numbers(call()), []
    for _ in range(repeats):
        wait()
        started = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - started)
        if sum(times) > 0.3 and len(times) >= 3:
            break
    return answer, statistics.median(times) * 1000


def error(got: Any, wanted: Any) -> float:
    return float(abs(got.astype("f8") - wanted).max() / max(float(abs(wanted).max()), 1))


def judged(case: tuple[Any, ...], ours: Any, theirs: Any, asks_scipy: bool) -> tuple[float, float, bool]:
    """Each answer's error, and whether mivox's is right."""
    name, _, *arguments = case
    wanted = numbers(getattr(scipy.ndimage, name)(*map(on_host, arguments))) if asks_scipy else theirs
    own = error(ours, wanted)
    return own, error(theirs, wanted), ours.dtype == wanted.dtype and own <= ALLOWED.get(wanted.dtype.name, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="use CuPy's arrays")
    parser.add_argument("--shape", type=int, nargs=3, default=(128, 256, 256))
    parser.add_argument("--repeats", type=int, help="at most; by default 15 on the GPU, and else 1")
    parser.add_argument("--only", default="", help="only functions whose name contains this")
    asked = parser.parse_args()
    xp = importlib.import_module("cupy") if asked.gpu else np
    peer = importlib.import_module("cupyx.scipy.ndimage") if asked.gpu else scipy.ndimage
    wait = xp.cuda.runtime.deviceSynchronize if asked.gpu else lambda: None
    repeats, label = asked.repeats or (15 if asked.gpu else 1), "CuPy" if asked.gpu else "SciPy"
    cases = [
        case for case in calls(xp, tuple(asked.shape)) if asked.only in case[0] and hasattr(peer, case[0])
    ]
    (our_answers, ours), (their_answers, theirs) = (
        zip(
            *(
                timed(functools.partial(getattr(module, name), *rest), wait, repeats)
                for name, _, *rest in cases
            ),
            strict=True,
        )
        for module in (mivox.ndimage, peer)
    )
    ratios, wrong = [peers / own for own, peers in zip(ours, theirs, strict=True)], []
    heads = "Call", "mivox, ms", f"{label}, ms", "Times as fast", "mivox's error", "CuPy's error"

    def show(*cells: str) -> None:
        print("|", " | ".join(cells[: 5 + asked.gpu]), "|", flush=True)

    show(*heads)
    show("---", *["--:"] * 5)
    with ThreadPoolExecutor() as threads:
        verdicts = threads.map(judged, cases, our_answers, their_answers, [asked.gpu] * len(cases))
        for i, (own, peers, is_right) in enumerate(verdicts):
            call = f"`{cases[i][0]}` {cases[i][1]}".strip()
            show(call, f"{ours[i]:.3g}", f"{theirs[i]:.3g}", f"{ratios[i]:.1f}", f"{own:.1g}", f"{peers:.1g}")
            wrong += [] if is_right else [call]
    show("Geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}", "", "")
    if wrong:
        sys.exit(f"not SciPy's answer: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
