"""The domain study's figures. `labels` maps each domain's key to the name that people read."""

from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from domainlens.analysis.judging.verdicts import LEARNED_SHARE, has_learned
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting.drawing import (
    GREY,
    MAX_COLUMNS,
    colour_limits,
    curve,
    heat_map,
    layer_style,
    panels,
    record,
    style,
    where,
)
from domainlens.studies.domains.report.names import COMPARISONS

UNTRAINED: dict[str, Any] = {"color": GREY, "linestyle": "--", "label": COMPARISONS["untrained"]}

Labels = dict[str, str]


def _finished(scores: pd.DataFrame, comparison: str) -> pd.DataFrame:
    return where(scores, comparison=comparison, epoch="0" if comparison == "untrained" else "best")


def dynamics(svcca: pd.DataFrame, losses: pd.DataFrame, labels: Labels) -> Figure:
    figure, axes = panels(list(labels.values()), "Epoch", "SVCCA, mixed against control")
    last = svcca["layer"].max()
    for panel, domain in zip(axes, labels, strict=True):
        rows = where(svcca, domain=domain, subset="all")
        trained = rows.query("comparison == 'control' and epoch != 'best'").astype({"epoch": int})
        for layer, scores in trained.groupby("layer"):
            curve(
                panel, scores, "epoch", "score", label=f"layer {layer}", **layer_style(layer, last)
            )
        for layer in (0, last):
            level = where(rows, comparison="untrained", layer=layer)["score"].mean()
            colour = layer_style(layer, last)["color"]
            panel.axhline(level, color=colour, ls="--", lw=1, label=f"untrained, layer {layer}")
        panel.axhline(trained["chance"].max(), color=GREY, ls=":", lw=1, label="chance")
        both = losses[losses["model"].isin(["mixed", f"control_{domain}"])]
        learned = has_learned(both, "masked_loss").groupby(both["epoch"]).all()
        until = learned.idxmax() if learned.any() else learned.index.max()
        panel.axvspan(0, until, color="#eeeeee", lw=0, zorder=0, label="not yet learned")
        panel.set_ylim(0, 1.03)
    return figure


def _by_layer(figure: Figure, groups: list[pd.DataFrame]) -> Figure:
    for panel, rows in zip(figure.axes, groups, strict=True):
        for number, comparison in enumerate(list(COMPARISONS)[:-2]):
            if len(found := _finished(rows, comparison)):
                curve(
                    panel,
                    found,
                    "layer",
                    "held_out",
                    True,
                    label=COMPARISONS[comparison],
                    **style(number),
                )
        curve(panel, _finished(rows, "untrained"), "layer", "held_out", True, **UNTRAINED)
    return figure


def controls(svcca: pd.DataFrame, labels: Labels) -> Figure:
    figure, _ = panels(list(labels.values()), "Layer", "Held-out SVCCA")
    return _by_layer(figure, [where(svcca, domain=domain, subset="all") for domain in labels])


def measures(scores: pd.DataFrame) -> Figure:
    present = [name for name in MEASURES if name in set(_finished(scores, "control")["measure"])]
    figure, _ = panels([MEASURES[name].label for name in present], "Layer", "Held-out score")
    return _by_layer(figure, [where(scores, measure=name, subset="all") for name in present])


def heat_maps(
    svcca: pd.DataFrame, labels: Labels, capacities: list[str], sizes: list[str]
) -> Figure:
    """The first layer above the last, for up to three domains in a band."""
    layers, keys = (0, svcca["layer"].max()), list(labels)
    columns = min(MAX_COLUMNS, len(keys))
    bands = [
        [*keys[start : start + columns], *[""] * columns][:columns]
        for start in range(0, len(keys), columns)
    ]
    places = [(domain, layer) for band in bands for layer, domain in product(layers, band)]
    titles = [f"{labels.get(domain, '')}\nlayer {layer}" for domain, layer in places]
    size = (max(2.2, 0.48 * (len(sizes) + 1)), 0.95 + 0.4 * len(capacities))
    shown = pd.concat([_finished(svcca, name) for name in ("control", "untrained")])
    limits = colour_limits(shown[["held_out"]][shown["layer"].isin(layers)])
    figure, axes = panels(titles, "Data size", "Capacity", columns, size)
    for panel, (domain, layer) in zip(axes, places, strict=True):
        if not domain:
            panel.remove()
            continue
        rows = where(svcca, domain=domain, layer=layer)
        both = pd.concat(
            [_finished(rows, "control"), _finished(rows, "untrained").assign(data="untrained")]
        )
        means = both.groupby(["capacity", "data"])[["score", "held_out"]].mean()
        score, held_out = (
            means[value].unstack().reindex(index=capacities, columns=[*sizes, "untrained"])
            for value in ("score", "held_out")
        )
        image = heat_map(panel, held_out, score.to_numpy(), limits)
        panel.axvline(len(sizes) - 0.5, color="w", lw=3)
    figure.colorbar(
        image, ax=figure.axes, fraction=0.02, aspect=30, pad=0.01, label="Held-out SVCCA"
    )
    return figure


