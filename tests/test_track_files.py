"""The airways and poses that tracking reads."""

import base64
import struct
import zlib

import numpy as np
import pytest
import SimpleITK as sitk
from procedures import errors, positions, save_table, simulate, table, track
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from support import mivox, refused

RADIUS = "MaximumInscribedSphereRadius"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("case"), "--seconds", 1, "--generations", 3, "--seed", 7)


@pytest.fixture(scope="module")
def expected(case):
    return track(case / "out", case / "centreline.csv", case / "poses.csv", particles=64).tips


def assert_same_track(folder, case, expected, poses, *flags):
    tips = track(folder / "out", case / "centreline.csv", poses, *flags, particles=64).tips
    np.testing.assert_allclose(tips, expected, atol=0.02)


def columns(case, names):
    rows = table(case / "poses.csv")
    return np.column_stack([rows[name] for name in names.split()])


def matrices(case):
    rows = columns(case, "x y z qx qy qz qw")
    result = np.tile(np.eye(4), (len(rows), 1, 1))
    result[:, :3, :3], result[:, :3, 3] = Rotation.from_quat(rows[:, 3:]).as_matrix(), rows[:, :3]
    return result


def test_ndi_columns_with_markers_and_two_tools(tmp_path, case, expected):
    names = [
        "Frame",
        "Time [sec]",
        "State",
        "Q0",
        "Qx",
        "Qy",
        "Qz",
        "Tx",
        "Ty",
        "Tz",
        "Error",
        "Markers",
        "State",
        "Tx",
        "Ty",
        "Tz",
    ]
    marker, other = [1, "OK", 9, 9, 9], ["Too Few Markers", 1, 0, 0, 0, 0, -120, 190, 0]
    rows = [
        [2, "a", 0, row[0], *other, *marker, "b", 0, row[0], "OK", *row[1:], 0.1, *marker]
        for row in columns(case, "time qw qx qy qz x y z")
    ]
    poses = save_table(tmp_path / "ndi.csv", ["Tools", "Port 1: ref", *names, "Port 2: scope", *names], rows)
    for tool in [2, "Scope"]:
        assert_same_track(tmp_path, case, expected, poses, "--tool", tool)
    arguments = ["track", tmp_path / "refused", "--airway", case / "centreline.csv", "--poses", poses]
    for flags in [[], ["--tool", 3], ["--tool", "Port"]]:
        refused(*arguments, *flags, saying=["--tool", "2 (Port 2: scope)"])
    refused(*arguments, "--tool", "ref", saying="no valid pose")


def test_a_table_without_times_needs_a_rate(tmp_path, case, expected):
    names = "qw qx qy qz x y z"
    poses = save_table(tmp_path / "poses.csv", names.split(), columns(case, names))
    assert_same_track(tmp_path, case, expected, poses, "--rate", 40)
    arguments = ["track", tmp_path / "refused", "--airway", case / "centreline.csv", "--poses", poses]
    refused(*arguments, saying="--rate")
    refused(*arguments, "--rate", 40, "--tool", 1, saying="no tools")


@pytest.mark.parametrize("streamed", [False, True])
def test_with_a_rate_a_row_of_empty_cells_takes_its_turn(tmp_path, case, streamed):
    lines = ["x,y,z", *(",".join(map(str, row)) for row in columns(case, "x y z")[:8])]
    lines[4] = lines[5] = ",,"
    text = "\n".join(lines) + "\n\n"
    (tmp_path / "poses.csv").write_text(text)
    poses = "-" if streamed else tmp_path / "poses.csv"
    track(tmp_path, case / "centreline.csv", poses, "--rate", 40, particles=16, input=text)
    np.testing.assert_allclose(table(tmp_path / "track.csv")["time"], np.arange(8) / 40)


@pytest.mark.parametrize(
    ("stray", "saying"), [("s,cm,cm,cm", "units"), ("[ms],[mm],[mm],[mm]", "units"), ("```", "line 2")]
)
def test_a_stray_row_is_not_taken_for_a_dropout(tmp_path, case, stray, saying):
    poses = tmp_path / "poses.csv"
    poses.write_text(f"time,x,y,z\n{stray}\n0,1,2,3\n1,1,2,3\n")
    refused("track", tmp_path / "out", "--airway", case / "centreline.csv", "--poses", poses, saying=saying)


