"""TIFF, PNG, JPEG, and folders of them."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from images import TYPES, assert_same, noise, read, scene
from PIL import Image
from support import mivox, refused


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits", "zstd", "lzma"])
def test_tiff_layouts(tmp_path, compression):
    for index, dtype in enumerate(TYPES):
        voxels = noise((2, 21, 37), dtype)
        voxels[:, :9] = 5
        options = {"tile": (16, 16)} if index % 3 == 0 else {"rowsperstrip": 8}
        predictor = compression in ("lzw", "zlib", "packbits") and index != 1
        tifffile.imwrite(
            tmp_path / f"{index}.tif",
            voxels,
            compression=compression,
            predictor=predictor,
            byteorder="<>"[index // 2 % 2],
            bigtiff=index % 2,
            photometric="minisblack",
            **options,
        )
        assert_same(read(tmp_path / f"{index}.tif").voxels, voxels)


def test_large_tiff_pages_are_decoded_in_parts(tmp_path):
    voxels = noise((2, 700, 900), "u2")
    for options in [{"tile": (64, 128)}, {"rowsperstrip": 33, "compression": "lzw"}]:
        tifffile.imwrite(tmp_path / "a.tif", voxels, **options)
        assert_same(read(tmp_path / "a.tif").voxels, voxels)


def test_a_last_strip_may_be_padded_but_no_strip_overlong(tmp_path):
    voxels, path = noise((16, 50), "u1") // 128, tmp_path / "a.tif"
    options = {"shape": (13, 50), "dtype": "u1", "rowsperstrip": 8, "compression": "zlib"}
    tifffile.imwrite(path, (zlib.compress(part) for part in (voxels[:8], voxels[8:])), **options)
    assert_same(read(path).voxels, voxels[:13])
    tifffile.imwrite(path, (zlib.compress(part) for part in (voxels[:9], voxels[8:])), **options)
    refused("info", path, saying="more than")


@pytest.mark.parametrize(("tag", "needed"), [(270, True), (282, True), (305, False), (65000, False)])
def test_a_tiff_tag_beyond_the_file(tmp_path, tag, needed):
    voxels, path = noise((6, 7), "u1"), tmp_path / "a.tif"
    tifffile.imwrite(path, voxels, resolution=(500, 500), extratags=[(65000, "s", 0, "a private note")])
    with tifffile.TiffFile(path) as file:
        entry = file.pages[0].tags[tag].offset
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, entry + 8, 10**6)
    path.write_bytes(content)
    if needed:
        refused("info", path, saying="cut off")
    else:
        got = read(path)
        assert_same(got.voxels, voxels)
        assert not got.warnings


@pytest.mark.parametrize("micro", [b"\xc2\xb5", b"\xb5", b"&#181;", b"&#x3bc;"])
def test_ome_is_read_as_xml(tmp_path, micro):
    description = (
        b'<?xml version="1.0" encoding="UTF-8"?><ome:OME xmlns:ome="o"><ome:Image Name="Ren\xe9 > 1">'
        b'<!-- <Pixels SizeZ="1" PhysicalSizeX="9" PhysicalSizeY="9"> -->'
        b"<ome:Pixels ID='a>b' SizeZ = '2' PhysicalSizeX='2' PhysicalSizeY='4' PhysicalSizeZ='8' "
        b"PhysicalSizeXUnit='" + micro + b"m'/></ome:Image></ome:OME>"
    )
    tifffile.imwrite(tmp_path / "a.tif", noise((2, 6, 7), "u1"), description=description, metadata=None)
    assert np.allclose(read(tmp_path / "a.tif").spacing, [0.002, 0.004, 0.008])


def test_lzw_that_fills_its_dictionary(tmp_path):
    voxels = noise((300, 300), "u1") // 64
    tifffile.imwrite(tmp_path / "a.tif", voxels, compression="lzw")
    Image.fromarray(voxels).save(tmp_path / "b.tif", compression="tiff_lzw")
    assert_same(read(tmp_path / "a.tif").voxels, voxels)
    assert_same(read(tmp_path / "b.tif").voxels, voxels)


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_tiff_with_packed_bits(tmp_path, bits):
    voxels = scene((9, 13), bits)
    tifffile.imwrite(tmp_path / "a.tif", voxels.astype(bool) if bits == 1 else voxels, bitspersample=bits)
    assert_same(read(tmp_path / "a.tif").voxels, voxels)


def test_tiff_with_picture_codecs(tmp_path):
    voxels = scene((40, 37), 8)
    Image.fromarray(voxels).save(tmp_path / "a.tif", compression="jpeg", strip_size=600)
    assert (
        np.abs(read(tmp_path / "a.tif").voxels - tifffile.imread(tmp_path / "a.tif").astype(int)).max() <= 1
    )
    tifffile.imwrite(tmp_path / "b.tif", voxels, compression="jpeg2000", tile=(32, 32))
    assert_same(read(tmp_path / "b.tif").voxels, voxels)


@pytest.mark.parametrize("axes, order", [("TZYX", (0, 1)), ("ZCYX", (1, 0))])
@pytest.mark.parametrize("flavour", ["imagej", "truncated", "ome"])
def test_tiff_axes_and_spacing(tmp_path, axes, order, flavour):
    voxels = noise((2, 5, 6, 7), "u2")
    if flavour == "ome":
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 3}
        options = {"ome": True, "metadata": {"axes": axes, **sizes}}
    else:
        metadata = {"axes": axes, "spacing": 3, "unit": "um"}
        options = {
            "imagej": True,
            "resolution": (2, 4),
            "metadata": metadata,
            "truncate": flavour == "truncated",
        }
    tifffile.imwrite(tmp_path / "a.tif", voxels, **options)
    got = read(tmp_path / "a.tif")
    assert_same(got.voxels, voxels.transpose(*order, 2, 3))
    assert np.allclose(got.spacing, [0.0005, 0.00025, 0.003]) and not got.warnings


def test_a_resolution_keeps_all_its_digits(tmp_path):
    resolution = ((10000, 333), (10000, 777))
    tifffile.imwrite(tmp_path / "a.tif", noise((6, 7), "u1"), resolution=resolution, resolutionunit=3)
    assert read(tmp_path / "a.tif").spacing[:2] == pytest.approx([0.333, 0.777], rel=1e-14)


def test_a_screen_resolution_is_no_spacing(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", noise((2, 5, 6, 7), "u1"), resolution=(72, 72), resolutionunit="inch"
    )
    got = read(tmp_path / "a.tif")
    assert got.voxels.shape == (2, 5, 6, 7) and list(got.spacing) == [1, 1, 1] and "--spacing" in got.warnings


@pytest.mark.parametrize("compression", [0, 1])
def test_tifffile_reads_what_mivox_writes(tmp_path, compression):
    voxels = noise((2, 3, 5, 7), "u1")
    np.save(tmp_path / "a.npy", voxels)
    mivox(
        "convert", tmp_path / "a.npy", tmp_path / "a.tif", "--spacing", "1x1x4", "--compression", compression
    )
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert_same(file.asarray(), voxels)
        assert file.series[0].axes == "TZYX" and file.imagej_metadata["spacing"] == 0.4


def test_tiff_pages_that_do_not_belong(tmp_path):
    path, voxels = tmp_path / "a.tif", noise((2, 6, 7), "u1")
    for subfiletype in [1, 0]:
        with tifffile.TiffWriter(path) as file:
            for plane in voxels:
                file.write(plane)
                file.write(plane[::2, ::2], subfiletype=subfiletype)
        if subfiletype:
            assert_same(read(path).voxels, voxels)
    refused("info", path, saying="page 2")


def test_tiff_pages_in_a_loop(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise((6, 7), "u1"))
    content = bytearray((tmp_path / "a.tif").read_bytes())
    struct.pack_into("<I", content, 10 + 12 * content[8], 8)
    (tmp_path / "a.tif").write_bytes(content)
    refused("info", tmp_path / "a.tif", saying="loop")


@pytest.mark.parametrize("ending", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_grey_in_any_mode(tmp_path, ending, mode):
    grey = noise((6, 7), "u1")
    Image.fromarray(grey).convert(mode).save(tmp_path / f"a{ending}")
    assert_same(read(tmp_path / f"a{ending}").voxels, grey)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "planar.tif", "a.jpg"])
def test_colour(tmp_path, name):
    colour = noise((6, 7, 3), "u1")
    if name == "planar.tif":
        tifffile.imwrite(
            tmp_path / name, np.moveaxis(colour, 2, 0), photometric="rgb", planarconfig="separate"
        )
    else:
        Image.fromarray(colour).save(tmp_path / name)
    refused("info", tmp_path / name, saying=["colour", "--grey"])
    wanted = np.asarray(Image.open(tmp_path / name)) @ [0.299, 0.587, 0.114]
    assert np.abs(read(tmp_path / name, "--grey").voxels - wanted).max() <= 1


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(tmp_path, progressive):
    path = tmp_path / "a.jpg"
    Image.fromarray(scene((33, 47), 8)).save(path, progressive=progressive, restart_marker_rows=1)
    assert np.abs(read(path).voxels - np.asarray(Image.open(path), int)).max() <= 1
    (tmp_path / "cut.jpg").write_bytes(path.read_bytes()[:-80])
    refused("info", tmp_path / "cut.jpg", saying="cut off")


def test_12_bit_jpeg(tmp_path):
    stream = imagecodecs.jpeg8_encode(scene((33, 47), 12), level=90, bitspersample=12)
    (tmp_path / "a.jpg").write_bytes(stream)
    assert np.abs(read(tmp_path / "a.jpg").voxels - imagecodecs.jpeg8_decode(stream).astype(int)).max() <= 2


@pytest.mark.parametrize("predictor", range(1, 8))
def test_lossless_jpeg(tmp_path, predictor):
    for bits in [8, 12, 16]:
        voxels = scene((19, 23), bits, predictor)
        stream = imagecodecs.jpeg8_encode(voxels, lossless=True, predictor=predictor, bitspersample=bits)
        (tmp_path / f"{bits}.jpg").write_bytes(stream)
        assert_same(read(tmp_path / f"{bits}.jpg").voxels, voxels)
    (tmp_path / "cut.jpg").write_bytes(stream[:-9])
    refused("info", tmp_path / "cut.jpg", saying="cut off")


@pytest.mark.parametrize("near", [0, 1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (40, 1), (19, 23), (70, 300), (19, 23, 3)])
def test_jpeg_ls(tmp_path, near, shape):
    for bits in [8, 16]:
        stream = imagecodecs.jpegls_encode(scene(shape, bits), level=near)
        (tmp_path / f"{bits}.jls").write_bytes(stream)
        wanted = imagecodecs.jpegls_decode(stream)
        wanted = wanted @ [0.299, 0.587, 0.114] if len(shape) == 3 else wanted.astype(int)
        assert np.abs(read(tmp_path / f"{bits}.jls", "--grey").voxels - wanted).max() <= 0.5001
    (tmp_path / "cut.jls").write_bytes(stream[:-9])
    refused("info", tmp_path / "cut.jls", saying="cut off")


@pytest.mark.parametrize("ending", [b"\xff\xd9", b"\xff\xd9\0", b"\0\0\xff\xd9", b"\xff", b""])
def test_jpeg_ls_as_archives_end_it(tmp_path, ending):
    voxels = scene((19, 23), 16)
    (tmp_path / "a.jls").write_bytes(imagecodecs.jpegls_encode(voxels)[:-2] + ending)
    assert_same(read(tmp_path / "a.jls").voxels, voxels)


def test_a_folder_of_slices(tmp_path):
    voxels, folder = noise((12, 5, 6), "u2"), tmp_path / "series"
    folder.mkdir()
    for index, plane in enumerate(voxels):
        Image.fromarray(plane).save(folder / (f"Scan {index}.PNG" if index % 2 else f"scan {index}.png"))
    (folder / "._scan 0.png").write_bytes(b"hidden")
    (folder / "notes.txt").write_text("stray")
    got = read(folder, "--spacing", "1x2x3")
    assert_same(got.voxels, voxels)
    assert list(got.spacing) == [1, 2, 3] and not got.warnings

    (folder / "scan 4.png").unlink()
    refused("info", folder, saying="between Scan 3.PNG and Scan 5.PNG")
    (folder / "scan 4.png").touch()
    refused("info", folder, saying="scan 4.png")
    Image.fromarray(voxels[0, 1:]).save(folder / "scan 4.png")
    refused("info", folder, saying="scan 4.png is 6x4")
    Image.fromarray(voxels[0]).save(folder / "scan 4.png", format="TIFF")
    refused("info", folder, saying="scan 4.png is TIFF")
