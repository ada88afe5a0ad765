"""What all figures share: the style, the panels, curves, heat maps and saving."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from domainlens.reporting.fonts import use_legible_fonts
from domainlens.reporting.page import Block, figure_block

# Okabe and Ito's palette, safe for colour-blind readers; markers repeat the distinction.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
MARKERS = "osD^vPX*"
GREY = "#666666"
MAX_COLUMNS = 5
LEGEND: dict[str, Any] = {"loc": "outside upper center"}

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a label with dollar signs is text
        "font.size": 8.5,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.markersize": 3,
        "lines.linewidth": 1.3,
        "legend.frameon": False,
        "pdf.fonttype": 42,
    }
)


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


def style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def layer_style(layer: int, last: int) -> dict[str, Any]:
    return style(layer) | {"color": matplotlib.colormaps["viridis"](0.85 * layer / max(last, 1))}


def short(label: str, width: int = 26) -> str:
    return textwrap.fill(label, width, max_lines=2, placeholder="\u2026")


def panels(
    titles: Sequence[str],
    x: str,
    y: str,
    columns: int = MAX_COLUMNS,
    size: tuple[float, float] = (2.2, 2.2),
    share_y: bool = True,
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    extent = (max(5.5, size[0] * columns + 0.6), size[1] * rows + 0.9)
    figure = Figure(extent, layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for unused in axes[len(titles) :]:
        unused.remove()
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title("\n".join(map(short, title.split("\n"))))
    figure.supxlabel(x, size=9)
    figure.supylabel(y, size=9)
    return figure, axes[: len(titles)]


def curve(
    panel: Axes, rows: pd.DataFrame, x: str, y: str, band: bool = False, **look: Any
) -> pd.Series:
    """The mean of `y` at each `x` and, if asked, the mean of its intervals."""
    means = rows.groupby(x)[[y, "low", "high"] if band else [y]].mean()
    panel.plot(means.index, means[y], **look)
    if band:
        panel.fill_between(
            means.index, means["low"], means["high"], color=look["color"], alpha=0.15, lw=0
        )
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return means[y]


def heat_map(
    panel: Axes,
    values: pd.DataFrame,
    notes: Any = None,
    limits: tuple[float, float] = (0, 1),
    digits: int = 2,
) -> Any:
    """Each cell shows its value and, below, its note."""
    grid = values.to_numpy(float)
    colours = matplotlib.colormaps["viridis"].with_extremes(bad="#e6e6e6")
    image = panel.imshow(grid, cmap=colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    crowded = sum(len(str(column)) for column in values.columns) > 28
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if crowded else {}
    panel.set_xticks(range(grid.shape[1]), [short(str(c), 18) for c in values.columns], **slant)
    panel.set_yticks(range(grid.shape[0]), [short(str(i)) for i in values.index])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(grid):
        text = "\u2013" if np.isnan(value) else f"{value:.{digits}f}"
        if notes is not None and not pd.isna(note := notes[row, column]):
            text += f"\n{note}" if isinstance(note, str) else f"\n({note:.2f})"
        dark = value < limits[0] + 0.6 * (limits[1] - limits[0])
        panel.text(column, row, text, ha="center", va="center", size=7, color="w" if dark else "k")
    return image


def drawn(stem: Path, figure: Figure, title: str, caption: str, folded: bool = False) -> Block:
    """Add one legend for all panels, write the PNG and the PDF, and place the figure on a page."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        fitting = figure.get_figwidth() / (0.55 + 0.07 * max(map(len, entries)))
        figure.legend(entries.values(), entries, ncols=max(1, int(fitting)), **LEGEND)
    caption += use_legible_fonts(figure)
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(stem.with_suffix(".png"), dpi=150)
    figure.set_layout_engine("none")  # laying out takes longer than drawing, so do it once
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    return figure_block(title, caption, stem.with_suffix(".png"), folded)
