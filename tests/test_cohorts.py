"""Subject folders, {folder} and {name}, and one table from many inputs."""

import csv
import shutil

import nibabel
import numpy as np
import pytest
from support import mivox, python_package, refused, run
from test_batch import mpirun

SCANS = [f"bids/sub-{n}/anat/T1w.nii.gz" for n in (1, 2, 3)]
STEPS = ("--out", "out", "--steps", "mask:with={folder}/{name}_mask.nii")


def save(path, voxels):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels.astype("i2"), np.eye(4)), path)


def mask_of(subject):
    return np.arange(60).reshape(3, 4, 5) < 10 * subject


def rows(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for subject, scan in enumerate(SCANS, 1):
        save(tmp_path / scan, np.full((3, 4, 5), subject))
        save((tmp_path / scan).with_name("T1w_mask.nii"), mask_of(subject))


def test_outputs_keep_their_folders_and_follow_their_own_masks(tmp_path):
    def outputs():
        return [tmp_path / "out" / scan.removeprefix("bids/") for scan in SCANS]

    mivox("batch", *STEPS, SCANS[0], f"./bids/sub-1/../{SCANS[1][5:]}", tmp_path / SCANS[2])
    for subject, path in enumerate(outputs(), 1):
        np.testing.assert_array_equal(nibabel.load(path).dataobj, subject * mask_of(subject))
    before = [path.stat().st_ino for path in outputs()]
    save(tmp_path / "bids/sub-2/anat/T1w_mask.nii", mask_of(5))
    mivox("batch", *STEPS, *SCANS)
    assert [path.stat().st_ino == was for path, was in zip(outputs(), before, strict=True)] == [
        True,
        False,
        True,
    ]
    np.testing.assert_array_equal(nibabel.load(outputs()[1]).dataobj, 2 * mask_of(5))


def test_a_subfolder_finds_what_an_earlier_batch_made(tmp_path):
    mivox("batch", *STEPS, *SCANS)
    made = "out/{subfolder}/{name}.nii.gz"
    mivox("batch", "--out", "again", "--steps", f"add:with={made}", tmp_path / SCANS[0], *SCANS[1:])
    np.testing.assert_array_equal(nibabel.load("again/sub-2/anat/T1w.nii.gz").dataobj, 2 + 2 * mask_of(2))
    assert [row["voxels"] for row in rows(mivox("measure", *SCANS, "--labels", made).stdout)] == [
        "10",
        "20",
        "30",
    ]
    mivox("batch", "--out", "alone", *STEPS[2:], SCANS[1])
    (row,) = rows(mivox("measure", SCANS[1], "--labels", made.replace("out", "alone")).stdout)
    assert row["voxels"] == "20"


def test_a_subject_without_its_mask_fails_alone(tmp_path):
    (tmp_path / "bids/sub-2/anat/T1w_mask.nii").unlink()
    refused("batch", *STEPS, *SCANS, saying="1 of 3")
    assert (tmp_path / "out/sub-3/anat/T1w.nii.gz").exists() and not (tmp_path / "out/sub-2").exists()
    result = run("measure", *SCANS, "--labels", "{folder}/{name}_mask.nii")
    assert result.returncode == 1 and "sub-2" in result.stderr
    assert [(row["input"], row["voxels"], row["mean"]) for row in rows(result.stdout)] == [
        (SCANS[0], "10", "1"),
        (SCANS[2], "30", "3"),
    ]


def test_a_mask_is_never_overwritten(tmp_path):
    shutil.copy(tmp_path / "bids/sub-1/anat/T1w_mask.nii", "T1w.nii")
    refused(
        "batch",
        "--out",
        ".",
        "--format",
        ".nii",
        "--overwrite",
        "--steps",
        "mask:with={name}.nii",
        SCANS[0],
        status=2,
    )


def test_a_pattern_needs_a_batch():
    refused("filter", SCANS[0], "out.nii", STEPS[3], status=2, saying="{subfolder} and {name}")


def test_wrong_usage_is_told_once():
    refused("measure", *SCANS, "--bin-width", 5, status=2, saying="without radiomics")


def test_compare_many(tmp_path):
    masks = [scan.replace(".nii.gz", "_mask.nii") for scan in SCANS]
    (tmp_path / "list.txt").write_text("\n".join(masks[1:]))
    table = rows(mivox("compare", masks[0], masks[2], "--list", "list.txt").stdout)
    assert [(row["input"], float(row["dice"])) for row in table] == list(
        zip(masks, [0.5, 0.8, 1], strict=True)
    )


@pytest.mark.unsanitized
def test_from_python():
    package = python_package()
    with pytest.warns(package.MivoxWarning, match="absent"):
        table = package.measure_files([SCANS[1], "absent.nii", SCANS[0]], "{folder}/{name}_mask.nii")
    assert table["input"].tolist() == [SCANS[1], SCANS[0]] and table["voxels"].tolist() == [20, 10]
    assert package.compare_files(SCANS[:1], "{folder}/{name}_mask.nii")["dice"] == pytest.approx([2 / 7])


@pytest.mark.unsanitized
def test_ranks_give_the_same_table():
    arguments = ["measure", *SCANS, "absent.nii", "--labels", "{folder}/{name}_mask.nii", "--radiomics"]
    shared = mpirun(*arguments)
    assert (
        shared.returncode == 1 and len(rows(shared.stdout)) == 3 and shared.stdout == run(*arguments).stdout
    )


@pytest.mark.unsanitized
def test_each_subject_has_its_own_mask_and_transform(tmp_path):
    mivox("phantom", "head", "head.nii", "--size", 32)
    for scan in SCANS:
        mivox("convert", "head.nii", scan, "--overwrite")
    for scan in SCANS[:2]:
        mivox("filter", scan, scan.replace(".nii.gz", "_head.nii"), "otsu", "dilate:radius=2")
    masks = ("--moving-mask", "{folder}/{name}_head.nii")
    refused("register", "head.nii", "--out", "bids2", "--model", "rigid", *masks, *SCANS, saying="1 of 3")
    table = rows((tmp_path / "bids2/cohort.csv").read_text())
    assert [row["status"] for row in table] == ["done", "done", "failed"] and "sub-3/anat/T1w_head" in table[
        2
    ]["message"]
    moved = [f"bids2/sub-{n}/anat/T1w/moved.nii.gz" for n in (1, 2)]
    mivox("batch", "--out", "back", "--steps", "resample:transform={folder}/transform.tfm", *moved)
    assert (tmp_path / "back/sub-2/anat/T1w/moved.nii.gz").exists()
