"""What a batch keeps, replaces and reports from one run to the next."""

import csv
import os
import resource
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from support import mivox, refused
from test_batch import mpirun, statuses, summary
from test_format_dicom import series
from writers import EYE, contents, limited

OUT = Path("out")
BATCH = ["batch", "--out", OUT, "--device", "cpu", "--steps", "median:radius=1"]
# What version 0.1.0 recorded for these steps.
SETTINGS = {"median:radius=1": 0x104B0A7650759C48, "multiply:with=m.npy": 0xF5A1044D88819FB2}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scan(path, value=1):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        np.save(file, np.full((2, 3, 4), value, "u1" if value == value else "f4"))
    return path


def test_an_output_is_replaced_only_from_the_same_input():
    mivox(*BATCH, scan("project/pre/t1.npy"))
    before = contents(OUT)
    refused(*BATCH, scan("project/post/t1.npy", 2), "--redo", saying=["out/t1.npy", "--overwrite"])
    assert contents(OUT) == before
    mivox(*BATCH, "project/post/t1.npy", "--overwrite")
    assert np.load("out/t1.npy").max() == 2


def test_a_moved_project_resumes():
    scan("one/a.npy")
    mivox(*BATCH, "a.npy", cwd="one")
    os.rename("one", "other")
    mivox(*BATCH, "a.npy", cwd="other")
    assert statuses(Path("other/out")) == ["kept"]


def test_an_input_that_has_gone_fails_alone():
    mivox(*BATCH, scan("a.npy"))
    os.remove("a.npy")
    refused(*BATCH, "a.npy", scan("b.npy"), saying="1 of 2")
    assert Path("out/a.npy").exists() and statuses(OUT) == ["failed", "done"]


def test_a_new_scan_with_the_old_size_and_time_is_noticed():
    mivox(*BATCH, scan("a.npy"))
    shutil.copystat("a.npy", scan("new.npy", 2))
    shutil.copy2("new.npy", "a.npy")
    mivox(*BATCH, "a.npy")
    assert np.load("out/a.npy").max() == 2


@pytest.mark.parametrize("files", ["data/1.bin", "LIST\ndata/0.bin\ndata/1.bin", "data/%d.bin 0 1 1"])
def test_resuming_depends_on_every_data_file(files):
    os.mkdir("data")
    depth = 1 if files == "data/1.bin" else 2
    header = f"NDims = 3\nDimSize = 2 2 {depth}\nElementType = MET_UCHAR\nElementDataFile = {files}\n"
    Path("a.mhd").write_text(header)
    Path("data/0.bin").write_bytes(bytes(4))
    for value, expected in [(1, "done"), (None, "kept"), (2, "done")]:
        if value:
            Path("data/1.bin").write_bytes(bytes([value] * 4))
        mivox(*BATCH, "a.mhd")
        assert statuses(OUT) == [expected]


def test_resuming_depends_on_the_slices_and_not_on_their_neighbours():
    deep = series(Path("patient/study"))
    words = [*BATCH, "patient", "--out", "patient/out"]
    mivox(*words)
    (deep / "notes.txt").write_text("no slice")
    mivox(*words)
    assert statuses(Path("patient/out")) == ["kept"]
    (deep / "im9").unlink()
    mivox(*words)
    assert statuses(Path("patient/out")) == ["done"]


def test_the_table_keeps_earlier_rows_and_warnings():
    mivox(*BATCH, scan("a.npy", np.nan), scan("b.npy"), scan("c.npy"))
    os.remove("out/c.npy")
    mivox(*BATCH, "a.npy")
    assert [(row["input"], "NaN" in row["message"]) for row in summary(OUT)] == [
        ("a.npy", True),
        ("b.npy", False),
    ]
    mivox(*BATCH, scan("d.npy"), "--steps", "add:with=1")
    assert statuses(OUT) == ["done", "kept", "kept"]
    assert "other settings" in summary(OUT)[1]["message"] and "NaN" in summary(OUT)[1]["message"]


def test_a_cohort_is_built_up_in_several_runs():
    for eye in ("left", "right"):
        mivox("phantom", "retina", f"{eye}.nii", "--size", "64x240x3")
        mivox("oct", "--out", OUT, f"{eye}.nii", *EYE, "--eye", eye)
    with open("out/cohort.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["output"], row["eye"]) for row in rows] == [("right", "right"), ("left", "left")]
    assert rows[0]["total_mean"] == rows[1]["total_mean"] != ""


def test_an_edited_table_is_the_users():
    mivox(*BATCH, scan("a.npy"))
    with open("out/summary.csv", "a") as file:
        file.write("checked by me\n")
    before = contents(OUT)
    refused(*BATCH, "a.npy", scan("b.npy"), saying=["summary.csv", "--overwrite"])
    assert contents(OUT) == before


@pytest.mark.parametrize(
    "name", ["two\nlines.npy", "back\\n.npy", ' "quoted", .npy', ".hidden.npy", "...npy", "\udce9.npy"]
)
def test_odd_names_resume(name):
    scan(name)
    for expected in (b",done,", b",kept,"):
        mivox(*BATCH, name)
        assert expected in Path("out/summary.csv").read_bytes()
    assert set(os.listdir(OUT)) == {name, "summary.csv", ".mivox-batch"}


@pytest.mark.parametrize(
    "name", ["...npy", "..npy", ".npy", ".mivox-batch.npy", "cohort.csv.npy", "gone/..", "/"]
)
def test_no_name_leads_out_of_the_folder(name):
    if name.endswith(".npy"):
        scan(name)
    refused("oct", "--out", OUT, name, "--overwrite", status=2)
    assert not OUT.exists()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("side", "steps"), [(256, "gaussian:sigma=1"), (32, "pad:width=112 gaussian:sigma=1")]
)
def test_files_that_fit_one_by_one_fit_a_batch(side, steps):
    """The second grows beyond what its header suggests, and so needs the retry."""
    np.save("zeros.npy", np.zeros((side,) * 3, "u1"))
    names = [f"{number}.nii.gz" for number in range(6)]
    for name in names:
        mivox("convert", "zeros.npy", name)
    mivox(
        *BATCH,
        *names,
        "--steps",
        steps,
        "--threads",
        2,
        "--jobs",
        6,
        **limited(resource.RLIMIT_AS, 230 << 20),
    )
    assert set(statuses(OUT)) == {"done"}


