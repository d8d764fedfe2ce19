"""Runs the commands of docs/recipes.md as they are written there."""

import csv
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import nibabel
import numpy as np
import pytest
from meshes import assert_watertight, read_stl
from support import BUILD, ROOT, mivox, python_package

PAGE = (ROOT / "docs" / "recipes.md").read_text()
RECIPES = {
    section.partition("\n")[0]: re.findall(r"^```\w+\n([^`]+)```", section, re.MULTILINE)
    for section in re.split(r"^## ", PAGE, flags=re.MULTILINE)[1:]
}


def follow(title, folder, block=0):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(
        ["sh", "-e", "-c", RECIPES[title][block]], cwd=folder, env=environment, check=True, timeout=300
    )


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj)


def only_row(path):
    (row,) = rows(path)
    return {name: float(value) for name, value in row.items() if name not in ("name", "input")}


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


@pytest.mark.unsanitized
def test_t1_cohort(tmp_path, test_data):
    """The scans are made coarser to save time. Their own labels are the truth."""
    for name, place in [
        ("1000_1001/fixed", "template"),
        ("1000_1001/moving", "bids/sub-01/T1w"),
        ("1002_1003/fixed", "bids/sub-02/T1w"),
    ]:
        scan, source = tmp_path / f"{place}.nii.gz", test_data / "registration" / f"brain_{name}"
        scan.parent.mkdir(parents=True, exist_ok=True)
        mivox("filter", f"{source}.nii.gz", scan, "resample:spacing=2.5mm")
        mivox("filter", f"{source}_labels.nii.gz", scan.with_name("atlas.nii.gz"), f"resample:like={scan}")
    (tmp_path / "tissues.csv").write_text("label,name\n1,fluid\n2,grey\n3,white\n")
    follow("A T1 cohort", tmp_path)
    table = rows(tmp_path / "volumes.csv")
    for subject in ("sub-01", "sub-02"):
        own, truth = (
            tmp_path / "study" / subject / "T1w",
            voxels(tmp_path / "bids" / subject / "atlas.nii.gz"),
        )
        tissues = {
            row["name"]: float(row["volume_ml"]) for row in table if f"tissues/{subject}" in row["input"]
        }
        assert sum(tissues.values()) == pytest.approx((truth > 0).sum() * 2.5**3 / 1000, rel=0.1)
        assert tissues["fluid"] < min(tissues["white"], tissues["grey"])
        # The lateral ventricles, the cortex and the hemispheres' white matter.
        for tissue, labels in enumerate([[51, 52], range(100, 208), [44, 45]], 1):
            assert (
                voxels(tmp_path / "tissues" / subject / "T1w.nii.gz")[np.isin(truth, labels)] == tissue
            ).mean() > 0.6
        assert (voxels(own / "atlas.nii.gz") == truth)[truth > 0].mean() > 0.6
        assert (
            sum(f"{subject}/T1w/atlas" in row["input"] for row in table) > 100
            and (tmp_path / f"{subject}.png").exists()
        )


def test_chest_ct(tmp_path, test_data):
    from test_format_dicom import series

    volumes = test_data / "formats" / "volumes"
    scan = nibabel.load(volumes / "chest_ct.nii.gz")
    series(tmp_path, np.asarray(scan.dataobj).T, np.diag([-1, -1, 1, 1]) @ scan.affine).rename(
        tmp_path / "dicom"
    )
    shutil.copy(volumes / "chest_ct_airway.nii.gz", tmp_path / "reference.nii.gz")
    follow("A chest CT", tmp_path)
    scores = only_row(tmp_path / "scores.csv")
    assert scores["dice"] > 0.98 and scores["hd95_mm"] <= 1.5
    lungs, vessels, airway = rows(tmp_path / "features.csv")
    assert 1500 < float(lungs["volume_ml"]) < 3000 and 20 < float(vessels["volume_ml"]) < 200
    assert (
        float(airway["firstorder_Mean"])
        < -950
        < float(lungs["firstorder_Mean"])
        < -700
        < float(vessels["firstorder_Mean"])
    )
    assert 0.02 < voxels(tmp_path / "centreline.nii.gz").sum() / int(airway["voxels"]) < 0.2


# Where PyTorch is not installed, its loader's part is played by forked workers.
LOADER = """
import multiprocessing
def DataLoader(scans, batch_size, num_workers):
    with multiprocessing.get_context("fork").Pool(num_workers) as workers:
        pairs = workers.map(scans.__getitem__, range(len(scans)))
    return [(image[None], labels[None]) for image, labels in pairs]
"""
TRAINING = """
import numpy as np
livers = []
def train(images, labels):
    images, labels = np.asarray(images)[:, 0], np.asarray(labels)
    assert images.shape == labels.shape and set(np.unique(labels)) == set(range(6))
    assert images[labels == 5].std() < 0.15 * images.std()  # the liver's label is still on the liver
    livers.append((labels == 5).sum())
"""


@pytest.mark.unsanitized
def test_training_data(tmp_path, test_data):
    python_package()
    for folder, source in [("raw", "ct"), ("labels", "labels")]:
        (tmp_path / folder).mkdir()
        for name, axes in [("a", "RAS"), ("b", "LPI")]:
            mivox(
                "filter",
                test_data / "study" / "organs" / f"{source}.nii.gz",
                tmp_path / folder / f"{name}.nii.gz",
                f"reorient:to={axes}",
            )
    follow("Training data", tmp_path)
    image = voxels(tmp_path / "images" / "a.nii.gz")
    assert (image.mean(), image.std()) == pytest.approx((0, 1), abs=1e-4)
    code = RECIPES["Training data"][1]
    code = code if find_spec("torch") else code.replace("from torch.utils.data import DataLoader", LOADER)
    subprocess.run(
        [sys.executable, "-c", f"{TRAINING}{code}assert len(set(livers)) == 4"],
        cwd=tmp_path,
        check=True,
        timeout=300,
    )
    # A prediction with holes in it, and without label 4.
    mivox(
        "batch",
        "--out",
        "predicted",
        "--steps",
        "select:labels=1-3/5 random-cut:probability=0.01",
        "targets/a.nii.gz",
        "targets/b.nii.gz",
        cwd=tmp_path,
    )
    follow("Training data", tmp_path, block=2)
    dice = np.array([float(row["dice"]) for row in rows(tmp_path / "scores.csv")]).reshape(2, 5)
    assert (dice[:, 3] == 0).all() and np.delete(dice, 3, 1).min() > 0.85
