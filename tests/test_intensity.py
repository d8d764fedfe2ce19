"""window, otsu, arithmetic and mask."""

import numpy as np
from references import TYPES, assert_close, assert_same, filtered, noise
from skimage import filters
from support import refused

SHAPE = (5, 19, 53)


def kinds(device, few=("i16", "f32")):
    """PoCL takes a second to compile each type's kernel."""
    return few if device == "opencl" else TYPES


def two_classes(rng, shape, kind):
    values = np.where(rng.random(shape) < 0.3, rng.normal(90, 9, shape), rng.normal(40, 8, shape))
    return (values.clip(0, 127) * (1 if kind[1:] == "8" else 37.3)).astype(TYPES[kind])


def test_window_maps_a_range_or_percentiles(tmp_path, device):
    for kind in kinds(device, ("i16", "f32", "f64")):
        array = noise(np.random.default_rng(1), SHAPE, kind)
        if kind[0] == "f":
            array.flat[:3] = np.nan, np.inf, -np.inf
        exact = array.astype(np.float64)
        p0, p2, p97, p100 = np.percentile(exact[np.isfinite(exact)], [0, 2.5, 97, 100])
        for step, low, high in [
            ("window:low=10,high=100.5", 10, 100.5),
            ("window:low=2.5%,high=97%", p2, p97),
            ("window:low=1", 1, p100),
            ("window", p0, p100),
        ]:
            result = filtered(tmp_path, array, step, device)
            assert_close(result, np.clip((exact - low) / (high - low), 0, 1), array)
            assert (result[exact >= high] == 1).all() and (result[exact <= low] == 0).all()


def test_window_of_a_large_image_and_far_from_zero(tmp_path, device):
    array = (1e6 + np.random.default_rng(2).random((9, 200, 211)) * 20).astype(np.float32)
    exact = array.astype(np.float64)
    low, high = np.percentile(exact, [10, 90])
    assert_close(
        filtered(tmp_path, array, "window:low=10%,high=90%", device),
        ((exact - low) / (high - low)).clip(0, 1),
        array,
    )
    result = filtered(tmp_path, array, "window:low=1000003.3,high=1000011.1", device)
    assert_close(result, ((exact - 1000003.3) / 7.8).clip(0, 1), array)


def test_constant_images_have_no_window_and_no_threshold(tmp_path, device):
    for array in (np.full(SHAPE, 7, np.int16), np.full((1, 1, 1), -2.5, np.float32)):
        assert not filtered(tmp_path, array, "window", device).any()
        assert not filtered(tmp_path, array, "otsu", device).any()
    assert not filtered(tmp_path, np.full(SHAPE, np.nan, np.float32), "otsu", device).any()


def test_otsu_agrees_with_scikit_image(tmp_path, device):
    for kind in kinds(device):
        array = two_classes(np.random.default_rng(3), SHAPE, kind)
        assert_same(
            filtered(tmp_path, array, "otsu", device), (array > filters.threshold_otsu(array)).astype("u1")
        )
    wide = two_classes(np.random.default_rng(4), (20, 130, 131), "i16") - np.int16(1000)
    assert_same(filtered(tmp_path, wide, "otsu", device), (wide > filters.threshold_otsu(wide)).astype("u1"))
    level = filters.threshold_otsu(wide.astype(np.float64), 10)
    assert_same(filtered(tmp_path, wide, "otsu:bins=10", device), (wide > level).astype("u1"))


def test_arithmetic_with_numbers_and_images(tmp_path, device):
    rng, names = np.random.default_rng(5), list(TYPES)
    for kind in kinds(device, ("i16", "u32", "f32")):
        array, other = noise(rng, SHAPE, kind), noise(rng, SHAPE, names[(names.index(kind) + 3) % 8])
        np.save(tmp_path / "other.npy", other)
        for name, operate in [("add", np.add), ("subtract", np.subtract), ("multiply", np.multiply)]:
            exact = array.astype(np.float64)
            assert_close(filtered(tmp_path, array, f"{name}:with=-2.7", device), operate(exact, -2.7), array)
            result = filtered(tmp_path, array, f"{name}:with={tmp_path / 'other.npy'}", device)
            assert_close(result, operate(exact, other), other if other.dtype == np.float64 else array)


def test_mask_keeps_type_and_values(tmp_path, device):
    rng = np.random.default_rng(6)
    for kind, mask_kind in [("u8", "f32"), ("i16", "u8"), ("f32", "i16"), ("f64", "f64")]:
        array = noise(rng, (2, *SHAPE), kind)
        mask = noise(rng, SHAPE, mask_kind) * (rng.random(SHAPE) < 0.5)  # floats get both zeros
        np.save(tmp_path / "mask.npy", mask)
        result = filtered(tmp_path, array, f"mask:with={tmp_path / 'mask.npy'},value=9", device)
        assert_same(result, np.where(mask != 0, array, array.dtype.type(9)))
    assert_same(filtered(tmp_path, array, "mask:with=2", device), array)
    assert not filtered(tmp_path, array, "mask:with=0", device).any()


def test_wrong_use_is_refused(tmp_path):
    np.save(tmp_path / "in.npy", np.zeros(SHAPE, np.uint8))
    np.save(tmp_path / "small.npy", np.zeros((2, 2, 2), np.uint8))
    files = "filter", tmp_path / "in.npy", tmp_path / "out.npy"
    refused(*files, "window:low=5,high=5", status=2, saying="below")
    refused(*files, "mask:with=1,value=-1", status=2, saying="does not fit")
    refused(*files, f"add:with={tmp_path / 'small.npy'}", saying="sizes differ")
