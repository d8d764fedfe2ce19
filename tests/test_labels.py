"""Steps on label maps, against a loop over the labels."""

import json

import numpy as np
import pytest
import support
from meshes import assert_watertight, read_stl
from scipy import ndimage as ndi
from skimage import measure
from support import python_package

mivox = python_package()

SHAPES = [(9, 21, 70), (40, 64), (5, 6, 33)]


def label_map(shape, seed=0, count=5, smooth=1.0, dtype="u1"):
    rng = np.random.default_rng(seed)
    scores = ndi.gaussian_filter(rng.standard_normal((count + 1, *shape)), (0, *[smooth] * len(shape)))
    return (scores.argmax(0) * (rng.random(shape) > 0.08)).astype(dtype)


def each(labels):
    return [(label, labels == label) for label in np.unique(labels) if label]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "factor", "reach"), [("u1", 1, 1), ("i2", -300, 2), ("f4", 70000, 3)])
def test_parts(shape, dtype, factor, reach, device):
    labels = label_map(shape, reach, dtype=dtype) * factor
    parts = measure.label(labels.astype(int), connectivity=min(reach, len(shape)))
    how = {"connectivity": (6, 18, 26)[reach - 1], "device": device}
    np.testing.assert_array_equal(mivox.label(labels, per_label=True, **how), parts)
    largest = [np.bincount(parts[mask]).argmax() for _, mask in each(labels)]
    found = mivox.largest(labels, per_label=True, **how)
    np.testing.assert_array_equal(found, labels * np.isin(parts, largest), strict=True)
    wanted = labels * (np.bincount(parts.ravel())[parts] >= 6)
    np.testing.assert_array_equal(mivox.remove_small(labels, 6, **how), wanted)


def test_remove_small_by_volume():
    labels = np.array([[[1, 1, 0, 2, 2, 2, 1]]], "u1")
    assert mivox.remove_small(labels, "0.003ml", spacing=(0.1, 5, 2)).ravel().tolist() == [
        0,
        0,
        0,
        2,
        2,
        2,
        0,
    ]
    with pytest.raises(mivox.DataError, match="no spacing"):
        mivox.remove_small(labels, "1ml")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("reach", [1, 3])
def test_fill_holes_of_each_label(shape, reach, device):
    labels = label_map(shape, count=3, smooth=2.5)
    structure = ndi.generate_binary_structure(len(shape), reach)
    holes = {label: ndi.binary_fill_holes(mask, structure) & (labels == 0) for label, mask in each(labels)}
    found = mivox.fill_holes(labels, per_label=True, connectivity=(6, 18, 26)[reach - 1], device=device)
    np.testing.assert_array_equal(found != labels, np.any(list(holes.values()), 0))
    assert all(hole[(found == label) & (labels == 0)].all() for label, hole in holes.items())


def test_the_innermost_label_fills_a_hole(device):
    rings = np.zeros((1, 1), "u1")
    for label in (7, 0, 2):
        rings = np.pad(rings, 1, constant_values=label)
    wanted = np.where(rings, rings, 2)
    wanted[3, 3] = 7
    np.testing.assert_array_equal(mivox.fill_holes(rings, per_label=True, device=device), wanted)


@pytest.mark.parametrize("border", ["nearest", "constant"])
@pytest.mark.parametrize(("dtype", "radius"), [("u1", 1), ("i2", 2), ("f4", 1.5)])
def test_open_and_close_each_label(dtype, radius, border, device):
    labels = label_map((11, 23, 40), count=6, smooth=2, dtype=dtype)
    ball = (np.square(np.mgrid[-2:3, -2:3, -2:3]).sum(0) <= radius**2).astype(bool)
    opened, closed = np.zeros_like(labels), labels.copy()
    for label, mask in each(labels):
        opened[ndi.grey_opening(mask, footprint=ball, mode=border)] = label
        closed[ndi.grey_closing(mask, footprint=ball, mode=border) & (closed == 0)] = label
    how = {"per_label": True, "border": border, "device": device}
    np.testing.assert_array_equal(mivox.open(labels, radius, **how), opened, strict=True)
    np.testing.assert_array_equal(mivox.close(labels, radius, **how), closed, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "f4", "f8"])
