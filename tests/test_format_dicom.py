"""DICOM files and series, written with pydicom."""

import shutil
import struct

import imagecodecs
import numpy as np
import pydicom
import pytest
from images import assert_same, noise, oblique, read, scene
from support import mivox, refused

uid = pydicom.uid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
VOXELS = noise((5, 6, 8), "i2")
ENCODERS = {
    uid.JPEGLosslessSV1: lambda plane: imagecodecs.jpeg8_encode(
        plane, lossless=True, predictor=1, bitspersample=12
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k", bitspersample=12),
}


def item(**attributes):
    dataset = pydicom.Dataset()
    dataset.update({name: value for name, value in attributes.items() if value is not None})
    return dataset


def decimals(values):
    return [round(float(value), 6) for value in values]


def placement(affine, index):
    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    return {
        "ImagePositionPatient": decimals((affine @ [0, 0, index, 1])[:3]),
        "ImageOrientationPatient": decimals((affine[:3, :2] / spacing).T.ravel()),
        "PixelSpacing": decimals(spacing[::-1]),
    }


def make(pixels, syntax=uid.ExplicitVRLittleEndian, **attributes):
    bits = 8 * pixels.itemsize
    usual = dict(
        SOPClassUID=uid.CTImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID="1.2.3",
        StudyDate="20200101",
        SeriesNumber=1,
        Modality="CT",
        PatientName="Doe^Jane",
        SamplesPerPixel=1,
        ReferencedImageSequence=[
            item(Rows=1, ImagePositionPatient=[9, 9, 9], ContentSequence=[item(Columns=1)])
        ],
        PhotometricInterpretation="MONOCHROME2",
        Rows=pixels.shape[-2],
        Columns=pixels.shape[-1],
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=int(pixels.dtype.kind == "i"),
        PixelData=pixels.astype(pixels.dtype.newbyteorder("<" if syntax.is_little_endian else ">")).tobytes(),
    )
    dataset = item(**{**usual, **attributes})
    dataset["ReferencedImageSequence"].is_undefined_length = True
    dataset.ReferencedImageSequence[0].is_undefined_length_sequence_item = True
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def save(path, dataset):
    path.parent.mkdir(exist_ok=True, parents=True)
    pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def series(folder, voxels=VOXELS, affine=None, places=None, each=lambda index: {}, prefix=""):
    """Names and instance numbers run against the positions."""
    for index, plane in enumerate(voxels):
        place = placement(oblique() if affine is None else affine, index if places is None else places[index])
        dataset = make(plane, **{**place, "InstanceNumber": 9 - index, **each(index)})
        save(folder / "series" / f"{prefix}im{9 - index}", dataset)
    return folder / "series"


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        *ENCODERS,
    ],
)
def test_transfer_syntaxes_with_12_signed_bits(tmp_path, syntax):
    stored = np.stack([scene((9, 11), 12, seed) for seed in range(3)])
    described = {"NumberOfFrames": 3, "BitsStored": 12, "HighBit": 11, "SpacingBetweenSlices": 2.5}
    plain = uid.ExplicitVRLittleEndian if syntax == uid.RLELossless else syntax
    dataset = make(stored, plain, **described, **placement(oblique(), 0))
    if syntax == uid.RLELossless:
        dataset.compress(syntax, encoding_plugin="pydicom")
    elif syntax in ENCODERS:
        dataset.PixelData = pydicom.encaps.encapsulate(
            [ENCODERS[syntax](plane) for plane in stored], 2, False
        )
    dataset.PixelRepresentation = 1
    path = save(tmp_path / "a.dcm", dataset)
    got = read(path)
    assert_same(got.voxels, (stored << 4).view("i2") >> 4)
    assert np.allclose(got.affine, oblique(), atol=1e-4)
    for length in [140, 420, path.stat().st_size - 30]:
        (tmp_path / "cut.dcm").write_bytes(path.read_bytes()[:length])
        refused("info", tmp_path / "cut.dcm", saying=["cut.dcm", "cut off"])


@pytest.mark.parametrize("implicit, little", [(True, True), (False, True), (False, False)])
def test_no_preamble(tmp_path, implicit, little):
    dataset = make(VOXELS[0], uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian)
    del dataset.file_meta
    pydicom.dcmwrite(tmp_path / "a", dataset, implicit_vr=implicit, little_endian=little)
    assert_same(read(tmp_path / "a").voxels, VOXELS[0])


