"""What every subcommand shares: help, flags, exit codes, and the streams."""

import re

import pytest
from support import ROOT, mivox, refused, run

COMMANDS = re.findall(r"^  ([a-z]+) ", mivox("--help").stdout, re.MULTILINE)


@pytest.fixture
def scan(tmp_path):
    mivox("phantom", "head", tmp_path / "head.nii", "--size", 8)
    return tmp_path / "head.nii"


def test_version_and_overview():
    assert re.fullmatch(r"mivox \d+\.\d+\.\d+\n", mivox("--version").stdout)
    bare = run()
    assert (bare.returncode, bare.stdout) == (2, "")
    assert bare.stderr == mivox("--help").stdout
    assert "not a medical device" in bare.stderr
    assert {"convert", "info", "view", "phantom"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_the_manual_has_the_command(command):
    text = mivox(command, "--help").stdout
    assert text.startswith(f"Usage: mivox {command}")
    assert f"mivox {command}" in text.split("Example:")[1]
    flags = re.findall(r"^  --(\S+)", text, re.MULTILINE)
    assert len(flags) == len(set(flags)), "one flag hides another"
    assert f"`mivox {command}" in "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ("covnert a b", "did you mean 'convert'?"),
        ("zzzzzzzz", "see mivox --help"),
        ("info", "too few arguments"),
        ("info a b", "unexpected argument 'b'"),
        ("info a --jsno", "did you mean --json?"),
        ("info a --json=1", "takes no value"),
        ("info a --threads", "needs a value"),
        ("info a --threads -1", "threads must be"),
    ],
)
def test_wrong_usage_exits_with_2(line, saying):
    refused(*line.split(), status=2, saying=saying)


def test_flags_go_anywhere_until_two_dashes(scan):
    expected = mivox("info", scan, "--spacing", "2x3x4").stdout
    assert "2 x 3 x 4 mm" in expected
    scan.rename(scan.parent / "--help")
    assert mivox("info", "--spacing=2x3x4", "--", "--help", cwd=scan.parent).stdout == expected


def test_a_missing_file_is_named(tmp_path):
    refused("info", tmp_path / "absent.nii", saying="absent.nii")


def test_a_full_standard_output_is_an_error(scan):
    with open("/dev/full", "w") as full:
        refused("info", scan, stdout=full, saying="standard output")
