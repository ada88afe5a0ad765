"""The page for two pretrained models."""

from pathlib import Path
from typing import TYPE_CHECKING

from domainlens.analysis.judging.tidy import write_table
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting.drawing import GREY, curve, drawn, heat_map, panels, short, style, where
from domainlens.reporting.page import Block, Section, table_block, write_page

if TYPE_CHECKING:
    import pandas as pd

    from domainlens.analysis.two_models import ModelComparison

VALUES = {
    "score": "in-sample",
    "held_out": "held out by document",
    "held_out_words": "by word type",
}


def write_models_page(found: "ModelComparison", a: str, b: str, folder: Path) -> Path:
    measures = found.scores["measure"].unique()
    figure, axes = panels([MEASURES[name].label for name in measures], f"Layer of {a}", "Score")
    for panel, measure in zip(axes, measures, strict=True):
        rows = where(found.scores, measure=measure)
        for number, (value, label) in enumerate(VALUES.items()):
            curve(panel, rows, "layer", value, value == "held_out", label=label, **style(number))
        curve(panel, rows, "layer", "chance", color=GREY, ls=":", label="chance")
    caption = (
        "Each layer against the other model's at the same relative depth. What falls away when "
        "word types are held out comes from reading the same words, not from shared structure."
    )
    blocks = [drawn(folder / "layers", figure, "Layer by layer", caption)]

    if len(found.matrix):
        blocks.append(_every_layer(found.matrix, a, b, folder))
    if len(found.domains):
        figure, axes = panels(["SVCCA", "CKA"], f"Layer of {a}", "Held-out score", size=(3.6, 2.6))
        for panel, measure in zip(axes, ("svcca", "cka"), strict=True):
            by_domain = where(found.domains, measure=measure).groupby("domain")
            for number, (domain, rows) in enumerate(by_domain):
                curve(
                    panel,
                    rows,
                    "layer",
                    "held_out",
                    True,
                    label=f" {short(str(domain))}",
                    **style(number),
                )
        caption = (
            "With 95% bands over documents. A domain with less text has a lower held-out SVCCA."
        )
        blocks.append(drawn(folder / "domains", figure, "By domain", caption))
        write_table(found.domains, folder / "domains.csv")
    blocks.append(table_block("All scores", "Also in scores.csv.", found.scores, folded=True))
    write_table(found.scores, folder / "scores.csv")
    write_page(
        folder / "index.html", "Two models", [Section(f"{a} and {b}", found.summary, [], blocks)]
    )
    return folder / "index.html"


def _every_layer(matrix: "pd.DataFrame", a: str, b: str, folder: Path) -> Block:
    write_table(matrix, folder / "heat_map.csv")
    grid = matrix.pivot(index="layer", columns="layer_b", values="score")
    size = (1.2 + 0.38 * grid.shape[1], 0.6 + 0.28 * len(grid))
    figure, (panel,) = panels([""], f"Layer of {b}", f"Layer of {a}", size=size)
    figure.colorbar(heat_map(panel, grid), ax=panel, label="SVCCA")
    caption = (
        f"In-sample, on {matrix['rows'].max():,} of the rows, where independent noise would "
        f"score {matrix['chance'].min():.2f} to {matrix['chance'].max():.2f}."
    )
    return drawn(folder / "heat_map", figure, "Every layer against every layer", caption)
