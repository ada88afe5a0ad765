"""The smoke preset through the real DVC and MLflow."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import command_json, tagged
from transformers import AutoModelForMaskedLM, AutoTokenizer

from domainlens.analysis.measuring.activations import read_index
from domainlens.pipeline.slots import THREAD_SETTINGS

MIXED = "mixed small less s1"
CELL = "small/less/s1"
LAST_LAYER = (
    "comparison == 'control' and epoch == 'best' and layer == 2 and subset == 'all' "
    "and measure == 'svcca'"
)


def keys(runs):
    return sorted(run.data.tags["domainlens.key"] for run in runs)


def test_scores(built):
    scores = built.table("domains/scores")
    start = scores.query("comparison == 'control' and epoch == '0'")
    assert set(start["layer"]) == {0, 1, 2}
    assert np.allclose(start["score"], 1, atol=1e-6)
    assert set(scores["comparison"]) >= {"control", "other_domain", "other_seed", "untrained"}
    assert set(scores["subset"]) == {"all", "general", "specific", "matched"}
    assert scores["note"][scores["score"].isna()].notna().all()
    last = built.table("structure/scores").query("comparison == 'final' and epoch == '3'")
    assert np.allclose(last[["score", "held_out"]], 1, atol=1e-6)
    assert set(last["layer"]) == {0, 1, 2}
    for study, first in (("domains", "D1"), ("structure", "S1")):
        assert built.json(f"reports/{study}/claims.json")[0]["id"] == first


def test_checkpoints_and_stored_activations_agree_with_the_scores(built):
    best, folder = (
        built / f"models/domains/{CELL}/mixed/best",
        built / f"data/activations/{CELL}/beta",
    )
    model, tokenizer = (
        AutoModelForMaskedLM.from_pretrained(best),
        AutoTokenizer.from_pretrained(best),
    )
    ids = tokenizer.convert_tokens_to_ids(
        ["[CLS]", *read_index(folder / "mixed")["token"][:14], "[SEP]"]
    )
    state = model(
        model.bert.embeddings.position_ids.new_tensor([ids]), output_hidden_states=True
    ).hidden_states[2]
    stored = np.load(folder / "mixed/layer_2.npy", mmap_mode="r")
    assert stored[:14] == pytest.approx(state[0, 1:-1].detach().numpy(), abs=1e-5)
    found = command_json("compare", folder / "mixed", folder / "control")["svcca"]
    row = built.table("domains/scores").query(f"{LAST_LAYER} and domain == 'beta'")
    assert [found["score"], found["held_out"]] == pytest.approx(
        row[["score", "held_out"]].iloc[0], abs=1e-6
    )


def test_mlflow_holds_every_model_and_comparison(built):
    assert len(built.runs(kind="model")) == 4
    compared = built.table("domains/scores")["comparison"]
    assert {run.data.params["comparison"] for run in built.runs(kind="comparison")} == set(compared)
    (run,), client = built.runs(MIXED), built.client()
    losses = built.table("domains/losses").query("model == 'mixed'")["val_loss"]
    logged = sorted(
        (p.step, p.value) for p in client.get_metric_history(run.info.run_id, "val_loss")
    )
    assert [value for _, value in logged] == pytest.approx(losses.tolist())
    assert (run.info.status, run.data.params["capacities.width"]) == ("FINISHED", "16")
    assert (
        run.data.tags["mlflow.source.git.commit"] == built.run("git", "rev-parse", "HEAD~").strip()
    )
    (run,) = built.runs("control alpha small less s1")
    assert sorted(p.step for p in client.get_metric_history(run.info.run_id, "svcca/layer_2")) == [
        0,
        1,
        3,
    ]
    (run,) = built.runs(kind="study")
    assert "verdict.D12" in run.data.tags
    assert client.list_artifacts(run.info.run_id, "figures")


def test_every_run_of_a_first_build_is_current(built):
    runs = [*built.runs(), *built.runs(study="structure")]
    assert {run.data.tags["domainlens.current"] for run in runs} == {"true"}


def test_git_gets_no_corpus_text(built):
    word = built.table("domains/details/words").query("subset == 'specific'")["word"].iloc[0]
    built.run("git", "grep", "--quiet", word, fails=True)
    assert not built.run("git", "status", "--porcelain")


def test_only_what_a_change_touches_runs(study):
    before, compared = keys(study.runs()), len(study.runs(kind="comparison"))
    assert study.repro() == ["sync"]
    assert keys(study.runs()) == before

    study.edit("src/domainlens/reporting/drawing.py")
    assert set(study.repro()) == {"domains", "structure", "report", "sync"}

    study.set({"domains.scores.keep": 0.8})
    assert "domains.scores.keep" in study.run("dvc", "params", "diff")
    assert set(study.repro()) == {
        "scores@small-less-s1",
        "domain_tables",
        "domains",
        "report",
        "sync",
    }
    assert "held_out.alpha.last_layer" in study.run("dvc", "metrics", "diff")
    assert len(study.runs(kind="model")) == 4
    assert len(study.runs(kind="comparison")) == 2 * compared
    study.run("dvc", "plots", "diff")
    assert "first_layer" in (study / "dvc_plots/index.html").read_text()

    study.edit("src/domainlens/studies/domains/training.py")
    stale = study.outdated()
    assert "train_mixed@small-less-s1" in stale
    assert not any(name.startswith(("train_lm", "download")) for name in stale)


def test_a_new_capacity_trains_its_own_cells_and_a_removed_one_leaves(study):
    first = tagged(study.runs(), "domainlens.current")
    study.set({"domains.capacities.wide": {"width": 24, "feed_forward": 32}})
    assert "domains.capacities.wide.width" in study.run("dvc", "params", "diff")
    output = study.run("domainlens", "run", "domains")
    trained = [line.split(":")[0] for line in output.splitlines() if line.startswith("train_")]
    assert sorted(trained) == [
        f"train_{name}"
        for name in (
            "control@wide-less-s1-alpha",
            "control@wide-less-s1-beta",
            "mixed@wide-less-s1",
        )
    ]
    assert "To build: 3 models" in output
    assert set(study.table("domains/scores")["capacity"]) == {"small", "wide"}
    assert len(study.runs("control alpha small less s1")) == 1

    study.set({"domains.capacities.wide": ...})
    assert not any("train" in stage for stage in study.repro("domains"))
    assert set(study.table("domains/scores")["capacity"]) == {"small"}
    # Bare DVC, asked for one study whose report it has made before, still ends with a sync.
    assert tagged(study.runs(), "domainlens.current") == first
    assert not (study / "models/domains/wide").exists()
    study.commit()
    clone = study.git_clone(study.folder.with_name("clone"))
    clone.run("dvc", "cache", "dir", "--local", study / ".dvc/cache")
    clone.run("dvc", "checkout")
    assert not clone.outdated()


def test_diff_names_the_parameter_and_the_moves(study):
    def results():
        loss = study.table("domains/losses").query("model == 'mixed' and best")["val_loss"].item()
        score = study.table("domains/scores").query(f"{LAST_LAYER} and domain == 'alpha'")
        return np.array([loss, score["held_out"].item()])

    before, (old,) = results(), study.runs(MIXED)
    study.set({"domains.training.learning_rate": 0.03})
    study.run("domainlens", "run", "--no-estimate")
    study.commit()
    runs = {run.data.params["training.learning_rate"]: run.info.run_id for run in study.runs(MIXED)}
    assert runs.keys() == {"0.008", "0.03"}
    for versions in (("HEAD~", "HEAD"), (old.info.run_id, runs["0.03"])):
        output = study.start("domainlens", "diff", *versions, "--json", stderr=subprocess.DEVNULL)
        found = json.loads(output.communicate()[0])[0]
        assert found["parameters"] == [
            {"name": "domains.training.learning_rate", "before": "0.008", "after": "0.03"}
        ]
        loss = next(row for row in found["losses"] if row["model"] == "mixed")
        wanted = {
            "comparison": "control",
            "domain": "alpha",
            "layer": 2,
            "subset": "all",
            "measure": "svcca",
        }
        score = next(row for row in found["scores"] if wanted.items() <= row.items())
        assert [loss["change"], score["change"]] == pytest.approx(results() - before)
        assert score["beyond_interval"] == (abs(score["change"]) > score["interval"])
        assert "domains.training.learning_rate" in (study / "reports/diff.html").read_text()

    # Going back restores from the run cache, and a lost database is rebuilt from git.
    everything = keys(study.runs())
    study.set({"domains.training.learning_rate": 0.008})
    assert not any("train" in stage for stage in study.repro())
    assert keys(study.runs()) == everything
    rebuilt = study.copy(study.folder.with_name("rebuilt"))
    (rebuilt / "mlflow.db").unlink()
    rebuilt.run("domainlens", "sync", "--all-revisions")
    assert keys(rebuilt.runs()) == everything


def test_the_same_seed_gives_the_same_files(study):
    lock = (study / "dvc.lock").read_text()
    study.run("dvc", "repro", "--force", "--single-item", "tokenizer", "train_mixed", "scores")
    assert (study / "dvc.lock").read_text() == lock
    assert len(study.runs(MIXED)) == 1


def test_a_pretrained_start(study):
    shutil.copytree(study / f"models/domains/{CELL}/mixed/best", study / "models/pretrained/mine")
    study.set({"domains.capacities.small.pretrained": "models/pretrained/mine"})
    trained = study.json(f"models/domains/{CELL}/mixed/run.json")
    assert study.repro("train_mixed") == ["init@small-s1", "train_mixed@small-less-s1"]
    start = study.json(f"models/domains/{CELL}/mixed/run.json")["history"][0]
    best = min(row["val_loss"] for row in trained["history"])
    assert start["val_loss"] == pytest.approx(best)


def test_a_data_size_larger_than_a_domain(study):
    study.set({"domains.data_sizes.less": 250})
    output = study.run("dvc", "repro", "domains", fails=True)
    assert "data_sizes.less needs 250 training documents, but the domain 'alpha' has 220" in output
    assert "Traceback" not in output
    assert "Running stage 'train" not in output


def test_a_failed_stage_discards_no_other_result(study):
    study.set({"structure.text.format": "lines", "structure.text.files": ["absent.txt"]})
    study.set({"domains.scores.keep": 0.9})
    output = study.run("domainlens", "run", "--no-estimate", fails=True)
    assert "absent.txt does not exist" in output
    assert not (study / "data/structure/text").exists()
    assert study.repro("domains") == []
    assert len(study.runs(kind="study")) == 2
    assert study.json("reports/domains/runs.json")["params"]["scores"]["keep"] == 0.9


def test_training_runs_without_dvc_and_mlflow(study):
    folder = study / f"models/domains/{CELL}/mixed"
    weights = (folder / "best/model.safetensors").read_bytes()
    shutil.rmtree(folder)
    (study / "bare").mkdir()
    (study / "bare/sitecustomize.py").write_text(
        "import sys; sys.modules.update(dvc=None, mlflow=None)"
    )
    study.environment["PYTHONPATH"] = "bare"
    assert "MLflow" not in study.run(
        sys.executable, "src/domainlens/stages", "train_mixed", *CELL.split("/")
    )
    assert (folder / "best/model.safetensors").read_bytes() == weights


def test_the_estimate_counts_what_will_run(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    for name in THREAD_SETTINGS:  # the command sets them for its process
        monkeypatch.setenv(name, "1")
    assert command_json("estimate")["summary"].startswith("Everything is built")
    whole = command_json("estimate", "domains", "--from-nothing")
    assert whole["models"] == 4
    assert not any(stage.startswith("train_lm") for stage in whole["stages"])
    outputs = ("models/domains", "models/initial", "data/domains", "data/activations")
    written = sum(f.stat().st_size for o in outputs for f in (study / o).rglob("*") if f.is_file())
    assert 0.7 < whole["disk_bytes"] / (2 * written) < 2  # once more in DVC's cache
    study.set({"structure.taggers.epochs": 3})
    assert command_json("estimate")["models"] == 2