def test_select_and_relabel(dtype, device):
    labels = label_map(SHAPES[0], count=9, dtype=dtype)
    np.testing.assert_array_equal(
        mivox.select(labels, "1/4-6/5/9", device=device),
        labels * np.isin(labels, [1, 4, 5, 6, 9]),
        strict=True,
    )
    np.testing.assert_array_equal(
        mivox.select(labels, [2, 3], device=device), labels * np.isin(labels, [2, 3])
    )
    table = {1: 2, 2: 1, 3: 1, 4: 0, 5: 70000}
    for others in ("keep", "drop"):
        wanted = np.array([table.get(label, label * (others == "keep")) for label in range(10)])[
            labels.astype(int)
        ]
        np.testing.assert_array_equal(mivox.relabel(labels, table, others=others, device=device), wanted)


NAMES = {
    "csv": 'label,name\n1,liver\n2,"left kidney"\n',
    "excel": "\ufeffName;ID\r\nliver;1\r\nleft kidney;2\r\n",
    "bids": "index\tname\n1\tliver\n2\tleft kidney\n",
    "freesurfer": "#No. Label Name: R G B A\n\n0 Unknown 0 0 0 0\n"
    "1   liver  70 130 180 0\n2\tleft_kidney 245 245 245 0\n",
    "snap": '# ITK-SnAP\n    0  0 0 0  0 0 0 "Clear Label"\n'
    '    1  255 0 0  1 1 1 "liver"\n    2  0 255 0 0.5 1 1 "left kidney"\r\n',
}


def names_in(path, *flags):
    rows = support.mivox("measure", path, "--labels", path, *flags).stdout.splitlines()[1:]
    return {int(row.split(",")[0]): row.split(",")[-2].strip('"').replace("_", " ") for row in rows}


@pytest.fixture
def organs(tmp_path):
    mivox.write(mivox.Image(label_map((6, 12, 13), count=3), spacing=(1, 1, 1)), tmp_path / "organs.nii.gz")
    return tmp_path / "organs.nii.gz"


@pytest.mark.parametrize("kind", NAMES)
def test_names_from_a_table(kind, organs, tmp_path):
    (tmp_path / "names.txt").write_bytes(NAMES[kind].encode())
    assert names_in(organs, "--names", tmp_path / "names.txt") == {1: "liver", 2: "left kidney", 3: ""}
    support.mivox(
        "filter",
        organs,
        tmp_path / "one.nrrd",
        f"relabel:table={tmp_path}/names.txt",
        "select:labels=Liver/3",
        "largest:per-label=1",
    )
    assert names_in(tmp_path / "one.nrrd") == {1: "liver", 3: ""}


def test_names_follow_their_labels(organs, tmp_path):
    (tmp_path / "names.csv").write_text("label,name\n1,a\n2,b\n3,c\n")
    for table, wanted in [("1,5,\n2,3,", {3: "", 5: "a"}), ("1,2,\n2,1,\n3,3,d", {1: "b", 2: "a", 3: "d"})]:
        (tmp_path / "to.csv").write_text(f"from,to,name\n{table}\n")
        support.mivox(
            "filter", organs, "new.nii.gz", "relabel:table=names.csv", "relabel:table=to.csv", cwd=tmp_path
        )
        assert names_in(tmp_path / "new.nii.gz") == wanted


@pytest.mark.parametrize(
    ("table", "saying"),
    [
        ("from,to\n1,2\n1,3\n", "both 2 and 3"),
        ("from,to\n1,2.5\n", "line 2"),
        ("label,name\n1,a\n1,b\n", "both 'a' and 'b'"),
        ("1 a 0 0 0 0\n2 b\n", "line 2"),
    ],
)
def test_wrong_tables(table, saying, organs, tmp_path):
    (tmp_path / "to.csv").write_text(table)
    support.refused("filter", organs, "new.nii", "relabel:table=to.csv", cwd=tmp_path, saying=saying)


def test_a_surface_for_each_label(organs, tmp_path):
    (tmp_path / "names.csv").write_text("label,name\n1,../liver\n2,left kidney\n")
    printed = support.mivox(
        "surface", organs, "{name}.stl", "--names", "names.csv", "--json", cwd=tmp_path
    ).stdout
    assert sorted(path.name for path in tmp_path.glob("*.stl")) == [
        "3.stl",
        "___liver.stl",
        "left_kidney.stl",
    ]
    assert_watertight(read_stl(tmp_path / "left_kidney.stl")[1])
    meshes = mivox.surfaces(mivox.read(organs))
    assert list(json.loads(printed)) == ["1", "2", "3"] and list(meshes) == [1, 2, 3]
    assert meshes[2].volume == mivox.surface(mivox.read(organs), label=2).volume
