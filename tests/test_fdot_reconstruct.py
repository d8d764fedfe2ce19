"""Simulation and reconstruction, from tables and from pictures."""

import json
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
from browser import open_report
from diffusion import ROBIN, Cylinder, layout, measure_points, read_table, ring, rod
from support import BUILD, mivox, refused

OPTICS = ["--mua", 0.03, "--musp", 1]
SMALL = ["--cylinder", "8x22", *OPTICS, "--stage", 12]
CENTRES = np.array([[-3, 2.2, 11.4], [3.3, -1.6, 9.8]])
SPHERES = ["--spheres", "-3,2.2,11.4,1,0.01/3.3,-1.6,9.8,1,0.01"]
AMOUNT = 0.04 * np.pi / 3


def fdot(task, folder, *flags, device="cpu", **options):
    return mivox("fdot", task, folder, *flags, "--device", device, "--strict", **options)


def assert_found(folder, centres, amount=None, within=0.5, frame=0):
    targets = read_table(folder / "targets.csv")
    targets = targets[targets["frame"] == frame]
    assert len(targets) == len(centres)
    places = np.column_stack([targets[f"{axis}_mm"] for axis in "xyz"])
    assert np.linalg.norm(places[:, None] - centres, axis=2).min(axis=0).max() <= within
    if amount:
        assert targets["amount_mm2"].sum() == pytest.approx(amount, 0.05)