def test_inputs_are_not_replaced(tmp_path, case):
    for name, source in [("track.csv", "poses.csv"), ("branches.csv", "centreline.csv")]:
        (tmp_path / name).write_text((case / source).read_text())
        files = {
            "poses.csv": case / "poses.csv",
            "centreline.csv": case / "centreline.csv",
            source: tmp_path / name,
        }
        refused(
            "track", tmp_path, "--airway", files["centreline.csv"], "--poses", files["poses.csv"], saying=name
        )
        assert (tmp_path / name).read_text() == (case / source).read_text()


@pytest.mark.parametrize(
    ("endings", "flags"),
    [([""], []), (["_scope"], []), (["_Tool0", "_Tool1"], ["--tool", 2]), (["_s2", "_s"], ["--tool", "s"])],
)
def test_mitk_columns(tmp_path, case, expected, endings, flags):
    fields = ["TimeStamp", "Valid", "X", "Y", "Z", "QX", "QY", "QZ", "QR"]
    names, others = [name + ending for ending in endings for name in fields], [1] * 9 * (len(endings) - 1)
    rows = [[*others, 1000 * row[0], 1, *row[1:], ""] for row in columns(case, "time x y z qx qy qz qw")]
    assert_same_track(
        tmp_path, case, expected, save_table(tmp_path / "mitk.csv", [*names, ""], rows, ";"), *flags
    )


def save_sequence(path, times, tools):
    lines = ["ObjectType = Image", "NDims = 3", f"DimSize = 0 0 {len(times)}"]
    for frame, time in enumerate(times):
        for name, places in tools.items():
            start = f"Seq_Frame{frame:04}_{name}Transform"
            lines += [f"{start} = {' '.join(map(str, places[frame].flat))}", f"{start}Status = OK"]
        lines.append(f"Seq_Frame{frame:04}_Timestamp = {time}")
    path.write_text("\r\n".join([*lines, "ElementDataFile = LOCAL", ""]))
    return path


def test_a_plus_sequence_with_a_moving_reference_and_a_matrix(tmp_path, case, expected):
    places = matrices(case)
    to_ct, reference = np.eye(4), np.tile(np.eye(4), (len(places), 1, 1))
    to_ct[:3, :3], to_ct[:3, 3] = Rotation.from_rotvec([0.3, -1, 2]).as_matrix(), [100, -50, 900]
    reference[:, :3, :3] = Rotation.random(len(places), random_state=1).as_matrix()
    tools = {"ProbeToTracker": reference, "ScopeToTracker": reference @ np.linalg.inv(to_ct) @ places}
    poses = save_sequence(tmp_path / "plus.igs.mha", columns(case, "time")[:, 0], tools)
    np.savetxt(tmp_path / "matrix.txt", to_ct)
    flags = ["--reference", "Probe", "--matrix", tmp_path / "matrix.txt"]
    assert_same_track(tmp_path, case, expected, poses, "--tool", "Scope", *flags)
    arguments = ["track", tmp_path / "refused", "--airway", case / "centreline.csv", "--poses", poses]
    refused(*arguments, saying=["--tool", "ProbeToTracker, ScopeToTracker"])
    np.savetxt(tmp_path / "matrix.txt", to_ct.T)
    refused(*arguments, "--tool", "Scope", *flags, saying="transposed")


def test_a_plus_reference_must_lead_into_the_tools_frame(tmp_path, case):
    for tool, saying in [("ScopeToProbe", "leave out --reference"), ("ScopeToCamera", "different frames")]:
        tools = dict.fromkeys(["ProbeToTracker", tool], matrices(case))
        poses = save_sequence(tmp_path / "plus.mha", columns(case, "time")[:, 0], tools)
        flags = (
            "--airway",
            case / "centreline.csv",
            "--poses",
            poses,
            "--tool",
            "Scope",
            "--reference",
            "Probe",
        )
        refused("track", tmp_path / "out", *flags, saying=saying)


