"""Which DICOM frames make a volume, what their values mean, and folders of several series."""

import json

import numpy as np
import pytest
from images import assert_same, noise, oblique, read
from pydicom.pixels import apply_modality_lut
from skimage.filters import threshold_otsu
from support import mivox, refused
from test_format_dicom import VOXELS, item, make, placement, save, series, uid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SERIES = noise((4, 3, 6, 8), "i2")
DIFFUSION = [(1000, [0, 1, 0]), (0, [0, 0, 0]), (1000, [1, 0, 0]), (0, [0, 0, 0])]


def volumes(folder, each, syntax=uid.ExplicitVRLittleEndian):
    """`each` gives the attributes of slice z of volume t, and under `private` any (tag, VR, value)."""
    for name, (t, z) in zip(np.random.default_rng(0).permutation(12), np.ndindex(4, 3), strict=True):
        attributes = {"Modality": "MR", **placement(oblique(), z), **each(t, z)}
        private = attributes.pop("private", [])
        dataset = make(SERIES[t, z], syntax, **attributes)
        for element in private:
            dataset.add_new(*element)
        save(folder / "series" / str(name), dataset)
    return folder / "series"


def weighting(t):
    return {
        "DiffusionBValue": float(DIFFUSION[t][0]),
        "DiffusionGradientOrientation": [*map(float, DIFFUSION[t][1])],
    }


def philips(t, z):
    """In moved blocks, with another creator in the usual one. One position is misnumbered."""
    b, direction = DIFFUSION[t]
    private = [
        (0x20010010, "LO", "Other"),
        (0x20010022, "LO", "Philips Imaging DD 001"),
        (0x20011003, "FL", 7.0 * z),
    ]
    private += [(0x20012203, "FL", b), (0x20050011, "LO", "Philips MR Imaging DD 001")]
    private += [(0x200511B0 + i, "FL", part) for i, part in enumerate(direction)]
    return {"private": private, "InstanceNumber": [2, 1, 0, 3][t] if z == 0 else t}


