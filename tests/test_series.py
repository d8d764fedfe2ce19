"""volumes and over-time, against NumPy."""

import numpy as np
import pytest
from references import TYPES, assert_same, filtered, noise
from skimage.filters import threshold_otsu
from support import mivox, refused

STATISTICS = ["mean", "std", "min", "max", "median", "sum"]


def assert_reduced(folder, series, take, device):
    result = filtered(folder, series, f"over-time:take={take}", device)
    if take in ("min", "max"):
        return assert_same(result, getattr(np, take)(series, axis=0))
    with np.errstate(invalid="ignore"):
        expected = getattr(np, take)(series.astype(np.float64), axis=0)
    assert result.dtype == (np.float64 if series.dtype == np.float64 else np.float32)
    scale = np.abs(expected[np.isfinite(expected)]).max()
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-6 * scale)


@pytest.mark.parametrize("kind", TYPES)
def test_each_statistic_is_numpys(tmp_path, device, kind):
    random = np.random.default_rng(list(TYPES).index(kind))
    for take in STATISTICS:
        shape = (random.integers(2, 12), *random.integers(1, 14, 3))
        assert_reduced(tmp_path, noise(random, shape, kind), take, device)


def test_medians_of_ties_and_of_one_volume(tmp_path, device):
    random = np.random.default_rng(0)
    for length in (1, 2, 7, 8):
        assert_reduced(tmp_path, random.integers(-2, 3, (length, 3, 9, 31)).astype("i2"), "median", device)


def test_nan_and_infinity_go_as_in_numpy(tmp_path, device):
    random = np.random.default_rng(1)
    series = noise(random, (6, 3, 11, 17), "f32")
    for odd in (np.nan, -np.nan, np.inf, -np.inf):
        series[random.random(series.shape) < 0.04] = odd
    for take in STATISTICS:
        assert_reduced(tmp_path, series, take, device)


def test_a_long_series_on_a_high_plateau_keeps_its_digits(tmp_path, device):
    series = (1e6 + np.random.default_rng(2).standard_normal((20000, 1, 2, 5))).astype("f4")
    for take in ("mean", "std", "sum"):
        assert_reduced(tmp_path, series, take, device)


def test_part_of_a_series_between_other_steps(tmp_path, device):
    series = noise(np.random.default_rng(3), (9, 4, 5, 6), "i16")
    assert_same(filtered(tmp_path, series, "volumes:first=2,count=3", device), series[2:5])
    assert_same(filtered(tmp_path, series, "volumes:first=8", device), series[8])
    steps = "multiply:with=2 volumes:first=4 over-time:take=max add:with=1"
    assert_same(filtered(tmp_path, series, steps, device), 2 * series[4:].max(0).astype("f4") + 1)


def test_what_is_no_such_series_is_refused(tmp_path):
    np.save(tmp_path / "series.npy", np.zeros((3, 2, 2, 2), "u1"))
    np.save(tmp_path / "volume.npy", np.zeros((2, 2, 2), "u1"))
    out = tmp_path / "out.npy"
    refused("filter", tmp_path / "series.npy", out, "volumes:first=2,count=2", saying="the image has 3")
    refused("filter", tmp_path / "volume.npy", out, "over-time", saying="no series")


def test_the_command_prints_and_writes_further_outputs(tmp_path):
    series = np.random.default_rng(4).integers(0, 99, (2, 5, 6, 7)).astype("u1")
    np.save(tmp_path / "in.npy", series)
    files = tmp_path / "in.npy", tmp_path / "out.npy"
    printed = mivox("filter", *files, "otsu", "--outputs", "threshold").stdout.split()
    assert printed == ["threshold", *(str(threshold_otsu(volume)) for volume in series)]
    mivox("filter", *files, "background:radius=1", "--outputs", f"background={tmp_path / 'under.npy'}")
    np.testing.assert_array_equal(np.load(tmp_path / "under.npy") + np.load(files[1]), series)
    refused("filter", *files, "background:radius=1", "--outputs", "background", status=2, saying="=FILE")
