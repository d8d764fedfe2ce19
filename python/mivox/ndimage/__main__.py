"""python -m mivox.ndimage: runs a program with mivox in the place of scipy.ndimage."""

import argparse
import os
import runpy
import sys

from . import install, routes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mivox.ndimage", description=__doc__.partition(": ")[2])
    parser.add_argument("--routes", action="store_true", help="at the end, list which calls went where")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    asked = parser.parse_args()
    if not asked.is_module and not os.path.exists(asked.program):
        parser.error(f"there is no file {asked.program}")
    install()
    sys.argv = [asked.program, *asked.arguments]
    try:
        if asked.is_module:
            runpy.run_module(asked.program, run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(asked.program))
            runpy.run_path(asked.program, run_name="__main__")
    finally:
        for route in routes() if asked.routes else ():
            print(
                f"{route.calls:8} {route.function:28} {route.library} {route.reason}".rstrip(),
                file=sys.stderr,
            )


if __name__ == "__main__":
    main()
