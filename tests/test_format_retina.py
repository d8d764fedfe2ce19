"""The retinal scanners' exports."""

import json
import struct

import numpy as np
import pydicom
import pytest
from PIL import Image
from retinas import phantom, read_lines
from support import mivox, refused, run

MISSING = np.finfo(np.float32).max
SLOTS = [0, 2, 4, 5, 6, 14, 16, 1]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return phantom(tmp_path_factory.mktemp("scan"), "--size 96x240x3")


def read(path, folder):
    mivox("convert", path, folder / "read.npy")
    return np.load(folder / "read.npy")


def facts(path, folder):
    found = json.loads(mivox("oct", path, folder / "out", "--json").stdout)
    return [found[key] for key in ["eye", "first_bscan", "pattern"]], found["spacing_um"]


def vol_bytes(scan, pattern=3, end=(6, 0)):
    bscans, rows, columns = scan.pixels.shape
    head_size = 256 + 17 * 4 * columns
    head = struct.pack("<12s3i3d2i", b"HSF-OCT-103", columns, bscans, rows, 0.0625, 3, 0.008, 5, 7).ljust(
        84, b"\0"
    )
    data = (head + struct.pack("<4s8x2i", b"OS", pattern, head_size)).ljust(2048 + 35, b"\0")
    for z in range(bscans):
        lines = np.full((17, columns), MISSING, "<f4")
        lines[SLOTS, 1:] = scan.truth[:, z, 1:]
        pixels = ((scan.pixels[z] / 255) ** 4).astype("<f4")
        pixels[:9] = MISSING
        data += struct.pack(
            "<12si4d2i", b"HSF-BS-103", head_size, 0, 3 * z, end[0], 3 * z + end[1], 17, 256
        ).ljust(256, b"\0")
        data += lines.tobytes() + pixels.tobytes()
    return data


def check_scanner_lines(folder, scan):
    lines = read_lines(folder / "out" / "scanner_layers.csv")
    assert np.isnan(lines[..., 0]).all() and np.allclose(lines[..., 1:], scan.truth[..., 1:], atol=0.01)


def test_a_vol_file_gives_pixels_facts_and_lines(tmp_path, scan):
    (tmp_path / "a.vol").write_bytes(vol_bytes(scan) + b"trailer")
    pixels = read(tmp_path / "a.vol", tmp_path)
    assert not pixels[:, :9].any() and np.allclose(pixels[:, 9:], (scan.pixels[:, 9:] / 255) ** 4)
    assert facts(tmp_path / "a.vol", tmp_path) == (["left", "superior", "raster"], [62.5, 8, 3000])
    check_scanner_lines(tmp_path, scan)
    properties = json.loads(mivox("info", tmp_path / "a.vol", "--json").stdout)["properties"]
    assert set(properties) == {"modality", "eye", "first-bscan", "pattern", "intensity"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"pattern": 2}, ["left", None, "circle"]),
        ({"pattern": 5}, ["left", None, "radial"]),
        ({"end": (0, 6)}, ["left", None, "raster"]),
    ],
)
def test_other_patterns_are_not_taken_for_a_level_raster(tmp_path, scan, settings, expected):
    (tmp_path / "a.vol").write_bytes(vol_bytes(scan, **settings))
    assert facts(tmp_path / "a.vol", tmp_path)[0] == expected


def test_a_damaged_vol_file_is_refused(tmp_path, scan):
    data = vol_bytes(scan)
    damaged = [data[:500], data[:-1]]
    for offset in [12, 16, 20, 48, 100, 2083 + 48, 2083 + 52]:
        damaged += [
            data[:offset] + struct.pack("<i", value) + data[offset + 4 :] for value in (-1, 2**31 - 1)
        ]
    for content in damaged:
        (tmp_path / "a.vol").write_bytes(content)
        refused("info", tmp_path / "a.vol", saying="a.vol")


def test_a_real_vol_file_matches_its_picture_and_lines(tmp_path, test_data):
    folder = test_data / "oct" / "spectralis_vol_line"
    shown = 255 * np.clip(read(folder / "line_od.vol", tmp_path), 0, 1) ** 0.25
    assert np.abs(shown - np.asarray(Image.open(folder / "line_od.png"))).max() < 0.51
    (eye, _, _), spacing = facts(folder / "line_od.vol", tmp_path)
    assert eye == "right" and spacing == pytest.approx([11.8206, 3.8717], abs=1e-3)
    ours, theirs = read_lines(tmp_path / "out" / "scanner_layers.csv"), read_lines(folder / "line_od.csv")
    assert np.allclose(ours[[0, 7]], theirs[[0, 7]], atol=0.011, equal_nan=True)


def xml_text(folder, scan):
    images = "<Image><ImageType><Type>LOCALIZER</Type></ImageType><ExamURL>absent.tif</ExamURL></Image>"
    for z, name in enumerate(["9F", "1A", "5C"]):
        Image.fromarray(scan.pixels[z]).convert("RGB").save(folder / f"{name}.tif")
        lines = "".join(
            f'<SegLine><Name>{line}</Name><Array n="96" type="real">'
            f"3e+038 {' '.join(map(str, depths[1:]))}</Array></SegLine>"
            for line, depths in zip(
                ["ILM", "RNFL", "IPL", "INL", "OPL", "PR1", "RPE", "BM"], scan.truth[:, z], strict=True
            )
        )
        images += f"""<Image><ImageNumber>{z}</ImageNumber><ImageType><Type>OCT</Type></ImageType>
            <OphthalmicAcquisitionContext><Width>96</Width><Height>240</Height>
            <ScaleX>0.0625</ScaleX><ScaleY>0.008</ScaleY>
            <Start><Coord><X>0.000</X><Y>{7 - 3 * z}</Y></Coord></Start>
            <End><Coord><X>6.000</X><Y>{7 - 3 * z}</Y></Coord></End></OphthalmicAcquisitionContext>
            <ImageData><ExamURL>file:///Z:\\exports\\{name}.tif</ExamURL></ImageData>
            <Segmentation>{lines}</Segmentation></Image>"""
    series = f"<Series><SeriesUID>1</SeriesUID><Laterality>R</Laterality>{images}</Series>"
    return f"<HEDX><BODY><Patient><Study>{series}</Study></Patient></BODY></HEDX>"


