"""Runs the commands of docs/recipes.md as they are written there."""

import csv
import os
import re
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
from meshes import assert_watertight, read_stl
from support import BUILD, ROOT, mivox

RECIPES = dict(
    re.findall(r"^## (.+)\n\n```sh\n([^`]+)```", (ROOT / "docs" / "recipes.md").read_text(), re.MULTILINE)
)


def follow(title, folder):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-e", "-c", RECIPES[title]], cwd=folder, env=environment, check=True, timeout=300)


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj)


def only_row(path):
    (row,) = csv.DictReader(path.read_text().splitlines())
    return {name: float(value) for name, value in row.items() if name != "name"}


@pytest.fixture
def ct_folder(tmp_path, test_data):
    shutil.copy(test_data / "formats" / "volumes" / "chest_ct.nii.gz", tmp_path / "ct.nii.gz")
    return tmp_path


def test_every_recipe_is_followed_here():
    with open(__file__) as source:
        assert set(re.findall(r'follow\("(.+)",', source.read())) == set(RECIPES)


def test_denoising(tmp_path):
    for name, level in [("t1.nii.gz", 7), ("truth.nii.gz", 0)]:
        mivox("phantom", "head", tmp_path / name, "--size", 160, "--noise", level)
    follow("Denoise an MR", tmp_path)
    truth = voxels(tmp_path / "truth.nii.gz").astype(float)
    before, after = (
        np.std((voxels(tmp_path / name) - truth)[truth > 200]) for name in ("t1.nii.gz", "clean.nii.gz")
    )
    assert after < 0.7 * before


def test_airway(ct_folder, test_data):
    follow("The airway from a chest CT", ct_folder)
    found, known = (
        voxels(ct_folder / "airway.nii.gz"),
        voxels(test_data / "formats" / "volumes" / "chest_ct_airway.nii.gz"),
    )
    assert 2 * (found * known[..., -found.shape[2] :]).sum() / (found.sum() + known.sum()) > 0.98
    assert only_row(ct_folder / "airway.csv")["volume_ml"] == pytest.approx(
        known.sum() * 1.5**3 / 1000, rel=0.02
    )
    assert_watertight(read_stl(ct_folder / "airway.stl")[1])


def test_bone(ct_folder):
    follow("Bone from a chest CT", ct_folder)
    row = only_row(ct_folder / "bone.csv")
    assert 200 < row["volume_ml"] < 350 and row["median"] > 200
    assert row["size_z"] == 164 and row["start_y"] > 40  # the whole spine, and not the heart before it
    assert_watertight(read_stl(ct_folder / "bone.stl")[1])


def test_cohort(tmp_path):
    (tmp_path / "scans").mkdir()
    for name, size in [("first", "20x24x10"), ("second", "16x16x16")]:
        mivox("phantom", "head", tmp_path / "head.nii", "--size", size)
        mivox(
            "convert", tmp_path / "head.nii", tmp_path / "scans" / f"{name}.nii.gz", "--spacing", "1.5x1.5x3"
        )
    mivox("filter", tmp_path / "scans" / "first.nii.gz", tmp_path / "labels.nii.gz", "otsu")
    follow("Resample a cohort to 1 mm", tmp_path)
    first, second, labels = (
        nibabel.load(tmp_path / f"iso{name}.nii.gz") for name in ("/first", "/second", "-labels")
    )
    assert (first.shape, second.shape, labels.shape) == ((30, 36, 30), (24, 24, 48), (30, 36, 30))
    np.testing.assert_allclose(second.affine[:3, :3], np.eye(3), atol=1e-6)
    np.testing.assert_allclose(labels.affine, first.affine, atol=1e-4)
    assert first.get_data_dtype() == np.int16 and set(np.unique(labels.dataobj)) == {0, 1}


def test_random_cuts(tmp_path):
    mivox("phantom", "head", tmp_path / "t1.nii.gz", "--size", 64)
    follow("Reproducible random cuts for training", tmp_path)
    first, second, kept = (voxels(tmp_path / f"{name}.nii.gz") for name in ("cut-1", "cut-2", "kept-1"))
    assert kept.mean() == pytest.approx(0.4, abs=0.07)
    assert not first[kept == 0].any() and (first[kept == 1] > 0).mean() > 0.95 and second[kept == 0].any()
