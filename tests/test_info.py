import json

import nibabel
import numpy as np
import pytest
from support import mivox


def info(path, *flags):
    return json.loads(mivox("info", path, "--json", *flags).stdout)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 7, 13), (2, 41, 67, 101)])
def test_statistics_match_numpy(tmp_path, dtype, shape):
    random = np.random.default_rng(1)
    if dtype[0] == "f":
        array = random.normal(1e6, 0.5, shape).astype(dtype)  # a sum of squares would lose the spread
    else:
        array = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    np.save(tmp_path / "a.npy", array)
    found = info(tmp_path / "a.npy")
    assert found["size"] == list(shape[::-1])
    assert found["type"] == dtype[0] + str(8 * int(dtype[1]))
    assert (found["min"], found["max"]) == (array.min(), array.max())
    assert found["mean"] == pytest.approx(array.mean(dtype="f8"), rel=1e-10)
    assert found["std"] == pytest.approx(array.astype("f8").std(), rel=1e-8)
    assert not found["spacing_known"]
    assert found == info(tmp_path / "a.npy", "--threads", 5)


def test_nan_and_infinity_are_counted_apart(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[np.nan, 1, np.inf], [3, -np.inf, np.nan]], "f4"))
    found = info(tmp_path / "a.npy")
    keys = ["min", "max", "mean", "std", "nan_count", "infinite_count"]
    assert [found[key] for key in keys] == [1, 3, 2, 1, 2, 2]
    np.save(tmp_path / "a.npy", np.full((2, 2), np.nan))
    assert [info(tmp_path / "a.npy")[key] for key in keys] == [None, None, None, None, 4, 0]
    assert "4 NaN" in mivox("info", tmp_path / "a.npy").stdout


def test_geometry_is_lps(tmp_path):
    affine = np.array([[0, 0, 3, 10], [-0.5, 0, 0, 20], [0, 2, 0, 30], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(np.zeros((4, 5, 6), "i2"), affine), tmp_path / "a.nii")
    found = info(tmp_path / "a.nii")
    assert found["spacing"] == [0.5, 2, 3]
    assert found["origin"] == [-10, -20, 30]
    assert found["direction"] == [0, 0, -1, 1, 0, 0, 0, 1, 0]
    assert found["orientation"] == "".join(nibabel.aff2axcodes(affine))
    assert "0.5 x 2 x 3 mm" in mivox("info", tmp_path / "a.nii").stdout


def test_json_is_valid_whatever_a_file_is_called(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 4), "u1"))
    (tmp_path / "caf\udce9.txt").write_text("1")
    mivox("filter", "a.npy", "b.npy", "convolve:kernel=caf\udce9.txt", "--profile", "p.json", cwd=tmp_path)
    assert "caf?.txt" in json.loads((tmp_path / "p.json").read_text())["steps"][0]["step"]
