"""Whether two models differ more on one domain's text than on the others'."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.contrasts import UNITS
from domainlens.analysis.judging.estimates import NOTHING, estimate, holm
from domainlens.analysis.judging.verdicts import RANK_RULES
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS, summarised
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import TextRows
from domainlens.similarity.blocks import MIN_BLOCKS, block_means

COLUMNS = ["quantity", "domain", "value", "others", "excess", "low", "high", "p", "stands_out"]


def token_means(values: Any, states: States, rows: TextRows) -> pd.DataFrame:
    """The mean of one value per token, with its interval: for all the text, and for each domain."""
    documents, known = states.per_token("document"), ~np.isnan(values)
    scopes = {None: known}
    if len(names := dict.fromkeys(rows.domains)) > 1:
        scopes |= {name: known & (rows.domains[documents] == name) for name in names}
    blocks, values = rows.domain_blocks[documents], values.astype(float)
    return pd.DataFrame(
        {"domain": name, "tokens": int(inside.sum())}
        | summarised(block_means(values[inside], blocks[inside]) if inside.any() else {})
        for name, inside in scopes.items()
    )


def layer_distances(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One less each domain's held-out score, over the layers: under both rules for SVCCA's
    directions or, where the rows are too few for those, under CKA."""
    scores = scores[scores["rows"] == scores["rows"].max()].dropna(subset="held_out")
    found = {}
    for measure, rows in scores.groupby("measure"):
        shared = rows[
            rows.groupby("layer")["domain"].transform("size") == scores["domain"].nunique()
        ]
        if len(shared):
            found[measure] = (1 - shared.groupby("domain")[BLOCK_COLUMNS].mean()).reset_index()
    chosen = [name for name in RANK_RULES if name in found] or sorted(found.keys() & {"cka"})
    return {f"layers_{name}": found[name] for name in chosen}


def between_domains(quantities: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each domain against the mean of the others, block by block. Each quantity is a change
    between two models on the same tokens. Holm's correction covers all rows of the result."""
    table = []
    for quantity, rows in quantities.items():
        blocks = rows.dropna(subset="domain").set_index("domain")[BLOCK_COLUMNS]
        blocks = blocks[blocks.count(axis=1) >= MIN_BLOCKS]
        for domain in blocks.index if len(blocks) > 1 else ():
            own, others = blocks.loc[domain], blocks.drop(domain).mean()
            unit = pd.MultiIndex.from_tuples([("", "")], names=UNITS)
            found = estimate(pd.DataFrame([own - others], unit)) or NOTHING
            means = own.mean(), others.mean(), found.value
            table.append((quantity, domain, *means, *found.interval, found.p_value(0)))
    result = pd.DataFrame(table, columns=COLUMNS[:-1])
    sides = np.where(result["excess"] > 0, "more", "less")
    return result.assign(stands_out=np.where(holm(result["p"].tolist()), sides, ""))


def standing_out(tests: pd.DataFrame, quantity: str, side: str = "more") -> pd.DataFrame:
    """The domains that stand out, furthest first. For `layers`, under every measure tested."""
    rows = tests[tests["quantity"].str.startswith(quantity)]
    agreed = (rows["stands_out"] == side).groupby(rows["domain"]).transform("all")
    chosen = rows[agreed.astype(bool)].drop_duplicates("domain")
    return chosen.sort_values("excess", key=abs, ascending=False)
