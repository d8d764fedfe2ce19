"""Plain definitions of what the operators compute, and a way to run steps on arrays."""

import os

import numpy as np
from support import mivox

TYPES = {
    "u8": np.uint8,
    "i8": np.int8,
    "u16": np.uint16,
    "i16": np.int16,
    "u32": np.uint32,
    "i32": np.int32,
    "f32": np.float32,
    "f64": np.float64,
}
TUNED_TYPES = ["u8", "i16", "u16", "f32"]
BORDERS = ["nearest", "reflect", "mirror", "constant"]


def filtered(folder, array, steps, device, *flags, **options):
    """The result of `steps` on a z, y, x array, with no fallback allowed."""
    np.save(folder / "in.npy", array)
    mivox(
        "filter",
        folder / "in.npy",
        folder / "out.npy",
        steps,
        "--device",
        device,
        "--strict",
        *flags,
        **options,
    )
    return np.load(folder / "out.npy")


def noise(rng, shape, kind):
    """Values over the whole range of an integer type, or of mixed sign and size."""
    dtype = TYPES[kind]
    if np.issubdtype(dtype, np.integer):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return (1000 * rng.standard_normal(shape)).astype(dtype)


def assert_same(result, expected):
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


def assert_close(result, expected, source):
    """A float result is within 2e-5 of the definition, relative to its largest magnitude."""
    assert result.dtype == (np.float64 if source.dtype == np.float64 else np.float32)
    tolerance = 1e-12 if source.dtype == np.float64 else 2e-5
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance * largest)


def cast(array, kind):
    dtype = TYPES[kind]
    with np.errstate(all="ignore"):
        if not np.issubdtype(dtype, np.integer):
            return array.astype(dtype)
        whole = np.rint(np.nan_to_num(array.astype(np.float64), nan=0))
        return whole.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def per_axis(values):
    """A z, y, x or y, x sequence as a step's x, y, z."""
    return "x".join(f"{value:g}" for value in [*values[::-1], 0][:3])


def border_text(border, value):
    return f"border={border}" + f",value={value}" * (border == "constant")


def with_border(array, reach, border, value, operate):
    """Pads explicitly, so that the rule also holds where the window is larger than the image."""
    modes = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "constant": "constant"}
    extra = {"constant_values": value} if border == "constant" else {}
    wide = operate(np.pad(array, [(r, r) for r in reach], modes[border], **extra))
    return wide[tuple(slice(r, r + n) for r, n in zip(reach, array.shape, strict=True))]


def by_rank(array, value, operate):
    """Runs a rank filter on the ranks of the values, where NaN is last and SciPy cannot round."""
    values, ranks = np.unique(
        np.append(array.ravel(), np.array(value).astype(array.dtype)), return_inverse=True
    )
    return values[operate(ranks[:-1].reshape(array.shape), ranks[-1])]


def ball(radii):
    offsets = np.ogrid[tuple(slice(-int(r + 1e-6), int(r + 1e-6) + 1) for r in radii)]
    return sum((d / (r or 1)) ** 2 for d, r in zip(offsets, radii, strict=True)) <= 1 + 1e-6


def awkward_shape(rng, most_voxels=30000):
    """Sizes on either side of the tiles' and vectors' widths, and very small ones."""
    while True:
        shape = (
            rng.choice([1, 2, 3, 7, 18, 45]),
            rng.choice([1, 2, 5, 17, 33, 70]),
            rng.choice([1, 3, 15, 32, 65, 130, 257]),
        )
        if np.prod(shape) <= most_voxels:
            return tuple(map(int, shape[1:] if rng.random() < 0.15 else shape))


def with_specials(rng, array, count=3):
    """Floats get a few NaNs of either sign, and infinities."""
    if array.dtype.kind == "f" and array.size > 50:
        array.flat[rng.integers(array.size, size=4 * count)] = [np.nan, -np.nan, np.inf, -np.inf] * count
    return array


def rounds(device):
    """How many random cases a test tries. MIVOX_TEST_ROUNDS multiplies it, for a longer hunt."""
    return {"cpu": 3, "opencl": 1, "cuda": 1}[device] * int(os.environ.get("MIVOX_TEST_ROUNDS", 1))


def instruction_set(round_number):
    """The environment that makes successive rounds use each build of the CPU code."""
    return {"MIVOX_ISA": ["avx512", "avx2", "base"][round_number % 3]}
