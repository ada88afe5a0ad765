"""Each study's tables, verdicts and DVC metrics. Cells come from the parameters, never a glob."""

from pathlib import Path
from typing import Any

import pandas as pd

from domainlens.config import DomainStudy
from domainlens.files import read_json, write_json
from domainlens.stages.stage import Stage
from domainlens.studies.domains import grid as domains
from domainlens.studies.domains.claims import domain_claims
from domainlens.studies.structure import grid as structure
from domainlens.studies.structure.claims import structure_claims
from domainlens.studies.structure.settling import settling
from domainlens.studies.tables import read_records, without_blocks, write_scores, write_table
from domainlens.studies.verdicts import unless_unlearned

DOMAIN_LABELS = ["comparison", "domain", "capacity", "data", "seed", "epoch"]
DOMAIN_LABELS += ["model_a", "model_b", "layer", "subset"]
STRUCTURE_LABELS = ["comparison", "task", "seed", "epoch", "layer", "layer_b", "model_a", "model_b"]
SAMPLE_DOCUMENTS, SAMPLE_CHARACTERS = 2, 300


def _joined(files: list[Path]) -> pd.DataFrame:
    return pd.concat(map(pd.read_parquet, files), ignore_index=True)


def _publish(
    stage: Stage,
    folder: Path,
    models: list[Path],
    claims: list[dict[str, Any]],
    scores: pd.Series,
    axes: list[str],
) -> pd.DataFrame:
    """What both studies write alike. Returns the losses."""
    records, losses = read_records(models)
    if "masked_loss" in losses:
        claims = unless_unlearned(claims, losses, "masked_loss")
    else:
        claims = unless_unlearned(claims, losses[losses["model"] == "lm"], "val_loss")
    write_table(losses, folder / "losses.csv")
    write_json(folder / "claims.json", claims)
    write_json(folder / "runs.json", {"params": stage.declared[folder.name], "models": records})
    best = losses[losses["best"]].groupby([*axes, "model"])["val_loss"].mean()
    metrics = {
        "svcca": {".".join(map(str, keys)): round(v, 4) for keys, v in scores.dropna().items()},
        "val_loss": {".".join(keys) if axes else keys: round(v, 4) for keys, v in best.items()},
        "claims": {claim["id"]: claim["verdict"] for claim in claims},
    }
    write_json(folder / "metrics.json", metrics)
    return losses


def domain_tables(stage: Stage) -> None:
    study, folder = stage.params.domains, domains.REPORTS
    cells = domains.cells(study)
    tables = {"scores": _joined([cell.scores / "scores.parquet" for cell in cells])}
    for name in ("test_losses", "overlaps", "separation", "pca", "examples"):
        tables[name] = _joined([cell.behaviour / f"{name}.parquet" for cell in cells])
    write_scores(tables["scores"], DOMAIN_LABELS, folder)
    write_table(without_blocks(tables["test_losses"], "test_loss"), folder / "test_losses.csv")
    details = {name: tables[name] for name in ("overlaps", "separation", "pca", "examples")}
    for name, table in (details | _corpus_tables(study)).items():
        write_table(
            table if table.size else pd.DataFrame(columns=["domain"]),
            folder / f"details/{name}.csv",
        )

    capacities, data_sizes = domains.ascending(study)
    svcca = tables["scores"].query(
        "comparison == 'control' and subset == 'all' and measure == 'svcca'"
    )
    svcca = svcca.assign(layer="layer_" + svcca["layer"].astype(str))
    losses = _publish(
        stage,
        folder,
        [model.folder for cell in cells for model in domains.models(study, cell)],
        domain_claims(tables, capacities, data_sizes),
        svcca[svcca["epoch"] == "best"].groupby(["capacity", "data", "layer"])["held_out"].mean(),
        ["capacity", "data"],
    )
    svcca, losses = (
        t[(t["capacity"] == capacities[-1]) & (t["data"] == data_sizes[-1])]
        for t in (svcca, losses)
    )
    by_epoch = svcca[svcca["epoch"] != "best"].astype({"epoch": int})
    layers = by_epoch.pivot_table("score", "epoch", "layer")
    curves = {"first_layer": layers["layer_0"], "last_layer": layers[f"layer_{study.model.layers}"]}
    write_table(pd.DataFrame(curves).reset_index(), folder / "plots/dynamics.csv")
    kinds = losses.assign(model=losses["model"].str.split("_").str[0])
    curve = kinds.pivot_table("val_loss", "epoch", "model")[["mixed", "control"]]
    write_table(curve.dropna().reset_index(), folder / "plots/loss.csv")


