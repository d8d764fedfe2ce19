"""Tomography with stray light and guessed optics. The readings come from the exact series."""

import json

import nibabel
import numpy as np
import pytest
from diffusion import layout, measure_points, read_table, ring, rod
from support import mivox, refused

MEDIUM = "--cylinder", "15x50", "--mua", 0.03, "--musp", 1, "--voxel", 1.5
CENTRES, AMOUNT = np.array([[5, -2, 26], [-4, 3, 24.5]]), 0.02 * np.pi
POINTS = np.concatenate([rod(centre, 1, 2)[0] for centre in CENTRES])


def measured(folder, points=POINTS, seed=0, **flaws):
    return measure_points(
        folder, points, [AMOUNT / 8] * len(points), 0.01, np.random.default_rng(seed), **flaws
    )


def reconstruct(folder, *flags):
    summary = json.loads(
        mivox("fdot", "reconstruct", folder, *MEDIUM, *flags, "--json", "--device", "cpu").stdout
    )
    lines = (folder / "targets.csv").read_text().splitlines()
    return summary, read_table(folder / "targets.csv") if len(lines) > 1 else []


def assert_both_found(targets, share):
    assert len(targets) == 2
    places = np.column_stack([targets[f"{axis}_mm"] for axis in "xyz"])
    off = np.linalg.norm(places[:, None] - CENTRES, axis=2).min(axis=1)
    assert off.max() < 0.6 and (off < 3 * targets["position_sd_mm"]).all()
    np.testing.assert_allclose(targets["amount_mm2"], AMOUNT, rtol=share)
    assert (np.abs(targets["amount_mm2"] - AMOUNT) < 3 * targets["amount_sd_mm2"]).all()


@pytest.mark.unsanitized
def test_targets_are_found_above_a_background_and_leakage_with_guessed_optics(tmp_path):
    tables = measured(tmp_path, background=1e-4, leakage=3e-3, optics=(0.022, 1))
    summary, targets = reconstruct(tmp_path, *tables, "--calibration", 0.02)
    assert_both_found(targets, 0.15)
    decay = np.sqrt(summary["mean_mua"] * (summary["mean_mua"] + summary["mean_musp"]))
    assert decay == pytest.approx(np.sqrt(0.022 * 1.022), rel=0.03)
    assert (
        summary["background_per_mm"]["1"] == pytest.approx(1e-4, rel=0.25) and summary["misfit_percent"] < 2
    )
    np.testing.assert_allclose(targets["amount_pmol"], targets["amount_mm2"] / 0.02, rtol=1e-5)
    yields, concentrations = (
        nibabel.load(tmp_path / f"{name}.nii.gz").get_fdata() for name in ("yield", "concentration")
    )
    np.testing.assert_allclose(concentrations, yields / 0.02, rtol=1e-5)
    assert reconstruct(tmp_path, *tables, "--keep-optics")[0]["mean_mua"] == 0.03


@pytest.mark.unsanitized
def test_a_control_gives_no_target_and_can_be_subtracted(tmp_path):
    patch = np.array([[0, 9, 25]] * 8)  # the gut, say, which no uniform background explains
    flaws = {"background": 5e-5, "leakage": 3e-4}
    assert reconstruct(tmp_path, *measured(tmp_path, POINTS[:0], **flaws))[1] == []
    assert not nibabel.load(tmp_path / "yield.nii.gz").get_fdata().any()
    measured(tmp_path, patch, 1, name="control.csv", **flaws)
    tables = measured(tmp_path, np.r_[POINTS, patch], 2, **flaws)
    assert len(reconstruct(tmp_path, *tables)[1]) == 3
    assert_both_found(reconstruct(tmp_path, *tables, "--control", tmp_path / "control.csv")[1], 0.1)


def spoil(folder, fault):
    """Gives m.csv a fault of the instrument, and returns its rows."""
    rows, random = np.loadtxt(folder / "m.csv", delimiter=",", skiprows=1), np.random.default_rng(1)
    source, detector = rows[:, :2].T.astype(int)
    if fault == "wild":
        rows[100, 3] *= 30
        rows[2000, 2] /= 1000
        rows[detector == 150, 3] = 0
    elif fault == "dark":
        rows[:, 3] += 0.3 * np.median(rows[:, 3])
    elif fault == "sources":
        rows[:, 3] *= random.normal(1, 0.08, 24)[source]
    elif fault == "detectors":
        rows[:, 3] *= random.normal(1, 0.08, 336)[detector]
    elif fault == "negative":
        rows[:, 3] *= -1
    elif fault == "gain":
        rows[:, 3] *= 1000
    header = "source,detector,excitation,emission"
    np.savetxt(folder / "m.csv", rows, "%d,%d,%e,%e", header=header, comments="")
    return rows


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault", ["wild", "dark", "sources", "detectors"])
def test_an_instruments_faults_neither_hide_targets_nor_add_any(tmp_path, fault):
    tables = measured(tmp_path, POINTS[:0], background=1e-4, leakage=3e-4)
    spoil(tmp_path, fault)
    assert reconstruct(tmp_path, *tables)[1] == []
    measured(tmp_path, background=2e-5)
    rows = spoil(tmp_path, fault)
    summary, targets = reconstruct(tmp_path, *tables)
    assert_both_found(targets, 0.1)
    left_out = np.flatnonzero(np.isnan(read_table(tmp_path / "fit.csv")["fitted"]))
    assert set(left_out) == ({100, 2000, *np.flatnonzero(rows[:, 1] == 150)} if fault == "wild" else set())
    assert any("left out" in warning for warning in summary["warnings"]) == (fault == "wild")
    if fault == "dark":
        assert summary["dark_level"] == pytest.approx(0.3 / 1.3 * np.median(rows[:, 3]), rel=0.1)


