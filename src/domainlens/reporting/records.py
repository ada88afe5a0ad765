"""The MLflow runs that a study's result files stand for: models, comparisons and the study."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from domainlens.config import flatten
from domainlens.files import fingerprint
from domainlens.reporting.results import Results
from domainlens.reporting.store import STUDY_RUN, Point, Record, epoch_point, model_record

RUN_LABELS = ["comparison", "domain", "task", "capacity", "data", "seed"]
# Settings that reach a model through its data, and those that only scores depend on.
UPSTREAM = ("corpus", "split", "words", "tokenizer", "max_pieces", "text", "tagger")
SCORING = ("reading", "scores", "taggers")


def _settings(params: dict[str, Any], sections: tuple[str, ...]) -> dict[str, Any]:
    chosen = flatten({name: params[name] for name in sections if name in params})
    return {name: value for name, value in chosen.items() if not name.startswith("corpus.domains")}


def study_records(results: Results) -> list[Record]:
    """The last record is the study's own."""
    saved = results.json("runs")
    params, tags = saved["params"], {STUDY_RUN: results.key}
    models = [
        replace(record, params=_settings(params, UPSTREAM) | record.params)
        for record in map(model_record, saved["models"])
    ]
    records = [*models, *_comparisons(results, models, _settings(params, SCORING))]
    claims, metrics = results.json("claims"), flatten(results.json("metrics"))
    points = [(name, value, 0) for name, value in metrics.items() if isinstance(value, float)]
    points += [(f"effect.{c['id']}", c["effect"], 0) for c in claims if c["effect"] is not None]
    verdicts = {f"verdict.{claim['id']}": claim["verdict"] for claim in claims}
    name = f"{results.study} study {results.key[:7]}"
    whole = Record(
        results.study,
        "study",
        results.key,
        name,
        flatten(params),
        results.key,
        lambda: points,
        verdicts,
    )
    return [replace(record, tags=record.tags | tags) for record in [*records, whole]]


def _comparisons(
    results: Results, models: list[Record], scoring: dict[str, Any]
) -> Iterator[Record]:
    scores = results.table("scores")
    names = [name for name in RUN_LABELS if name in scores]
    cell = [name for name in ("capacity", "data", "seed") if name in scores]
    # A cell's first model is the one that is compared with the others.
    main = {tuple(model.params[name] for name in cell): model for model in reversed(models)}
    hashes = pd.util.hash_pandas_object(scores, index=False).to_numpy()
    for keys, places in scores.groupby(names).indices.items():
        labels = {name: key for name, key in zip(names, keys, strict=True) if key}
        model = main[tuple(labels[name] for name in cell)]
        params = model.params | scoring | labels
        del params["model"]
        key = fingerprint(model.key, labels, scoring, int(hashes[places].sum()))
        points = partial(_score_points, scores, places)
        yield Record(
            results.study, "comparison", key, " ".join(labels.values()), params, key, points
        )


def _score_points(scores: pd.DataFrame, places: Any) -> Iterator[Point]:
    """`svcca/layer_0` by epoch; `best/svcca/layer_0/specific/held_out` and the like."""
    rows = scores.iloc[places]
    names = rows["measure"] + "/layer_" + rows["layer"].astype(str)
    if rows["comparison"].iloc[0] == "layers":
        names += "_" + rows["layer_b"].astype(str)
    if "subset" in rows:
        names += ("/" + rows["subset"]).replace("/all", "")
    # Against the other domains' controls there are several rows; the run holds their mean.
    means = rows.groupby([names, "epoch"])[["score", "held_out"]].mean().stack().dropna()
    for (measure, epoch, column), value in means.items():
        name = measure if column == "score" else f"{measure}/held_out"
        yield (
            (f"best/{name}", value, 0)
            if epoch == "best"
            else epoch_point(name, value, float(epoch))
        )
