"""Settings, and the library's contexts. A call borrows an idle one, so threads share started devices."""

import ctypes
import json
import os
import threading
import weakref
from collections.abc import Callable
from ctypes import byref
from typing import Any, NamedTuple

from . import _native
from ._errors import CANCELLED, failure, warn
from ._library import JSON, Allocation, check, encoded, handle_type, lib, text_of

_ContextHandle = handle_type("mivox_context_destroy")
# Runs no Python code, which would swallow a KeyboardInterrupt.
_append = ctypes.CFUNCTYPE(None, ctypes.py_object, ctypes.c_char_p)(list.append)


class Settings(NamedTuple):
    """None leaves a setting to `configure`."""

    device: str | None = None
    threads: int | None = None
    strict: bool | None = None
    device_memory: int | str | None = None

    def over(self, others: "Settings") -> "Settings":
        values: list[Any] = [other if own is None else own for own, other in zip(self, others, strict=True)]
        return Settings(*values)


_UNSET = Settings()
_defaults = Settings("auto", 0, False, 0)
_idle: dict[Settings, list["Context"]] = {}
_main_thread = threading.main_thread().ident


def _note_main_thread() -> None:
    global _main_thread
    _main_thread = threading.get_ident()


os.register_at_fork(after_in_child=_note_main_thread)


def settled(settings: Settings) -> Settings:
    return _defaults if settings == _UNSET else settings.over(_defaults)


def on(device: str | None) -> Settings:
    return _defaults if device is None else Settings(device, *_defaults[1:])


class Context:
    """For one thread at a time. Its settings have no None."""

    def __init__(self, settings: Settings) -> None:
        self.handle = _ContextHandle()
        self._warnings: list[bytes] = []
        check(lib.mivox_context_create(byref(self.handle)))
        self.address = self.handle.value or 0
        lib.mivox_context_on_warning(self.handle, _append, ctypes.py_object(self._warnings))
        for name, value in settings._asdict().items():
            check(lib.mivox_context_set(self.handle, encoded(name.replace("_", "-")), encoded(str(value))))

    def call(self, function: Callable[..., int], *arguments: Any, interruptible: bool = True) -> None:
        """Calls a function that works with this context, and raises its failure or gives its warnings."""
        self.run(function, arguments, interruptible, False)

    def run(self, function: Callable[..., int], arguments: Any, interruptible: bool, is_queued: bool) -> None:
        try:
            if not interruptible or threading.get_ident() != _main_thread:
                status = function(*arguments)
            else:
                # If the handler of Ctrl-C or SIGTERM raises nothing, the program wants the call to go on.
                while (status := _native.call(self.address, function, arguments, is_queued)) == CANCELLED:
                    self._warnings.clear()
            message = lib.mivox_error_message() if status else b""
            for warning in self._warnings:
                warn(warning)
        finally:
            self._warnings.clear()
        if status:
            raise failure(status, message)


class Resident:
    """An object of the library that keeps a context to itself. Hold the lock while using it."""

    def __init__(self, settings: Settings, destroy: Callable[..., Any], *needs: object) -> None:
        self.handle, self.lock, self._context = ctypes.c_void_p(), threading.RLock(), Context(settings)
        # Unlike __del__, this keeps what the object needs from being finalised before it in a cycle.
        kept = self._context, needs
        weakref.finalize(self, lambda handle, _: destroy(handle), self.handle, kept).atexit = False

    def create(self, function: Callable[..., int], *arguments: Any) -> None:
        self._context.call(function, self._context.handle, *arguments, byref(self.handle))

    def call(self, function: Callable[..., int], *arguments: Any, interruptible: bool = True) -> None:
        self._context.call(function, self.handle, *arguments, interruptible=interruptible)


def borrow(settings: Settings) -> Context:
    try:
        return _idle[settings].pop()
    except LookupError:
        return Context(settings)


def give_back(settings: Settings, context: Context) -> None:
    _idle.setdefault(settings, []).append(context)


def call(settings: Settings, function: Callable[..., int], *arguments: Any) -> None:
    """Calls a function whose first parameter is a context."""
    context = borrow(settings)
    try:
        context.call(function, context.handle, *arguments)
    finally:
        give_back(settings, context)


def call_for_text(settings: Settings, function: Callable[..., int], *arguments: Any) -> str:
    text = Allocation()
    call(settings, function, *arguments, byref(text))
    return text_of(text)


def configure(
    *,
    device: str | None = None,
    threads: int | None = None,
    strict: bool | None = None,
    device_memory: int | str | None = None,
) -> None:
    """Changes the defaults of this process. What is left out stays as it is.

    Parameters
    ----------
    device
        "auto" (at first), "cpu", "cuda", "cuda:1", "opencl", or a comma-separated list to share the work.
    threads
        How many CPU threads a call uses; 0 (at first) is every core that the process may use.
    strict
        Whether to fail where a step would move to the CPU with a warning.
    device_memory
        The most that a call allocates on each device, in bytes or as "512M"; 0 (at first) is no cap.
    """
    global _defaults
    changed = Settings(device, threads, strict, device_memory).over(_defaults)
    give_back(changed, borrow(changed))  # checks the values
    _defaults = changed


def devices() -> list[dict[str, Any]]:
    """The CPU and every CUDA and OpenCL device, each with its `name`, `model`, `gpu` and `memory_bytes`."""
    return json.loads(call_for_text(_defaults, lib.mivox_describe_devices, JSON))


def release_memory() -> None:
    """Frees the memory that mivox keeps for reuse, on the host and on devices."""
    _idle.clear()
    lib.mivox_release_memory()
