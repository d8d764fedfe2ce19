"""NumPy, NIfTI, raw data and gzip."""

import gzip
import resource
import signal
import struct
import zlib

import nibabel
import numpy as np
import pytest
from images import LPS, TYPES, assert_same, noise, oblique, read
from support import mivox, refused


def save_nifti(path, voxels, affine=None, kind=nibabel.Nifti1Image):
    image = kind(voxels.T, LPS @ (oblique() if affine is None else affine), dtype=voxels.dtype)
    nibabel.save(image, path)
    return path


def patch(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)


@pytest.mark.parametrize("dtype", TYPES)
def test_npy_in_any_layout(tmp_path, dtype):
    for shape, order, endian in [((5, 7), "F", "<"), ((3, 5, 7), "C", ">"), ((2, 3, 19, 7), "F", ">")]:
        voxels = noise(shape, dtype)
        np.save(tmp_path / "a.npy", voxels.astype(endian + dtype, order=order))
        assert_same(read(tmp_path / "a.npy").voxels, voxels)


@pytest.mark.parametrize(
    "values, stored, held",
    [
        ([1, 0], "?", "u1"),
        ([-5, 7], "i8", "i4"),
        ([0, 2**32 - 1], "i8", "u4"),
        ([-1, 2**53], ">i8", "f8"),
        ([0, 9], "u8", "u4"),
        ([6e-8, -65504], "f2", "f4"),
    ],
)
def test_npy_types_that_images_lack(tmp_path, values, stored, held):
    voxels = np.array([values], stored)
    np.save(tmp_path / "a.npy", voxels)
    assert_same(read(tmp_path / "a.npy").voxels, voxels.astype(held))


@pytest.mark.parametrize(
    "voxels, saying",
    [
        (np.array([[2**53 + 1]]), "2^53"),
        (np.array([[2**64 - 1]], "u8"), "2^53"),
        (np.ones((2, 2), "c8"), "complex"),
        (np.ones((1,) * 5), "more than 4"),
        (np.ones((0, 3)), "size along y"),
        (np.array([["a"]]), "U1"),
    ],
)
def test_npy_that_is_no_image(tmp_path, voxels, saying):
    np.save(tmp_path / "a.npy", voxels)
    refused("info", tmp_path / "a.npy", saying=["a.npy", saying])


