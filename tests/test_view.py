import itertools

import nibabel
import numpy as np
import pytest
from PIL import Image
from support import mivox, refused

# Indexed by L, P and S, in 1 mm voxels.
BODY = np.random.default_rng(0).integers(1, 255, (7, 9, 11)).astype("u1")
EXACT = ["--bare", "--window", "0,255", "--panel-size", 11]


def save(path, array, lps=None):
    affine = np.diag([-1.0, -1, 1, 1]) @ (np.eye(4) if lps is None else lps)
    nibabel.save(nibabel.Nifti1Image(array, affine), path)
    return path


def view(path, *flags):
    mivox("view", path, path.parent / "view.png", *flags)
    return np.asarray(Image.open(path.parent / "view.png")).astype(int)


def panels(axial, coronal, sagittal):
    """Takes planes indexed as BODY is, and lays them out as a radiologist expects."""
    return np.hstack([np.pad(axial.T, ((1, 1), (0, 0))), coronal.T[::-1], sagittal.T[::-1]])


def through(array, x, y, z):
    return panels(array[:, :, z], array[:, y], array[x])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_picture_is_the_same_however_the_file_is_ordered(tmp_path, order):
    upright = nibabel.load(save(tmp_path / "upright.nii", BODY))
    for signs in itertools.product([1, -1], repeat=3):
        nibabel.save(upright.as_reoriented(np.column_stack([order, signs])), tmp_path / "a.nii")
        picture = view(tmp_path / "a.nii", *EXACT, "--at", "1,2,8")
        assert np.array_equal(picture[..., 0], through(BODY, 1, 2, 8))


def test_an_oblique_scan_is_shown_in_its_own_slices(tmp_path):
    tilt = np.eye(4)
    tilt[1:3, 1:3] = [[0.8, -0.6], [0.6, 0.8]]
    assert np.array_equal(view(save(tmp_path / "a.nii", BODY, tilt), *EXACT)[..., 0], through(BODY, 3, 4, 5))


def test_ways_to_name_a_point(tmp_path):
    path = save(tmp_path / "a.nii", BODY)
    for flags in [["--voxel", "1,2,8"], ["--at", "-1.2,-2,8.3", "--space", "ras"]]:
        assert np.array_equal(view(path, *EXACT, *flags)[..., 0], through(BODY, 1, 2, 8))


def test_proportions_are_true(tmp_path):
    path = save(tmp_path / "a.nii", BODY, np.diag([1, 1, 3, 1]))
    picture = view(path, *EXACT, "--panel-size", 33, "--plane", "coronal", "--nearest")
    assert np.array_equal(picture[..., 0], np.repeat(BODY[:, 4].T[::-1], 3, axis=0))


@pytest.mark.parametrize("kind", ["max", "min", "mean"])
def test_projections_pass_over_nan(tmp_path, kind):
    array = np.where(BODY % 9 == 0, np.nan, BODY).astype("f4")
    expected = panels(*(getattr(np, f"nan{kind}")(array, axis) for axis in [2, 1, 0]))
    picture = view(save(tmp_path / "a.nii", array), *EXACT, "--projection", kind)
    assert np.abs(picture[..., 0] - expected).max() <= 0.501


def test_2d_and_4d(tmp_path):
    np.save(tmp_path / "flat.npy", BODY[0])
    assert np.array_equal(view(tmp_path / "flat.npy", *EXACT)[..., 0], BODY[0])
    path = save(tmp_path / "a.nii", np.stack([BODY, 255 - BODY], axis=-1))
    assert np.array_equal(view(path, *EXACT, "--volume", 1)[..., 0], through(255 - BODY, 3, 4, 5))


@pytest.mark.parametrize(
    ("window", "low", "high"),
    [("soft", -160, 240), ("lung", -1350, 150), ("full", -1000, 1000), ("25%,100", -500, 100)],
)
def test_windows(tmp_path, window, low, high):
    ramp = np.linspace(-1000, 1000, 2001)[None]
    np.save(tmp_path / "a.npy", ramp)
    picture = view(tmp_path / "a.npy", "--bare", "--panel-size", 2001, "--window", window)
    assert np.abs(picture[..., 0] - 255 * np.clip((ramp - low) / (high - low), 0, 1)).max() < 1


def test_the_automatic_window_ignores_padding_and_outliers(tmp_path):
    array = np.full((100, 100), -3024.0)
    array[:50] = np.linspace(0, 100, 100)
    array[0, 0] = 30000
    np.save(tmp_path / "a.npy", array)
    row = view(tmp_path / "a.npy", "--bare", "--panel-size", 100)[20, :, 0]
    assert np.abs(row - np.linspace(0, 255, 100)).max() < 4


@pytest.mark.parametrize("value", [0, 7, -3000, np.nan, np.inf])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 4)])
def test_a_flat_image_is_drawn_flat(tmp_path, value, shape):
    np.save(tmp_path / "a.npy", np.full(shape, value, "f4"))
    assert np.ptp(view(tmp_path / "a.npy", "--bare", "--plane", "axial")) == 0
    assert view(tmp_path / "a.npy").shape[1] >= 440


