"""What the domain study's tables say of one cell, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from domainlens.analysis.judging.tidy import read_table
from domainlens.analysis.judging.verdicts import MIN_SEEDS, has_learned
from domainlens.reporting.blocks import Finding
from domainlens.reporting.drawing import where
from domainlens.reporting.sentences import counted, listed
from domainlens.studies.domains.grid import REPORTS

Labels = dict[str, str]
LEADS = {
    "supported": "so it is closer to the right specialist",
    "contradicted": "and the claim that it is closer to the right specialist is contradicted",
    "inconclusive": "which does not show that it is closer to the right specialist",
}


def _read(name: str, cell: dict[str, str]) -> pd.DataFrame:
    table = read_table(REPORTS / f"{name}.csv")
    return where(table, **cell) if len(table) else table


def findings(labels: Labels, cell: dict[str, str], claims: list[Any]) -> Iterator[Finding]:
    losses = _read("losses", cell).query("best")
    if short := int((~has_learned(losses, "masked_loss")).sum()):
        yield (
            f"{short} of these {len(losses)} models have not learned what a table of bigram counts "
            "knows, so their scores say little. Train them for longer, or on more text.",
            "losses",
        )
    rows = where(_read("specialist", cell), measure="svcca")
    means = rows.groupby("quantity")["value"].mean().dropna()
    if {"score", "floor", "others"} <= set(means.index):
        ceiling = ""
        if "ceiling" in means:
            ceiling = f", and a specialist trained twice scores {means['ceiling']:.3f}"
        yield (
            f"The mixed model scores {means['score']:.3f} against a domain's specialist, on "
            "average "
            f"over layers and domains. Two untrained models score {means['floor']:.3f}{ceiling}.",
            "specialist",
        )
        verdict = next(claim["verdict"] for claim in claims if claim["id"] == "D12")
        yield (
            f"Against the other domains' specialists it scores {means['others']:.3f} on the same "
            f"text, {LEADS[verdict]}.",
            "D12",
        )
    yield from _likeness(labels, where(_read("likeness", cell), measure="svcca"))
    if len(stitched := _read("details/stitched", cell)):
        losses = stitched[stitched["layer"] == stitched["layer"].max()]
        loss = losses.groupby("comparison")["value"].mean()
        yield (
            f"A specialist's loss on its own text is {loss['alone']:.3f} nats. With the mixed "
            f"model's last layer mapped in for its own it is {loss['control']:.3f}, and with an "
            f"untrained model's {loss['untrained']:.3f}.",
            "stitching",
        )


def _likeness(labels: Labels, rows: pd.DataFrame) -> Iterator[Finding]:
    rows = rows.dropna(subset="value").sort_values("value")
    pairs = rows["domain"].map(labels) + " with " + rows["domain_b"].map(labels)
    if len(rows) == 1:
        yield (
            f"The two specialists score {rows['value'].iloc[0]:.3f} against each other.",
            "likeness",
        )
    elif len(rows):
        standing = [
            f"Clearly {side} than the other pairs: {listed(pairs[rows['stands_out'] == side])}."
            for side in ("closer", "farther")
            if side in set(rows["stands_out"])
        ]
        if standing:
            standing.append("Unequal amounts of training text can cause that too.")
        yield (
            f"Pairs of specialists score from {rows['value'].iloc[0]:.3f} ({pairs.iloc[0]}) to "
            f"{rows['value'].iloc[-1]:.3f} ({pairs.iloc[-1]}). "
            f"{' '.join(standing) or 'No pair is shown to stand out.'}",
            "likeness",
        )


def trust(name: str, seeds: int) -> list[str]:
    """`name` is that of the cell that the findings are about."""
    losses = read_table(REPORTS / "losses.csv")
    learned = has_learned(losses[losses["best"]], "masked_loss")
    advice = f" A verdict needs {MIN_SEEDS}, so another seed could change them." * (
        seeds < MIN_SEEDS
    )
    return [
        f"The numbers above are for the cell {name}, with {counted(seeds, 'seed')}.{advice}",
        f"{learned.sum()} of the {len(learned)} models have learned about as much as a table of "
        "bigram counts, or more.",
        "Domains have equally many documents, but one with longer documents gives its specialist "
        "more text, and a better specialist is closer to every other model.",
    ]
