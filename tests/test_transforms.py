"""Transforms from files and in memory, for images, points and surfaces, against SimpleITK."""

import csv

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
from heads import field_transform, landmarks, middle, smooth_field, through
from scipy import ndimage as ndi
from skimage.transform import resize
from support import mivox, refused
from test_grids import INTERPOLATORS, run, scan

RANDOM = np.random.default_rng(11)
IMAGE, FLAT = scan("f32"), scan("f32", [0.6, -0.8, 0.8, 0.6], (22, 37))


def perturbed(transform, by=0.08):
    transform.SetParameters(
        transform.GetParameters() + by * RANDOM.uniform(-1, 1, transform.GetNumberOfParameters())
    )
    return transform


def centred(transform, image=IMAGE):
    transform.SetCenter(middle(image))
    return perturbed(transform)


def spline(image=IMAGE):
    return perturbed(itk.BSplineTransformInitializer(image, [3] * image.GetDimension()), 1.5)


AFFINE, SPLINE, FIELD = centred(itk.AffineTransform(3)), spline(), smooth_field(IMAGE, RANDOM, 0.6, 5)
KINDS = [
    *(
        centred(kind())
        for kind in (itk.VersorTransform, itk.ScaleVersor3DTransform, itk.ScaleSkewVersor3DTransform)
    ),
    centred(itk.ScaleTransform(3)),
    centred(itk.Similarity2DTransform(), FLAT),
    centred(itk.Euler3DTransform()),
    AFFINE,
    SPLINE,
    spline(FLAT),
    field_transform(FIELD[:9, :8, :7]),
    itk.CompositeTransform([AFFINE, SPLINE, centred(itk.Euler3DTransform())]),
]


def moved_points(tmp_path, points, transform):
    np.savetxt(
        tmp_path / "in.csv", points, delimiter=",", header=",".join("xyz"[: points.shape[1]]), comments=""
    )
    mivox("points", tmp_path / "in.csv", tmp_path / "out.csv", transform, cwd=tmp_path)
    return np.genfromtxt(tmp_path / "out.csv", delimiter=",", skip_header=1)


def assert_resampled(result, image, transform, order=1, tolerance=2e-5):
    expected = itk.GetArrayFromImage(
        itk.Resample(image, result, transform, INTERPOLATORS[order], 0, itk.sitkFloat64)
    )
    assert (expected != 0).mean() > 0.2
    wrong = np.abs(itk.GetArrayFromImage(result) - expected) > tolerance * np.abs(expected).max()
    assert wrong.mean() < 1e-3  # a place on the very edge may round either way


@pytest.fixture
def files(tmp_path):
    itk.WriteTransform(AFFINE, tmp_path / "a+b.mat")
    itk.WriteTransform(SPLINE, tmp_path / "spline.tfm")
    itk.WriteImage(FIELD, tmp_path / "field.nii.gz")
    itk.WriteImage(IMAGE, tmp_path / "image.nii")
    return tmp_path


@pytest.mark.parametrize("transform", KINDS, ids=[f"{t.GetName()}{t.GetDimension()}" for t in KINDS])
def test_each_of_itks_kinds_moves_points_and_images_alike(tmp_path, transform):
    image = IMAGE if transform.GetDimension() == 3 else FLAT
    points = landmarks(image, 60) + RANDOM.uniform(-3, 3, image.GetDimension())
    for name in ["t.tfm", "t.mat"][: 1 + transform.IsLinear()]:
        itk.WriteTransform(transform, tmp_path / name)
        np.testing.assert_allclose(
            moved_points(tmp_path, points, name), through(transform, points), atol=1e-5
        )
        assert_resampled(
            run(tmp_path, image, f"resample:transform={tmp_path / name}", "cpu"), image, transform
        )


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("field.nii.gz+a+b.mat", [field_transform(FIELD), AFFINE]),
        ("inverse:a+b.mat+field.nii.gz+a+b.mat", [AFFINE.GetInverse(), field_transform(FIELD), AFFINE]),
        (
            "spline.tfm+a+b.mat+field.nii.gz+inverse:a+b.mat",
            [SPLINE, AFFINE, field_transform(FIELD), AFFINE.GetInverse()],
        ),
    ],
)
def test_a_chain_is_applied_in_one_resampling_and_becomes_one_field(files, device, text, parts):
    chain = itk.CompositeTransform(parts[::-1])
    mivox(
        "filter",
        "image.nii",
        "out.mha",
        f"resample:transform={text},order=3",
        "--device",
        device,
        "--strict",
        cwd=files,
    )
    assert_resampled(itk.ReadImage(files / "out.mha"), IMAGE, chain, 3, 1e-4)
    mivox("transform", text, "whole.nii", "--fixed", "image.nii", "--device", device, "--strict", cwd=files)
    points = landmarks(IMAGE)
    np.testing.assert_allclose(
        through(field_transform(itk.ReadImage(files / "whole.nii")), points),
        through(chain, points),
        atol=1e-4,
    )


