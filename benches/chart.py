#!/usr/bin/env python3
"""Draw the training step's ratios in docs/benchmarks.md as docs/speed.svg. Needs matplotlib."""

from itertools import dropwhile, takewhile
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
# Mid-tones, which show on light and dark pages alike.
INK = "#787f87"
SERIES = {"with dropout": "#2f81f7", "without dropout": "#d9822b"}
STYLE = {
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "the same ids in each run",
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}


def read_ratios(page: str) -> dict[str, list[float]]:
    """Each graph and model of the first table under "Training step", with a ratio a series."""
    lines = page.split("## Training step\n")[1].splitlines()
    table = takewhile(bool, dropwhile(lambda line: not line.startswith("|"), lines))
    header, _rule, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table)
    columns = [place for place, name in enumerate(header) if name == "Ratio"]
    if len(columns) != len(SERIES):
        raise SystemExit(f"the table needs {len(SERIES)} columns called Ratio")
    return {f"{row[0]}, {row[1].split()[0]}": [float(row[c]) for c in columns] for row in rows}


def draw(ratios: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(7, 0.8 + 0.42 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    series = dict(zip(SERIES, zip(*ratios.values(), strict=True), strict=True))
    bars = axes.grouped_bar(
        series,
        tick_labels=list(ratios),
        colors=list(SERIES.values()),
        group_spacing=0.5,
        orientation="horizontal",
    )
    for container in bars.bar_containers:
        axes.bar_label(container, fmt="%.1f", padding=3, fontsize=9)
    axes.axvline(1, color=INK, linestyle=":")
    axes.invert_yaxis()
    axes.set_xlabel("times as fast as the fastest of PyG and DGL (dotted), for a training step")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    return figure


if __name__ == "__main__":
    with mpl.rc_context(STYLE):
        chart = draw(read_ratios((DOCS / "benchmarks.md").read_text(encoding="utf-8")))
        chart.savefig(DOCS / "speed.svg", transparent=True, metadata={"Date": None})