def test_standard_tags_stored_as_unknown(tmp_path):
    path = save(tmp_path / "a.dcm", make(VOXELS[0], **placement(oblique(), 0), SliceThickness=2.5))
    content = path.read_bytes()
    for start in [b"\x28\0\x30\0DS", b"\x20\0\x37\0DS", b"\x28\0\0\1US"]:
        at = content.index(start)
        content = content[: at + 4] + b"UN\0\0" + content[at + 6 : at + 8] + b"\0\0" + content[at + 8 :]
    path.write_bytes(content)
    assert np.allclose(read(path).affine, oblique(), atol=1e-4)


def test_bits_around_the_stored_ones(tmp_path):
    stored = noise((6, 8), "u2")
    assert_same(
        read(save(tmp_path / "a", make(stored, BitsStored=10, HighBit=12))).voxels, stored >> 3 & 1023
    )
    mask = noise((3, 3, 5), "u1") & 1
    packed = np.packbits(mask, bitorder="little").tobytes()
    dataset = make(mask, NumberOfFrames=3, BitsAllocated=1, BitsStored=1, HighBit=0, PixelData=packed)
    assert_same(read(save(tmp_path / "b", dataset)).voxels, mask)


def test_colour_that_is_grey(tmp_path):
    grey = noise((6, 8), "u1")
    flat = np.full_like(grey, 128)
    paired = np.stack([grey[:, ::2], grey[:, 1::2], flat[:, :4], flat[:, :4]], axis=-1)
    for name, planar, samples in [
        ("RGB", 0, np.dstack([grey] * 3)),
        ("YBR_FULL", 1, np.stack([grey, flat, flat])),
        ("YBR_FULL_422", 0, paired),
    ]:
        dataset = make(
            grey,
            SamplesPerPixel=3,
            PhotometricInterpretation=name,
            PlanarConfiguration=planar,
            PixelData=samples.tobytes(),
        )
        assert_same(read(save(tmp_path / name, dataset)).voxels, grey)
    dataset = make(grey, PhotometricInterpretation="PALETTE COLOR")
    for channel in range(3):
        dataset.add_new(0x00281101 + channel, "US", [256, 0, 16])
        dataset.add_new(0x00281201 + channel, "OW", (np.arange(256, dtype="u2") * 3).tobytes())
    assert_same(read(save(tmp_path / "palette", dataset)).voxels, grey.astype("u2") * 3)


def test_a_series_among_other_things(tmp_path):
    folder = series(tmp_path)
    (folder / "notes.txt").write_text("stray")
    (folder / "deeper").mkdir()
    (folder / "deeper" / "loop").symlink_to(folder)
    shutil.copy(folder / "im7", folder / "deeper" / "copy")
    (folder / "im6").rename(folder / "deeper" / "moved")
    save(folder / "report", make(VOXELS[0], PixelData=None, Rows=None, SeriesInstanceUID="1.9"))
    got = read(folder)
    assert_same(got.voxels, VOXELS)
    assert np.allclose(got.affine, oblique(), atol=1e-4) and not got.warnings
    save(folder / "scout", make(VOXELS[0], ImageType=["ORIGINAL", "LOCALIZER"], **placement(np.eye(4), 0)))
    assert "localiser" in read(folder).warnings
    for ending in [".nii", ".nrrd", ".mha", ".tif"]:
        mivox("convert", folder, tmp_path / f"out{ending}")
        assert b"Doe" not in (tmp_path / f"out{ending}").read_bytes()


@pytest.mark.parametrize("slope, dtype", [(1, "i2"), (100, "i4"), (0.25, "f4")])
def test_each_slice_has_its_own_rescale(tmp_path, slope, dtype):
    stored = noise((5, 6, 8), "u2") >> 4
    folder = series(
        tmp_path, stored, each=lambda index: {"RescaleSlope": slope, "RescaleIntercept": -1024 + index}
    )
    assert_same(
        read(folder).voxels, (stored * float(slope) - 1024 + np.arange(5)[:, None, None]).astype(dtype)
    )


