"""Verdicts on a grid of in-sample scores from elsewhere, such as the authors' logs."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.judging.verdicts import judge_all
from domainlens.corpora.readers.sources import find_sources
from domainlens.corpora.readers.tabular import open_table, plain
from domainlens.errors import InputError
from domainlens.studies.domains.judging.claims import GRID_CLAIMS
from domainlens.studies.domains.judging.evidence import CELL, gather_evidence

NUMBERS = ["capacity", "data", "layer", "score"]
OPTIONAL = {"corpus": "", "subset": "all", "seed": ""}


def published_claims(path: Path) -> dict[str, list[dict[str, Any]]]:
    """D3 to D5 for each corpus in the table."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give one table of scores")
    source, needed = find_sources([path])[0], {"domain", *NUMBERS}
    found = open_table(source, needed, quoting=True)
    names = {plain(c): c for c in found.columns if plain(c) in needed | OPTIONAL.keys()}
    if missing := sorted(needed - names.keys()):
        raise InputError(f"{path} lacks the columns {', '.join(missing)}; add them")
    rows = chain.from_iterable(zip(*batch, strict=True) for batch in found.read([*names.values()]))
    table = pd.DataFrame(rows, columns=list(names)).astype(str).map(str.strip)
    table = table[table["score"] != ""].assign(comparison="control", epoch="best", measure="svcca")
    table = table.assign(**{name: value for name, value in OPTIONAL.items() if name not in names})
    try:
        table[NUMBERS] = table[NUMBERS].astype(float)
    except ValueError as error:
        raise InputError(
            f"{path}: {', '.join(NUMBERS)} must be numbers like 0.5 ({error})"
        ) from None
    if not np.isfinite(table[NUMBERS]).all(axis=None):
        raise InputError(f"{path} holds a NaN or an infinity; leave a missing score empty")
    for name in ("corpus", "domain", "seed"):  # names that differ in letter case are one
        table[name] = table[name].groupby(table[name].str.casefold()).transform("first")
    table["subset"] = table["subset"].str.lower()
    if "all" not in set(table["subset"]):
        raise InputError(f"{path} has no score for the subset `all`; add some")
    claims = {}
    for corpus, scores in table[table["subset"] == "all"].groupby("corpus"):
        capacities, data_sizes = (sorted(scores[axis].unique()) for axis in CELL)
        evidence = gather_evidence({"scores": scores}, None, capacities, data_sizes)
        claims[str(corpus)] = judge_all(GRID_CLAIMS, evidence)
    return claims
