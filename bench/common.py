"""What the benchmarks share: test volumes, timing, and tables."""

import ctypes
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

MIVOX = Path(os.environ.get("MIVOX", Path(__file__).resolve().parent.parent / "build" / "mivox")).resolve()


JSON = 1  # MIVOX_JSON


def mivox(*arguments: object) -> str:
    """Runs the command, without its warnings."""
    result = subprocess.run([MIVOX, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return result.stdout


def bench(path: Path, steps: str, device: str, *flags: object) -> dict[str, Any]:
    return dict(json.loads(mivox("bench", path, steps, "--device", device, "--strict", "--json", *flags)))


def median_ms(call: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(repeats))


def peak_bytes(*arguments: object) -> int:
    """A child's peak counts the memory of the process that forked it, so a small one stands between."""
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(
        subprocess.check_output(
            [sys.executable, "-S", "-c", measure, MIVOX, *map(str, arguments)], stderr=subprocess.DEVNULL
        )
    )


def import_package() -> Any:
    """The Python package of the same build as the command."""
    sys.path.insert(0, str(MIVOX.with_name("python")))
    return importlib.import_module("mivox")


class Library:
    """The C API, called with nothing between it and the clock."""

    def __init__(self, device: str, threads: str = "0") -> None:
        self.functions = ctypes.CDLL(str(MIVOX.with_name("libmivox.so")))
        self.functions.mivox_error_message.restype = ctypes.c_char_p
        self.context = self.make("context_create")
        self.functions.mivox_context_on_warning(self.context, None, None)
        for setting, value in [("device", device), ("threads", threads), ("strict", "1")]:
            self.call("context_set", self.context, setting, value)

    def call(self, name: str, *values: object) -> None:
        encoded = [str(value).encode() if isinstance(value, str | Path) else value for value in values]
        if getattr(self.functions, f"mivox_{name}")(*encoded):
            raise SystemExit(self.functions.mivox_error_message().decode())

    def make(self, name: str, *values: object) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        self.call(name, *values, ctypes.byref(made))
        return made

    def options(self, **values: object) -> ctypes.c_void_p:
        options = self.make("options_create")
        for name, value in values.items():
            self.call("options_set", options, name, str(value))
        return options

    def bench(self, path: Path, steps: str, repeats: int = 7) -> dict[str, Any]:
        """As `mivox bench`, without starting the device each time."""
        image, pipeline = self.make("read", self.context, path, None), self.make("pipeline_create")
        self.call("pipeline_add", self.context, pipeline, steps)
        report = self.make(
            "pipeline_bench", self.context, pipeline, image, self.options(repeats=repeats), JSON
        )
        timing = dict(json.loads(ctypes.string_at(report)))
        self.functions.mivox_free(report)
        self.functions.mivox_pipeline_destroy(pipeline)
        self.functions.mivox_image_release(image)
        return timing


class Heads:
    """The noisy head phantom as .npy files of any type, made when first asked for."""

    STEPS = (
        ("i16", "cast:type=i16"),
        ("u16", "cast:type=u16"),
        ("f32", "cast:type=f32"),
        ("u8", "multiply:with=0.2 cast:type=u8"),
        ("mask", "gaussian:sigma=1 threshold:low=600"),
    )

    def __init__(self, folder: str, size: str) -> None:
        self.source = Path(folder) / f"head-{size}.npy"
        mivox("phantom", "head", self.source, "--size", size)

    def path(self, kind: str) -> Path:
        path = self.source.with_stem(f"{self.source.stem}-{kind}")
        if not path.exists():
            mivox("filter", self.source, path, dict(self.STEPS)[kind], "--device", "cpu")
        return path

    def array(self, kind: str) -> Any:
        return np.load(self.path(kind))


def print_row(*cells: object) -> None:
    print(
        "| "
        + " | ".join(
            f"{cell:.3g}"
            if isinstance(cell, float) and cell < 1000
            else f"{cell:.0f}"
            if isinstance(cell, float)
            else str(cell)
            for cell in cells
        )
        + " |",
        flush=True,
    )


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
