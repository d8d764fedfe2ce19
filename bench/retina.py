#!/usr/bin/env python3
"""Times the retinal layer search, from host memory to boundaries and thickness on the host."""

import argparse
import ctypes
import statistics
import time
from ctypes import byref, c_void_p
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["512x496x128", "512x496"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", default="0")
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--library", default=BUILD / "libmivox.so")
    arguments = parser.parse_args()
    library = ctypes.CDLL(str(arguments.library))
    library.mivox_error_message.restype = ctypes.c_char_p

    def call(name: str, *values: c_void_p | str | None, makes: bool = False) -> c_void_p:
        made = c_void_p()
        encoded = [value.encode() if isinstance(value, str) else value for value in values]
        if getattr(library, f"mivox_{name}")(*encoded, *[byref(made)] * makes):
            raise SystemExit(library.mivox_error_message().decode())
        return made

    context, options = call("context_create", makes=True), call("options_create", makes=True)
    for setting, value in [("device", arguments.device), ("threads", arguments.threads), ("strict", "1")]:
        call("context_set", context, setting, value)
    for size in arguments.sizes:
        call("options_set", options, "size", size)
        scan, times = c_void_p(), []
        if library.mivox_phantom_retina(context, options, byref(scan), None):
            raise SystemExit(library.mivox_error_message().decode())
        for _ in range(1 + arguments.repeats):
            start = time.perf_counter()
            layers = call("oct_segment", context, scan, None, makes=True)
            for name in ["boundaries", "thickness"]:
                library.mivox_image_release(call("oct_image", context, layers, name, makes=True))
            library.mivox_oct_destroy(layers)
            times.append(1000 * (time.perf_counter() - start))
        library.mivox_image_release(scan)
        median = statistics.median(times[1:])
        print(f"{size} on {arguments.device}: median {median:.2f} ms, best {min(times):.2f} ms")


if __name__ == "__main__":
    main()
