"""Steps that run as one, with no trips between host and device."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable, Mapping
from ctypes import byref, c_void_p
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _context, _streams
from ._arrays import is_lazy
from ._context import Settings
from ._errors import ArgumentError
from ._files import read_options
from ._image import Image, PipelineHandle, as_image, for_one_call, in_kind, near
from ._library import JSON, Allocation, Path, check, encoded, lib, path_list, text_of
from ._options import Value, handle_of, is_list, lengths, options, resolved, text, type_name
from ._transform import as_value

#: An Image, or an array of NumPy, CuPy, PyTorch or Dask.
Voxels = TypeVar("Voxels")
Step: TypeAlias = "str | tuple[str, dict[str, Value]]"

_FILE_KINDS = {"image", "kernel", "operand", "file", "transform", "table"}
_CONSTANTS = {type(None), bool, int, float, str}


@functools.lru_cache(maxsize=256)
def _kinds(operator: str) -> dict[str, str]:
    about = Allocation()
    check(lib.mivox_describe_operators(encoded(operator), JSON, byref(about)))
    return {parameter["name"]: parameter["kind"] for parameter in json.loads(text_of(about))[0]["parameters"]}


def _in_mm(spacing: Any) -> Any:
    """Any other length counts voxels, but as a spacing a number is millimetres throughout the package."""
    if is_list(spacing):
        return [_in_mm(step) for step in spacing[-3 if len(spacing) == 4 else 0 :]]
    return spacing if isinstance(spacing, str) else f"{text(spacing)}mm"


def _step(operator: str, parameters: dict[str, Any], settings: Settings, ndim: int | None = None) -> Step:
    """Turns what is written in Python's way into the library's."""
    kinds, values = _kinds(operator), {}
    for name, value in parameters.items():
        if value is None:
            continue
        if kinds.get(name) == "table" and isinstance(value, Mapping):
            value = np.array(list(value.items()), float).reshape(-1, 2)
        elif kinds.get(name) == "lengths":
            value = lengths(name, _in_mm(value) if name == "spacing" else value)
        elif kinds.get(name.rstrip("_")) in _FILE_KINDS and is_list(value):
            raise ArgumentError(f"{name} must have 2 or more dimensions: one row is [[1, 2, 1]]")
        elif kinds.get(name) == "transform":
            value = as_value(value)
        elif name == "type":
            value = type_name(value)
        elif name == "axis" and isinstance(value, int | np.integer):
            from_end = value - ndim if value >= 0 and ndim else value
            if not -min(ndim or 3, 3) <= from_end < 0:
                raise ArgumentError(f"axis must be 'x', 'y', 'z' or a spatial axis of the array, not {value}")
            value = "zyx"[from_end]
        values[name] = value
    return operator, resolved(values, settings)


class Pipeline:
    """Steps that are checked once, and then run on any number of images.

    It never changes, so threads may share it. It can be pickled, and used in forked processes.

    Parameters
    ----------
    steps
        As on the command line, with x first: "median:radius=1 gaussian:sigma=1x1x2mm". Files that they name
        are read now, and again wherever the pipeline is unpickled.
    device, threads, strict, device_memory
        As in `configure`, which gives those that are left out.
    """

    __module__ = "mivox"  # the name that pickles keep
    __slots__ = ("_casts", "_handle", "_settings", "_steps")

    def __init__(
        self,
        *steps: str | Iterable[str],
        device: str | None = None,
        threads: int | None = None,
        strict: bool | None = None,
        device_memory: int | str | None = None,
    ) -> None:
        texts = tuple(text for group in steps for text in ([group] if isinstance(group, str) else group))
        if not all(isinstance(text, str) for text in texts):
            raise TypeError('steps are texts, such as "gaussian:sigma=1"')
        self.__setstate__((texts, (device, threads, strict, device_memory)))

    def __getstate__(self) -> tuple[tuple[Step, ...], tuple[Any, ...]]:
        return self._steps, tuple(self._settings)

    def __setstate__(self, state: tuple[tuple[Step, ...], tuple[Any, ...]]) -> None:
        self._settings = Settings(*state[1])
        self._build(state[0], _context.settled(self._settings))

    def _build(self, steps: tuple[Step, ...], settings: Settings) -> None:
        self._steps, self._handle = steps, PipelineHandle()
        names = (step if isinstance(step, str) else f"{step[0]}:" for step in steps)
        self._casts = any(re.search(r"(^|\s)cast:", name) for name in names)
        check(lib.mivox_pipeline_create(byref(self._handle)))
        for step in steps:
            if isinstance(step, str):
                _context.call(settings, lib.mivox_pipeline_add, self._handle, encoded(step))
            else:
                name, parameters = encoded(step[0]), handle_of(step[1])
                _context.call(settings, lib.mivox_pipeline_add_step, self._handle, name, parameters)

    def then(self, operator: str, /, **parameters: Any) -> Pipeline:
        """A longer pipeline. The parameters are those of the operator's function, so they may be arrays.

        An `axis` given as a number counts from the array's end: -1 is x.
        """
        step: Step = operator
        if parameters or operator.isidentifier():
            step = _step(operator.replace("_", "-"), parameters, _context.settled(self._settings))
        longer = Pipeline.__new__(Pipeline)
        longer.__setstate__(((*self._steps, step), self._settings))
        return longer

    def __call__(self, image: Voxels, *, spacing: ArrayLike | None = None) -> Voxels:
        """Gives the same kind of thing that it is given, on the same device. The input is not changed.

        `spacing` is the input's, in millimetres along the array's axes.
        """
        return self._apply(_context.settled(self._settings), image, spacing)

    def _apply(self, settings: Settings, voxels: Any, spacing: ArrayLike | None) -> Any:
        if type(voxels) is not np.ndarray:
            if (library := _streams.library_of(voxels)) and voxels.ndim <= 4:
                result = _streams.run(library, settings, self._handle.value, voxels, spacing, self._casts)
                if result is not None:
                    return result
            if is_lazy(voxels):
                from ._dask import in_chunks

                return in_chunks(self, settings, voxels, spacing)
            settings = near(voxels, settings)
        if getattr(voxels, "ndim", 0) > 4 and hasattr(voxels, "reshape"):
            result = self._apply(settings, voxels.reshape(-1, *voxels.shape[-3:]), spacing)
            return result.reshape(*voxels.shape[:-3], *result.shape[-3:])
        return in_kind(voxels, self._run(settings, as_image(voxels, settings, spacing)))

    def _run(self, settings: Settings, image: Image) -> Image:
        result = Image._empty()
        _context.call(settings, lib.mivox_pipeline_run, self._handle, image._handle, byref(result._handle))
        return self._typed(image, result)

    def _typed(self, source: Image, result: Image) -> Image:
        """A boolean mask stays boolean, unless a step names a type."""
        if source._boolean and result.holds == "mask":
            result._boolean = not self._casts
        return result

    def with_outputs(self, image: Any, /, *names: str, spacing: ArrayLike | None = None) -> tuple[Any, ...]:
        """The result, and then what steps find on the way, by names such as "threshold" or "otsu.threshold".

        A number comes as a float, or for a series as an array with one for each volume.
        """
        if is_lazy(image):
            raise TypeError("further outputs need the whole image: compute() the Dask array first")
        settings = near(image, _context.settled(self._settings))
        source, result = as_image(image, settings, spacing), Image._empty()
        handles = (c_void_p * len(names))()
        arguments = self._handle, source._handle, *path_list(names), byref(result._handle), handles
        _context.call(settings, lib.mivox_pipeline_run_outputs, *arguments)
        further = [Image._empty() for _ in names]
        for output, handle in zip(further, handles, strict=True):
            output._handle.value = handle

        def unpacked(output: Image) -> Any:
            if output.shape[1:] != (1, 1, 1) or source.shape[-3:] == (1, 1, 1):
                return in_kind(image, output)
            return np.array(output).ravel() if source.ndim == 4 else np.asarray(output).item()

        return in_kind(image, self._typed(source, result)), *map(unpacked, further)

    def profile(self, image: Voxels, *, spacing: ArrayLike | None = None) -> tuple[Voxels, dict[str, Any]]:
        """The result, and the times, devices and transfers that `mivox filter --profile` reports."""
        if is_lazy(image):
            raise TypeError("a Dask array cannot be profiled: compute() one of its chunks, and profile that")
        settings = near(image, _context.settled(self._settings))
        source, result = as_image(image, settings, spacing), Image._empty()
        arguments = self._handle, source._handle, byref(result._handle)
        report = _context.call_for_text(settings, lib.mivox_pipeline_profile, *arguments)
        return in_kind(image, self._typed(source, result)), json.loads(report)

    def batch(
        self,
        inputs: Iterable[Path],
        folder: Path,
        *,
        format: str | None = None,
        compression: int | None = None,
        jobs: int | None = None,
        redo: bool = False,
        overwrite: bool = False,
        **reading: Any,
    ) -> None:
        """Filters many files into a folder, as `mivox batch` does, and writes summary.csv there.

        A file that fails does not stop the others, but the call raises at the end. `reading` is what `read`
        takes.
        """
        settings = _context.settled(self._settings)
        given = options(
            settings, format=format, compression=compression, jobs=jobs, redo=redo, overwrite=overwrite
        )
        arguments = *path_list(inputs), encoded(folder), read_options(**reading), given
        _context.call(settings, lib.mivox_pipeline_batch, self._handle, *arguments)

    def __repr__(self) -> str:
        def written(step: Step) -> str:
            if isinstance(step, str):
                return step
            return f"{step[0]}:{','.join(f'{name}={value}' for name, value in step[1].items())}".rstrip(":")

        settings = [
            f", {name}={value!r}" for name, value in self._settings._asdict().items() if value is not None
        ]
        return f"mivox.Pipeline({' '.join(map(written, self._steps))!r}{''.join(settings)})"


def _alone(operator: str, parameters: dict[str, Any], settings: Settings, ndim: int | None) -> Pipeline:
    pipeline = Pipeline.__new__(Pipeline)
    pipeline._settings = settings
    pipeline._build((_step(operator, parameters, settings, ndim),), settings)
    return pipeline


@functools.lru_cache(maxsize=256)
def _remembered(operator: str, settings: Settings, ndim: int | None, /, **parameters: Any) -> Pipeline:
    return _alone(operator, parameters, settings, ndim)


def _is_constant(operator: str, parameters: dict[str, Any]) -> bool:
    """Whether the values always mean the same, unlike an array or a file's name."""
    for name, value in parameters.items():
        if (kind := type(value)) is str:
            if _kinds(operator)[name.rstrip("_")] in _FILE_KINDS:
                return False
        elif kind not in _CONSTANTS and not (kind is tuple and _CONSTANTS.issuperset(map(type, value))):
            return False
    return True


