"""What all figures share: the style, the panels, curves, heat maps and saving."""

import textwrap
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from domainlens.reporting.blocks import Block, figure_block
from domainlens.reporting.fonts import use_legible_fonts

# Okabe and Ito's palette, safe for colour-blind readers; markers repeat the distinction.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
MARKERS = "osD^vPX*"
GREY = "#666666"
MAX_COLUMNS = 3
# In inches. A figure up to a fifth wider is legible in a window of 800 pixels.
WIDTH = 7.2
MOST_NUMBERED_COLUMNS, MOST_TICKS = 16, 24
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

# What each figure shows, which the page offers as its data.
_plotted = WeakKeyDictionary[Any, list[pd.DataFrame]]()


def record(panel: Axes, rows: pd.DataFrame) -> None:
    title = " ".join(panel.get_title().split())
    _plotted.setdefault(panel.figure, []).append(rows.assign(panel=title) if title else rows)


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


def style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def layer_style(layer: int, last: int) -> dict[str, Any]:
    return style(layer) | {"color": matplotlib.colormaps["viridis"](0.85 * layer / max(last, 1))}


def short(label: str, width: int = 26, lines: int = 3) -> str:
    """A label that does not fit loses its middle, since its end often tells it from the others."""
    if len(label) > (room := width * lines - 4 * (lines - 1)):
        label = f"{label[: room // 2]}\u2026{label[len(label) - room // 2 + 1 :]}"
    return textwrap.fill(label, width)


def panels(
    titles: Sequence[str],
    x: str,
    y: str,
    columns: int = MAX_COLUMNS,
    size: tuple[float, float] = (2.3, 2.1),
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
        panel.set_title("\n".join(short(line, int(12 * size[0])) for line in title.split("\n")))
    figure.supxlabel(x, size=9)
    figure.supylabel(y, size=9)
    return figure, axes[: len(titles)]


def curve(
    panel: Axes,
    rows: pd.DataFrame,
    x: str,
    y: str,
    band: bool = False,
    keep: Sequence[str] = (),
    **look: Any,
) -> pd.Series:
    """The mean of `y` at each `x` and, if asked, the mean of its intervals. The columns in `keep`
    name the points in the figure's data."""
    means = rows.groupby(x)[[y, "low", "high"] if band else [y]].mean()
    panel.plot(means.index, means[y], **look)
    if band:
        panel.fill_between(
            means.index, means["low"], means["high"], color=look["color"], alpha=0.15, lw=0
        )
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    named = means.rename(columns={y: "value"})
    if keep:
        named = rows.groupby(x)[list(keep)].first().join(named)
    record(panel, named.reset_index().assign(line=look.get("label", "").strip().lstrip("_")))
    return means[y]


def name_ticks(axis: Axis, names: Sequence[str], room: int) -> None:
    """Names at 0, 1, 2 and so on. They slant if they take more than `room` letters."""
    places = range(len(names) - 1, -1, len(names) // -MOST_TICKS)[::-1]
    shown = [names[place] for place in places]
    crowded = len(shown) * max(map(len, shown)) > room
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    letters = 30 if len(shown) > 6 else 18
    texts = [short(name, letters, 1 if len(shown) > 6 else 3) for name in shown]
    axis.set_ticks(list(places), texts, **(slant if crowded else {}))


def colour_limits(values: pd.DataFrame) -> tuple[float, float]:
    """The range of the scores, but wide enough that slight differences do not look large."""
    if values.isna().all(axis=None):
        return 0, 1
    high = min(1.0, values.max(axis=None) + 0.01)
    return min(values.min(axis=None), high - 0.05), high


def heat_map_size(values: pd.DataFrame) -> tuple[float, float]:
    return min(WIDTH - 0.6, 1.5 + 0.42 * values.shape[1]), min(9, 0.55 + 0.21 * len(values))


def heat_map(
    panel: Axes,
    values: pd.DataFrame,
    notes: Any = None,
    limits: tuple[float, float] = (0, 1),
    digits: int = 2,
) -> Any:
    """Each cell shows its value and, below, its note, if there is room."""
    grid = values.to_numpy(float)
    colours = matplotlib.colormaps["viridis"].with_extremes(bad="#e6e6e6")
    image = panel.imshow(grid, cmap=colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    inches = panel.get_position().width * panel.figure.bbox.width / panel.figure.dpi
    name_ticks(panel.xaxis, list(map(str, values.columns)), room=int(12 * inches))
    lines = 1 if len(grid) > 7 else 3
    panel.set_yticks(range(len(grid)), [short(str(name), 30, lines) for name in values.index])
    cells = values.rename_axis(index="row", columns="column").stack().rename("value").reset_index()
    record(panel, cells if notes is None else cells.assign(note=notes.ravel()))
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    for (row, column), value in (
        np.ndenumerate(grid) if grid.shape[1] <= MOST_NUMBERED_COLUMNS else ()
    ):
        text = "\u2013" if np.isnan(value) else f"{value:.{digits}f}"
        if notes is not None and not pd.isna(note := notes[row, column]):
            text += f"\n{note}" if isinstance(note, str) else f"\n({note:.2f})"
        dark = value < limits[0] + 0.6 * (limits[1] - limits[0])
        panel.text(
            column, row, text, ha="center", va="center", size=7.5, color="w" if dark else "k"
        )
    return image


def drawn(stem: Path, figure: Figure, title: str, caption: str, folded: bool = False) -> Block:
    """Add one legend for all panels, write the PNG and the PDF, and place the figure on a page."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        fitting = figure.get_figwidth() / (
            0.55 + 0.07 * max(len(line) for e in entries for line in e.split("\n"))
        )
        figure.legend(entries.values(), entries, ncols=max(1, int(fitting)), **LEGEND)
    caption += use_legible_fonts(figure)
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture := BytesIO(), format="tiff", dpi=150)
    # A palette makes the page a third of the size.
    palette = Image.open(picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    palette.save(stem.with_suffix(".png"))
    figure.set_layout_engine("none")  # laying out takes longer than drawing, so do it once
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    data = pd.concat(_plotted.pop(figure, [pd.DataFrame()]), ignore_index=True)
    inches = figure.get_figwidth()
    return figure_block(title, caption, stem.with_suffix(".png"), inches, data, folded)
