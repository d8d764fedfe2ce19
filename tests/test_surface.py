"""mivox surface."""

import json

import numpy as np
import pytest
import SimpleITK as itk
from meshes import assert_watertight, read_ply, read_stl, read_vtk
from references import noise
from scipy import ndimage as ndi
from skimage import measure
from support import mivox, refused


def extract(folder, array, name, *flags, device="cpu"):
    np.save(folder / "in.npy", array)
    flags += () if "--spacing" in flags else ("--spacing", "1x1x1")
    return json.loads(
        mivox(
            "surface", folder / "in.npy", folder / name, "--json", "--device", device, "--strict", *flags
        ).stdout
    )


def ball(radius=14, size=37):
    """Depth below the surface of a ball in the middle of the image."""
    return (radius - np.linalg.norm(np.indices((size,) * 3) - (size - 1) / 2 - 0.1, axis=0)).astype(
        np.float32
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (9, 40), (20, 21, 31), (5, 6, 32), (4, 5, 97)])
def test_noise_gives_a_watertight_surface(tmp_path, device, shape):
    """It holds every case of a cube, and voxels at exactly the level."""
    array = np.random.default_rng(1).integers(0, 4, shape).astype(np.int16)
    array.flat[0] = 3
    facts = extract(tmp_path, array, "out.stl", "--level", 2, device=device)
    vertices, triangles, _ = read_stl(tmp_path / "out.stl")
    assert_watertight(triangles)
    assert (facts["vertices"], facts["triangles"]) == (len(vertices), len(triangles))
    padded = np.pad(array.reshape(-1, *shape[-2:]) >= 2, 1)
    assert len(vertices) == sum(np.diff(padded, axis=axis).sum() for axis in range(3))
    assert facts["volume_ml"] > 0


def test_area_agrees_with_scikit_image(tmp_path):
    blobs = np.pad(
        ndi.gaussian_filter(np.random.default_rng(2).normal(size=(30, 40, 50)), 3), 1, constant_values=-1
    )
    for array in (ball(), blobs):
        vertices, triangles, *_ = measure.marching_cubes(array, 0, spacing=(2, 0.8, 0.5))
        facts = extract(tmp_path, array, "out.stl", "--level", 0, "--spacing", "0.5x0.8x2")
        assert facts["area_mm2"] == pytest.approx(measure.mesh_surface_area(vertices, triangles), rel=3e-3)


@pytest.mark.parametrize("handedness", [1, -1])
def test_a_ball_lies_in_the_patient_and_faces_outwards(tmp_path, handedness):
    image = itk.GetImageFromArray(ball())
    image.SetSpacing((2, 2, 2))
    image.SetOrigin((-100, 20, 5))
    image.SetDirection((0, -0.6, 0.8, 0, 0.8, 0.6, handedness, 0, 0))
    itk.WriteImage(image, tmp_path / "ball.mha")
    centre = np.array(image.TransformContinuousIndexToPhysicalPoint((18.1,) * 3))
    facts = json.loads(
        mivox("surface", tmp_path / "ball.mha", tmp_path / "ball.stl", "--level", 0, "--json").stdout
    )
    assert facts["area_mm2"] == pytest.approx(4 * np.pi * 28**2, rel=5e-3)
    assert facts["volume_ml"] == pytest.approx(4 / 3 * np.pi * 28**3 / 1000, rel=5e-3)
    vertices, triangles, normals = read_stl(tmp_path / "ball.stl")
    np.testing.assert_allclose(np.linalg.norm(vertices - centre, axis=1), 28, atol=0.03)
    assert (np.sum(normals * (vertices[triangles[:, 0]] - centre), 1) > 14).all()
    for name, read in [("ball.ply", read_ply), ("ball.vtk", read_vtk)]:
        mivox(
            "surface", tmp_path / "ball.mha", tmp_path / name, "--level", 3, "--sample", tmp_path / "ball.mha"
        )
        rows, triangles = read(tmp_path / name)
        assert_watertight(triangles)
        np.testing.assert_allclose(rows[:, 3:6], (rows[:, :3] - centre) / 22, atol=0.08)
        np.testing.assert_allclose(rows[:, 6], 3, atol=0.003)


def test_smoothing_removes_steps_and_keeps_the_volume(tmp_path):
    labels = np.where(ball() > 0, 4, 9).astype(np.uint8)
    rough, smooth = (extract(tmp_path, labels, "out.ply", "--label", 4, "--smooth", n) for n in (0, 20))
    assert rough["area_mm2"] > 1.07 * 4 * np.pi * 14**2
    assert smooth["area_mm2"] == pytest.approx(4 * np.pi * 14**2, rel=0.02)
    assert smooth["volume_ml"] == pytest.approx(rough["volume_ml"], rel=0.01)


def test_devices_give_the_same_mesh(tmp_path, gpu):
    for kind in ("i16", "f64"):
        array = noise(np.random.default_rng(3), (2, 30, 41, 70), kind)
        flags = "--level", 100, "--smooth", 3, "--volume", 1, "--sample", tmp_path / "in.npy"
        extract(tmp_path, array, "cpu.ply", *flags)
        extract(tmp_path, array, "gpu.ply", *flags, device=gpu)
        for own, other in zip(read_ply(tmp_path / "gpu.ply"), read_ply(tmp_path / "cpu.ply"), strict=True):
            np.testing.assert_allclose(own, other, rtol=1e-6)


def test_empty_and_full_images(tmp_path, device):
    ones = np.ones((4, 5, 6), np.int16)
    assert extract(tmp_path, ones, "out.vtk", "--level", 2, "--smooth", 1, device=device)["triangles"] == 0
    extract(tmp_path, ones, "out.ply", "--level", 0.5, device=device)
    rows, triangles = read_ply(tmp_path / "out.ply")
    assert_watertight(triangles)
    assert list(rows[:, :3].min(0)) == [-0.5] * 3 and list(rows[:, :3].max(0)) == [5.5, 4.5, 3.5]


def test_wrong_use_is_refused(tmp_path):
    np.save(tmp_path / "in.npy", ball())
    start = "surface", tmp_path / "in.npy"
    refused(*start, tmp_path / "out.stl", status=2, saying="level")
    refused(*start, tmp_path / "out.obj", "--level", 0, status=2, saying=".stl, .ply or .vtk")
    refused(*start, tmp_path / "out.stl", "--level", 0, "--volume", 1, status=2, saying="from 0 to 0")
    refused(
        *start,
        tmp_path / "out.stl",
        "--level",
        0,
        "--sample",
        tmp_path / "in.npy",
        status=2,
        saying="STL cannot",
    )
    assert not list(tmp_path.glob("out*"))
