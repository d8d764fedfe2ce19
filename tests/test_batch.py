"""mivox batch, alone and under MPI."""

import csv
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from references import assert_same, noise
from scipy import ndimage as ndi
from support import BUILD, MIVOX, mivox, refused, run

STEPS = "median:radius=1"


def cohort(folder, count=5, shape=(6, 20, 30)):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"scan {number}.npy" for number in range(count)]
    for number, path in enumerate(paths):
        np.save(path, noise(np.random.default_rng(number), shape, "i16"))
    return paths


def summary(out):
    with open(out / "summary.csv", newline="") as file:
        return list(csv.DictReader(file))


def statuses(out):
    return [row["status"] for row in summary(out)]


def assert_filtered(paths, out):
    for path in paths:
        assert_same(np.load(out / path.name), ndi.median_filter(np.load(path), 3, mode="nearest"))


def test_outputs_keep_their_names(tmp_path, device):
    paths, out = cohort(tmp_path / "in"), tmp_path / "new" / "out"
    mivox("batch", "--out", out, "--steps", STEPS, *paths, "--device", device, "--strict")
    assert_filtered(paths, out)
    assert [(row["input"], row["output"], row["status"]) for row in summary(out)] == [
        (str(p), p.name, "done") for p in paths
    ]


def test_a_list_and_another_format(tmp_path):
    paths, out = cohort(tmp_path / "in", 3), tmp_path / "out"
    (tmp_path / "list.txt").write_text(f'\ufeff# cohort\r\n{paths[1]}\r\n\r\n "{paths[2]}"\r\n')
    mivox(
        "batch",
        "--out",
        out,
        "--steps",
        STEPS,
        paths[0],
        "--list",
        tmp_path / "list.txt",
        "--format",
        "nii.gz",
    )
    assert sorted(path.name for path in out.glob("*.gz")) == [f"scan {number}.nii.gz" for number in range(3)]


def test_bad_files_do_not_stop_the_others(tmp_path):
    paths, out = cohort(tmp_path / "in", 3), tmp_path / "out"
    (tmp_path / "=bad,1.npy").write_bytes(paths[0].read_bytes()[:200])
    refused(
        "batch",
        "--out",
        out,
        "--steps",
        STEPS,
        "=bad,1.npy",
        *paths,
        "gone.nii",
        cwd=tmp_path,
        saying="2 of 5 files failed",
    )
    assert_filtered(paths, out)
    rows = summary(out)
    assert statuses(out) == ["failed", "done", "done", "done", "failed"]
    assert rows[0]["input"] == "'=bad,1.npy" and "No such file" in rows[-1]["message"]


def test_what_would_go_wrong_is_refused_beforehand(tmp_path):
    one, other, out = cohort(tmp_path / "a", 1), cohort(tmp_path / "b", 1), tmp_path / "out"
    start = ["batch", "--steps", STEPS, "--out"]
    refused(*start, out, *one, *other, *one, status=2, saying=["collide", "a/scan 0.npy"])
    refused(*start, out, "x.nii", "X.nrrd", "--format", ".npy", status=2, saying="collide")
    refused(*start, out, "x.hdr", "x.img", status=2, saying="collide")
    refused(*start, tmp_path / "a", *one, status=2, saying="is an input")
    refused(*start, out, status=2, saying="no inputs")
    refused(*start, out, *one, "--format", ".doc", status=2, saying="format")
    refused(*start, out, *one, "--spacing", "wide", status=2, saying="spacing")
    refused(*start, out, *one, "--device", "opencl:99", saying="no device")
    assert not out.exists()


@pytest.mark.parametrize(("name", "ending"), [("a.mhd", ".nhdr"), ("a.nhdr", ".raw"), ("a.raw", ".mhd")])
def test_an_inputs_data_file_is_not_overwritten(tmp_path, name, ending):
    mivox("phantom", "head", tmp_path / name, "--size", 8)
    command = ["batch", "--out", tmp_path, "--steps", STEPS, tmp_path / name, "--format"]
    refused(*command, ending, status=2, saying="a.raw is an input")
    if name != "a.raw":
        mivox(*command, ".hdr")


