"""What mivox writes, as it and other programs read it back; and the sample files."""

import json
import resource

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from images import LPS, TYPES, assert_same, itk_affine, noise, oblique, read
from support import mivox, refused

ENDINGS = [".nii", ".NII.GZ", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".tif"]


def save_source(folder, voxels, affine):
    image = nibabel.Nifti2Image(voxels.T, LPS @ affine)
    image.header["pixdim"][4] = 2.5
    image.header["descrip"] = "Doe^Jane"
    nibabel.save(image, folder / "source.nii")
    return folder / "source.nii"


@pytest.mark.parametrize("ending", ENDINGS)
def test_values_and_geometry_survive(tmp_path, ending):
    for index, dtype in enumerate(TYPES):
        voxels, affine = noise([(3, 5, 7), (2, 3, 5, 7), (5, 7)][index % 3], dtype), oblique(index, index % 2)
        path = tmp_path / f"out é{index}{ending}"
        assert not mivox(
            "convert", save_source(tmp_path, voxels, affine), path, "--compression", index // 2
        ).stderr
        got = read(path)
        assert_same(got.voxels.squeeze(), voxels)
        columns = [0, 1, 3] if voxels.ndim == 2 else [0, 1, 2, 3]
        assert np.allclose(got.affine[:, columns], affine[:, columns], atol=1e-5)
        assert voxels.ndim < 4 or got.info["spacing"][3] == 2.5
        assert b"Doe" not in path.read_bytes()


@pytest.mark.parametrize("ending", [ending.lower() for ending in ENDINGS[:-1]])
@pytest.mark.parametrize("shape", [(3, 5, 7), (2, 3, 5, 7)])
@pytest.mark.parametrize("compression", [0, 1])
def test_simpleitk_reads_it(tmp_path, ending, shape, compression):
    voxels, affine, path = noise(shape, "i2"), oblique(mirrored=True), tmp_path / f"out{ending}"
    mivox("convert", save_source(tmp_path, voxels, affine), path, "--compression", compression)
    image = sitk.ReadImage(path)
    assert_same(sitk.GetArrayFromImage(image), voxels)
    assert np.allclose(itk_affine(image), affine, atol=1e-4)


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha", ".tif", ".png"])
def test_a_flat_picture_keeps_its_spacing_both_ways(tmp_path, ending):
    voxels, path = noise((5, 7), "u2"), tmp_path / f"out{ending}"
    np.save(tmp_path / "a.npy", voxels)
    mivox("convert", tmp_path / "a.npy", path, "--spacing", "0.25x0.5")
    image = sitk.ReadImage(path)
    assert_same(sitk.GetArrayFromImage(image), voxels)
    assert np.allclose(image.GetSpacing(), [0.25, 0.5])
    sitk.WriteImage(image, path, useCompression=True)
    got = read(path)
    assert_same(got.voxels, voxels)
    assert np.allclose(got.spacing[:2], [0.25, 0.5])


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha", ".tif", ".png"])
def test_unknown_spacing_stays_unknown(tmp_path, ending):
    np.save(tmp_path / "a.npy", np.ones((2, 3), "u1"))
    mivox("convert", tmp_path / "a.npy", tmp_path / f"out{ending}")
    assert not read(tmp_path / f"out{ending}").info["spacing_known"]


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha", ".tif"])
def test_shear_survives(tmp_path, ending):
    affine = np.eye(4)
    affine[1, 2] = 0.3
    result = mivox(
        "convert", save_source(tmp_path, np.ones((2, 3, 4), "u1"), affine), tmp_path / f"out{ending}"
    )
    assert np.allclose(read(tmp_path / f"out{ending}").affine, affine)
    assert ("shear" in result.stderr) == (ending == ".nii")


def test_what_a_format_cannot_hold(tmp_path):
    source = save_source(tmp_path, np.full((2, 3), 7, "f4"), oblique())
    assert "spacing, position and orientation" in mivox("convert", source, tmp_path / "a.npy").stderr
    assert "position and orientation" in mivox("convert", source, tmp_path / "a.png").stderr
    assert_same(read(tmp_path / "a.png").voxels, np.full((2, 3), 7, "u2"))
    refused(
        "convert",
        save_source(tmp_path, np.full((2, 3), -1, "i2"), oblique()),
        tmp_path / "a.png",
        saying="not -1",
    )
    refused(
        "convert",
        save_source(tmp_path, np.ones((2, 2, 3), "u1"), oblique()),
        tmp_path / "a.png",
        saying="one slice",
    )


@pytest.mark.parametrize("ending", [".nii.gz", ".mhd"])
def test_the_input_may_be_the_output(tmp_path, ending):
    voxels, path = noise((3, 5, 7), "i2"), tmp_path / f"out{ending}"
    mivox("convert", save_source(tmp_path, voxels, oblique()), path)
    mivox("convert", path, path)
    assert_same(read(path).voxels, voxels)


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha", ".tif", ".png", ".npy"])
@pytest.mark.parametrize("compression", [0, 1])
def test_a_cut_off_file_is_refused(tmp_path, ending, compression):
    np.save(tmp_path / "a.npy", noise((20, 30), "u2"))
    path = tmp_path / f"out{ending}"
    mivox("convert", tmp_path / "a.npy", path, "--compression", compression)
    content = path.read_bytes()
    for length in [9, 100, len(content) // 2, len(content) - 1]:
        path.write_bytes(content[:length])
        refused("info", path, saying=path.name)


def test_real_files(test_data):
    for entry in json.loads((test_data / "formats" / "expected.json").read_text()):
        path = test_data / "formats" / entry["path"]
        if entry["expect"] == "refusal":
            refused("info", path, saying=path.name)
            continue
        result = mivox("info", path, "--json")
        info = json.loads(result.stdout)
        assert (info["size"] + [1])[: len(entry["size"])] == entry["size"], path
        assert bool(result.stderr) == (entry["expect"] == "warning"), path
        for name in ["min", "max", "mean"]:
            assert info[name] == pytest.approx(entry[name], rel=1e-6, abs=1e-6), path
        if "origin_lps" not in entry.get("unchecked", []):
            assert np.allclose(info["origin"], entry["origin_lps"], atol=1e-3), path
            assert np.allclose(np.ravel(info["direction"]), entry["direction_lps"], atol=1e-3), path
            assert np.allclose(info["spacing"][:2], entry["spacing_mm"][:2], atol=1e-4), path


@pytest.mark.unsanitized
@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha", ".mhd", ".tif"])
def test_a_large_cut_off_file_is_refused_before_it_is_inflated(tmp_path, ending):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))

    with open(tmp_path / "zeros", "wb") as file:
        file.truncate(1 << 27)
    path = tmp_path / f"out{ending}"
    mivox("convert", tmp_path / "zeros", path, "--size", "512x512x512", "--type", "u8", "--compression", 1)
    data = tmp_path / "out.zraw" if ending == ".mhd" else path
    data.write_bytes(data.read_bytes()[:-20])
    refused("info", path, preexec_fn=limit_memory, saying="cut off")


@pytest.mark.parametrize(("first", "second"), [("a.mhd", "a.nhdr"), ("a.nhdr", "a.mhd")])
def test_a_header_does_not_take_the_data_file_of_another(tmp_path, first, second):
    np.save(tmp_path / "source.npy", np.arange(24, dtype="i2").reshape(2, 3, 4))
    for _ in range(2):
        mivox("convert", tmp_path / "source.npy", tmp_path / first)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    refused("filter", tmp_path / first, tmp_path / second, "cast:type=f32", saying=["a.raw", first])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
