#!/usr/bin/env python3
"""Times reading and writing against SimpleITK, in one process, on a generated 512x512x500 CT.

Peak memory is that of `mivox convert` to a .npy file, against the volume plus any compressed file.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK

BUILD = Path(__file__).resolve().parent.parent / "build"


class Library:
    def __init__(self) -> None:
        self.calls = ctypes.CDLL(str(BUILD / "libmivox.so"))
        self.context = ctypes.c_void_p()
        self.check(self.calls.mivox_context_create(ctypes.byref(self.context)))

    def check(self, status: int) -> None:
        self.calls.mivox_error_message.restype = ctypes.c_char_p
        if status:
            raise SystemExit(self.calls.mivox_error_message().decode())

    def read(self, path: Path) -> ctypes.c_void_p:
        image = ctypes.c_void_p()
        self.check(self.calls.mivox_read(self.context, bytes(path), None, ctypes.byref(image)))
        return image

    def write(self, image: ctypes.c_void_p, path: Path) -> None:
        self.check(self.calls.mivox_write(self.context, image, bytes(path), None))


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


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(path: Path) -> int:
    # GNU time, because a child of this process would inherit its peak.
    command = ["/usr/bin/time", "-f", "%M", str(BUILD / "mivox"), "convert", str(path), f"{path}.npy"]
    return 1024 * int(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    library, volume_bytes = Library(), 512 * 512 * 2 * arguments.slices

    def compare(
        name: str, ours: Callable[[], object], theirs: Callable[[], object], note: Callable[[], str]
    ) -> None:
        a, b = best_seconds(ours, arguments.repeats), best_seconds(theirs, arguments.repeats)
        print(f"| {name} | {a:.3f} s | {b:.3f} s | {b / a:.1f}x | {note()} |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        series, ours, theirs = (Path(scratch, name) for name in ["series", "ours.nii.gz", "theirs.nii.gz"])
        write_series(series, arguments.slices)

        def read_series() -> SimpleITK.Image:
            return SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(series)))

        print("| Task | mivox | SimpleITK | Faster by | |\n|---|---|---|---|---|")
        compare(
            "Read a DICOM series",
            lambda: library.calls.mivox_image_release(library.read(series)),
            read_series,
            lambda: f"peak {peak_bytes(series) / volume_bytes:.2f}x the volume",
        )
        image, itk_image = library.read(series), SimpleITK.Cast(read_series(), SimpleITK.sitkInt16)
        compare(
            "Write .nii.gz",
            lambda: library.write(image, ours),
            lambda: SimpleITK.WriteImage(itk_image, str(theirs)),
            lambda: f"{ours.stat().st_size / theirs.stat().st_size:.2f}x the size",
        )
        compare(
            "Read SimpleITK's .nii.gz",
            lambda: library.calls.mivox_image_release(library.read(theirs)),
            lambda: SimpleITK.ReadImage(str(theirs)),
            lambda: f"peak {(peak_bytes(theirs) - theirs.stat().st_size) / volume_bytes:.2f}x, and the file",
        )


if __name__ == "__main__":
    main()
