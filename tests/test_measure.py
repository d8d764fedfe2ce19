"""mivox measure, against NumPy, SimpleITK and scikit-image."""

import csv
import itertools

import numpy as np
import pytest
import SimpleITK as itk
from references import TYPES, noise
from scipy import ndimage as ndi
from skimage import feature
from support import mivox, refused

FEATURES = ["contrast", "homogeneity", "energy", "correlation", "entropy"]


def table(folder, array, labels, device, *flags):
    np.save(folder / "in.npy", array)
    if labels is not None:
        np.save(folder / "labels.npy", labels)
        flags += ("--labels", folder / "labels.npy")
    text = mivox(
        "measure", folder / "in.npy", "--spacing", "0.5x2x3", "--device", device, "--strict", *flags
    ).stdout
    return list(csv.DictReader(text.splitlines()))


def numbers(row, *names):
    return [float(row[name] or "nan") for name in names]


def assert_describes(row, array, inside):
    values, places = array[inside].astype(np.float64), np.argwhere(inside)[:, ::-1]
    values = values[np.isfinite(values)]
    assert numbers(row, "voxels", "volume_ml") == pytest.approx([inside.sum(), inside.sum() * 0.003])
    assert numbers(row, "min", "median", "max") == pytest.approx(
        [values.min(), np.median(values), values.max()], rel=1e-9
    )
    assert numbers(row, "mean", "std") == pytest.approx(
        [values.mean(), values.std()], rel=1e-9, abs=1e-7 * np.ptp(values)
    )
    assert numbers(row, "centroid_x", "centroid_y", "centroid_z") == pytest.approx(
        places.mean(0) * (0.5, 2, 3)
    )
    assert numbers(row, "start_x", "start_y", "start_z") == list(places.min(0))
    assert numbers(row, "size_x", "size_y", "size_z") == list(np.ptp(places, axis=0) + 1)


def test_every_type_and_label(tmp_path, device):
    rng = np.random.default_rng(1)
    labels = rng.choice([0, 0, 3, -2, 2**31 - 1], (5, 270, 67)).astype(np.int32)
    labels[2, 260:, 3:9] = 7
    labels[4, 0, 0] = 5
    for kind in ("i16", "u32", "f32") if device == "opencl" else TYPES:
        array = noise(rng, labels.shape, kind)
        if kind[0] == "f":
            array.flat[:90] = [np.nan, np.inf, -np.inf] * 30
        rows = table(tmp_path, array, labels, device)
        assert [int(row["label"]) for row in rows] == [-2, 3, 5, 7, 2**31 - 1]
        for row in rows:
            assert_describes(row, array, labels == int(row["label"]))
        assert device == "cpu" or rows == table(tmp_path, array, labels, "cpu", "--threads", 3)
        (row,) = table(tmp_path, array, None, device)
        assert row["label"] == "all"
        assert_describes(row, array, np.ones(array.shape, bool))


def test_thousands_of_labels_in_a_series(tmp_path, device):
    rng = np.random.default_rng(2)
    labels, count = ndi.label(rng.random((12, 60, 60)) < 0.2)
    array = noise(rng, (2, *labels.shape), "i16")
    rows = table(tmp_path, array, labels, device, "--texture", "--levels", 64)
    assert count > 3000 and [int(row["frame"]) for row in rows] == [0] * count + [1] * count
    for name, measure in [("median", ndi.median), ("mean", ndi.mean), ("max", ndi.maximum)]:
        expected = measure(array[1].astype(np.float64), labels, np.arange(1, count + 1))
        np.testing.assert_allclose([float(row[name]) for row in rows[count:]], expected, rtol=1e-9)
    for row in rows[-40:]:
        assert (row["energy"] == "") == (row["voxels"] == "1")


def test_labels_that_different_threads_meet(tmp_path):
    rng = np.random.default_rng(5)
    names = rng.permutation(np.r_[-(2.0**40), np.nan, np.arange(-7, 300) * 1000])
    labels = names[np.arange(60)[:, None, None] * 5 + rng.integers(0, 14, (60, 100, 100))]
    array = noise(rng, labels.shape, "i16")
    rows = table(tmp_path, array, labels, "cpu", "--threads", 3)
    assert [int(row["label"]) for row in rows] == sorted(names[np.abs(names) > 0])
    for row in rows[::17]:
        assert_describes(row, array, labels == int(row["label"]))