def _corpus_tables(study: DomainStudy) -> dict[str, pd.DataFrame]:
    read, splits = (read_json(domains.DATA / name) for name in ("read.json", "splits.json"))
    counts, words, samples = [], [], []
    for key in study.corpus.domains:
        found = read_json(domains.WORDS / f"{key}.json")
        classes = list(found["classes"].values())
        sizes = {kind: classes.count(kind) for kind in ("general", "specific")}
        counts.append({"domain": key, **read["domains"][key], **splits[key], **sizes})
        words += [
            {"domain": key, "subset": kind, "word": word, "frequency": found["frequencies"][word]}
            for word, kind in found["classes"].items()
        ]
        training = read_json(domains.SPLITS / f"{key}.json")["train"][:SAMPLE_DOCUMENTS]
        samples += [{"domain": key, "text": text[:SAMPLE_CHARACTERS]} for (text,) in training]
    return {
        "corpus": pd.DataFrame(counts).fillna(0),
        "words": pd.DataFrame(words),
        "samples": pd.DataFrame(samples),
    }


def structure_tables(stage: Stage) -> None:
    study, folder, data = stage.params.structure, structure.REPORTS, structure.DATA
    scores, tests = (
        _joined([data / "scores" / seed / f"{name}.parquet" for seed in study.seeds])
        for name in ("scores", "test_losses")
    )
    probes = _joined([data / f"probes/{s}/{t}.parquet" for s in study.seeds for t in study.tasks])
    write_scores(scores, STRUCTURE_LABELS, folder)
    write_table(without_blocks(tests, "test_loss"), folder / "test_losses.csv")
    write_table(probes, folder / "details/probes.csv")
    tags = read_json(data / "tags.json")
    tasks = pd.DataFrame([{"task": task, **tags[task]} for task in study.tasks])
    write_table(tasks, folder / "details/tasks.csv")
    write_table(pd.DataFrame([read_json(data / "text.json")]), folder / "details/text.csv")

    svcca = scores[scores["measure"] == "svcca"].sort_values("epoch", kind="stable")
    curve = ["comparison", "task", "seed", "layer", "layer_b"]
    settled = [
        dict(zip(curve, keys, strict=True)) | settling(*rows[["epoch", "held_out"]].to_numpy().T)
        for keys, rows in svcca.groupby(curve)
    ]
    write_table(pd.DataFrame(settled), folder / "details/settling.csv")
    taggers = svcca.query("comparison == 'tagger' and epoch == epoch.max()")
    losses = _publish(
        stage,
        folder,
        [model.folder for seed in study.seeds for model in structure.models(study, seed)],
        structure_claims(scores, probes, {key: task.kind for key, task in study.tasks.items()}),
        taggers.groupby(["task", "layer_" + taggers["layer"].astype(str)])["held_out"].mean(),
        [],
    )
    towards = svcca.query("comparison == 'final'").pivot_table("score", "epoch", "layer")
    towards.columns = ["embedding", "lstm_1", "lstm_2"]
    write_table(towards.reset_index(), folder / "plots/dynamics.csv")
    own = losses[losses["model"] == "lm"].groupby("epoch")[["val_loss", "unigram_loss"]].mean()
    write_table(own.reset_index(), folder / "plots/loss.csv")
