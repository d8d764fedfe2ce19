"""mivox oct: accuracy, agreement between devices, the results, and bad input."""

import csv
import json
import shutil
import subprocess
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from retinas import KNOWN, PHANTOMS, SECTORS, SPOILERS, errors, eyes, phantom, read_lines, real, segment
from scipy import ndimage
from support import BUILD, mivox, refused, run


def rows(path, key="layer"):
    with path.open() as file:
        return {row[key]: row for row in csv.DictReader(file)}


def summary(folder):
    return json.loads((folder / "out" / "summary.json").read_text())


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """Its fovea is off centre, at column 128 and B-scan 11."""
    scan = phantom(tmp_path_factory.mktemp("volume"), "--size 257x320x25", seed=3)
    return replace(scan, pixels=scan.pixels[1:, :, :-12], truth=scan.truth[:, 1:, :-12])


@pytest.fixture(scope="module")
def results(tmp_path_factory, volume):
    folder = tmp_path_factory.mktemp("results")
    segment(folder, volume, *KNOWN)
    return folder / "out"


@pytest.fixture(scope="module")
def bscan(tmp_path_factory):
    return phantom(tmp_path_factory.mktemp("bscan"), "--size 256x400")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", PHANTOMS)
def test_phantoms_are_within_limits(tmp_path, name):
    means, covered = errors(tmp_path, eyes(tmp_path, PHANTOMS[name], range(1, 7)))
    assert (means < [3, 9, 9, 9, 9, 3, 4, 3]).all(), means
    assert covered > (0.8 if "tilted" in name else 0.97)  # there the padding hides some of the retina


@pytest.mark.unsanitized
@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize("name", ["circle", "line", "volume"])
def test_spoiled_real_scans_are_within_limits(tmp_path, test_data, name, how):
    scan = real(test_data, name)
    some = slice(3, None, 6) if name == "volume" else slice(None)
    scan = replace(scan, pixels=scan.pixels[some], truth=scan.truth[:, some])
    means, covered = errors(tmp_path, SPOILERS[how](scan))
    assert not (means > [5.5, 15, 13, 20, 17, 9, 6.5, 8]).any(), means
    assert covered > 0.97


def test_close_bscans_help_each_other(tmp_path):
    scan = phantom(tmp_path, "--size 128x480x101 --averages 1 --display log")
    scan = replace(scan, pixels=scan.pixels[30:42], truth=scan.truth[:, 30:42])
    together, apart = (errors(tmp_path, replace(scan, um=(*scan.um[:2], step)))[0] for step in (30, 200))
    assert together[1:5].mean() < 0.95 * apart[1:5].mean()


@pytest.mark.parametrize(
    "flags",
    ["--size 97x131x5 --condition oedema --padding white --icons --tilt 9", "--size 333x1100 --averages 1"],
)
def test_devices_agree_exactly(tmp_path, gpu, flags):
    scan = phantom(tmp_path, flags)
    scan.um = (*scan.um[:2], 30)
    expected = segment(tmp_path, scan, "--device", "cpu")
    assert np.isfinite(expected).mean() > 0.5
    assert np.array_equal(segment(tmp_path, scan, "--device", gpu, "--strict"), expected, equal_nan=True)
    assert summary(tmp_path)["device"].startswith(gpu)


def test_a_full_device_hands_over_to_the_cpu(tmp_path, gpu, bscan):
    arguments = ["oct", *bscan.save(tmp_path), tmp_path / "out", "--device", gpu, "--device-memory", "200K"]
    refused(*arguments, "--strict", saying="cannot run")
    assert "on the CPU" in mivox(*arguments).stderr
    assert summary(tmp_path)["device"] == "cpu"


@pytest.mark.parametrize("isa", ["base", "avx2"])
def test_instruction_sets_and_threads_agree(tmp_path, volume, results, isa):
    mivox("oct", *volume.save(tmp_path), tmp_path, "--threads", 3, env={"MIVOX_ISA": isa})
    for name in ["layers.csv", "reflectivity.csv"]:
        assert (tmp_path / name).read_text() == (results / name).read_text()


