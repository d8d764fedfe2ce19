"""The bronchoscope filter: its accuracy, its streams, and what it rides through."""

import os
import signal
import subprocess

import numpy as np
import pytest
from browser import open_report
from procedures import against_snapping, errors, positions, save_table, simulate, table, track
from support import MIVOX, refused


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("case"), "--seconds", 30, "--seed", 101)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("short"), "--seconds", 3, "--seed", 102)


def track_rows(folder, case, rows, *flags, **options):
    poses = save_table(folder / "poses.csv", rows.dtype.names, rows.tolist())
    return track(folder / "out", case / "centreline.csv", poses, *flags, **options)


@pytest.mark.unsanitized
def test_it_beats_the_nearest_point_and_knows_its_error(tmp_path):
    ratios = []
    for seed, speed, generations in [(201, 20, 6), (202, 40, 8), (203, 40, 6), (204, 30, 7)]:
        case = simulate(tmp_path / str(seed), "--seed", seed, "--speed", speed, "--generations", generations)
        result = track(case, case / "centreline.csv", case / "poses.csv", particles=1024)
        ratios.append(against_snapping(result.tips, case))
        error = errors(result.tips, case)
        assert np.mean(error < 2 * result.spread) > 0.85
        assert 0.5 < np.sqrt(np.mean(error**2) / np.mean(result.spread**2)) < 2
    assert np.max(ratios) < 0.7 and (np.mean(ratios, axis=0) < [0.45, 0.5]).all()


@pytest.mark.unsanitized
def test_kernels_agree_with_the_cpu(tmp_path, case, gpu):
    files = case / "centreline.csv", case / "poses.csv"
    cpu, other = (track(tmp_path / name, *files, device=name, particles=500) for name in ["cpu", gpu])
    apart = np.linalg.norm(cpu.tips - other.tips, axis=1)
    # Rounding sooner or later resamples another particle, and then the runs are as two seeds.
    assert apart[:5].max() < 0.01 and apart.mean() < 0.7
    assert against_snapping(other.tips, case).max() < 0.7


def test_a_seed_repeats_a_run(tmp_path, short, device):
    files = short / "centreline.csv", short / "poses.csv"
    one, again, other = (
        track(tmp_path, *files, "--seed", seed, "--threads", threads, device=device, particles=700).tips
        for seed, threads in [(3, 1), (3, 3), (4, 1)]
    )
    assert np.array_equal(one, again) and not np.array_equal(one, other)


def test_each_line_is_answered_before_the_next_and_as_from_a_file(tmp_path, short):
    track(tmp_path / "file", short / "centreline.csv", short / "poses.csv")
    expected = (tmp_path / "file" / "track.csv").read_text()
    command = [MIVOX, "track", tmp_path / "live", "--airway", short / "centreline.csv", "--poses", "-"]
    command += ["--particles", "256", "--device", "cpu"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line, answer in zip((short / "poses.csv").open(), expected.splitlines(True), strict=True):
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline() == answer
    assert process.returncode == 0 and (tmp_path / "live" / "track.csv").read_text() == expected
    assert expected.startswith("time,x,y,z,branch,spread_mm,dx,dy,dz\n")


def test_a_stream_that_fails_keeps_what_was_tracked(tmp_path, short):
    lines = (short / "poses.csv").read_text().splitlines(True)
    arguments = ["track", tmp_path, "--airway", short / "centreline.csv", "--poses", "-", "--particles", 64]
    refused(*arguments, input="".join([*lines[:50], lines[3]]), saying=["line 51", "backwards"])
    assert len(table(tmp_path / "track.csv")) == 49


def test_invalid_lines_of_a_stream_are_answered(tmp_path, short):
    lines = (short / "poses.csv").read_text().splitlines()[:9]
    lines += ["0.2,inf,0,0,1,0,0,0", "0.3,MISSING", ",".join(["nan"] * 8), ",,,,,,,"]
    result = track(tmp_path, short / "centreline.csv", "-", input="\n".join(lines))
    assert len(result.stdout.splitlines()) == len(lines) and np.isfinite(result.tips).all()


@pytest.mark.parametrize("ending", ["closed pipe", signal.SIGINT, signal.SIGHUP])
def test_a_stream_that_is_cut_short_keeps_its_files(tmp_path, short, ending):
    lines = (short / "poses.csv").read_text().splitlines(True)
    command = [
        MIVOX,
        "track",
        tmp_path,
        "--airway",
        short / "centreline.csv",
        "--poses",
        "-",
        "--device",
        "cpu",
    ]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=heed_signals, **options) as process:
        process.stdin.writelines(lines[:5])
        process.stdin.flush()
        assert all(process.stdout.readline() for _ in range(5))
        if ending == "closed pipe":
            process.stdout.close()
            process.stdin.write(lines[5])
            process.stdin.flush()
        else:
            process.send_signal(ending)
        assert process.wait(60) != 0
    assert len(table(tmp_path / "track.csv")) >= 4 and (tmp_path / "report.html").exists()


