"""Volumes that are one line of voxels run laid out otherwise, and must give what the definitions do."""

import numpy as np
import pytest
import scipy.ndimage
from support import python_package

mivox = python_package()
RNG = np.random.default_rng(5)
KERNEL = RNG.random((3, 4, 5)).astype(np.float32)
AXES = pytest.mark.parametrize("axis", [0, 1, 2], ids="zyx")


def line(axis, length, dtype):
    values = np.repeat(RNG.integers(0, 200, length), RNG.integers(1, 6, length))[:length]
    return np.where(values < 70, 0, values).astype(dtype).reshape(np.roll((length, 1, 1), axis))


def same(result, expected, what):
    assert result.shape == expected.shape, what
    np.testing.assert_allclose(result, expected, rtol=2e-5, atol=2e-3, err_msg=what)


@AXES
@pytest.mark.parametrize("border", ["nearest", "mirror", "constant"])
def test_windows_against_scipy(axis, border, device):
    for length, dtype in [(90, "i2"), (2048, "u1"), (3049, "f8"), (70_001, "f4")]:
        volume, here, theirs = (
            line(axis, length, dtype),
            {"border": border, "device": device},
            {"mode": border},
        )
        floats, name = volume.astype(float), f"{length} {dtype}"
        same(
            mivox.gaussian(volume, (1, 0.5, 0.8), **here),
            scipy.ndimage.gaussian_filter(floats, (1, 0.5, 0.8), **theirs),
            name,
        )
        same(mivox.median(volume, 1, **here), scipy.ndimage.median_filter(volume, 3, **theirs), name)
        same(
            mivox.open(volume, (3, 1, 2), shape="box", **here),
            scipy.ndimage.grey_opening(volume, (7, 3, 5), **theirs),
            name,
        )
        same(mivox.convolve(volume, KERNEL, **here), scipy.ndimage.convolve(floats, KERNEL, **theirs), name)
        same(
            mivox.sobel(volume, **here),
            scipy.ndimage.generic_gradient_magnitude(floats, scipy.ndimage.sobel, **theirs),
            name,
        )
        same(mivox.laplacian(volume, **here), scipy.ndimage.laplace(floats, **theirs), name)


@AXES
@pytest.mark.parametrize("border", ["nearest", "mirror"])
def test_differences_spread_nan_and_infinity_as_in_a_thick_volume(axis, border, device):
    volume, here = line(axis, 3000, "f4"), {"border": border, "device": device}
    volume.flat[[0, 500, 900, 901]] = np.nan, np.inf, np.inf, -np.inf
    for image in (volume, volume[0]) if axis else (volume,):
        thick = np.ascontiguousarray(np.broadcast_to(image, np.maximum(image.shape, 2)))
        kernel = KERNEL if image.ndim == 3 else KERNEL[0]
        for name, step in {
            "sobel": lambda voxels: mivox.sobel(voxels, **here),
            "sobel x": lambda voxels: mivox.sobel(voxels, axis="x", **here),
            "sobel y": lambda voxels: mivox.sobel(voxels, axis="y", **here),
            "laplacian": lambda voxels: mivox.laplacian(voxels, **here),
            "positive": lambda voxels, kernel=kernel: mivox.convolve(voxels, kernel, **here),
            "signed": lambda voxels, kernel=kernel: mivox.convolve(voxels, kernel - 0.5, **here),
        }.items():
            result, expected = step(image), step(thick)[tuple(map(slice, image.shape))]
            finite = np.isfinite(expected)
            np.testing.assert_array_equal(np.isfinite(result), finite, name)
            same(result[finite], expected[finite], name)
