"""The structure study's tables, verdicts and DVC metrics."""

import pandas as pd

from domainlens.analysis.judging.publishing import headline_metrics, joined, publish_results
from domainlens.analysis.judging.settling import settling
from domainlens.analysis.judging.tidy import read_records, without_blocks, write_scores, write_table
from domainlens.analysis.judging.verdicts import judge_all
from domainlens.files import read_json
from domainlens.stages.stage import Stage
from domainlens.studies.structure import grid as structure
from domainlens.studies.structure.grid import at_the_end
from domainlens.studies.structure.judging.claims import CLAIMS
from domainlens.studies.structure.judging.evidence import gather_evidence

STRUCTURE_LABELS = ["comparison", "task", "seed", "epoch", "layer", "layer_b", "model_a", "model_b"]


def structure_tables(stage: Stage) -> None:
    study, folder, data = stage.settings, structure.REPORTS, structure.DATA
    scores, tests = (
        joined([data / "scores" / seed / f"{name}.parquet" for seed in study.seeds])
        for name in ("scores", "test_losses")
    )
    probes = joined([data / f"probes/{s}/{t}.parquet" for s in study.seeds for t in study.tasks])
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
    taggers = at_the_end(svcca).query("comparison == 'tagger'")
    records, losses = read_records(structure.model_folders(study))
    kinds = {key: task.kind for key, task in study.tasks.items()}
    evidence = gather_evidence(scores, probes, losses, kinds, structure.layer_names(study))
    claims = judge_all(CLAIMS, evidence)
    metrics = {
        "held_out": headline_metrics(stage, scores),
        "svcca": taggers.groupby(["task", "layer_" + taggers["layer"].astype(str)])[
            "held_out"
        ].mean(),
        "val_loss": losses[losses["best"]].groupby("model")["val_loss"].mean(),
    }
    publish_results(folder, stage.declared["structure"], records, losses, claims, metrics)
    towards = svcca.query("comparison == 'final'").pivot_table("score", "epoch", "layer")
    # The names stay whatever the model, since dvc.yaml plots them: its first and its last layer.
    towards = towards[[0, 1, study.model.layers]].set_axis(
        ["embedding", "lstm_1", "lstm_2"], axis=1
    )
    write_table(towards.reset_index(), folder / "plots/dynamics.csv")
    own = losses[losses["model"] == "lm"].groupby("epoch")[["val_loss", "unigram_loss"]].mean()
    write_table(own.reset_index(), folder / "plots/loss.csv")
