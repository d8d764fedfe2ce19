"""resample, crop, pad and reorient, against SimpleITK and NumPy."""

import numpy as np
import pytest
import SimpleITK as itk
from references import assert_same, filtered, instruction_set, noise
from scipy.spatial.transform import Rotation
from support import mivox, refused

INTERPOLATORS = [
    itk.sitkNearestNeighbor,
    itk.sitkLinear,
    *(getattr(itk, f"sitkBSpline{n}") for n in (2, 3, 4, 5)),
]
OBLIQUE = Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix()
SHEARED = np.array([[1, 0, 0], [0, 0.96, 0], [0, 0.28, 1]])


def scan(kind, direction=OBLIQUE, shape=(9, 22, 37), spacing=(0.7, 0.9, 2), origin=(-11, 5, 3)):
    image = itk.GetImageFromArray(noise(np.random.default_rng(1), shape, kind))
    image.SetSpacing(spacing[: len(shape)])
    image.SetOrigin(origin[: len(shape)])
    image.SetDirection(np.ravel(direction).astype(float))
    return image


def run(folder, image, steps, device):
    itk.WriteImage(image, folder / "in.mha")
    mivox("filter", folder / "in.mha", folder / "out.mha", steps, "--device", device, "--strict")
    return itk.ReadImage(folder / "out.mha")


def assert_same_grid(image, other):
    assert image.GetSize() == other.GetSize()
    for fact in (itk.Image.GetOrigin, itk.Image.GetSpacing, itk.Image.GetDirection):
        np.testing.assert_allclose(fact(image), fact(other), atol=1e-6)


def assert_resampled(result, image, order, transform=None, outside=0):
    transform = transform or itk.Transform(image.GetDimension(), itk.sitkIdentity)
    expected = itk.GetArrayFromImage(
        itk.Resample(image, result, transform, INTERPOLATORS[order], outside, itk.sitkFloat64)
    )
    source, values = itk.GetArrayFromImage(image), itk.GetArrayFromImage(result)
    assert values.dtype == (source.dtype if order == 0 or source.dtype == np.float64 else np.float32)
    assert (expected != outside).mean() > 0.1
    np.testing.assert_allclose(values, expected, rtol=0, atol=2e-6 * order * np.abs(expected).max())


def centre(image):
    return image.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in image.GetSize()])


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_new_spacing_keeps_the_field_of_view(tmp_path, device, order):
    for image in (
        scan("i16"),
        scan("f32"),
        scan("f64"),
        scan("i32", [0.6, -0.8, 0.8, 0.6], (22, 37)),
    ):
        result = run(tmp_path, image, f"resample:spacing=0.61x1.41x0.77mm,order={order}", device)
        assert result.GetSize() == (42, 14, 23)[: image.GetDimension()]
        np.testing.assert_allclose(centre(result), centre(image), atol=1e-6)
        assert_resampled(result, image, order)


@pytest.mark.parametrize("order", range(6))
def test_another_grid(tmp_path, device, order):
    for own, other in [(OBLIQUE, np.eye(3)), (SHEARED, OBLIQUE), (np.eye(3), np.diag([-1, 1, 1]))]:
        like = scan(
            "u8", other, (14, 35, 33), (0.83, 0.61, 1.37), (-13.1 if other[0, 0] > 0 else 16.2, 4.3, 1.1)
        )
        itk.WriteImage(like, tmp_path / "like.mha")
        image = scan("i16", own)
        result = run(tmp_path, image, f"resample:like={tmp_path / 'like.mha'},order={order},value=-5", device)
        assert_same_grid(result, like)
        assert_resampled(result, image, order, outside=-5)


