"""Times registration, bias and motion correction, warm and from host memory, on a head of 1 mm voxels.

python3 bench/registration.py DEVICE [HEAD.nii.gz]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import import_package, median_ms, peak_bytes
from scipy.spatial.transform import Rotation

mivox = import_package()


def turned(degrees: float, mm: float, seed: int) -> Any:
    axis, direction = Rotation.random(random_state=seed).as_matrix()[:2]
    return np.column_stack([Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix(), direction * mm])


def pair(head: Any) -> tuple[Any, Any]:
    """Another person, as far as a warp can make one."""
    bent = mivox.random_warp(head, seed=1, rotate=0, scale=0.08, elastic="8mm", device="cpu")
    return head, mivox.cast(mivox.resample(bent, transform=turned(12, 8, 2), device="cpu"), head.dtype)


def bytes_a_voxel(images: tuple[Any, Any]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        names = [Path(scratch, name) for name in ("fixed.nii", "moving.nii")]
        for image, name in zip(images, names, strict=True):
            mivox.write(image, name)
        return peak_bytes("register", *names, Path(scratch, "out"), "--device", "cpu") / np.prod(
            images[0].shape
        )


def main(device: str, path: str = "/usr/share/mricron/templates/ch2.nii.gz") -> None:
    mivox.configure(device=device, strict=True)
    head, repeats = mivox.read(path), 3 if device == "cpu" else 9
    images = pair(head)
    small = mivox.resample(head, size=(36, 64, 64), antialias=True)
    volumes = [np.asarray(mivox.resample(small, transform=turned(1, 1, seed))) for seed in range(100)]
    series = mivox.Image(np.stack(volumes).astype("i2"), spacing=(2, *small.spacing))
    tenth = pair(mivox.resample(head, step=10 ** (1 / 3), antialias=True))
    jobs: dict[str, Any] = {
        "rigid": lambda: mivox.register(*images, "rigid"),
        "affine": lambda: mivox.register(*images, "affine"),
        "deformable": lambda: mivox.register(*images),
        "deformable, a tenth of the voxels": lambda: mivox.register(*tenth),
        "bias": lambda: mivox.bias(head),
        "motion, 100 volumes of 64x64x36": lambda: np.asarray(mivox.motion(series).corrected),
    }
    for name, job in jobs.items():
        job()
        print(f"{name:36}{median_ms(job, repeats):9.1f} ms", flush=True)
    if device == "cpu":
        print(f"{'peak memory':36}{bytes_a_voxel(images):9.0f} bytes a voxel")


if __name__ == "__main__":
    main(*sys.argv[1:])
