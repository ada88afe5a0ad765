"""The tables, verdicts and DVC metrics. Cells come from the parameters, never a glob."""

import pandas as pd

from domainlens.analysis.judging.publishing import headline_metrics, joined, publish_results
from domainlens.analysis.judging.tidy import read_records, without_blocks, write_scores, write_table
from domainlens.analysis.judging.verdicts import judge_all
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import BEHAVIOUR_TABLES, REPORTS, cells, model_folders
from domainlens.studies.domains.judging import questions
from domainlens.studies.domains.judging.claims import CLAIMS
from domainlens.studies.domains.judging.corpus import corpus_tables
from domainlens.studies.domains.judging.evidence import CELL, gather_evidence, learned_cells
from domainlens.studies.domains.judging.order import ascending

LABELS = ["comparison", "domain", "domain_b", "capacity", "data", "seed", "epoch"]
LABELS += ["model_a", "model_b", "layer", "subset"]
DETAILS = ("overlaps", "separation", "pca", "examples", "seen")


def domain_tables(stage: Stage) -> None:
    study, grid = stage.settings, cells(stage.settings)
    scores = joined(cell.scores / "scores.parquet" for cell in grid)
    tables = {
        name: joined(cell.behaviour / f"{name}.parquet" for cell in grid)
        for name in BEHAVIOUR_TABLES
    }
    records, losses = read_records(model_folders(study))
    write_scores(scores, LABELS, REPORTS)
    files = {
        "test_losses": without_blocks(tables["test_losses"], "test_loss"),
        "stitching": without_blocks(tables["stitching"], "penalty"),
        "specialist": questions.specialist(scores),
        "likeness": questions.likeness(scores, learned_cells(losses)),
        "details/stitched": questions.stitched_losses(tables["stitching"]),
    }
    details = {name: tables[name] for name in DETAILS} | corpus_tables(study)
    files |= {f"details/{name}": table for name, table in details.items()}
    for name, table in files.items():
        write_table(
            table if table.size else pd.DataFrame(columns=["domain"]), REPORTS / f"{name}.csv"
        )

    capacities, data_sizes = ascending(study)
    judged = {name: tables[name] for name in ("overlaps", "separation", "test_losses")}
    evidence = gather_evidence(judged | {"scores": scores}, losses, capacities, data_sizes)
    svcca = scores.query("comparison == 'control' and subset == 'all' and measure == 'svcca'")
    svcca = svcca.assign(layer="layer_" + svcca["layer"].astype(str))
    metrics = {
        "held_out": headline_metrics(stage, scores),
        "svcca": svcca[svcca["epoch"] == "best"].groupby([*CELL, "layer"])["held_out"].mean(),
        "val_loss": losses[losses["best"]].groupby([*CELL, "model"])["val_loss"].mean(),
    }
    claims = judge_all(CLAIMS, evidence)
    publish_results(REPORTS, stage.declared["domains"], records, losses, claims, metrics)
    largest = [capacities[-1], data_sizes[-1]]
    svcca, losses = (t[(t[CELL] == largest).all(axis=1)] for t in (svcca, losses))
    _write_plots(svcca, losses, study.model.layers)


def _write_plots(svcca: pd.DataFrame, losses: pd.DataFrame, last: int) -> None:
    by_epoch = svcca[svcca["epoch"] != "best"].astype({"epoch": int})
    layers = by_epoch.pivot_table("score", "epoch", "layer")
    curves = {"first_layer": layers["layer_0"], "last_layer": layers[f"layer_{last}"]}
    write_table(pd.DataFrame(curves).reset_index(), REPORTS / "plots/dynamics.csv")
    kinds = losses.assign(model=losses["model"].str.split("_").str[0])
    curve = kinds.pivot_table("val_loss", "epoch", "model")[["mixed", "control"]]
    write_table(curve.dropna().reset_index(), REPORTS / "plots/loss.csv")