def test_images_and_tables_follow_from_the_lines(results, volume):
    lines = read_lines(results / "layers.csv")
    assert np.isfinite(lines).all() and (np.diff(lines, axis=0) >= 0).all()
    assert len(np.unique(lines % 1)) > 50
    thickness = nibabel.load(results / "thickness.nii.gz").get_fdata().T
    assert np.allclose(
        thickness, volume.um[1] * np.vstack([np.diff(lines, axis=0), lines[7:] - lines[:1]]), atol=0.07
    )
    labels = np.asarray(nibabel.load(results / "labels.nii.gz").dataobj).T
    centres = np.arange(labels.shape[1])[:, None] + 0.5
    assert np.mean(labels != (lines[:, :, None] <= centres).sum(axis=0) % 8) < 1e-3
    inl, grey = rows(results / "reflectivity.csv")["INL"], volume.pixels.astype(int)
    steps = np.diff(grey // 8)[(labels[..., 1:] == 3) & (labels[..., :-1] == 3)]
    shares = np.unique(grey[labels == 3], return_counts=True)[1] / (labels == 3).sum()
    expected = {
        "mean": grey[labels == 3].mean(),
        "std": grey[labels == 3].std(),
        "relative": grey[labels == 3].mean() / grey[labels == 7].mean(),
        "contrast": np.mean(steps**2),
        "homogeneity": np.mean(1 / (1 + steps**2)),
        "entropy": -np.sum(shares * np.log2(shares)),
    }
    assert {key: float(inl[key]) for key in expected} == pytest.approx(expected, abs=1e-3)


def test_sectors_are_means_of_the_true_thickness_around_the_fovea(results, volume):
    column, bscan = json.loads((results / "summary.json").read_text())["fovea"]
    assert abs(column - 128) * volume.um[0] < 80 and abs(bscan - 11) * volume.um[2] < 80
    z, x = np.mgrid[-2995:3000:10, -2995:3000:10]
    at = np.array([bscan + z / volume.um[2], column + x / volume.um[0]])
    inside = (at[0] >= -0.5) & (at[1] < 244.5)
    radius, angle = np.hypot(x, z), (np.degrees(np.arctan2(x, z)) + 45) % 360 // 90
    sector = np.where(radius < 500, 0, np.where(radius < 1500, 1, 5) + angle)
    for layer, (top, bottom) in {"total": (0, 7), "INL": (2, 3)}.items():
        true = (
            ndimage.map_coordinates(volume.truth[bottom] - volume.truth[top], at, order=1, mode="nearest")
            * volume.um[1]
        )
        expected = [true[(sector == i) & (radius < 3000) & inside].mean() for i in range(9)]
        assert [float(rows(results / "etdrs.csv")[layer][name]) for name in SECTORS] == pytest.approx(
            expected, abs=5
        )
    means, volumes = (rows(results / name)["total"] for name in ["etdrs.csv", "etdrs_volumes.csv"])
    assert float(volumes["N2"]) == pytest.approx(float(means["N2"]) / 1000 * np.pi * (9 - 2.25) / 4, abs=1e-3)
    assert float(volumes["all"]) == pytest.approx(sum(float(volumes[name]) for name in SECTORS), abs=1e-3)


def test_sides_follow_the_eye_and_are_never_guessed(tmp_path, volume, results):
    known = rows(results / "etdrs.csv")["RNFL"]
    segment(tmp_path, volume, "--eye", "left", "--first-bscan", "superior")
    opposite = rows(tmp_path / "out" / "etdrs.csv")["RNFL"]
    assert all(opposite[name] == known[name.translate(str.maketrans("NTSI", "TNIS"))] for name in SECTORS)
    warnings = mivox("oct", *volume.save(tmp_path), tmp_path / "out", "--centre", "20,11").stderr
    assert "--eye" in warnings and "--first-bscan" in warnings
    assert summary(tmp_path)["centre"] == [20, 11]
    assert [name for name in SECTORS if rows(tmp_path / "out" / "etdrs.csv")["total"][name]] == ["C0"]


def test_a_circle_has_nerve_fibre_sectors(tmp_path):
    scan = phantom(tmp_path, "--size 360x400 --pattern circle")
    segment(tmp_path, phantom(tmp_path, "--size 96x240x3"))  # a raster, whose etdrs.csv must go
    assert (tmp_path / "out" / "etdrs.csv").exists()
    segment(tmp_path, scan, "--eye", "left")
    true = np.tile((scan.truth[1, 0] - scan.truth[0, 0]) * scan.um[1], 2)
    spans = {
        "G": (0, 360),
        "T": (315, 405),
        "S": (45, 135),
        "N": (135, 225),
        "NS": (90, 135),
        "TI": (270, 315),
    }
    found = rows(tmp_path / "out" / "sectors.csv")["RNFL"]
    assert all(abs(float(found[name]) - true[start:end].mean()) < 4 for name, (start, end) in spans.items())
    assert not (tmp_path / "out" / "etdrs.csv").exists()


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: (grey / 255.0) ** 4,
        lambda grey: np.where(np.arange(400)[:, None] < 30, np.nan, grey).astype(np.float32),
        lambda grey: np.where(np.arange(400)[:, None] < 30, 65535, grey * 16.0).astype(np.uint16),
        lambda grey: grey.astype(np.float32) / 5 - 60,
    ],
    ids=["linear", "missing", "padded 12-bit", "decibels"],
)
def test_other_voxel_types_give_the_same_lines(tmp_path, bscan, convert):
    assert (
        np.abs(
            segment(tmp_path, replace(bscan, pixels=convert(bscan.pixels))) - segment(tmp_path, bscan)
        ).mean()
        < 0.2
    )


