"""The MLflow runs that a study's result files stand for: models, comparisons and the study."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from domainlens.files import fingerprint
from domainlens.settings import flatten
from domainlens.studies import known_studies
from domainlens.studies.study import Tracking
from domainlens.tracking.record import Point, Record, epoch_point, model_record
from domainlens.tracking.results import Results
from domainlens.tracking.store import STUDY_RUN


def _settings(
    params: dict[str, Any], sections: tuple[str, ...], tracking: Tracking
) -> dict[str, Any]:
    chosen = flatten({name: params[name] for name in sections if name in params})
    return {k: value for k, value in chosen.items() if not k.startswith(tracking.unlogged_params)}


def study_records(results: Results) -> list[Record]:
    """The last record is the study's own."""
    saved, tracking = results.json("runs"), known_studies()[results.study].tracking
    params, tags = saved["params"], {STUDY_RUN: results.key}
    models = [
        replace(record, params=_settings(params, tracking.data_params, tracking) | record.params)
        for record in map(model_record, saved["models"])
    ]
    scoring = _settings(params, tracking.scoring_params, tracking)
    records = [*models, *_comparisons(results, models, scoring, tracking)]
    claims, metrics = results.json("claims"), flatten(results.json("metrics"))
    points = [
        (_allowed(name), value, 0) for name, value in metrics.items() if isinstance(value, float)
    ]
    points += _effect_points(results.claim_parts())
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


def _allowed(name: str) -> str:
    """MLflow takes few marks in a metric's name, and a user's domain may hold any."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)", "_", name)[:240]


def _effect_points(parts: pd.DataFrame) -> Iterator[Point]:
    """`effect.D1/fall_with_depth`. Which part decides a claim can change, so each has its name."""
    for claim, part, effect in parts[["id", "part", "effect"]].dropna().itertuples(index=False):
        words = re.findall(r"-?\w+(?:[.-]\w+)*", part)
        yield f"effect.{claim}/{'_'.join(words)}", float(effect), 0


def _comparisons(
    results: Results, models: list[Record], scoring: dict[str, Any], tracking: Tracking
) -> Iterator[Record]:
    scores = results.table("scores")
    names = [name for name in tracking.comparison_labels if name in scores]
    cell = tracking.cell_labels
    # A cell's first model is the one that is compared with the others.
    main = {tuple(model.params[name] for name in cell): model for model in reversed(models)}
    hashes = pd.util.hash_pandas_object(scores, index=False).to_numpy()
    for keys, places in scores.groupby(names).indices.items():
        keys = keys if isinstance(keys, tuple) else (keys,)
        labels = {name: key for name, key in zip(names, keys, strict=True) if key}
        model = main.get(tuple(labels[name] for name in cell))
        params = (model.params if model else {}) | scoring | labels
        params.pop("model", None)
        key = fingerprint(model and model.key, labels, scoring, int(hashes[places].sum()))
        points = partial(_score_points, scores, places)
        yield Record(
            results.study, "comparison", key, " ".join(labels.values()), params, key, points
        )


def _score_points(scores: pd.DataFrame, places: Any) -> Iterator[Point]:
    """`svcca/layer_0` by epoch; `best/svcca/layer_0/specific/held_out` and the like."""
    rows = scores.iloc[places]
    names = rows["measure"] + "/layer_" + rows["layer"].astype(str)
    if "comparison" in rows and rows["comparison"].iloc[0] == "layers":
        names += "_" + rows["layer_b"].astype(str)
    if "subset" in rows:
        names += ("/" + rows["subset"]).replace("/all", "")
    # Against the other domains' controls there are several rows; the run holds their mean.
    time = "epoch" if "epoch" in rows else "step"
    if "loss" in rows:
        losses = rows.groupby(time)["loss"].first().dropna()
        yield from (("loss", loss, int(step)) for step, loss in losses.items())
    means = rows.groupby([names, time])[["score", "held_out"]].mean().stack().dropna()
    for (measure, epoch, column), value in means.items():
        name = measure if column == "score" else f"{measure}/held_out"
        yield (
            (f"best/{name}", value, 0)
            if epoch == "best"
            else epoch_point(name, value, float(epoch))
        )
