"""The structure study's figures. `labels` maps each task's key to the name that people read."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from domainlens.reporting.drawing import GREY, curve, layer_style, panels, short, style, where

WIDE = (2.4, 2.6)
VIEWS = {
    "In-sample, as in the paper": ("svcca", "score"),
    "Held out by article": ("svcca", "held_out"),
    "Held out, fixed directions": ("svcca_fixed", "held_out"),
}

Labels = dict[str, str]


def losses(table: pd.DataFrame) -> Figure:
    figure, (panel,) = panels([""], "Epoch", "Validation loss", size=(5.5, 2.6))
    table = table[table["epoch"] > 0]
    for number, (model, label) in enumerate(
        (("lm", "language model"), ("other_seed", "a second language model"))
    ):
        curve(panel, where(table, model=model), "epoch", "val_loss", label=label, **style(number))
    own = where(table, model="lm")
    curve(panel, own, "epoch", "unigram_loss", color=GREY, ls="--", label="unigram model")
    curve(panel, own, "epoch", "count_loss", color=GREY, ls="-.", label="bigram counts")
    first = where(own, seed=own["seed"].iloc[0])
    for epoch in first["epoch"][first["learning_rate"].diff(-1) > 0]:
        panel.axvline(epoch, color=style(0)["color"], ls=":", lw=1, label="learning rate cut")
    return figure


def _in_each_view(axes: list[Axes], rows: pd.DataFrame, peak: bool = False, **look: Any) -> None:
    solid = "linestyle" not in look
    for panel, (measure, value) in zip(axes, VIEWS.values(), strict=True):
        means = curve(
            panel,
            where(rows, measure=measure),
            "epoch",
            value,
            solid and value == "held_out",
            **look,
        )
        if peak and means.notna().any():
            panel.plot(means.idxmax(), means.max(), "o", ms=8, mfc="none", color=look["color"])


def _views(svcca: pd.DataFrame, layers: list[int], names: list[str]) -> tuple[Figure, list[Axes]]:
    """A panel for each view, with the untrained baseline and chance."""
    figure, axes = panels(list(VIEWS), "Epoch", "SVCCA", size=WIDE)
    for layer in layers:
        colour = layer_style(layer, len(names) - 1)["color"] if len(layers) > 1 else GREY
        label = f"untrained, {names[layer]}" if len(layers) > 1 else "untrained tagger"
        untrained = where(svcca, comparison="untrained", layer=layer)
        _in_each_view(axes, untrained, color=colour, linestyle="--", lw=1, label=label)
    axes[0].plot(
        where(untrained, measure="svcca").groupby("epoch")["chance"].mean(),
        color="k",
        ls="-.",
        lw=0.6,
        label="chance",
    )
    return figure, axes


def by_layer(svcca: pd.DataFrame, comparison: str, names: list[str]) -> Figure:
    figure, axes = _views(svcca, list(range(len(names))), names)
    groups = where(svcca, comparison=comparison).groupby(["layer", "layer_b"])
    for number, ((a, b), rows) in enumerate(groups):
        if a == b:
            _in_each_view(axes, rows, label=names[a], **layer_style(a, len(names) - 1))
        else:
            _in_each_view(axes, rows, label=f"{names[a]} and {names[b]}", **style(number))
    return figure


def by_task(svcca: pd.DataFrame, layer: int, labels: Labels, names: list[str]) -> Figure:
    figure, axes = _views(svcca, [layer], names)
    for number, task in enumerate(labels):
        rows, look = where(svcca, layer=layer, task=task), style(number)
        real = where(rows, comparison="tagger")
        _in_each_view(axes, real, layer == len(names) - 1, label=f" {short(labels[task])}", **look)
        _in_each_view(
            axes,
            where(rows, comparison="shuffled"),
            color=look["color"],
            linestyle=":",
            label=f"_{labels[task]}, shuffled",
        )
    axes[0].plot([], [], color="k", ls=":", label="shuffled labels")
    return figure


def probes(table: pd.DataFrame, baselines: pd.Series, labels: Labels, names: list[str]) -> Figure:
    figure, axes = panels(list(labels.values()), "Epoch", "Probe accuracy", share_y=False)
    for panel, task in zip(axes, labels, strict=True):
        for layer, name in enumerate(names):
            rows = where(table, task=task, layer=layer)
            curve(
                panel,
                rows,
                "epoch",
                "value",
                True,
                label=name,
                **layer_style(layer, len(names) - 1),
            )
        panel.axhline(baselines[task], color=GREY, ls="--", lw=1, label="most frequent tag")
    return figure
