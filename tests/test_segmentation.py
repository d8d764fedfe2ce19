"""grow, watershed, vesselness and skeleton, against SciPy and scikit-image."""

import itertools

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import measure, morphology, segmentation
from support import python_package

mivox = python_package()


def relief(shape, seed=0, smooth=2):
    values = ndi.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), smooth)
    return (100 * values / values.std()).astype("f4")


def scattered(shape, count):
    markers = np.zeros(shape, "i2")
    markers.flat[np.random.default_rng(1).choice(markers.size, count, replace=False)] = np.arange(
        1, count + 1
    )
    return markers


def test_grow(device):
    image = relief((10, 30, 45))
    parts = ndi.label((image >= -50) & (image <= 20))[0]
    seed = np.argwhere(parts)[900]
    np.testing.assert_array_equal(
        mivox.grow(image, seed, low=-50, high=20, device=device), parts == parts[tuple(seed)]
    )
    placed = mivox.grow(
        image, [f"{2 * index}mm" for index in seed], low=-50, high=20, spacing=(2, 2, 2), device=device
    )
    np.testing.assert_array_equal(placed, parts == parts[tuple(seed)])
    with pytest.warns(mivox.MivoxWarning, match="seed's own value"):
        assert not mivox.grow(image, seed, low=30, device=device).any()
    with pytest.raises(mivox.DataError, match="voxel 45 along x"):
        mivox.grow(image, (0, 0, 45), low=0)


@pytest.mark.parametrize("shape", [(20, 41, 50), (90, 131)])
def test_watershed_from_markers_anywhere(shape, device):
    image, markers, mask = relief(shape), scattered(shape, 25), relief(shape, 5, 4) > -60
    for how in ({}, {"mask": mask}):
        found, wanted = (
            mivox.watershed(image, markers=markers, device=device, **how),
            segmentation.watershed(image, markers, **how),
        )
        assert found.dtype == markers.dtype and (found == wanted).mean() > 0.97
        np.testing.assert_array_equal(found == 0, wanted == 0)


def test_plateaus_are_parted_by_distance_and_alike_on_every_device(device):
    markers = scattered((15, 30, 41), 6)
    found = mivox.watershed(np.zeros(markers.shape, "u1"), markers=markers, device=device)
    steps = np.array([ndi.distance_transform_cdt(markers != label, "taxicab") for label in range(1, 7)])
    np.testing.assert_array_equal(np.take_along_axis(steps, found[None] - 1, 0)[0], steps.min(0))
    terraces = (relief(markers.shape) // 60).astype("i2")
    for how in ({"markers": markers}, {"depth": 1}):
        np.testing.assert_array_equal(
            mivox.watershed(terraces, device=device, **how), mivox.watershed(terraces, device="cpu", **how)
        )


@pytest.mark.parametrize("depth", [0, 25, 80])
def test_watershed_from_deep_minima(depth, device):
    image, faces = relief((14, 40, 43)), ndi.generate_binary_structure(3, 1)
    deep = (
        morphology.h_minima(image.astype(float), depth, faces)
        if depth
        else morphology.local_minima(image, faces)
    )
    markers, count = ndi.label(deep)
    found = mivox.watershed(image, depth=depth, device=device)
    assert found.max() == count and (found == segmentation.watershed(image, markers)).mean() > 0.99


def frangi(image, sigmas, spacing, contrast):
    axes, values = range(image.ndim), []
    for sigma in sigmas:
        voxels = sigma / np.array(spacing)
        hessian = [
            [
                voxels[i]
                * voxels[j]
                * ndi.gaussian_filter(
                    image.astype(float), voxels, np.bincount([i, j], minlength=image.ndim), mode="nearest"
                )
                for j in axes
            ]
            for i in axes
        ]
        found = np.linalg.eigvalsh(np.moveaxis(np.array(hessian), (0, 1), (-2, -1)))
        values.append(np.take_along_axis(found, np.abs(found).argsort(-1), -1))
    norm = np.square(values).sum(-1)
    a, b, *rest = np.moveaxis(values, -1, 0)
    c = rest[0] if rest else b
    shape = np.exp(-2 * a**2 / np.abs(b * c)) * (-np.expm1(-2 * (b / c) ** 2) if rest else 1)
    return np.where(
        (b < 0) & (c < 0), shape * -np.expm1(-norm / (2 * contrast**2 if contrast else norm.max() / 2)), 0
    ).max(0)


@pytest.mark.parametrize(
    ("shape", "spacing", "contrast"),
    [((11, 23, 270), (2, 1, 0.8), 30), ((50, 37), (1, 1), None), ((20, 21, 22), (1, 1, 1), 3000)],
)
def test_vesselness(shape, spacing, contrast, device):
    image = relief(shape, smooth=1.5)
    wanted = frangi(image, (1, 2.5), spacing, contrast)
    for sign in (1, -1):
        found = mivox.vesselness(
            sign * image, "1/2.5mm", contrast=contrast, dark=sign < 0, spacing=spacing, device=device
        )
        # The measure jumps where two eigenvalues of opposite sign change places.
        assert (np.abs(found - wanted) > 2e-5 * wanted.max()).mean() < 1e-4


def test_vesselness_in_a_round_tube(device):
    z, y, x = np.mgrid[-12:13, -12:13, -12:13]
    tube = (100 * np.exp(-(x * x + y * y + z * z - (x + y + z) ** 2 / 3) / 8)).astype("f4")
    found, wanted = mivox.vesselness(tube, [2], contrast=10, device=device), frangi(tube, [2], (1, 1, 1), 10)
    np.testing.assert_allclose(found[tube > 70], wanted[tube > 70], atol=2e-5)


def topology(mask):
    padded = np.pad(mask, 1)
    return measure.label(mask).max(), ndi.label(~padded)[1], measure.euler_number(padded)


@pytest.mark.parametrize(
    ("shape", "level"), list(itertools.product([(20, 33, 70), (60, 64), (9, 2, 32)], [-40, 70]))
)
def test_skeleton_keeps_the_topology_and_is_final(shape, level, device):
    mask = relief(shape, smooth=1.5) > level
    thin = mivox.skeleton(mask, device=device).astype(bool)
    assert topology(thin) == topology(mask) and not (thin & ~mask).any()
    assert thin.sum() < 1.3 * morphology.skeletonize(mask, method="lee").sum() + 2 * topology(mask)[0]
    np.testing.assert_array_equal(mivox.skeleton(thin, device=device), thin)
    np.testing.assert_array_equal(mivox.skeleton(mask, device="cpu"), thin)


@pytest.mark.parametrize(("width", "axis"), list(itertools.product([2, 4, 7], range(3))))
def test_a_bar_becomes_its_axis(width, axis):
    bar = np.moveaxis(np.pad(np.ones((40, width, width), "u1"), 2), 0, axis)
    places = np.argwhere(np.moveaxis(mivox.skeleton(bar), axis, 0))
    assert len(places) == len(set(places[:, 0])) >= 40 - 2 * width - 4
    assert np.abs(places[:, 1:] - (width + 3) / 2).max() <= 0.5
