"""The figures of a series. Steps stand at equal distances, however far apart they are."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting.drawing import (
    COLOURS,
    GREY,
    WIDTH,
    colour_limits,
    curve,
    heat_map,
    heat_map_size,
    name_ticks,
    panels,
    short,
    style,
)
from domainlens.studies.series.measuring.result import SeriesComparison

AGAINST = {
    "first": "Against the first checkpoint",
    "final": "Against the final checkpoint",
    "previous": "Against the previous checkpoint",
}


def _by_step(found: SeriesComparison, grid: pd.DataFrame) -> pd.DataFrame:
    return grid.rename(columns=lambda step: found.step_name(step, ""))


def _stacked(grids: dict[str, pd.DataFrame]) -> tuple[Figure, list[Axes]]:
    height = heat_map_size(next(iter(grids.values())))[1]
    return panels(list(grids), "Step", "Layer", 1, (WIDTH - 0.6, height), share_y=False)


def steps(found: SeriesComparison, references: list[str]) -> Figure:
    grids = {}
    for reference in references:
        grid = _by_step(found, found.grid(reference))
        if reference != "previous":
            grid["floor"] = found.grid(reference, "floor_held_out").iloc[:, -1]
        grids[AGAINST[reference]] = grid
    figure, axes = _stacked(grids)
    # The floor may lie far below a fine-tuning's scores, whose differences must still show.
    limits = colour_limits(pd.concat([found.grid(reference) for reference in references]))
    for panel, grid in zip(axes, grids.values(), strict=True):
        image = heat_map(panel, grid, None, limits, digits=2 if limits[0] < 0.8 else 3)
        if "floor" in grid:
            panel.axvline(grid.shape[1] - 1.5, color="w", lw=4)
    label = f"{MEASURES[found.main_measure].label}, held out"
    figure.colorbar(image, ax=axes, label=label, fraction=0.03, pad=0.02)
    return figure


def geometry(found: SeriesComparison) -> Figure:
    whole = found.geometry[found.geometry["domain"].isna()]
    names = {"cosine": "Mean cosine between rows", "directions": "Directions that SVCCA keeps"}
    grids = {
        title: _by_step(
            found, whole.pivot(index="layer", columns="step", values=value).astype(float)
        )
        for value, title in names.items()
    }
    figure, axes = _stacked(grids)
    for panel, grid, digits in zip(axes, grids.values(), (2, 0), strict=True):
        image = heat_map(panel, grid, None, (0, max(1, grid.max(axis=None))), digits)
        figure.colorbar(image, ax=panel, fraction=0.03, pad=0.02)
    return figure


def losses(found: SeriesComparison) -> Figure:
    table = found.losses
    titles = ["Loss", "Divergence from the first"]
    figure, axes = panels(titles, "Step", "Nats per token", size=(3.3, 2.6), share_y=False)
    order = sorted(set(table["step"]))
    table = table.assign(place=table["step"].map(order.index))
    domains = table.groupby("domain", sort=False)
    for panel, value in zip(axes, ("loss", "divergence"), strict=True):
        for number, (domain, rows) in enumerate(domains):
            look = style(number) | {"label": f" {short(str(domain), 40)}"}
            if len(domains) >= len(COLOURS):  # more than colours can tell apart
                look = {"color": GREY, "lw": 0.6, "label": "each domain"}
            curve(panel, rows, "place", value, False, ["step", "domain"], **look)
        whole = table[table["domain"].isna()]
        curve(panel, whole, "place", value, keep=["step"], color="k", lw=2, label="all the text")
        name_ticks(panel.xaxis, [found.step_name(step, "") for step in order], room=22)
    return figure