def test_spacing_option(tmp_path):
    np.save(tmp_path / "flat.npy", np.ones((2, 3), "u1"))
    np.save(tmp_path / "deep.npy", np.ones((2, 2, 3), "u1"))
    assert not read(tmp_path / "flat.npy").info["spacing_known"]
    assert np.allclose(
        read(tmp_path / "deep.npy", "--spacing", "11x3.9x230um").spacing, [0.011, 0.0039, 0.23]
    )
    assert np.allclose(read(tmp_path / "flat.npy", "--spacing", "2x3x4").spacing[:2], [2, 3])
    refused("info", tmp_path / "deep.npy", "--spacing", "1x2", status=2, saying="three values")
    refused("info", tmp_path / "deep.npy", "--spacing", "0", status=2, saying="spacing")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr", "a.img", "a.img.gz", "É B.HDR"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_files(tmp_path, name, kind):
    voxels = noise((2, 3, 4, 5), "i2")
    voxels.view("u1").flat[:3] = [0x1F, 0x8B, 8]
    if "nii" not in name:
        kind = nibabel.Nifti1Pair if kind is nibabel.Nifti1Image else nibabel.Nifti2Pair
    got = read(save_nifti(tmp_path / name, voxels, kind=kind))
    assert_same(got.voxels, voxels)
    assert np.allclose(got.affine, oblique(), atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_qform_both_ways(tmp_path, seed):
    affine = np.diag([1.0, -2, -3, 1]) if seed == 5 else oblique(seed, mirrored=seed % 2)
    image = nibabel.Nifti1Image(noise((3, 4, 5), "f4"), None, nibabel.Nifti1Header(endianness=">"))
    image.set_qform(LPS @ affine, 1)
    nibabel.save(image, tmp_path / "a.nii")
    assert np.allclose(read(tmp_path / "a.nii").affine, affine, atol=1e-5)
    mivox("convert", tmp_path / "a.nii", tmp_path / "b.nii")
    assert np.allclose(LPS @ nibabel.load(tmp_path / "b.nii").get_qform(), affine, atol=1e-4)


@pytest.mark.parametrize(
    "slope, intercept, dtype",
    [(1, -1024, "i2"), (100, 0, "i4"), (-1, 0, "i2"), (0.5, 3, "f4"), (0, 9, "u2"), (np.nan, np.nan, "u2")],
)
def test_nifti_scaling(tmp_path, slope, intercept, dtype):
    stored = noise((3, 4, 5), "u2") >> 4
    patch(save_nifti(tmp_path / "a.nii", stored), 112, "<ff", slope, intercept)
    wanted = stored * float(slope) + intercept if abs(slope) > 0 else stored
    assert_same(read(tmp_path / "a.nii").voxels, wanted.astype(dtype))


def test_nifti_units_and_missing_orientation(tmp_path):
    path = save_nifti(tmp_path / "a.nii", np.ones((2, 2, 2), "u1"))
    patch(path, 123, "B", 3)
    assert np.allclose(read(path).affine[:3], oblique()[:3] / 1000)
    patch(path, 252, "<hh", 0, 0)
    assert "no position or orientation" in read(path).warnings


def test_a_long_axis_is_written_as_nifti_2(tmp_path):
    np.save(tmp_path / "a.npy", noise((2, 40000), "u1"))
    mivox("convert", tmp_path / "a.npy", tmp_path / "a.nii")
    assert_same(np.asarray(nibabel.load(tmp_path / "a.nii").dataobj).T, noise((2, 40000), "u1"))


def test_nan_is_kept_with_a_warning(tmp_path):
    got = read(save_nifti(tmp_path / "a.nii", np.array([[[1, np.nan, np.inf]]], "f4")))
    assert np.isnan(got.voxels[0, 0, 1]) and "NaN or infinity in 2" in got.warnings


@pytest.mark.parametrize(
    "offset, layout, values, saying",
    [
        (42, "<hhh", [30000] * 3, "2^40"),
        (42, "<hhh", [2000] * 3, "cut off"),
        (42, "<h", [-3], "size along x"),
        (40, "<h", [9], "9 dimensions"),
        (70, "<h", [32], "complex"),
        (108, "<f", [1e30], "byte"),
        (108, "<f", [12], "inside"),
        (280, "<f", [np.nan], "orientation"),
    ],
)
def test_lying_nifti_headers(tmp_path, offset, layout, values, saying):
    path = save_nifti(tmp_path / "a.nii", noise((3, 4, 5), "i2"))
    patch(path, offset, layout, *values)
    refused("info", path, saying=["a.nii", saying])
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(path.read_bytes()))
    refused("info", tmp_path / "a.nii.gz", saying=["a.nii.gz", saying])


def test_gzip_streams(tmp_path):
    voxels = noise((8, 16, 16), "i2")
    plain = save_nifti(tmp_path / "a.nii", voxels).read_bytes()
    packed, path = gzip.compress(plain), tmp_path / "a.nii.gz"
    for content in [gzip.compress(plain[:100]) + gzip.compress(plain[100:]), packed + bytes(50)]:
        path.write_bytes(content)
        assert_same(read(path).voxels, voxels)
    flipped = packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:]
    for content, saying in [
        (packed[:-900], "cut off"),
        (flipped, "damaged"),
        (gzip.compress(plain * 9), "more than"),
    ]:
        path.write_bytes(content)
        refused("info", path, saying=saying)


