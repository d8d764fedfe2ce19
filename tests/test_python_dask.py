"""Pipelines on Dask arrays give what they give on the whole volume."""

import json

import dask.array as da
import distributed
import numpy as np
import pytest
import support
import zarr
from support import python_package

mivox = python_package()
RANDOM = np.random.default_rng(6)
VOLUME = RANDOM.integers(0, 1000, (21, 30, 37)).astype(np.int16)
SPACING = (2, 1, 0.7)
OPERATORS = json.loads(support.mivox("ops", "--json").stdout)
# What an operator's own example lacks, in order to run in chunks.
OWN_STEPS = {
    "convolve": mivox.Pipeline().then("convolve", kernel=RANDOM.normal(size=(2, 3, 4)), border="mirror"),
    "clip": mivox.Pipeline("clip:low=100,high=900"),
    "mask": mivox.Pipeline().then("mask", with_=VOLUME[::-1] > 500),
    "window": mivox.Pipeline("window:low=100,high=900"),
    "nlm": mivox.Pipeline("nlm:strength=300"),
    "diffuse": mivox.Pipeline("diffuse:iterations=3,conductance=200"),
}


def agree(pipeline, array, chunks, spacing=None):
    lazy = pipeline(da.from_array(array, chunks), spacing=spacing)
    expected = pipeline(array, spacing=spacing)
    assert lazy.dtype == expected.dtype and lazy.chunks == da.from_array(array, chunks).chunks
    result = lazy.compute(scheduler="threads")
    if expected.dtype.kind == "f":
        largest = np.abs(expected[np.isfinite(expected)]).max()
        np.testing.assert_allclose(result, expected, rtol=0, atol=2e-6 * largest)
    else:
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("operator", [o for o in OPERATORS if o["name"] != "custom"], ids=lambda o: o["name"])
def test_each_operator_is_right_or_refused_by_name(operator, tmp_path, monkeypatch):
    # The files that the examples name.
    monkeypatch.chdir(tmp_path)
    mivox.write(mivox.Image(VOLUME // 2), "template.nii.gz")
    (tmp_path / "lobes.csv").write_text("from,to\n0,7\n")
    (tmp_path / "sharpen.txt").write_text("0 1 2\n3 4 5\n")
    pipeline = OWN_STEPS.get(operator["name"]) or mivox.Pipeline(operator["example"])
    if operator["slabs"]:
        agree(pipeline, VOLUME, (10, 16, 18), SPACING)
    else:
        of_series = operator["name"] in ("volumes", "over-time")
        whole = "series" if of_series else "volume"
        with pytest.raises(mivox.ArgumentError, match=f"^{operator['example']} needs the whole {whole}"):
            pipeline(da.from_array(VOLUME[None] if of_series else VOLUME, 10), spacing=SPACING)


@pytest.mark.parametrize("step", ["nlm", "diffuse", "window:low=1%"])
def test_steps_that_estimate_are_refused(step):
    with pytest.raises(ValueError, match=f"^{step} needs the whole volume.*give the values"):
        mivox.Pipeline("median:radius=1", step)(da.from_array(VOLUME, 10))


@pytest.mark.parametrize("border", ["nearest", "reflect", "mirror", "constant"])
@pytest.mark.parametrize("chunks", [(1, 30, 37), (20, 29, 36), ((2, 18, 1), 30, (1, 1, 35))], ids=str)
def test_thin_chunks_and_wide_halos(border, chunks):
    steps = (
        f"gaussian:sigma=1x9x0.5,border={border} random-cut:probability=0.2 close:radius=2,border={border}"
    )
    agree(mivox.Pipeline(steps), VOLUME, chunks)


@pytest.mark.parametrize("block", ["1", "3x2x4"])
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((630, 37), (200, 11)), ((3, 7, 30, 37), (2, 4, 30, 37)), ((3, 7, 3, 10, 37), (2, 4, 2, 10, 19))],
    ids=["2d", "4d", "5d"],
)
def test_random_cut_counts_in_the_whole_array(device, block, shape, chunks):
    step = f"random-cut:probability=0.5,seed=9,block={block}"
    lazy = mivox.Pipeline(step, device=device, strict=True)(da.from_array(VOLUME.reshape(shape), chunks))
    np.testing.assert_array_equal(lazy.compute(), mivox.Pipeline(step, device="cpu")(VOLUME.reshape(shape)))


def test_a_series_with_second_inputs():
    series = VOLUME.reshape(3, 7, 30, 37)
    pipeline = mivox.Pipeline("sobel").then("add", with_=series[::-1]).then("multiply", with_=series[0])
    agree(pipeline, series, (2, 4, 16, 20))


def test_a_custom_filter_sees_its_place_in_the_whole(tmp_path):
    if "opencl" not in support.device_kinds():
        pytest.skip("no opencl device")
    (tmp_path / "place.cl").write_text("""DEVICE float filter(const mivox_window *w) {
        const int row = w->position[2] * w->size[1] + w->position[1];
        return mivox_at(w, 0, 1, 0) + row * w->size[0] + w->position[0];
    }""")
    lazy = mivox.custom(da.from_array(VOLUME, (11, 16, 20)), tmp_path / "place.cl", halo=1)
    below = VOLUME[:, np.minimum(np.arange(30) + 1, 29)]
    np.testing.assert_array_equal(lazy.compute(), below + np.arange(VOLUME.size).reshape(VOLUME.shape))


def test_other_types_and_unfit_arrays():
    lazy = da.from_array(VOLUME, (11, 30, 37))
    for converted in (lazy > 500, lazy.astype("i8"), lazy.astype(">f4").T):
        np.testing.assert_array_equal(
            mivox.erode(converted, 1).compute(), mivox.erode(converted.compute(), 1)
        )
    with pytest.raises(mivox.DataError, match="astype"):
        mivox.erode(lazy.astype("i8") << 30, 1).compute()
    with pytest.raises(TypeError, match="with_ cannot be a Dask array"):
        mivox.add(lazy, lazy)
    with pytest.raises(ValueError, match="unknown sizes"):
        mivox.erode(lazy[lazy[:, 0, 0] > 5], 1)
    with pytest.raises(mivox.DataError, match="no spacing"):
        mivox.gaussian(lazy, "1mm")


def test_zarr_to_zarr_on_a_cluster_of_two_workers(tmp_path):
    da.from_array(VOLUME, (8, 16, 16)).to_zarr(tmp_path / "in.zarr")
    pipeline = mivox.Pipeline("median:radius=1 gaussian:sigma=1mm random-cut:probability=0.3,seed=5,block=3")
    pipeline = pipeline.then("mask", with_=VOLUME > 100)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        pipeline(da.from_zarr(tmp_path / "in.zarr"), spacing=SPACING).to_zarr(tmp_path / "out.zarr")
        assert list(client.run(lambda: "mivox._dask" in __import__("sys").modules).values()) == [True, True]
    result = zarr.open_array(tmp_path / "out.zarr", mode="r")
    assert result.chunks == (8, 16, 16)
    np.testing.assert_array_equal(result[:], pipeline(VOLUME, spacing=SPACING))
