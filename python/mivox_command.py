"""Starts the mivox command that the wheel holds. It is outside the package so as not to import NumPy."""

import _signal  # type: ignore[import-not-found]  # `signal` imports enum, which takes longer than the command
import os
import sys


def main() -> None:
    folder = os.path.join(os.path.dirname(os.path.abspath(__file__)), "mivox", "bin")
    os.environ["LD_ORIGIN_PATH"] = folder  # how the loader finds the library where there is no /proc
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execv(os.path.join(folder, "mivox"), ["mivox", *sys.argv[1:]])
