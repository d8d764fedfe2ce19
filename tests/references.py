"""Plain definitions of what the operators compute, and a way to run steps on arrays."""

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