def test_gantry_tilt_keeps_its_shear(tmp_path):
    affine = np.eye(4)
    affine[1:3, 1] = [np.cos(0.3), np.sin(0.3)]
    got = read(series(tmp_path, affine=affine))
    assert np.allclose(got.affine, affine, atol=1e-5) and "17.2 degrees" in got.warnings


def test_rounded_positions_are_tolerated(tmp_path):
    got = read(series(tmp_path, affine=np.eye(4), places=np.round(np.arange(5) * 0.625, 1)))
    assert got.spacing[2] == pytest.approx(0.625) and not got.warnings


def test_gaps_and_uneven_steps(tmp_path):
    voxels = noise((5, 6, 8), "i2") // 4 * 2
    folder = series(tmp_path, voxels, places=[0, 1, 2, 4, 5])
    refused("info", folder, saying=["im7 and im6 are 5 mm", "2.5 mm", "--resample-slices"])
    got = read(folder, "--resample-slices")
    assert_same(got.voxels, np.insert(voxels, 3, (voxels[2] + voxels[3]) // 2, axis=0))
    assert np.allclose(got.affine, oblique(), atol=1e-4)
    refused("info", series(tmp_path, places=[0, 1, 2.1, 3, 4]), saying="uneven")


@pytest.mark.parametrize(
    "odd, saying",
    [
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, 1]}, "orientation"),
        ({"Rows": 3}, "size"),
        ({"PixelSpacing": [1, 2]}, "pixel spacing"),
        ({"ImagePositionPatient": [3, 0, 2]}, "sideways"),
        ({"ImagePositionPatient": [0, 0, 1]}, "missing or repeated"),
        ({"ImagePositionPatient": None}, "position"),
        ({"PixelData": b"short."}, "cut off"),
        ({"PixelData": None}, "cut off"),
        ({"PixelRepresentation": 0}, "signed"),
    ],
)
def test_one_odd_slice_is_named(tmp_path, odd, saying):
    folder = series(tmp_path, affine=np.eye(4), each=lambda index: odd if index == 2 else {})
    refused("info", folder, saying=["im7", saying])


def test_slices_without_positions_go_by_their_numbers(tmp_path):
    def unplaced(index):
        return {"ImagePositionPatient": None, "InstanceNumber": index, "AcquisitionTime": f"12000{index % 2}"}

    got = read(series(tmp_path, each=unplaced))
    assert_same(got.voxels, VOXELS)
    assert "no position" in got.warnings
    (tmp_path / "series" / "im7").unlink()
    refused("info", tmp_path / "series", saying="gap between im8 and im6")


def test_magnitude_comes_before_phase(tmp_path):
    series(tmp_path, VOXELS[2:4], prefix="a", each=lambda _: {"ImageType": ["ORIGINAL", "PRIMARY", "P"]})
    folder = series(
        tmp_path, VOXELS[:2], prefix="b", each=lambda _: {"ImageType": ["ORIGINAL", "PRIMARY", "M"]}
    )
    assert_same(read(folder).voxels, VOXELS[:4].reshape(2, 2, 6, 8))


def test_several_series(tmp_path):
    series(tmp_path)
    series(tmp_path, VOXELS[:3], prefix="b", each=lambda _: {"SeriesInstanceUID": "1.4", "SeriesNumber": 7})
    folder = series(
        tmp_path, VOXELS[3:], prefix="c", each=lambda _: {"SeriesInstanceUID": "1.5", "SeriesNumber": 7}
    )
    refused("info", folder, saying=["3 series", "--series", "1 (CT 8x6x5)", "7.1 (CT 8x6x3)", "7.2"])
    refused("info", folder, "--series", 2, saying="no series '2'")
    for key, wanted in [("1", VOXELS), ("7.1", VOXELS[:3]), ("1.5", VOXELS[3:])]:
        assert_same(read(folder, "--series", key).voxels, wanted)


