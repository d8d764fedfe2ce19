"""median and morphology against SciPy and NumPy, on every path of every back end."""

import functools
import itertools
import re
import resource
import subprocess
import sys

import numpy as np
import pytest
from references import (
    BORDERS,
    TYPES,
    assert_same,
    awkward_shape,
    ball,
    border_text,
    by_rank,
    filtered,
    instruction_set,
    noise,
    per_axis,
    rounds,
    with_border,
    with_specials,
)
from scipy import ndimage as ndi
from support import ROOT, mivox

MEDIANS = [
    ("i16", (1, 1, 1)), ("f32", (1, 1, 1)), ("u16", (2, 2, 2)), ("u8", (1, 2, 2)), ("i8", (0, 1, 1)),
    ("u8", (0, 2, 2)), ("f32", (0, 3, 3)), ("u8", (3, 3, 3)), ("i8", (0, 9, 8)), ("i16", (2, 0, 3)),
    ("f32", (1, 2, 1)), ("u32", (1, 1, 1)), ("i32", (0, 0, 4)), ("f64", (1, 1, 1)), ("u16", (0, 0, 0)),
    ("i16", (3, 4, 3)), ("u16", (0, 12, 7)), ("f32", (3, 5, 4)), ("i8", (0, 12, 3)), ("u8", (1, 6, 2)),
    ("i16", (0, 0, 1)), ("f32", (0, 0, 2)), ("u8", (0, 0, 3)), ("i32", (0, 0, 1)),
]  # fmt: skip
ELEMENTS = [
    ("i16", "ball", (1, 1, 1)), ("u16", "ball", (3, 3, 3)), ("f32", "ball", (1.5, 2.9, 2.2)),
    ("u8", "ball", (2, 2, 2)), ("i8", "ball", (0, 4.5, 5)), ("i16", "ball", (4, 5, 3.2)),
    ("i16", "ball", (2.5, 8, 6)), ("i16", "ball", (7, 1, 8)), ("f32", "ball", (2, 3, 12.5)),
    ("i32", "ball", (2, 2, 2)), ("f64", "ball", (1, 0, 3)), ("u32", "ball", (0, 0, 0)),
    ("i16", "box", (3, 3, 3)), ("u16", "box", (0, 7, 2)), ("i16", "box", (10, 12, 40)),
    ("f64", "box", (1, 5, 2)), ("i32", "box", (0, 0, 0)), ("i16", "box", (7, 7, 7)),
    ("u16", "ball", (9, 12, 10)), ("u8", "ball", (13, 2, 16)), ("i16", "ball", (1, 2, 17)),
    ("mask", "box", (1, 0, 4)), ("mask", "ball", (0, 2, 31)), ("mask", "ball", (1, 1, 33)),
    ("mask", "ball", (3, 3, 3)), ("f32", "ball", (5, 5, 5)), ("i16", "ball", (6, 6, 6)),
]  # fmt: skip


def cases(device, kind, radii):
    for number in range(rounds(device)):
        rng = np.random.default_rng([number, len(kind), *(int(10 * radius) for radius in radii)])
        shape = (9, 37, 70) if number == 0 else awkward_shape(rng, 10000)
        if kind == "mask":
            array = (ndi.gaussian_filter(rng.standard_normal(shape), 4) > 0) * rng.choice([1, 255]).astype(
                np.uint8
            )
        else:
            array = with_specials(rng, noise(rng, shape, kind))
        value = 0 if kind == "mask" else 77
        yield (
            rng,
            array,
            radii[-array.ndim :],
            rng.choice([*BORDERS, "constant"]),
            value,
            instruction_set(number),
        )