def test_a_missing_spacing_gives_depths_but_no_thickness(tmp_path, bscan):
    result = mivox("oct", bscan.save(tmp_path)[0], tmp_path / "out", "--json")
    summary = json.loads(result.stdout)
    assert "give --spacing" in result.stderr and summary["spacing_assumed"] and summary["spacing_um"] is None
    assert summary["layers"]["total"] == dict.fromkeys(["mean_um", "centre_um", "mean_uncertainty_um"])
    depths = np.genfromtxt(tmp_path / "out/layers.csv", delimiter=",", names=True)
    assert (depths["BM"] > depths["ILM"]).all()
    assert "µm" not in (tmp_path / "out/report.html").read_text()


def test_bad_bscans_in_a_volume_are_flagged_and_left_empty(tmp_path, volume):
    pixels = volume.pixels[8:14].copy()
    pixels[1], pixels[3], pixels[4, :, :60] = 0, pixels[3, ::-1], 0
    warnings = mivox("oct", *replace(volume, pixels=pixels).save(tmp_path), tmp_path).stderr
    assert "1 (weak signal), 3 (upside down)" in warnings
    assert [row["doubtful"] for row in rows(tmp_path / "quality.csv", "bscan").values()] == list("010100")
    empty = np.isnan(read_lines(tmp_path / "layers.csv")).all(axis=0)
    assert empty[[1, 3]].all() and empty[4, :55].all() and not empty[4, 65:].any() and not empty[0].any()


@pytest.mark.parametrize("kind", ["black", "white", "noise", "upside down", "sideways"])
def test_a_picture_of_no_retina_is_refused(tmp_path, bscan, kind):
    pixels = {
        "black": bscan.pixels * 0,
        "white": bscan.pixels * 0 + 255,
        "noise": np.random.default_rng(1).integers(0, 256, bscan.pixels.shape, np.uint8),
        "upside down": bscan.pixels[:, ::-1],
        "sideways": bscan.pixels.transpose(0, 2, 1),
    }[kind]
    refused("oct", *replace(bscan, pixels=pixels).save(tmp_path), tmp_path / "out", saying="no retina")
    assert not (tmp_path / "out").exists()


def test_a_ct_is_refused(tmp_path, test_data):
    ct = test_data / "formats" / "volumes" / "chest_ct.nii.gz"
    refused("oct", ct, tmp_path / "out", saying="not those of retinal OCT")
    refused("oct", ct, tmp_path / "out", "--spacing", "11x4x50um", saying="no retina")


@pytest.mark.parametrize("seed", range(12))
def test_awkward_sizes_and_spacings_end_cleanly(tmp_path, bscan, seed):
    random = np.random.default_rng(seed)
    shape = (random.integers(1, 4), *random.choice([[32, 16], [33, 700], [4200, 17], [257, 129]]))
    pixels = ndimage.zoom(bscan.pixels, np.divide(shape, bscan.pixels.shape), order=0)
    um = (random.choice([0.5, 12, 200]), random.choice([0.5, 4, 16]), random.choice([0.01, 50, 9000]))
    result = run("oct", *replace(bscan, pixels=pixels, um=um).save(tmp_path), tmp_path / "out")
    assert result.returncode == 0 or (result.returncode == 1 and "no retina" in result.stderr), result.stderr


@pytest.mark.parametrize(
    "flag", ["--eye=up", "--centre=5", "--centre=999,0", "--centre=nan,0", "--redo", "extra"]
)
def test_wrong_usage_is_refused(tmp_path, bscan, flag):
    refused("oct", *bscan.save(tmp_path), tmp_path / "out", flag, status=2)


@pytest.mark.parametrize("ranks", [0, pytest.param(2, marks=pytest.mark.unsanitized)])
def test_a_cohort_has_a_row_for_each_scan(tmp_path, volume, results, ranks):
    flags = [*volume.save(tmp_path), tmp_path / "blank.npy", "--out", tmp_path / "all", *KNOWN]
    np.save(tmp_path / "blank.npy", volume.pixels[:2] * 0)
    if ranks and not (shutil.which("mpirun") and (BUILD / "mivox-mpi").exists()):
        pytest.skip("no MPI")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", BUILD / "mivox-mpi"]
    assert (
        subprocess.run([*(launcher if ranks else [BUILD / "mivox"]), "oct", *flags], timeout=120).returncode
        == 1
    )
    good, bad = rows(tmp_path / "all" / "cohort.csv", "input").values()
    assert [good[f"GCIPL_{name}"] for name in SECTORS] == [
        rows(results / "etdrs.csv")["GCIPL"][name] for name in SECTORS
    ]
    assert good["eye"] == "right" and bad["total_C0"] == "" and "no retina" in str(bad)
    assert (tmp_path / "all" / "scan" / "layers.csv").read_text() == (results / "layers.csv").read_text()
