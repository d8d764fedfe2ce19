"""OCT, tomography and tracking from Python, beside the command."""

import csv

import numpy as np
import pytest
import support
from scipy.spatial.transform import Rotation
from support import python_package

mivox = python_package()


def columns(path):
    with open(path) as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


def same_table(ours, path):
    theirs = columns(path)
    assert list(ours) == list(theirs)
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5)


def test_oct(tmp_path):
    scan = mivox.phantom("retina", (13, 496, 256), seed=2)
    mivox.write(scan, tmp_path / "eye.nrrd")
    facts = ["--eye", "right", "--first-bscan", "inferior", "--centre", "120,5"]
    support.mivox("oct", tmp_path / "eye.nrrd", tmp_path / "theirs", *facts)
    retina = mivox.oct(scan, centre=(5, 120))
    theirs = columns(tmp_path / "theirs" / "layers.csv")
    for name, depths in retina.boundaries.items():
        np.testing.assert_allclose(depths.ravel(), theirs[name], atol=0.011)
    total = (retina.boundaries["BM"] - retina.boundaries["ILM"]) * 1000 * scan.spacing[1]
    np.testing.assert_allclose(retina.thickness["total"], total, rtol=1e-4)
    assert retina.quality.shape == (13,) and retina.labels.shape == scan.shape
    assert retina.summary["eye"] == "right" and "mean thickness" in str(retina)
    retina.save(tmp_path / "ours")
    mivox.oct_batch(
        [tmp_path / "eye.nrrd"], tmp_path / "all", eye="right", first_bscan="inferior", centre=(5, 120)
    )
    assert len({(tmp_path / name / "etdrs.csv").read_text() for name in ("theirs", "ours", "all/eye")}) == 1


def test_light_in_a_slab(tmp_path):
    (tmp_path / "s.csv").write_text("source,x,y,z\n0,1,2,0\n")
    (tmp_path / "d.csv").write_text("detector,x,y,z\n7,-5,0,8\n9,4,3,0\n")
    flags = ["--slab", "20x14x8", "--voxel", "1x0.7x0.5", "--mua", 0.02, "--musp", 1, "--device", "cpu"]
    support.mivox(
        "fdot", "forward", "out", *flags, "--sources", "s.csv", "--detectors", "d.csv", cwd=tmp_path
    )
    detectors = {"z": [8, 0], "y": [0, 3], "x_mm": [-5, 4], "detector": [7, 9]}
    medium = {"slab": (8, 14, 20), "voxel": (0.5, 0.7, 1), "mua": 0.02, "musp": 1, "device": "cpu"}
    results = mivox.Tomography(**medium, sources=[(1, 2, 0)], detectors=detectors).forward(fields=True)
    same_table(results["readings"], tmp_path / "out" / "readings.csv")
    assert results["fluence"].spacing[-3:] == pytest.approx((0.5, 0.7, 1))
    with pytest.raises(mivox.ArgumentError, match="detectors has no column 'x'"):
        mivox.Tomography(**medium, sources=tmp_path / "s.csv", detectors={"detector": [1]})


def test_tissues_by_name_or_by_place():
    labels = mivox.Image(np.pad(np.ones((8, 8, 8), "u1"), 1), spacing=1)
    points = {"labels": labels, "sources": [(4, 4, 4)], "detectors": [(6, 6, 6)]}
    by_name = mivox.Tomography(**points, tissues={"label": [1], "mua": [0.02], "mus": [10], "g": [0.9]})
    by_place = mivox.Tomography(**points, tissues=[(1, 0.02, 1)])
    assert by_name.forward()["readings"]["fluence"] == pytest.approx(
        by_place.forward()["readings"]["fluence"]
    )


def test_a_simulated_target_is_found_again(tmp_path):
    model = mivox.Tomography(cylinder=(10, 24), mua=0.02, musp=1, stage=8, voxel=1.2)
    with pytest.raises(mivox.ArgumentError, match="no results yet"):
        model.save(tmp_path)
    simulated = model.simulate(spheres=[(3, -2, 12, 1.5, 0.01)], camera=(40, 30), pixel=0.8)
    assert simulated["emission"].shape == (8, 40, 30)
    found = model.reconstruct(simulated["measurements"])
    assert [found["targets"][f"{axis}_mm"][0] for axis in "xyz"] == pytest.approx([3, -2, 12], abs=1)
    model.save(tmp_path)
    same_table(found["targets"], tmp_path / "targets.csv")
    np.testing.assert_array_equal(found["yield"], mivox.read(tmp_path / "yield.nii.gz"))
    assert "grid" in str(model.summary)
    from_memory, from_file = (model.simulate(it) for it in (found["yield"], tmp_path / "yield.nii.gz"))
    np.testing.assert_allclose(
        *(it["measurements"]["emission"] for it in (from_memory, from_file)), rtol=1e-4
    )


def test_a_tracker_gives_what_a_file_of_poses_gives(tmp_path):
    mivox.simulate_procedure(tmp_path, seconds=2, generations=3)
    settings = {"particles": 256, "seed": 4, "device": "cpu"}
    mivox.track(tmp_path / "centreline.csv", tmp_path / "poses.csv", tmp_path, **settings)
    poses, expected = columns(tmp_path / "poses.csv"), columns(tmp_path / "track.csv")
    tracker = mivox.Tracker(tmp_path / "centreline.csv", **settings)
    for row, time in enumerate(poses["time"]):
        position, turn = ([poses[name][row] for name in names] for names in ("xyz", ["qx", "qy", "qz", "qw"]))
        pose = [None] if np.isnan(position[0]) else [position, Rotation.from_quat(turn).apply([0, 0, 1])]
        estimate = tracker.update(time, *pose)
        assert estimate.position == pytest.approx(
            [expected[name][row] for name in "xyz"], abs=0.002, nan_ok=True
        )
    assert (estimate.branch, estimate.lost) == (expected["branch"][-1], False)
    assert estimate.spread == pytest.approx(expected["spread_mm"][-1], abs=0.002)
    with pytest.raises(mivox.DataError, match="time runs backwards"):
        tracker.update(-1, None)
    with pytest.raises(ValueError, match="three numbers"):
        tracker.update(9, (1, 2))


def test_an_airway_from_a_mask_in_memory(tmp_path):
    z, y, x = np.indices((60, 21, 21))
    tube = (np.hypot(x - 10, y - 12) < 5) & (z > 2) & (z < 57)
    mivox.Airway(mivox.Image(tube, spacing=1)).write(tmp_path / "line.csv")
    line = columns(tmp_path / "line.csv")
    assert (np.median(line["x"]), np.median(line["y"])) == pytest.approx((10, 12), abs=0.5)
