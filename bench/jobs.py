"""Times the three recipes of docs/recipes.md from file to file, beside the same jobs in other tools.

    bench/jobs.py DATA [t1] [chest] [training] [--device auto] [--subjects 2] [--alone] [--keep FOLDER]

DATA is the folder of MIVOX_TEST_DATA. The commands are those that the page shows. jobs_peers.py has the
other side, which needs ANTsPy, SimpleITK, scikit-image and PyRadiomics. Each side's quality is scored too.
"""

import argparse
import csv
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import MIVOX, import_package, print_header, print_row

HERE = Path(__file__).resolve().parent
mivox = import_package()

# Both sides' loaders are forked workers, so that neither pays for importing PyTorch.
LOADER = """
from multiprocessing import Pool
train = lambda images, labels: None
def DataLoader(scans, batch_size, num_workers):
    with Pool(num_workers) as workers:
        yield from workers.imap(scans.__getitem__, range(len(scans)))
"""


def recipe(title: str) -> list[str]:
    section = (
        (HERE.parent / "docs" / "recipes.md").read_text("utf-8").split(f"## {title}\n")[1].split("\n## ")[0]
    )
    return re.findall(r"^```\w+\n([^`]+)```", section, re.MULTILINE)


def save(image: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    mivox.write(image, path)


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def mean_dice(found: Any, truth: Any) -> float:
    sizes = np.bincount(truth.ravel(), minlength=256) + np.bincount(found.ravel(), minlength=256)
    shared = np.bincount(truth[found == truth], minlength=256)
    return float(np.mean([2 * shared[label] / sizes[label] for label in np.unique(truth)[1:]]))


def make_t1(data: Path, folder: Path, subjects: int) -> None:
    """One real brain is the template, and the others are the subjects, each bent anew when they run out."""
    brains = sorted(data.glob("registration/brain_*/*_labels.nii.gz"))
    finer = "resample:spacing=1mm,order={} pad:width=8"
    for subject in range(subjects + 1):
        source = brains[subject and 1 + (subject - 1) % (len(brains) - 1)]
        bend = f"random-warp:seed={subject},rotate=5,scale=0.03,elastic=3mm" * (subject >= len(brains))
        scan = mivox.read(str(source).replace("_labels", ""))
        scan = mivox.Pipeline(f"{finer.format(3)} {bend} clip:low=0 cast:type=i16")(scan)
        labels = mivox.Pipeline(f"{finer.format(0)} {bend}")(mivox.read(source))
        own = f"sub-{subject:02}/T1w.nii.gz"
        save(scan, folder / (f"bids/{own}" if subject else "template.nii.gz"))
        save(labels, folder / (f"truth/{own}" if subject else "atlas.nii.gz"))
    (folder / "tissues.csv").write_text("label,name\n1,fluid\n2,grey\n3,white\n")


def score_t1(folder: Path) -> str:
    pairs = zip(
        sorted(folder.glob("study/*/T1w/atlas.nii.gz")), sorted(folder.glob("truth/*/*")), strict=True
    )
    dice = [mean_dice(*(np.asarray(mivox.read(path)).astype(int) for path in pair)) for pair in pairs]
    return f"atlas Dice {np.mean(dice):.3f}"


def make_chest(data: Path, folder: Path, _: int) -> None:
    from jobs_peers import write_series

    volumes = data / "formats" / "volumes"
    write_series(volumes / "chest_ct.nii.gz", folder / "dicom")
    save(mivox.read(volumes / "chest_ct_airway.nii.gz"), folder / "reference.nii.gz")


def score_chest(folder: Path) -> str:
    lungs, vessels, _ = (float(row["shape_VoxelVolume"]) / 1000 for row in rows(folder / "features.csv"))
    airway = float(rows(folder / "scores.csv")[0]["dice"])
    return f"airway Dice {airway:.3f}, lungs {lungs:.0f} ml, vessels {vessels:.0f} ml"


def make_training(data: Path, folder: Path, subjects: int) -> None:
    """A prediction is the truth with holes in it, on the grid that the network would see."""
    scan, labels = (mivox.read(data / "study" / "organs" / f"{name}.nii.gz") for name in ("ct", "labels"))
    for case in range(4 * subjects):
        steps = f"random-warp:seed={case},rotate=3,elastic=3mm resample:spacing=1x1x1.5mm"
        own = mivox.Pipeline(steps)(labels)
        save(mivox.cast(mivox.Pipeline(steps)(scan), "i2"), folder / "raw" / f"{case}.nii.gz")
        save(own, folder / "labels" / f"{case}.nii.gz")
        guess = mivox.Pipeline("select:labels=1-5 resample:spacing=2mm random-cut:probability=0.01")(own)
        save(guess, folder / "predicted" / f"{case}.nii.gz")


def score_training(folder: Path) -> str:
    return f"cleaned Dice {np.mean([float(row['dice']) for row in rows(folder / 'scores.csv')]):.3f}"


def commands(job: str, device: str) -> list[list[str]]:
    def shell(text: str) -> list[str]:
        chosen = (
            f'PATH="{MIVOX.parent}:$PATH"\n'
            f'mivox() {{ case $1 in view) "{MIVOX}" "$@";; *) "{MIVOX}" "$@" --device {device};; esac; }}'
        )
        return ["sh", "-ec", f"{chosen}\n{text}"]

    if job == "t1":
        return [shell(recipe("A T1 cohort")[0])]
    if job == "chest":
        return [shell(recipe("A chest CT")[0])]
    prepare, loop, score = recipe("Training data")
    loop = loop.replace("from torch.utils.data import DataLoader", LOADER)
    return [shell(prepare), [sys.executable, "-c", loop], shell(score)]


def timed(calls: list[list[str]], folder: Path) -> tuple[float, float]:
    """Wall-clock and processor seconds."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    for call in calls:
        subprocess.run(call, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


JOBS: dict[str, tuple[Callable[[Path, Path, int], None], Callable[[Path], str]]] = {
    "t1": (make_t1, score_t1),
    "chest": (make_chest, score_chest),
    "training": (make_training, score_training),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--device", nargs="+", default=["cpu"])
    parser.add_argument("--subjects", type=int, default=2, help="training has four cases for each")
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--keep", type=Path, help="a new folder for the inputs and results")
    asked = parser.parse_args()
    mivox.configure(device="cpu")
    print_header("Job", "Run by", "Seconds", "Processor seconds", "Quality")
    with tempfile.TemporaryDirectory() as scratch:
        for job in asked.jobs:
            make, score = JOBS[job]
            root = (asked.keep or Path(scratch)).resolve() / job
            make(asked.data, root / "inputs", asked.subjects)
            sides = {device: commands(job, device) for device in asked.device}
            if not asked.alone:
                sides["peers"] = [[sys.executable, str(HERE / "jobs_peers.py"), job]]
            for side, calls in sides.items():
                subprocess.run(["cp", "-r", root / "inputs", root / side], check=True)
                print_row(job, side, *timed(calls, root / side), score(root / side))


if __name__ == "__main__":
    main()
