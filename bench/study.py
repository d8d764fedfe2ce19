"""Times the steps of a study beside their peers, on real scans brought to one size.

    bench/study.py DATA [--device cuda] [--size 512x512x160] [--only WORD] [--without PEER]

DATA is the folder of MIVOX_TEST_DATA. Peers: SciPy, scikit-image, SimpleITK, connected-components-3d
and PyRadiomics, and on a GPU cuCIM; one that is not installed is left out. A GPU's inputs are there already.
"""

import argparse
import functools
import importlib
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mivox
import numpy as np

Work = Callable[[], Any]
Case = tuple[str, Callable[[str], Work], dict[str, Work]]
SIGMAS = (1, 2, 3)


def timed(work: Work, repeats: int) -> tuple[float, float]:
    """The least wall-clock and processor time, in milliseconds. Work that takes seconds runs once."""
    times: list[tuple[float, float]] = []
    while len(times) < repeats and sum(wall for wall, _ in times) < 2000:
        wall, processor = time.perf_counter(), time.process_time()
        work()
        times.append((1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - processor)))
    return min(wall for wall, _ in times), min(processor for _, processor in times)


def itk(voxels: Any) -> Any:
    return importlib.import_module("SimpleITK").GetImageFromArray(voxels)


def itk_vesselness(voxels: Any) -> Any:
    """Its objectness takes the Hessian by differences, which is the quickest way that it has."""
    sitk, image = importlib.import_module("SimpleITK"), itk(voxels)
    smoothed = (sitk.SmoothingRecursiveGaussian(image, sigma) for sigma in SIGMAS)
    found = [
        sitk.ObjectnessMeasure(each, gamma=50 / sigma**2, scaleObjectnessMeasure=False)
        for each, sigma in zip(smoothed, SIGMAS, strict=True)
    ]
    return functools.reduce(sitk.Maximum, found)


def frangi(module: str, voxels: Any) -> Any:
    return importlib.import_module(module).frangi(
        voxels, SIGMAS, gamma=50, black_ridges=False, mode="nearest"
    )


def cucim_vesselness(voxels: Any) -> Work:
    on_gpu = functools.cache(lambda: importlib.import_module("cupy").asarray(voxels))
    return lambda: float(frangi("cucim.skimage.filters", on_gpu())[0, 0, 0])


def cc3d_largest(labels: Any) -> Any:
    cc3d = importlib.import_module("cc3d")
    parts = cc3d.connected_components(labels, connectivity=6)
    sizes = cc3d.statistics(parts, no_slice_conversion=True)["voxel_counts"]
    owners = np.zeros(len(sizes), labels.dtype)
    owners[parts] = labels
    order = np.lexsort((sizes, owners))
    owners[order[:-1][np.diff(owners[order]) == 0]] = 0
    return owners[parts]


def scipy_compare(first: Any, second: Any) -> list[Any]:
    ndi, rows = importlib.import_module("scipy.ndimage"), []
    for label, boxes in enumerate(zip(ndi.find_objects(first), ndi.find_objects(second), strict=True), 1):
        box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(*boxes, strict=True))
        masks = [first[box] == label, second[box] == label]
        edges = [mask & ~ndi.binary_erosion(mask) for mask in masks]
        gaps = [ndi.distance_transform_edt(~there)[here] for here, there in (edges, edges[::-1])]
        both = np.concatenate(gaps)
        dice = 2 * np.count_nonzero(masks[0] & masks[1]) / sum(map(np.count_nonzero, masks))
        rows.append(
            (dice, both.max(), max(np.percentile(gap, 95) for gap in gaps), both.mean(), (both <= 2).mean())
        )
    return rows


def pyradiomics(voxels: Any, labels: Any) -> list[Any]:
    extractor = importlib.import_module("radiomics.featureextractor").RadiomicsFeatureExtractor(
        binWidth=25, additionalInfo=False, minimumROIDimensions=1
    )
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    image, mask = itk(voxels), itk(labels.astype("u4"))
    return [extractor.execute(image, mask, label=int(label)) for label in np.unique(labels)[1:]]


def itk_warp(voxels: Any) -> Any:
    """A turn and a dense field from a coarse one, which is quicker than its B-spline transform."""
    sitk, image = importlib.import_module("SimpleITK"), itk(voxels)
    coarse = sitk.GetImageFromArray(np.random.default_rng(0).uniform(-4, 4, (7, 7, 7, 3)), isVector=True)
    coarse.SetSpacing([size / 6 for size in image.GetSize()])
    turn = sitk.Euler3DTransform([size / 2 for size in image.GetSize()], 0.1, 0.1, 0.1)
    return sitk.Resample(
        image, sitk.CompositeTransform([turn, sitk.DisplacementFieldTransform(coarse)]), sitk.sitkBSpline
    )


