"""Registration and transforms from Python, and how often the search goes wrong."""

import pickle

import numpy as np
import pytest
import SimpleITK as itk
from heads import displaced, field_transform, head, landmarks, other_contrast, rigid, smooth_field, through
from support import python_package

mivox = python_package()


def cropped(image, random, shares):
    """A random box about the anatomy, with so much of each axis."""
    inside = np.argwhere(itk.GetArrayViewFromImage(image) > 40)[:, ::-1]
    low, extent = inside.min(0), np.ptp(inside, axis=0)
    size = (extent * shares).astype(int)
    return itk.RegionOfInterest(
        image, size.tolist(), (low + (extent - size) * random.uniform(0.15, 0.85, 3)).astype(int).tolist()
    )


def random_case(seed):
    """Up to 60 degrees and 50 mm away. Half have another contrast; a third are cropped, a third slabs."""
    random = np.random.default_rng(seed)
    fixed, moving = head("ch2bet" if seed % 5 == 0 else "ch2"), head()
    truth = rigid(random, fixed, random.uniform(0, 60), random.uniform(0, 50))
    moving = displaced(
        other_contrast(moving, random) if seed % 2 else moving, truth, random.uniform(2.5, 3.5, 3).tolist()
    )
    if seed % 3 == 1:
        fixed, moving = (cropped(image, random, random.uniform(0.7, 1, 3)) for image in (fixed, moving))
    elif seed % 3 == 2:
        moving = cropped(moving, random, random.permutation([1, 1, random.uniform(0.2, 0.4)]))
    return fixed, moving, truth


def test_of_200_random_starts_and_crops_at_most_one_fails_and_says_so():
    refused = []
    for seed in range(200):
        fixed, moving, truth = random_case(seed)
        points = landmarks(fixed, 30)
        try:
            found = mivox.register(mivox.Image(fixed), mivox.Image(moving), "rigid", device="cpu").transform
        except mivox.DataError:
            refused.append(seed)
            continue
        assert np.linalg.norm(found(points) - through(truth, points), axis=1).mean() < 2, seed
    assert len(refused) <= 1


@pytest.mark.filterwarnings("ignore:.*no spacing")
def test_a_moved_surface_has_a_size_only_if_its_image_had_a_spacing():
    cube, twice = np.pad(np.ones((4, 4, 4), "u1"), 2), mivox.Transform(np.diag([2, 1, 1, 1]))
    for _ in range(3):  # each takes the memory that the other kind left
        measured = mivox.surface(cube, 0.5, spacing=1)
        assert twice(measured).volume == pytest.approx(2 * measured.volume)
        assert np.isnan(twice(mivox.surface(cube, 0.5)).volume)


def test_a_registration_gives_transforms_that_steps_points_and_surfaces_take(tmp_path):
    random, source = np.random.default_rng(1), head("ch2bet", 4)
    truth = field_transform(smooth_field(source, random, 2, 16))
    fixed, moving = mivox.Image(itk.Resample(source, truth)), mivox.Image(source)
    found = mivox.register(fixed, moving, initial=np.eye(4), fixed_mask=np.asarray(fixed) > 0)
    assert np.array_equal(mivox.resample(moving, transform=found.transform, like=fixed), found.moved)
    points = landmarks(source)
    np.testing.assert_allclose(found.inverse(points), found.transform.inverse()(points), atol=0.1)
    surface = mivox.surface(fixed, 40)
    np.testing.assert_allclose(
        found.transform(surface).vertices, found.transform(surface.vertices), atol=1e-4
    )
    assert mivox.Transform(np.diag([-1, 1, 1, 1]))(surface).volume == pytest.approx(surface.volume)
    found.save(tmp_path, title="<b>title")
    assert "<b>title" not in (report := (tmp_path / "report.html").read_text()) and "Jacobian" in report
    np.testing.assert_array_equal(mivox.Transform(tmp_path / "transform.tfm").matrix, found.matrix)
    assert found.summary["folded_share"] == 0 and np.asarray(found.jacobian).min() > 0


def test_transforms_multiply_as_matrices_and_survive_pickling(tmp_path):
    image = head(shrink=6)
    spline = itk.BSplineTransformInitializer(image, [2] * 3)
    spline.SetParameters(np.random.default_rng(2).uniform(-4, 4, spline.GetNumberOfParameters()))
    itk.WriteTransform(spline, tmp_path / "spline.tfm")
    a, b = np.eye(4) + np.diag([0.1, 0.2, 0.3], 1), np.diag([1.1, 0.9, 1, 1])
    np.testing.assert_allclose((mivox.Transform(a) @ b).matrix, a @ b)
    chain = mivox.Transform(a) @ mivox.Transform(tmp_path / "spline.tfm").inverse() @ b
    assert chain.matrix is None
    pipeline = mivox.Pipeline().then("resample", transform=chain)
    assert np.array_equal(
        pickle.loads(pickle.dumps(pipeline))(mivox.Image(image)), pipeline(mivox.Image(image))
    )
    shift = [[1, 0, 2], [0, 1, -1]]
    picture = np.random.default_rng(3).random((9, 11), "f4")
    np.testing.assert_array_equal(mivox.resample(picture, transform=shift)[1:, :-2], picture[:-1, 2:])
    with pytest.raises(mivox.ArgumentError, match="4 x 4"):
        mivox.Transform(np.ones((4, 4)))


def test_motion_of_an_array():
    still = itk.GetArrayFromImage(head(shrink=4))
    series = np.stack([np.roll(still, step, 2) for step in (0, 1, -2)])
    found = mivox.motion(np.where(series > 0, series, np.nan), reference=0, spacing=4)
    np.testing.assert_allclose(found.parameters["trans_x"], [0, 4, -8], atol=0.05)
    np.testing.assert_allclose(found.transforms[1]([0, 0, 0]), [4, 0, 0], atol=0.1)
    np.testing.assert_allclose(
        np.asarray(found.corrected)[2, 4:-4, 4:-4, 4:-4], still[4:-4, 4:-4, 4:-4], atol=2
    )
