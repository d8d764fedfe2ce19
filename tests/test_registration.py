"""mivox register and mivox motion, on real heads that were moved in known ways."""

import csv
import json

import numpy as np
import pytest
import SimpleITK as itk
from heads import (
    displaced,
    error_mm,
    field_transform,
    head,
    landmarks,
    like,
    middle,
    other_contrast,
    rigid,
    smooth_field,
    through,
)
from scipy import ndimage as ndi
from support import mivox, refused


def register(folder, fixed, moving, *flags, device="cpu", out="out"):
    itk.WriteImage(fixed, folder / "fixed.nii")
    itk.WriteImage(moving, folder / "moving.nii")
    mivox("register", "fixed.nii", "moving.nii", out, *flags, "--device", device, "--strict", cwd=folder)
    return folder / out


def tilted(image):
    """The same voxels on an oblique, mirrored grid."""
    image = itk.Flip(image, [False, True, False])
    turn = np.reshape(itk.Euler3DTransform((0, 0, 0), 0.2, -0.1, 0.3).GetMatrix(), (3, 3))
    image.SetDirection((turn @ np.reshape(image.GetDirection(), (3, 3))).ravel())
    return image


@pytest.mark.parametrize(("model", "stretch"), [("rigid", 0), ("affine", 0.08)])
def test_it_finds_its_own_start_across_contrasts(tmp_path, device, model, stretch):
    random, fixed = np.random.default_rng(1), tilted(head())
    truth = rigid(random, fixed, 60, 50, stretch)
    moving = displaced(other_contrast(fixed, random), truth, (2.5, 3, 4))
    out = register(tmp_path, fixed, moving, "--model", model, device=device)
    found = itk.ReadTransform(out / "transform.tfm")
    assert error_mm(found, truth, landmarks(fixed)) < 0.5
    expected = itk.GetArrayFromImage(itk.Resample(moving, fixed, found))
    assert (
        np.abs(itk.GetArrayFromImage(itk.ReadImage(out / "moved.nii.gz")) - expected) > 0.05
    ).mean() < 1e-3
    assert {path.name for path in out.glob("[!.]*")} == {
        "moved.nii.gz",
        "transform.tfm",
        "summary.json",
        "report.html",
    }


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_known_warp_is_recovered_with_its_inverse_and_jacobian(tmp_path, device, dimensions):
    random = np.random.default_rng(2)
    moving = tilted(head("ch2bet", 4)) if dimensions == 3 else head("ch2bet", 1)[:, :, 90]
    turn = (
        rigid(random, moving, 15, 8)
        if dimensions == 3
        else itk.Euler2DTransform(middle(moving), 0.3, (4, -3))
    )
    truth = itk.CompositeTransform([turn, field_transform(smooth_field(moving, random, 2, 16))])
    fixed = itk.Resample(moving, truth)
    out = register(tmp_path, fixed, moving, device=device)
    field = itk.ReadImage(out / "warp.nii.gz")
    warp, back, points = (
        field_transform(field),
        field_transform(itk.ReadImage(out / "inverse_warp.nii.gz")),
        landmarks(fixed),
    )
    assert error_mm(warp, truth, points) < 0.5 * error_mm(
        itk.ReadTransform(out / "transform.tfm"), truth, points
    )
    assert np.linalg.norm(through(back, through(warp, points)) - points, axis=1).mean() < 0.1
    grid = np.reshape(fixed.GetDirection(), (dimensions, dimensions)) * fixed.GetSpacing()
    slopes = np.stack(np.gradient(itk.GetArrayFromImage(field), axis=tuple(range(dimensions)))[::-1], -1)
    expected = np.linalg.det(np.eye(dimensions) + slopes @ np.linalg.inv(grid))
    np.testing.assert_allclose(
        itk.GetArrayFromImage(itk.ReadImage(out / "jacobian.nii.gz")), expected, atol=1e-3
    )
    summary = json.loads((out / "summary.json").read_text())
    assert summary["folded_share"] == 0
    assert summary["log_jacobian_sd"] == pytest.approx(
        np.log(expected[itk.GetArrayFromImage(fixed) > 0]).std(), abs=1e-3
    )