def rank_filter(array, operate, footprint, border, value):
    reach = [side // 2 for side in footprint.shape]
    return by_rank(
        array,
        value,
        lambda ranks, outside: with_border(
            ranks, reach, border, outside, lambda wide: operate(wide, footprint=footprint)
        ),
    )


@pytest.mark.parametrize(("kind", "radii"), MEDIANS, ids=str)
def test_median(tmp_path, device, kind, radii):
    for _, array, radius, border, value, env in cases(device, kind, radii):
        expected = rank_filter(
            array, ndi.median_filter, np.ones([2 * r + 1 for r in radius], bool), border, value
        )
        step = f"median:radius={per_axis(radius)},{border_text(border, value)}"
        assert_same(filtered(tmp_path, array, step, device, env=env), expected)


@pytest.mark.parametrize("radius", [(4, 8, 5), (0, 30, 41), (8, 8, 8), (15, 16, 15), (17, 19, 18)], ids=str)
def test_a_median_whose_window_dwarfs_the_image(tmp_path, device, radius):
    """On a device, several warps share the candidates of these, and none can hold the last."""
    array = noise(np.random.default_rng(radius), (3, 9, 37), "i16")
    padded = np.pad(array, [(r, r) for r in radius], mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, [2 * r + 1 for r in radius])
    expected = np.array([np.median(plane, axis=(2, 3, 4)) for plane in windows], np.int16)
    assert_same(
        filtered(tmp_path, array, f"median:radius={per_axis(radius)},border=mirror", device), expected
    )


@pytest.mark.parametrize("radii", [(0, 17, 16), (1, 1, 3)], ids=str)
@pytest.mark.parametrize(
    ("number", "kind", "levels", "step"),
    [(0, "u8", 256, 1), (1, "i16", 200, 1), (2, "i16", 3000, 1), (1, "u16", 2000, 32), (0, "i32", 2, 2**30),
     (1, "f32", 900, 1), (2, "f64", 5, -0.25), (1, "f32", 1, 1)],
)  # fmt: skip
def test_the_cpu_median_skips_only_the_bits_that_never_vary(tmp_path, radii, number, kind, levels, step):
    """The wide window takes histograms where the values span few enough bits."""
    array = (step * np.random.default_rng(levels).integers(levels, size=(2, 21, 139))).astype(TYPES[kind])
    expected = ndi.median_filter(array, [2 * r + 1 for r in radii], mode="nearest")
    result = filtered(tmp_path, array, f"median:radius={per_axis(radii)}", "cpu", env=instruction_set(number))
    assert_same(result, expected)


@pytest.mark.parametrize(
    ("number", "kind", "radii"),
    [(0, "f32", (0, 16, 17)), (1, "u16", (0, 15, 20)), (2, "i32", (3, 5, 6)), (1, "f64", (2, 6, 4)),
     (2, "f32", (0, 40, 3))],
    ids=str,
)  # fmt: skip
def test_the_cpu_median_of_a_large_window_of_long_keys(tmp_path, number, kind, radii):
    """These are sorted, in strips of 128 columns, and a third of them tie."""
    rng = np.random.default_rng(number)
    array = with_specials(rng, noise(rng, (7 if radii[0] else 2, 13, 135), kind))
    array[:, :, 40:85] = 5
    expected = rank_filter(array, ndi.median_filter, np.ones([2 * r + 1 for r in radii], bool), "mirror", 0)
    step = f"median:radius={per_axis(radii)},border=mirror"
    assert_same(filtered(tmp_path, array, step, "cpu", env=instruction_set(number)), expected)


@pytest.mark.parametrize("spread", [0, 100, 1500])
def test_a_wide_median_of_a_tall_smooth_image(tmp_path, device, spread):
    """Its histograms start afresh several times, and have bins of one value or of a few."""
    rng = np.random.default_rng(spread)
    array = (spread * (np.sin(np.arange(150) / 9)[:, None] + rng.random((2, 150, 137)))).astype(np.int16)
    expected = ndi.median_filter(array, (3, 17, 15), mode="nearest")
    assert_same(filtered(tmp_path, array, "median:radius=7x8x1", device), expected)


def extreme(scipy_filter, pick, wide, footprint):
    """SciPy takes seconds to prepare a large ball, so that is done shift by shift, inside the padding."""
    if footprint.all() or footprint.sum() < 300:
        return scipy_filter(wide, footprint=footprint)
    inside = np.subtract(wide.shape, footprint.shape) + 1
    shifts = np.lib.stride_tricks.sliding_window_view(wide, inside)
    result = functools.reduce(pick, (shifts[tuple(at)] for at in np.argwhere(footprint)))
    return np.pad(result, [(side // 2, side // 2) for side in footprint.shape])


@pytest.mark.parametrize(("kind", "shape", "radii"), ELEMENTS, ids=str)
def test_morphology(tmp_path, device, kind, shape, radii):
    least = functools.partial(extreme, ndi.minimum_filter, np.minimum)
    most = functools.partial(extreme, ndi.maximum_filter, np.maximum)
    operations = {"erode": [least], "dilate": [most], "open": [least, most], "close": [most, least]}
    for rng, array, radius, border, value, env in cases(device, kind, radii):
        footprint = ball(radius) if shape == "ball" else np.ones([2 * r + 1 for r in radius], bool)
        for name in rng.choice(["erode", "dilate"]), rng.choice(["open", "close"]):
            expected = array
            for operate in operations[name]:
                expected = rank_filter(expected, operate, footprint, border, value)
            step = f"{name}:radius={per_axis(radius)},shape={shape},{border_text(border, value)}"
            assert_same(filtered(tmp_path, array, step, device, env=env), expected)


@pytest.mark.parametrize("width", [1, 61, 64, 125, 128, 700])
def test_masks_whose_rows_end_anywhere_in_a_word(tmp_path, width):
    """The CPU takes these as bits, in several bands."""
    rng = np.random.default_rng(width)
    array = (ndi.gaussian_filter(rng.standard_normal((5, 40000 // max(width, 64), width)), 3) > 0).astype(
        "u1"
    ) * 7
    for number, radius in enumerate([(1, 2, 3), (0, 0, 70), (2, 5, 0)]):
        for name, mode in itertools.product(["opening", "closing"], ["nearest", "constant"]):
            expected = getattr(ndi, f"grey_{name}")(array, footprint=ball(radius), mode=mode)
            step = f"{'open' if name == 'opening' else 'close'}:radius={per_axis(radius)},border={mode}"
            assert_same(filtered(tmp_path, array, step, "cpu", env=instruction_set(number)), expected)


@pytest.mark.unsanitized
def test_a_huge_window_takes_fewer_threads_where_memory_is_short(tmp_path):
    """Each of the eight threads would need about 190 MiB."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))

    array = np.random.default_rng(0).integers(0, 256, (48, 2, 2), np.uint8)
    np.save(tmp_path / "in.npy", array)
    step = "median:radius=0x800x50"
    options = ["--device", "cpu", "--threads", 8]
    mivox("filter", tmp_path / "in.npy", tmp_path / "out.npy", step, *options, preexec_fn=limit)
    padded = np.pad(array, [(50, 50), (800, 800), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (101, 1601), axis=(0, 1))
    assert_same(np.load(tmp_path / "out.npy"), np.median(windows, (-2, -1)).astype(np.uint8))


def test_one_grey_voxel_keeps_an_image_off_the_mask_path(tmp_path, device):
    array = (np.random.default_rng(0).random((6, 20, 45)) < 0.1).astype(np.uint8)
    array[-1, -1, -1] = 3
    expected = ndi.grey_dilation(array, footprint=ball((2, 2, 2)), mode="nearest")
    assert_same(filtered(tmp_path, array, "dilate:radius=2", device), expected)


@pytest.mark.unsanitized
@pytest.mark.skipif(not (ROOT / "src").is_dir(), reason="needs the source")
def test_the_networks_order_every_input_of_zeros_and_ones():
    """By the zero-one principle they then order every input."""
    text = (ROOT / "src/ops/median/networks.h").read_text()
    assert text == subprocess.check_output([sys.executable, ROOT / "scripts/sorting_networks.py"], text=True)
    for definition in text.split("#define ")[1:]:
        sizes = [int(size) for size in definition.partition("(")[0].split("_")[1:]]
        runs = sizes if len(sizes) == 2 else [1] * sizes[0]
        choices = [[[0] * (run - ones) + [1] * ones for ones in range(run + 1)] for run in runs]
        wires = np.array([list(itertools.chain(*parts)) for parts in itertools.product(*choices)]).T
        for low, high in np.array(re.findall(r"X\(v,(\d+),(\d+)\)", definition), int):
            wires[[low, high]] = np.sort(wires[[low, high]], axis=0)
        assert (np.diff(wires, axis=0) >= 0).all()
