"""Real heads, and known ways to move and spoil them."""

import functools
from pathlib import Path

import numpy as np
import SimpleITK as itk
from scipy import ndimage as ndi
from scipy.spatial.transform import Rotation
from support import need

TEMPLATES = Path("/usr/share/mricron/templates")


@functools.cache
def head(name="ch2", shrink=3):
    """Colin 27 as floats, with voxels of `shrink` millimetres."""
    need(TEMPLATES.is_dir(), "mricron")
    return itk.BinShrink(itk.ReadImage(TEMPLATES / f"{name}.nii.gz", itk.sitkFloat32), [shrink] * 3)


def like(image, array):
    result = itk.GetImageFromArray(np.asarray(array, "f4"))
    result.CopyInformation(image)
    return result


def middle(image):
    return np.array(image.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in image.GetSize()]))


def unit(random):
    vector = random.standard_normal(3)
    return vector / np.linalg.norm(vector)


def rigid(random, image, degrees, mm, stretch=0):
    """About the image's middle, by exactly so much in a random direction."""
    matrix = Rotation.from_rotvec(unit(random) * np.radians(degrees)).as_matrix()
    matrix = matrix @ (np.eye(3) + stretch * random.uniform(-1, 1, (3, 3)))
    return itk.AffineTransform(matrix.ravel(), unit(random) * mm, middle(image))


def displaced(image, transform, spacing=None):
    """The image as seen after the move, on an upright grid that follows it."""
    spacing = np.array(spacing or image.GetSpacing())
    size = np.ceil(np.multiply(image.GetSize(), image.GetSpacing()).max() / spacing).astype(int)
    origin = transform.TransformPoint(middle(image)) - spacing * (size - 1) / 2
    return itk.Resample(image, size.tolist(), transform.GetInverse(), itk.sitkLinear, origin, spacing)


def other_contrast(image, random, noise=0.02):
    """As a T2 is to a T1: fluid is bright, and white matter darker than grey."""
    values = itk.GetArrayFromImage(image)
    changed = np.interp(values, [0, 8, 30, 85, 115, 250], [0, 0, 200, 110, 70, 40])
    return like(
        image,
        np.hypot(*(changed * [[[[1]]], [[[0]]]] + 200 * noise * random.standard_normal((2, *values.shape)))),
    )


def landmarks(image, count=200):
    """Places within the anatomy."""
    values = itk.GetArrayViewFromImage(image)
    indices = np.argwhere(values > values.mean())
    return np.array(
        [image.TransformIndexToPhysicalPoint(i[::-1].tolist()) for i in indices[:: len(indices) // count]]
    )


def through(transform, points):
    return np.array([transform.TransformPoint(point) for point in points])


def error_mm(found, truth, points):
    return np.linalg.norm(through(found, points) - through(truth, points), axis=1).mean()


def smooth_field(image, random, mm, width_mm):
    """A displacement field whose components have this standard deviation."""
    shape, dimensions = image.GetSize()[::-1], image.GetDimension()
    sigmas = [width_mm / step for step in image.GetSpacing()[::-1]]
    noise = ndi.gaussian_filter(random.standard_normal((*shape, dimensions)), [*sigmas, 0], mode="wrap")
    field = itk.GetImageFromArray(noise * mm / noise.std(), isVector=True)
    field.CopyInformation(image)
    return field


def field_transform(field):
    return itk.DisplacementFieldTransform(itk.Image(itk.Cast(field, itk.sitkVectorFloat64)))
