"""random-cut, against Philox written out in NumPy."""

import json

import dask.array as lazy
import numpy as np
import pytest
from references import assert_same, filtered, noise, per_axis
from support import python_package


def philox(counter, key, rounds):
    a, b, c, d = (np.asarray(word, np.uint64) for word in np.broadcast_arrays(*counter))
    for step in range(rounds):
        of_a, of_c = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        keys = (key[0] + step * 0x9E3779B9) % 2**32, (key[1] + step * 0xBB67AE85) % 2**32
        a, b, c, d = of_c >> 32 ^ b ^ keys[0], of_c % 2**32, of_a >> 32 ^ d ^ keys[1], of_a % 2**32
    return np.stack([a, b, c, d], -1).astype("<u4")


def cuts(shape, probability, seed, block=(1, 1, 1), volume=0):
    blocks = -(-np.array(shape) // block)
    draws = philox((np.arange(blocks.prod() // 8 + 1), 0, volume, 0), (seed % 2**32, seed >> 32), 8)
    cut = (draws.view("<u2").ravel()[: blocks.prod()] < np.int32(round(65536 * probability))).reshape(blocks)
    return cut[np.ix_(*(np.arange(n) // size for n, size in zip(shape, block, strict=True)))]


def test_the_reference_gives_the_published_answer():
    assert list(philox((0, 0, 0, 0), (0, 0), 10)) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("kind", ["u8", "i16", "f32", "f64"])
def test_cuts_follow_philox(tmp_path, device, kind):
    array, seed = noise(np.random.default_rng(1), (2, 5, 31, 77), kind), 2**40 + 5
    for probability, block in [(0.3, (1, 1, 1)), (0.6, (2, 4, 3)), (0, (1, 1, 1)), (1, (1, 1, 1))]:
        step = f"random-cut:probability={probability},seed={seed},value=9,block={per_axis(block)}"
        cut = np.stack([cuts(array.shape[1:], probability, seed, block, volume) for volume in range(2)])
        assert_same(filtered(tmp_path, array, step, device), np.where(cut, array.dtype.type(9), array))


@pytest.mark.parametrize("block", [1, 3])
def test_slabs_and_threads_change_nothing(tmp_path, device, block):
    ones, profile = np.ones((61, 99, 101), np.uint8), tmp_path / "profile.json"
    step = f"random-cut:probability=0.1,seed=7,block={block}"
    result = filtered(
        tmp_path, ones, step, device, "--device-memory", "500K", "--threads", 3, "--profile", profile
    )
    assert device == "cpu" or json.loads(profile.read_text())["slabs"] > 2
    assert_same(result == 0, cuts(ones.shape, 0.1, 7, (block,) * 3))


@pytest.mark.unsanitized
def test_the_counter_carries_into_its_upper_word():
    """Block 2^35 lies in the one plane that is computed."""
    package = python_package()
    side = 301
    plane = 2**35 // side**2
    ones = lazy.ones((plane + 1, side, side), dtype=np.uint8, chunks=((plane, 1), side, side))
    result = package.random_cut(ones, probability=0.5, seed=3, device="cpu").blocks[1].compute()
    calls = plane * side**2 // 8 + np.arange(side**2 // 8 + 2)
    draws = philox((calls % 2**32, calls >> 32, 0, 0), (3, 0), 8).view("<u2").ravel()
    assert_same(result.ravel() == 0, draws[plane * side**2 % 8 :][: side**2] < 2**15)


@pytest.mark.parametrize("isa", ["base", "avx2"])
def test_every_instruction_set_agrees(tmp_path, isa):
    ones = np.ones((3, 5, 2500), np.uint8)
    result = filtered(tmp_path, ones, "random-cut:probability=0.5,block=1x2x1", "cpu", env={"MIVOX_ISA": isa})
    assert_same(result == 0, cuts(ones.shape, 0.5, 0, (1, 2, 1)))
