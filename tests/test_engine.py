"""Slabs, several devices, fallback and the choice of device: none of them may change the result."""

import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from references import assert_same, filtered, noise
from scipy import ndimage as ndi
from support import MIVOX, device_kinds, mivox, need, refused

CHAIN = "median:radius=1 open:radius=1,border=constant,value=-5 gaussian:sigma=1,border=reflect"
EXACT_CHAIN = "median:radius=1 open:radius=1"
OPERATORS = {op["name"]: op for op in json.loads(mivox("ops", "--json").stdout)}


def volume(shape=(60, 50, 70), kind="i16"):
    return noise(np.random.default_rng(5), shape, kind)


def profiled(folder, array, steps, device, *flags):
    result = filtered(folder, array, steps, device, "--profile", folder / "profile.json", *flags)
    return result, json.loads((folder / "profile.json").read_text())


def names_a_file(op):
    return any(
        p["kind"] in ("image", "kernel", "file", "operand", "table")
        and f"{p['name']}=" in op["example"]
        and "." in op["example"].partition(f"{p['name']}=")[2]
        for p in op["parameters"]
    )


# These examples measure the whole volume to find a value. Given the value, they can be cut.
WITH_THE_VALUE = {
    "nlm": "nlm:patch=1,search=2,strength=60",
    "diffuse": "diffuse:iterations=5,conductance=90",
    "window": "window:low=-300,high=400",
    "clip": "clip:low=-300,high=400",
}
EXAMPLES = [
    (op["example"], op["slabs"] and name not in WITH_THE_VALUE)
    for name, op in OPERATORS.items()
    if not names_a_file(op)
] + [(step, True) for step in [*WITH_THE_VALUE.values(), "gaussian:sigma=1.5,order=1x0x2"]]


@pytest.mark.parametrize(("step", "can_be_cut"), EXAMPLES)
def test_every_operator_agrees_across_devices_threads_and_slabs(tmp_path, device, step, can_be_cut):
    array = (3000 * ndi.gaussian_filter(np.random.default_rng(1).standard_normal((90, 30, 41)), 1.5)).astype(
        np.int16
    )
    if step.startswith("over-time"):
        array = array.reshape(9, 10, 30, 41)
    spacing = ["--spacing", "1x1x1"]
    expected = filtered(tmp_path, array, step, "cpu", "--threads", 1, *spacing)
    result, profile = profiled(tmp_path, array, step, device, "--threads", 3, *spacing)
    if device == "cpu" or result.dtype.kind != "f":
        assert_same(result, expected)
    else:
        largest = np.abs(expected[np.isfinite(expected)]).max()
        np.testing.assert_allclose(result, expected, rtol=0, atol=4e-5 * largest)
    if can_be_cut:
        cut, profile = profiled(tmp_path, array, step, f"{device},{device}", *spacing)
        assert_same(cut, result)
        assert profile["slabs"] > 1


@pytest.mark.parametrize(
    "steps",
    [
        CHAIN,
        "gaussian:sigma=0x0x3,border=mirror erode:radius=1x1x9,shape=box median:radius=0x0x2,border=constant",
    ],
)
def test_a_memory_cap_changes_no_bit(tmp_path, gpu, steps):
    array = volume((150, 50, 70))
    whole, roomy = profiled(tmp_path, array, steps, gpu)
    cut, capped = profiled(tmp_path, array, steps, gpu, "--device-memory", "2M")
    assert_same(cut, whole)
    assert (roomy["uploaded_bytes"], roomy["downloaded_bytes"]) == pytest.approx(
        (array.nbytes, whole.nbytes), rel=0.01
    )
    assert capped["slabs"] > 1 and 0 < capped["peak_device_bytes"] <= 2 << 20
    if steps == CHAIN:  # the halo stays on the device
        assert capped["uploaded_bytes"] == array.nbytes


