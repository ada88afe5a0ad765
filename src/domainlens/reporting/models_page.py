"""The page for two pretrained models."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from domainlens.analysis.judging.tidy import write_table
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting import blocks
from domainlens.reporting.blocks import Block, Finding, Section, grouped, table_block
from domainlens.reporting.domain_tests import SENTENCES, domain_blocks, domain_findings
from domainlens.reporting.drawing import (
    GREY,
    colour_limits,
    curve,
    drawn,
    heat_map,
    heat_map_size,
    panels,
    style,
    where,
)
from domainlens.reporting.page import write_page
from domainlens.reporting.sentences import counted, layers_named

if TYPE_CHECKING:
    from domainlens.analysis.two_models import ModelComparison

VALUES = {
    "held_out": "on held-out documents",
    "held_out_words": "on held-out word types",
    "score": "in-sample",
}
FLOOR = "untrained floor"
LOWER = "The second model gains more on {} than on the other domains: {} nats, against {}."


def write_models_page(found: "ModelComparison", folder: Path) -> Path:
    (a, _), (b, _) = found.sources
    tables = {"scores": found.scores, "heat_map": found.matrix, "domains": found.domains}
    tables |= {"losses": found.losses, "between_domains": found.between_domains}
    for name, table in tables.items():
        if len(table):
            write_table(table, folder / f"{name}.csv")
    details = [_every_layer(found.matrix, folder)] if len(found.matrix) else []
    details += domain_blocks(found.between_domains, folder, "From the first model to the second.")
    if len(found.losses):
        losses = found.losses.fillna({"domain": "all the text"})
        losses["model"] = losses["model"].map({"a": a, "b": b})
        caption = "In nats for each of the model's own tokens, with a 95% interval over documents."
        details.append(table_block("Loss", caption, losses))
    everything = table_block("All scores", "Also in scores.csv.", found.scores, folded=True)
    section = Section(
        "Layer by layer",
        f"The first model is {a}, and the second is {b}. Both read "
        f"{counted(found.options['documents'], 'document')}. {found.summary}",
        [],
        [
            _by_layer(found.scores, folder),
            *details,
            _explorer(found),
            *grouped(blocks.BACKGROUND, [everything]),
        ],
        [
            *_findings(found),
            *domain_findings(found.between_domains, SENTENCES | {"loss_fall": LOWER}),
        ],
        [
            f"The floor is the same score with random weights in the place of {found.untrained}.",
            "Intervals cover the choice of documents. They say nothing of other seeds.",
        ],
        found.options,
    )
    write_page(folder / "index.html", "Two models", [section])
    return folder / "index.html"


def _findings(found: "ModelComparison") -> list[Finding]:
    findings = []
    usable = found.scores.dropna(subset=["held_out", "floor_held_out"])
    if len(usable):
        name = usable.groupby("measure", sort=False).size().idxmax()
        rows = where(usable, measure=name).sort_values("held_out")
        least, most = rows.iloc[0], rows.iloc[-1]
        findings.append(
            f"The models are most alike in layer {most['layer']}, where {MEASURES[name].label} is "
            f"{most['held_out']:.3f} against an untrained floor of {most['floor_held_out']:.3f}, "
            f"and least in layer {least['layer']}: {least['held_out']:.3f} against "
            f"{least['floor_held_out']:.3f}."
        )
        flat = rows["layer"][rows["low"] <= rows["floor_held_out"]]
        findings.append(
            f"In {layers_named(flat)} they are no more alike than an untrained model would be."
            if len(flat)
            else "Every layer that was scored is above its floor."
        )
    if len(same := set(found.scores["layer"][found.scores["note"] == "identical"])):
        findings.append(f"The two give exactly the same states in {layers_named(same)}.")
    listed = [(sentence, "layers") for sentence in findings]
    if len(losses := found.losses[found.losses["domain"].isna()]) == 2:
        first, second = losses["loss"]
        caveat = " Their tokens differ, so these cannot be compared." * (found.unit == "word")
        listed.append(
            (
                f"The first model's loss is {first:.3f}, and the second's {second:.3f}.{caveat}",
                "loss",
            )
        )
    return listed


def _by_layer(scores: pd.DataFrame, folder: Path) -> Block:
    measures = scores["measure"].unique()
    titles = [MEASURES[name].label for name in measures]
    figure, axes = panels(titles, "Layer of the first model", "Score", 2, (3.3, 1.9))
    for panel, measure in zip(axes, measures, strict=True):
        rows = where(scores, measure=measure)
        for number, (value, label) in enumerate(VALUES.items()):
            curve(panel, rows, "layer", value, value == "held_out", label=label, **style(number))
        floors = {"floor_held_out": ("--", "held out"), "floor": (":", "in-sample")}
        for value, (dashes, kind) in floors.items():
            curve(panel, rows, "layer", value, color=GREY, ls=dashes, label=f"{FLOOR}, {kind}")
    caption = (
        "Each layer against the other model's at the same relative depth. A score means something "
        "only as far as it lies above the grey floor. What falls away when word types are held out "
        "comes from reading the same words."
    )
    return drawn(folder / "layers", figure, "Which layers match?", caption)


def _every_layer(matrix: pd.DataFrame, folder: Path) -> Block:
    grid = matrix.pivot(index="layer", columns="layer_b", values="score")
    names = "Layer of the second model", "Layer of the first model"
    figure, (panel,) = panels([""], *names, size=heat_map_size(grid))
    figure.colorbar(heat_map(panel, grid, None, colour_limits(grid)), ax=panel, label="SVCCA")
    caption = (
        f"In-sample, on {matrix['rows'].max():,} of the rows, where independent noise would "
        f"score {matrix['chance'].min():.2f} to {matrix['chance'].max():.2f}. The colours span "
        "these scores alone."
    )
    return drawn(folder / "heat_map", figure, "Every layer against every layer", caption)


def _explorer(found: "ModelComparison") -> Block:
    rows = pd.concat([found.scores.assign(domain="all the text"), found.domains])
    rows = blocks.with_floor_lines(rows, "the two models", FLOOR)
    rows = rows.assign(Measure=rows["measure"].map(lambda name: MEASURES[name].label))
    rows = rows.rename(columns={"domain": "Text", "layer": "Layer"})
    caption = "Each domain is scored on as many rows as the others, so on fewer than all the text."
    return blocks.explorer_block("Every score", caption, rows, ["Layer", "Text"], "Line")
