"""For each claim, a figure of the very quantities that decided it."""

from pathlib import Path
from typing import Any

import pandas as pd

from domainlens.reporting.blocks import Block
from domainlens.reporting.drawing import drawn
from domainlens.reporting.intervals import interval_figure
from domainlens.reporting.sentences import capitalised

CAPTION = (
    "The estimate with its 95% interval, and a cross for each seed. The claim needs every row on "
    "its shaded side. The row in bold is the weakest."
)


def claim_block(claim: dict[str, Any], folder: Path) -> Block | None:
    parts = pd.DataFrame([part for part in claim["parts"] if part["effect"] is not None])
    if parts.empty:
        return None
    rows = parts[["low", "high", "bound", "side"]].astype(float)
    rows = rows.assign(
        # A score itself and a difference of scores would not both show on one axis.
        panel=parts["unit"].map(capitalised)
        + parts["bound"].abs().gt(0.5).map({True: " ", False: ""}),
        label=parts["name"].map(capitalised),
        value=parts["effect"],
        seeds=parts["by_seed"],
        bold=parts["name"] == claim["decided_by"],
    )
    if "fixed" in parts:
        fixed = pd.DataFrame(parts["fixed"].dropna().to_dict()).T.astype(float)
        rows = rows.join(fixed.add_prefix("fixed_"))
    return drawn(
        folder / f"claim_{claim['id']}", interval_figure(rows), claim["statement"], CAPTION
    )