@pytest.mark.parametrize("name", ["field.nii.gz", "spline.tfm", "turned.nii"])
def test_an_inverse_undoes_a_warp(files, device, name):
    turn = itk.Euler3DTransform(middle(IMAGE), 0.9, -0.5, 0.4, (40, -30, 10))
    itk.WriteTransform(turn, files / "turn.tfm")
    mivox("transform", "field.nii.gz+turn.tfm", "turned.nii", cwd=files)
    inner = IMAGE[5:-5, 5:-5, 2:-2]
    points = landmarks(inner)
    back = moved_points(files, moved_points(files, points, name), f"inverse:{name}")
    np.testing.assert_allclose(back, points, atol=1e-4)
    itk.WriteImage(inner, files / "inner.nii")
    mivox(
        "transform",
        f"{name}+inverse:{name}",
        "none.nii",
        "--fixed",
        "inner.nii",
        "--device",
        device,
        "--strict",
        cwd=files,
    )
    assert np.abs(itk.GetArrayFromImage(itk.ReadImage(files / "none.nii"))).max() < 2e-3


def test_what_is_written_reads_back_in_itk(files):
    points = landmarks(IMAGE)
    for text, name, expected in [
        ("inverse:a+b.mat", "out.mat", AFFINE.GetInverse()),
        ("spline.tfm+a+b.mat", "out.tfm", itk.CompositeTransform([AFFINE, SPLINE])),
    ]:
        mivox("transform", text, name, cwd=files)
        np.testing.assert_allclose(
            through(itk.ReadTransform(files / name), points), through(expected, points), atol=1e-5
        )
    mivox("transform", "a+b.mat", "linear.nii", "--fixed", "image.nii", cwd=files)
    np.testing.assert_allclose(
        through(field_transform(itk.ReadImage(files / "linear.nii")), points),
        through(AFFINE, points),
        atol=1e-4,
    )


def to_fsl(image):
    """From voxels, as FSL's manual defines it."""
    scale = np.diag([*image.header.get_zooms(), 1.0])
    if np.linalg.det(image.affine) > 0:
        scale[0] = [-scale[0, 0], 0, 0, scale[0, 0] * (image.shape[0] - 1)]
    return scale


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_flirt_matrix_counts_in_its_images_voxels(files, mirrored):
    itk.WriteImage(itk.Flip(IMAGE[2:, 1:, :], [mirrored, False, False]), files / "reference.nii")
    source, reference = nibabel.load(files / "image.nii"), nibabel.load(files / "reference.nii")
    change = np.eye(4) + np.diag([1, 1, 1, 0]) @ RANDOM.uniform(-0.05, 0.05, (4, 4))
    voxels = change @ np.linalg.inv(source.affine) @ reference.affine
    flirt = to_fsl(reference) @ np.linalg.inv(voxels) @ np.linalg.inv(to_fsl(source))
    np.savetxt(files / "flirt.mat", flirt)
    mivox("filter", "image.nii", "out.nii", "resample:transform=flirt.mat,like=reference.nii", cwd=files)
    expected = ndi.affine_transform(
        source.get_fdata(), voxels, output_shape=reference.shape, order=1, cval=np.nan
    )
    inside = ~np.isnan(expected)
    assert inside.mean() > 0.5
    np.testing.assert_allclose(
        nibabel.load(files / "out.nii").get_fdata()[inside],
        expected[inside],
        atol=1e-3 * np.ptp(expected[inside]),
    )
    pair = "--fixed", "reference.nii", "--moving", "image.nii"
    mivox("transform", "flirt.mat", "itk.tfm", *pair, cwd=files)
    mivox("transform", "itk.tfm", "again.mat", "--flirt", *pair, cwd=files)
    np.testing.assert_allclose(np.loadtxt(files / "again.mat"), flirt, atol=1e-9)
    refused(
        "filter", "image.nii", "out.nii", "resample:transform=flirt.mat", status=2, saying="like=", cwd=files
    )
    refused("transform", "flirt.mat+itk.tfm", "out.tfm", saying="convert", cwd=files)


