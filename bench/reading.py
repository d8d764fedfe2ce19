#!/usr/bin/env python3
"""Times reading and writing against SimpleITK, in one process, on a generated 512x512x500 CT.

Peak memory is that of `mivox convert` to a .npy file, against the volume plus any compressed file.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK
from common import import_package, peak_bytes, print_header, print_row
from comparison import CORES, Way, best_way, finish, read_voxels, warm_ms


def write_series(folder: Path, slices: int) -> None:
    """A body in air, with a scanner's noise inside the field of view."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[-256:256, -256:256]
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    dataset.Modality, dataset.RescaleSlope, dataset.RescaleIntercept = "CT", 1, -1024
    dataset.ImageOrientationPatient, dataset.PixelSpacing = [1, 0, 0, 0, 1, 0], [0.7, 0.7]
    folder.mkdir()
    for z in range(slices):
        body = 24 + 1040 * (np.hypot(x, 1.4 * y) < 190 + 20 * np.sin(z / 60)) + random.normal(0, 12, x.shape)
        stored = (body.clip(0) * (np.hypot(x, y) < 256)).astype(np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME2", 12)
        dataset.ImagePositionPatient = [0, 0, z]
        dataset.save_as(folder / f"{z}.dcm", enforce_file_format=True)


def compare(task: str, ours: Callable[[], Any], way: Way, answer: Any, note: Callable[[], str]) -> None:
    ms, (theirs, _) = warm_ms(ours), best_way(task, answer, [way])
    print_row(task, ms, theirs, theirs / ms, note())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=500)
    arguments = parser.parse_args()
    mivox, voxels_of = import_package(), SimpleITK.GetArrayFromImage
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(CORES)
    with tempfile.TemporaryDirectory() as scratch:
        series, ours, theirs = (Path(scratch, name) for name in ["series", "ours.nii.gz", "theirs.nii.gz"])
        write_series(series, arguments.slices)
        image = mivox.read(series)
        voxels = np.asarray(image)

        def read_series() -> Any:
            names = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(series))
            return SimpleITK.ReadImage(names, SimpleITK.sitkInt16, "GDCMImageIO")

        def peak(path: Path, compressed: int = 0) -> str:
            held = peak_bytes("convert", path, f"{path}.npy") - compressed
            return f"peak {held / voxels.nbytes:.2f}x the volume"

        print_header("Task", "mivox, ms", "SimpleITK, ms", "Times as fast", "")
        way = Way("SimpleITK", read_series, voxels_of)
        compare("Read a DICOM series", partial(mivox.read, series), way, voxels, partial(peak, series))
        mivox.write(image, ours)
        compare(
            "Write .nii.gz",
            partial(mivox.write, image, ours),
            Way(
                "SimpleITK",
                partial(SimpleITK.WriteImage, read_series(), theirs, compressionLevel=1),
                lambda _: read_voxels(theirs),
            ),
            voxels_of(SimpleITK.ReadImage(ours)),
            lambda: f"{ours.stat().st_size / theirs.stat().st_size:.2f}x the size",
        )
        compare(
            "Read SimpleITK's .nii.gz",
            partial(mivox.read, theirs),
            Way("SimpleITK", partial(SimpleITK.ReadImage, theirs), voxels_of),
            read_voxels(theirs),
            lambda: peak(theirs, theirs.stat().st_size) + ", and the file",
        )
    finish()


if __name__ == "__main__":
    main()