def fitted(folder):
    return read_table(folder / "fit.csv")["fitted"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Measurements from a finer grid, and in their folder the CPU's reconstructions."""
    folder = tmp_path_factory.mktemp("small")
    fdot("simulate", folder, *SMALL, *SPHERES, "--voxel", 0.6, "--noise", 1)
    for solver in ["sparse", "art"]:
        fdot(
            "reconstruct",
            folder / solver,
            *SMALL,
            "--measurements",
            folder / "measurements.csv",
            "--solver",
            solver,
        )
    return folder


@pytest.mark.unsanitized
def test_targets_from_the_exact_series(tmp_path):
    rng = np.random.default_rng(1)
    centres = ring(5, 3, [25]) + rng.uniform(-1.5, 1.5, (3, 3))
    tables = measure_points(tmp_path, centres, [0.06] * 3, 0.01, rng)
    fdot("reconstruct", tmp_path, "--cylinder", "15x50", *OPTICS, *tables)
    assert_found(tmp_path, centres, 0.18)
    image = nibabel.load(tmp_path / "yield.nii.gz")
    assert image.get_fdata().sum() == pytest.approx(0.18, 0.05)
    middle = np.tensordot(np.indices(image.shape), image.get_fdata(), 3) / image.get_fdata().sum()
    assert nibabel.affines.apply_affine(image.affine, middle) * (-1, -1, 1) == pytest.approx(
        centres.mean(0), abs=0.5
    )


@pytest.mark.unsanitized
def test_deep_targets_4_mm_apart(tmp_path):
    """Without the correction for the lattice's axes they merge."""
    centres = np.array([[0.4, -0.2, 24.5], [2.9, 3.0, 24.6]])
    points, volumes = (np.concatenate(part) for part in zip(*(rod(c, 1, 2) for c in centres), strict=True))
    tables = measure_points(tmp_path, points, 0.01 * volumes, 0.01, np.random.default_rng(1))
    fdot("reconstruct", tmp_path, "--cylinder", "15x50", *OPTICS, *tables)
    assert_found(tmp_path, centres, 0.04 * np.pi, within=0.3)


@pytest.mark.unsanitized
def test_a_tube_is_one_target(tmp_path):
    points, volumes = rod([4.6, 1.5, 25.6], 2, 10)
    tables = measure_points(tmp_path, points, 0.01 * volumes, 0.01, np.random.default_rng(1))
    fdot("reconstruct", tmp_path, "--cylinder", "15x50", *OPTICS, *tables)
    assert_found(tmp_path, np.array([[4.6, 1.5, 25.6]]), 0.4 * np.pi)
    assert read_table(tmp_path / "targets.csv")["spread_mm"] == pytest.approx(np.sqrt(2 + 100 / 12), 0.05)


@pytest.mark.unsanitized
def test_the_lattice_and_flat_voxels_reconstruct(tmp_path, small):
    flags = ["--measurements", small / "measurements.csv", "--method", "lattice", "--voxel", "1x0.9x1.4"]
    fdot("reconstruct", tmp_path, *SMALL, *flags)
    assert_found(tmp_path, CENTRES, 2 * AMOUNT)


def test_emission_has_its_own_optics(tmp_path, device):
    target, sources, detectors = np.array([1.3, -2.2, 10.7]), ring(7, 3, [11]), ring(8, 8, [9, 13])
    voxel = np.zeros((2, 2, 2), np.float32)
    voxel[0, 0, 0] = 1
    affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(np.diag([0.5] * 3), target)
    nibabel.save(nibabel.Nifti1Image(voxel, affine), tmp_path / "yield.nii")
    model = ["--cylinder", "8x22", *OPTICS, "--emission-mua", 0.01, "--emission-musp", 0.7, "--voxel", 0.8]
    flags = [*layout(tmp_path, sources, detectors), "--yield", tmp_path / "yield.nii"]
    fdot("simulate", tmp_path, *model, *flags, device=device)
    lit = Cylinder(8, 22, 0.03, 1).inside(target, sources)
    exact = np.outer(lit, Cylinder(8, 22, 0.01, 0.7).at_wall(target, detectors)) / 8 / (2 * ROBIN)
    np.testing.assert_allclose(read_table(tmp_path / "measurements.csv")["emission"], exact.ravel(), 0.05)


@pytest.mark.unsanitized
def test_two_colours_reconstruct(tmp_path):
    model = [*SMALL, "--emission-mua", 0.01, "--emission-musp", 0.7]
    fdot("simulate", tmp_path, *model, *SPHERES, "--voxel", 0.6)
    fdot("reconstruct", tmp_path, *model, "--measurements", tmp_path / "measurements.csv")
    assert_found(tmp_path, CENTRES, 2 * AMOUNT)


@pytest.mark.parametrize("solver", ["sparse", "art"])
@pytest.mark.parametrize("shared", [False, True])
def test_devices_agree(tmp_path, small, gpu, solver, shared):
    flags = [*SMALL, "--measurements", small / "measurements.csv", "--solver", solver]
    fdot("reconstruct", tmp_path, *flags, device=f"{gpu},cpu" if shared else gpu)
    assert len(json.loads((tmp_path / "summary.json").read_text())["devices"]) == 1 + shared
    assert_found(tmp_path, CENTRES, 2 * AMOUNT if solver == "sparse" else None)
    np.testing.assert_allclose(fitted(tmp_path), fitted(small / solver), 2e-3)


@pytest.mark.parametrize("fault", ["allocate:9", "launch:50", "lost:50"])
def test_the_cpu_takes_over_from_a_failed_device(tmp_path, small, gpu, fault):
    words = [
        "fdot",
        "reconstruct",
        tmp_path,
        *SMALL,
        "--measurements",
        small / "measurements.csv",
        "--device",
        gpu,
    ]
    assert mivox(*words, env={"MIVOX_FAULT": fault}).stderr.count("going on on the CPU") == 1
    assert np.array_equal(fitted(tmp_path), fitted(small / "sparse"))
    refused(*words, "--strict", env={"MIVOX_FAULT": fault}, saying="cannot run")


@pytest.mark.unsanitized
@pytest.mark.skipif(not (BUILD / "mivox-mpi").exists() or not shutil.which("mpirun"), reason="needs MPI")
def test_ranks_share_the_work(tmp_path, small):
    def together(task, *flags):
        words = [
            "mpirun",
            "--allow-run-as-root",
            "--oversubscribe",
            "-n",
            2,
            BUILD / "mivox-mpi",
            "fdot",
            task,
        ]
        words += [tmp_path, *flags, "--device", "cpu"]
        subprocess.run([str(word) for word in words], check=True, timeout=120, stdin=subprocess.DEVNULL)
        assert json.loads((tmp_path / "summary.json").read_text())["ranks"] == 2

    for solver in ["sparse", "art"]:
        together("reconstruct", *SMALL, "--measurements", small / "measurements.csv", "--solver", solver)
        np.testing.assert_allclose(fitted(tmp_path), fitted(small / solver), 2e-3)
    for task, flags, table in [("forward", [], "readings.csv"), ("simulate", SPHERES, "measurements.csv")]:
        together(task, *SMALL, "--stage", 40, *flags)
        fdot(task, tmp_path / "alone", *SMALL, "--stage", 40, *flags)
        assert (tmp_path / table).read_text() == (tmp_path / "alone" / table).read_text()


def test_a_series_of_frames(tmp_path, small):
    fdot("simulate", tmp_path, *SMALL, "--spheres", "0,4,12,1,0.02", "--voxel", 0.6)
    pair, moved = (np.loadtxt(f / "measurements.csv", delimiter=",", skiprows=1) for f in (small, tmp_path))
    frames = {9: pair, 2: pair * (1, 1, 1, 0), 5: moved}
    rows = np.vstack([np.c_[np.full(len(table), frame), table] for frame, table in frames.items()])
    np.savetxt(
        tmp_path / "m.csv", rows, "%.9g", ",", header="frame,source,detector,excitation,emission", comments=""
    )
    fdot("reconstruct", tmp_path, *SMALL, "--measurements", tmp_path / "m.csv")
    totals = nibabel.load(tmp_path / "yield.nii.gz").get_fdata().sum(axis=(0, 1, 2))
    assert totals == pytest.approx([0, 2 * AMOUNT, 2 * AMOUNT], 0.05)
    assert_found(tmp_path, np.array([[0, 4, 12]]), frame=5)
    np.testing.assert_allclose(fitted(tmp_path)[-len(pair) :], fitted(small / "sparse"), 2e-3)


def test_pictures_go_the_whole_way_round(tmp_path):
    camera = ["--pixel", 0.2, "--axis-pixel", "47,58"]
    fdot("simulate", tmp_path, *SMALL, *SPHERES, *camera, "--camera", "110x120", "--voxel", 0.6, "--noise", 2)
    excitation, emission = (
        nibabel.load(tmp_path / f"{name}.nii.gz").get_fdata().T for name in ("excitation", "emission")
    )
    assert np.flatnonzero(excitation[0, 58])[[0, -1]] == pytest.approx([7, 87], abs=1.1)
    # The first laser, at +x, lights the low target at -y. From the other side that is on the right.
    row, column = np.unravel_index(emission[0].argmax(), emission[0].shape)
    assert column > 47 and row > 58
    dark = np.random.default_rng(1).integers(90, 110, excitation.shape[1:])
    scale, gain = 4e4 / excitation.max(), 0.5 * excitation.max() / emission.max()
    counts = {"ex": excitation * scale + dark, "em": emission * scale * gain + dark, "dark": dark}
    counts["em"][3, 50:60, 40:50] = 65535
    counts["em"][..., :9] = counts["em"][..., 86:] = 60000  # glare at grazing angles
    for name, values in counts.items():
        np.save(tmp_path / f"{name}.npy", np.rint(values).astype(np.uint16, order="C"))
    flags = [*SMALL, *camera, "--excitation", tmp_path / "ex.npy", "--emission", tmp_path / "em.npy"]
    result = fdot("reconstruct", tmp_path, *flags, "--dark", tmp_path / "dark.npy", "--gain", gain)
    assert "saturated" in result.stderr
    assert_found(tmp_path, CENTRES, 2 * AMOUNT)
    refused(
        "fdot",
        "reconstruct",
        tmp_path,
        *flags,
        "--stage",
        10,
        saying=["12 excitation pictures", "10 sources"],
    )


@pytest.mark.unsanitized
def test_a_target_in_the_mouse(tmp_path, test_data):
    mouse = [
        *("--labels", test_data / "fdot/digimouse_labels_0.2mm.nii.gz"),
        *("--tissues", test_data / "fdot/digimouse_properties.csv"),
        *("--stage", 24, "--stage-axis", "y", "--stage-centre", "-19,-50,10"),
    ]
    result = fdot("simulate", tmp_path, *mouse, "--voxel", 0.5, "--spheres", "-22,-51,9,1,0.01", "--noise", 1)
    assert "label 3, 10" in result.stderr
    fdot("reconstruct", tmp_path, *mouse, "--voxel", 0.8, "--measurements", tmp_path / "measurements.csv")
    assert_found(tmp_path, np.array([[-22, -51, 9]]), AMOUNT)


@pytest.mark.unsanitized
def test_the_demo_and_its_report(tmp_path):
    summary = fdot("demo", tmp_path, "--json").stdout
    assert summary == (tmp_path / "summary.json").read_text() and json.loads(summary)["warnings"] == []
    assert_found(tmp_path, np.array([[-5, 4, 25], [6, -3, 26]]), 2 * AMOUNT * 1.2**3)
    with open_report(tmp_path / "report.html") as page:
        assert page.count("tr") == 1 + 2
        for text in ["Maximum projections", "measured against fitted", "Convergence of the reconstruction"]:
            assert text in page.text()
        assert page.scroll_frames(1) != page.scroll_frames(1)


def test_bad_measurements(tmp_path, small):
    def words(*rows):
        (tmp_path / "m.csv").write_text((small / "measurements.csv").read_text() + "\n".join(rows))
        return [
            "fdot",
            "reconstruct",
            tmp_path / "out",
            *SMALL,
            "--measurements",
            tmp_path / "m.csv",
            "--device",
            "cpu",
        ]

    line = f"line {len((small / 'measurements.csv').read_text().splitlines()) + 1}"
    refused(*words("12,0,1,1"), saying=[line, "no source 12"])
    refused(*words("0,999,1,1"), saying=[line, "no detector 999"])
    refused(*words("0,0,1,nan"), saying=[line, "emission"])
    assert not (tmp_path / "out").exists()
    assert "dropped 2 of" in mivox(*words("0,0,0,1", "0,1,-1,1")).stderr
    refused("fdot", "simulate", tmp_path, *SMALL, "--spheres", "90,0,0,1,1", saying="outside the tissue")
    refused("fdot", "simulate", tmp_path, *SMALL, "--spheres", "1,2,3", status=2, saying="spheres")
    refused("fdot", "reconstruct", tmp_path, *SMALL, status=2, saying="measurements")
    refused(*words(), "--sweeps", 3, status=2, saying="sweeps needs the solver art")
    refused(*words(), "--bin", 3, status=2, saying="bin needs pictures")


def test_a_failed_save_leaves_no_results(tmp_path):
    (tmp_path / "report.html").mkdir()
    refused("fdot", "forward", tmp_path, *SMALL, "--device", "cpu", saying="report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
