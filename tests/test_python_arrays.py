"""Arrays and images, into Python's package and out again."""

import copy
import gc
import pickle
import tracemalloc
import weakref

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
from scipy import ndimage
from support import python_package

mivox = python_package()
VOLUME = np.random.default_rng(2).integers(0, 100, (7, 11, 13)).astype(np.int16)
TURNED = np.linalg.qr(np.random.default_rng(3).normal(size=(3, 3)))[0]


def placed(array=VOLUME):
    axes = min(array.ndim, 3)
    return mivox.Image(array, (0.8, 2.5, 0.75, 0.5)[-array.ndim :], (10, -20, 30), TURNED[:axes])


def same_place(one, other):
    assert one.shape == other.shape
    for name in ("spacing", "origin", "direction"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-5)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


AWKWARD = {
    "strided": VOLUME[::2, 1:, ::3],
    "reversed": VOLUME[::-1, :, ::-1],
    "fortran": np.asfortranarray(VOLUME),
    "broadcast": np.broadcast_to(VOLUME[0], VOLUME.shape),
    "read-only": read_only(VOLUME),
    "unaligned": unaligned(VOLUME),
    "swapped": VOLUME.astype(">i2"),
    "swapped-float": VOLUME.astype(">f8").T,
    "boolean": VOLUME > 50,
    "boolean-fortran": (VOLUME > 50).T,
    "half": VOLUME.astype("f2"),
    "int64": VOLUME.astype("i8") - 50,
    "uint64-large": VOLUME.astype(">u8") << 25,
    "int64-larger": VOLUME.astype("i8") << 40,
    "nested-lists": VOLUME.tolist(),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_arrays(name):
    expected = ndimage.median_filter(np.array(AWKWARD[name], float), 3, mode="nearest")
    result = mivox.median(AWKWARD[name], 1)
    assert type(result) is np.ndarray and result.flags.writeable
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("array", "error", "saying"),
    [
        (np.zeros(5), mivox.DataError, "2 to 4 dimensions"),
        (np.zeros((4, 0, 4)), mivox.DataError, "empty"),
        (np.zeros((4, 4), complex), TypeError, "complex"),
        (np.array([["a"]]), TypeError, "U1"),
        (np.full((2, 2), 2**53 + 1), mivox.DataError, r"2\^53"),
        (np.ma.masked_equal(VOLUME, 0), TypeError, "filled"),
        ("scan.nii", TypeError, "mivox.read"),
        (None, TypeError, "object"),
    ],
)
def test_unfit_arrays(array, error, saying):
    with pytest.raises(error, match=saying):
        mivox.median(array, 1)


