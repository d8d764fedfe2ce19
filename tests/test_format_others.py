"""OME sets, ImageJ's calibration, FreeSurfer, numbered folders, and formats that are only named."""

import nibabel
import numpy as np
import pytest
import tifffile
from images import LPS, TYPES, assert_same, noise, oblique, read
from PIL import Image, ImageOps
from support import mivox, refused

PLANES = noise((2, 3, 4, 5), "u2")


def ome(places, uuid=""):
    return (
        f'<OME UUID="{uuid}"><Image><Pixels DimensionOrder="XYCZT" '
        f'SizeX="5" SizeY="4" SizeZ="3" SizeC="2" SizeT="1">{places}</Pixels></Image></OME>'
    )


def write_pages(path, pages, description):
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, pages, description=description, metadata=None, photometric="minisblack")
    return path


def test_ome_planes_go_where_tiffdata_says(tmp_path):
    order = np.random.default_rng(0).permutation(6)
    places = [f'<TiffData IFD="{page}" FirstC="{n // 3}" FirstZ="{n % 3}"/>' for page, n in enumerate(order)]
    pages = PLANES.reshape(6, 4, 5)[order]
    assert_same(read(write_pages(tmp_path / "a.tif", pages, ome("".join(places)))).voxels, PLANES)
    refused("info", write_pages(tmp_path / "b.tif", pages, ome("".join(places[1:]))), saying="only 5")


@pytest.mark.parametrize("companion", [False, True])
def test_ome_set_of_files(tmp_path, companion):
    folder = tmp_path / "set"
    places = "".join(
        f'<TiffData FirstZ="{z}"><UUID FileName="z{z}.ome.tif">urn:{z}</UUID></TiffData>' for z in range(3)
    )
    for z in range(3):
        part = f'<OME UUID="urn:{z}"><BinaryOnly MetadataFile="a.companion.ome"/></OME>'
        write_pages(folder / f"z{z}.ome.tif", PLANES[:, z], part if companion else ome(places, f"urn:{z}"))
    (folder / "a.companion.ome").write_text(ome(places))
    assert_same(read(folder).voxels, PLANES)
    assert_same(read((folder / "z1.ome.tif").rename(folder / "renamed.tif")).voxels, PLANES)
    refused("convert", folder / "renamed.tif", folder / "z2.ome.tif", saying="z2.ome.tif")
    refused("info", folder / "z0.ome.tif", saying="z1.ome.tif is missing")


