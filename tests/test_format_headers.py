"""NRRD and MetaImage, with headers as programs and people write them."""

import gzip
import zlib

import nrrd
import numpy as np
import pytest
from images import assert_same, noise, oblique, read
from support import refused

VOXELS = noise((2, 3, 4), "i2")
NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 4 3 2\nendian: little\n"
META = "ObjectType = Image\nNDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\n"
WRITTEN_OUT = " ".join(map(str, VOXELS.ravel())).encode()


def save(path, header, data=b""):
    path.write_bytes(header.encode() + data)
    return path


@pytest.mark.parametrize(
    "space, signs",
    [
        ("RAS", [-1, -1, 1]),
        ("left-anterior-superior", [1, -1, 1]),
        ("LPS", [1, 1, 1]),
        ("scanner-xyz", [1, 1, 1]),
    ],
)
@pytest.mark.parametrize("list_axis", range(4))
def test_nrrd_spaces_and_list_axes(tmp_path, space, signs, list_axis):
    voxels, affine = noise((5, 2, 3, 4), "f4"), oblique()
    directions = np.insert((affine[:3, :3].T * signs), list_axis, np.nan, axis=0)
    kinds = ["domain"] * 3
    kinds.insert(list_axis, "list")
    header = {
        "space": space,
        "space directions": directions,
        "space origin": affine[:3, 3] * signs,
        "kinds": kinds,
    }
    nrrd.write(str(tmp_path / "a.nrrd"), np.moveaxis(voxels.T, 3, list_axis), header)
    got = read(tmp_path / "a.nrrd")
    assert_same(got.voxels, voxels)
    assert np.allclose(got.affine, affine)


@pytest.mark.parametrize(
    "header, data",
    [
        (NRRD + "encoding: raw\n\n", VOXELS.tobytes()),
        (NRRD.replace("little", "big") + "encoding: text\n\n", WRITTEN_OUT),
        (NRRD + "encoding: hex\n\n", VOXELS.tobytes().hex("\n", 8).encode()),
        (
            NRRD + "encoding: gz\nline skip: 1\nbyte skip: 3\n\n",
            b"skipped\n" + gzip.compress(b"abc" + VOXELS.tobytes()),
        ),
        (
            NRRD + "encoding: raw\nbyteskip: -1\nsizes:=9\nnote:=" + "x" * 9000 + "\n# type: float\n\n",
            b"junk" + VOXELS.tobytes(),
        ),
        (
            "\ufeff" + NRRD.upper().replace("\n", "  \r\n").replace(": ", " :\t") + "Encoding:RAW\r\n\r\n",
            VOXELS.tobytes(),
        ),
        (META + "ElementDataFile = LOCAL\n", VOXELS.tobytes()),
        (META + "ElementByteOrderMSB = True\nElementDataFile = LOCAL\n", VOXELS.astype(">i2").tobytes()),
        (META + "CompressedData = True\nElementDataFile = LOCAL\n", zlib.compress(VOXELS.tobytes())),
        (META + "BinaryData = False\nElementDataFile = LOCAL\n", WRITTEN_OUT),
        (META + "HeaderSize = -1\nElementDataFile = LOCAL\n", b"junk" + VOXELS.tobytes()),
        (
            "\ufeff"
            + META.lower().replace("\n", "\r\n\r\n").replace(" = ", "=")
            + "elementdatafile=Local\r\n",
            VOXELS.tobytes(),
        ),
    ],
    ids=lambda value: "",
)
def test_encodings_and_spellings(tmp_path, header, data):
    assert_same(read(save(tmp_path / "a", header, data)).voxels, VOXELS)


@pytest.mark.parametrize(
    "header, spacing",
    [
        (NRRD + 'encoding: raw\nspacings: 2 3 4\nunits: "um" "um" "cm"\n\n', [0.002, 0.003, 40]),
        (
            NRRD
            + 'encoding: raw\nspace: LPS\nspace units: "m" "m" "m"\n'
            + "space directions: ( 1, 0, 0 )(0,2,0) (0,0,3)\n\n",
            [1e3, 2e3, 3e3],
        ),
        (META + "ElementSpacing = 0,5 0,25 2\nElementDataFile = LOCAL\n", [0.5, 0.25, 2]),
        (META + "ElementSize = 1, 2, 3\nElementDataFile = LOCAL\n", [1, 2, 3]),
    ],
    ids=lambda value: "",
)
def test_spacing(tmp_path, header, spacing):
    assert np.allclose(read(save(tmp_path / "a", header, VOXELS.tobytes())).affine, np.diag([*spacing, 1]))


