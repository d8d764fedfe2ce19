import nibabel
import numpy as np
import pytest
from support import mivox, refused


def head(folder, *flags):
    mivox("phantom", "head", folder / "head.npy", "--size", 64, *flags)
    return np.load(folder / "head.npy")


def test_the_seed_alone_picks_the_noise(tmp_path):
    first = head(tmp_path, "--threads", 1)
    assert np.array_equal(first, head(tmp_path, "--threads", 3))
    assert np.mean(first == head(tmp_path, "--seed", 2)) < 0.05


def test_the_noise_is_rician_and_as_strong_as_asked(tmp_path):
    clean, noisy = head(tmp_path, "--noise", 0), head(tmp_path, "--noise", 5)
    assert noisy[clean == 800].std() == pytest.approx(40, rel=0.05)
    assert noisy[clean == 0].mean() == pytest.approx(40 * np.sqrt(np.pi / 2), rel=0.02)
    assert 2.5 < np.count_nonzero(clean) * 3.75**3 / 1e6 < 5  # litres


@pytest.mark.parametrize("shape", [(30, 20, 10), (48, 24), (1, 1, 1)])
def test_any_size_spans_the_same_field(tmp_path, shape):
    mivox("phantom", "head", tmp_path / "head.nii", "--size", "x".join(map(str, shape)))
    image = nibabel.load(tmp_path / "head.nii")
    assert image.shape == shape
    assert np.allclose(np.multiply(image.header.get_zooms(), shape), 240)


@pytest.mark.parametrize("flag", ["--size=0", "--size=2.5", "--size=9mm", "--size=1e9", "--noise=-1"])
def test_wrong_values_are_refused(tmp_path, flag):
    refused("phantom", "head", tmp_path / "head.nii", flag, status=2, saying=flag[2:].split("=")[0])
    assert not list(tmp_path.iterdir())
