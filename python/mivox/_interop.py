"""The images of SimpleITK and nibabel. Neither is imported until its kind of image is asked for."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import DataError
from ._library import Geometry

_RAS = np.array([-1.0, -1.0, 1.0])  # turns LPS into RAS, and back


def is_simpleitk(image: Any) -> bool:
    return isinstance(image, getattr(sys.modules.get("SimpleITK"), "Image", ()))


def is_nibabel(image: Any) -> bool:
    return isinstance(image, getattr(sys.modules.get("nibabel.spatialimages"), "SpatialImage", ()))


def parts(image: Any) -> tuple[Any, ...]:
    """The voxels, spacing, origin and direction, as Image takes them."""
    return _simpleitk_parts(image) if is_simpleitk(image) else _nibabel_parts(image)


def _simpleitk_parts(image: Any) -> tuple[Any, ...]:
    if image.GetNumberOfComponentsPerPixel() != 1:
        raise DataError("the image has several values a voxel: pick one with VectorIndexSelectionCast")
    count = image.GetDimension()
    axes = min(count, 3)
    vectors = np.zeros((axes, 3))
    vectors[:, :axes] = np.reshape(image.GetDirection(), (count, count))[:axes, :axes].T
    voxels = sys.modules["SimpleITK"].GetArrayFromImage(image)
    return voxels, image.GetSpacing()[::-1], (*image.GetOrigin(), 0)[:3], vectors[::-1]


def _nibabel_parts(image: Any) -> tuple[Any, ...]:
    voxels = np.asarray(image.dataobj).T
    if image.affine is None:
        return (voxels,)
    length, time = image.header.get_xyzt_units() if hasattr(image.header, "get_xyzt_units") else ("", "")
    affine = _RAS[:, None] * image.affine[:3] * {"meter": 1e3, "micron": 1e-3}.get(length, 1)
    steps = affine[:, : min(voxels.ndim, 3)].T
    spacing = np.linalg.norm(steps, axis=1)
    if not spacing.all():
        raise DataError("the image's affine gives an axis no length")
    seconds = [
        (zoom or 1) * {"msec": 1e-3, "usec": 1e-6}.get(time, 1) for zoom in image.header.get_zooms()[3:4]
    ]
    return voxels, [*seconds, *spacing[::-1]], affine[:, 3], (steps / spacing[:, None])[::-1]


def to_simpleitk(voxels: NDArray[Any], geometry: Geometry) -> Any:
    import SimpleITK

    direction = np.eye(4)
    direction[:3, :3] = np.reshape(geometry.direction[:], (3, 3))
    if voxels.ndim == 2 and (direction[2, :2].any() or geometry.origin[2]):
        voxels = voxels[None]  # ITK's 2D images all lie in one plane
    count = voxels.ndim
    image = SimpleITK.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing(geometry.spacing[:count])
    image.SetOrigin([*geometry.origin, 0.0][:count])
    image.SetDirection(direction[:count, :count].ravel().tolist())
    return image


def to_nibabel(voxels: NDArray[Any], geometry: Geometry) -> Any:
    import nibabel

    affine = np.eye(4)
    affine[:3, :3] = _RAS[:, None] * np.reshape(geometry.direction[:], (3, 3)) * geometry.spacing[:3]
    affine[:3, 3] = _RAS * geometry.origin[:]
    image = (nibabel.Nifti1Image if max(voxels.shape) < 2**15 else nibabel.Nifti2Image)(voxels.T, affine)
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_zooms(geometry.spacing[: voxels.ndim])
    return image
