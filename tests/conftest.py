"""Fixtures for every test. The helpers are in support.py."""

import hashlib
import os
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "browser")

import support  # noqa: E402

# With several workers, the first process imports the class of each warning that they report.
sys.path.append(str(support.BUILD / "python"))

DATA = Path(os.environ["MIVOX_TEST_DATA"]).resolve() if os.environ.get("MIVOX_TEST_DATA") else None


def pytest_runtest_setup(item):
    if support.SANITIZED and item.get_closest_marker("unsanitized"):
        pytest.skip("not for a sanitized build")
    # Sanitizers cannot see inside a kernel, and the checker takes every launcher through them.
    on_device = hasattr(item, "callspec") and item.callspec.params.get("device", "cpu") != "cpu"
    if support.SANITIZED and on_device and item.path.name != "test_engine.py":
        pytest.skip("the checker covers this on a sanitized build")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """With MIVOX_FUZZ_SEEDS, keeps there the small files that the tests of formats wrote."""
    seeds, folder = os.environ.get("MIVOX_FUZZ_SEEDS"), (item.funcargs or {}).get("tmp_path")
    if (
        not seeds
        or not folder
        or not item.path.name.startswith(("test_format_", "test_track_files", "test_transforms"))
    ):
        return
    small = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size < 16384]
    series = b"NEXT-FILE".join(path.read_bytes() for path in small if path.parent.name == "series")
    os.makedirs(seeds, exist_ok=True)
    for content in filter(None, [series, *(path.read_bytes() for path in small)]):
        Path(seeds, hashlib.sha1(content).hexdigest()).write_bytes(content)


def present(kind):
    support.need(kind in support.device_kinds(), kind)
    return kind


@pytest.fixture(scope="session", params=["cpu", "opencl", "cuda"])
def device(request):
    """Each kind of device in turn."""
    return present(request.param)


@pytest.fixture(scope="session", params=["opencl", "cuda"])
def gpu(request):
    """Each kind of device that runs kernels."""
    return present(request.param)


@pytest.fixture(scope="session")
def test_data():
    """The folder of real scans that MIVOX_TEST_DATA names."""
    if DATA is None:
        pytest.skip("MIVOX_TEST_DATA is not set")
    assert DATA.is_dir(), f"MIVOX_TEST_DATA names {DATA}, which is no folder"
    return DATA