@pytest.mark.parametrize("attribute, step", [("AcquisitionTime", 2), ("TriggerTime", 0.002), ("EchoTime", 1)])
def test_repeated_positions_are_volumes(tmp_path, attribute, step):
    voxels = noise((3, 2, 6, 8), "i2")
    for index, volume in enumerate(voxels):
        folder = series(
            tmp_path, volume, prefix="cab"[index], each=lambda _, n=index: {attribute: f"{120000 + 2 * n}"}
        )
    got = read(folder)
    assert_same(got.voxels, voxels)
    assert got.info["spacing"][3] == pytest.approx(step)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_enhanced_multi_frame(tmp_path, syntax):
    voxels = noise((2, 3, 6, 8), "i2") // 4
    order = np.random.default_rng(0).permutation(6)
    place = placement(oblique(), 0)
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=place["ImageOrientationPatient"])],
        PixelMeasuresSequence=[item(PixelSpacing=place["PixelSpacing"])],
    )
    frames = [
        item(
            PlanePositionSequence=[
                item(ImagePositionPatient=placement(oblique(), n % 3)["ImagePositionPatient"])
            ],
            FrameContentSequence=[item(TemporalPositionIndex=int(n // 3))],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=int(n))],
        )
        for n in order
    ]
    dataset = make(
        voxels.reshape(6, 6, 8)[order],
        syntax,
        NumberOfFrames=6,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )
    got = read(save(tmp_path / "a.dcm", dataset))
    assert_same(got.voxels, voxels + np.arange(6, dtype="i2").reshape(2, 3, 1, 1))
    assert np.allclose(got.affine, oblique(), atol=1e-4)


def test_dose_grid(tmp_path):
    stored = noise((3, 6, 8), "u4")
    dataset = make(
        stored,
        NumberOfFrames=3,
        GridFrameOffsetVector=[0, 2.5, 5],
        DoseGridScaling="1e-6",
        **placement(oblique(), 0),
    )
    got = read(save(tmp_path / "a.dcm", dataset))
    assert np.allclose(got.voxels, stored * 1e-6) and np.allclose(got.affine, oblique(), atol=1e-4)


def test_siemens_mosaic(tmp_path):
    def entry(name, *values):
        items = b"".join(struct.pack("<4I12s", 12, 12, 77, 12, str(value).encode()) for value in values)
        return struct.pack("<64sI4s3I", name, len(values), b"FD", 0, len(values), 77) + items

    sheet = np.block([[VOXELS[2], VOXELS[1]], [VOXELS[0], 0 * VOXELS[0]]])
    place = placement(np.eye(4), 0) | {"ImagePositionPatient": [-4, -3, 4]}
    dataset = make(sheet, ImageType=["ORIGINAL", "MOSAIC"], SpacingBetweenSlices=2, **place)
    refused("info", save(tmp_path / "a.dcm", dataset), saying="mosaic")
    dataset.add_new(0x00290010, "LO", "SIEMENS MEDCOM HEADER")
    dataset.add_new(0x00290011, "LO", "SIEMENS CSA HEADER")
    dataset.add_new(0x00291010, "OB", entry(b"NumberOfImagesInMosaic", 9))
    dataset.add_new(
        0x00291110, "OB", entry(b"NumberOfImagesInMosaic", 3) + entry(b"SliceNormalVector", 0, 0, -1)
    )
    got = read(save(tmp_path / "b.dcm", dataset))
    assert_same(got.voxels, VOXELS[:3])
    assert np.allclose(got.affine, np.diag([1, 1, 2, 1]))


def test_headers_that_lie_or_nest(tmp_path):
    refused(
        "info",
        save(tmp_path / "a", make(VOXELS[0], Rows=65535, Columns=65535, NumberOfFrames=99)),
        saying="cut off",
    )
    start = save(tmp_path / "b", make(VOXELS[0], PixelData=None)).read_bytes()
    (tmp_path / "b").write_bytes(
        start + b"\x40\0\x30\xa7SQ\0\0\xff\xff\xff\xff\xfe\xff\0\xe0\xff\xff\xff\xff" * 9999
    )
    refused("info", tmp_path / "b", saying="limit of 32")


@pytest.mark.parametrize(("unit", "outside"), [(None, -1000), ("HU", -1000), ("MGML", 0)])
def test_a_ct_with_no_air_in_view_is_still_padded_with_it(tmp_path, unit, outside):
    scale = {"RescaleSlope": 1, "RescaleIntercept": -1024, "RescaleType": unit}
    path = save(tmp_path / "a.dcm", make(np.full((4, 5), 1060, "u2"), **scale))
    mivox("filter", path, tmp_path / "padded.npy", "pad:width=1")
    assert np.load(tmp_path / "padded.npy").flat[0] == outside
