"""Prints docs/operators.md, from the descriptors of the mivox command that is its argument."""

import json
import subprocess
import sys
from typing import Any

INTRODUCTION = """\
# Operators

<!-- Made by scripts/operator_page.py from the operators' descriptors. -->

A step is `name:key=value,key=value`. A file's name may hold spaces and commas, or stand in quotes.

- **Lengths.** `2` is voxels. `1.5mm` and `20um` are converted along each axis by the spacing. `2x2x0` and
  `1x1x2.5mm` give x, y and z. Zero leaves an axis alone, and a 2D image ignores z. A box's radius in
  millimetres is rounded to the nearest voxel. Millimetres are refused if the image holds no spacing.
- **Borders** are SciPy's, also where a window is larger than the image. `border` is `nearest` (the default),
  `reflect`, `mirror`, or `constant` with a `value` (0 by default).
- **Types.** Every operator takes all eight. u8, i16, u16 and f32 are the fastest.
- **NaN** spreads through linear filters, and ranks above infinity. In a mask it is outside.
- **A 4D series** is filtered volume by volume, except by `volumes` and `over-time`.
- **Labels, masks and properties** are kept as far as they stay true: see [What an image holds](meaning.md).
- **Further outputs** are given on request: `mivox filter --outputs`, `Pipeline.with_outputs` in Python.
- **Two images** must lie on [the same lattice](segmentations.md#a-second-image): flipped,
  permuted or cropped will do.
- **Limits.** A radius is at most 4096 voxels, and a sigma 1024. A median's window or a kernel has at most
  2^21 voxels. A pipeline has at most 256 steps.
"""


def row(parameter: dict[str, Any]) -> str:
    choices = ": " + ", ".join(f"`{name}`" for name in parameter["choices"]) if "choices" in parameter else ""
    default = (
        "required" if parameter["required"] else f"`{parameter['default']}`" if parameter["default"] else ""
    )
    return f"| `{parameter['name']}` | {parameter['help']}{choices} | {default} |"


def section(operator: dict[str, Any]) -> str:
    has_border = any(parameter["name"] == "border" for parameter in operator["parameters"])
    own = [p for p in operator["parameters"] if not (has_border and p["name"] in ("border", "value"))]
    notes = " Takes a `border`." * has_border + " It cannot be cut into slabs." * (not operator["slabs"])
    details = operator["details"].replace("*", r"\*").replace("<", r"\<")
    lines = [
        f"## {operator['name']}",
        "",
        f"{operator['summary']}: `{operator['example']}`",
        "",
        details + notes,
    ]
    if own:
        lines += ["", "| Parameter | Meaning | Default |", "|---|---|---|", *map(row, own)]
    for output in operator["outputs"]:
        lines += ["", f"Further output `{output['name']}`: {output['help']}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    operators = json.loads(subprocess.check_output([sys.argv[1], "ops", "--json"]))
    print("\n".join([INTRODUCTION, *map(section, operators)]), end="")
