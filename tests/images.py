"""Making test images, and seeing what mivox reads from a file."""

import json
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation
from support import mivox

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"]
LPS = np.diag([-1.0, -1, 1, 1])  # to or from RAS


def noise(shape, dtype, seed=0):
    """Values over the type's whole range."""
    random = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(0, 1000, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True).astype(dtype)


def scene(shape, bits, seed=0):
    """Flat areas, ramps, noise and extremes, which between them reach every mode of a picture coder."""
    top = 2**bits - 1
    values = np.indices(shape).sum(axis=0) * top // sum(shape)
    values[: shape[0] // 3] = top // 2
    random = np.random.default_rng(seed)
    values[-3:] = random.integers(0, top, values[-3:].shape, endpoint=True)
    values[random.random(shape) < 0.03] = random.choice([0, top])
    return values.astype("u1" if bits <= 8 else "u2")


def oblique(seed=0, mirrored=False):
    """A map from voxel indices to LPS."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(None, seed).as_matrix() * [0.5, 0.75, -2.5 if mirrored else 2.5]
    affine[:3, 3] = [-12.5, 30.25, 7]
    return affine


def read(path, *flags):
    """The .voxels, LPS .affine, .spacing and .warnings that mivox gets from a file or folder."""
    scratch = path.parent / ".read.npy"
    mivox("convert", path, scratch, *flags)
    result = mivox("info", path, "--json", *flags)
    info = json.loads(result.stdout)
    affine = np.eye(4)
    spacing = np.array([*info["spacing"], 1][:3])
    affine[:3, :3] = np.reshape(info["direction"], (3, 3)) * spacing
    affine[:3, 3] = info["origin"]
    return SimpleNamespace(
        voxels=np.load(scratch), affine=affine, spacing=spacing, warnings=result.stderr, info=info
    )


def assert_same(got, wanted):
    assert got.dtype == wanted.dtype.newbyteorder("=") and got.shape == wanted.shape
    np.testing.assert_array_equal(got, wanted)


def itk_affine(image):
    count = image.GetDimension()
    used = min(count, 3)
    affine = np.eye(4)
    affine[:used, :used] = (np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing())[
        :used, :used
    ]
    affine[:used, 3] = image.GetOrigin()[:used]
    return affine