def test_ties_round_up_and_the_same_grid_changes_nothing(tmp_path, device):
    array = noise(np.random.default_rng(2), (6, 10, 3000), "i16")
    assert_same(filtered(tmp_path, array, "resample:step=2,order=0", device), array[1::2, 1::2, 1::2])
    thirds = filtered(tmp_path, array, "resample:spacing=1mm,order=0", device, "--spacing", "1.5x1x1")
    assert_same(thirds, array[..., (2 * np.arange(4500) + 1) // 3])
    series = np.stack([array, array[::-1]])
    assert_same(filtered(tmp_path, series, "resample:spacing=0", device), series.astype(np.float32))


def test_itk_transform_files(tmp_path):
    middle, shift = (0, 15, 12), (1.5, -2, 0.7)
    affine = itk.AffineTransform((OBLIQUE @ SHEARED * 0.9).ravel(), shift, middle)
    euler, other_euler = (itk.Euler3DTransform(middle, 0.1, -0.2, 0.3, shift) for _ in range(2))
    other_euler.SetComputeZYX(True)
    solid, flat = scan("f32"), scan("f32", np.eye(2), (22, 37))
    for image, transform in [
        (solid, affine),
        (solid, other_euler),
        (solid, itk.CompositeTransform([euler, itk.TranslationTransform(3, shift), affine])),
        (solid, itk.VersorRigid3DTransform((0.6, 0, 0.8), 0.3, shift, middle)),
        (solid, itk.Similarity3DTransform(1.1, (0, 0.6, 0.8), 0.3, shift, middle)),
        (flat, itk.AffineTransform((0.9, 0.1, -0.2, 1.1), shift[:2], middle[:2])),
        (flat, itk.Euler2DTransform(middle[:2], 0.4, shift[:2])),
    ]:
        itk.WriteTransform(transform, tmp_path / "move.tfm")
        assert_resampled(
            run(tmp_path, image, f"resample:transform={tmp_path / 'move.tfm'}", "cpu"), image, 1, transform
        )


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("1 0 0 0\n0 1 0 0\n", "not the text of an ITK transform"),
        ("Transform: ThinPlateSplineKernelTransform_double_3_3\nParameters: 1\n", "not supported"),
        ("Transform: AffineTransform_double_3_3\nParameters: 1 0 0\n", "needs 12"),
        ("Transform: AffineTransform_double_2_2\nParameters: 1 0 0 1 0 0\n", "fixed parameters"),
        ("Transform: TranslationTransform_double_3_3\nParameters: 1,5 0 0\n", "'1,5' is no finite number"),
        ("Transform: TranslationTransform_double_3_3\nParameters: 1e12 0 0\n", "2^30"),
    ],
)
def test_bad_transforms_are_refused(tmp_path, text, saying):
    np.save(tmp_path / "in.npy", np.zeros((2, 2, 2), np.uint8))
    (tmp_path / "bad.tfm").write_text(text)
    refused(
        "filter",
        tmp_path / "in.npy",
        tmp_path / "out.npy",
        f"resample:transform={tmp_path / 'bad.tfm'}",
        saying=saying,
    )


def assert_same_image(result, expected):
    assert_same_grid(result, expected)
    assert_same(itk.GetArrayFromImage(result), itk.GetArrayFromImage(expected))


def test_voxels_keep_their_place(tmp_path, device):
    image = scan("i16", shape=(35, 40, 70))
    mask = image * 0
    mask[5, 30, 2] = mask[60, 38, 3] = 1
    itk.WriteImage(mask, tmp_path / "mask.mha")
    for step, expected in [
        ("crop:start=3x0x2,size=50x7x0", image[3:53, :7, 2:]),
        ("crop:size=10x10x20mm", image[28:42, 14:25, 12:22]),
        (f"crop:around={tmp_path / 'mask.mha'},margin=3", image[2:64, 27:, :7]),
        ("pad:before=1x0x2,after=40x3x0,value=-7", itk.ConstantPad(image, (1, 0, 2), (40, 3, 0), -7)),
        ("pad:size=75x10x35,border=nearest", itk.ZeroFluxNeumannPad(image, (2, 0, 0), (3, 0, 0))),
        ("pad:width=4,border=reflect", itk.MirrorPad(image, (4, 4, 4), (4, 4, 4))),
        *(
            (f"reorient:to={code}", itk.DICOMOrient(image, code))
            for code in ("RAS", "LPS", "PIL", "SLA", "LSP", "ALI", "IPR")
        ),
    ]:
        assert_same_image(run(tmp_path, image, step, device), expected)
    for kind in ("u8", "f32", "f64"):
        assert_same_image(
            run(tmp_path, scan(kind), "reorient:to=sar", device), itk.DICOMOrient(scan(kind), "SAR")
        )


@pytest.mark.parametrize(("number", "kind"), list(enumerate(["u8", "i16", "f32", "f64"])))
def test_reorienting_whole_and_partial_tiles(tmp_path, number, kind):
    image = scan(kind, np.eye(3), shape=(67, 64, 131))
    itk.WriteImage(image, tmp_path / "in.mha")
    for code in ("RAI", "SPL", "IAR", "ARS", "PIL"):
        files = tmp_path / "in.mha", tmp_path / "out.mha"
        mivox("filter", *files, f"reorient:to={code}", "--device", "cpu", env=instruction_set(number))
        assert_same_image(itk.ReadImage(files[1]), itk.DICOMOrient(image, code))


def test_wrong_use_is_refused(tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((4, 4, 4), np.uint8))
    files = "filter", tmp_path / "in.npy", tmp_path / "out.npy"
    refused(*files, "resample", status=2, saying="give spacing")
    refused(*files, "reorient:to=RAL", status=2, saying="three letters")
    refused(*files, "pad:width=1,value=-1", status=2, saying="does not fit")
    refused(*files, "crop:start=2,size=3", saying="needs 5 voxels along x")
    refused(*files, f"crop:around={tmp_path / 'in.npy'}", saying="empty")
