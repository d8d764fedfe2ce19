"""gaussian, mean, convolve and resample against SciPy, on every path of every back end."""

import numpy as np
import pytest
from references import (
    BORDERS,
    assert_close,
    awkward_shape,
    ball,
    border_text,
    filtered,
    instruction_set,
    noise,
    per_axis,
    rounds,
    with_border,
    with_specials,
)
from scipy import ndimage as ndi
from support import refused

GAUSSIANS = [
    ("i16", (1, 1, 1)), ("f32", (0.5, 0.7, 1)), ("u8", (0, 1, 0.3)), ("f32", (2, 1.5, 2)), ("u16", (1, 2, 0)),
    ("f32", (0, 2, 2)), ("f32", (1, 4, 3)), ("i16", (4, 4, 4)), ("f32", (3, 9, 20)), ("u8", (0, 0, 6)),
    ("f32", (0, 6, 0)), ("f32", (5, 0, 0)), ("f32", (0, 0, 0)), ("i32", (1, 1, 1)), ("f64", (1, 2, 5)),
    ("i8", (0, 5, 5)),
]  # fmt: skip
KERNELS = [
    ("f32", (3, 3, 3)), ("i16", (5, 5, 5)), ("f32", (7, 6, 7)), ("u8", (1, 3, 3)), ("f32", (1, 4, 5)),
    ("u16", (1, 7, 2)), ("f32", (2, 2, 2)), ("f32", (1, 1, 1)), ("f32", (3, 18, 9)), ("i16", (1, 1, 80)),
    ("f32", (10, 1, 1)), ("f64", (2, 3, 4)), ("u32", (3, 1, 3)), ("f32", (1, 35, 34)),
    ("f64", (1, 17, 19)), ("f32", (1, 20, 1)),
]  # fmt: skip


def cases(device, kind, sizes):
    for number in range(rounds(device)):
        rng = np.random.default_rng([number, *(int(10 * size) for size in sizes)])
        array = noise(rng, (9, 37, 70) if number == 0 else awkward_shape(rng), kind)
        if number % 3 != 1:
            array = with_specials(rng, array, 1)
        yield rng, array, sizes[-array.ndim :], rng.choice(BORDERS), instruction_set(number)


def along_each_axis(array, reach, border, operate):
    array = array.astype(np.float64)
    for axis, radius in enumerate(reach):
        one_axis = [radius * (other == axis) for other in range(array.ndim)]
        array = with_border(array, one_axis, border, 77, lambda wide, axis=axis: operate(wide, axis))
    return array


@pytest.mark.parametrize(("kind", "sigmas"), GAUSSIANS, ids=str)
def test_gaussian(tmp_path, device, kind, sigmas):
    for _, array, sigma, border, env in cases(device, kind, sigmas):
        reach = [int(4 * s + 0.5) for s in sigma]
        expected = along_each_axis(
            array, reach, border, lambda wide, axis, s=sigma: ndi.gaussian_filter(wide, s[axis], axes=[axis])
        )
        step = f"gaussian:sigma={per_axis(sigma)},{border_text(border, 77)}"
        assert_close(filtered(tmp_path, array, step, device, env=env), expected, array)


@pytest.mark.parametrize(("kind", "radii"), [("i16", (1, 2, 3)), ("f32", (9, 0, 20))], ids=str)
def test_mean(tmp_path, device, kind, radii):
    for _, array, radius, border, env in cases(device, kind, radii):
        weights = [np.full(2 * r + 1, 1 / (2 * r + 1)) for r in radius]
        expected = along_each_axis(
            array, radius, border, lambda wide, axis, w=weights: ndi.correlate1d(wide, w[axis], axis)
        )
        step = f"mean:radius={per_axis(radius)},{border_text(border, 77)}"
        assert_close(filtered(tmp_path, array, step, device, env=env), expected, array)


@pytest.mark.parametrize(("kind", "sizes"), KERNELS, ids=str)
def test_convolve(tmp_path, device, kind, sizes):
    for rng, array, size, border, env in cases(device, kind, sizes):
        kernel = rng.random(size) - 0.2
        kernel.flat[1 :: rng.choice([4, 37])] = 0  # a zero weight must hide a NaN
        np.save(tmp_path / "kernel.npy", kernel)
        reach = [side // 2 for side in size]
        expected = with_border(
            array.astype(float), reach, border, 77, lambda wide, k=kernel: ndi.convolve(wide, k)
        )
        step = f"convolve:kernel={tmp_path / 'kernel.npy'},{border_text(border, 77)}"
        assert_close(filtered(tmp_path, array, step, device, env=env), expected, array)


def test_physical_lengths_follow_the_spacing(tmp_path):
    array = noise(np.random.default_rng(0), (9, 20, 30), "f32")
    expected = ndi.gaussian_filter(array.astype(float), (0.75, 1.5 / 0.8, 3), mode="nearest")
    for sigma in ["1.5mm", "1500um", "1.5x1.5x1.5mm", "0.15cm"]:
        assert_close(
            filtered(tmp_path, array, f"gaussian:sigma={sigma}", "cpu", "--spacing", "0.5x0.8x2"),
            expected,
            array,
        )


def test_unsuitable_kernels_are_refused(tmp_path):
    np.save(tmp_path / "flat.npy", np.ones((4, 4), np.uint8))
    for kernel, cause in [(np.ones((3, 3, 3)), "image is 2D"), (np.full((3, 3), np.nan), "not finite")]:
        np.save(tmp_path / "kernel.npy", kernel)
        refused(
            "filter",
            tmp_path / "flat.npy",
            tmp_path / "out.npy",
            f"convolve:kernel={tmp_path}/kernel.npy",
            saying=cause,
        )


@pytest.mark.parametrize("kind", ["i16", "f64"])
def test_unsharp_and_background(tmp_path, device, kind):
    array = np.abs(noise(np.random.default_rng(2), (9, 20, 37), kind) // 2)
    array[:, :, :12] = 0
    exact = array.astype(float)
    smooth = ndi.gaussian_filter(exact, 1, mode="nearest")
    expected = {
        "unsharp:sigma=1,amount=0.7": exact + 0.7 * (exact - smooth),
        "background:radius=3": exact - ndi.grey_opening(exact, footprint=ball((3, 3, 3)), mode="nearest"),
        "background:radius=1,method=gaussian": np.divide(
            exact, smooth, out=np.zeros_like(exact), where=smooth != 0
        ),
    }
    for step, result in expected.items():
        assert_close(filtered(tmp_path, array, step, device), result, array)


@pytest.mark.parametrize(("order", "mode"), [(1, "nearest"), (3, "mirror")])
def test_resampling_walks_through_many_planes(tmp_path, device, order, mode):
    array = noise(np.random.default_rng(order), (50, 7, 70), "f32")
    result = filtered(tmp_path, array, f"resample:step=0.9x1.3x0.7,order={order}", device)
    places = [
        (old - 1) / 2 + (np.arange(new) - (new - 1) / 2) * step
        for old, new, step in zip(array.shape, result.shape, (0.7, 1.3, 0.9), strict=True)
    ]
    grid = np.meshgrid(*places, indexing="ij")
    assert_close(result, ndi.map_coordinates(array.astype(np.float64), grid, order=order, mode=mode), array)


def test_resampling_on_a_plane_ignores_nan_in_the_next(tmp_path, device):
    array = noise(np.random.default_rng(0), (40, 7, 9), "f32")
    array[5] = np.nan
    result = filtered(tmp_path, array, "resample:step=0.5x1x1", device)
    assert list(np.flatnonzero(np.isnan(result).any(axis=(1, 2)))) == [5]
