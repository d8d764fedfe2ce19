"""What cmake --install gives, used as a C programmer would."""

import os
import subprocess

import pytest
from support import BUILD, ROOT, mivox

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not (BUILD / "cmake_install.cmake").exists(), reason="needs the build folder"),
]

# Each example's arguments. It runs in a folder that holds head.nii.
EXAMPLES = {"filter": ["head.nii", "mask.nii", "threshold:low=600"], "register": ["head.nii", "clean.nii"]}


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_every_example_builds_with_cmake_and_runs(prefix, tmp_path):
    assert {path.stem for path in (ROOT / "examples").glob("*.c")} == set(EXAMPLES)
    output_of("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path)
    mivox("phantom", "head", "head.nii", "--size", 40, cwd=tmp_path)
    for name, arguments in EXAMPLES.items():
        output_of(tmp_path / name, *arguments, cwd=tmp_path)
    output_of(prefix / "bin" / "mivox", "filter", "head.nii", "same.nii", "threshold:low=600", cwd=tmp_path)
    assert (tmp_path / "mask.nii").read_bytes() == (tmp_path / "same.nii").read_bytes()


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-std=c++11", "-xc++"]], ids=["c", "c++"])
def test_pkg_config_serves_c_and_cpp(prefix, tmp_path, compiler):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = output_of("pkg-config", "--cflags", "--libs", "mivox", env=environment).split()
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of(*compiler, *strict, ROOT / "examples" / "filter.c", *flags, "-o", tmp_path / "filter")
    assert "[libmivox.so.1]" in output_of("readelf", "--dynamic", tmp_path / "filter")


def test_the_man_page_has_the_commands_and_their_flags(prefix):
    page = (prefix / "share" / "man" / "man1" / "mivox.1").read_text()
    assert ".SS mivox view IN OUT.png\n" in page
    assert ".TP\n\\fB\\-\\-overlay\\-style\\fR NAME\nlabels" in page
    assert ".TP\n\\fB\\-\\-json\\fR \nprint JSON" in page


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("phan", "phantom"),
        ("view a b --proj", "--projection"),
        ("filter a b --device cp", "cpu"),
        ("filter a b thresh", "threshold"),
        ("filter thresh", ""),
    ],
)
def test_completion(prefix, line, offered):
    script = (
        'source "$1/share/bash-completion/completions/mivox"; COMP_WORDS=("$1/bin/mivox" $2);'
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mivox; echo "${COMPREPLY[@]}"'
    )
    assert output_of("bash", "-c", script, "bash", prefix, line).strip() == offered