def test_slabs_leave_room_for_the_weights(tmp_path, gpu):
    np.save(tmp_path / "kernel.npy", np.random.default_rng(0).random((21, 1, 101), np.float32))
    array, step = volume((80, 8, 100), "f32"), f"convolve:kernel={tmp_path}/kernel.npy"
    cut = filtered(tmp_path, array, step, gpu, "--device-memory", "390K")
    assert_same(cut, filtered(tmp_path, array, step, gpu))


@pytest.mark.parametrize(
    ("step", "shape", "cap"),
    [
        ("median:radius=15", (60, 8, 16), "295K"),
        ("erode:radius=2x50x50", (50, 50, 2), "127K"),
        ("otsu:bins=65536", (16, 16, 17), "195K"),
    ],
)
def test_tables_that_cannot_fit_are_foreseen(tmp_path, gpu, step, shape, cap):
    np.save(tmp_path / "in.npy", volume(shape))
    command = ["filter", tmp_path / "in.npy", tmp_path / "out.npy", step, "--device", gpu, "--strict"]
    refused(*command, "--device-memory", cap, saying="can be had")


def test_resampling_takes_very_tall_planes(tmp_path, gpu):
    array, flags = volume((2, 270000, 1)), ["--spacing", "1x1x1"]
    result, expected = (
        filtered(tmp_path, array, "resample:spacing=0x0x0.5mm", on, *flags) for on in (gpu, "cpu")
    )
    np.testing.assert_allclose(result, expected, rtol=0, atol=2e-5 * np.abs(expected).max())


def test_cache_slabs_change_no_bit(tmp_path):
    array = volume((75, 260, 500))
    chained, profile = profiled(tmp_path, array, CHAIN, "cpu", "--threads", 2)
    for step in CHAIN.split():
        array = filtered(tmp_path, array, step, "cpu")
    assert profile["slabs"] > 1
    assert_same(chained, array)


@pytest.mark.parametrize("flags", [[], ["--device-memory", "400K"]])
def test_a_series_is_filtered_volume_by_volume(tmp_path, device, flags):
    series = volume((3, 30, 20, 33))
    assert_same(
        filtered(tmp_path, series, CHAIN, device, *flags),
        np.stack([filtered(tmp_path, one, CHAIN, device) for one in series]),
    )


def test_devices_of_every_kind_share_the_slabs(tmp_path):
    array, kinds = volume((200, 50, 70)), sorted(device_kinds())
    shared, profile = profiled(tmp_path, array, EXACT_CHAIN, ",".join(kinds + kinds[-1:]))
    assert_same(shared, filtered(tmp_path, array, EXACT_CHAIN, "cpu"))
    assert profile["slabs"] >= 2 * len(kinds)


@pytest.mark.parametrize("fault", ["open", "allocate", "launch", "lost"])
@pytest.mark.parametrize("flags", [[], ["--device-memory", "600K"]], ids=["whole", "slabs"])
def test_each_failure_in_turn_falls_back_with_one_warning(tmp_path, gpu, fault, flags):
    array = volume((24, 50, 70))
    expected = filtered(tmp_path, array, EXACT_CHAIN, "cpu")
    command = ["filter", tmp_path / "in.npy", tmp_path / "out.npy", EXACT_CHAIN, "--device", gpu, *flags]
    for turn in (turn for turn in range(1, 400) if turn < 14 or turn % 13 == 0):
        (tmp_path / "out.npy").unlink()
        warnings = mivox(*command, env={"MIVOX_FAULT": f"{fault}:{turn}"}).stderr.splitlines()
        assert_same(np.load(tmp_path / "out.npy"), expected)
        if not warnings:
            break
        assert (
            len(warnings) == 1 and warnings[0].startswith(f"warning: {gpu}:0") and "on the CPU" in warnings[0]
        )
    assert 1 < turn < 390
    refused(*command, "--strict", env={"MIVOX_FAULT": f"{fault}:1"}, saying=f"{gpu}:0")


def test_a_slab_that_cannot_fit_runs_on_the_cpu(tmp_path, gpu):
    expected = filtered(tmp_path, volume(), "median:radius=1", "cpu")
    command = [
        "filter",
        tmp_path / "in.npy",
        tmp_path / "out.npy",
        "median:radius=1",
        "--device",
        gpu,
        "--device-memory",
        "20K",
    ]
    assert "thinnest slab needs" in mivox(*command).stderr
    assert_same(np.load(tmp_path / "out.npy"), expected)
    refused(*command, "--strict", saying="device memory")


