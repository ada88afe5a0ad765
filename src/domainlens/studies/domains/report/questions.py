"""The part of the page that answers the questions that users come with."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from domainlens.analysis.judging.tidy import read_table
from domainlens.analysis.measuring.measures import MEASURES
from domainlens.reporting.blocks import Block, table_block
from domainlens.reporting.drawing import GREY, curve, drawn, heat_map, panels, style, where
from domainlens.studies.domains.grid import REPORTS

FIGURES = REPORTS / "figures"
FLOOR: dict[str, Any] = {"color": GREY, "linestyle": "--"}
AGAINST = {
    "score": ("mixed against this domain's control", style(0)),
    "others": ("mixed against the other controls", style(1)),
    "ceiling": ("ceiling: the control trained twice", style(2)),
    "floor": ("floor: two untrained models", FLOOR),
}
STITCHES = {
    "alone": ("the control alone", {"color": "k"}),
    "control": ("mixed below the control", style(0)),
    "other_domain": ("mixed below another domain's control", style(1)),
    "ceiling": ("the control below its twin", style(2)),
    "other_seed": ("mixed from another start below the control", style(3)),
    "size_matched": ("mixed below a control with as much data", style(4)),
    "untrained": ("an untrained model below the control", FLOOR),
}

Labels = dict[str, str]


def _by_layer(
    table: pd.DataFrame, column: str, lines: dict[str, Any], labels: Labels, y: str
) -> Figure:
    figure, axes = panels(list(labels.values()), "Layer", y, size=(2.3, 2.2))
    for panel, domain in zip(axes, labels, strict=True):
        for name, (label, look) in lines.items():
            if len(rows := where(table, domain=domain, **{column: name}).dropna(subset="value")):
                curve(panel, rows, "layer", "value", True, label=label, **look)
    return figure


def _with_interval(rows: pd.DataFrame, digits: int = 3) -> pd.Series:
    text = "{0:.{3}f} ({1:.{3}f} to {2:.{3}f})"
    shown = [text.format(*row, digits) for row in rows[["value", "low", "high"]].to_numpy()]
    return pd.Series(shown, rows.index).where(rows["value"].notna())


def _matrices(likeness: pd.DataFrame, losses: pd.DataFrame, labels: Labels) -> Figure:
    names = {f"control_{key}": name for key, name in labels.items()} | {"mixed": "mixed"}
    size = (
        min(7.6, 2.6 + 0.9 * len(labels)),
        1.1 + len(names) * (0.45 if len(labels) < 7 else 0.27),
    )
    titles = ["Score between two controls", "Test loss, by text"]
    figure, axes = panels(titles, "", "Model trained on", 1, size, share_y=False)
    turned = likeness.rename(columns={"domain": "domain_b", "domain_b": "domain"})
    both = pd.concat([likeness, turned], ignore_index=True)
    both["range"] = "\u00b1" + ((both["high"] - both["low"]) / 2).map("{:.3f}".format)
    score, ranges = (
        both.pivot(index="domain", columns="domain_b", values=value)
        .reindex(index=list(labels), columns=list(labels))
        .rename(index=labels, columns=labels)
        for value in ("value", "range")
    )
    # A scale of at least this range keeps slight differences from looking large.
    middle, half = score.mean(axis=None), max(0.05, np.ptp(both["value"].to_numpy()))
    notes, digits = (ranges.to_numpy(), 3) if len(labels) < 7 else (None, 2)
    image = heat_map(axes[0], score, notes, (middle - half, middle + half), digits)
    figure.colorbar(image, ax=axes[0], label="Held-out SVCCA", fraction=0.03)
    grid = losses.pivot_table("test_loss", "model", "domain").loc[list(names), list(labels)]
    limits = (grid.min(axis=None), grid.max(axis=None))
    image = heat_map(axes[1], grid.rename(index=names, columns=labels), None, limits)
    figure.colorbar(image, ax=axes[1], label="Nats", fraction=0.03)
    return figure


def question_blocks(labels: Labels, cell: dict[str, str], place: str) -> Iterator[Block]:
    """`place` says in words which cell is shown."""
    specialist = where(read_table(REPORTS / "specialist.csv"), **cell)
    svcca = where(specialist, measure="svcca")
    yield drawn(
        FIGURES / "specialist",
        _by_layer(svcca, "quantity", AGAINST, labels, "Held-out SVCCA"),
        "Does the mixed model represent a domain as a specialist does?",
        f"{place} The domain matters only if blue lies above orange across the panels (D12). In "
        "one panel alone it may be the control that is better, say from longer documents. The "
        "mixed model and the controls share a start, which the two untrained models do not.",
    )
    listed = specialist[specialist["quantity"].isin(["position", "lead"])]
    listed = listed.assign(shown=_with_interval(listed), domain=listed["domain"].map(labels))
    table = listed.pivot(index=["domain", "layer"], columns=["quantity", "measure"], values="shown")
    table.columns = [
        f"{quantity}, {MEASURES[measure].label}" for quantity, measure in table.columns
    ]
    yield table_block(
        "The mixed model and the specialists in numbers",
        "Position: where the score lies between the floor (0) and the ceiling (1). Lead: the score "
        "less that against the other controls. specialist.csv has every cell.",
        table.reset_index(),
        folded=True,
    )

    likeness = where(read_table(REPORTS / "likeness.csv"), measure="svcca", **cell)
    yield drawn(
        FIGURES / "likeness",
        _matrices(likeness, where(read_table(REPORTS / "test_losses.csv"), **cell), labels),
        "Which domains are alike?",
        f"{place} Above is held-out SVCCA over all layers, on the text of both domains. "
        "Below is each model's loss on each domain's text, under the same masks. A control that is "
        "good on every text is also closer to every other control.",
    )

    stitched = read_table(REPORTS / "details/stitched.csv")
    title = "Does it matter?"
    if stitched.empty:
        yield table_block(title, "This family's layers cannot be stitched.", stitched)
        return
    yield drawn(
        FIGURES / "stitching",
        _by_layer(where(stitched, **cell), "comparison", STITCHES, labels, "Test loss"),
        title,
        f"{place} One model's layers up to the one shown feed the rest of another's, through a "
        "linear map that is fitted on half of the documents. The loss is measured on the other "
        "half. Where a line meets the black one, the lower model gives all that the control uses.",
    )
