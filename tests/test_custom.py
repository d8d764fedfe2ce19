"""The custom step. tests/c/test_register.c covers registered operators."""

import json

import numpy as np
import pytest
from references import assert_close, assert_same, filtered, noise
from scipy import ndimage as ndi
from support import ROOT, device_kinds, mivox, refused, run

pytestmark = pytest.mark.skipif("opencl" not in device_kinds(), reason="no opencl device")

PROBE = """DEVICE float filter(const mivox_window *w) {
    return mivox_at(w, 1, -5, 2) * w->parameters[1] +
           w->position[2] * w->spacing[2] + w->position[3] * w->size[2];
}"""


def test_the_example_removes_speckles(tmp_path, gpu):
    array = np.random.default_rng(1).integers(100, 110, (6, 20, 70)).astype(np.int16)
    array[3, 4, 5] = array[2, 17, 66] = 900
    around = np.ones((3, 3, 3)) / 26
    around[1, 1, 1] = 0
    expected = np.where(array == 900, ndi.correlate(array.astype(np.float64), around), array)
    result = filtered(tmp_path, array, f"custom:kernel={ROOT / 'examples' / 'despeckle.cl'},halo=1,a=9", gpu)
    assert_close(result, expected, array)


def test_slabs_borders_and_positions(tmp_path, gpu):
    (tmp_path / "probe.cl").write_text(PROBE)
    array, profile = noise(np.random.default_rng(2), (2, 40, 50, 60), "u8"), tmp_path / "profile.json"
    steps = (
        f"add:with=1 custom:kernel={tmp_path / 'probe.cl'},halo=1x1x2,border=constant,value=3,b=2 add:with=1"
    )
    result = filtered(
        tmp_path, array, steps, gpu, "--spacing", "1x1x0.5", "--device-memory", "800K", "--profile", profile
    )
    padded = np.pad(array + 1.0, [(0, 0), (0, 2), (1, 0), (0, 1)], constant_values=3)
    volume, z = np.indices(array.shape)[:2]
    assert_same(result, (2 * padded[:, 2:, :-1, 1:] + z / 2 + 40 * volume + 1).astype(np.float32))
    facts = json.loads(profile.read_text())
    assert facts["slabs"] > 2 and facts["steps"][1]["device"].startswith("opencl")


def test_it_finds_an_opencl_device_or_says_why_not(tmp_path):
    (tmp_path / "probe.cl").write_text(PROBE)
    np.save(tmp_path / "in.npy", np.ones((3, 4, 5), np.uint8))
    command = "filter", tmp_path / "in.npy", tmp_path / "out.npy", f"custom:kernel={tmp_path / 'probe.cl'}"
    assert mivox(*command).stderr == ""
    assert "only OpenCL" in mivox(*command, "--device", "cpu").stderr
    refused(*command, "--device", "cpu", "--strict", saying="needs an OpenCL device")
    refused(
        *command, env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""}, saying="needs an OpenCL device"
    )
    refused(*command, "--device-memory", "1K", saying="cannot run")
    refused(*command, "--device", "opencl", env={"MIVOX_FAULT": "launch:1"}, saying="cannot run")


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("// a note\nDEVICE float filter(const mivox_window *w) {\n    return missing;\n}", "mine.cl:3:"),
        ("// no filter here\n", "'filter'"),
        ("kernel void other(void) {}", "must define"),
    ],
)
def test_compiler_errors_name_the_users_lines(tmp_path, text, saying):
    (tmp_path / "mine.cl").write_text(text)
    np.save(tmp_path / "in.npy", np.ones((3, 4, 5), np.uint8))
    result = run("filter", tmp_path / "in.npy", tmp_path / "out.npy", f"custom:kernel={tmp_path / 'mine.cl'}")
    assert result.returncode == 1 and saying in result.stderr
    assert not (tmp_path / "out.npy").exists()
