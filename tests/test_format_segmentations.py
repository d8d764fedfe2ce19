"""Segmentations in every format become named labels, and a second image need only share the lattice."""

import csv
import itertools

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from images import LPS, assert_same, noise, oblique, read
from PIL import Image
from segmentations import rtstruct, seg, square
from skimage.measure import points_in_poly
from support import mivox, refused
from test_format_dicom import item, series, uid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SCAN = noise((9, 11, 13), "i2")


def nifti(path, voxels, affine=None):
    nibabel.Nifti1Image(voxels.T, LPS @ (oblique() if affine is None else affine)).to_filename(path)
    return path


@pytest.fixture
def scan(tmp_path):
    return nifti(tmp_path / "scan.nii", SCAN)


def blob(slices, seed):
    mask = np.zeros(SCAN.shape, bool)
    mask[slices] = noise(SCAN.shape, "u1", seed)[slices] > 150
    return mask


def assert_measured(scan, labels, masks, names=None):
    rows = list(csv.DictReader(mivox("measure", scan, "--labels", labels).stdout.splitlines()))
    assert [(int(row["label"]), int(row["voxels"])) for row in rows] == [
        (n, m.sum()) for n, m in masks.items()
    ]
    assert [float(row["mean"]) for row in rows] == pytest.approx([SCAN[m].mean() for m in masks.values()])
    assert [row["name"] for row in rows] == (names or [f"organ {n}" for n in masks])


def filtered(scan, step):
    mivox("filter", scan, scan.parent / "out.npy", step)
    return np.load(scan.parent / "out.npy")


def overlay(scan, labels):
    mivox("view", scan, scan.parent / "view.png", "--overlay", labels, "--voxel", "5,5,4", "--bare")
    return np.asarray(Image.open(scan.parent / "view.png"))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_second_image_flipped_permuted_and_cropped(tmp_path, scan, order):
    mask = blob(np.s_[2:7, 1:9, 3:12], 1)
    whole = nibabel.load(nifti(tmp_path / "whole.nii", mask.astype("u1")))
    turns = np.column_stack([order, np.random.default_rng(order).choice([-1, 1], 3)])
    other = tmp_path / "other.nii"
    whole.slicer[3:12, 1:9, 2:7].as_reoriented(turns).to_filename(other)
    assert_measured(scan, other, {1: mask}, [""])
    assert_same(filtered(scan, f"mask:with={other}"), SCAN * mask)
    assert_same(filtered(scan, f"crop:around={other}"), SCAN[2:7, 1:9, 3:12])
    assert_same(read(other, "--like", scan).voxels, mask.astype("u1"))
    product = (
        np.asarray(nibabel.load(other).dataobj)
        * nibabel.load(scan).slicer[3:12, 1:9, 2:7].as_reoriented(turns).get_fdata()
    )
    assert np.array_equal(filtered(other, f"multiply:with={scan}"), product.T)


@pytest.mark.parametrize("shift, zoom, saying", [(0.3, 1, "apart"), (0, 2, "apart"), (40, 1, "outside")])
def test_another_lattice_is_refused(tmp_path, scan, shift, zoom, saying):
    affine = oblique() @ nibabel.affines.from_matvec(np.diag([1.0, 1, zoom]), [shift, 0, 0])
    other = nifti(tmp_path / "other.nii", np.ones((3, 4, 5), "u1"), affine)
    refused("measure", scan, "--labels", other, saying=saying)
    refused("filter", scan, tmp_path / "out.nii", f"add:with={other}", saying=saying)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_seg_with_gaps_and_overlaps(tmp_path, scan, syntax):
    masks = {1: blob([1, 2, 6], 1), 2: blob([2, 7], 2), 300: blob([4], 3)}
    path = seg(tmp_path / "seg.dcm", masks, oblique(), syntax=syntax)
    assert_measured(scan, path, masks)
    assert_same(filtered(scan, f"mask:with={path}"), SCAN * (masks[1] | masks[2] | masks[300]))
    layers = np.array([masks[1] + 300 * masks[300], 2 * masks[2]], "u2")
    assert_same(read(path).voxels, layers[:, 1:8])
    merged = np.where(masks[2], 2, layers[0]).astype("u2")  # the smaller is on top
    assert np.array_equal(overlay(scan, path), overlay(scan, nifti(tmp_path / "merged.nii", merged)))
    for ending in ["nii.gz", "seg.nrrd"]:
        mivox("convert", path, tmp_path / f"copy.{ending}")
        assert_measured(scan, tmp_path / f"copy.{ending}", masks)


@pytest.mark.parametrize("slices", [[3], [0, 8], [0, 3, 8], [1, 2, 7], [0, 2, 4, 6]])
@pytest.mark.parametrize("thickness", [None, 1, 2.5])
def test_seg_that_states_no_step(tmp_path, scan, slices, thickness):
    masks = {1: blob(slices, 1)}
    assert_measured(
        scan, seg(tmp_path / "a", masks, oblique(), measures={"SliceThickness": thickness}), masks
    )


def test_seg_of_thicker_slices_is_refused(tmp_path, scan):
    path = seg(tmp_path / "a", {1: blob([0, 1, 2], 1)}, oblique() @ np.diag([1, 1, 2, 1]))
    refused("measure", scan, "--labels", path, saying="apart")


