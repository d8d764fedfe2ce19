"""The jobs of jobs.py in ANTs, SimpleITK, scikit-image and PyRadiomics, run in the folder of their inputs.

Each keeps its images in memory, and writes the results that the recipe ends with.
Where a tool has a quicker way to the same answer, such as N4 on a shrunken image, that is taken.
"""

import csv
import importlib
import logging
import os
import sys
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as itk
from scipy import ndimage as ndi

voxels = itk.GetArrayFromImage


def image_of(array: Any, like: Any) -> Any:
    image = itk.GetImageFromArray(array.astype("u1") if array.dtype == bool else array)
    image.CopyInformation(like)
    return image


def write(image: Any, path: Path | str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    itk.WriteImage(image, path, compressionLevel=1)


def write_table(path: str, rows: list[dict[str, Any]]) -> None:
    with open(path, "w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


def write_series(source: Path, folder: Path) -> None:
    image = itk.ReadImage(source)
    writer = itk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    folder.mkdir(parents=True)
    for index in range(image.GetDepth()):
        plane = image[:, :, index]
        place = "\\".join(f"{mm:.4f}" for mm in image.TransformIndexToPhysicalPoint((0, 0, index)))
        tags = {"0008|0060": "CT", "0020|000d": "1.2.3", "0020|000e": "1.2.3.4", "0020|0032": place}
        for tag, value in {**tags, "0020|0013": str(index), "0020|0037": "1\\0\\0\\0\\1\\0"}.items():
            plane.SetMetaData(tag, value)
        writer.SetFileName(str(folder / f"{index:04}.dcm"))
        writer.Execute(plane)


def draw(scan: Any, labels: Any, path: str) -> None:
    x, y, z = (size // 2 for size in scan.GetSize())
    cuts = [np.s_[:, :, z], np.s_[:, y, :], np.s_[x, :, :]]
    greys = [itk.Cast(itk.RescaleIntensity(scan[cut]), itk.sitkUInt8) for cut in cuts]
    panels = [itk.LabelOverlay(grey, labels[cut]) for grey, cut in zip(greys, cuts, strict=True)]
    itk.WriteImage(itk.Tile(panels, (3, 1)), path)


def dilated(mask: Any, mm: float) -> Any:
    """A distance map is quicker than a ball of this size."""
    return itk.SignedMaurerDistanceMap(mask, squaredDistance=True, useImageSpacing=True) <= mm * mm


def closed(mask: Any, mm: float) -> Any:
    return dilated(dilated(mask, mm) == 0, mm) == 0


def without_parts_under(mask: Any, size: int) -> Any:
    parts = ndi.label(mask, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return (sizes >= (size or sizes.max()))[parts]


def largest(mask: Any) -> Any:
    return without_parts_under(mask, 0)


def filled(mask: Any) -> Any:
    """Labelling the background is several times quicker than binary_fill_holes."""
    parts = ndi.label(np.pad(~mask, 1, constant_values=True))[0]
    return parts[1:-1, 1:-1, 1:-1] != parts[0, 0, 0]


def scores(found: Any, truth: Any, spacing: Any, tolerance: float) -> dict[str, float]:
    box = ndi.find_objects((found | truth).astype("u1"))[0]
    masks = found[box], truth[box]
    rims = [mask & ~ndi.binary_erosion(mask) for mask in masks]
    gaps = [ndi.distance_transform_edt(~rims[1 - i], spacing[::-1])[rims[i]] for i in (0, 1)]
    both = np.concatenate(gaps)
    return {
        "dice": 2 * (masks[0] & masks[1]).sum() / (masks[0].sum() + masks[1].sum()),
        "hausdorff_mm": both.max(),
        "hd95_mm": max(np.percentile(gap, 95) for gap in gaps),
        "assd_mm": both.mean(),
        "surface_dice": (both <= tolerance).mean(),
    }


def study(subject: str) -> list[dict[str, Any]]:
    """ANTs keeps two cores busier with a subject on each than with threads."""
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"
    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    ants, filters = importlib.import_module("ants"), importlib.import_module("skimage.filters")
    template, atlas, table = ants.image_read("template.nii.gz"), ants.image_read("atlas.nii.gz"), []
    scan, own = (
        itk.ReadImage(f"bids/{subject}/T1w.nii.gz", itk.sitkFloat32),
        Path("study", subject, "T1w"),
    )
    small, corrector = itk.Shrink(scan, [4] * 3), itk.N4BiasFieldCorrectionImageFilter()
    corrector.Execute(small, small > 0)
    scan /= itk.Exp(corrector.GetLogBiasFieldAsImage(scan))
    write(scan, f"even/{subject}/T1w.nii.gz")
    moving = ants.from_numpy(voxels(scan).T, scan.GetOrigin(), scan.GetSpacing())
    moving.set_direction(np.reshape(scan.GetDirection(), (3, 3)))
    own.mkdir(parents=True)
    found = ants.registration(template, moving, "SyN", outprefix=f"{own}/")
    write(itk.GetImageFromArray(found["warpedmovout"].numpy().T), own / "moved.nii.gz")
    brought = ants.apply_transforms(moving, atlas, found["invtransforms"], "nearestNeighbor")
    labels = brought.numpy().T.astype("u1")
    write(image_of(labels, scan), own / "atlas.nii.gz")
    brain = largest(filled(voxels(closed(image_of(labels > 0, scan), 4)) > 0))
    values = voxels(scan)
    tissues = (brain * (1 + np.digitize(values, filters.threshold_multiotsu(values[brain])))).astype("u1")
    write(image_of(tissues, scan), f"tissues/{subject}/T1w.nii.gz")
    draw(scan, image_of(tissues, scan), f"{subject}.png")
    for each in (tissues, labels):
        volumes = np.bincount(each.ravel()) * np.prod(scan.GetSpacing()) / 1000
        table += [{"input": subject, "label": i, "volume_ml": ml} for i, ml in enumerate(volumes) if i and ml]
    return table


def t1() -> None:
    with Pool(len(os.sched_getaffinity(0))) as workers:
        tables = workers.map(study, sorted(path.name for path in Path("bids").iterdir()), 1)
        workers.close()
        workers.join()
    write_table("volumes.csv", [row for rows in tables for row in rows])


def chest() -> None:
    morphology = importlib.import_module("skimage.morphology")
    scan = itk.DICOMOrient(itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames("dicom")), "LPS")
    seed, volume = [(45, 62, 150)], np.prod(scan.GetSpacing())
    airway = filled(voxels(itk.ConnectedThreshold(scan, seed, -32768, -890)) > 0)
    box, centreline = ndi.find_objects(airway.astype("u1"))[0], np.zeros_like(airway)
    centreline[box] = morphology.skeletonize(airway[box])
    lungs = closed(itk.ConnectedThreshold(scan, seed, -32768, -500), 4) & (
        dilated(image_of(airway, scan), 3) == 0
    )
    lungs = without_parts_under(voxels(lungs), round(100e3 / volume))
    core = voxels(dilated(image_of(~lungs, scan), 3)) == 0
    floats = itk.Cast(scan, itk.sitkFloat32)
    tubes = [
        itk.ObjectnessMeasure(
            itk.SmoothingRecursiveGaussian(floats, mm), gamma=100 / mm**2, scaleObjectnessMeasure=False
        )
        for mm in (1.5, 3)
    ]
    vessels = without_parts_under((voxels(itk.Maximum(*tubes)) >= 0.15) & core, 10)
    parts = image_of((np.maximum(3 * airway, lungs) + vessels).astype("u1"), scan)
    for name, image in [("ct", scan), ("centreline", image_of(centreline, scan)), ("parts", parts)]:
        write(image, f"{name}.nii.gz")
    extractor = importlib.import_module("radiomics.featureextractor").RadiomicsFeatureExtractor(
        additionalInfo=False
    )
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    found = [extractor.execute(scan, parts, label) for label in (1, 2, 3)]
    write_table(
        "features.csv", [{name.removeprefix("original_"): row[name] for name in row} for row in found]
    )
    reference = voxels(itk.ReadImage("reference.nii.gz")) > 0
    write_table("scores.csv", [scores(airway, reference, scan.GetSpacing(), 2)])
    draw(scan, parts, "parts.png")


def augmented(name_and_seed: tuple[str, int]) -> tuple[Any, Any]:
    name, seed = name_and_seed
    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    scan, labels, random = (
        itk.ReadImage(f"images/{name}"),
        itk.ReadImage(f"targets/{name}"),
        np.random.default_rng(seed),
    )
    middle = scan.TransformContinuousIndexToPhysicalPoint(np.divide(scan.GetSize(), 2))
    bend = itk.BSplineTransformInitializer(scan, [4] * 3)
    bend.SetParameters(random.uniform(-8, 8, bend.GetNumberOfParameters()))
    # A coarse field is read far quicker than the spline, and once serves both images.
    coarse = itk.Shrink(scan, [4] * 3)
    grid = coarse.GetSize(), coarse.GetOrigin(), coarse.GetSpacing(), coarse.GetDirection()
    field = itk.DisplacementFieldTransform(
        itk.TransformToDisplacementField(bend, itk.sitkVectorFloat64, *grid)
    )
    warp = itk.CompositeTransform(
        [itk.Euler3DTransform(middle, *np.radians(random.uniform(-15, 15, 3))), field]
    )
    moved = itk.Resample(scan, warp, itk.sitkBSpline), itk.Resample(labels, warp, itk.sitkNearestNeighbor)
    return voxels(moved[0])[None], voxels(moved[1])


def prepare(name: str) -> None:
    scan, labels = itk.ReadImage(f"raw/{name}"), itk.ReadImage(f"labels/{name}")
    box = ndi.find_objects((voxels(labels) > 0).astype("u1"))[0][::-1]
    margins = np.ceil(np.divide(10, scan.GetSpacing())).astype(int)
    scan = scan[
        tuple(slice(max(cut.start - n, 0), cut.stop + n) for cut, n in zip(box, margins, strict=True))
    ]
    size = np.round(np.multiply(scan.GetSize(), scan.GetSpacing()) / 2).astype(int).tolist()
    grid = {
        "outputOrigin": scan.GetOrigin(),
        "outputSpacing": [2] * 3,
        "outputDirection": scan.GetDirection(),
    }
    scan = itk.Resample(scan, size, outputPixelType=itk.sitkFloat32, **grid)
    values = voxels(scan)
    values = np.clip(values, *np.percentile(values, [0.5, 99.5]).astype("f4"))
    write(image_of((values - values.mean()) / values.std(), scan), f"images/{name}")
    labels = itk.Resample(labels, scan, interpolator=itk.sitkNearestNeighbor)
    write(itk.Threshold(labels, 0, 5), f"targets/{name}")


def clean_and_score(name: str) -> list[dict[str, Any]]:
    guess, labels = itk.ReadImage(f"predicted/{name}"), itk.ReadImage(f"labels/{name}")
    given = voxels(guess)
    clean = np.zeros_like(given)
    for label, box in enumerate(ndi.find_objects(given), 1):
        clean[box][filled(largest(given[box] == label))] = label
    result = itk.Resample(image_of(clean, guess), labels, interpolator=itk.sitkNearestNeighbor)
    write(result, f"clean/{name}")
    found, truth = voxels(result), voxels(labels)
    return [scores(found == label, truth == label, labels.GetSpacing(), 3) for label in range(1, 6)]


def training() -> None:
    names = sorted(path.name for path in Path("raw").iterdir())
    with Pool(2) as workers:
        workers.map(prepare, names)
        for epoch in range(2):
            workers.map(augmented, [(name, epoch * len(names) + i) for i, name in enumerate(names)])
        write_table("scores.csv", [row for rows in workers.map(clean_and_score, names) for row in rows])
        workers.close()
        workers.join()


if __name__ == "__main__":
    {"t1": t1, "chest": chest, "training": training}[sys.argv[1]]()
