"""resample through a displacement field, against SimpleITK."""

import numpy as np
import pytest
import SimpleITK as itk
from scipy import ndimage as ndi
from support import refused
from test_grids import INTERPOLATORS, assert_same_grid, run, scan


def bends(like, size, dimensions=3):
    """A smooth field of a few millimetres on a grid of that size, which covers most of `like`."""
    random = np.random.default_rng(4)
    coarse = 3 * random.standard_normal((*size[::-1], dimensions))
    field = itk.GetImageFromArray(ndi.gaussian_filter(coarse, (1,) * dimensions + (0,)), isVector=True)
    field.SetOrigin(like.GetOrigin())
    field.SetDirection(like.GetDirection())
    share = 1 if size == like.GetSize() else 0.83
    field.SetSpacing(share * np.multiply(like.GetSpacing(), like.GetSize()) / size)
    return field


@pytest.mark.parametrize("order", [0, 1, 3, 4])
def test_a_displacement_field_moves_the_image_as_in_itk(tmp_path, device, order):
    upright = scan("u8", np.diag([-1, 1, 1]), (11, 20, 25), (1.1, 0.8, 1.6), (12, 4, 2))
    flat = scan("f32", [0.6, -0.8, 0.8, 0.6], (22, 37))
    for image, like, field, name in (
        (scan("i16"), None, bends(scan("i16"), (37, 22, 9)), "warp.nii.gz"),
        (scan("f64"), None, bends(scan("i16"), (7, 6, 5)), "warp.mha"),
        (scan("f32", np.eye(3)), upright, bends(upright, (25, 20, 11)), "warp.nrrd"),
        (flat, None, bends(flat, (9, 7), 2), "warp.nii"),
    ):
        itk.WriteImage(field, tmp_path / name)
        steps = f"resample:transform={tmp_path / name},order={order},value=7"
        if like:
            itk.WriteImage(like, tmp_path / "like.mha")
            steps += f",like={tmp_path / 'like.mha'}"
        result = run(tmp_path, image, steps, device)
        assert_same_grid(result, like or image)
        transform = itk.DisplacementFieldTransform(field)
        expected = itk.GetArrayFromImage(
            itk.Resample(image, result, transform, INTERPOLATORS[order], 7, itk.sitkFloat64)
        )
        assert (expected != 7).mean() > 0.1
        np.testing.assert_allclose(
            itk.GetArrayFromImage(result), expected, rtol=0, atol=2e-5 * np.abs(expected).max()
        )


def test_a_series_is_not_taken_for_a_displacement_field(tmp_path):
    itk.WriteImage(itk.JoinSeries([scan("f32")] * 3), tmp_path / "series.nii")
    step = f"resample:transform={tmp_path / 'series.nii'}"
    refused("filter", tmp_path / "series.nii", tmp_path / "out.nii", step, saying="no displacement field")