def test_real_plus_recordings_give_a_row_a_frame(tmp_path, test_data):
    recordings = sorted(test_data.glob("track/recordings/*.mha"))
    assert recordings
    for recording in recordings:
        lines = recording.read_text(errors="replace").splitlines()
        tool = "Probe" if any("ProbeToTracker" in line for line in lines[:60]) else "Stylus"
        times = [float(line.split("=")[1]) for line in lines if "_Timestamp =" in line]
        first = next(line for line in lines if f"{tool}ToTrackerTransform =" in line)
        start = np.array(first.split("=")[1].split(), float)[[3, 7, 11]]
        tube = [[i, i - 1, *np.add(start, [0, 0, 20 - i]), 8] for i in range(40)]
        airway = save_table(tmp_path / "tube.csv", ["id", "parent", "x", "y", "z", "radius"], tube)
        tips = track(tmp_path, airway, recording, "--tool", tool, particles=16).tips
        np.testing.assert_allclose(table(tmp_path / "track.csv")["time"], times)
        assert np.linalg.norm(tips[0] - start) < 6


def test_ras_files(tmp_path, case, expected):
    tree, rows = table(case / "centreline.csv"), table(case / "poses.csv")
    turn = Rotation.from_rotvec([0, 0, np.pi]) * Rotation.from_quat(columns(case, "qx qy qz qw"))
    rows["qx"], rows["qy"], rows["qz"], rows["qw"] = turn.as_quat().T
    for flipped in [tree, rows]:
        flipped["x"] *= -1
        flipped["y"] *= -1
    files = [save_table(tmp_path / f"{i}.csv", t.dtype.names, t.tolist()) for i, t in enumerate([tree, rows])]
    np.testing.assert_allclose(
        track(tmp_path, *files, "--space", "ras", particles=64).tips, expected, atol=0.02
    )


def vmtk_lines(case):
    """Points, radii and each line's length: a whole line from the root to every end."""
    tree = table(case / "centreline.csv")
    parents, lines = tree["parent"].astype(int), []
    for node in sorted(set(range(len(tree))) - set(parents)):
        lines.append([node])
        while parents[lines[-1][0]] >= 0:
            lines[-1].insert(0, parents[lines[-1][0]])
    order = np.concatenate(lines)
    return positions(case / "centreline.csv")[order], tree["radius"][order], [len(line) for line in lines]


def legacy_vtk(points, radii, lengths, binary):
    def data(values, kind):
        values = np.asarray(values).astype(kind)
        return (values.tobytes() if binary else " ".join(map(str, values.flat)).encode()) + b"\n"

    ends = np.cumsum(lengths)
    cells = np.concatenate([[n, *range(end - n, end)] for n, end in zip(lengths, ends, strict=True)])
    head = f"# vtk DataFile Version 4.2\nlines\n{'BINARY' if binary else 'ASCII'}\nDATASET POLYDATA\n"
    return b"".join(
        [
            f"{head}POINTS {len(points)} float\n".encode() + data(points, ">f4"),
            f"LINES {len(lengths)} {len(cells)}\n".encode() + data(cells, ">i4"),
            f"POINT_DATA {len(radii)}\nFIELD FieldData 1\n{RADIUS} 1 {len(radii)} double\n".encode(),
            data(radii, ">f8"),
        ]
    )


