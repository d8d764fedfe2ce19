"""compare, against distance transforms of each label."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from support import python_package

mivox = python_package()
FIGURES = ("dice", "hausdorff_mm", "hd95_mm", "assd_mm", "surface_dice")


def blobs(shape, seed, smooth):
    scores = np.random.default_rng(seed).standard_normal((5, *shape))
    return ndi.gaussian_filter(scores, (0, *[smooth] * len(shape))).argmax(0)


def figures(a, b, spacing, tolerance):
    edges = [mask & ~ndi.binary_erosion(mask) for mask in (a, b)]
    gaps = [ndi.distance_transform_edt(~there, spacing)[here] for here, there in (edges, edges[::-1])]
    both = np.concatenate(gaps)
    percentile = max(np.percentile(gap, 95) for gap in gaps)
    return (
        2 * (a & b).sum() / (a.sum() + b.sum()),
        both.max(),
        percentile,
        both.mean(),
        (both <= tolerance).mean(),
    )


@pytest.mark.parametrize(("shape", "smooth"), [((12, 30, 96), 4), ((9, 20, 37), 1), ((50, 70), 6)])
@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("i4", 1000), ("f4", -3)])
def test_figures(shape, smooth, dtype, factor, device):
    spacing = (2.5, 1, 0.75)[-len(shape) :]
    a, b = ((blobs(shape, seed, smooth) * factor).astype(dtype) for seed in (0, 1))
    table = mivox.compare(a, b, tolerance=3, spacing=spacing, device=device)
    assert table["label"].tolist() == sorted(factor * np.arange(1, 5))
    for row, label in enumerate(table["label"]):
        np.testing.assert_allclose(
            [table[name][row] for name in FIGURES], figures(a == label, b == label, spacing, 3), rtol=2e-6
        )


def test_a_label_that_one_side_lacks(device):
    a, b = np.array([[[1, 2, 0]]] * 2, "u1"), np.array([[[1, 0, 3]]] * 2, "u2")
    table = mivox.compare(a, b, spacing=(10, 10, 10), device=device)
    assert [table[name].tolist() for name in FIGURES] == [[1, 0, 0], *[[0, np.inf, np.inf]] * 3, [1, 0, 0]]
    assert (table["result_ml"].tolist(), table["reference_ml"].tolist()) == ([2, 2, 0], [2, 0, 2])


def test_a_cropped_and_turned_map_loses_nothing_of_the_other():
    whole = mivox.Image(blobs((12, 20, 25), 0, 2).astype("u1"), spacing=(1, 2, 3))
    part = mivox.Pipeline("crop:start=3x4x2,size=15x12x8 reorient:to=SRA")(whole)
    kept = np.zeros(whole.shape, "u1")
    kept[2:10, 4:16, 3:18] = np.asarray(whole)[2:10, 4:16, 3:18]
    wanted = mivox.compare(kept, np.asarray(whole), spacing=(1, 2, 3))
    for table in (mivox.compare(part, whole), mivox.compare(whole, part)):
        np.testing.assert_allclose(
            [table[name] for name in FIGURES], [wanted[name] for name in FIGURES], rtol=1e-6
        )


def test_what_cannot_be_compared():
    labels = np.ones((3, 4, 5), "f4")
    with pytest.raises(mivox.DataError, match="whole numbers"):
        mivox.compare(labels / 2, labels, spacing=(1, 1, 1))
    with pytest.raises(mivox.DataError, match="does not match"):
        mivox.compare(mivox.Image(labels, spacing=(1, 1, 1)), mivox.Image(labels, spacing=(1, 1, 1.3)))
