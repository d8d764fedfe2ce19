"""What an image holds, and what steps make of it."""

import pickle

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.filters import threshold_otsu
from support import python_package

mivox = python_package()

NAMES = {2: "liver", 10: "Milz, groß"}


def organs(**meaning):
    voxels = np.zeros((8, 9, 10), "u1")
    voxels[2:6, 2:7, 1:5], voxels[2:6, 2:7, 5:9] = 2, 10
    return mivox.Image(voxels, spacing=1, labels=NAMES, space="mni", **meaning)


@pytest.mark.parametrize(
    ("steps", "holds"),
    [
        ("median:radius=1", "labels"),
        ("open:radius=1 crop:start=1 pad:width=2 reorient:to=RAS cast:type=i16", "labels"),
        ("resample:spacing=2mm,order=0", "labels"),
        ("resample:spacing=2mm,order=1", "values"),
        ("gaussian:sigma=1", "values"),
        ("gaussian:sigma=1 median:radius=1", "values"),
        ("threshold:low=5 dilate:radius=1", "mask"),
        ("fill-holes", "mask"),
        ("distance", "values"),
    ],
)
def test_steps_say_what_their_result_holds(steps, holds):
    result = mivox.Pipeline(steps)(organs())
    assert (result.holds, result.space) == (holds, "mni")
    assert result.labels == (NAMES if holds == "labels" else {})


def test_new_labels_do_not_take_the_old_names():
    result = mivox.label(organs())
    assert (result.holds, result.labels) == ("labels", {})


def with_properties(**properties):
    image = mivox.Image(np.zeros((4, 6, 6, 6), "i2"), spacing=1)
    image.__setstate__({**image.__getstate__(), "properties": properties})
    return image


@pytest.mark.parametrize(
    ("steps", "lost"),
    [
        ("median:radius=1", []),
        ("gaussian:sigma=1", ["intent"]),
        ("sobel", ["intent", "unit"]),
        ("crop:start=1", ["slice-timing"]),
        ("volumes:first=1", ["time-offset"]),
    ],
)
def test_a_property_goes_with_what_it_depends_on(steps, lost):
    given = dict.fromkeys(["modality", "intent", "unit", "slice-timing", "time-offset", "mine"], "1")
    kept = mivox.Pipeline(steps)(with_properties(**given)).properties
    assert sorted(set(given) - set(kept)) == lost


def test_components_stay_apart_from_the_series(device):
    voxels = np.random.default_rng(0).random((3, 5, 2, 3, 4), np.float32)
    series = mivox.Image(voxels.reshape(15, 2, 3, 4), components=3)
    result = mivox.Pipeline("volumes:first=1,count=3 over-time:take=max", device=device, strict=True)(series)
    assert result.components == 3
    np.testing.assert_array_equal(result, voxels[:, 1:4].max(1))
    one = mivox.volumes(result, first=2, device=device)
    assert (one.components, one.shape) == (1, (2, 3, 4))
    with pytest.raises(mivox.ArgumentError, match="15 volumes"):
        mivox.Image(series, components=2)


def test_a_field_in_memory_moves_an_array(device):
    voxels = np.random.default_rng(1).random((6, 7, 8), np.float32)
    field = mivox.Image(
        np.ones((3, 6, 7, 8), "f4") * np.float32([2, 0, -1])[:, None, None, None], components=3
    )
    moved = mivox.resample(voxels, transform=field, order=1, device=device)
    np.testing.assert_array_equal(moved, ndi.shift(voxels, (1, 0, -2), order=0))


def test_copies_and_pickles_keep_the_meaning():
    image = organs(series="segments")
    for copy in (pickle.loads(pickle.dumps(image)), mivox.Image(image, spacing=2), image.to("cpu")):
        assert (copy.holds, copy.series, copy.space, copy.labels) == ("labels", "segments", "mni", NAMES)
    other = mivox.Image(np.ones(image.shape, "f4"), like=image)
    assert (other.holds, other.space, other.labels) == ("unstated", "mni", {})


def test_further_outputs_of_steps(device):
    series = np.random.default_rng(2).integers(0, 200, (3, 7, 8, 9)).astype("u1")
    steps = mivox.Pipeline("background:radius=1,shape=box cast:type=u8 otsu", device=device, strict=True)
    mask, background, levels = steps.with_outputs(series, "background", "otsu.threshold")
    np.testing.assert_array_equal(background, ndi.grey_opening(series, (1, 3, 3, 3), mode="nearest"))
    rest = (series - background).astype("u1")
    assert list(levels) == [threshold_otsu(volume) for volume in rest]
    np.testing.assert_array_equal(mask, rest > levels[:, None, None, None])
    assert steps.with_outputs(series[0], "threshold")[1] == levels[0]
    with pytest.raises(mivox.ArgumentError, match=r"otsu\.threshold, background\.background"):
        steps.with_outputs(series, "level")