def overlaps(table: pd.DataFrame, labels: Labels, capacities: list[str]) -> Figure:
    places = list(product(("neighbours", "predictions"), labels))
    titles = [f"{labels[domain]}\n{quantity}" for quantity, domain in places]
    figure, axes = panels(
        titles, "Capacity", "Overlap of the top five", min(MAX_COLUMNS, len(labels))
    )
    table = table.assign(rank=table["capacity"].map(capacities.index))
    for panel, (quantity, domain) in zip(axes, places, strict=True):
        rows = where(table, quantity=quantity, domain=domain)
        for number, subset in enumerate(("general", "specific")):
            trained = where(rows, comparison="control", subset=subset)
            curve(
                panel,
                trained,
                "rank",
                "value",
                True,
                ["capacity"],
                label=f"{subset} words",
                **style(number),
            )
        curve(panel, where(rows, comparison="untrained"), "rank", "value", **UNTRAINED)
        panel.set_xticks(range(len(capacities)), capacities)
        panel.set_xlim(-0.3, len(capacities) - 0.7)
    return figure


def pca(points: pd.DataFrame, areas: pd.DataFrame) -> Figure:
    """A panel for each model, in components that both share."""
    places = list(product(sorted(points["layer"].unique()), ("mixed", "control")))
    titles = [f"{model} model, layer {layer}" for layer, model in places]
    figure, axes = panels(titles, "First component", "Second component", 2, (3.0, 2.2), False)
    for panel, (layer, model) in zip(axes, places, strict=True):
        for number, subset in enumerate(("general", "specific")):
            rows = where(points, layer=layer, model=model, subset=subset)
            label = f"{subset} words"
            panel.scatter(rows["x"], rows["y"], 10, lw=0, alpha=0.7, label=label, **style(number))
            record(panel, rows[["subset", "x", "y"]])
        if pd.notna(area := where(areas, layer=layer, model=model)["value"].mean()):
            panel.set_xlabel(f"AUC {area:.2f}")
        panel.set(xticks=[], yticks=[])
    return figure


def losses(table: pd.DataFrame, capacities: list[str], sizes: list[str]) -> Figure:
    """One line for each model and seed."""
    places = list(product(capacities, sizes))
    columns = min(MAX_COLUMNS, len(sizes))
    titles = [", ".join(place) for place in places]
    figure, axes = panels(titles, "Epoch", "Share of the gap closed", columns, (2.5, 1.9))
    gap = table["unigram_loss"] - table["count_loss"]
    table = table.assign(closed=(table["unigram_loss"] - table["masked_loss"]) / gap)
    for panel, (capacity, data) in zip(axes, places, strict=True):
        rows = where(table[table["epoch"] > 0], capacity=capacity, data=data)
        for (model, _), one in rows.groupby(["model", "seed"]):
            mixed = model in ("mixed", "other_seed")
            label, colour = (
                "on all domains" if mixed else "on one domain",
                style(int(not mixed))["color"],
            )
            curve(
                panel,
                one,
                "epoch",
                "closed",
                keep=["model", "seed"],
                label=label,
                lw=0.8,
                color=colour,
            )
        panel.axhline(1, color=GREY, ls="--", lw=1, label="bigram counts")
        panel.axhline(LEARNED_SHARE, color=GREY, ls=":", lw=1, label="enough for a verdict")
    return figure
