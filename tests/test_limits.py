"""The command under resource limits and signals, and with windows too large to finish or fit."""

import gzip
import itertools
import os
import resource
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support import MIVOX, mivox, refused

pytestmark = pytest.mark.unsanitized


def save_noise(path, shape, dtype="f4"):
    array = (255 * np.random.default_rng(0).random(shape, "f4")).astype(dtype)
    np.save(path, array)
    return array


def limited(**megabytes):
    def apply():
        for name, amount in megabytes.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (amount << 20, amount << 20))

    return apply


@pytest.mark.parametrize("limit", ["AS", "DATA"])
def test_many_threads_leave_a_limited_address_space_to_the_voxels(tmp_path, limit):
    array = np.zeros((128, 512, 512), "u1")
    np.save(tmp_path / "in.npy", array)
    mivox("convert", "in.npy", "in.nii.gz", cwd=tmp_path)
    words = ["in.nii.gz", "out.nii.gz", "label", "add:with=1", "--device", "cpu", "--threads", 64]
    mivox("filter", *words, cwd=tmp_path, preexec_fn=limited(**{limit: 480}))


@pytest.mark.parametrize("limit", ["AS", "DATA"])
def test_a_result_beyond_the_limit_is_refused_with_the_limit(tmp_path, limit):
    save_noise(tmp_path / "in.npy", (4, 4, 4))
    words = ["in.npy", "out.npy", "pad:width=300", "--device", "cpu"]
    refused("filter", *words, saying="300 MiB", cwd=tmp_path, preexec_fn=limited(**{limit: 300}))


@pytest.mark.parametrize(
    ("step", "limit"),
    [
        ("nlm:patch=8,search=64", "hours on this image, beyond the limit of 10"),
        ("bilateral:sigma=64,range=9", "hours on this image, beyond the limit of 10"),
        ("median:radius=0x700x700", "for each thread, beyond the limit of 1 GiB"),
    ],
)
def test_a_window_too_large_is_refused_with_the_limit(tmp_path, step, limit):
    np.save(tmp_path / "in.npy", np.zeros((256, 256, 256), "i2"))
    refused("filter", "in.npy", "out.npy", step, "--device", "cpu", status=2, saying=limit, cwd=tmp_path)


def cpu_seconds(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def interrupt(folder, number, *words, after=0.3):
    """Signals the command once it has worked for so long, and gives its errors."""
    with subprocess.Popen([MIVOX, *words], cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            started = time.monotonic()
            while process.poll() is None and cpu_seconds(process) < after and time.monotonic() < started + 5:
                time.sleep(0.01)
            process.send_signal(number)
            errors = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + number, errors
    return errors


@pytest.mark.parametrize(
    ("step", "shape", "number"),
    [
        ("nlm:patch=8,search=64", (16, 32, 32), signal.SIGINT),
        ("nlm:patch=8,search=64", (16, 32, 32), signal.SIGTERM),
        ("bilateral:sigma=64,range=9", (16, 64, 64), signal.SIGINT),
        ("median:radius=63", (32, 128, 128), signal.SIGTERM),
        ("open:radius=250", (256, 256, 256), signal.SIGINT),
        ("diffuse:iterations=4096", (64, 256, 256), signal.SIGTERM),
    ],
)
def test_a_signal_stops_the_longest_steps(tmp_path, step, shape, number):
    save_noise(tmp_path / "in.npy", shape)
    words = ["filter", "in.npy", "out.npy", step, "--device", "cpu", "--threads", "2"]
    assert "cancelled" in interrupt(tmp_path, number, *words)
    assert os.listdir(tmp_path) == ["in.npy"]


def test_a_signal_stops_a_kernel_of_minutes(tmp_path, gpu):
    save_noise(tmp_path / "in.npy", (64, 256, 256))
    words = ["filter", "in.npy", "out.npy", *["median:radius=50"] * 9, "--device", gpu, "--strict"]
    assert "cancelled" in interrupt(tmp_path, signal.SIGTERM, *words, after=3)
    assert not (tmp_path / "out.npy").exists()


def test_a_launch_in_parts_gives_the_cpus_answer(tmp_path, gpu):
    """The window is costly enough for PoCL to take a few groups at a time."""
    array = save_noise(tmp_path / "in.npy", (2, 40, 140))
    words = ["in.npy", "out.npy", "bilateral:sigma=40x20x0,range=1e9", "--device", gpu, "--strict"]
    mivox("filter", *words, cwd=tmp_path)
    expected = ndimage.gaussian_filter(array.astype("f8"), (0, 20, 40), mode="nearest", truncate=2)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=1e-3)


def test_a_large_stream_is_inflated_in_steps(tmp_path):
    """Small ones take another way, which cannot be stopped."""
    array = np.zeros((65, 1024, 1024), "u1")
    array[:2] = np.random.default_rng(0).integers(0, 256, array[:2].shape)
    array[-1, -1] = 7
    raw = array.tobytes()
    whole, cuts = gzip.compress(raw, 1), [0, 1, 70_000, 3_000_000, len(raw), len(raw)]
    nrrd = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1024 1024 65\nencoding: gzip\n\n"
    mha = b"NDims = 3\nDimSize = 1024 1024 65\nElementType = MET_UCHAR\nCompressedData = True\n"
    mha += b"ElementDataFile = LOCAL\n"
    members = b"".join(gzip.compress(raw[first:end], 1) for first, end in itertools.pairwise(cuts))
    packed = zlib.compress(raw, 1)
    for name, content in [
        ("a.nrrd", nrrd + whole + bytes(9)),
        ("b.nrrd", nrrd + members),
        ("c.mha", mha + packed),
    ]:
        (tmp_path / name).write_bytes(content)
        mivox("convert", name, "out.npy", cwd=tmp_path)
        assert np.array_equal(np.load(tmp_path / "out.npy"), array)
    for stream, saying in [
        (packed[:-2000], "cut off"),
        (packed[:-1] + bytes([packed[-1] ^ 1]), "damaged"),
        (zlib.compress(raw[:-1], 1), "cut off"),
        (zlib.compress(raw + b"1", 1), "more than"),
    ]:
        (tmp_path / "bad.mha").write_bytes(mha + stream)
        refused("convert", "bad.mha", "out.npy", saying=saying, cwd=tmp_path)