def test_ome_file_of_several_images(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for image in [PLANES[0], PLANES[1, :2, :3]]:
            writer.write(image, photometric="minisblack", metadata={"axes": "ZYX"})
    refused("info", tmp_path / "a.ome.tif", saying=["2 images", "--series"])
    assert_same(read(tmp_path / "a.ome.tif", "--series", 2).voxels, PLANES[1, :2, :3])


@pytest.mark.parametrize(
    "function, coefficients, formula",
    [
        (0, [-32768, 1], lambda x: x - 32768),
        (0, [-3, 0.25], lambda x: x / 4 - 3),
        (1, [1, 2, 0.5], lambda x: 1 + 2 * x + x * x / 2),
        (4, [2, 0.01], lambda x: 2 * np.exp(x / 100)),
        (7, [1, 2, 50, 9], lambda x: 9 - 8 / (1 + (x / 50) ** 2)),
        (21, [], lambda x: np.log10(255 / (255 - x))),
    ],
)
def test_imagej_calibration(tmp_path, function, coefficients, formula):
    stored = PLANES[0] % 255
    metadata = {"axes": "ZYX", "cf": function, **{f"c{i}": c for i, c in enumerate(coefficients)}}
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=metadata)
    assert np.allclose(read(tmp_path / "a.tif").voxels, formula(stored.astype(float)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_orientation_places_the_pixels(tmp_path, orientation):
    stored = np.arange(20, dtype="u1").reshape(4, 5)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(274, "H", 1, orientation)])
    picture = Image.fromarray(stored)
    picture.getexif()[274] = orientation
    shown, got = np.asarray(ImageOps.exif_transpose(picture)), read(tmp_path / "a.tif")
    x, y, _ = nibabel.affines.apply_affine(got.affine, [(i % 5, i // 5, 0) for i in range(20)]).T.astype(int)
    assert_same(shown[y, x], got.voxels.ravel())


@pytest.mark.parametrize("ending", ["mgz", "mgh"])
@pytest.mark.parametrize("dtype", TYPES)
def test_freesurfer(tmp_path, ending, dtype):
    voxels, path = (PLANES % 100).astype(dtype), tmp_path / f"a.{ending}"
    source = nibabel.Nifti1Image(voxels.T, LPS @ oblique(mirrored=True))
    source.header["pixdim"][4] = 2.5
    source.to_filename(tmp_path / "a.nii")
    mivox("convert", tmp_path / "a.nii", path)
    theirs = nibabel.MGHImage.from_bytes(nibabel.openers.ImageOpener(path).read())
    assert np.array_equal(theirs.dataobj, voxels.T) and theirs.header["tr"] == 2500
    assert np.allclose(theirs.affine, source.affine, atol=1e-4)
    theirs.to_filename(path)
    got = read(path)
    assert np.array_equal(got.voxels, voxels) and got.info["spacing"][3] == 2.5
    assert np.allclose(got.affine, oblique(mirrored=True), atol=1e-4)


def test_freesurfer_loses_nothing_silently(tmp_path):
    np.save(tmp_path / "a.npy", noise((3, 20, 20), "f8"))
    refused("convert", tmp_path / "a.npy", tmp_path / "a.mgz", saying="cast")
    mivox("filter", tmp_path / "a.npy", tmp_path / "a.mgz", "cast:type=f32")
    (tmp_path / "cut.mgz").write_bytes((tmp_path / "a.mgz").read_bytes()[:2000])
    refused("info", tmp_path / "cut.mgz", saying="cut off")


@pytest.mark.parametrize(
    "names, saying",
    [
        (["s1", "s2", "s4"], "between s2.png and s4.png"),
        (["z1_c1", "z3_c1", "z4_c1"], "between z1_c1.png and z3_c1.png"),
        (["z1_c1", "z1_c2", "z2_c1", "z2_c2"], "same slice number"),
        (["s0", "s5", "s10"], None),
        (["0.5mm", "1.0mm", "1.5mm"], None),
        (["120301_1", "120302_2", "120307_3"], None),
        (["a", "b", "d"], None),
    ],
)
def test_a_folder_of_pictures_with_a_gap(tmp_path, names, saying):
    (tmp_path / "slices").mkdir()
    voxels = noise((len(names), 4, 5), "u1")
    for name, plane in zip(names, voxels, strict=True):
        Image.fromarray(plane).save(tmp_path / "slices" / f"{name}.png")
    if saying:
        refused("info", tmp_path / "slices", saying=saying)
    else:
        assert_same(read(tmp_path / "slices").voxels, voxels)


@pytest.mark.parametrize(
    "name, start, saying",
    [
        ("a", b"CMDb", ["E2E", "OCT-Converter"]),
        ("a", b"FOCTFDA", ["FDA", "OCT-Converter"]),
        ("a", b"CDF\1", ["MINC", "mnc2nii"]),
        ("a", b"\x89HDF\r\n\x1a\n", ["MINC", "mnc2nii"]),
        ("a", b"# === DATA DESCRIPTION FILE ===", ["PAR/REC", "dcm2niix"]),
        ("a.REC", b"", ["PAR/REC", "dcm2niix"]),
    ],
)
def test_other_formats_are_named(tmp_path, name, start, saying):
    (tmp_path / name).write_bytes(start + bytes(2000))
    refused("info", tmp_path / name, saying=saying)