def hundred_labels(shape: tuple[int, ...], seed: int) -> Any:
    """Cells with wavy walls that fill the image, and stray specks of their neighbours."""
    cells = (np.arange(100, dtype="u1") + 1).reshape(4, 5, 5)
    labels = cells[
        np.ix_(*(np.arange(size) * count // size for size, count in zip(shape, cells.shape, strict=True)))
    ]
    labels = np.array(
        mivox.random_warp(
            labels, seed=seed, rotate=0, scale=0, elastic=4, order=0, spacing=(1, 1, 1), device="cpu"
        )
    )
    specks = np.random.default_rng(seed).integers(0, np.array(shape) - 6, (2000, 3))
    labels[tuple(specks.T)] = labels[tuple(specks.T + 5)]
    return labels


def cases(data: Path, size: str) -> Iterator[Case]:
    def scan(name: str, steps: str) -> Any:
        return np.array(
            mivox.Pipeline(f"resample:size={size},{steps}", device="cpu")(mivox.read(data / name))
        )

    def ours(function: Any, *arrays: Any, **how: Any) -> Callable[[str], Work]:
        def prepare(device: str) -> Work:
            images = [mivox.Image(array, spacing=(1, 1, 1)) for array in arrays]
            images = images if device == "cpu" else [image.to(device) for image in images]
            return lambda: function(*images, device=device, **how)

        return prepare

    def peer(module: str, name: str, *arguments: Any, **how: Any) -> Work:
        return lambda: getattr(importlib.import_module(module), name)(
            *(itk(each) if module == "SimpleITK" else each for each in arguments), **how
        )

    def flood(relief: Any, markers: Any, **how: Any) -> Any:
        return mivox.watershed(relief, markers=markers, **how)

    chest = scan("formats/volumes/chest_ct.nii.gz", "order=1 cast:type=f32")
    yield (
        "vesselness, three scales",
        ours(mivox.vesselness, chest, sigmas=SIGMAS, contrast=50),
        {
            "scikit-image": lambda: frangi("skimage.filters", chest),
            "SimpleITK": lambda: itk_vesselness(chest),
            "cuCIM": cucim_vesselness(chest),
        },
    )
    edges, markers = (
        mivox.Pipeline("gaussian:sigma=1.5 sobel", device="cpu")(chest),
        np.zeros(chest.shape, "u2"),
    )
    markers.flat[np.random.default_rng(0).choice(markers.size, 1000, replace=False)] = np.arange(1, 1001)
    yield (
        "watershed, 1000 markers",
        ours(flood, edges, markers),
        {
            "scikit-image": peer("skimage.segmentation", "watershed", edges, markers),
            "SimpleITK": peer(
                "SimpleITK", "MorphologicalWatershedFromMarkers", edges, markers, markWatershedLine=False
            ),
        },
    )
    for name, mask in [
        ("airway", scan("formats/volumes/chest_ct_airway.nii.gz", "order=0")),
        ("bone and vessels", (chest > 200).astype("u1")),
    ]:
        yield (
            f"skeleton, {name}",
            ours(mivox.skeleton, mask),
            {"scikit-image": peer("skimage.morphology", "skeletonize", mask)},
        )
    first, second = hundred_labels(chest.shape, 1), hundred_labels(chest.shape, 2)
    yield (
        "largest per label, 100 labels",
        ours(mivox.largest, first, per_label=True),
        {"connected-components-3d": lambda: cc3d_largest(first)},
    )
    yield (
        "compare, 100 labels",
        ours(mivox.compare, first, second),
        {"SciPy": lambda: scipy_compare(first, second)},
    )
    abdomen, organs = (
        scan("study/organs/ct.nii.gz", "order=1 cast:type=i16"),
        scan("study/organs/labels.nii.gz", "order=0"),
    )
    yield (
        "107 features of 41 organs",
        ours(mivox.measure, abdomen, organs, radiomics=True),
        {"PyRadiomics": lambda: pyradiomics(abdomen, organs)},
    )
    yield (
        "random-warp, cubic",
        ours(mivox.random_warp, chest, seed=1, rotate=10, elastic=4, order=3),
        {"SimpleITK": lambda: itk_warp(chest)},
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", default="256x256x160")
    parser.add_argument(
        "--only", default="", help="the cases that contain one of these words, parted by commas"
    )
    parser.add_argument("--without", default="", help="peers to leave out, parted by commas")
    asked = parser.parse_args()
    mivox.configure(strict=True)
    print(
        "| Step | By | Wall ms | Processor ms | Times as long: wall | Processor |\n|---|---|---|---|---|---|"
    )
    for name, prepare, peers in cases(asked.data, asked.size):
        if not any(word in name for word in asked.only.split(",")):
            continue
        own = timed(prepare(asked.device), 5)
        print(f"| {name} | mivox, {asked.device} | {own[0]:.4g} | {own[1]:.4g} | | |", flush=True)
        others = {by: work for by, work in peers.items() if (by == "cuCIM") == (asked.device != "cpu")}
        if asked.device != "cpu":
            others["mivox, two cores"] = on_two_cores(prepare("cpu"))
        for by, work in others.items():
            if by in asked.without.split(","):
                continue
            try:
                if by == "cuCIM":
                    work()  # which compiles its kernels
                theirs = timed(work, 3)
            except ImportError:
                continue
            print(
                f"| | {by} | {theirs[0]:.0f} | {theirs[1]:.0f} | "
                f"{theirs[0] / own[0]:.1f} | {theirs[1] / own[1]:.1f} |",
                flush=True,
            )


def on_two_cores(work: Work) -> Work:
    def limited() -> None:
        mivox.configure(threads=2)
        work()
        mivox.configure(threads=0)

    return limited


if __name__ == "__main__":
    main()
