"""No run costs the user a file: each rule of docs/files.md, on each command that writes."""

import fcntl
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import MIVOX, mivox, refused, run
from writers import (
    AIRWAY,
    BATCHES,
    EYE,
    MEDIUM,
    SPHERE,
    WRITERS,
    contents,
    edit_unnoticeably,
    limited,
    make_inputs,
)

OUT = Path("out")
TABLES = ("summary.csv", "cohort.csv")
APPLICATIONS = ["oct", "forward", "simulate", "reconstruct", "track", "procedure"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    make_inputs(folder)
    return folder


@pytest.fixture(autouse=True)
def among_inputs(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    OUT.mkdir()


def each(names=WRITERS):
    return pytest.mark.parametrize("name", sorted(names))


def result_of(name):
    path = OUT / WRITERS[name].result
    path.parent.mkdir(exist_ok=True)
    return path


def again(name):
    return [*WRITERS[name].words, *WRITERS[name].other]


def assert_refused_untouched(*words, **expected):
    before = contents(Path())
    refused(*words, **expected)
    assert contents(Path()) == before


@each(name for name in WRITERS if WRITERS[name].source)
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced(name, link):
    link(Path(WRITERS[name].source).resolve(), result_of(name))
    status = 2 if name == "batch" else 1
    before = Path(WRITERS[name].source).read_bytes()
    result = run(*WRITERS[name].words, "--overwrite")
    assert result.returncode == status and "is an input" in result.stderr
    assert Path(WRITERS[name].source).read_bytes() == before and len(contents(OUT)) <= 1 + 2 * (
        name == "cohort"
    )


@each(name for name in WRITERS if WRITERS[name].unnamed)
def test_a_stranger_is_replaced_only_with_overwrite(name):
    result_of(name).write_text("mine")
    refused(*WRITERS[name].words, saying="" if name == "cohort" else [WRITERS[name].result, "--overwrite"])
    assert contents(OUT, but=TABLES) == {WRITERS[name].result: b"mine"}
    mivox(*WRITERS[name].words, "--overwrite")
    assert result_of(name).read_bytes() != b"mine"


@each()
def test_a_run_replaces_its_own_results_and_keeps_permissions_and_links(name):
    mivox(*WRITERS[name].words)
    moved = Path("moved")
    before = result_of(name).read_bytes()
    if name not in ("filter", "phantom"):  # a header may not name data outside its folder
        result_of(name).rename(moved)
        result_of(name).symlink_to(moved.resolve())
    results = [path for path in OUT.rglob("[a-z]*") if path.is_file()]
    for path in results:
        path.chmod(0o600)
    mivox(*again(name))
    assert result_of(name).read_bytes() != before and result_of(name).is_symlink() == moved.exists()
    assert {path.stat().st_mode & 0o777 for path in results} == {0o600}
    assert not list(Path().rglob("*.part"))


@each()
def test_a_dangling_link_is_followed(name):
    result_of(name).symlink_to("elsewhere")
    mivox(*WRITERS[name].words)
    assert result_of(name).is_symlink() and result_of(name).with_name("elsewhere").stat().st_size


@each(APPLICATIONS)
def test_a_changed_result_is_the_users(name):
    mivox(*WRITERS[name].words)
    edit_unnoticeably(result_of(name))
    assert_refused_untouched(*again(name), saying=[WRITERS[name].result, "was changed", "--overwrite"])


@each(BATCHES)
@pytest.mark.parametrize("flags", [[], ["--redo"]])
def test_a_batch_keeps_a_changed_result(name, flags):
    mivox(*WRITERS[name].words)
    edit_unnoticeably(result_of(name))
    before = contents(OUT, but=TABLES)
    assert "--overwrite" in mivox(*again(name), *flags).stderr
    assert contents(OUT, but=TABLES) == before
    assert ",kept," in next(OUT.glob("*.csv")).read_text()
    mivox(*WRITERS[name].words, "--overwrite")
    assert result_of(name).read_bytes() != before[WRITERS[name].result]


@each()
def test_a_write_protected_file_stays(name):
    mivox(*WRITERS[name].words)
    result_of(name).chmod(0o444)
    before = contents(OUT, but=TABLES)
    refused(*again(name), "--overwrite")
    assert contents(OUT, but=TABLES) == before


@each()
def test_a_full_disk_leaves_the_earlier_results(name):
    mivox(*WRITERS[name].words)
    before = contents(OUT, but=TABLES)
    refused(*again(name), **limited(resource.RLIMIT_FSIZE, max(map(len, before.values())) // 2))
    assert contents(OUT, but=TABLES) == before
    mivox(*again(name))


@each(APPLICATIONS)
def test_a_failed_first_run_leaves_no_folder(name):
    OUT.rmdir()
    refused(*WRITERS[name].words, **limited(resource.RLIMIT_FSIZE, 1000))
    assert not OUT.exists()


@each()
def test_leftovers_are_cleared_but_not_a_living_runs(name):
    folder = result_of(name).parent
    for leftover in ["dead-0", "dead-1", "half-3", "alive-0", "alive-1"]:
        (folder / f".mivox-{leftover}.part").write_text("unfinished")
    with open(folder / ".mivox-alive-0.part") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        mivox(*WRITERS[name].words)
    assert sorted(path.name for path in folder.glob("*.part")) == [
        ".mivox-alive-0.part",
        ".mivox-alive-1.part",
    ]


@pytest.mark.unsanitized
@each()
@pytest.mark.parametrize("moment", ["writing", "renaming"])
def test_a_kill_leaves_one_runs_results(name, moment):
    mivox(*WRITERS[name].words)
    results = [path for path in OUT.rglob("[a-z]*") if path.is_file() and path.name not in TABLES]
    results = {path: path.stat().st_ino for path in results if ".mivox-batch" not in path.parts}
    for number, path in enumerate(results):
        os.link(path, f"held{number}")  # so that no new file gets its inode

    def replaced():
        return {path.stat().st_ino != inode for path, inode in results.items()}

    def begun():
        return any(entry.endswith(".part") for entry in os.listdir(result_of(name).parent))

    with subprocess.Popen(
        [MIVOX, *map(str, again(name))], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not (begun() if moment == "writing" else True in replaced()):
            pass
        process.kill()
        process.communicate()
    assert len(replaced()) == 1
    mivox(*again(name))
    assert replaced() == {True} and not list(OUT.rglob("*.part"))


@pytest.mark.parametrize(
    "words",
    [
        "filter head.nii m.nii multiply:with=m.nii",
        "filter head.nii m.npy convolve:kernel=m.npy",
        "filter head.nii out/a.nii otsu --profile head.nii",
        "filter head.nii head.nii otsu --profile k.txt convolve:kernel=k.txt",
        "filter m.raw m.mhd otsu --size 16x16x16 --type i16",
        "filter m.mhd m.nhdr otsu",
        "convert m.mhd m.raw",
        "convert m.hdr m.img",
        "convert slices slices/1.png",
        "view slices/1.png slices/1.png",
        "view slices/0.png slices/1.png --compare slices/1.png",
        "batch --out out --steps otsu --list out/summary.csv",
        "batch --out . --steps multiply:with=m.nii --format .nii m.hdr",
        "batch --out . --steps otsu --format .raw sub/m.nii renamed.mhd",
    ],
)
def test_however_an_input_is_named(words):
    for folder in ("slices", "sub"):
        os.mkdir(folder)
    for path in ("m.nii", "m.mhd", "m.hdr", "sub/m.nii"):
        mivox("convert", "head.nii", path)
    for number in range(2):
        mivox("phantom", "head", f"slices/{number}.png", "--size", "16x16")
    np.save("m.npy", np.ones((3, 3, 3)))
    shutil.copy("m.mhd", "renamed.mhd")
    Path("k.txt").write_text("2")
    Path("out/summary.csv").write_text("head.nii\n")
    status = 2 if words.startswith("batch") else 1
    assert_refused_untouched(*words.split(), "--overwrite", status=status, saying="is an input")


@pytest.mark.parametrize("name", ["a.npy", "a.mhd", "a.nhdr", "a.hdr", "a.img"])
def test_filter_and_convert_work_in_place(name):
    mivox("convert", "head.nii", "before.npy")
    mivox("convert", "head.nii", name)
    mivox("filter", name, f"out/../{name}", "add:with=1")
    mivox("convert", name, name)
    mivox("convert", name, "after.npy")
    assert np.array_equal(np.load("after.npy"), np.load("before.npy") + 1)


@pytest.mark.parametrize(("name", "data"), [("a.mhd", "a.zraw"), ("a.nhdr", "a.raw.gz"), ("A.HDR", "A.IMG")])
def test_a_data_file_belongs_only_to_the_header_that_names_it(name, data):
    words = ["convert", "head.nii", name, "--compression", 1]
    mivox(*words)
    mivox(*words)
    os.remove(name)
    assert_refused_untouched(*words, saying=[data, "--overwrite"])


def test_overwrite_takes_the_data_file_of_another_header():
    mivox("convert", "head.nii", "a.mhd")
    shutil.copy("a.raw", "before.raw")
    mivox("filter", "head.nii", "a.nhdr", "add:with=1", "--overwrite")
    assert Path("a.raw").read_bytes() != Path("before.raw").read_bytes()
    assert_refused_untouched("convert", "head.nii", "a.nhdr", saying=["a.mhd", "--overwrite"])


@pytest.mark.parametrize("name", ["sources.csv", "fluence.nii.gz"])
def test_a_refusal_comes_before_the_work(name):
    (OUT / name).write_text("mine")
    # The task would stop at the number of gates, had it begun.
    refused("fdot", "forward", "out", *MEDIUM, "--fields", "--gates", "many", saying=[name, "--overwrite"])


def test_a_picture_beside_dicom_slices_is_no_input():
    from test_format_dicom import series

    folder = series(Path())
    for _ in range(2):
        mivox("view", folder, folder / "preview.png")
        mivox("convert", folder, folder / "volume.nii")


def test_two_outputs_cannot_be_one_file():
    os.symlink("a.nii", "link.json")
    for profile in ("a.nii", "./a.nii", "link.json"):
        assert_refused_untouched(
            "filter", "head.nii", "a.nii", "otsu", "--profile", profile, status=2, saying="two"
        )
    assert_refused_untouched("phantom", "retina", "a.mhd", "--truth", "a.nhdr", status=2, saying="a.raw")


def test_only_its_own_stale_results_are_removed():
    mivox("oct", "eye.nii", "out", *EYE)
    Path("out/etdrs.csv").write_text("corrected")
    Path("out/scanner_layers.csv").write_text("mine")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    mivox("oct", "eye.nii", "copy", *EYE, "--pattern", "radial")
    assert Path("copy/etdrs.csv").read_text() == "corrected" and Path("copy/scanner_layers.csv").exists()
    assert not Path("copy/etdrs_volumes.csv").exists()


def test_tasks_share_a_folder():
    mivox("fdot", "forward", "out", *MEDIUM, "--fields")
    mivox("fdot", "simulate", "out", *MEDIUM, *SPHERE)
    for _ in range(2):
        mivox("fdot", "reconstruct", "out", *MEDIUM, "--measurements", "out/measurements.csv")
    assert Path("out/fluence.nii.gz").exists()
    mivox("fdot", "forward", "out", *MEDIUM)
    assert not Path("out/fluence.nii.gz").exists() and Path("out/yield.nii.gz").exists()


def test_a_record_reaches_nothing_outside_its_folder():
    mivox(*WRITERS["batch"].words)
    shutil.copy2("out/head.nii", "outside.nii")
    record = Path("out/.mivox-batch/head.nii")
    record.write_text(
        record.read_text() + record.read_text().splitlines()[-1].replace("head", "../outside") + "\n"
    )
    mivox(*again("batch"))
    assert Path("outside.nii").exists()


@each(APPLICATIONS)
def test_results_without_a_record_are_recognised_by_their_times(name):
    """Version 0.1.0 wrote these files in the same order, and no record."""
    mivox(*WRITERS[name].words)
    os.remove("out/.mivox-results")
    for path in OUT.iterdir():
        path_stat = path.stat()
        if path.name == "report.html":
            start, _, rest = path.read_text().partition("Made by mivox ")
            path.write_text(f"{start}Made by mivox 0.1.0. For{rest.partition('. For')[2]}")
            os.utime(path, ns=(path_stat.st_mtime_ns,) * 2)
    written = result_of(name).stat().st_mtime_ns
    if name == "track":  # which came after the track
        os.utime("out/branches.csv", ns=(written, written))
    for hours in (1, -1):  # edited since, or there before
        os.utime(result_of(name), ns=(written + hours * 3600 * 10**9,) * 2)
        assert_refused_untouched(*again(name), saying="--overwrite")
    os.utime(result_of(name), ns=(written, written))
    mivox(*again(name))


def test_a_live_track_survives_a_kill():
    mivox(*WRITERS["track"].words)
    words = ["track", "out", *AIRWAY, "--poses", "-"]
    assert_refused_untouched(*words, input="no poses\n")
    lines = Path("case/poses.csv").read_text().splitlines(True)[:30]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([MIVOX, *map(str, words)], **pipes) as process:
        process.stdin.writelines(lines)
        process.stdin.flush()
        answers = [process.stdout.readline() for _ in lines]
        process.send_signal(signal.SIGKILL)
    assert Path("out/track.csv").read_text() == "".join(answers)
    assert not Path("out/report.html").exists()
    with open("out/track.csv") as own:
        assert_refused_untouched(*words, stdin=own, saying="is an input")
    mivox(*words, input="".join(lines))
    mivox(*WRITERS["track"].words)


def test_a_file_that_appears_during_the_run_is_spared():
    os.mkfifo("slow.nii")
    with subprocess.Popen(
        [MIVOX, "oct", "slow.nii", "out", *EYE], stderr=subprocess.PIPE, text=True
    ) as process:
        with open("slow.nii", "wb") as pipe:  # which waits until the outputs are declared
            Path("out/layers.csv").write_text("mine")
            pipe.write(Path("eye.nii").read_bytes())
        assert "--overwrite" in process.communicate()[1]
    assert contents(OUT) == {"layers.csv": b"mine"}
