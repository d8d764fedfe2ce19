"""The rules that keep the source in shape."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest
from support import BUILD, ROOT

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not (ROOT / "src").is_dir(), reason="needs the source"),
]

# An area may include its own headers and those of the areas listed. The applications may include any.
COMPUTING = {"core", "device", "engine", "ops"}
MAY_INCLUDE = {
    "core": set(),
    "io": {"core"},
    "render": {"core"},
    "phantom": {"core"},
    "device": {"core"},
    "engine": {"core", "device"},
    "ops": COMPUTING,
    "pipeline": COMPUTING | {"io"},
    "measure": COMPUTING | {"io", "pipeline", "surface"},
    "surface": COMPUTING | {"io"},
    "registration": COMPUTING | {"io", "render", "pipeline", "surface"},
}


def sources(folder):
    endings = {".c", ".h", ".inc", ".def", ".cl"}
    return [path for path in sorted((ROOT / folder).rglob("*")) if path.suffix in endings]


def includes(path):
    return re.findall(r'^\s*#\s*include\s+"([^"]+)"', path.read_text(), re.MULTILINE)


def test_includes_point_one_way():
    areas = {path.name for path in (ROOT / "src").iterdir()}
    wrong = []
    for path in sources("src"):
        area = path.relative_to(ROOT / "src").parts[0]
        allowed = MAY_INCLUDE.get(area, set(MAY_INCLUDE)) | {area}
        wrong += [
            f"{path}: {name}" for name in includes(path) if name.split("/")[0] in (areas | {".."}) - allowed
        ]
    assert not wrong


def test_no_application_needs_another():
    wrong = []
    for path in sources("src/apps"):
        own = "apps/" + path.relative_to(ROOT / "src/apps").parts[0] + "/"
        wrong += [f"{path}: {n}" for n in includes(path) if n.startswith("apps/") and not n.startswith(own)]
    assert not wrong


def test_no_two_folders_of_operators_need_each_other():
    needs = {}
    for path in sources("src/ops"):
        folder = path.parent.relative_to(ROOT / "src").as_posix()
        needs.setdefault(folder, set()).update(
            {name.rpartition("/")[0] for name in includes(path)} - {folder}
        )
    graphlib.TopologicalSorter(needs).prepare()  # raises CycleError, which names the folders


def test_only_the_gpu_array_libraries_may_be_missing():
    """scripts/setup installs every other module, so its absence must fail. A bundle has no mivox package."""
    text = "".join(path.read_text() for path in (ROOT / "tests").glob("*.py"))
    assert set(re.findall(r'importorskip\("(\w+)', text)) <= {"torch", "cupy", "mivox"}


def test_python_modules_import_one_way():
    needs = {}
    for path in (ROOT / "python" / "mivox").glob("*.py"):
        imports = [
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom) and n.level
        ]
        needs[path.stem] = {node.module or name.name for node in imports for name in node.names}
    graphlib.TopologicalSorter(needs).prepare()


def test_the_command_and_examples_see_only_the_public_headers():
    paths = sources("cli") + sources("examples") + sources("include")
    assert not [f"{path}: {name}" for path in paths for name in includes(path) if "src/" in name]


def test_files_stay_short():
    paths = sources("src") + sources("cli") + sources("include")
    assert not [path for path in paths if len(path.read_text().splitlines()) >= 500]


def test_exported_symbols_are_the_listed_ones():
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "libmivox.so"], text=True)
    exported = {line.split()[-1] for line in table.splitlines()}
    assert exported == set((ROOT / "tests" / "exports.txt").read_text().split())


def test_the_operator_page_is_current():
    """To renew it: python3 scripts/operator_page.py build/mivox > docs/operators.md"""
    made = subprocess.check_output(
        [sys.executable, ROOT / "scripts" / "operator_page.py", BUILD / "mivox"], text=True
    )
    assert (ROOT / "docs" / "operators.md").read_text() == made