def test_a_changed_data_file_is_noticed(tmp_path):
    mivox("phantom", "head", tmp_path / "a.mhd", "--size", 8)
    for expected in ["done", "kept", "done"]:
        mivox("batch", "--out", tmp_path / "out", "--steps", STEPS, tmp_path / "a.mhd")
        assert statuses(tmp_path / "out") == [expected]
        if expected == "kept":
            os.utime(tmp_path / "a.raw", (1, 1))


def test_only_what_changed_is_made_again(tmp_path):
    paths, out = cohort(tmp_path / "in", 4), tmp_path / "out"
    command = ["batch", "--out", out, "--steps", STEPS, *paths]
    mivox(*command)
    made = (out / paths[0].name).stat().st_mtime_ns
    np.save(paths[1], np.load(paths[1])[::-1])
    (out / paths[2].name).unlink()
    os.utime(out / paths[3].name, (1, 1))
    mivox(*command)
    assert statuses(out) == ["kept", "done", "done", "kept"]
    assert (out / paths[0].name).stat().st_mtime_ns == made
    assert_filtered(paths, out)
    mivox(*command, "--redo")
    assert set(statuses(out)) == {"done"}


def test_nothing_made_with_other_steps_passes_for_current(tmp_path):
    paths, out, kernel = cohort(tmp_path / "in", 2), tmp_path / "out", tmp_path / "kernel.txt"
    command = ["batch", "--out", out, "--steps", f"convolve:kernel={kernel}", *paths]
    kernel.write_text("2")
    mivox(*command)
    earlier = (out / paths[1].name).read_bytes()
    kernel.write_text("3")
    paths[1].write_bytes(b"damaged")
    refused(*command, saying="1 of 2")
    assert_same(np.load(out / paths[0].name), 3 * np.load(paths[0]).astype(np.float32))
    assert (out / paths[1].name).read_bytes() == earlier
    assert summary(out)[1]["output"] == "" and "earlier run is left" in summary(out)[1]["message"]
    np.save(paths[1], np.load(paths[0]))
    mivox(*command)
    assert statuses(out) == ["kept", "done"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_resumes(tmp_path, ending):
    paths, out = cohort(tmp_path / "in", 12, (24, 128, 128)), tmp_path / "out"
    command = [
        "batch",
        "--out",
        out,
        "--steps",
        "median:radius=3",
        "--device",
        "cpu",
        "--threads",
        "1",
        *paths,
    ]
    with subprocess.Popen([MIVOX, *command], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(out.glob("scan*")):
            time.sleep(0.002)
        process.send_signal(ending)
    finished = len(list(out.glob("scan*")))
    assert 0 < finished < len(paths)
    mivox(*command)
    assert statuses(out).count("kept") == finished
    assert sorted(path.name for path in out.iterdir()) == sorted(
        [".mivox-batch", "summary.csv", *(p.name for p in paths)]
    )


def mpirun(*arguments):
    if not (BUILD / "mivox-mpi").exists() or not shutil.which("mpirun"):
        assert "mpi" not in os.environ.get("MIVOX_TEST_REQUIRE", "").split(",")
        pytest.skip("no MPI")
    allowing = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    command = ["mpirun", "-n", "3", BUILD / "mivox-mpi", *arguments]
    return subprocess.run(command, env=os.environ | allowing, capture_output=True, text=True, timeout=120)


@pytest.mark.unsanitized
def test_three_ranks_do_what_one_process_does(tmp_path):
    paths = cohort(tmp_path / "in", 9)
    arguments = ["--steps", STEPS, *paths[:4], tmp_path / "gone.nii", *paths[4:]]
    shared, alone = (
        mpirun("batch", "--out", tmp_path / "shared", *arguments),
        run("batch", "--out", tmp_path / "alone", *arguments),
    )
    assert shared.returncode == alone.returncode == 1
    assert shared.stderr.count("error: 1 of 10 files failed") == 1
    assert_filtered(paths, tmp_path / "shared")
    assert [row | {"seconds": 0} for row in summary(tmp_path / "shared")] == [
        row | {"seconds": 0} for row in summary(tmp_path / "alone")
    ]
    assert mpirun("batch", "--out", tmp_path / "shared", "--steps", STEPS, *paths).returncode == 0
    assert set(statuses(tmp_path / "shared")) == {"kept"}
    assert mpirun("batch", "--out", tmp_path / "shared", "--steps", "mediann", *paths).returncode == 2
