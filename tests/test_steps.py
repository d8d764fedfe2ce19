"""How steps are written, and what is said when they are written wrongly."""

import json

import numpy as np
import pytest
from references import assert_same, filtered
from support import mivox, refused

IMAGE = np.arange(60, dtype=np.int16).reshape(3, 4, 5)

MISTAKES = {
    "gausian:sigma=1": "did you mean 'gaussian'",
    "gaussian:sgima=1": "did you mean 'sigma'",
    "gaussian": "sigma is missing",
    "gaussian:1": "key=value",
    "gaussian:sigma=1,5": "write decimals as 1.5",
    "median radius=1": "radius is missing",
    "gaussian sigma=1": "is no step",
    "gaussian:sigma=1,fwhm=2": "not both",
    "gaussian:sigma=1x0x1,order=1": "along y needs a sigma",
    "gaussian:sigma=1 border=mirror": "is no step",
    "gaussian:sigma=1,sigma=2": "given twice",
    "gaussian:sigma=1,border=reflekt": "did you mean 'reflect'",
    "gaussian:sigma=1,value=3": "border=constant",
    "gaussian:sigma=nan": "must be a length",
    "gaussian:sigma=1e9": "beyond the limit of 1024",
    "gaussian:sigma=1x2": "three for x, y and z",
    "gaussian:sigma=1mmx1x1": "unit at the end",
    "median:radius=-1": "at least 0",
    "median:radius=1.5": "whole voxels",
    "median:radius=500": "beyond the limit",
    "median:radius=1,border=constant,value=0.5": "does not fit",
    "erode:radius=1e5": "beyond the limit of 4096",
    "cast:type=f16": "unknown type",
    "convolve:kernel='open": "not closed",
    " ": "empty",
}


@pytest.mark.parametrize(("step", "cause"), MISTAKES.items())
def test_a_mistake_is_named_and_the_output_survives(tmp_path, step, cause):
    np.save(tmp_path / "in.npy", IMAGE)
    (tmp_path / "out.npy").write_text("old")
    refused("filter", tmp_path / "in.npy", tmp_path / "out.npy", step, status=2, saying=cause)
    assert (tmp_path / "out.npy").read_text() == "old"


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_file_name_may_hold_spaces_and_commas(tmp_path, quote):
    (tmp_path / "my kernel, v2.txt").write_text("2")
    steps = f"convolve:kernel={quote}{tmp_path}/my kernel, v2.txt{quote},border=mirror  cast:type=i16"
    assert_same(filtered(tmp_path, IMAGE, steps, "cpu"), 2 * IMAGE)


def test_the_input_may_be_the_output(tmp_path):
    np.save(tmp_path / "a.npy", IMAGE)
    mivox("filter", tmp_path / "a.npy", tmp_path / "a.npy", "threshold:low=30", "cast:type=f32")
    assert_same(np.load(tmp_path / "a.npy"), (IMAGE >= 30).astype(np.float32))


def test_millimetres_without_a_spacing_are_refused(tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    command = ["filter", tmp_path / "in.npy", tmp_path / "out.npy", "gaussian:sigma=1mm", "median:radius=1mm"]
    refused(*command, saying="holds no spacing: give --spacing")
    assert "holds no spacing" not in mivox(*command, "--spacing", "1x1x1").stderr


def test_ops_describes_every_operator():
    listed = [line.split()[0] for line in mivox("ops").stdout.splitlines()]
    assert listed == [op["name"] for op in json.loads(mivox("ops", "--json").stdout)]
    assert "sigma" in mivox("ops", "gaussian").stdout
    refused("ops", "medain", status=2, saying="did you mean 'median'")
