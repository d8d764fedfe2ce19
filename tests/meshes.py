"""Reading the meshes that mivox writes, and judging them."""

import re

import numpy as np


def read_stl(path):
    """Vertices, welded where they are equal, triangles and their normals."""
    content = path.read_bytes()
    facets = np.frombuffer(
        content, [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")], offset=84
    )
    assert len(facets) == int.from_bytes(content[80:84], "little") and not content.startswith(b"solid")
    vertices, corners = np.unique(facets["corners"].reshape(-1, 3), axis=0, return_inverse=True)
    return vertices, corners.reshape(-1, 3), facets["normal"]


def read_ply(path):
    """A row of properties for each vertex, and triangles."""
    header, _, body = path.read_bytes().partition(b"end_header\n")
    count, width = int(re.search(rb"element vertex (\d+)", header)[1]), header.count(b"property float")
    faces = np.frombuffer(body[4 * count * width :], [("count", "u1"), ("corners", "<i4", 3)])
    assert (faces["count"] == 3).all() and len(faces) == int(re.search(rb"element face (\d+)", header)[1])
    return np.frombuffer(body, "<f4", count * width).reshape(count, width), faces["corners"]


def read_vtk(path):
    """As read_ply."""
    content, arrays = path.read_bytes(), []
    count = int(re.search(rb"POINTS (\d+) float\n", content)[1])
    for heading, width in [(b" float\n", 3), (b"NORMALS normals float\n", 3), (b"LOOKUP_TABLE default\n", 1)]:
        if heading in content:
            arrays.append(
                np.frombuffer(content, ">f4", count * width, content.index(heading) + len(heading)).reshape(
                    -1, width
                )
            )
    polygons = re.search(rb"\nPOLYGONS \d+ (\d+)\n", content)
    return np.hstack(arrays), np.frombuffer(content, ">i4", int(polygons[1]), polygons.end()).reshape(-1, 4)[
        :, 1:
    ]


def assert_watertight(triangles):
    """Every edge is used once in each direction."""
    starts, ends = triangles.astype(np.int64).ravel(), np.roll(triangles, -1, 1).astype(np.int64).ravel()
    forwards = np.sort(starts << 32 | ends)
    assert len(forwards) and (np.diff(forwards) > 0).all() and (starts != ends).all()
    assert np.array_equal(forwards, np.sort(ends << 32 | starts))