@pytest.mark.parametrize(
    "start", [NRRD + "encoding: raw\ndata file: ", META + "ElementDataFile = "], ids=["nrrd", "meta"]
)
def test_detached_data(tmp_path, start):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name in ["in/sub/é a.raw", "outside.raw"]:
        (tmp_path / name).write_bytes(VOXELS.tobytes())
    for index in range(2):
        (tmp_path / "in" / f"s{3 - 2 * index:02}.raw").write_bytes(VOXELS[index].tobytes())
    (tmp_path / "in" / "link.raw").symlink_to(tmp_path / "outside.raw")
    header = tmp_path / "in" / "a"
    for files in ["sub/é a.raw", "sub\\é a.raw\r\n\r\n", "LIST\ns03.raw\ns01.raw\n", "s%02d.raw 3 1 -2\n"]:
        assert_same(read(save(header, start + files)).voxels, VOXELS)
    for files in ["../outside.raw", str(tmp_path / "outside.raw"), "link.raw"]:
        refused("info", save(header, start + files), saying="--allow-outside-data")
        assert_same(read(header, "--allow-outside-data").voxels, VOXELS)
    refused("info", save(header, start + "s%n.raw 1 2 1"), saying="is missing")
    refused("info", save(header, start + "s01.raw"), saying=["s01.raw", "cut off"])


def test_colour_and_vectors(tmp_path):
    grey = noise((3, 4), "u1")
    colour = np.stack([grey] * 3, axis=-1)
    header = (
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 3 4 3\nkinds: RGB-color domain domain\nencoding: raw\n\n"
    )
    assert_same(read(save(tmp_path / "a", header, colour.tobytes())).voxels, grey)
    refused("info", save(tmp_path / "a", header, noise((3, 4, 3), "u1").tobytes()), saying="--grey")
    vectors = noise((2, 3, 4, 3), "i2")
    header = META + "ElementNumberOfChannels = 3\nElementDataFile = LOCAL\n"
    assert_same(read(save(tmp_path / "b", header, vectors.tobytes())).voxels, np.moveaxis(vectors, 3, 0))


@pytest.mark.parametrize(
    "header, data, saying",
    [
        (NRRD + "encoding: bzip2\n\n", b"", "bzip2"),
        (NRRD + "encoding: raw\nkinds: complex domain domain\n\n", b"", "complex"),
        (NRRD.replace("endian: little\n", "") + "encoding: raw\n\n", VOXELS.tobytes(), "endian"),
        (NRRD + "encoding: raw\nspace: up\n\n", b"", "'up'"),
        (NRRD + "encoding: raw\nspace: LPS\nspace directions: (1,0,0) (0,1,0)\n\n", b"", "space directions"),
        (NRRD.replace("4 3 2", "4000 3000 2000") + "encoding: gzip\n\n", gzip.compress(bytes(99)), "cut off"),
        (NRRD + "encoding: gzip\n\n", gzip.compress(bytes(10**7)), "more than"),
        (NRRD + "encoding: text\n\n", WRITTEN_OUT + b" 1", "more values"),
        (NRRD + "encoding: text\n\n", b"99999 " + WRITTEN_OUT, "99999"),
        (META + "ElementSpacing = 1 1\nElementDataFile = LOCAL\n", b"", "ElementSpacing"),
        (META + "ElementSpacing = 1 0 1\nElementDataFile = LOCAL\n", b"", "spacing along y"),
        (META, b"", "ElementDataFile"),
    ],
    ids=lambda value: "",
)
def test_bad_headers(tmp_path, header, data, saying):
    refused("info", save(tmp_path / "bad", header, data), saying=["bad", saying])