def xml_vtk(points, radii, lengths, form, space=None):
    appended = bytearray()

    def array(name, values, kind):
        raw = np.asarray(values).astype(kind.lower()).tobytes()
        packed = zlib.compress(raw)
        text = {
            "raw": b"",
            "ascii": " ".join(map(str, np.ravel(values))).encode(),
            "binary": base64.b64encode(struct.pack("<I", len(raw)) + raw),
            "zlib": base64.b64encode(struct.pack("<4I", 1, len(raw), len(raw), len(packed)))
            + base64.b64encode(packed),
        }[form].decode()
        encoding = form.replace("zlib", "binary")
        if form == "raw":
            offset = len(appended)
            appended.extend(struct.pack("<I", len(raw)) + raw)
            return f'<DataArray type="{kind}" Name="{name}" format="appended" offset="{offset}"/>'
        return f'<DataArray type="{kind}" Name="{name}" format="{encoding}">{text}</DataArray>'

    compressor = ' compressor="vtkZLibDataCompressor"' * (form == "zlib")
    stated = array("SPACE", list(f"{space}\0".encode()), "UInt8") if space else ""
    stated = stated.replace("DataArray", "Array").replace("UInt8", "String")
    start = (
        f'<VTKFile type="PolyData" byte_order="LittleEndian"{compressor}><PolyData>'
        f"<FieldData>{stated}</FieldData><!-- <Piece> --><Piece>"
        f"<PointData>{array(RADIUS, radii, 'Float64')}</PointData>"
        f"<Points>{array('Points', points, 'Float32')}</Points>"
        f"<Lines>{array('connectivity', np.arange(len(radii)), 'Int64')}"
        f"{array('offsets', np.cumsum(lengths), 'Int64')}</Lines></Piece></PolyData>"
    ).encode()
    tail = b'<AppendedData encoding="raw">\n_' + appended + b"\n</AppendedData>" if appended else b""
    return start + tail + b"</VTKFile>"


POLYDATA = [
    (legacy_vtk, False),
    (legacy_vtk, True),
    (xml_vtk, "ascii"),
    (xml_vtk, "binary"),
    (xml_vtk, "zlib"),
    (xml_vtk, "raw"),
]


def assert_same_tree(found, case, within, radius_within):
    tree, truth = table(found), table(case / "centreline.csv")
    apart, nearest = KDTree(positions(case / "centreline.csv")).query(positions(found))
    assert apart.mean() < within and np.abs(tree["radius"] - truth["radius"][nearest]).mean() < radius_within
    assert tree["branch"].max() == truth["branch"].max() and nearest[0] < 12


@pytest.mark.parametrize(("write", "form"), POLYDATA)
def test_overlapping_vtk_lines_become_one_tree(tmp_path, case, write, form):
    content = write(*vmtk_lines(case), form)
    (tmp_path / "lines").write_bytes(content)
    track(tmp_path, tmp_path / "lines", case / "poses.csv", particles=16)
    assert_same_tree(tmp_path / "branches.csv", case, 0.01, 0.01)
    for share in [0.1, 0.5, 0.9]:
        (tmp_path / "lines").write_bytes(content[: int(share * len(content))])
        refused(
            "track", tmp_path, "--airway", tmp_path / "lines", "--poses", case / "poses.csv", saying="lines"
        )


@pytest.mark.parametrize("form", ["ascii", "binary", "zlib", "raw"])
def test_a_vtp_files_space_array_is_obeyed(tmp_path, case, form):
    points, radii, lengths = vmtk_lines(case)
    (tmp_path / "lines.vtp").write_bytes(xml_vtk(points * [-1, -1, 1], radii, lengths, form, "RAS"))
    track(tmp_path, tmp_path / "lines.vtp", case / "poses.csv", particles=16)
    assert_same_tree(tmp_path / "branches.csv", case, 0.01, 0.01)


@pytest.mark.parametrize("stated", ["LPS", "RAS"])
@pytest.mark.parametrize("space", ["lps", "ras"])
def test_a_vtk_file_that_names_its_space_is_believed(tmp_path, case, stated, space):
    points, radii, lengths = vmtk_lines(case)
    content = legacy_vtk(points * ([-1, -1, 1] if stated == "RAS" else 1), radii, lengths, False)
    (tmp_path / "lines.vtk").write_bytes(content.replace(b"lines", f"Slicer. SPACE={stated}".encode(), 1))
    rows = columns(case, "time x y z") * ([1, -1, -1, 1] if space == "ras" else 1)
    poses = save_table(tmp_path / "poses.csv", ["time", "x", "y", "z"], rows, ",")
    track(tmp_path, tmp_path / "lines.vtk", poses, "--space", space, particles=16)
    assert_same_tree(tmp_path / "branches.csv", case, 0.01, 0.01)


