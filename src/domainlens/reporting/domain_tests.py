"""Whether two models differ more on some domain, for the pages of two models and of a series."""

from pathlib import Path

import pandas as pd

from domainlens.analysis.measuring.measures import MEASURES
from domainlens.analysis.stored.between_domains import standing_out
from domainlens.reporting.blocks import Block, Finding, table_block
from domainlens.reporting.drawing import drawn
from domainlens.reporting.intervals import interval_figure
from domainlens.reporting.sentences import listed

FIGURE = "domains"
QUANTITIES = {
    "loss_fall": "Fall in the loss, in nats",
    "divergence": "Divergence of the predictions, in nats",
    **{
        f"layers_{name}": f"Distance of the layers (1 less {measure.label})"
        for name, measure in MEASURES.items()
    },
}
SENTENCES = {
    "loss_fall": "The loss fell more on {} than on the other domains: by {} nats, against {}.",
    "divergence": "The predictions moved more on {}: they diverge by {} nats, against {}.",
    "layers": "The layers differ more on {}: their distance is {}, against {}.",
}
QUIET = {"loss_fall": "the loss", "divergence": "the predictions", "layers": "the layers"}


def domain_findings(tests: pd.DataFrame, sentences: dict[str, str] = SENTENCES) -> list[Finding]:
    findings, quiet = [], []
    for quantity, sentence in sentences.items():
        if len(rows := standing_out(tests, quantity)):
            numbers = (listed(rows[column].map("{:.3f}".format)) for column in ("value", "others"))
            findings.append(sentence.format(listed(rows["domain"]), *numbers))
        elif tests["quantity"].str.startswith(quantity).any():
            quiet.append(QUIET[quantity])
    if quiet:
        findings.append(f"No domain moved more than the others in {' or in '.join(quiet)}.")
    return [(sentence, FIGURE) for sentence in findings]


def domain_blocks(tests: pd.DataFrame, folder: Path, change: str) -> list[Block]:
    """`change` says between which models."""
    if tests.empty:
        return []
    named = tests.assign(quantity=tests["quantity"].map(QUANTITIES))
    rows = named[["low", "high"]].assign(
        panel=named["quantity"] + ", less that of the other domains",
        label=named["domain"],
        value=named["excess"],
        bound=0.0,
        bold=named["stands_out"] != "",
    )
    caption = (
        f"{change} Each domain is set against the mean of the others, with a 95% interval over "
        "documents. Names in bold stand out after Holm's correction over all these rows. Layers "
        "are "
        "scored on as many rows of each domain. The loss is the surest sign of what was trained "
        "on, since layers can move most on a text that the training left aside."
    )
    return [
        drawn(folder / FIGURE, interval_figure(rows), "Which domains moved more?", caption),
        table_block("The domains in numbers", "Excess is value less others.", named, folded=True),
    ]
