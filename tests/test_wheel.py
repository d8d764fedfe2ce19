"""What pip installs, used from an empty folder. The build's library goes in, so it is not compiled again."""

import os
import re
import subprocess
import sys

import pytest
from support import BUILD, ROOT

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="needs the build folder"),
]

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
BUILDING = ["--no-deps", "--no-build-isolation", f"--config-settings=cmake.define.MIVOX_PREBUILT={BUILD}"]
SYSTEM_LIBRARIES = {"libc", "libm", "libdl", "libpthread", "libstdc", "libgcc_s"}
STEPS = "median:radius=1 gaussian:sigma=4mm threshold:low=300"
JOB = f"""
import mivox, numpy
mask = mivox.Pipeline("{STEPS}")(mivox.read("head.nii.gz"))
assert numpy.array_equal(mask, mivox.read("mask.tif")) and 0 < numpy.mean(mask) < 1
mivox.view(mivox.largest(mask), "mask.png")
print(mivox.__file__)
"""


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def assert_works(site, folder):
    there = {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(site)}}
    output_of(site / "bin" / "mivox", "phantom", "head", "head.nii.gz", "--size", "40", **there)
    output_of(sys.executable, "-m", "mivox", "filter", "head.nii.gz", "mask.tif", STEPS, **there)
    assert output_of(sys.executable, "-c", JOB, **there).startswith(str(site))
    assert subprocess.run([site / "bin" / "mivox", "filter"], capture_output=True, **there).returncode == 2


def test_the_wheel_holds_all_that_it_needs(tmp_path):
    output_of(*PIP, "wheel", *BUILDING, "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("mivox-*-abi3-*.whl")
    assert wheel.stat().st_size < 30e6
    site = tmp_path / "site"
    output_of(*PIP, "install", "--no-deps", "--target", site, wheel)
    assert_works(site, tmp_path)
    for program in ("bin/mivox", "_native.abi3.so"):
        linked = dict(re.findall(r"(lib\w+)\S* => (\S+)", output_of("ldd", site / "mivox" / program)))
        bundled = {name for name, path in linked.items() if path.startswith(str(site))}
        assert "libmivox" in bundled and set(linked) - bundled <= SYSTEM_LIBRARIES
    if os.path.exists("/etc/debian_version"):
        notices = (site / "mivox" / "lib" / "licenses").glob("*/copyright")
        assert {notice.parent.name for notice in notices} == bundled - {"libmivox"}
    (metadata,) = site.glob("mivox-*.dist-info/METADATA")
    assert re.findall(r"Requires-Dist: (\w+)", metadata.read_text()) == ["numpy"]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the repository")
def test_pip_installs_from_git(tmp_path):
    output_of(*PIP, "install", *BUILDING, "--target", tmp_path / "site", f"git+{ROOT.as_uri()}")
    assert_works(tmp_path / "site", tmp_path)


def test_one_message_names_every_missing_package(tmp_path):
    no_headers = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-DMIVOX_PYTHON=ON", "-DMIVOX_MPI=OFF", *no_headers]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode and result.stderr.count("CMake Error") == 1
    packages = re.search(r"apt-get install (.*)", result.stderr)[1].split()
    assert {"libtiff-dev", "libisal-dev", "zlib1g-dev", "opencl-c-headers"} <= set(packages)
    assert set(packages) <= set((ROOT / "scripts" / "setup").read_text().split())