@pytest.mark.parametrize("spacing", [(0.8, 0.8, 0.8), (0.7, 0.7, 1.5)])
def test_a_mask_gives_its_centreline(tmp_path, case, spacing):
    points, radii = positions(case / "centreline.csv"), table(case / "centreline.csv")["radius"]
    origin = points.min(axis=0) - 12
    size = ((points.max(axis=0) + 12 - origin) / spacing).astype(int)
    mask = np.zeros(size[::-1], np.uint8)
    for point, radius in zip(points - origin, radii, strict=True):
        low, high = (((point + side * radius) / spacing).astype(int) for side in [-1, 1])
        box = tuple(slice(low[axis], high[axis] + 2) for axis in [2, 1, 0])
        gaps = [index * spacing[2 - axis] - point[2 - axis] for axis, index in enumerate(np.ogrid[box])]
        mask[box] |= sum(gap**2 for gap in gaps) <= radius**2
    image = sitk.GetImageFromArray(mask)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    sitk.WriteImage(sitk.DICOMOrient(image, "RIA"), tmp_path / "mask.nrrd")
    track(tmp_path, tmp_path / "mask.nrrd", case / "poses.csv", particles=16)
    assert_same_tree(tmp_path / "branches.csv", case, 0.7, 0.5)


@pytest.mark.unsanitized
def test_from_a_chest_ct_to_tracking(tmp_path, test_data):
    chest, body, airway = (tmp_path / f"{name}.nii" for name in ["chest", "body", "airway"])
    mivox(
        "filter", test_data / "formats/volumes/chest_ct.nii.gz", chest, "reorient:to=LPS crop:start=0x0x60mm"
    )
    mivox("filter", chest, body, "threshold:low=-890 fill-holes:slices=1")
    mivox("filter", chest, airway, f"threshold:high=-890 mask:with={body} largest fill-holes")
    case = test_data / "track/chest_1"
    given, extracted = (
        errors(track(tmp_path, tree, case / "poses.csv", particles=1024).tips, case).mean()
        for tree in [case / "centreline.csv", airway]
    )
    assert extracted < given + 0.5


@pytest.mark.parametrize(
    ("rows", "saying"),
    [
        ("0,-1,0,0,0,5\n1,7,0,0,9,5", ["line 3", "id 7"]),
        ("0,-1,0,0,0,5\n1,-1,0,0,9,5", ["line 3", "one tree"]),
        ("0,-1,0,0,0,5\n0,0,0,0,9,5", "same id"),
        ("0,-1,0,0,0,5\n# a comment\n1,0,0,0,9,5\n#REF!,1,0,0,19,5", ["line 5", "#REF!"]),
        ("0,-1,0,0,0,5\n1,2,0,0,9,5\n2,1,0,0,19,5", "loops"),
        ("0,-1,0,0,0,5\n1,0,0,0,9,-2", ["line 3", "radius"]),
        ("0,-1,0,0,0,0.005\n1,0,0,0,0.09,0.005", "millimetres"),
    ],
)
def test_a_bad_centreline_is_named(tmp_path, case, rows, saying):
    (tmp_path / "tree.csv").write_text(f"id,parent,x,y,z,radius\n{rows}\n")
    refused(
        "track", tmp_path, "--airway", tmp_path / "tree.csv", "--poses", case / "poses.csv", saying=saying
    )


def test_an_empty_mask_and_a_whole_scan_are_refused(tmp_path, case):
    for value, saying in [(0, "empty"), (1, "threshold")]:
        np.save(tmp_path / "mask.npy", np.full((110, 110, 110), value, np.uint8))
        mivox("convert", tmp_path / "mask.npy", tmp_path / "mask.nii", "--spacing", "1x1x1")
        for name, cause in [("mask.nii", saying), ("mask.npy", "no spacing")]:
            refused(
                "track", tmp_path, "--airway", tmp_path / name, "--poses", case / "poses.csv", saying=cause
            )
