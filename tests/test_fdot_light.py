"""The light model, against exact solutions and the laws that it must keep."""

import json

import nibabel
import numpy as np
import pytest
from diffusion import ROBIN, Cylinder, layout, read_table, ring, two_layers
from support import mivox, refused

SMALL = ["--cylinder", "6x10", "--mua", 0.03, "--musp", 1]


def forward(folder, *flags, device="cpu"):
    mivox("fdot", "forward", folder / "out", *flags, "--device", device, "--strict")
    return read_table(folder / "out/readings.csv")


def write_medium(folder, labels, spacing, rows, origin=(0, 0, 0)):
    """Labels are x, y, z in LPS."""
    affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(np.diag(np.array(spacing, float)), origin)
    nibabel.save(nibabel.Nifti1Image(labels.astype(np.uint8), affine), folder / "labels.nii")
    (folder / "tissues.csv").write_text("label,mua,musp\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    return ["--labels", folder / "labels.nii", "--tissues", folder / "tissues.csv"]


def random_medium(folder, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(11, 20, 3)
    inside = (((np.indices(shape).T + 0.5) / shape * 2 - 1) ** 2).sum(axis=-1).T < 1
    rows = [(label, rng.uniform(0, 0.05), rng.uniform(0.5, 1.5)) for label in (1, 2, 3)]
    medium = write_medium(folder, inside * rng.integers(1, 4, shape), (0.6, 0.8, 0.7), rows)
    return [*medium, "--voxel", "0.9x0.7x1"], (shape - 1) * (0.6, 0.8, 0.7) * rng.uniform(0.3, 0.7, (37, 3))


def assert_close(got, exact, rms, worst):
    errors = got / exact - 1
    assert np.sqrt(np.mean(errors**2)) <= rms and np.abs(errors).max() <= worst


@pytest.mark.unsanitized
@pytest.mark.parametrize("as_labels", [False, True])
def test_the_cylinder_matches_its_series(tmp_path, as_labels):
    source, points = ring(15, 17, [25])[2], ring(15, 48, range(16, 35, 3))
    points = points[np.linalg.norm(points - source, axis=1) > 6]
    medium = ["--cylinder", "15x50", "--mua", 0.03, "--musp", 1]
    if as_labels:
        x, y = (np.indices((300, 300)) - 149.5) / 10
        labels = np.repeat((np.hypot(x, y) < 15)[..., None], 10, axis=2)
        medium = write_medium(tmp_path, labels, (0.1, 0.1, 5), [(1, 0.03, 1)], (-14.95, -14.95, 2.5))
    got = forward(tmp_path, *medium, "--voxel", 0.5, *layout(tmp_path, [source], points))
    exact = Cylinder(15, 50, 0.03, 1).at_wall(source * (14 / 15, 14 / 15, 1), points)
    assert_close(got["fluence"], exact, *((0.025, 0.06) if as_labels else (0.015, 0.04)))
    assert got["fluence"] / got["exitance"] == pytest.approx(2 * ROBIN, 1e-5)


@pytest.mark.unsanitized
@pytest.mark.parametrize("layered", [False, True])
def test_half_spaces(tmp_path, layered):
    distances, top, bottom = np.arange(6, 21), (0.02, 0.7), (0.07, 2.0)
    if layered:
        labels = np.ones((62, 40, 14))
        labels[..., 4:] = 2
        medium = write_medium(tmp_path, labels, (1, 1, 1), [(1, *top), (2, *bottom)], (-30.5, -19.5, 0.5))
    else:
        top = bottom = (0.03, 1)
        medium = ["--slab", "56x36x18", "--mua", 0.03, "--musp", 1]
    points = layout(tmp_path, [[-10, 0, 1]], [[r - 10, 0, 0] for r in distances])
    coarse, fine = (forward(tmp_path, *medium, "--voxel", side, *points)["fluence"] for side in (1, 0.5))
    exact = two_layers(distances, 4, top, bottom, 1)
    np.testing.assert_allclose(fine, exact, 0.04)
    # What error there is falls with the voxel's square.
    np.testing.assert_allclose((4 * fine - coarse) / 3, exact, 0.005)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_methods_and_devices_agree_and_are_reciprocal(tmp_path, device, seed):
    medium, points = random_medium(tmp_path, seed)
    flags = [*medium, *layout(tmp_path, points, points), "--tolerance", 2e-5]
    expected = forward(tmp_path, *flags)["fluence"].reshape(37, 37)
    for method in ["multigrid", "lattice"]:
        got = forward(tmp_path, *flags, "--method", method, device=device)["fluence"].reshape(37, 37)
        np.testing.assert_allclose(got, expected, 1e-4)
        np.testing.assert_allclose(got, got.T, 1e-4)


@pytest.mark.unsanitized
@pytest.mark.parametrize("method", ["multigrid", "lattice"])
def test_the_dimmest_light_has_converged(tmp_path, method):
    points = layout(tmp_path, [[0, 0, 2]], [[0, 0, z] for z in (50, 60, 70)])
    got = forward(tmp_path, "--cylinder", "5x100", "--mua", 0.04, "--musp", 1, *points, "--method", method)
    first, second, third = got["fluence"]
    assert third < 1e-14
    assert second / first == pytest.approx(third / second, 2e-3)


def test_threads_and_instruction_sets_do_not_matter(tmp_path):
    flags = [*SMALL, "--stage", 5, "--device", "cpu"]
    results = []
    for threads, isa in [(1, ""), (3, ""), (2, "avx2"), (2, "base")]:
        mivox("fdot", "forward", tmp_path, *flags, "--threads", threads, env={"MIVOX_ISA": isa})
        results.append((tmp_path / "readings.csv").read_text())
    assert len(set(results)) == 1


def test_all_light_is_absorbed_or_leaves(tmp_path):
    centres = np.indices((10, 8, 6)).reshape(3, -1).T + 0.5 - (5, 4, 0)
    walls = [
        np.where(np.arange(3) == axis, wall, centres[np.abs(centres[:, axis] - wall) < 1])
        for axis, ends in enumerate([(-5, 5), (-4, 4), (0, 6)])
        for wall in ends
    ]
    points = layout(tmp_path, [[1.2, -0.7, 0]], np.vstack(walls))
    got = forward(tmp_path, "--slab", "10x8x6", "--mua", 0.02, "--musp", 1, *points, "--fields")
    absorbed = 0.02 * nibabel.load(tmp_path / "out/fluence.nii.gz").get_fdata().sum()
    assert 0.1 < absorbed < 0.5
    assert absorbed + got["exitance"].sum() == pytest.approx(1, abs=0.01)


def test_a_pulse_adds_up_to_the_steady_light_and_takes_the_right_time(tmp_path, device):
    """The mean path is minus the derivative of the light's logarithm by absorption."""
    points = np.array([[-8, 0, 8], [0, 8, 10], [4.8, -6.4, 3]])
    flags = ["--cylinder", "8x16", "--voxel", 0.8, *layout(tmp_path, [[8, 0, 8]], points)]
    less, more = (Cylinder(8, 16, mua, 1).at_wall(np.array([7, 0, 8]), points) for mua in (0.029, 0.031))
    steady = forward(
        tmp_path, *flags, "--mua", 0.03, "--musp", 1, "--duration", 2, "--gates", 200, device=device
    )
    pulse = read_table(tmp_path / "out/transient.csv")
    light, times = pulse["fluence_per_ns"].reshape(len(points), -1), pulse["time_ns"].reshape(len(points), -1)
    np.testing.assert_allclose(light.sum(axis=1) * 0.01, steady["fluence"], 2e-3)
    path = (light * times).sum(axis=1) / light.sum(axis=1) * 299.792458 / 1.37
    np.testing.assert_allclose(path, np.log(less / more) / 0.002, 0.02)


@pytest.mark.parametrize(("index", "robin"), [(1, 1), (1.33, 2.5154), (1.4, 2.9485)])
def test_the_wall_follows_fresnel(tmp_path, index, robin):
    forward(tmp_path, *SMALL, "--stage", 1, "--index", index)
    assert json.loads((tmp_path / "out/summary.json").read_text())["robin"] == pytest.approx(robin, 1e-4)


def test_ras_positions(tmp_path):
    medium, points = random_medium(tmp_path, 3)
    expected = forward(tmp_path, *medium, *layout(tmp_path, points[:2], points))
    mirrored = layout(tmp_path, points[:2] * (-1, -1, 1), points * (-1, -1, 1))
    assert np.array_equal(forward(tmp_path, *medium, *mirrored, "--space", "ras"), expected)


def test_labels_may_lie_any_way_round(tmp_path):
    medium, points = random_medium(tmp_path, 4)
    expected = forward(tmp_path, *medium, *layout(tmp_path, points[:2], points))["fluence"]
    turn = np.linalg.qr(np.random.default_rng(4).normal(size=(3, 3)))[0]
    image, flip = nibabel.load(tmp_path / "labels.nii", mmap=False), np.diag([-1, -1, 1, 1])
    affine = flip @ nibabel.affines.from_matvec(turn, (5, -7, 3)) @ flip @ image.affine
    nibabel.save(nibabel.Nifti1Image(np.asanyarray(image.dataobj), affine), tmp_path / "labels.nii")
    points = points @ turn.T + (5, -7, 3)
    got = forward(tmp_path, *medium, *layout(tmp_path, points[:2], points))["fluence"]
    np.testing.assert_allclose(got, expected, 1e-3)


def test_warnings(tmp_path):
    def warning(*flags):
        return mivox("fdot", "forward", tmp_path / "out", *flags, "--stage", 2, "--device", "cpu").stderr

    assert warning(*SMALL) == ""
    assert "too coarse" in warning(*SMALL, "--voxel", 2)
    assert "too clear" in warning("--slab", "9x9x9", "--mua", 0, "--musp", 0.1)
    assert "label 1" in warning(*write_medium(tmp_path, np.ones((9, 9, 9)), (1, 1, 1), [(1, 0.01, 0.001)]))
    shrunk = layout(tmp_path, [[15, 0, 25]], ring(1.5, 8, [2.5]))[2:]
    flags = "--cylinder", "15x50", "--mua", 0.03, "--musp", 1, *shrunk
    assert "fit as cm" in warning(*flags)
    shrunk[1].write_text(shrunk[1].read_text().replace("_mm", ""))
    refused("fdot", "forward", tmp_path / "out", *flags, "--stage", 2, saying=["fit as cm", "x_mm"])


@pytest.mark.parametrize(
    ("heading", "meant"),
    [
        ("mua_em", "emission_mua"),
        ("Musp Em (1/cm)", "emission_musp"),
        ("emision_mua", "emission_mua"),
        ("RI", "n"),
    ],
)
def test_a_misspelt_column_is_refused_by_name(tmp_path, heading, meant):
    medium = write_medium(tmp_path, np.ones((9, 9, 9)), (1, 1, 1), [(1, 0.01, 1)])
    (tmp_path / "tissues.csv").write_text(f"label,name,mua,musp,mua_sd,{heading}\n1,skin,0.01,1,0,1.2\n")
    refused("fdot", "forward", tmp_path / "out", *medium, "--stage", 2, saying=[heading, f"call it {meant},"])


@pytest.mark.parametrize("heading", ["time", "Time (s)", "frame_no", "frames"])
def test_a_likeness_of_frame_is_refused(tmp_path, heading):
    (tmp_path / "m.csv").write_text(f"source,detector,excitation,emission,{heading}\n0,0,1,1,0\n")
    flags = *SMALL, "--stage", 2, "--measurements", tmp_path / "m.csv"
    refused("fdot", "reconstruct", tmp_path / "out", *flags, saying=[heading, "call it frame"])


def test_bad_input(tmp_path):
    def fails(*flags, **expected):
        refused("fdot", "forward", tmp_path / "out", *flags, "--device", "cpu", **expected)
        assert not (tmp_path / "out").exists()

    labels, place = np.ones((9, 9, 9)), ((1, 1, 1), [(1, 0.01, 1)], (20, 30, 0))
    medium = write_medium(tmp_path, labels, *place)
    fails(*medium, *layout(tmp_path, [[-20, -34, 4]], [[28, 34, 4]]), saying=["s.csv", "line 2", "RAS"])
    fails(*medium, *layout(tmp_path, [[20, 34, 4]], [[2.8, 3.4, 0.4]]), saying=["detector 0", "cm"])
    fails(*SMALL, *layout(tmp_path, [[6, 0, 5]], [[0, 6, 5], [0, 19, 5]]), saying=["line 3", "13 mm outside"])
    (tmp_path / "d.csv").write_text("detector,x,y,z\n4,0,6,5\n4,6,0,5\n")
    fails(*SMALL, "--stage", 2, "--detectors", tmp_path / "d.csv", saying=["line 3", "twice"])
    labels[3, 4, 5] = 7
    fails(*write_medium(tmp_path, labels, *place), "--stage", 2, saying=["label 7", "3,4,5", "tissues.csv"])
    negative = write_medium(tmp_path, labels, (1, 1, 1), [(1, 0.01, 1), (7, -0.1, 1)])
    fails(*negative, "--stage", 2, saying=["line 3", "mua", "negative"])
    for method in ["multigrid", "lattice"]:
        fails(*SMALL, "--stage", 2, "--iterations", 2, "--method", method, saying="did not converge")
    fails(*SMALL, status=2, saying="sources")
    fails(*SMALL, "--stage", 2, "--mua", -1, status=2, saying="mua")
    fails(*SMALL, "--stage", 2, "--slab", "1x2x3", status=2, saying="one medium")
    fails(*SMALL, "--stage", 2, "--voxel", 0.001, status=2, saying="too large")
