"""The step `bias`, on a real head under known gains, beside SimpleITK's N4."""

import numpy as np
import pytest
import SimpleITK as itk
from heads import head, like
from support import mivox, refused


def corrected(tmp_path, image, step, device="cpu"):
    itk.WriteImage(image, tmp_path / "in.nii")
    mivox("filter", "in.nii", "out.nii", step, "--device", device, "--strict", cwd=tmp_path)
    return itk.GetArrayFromImage(itk.ReadImage(tmp_path / "out.nii"))


def known_gain(shape, seed):
    places = np.stack(np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij"), -1)
    slope, coil = np.random.default_rng(seed).uniform(-1, 1, (2, len(shape)))
    return np.exp(0.25 * places @ slope + 0.5 * np.exp(-((places - coil) ** 2).sum(-1)))


@pytest.mark.parametrize("seed", [0, 1])
def test_a_known_gain_is_found_better_than_by_n4(tmp_path, device, seed):
    clean, mask = head(), head("ch2bet") > 30
    values, inside = itk.GetArrayFromImage(clean), itk.GetArrayFromImage(mask) > 0
    image = like(clean, values * known_gain(values.shape, seed))
    itk.WriteImage(mask, tmp_path / "mask.nii")
    ours = corrected(tmp_path, image, "bias:mask=mask.nii", device)
    n4 = itk.N4BiasFieldCorrectionImageFilter()
    n4.Execute(itk.Shrink(image, [3] * 3), itk.Shrink(mask, [3] * 3))
    theirs = itk.GetArrayFromImage(image / itk.Exp(n4.GetLogBiasFieldAsImage(image)))
    before, after, peer = (
        np.log(result[inside] / values[inside]).std()
        for result in (itk.GetArrayFromImage(image), ours, theirs)
    )
    assert after < min(peer, before)
    own = corrected(tmp_path, clean, "bias:mask=mask.nii", device)  # the head has a little gain already
    assert np.log(ours[inside] / own[inside]).std() < 0.3 * before
    assert ours[inside].mean() == pytest.approx(itk.GetArrayFromImage(image)[inside].mean(), rel=0.01)


def test_one_wild_voxel_does_not_rescale_the_rest(tmp_path):
    values = 100 + np.random.default_rng(4).standard_normal((20, 24, 24))
    values[10, 10, 10] = 1e9
    result = corrected(tmp_path, itk.GetImageFromArray(values), "bias:mask=in.nii")
    assert np.median(result) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("shape", [(150, 170), (30, 44, 50)])
def test_even_tissues_come_out_even_and_are_left_alone(tmp_path, shape):
    random = np.random.default_rng(2)
    values = np.kron(random.choice([0, 100, 160], [size // 2 for size in shape]), np.ones([2] * len(shape)))
    values *= 1 + 0.02 * random.standard_normal(shape)
    for gain in (1, known_gain(shape, 3)):
        result = corrected(tmp_path, itk.GetImageFromArray(values * gain), "bias")
        assert np.log(result[values > 0] / values[values > 0]).std() < 0.01


def test_a_blank_image_stays_and_an_empty_mask_is_refused(tmp_path):
    assert not corrected(tmp_path, head(shrink=6) * 0, "bias").any()
    refused("filter", "out.nii", "other.nii", "bias:mask=in.nii", saying="mask", cwd=tmp_path)
