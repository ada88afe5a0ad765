"""All the tables of a series, from a folder of states."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.analysis.stored.between_domains import between_domains, layer_distances, token_means
from domainlens.analysis.stored.documents import load_documents
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import TextRows
from domainlens.errors import InputError
from domainlens.studies.series.grid import DOCUMENTS, UNTRAINED, Manifest, Step
from domainlens.studies.series.measuring.changes import moved_most, settled_steps
from domainlens.studies.series.measuring.result import SeriesComparison
from domainlens.studies.series.measuring.scoring import SeriesScorer
from domainlens.studies.series.settings import SeriesScores

PASSAGE_WORDS = 40


def measure_series(folder: Path, settings: SeriesScores, options: Any) -> SeriesComparison:
    """`options` are recorded with the tables."""
    manifest, documents = Manifest.load(folder), load_documents(folder / DOCUMENTS)
    states = {step: States(step.under(folder)) for step in manifest.steps}
    first, *_, final = states.values()
    huge = np.zeros_like(first.per_token("huge"))
    for side in () if settings.keep_outliers else states.values():
        huge |= side.per_token("huge")
    every = TextRows.of(documents)
    rows, outliers = every.scored(settings.pool, [huge])
    directions = Directions(settings.keep, settings.directions)
    scorer = SeriesScorer(states, States(folder / UNTRAINED), settings.measures, directions)
    scores, geometry = scorer.tables(rows)
    if scores["score"].isna().all():
        raise InputError(scores["note"].iloc[-1])
    losses = pd.concat([_losses(step, side, rows) for step, side in states.items()])
    overall = scores[(scores["step"] == manifest.steps[-1].step) & (scores["reference"] == "first")]
    changes = {
        "loss_fall": token_means(first.per_token("loss") - final.per_token("loss"), first, rows),
        "divergence": token_means(final.per_token("divergence"), first, rows),
    }
    starts = [document.opening(PASSAGE_WORDS) for _, document in documents]
    words, passages = moved_most(first, final, every.scored("token", [huge])[0], starts)
    keys = ["step", "domain"]
    about = {
        "model": "{} of {} layers and width {}".format(*manifest.shape),
        "rows": len(rows),
        "unit": "token" if settings.pool == "token" else "document",
        "documents": len(documents),
        "outliers": outliers,
        "left_out": {row["checkpoint"]: row["reason"] for row in manifest.left_out},
        "options": options,
    }
    return SeriesComparison(
        scores.drop(columns=BLOCK_COLUMNS).merge(losses[[*keys, "loss"]], "left", keys),
        losses.reset_index(drop=True),
        geometry,
        _checkpoints(states),
        settled_steps(scores),
        between_domains(changes | layer_distances(overall.dropna(subset="domain"))),
        words,
        passages,
        about,
    )


def _losses(step: Step, states: States, rows: TextRows) -> pd.DataFrame:
    loss, divergence = (
        token_means(states.per_token(name), states, rows) for name in ("loss", "divergence")
    )
    labels = {"step": step.step, "checkpoint": step.checkpoint, "domain": loss["domain"]}
    table = pd.DataFrame(labels | {"loss": loss["value"]}).join(loss[["low", "high", "tokens"]])
    names = {"value": "divergence", "low": "divergence_low", "high": "divergence_high"}
    return table.join(divergence[list(names)].rename(columns=names))


def _checkpoints(states: dict[Step, States]) -> pd.DataFrame:
    """Two are identical if every stored layer is, and so is the loss."""
    table, earliest = [], dict[Any, str]()
    for step, side in states.items():
        key = (*side.digests.values(), side.per_token("loss").tobytes())
        table.append((step.step, step.checkpoint, step.digest, earliest.get(key, "")))
        earliest.setdefault(key, step.checkpoint)
    return pd.DataFrame(table, columns=["step", "checkpoint", "digest", "identical_to"])
