"""sobel, laplacian, bilateral, nlm and diffuse."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
from references import assert_close, assert_same, filtered, instruction_set, noise, per_axis, with_specials
from scipy import ndimage as ndi
from support import refused

CASES = [
    ((6, 19, 70), "f32", "nearest"),
    ((1, 1, 1), "f32", "reflect"),
    ((3, 2, 5), "i16", "mirror"),
    ((21, 67), "i16", "constant"),
    ((4, 35, 9), "i32", "constant"),
    ((5, 6, 33), "f64", "reflect"),
]
PADDING = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "constant": "constant"}
REAL_MR = Path("/usr/share/mricron/templates/ch2.nii.gz")


def cases(seed):
    """Each array, the border's parameters, and a function that pads it so."""
    rng = np.random.default_rng(seed)
    for shape, kind, border in CASES:
        array, constant = noise(rng, shape, kind), border == "constant"

        def padded(reach, array=array, border=border, constant=constant):
            widths = [(r, r) for r in np.broadcast_to(reach, array.ndim)]
            return np.pad(
                array.astype(np.float64),
                widths,
                PADDING[border],
                **({"constant_values": 7} if constant else {}),
            )

        yield array, f"border={border}" + ",value=7" * constant, padded


def middle(wide, shape, offset=0):
    starts = (np.array(wide.shape) - shape) // 2 + offset
    return wide[tuple(slice(start, start + n) for start, n in zip(starts, shape, strict=True))]


def offsets(radii):
    return (np.array(at) - radii for at in np.ndindex(*(2 * radii + 1)))


def test_edges_match_scipy(tmp_path, device):
    for array, border, _ in cases(1):
        exact, axis, rule = array.astype(np.float64), array.size % array.ndim, border[7:].split(",")[0]
        for step, expected in [
            ("sobel:", ndi.generic_gradient_magnitude(exact, ndi.sobel, mode=rule, cval=7)),
            (f"sobel:axis={'xyz'[axis]},", ndi.sobel(exact, -1 - axis, mode=rule, cval=7)),
            ("laplacian:", ndi.laplace(exact, mode=rule, cval=7)),
        ]:
            assert_close(filtered(tmp_path, array, step + border, device), expected, array)


@pytest.mark.parametrize("shape", [(9, 18, 21), (2, 1, 5), (7, 6)])
def test_sobel_has_scipys_constant_border(tmp_path, device, shape):
    array, border = np.random.default_rng(0).random(shape, np.float32), {"mode": "constant", "cval": -3}
    expected = ndi.generic_gradient_magnitude(array.astype(float), ndi.sobel, **border)
    assert_close(filtered(tmp_path, array, "sobel:border=constant,value=-3", device), expected, array)


@pytest.mark.parametrize(("height", "grain", "dtype"), [(1000, 0.01, "f4"), (2**30, 5, "i4")])
def test_edges_on_a_high_plateau(tmp_path, device, height, grain, dtype):
    array = (height + grain * np.random.default_rng(0).standard_normal((9, 18, 21))).astype(dtype)
    exact = array.astype(float)
    for step, expected in [
        ("sobel", ndi.generic_gradient_magnitude(exact, ndi.sobel, mode="nearest")),
        ("sobel:axis=z", ndi.sobel(exact, 0, mode="nearest")),
        ("laplacian", ndi.laplace(exact, mode="nearest")),
    ]:
        assert_close(filtered(tmp_path, array, step, device), expected, array)


def test_nan_spreads_through_the_whole_window(tmp_path, device):
    array = noise(np.random.default_rng(2), (5, 6, 7), "f32")
    array[2, 3, 3] = np.nan
    for axis in range(3):
        expected = ndi.sobel(array.astype(np.float64), -1 - axis, mode="nearest")
        assert_close(filtered(tmp_path, array, f"sobel:axis={'xyz'[axis]}", device), expected, array)
    assert np.isnan(filtered(tmp_path, array, "bilateral:sigma=0.5,range=9", device)).sum() == 27


@pytest.mark.parametrize("sigmas", [(0.4, 1.2, 0.9), (0, 0.5, 8.2)], ids=str)
def test_bilateral_matches_its_definition(tmp_path, device, sigmas):
    for array, border, padded in cases(3):
        sigma, spread = np.array(sigmas)[-array.ndim :], 1 + float(array.std())
        radii = np.ceil(2 * sigma).astype(int)
        wide, sums, totals = padded(radii), 0, 0
        for offset in offsets(radii):
            other = middle(wide, array.shape, offset)
            weight = np.exp(
                -((offset / np.maximum(sigma, 1e-9)) ** 2).sum() / 2 - ((other - array) / spread) ** 2 / 2
            )
            sums, totals = sums + weight * other, totals + weight
        step = f"bilateral:sigma={per_axis(sigmas)},range={spread!r},{border}"
        assert_close(filtered(tmp_path, array, step, device), sums / totals, array)


@pytest.mark.parametrize("patch", [(1, 1, 1), (0, 3, 2), (2, 2, 1)])
def test_nlm_matches_its_definition(tmp_path, device, patch):
    for array, border, padded in cases(4):
        radii, search = np.array(patch)[-array.ndim :], np.array([1, 2, 1])[-array.ndim :]
        wide, strength, sums, totals = padded(radii + search), 1 + 0.9 * float(array.std()), 0, 0
        around = np.array(array.shape) + 2 * radii
        for offset in offsets(search):
            squares = (middle(wide, around, offset) - middle(wide, around)) ** 2
            distance = middle(ndi.uniform_filter(squares, 2 * radii + 1), array.shape)
            weight = np.exp(-np.maximum(distance / strength**2 - 2, 0))
            sums, totals = sums + weight * middle(wide, array.shape, offset), totals + weight
        step = f"nlm:patch={'x'.join(map(str, patch[::-1]))},search=1x2x1,strength={strength!r},{border}"
        assert_close(filtered(tmp_path, array, step, device), sums / totals, array)


