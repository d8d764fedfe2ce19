"""The rules of docs/files.md, from Python."""

import os
from pathlib import Path

import pytest
from support import python_package
from writers import contents

mivox = python_package()
pytestmark = pytest.mark.filterwarnings("ignore::mivox.MivoxWarning")
MEDIUM = {"cylinder": (8, 22), "mua": 0.03, "musp": 1, "voxel": 2, "device": "cpu"}


@pytest.fixture(autouse=True)
def among_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("out")
    mivox.write(mivox.phantom("retina", (3, 240, 64)), "eye.nii")
    mivox.simulate_procedure("case", seconds=1, generations=2)


def simulated():
    model = mivox.Tomography(stage=4, **MEDIUM)
    model.simulate(spheres=[0, 0, 11, 2, 0.01])
    return model


CALLS = {
    "a.raw": lambda **flags: mivox.write(mivox.read("eye.nii"), "out/a.mhd", **flags),
    "eye.nii": lambda **flags: mivox.Pipeline("otsu", device="cpu").batch(["eye.nii"], "out", **flags),
    "layers.csv": lambda **flags: mivox.oct(mivox.read("eye.nii"), device="cpu").save("out", **flags),
    "cohort.csv": lambda **flags: mivox.oct_batch(["eye.nii"], "out", device="cpu", **flags),
    "measurements.csv": lambda **flags: simulated().save("out", **flags),
    "track.csv": lambda **flags: mivox.track(
        "case/centreline.csv", "case/poses.csv", "out", device="cpu", **flags
    ),
    "poses.csv": lambda **flags: mivox.simulate_procedure("out", seconds=1, **flags),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_stranger_is_replaced_only_with_overwrite(name):
    Path("out", name).write_text("mine")
    with pytest.raises(mivox.FileError, match=f"{name}.*overwrite"):
        CALLS[name]()
    assert contents(Path("out")) == {name: b"mine"}
    CALLS[name](overwrite=True)
    CALLS[name]()
    assert Path("out", name).read_bytes() != b"mine"


def test_objects_remember_their_files():
    mivox.write(mivox.read("eye.nii"), "out/eye.nii")
    with pytest.raises(mivox.Error, match="is an input"):
        mivox.Pipeline("add:with=out/eye.nii").batch(["eye.nii"], "out", overwrite=True)
    airway = mivox.Airway("case/centreline.csv")
    with pytest.raises(mivox.Error, match="is an input"):
        mivox.simulate_procedure("case", airway, overwrite=True)
    model = simulated()
    model.save("out")
    model.simulate("out/true_yield.nii.gz")
    with pytest.raises(mivox.Error, match="is an input"):
        model.save("out", overwrite=True)


def test_a_transaction_commits_all_or_nothing():
    def work():
        eye = mivox.read("eye.nii")
        mivox.write(eye, "out/a.hdr")
        mivox.view(eye, "out/a.png")
        mivox.oct(eye, device="cpu").save("out/layers")
        assert not list(Path("out").rglob("[a-z]*.*"))
        return eye

    with pytest.raises(mivox.FileError, match="is an input"), mivox.transaction(overwrite=True):
        mivox.write(work(), "eye.nii")
    with pytest.raises(KeyError), mivox.transaction():
        work()
        raise KeyError
    with pytest.raises(mivox.FileError, match="nothing was written"), mivox.transaction():
        eye = work()
        with pytest.raises(mivox.FileError):
            mivox.write(eye, "absent/a.nii")
    assert not os.listdir("out")
    with mivox.transaction():
        work()
    assert sorted(os.listdir("out")) == ["a.hdr", "a.img", "a.png", "layers"]


def test_a_study_and_its_contours(tmp_path):
    from images import oblique
    from segmentations import rtstruct, square
    from test_format_dicom import series

    folder = series(tmp_path)
    contours = rtstruct(folder / "rt.dcm", {3: [square(0.5, 2.5, 1)]}, oblique())
    assert [one["modality"] for one in mivox.list_series(folder)] == ["CT", "RTSTRUCT"]
    mivox.convert_series(folder, tmp_path / "out", series=[1, 9], format="nrrd")
    scan = mivox.read(tmp_path / "out" / "1.nrrd")
    for labels in [
        mivox.read(contours, like=scan),
        mivox.read(contours, like=folder),
        mivox.read(tmp_path / "out" / "9.nrrd"),
    ]:
        table = mivox.measure(scan, labels)
        assert (table["name"].tolist(), table["voxels"].tolist()) == (["organ 3"], [4])