@pytest.mark.unsanitized
def test_ranks_keep_the_same_rules():
    names = [scan(f"{number}.npy", np.nan) for number in range(6)]
    OUT.mkdir()
    Path("out/5.npy").write_text("mine")
    refusal = mpirun(*map(str, BATCH), *names)
    assert refusal.returncode == 1 and "--overwrite" in refusal.stderr and os.listdir(OUT) == ["5.npy"]
    assert mpirun(*map(str, BATCH), *names, "--overwrite").returncode == 0
    assert all("NaN" in row["message"] for row in summary(OUT))
    mivox(*BATCH, *names)
    assert set(statuses(OUT)) == {"kept"}


def fnv(data, state=0xCBF29CE484222325):
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def stamp_1(path):
    def of(file, name):
        found = file.stat()
        return fnv(
            name.encode() + b"\0" + struct.pack("3q", found.st_size, *divmod(found.st_mtime_ns, 10**9))
        )

    if path.is_dir():
        return (1 + sum(of(inner, inner.name) for inner in path.iterdir() if inner.name[0] != ".")) % 2**64
    return sum(of(part, "") for part in {path, path.with_suffix(".raw")} if part.exists()) % 2**64


def leave_as_version_1(settings, table="summary.csv"):
    """Replaces a finished batch's records by those that version 0.1.0 wrote."""
    shutil.rmtree(OUT / ".mivox-batch")
    (OUT / ".mivox-batch").mkdir()
    for record in OUT.glob("*/.mivox-results"):
        record.unlink()
    with open(OUT / table, newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[4] = ""
        source, output = Path(row[0]), OUT / row[1]
        stamps = settings, fnv(os.fsencode(source.resolve()) + b"\0", stamp_1(source)), stamp_1(output)
        line = "mivox-batch 1 done " + " ".join(f"{stamp:016x}" for stamp in stamps)
        (OUT / ".mivox-batch" / row[1]).write_text(f"{line}\n{','.join(row[3:])}")
    (OUT / table).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


@pytest.mark.parametrize("steps", SETTINGS)
def test_records_of_version_1_resume(steps):
    scan("m.npy")
    mivox("convert", scan("same.npy"), "pair.mhd")
    names = ["same.npy", scan("renewed.npy"), scan("corrected.npy"), "pair.mhd"]
    mivox(*BATCH, "--steps", steps, *names, scan("absent.npy"))
    leave_as_version_1(SETTINGS[steps])
    os.utime(scan("renewed.npy", 2), (1, 1))
    os.utime(scan("out/corrected.npy", 7), (1, 1))
    refused(*BATCH, "--steps", steps, scan("other/same.npy"), saying="--overwrite")
    assert "corrected.npy was changed" in mivox(*BATCH, "--steps", steps, *names).stderr
    assert statuses(OUT) == ["kept", "done", "kept", "kept", "kept"]
    mivox(*BATCH, "--steps", "add:with=1", *names)
    assert statuses(OUT) == ["done", "done", "kept", "done", "kept"]
    assert [np.load(OUT / name).max() for name in names[:3]] == [2, 3, 7]


def test_a_record_of_version_1_does_not_hide_deep_changes():
    deep = series(Path("patient/study"))
    mivox(*BATCH, "patient")
    leave_as_version_1(SETTINGS["median:radius=1"])
    mivox(*BATCH, "patient")
    assert statuses(OUT) == ["kept"]
    (deep / "im9").unlink()
    mivox(*BATCH, "patient")
    assert statuses(OUT) == ["done"]


def test_a_cohort_of_version_1_keeps_its_rows_and_the_users_files():
    mivox("phantom", "retina", "a.nii", "--size", "64x240x3")
    shutil.copy("a.nii", "b.nii")
    mivox("oct", "--out", OUT, "a.nii", "b.nii", *EYE)
    Path("out/a/notes.txt").write_text("mine")
    leave_as_version_1(0x2749F267853F7A16, "cohort.csv")
    earlier = Path("out/cohort.csv").read_text().splitlines()[2]
    mivox("oct", "--out", OUT, "a.nii", *EYE, "--pattern", "radial")
    assert Path("out/cohort.csv").read_text().splitlines()[2] == earlier.replace("done", "kept")
    assert Path("out/a/notes.txt").exists() and not Path("out/a/etdrs.csv").exists()
