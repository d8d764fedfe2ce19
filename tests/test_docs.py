"""Runs the manual's examples as they are written, on small stand-ins for the files that they name."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import SimpleITK as itk
import support
from scipy import ndimage
from support import BUILD, ROOT, python_package

mivox = python_package()
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# The recipes have a test of their own, and the pages of figures hold benchmarks.
RUN_ELSEWHERE = {"recipes", "performance", "fdot-figures"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """Leaves out what installs, or needs a cluster."""
    return [block for block in blocks(page, "sh") if re.search(r"^mivox ", block, re.MULTILINE)]


def run(command, folder, **variables):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", **variables}
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=600, stdin=subprocess.DEVNULL)


def add_scans(folder):
    head = mivox.phantom("head", 40)
    labels = mivox.cast(mivox.multiply(head, 0.006), "u8")
    (folder / "scans").mkdir()
    for name in ("ct", "angio", "before", "after", "in", "pet", "scans/a", "scans/b"):
        mivox.write(head, folder / f"{name}.nii.gz")
    for name in ("organs", "airway"):
        mivox.write(labels, folder / f"{name}.nii.gz")
    (folder / "examples").symlink_to(ROOT / "examples")
    from test_format_dicom import series

    series(folder, np.asarray(head)).rename(folder / "ct")


def add_retinas(folder):
    from retinas import phantom
    from test_format_retina import vol_bytes

    scan = phantom(folder, "--size 96x240x3")
    for name in ("bscans", "exports"):
        (folder / name).mkdir()
    for index, bscan in enumerate(np.asarray(mivox.phantom("retina", (3, 496, 512)))):
        mivox.write(bscan, folder / "bscans" / f"{index}.png")
    (folder / "exports" / "a.vol").write_bytes(vol_bytes(scan))


def add_measurements(folder):
    model = mivox.Tomography(cylinder=(15, 50), mua=0.03, musp=1, stage=4)
    model.simulate(spheres=(0, 0, 25, 2, 0.01))
    model.save(folder)
    for name in ("sources", "detectors", "measurements"):
        shutil.copy(folder / f"{name}.csv", folder / f"{name[0]}.csv")
    z, _, x = np.indices((15, 22, 15))
    body = mivox.Image((np.hypot(x - 7, z - 7) < 6).astype("u1"), 1, (-26, -60, 3))
    mivox.write(body, folder / "mouse.nii.gz")
    (folder / "tissues.csv").write_text("label,mua,musp\n1,0.02,1\n")


def add_study(folder):
    from images import oblique
    from segmentations import rtstruct, seg, square

    add_scans(folder)
    seg(folder / "seg.dcm", {1: np.ones((3, 40, 40), bool)}, oblique())
    rtstruct(folder / "rtstruct.dcm", {1: [square(5, 20, 9)]}, oblique())
    shutil.copytree(folder / "ct", folder / "study")
    shutil.copy(folder / "rtstruct.dcm", folder / "study")


def add_series(folder):
    add_scans(folder)
    head = mivox.read(folder / "before.nii.gz")
    volumes = [np.roll(head, step, 2) for step in (0, 1, -1)]
    mivox.write(mivox.Image(np.stack(volumes), spacing=(2, *head.spacing)), folder / "bold.nii.gz")


def add_belly(folder):
    from test_format_dicom import series

    _, y, x = np.indices((12, 48, 48)) - 24
    voxels = np.choose(np.digitize(np.hypot(x, y), [14, 22]), [40, -100, -1000]).astype("i2")
    series(folder, voxels, np.eye(4)).rename(folder / "ct")


FILES = {
    "tutorial": add_belly,
    "registration": add_series,
    "dicom": add_study,
    "segmentations": add_study,
    "oct": add_retinas,
    "fdot": add_measurements,
}


@pytest.mark.parametrize("page", [page for page in PAGES if page not in RUN_ELSEWHERE])
def test_examples_and_links(page, tmp_path):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists() or not (ROOT / "src").is_dir(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    if page == "custom" and "opencl" not in support.device_kinds():
        pytest.skip("no opencl device")
    has_torch = find_spec("torch") and "cuda" in support.device_kinds()
    code = [block for block in blocks(page, "python") if has_torch or "import torch" not in block]
    if commands(page) or code:
        FILES.get(page, add_scans)(tmp_path)
        run(["sh", "-e", "-c", "".join(commands(page))], tmp_path)
    if code:
        run([sys.executable, "-W", "error::UserWarning", "-c", "".join(code)], tmp_path)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+)\.md", PAGES["README"].read_text()))
    assert listed == set(PAGES) - {"README"}


@pytest.mark.skipif(not (BUILD / "libmivox.so").exists(), reason="needs the build folder")
def test_the_c_examples(tmp_path):
    """A whole program runs. A fragment compiles, among declarations of what it takes for granted."""
    known = """#include <mivox/mivox.h>
        extern mivox_context *context; extern mivox_pipeline *pipeline; extern mivox_options *options;
        extern mivox_image *ct, *pet, *frame; extern double matrix[12]; extern float *values;
        extern const char *kernel_text; float sharpen_rows(const mivox_window *, void *);
        void draw(mivox_image *);
        #define DEVICE static inline
    """
    compiler = ["cc", "-std=c99", "-Wall", "-Werror", f"-I{ROOT / 'include'}", "example.c"]
    for block in (block for page in PAGES for block in blocks(page, "c")):
        if "int main" in block:
            (tmp_path / "example.c").write_text(block)
            run([*compiler, f"-L{BUILD}", "-lmivox"], tmp_path)
            run(["./a.out"], tmp_path, LD_LIBRARY_PATH=str(BUILD))
        else:
            (tmp_path / "example.c").write_text(
                known + (block if "DEVICE" in block else f"void f(void) {{{block}}}")
            )
            run([*compiler, "-fsyntax-only"], tmp_path)


ROWS = re.findall(r"^\| `([^`]+)` \|(.*)\|(.*)\|.*\|$", PAGES["migrating"].read_text(), re.MULTILINE)


@pytest.mark.parametrize(("step", "scipy_call", "itk_call"), ROWS, ids=[row[0] for row in ROWS])
def test_the_other_libraries_calls_give_the_steps_result(step, scipy_call, itk_call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(300, 900, (40, 40, 40))
    arrays = {"v": ndimage.gaussian_filter(noise, 0.7).astype("f4"), "m": (noise > 300).astype("u1")}
    mivox.write(mivox.Image(arrays["m"], 1), "m.nii")
    source = arrays["m" if "(m" in itk_call else "v"]
    ours, inside = np.asarray(mivox.Pipeline(step)(mivox.Image(source, 1))), (slice(8, -8),) * 3
    images = {name: itk.GetImageFromArray(array) for name, array in arrays.items()}
    for cell, names in [(scipy_call, {**vars(ndimage), **arrays}), (itk_call, {**vars(itk), **images})]:
        if "`" in cell:
            theirs = eval(cell.split("`")[1], names)
            theirs = itk.GetArrayFromImage(theirs) if isinstance(theirs, itk.Image) else theirs
            assert theirs.shape == ours.shape
            if "≈" not in cell:
                np.testing.assert_allclose(
                    ours[inside], theirs[inside], rtol=0, atol=2e-5 * np.abs(ours).max()
                )