@pytest.mark.parametrize("model", ["rigid", "deformable"])
def test_an_atlas_is_brought_to_the_moving_image(tmp_path, model):
    fixed = head("ch2bet", 5)
    moving = itk.Resample(fixed, tilted(fixed), rigid(np.random.default_rng(3), fixed, 15, 8))
    x, y, z = np.indices(fixed.GetSize()[::-1]) // 12
    atlas = itk.GetImageFromArray(
        ((1 + 50 * x + 9 * y + 2 * z) * (itk.GetArrayFromImage(fixed) > 0)).astype("u1")
    )
    atlas.CopyInformation(fixed)
    itk.WriteImage(atlas, tmp_path / "atlas.nii")
    out = register(tmp_path, fixed, moving, "--model", model, "--atlas", "atlas.nii")
    if model == "rigid":
        back = itk.ReadTransform(out / "transform.tfm").GetInverse()
    else:
        back = field_transform(itk.ReadImage(out / "inverse_warp.nii.gz"))
    expected = itk.GetArrayFromImage(itk.Resample(atlas, moving, back, itk.sitkNearestNeighbor))
    found = itk.GetArrayFromImage(itk.ReadImage(out / "atlas.nii.gz"))
    assert (found == expected)[expected > 0].mean() > 0.9 and set(found.flat) <= set(
        itk.GetArrayFromImage(atlas).flat
    )
    assert not (register(tmp_path, fixed, moving, "--model", "rigid") / "atlas.nii.gz").exists()
    itk.WriteImage(moving, tmp_path / "atlas.nii")
    refused(
        "register", "fixed.nii", "moving.nii", out, "--atlas", "atlas.nii", cwd=tmp_path, saying="the atlas"
    )


def test_a_warp_follows_the_anatomy_across_contrasts(tmp_path):
    random, moving = np.random.default_rng(7), head("ch2", 3)
    truth = field_transform(smooth_field(moving, random, 2, 20))
    fixed = itk.Resample(moving, truth)
    out = register(tmp_path, fixed, other_contrast(moving, random))
    points = landmarks(fixed)
    linear = error_mm(itk.ReadTransform(out / "transform.tfm"), truth, points)
    assert error_mm(field_transform(itk.ReadImage(out / "warp.nii.gz")), truth, points) < 0.6 * linear


def test_a_run_repeats_bit_for_bit_with_any_threads_and_smoothness_stiffens(tmp_path):
    fixed = head("ch2bet", 5)
    moving = itk.Resample(fixed, field_transform(smooth_field(fixed, np.random.default_rng(3), 3, 12)))
    one, many = (register(tmp_path, fixed, moving, "--threads", count, out=f"t{count}") for count in (1, 5))
    for name in ("warp.nii.gz", "inverse_warp.nii.gz", "moved.nii.gz"):
        assert np.array_equal(*(itk.GetArrayFromImage(itk.ReadImage(out / name)) for out in (one, many)))
    stiff = register(tmp_path, fixed, moving, "--smoothness", 4)
    rough, smooth = (
        json.loads((out / "summary.json").read_text())["log_jacobian_sd"] for out in (one, stiff)
    )
    assert smooth < 0.7 * rough


def test_masks_choose_what_is_matched_and_a_start_is_obeyed(tmp_path):
    random, fixed = np.random.default_rng(4), head()
    brain = head("ch2bet") > 0
    truth, skull = rigid(random, fixed, 4, 5), rigid(random, fixed, 8, 9)
    inside = itk.Resample(brain, truth.GetInverse(), itk.sitkNearestNeighbor)
    moving = itk.Mask(itk.Resample(fixed, truth.GetInverse()), inside) + itk.MaskNegated(
        itk.Resample(itk.MaskNegated(fixed, brain), skull.GetInverse()), inside
    )
    itk.WriteImage(itk.DICOMOrient(brain[2:, 3:, 1:], "SLP"), tmp_path / "brain.nii")
    itk.WriteImage(inside, tmp_path / "inside.nii")
    for flags in (["--fixed-mask", "brain.nii"], ["--moving-mask", "inside.nii", "--initial", "identity"]):
        out = register(tmp_path, fixed, moving, "--model", "rigid", *flags)
        assert error_mm(itk.ReadTransform(out / "transform.tfm"), truth, landmarks(brain)) < 0.5
    itk.WriteTransform(itk.TranslationTransform(3, (900, 0, 0)), tmp_path / "far.tfm")
    refused(
        "register",
        "fixed.nii",
        "moving.nii",
        "none",
        "--initial",
        "far.tfm",
        saying="do not overlap",
        cwd=tmp_path,
    )


