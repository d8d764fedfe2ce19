"""Point-wise steps that join a neighbour's pass give the bits that they give alone."""

import json

import numpy as np
import pytest
from references import assert_same, filtered, noise, with_specials
from scipy import ndimage as ndi

# The input's type, the steps, and those that keep a pass.
PIPELINES = [
    (
        "i16",
        "window:low=-900,high=700 gaussian:sigma=1,border=constant,value=3 multiply:with=300 cast:type=u8",
        [1],
    ),
    ("f32", "cast:type=i16 gaussian:sigma=1x1x2.2 subtract:with=0.1 threshold:low=0", [1]),
    (
        "u8",
        "mean:radius=20x0x1 add:with=9 mask:with={u8},value=7.5 subtract:with={f32} cast:type=u16",
        [0, 2, 3],
    ),
    ("i16", "threshold:high=0 convolve:kernel={full} cast:type=i16", [1]),
    ("f32", "add:with=1 convolve:kernel={sparse} threshold:low=0", [0, 1, 2]),
    ("u16", "multiply:with=1e38 sobel window:low=0,high=1e30", [1]),
    ("i16", "median:radius=1 add:with=1 multiply:with={u16} cast:type=i16", [0, 2]),
    ("f32", "median:radius=1 cast:type=u16 cast:type=f32", [0]),
    ("u16", "open:radius=3 threshold:low=900 cast:type=f32", [0]),
    ("f32", "add:with={u8} cast:type=f32 add:with=0.1 cast:type=i16 multiply:with=-2 cast:type=u8", [0, 4]),
    ("i16", "window:low=-900,high=700 median:radius=1 multiply:with=255 cast:type=u8", [1]),
    ("i16", "add:with=0.5 cast:type=u16 close:radius=1", [2]),
    ("i16", "threshold:low=-9000 open:radius=1 threshold:low=1 dilate:radius=2x0x1", [1, 3]),
    ("f32", "multiply:with=-1 threshold:low=900 close:radius=1,shape=box,border=constant", [2]),
    # These may not be masks, or are not eroded as bits.
    ("i16", "threshold:low=0 multiply:with=3 cast:type=u8 erode:radius=1x0x0", [0, 3]),
    ("i16", "threshold:low=0 erode:radius=1x0x0,border=constant,value=1", [0, 1]),
    # These would not give the same after the rank filter.
    ("i16", "multiply:with=-1 erode:radius=1", [0, 1]),
    ("f32", "cast:type=i16 cast:type=f32 median:radius=1", [0, 2]),
    ("i16", "add:with=900 median:radius=1,border=constant,value=5", [0, 1]),
    ("f32", "multiply:with=2 cast:type=i32 add:with=1 threshold:low=1", [0, 1, 2, 3]),
]


@pytest.mark.parametrize(("kind", "steps", "passes"), PIPELINES)
def test_fused_steps_match_separate_ones(tmp_path, device, kind, steps, passes):
    rng, shape = np.random.default_rng(len(steps)), (61, 35, 67)
    arrays = {name: noise(rng, shape, name) for name in ["u16", "i16", "f32"]}
    arrays |= {"u8": rng.integers(0, 3, shape, np.uint8), "full": rng.random((3, 3, 3), np.float32)}
    arrays["sparse"] = arrays["full"] * (arrays["full"] > 0.5)
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    steps = steps.format_map({name: tmp_path / f"{name}.npy" for name in arrays})
    expected = source = with_specials(rng, noise(rng, shape, kind))
    for step in steps.split():
        expected = filtered(tmp_path, expected, step, device)

    profile = tmp_path / "profile.json"
    assert_same(filtered(tmp_path, source, steps, device, "--profile", profile), expected)
    assert [i for i, step in enumerate(json.loads(profile.read_text())["steps"]) if step["ms"]] == passes
    if device == "cpu":
        return
    assert_same(
        filtered(tmp_path, source, steps, device, "--device-memory", "720K", "--profile", profile), expected
    )
    assert json.loads(profile.read_text())["slabs"] > 1


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("i16", "threshold:low=0 label"),
        ("f32", "add:with=3 cast:type=u8 distance"),
        ("f32", "threshold:high=9 fill-holes"),
        ("i16", "window:low=0,high=9 largest"),
    ],
)
def test_steps_that_take_a_mask_read_it_through_those_before(tmp_path, device, kind, steps):
    rng, profile = np.random.default_rng(len(steps)), tmp_path / "profile.json"
    expected = source = with_specials(rng, noise(rng, (2, 13, 35, 67), kind))
    for step in steps.split():
        expected = filtered(tmp_path, expected, step, device)
    assert_same(filtered(tmp_path, source, steps, device, "--profile", profile), expected)
    assert not any(step["ms"] for step in json.loads(profile.read_text())["steps"][:-1])


@pytest.mark.parametrize("shape", [(4, 9, 1), (5, 7, 32), (3, 11, 128), (6, 5, 129), (23, 250)], ids=str)
def test_a_thresholded_row_may_end_anywhere_in_a_word(tmp_path, device, shape):
    source = noise(np.random.default_rng(shape), shape, "i16")
    expected = ndi.grey_opening((source >= -31000).astype(np.uint8), 3)
    assert_same(filtered(tmp_path, source, "threshold:low=-31000 open:radius=1,shape=box", device), expected)


def test_fused_passes_hand_slabs_on_to_each_other(tmp_path):
    """Planes of 1 MB make the CPU take this chain in several slabs."""
    expected = source = noise(np.random.default_rng(0), (40, 500, 520), "i16")
    np.save(tmp_path / "mask.npy", (source > 0).astype(np.uint8))
    steps = (
        f"median:radius=1 add:with=1 dilate:radius=1 mask:with={tmp_path}/mask.npy mean:radius=1 cast:type=u8"
    )
    for step in steps.split():
        expected = filtered(tmp_path, expected, step, "cpu")
    flags = ["--threads", 2, "--profile", tmp_path / "profile.json"]
    assert_same(filtered(tmp_path, source, steps, "cpu", *flags), expected)
    assert json.loads((tmp_path / "profile.json").read_text())["slabs"] > 1
