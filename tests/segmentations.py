"""DICOM segmentations and structure sets, written with pydicom."""

import numpy as np
from test_format_dicom import decimals, item, make, placement, save, uid


def seg(path, masks, affine, kind="BINARY", syntax=uid.ExplicitVRLittleEndian, measures=None, **attributes):
    """`masks` maps a segment's number to its volume. Empty frames are left out, and the rest shuffled."""
    frames = [(number, z) for number, mask in masks.items() for z in range(len(mask)) if mask[z].any()]
    frames = [frames[i] for i in np.random.default_rng(0).permutation(len(frames))]
    pixels = np.stack([masks[number][z] for number, z in frames]).astype("u1")
    if kind == "BINARY":
        packed = np.packbits(pixels, bitorder="little").tobytes()
        attributes |= {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelData": packed}
    place = placement(affine, 0)
    if measures is None:
        measures = {"SpacingBetweenSlices": round(np.linalg.norm(affine[:3, 2]), 4)}
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=place["ImageOrientationPatient"])],
        PixelMeasuresSequence=[item(PixelSpacing=place["PixelSpacing"], **measures)],
    )
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=placement(affine, z)["ImagePositionPatient"])],
            SegmentIdentificationSequence=None if kind == "LABELMAP" else [item(ReferencedSegmentNumber=n)],
        )
        for n, z in frames
    ]
    described = {
        "Modality": "SEG",
        "SeriesInstanceUID": "1.2.8",
        "SeriesNumber": 8,
        "SegmentationType": kind,
        "NumberOfFrames": len(frames),
        "SegmentSequence": [item(SegmentNumber=n, SegmentLabel=f"organ {n}") for n in masks],
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": groups,
    }
    return save(path, make(pixels, syntax, **described | attributes))


def square(low, high, z):
    return [(low, low, z), (high, low, z), (high, high, z), (low, high, z)]


def rtstruct(path, structures, affine, syntax=uid.ImplicitVRLittleEndian):
    """`structures` maps a number to contours, each a list of indices (x, y, z) of the series 1.2.3."""

    def contour(indices):
        points = np.array(indices) @ affine[:3, :3].T + affine[:3, 3]
        kind = "CLOSED_PLANAR" if len(points) > 1 else "POINT"
        return item(ContourGeometricType=kind, ContourData=decimals(points.ravel()))

    scan = item(
        RTReferencedStudySequence=[item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.3")])]
    )
    dataset = make(
        np.zeros((1, 1), "u1"),
        syntax,
        PixelData=None,
        Rows=None,
        Modality="RTSTRUCT",
        SeriesInstanceUID="1.2.9",
        SeriesNumber=9,
        ReferencedFrameOfReferenceSequence=[scan],
        StructureSetROISequence=[item(ROINumber=n, ROIName=f"organ {n}") for n in reversed(structures)],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ROIDisplayColor=[255, 0, n], ContourSequence=list(map(contour, own)))
            for n, own in structures.items()
        ],
    )
    return save(path, dataset)
