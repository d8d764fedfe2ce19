"""Fixtures for every test. The helpers are in support.py."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "browser")

import support  # noqa: E402

DATA = Path(os.environ["MIVOX_TEST_DATA"]).resolve() if os.environ.get("MIVOX_TEST_DATA") else None


def pytest_runtest_setup(item):
    if support.SANITIZED and item.get_closest_marker("unsanitized"):
        pytest.skip("not for a sanitized build")


def present(kind):
    if kind not in support.device_kinds():
        # CI names the devices that it has set up, so that losing one is not a quiet skip.
        assert kind not in os.environ.get("MIVOX_TEST_REQUIRE", "").split(","), f"no {kind} device"
        pytest.skip(f"no {kind} device")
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
