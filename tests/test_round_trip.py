"""What a file says of its image survives being read, filtered and written."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as itk
from images import itk_affine, oblique
from support import python_package

mivox = python_package()
pytestmark = pytest.mark.filterwarnings("ignore::mivox.MivoxWarning")

NOISE = np.random.default_rng(0).random((5, 6, 7), np.float32)
NAMES = {1: 'Milz, groß <&> "a=b:c" 100% \\n', 2: "two\nlines", 300: "liver"}
ENDINGS = ["nii", "nii.gz", "hdr", "nrrd", "nhdr", "mha", "tif"]


def through(folder, source, steps="", ending="nii"):
    if isinstance(source, nibabel.Nifti1Pair):
        source.to_filename(folder / "a.nii")
        source = mivox.read(folder / "a.nii")
    mivox.write(mivox.Pipeline(steps)(source) if steps else source, folder / f"b.{ending}")
    return folder / f"b.{ending}"


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("codes", [(4, 4), (2, 1), (2, 0), (0, 1), (0, 0), (5, 3)])
def test_both_forms_keep_their_codes_and_follow_a_crop(tmp_path, kind, codes):
    image, sheared = kind(NOISE, None), oblique(1)
    sheared[0, 1] += 0.2 * (codes == (2, 1))
    image.set_sform(sheared, codes[0])
    image.set_qform(oblique(2, mirrored=True), codes[1])
    result = nibabel.load(through(tmp_path, image, "crop:start=1x2x3 gaussian:sigma=1"))
    assert (result.header["sform_code"], result.header["qform_code"]) == codes
    shift = nibabel.affines.from_matvec(np.eye(3), [1, 2, 3])
    for code, form in zip(codes, [nibabel.Nifti1Image.get_sform, nibabel.Nifti1Image.get_qform], strict=True):
        if code:
            np.testing.assert_allclose(form(result), form(image) @ shift, atol=1e-4)


def test_intent_and_timing_are_kept_while_true_and_free_text_never(tmp_path):
    image = nibabel.Nifti1Image(np.stack([NOISE] * 3, -1), np.eye(4))
    header = image.header
    header.set_intent("f test", (3, 20), name="Doe")
    header.set_xyzt_units("mm", "msec")
    header.set_zooms((1, 1, 1, 2000))
    header.set_dim_info(0, 1, 2)
    header.set_slice_times([0, 800, 200, 1000, 400, 1200, 600])
    header["toffset"], header["descrip"], header["aux_file"] = 500, "Doe", "Doe"
    header.extensions.append(nibabel.nifti1.Nifti1Extension(6, b"Jane Doe"))
    path = through(tmp_path, image)
    kept = nibabel.load(path).header
    assert kept.get_intent()[:2] == ("f test", (3, 20)) and kept.get_dim_info() == (0, 1, 2)
    assert (kept.get_zooms()[3], kept["toffset"], kept.get_xyzt_units()[1]) == (2, 0.5, "sec")
    assert kept.get_slice_times() == pytest.approx([0, 0.8, 0.2, 1, 0.4, 1.2, 0.6])
    assert b"Doe" not in path.read_bytes()
    changed = nibabel.load(through(tmp_path, image, "gaussian:sigma=1 crop:start=1")).header
    assert changed["intent_code"] == changed["slice_code"] == 0
    header.set_xyzt_units("mm", "hz")
    assert nibabel.load(through(tmp_path, image)).header.get_xyzt_units()[1] == "hz"


@pytest.mark.parametrize("ending", ENDINGS)
def test_unknown_orientation_and_spacing_stay_unknown(tmp_path, ending):
    np.save(tmp_path / "a.npy", NOISE)
    for steps in ["", "crop:start=1 resample:step=2"]:
        result = mivox.read(through(tmp_path, mivox.read(tmp_path / "a.npy"), steps, ending))
        assert (result.space, result.spacing_known) == ("unknown", False)
    assert result.origin == pytest.approx(mivox.Pipeline(steps)(mivox.Image(NOISE)).origin)


@pytest.mark.parametrize("ending", ["nii.gz", "nrrd", "mha"])
@pytest.mark.parametrize("shape", [(5, 6, 7, 3), (6, 7, 2)])
def test_itk_gets_its_vectors_back(tmp_path, ending, shape):
    field = itk.GetImageFromArray(np.random.default_rng(1).random(shape), isVector=True)
    field.SetSpacing([0.5, 2, 3][: shape[-1]])
    itk.WriteImage(field, tmp_path / "a.nii")
    path = through(tmp_path, mivox.read(tmp_path / "a.nii"), "multiply:with=2", ending)
    result = itk.ReadImage(path)
    np.testing.assert_array_equal(itk.GetArrayFromImage(result), 2 * itk.GetArrayFromImage(field))
    np.testing.assert_allclose(itk_affine(result), itk_affine(field))
    assert mivox.read(path).components == shape[-1]


@pytest.mark.parametrize("ending", ["nii", "nrrd"])
def test_ras_displacements_mean_the_same_to_itk(tmp_path, ending):
    image = nibabel.Nifti1Image(np.random.default_rng(2).random((5, 6, 7, 1, 3), np.float32), np.eye(4))
    image.header.set_intent(1006)
    result = itk.ReadImage(through(tmp_path, image, "multiply:with=1", ending))
    np.testing.assert_array_equal(*map(itk.GetArrayFromImage, [result, itk.ReadImage(tmp_path / "a.nii")]))


@pytest.mark.parametrize("ending", ENDINGS)
def test_meaning_is_read_back(tmp_path, ending):
    labels = mivox.Image((3 * NOISE).astype("u2"), spacing=2, labels=NAMES, space="mni")
    result = mivox.read(through(tmp_path, labels, "median:radius=1", ending))
    assert (result.labels, result.holds, result.space) == (NAMES, "labels", "mni")
    vectors = mivox.Image(np.stack([NOISE] * 6), spacing=2, components=3, series="echoes")
    result = mivox.read(through(tmp_path, vectors, "", ending))
    assert (result.components, result.series, result.shape) == (3, "echoes", vectors.shape)
    if ending in ("nii", "nrrd", "mha", "tif"):
        assert itk.ReadImage(through(tmp_path, labels, "", ending)).GetSize() == (7, 6, 5)


@pytest.mark.parametrize("ending", [*ENDINGS, "png"])
def test_an_oct_scan_keeps_its_properties_and_no_others(tmp_path, ending):
    facts = {"modality": "OPT", "eye": "left", "pattern": "raster", "first-bscan": "superior"}
    scan = mivox.Image(np.zeros((6, 7), "u1"), spacing=0.01)
    scan.__setstate__({**scan.__getstate__(), "properties": {**facts, "patient": "Doe"}})
    assert mivox.read(through(tmp_path, scan, "", ending)).properties == facts


def test_slicer_gets_layers_with_their_names(tmp_path):
    layers = np.stack([(NOISE > 0.5) * 1, (NOISE > 0.2) * 2]).astype("u1")
    image = mivox.Image(layers, spacing=1, series="segments", labels={1: "tumour", 2: "liver"})
    voxels, header = nrrd.read(str(through(tmp_path, image, "", "seg.nrrd")))
    np.testing.assert_array_equal(voxels, layers.transpose(0, 3, 2, 1))
    assert [header[f"Segment1_{key}"] for key in ("Name", "LabelValue", "Layer")] == ["liver", "2", "1"]


def test_totalsegmentators_names_are_read(test_data):
    assert mivox.read(test_data / "study/organs/labels.nii.gz").labels[5] == "liver"


def test_itk_places_a_sheared_grid_rightly_or_not_at_all(tmp_path):
    tilted = mivox.Image(NOISE, spacing=1, direction=[(0, 0.28, 0.96), (0, 1, 0), (1, 0, 0)])
    for ending in ("nrrd", "mha"):
        corner = itk.ReadImage(through(tmp_path, tilted, "", ending)).TransformIndexToPhysicalPoint((0, 0, 4))
        assert corner == pytest.approx((0, 1.12, 3.84))
    with pytest.raises(RuntimeError, match="orthonormal"):
        itk.ReadImage(through(tmp_path, tilted))