# The attributes, the kind of series, and the time step.
CASES = {
    "stray acquisition": (
        lambda t, z: {
            **weighting(t),
            "InstanceNumber": t,
            "AcquisitionNumber": 5 - ((t, z) == (3, 1)),
            "RepetitionTime": 4000,
        },
        "diffusion",
        4,
    ),
    "private weighting": (philips, "diffusion", 1),
    "jitter": (
        lambda t, z: {
            "TriggerTime": 100 * z + (3 * t + z) % 4 * 2.5,
            "AcquisitionTime": f"1200{2 * t:02}.{z}",
        },
        "time",
        2,
    ),
    "cine": (
        lambda t, z: {
            "TriggerTime": (40 + z) * t,
            "InstanceNumber": 9 - t,
            "AcquisitionTime": f"12000{(t + z) % 4}",
        },
        "time",
        0.04,
    ),
    "midnight": (lambda t, z: {"AcquisitionTime": ["235957", "235959", "000001", "000003"][t]}, "time", 2),
    "new year": (
        lambda t, z: {
            "AcquisitionDateTime": ["20231231235957", "20231231235959", "20240101000001", "20240101000003"][t]
        },
        "time",
        2,
    ),
    "echoes": (lambda t, z: {"EchoTime": 5 + 5 * t, "InstanceNumber": 9 - t}, "echoes", 1),
    "echoes over time": (
        lambda t, z: {"EchoTime": 10 + 20 * (t // 2), "AcquisitionTime": f"12000{3 * (t % 2)}.{t}"},
        "list",
        3.1,
    ),
    "parts of GE": (
        lambda t, z: {
            "private": [(0x00430010, "LO", "GEMS_PARM_01"), (0x0043102F, "SS", t)],
            "InstanceNumber": (t + z) % 4,
        },
        "list",
        1,
    ),
    "timer of GE": (
        lambda t, z: {
            "private": [(0x00210010, "LO", "GEMS_RELA_01"), (0x0021105E, "DS", (1 + 5 * t) * (t + z > 0))],
            "InstanceNumber": t,
            "RepetitionTime": 2000,
        },
        "time",
        5,
    ),
    "PET": (
        lambda t, z: {
            "ImageIndex": 3 * t + z + 1,
            "InstanceNumber": 9 - t,
            "FrameReferenceTime": 30000 * t + 15000,
        },
        "time",
        30,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_frames_go_by_what_they_are(tmp_path, case):
    each, kind, step = CASES[case]
    got = read(volumes(tmp_path, each, uid.ImplicitVRLittleEndian))
    assert_same(got.voxels, SERIES)
    assert got.info["series"] == kind and got.info["spacing"][3] == pytest.approx(step)


@pytest.mark.parametrize(
    "each, saying",
    [
        (
            lambda t, z: {**weighting(2 if (t, z) == (0, 1) else t), "InstanceNumber": t},
            "diffusion direction",
        ),
        (lambda t, z: {"TemporalPositionIdentifier": t + (t == 3 and z == 2)}, "temporal position"),
        (lambda t, z: {"EchoTime": 10 + 20 * (z == 2), "InstanceNumber": t}, "echo time"),
        (lambda t, z: {}, "nothing in them says"),
    ],
)
def test_volumes_that_are_not_whole_are_refused(tmp_path, each, saying):
    refused("info", volumes(tmp_path, each), saying=saying)


def test_dimension_indices(tmp_path):
    order = np.random.default_rng(1).permutation(12)
    frames = [
        item(
            PlanePositionSequence=[
                item(ImagePositionPatient=placement(oblique(), n % 3)["ImagePositionPatient"])
            ],
            FrameContentSequence=[
                item(DimensionIndexValues=[1, int(n % 3 + 1), int(n // 6 + 1), int(n // 3 % 2 + 1)])
            ],
        )
        for n in order
    ]
    dataset = make(
        SERIES.reshape(12, 6, 8)[order],
        NumberOfFrames=12,
        PerFrameFunctionalGroupsSequence=frames,
        **placement(oblique(), 0),
    )
    assert_same(read(save(tmp_path / "a", dataset)).voxels, SERIES)


@pytest.mark.parametrize("placed", [True, False])
def test_gated_spect(tmp_path, placed):
    order = np.random.default_rng(1).permutation(12)
    dataset = make(
        SERIES.reshape(12, 6, 8)[order],
        Modality="NM",
        NumberOfFrames=12,
        SpacingBetweenSlices=2.5,
        SliceVector=(order % 3 + 1).tolist(),
        TimeSlotVector=(order // 3 + 1).tolist(),
        GatedInformationSequence=[item(DataInformationSequence=[item(FrameTime=120)])],
        DetectorInformationSequence=[item(**placement(oblique(), 0))] if placed else None,
    )
    got = read(save(tmp_path / "a", dataset))
    assert_same(got.voxels, SERIES)
    assert got.info["spacing"][2:] == pytest.approx([2.5, 0.12], rel=1e-5)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_united_imaging_grid(tmp_path, syntax):
    sheet = np.block([[VOXELS[4], VOXELS[3], VOXELS[2]], [VOXELS[1], VOXELS[0], 0 * VOXELS[0]]])
    dataset = make(sheet, syntax, ImageType=["ORIGINAL", "PRIMARY", "M", "VFRAME"], **placement(oblique(), 7))
    refused("info", save(tmp_path / "a", dataset), saying="United Imaging")
    places = [item(ImagePositionPatient=placement(oblique(), z)["ImagePositionPatient"]) for z in range(5)]
    for element in [
        (0x00650012, "LO", "Image Private Header"),
        (0x00651250, "DS", 5),
        (0x00651251, "SQ", places[::-1]),
    ]:
        dataset.add_new(*element)
    got = read(save(tmp_path / "b", dataset))
    assert_same(got.voxels, VOXELS)
    assert np.allclose(got.affine, oblique(), atol=1e-4)


def test_tiles_of_a_slide_are_refused(tmp_path):
    dataset = make(VOXELS[:4], NumberOfFrames=4, TotalPixelMatrixColumns=16, TotalPixelMatrixRows=12)
    refused("info", save(tmp_path / "a", dataset), saying="slide")


@pytest.mark.parametrize(
    "dtype, first, bits", [("i2", -20, 16), ("u2", 40000, 16), ("u1", 10, 8), ("u1", 3, 16)]
)
def test_modality_tables(tmp_path, dtype, first, bits):
    table = item()
    table.add_new(0x00283002, "SS" if first < 0 else "US", [40, first, bits])
    table.add_new(0x00283006, "US", (noise(40, "u2") >> 16 - bits).tolist())
    stored = (np.arange(48).reshape(6, 8) + first - 3).astype(dtype)
    dataset = make(stored, ModalityLUTSequence=[table])
    wanted = np.array(table.LUTData, "u2")[np.clip(stored.astype(int) - first, 0, 39)]
    assert np.array_equal(apply_modality_lut(stored, dataset), wanted)
    assert_same(read(save(tmp_path / "a", dataset)).voxels, wanted)


def test_ultrasound_loop_and_regions(tmp_path):
    def region(step, kind=1, unit=3):
        units = {"PhysicalUnitsXDirection": unit, "PhysicalUnitsYDirection": 3}
        return item(RegionSpatialFormat=kind, PhysicalDeltaX=step, PhysicalDeltaY=0.03, **units)

    regions = [region(0.004, kind=2, unit=4), region(0.02), region(0.02)]
    dataset = make(
        VOXELS, NumberOfFrames=5, FrameTimeVector=[0, 30, 50, 40, 40], SequenceOfUltrasoundRegions=regions
    )
    got = read(save(tmp_path / "a", dataset))
    assert_same(got.voxels, VOXELS[:, None])
    assert got.info["spacing"] == pytest.approx([0.2, 0.3, 1, 0.04]) and got.info["spacing_known"]
    dataset.SequenceOfUltrasoundRegions[1].RegionLocationMaxX1 = 15
    assert not read(save(tmp_path / "shrunk", dataset)).info["spacing_known"]
    dataset.SequenceOfUltrasoundRegions[1].RegionLocationMaxX1 = 7
    dataset.SequenceOfUltrasoundRegions.append(region(0.01))
    assert not read(save(tmp_path / "b", dataset)).info["spacing_known"]


@pytest.mark.parametrize("padding, stated", [(-3024, True), (-1200, True), (30000, True), (-2048, False)])
def test_otsu_leaves_out_a_cts_padding(tmp_path, device, padding, stated):
    random = np.random.default_rng(0)
    scan = (random.choice([-990, 40], (3, 24, 24)) + random.normal(0, 12, (3, 24, 24))).astype("i2")
    inside = random.random(scan.shape) < 0.5
    stored = np.where(inside, scan, padding).astype("i2") + 1024
    place = placement(oblique(), 0)
    dataset = make(
        stored, NumberOfFrames=3, SliceThickness=2, RescaleIntercept=-1024, RescaleSlope=1, **place
    )
    if stated:
        dataset.add_new(0x00280120, "SS", padding + 1024)
    sources = [save(tmp_path / "a.dcm", dataset)]
    if padding < -1500:
        sources.append(tmp_path / "a.npy")
        np.save(sources[1], (stored - 1024).astype("f4"))
    for source in sources:
        mivox("filter", source, tmp_path / "mask.npy", "otsu", "--device", device)
        wrong = np.load(tmp_path / "mask.npy") != inside & (scan > threshold_otsu(scan[inside]))
        assert wrong.sum() <= (3 if source.suffix == ".npy" else 0)


@pytest.mark.parametrize(
    "start, end, step, wanted",
    [
        ([50, 10], [50, 90], -5, {"first-column": "left", "first-bscan": "inferior"}),
        ([50, 90], [50, 10], 5, {"first-column": "right", "first-bscan": "superior"}),
        ([10, 50], [90, 50], 0, {"first-column": "neither"}),
    ],
)
def test_b_scans_located_on_the_fundus(tmp_path, start, end, step, wanted):
    lines = [np.add([*start, *end], [step * n, 0] * 2).astype(float).tolist() for n in range(5)]
    frames = [item(OphthalmicFrameLocationSequence=[item(ReferenceCoordinates=line)]) for line in lines]
    dataset = make(
        VOXELS, Modality="OPT", ImageLaterality="L", NumberOfFrames=5, PerFrameFunctionalGroupsSequence=frames
    )
    assert read(save(tmp_path / "a", dataset)).info["properties"] == {
        "modality": "OPT",
        "eye": "left",
        **wanted,
    }


def test_a_study_is_listed_and_converted(tmp_path):
    series(tmp_path)
    series(tmp_path, VOXELS[:3], prefix="b", each=lambda _: {"SeriesInstanceUID": "1.4", "SeriesNumber": 7})
    other = {"SeriesInstanceUID": "1.5", "SeriesNumber": 9, "SeriesDescription": 'a "gap"'}
    folder = series(tmp_path, places=[0, 1, 2, 4, 5], prefix="c", each=lambda _: other)
    listed = json.loads(mivox("series", folder, "--json").stdout)
    assert [(s["series"], s["frames"], s["description"]) for s in listed] == [
        ("1", 5, ""),
        ("7", 3, ""),
        ("9", 5, 'a "gap"'),
    ]
    out = tmp_path / "out"
    refused("series", folder, "--out", out, saying="1 of 3 series")
    assert_same(read(out / "7.nii.gz").voxels, VOXELS[:3])
    mivox("series", folder, "--out", out, "--series", "1,9", "--resample-slices", "--format", "mhd")
    assert sorted(path.name for path in out.glob("[0-9]*")) == [
        "1.mhd",
        "1.nii.gz",
        "1.raw",
        "7.nii.gz",
        "9.mhd",
        "9.raw",
    ]
    (out / "7.nii.gz").write_text("mine")
    refused("series", folder, "--out", out, "--series", 7, saying="--overwrite")
