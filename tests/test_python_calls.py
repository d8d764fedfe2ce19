"""Python's functions and pipelines, beside SciPy and the command."""

import inspect
import json
import typing
import warnings

import numpy as np
import pytest
import support
from scipy import ndimage
from support import python_package

mivox = python_package()
VOLUME = np.random.default_rng(4).normal(300, 200, (9, 14, 17)).astype(np.float32)
OPERATORS = json.loads(support.mivox("ops", "--json").stdout)


def close(result, expected):
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-5 * np.abs(expected).max())


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator["name"])
def test_each_operator_has_a_function_that_matches_the_command(operator, tmp_path, monkeypatch):
    function = getattr(mivox, operator["name"].replace("-", "_"))
    names = set(inspect.signature(function).parameters)
    assert set(typing.get_type_hints(function)) == names | {"return"}
    assert {p["name"] for p in operator["parameters"]} <= {
        name.rstrip("_").replace("_", "-") for name in names
    }
    assert all(
        f"    {name}\n" in inspect.getdoc(function).replace("\n", "\n    ") for name in names - {"image"}
    )
    if operator["name"] == "custom":
        return  # it needs OpenCL, and test_python_dask.py runs it
    monkeypatch.chdir(tmp_path)
    voxels = np.stack([VOLUME, VOLUME // 2]) if operator["name"] == "over-time" else VOLUME
    image = mivox.Image(np.maximum(voxels, 0), spacing=(2, 1, 0.5))
    mivox.write(image, "in.nrrd")
    mivox.write(mivox.threshold(image, low=300), "brain.nii.gz")
    mivox.write(mivox.sqrt(image), "template.nii.gz")
    (tmp_path / "lobes.csv").write_text("from,to\n0,7\n")
    (tmp_path / "sharpen.txt").write_text("0 1 2\n3 4 5\n")
    support.mivox("filter", "in.nrrd", "out.nrrd", operator["example"], "--device", "cpu")
    pairs = [pair.split("=") for pair in operator["example"].partition(":")[2].split(",") if pair]
    result = function(image, device="cpu", **{key + "_" * (key == "with"): value for key, value in pairs})
    expected = mivox.read("out.nrrd")
    assert (result.dtype, result.spacing) == (expected.dtype, pytest.approx(expected.spacing))
    np.testing.assert_array_equal(result, expected)


def test_a_pipeline_on_each_device(device):
    result, report = mivox.Pipeline("add:with=1", "multiply:with=2", device=device, strict=True).profile(
        VOLUME
    )
    close(result, (VOLUME + 1) * 2)
    assert [step["device"].split(":")[0] for step in report["steps"]] == [device] * 2


@pytest.mark.parametrize(
    "sigma",
    [(0, 1, 2), [0.0, 1.0, 2.0], np.array([0, 1, 2]), "2x1x0", (0, "1mm", "1000um"), "1x1x0mm"],
    ids=str,
)
def test_tuples_follow_the_array_and_texts_have_x_first(sigma):
    expected = ndimage.gaussian_filter(VOLUME, (0, 1, 2), mode="nearest")
    close(mivox.gaussian(VOLUME, sigma, spacing=(2, 1, 0.5)), expected)


def test_other_values_that_follow_the_array():
    np.testing.assert_array_equal(mivox.crop(VOLUME, start=(1, 2, 3), size=(4, 5, 6)), VOLUME[1:5, 2:7, 3:9])
    close(mivox.gaussian(VOLUME[0], (1, 2)), ndimage.gaussian_filter(VOLUME[0], (1, 2), mode="nearest"))
    close(mivox.gaussian(VOLUME[None], (0, 1, 2, 3))[0], mivox.gaussian(VOLUME, (1, 2, 3)))
    close(
        mivox.distance(VOLUME > 0, spacing=(3, 2, 1)), ndimage.distance_transform_edt(VOLUME > 0, (3, 2, 1))
    )
    for spacing in [(3, 2, 1), ("3mm", 2, "1000um"), "1x2x3mm"]:
        assert mivox.resample(mivox.Image(VOLUME, 0.5), spacing=spacing).spacing == (3, 2, 1)
    for array, axis in [(VOLUME, 0), (VOLUME, -1), (VOLUME[0], 0), (VOLUME[0], 1)]:
        close(mivox.sobel(array, axis=axis), ndimage.sobel(array, axis, mode="nearest"))


def test_arrays_types_and_numpy_scalars_as_parameters():
    kernel = [[1, 2, 3], [4, 5, 6.5]]
    close(mivox.convolve(VOLUME[0], kernel), ndimage.convolve(VOLUME[0], kernel, mode="nearest"))
    image, mask = mivox.Image(VOLUME, 2, (1, 2, 3)), VOLUME > 300
    np.testing.assert_array_equal(mivox.mask(image, mask, value=-1), np.where(mask, VOLUME, -1))
    np.testing.assert_array_equal(mivox.threshold(VOLUME, low=VOLUME[1, 2, 3]), VOLUME[1, 2, 3] <= VOLUME)
    assert [mivox.cast(VOLUME, to).dtype for to in ("u8", np.int16, "float64")] == [
        "uint8",
        "int16",
        "float64",
    ]
    shorter = mivox.Pipeline("add:with=1")
    longer = shorter.then("mask", with_=mask).then("multiply:with=2").then("random_cut", probability=0)
    close(longer(VOLUME), 2 * (VOLUME + 1) * mask)
    close(shorter(VOLUME), VOLUME + 1)


@pytest.mark.parametrize(
    ("call", "error", "saying"),
    [
        (lambda: mivox.Pipeline("gausian:sigma=1"), mivox.ArgumentError, "did you mean 'gaussian'"),
        (lambda: mivox.Pipeline("otsu", device="tpu"), ValueError, "unknown device 'tpu'"),
        (lambda: mivox.Pipeline("otsu\0x"), ValueError, "null character"),
        (lambda: mivox.Pipeline([1]), TypeError, "steps are texts"),
        (lambda: mivox.Pipeline()(VOLUME), ValueError, "steps"),
        (lambda: mivox.Pipeline().then("median", radus=1), ValueError, "did you mean 'radius'"),
        (lambda: mivox.median(VOLUME, 1, device="cuda:99"), mivox.DeviceError, "no device cuda:99"),
        (lambda: mivox.median(VOLUME, -1), ValueError, "radius must be at least 0"),
        (lambda: mivox.median(VOLUME, (1, 1)), ValueError, "radius needs"),
        (lambda: mivox.median(VOLUME, (1, 1, 1, 1)), ValueError, "each spatial axis"),
        (lambda: mivox.median(VOLUME, ("x", 1, 1, 1)), ValueError, "each spatial axis"),
        (lambda: mivox.median(VOLUME, ("2mm", 1, 1)), ValueError, "on every length or on none"),
        (lambda: mivox.median(VOLUME, {1}), TypeError, "radius"),
        (lambda: mivox.sobel(VOLUME[0], axis=2), ValueError, "axis must be"),
        (lambda: mivox.cast(VOLUME, np.int64), ValueError, "type must be"),
        (lambda: mivox.add(VOLUME, VOLUME[1:]), mivox.DataError, "sizes differ"),
        (lambda: mivox.convolve(VOLUME, [1, 2, 1]), ValueError, "kernel"),
        (lambda: mivox.read("no such file"), FileNotFoundError, "no such file"),
        (lambda: mivox.read(__file__), mivox.DataError, "give size= and type="),
        (lambda: mivox.write("a.nii", VOLUME), TypeError, "image comes first"),
        (lambda: mivox.view(VOLUME, "a.jpg"), ValueError, r"\.png"),
        (lambda: mivox.configure(threads=-1), ValueError, "threads"),
        (lambda: mivox.Pipeline("otsu").batch("a.nii", "out"), TypeError, "list of inputs"),
    ],
)
def test_failures_are_exceptions(call, error, saying):
    with pytest.raises(error, match=saying):
        call()
    close(mivox.add(VOLUME, 1), VOLUME + 1)


def test_a_function_reads_its_file_each_time(tmp_path):
    for weight in (2, 3):
        (tmp_path / "kernel.txt").write_text(f"0 0 0\n0 {weight} 0\n0 0 0\n")
        close(mivox.convolve(VOLUME, str(tmp_path / "kernel.txt")), weight * VOLUME)


def test_millimetres_need_a_spacing():
    with pytest.raises(mivox.DataError, match=r"no spacing.*give spacing="):
        mivox.gaussian(VOLUME, "1mm")


def test_warnings_name_the_callers_line():
    with pytest.warns(mivox.MivoxWarning, match="all 0") as caught:
        mivox.measure(VOLUME, VOLUME * 0, spacing=1)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(mivox.MivoxWarning):
            mivox.measure(VOLUME, VOLUME * 0, spacing=1)
        mivox.gaussian(VOLUME, 1)


def test_configure_gives_what_a_pipeline_leaves_out(gpu):
    pipeline = mivox.Pipeline("add:with=1", strict=True)
    assert f"{gpu}:0" in [device["name"] for device in mivox.devices()]
    mivox.configure(device=gpu)
    try:
        assert pipeline.profile(VOLUME)[1]["steps"][0]["device"] == f"{gpu}:0"
        mivox.configure(device_memory=1000)
        with pytest.raises(MemoryError):
            pipeline(VOLUME)
        with pytest.warns(mivox.MivoxWarning, match="on the CPU"):
            close(mivox.add(VOLUME, 1), VOLUME + 1)
    finally:
        mivox.configure(device="auto", device_memory=0)
        mivox.release_memory()


def test_raw_files_pictures_and_batches(tmp_path):
    VOLUME.astype(">f4").tofile(tmp_path / "ü.raw")
    raw = {"size": VOLUME.shape, "type": np.float32, "endian": "big"}
    np.testing.assert_array_equal(mivox.read(tmp_path / "ü.raw", **raw), VOLUME)
    mivox.Pipeline("add:with=1").batch(tmp_path.glob("*.raw"), tmp_path / "out", format=".npy", **raw)
    close(np.load(tmp_path / "out" / "ü.npy"), VOLUME + 1)

    mivox.write(mivox.Image(VOLUME, (2, 1, 1)), tmp_path / "a.nrrd")
    image = mivox.read(tmp_path / "a.nrrd")
    mivox.write(mivox.threshold(image, low=400), tmp_path / "mask.nrrd")
    flags = ["--voxel", "3,2,1", "--window", "0,99%", "--overlay", "mask.nrrd", "--overlay-style", "outline"]
    support.mivox("view", "a.nrrd", "theirs.png", *flags, cwd=tmp_path)
    ours = {"voxel": (1, 2, 3), "window": (0, "99%"), "overlay": VOLUME >= 400, "overlay_style": "outline"}
    picture = mivox.view(image, tmp_path / "ours.png", **ours)
    assert picture == (tmp_path / "ours.png").read_bytes() == (tmp_path / "theirs.png").read_bytes()


def test_measure():
    labels = (VOLUME > 200).astype(int) + (VOLUME > 500)
    table = mivox.measure(VOLUME, labels, texture=True, spacing=(10, 2, 1))
    assert table["label"].tolist() == [1, 2] and table["label"].dtype == np.int64 and "entropy" in table
    assert table["median"] == pytest.approx(ndimage.median(VOLUME, labels, [1, 2]))
    assert table["volume_ml"] == pytest.approx(np.bincount(labels.ravel())[1:] * 0.02)
    assert mivox.measure(VOLUME, spacing=1)["voxels"].tolist() == [VOLUME.size]
    assert np.isnan(mivox.measure(VOLUME * np.nan, spacing=1)["mean"]).all()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert mivox.measure(VOLUME, 0 * labels)["mean"].size == 0


def test_surface_and_sample(tmp_path):
    radius = mivox.Image(np.linalg.norm(np.indices((30, 30, 30)) - 14.5, axis=0) * 0.5, spacing=0.5)
    ball = mivox.surface(mivox.multiply(radius, -1), -6)
    assert (ball.area, ball.volume) == pytest.approx((4 * np.pi * 36, 4 / 3 * np.pi * 216), rel=0.01)
    assert len(ball.vertices) == ball.triangles.max() + 1 == len(ball.triangles) / 2 + 2
    values = mivox.sample(radius, ball.vertices)
    np.testing.assert_allclose(values, 6, atol=1e-3)
    assert mivox.sample(radius, (-9, 0, 0), value=-1) == -1
    assert ball.transform(np.diag([2, 1, 1, 1])).volume == pytest.approx(2 * ball.volume)
    ball.write(tmp_path / "ball.ply", values)
    assert b"property float value" in (tmp_path / "ball.ply").read_bytes()
    with pytest.raises(ValueError, match="vertices"):
        ball.write(tmp_path / "ball.ply", values[1:])
    with pytest.warns(mivox.MivoxWarning):
        assert mivox.surface(radius, 99).vertices.shape == (0, 3)