def test_what_does_not_match_is_refused_and_leaves_nothing(tmp_path):
    random, fixed = np.random.default_rng(5), head(shrink=4)
    values = itk.GetArrayFromImage(fixed)
    clouds = np.abs(ndi.gaussian_filter(random.standard_normal(values.shape), 1.5))
    itk.WriteImage(fixed, tmp_path / "fixed.nii")
    for array, saying in [
        (0 * values + 3, "blank"),
        (clouds, "failed"),
        (clouds * ndi.binary_fill_holes(values > 20), "failed"),
    ]:
        itk.WriteImage(like(fixed, array), tmp_path / "moving.nii")
        refused(
            "register", "fixed.nii", "moving.nii", "out", "--model", "affine", saying=saying, cwd=tmp_path
        )
    itk.WriteImage(fixed[:, :, 20], tmp_path / "moving.nii")
    refused("register", "fixed.nii", "moving.nii", "out", saying="single slice", cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_many_images_go_to_one_template_and_resume(tmp_path):
    random, fixed = np.random.default_rng(6), head(shrink=5)
    truths = {name: rigid(random, fixed, 20, 10) for name in "ab"}
    itk.WriteImage(fixed, tmp_path / "template.nii")
    itk.WriteImage(fixed * 0, tmp_path / "blank.nii")
    for name, truth in truths.items():
        itk.WriteImage(displaced(fixed, truth), tmp_path / f"{name}.nii")
    command = "register", "template.nii", "--out", "all", "--model", "rigid", "a.nii", "b.nii"
    mivox(*command, cwd=tmp_path)
    made = (tmp_path / "all/a/transform.tfm").stat().st_mtime_ns
    with pytest.raises(AssertionError, match="exit 1"):
        mivox(*command, "blank.nii", cwd=tmp_path)
    assert (tmp_path / "all/a/transform.tfm").stat().st_mtime_ns == made
    rows = {
        row["input"]: row for row in csv.DictReader((tmp_path / "all/cohort.csv").read_text().splitlines())
    }
    assert "blank" in rows["blank.nii"]["message"]
    for name, truth in truths.items():
        assert (
            error_mm(itk.ReadTransform(tmp_path / f"all/{name}/transform.tfm"), truth, landmarks(fixed)) < 0.5
        )
        assert float(rows[f"{name}.nii"]["rotation_degrees"]) == pytest.approx(20, abs=0.3)


def test_a_changed_template_mask_or_start_makes_the_results_again(tmp_path):
    fixed = head(shrink=6)
    itk.WriteImage(fixed, tmp_path / "a.nii")
    changes = [
        lambda n: itk.WriteImage(fixed * n, tmp_path / "template.nii"),
        lambda n: itk.WriteImage(fixed > 10 * n, tmp_path / "mask.nii"),
        lambda n: itk.WriteTransform(itk.TranslationTransform(3, (n, 0, 0)), tmp_path / "start.tfm"),
    ]

    def status():
        flags = "--model", "rigid", "--fixed-mask", "mask.nii", "--initial", "start.tfm"
        mivox("register", "template.nii", "--out", "all", "a.nii", *flags, cwd=tmp_path)
        return next(csv.DictReader((tmp_path / "all/cohort.csv").read_text().splitlines()))["status"]

    for change in changes:
        change(1)
    assert [status(), status()] == ["done", "kept"]
    for change in changes:
        change(2)
        assert status() == "done"


@pytest.mark.parametrize("padded", ["fixed", "moving"])
def test_a_padded_slab_is_not_stretched_over_the_whole_head(tmp_path, device, padded):
    whole = head(shrink=4)
    values = itk.GetArrayFromImage(whole)
    values[:16] = values[28:] = 0
    slab, truth = like(whole, values), rigid(np.random.default_rng(7), whole, 10, 5)
    fixed, moving = (slab, whole) if padded == "fixed" else (whole, slab)
    out = register(tmp_path, fixed, displaced(moving, truth), device=device)
    assert error_mm(field_transform(itk.ReadImage(out / "warp.nii.gz")), truth, landmarks(slab)) < 1.5


def test_pictures_without_a_spacing_give_transforms_that_stay_2d(tmp_path):
    fixed = itk.GetImageFromArray(itk.GetArrayFromImage(head(shrink=2))[45].astype("u1"))
    truth = itk.Euler2DTransform(middle(fixed), 0.5, (4, -3))
    itk.WriteImage(fixed, tmp_path / "fixed.png")
    itk.WriteImage(itk.Resample(fixed, truth.GetInverse()), tmp_path / "moving.png")
    mivox("register", "fixed.png", "moving.png", "out", cwd=tmp_path)
    mivox("transform", "inverse:out/transform.tfm", "back.mat", cwd=tmp_path)
    points, back = landmarks(fixed), itk.ReadTransform(tmp_path / "back.mat")
    assert back.GetDimension() == 2
    assert error_mm(back, truth.GetInverse(), points) < 0.2
    assert error_mm(field_transform(itk.ReadImage(tmp_path / "out/warp.nii.gz")), truth, points) < 0.5
    assert json.loads((tmp_path / "out/summary.json").read_text())["shift_mm"] is None


def test_a_rigid_run_stays_rigid_from_a_start_that_stretches(tmp_path):
    fixed = head(shrink=5)
    itk.WriteTransform(itk.ScaleTransform(3, (1, 1.2, 0.9)), tmp_path / "start.tfm")
    out = register(tmp_path, fixed, fixed, "--model", "rigid", "--initial", "start.tfm")
    assert error_mm(itk.ReadTransform(out / "transform.tfm"), itk.Euler3DTransform(), landmarks(fixed)) < 0.2


def test_a_users_file_in_the_folder_is_kept(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    itk.WriteImage(itk.JoinSeries([head(shrink=6)] * 2), tmp_path / "series.nii")
    itk.WriteImage(head(shrink=6), tmp_path / "one.nii")
    for command in (["register", "one.nii", "one.nii"], ["motion", "series.nii"]):
        refused(*command, "out", saying=["report.html", "--overwrite"], cwd=tmp_path)
    assert (tmp_path / "out/report.html").read_text() == "mine"


def test_motion_is_found_despite_a_gain_another_contrast_and_a_jump(tmp_path, device):
    random, still = np.random.default_rng(8), tilted(itk.SmoothingRecursiveGaussian(head(), 1.5))
    truths = [rigid(random, still, *size) for size in [(2, 2), (0, 0), (3, 3), (1, 1), (2, 1), (30, 12)]]
    sources = [still, still, still, still * 1.6, other_contrast(still, random), still]
    volumes = [
        itk.Resample(one, truth.GetInverse(), itk.sitkBSpline)[:, :, 12:48]
        for one, truth in zip(sources, truths, strict=True)
    ]
    itk.WriteImage(itk.JoinSeries(volumes), tmp_path / "series.nii")
    mivox("motion", "series.nii", "out", "--reference", 1, "--device", device, "--strict", cwd=tmp_path)
    found = [itk.ReadTransform(tmp_path / f"out/transforms/{index:04}.tfm") for index in range(len(truths))]
    errors = [error_mm(*pair, landmarks(volumes[1])) for pair in zip(found, truths, strict=True)]
    assert max(errors[:4]) < 0.05 and max(errors) < 0.5
    corrected = itk.GetArrayFromImage(itk.ReadImage(tmp_path / "out/corrected.nii.gz"))
    expected = itk.GetArrayFromImage(itk.Resample(volumes[2], found[2], itk.sitkBSpline))
    assert (np.abs(corrected[2] - expected) > 0.05).mean() < 1e-3
    table = np.loadtxt(tmp_path / "out/motion.csv", delimiter=",", skiprows=1)
    for row, transform in zip(table, found, strict=True):
        told = itk.Euler3DTransform(middle(volumes[1]), *row[4:7], row[1:4])
        told.SetComputeZYX(True)
        assert error_mm(told, transform, landmarks(volumes[1], 10)) < 1e-3
    np.testing.assert_allclose(
        table[1:, 7], np.abs(np.diff(table[:, 1:7], axis=0)) @ [1, 1, 1, 50, 50, 50], atol=1e-3
    )


def test_motion_within_a_slice_and_a_shorter_rerun(tmp_path):
    still = head(shrink=2)[:, :, 45:46]
    truths = [
        itk.Euler3DTransform(middle(still), 0, 0, 0.02 * step, (step, -0.7 * step, 0)) for step in (-2, 0, 3)
    ]
    volumes = [itk.Resample(still, truth.GetInverse()) for truth in truths]
    for count in (3, 2):
        itk.WriteImage(itk.JoinSeries(volumes[:count]), tmp_path / "series.nii")
        mivox("motion", "series.nii", "out", cwd=tmp_path)
        names = sorted((tmp_path / "out/transforms").glob("*.tfm"))
        assert len(names) == count
        assert all(
            error_mm(itk.ReadTransform(name), truth, landmarks(still)) < 0.1
            for name, truth in zip(names, truths, strict=False)
        )
    itk.WriteImage(itk.JoinSeries([still * 0, still]), tmp_path / "series.nii")
    refused("motion", "series.nii", "out", saying=["volume 0", "blank"], cwd=tmp_path)