def test_label_maps_and_fractions(tmp_path, scan):
    labels = noise(SCAN.shape, "u1") % 3 * blob([2, 5], 1)
    segments = [
        item(SegmentNumber=n, SegmentLabel=name) for n, name in enumerate(["none", "Lunge", "Ösophagus"])
    ]
    segments[1].RecommendedDisplayCIELabValue = [35579, 53662, 50858]  # sRGB's red
    path = seg(
        tmp_path / "a",
        {1: labels},
        oblique(),
        "LABELMAP",
        SegmentSequence=segments,
        SpecificCharacterSet="ISO_IR 100",
    )
    assert_measured(scan, path, {1: labels == 1, 2: labels == 2}, ["Lunge", "Ösophagus"])
    mivox("convert", path, tmp_path / "a.seg.nrrd")
    assert nrrd.read_header(str(tmp_path / "a.seg.nrrd"))["Segment0_Color"] == "1 0 0"
    shares = noise(SCAN.shape, "u1") % 201
    path = seg(tmp_path / "b", {1: shares}, oblique(), "FRACTIONAL", MaximumFractionalValue=200)
    assert_measured(scan, path, {1: shares >= 100})
    assert np.allclose(read(path, "--as", "values").voxels, shares / 200)


@pytest.mark.parametrize("seed", range(3))
def test_contours_hold_the_centres_within_them(tmp_path, scan, seed):
    random = np.random.default_rng(seed)
    centres = np.indices(SCAN.shape[1:])[::-1].reshape(2, -1).T
    structures, masks = {}, {}
    for number, slices in {2: [1, 2, 6], 7: [2, 3]}.items():
        masks[number], structures[number] = np.zeros(SCAN.shape, bool), []
        for z in slices * 2:
            polygon = random.uniform(-3, 15, (7, 2))
            masks[number][z] ^= points_in_poly(centres, polygon).reshape(SCAN.shape[1:])
            structures[number].append([(x, y, z) for x, y in polygon])
    path = rtstruct(tmp_path / "rt.dcm", structures | {9: [[(4, 4, 4.3)]]}, oblique())
    assert_measured(scan, path, masks)
    turned = tmp_path / "turned.nii"
    nibabel.load(scan).as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename(turned)
    assert_measured(turned, path, masks)


def test_contours_for_steps_views_and_files(tmp_path, scan):
    path = rtstruct(tmp_path / "rt.dcm", {1: [square(2, 8, 4), square(4.5, 5.5, 4)]}, oblique())
    mask = np.zeros(SCAN.shape, "u1")
    mask[4, 2:9, 2:9], mask[4, 5, 5] = 1, 0  # centres on a contour are inside
    refused("info", path, saying=["RTSTRUCT", "--like"])
    assert_same(read(path, "--like", scan).voxels, mask)
    assert_same(filtered(scan, f"mask:with={path}"), SCAN * mask)
    assert_same(filtered(scan, f"crop:around={path}"), SCAN[4:5, 2:9, 2:9])
    mivox("convert", path, tmp_path / "drawn.nrrd", "--like", scan)
    assert np.array_equal(overlay(scan, path), overlay(scan, tmp_path / "drawn.nrrd"))
    folder = series(tmp_path, SCAN)
    path.rename(folder / "rt.dcm")
    assert_same(read(folder).voxels, SCAN)
    assert_same(read(folder, "--series", 9).voxels, mask)
    tilted = nifti(tmp_path / "tilted.nii", SCAN, oblique(1))
    refused("measure", tilted, "--labels", folder / "rt.dcm", saying="cut across")


def test_contours_on_a_grid_with_thinner_slices(tmp_path):
    path = rtstruct(tmp_path / "rt.dcm", {1: [square(1.5, 4.5, z) for z in range(1, 5)]}, oblique())
    fine = nifti(tmp_path / "fine.nii", np.zeros((18, 6, 6), "u1"), oblique() @ np.diag([1, 1, 1 / 3, 1]))
    assert read(path, "--like", fine).voxels.sum(axis=(1, 2)).tolist() == [0] * 2 + [9] * 12 + [0] * 4


@pytest.mark.parametrize("shared_layers", [True, False])
def test_slicer_layers_that_reuse_values(tmp_path, scan, shared_layers):
    masks = {1: blob([1, 2], 1), 2: blob([5], 2), 3: blob([2, 5], 3)}
    layers = [masks[1] + 2 * masks[2], masks[3]] if shared_layers else list(masks.values())
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", *["domain"] * 3],
        "space origin": oblique()[:3, 3],
    }
    header["space directions"] = np.vstack([[np.nan] * 3, oblique()[:3, :3].T])
    for index, (layer, value) in enumerate([(0, 1), (0, 2), (1, 1)]):
        header[f"Segment{index}_Name"] = f"organ {index + 1}"
        if shared_layers:
            header |= {f"Segment{index}_Layer": str(layer), f"Segment{index}_LabelValue": str(value)}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), np.array([layer.T for layer in layers], "u1"), header)
    assert_measured(scan, tmp_path / "a.seg.nrrd", masks)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_palettes_give_labels(tmp_path, ending):
    labels = noise((2, 6, 7), "u1") % 4
    colours = np.array([[0, 0, 0], [128, 0, 0], [128, 128, 128], [0, 0, 255]], "u1")
    (tmp_path / "slices").mkdir()
    for index, plane in enumerate(labels):
        picture = Image.fromarray(plane).convert("P")
        picture.putpalette(colours.ravel().tolist())
        picture.save(tmp_path / "slices" / f"{index}.{ending}")
    got = read(tmp_path / "slices")
    assert_same(got.voxels, labels)
    assert got.info["holds"] == "labels"
    assert_same(read(tmp_path / "slices", "--grey").voxels, np.array([0, 38, 128, 29], "u1")[labels])
    tifffile.imwrite(tmp_path / "rgb.tif", noise((6, 7, 3), "u1"))
    table = mivox("measure", tmp_path / "rgb.tif", "--grey", "--labels", tmp_path / "slices" / f"0.{ending}")
    assert [row["label"] for row in csv.DictReader(table.stdout.splitlines())] == ["1", "2", "3"]
