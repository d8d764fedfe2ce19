"""Functions, normalising, Gaussian derivatives and histograms, against SciPy and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import exposure, filters
from support import python_package

mivox = python_package()


def noise(shape=(7, 19, 37), dtype="f4", seed=0, smooth=0):
    values = ndi.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), smooth)
    return (values / values.std() * 30 + 120).clip(0, 255).astype(dtype)


def close(found, wanted, share=2e-5):
    largest = np.abs(wanted[np.isfinite(wanted)]).max()
    np.testing.assert_allclose(found, wanted, rtol=0, atol=share * largest)


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
def test_functions(dtype, device):
    a, b = noise(dtype=dtype) - 100, noise(dtype="u1", seed=1) % 4
    wide = a.astype(float)
    with np.errstate(all="ignore"):
        for name, other, wanted in [
            ("divide", b, np.where(b == 0, 0, wide / b)),
            ("divide", 3, wide / 3),
            ("minimum", b, np.minimum(wide, b)),
            ("maximum", 7, np.maximum(wide, 7)),
            ("power", b, wide**b),
            ("power", 0.5, wide**0.5),
        ]:
            close(getattr(mivox, name)(a, other, device=device), wanted)
        for name in ("abs", "sqrt", "log"):
            close(getattr(mivox, name)(a, device=device), getattr(np, name)(wide))
    close(mivox.exp(a // 16, device=device), np.exp((a // 16).astype(float)))
    assert not mivox.divide(a, 0, device=device).any()


def test_fused_functions_give_the_bits_of_single_steps(device):
    steps = ["abs", "sqrt", "divide:with=3", "gaussian:sigma=1", "clip:high=2", "log", "maximum:with=0"]
    single = image = noise(dtype="i2") - 100
    for step in steps:
        single = mivox.Pipeline(step, device=device)(single)
    np.testing.assert_array_equal(mivox.Pipeline(steps, device=device)(image), single)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_clip_and_zscore(dtype, device):
    image, inside = noise((9, 50, 61), dtype), noise((9, 50, 61), seed=1) > 130
    wide = image.astype(float)
    close(mivox.clip(image, low="2%", high=140, device=device), wide.clip(np.percentile(wide, 2), 140))
    close(mivox.zscore(image, mask=inside, device=device), (wide - wide[inside].mean()) / wide[inside].std())


def test_zscore_far_from_zero_with_nan_and_of_nothing(device):
    image = noise() / 100 + 50000
    image[0, 0, 0] = np.nan
    wide = image.astype(float)
    close(mivox.zscore(image, device=device), (wide - np.nanmean(wide)) / np.nanstd(wide))
    assert not mivox.zscore(np.full((5, 300), 0.1, "f4"), device=device).any()
    with pytest.raises(mivox.DataError, match="no finite voxel"):
        mivox.zscore(image, mask=np.zeros(image.shape, bool), device=device)


@pytest.mark.parametrize("border", ["nearest", "reflect", "constant"])
def test_gaussian_derivatives(border, device):
    image = noise(dtype="i2", smooth=1)
    for order in [(0, 0, 1), (2, 1, 0), (1, 3, 2)]:
        wanted = ndi.gaussian_filter(image.astype(float), (1, 1.5, 2), order, mode=border)
        close(mivox.gaussian(image, (1, 1.5, 2), order=order, border=border, device=device), wanted)
    close(
        mivox.gaussian(image[0], 1, order=1, device=device),
        ndi.gaussian_filter(image[0] * 1.0, 1, 1, mode="nearest"),
    )
    close(
        mivox.gaussian(image, fwhm=3, device=device),
        ndi.gaussian_filter(image * 1.0, 3 / 2.35482005, mode="nearest"),
    )


@pytest.mark.parametrize(("dtype", "classes"), [("u1", 3), ("i2", 4), ("f4", 3), ("f8", 4)])
def test_otsu_classes(dtype, classes, device):
    image = noise((12, 40, 41), "f8", classes, 1)
    image = (image + 40 * (image > 110) + 50 * (image > 150)).clip(50, 255).astype(dtype)
    wanted = np.digitize(image, filters.threshold_multiotsu(image, classes), right=True)
    np.testing.assert_array_equal(mivox.otsu(image, classes=classes, device=device), wanted)


def test_otsu_with_fewer_values_than_classes():
    assert mivox.otsu(np.array([[3, 9], [9, 3]], "u1"), classes=4).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("shape", "tile"), [((70, 93), None), ((20, 33, 41), (7, 8, 9)), ((24, 40, 40), None)]
)
def test_clahe(shape, tile, device):
    image = noise(shape, smooth=2)
    wanted = exposure.equalize_adapthist((image - image.min()) / np.ptp(image), tile, 0.02)
    error = np.abs(mivox.clahe(image, tile=tile, limit=0.02, device=device) - wanted)
    assert error.mean() < 1e-3 and np.percentile(error, 99) < 3e-3


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_match_histogram(dtype, device):
    image, like = noise(dtype=dtype), (noise((5, 9, 11), seed=3) ** 2 / 200).astype(dtype)
    close(
        mivox.match_histogram(image, like, device=device),
        exposure.match_histograms(image * 1.0, like * 1.0),
        5e-6,
    )


def test_only_close_names_are_suggested():
    with pytest.raises(mivox.ArgumentError, match="did you mean 'gaussian'"):
        mivox.Pipeline("guassain")
    for name in ("rotate", "rescale", "delete", "xor"):
        with pytest.raises(mivox.ArgumentError) as raised:
            mivox.Pipeline(name)
        assert "did you mean" not in str(raised.value)
