from collections.abc import Callable
from typing import Any

def call(
    context: int, function: Callable[..., int], arguments: tuple[Any, ...], is_queued: bool, /
) -> int: ...
def queue(
    context: int,
    steps: int | tuple[str, str, int, int, int, bool, object],
    geometry: int,
    voxels: int,
    stream: int,
    type: int,
    is_mask: bool,
    allocate: Callable[[tuple[int, ...], int, int], int],
    /,
) -> int: ...
def boxes(rows: int, count: int, columns: int, axes: int, /) -> list[tuple[slice, ...] | None]: ...
def wrap(
    context: int,
    type: int,
    geometry: int,
    voxels: int,
    stream: int,
    owner: object,
    image: int,
    is_queued: bool = False,
    /,
) -> int: ...
def to_capsule(image: int, voxels: int, card: int, /) -> Any: ...
def inspect_capsule(capsule: Any, /) -> tuple[int, int, int, int]: ...
