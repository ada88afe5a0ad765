"""A study's main scores in several versions: before and after, or against the parameter."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from domainlens.reporting.blocks import Block
from domainlens.reporting.drawing import (
    COLOURS,
    GREY,
    curve,
    drawn,
    name_ticks,
    panels,
    record,
    short,
    style,
    where,
)
from domainlens.settings import flatten
from domainlens.studies import known_studies
from domainlens.tracking.diff import Version
from domainlens.tracking.run_names import differing

SIDE_BY_SIDE = (3.3, 2.7)


class Headlines:
    def __init__(self, study: str, versions: list[Version]) -> None:
        self.tracking, self.versions = known_studies()[study].tracking, versions
        self.results = [version.studies[study] for version in versions]
        self.params = [flatten(results.json("runs")["params"]) for results in self.results]
        self.varied = differing(self.params)
        self.table = self._means() if self.tracking.headline else pd.DataFrame()

    def _means(self) -> pd.DataFrame:
        """Over the cells that all versions have, so that a new cell moves no mean."""
        assert self.tracking.headline
        tables = (self.tracking.final_scores(results.table("scores")) for results in self.results)
        rows = pd.concat(map(self.tracking.headline, tables), keys=range(len(self.results)))
        rows = rows.rename_axis(["version", None]).reset_index("version").dropna(subset="held_out")
        cells = rows.groupby(["panel", "line", *self.tracking.cell_labels])["version"]
        if (shared := cells.transform("nunique") == len(self.results)).any():
            rows = rows[shared.to_numpy()]
        means = rows.groupby(["panel", "line", "version"])[["held_out", "low", "high"]].mean()
        return means.reset_index()

    def sentences(self, version: int) -> Iterator[str]:
        if self.table.empty:
            return
        means = self.table.groupby(["panel", "version"])["held_out"].mean()
        moves = [
            f"from {means[panel, 0]:.3f} to {means[panel, version]:.3f} in the {panel}"
            for panel in self.table["panel"].unique()
            if (panel, 0) in means and (panel, version) in means
        ]
        if moves:
            yield f"The mean score of {self.tracking.headline_label} went {' and '.join(moves)}."

    def blocks(self, folder: Path) -> list[Block]:
        if self.table.empty:
            return []
        caption = (
            f"Held-out SVCCA of {self.tracking.headline_label}, with 95% intervals. Each point is "
            "the mean over the cells and seeds that all versions have."
        )
        if len(self.versions) == 2:
            blocks = [
                drawn(folder / "change", self._before_and_after(), "Before and after", caption)
            ]
        else:
            title = (
                f"The result against {self.varied[0] if len(self.varied) == 1 else 'the version'}"
            )
            blocks = [drawn(folder / "sweep", self._sweep(), title, caption)]
        if "step" in self.results[0].table("losses"):
            caption = (
                "On all the text. The score is the last layer's, against its first checkpoint."
            )
            blocks.append(drawn(folder / "steps", self._by_step(), "Step by step", caption))
        return blocks

    def _before_and_after(self) -> Figure:
        lines, titles = list(self.table["line"].unique()), list(self.table["panel"].unique())
        figure, axes = panels(titles, "Held-out SVCCA", "", size=(3.3, 0.5 + 0.42 * len(lines)))
        for panel, title in zip(axes, titles, strict=True):
            for number, version in enumerate(self.versions):
                rows = where(self.table, panel=title, version=number)
                places = rows["line"].map(lines.index) + 0.3 * number - 0.15
                label = f"{('before', 'after')[number]}: {short(version.name, 40)}"
                panel.hlines(places, rows["low"], rows["high"], color=COLOURS[number])
                panel.plot(rows["held_out"], places, ls="", ms=5, label=label, **style(number))
                record(panel, rows.assign(version=version.name))
            panel.set_yticks(range(len(lines)), [short(line, 24, 2) for line in lines])
            panel.set_ylim(len(lines) - 0.5, -0.5)
        return figure

    def _sweep(self) -> Figure:
        """Values stand at equal distances, in their order if they are numbers."""
        values: list[Any] = [version.name for version in self.versions]
        if len(self.varied) == 1:
            values = [params.get(self.varied[0]) for params in self.params]
        numeric = all(type(value) in (int, float) for value in values)
        order = np.argsort(values, kind="stable").tolist() if numeric else list(range(len(values)))
        axis, titles = (
            self.varied[0] if len(self.varied) == 1 else "Version",
            self.table["panel"].unique(),
        )
        figure, axes = panels(titles, axis, "Held-out SVCCA", size=SIDE_BY_SIDE, share_y=False)
        versions = self.table["version"]
        table = self.table.assign(place=versions.map(order.index))
        table[axis] = versions.map(lambda number: str(values[number]))
        for panel, title in zip(axes, titles, strict=True):
            lines = where(table, panel=title).groupby("line")
            for number, (line, rows) in enumerate(lines):
                look = style(number) | {"label": f" {short(str(line), 40)}"}
                if len(lines) > len(COLOURS):
                    look = {"color": GREY, "marker": "o", "lw": 0.7, "label": f"_{line}"}
                curve(panel, rows, "place", "held_out", len(lines) <= len(COLOURS), [axis], **look)
            name_ticks(panel.xaxis, [str(values[number]) for number in order], room=36)
        return figure

    def _by_step(self) -> Figure:
        titles = ["Loss, in nats", "Held-out SVCCA"]
        figure, axes = panels(titles, "Step", "", size=SIDE_BY_SIDE, share_y=False)
        tables = [results.table("scores") for results in self.results]
        steps = sorted({step for table in tables for step in table["step"]})
        for number, (version, table) in enumerate(zip(self.versions, tables, strict=True)):
            rows = where(table, reference="first", domain="", measure="svcca")
            rows = where(
                rows.assign(place=rows["step"].map(steps.index)), layer=rows["layer"].max()
            )
            for panel, value in zip(axes, ("loss", "held_out"), strict=True):
                look = style(number) | {"label": f" {short(version.name, 40)}"}
                curve(panel, rows, "place", value, False, ["step"], **look)
                name_ticks(panel.xaxis, [f"{step:,}" for step in steps], room=22)
        return figure
