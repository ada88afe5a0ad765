"""Estimates with their intervals, one below the other, each under its name in whole words."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from domainlens.reporting.drawing import COLOURS, GREY, WIDTH, record

LINE_LETTERS = 105
FIXED = ("fixed_effect", "fixed_low", "fixed_high")
# In inches.
LINE, MARK, AXIS = 0.15, 0.3, 0.55


def interval_figure(rows: pd.DataFrame) -> Figure:
    """`rows` has `panel` (the axis's name), `label`, `value`, `low` and `high`. It may have
    `seeds`, `bold`, a `bound` with the `side` of it to shade, and a second estimate in FIXED."""
    texts = rows["label"].map(lambda label: textwrap.fill(label, LINE_LETTERS))
    rows = rows.assign(text=texts, height=MARK + LINE * (1 + texts.str.count("\n")))
    groups = [group for _, group in rows.groupby("panel", sort=False)]
    heights = [group["height"].sum() for group in groups]
    legend = 0.3 * ("seeds" in rows)
    figure = Figure((WIDTH, sum(heights) + AXIS * len(groups) + legend), layout="constrained")
    axes = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for panel, group in zip(axes, groups, strict=True):
        _draw(panel, group)
        record(panel, group.drop(columns=["text", "height", "bold"], errors="ignore"))
    return figure


def _draw(panel: Axes, rows: pd.DataFrame) -> None:
    seeds = [value for values in rows.get("seeds", ()) for value in values]
    shown = rows.reindex(columns=["value", "low", "high", "bound", *FIXED]).to_numpy(float)
    low, high = (end([*shown.ravel(), *seeds]) for end in (np.nanmin, np.nanmax))
    margin = 0.05 * (high - low) or 0.01
    limits, bottom = (low - margin, high + margin), 0.0
    for row in rows.to_dict("records"):
        weight, y = "bold" if row.get("bold") else "normal", bottom + row["height"] - MARK / 2
        panel.text(limits[0], y - MARK / 2, row["text"], va="bottom", size=8, weight=weight)
        panel.hlines(y, *limits, color="#dddddd", lw=0.6, zorder=0)
        if "bound" in row:
            edges = y - MARK / 3, y + MARK / 3
            panel.vlines(row["bound"], *edges, color=GREY, lw=1)
            if side := row.get("side"):
                panel.fill_betweenx(edges, row["bound"], limits[side > 0], color="#d9ecf7", lw=0)
        panel.hlines(y, row["low"], row["high"], color=COLOURS[0], lw=2)
        label = "estimate" if "seeds" in row else None
        panel.plot(row["value"], y, "o", ms=6, color=COLOURS[0], label=label)
        if own := row.get("seeds"):
            panel.plot(own, [y] * len(own), "x", ms=5, color=COLOURS[1], label="one seed")
        fixed, *interval = (row.get(column, np.nan) for column in FIXED)
        if not np.isnan(fixed):
            panel.hlines(y + MARK / 4, *interval, color=COLOURS[2], lw=1.5)
            panel.plot(fixed, y + MARK / 4, "D", color=COLOURS[2], label="with fixed directions")
        bottom += row["height"]
    panel.set(xlim=limits, ylim=(bottom, 0), yticks=[], xlabel=rows["panel"].iloc[0])
    panel.spines["left"].set_visible(False)
