"""How results show in a notebook. Drawing changes none of matplotlib's settings."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from domainlens.similarity.arrays import Array

MOST_LABELLED_CELLS = 16  # a side; beyond that, numbers no longer fit in a heat map's cells

Interval = tuple[float, float] | None


def html_table(title: str, values: Mapping[str, Any]) -> str:
    """Values that are None are left out."""
    rows = (
        f"<tr><th>{escape(name)}</th><td>{escape(_text(value))}</td></tr>"
        for name, value in values.items()
        if value is not None
    )
    return f"<table><caption>{escape(title)}</caption>{''.join(rows)}</table>"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return (" to " if isinstance(value[0], float) else " and ").join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def axes(given: Any, size: tuple[float, float]) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1] if given is None else given


def plot_values(values: Mapping[str, tuple[float, Interval]], label: str, ax: Any) -> Any:
    """A dot for each value, with a bar for its interval."""
    ax = axes(ax, (5, 0.9 + 0.4 * len(values)))
    for place, (value, interval) in enumerate(values.values()):
        ax.plot(value, place, "o", color="C0")
        if interval:
            ax.hlines(place, *interval, color="C0")
    ax.set_yticks(range(len(values)), values)
    ax.set(xlabel=label, ylim=(len(values) - 0.5, -0.5))
    return ax


def plot_grid(scores: Array, label: str, ax: Any) -> Any:
    height, width = scores.shape
    ax = axes(ax, (min(2.5 + 0.4 * width, 9), min(1.5 + 0.35 * height, 7)))
    image = ax.imshow(scores, cmap="viridis", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=label)
    ax.set(xlabel="Layer of the second model", ylabel="Layer of the first model")
    ax.locator_params(integer=True, nbins=MOST_LABELLED_CELLS, min_n_ticks=1)
    if max(height, width) <= MOST_LABELLED_CELLS:
        for (row, column), score in np.ndenumerate(scores):
            colour = "white" if score < 0.6 else "black"
            text = "\u2013" if np.isnan(score) else f"{score:.2f}"
            ax.text(column, row, text, ha="center", va="center", size=7, color=colour)
    return ax