def compressible(kind, random):
    count = 700_001
    if kind == "skewed":  # wants codes longer than deflate allows
        return random.geometric(0.5, count).astype("u1")
    if kind == "runs":
        return np.repeat(random.integers(0, 4, 3000), random.integers(1, 600, 3000)).astype("i2")
    if kind == "repeats":  # at distances around the window's size
        return np.concatenate(
            [np.tile(random.integers(0, 256, n), 3) for n in (7, 32767, 32768, 32769)]
        ).astype("u1")
    return {
        "zeros": np.zeros(count, "f8"),
        "noise": noise(count, "u1"),
        "floats": noise(count, "f4"),
        "one": np.ones(1, "u1"),
    }[kind]


@pytest.mark.parametrize("kind", ["skewed", "runs", "repeats", "zeros", "noise", "floats", "one"])
def test_gzip_is_one_member_and_the_same_on_any_threads(tmp_path, kind):
    voxels = compressible(kind, np.random.default_rng(1))[None]
    np.save(tmp_path / "a.npy", voxels)
    results = []
    for flags in [("--threads", 1), ("--threads", 5), ("--compression", 0), ("--compression", 2)]:
        mivox("convert", tmp_path / "a.npy", tmp_path / "a.nii.gz", *flags)
        results.append((tmp_path / "a.nii.gz").read_bytes())
        stream = zlib.decompressobj(31)
        assert stream.decompress(results[-1]).endswith(voxels.tobytes())
        assert stream.eof and not stream.unused_data
    assert results[0] == results[1]
    assert len(results[0]) < 1.2 * len(zlib.compress(voxels.tobytes(), 1)) + 500


def test_raw_data(tmp_path):
    voxels, path = noise((3, 4, 5), "i2"), tmp_path / "a.dat"
    path.write_bytes(b"header." + voxels.astype(">i2").tobytes())
    flags = ["--size", "5x4x3", "--type", "i16"]
    assert_same(read(path, *flags, "--offset", 7, "--endian", "big").voxels, voxels)
    refused("info", path, saying="--size and --type")
    refused("info", path, *flags, saying="--offset")
    refused("info", path, *flags, "--offset", 8, saying="cut off")
    refused("info", path, "--size", "5x4x3", status=2, saying="--type")
    refused("info", path, "--size", "5x0", "--type", "u8", status=2, saying="size must be")
    np.save(tmp_path / "a.npy", voxels)
    assert " ".join(flags) in mivox("convert", tmp_path / "a.npy", tmp_path / "a.raw").stderr
    assert (tmp_path / "a.raw").read_bytes() == voxels.tobytes()


def test_input_from_a_pipe(tmp_path):
    voxels = noise((3, 4, 5), "i2")
    content = save_nifti(tmp_path / "a.nii.gz", voxels).read_bytes()
    mivox("convert", "/dev/stdin", tmp_path / "a.npy", input=content, text=False)
    assert_same(np.load(tmp_path / "a.npy"), voxels)


def test_unusable_paths(tmp_path):
    source = save_nifti(tmp_path / "a.nii", np.ones((2, 2, 2), "u1"))
    (tmp_path / "empty.nii").touch()
    (tmp_path / "folder.nii").mkdir()
    refused("info", tmp_path / "absent.nii", saying=["absent.nii", "No such file"])
    refused("info", tmp_path / "empty.nii", saying="is empty")
    refused("info", tmp_path / "folder.nii", saying="holds no DICOM")
    refused("convert", source, tmp_path / "b.dcm", status=2, saying=".nii.gz")
    refused("convert", source, tmp_path / "absent" / "b.nii", saying="folder does not exist")
    refused("convert", source, tmp_path / "folder.nii", saying="is a folder")


@pytest.mark.parametrize("name", ["b.nii", "b.nii.gz", "b.hdr", "b.nhdr", "b.mha", "b.tif", "b.png"])
def test_a_full_disk_leaves_the_old_output(tmp_path, name):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    np.save(tmp_path / "a.npy", noise((2000, 2000), "u2"))
    (tmp_path / name).write_text("old")
    refused(
        "convert",
        tmp_path / "a.npy",
        tmp_path / name,
        "--threads",
        4,
        preexec_fn=limit_files,
        saying="cannot write",
    )
    assert (tmp_path / name).read_text() == "old" and len(list(tmp_path.iterdir())) == 2
