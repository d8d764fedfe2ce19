"""Writes mivox/_operators.py from the library's descriptors. The build runs: make_operators.py LIBRARY OUT"""

import ctypes
import json
import keyword
import sys
import textwrap
from typing import Any

HEAD = '''\
"""One function for each operator. The build makes this file from the operators' descriptors."""

from __future__ import annotations

from typing import Any, Literal

from numpy.typing import ArrayLike

from ._library import Path
from ._options import Lengths
from ._pipeline import Voxels, apply
'''
TYPES = {
    "number": "float",
    "integer": "int",
    "flag": "bool",
    "level": "float | str",
    "lengths": "Lengths",
    "text": "str",
    "file": "Path",
}
WIDTH = 110


def python_name(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def literal(text: str) -> str:
    return text if text.replace(".", "").isdigit() else json.dumps(text)


def declaration(parameter: dict[str, Any]) -> str:
    name, kind, default = parameter["name"], parameter["kind"], parameter["default"]
    annotation = TYPES.get(kind, "Any")
    if name in ("labels", "sigmas") or (name, kind) in (("seed", "text"), ("size", "text")):
        annotation = "Any"
    if kind == "choice" and name != "type":  # which may also be a dtype
        annotation = f"Literal[{', '.join(map(literal, parameter['choices']))}]" + " | int" * (name == "axis")
    if parameter["required"]:
        return f"{python_name(name)}: {annotation}"
    if default is None:
        return f"{python_name(name)}: {annotation}{' | None' * (annotation != 'Any')} = None"
    return f"{python_name(name)}: {annotation} = {default == '1' if kind == 'flag' else literal(default)}"


def wrapped(text: str, first: str = "    ", rest: str = "    ") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def listed(items: list[str], first: str, rest: str) -> str:
    """Breaks lines between items only."""
    return wrapped(", ".join(item.replace(" ", "\0") for item in items), first, rest).replace("\0", " ")


def meaning(parameter: dict[str, Any]) -> str:
    notes = {
        "lengths": ' Voxels, or a length such as "1.5mm", or one for each axis of the array.',
        "operand": " It may be an array.",
        "kernel": " It may be an array.",
    }
    text = parameter["help"]
    note = " Or its dtype." if parameter["name"] == "type" else notes.get(parameter["kind"], "")
    note = " Numbers are millimetres, for all axes or for each." if parameter["name"] == "spacing" else note
    choices = f": {', '.join(parameter['choices'])}" if parameter["name"] == "type" else ""
    return f"{text[0].upper()}{text[1:]}{choices}.{note}"


def function(operator: dict[str, Any]) -> str:
    parameters = operator["parameters"]
    leading = [
        p for p in parameters if p["required"] or (operator["name"], p["name"]) == ("gaussian", "sigma")
    ]
    required = [declaration(p) for p in leading]
    optional = [declaration(p) for p in parameters if p not in leading]
    meanings = {python_name(p["name"]): meaning(p) for p in parameters}
    spacing = "input_spacing" if "spacing" in meanings else "spacing"
    optional.append(f"{spacing}: ArrayLike | None = None")
    meanings[spacing] = "The input's spacing, in millimetres along the array's axes."
    meanings["device"] = 'Such as "cpu" or "cuda"; by default what `configure` set.'
    # A parameter left at its default is not passed, since the library tells given values from defaults.
    passed = [
        f"{name}={name}"
        if p["default"] is None
        else f"{name}=_given({name}, {declaration(p).split(' = ')[1]})"
        for p in parameters
        for name in [python_name(p["name"])]
    ]
    call = [json.dumps(operator["name"]), "image", spacing, "device", *passed]
    call[-1] += ")"
    return "\n".join(
        [
            f"def {python_name(operator['name'])}(",
            listed(["image: Voxels", *required, "*", *optional, "device: str | None = None"], "    ", "    "),
            ") -> Voxels:",
            f'    """{operator["summary"]}.\n',
            wrapped(operator["details"]),
            "\n    Parameters\n    ----------",
            *(f"    {name}\n{wrapped(text, ' ' * 8, ' ' * 8)}" for name, text in meanings.items()),
            '    """',
            listed(call, "    return apply(", " " * 17),
        ]
    )


GIVEN = """\
def _given(value: Any, default: Any) -> Any:
    return None if type(value) is type(default) and value == default else value"""

if __name__ == "__main__":
    described = ctypes.c_char_p()
    ctypes.CDLL(sys.argv[1]).mivox_describe_operators(None, 1, ctypes.byref(described))
    operators = json.loads(described.value or b"")
    names = listed(sorted(f'"{python_name(operator["name"])}"' for operator in operators), "    ", "    ")
    with open(sys.argv[2], "w", encoding="utf-8") as file:
        print(f"{HEAD}\n__all__ = [\n{names}\n]", GIVEN, *map(function, operators), sep="\n\n\n", file=file)
