"""With no option given, the answer is right or the run is refused."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from support import python_package

mivox = python_package()

TILTED = [(0, 0.4, np.sqrt(0.84)), (0, 1, 0), (1, 0, 0)]


def atlas(count=60, shape=(20, 40, 40)):
    """Cells around random seeds, numbered in steps of 3."""
    seeds = np.zeros(shape, "i2")
    seeds.flat[np.random.default_rng(0).choice(seeds.size, count, replace=False)] = 3 * np.arange(
        1, count + 1
    )
    return seeds[tuple(ndi.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True))]


def ct():
    radius = np.hypot(*np.mgrid[-20:20, -20:20])
    noise = np.random.default_rng(1).normal(0, 12, (6, 40, 40))
    return (np.where(radius < 14, 40, -1000) + noise).astype("i2")


def cube(outside=0.0):
    voxels = np.full((9, 10, 37), outside, "f4")
    voxels[2:7, 2:8, 3:30] = 1
    voxels[4, 4, 9] = outside
    return voxels


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("before", ["", "median:radius=1", "multiply:with=2", "pad:width=30"])
def test_resampling_invents_no_labels(dtype, before):
    labels = mivox.Image(atlas().astype(dtype), spacing=(2, 1, 1))
    found = np.unique(mivox.Pipeline(f"{before} resample:spacing=0.7")(labels))
    assert len(found) >= 59 and not (found % 3).any()


def test_labels_on_a_device_are_seen_too(device):
    labels = mivox.Image(atlas(), spacing=1).to(device)
    assert not (np.unique(mivox.resample(labels, spacing=0.7, device=device)) % 3).any()


@pytest.mark.parametrize(
    "scan",
    [ct(), np.pad(ct() + 1100, 25), (ct() // 8 + 135).astype("u1"), np.indices((9, 60, 60)).sum(0) // 2],
    ids=["ct", "wide margin", "bytes", "ramp"],
)
def test_scans_of_whole_numbers_are_interpolated(scan):
    image = mivox.Image(scan, spacing=1)
    np.testing.assert_array_equal(
        mivox.resample(image, spacing=0.7), mivox.resample(image, spacing=0.7, order=1)
    )


def test_real_scans_and_labels(test_data):
    for path in sorted((test_data / "study").rglob("*.nii.gz")):
        image = mivox.read(path)
        interpolated = mivox.resample(image, step=3).holds == "values"
        assert interpolated == (len(np.unique(image)) > 200), path


def test_what_is_stated_overrides_the_content(tmp_path):
    for voxels, holds, order in [(atlas(), "values", 1), (ct(), "labels", 0)]:
        np.save(tmp_path / "a.npy", voxels)
        image = mivox.read(tmp_path / "a.npy", as_=holds)
        np.testing.assert_array_equal(
            mivox.resample(image, step=0.7), mivox.resample(voxels, step=0.7, order=order)
        )


def test_a_bare_spacing_is_millimetres():
    assert mivox.Pipeline("resample:spacing=1.5")(mivox.Image(ct(), spacing=3)).spacing == (1.5,) * 3
    with pytest.raises(mivox.DataError, match="no spacing"):
        mivox.Pipeline("resample:spacing=1.5")(ct())


def test_only_a_ct_is_surrounded_by_air():
    difference = np.random.default_rng(2).normal(0, 900, (6, 40, 40)).astype("i2")
    for voxels, outside in [(ct(), -1000), (ct().astype("f4"), -1000), (ct() + 1024, 0), (difference, 0)]:
        image = mivox.Image(voxels, spacing=1)
        padded = mivox.pad(image, width=2)
        assert (
            np.asarray(padded)[0, 0, 0] == np.asarray(mivox.resample(image, like=padded))[0, 0, 0] == outside
        )
    assert mivox.pad(ct(), width=1, value=0)[0, 0, 0] == 0
    assert mivox.Pipeline("gaussian:sigma=1 pad:width=1")(ct())[0, 0, 0] == -1000
    assert mivox.Pipeline("window:low=0,high=80 pad:width=1")(ct())[0, 0, 0] == 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_is_outside_a_mask(device, dtype):
    holed, clean = cube(np.nan).astype(dtype), cube().astype(dtype)
    for steps in ["label", "largest", "fill-holes", "distance", "dilate:radius=1", "multiply:with=2 label"]:
        run = mivox.Pipeline(steps, device=device)
        np.testing.assert_array_equal(run(holed), run(clean), steps)
    ones = np.ones(clean.shape, "u1")
    np.testing.assert_array_equal(mivox.mask(ones, holed, device=device), clean)
    assert mivox.crop(ones, around=holed).shape == (5, 6, 27)
    assert list(mivox.measure(ones, holed, spacing=1, device=device)["voxels"]) == [clean.sum()]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_one_slice_has_holes(device, axis):
    ring = cube()[4]
    filled = mivox.fill_holes(np.expand_dims(ring, axis), device=device)
    np.testing.assert_array_equal(filled.squeeze(), ndi.binary_fill_holes(ring))


@pytest.mark.parametrize("steps", ["distance", "gaussian:sigma=2mm", "dilate:radius=2mm"])
def test_no_distances_across_a_shear(steps):
    with pytest.raises(mivox.DataError, match=r"sheared.*resample"):
        mivox.Pipeline(steps)(mivox.Image(cube(), spacing=1, direction=TILTED))


def test_resampling_makes_a_sheared_grid_upright():
    def centre(image):
        weights = np.asarray(image, float)
        return image.origin + (np.multiply(ndi.center_of_mass(weights), image.spacing)) @ image.direction

    tilted = mivox.Image(cube(), spacing=(2, 1, 1), direction=TILTED)
    upright = mivox.resample(tilted, spacing=0, order=1)
    np.testing.assert_allclose(upright.direction, np.eye(3)[::-1], atol=1e-12)
    np.testing.assert_allclose(centre(upright), centre(tilted), atol=1e-3)
    assert np.asarray(upright).sum() == pytest.approx(cube().sum(), 1e-5)


@pytest.mark.filterwarnings("ignore:.*no spacing")
def test_no_size_rests_on_a_guess():
    assert np.isnan(mivox.measure(cube(), cube())["volume_ml"]).all()
    assert np.isnan(mivox.measure(cube()[3], cube()[3], spacing=2)["volume_ml"]).all()
    assert mivox.measure(cube(), cube(), spacing=2)["volume_ml"] == pytest.approx([0.008 * cube().sum()])
    assert np.isnan(mivox.surface(cube(), 0.5).area)
    tissues = {"label": [1], "mua": [0.01], "musp": [1]}
    with pytest.raises(mivox.DataError, match="no spacing"):
        mivox.Tomography(labels=cube(), tissues=tissues, stage=2)
    with pytest.raises(mivox.ArgumentError, match=r"mua_em.*emission_mua"):
        mivox.Tomography(labels=mivox.Image(cube(), 1), tissues={**tissues, "mua_em": [0.02]}, stage=2)