def test_diffuse_matches_its_definition(tmp_path, device):
    for iterations, (array, _, _) in enumerate(cases(5), 1):
        spacing, conductance = np.array([2, 0.5, 0.75])[-array.ndim :], 1 + float(array.std())
        counts = np.array(array.shape) > 1
        weights = counts * (spacing[counts].min(initial=9) / spacing) ** 2
        expected = array.astype(np.float64)
        for _ in range(iterations):
            wide, inflow = np.pad(expected, 1, "edge"), 0
            for offset in np.vstack([np.eye(array.ndim, dtype=int), -np.eye(array.ndim, dtype=int)]):
                weight, difference = weights @ abs(offset), middle(wide, array.shape, offset) - expected
                inflow += weight * difference / (1 + weight * (difference / conductance) ** 2)
            expected = expected + inflow / (1 + 2 * weights.sum())
        step = f"diffuse:iterations={iterations},conductance={conductance!r}"
        assert_close(filtered(tmp_path, array, step, device, "--spacing", "0.75x0.5x2"), expected, array)


def test_a_constant_image_stays_as_it_is(tmp_path, device):
    array = np.full((3, 9, 20), 12.3, np.float32)
    for step in ("nlm", "diffuse", "bilateral:sigma=1,range=0"):
        assert_same(filtered(tmp_path, array, step, device), array)


def test_slabs_change_no_bit(tmp_path, gpu):
    array = noise(np.random.default_rng(6), (70, 40, 70), "f32")
    steps = "diffuse:iterations=3,conductance=900 bilateral:sigma=0.5,range=900"
    steps += " nlm:search=1,strength=300 sobel laplacian"
    cut = filtered(
        tmp_path, array, steps, gpu, "--device-memory", "2M", "--profile", tmp_path / "profile.json"
    )
    assert json.loads((tmp_path / "profile.json").read_text())["slabs"] > 1
    assert_same(cut, filtered(tmp_path, array, steps, gpu))


@pytest.mark.parametrize(("number", "shape"), list(enumerate([(19, 70, 33), (9, 37, 600), (45, 18, 130)])))
def test_threads_change_no_bit_even_of_nan(tmp_path, number, shape):
    """The threads decide where blocks start, and so which copy of a loop makes a voxel."""
    rng = np.random.default_rng(number)
    array = with_specials(rng, noise(rng, shape, "f32"), 200)
    np.save(tmp_path / "kernel.npy", rng.random((3, 9, 2)))
    for step in [
        "sobel laplacian",
        "diffuse:iterations=1,conductance=900",
        "gaussian:sigma=1x0.3x0.5",
        f"convolve:kernel={tmp_path / 'kernel.npy'}",
        "bilateral:sigma=1x0.5x0.5,range=900",
        "bilateral:sigma=5x1x0,range=900",
    ]:
        one, many = (
            filtered(tmp_path, array, step, "cpu", "--threads", threads, env=instruction_set(number))
            for threads in (1, 7)
        )
        assert one.tobytes() == many.tobytes(), step


@pytest.mark.parametrize("isa", ["base", "avx2"])
def test_every_instruction_set_agrees(tmp_path, isa):
    array = noise(np.random.default_rng(7), (11, 21, 45), "i16")
    for step in ("sobel", "laplacian", "diffuse", "nlm", "bilateral:sigma=1,range=20000"):
        expected = filtered(tmp_path, array, step, "cpu")
        assert_close(filtered(tmp_path, array, step, "cpu", env={"MIVOX_ISA": isa}), expected, array)


@pytest.mark.skipif(not REAL_MR.exists(), reason="needs mricron-data")
@pytest.mark.parametrize("deviation", [4, 10])
@pytest.mark.unsanitized
def test_denoisers_beat_the_best_gaussian_on_a_real_mr(tmp_path, deviation):
    clean = np.asarray(nibabel.load(REAL_MR).dataobj, np.float32).T[60:100]
    noisy = clean + np.random.default_rng(8).normal(0, deviation, clean.shape).astype(np.float32)
    best = min(
        np.mean((ndi.gaussian_filter(noisy, sigma) - clean) ** 2) for sigma in np.arange(0.3, 1.1, 0.05)
    )
    for step in ("nlm", "diffuse", f"bilateral:sigma=1,range={3 * deviation}"):
        assert np.mean((filtered(tmp_path, noisy, step, "cpu") - clean) ** 2) < best, step


def test_wrong_use_is_refused(tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((4, 4), np.uint8))
    files = "filter", tmp_path / "in.npy", tmp_path / "out.npy"
    refused(*files, "sobel:axis=z", saying="no z axis")
    refused(*files, "nlm:patch=9", status=2, saying="limit of 8")
    refused(*files, "bilateral:sigma=1", status=2, saying="range is missing")


@pytest.mark.parametrize("step", ["bilateral:sigma=1,range=10", "nlm:patch=1,search=1,strength=10"])
def test_a_huge_voxel_stays_out_of_its_neighbours(tmp_path, device, step):
    """Some programs mark missing data with the lowest float."""
    array = np.full((3, 5, 9), 7, np.float32)
    array[1, 2, 2] = np.finfo(np.float32).min
    np.testing.assert_array_equal(filtered(tmp_path, array, step, device), array)
    array[1, 2, 2] = np.inf
    result = filtered(tmp_path, array, step, device)
    assert np.isnan(result[:, 1:4, 1:4]).all() and (result[..., 5:] == 7).all()
