"""The library's failures and warnings, as Python's own."""

import errno
import os
import re
import sys
import warnings


class Error(Exception):
    """Any failure of mivox."""


class ArgumentError(Error, ValueError):
    """A wrong name, value or combination."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class DataError(Error, ValueError):
    """The content of a file or image is damaged or unsuitable."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but beyond this build or device."""


class OutOfMemoryError(Error, MemoryError):
    """The host or a device has too little memory."""


class DeviceError(Error, RuntimeError):
    """A device is absent or has failed."""


class MivoxWarning(UserWarning):
    """What the command would print as a warning."""


for _kind in (Error, *Error.__subclasses__(), MissingFileError, MivoxWarning):
    _kind.__module__ = "mivox"  # as tracebacks should name them

CANCELLED = 7
_BY_STATUS = dict(
    enumerate([ArgumentError, FileError, DataError, UnsupportedError, OutOfMemoryError, DeviceError], start=1)
)


def _reworded(message: bytes) -> str:
    """The library's advice names the command's flags, which are keywords here."""

    def keyword(flag: re.Match[str]) -> str:
        return flag[1].replace("-", "_") + (f'="{flag[2]}"' if flag[2] else "=")

    return re.sub(r"(?<= )--([a-z][a-z-]+)(?: (\d[\w.]*\w|\d))?", keyword, os.fsdecode(message))


def failure(status: int, message: bytes) -> Error:
    kind, text = _BY_STATUS.get(status, Error), _reworded(message)
    return (MissingFileError if kind is FileError and os.strerror(errno.ENOENT) in text else kind)(text)


def warn(message: bytes) -> None:
    """Warns in the name of the first caller outside this package."""
    level = 1
    while (frame := sys._getframe(level - 1)).f_back and frame.f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(_reworded(message), MivoxWarning, stacklevel=level)
