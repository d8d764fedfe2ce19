#!/usr/bin/env python3
"""Draws docs/speed.png and docs/radius.png from the tables in docs/performance.md. It needs Matplotlib."""

from pathlib import Path

from matplotlib import pyplot, ticker

DOCS = Path(__file__).resolve().parent.parent / "docs"


def tables(heading: str) -> list[list[list[str]]]:
    """The tables of one section, as rows of cells, header first."""
    section = (DOCS / "performance.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = [block.splitlines() for block in section.split("\n\n") if block.startswith("|")]
    return [
        [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines if "---" not in line]
        for lines in blocks
    ]


def draw_speed() -> None:
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 4.2), sharey=True, layout="constrained")
    titles = ["H200: times as fast as CuPy", "Two Xeon cores: as SciPy or SimpleITK"]
    for panel, title, table in zip(panels, titles, tables("Beside CuPy, SciPy and SimpleITK"), strict=True):
        names, ratios = [f"{row[0]}, {row[1]}" for row in table[1:]], [float(row[4]) for row in table[1:]]
        panel.bar_label(
            panel.barh(names, ratios, color="#1b5fbf", label="The filter alone"), fmt="%.0f", padding=3
        )
        from_python = [float(row[3].split(",")[0]) / float(row[5]) for row in table[1:]]
        if panel is panels[0]:
            panel.barh(names, from_python, 0.35, color="#a9c8f5", label="Called from Python")
        panel.set(xscale="log", xlim=(1, 3 * max(ratios)), title=title)
        panel.xaxis.set_major_formatter("{x:g}")
    panels[0].invert_yaxis()
    panels[0].legend(loc="upper right", frameon=False)
    figure.savefig(DOCS / "speed.png")


def draw_radius() -> None:
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    titles = ["H200, 512x512x160", "Two cores, 256x256x160"]
    for panel, title, (header, *rows) in zip(panels, titles, tables("Radius and sigma"), strict=True):
        for row in rows:
            points = [(int(n), float(ms)) for n, ms in zip(header[2:], row[2:], strict=True) if ms]
            panel.loglog(*zip(*points, strict=True), "o-", markersize=3, label=f"{row[0]}, {row[1]}")
        panel.set(title=title, xlabel="N", ylabel="ms")
        panel.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
        panel.xaxis.set_minor_locator(ticker.NullLocator())
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(DOCS / "radius.png")


if __name__ == "__main__":
    pyplot.rcParams.update({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False})
    draw_speed()
    draw_radius()
