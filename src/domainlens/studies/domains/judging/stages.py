"""The tables, verdicts and DVC metrics. Cells come from the parameters, never a glob."""

import pandas as pd

from domainlens.analysis.judging.publishing import joined, publish_results
from domainlens.analysis.judging.tidy import read_records, without_blocks, write_scores, write_table
from domainlens.analysis.judging.verdicts import unless_unlearned
from domainlens.stages.stage import Stage
from domainlens.studies.domains import grid as domains
from domainlens.studies.domains.judging.claims import domain_claims
from domainlens.studies.domains.judging.corpus import corpus_tables
from domainlens.studies.domains.judging.order import ascending

DOMAIN_LABELS = ["comparison", "domain", "capacity", "data", "seed", "epoch"]
DOMAIN_LABELS += ["model_a", "model_b", "layer", "subset"]


def domain_tables(stage: Stage) -> None:
    study, folder = stage.settings, domains.REPORTS
    cells = domains.cells(study)
    tables = {"scores": joined([cell.scores / "scores.parquet" for cell in cells])}
    for name in ("test_losses", "overlaps", "separation", "pca", "examples"):
        tables[name] = joined([cell.behaviour / f"{name}.parquet" for cell in cells])
    write_scores(tables["scores"], DOMAIN_LABELS, folder)
    write_table(without_blocks(tables["test_losses"], "test_loss"), folder / "test_losses.csv")
    details = {name: tables[name] for name in ("overlaps", "separation", "pca", "examples")}
    for name, table in (details | corpus_tables(study)).items():
        write_table(
            table if table.size else pd.DataFrame(columns=["domain"]),
            folder / f"details/{name}.csv",
        )

    capacities, data_sizes = ascending(study)
    svcca = tables["scores"].query(
        "comparison == 'control' and subset == 'all' and measure == 'svcca'"
    )
    svcca = svcca.assign(layer="layer_" + svcca["layer"].astype(str))
    records, losses = read_records(list(domains.model_folders(study)))
    claims = unless_unlearned(domain_claims(tables, capacities, data_sizes), losses, "masked_loss")
    finished, best = svcca[svcca["epoch"] == "best"], losses[losses["best"]]
    metrics = {
        "svcca": finished.groupby(["capacity", "data", "layer"])["held_out"].mean(),
        "val_loss": best.groupby(["capacity", "data", "model"])["val_loss"].mean(),
    }
    publish_results(folder, stage.declared["domains"], records, losses, claims, metrics)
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
