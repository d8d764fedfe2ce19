"""Tracking with a poor registration or none, towards a target, and over OpenIGTLink on loopback."""

import contextlib
import csv
import itertools
import socket
import struct
import subprocess
import time

import numpy as np
import pyigtl
import pytest
from procedures import errors, positions, save_table, simulate, table, track
from scipy.spatial.transform import Rotation
from support import MIVOX, refused


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("case"), "--seconds", 60, "--seed", 301, "--speed", 40)


def matrix_of(degrees, shift, about=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.add(shift, about) - matrix[:3, :3] @ about
    return matrix


def apart(matrix, points):
    return np.linalg.norm(points @ matrix[:3, :3].T + matrix[:3, 3] - points, axis=1).mean()


@pytest.mark.unsanitized
def test_a_poor_registration_is_found_and_the_spread_stays_honest(tmp_path, case):
    truth = positions(case / "truth.csv")
    np.savetxt(tmp_path / "off.txt", matrix_of([2, -2, 1], [6, -5, 6], truth.mean(0)))
    result = track(
        tmp_path / "out",
        case / "centreline.csv",
        case / "poses.csv",
        "--matrix",
        tmp_path / "off.txt",
        particles=2048,
    )
    error = errors(result.tips, case)
    assert error[len(error) // 2 :].mean() < 2.5 and np.mean(error < 2 * result.spread) > 0.85
    assert error[0] < 3 * result.spread[0]
    assert (
        apart(np.loadtxt(tmp_path / "out/registration.txt"), truth) < 5
    )  # the simulator has an error of its own
    assert "the registration is off by" in result.stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("shift", [10, -10])
def test_the_spread_allows_for_an_offset_along_the_trachea(tmp_path, case, shift):
    np.savetxt(tmp_path / "off.txt", matrix_of([0, 0, 0], [0, 0, shift]))
    result = track(
        tmp_path / "out", case / "centreline.csv", case / "poses.csv", "--matrix", tmp_path / "off.txt"
    )
    covered = errors(result.tips, case) < 2 * result.spread
    assert covered[:160].mean() > 0.8 and covered.mean() > 0.85 and result.spread[-400:].mean() < 2.5


@pytest.mark.unsanitized
def test_a_good_registration_is_not_taken_for_a_poor_one(tmp_path):
    """Along the trachea an offset cannot show, so whatever is made of it there must stay open to review."""
    worst = []
    for seed in range(6):
        start = simulate(tmp_path / f"case{seed}", "--seconds", 12, "--seed", 310 + seed, "--generations", 3)
        tips = [
            track(tmp_path / "out", start / "centreline.csv", start / "poses.csv", "--seed", own).tips
            for own in range(3)
        ]
        worst.append(max(errors(own, start).mean() for own in tips))
    assert np.mean(worst) < 2.65


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("turn", "saying"), [((180, 0, 0), "backwards"), ((0, 90, 0), "positions"), (None, "positions")]
)
def test_a_sensor_that_does_not_point_along_the_bronchoscope(tmp_path, case, turn, saying):
    rows = table(case / "poses.csv")
    seen = np.isfinite(rows["x"])
    own = Rotation.from_quat(np.column_stack([rows[part][seen] for part in ("qx", "qy", "qz", "qw")]))
    turned = own * Rotation.from_rotvec(turn, degrees=True) if turn else Rotation.identity(len(own))
    for part, values in zip(("qx", "qy", "qz", "qw"), turned.as_quat().T, strict=True):
        rows[part][seen] = values
    poses = save_table(tmp_path / "poses.csv", rows.dtype.names, rows.tolist())
    result = track(tmp_path / "out", case / "centreline.csv", poses)
    error, written = errors(result.tips, case), table(tmp_path / "out/track.csv")
    assert error.mean() < 2 and np.mean(error < 2 * result.spread) > 0.9
    ways = np.column_stack([written[f"d{axis}"][seen] for axis in "xyz"])
    assert np.mean(np.sum(ways * own.apply([0, 0, 1]), axis=1)) > 0.85
    assert saying in result.stderr and saying in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("clock", [np.floor, lambda seconds: 40 * seconds, lambda seconds: 1000 * seconds])
def test_times_that_cannot_be_a_trackers_seconds_earn_a_warning(tmp_path, case, clock):
    rows = table(case / "poses.csv")[:480]
    rows["time"] = clock(rows["time"])
    poses = save_table(tmp_path / "poses.csv", rows.dtype.names, rows.tolist())
    assert "--rate" in track(tmp_path / "out", case / "centreline.csv", poses, particles=16).stderr
    assert "--rate" in (tmp_path / "out/report.html").read_text()


def test_the_branch_stays_where_a_wider_airway_touches_it(tmp_path):
    nodes = [(0, -1, 0, 0, 60, 6), (1, 0, 0, 0, 0, 6), (2, 1, 0, 0, -80, 6), (3, 1, 25, 0, -20, 2)]
    nodes += [(4, 3, 3, 0, -45, 2), (5, 4, 3, 0, -70, 2)]
    airway = save_table(tmp_path / "tree.csv", ["id", "parent", *"xyz", "radius"], nodes)
    corners = np.array([(0, 0, 20), *(nodes[k][2:5] for k in (1, 3, 4, 5))]) + np.array([0, 0, 1.2])
    way = np.concatenate([np.linspace(a, b, 100) for a, b in itertools.pairwise(corners)])
    poses = save_table(tmp_path / "poses.csv", ["time", *"xyz"], np.c_[np.arange(len(way)) / 40, way])
    track(tmp_path / "out", airway, poses)
    written = table(tmp_path / "out/track.csv")
    assert set(written["branch"][170:]) == {2}


def test_a_survey_gives_the_registration_with_no_matrix(tmp_path, case):
    nodes = table(case / "centreline.csv")
    places, parents = positions(case / "centreline.csv"), nodes["parent"].astype(int)
    random, path = np.random.default_rng(0), []
    for end in np.argmin(places[:, 0]), np.argmax(places[:, 0]), np.argmin(places[:, 2]):
        route = [end]
        while parents[route[-1]] >= 0:
            route.append(parents[route[-1]])
        path += route[::-1] + route
    to_tracker = matrix_of([100, -70, 40], [300, -200, 900])
    breathed = places[path] + [0, 0, 8] * random.random((len(path), 1)) + random.normal(0, 1, (len(path), 3))
    rows = np.c_[np.arange(len(path)) / 10, breathed @ to_tracker[:3, :3].T + to_tracker[:3, 3]]
    survey, start = (
        save_table(tmp_path / name, ["time", *"xyz"], part)
        for name, part in [("survey.csv", rows), ("start.csv", rows[:60])]
    )
    track(tmp_path / "out", case / "centreline.csv", start, "--survey", survey)
    assert apart(np.loadtxt(tmp_path / "out/registration.txt") @ to_tracker, places) < 6
    refused(
        "track",
        tmp_path / "no",
        "--airway",
        case / "centreline.csv",
        "--poses",
        start,
        "--survey",
        start,
        saying="both lungs",
    )


def test_the_way_to_a_target_in_a_centreline_without_radii(tmp_path):
    points = [(0, 0, 60), (0, 0, 0), (-40, 0, -40), (40, 0, -40)]
    (tmp_path / "tree.vtk").write_text(
        "# vtk DataFile Version 3.0\ntree\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n"
        + "".join(f"{x} {y} {z}\n" for x, y, z in points)
        + "LINES 3 9\n2 2 1\n2 1 0\n2 1 3\n"
    )
    share = np.linspace(0, 1, 150)[:, None]
    way = np.r_[np.outer(50 * (1 - share), [0, 0, 1]), share * [-30, 0, -30]] + [0, 0, 1.2]
    poses = save_table(tmp_path / "poses.csv", ["time", *"xyz"], np.c_[np.arange(len(way)) / 25, way])
    track(tmp_path / "out", tmp_path / "tree.vtk", poses, "--target", "42,3,-41")
    rows = list(csv.DictReader((tmp_path / "out/track.csv").read_text().splitlines()))
    for row, sign in [(rows[60], 1), (rows[-1], -1)]:
        to_fork = np.hypot(float(row["x"]), float(row["z"]))
        assert float(row["turn_in_mm"]) == pytest.approx(sign * to_fork, abs=2) and row["turn"] == "left"
        assert float(row["remaining_mm"]) == pytest.approx(to_fork + 40 * 2**0.5, abs=2)
    np.testing.assert_allclose(
        [float(rows[-1][name]) for name in ("dx", "dy", "dz")], np.array([-1, 0, -1]) / 2**0.5, atol=0.01
    )
    np.testing.assert_allclose(positions(tmp_path / "out/route.csv")[[0, -1]], [points[0], points[3]])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def packed(row, version=1, name="ScopeToTracker"):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([row[part] for part in ("qx", "qy", "qz", "qw")]).as_matrix()
    matrix[:3, 3] = [row[axis] for axis in "xyz"]
    message = pyigtl.TransformMessage(matrix, 1000 + row["time"], name)
    message.header_version = version
    message.metadata = {"TransformStatus": "OK"} if version > 1 else {}
    return message.pack()


def answer_of(client):
    fields = pyigtl.MessageBase.parse_header(client.recv(58, socket.MSG_WAITALL))
    message = pyigtl.MessageBase.create_message(fields["message_type"])
    message.unpack(fields, client.recv(fields["body_size"], socket.MSG_WAITALL))
    return message.matrix


@contextlib.contextmanager
def live(folder, case, *flags):
    """The command between a server of ours and a client of ours."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        port, source = free_port(), f"igtl://127.0.0.1:{server.getsockname()[1]}"
        command = [
            "track",
            folder,
            "--airway",
            case / "centreline.csv",
            "--poses",
            source,
            "--serve",
            port,
            "--particles",
            256,
            "--device",
            "cpu",
            *flags,
        ]
        with subprocess.Popen(
            [MIVOX, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                with server.accept()[0] as link, socket.create_connection(("127.0.0.1", port)) as client:
                    yield process, server, link, client
            finally:
                process.kill()


def test_poses_come_in_and_go_out_through_damage_and_a_dropped_connection(tmp_path, case):
    rows = table(case / "poses.csv")[:60]
    rows = rows[np.isfinite(rows["x"])]
    expected = track(
        tmp_path / "file",
        case / "centreline.csv",
        save_table(tmp_path / "poses.csv", rows.dtype.names, rows.tolist()),
    )
    damaged, oversized = bytearray(packed(rows[0])), bytearray(packed(rows[0]))
    damaged[-1] ^= 1
    oversized[42:50] = struct.pack(">Q", 1 << 40)
    picture = pyigtl.ImageMessage(np.zeros((1, 200, 200), "u1"), device_name="Picture").pack()
    with live(tmp_path / "live", case, "--tool", "Scope") as (process, server, link, client):
        answers = []
        for index, row in enumerate(rows):
            if index in (20, 30, 40):
                link.sendall({20: oversized, 30: b"GET / HTTP/1.1\r\n" * 4, 40: packed(row)[:70]}[index])
                if index == 40:
                    link.close()
                link = server.accept()[0]
            link.sendall(damaged + picture + packed(rows[0], name="Reference") + packed(row, 1 + index % 2))
            answers.append(answer_of(client))
        link.close()
        process.terminate()
        assert f"{len(rows)} poses" in process.communicate()[0] and process.returncode == 0
    answers, written = np.array(answers), table(tmp_path / "live/track.csv")
    np.testing.assert_allclose(answers[:, :3, 3], positions(tmp_path / "live/track.csv"), atol=1e-3)
    np.testing.assert_allclose(
        answers[:, :3, 2], np.column_stack([written[f"d{axis}"] for axis in "xyz"]), atol=1e-3
    )
    np.testing.assert_allclose(answers[:5, :3, 3], expected.tips[:5], atol=0.05)
    assert (tmp_path / "live/report.html").exists()


def test_our_clock_stands_in_for_a_servers_that_stands_still(tmp_path, case):
    row = table(case / "poses.csv")[0]
    with live(tmp_path, case) as (process, _, link, client):
        for _ in range(3):
            link.sendall(packed(row))
            answer_of(client)
            time.sleep(0.05)
        process.terminate()
        process.communicate()
    assert np.diff(table(tmp_path / "track.csv")["time"]).min() >= 0.05


def test_two_tools_need_a_choice_and_silence_ends_a_run(tmp_path, case):
    row = table(case / "poses.csv")[0]
    with live(tmp_path / "two", case) as (process, _, link, _):
        link.sendall(packed(row) + packed(row, name="Reference"))
        assert "--tool" in process.communicate()[1] and process.returncode == 1
    with live(tmp_path / "one", case, "--timeout", 1.5) as (process, _, link, client):
        link.sendall(packed(row))
        assert np.isfinite(answer_of(client)).all()
        assert "1 poses" in process.communicate()[0] and process.returncode == 0