def test_texture_agrees_with_scikit_image(tmp_path, device):
    rng = np.random.default_rng(3)
    for shape in [(40, 50), (7, 20, 30)]:
        array = (ndi.gaussian_filter(rng.random(shape), 1) * 3000).astype(np.int16)
        labels = rng.choice([0, 1, 1, 2, 2], shape).astype(np.uint8)
        for row in table(tmp_path, array, labels, device, "--texture", "--levels", 16):
            inside = labels == int(row["label"])
            levels = (array.astype(int) - array[inside].min()) * 16 // np.ptp(array[inside])
            levels = np.pad(np.where(inside, levels.clip(0, 15), 16), 1, constant_values=16)
            matrix = np.zeros((17, 17))
            for offset in filter(any, itertools.product((-1, 0, 1), repeat=len(shape))):
                np.add.at(matrix, (levels, np.roll(levels, offset, range(len(shape)))), 1)
            if len(shape) == 2:
                own = feature.graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 17, symmetric=True)
                assert np.array_equal(own.sum((2, 3))[:16, :16], matrix[:16, :16])
            expected = [feature.graycoprops(matrix[:16, :16, None, None], name).item() for name in FEATURES]
            assert numbers(row, *FEATURES) == pytest.approx(expected, rel=1e-8)


def test_centroids_are_in_the_patient(tmp_path):
    image = itk.GetImageFromArray((np.random.default_rng(4).random((6, 7, 8)) < 0.3).astype(np.uint8))
    image.SetSpacing((0.7, 0.9, 2))
    image.SetOrigin((-100, 20, 5))
    image.SetDirection((0, -0.6, 0.8, 0, 0.8, 0.6, 1, 0, 0))
    itk.WriteImage(image, tmp_path / "mask.mha")
    shapes = itk.LabelShapeStatisticsImageFilter()
    shapes.Execute(image)
    (row,) = csv.DictReader(
        mivox("measure", tmp_path / "mask.mha", "--labels", tmp_path / "mask.mha").stdout.splitlines()
    )
    assert numbers(row, "centroid_x", "centroid_y", "centroid_z") == pytest.approx(shapes.GetCentroid(1))
    assert float(row["volume_ml"]) == pytest.approx(shapes.GetPhysicalSize(1) / 1000)


def test_images_with_little_to_measure(tmp_path, device):
    (row,) = table(tmp_path, np.full((2, 2, 2), -1.5, np.float32), None, device, "--texture")
    assert numbers(row, "mean", "std", "median", *FEATURES) == [-1.5, 0, -1.5, 0, 1, 1, 1, 0]
    (row,) = table(tmp_path, np.full((1, 1, 1), np.nan, np.float32), None, device, "--texture")
    assert (row["voxels"], row["mean"], row["std"], row["median"], row["entropy"]) == ("1", "", "", "", "")
    assert table(tmp_path, np.ones((2, 2), np.int16), np.zeros((2, 2), np.uint8), device) == []


def test_a_failing_device_leaves_it_to_the_cpu(tmp_path, gpu):
    np.save(tmp_path / "in.npy", noise(np.random.default_rng(5), (4, 5, 6), "i16"))
    result = mivox("measure", tmp_path / "in.npy", "--device", gpu, env={"MIVOX_FAULT": "launch:3"})
    assert "on the CPU" in result.stderr
    assert result.stdout == mivox("measure", tmp_path / "in.npy", "--device", "cpu").stdout


def test_unsuitable_labels_are_refused(tmp_path):
    np.save(tmp_path / "in.npy", np.full((3, 3), 0.5, np.float32))
    np.save(tmp_path / "small.npy", np.ones((2, 2), np.uint8))
    refused("measure", tmp_path / "in.npy", "--labels", tmp_path / "in.npy", saying="whole numbers")
    refused("measure", tmp_path / "in.npy", "--labels", tmp_path / "small.npy", saying="do not match")
    refused("measure", tmp_path / "in.npy", "--levels", 8, status=2, saying="without texture")