def test_points_keep_their_names_and_convention(tmp_path):
    (tmp_path / "shift.txt").write_text("1 0 0 1\n0 1 0 2\n0 0 1 3\n0 0 0 1\n")
    for content, transform, expected in [
        ("Name;x;y;z\n=AC;1,5;2;3\n", "lps:shift.txt", {"name": "'=AC", "x": 2.5, "y": 4, "z": 6}),
        ("x,y,z\n1,2,3\n", "ras:shift.txt", {"x": 0, "y": 0, "z": 6}),
        ("label,r,a,s\nPC,1,2,3\n", "ras:shift.txt", {"name": "PC", "r": 2, "a": 4, "s": 6}),
        (
            "# CoordinateSystem = RAS\n# columns = id,x,y,z,ow,label\n7,1,2,3,0,PC\n",
            "ras:shift.txt",
            {"name": "PC", "r": 2, "a": 4, "s": 6},
        ),
    ]:
        (tmp_path / "in.csv").write_text(content)
        mivox("points", "in.csv", "out.csv", transform, cwd=tmp_path)
        (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        assert {key: cell if key == "name" else float(cell) for key, cell in row.items()} == expected
    refused("points", "in.csv", "out.csv", "shift.txt", saying="flirt:, ras: or lps:", cwd=tmp_path)
    refused("points", "in.csv", "in.csv", "ras:shift.txt", saying="in.csv", cwd=tmp_path)


def test_broken_and_foreign_files_are_named(files):
    whole = (files / "a+b.mat").read_bytes()
    quadratic = (files / "spline.tfm").read_bytes().replace(b"_3_3", b"_3_3_2")
    for content, saying in [
        (whole[:-5], "whole"),
        (b"\x89HDF\r\n" + whole, "HDF5"),
        (b"MATLAB 5.0" + whole, "SPM"),
        (quadratic, "cubic"),
    ]:
        (files / "bad.mat").write_bytes(content)
        refused("transform", "bad.mat", "out.tfm", saying=["bad.mat", saying], cwd=files)
    refused("transform", "field.nii.gz", "out.tfm", status=2, saying="as a field", cwd=files)


@pytest.mark.parametrize("size", [(9, 8, 4), (50, 22, 5)])
def test_a_new_size_with_antialiasing_is_scikit_images(tmp_path, device, size):
    result = run(tmp_path, IMAGE, "resample:size={}x{}x{},antialias=1".format(*size), device)
    expected = resize(itk.GetArrayFromImage(IMAGE), size[::-1], anti_aliasing=True)
    inner = ..., slice(1, -1)  # beyond the last voxel's centre, it mirrors where ITK stays level
    np.testing.assert_allclose(
        itk.GetArrayFromImage(result)[inner], expected[inner], atol=2e-5 * np.abs(expected).max()
    )
    np.testing.assert_allclose(middle(result), middle(IMAGE), atol=1e-4)


def test_a_random_warp_repeats_stays_within_its_limits_and_does_not_fold(tmp_path, device):
    places = np.indices((30, 34, 38), "f4")[::-1]
    series = itk.JoinSeries([itk.GetImageFromArray(axis + 0.25) for axis in places])

    def sources(settings):
        return (
            itk.GetArrayFromImage(run(tmp_path, series, f"random-warp:{settings},value=-99", device)) - 0.25
        )

    np.testing.assert_allclose(sources("rotate=0,scale=0"), places, atol=1e-5)
    bent = sources("seed=3,rotate=0,scale=0,elastic=5")[:, 6:-6, 6:-6, 6:-6]
    assert 1 < np.abs(bent - places[:, 6:-6, 6:-6, 6:-6]).max() < 5
    assert (
        np.linalg.det(np.transpose([np.gradient(axis)[::-1] for axis in bent], (2, 3, 4, 0, 1))).min() > 0.3
    )
    turned = sources("seed=3,rotate=20,scale=0")
    matrix = np.array([np.gradient(axis)[::-1] for axis in turned])[..., 15, 17, 19]
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(3), atol=1e-4)
    assert 2 < np.degrees(np.arccos((np.trace(matrix) - 1) / 2)) < 20 * 3**0.5
    assert not np.array_equal(turned, sources("seed=4,rotate=20,scale=0"))
    both = "seed=3,elastic=3,shift=2"
    smooth, nearest = sources(both), sources(both + ",order=0")
    assert np.abs(smooth - nearest).max() <= 0.501
