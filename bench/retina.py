#!/usr/bin/env python3
"""Times the retinal layer search, from host memory to boundaries and thickness on the host."""

import argparse
import statistics
import time
from ctypes import byref, c_void_p

from common import Library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["512x496x128", "512x496"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", default="0")
    parser.add_argument("--repeats", type=int, default=21)
    arguments = parser.parse_args()
    library = Library(arguments.device, arguments.threads)
    context, release = library.context, library.functions.mivox_image_release
    for size in arguments.sizes:
        scan, times = c_void_p(), []
        library.call("phantom_retina", context, library.options(size=size), byref(scan), None)
        for _ in range(1 + arguments.repeats):
            start = time.perf_counter()
            layers = library.make("oct_segment", context, scan, None)
            for name in ["boundaries", "thickness"]:
                release(library.make("oct_result", context, layers, name))
            library.functions.mivox_oct_destroy(layers)
            times.append(1000 * (time.perf_counter() - start))
        release(scan)
        median = statistics.median(times[1:])
        print(f"{size} on {arguments.device}: median {median:.2f} ms, best {min(times):.2f} ms")


if __name__ == "__main__":
    main()
