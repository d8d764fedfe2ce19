"""cast and threshold."""

import numpy as np
import pytest
from references import TYPES, assert_same, cast, filtered, noise
from support import refused

EDGES = [
    np.nan,
    np.inf,
    -np.inf,
    0.5,
    1.5,
    2.5,
    -0.5,
    -1.5,
    254.5,
    255.5,
    32767.5,
    -32768.5,
    2**31,
    2**32,
    -3e9,
]


def awkward(kind):
    array = noise(np.random.default_rng(1), (3, 7, 53), kind)
    if kind.startswith("f"):
        array.flat[: len(EDGES)] = EDGES
    return array


@pytest.mark.parametrize("source", TYPES)
def test_cast_rounds_and_saturates(tmp_path, device, source):
    array, names = awkward(source), list(TYPES)
    # Each pair is a kernel of its own, and PoCL takes a second to compile one.
    neighbour = names[(names.index(source) + 3) % len(names)]
    targets = [neighbour] + ["i32"] * source.startswith("f") if device == "opencl" else names
    for target in targets:
        assert_same(filtered(tmp_path, array, f"cast:type={target}", device), cast(array, target))


@pytest.mark.parametrize("kind", TYPES)
def test_threshold_compares_exactly(tmp_path, device, kind):
    array = awkward(kind)
    exact, member = array.astype(np.float64), float(array[2, 3, 4])
    for low, high in [
        (member, member),
        (member + 1e-9, None),
        (None, 10.5),
        (-1e30, 1e30),
        (1e20, None),
        (0.2, 0.7),
    ]:
        step = "threshold:" + ",".join(
            f"{k}={v!r}" for k, v in [("low", low), ("high", high)] if v is not None
        )
        passed = (exact >= (-np.inf if low is None else low)) & (exact <= (np.inf if high is None else high))
        assert_same(filtered(tmp_path, array, step, device), passed.astype(np.uint8))


def test_threshold_refuses_an_empty_range(tmp_path):
    np.save(tmp_path / "in.npy", awkward("u8"))
    refused(
        "filter", tmp_path / "in.npy", tmp_path / "out.npy", "threshold", status=2, saying="low, high or both"
    )
    refused(
        "filter",
        tmp_path / "in.npy",
        tmp_path / "out.npy",
        "threshold:low=2,high=1",
        status=2,
        saying="above",
    )