def heed_signals():
    """The tests may run under nohup."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.mark.unsanitized
def test_memory_stays_flat_over_an_hour(tmp_path):
    case = simulate(tmp_path, "--seconds", 3600, "--generations", 2)
    lines = (case / "poses.csv").read_text().splitlines(True)[::4]
    command = [MIVOX, "track", tmp_path, "--airway", case / "centreline.csv", "--poses", "-"]
    command += ["--particles", "16", "--device", "cpu"]
    resident = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for first in range(0, len(lines), 500):
            process.stdin.writelines(lines[first : first + 500])
            process.stdin.flush()
            assert all(process.stdout.readline() for _ in lines[first : first + 500])
            with open(f"/proc/{process.pid}/statm") as pages:
                resident.append(int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    assert process.returncode == 0 and resident[-1] - resident[len(resident) // 3] < 100_000


def test_dropouts_glitches_and_uneven_rates_are_ridden_through(tmp_path, case):
    random, rows = np.random.default_rng(1), table(case / "poses.csv")
    steady = errors(track_rows(tmp_path, case, rows).tips, case)
    rows["x"][:3] = rows["x"][600:630] = np.nan
    rows["y"][100::97] += 60
    for name in ["qw", "qx", "qy", "qz"]:
        rows[name][700:740] = 0
    kept = random.random(len(rows)) < 0.6
    kept[:4] = True
    result = track_rows(tmp_path, case, rows[kept])
    assert np.isnan(result.tips[:3]).all() and np.isfinite(result.tips[3:]).all() and not result.stderr
    error = np.linalg.norm(result.tips - positions(case / "truth.csv")[kept], axis=1)
    assert np.nanmean(error) < steady.mean() + 1
    dropout = np.flatnonzero(np.isnan(rows["x"][kept]) & (abs(rows["time"][kept] - 15.4) < 0.5))
    assert result.spread[dropout[-1]] > result.spread[dropout[0] - 1]


@pytest.mark.parametrize("trouble", ["far away", "long gap", "in the lung"])
def test_a_lost_filter_says_so_and_recovers(tmp_path, case, trouble):
    rows, during = table(case / "poses.csv"), slice(400, 700)
    rows["y"][during] += {"far away": 300, "long gap": np.nan, "in the lung": 32}[trouble]
    result = track_rows(tmp_path, case, rows, particles=1024)
    assert "the filter is lost" in result.stderr and "found the tip again" in result.stderr
    error = errors(result.tips, case)
    # A shift within the lung is taken for a new registration, and the tip is then found while it lasts.
    assert result.spread[650] > 8 or (trouble == "in the lung" and error[600:700].mean() < 3)
    assert error[950:].mean() < 4


@pytest.mark.parametrize(
    ("scale", "shift", "advice"),
    [((-1, -1, 1), 0, "RAS and LPS"), ((0.1,) * 3, 0, "centimetres"), ((1,) * 3, 150, "register")],
)
def test_poses_far_from_the_airway_get_advice(tmp_path, short, scale, shift, advice):
    rows = table(short / "poses.csv")
    for axis, factor in zip("xyz", scale, strict=True):
        rows[axis] = rows[axis] * factor + shift
    if shift:
        assert track_rows(tmp_path, short, rows).stderr.count(advice) == 1
        assert advice in (tmp_path / "out" / "report.html").read_text()
    else:  # a slip that the advice mends is refused
        poses = save_table(tmp_path / "poses.csv", rows.dtype.names, rows.tolist())
        flags = "--airway", short / "centreline.csv", "--poses", poses, "--particles", 64
        refused("track", tmp_path / "out", *flags, saying=advice)


@pytest.mark.unsanitized
def test_a_ct_taken_breathing_out(tmp_path, case):
    rows, truth = table(case / "poses.csv"), positions(case / "truth.csv")
    for column, axis in enumerate("xyz"):
        rows[axis] = 2 * truth[:, column] - rows[axis]
    told, untold = (
        errors(track_rows(tmp_path, case, rows, *flags, particles=1024).tips, case).mean()
        for flags in [["--ct-phase", "expiration"], []]
    )
    assert told < 3 and told < 0.8 * untold


def test_time_running_backwards_is_named_and_writes_nothing(tmp_path, short):
    rows = table(short / "poses.csv")
    rows["time"][40] = 0.5
    poses = save_table(tmp_path / "poses.csv", rows.dtype.names, rows.tolist())
    arguments = ["track", tmp_path / "out", "--airway", short / "centreline.csv", "--poses", poses]
    refused(*arguments, "--particles", 64, saying=["line 42", "backwards"])
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.unsanitized
def test_the_report_opens_and_names_stay_text(tmp_path, case):
    poses = tmp_path / "<q>poses.csv"
    poses.write_text((case / "poses.csv").read_text())
    track(tmp_path, case / "centreline.csv", poses)
    with open_report(tmp_path / "report.html") as page:
        assert page.count("figure") == 6 and page.count("q") == 0
        assert all(text in page.text() for text in ["<q>poses.csv", "From the front", "only from simulation"])


@pytest.mark.unsanitized
def test_procedures_from_another_simulator(tmp_path, test_data):
    cases = sorted(truth.parent for truth in test_data.glob("track/*/truth.csv"))
    runs = [track(tmp_path, c / "centreline.csv", c / "poses.csv", particles=1024) for c in cases]
    ratios = [against_snapping(run.tips, case) for run, case in zip(runs, cases, strict=True)]
    assert np.max(ratios) < 0.7 and (np.mean(ratios, axis=0) < [0.45, 0.5]).all()