@pytest.mark.parametrize("start", ["", '\ufeff<?xml version="1.0"?>\n'])
def test_an_xml_export_gives_pixels_facts_and_lines(tmp_path, scan, start):
    (tmp_path / "a.xml").write_text(start + xml_text(tmp_path, scan), newline="\r\n")
    assert np.array_equal(read(tmp_path / "a.xml", tmp_path), scan.pixels)
    assert facts(tmp_path / "a.xml", tmp_path) == (["right", "inferior", "raster"], [62.5, 8, 3000])
    check_scanner_lines(tmp_path, scan)


def test_an_xml_export_may_have_comments_entities_and_any_code_page(tmp_path, scan):
    text = xml_text(tmp_path, scan).replace("1A.tif", "é&amp;A.tif")
    (tmp_path / "1A.tif").rename(tmp_path / "é&A.tif")
    text = text.replace("<Laterality>", "<!-- <Laterality>L</Laterality> --><Laterality>")
    text = text.replace(">0.0625<", "><![CDATA[0.0625]]><")
    (tmp_path / "a.xml").write_bytes(text.encode().replace(b"<Study>", b"<Name>M\xfcller</Name><Study>"))
    assert np.array_equal(read(tmp_path / "a.xml", tmp_path), scan.pixels)
    assert facts(tmp_path / "a.xml", tmp_path) == (["right", "inferior", "raster"], [62.5, 8, 3000])


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("1A.tif", "gone.tif", "gone.tif is missing"),
        ("1A.tif", "a.xml", "not all TIFF"),
        ("</HEDX>", "", "cut off"),
        (">96<", ">97<", "not the size"),
        ("3e+038 ", "", "one depth for each"),
        (">OCT<", ">IR<", "no OCT images"),
        (
            "</Study>",
            "<Series><Image><ImageType><Type>OCT</Type></ImageType></Image></Series></Study>",
            "several",
        ),
    ],
)
def test_a_damaged_xml_export_is_refused(tmp_path, scan, old, new, saying):
    (tmp_path / "a.xml").write_text(xml_text(tmp_path, scan).replace(old, new))
    refused("info", tmp_path / "a.xml", saying=saying)


@pytest.mark.unsanitized
def test_a_cirrus_cube_is_turned_upright(tmp_path):
    stored = np.random.default_rng(1).integers(0, 256, (200, 1024, 200), np.uint8)
    path = tmp_path / "P1_Optic Disc Cube 200x200_1-2-2020_9-0-0_OS_sn1_cube_z.img"
    stored.tofile(path)
    assert np.array_equal(read(path, tmp_path), stored[:, ::-1, ::-1])
    assert json.loads(mivox("info", path, "--json").stdout)["spacing"] == pytest.approx(
        [6 / 199, 2 / 1023, 6 / 199]
    )
    assert run("info", path.rename(tmp_path / "other.img")).returncode == 1


def dataset(**attributes):
    item = pydicom.Dataset()
    item.update(attributes)
    return item


def test_ophthalmic_dicom_gives_its_spacing_and_eye(tmp_path, scan):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.008, 0.0625], SliceThickness=3)],
        FrameAnatomySequence=[dataset(FrameLaterality="L")],
    )
    file = dataset(
        SOPClassUID="1.2.840.10008.5.1.4.1.1.77.1.5.4",
        Modality="OPT",
        SharedFunctionalGroupsSequence=[shared],
    )
    file.set_pixel_data(scan.pixels, "MONOCHROME2", 8)
    file.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert facts(tmp_path / "a.dcm", tmp_path) == (["left", None, "raster"], [62.5, 8, 3000])
    file.Modality = "CT"
    file.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    refused("oct", tmp_path / "a.dcm", tmp_path / "ct", saying="modality is CT")


def test_dicom_sectors_follow_the_patients_axes(tmp_path):
    from test_format_dicom import item, make, save

    pixels = phantom(tmp_path, "--size 128x240x13").pixels

    def sectors(stored, rightward, upward):
        places = [item(ImagePositionPatient=[0, 0, upward * z / 2]) for z in range(13)]
        dataset = make(
            np.ascontiguousarray(stored),
            Modality="OPT",
            ImageLaterality="R",
            NumberOfFrames=13,
            PixelSpacing=[0.008, 0.047],
            ImageOrientationPatient=[rightward, 0, 0, 0, 1, 0],
            PerFrameFunctionalGroupsSequence=[item(PlanePositionSequence=[place]) for place in places],
        )
        mivox("convert", save(tmp_path / "a.dcm", dataset), tmp_path / "a.nii")
        mivox("oct", tmp_path / "a.nii", tmp_path / "out")
        table = np.genfromtxt(tmp_path / "out" / "etdrs.csv", delimiter=",", names=True)
        return [table[sector][0] for sector in ["S2", "N2", "I2", "T2"]]

    wanted = sectors(pixels, 1, 1)
    assert wanted[1] > wanted[3] + 10  # the nerve fibres are thicker on the nasal side
    assert sectors(pixels[::-1], 1, -1) == pytest.approx(wanted, abs=0.5)
    assert sectors(pixels[:, :, ::-1], -1, 1) == pytest.approx(wanted, abs=1)