@pytest.mark.unsanitized
def test_an_emission_that_is_negative_or_too_bright(tmp_path):
    tables = measured(tmp_path)
    spoil(tmp_path, "gain")
    assert any("--gain" in warning for warning in reconstruct(tmp_path, *tables)[0]["warnings"])
    spoil(tmp_path, "negative")
    refused("fdot", "reconstruct", tmp_path / "out", *MEDIUM, *tables, saying="negative")


@pytest.mark.unsanitized
def test_a_faint_target_beside_a_strong_one(tmp_path):
    amounts = np.repeat([AMOUNT, AMOUNT / 14], 8) / 8
    tables = measure_points(tmp_path, POINTS, amounts, 0.01, np.random.default_rng(0))
    targets = reconstruct(tmp_path, *tables)[1]
    np.testing.assert_allclose(targets["amount_mm2"], [AMOUNT, AMOUNT / 14], rtol=0.1)


@pytest.mark.unsanitized
@pytest.mark.parametrize("columns", [[2], [3], [2, 3]])
def test_shuffled_readings_are_refused(tmp_path, columns):
    tables = measured(tmp_path, background=1e-4)
    rows = np.loadtxt(tmp_path / "m.csv", delimiter=",", skiprows=1)
    rows[:, columns] = np.random.default_rng(0).permutation(rows[:, columns])
    np.savetxt(
        tmp_path / "m.csv", rows, "%d,%d,%e,%e", header="source,detector,excitation,emission", comments=""
    )
    refused("fdot", "reconstruct", tmp_path / "out", *MEDIUM, *tables, saying="in order")


@pytest.mark.unsanitized
@pytest.mark.parametrize("sources", [1, 8])
def test_few_sources_and_a_single_ring_of_detectors(tmp_path, sources):
    """One source's drift could explain all the readings. One ring cannot tell above from below."""
    detectors = ring(10, 16, [6, 9, 12, 15]) if sources == 1 else ring(10, 16, [10])[1::2]
    body = "--cylinder", "10x20", "--mua", 0.02, "--musp", 1, "--device", "cpu"
    body += (*layout(tmp_path, ring(10, sources, [10]), detectors),)
    spheres = "--spheres", "4,1,10,1,0.01/-3,-3,11,1,0.01"
    mivox("fdot", "simulate", tmp_path / "sim", *body, *spheres, "--voxel", 0.6, "--noise", 1)
    done = mivox("fdot", "reconstruct", tmp_path, *body, "--measurements", tmp_path / "sim/measurements.csv")
    targets = read_table(tmp_path / "targets.csv")
    places = np.column_stack([targets[f"{axis}_mm"] for axis in "xyz"])
    off = np.linalg.norm(places[:, None] - [[4, 1, 10], [-3, -3, 11]], axis=2).min(axis=0)
    assert len(targets) == 2 if sources == 1 else "cannot place" in done.stderr
    assert off.max() < 3 * targets["position_sd_mm"].max()


def test_each_tissue_has_its_own_background(tmp_path, device):
    x, y, _ = np.indices((18, 18, 20)) - 8.5
    labels = (np.hypot(x, y) < 8.4) * np.where(x > 1, 7, 2)
    nibabel.save(nibabel.Nifti1Image(labels.astype("u1"), np.diag([-1, -1, 1, 1])), tmp_path / "labels.nii")
    nibabel.save(nibabel.Nifti1Image(3e-4 * (labels == 7), np.diag([-1, -1, 1, 1])), tmp_path / "organ.nii")
    (tmp_path / "tissues.csv").write_text("label,mua,musp\n2,0.02,1\n7,0.03,1\n")
    body = "--labels", "labels.nii", "--tissues", "tissues.csv", "--stage", 12, "--device", device, "--strict"
    flaws = "--yield", "organ.nii", "--background", 1e-4, "--leakage", 2e-3, "--noise", 1
    mivox("fdot", "simulate", "sim", *body, *flaws, "--spheres", "5,9,10,1,0.02", cwd=tmp_path)
    done = mivox(
        "fdot", "reconstruct", "out", *body, "--measurements", "sim/measurements.csv", "--json", cwd=tmp_path
    )
    summary, (target,) = json.loads(done.stdout), read_table(tmp_path / "out/targets.csv")
    assert summary["background_per_mm"] == pytest.approx({"2": 1e-4, "7": 4e-4}, abs=6e-5)
    assert np.linalg.norm([target["x_mm"] - 5, target["y_mm"] - 9, target["z_mm"] - 10]) < 0.5
