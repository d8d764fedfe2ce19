"""An Image in NumPy's expressions, and arrays of booleans."""

import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial.transform import Rotation
from support import python_package

mivox = python_package()

VOXELS = np.random.default_rng(0).integers(0, 7, (6, 8, 10)).astype("i2")
MASK = ndi.gaussian_filter(np.random.default_rng(1).random((6, 8, 10)), 1) > 0.5


def placed(voxels=VOXELS):
    return mivox.Image(
        voxels.copy(), (3, 2, 1), (4, 5, 6), Rotation.from_rotvec([1, 2, 3]).as_matrix(), space="mni"
    )


@pytest.mark.parametrize(
    "compute",
    [
        lambda v: v == 5,
        lambda v: ~(v > 2) | (v == 6),
        lambda v: 2.5 * v - v,
        lambda v: VOXELS + v,
        lambda v: np.maximum(v, 3) * (v != 4),
        lambda v: divmod(v, 4)[1],
        lambda v: np.sqrt(v.astype("f8")),
    ],
)
def test_expressions_go_voxel_by_voxel_and_keep_the_place(compute):
    image, expected = placed(), compute(VOXELS)
    result = compute(image)
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)
    assert (result.origin, result.spacing, result.direction) == (image.origin, image.spacing, image.direction)
    assert result.space == "mni"


def test_a_comparison_counts_selects_and_assigns():
    image, chosen = placed(), VOXELS == 5
    assert np.sum(image == 5) == chosen.sum()
    assert list(VOXELS[image == 5]) == list(image[image == 5]) == [5] * chosen.sum()
    image[image == 5] = 0
    image += 1
    np.testing.assert_array_equal(image, VOXELS * ~chosen + 1)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(image == 5)
    with pytest.raises(mivox.DataError, match="different grids"):
        image + image[::-1]


@pytest.mark.parametrize(
    "key", [np.s_[1:5:2, ::-1, 3:], np.s_[-2], np.s_[:, 3], np.s_[..., 8:1:-3], np.s_[..., 4]]
)
def test_each_voxel_of_a_slice_stays_where_it_was(key):
    def positions(image):
        return image.origin + (np.moveaxis(np.indices(image.shape), 0, -1) * image.spacing) @ image.direction

    image = placed()
    np.testing.assert_array_equal(image[key], VOXELS[key])
    whole = positions(image)
    np.testing.assert_allclose(positions(image[key]), np.stack([whole[..., i][key] for i in range(3)], -1))


def test_a_series_is_sliced_in_time():
    series = mivox.Image(np.stack([VOXELS] * 4), (1.5, 3, 2, 1))
    assert series[::2].spacing == (3, 3, 2, 1) and series[1].spacing == (3, 2, 1)
    assert type(series[:, 0]) is np.ndarray
    assert (series - series[0]).spacing == series.spacing


@pytest.mark.parametrize("kind", [np.asarray, placed, lambda mask: da.from_array(mask, 4)])
def test_booleans_stay_boolean_while_they_are_a_mask(kind):
    for steps, dtype in [
        ("erode:radius=1 median:radius=1", bool),
        ("dilate:radius=1,border=constant,value=5", "u1"),
        ("dilate:radius=1 cast:type=u8", "u1"),
        ("gaussian:sigma=1", "f4"),
    ]:
        result = mivox.Pipeline(steps)(kind(MASK))
        assert result.dtype == np.asarray(result).dtype == dtype
        np.testing.assert_array_equal(result, mivox.Pipeline(steps)(MASK.astype("u1")))


def test_a_boolean_image_is_stored_and_handed_on(tmp_path):
    mask = placed() > 3
    assert pickle.loads(pickle.dumps(mask)).dtype == mask.to("cpu").dtype == mivox.largest(mask).dtype == bool
    assert mivox.label(mask).dtype == "u4" and mask.to_nibabel().get_data_dtype() == "u1"
    mivox.write(mask, tmp_path / "mask.nii")
    np.testing.assert_array_equal(mivox.read(tmp_path / "mask.nii"), VOXELS > 3)


def test_resampling_an_array_is_told_its_spacing():
    result = mivox.resample(MASK, spacing=1, input_spacing=(3, 2, 1))
    np.testing.assert_array_equal(result, MASK.repeat(3, 0).repeat(2, 1), strict=True)