def test_auto_keeps_a_short_job_on_the_cpu_and_says_why(tmp_path):
    _, profile = profiled(tmp_path, volume((64, 64)), EXACT_CHAIN, "auto")
    assert [(step["step"], step["device"]) for step in profile["steps"]] == [
        (step, "cpu") for step in EXACT_CHAIN.split()
    ]
    assert "ms on the CPU" in profile["device_choice"] and profile["uploaded_bytes"] == 0


def test_an_absent_device_is_an_error(tmp_path):
    np.save(tmp_path / "in.npy", volume((4, 4)))
    command = ["filter", tmp_path / "in.npy", tmp_path / "out.npy", "median:radius=1", "--device"]
    for name in ["cuda:77", "cpu,opencl:77"]:
        refused(*command, name, saying="there is no device")
    refused(*command, "gpu", status=2, saying="unknown device")


def test_a_damaged_kernel_cache_is_rebuilt(tmp_path, gpu):
    if gpu != "opencl":
        pytest.skip("CUDA's kernels are in the library")
    array, env = volume((3, 4, 5)), {"MIVOX_CACHE": tmp_path / "cache"}
    for damage in [lambda good: good, lambda good: good[: len(good) // 2], lambda good: good]:
        assert_same(filtered(tmp_path, array, "threshold:low=0", gpu, env=env), (array >= 0).astype(np.uint8))
        (entry,) = (tmp_path / "cache").iterdir()
        entry.write_bytes(damage(entry.read_bytes()))


@pytest.mark.unsanitized
def test_ctrl_c_leaves_the_old_output(tmp_path, device):
    np.save(tmp_path / "in.npy", volume((64, 256, 256)))
    (tmp_path / "out.npy").write_text("old")
    listed = json.loads(mivox("devices", "--json").stdout)
    is_gpu = any(entry["gpu"] for entry in listed if entry["name"].startswith(device))
    long_job = " ".join([f"median:radius={18 if is_gpu else 6}"] * 200)
    with subprocess.Popen(
        [MIVOX, "filter", "in.npy", "out.npy", long_job, "--device", device],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        try:
            assert "cancelled" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert {path.name: path.stat().st_size == 3 for path in tmp_path.iterdir()} == {
        "in.npy": False,
        "out.npy": True,
    }


def test_bench_reports_its_times(tmp_path, device):
    np.save(tmp_path / "in.npy", volume())
    report = json.loads(
        mivox(
            "bench", tmp_path / "in.npy", "median:radius=1", "--device", device, "--json", "--repeats", 2
        ).stdout
    )
    assert report.pop("device").startswith(device)
    assert set(report) == {"ms", "copy_ms", "host_to_host_ms"} and all(ms > 0 for ms in report.values())


@pytest.mark.unsanitized
@pytest.mark.parametrize("step", ["gaussian:sigma=4x4x0", "dilate:radius=14x14x0", "convolve"])
def test_kernels_fit_the_least_that_opencl_promises(tmp_path, step):
    simulator = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    need(simulator.exists(), "oclgrind")
    (tmp_path / "oclgrind.icd").write_text(str(simulator))
    least = {
        "OCL_ICD_VENDORS": tmp_path,
        "OCLGRIND_LOCAL_MEM_SIZE": 32768,
        "OCLGRIND_BUILD_OPTIONS": "-Drestrict=",
    }
    array = np.random.default_rng(0).random((1, 18, 9), np.float32)
    np.save(tmp_path / "kernel.npy", np.random.default_rng(1).random((7, 2, 1)))
    step += f":kernel={tmp_path / 'kernel.npy'}" * (step == "convolve")
    expected = filtered(tmp_path, array, step, "cpu")
    np.testing.assert_allclose(filtered(tmp_path, array, step, "opencl", env=least), expected, rtol=2e-5)
