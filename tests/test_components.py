"""label, largest, fill-holes and distance."""

import numpy as np
import pytest
from references import TYPES, assert_same, filtered
from scipy import ndimage as ndi

SHAPES = [(1, 1, 1), (3, 2, 1), (7, 9, 64), (6, 70, 33), (70, 11, 131), (37, 200), (1, 30, 97), (600, 3)]


def masks(seed):
    """Noise and blobs of several densities."""
    rng = np.random.default_rng(seed)
    for shape in SHAPES:
        field = ndi.gaussian_filter(rng.random(shape), rng.choice([0, 0, 1.5]))
        yield (field >= np.quantile(field, rng.choice([0.1, 0.45, 0.7, 0.85]))).astype(np.uint8)


def structure(mask, connectivity):
    return ndi.generate_binary_structure(mask.ndim, {6: 1, 18: 2, 26: 3}[connectivity])


def largest(labels):
    sizes = np.bincount(labels.ravel(), minlength=2)[1:]
    return (labels == sizes.argmax() + 1).astype(np.uint8)


@pytest.mark.parametrize("connectivity", [6, 18, 26])
def test_components_match_scipy(tmp_path, device, connectivity):
    for mask in masks(connectivity):
        touching, option = structure(mask, connectivity), f":connectivity={connectivity}"
        labels = ndi.label(mask, touching)[0].astype(np.uint32)
        assert_same(filtered(tmp_path, mask, "label" + option, device), labels)
        if connectivity != 18:
            assert_same(filtered(tmp_path, mask, "largest" + option, device), largest(labels))
            flat = mask.squeeze() if mask.ndim == 3 and mask.shape.count(1) == 1 else mask
            filled = ndi.binary_fill_holes(1 - flat, structure(flat, connectivity))
            filled = filled.astype(np.uint8).reshape(mask.shape)
            assert_same(filtered(tmp_path, 1 - mask, "fill-holes" + option, device), filled)


@pytest.mark.parametrize("shape", [(41, 150, 190), (900, 700)])
def test_components_cross_the_seams_between_threads(tmp_path, device, shape):
    mask = (np.random.default_rng(1).random(shape) < (0.12 if len(shape) == 3 else 0.42)).astype(np.uint8)
    expected = ndi.label(mask, structure(mask, 26))[0].astype(np.uint32)
    assert_same(filtered(tmp_path, mask, "label:connectivity=26", device, "--threads", 5), expected)


def test_a_long_thin_path_is_one_component(tmp_path, device):
    mask = np.zeros((201, 203), np.uint8)
    mask[:, ::2] = mask[0, 1::4] = mask[-1, 3::4] = 1
    assert_same(filtered(tmp_path, mask, "label", device), mask.astype(np.uint32))


def test_holes_can_be_filled_slice_by_slice(tmp_path, device):
    mask = (np.random.default_rng(2).random((4, 30, 70)) < 0.55).astype(np.uint8)
    expected = np.stack([ndi.binary_fill_holes(plane) for plane in mask]).astype(np.uint8)
    assert_same(filtered(tmp_path, mask, "fill-holes:slices=1", device), expected)


def test_any_voxel_that_is_not_zero_is_set(tmp_path, device):
    rng = np.random.default_rng(3)
    values = rng.choice([0, -0.0, 0, 1, 64], (3, 4, 1100))
    for kind in ("i8", "u16", "i32", "f32", "f64"):
        array = (values * (1 if kind == "i8" else 4)).astype(TYPES[kind])
        assert_same(filtered(tmp_path, array, "label", device), ndi.label(array)[0].astype(np.uint32))


def test_empty_and_full_masks(tmp_path, device):
    empty = np.zeros((3, 20, 70), np.uint8)
    for step in ("label", "largest", "fill-holes"):
        assert not filtered(tmp_path, empty, step, device).any()
        assert (filtered(tmp_path, empty + 5, step, device) == 1).all()
    assert not filtered(tmp_path, empty, "distance", device).any()
    assert np.isposinf(filtered(tmp_path, empty + 1, "distance", device)).all()


def few_zeros(seed):
    rng = np.random.default_rng(seed)
    for shape, count in [
        ((20, 90, 70), 1),
        ((75, 66, 40), 6),
        ((530, 300), 9),
        ((4200, 5), 3),
        ((2, 3, 2500), 2),
    ]:
        mask = np.ones(shape, np.uint8)
        mask.flat[rng.integers(0, mask.size, count)] = 0
        yield mask


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.0039, 0.7)])
def test_distance_is_exact(tmp_path, device, spacing):
    for mask in [*masks(4), *few_zeros(5)]:
        mask.flat[0] &= not mask.all()
        result = filtered(tmp_path, mask, "distance", device, "--spacing", "x".join(map(str, spacing[::-1])))
        assert result.dtype == np.float32
        np.testing.assert_allclose(result, ndi.distance_transform_edt(mask, spacing[-mask.ndim :]), rtol=2e-6)


@pytest.mark.parametrize("isa", ["base", "avx2"])
def test_every_instruction_set_agrees(tmp_path, isa):
    mask = (ndi.gaussian_filter(np.random.default_rng(6).random((9, 75, 150)), 1) > 0.5).astype(np.uint8)
    for step in ("label", "largest", "fill-holes", "distance"):
        assert_same(
            filtered(tmp_path, mask, step, "cpu", env={"MIVOX_ISA": isa}),
            filtered(tmp_path, mask, step, "cpu"),
        )