def test_contiguous_arrays_are_not_copied(tmp_path):
    np.save(tmp_path / "big.npy", np.ones((64, 128, 128), np.uint8))
    big = np.load(tmp_path / "big.npy", mmap_mode="r")
    for array in (VOLUME, AWKWARD["read-only"], AWKWARD["boolean"], big):
        voxels = np.asarray(mivox.Image(array))
        assert np.shares_memory(voxels, array) and voxels.flags.writeable == array.flags.writeable
    tracemalloc.start()
    result = mivox.gaussian(big, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < big.nbytes / 4 and not result.flags.owndata


def test_voxels_live_exactly_as_long_as_their_users():
    array = VOLUME.copy()
    alive = weakref.ref(array)
    users = [np.asarray(mivox.Image(array))[1:], np.from_dlpack(mivox.Image(array))]
    users += [mivox.Pipeline().then("add", with_=array), mivox.Image(array).__dlpack__()]
    del array
    while users:
        assert alive() is not None
        users.pop()
    gc.collect()
    assert alive() is None


def test_axes_beyond_the_fourth_count_volumes():
    batch = VOLUME[:6].reshape(2, 1, 3, 11, 13)
    expected = ndimage.maximum_filter(batch, (1, 1, 3, 3, 3), mode="nearest")
    np.testing.assert_array_equal(mivox.dilate(batch, 1, shape="box"), expected)
    assert mivox.pad(batch, width=1).shape == (2, 1, 5, 13, 15)


def test_numpys_requests_for_copies_and_types():
    image = mivox.Image(VOLUME)
    assert not np.shares_memory(np.array(image), VOLUME)
    assert np.asarray(image, float).dtype == float and np.mean(image) == VOLUME.mean()
    assert np.shares_memory(np.from_dlpack(image), VOLUME)
    assert not np.shares_memory(np.from_dlpack(mivox.Image(AWKWARD["read-only"])), AWKWARD["read-only"])


def test_an_image_on_a_device(gpu):
    array = VOLUME.copy()
    there = placed(array).to(gpu).to(gpu)
    array[:] = 0
    result = mivox.add(there, 1)
    mivox.release_memory()
    assert there.device == result.device == f"{gpu}:0" and result.to("cpu").device == "cpu"
    np.testing.assert_array_equal(result, VOLUME + 1)
    np.testing.assert_array_equal(there, VOLUME)
    assert not np.asarray(result).flags.writeable
    same_place(result, placed())


def test_geometry_follows_the_arrays_axes(tmp_path):
    image = placed()
    mivox.write(image, tmp_path / "a.nrrd")
    theirs = itk.ReadImage(tmp_path / "a.nrrd")
    assert theirs.GetSpacing() == pytest.approx((0.5, 0.75, 2.5)) and theirs[3, 2, 1] == VOLUME[1, 2, 3]
    position = image.origin + (image.spacing * np.array([1, 2, 3])) @ image.direction
    assert theirs.TransformIndexToPhysicalPoint((3, 2, 1)) == pytest.approx(position)
    same_place(mivox.read(tmp_path / "a.nrrd"), image)
    assert mivox.read(tmp_path / "a.nrrd", spacing=(3, 2, 1)).spacing == (3, 2, 1)
    assert mivox.Image(VOLUME, "1000x2000x3000um").spacing == (3, 2, 1)


@pytest.mark.parametrize(
    "array", [VOLUME[0], VOLUME, VOLUME[:6].reshape(2, 3, 11, 13)], ids=["2d", "3d", "4d"]
)
def test_simpleitk(array, tmp_path):
    image = (
        placed(array) if array.ndim > 2 else mivox.Image(array, (2, 3), (4, 5, 0), [(-1, 0, 0), (0, 1, 0)])
    )
    mivox.write(image, tmp_path / "a.mha")
    converted, loaded = image.to_simpleitk(), itk.ReadImage(tmp_path / "a.mha")
    for name in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(converted, name)() == pytest.approx(getattr(loaded, name)())
    same_place(mivox.Image(loaded), image)
    np.testing.assert_array_equal(mivox.Image(loaded), array)
    np.testing.assert_array_equal(itk.GetArrayFromImage(converted), array)


def test_simpleitk_edge_cases():
    oblique = placed(VOLUME[0])
    position = oblique.origin + (oblique.spacing * np.array([2, 3])) @ oblique.direction
    assert oblique.to_simpleitk().TransformIndexToPhysicalPoint((3, 2, 0)) == pytest.approx(position)
    with pytest.raises(mivox.DataError, match="several values"):
        mivox.Image(itk.Image([4, 4], itk.sitkVectorUInt8, 3))


@pytest.mark.parametrize(
    "array", [VOLUME[0], VOLUME, VOLUME[:6].reshape(2, 3, 11, 13)], ids=["2d", "3d", "4d"]
)
def test_nibabel(array, tmp_path):
    image = placed(array)
    mivox.write(image, tmp_path / "ours.nii")
    converted, loaded = image.to_nibabel(), nibabel.load(tmp_path / "ours.nii")
    np.testing.assert_allclose(converted.affine, loaded.affine, atol=1e-5)
    np.testing.assert_array_equal(converted.dataobj, loaded.dataobj)
    nibabel.save(converted, tmp_path / "theirs.nii")
    same_place(mivox.read(tmp_path / "theirs.nii"), image)
    same_place(mivox.Image(loaded), image)
    np.testing.assert_array_equal(mivox.Image(loaded), array)
    with pytest.raises(TypeError, match=r"mivox\.Image"):
        mivox.add(loaded, 1)
    converted.header.set_xyzt_units("micron")
    assert mivox.Image(converted).spacing[-1] == pytest.approx(0.5e-3)


def test_like_and_pickles_keep_geometry_and_properties():
    scan = mivox.phantom("retina", (3, 128, 64))
    assert scan.shape == (3, 128, 64) and scan.properties["eye"] == "right"
    for other in (
        pickle.loads(pickle.dumps(scan)),
        copy.deepcopy(scan),
        mivox.Image(np.array(scan), like=scan),
    ):
        same_place(other, scan)
        np.testing.assert_array_equal(other, scan)
        assert other.properties == scan.properties and not np.shares_memory(other, scan)
    assert not pickle.loads(pickle.dumps(mivox.Image(VOLUME))).spacing_known


def test_pickles_name_no_private_module():
    masking = mivox.Pipeline("median:radius=1").then("mask", with_=VOLUME > 50)
    stored = pickle.dumps(masking)
    assert b"mivox._" not in stored
    np.testing.assert_array_equal(pickle.loads(stored)(VOLUME), masking(VOLUME))


@pytest.mark.parametrize(
    ("wrong", "saying"),
    [
        ({"spacing": (1, 1)}, "3 spatial axes"),
        ({"spacing": "1 inch"}, "millimetres"),
        ({"spacing": (1, 0, 1)}, "along y"),
        ({"origin": (1, np.nan, 1)}, "origin"),
        ({"direction": 2 * np.eye(3)}, "unit vector"),
        ({"direction": [(1, 0, 0)] * 3}, "no volume"),
        ({"like": mivox.Image(VOLUME.T)}, r"\(13, 11, 7\)"),
    ],
)
def test_wrong_geometry(wrong, saying):
    unmade = mivox.Image.__new__(mivox.Image)
    with pytest.raises(ValueError, match=saying):
        unmade.__init__(VOLUME, **wrong)
    with pytest.raises(ValueError, match="no voxels"):
        repr(unmade)  # as a debugger would


def test_an_image_shows_itself():
    assert repr(placed()) == "<mivox.Image 7 x 11 x 13, int16, 2.5 x 0.75 x 0.5 mm, on cpu>"
    assert placed()._repr_png_().startswith(b"\x89PNG")
    assert placed().statistics()["std"] == pytest.approx(VOLUME.std())