def _queue_pair(
    operator: str, image: Any, spacing: ArrayLike | None, settings: Settings, parameters: dict[str, Any]
) -> Any:
    """None unless the one parameter is an array beside the image, on a card."""
    library, kind, second = _streams.library_of(image), type(image), parameters.get("with_")
    if not library or type(second) is not kind or image.ndim > 4:
        return None
    if len(parameters) > 1 and sum(value is not None for value in parameters.values()) > 1:
        return None
    step = _streams.paired_step(library, operator, "with", image, second)
    return step and _streams.run(library, settings, step, image, spacing, False)


def apply(
    operator: str, image: Voxels, spacing: ArrayLike | None, device: str | None, /, **parameters: Any
) -> Voxels:
    """The body of each operator's function."""
    settings = _context.on(device)
    ndim = None if parameters.get("axis") is None else np.ndim(image)  # type: ignore[arg-type]
    if _is_constant(operator, parameters):
        return _remembered(operator, settings, ndim, **parameters)._apply(settings, image, spacing)
    if (result := _queue_pair(operator, image, spacing, settings, parameters)) is not None:
        return result
    parameters = {name: for_one_call(value, settings) for name, value in parameters.items()}
    return _alone(operator, parameters, settings, ndim)._apply(settings, image, spacing)
