"""Running the command under test, and judging how it ended."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
MIVOX = Path(os.environ.get("MIVOX", ROOT / "build" / "mivox")).resolve()
BUILD = MIVOX.parent
# A sanitized build is slow and reserves terabytes of addresses, so it cannot run under a memory limit.
SANITIZED = bool(os.environ.get("MIVOX_SANITIZED"))


def run(*arguments, env=None, timeout=300, **options):
    """Runs mivox, however it ends. `env` adds to the environment; `options` go to subprocess.run."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    if options["text"]:
        options.setdefault("errors", "replace")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    return subprocess.run([MIVOX, *map(str, arguments)], env=environment, timeout=timeout, **options)


def mivox(*arguments, **options):
    """Runs mivox, which must succeed. The result has .stdout and .stderr."""
    result = run(*arguments, **options)
    assert result.returncode == 0, f"exit {result.returncode}: {result.stderr}"
    return result


def refused(*arguments, status=1, saying="", **options):
    """Runs mivox, which must exit with `status` (2 is wrong usage) and one error, which is returned.

    `saying` is a text, or several, that the error must contain.
    """
    result = run(*arguments, **options)
    assert result.returncode == status, f"exit {result.returncode}, not {status}: {result.stderr}"
    lines = [line for line in result.stderr.splitlines() if not line.startswith("warning: ")]
    assert len(lines) == 1 and lines[0].startswith("error: "), f"not one error: {result.stderr}"
    for text in [saying] if isinstance(saying, str) else saying:
        assert text in lines[0], f"{text!r} is not in {lines[0]!r}"
    return lines[0]


@functools.cache
def device_kinds():
    """Those of cpu, opencl and cuda that `mivox devices` lists."""
    lines = mivox("devices").stdout.splitlines()
    return {line.split()[0].split(":")[0] for line in lines if line[:1].strip()} & {"cpu", "opencl", "cuda"}


def need(found, name):
    """Skips the test without `name`, unless MIVOX_TEST_REQUIRE lists it, as it does in CI."""
    if not found:
        assert name not in os.environ.get("MIVOX_TEST_REQUIRE", "").split(","), f"{name} is missing"
        pytest.skip(f"{name} is missing")


def python_package():
    """The build's own package, also for child processes, or else an installed one."""
    if SANITIZED:
        pytest.skip("Python cannot load a sanitized library", allow_module_level=True)
    if not (BUILD / "CMakeCache.txt").exists():
        return pytest.importorskip("mivox")
    folder = str(BUILD / "python")
    if folder != sys.path[0]:
        sys.path.insert(0, folder)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    return __import__("mivox")