def test_an_overlay_on_another_grid_is_found_and_placed(tmp_path):
    path = save(tmp_path / "a.nii", BODY)
    place = np.array([[-2, 0, 0, 1.5], [0, 1, 0, 7], [0, 0, 1, 2], [0, 0, 0, 1]])
    mask = save(tmp_path / "mask.nii", np.ones((1, 1, 1), "f4"), place)
    expected = np.zeros_like(BODY)
    expected[1:3, 7, 2] = 1
    picture = view(path, *EXACT, "--overlay", mask)
    tinted = picture[..., 0] != picture[..., 2]
    assert np.array_equal(tinted, through(expected, 2, 7, 2))
    assert np.array_equal(picture[..., 0][~tinted], through(BODY, 2, 7, 2)[~tinted])


def test_overlay_styles(tmp_path):
    labels = np.zeros((11, 11), "u1")
    labels[1:6, 1:6], labels[8, 8] = 1, 2
    for name, array in [("a", labels * 0), ("labels", labels), ("heat", labels / 4)]:
        np.save(tmp_path / f"{name}.npy", array)
    flags = [tmp_path / "a.npy", *EXACT, "--overlay"]
    filled = view(*flags, tmp_path / "labels.npy")
    assert filled[3, 3].argmax() == 0 and filled[8, 8].argmax() == 1
    assert view(*flags, tmp_path / "labels.npy", "--overlay-style", "outline").any(axis=2).sum() == 16 + 1
    heat = view(*flags, tmp_path / "heat.npy", "--opacity", 1)
    assert [heat[at].tolist() for at in [(0, 0), (3, 3), (8, 8)]] == [[0] * 3, [188, 55, 84], [252, 255, 164]]


def test_compare_shares_the_window(tmp_path):
    paths = save(tmp_path / "a.nii", BODY // 2 * 2), save(tmp_path / "b.nii", BODY // 2)
    top, bottom = np.vsplit(view(paths[0], *EXACT, "--window", "0,100%", "--compare", paths[1]), 2)
    assert top.max() == 255 and np.abs(top - 2 * bottom).max() <= 1


def test_only_a_placed_scan_gets_letters(tmp_path):
    def lettered(picture):
        return (picture[..., 0] - picture[..., 2] > 100).any()

    np.save(tmp_path / "a.npy", BODY)
    assert not lettered(view(tmp_path / "a.npy", "--spacing", "1x1x2"))
    assert lettered(view(save(tmp_path / "a.nii", BODY, np.diag([-1, -1, 1, 1]))))


@pytest.mark.parametrize(
    ("flags", "status", "saying"),
    [
        ("--window lugn", 2, "did you mean 'lung'"),
        ("--window 5,5", 2, "LOW must be the lower"),
        ("--window 400", 2, "LOW,HIGH"),
        ("--window 1,2,3", 2, "must be a number"),
        ("--at 1,2", 2, "three numbers"),
        ("--at 1,2,300", 2, "outside the image"),
        ("--at 1,1,1 --voxel 1,1,1", 2, "not both"),
        ("--volume 1", 2, "no volume 1"),
        ("--panel-size 100000", 2, "panel-size must be"),
        ("--opacity 0.5", 2, "needs an overlay"),
        ("--overlay small.npy", 1, "sizes differ"),
        ("--overlay far.nii", 1, "wholly outside"),
        ("--overlay tilted.nii --projection max", 1, "parallel"),
    ],
)
def test_refusals(tmp_path, flags, status, saying):
    np.save(tmp_path / "small.npy", BODY[1:])
    save(tmp_path / "far.nii", BODY, np.eye(4) + 99 * np.eye(4, k=3))
    save(tmp_path / "tilted.nii", BODY, np.eye(4) + np.diag([0.3, 0, 0], k=1))
    refused(
        "view",
        save(tmp_path / "a.nii", BODY),
        "a.png",
        *flags.split(),
        cwd=tmp_path,
        status=status,
        saying=saying,
    )
    assert not (tmp_path / "a.png").exists()


def test_the_output_must_be_a_png(tmp_path):
    refused("view", tmp_path / "a.nii", tmp_path / "b.nii", status=2, saying=".png")


def test_raw_data_can_be_viewed(tmp_path):
    BODY.tofile(tmp_path / "body.raw")
    np.save(tmp_path / "body.npy", BODY)
    raw = view(tmp_path / "body.raw", *EXACT, "--size", "11x9x7", "--type", "u8")
    np.testing.assert_array_equal(raw, view(tmp_path / "body.npy", *EXACT))


@pytest.mark.parametrize("flags", [[], ["--projection", "max"]])
def test_heat_shows_negative_values_in_blue(tmp_path, flags):
    signed = np.zeros(BODY.shape, "f4")
    signed[1, 2, 8], signed[5, 6, 8] = -6.5, 4.5
    overlay = "--overlay", save(tmp_path / "t.nii", signed), "--nearest", "--plane", "axial"
    picture = view(save(tmp_path / "a.nii", 0 * BODY), *EXACT[:-1], 9, *overlay, *flags)
    assert picture[2, 1, 2] > picture[2, 1, 0] > 100 and picture[6, 5, 0] > 150 > picture[6, 5, 2]
    assert picture.any(-1).sum() == 2


def test_a_legend_has_the_colour_of_each_label_in_view(tmp_path):
    labels = np.zeros(BODY.shape, "u1")
    labels[1:3, 1:8, 1:10], labels[4:6, 1:8, 1:10] = 1, 3
    body = save(tmp_path / "a.nii", BODY)
    legend = view(body, "--overlay", save(tmp_path / "l.nii", labels))[len(view(body)) - 30 : -30]
    shown = {tuple(colour) for colour in legend.reshape(-1, 3)}
    assert {(255, 77, 77), (77, 155, 255)} <= shown and (61, 220, 107) not in shown
