"""Whose runs are whose in one MLflow store, and what each run gets."""

import json
import shutil

import pytest
from helpers import command_json, tagged

from domainlens.errors import InputError
from domainlens.tracking import live

MIXED = "mixed small less s1"
CURRENT = "domainlens.current"


def rewrite(study, name, change):
    values = study.json(f"reports/domains/{name}.json")
    change(values)
    (study / f"reports/domains/{name}.json").write_text(json.dumps(values))


def share(study, *others):
    for place in (study, *others):
        place.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{study / 'mlflow.db'}"


def test_other_numbers_from_the_same_inputs_get_a_run_of_their_own(study, tmp_path):
    study.sync()
    other = study.copy(tmp_path / "other")
    share(study, other)

    def nudge(saved):
        saved["models"][0]["history"][1]["val_loss"] += 2e-8

    rewrite(other, "runs", nudge)
    (ours,) = study.runs(MIXED)
    study.client().set_tag(ours.info.run_id, "mlflow.note.content", "Mine")
    tags = [place.sync().tag for place in (study, other, study, other)]
    runs = study.runs(MIXED)
    assert len(runs) == len(tagged(runs, CURRENT)) == 2
    assert tagged(runs, tags[0]) == tagged(runs, "mlflow.note.content", "Mine")
    assert len(tagged(runs, tags[1]) - tagged(runs, tags[0])) == 1


def test_a_moved_folder_is_the_same_working_copy(study, tmp_path):
    study.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{tmp_path / 'shared.db'}"
    shutil.copyfile(study / "mlflow.db", tmp_path / "shared.db")
    shutil.rmtree(study / "reports")  # so that nothing is attached to another folder's runs
    before = study.sync().tag
    study.folder = study.folder.rename(tmp_path / "moved")
    assert study.sync().tag == before


def test_runs_without_an_identity_are_adopted_by_their_study_alone(study, tmp_path):
    study.sync()
    client, old = study.client(), study.runs()
    for run in old:
        for tag in run.data.tags:
            if tag.startswith(("domainlens.identity", "domainlens.copy", f"{CURRENT}.")):
                client.delete_tag(run.info.run_id, tag)
    stranger = study.copy(tmp_path / "stranger")
    shutil.rmtree(stranger / ".git")
    (stranger / ".study-id").write_text("stranger")
    share(study, stranger)
    assert stranger.sync().added > len(old)
    assert not study.runs()
    assert study.sync().added == 0
    assert tagged(study.runs(), CURRENT) == {run.info.run_id for run in old}


def test_a_run_gets_its_own_figures_or_none(study):
    (first,), client = study.runs(kind="study"), study.client()

    def figure():
        study.sync()
        folder = study / "mlruns/domains" / first.info.run_id / "artifacts/figures"
        return (folder / "losses.png").read_bytes()

    drawn = figure()
    study.run("git", "checkout", "--quiet", "-b", "other")
    rewrite(study, "claims", lambda claims: claims[0].update(verdict="contradicted", note="New"))
    study.commit()
    study.sync()
    (second,) = (run for run in study.runs(kind="study") if run.info.run_id != first.info.run_id)
    assert not client.list_artifacts(second.info.run_id, "figures")
    (study / "reports/domains/figures/losses.png").write_bytes(b"drawn on the other branch")
    study.run("git", "checkout", "--quiet", "-")
    assert figure() == drawn


def test_claims_are_compared_and_logged_part_by_part(study, monkeypatch):
    def decide(effects, by):
        parts = [
            {"name": name, "effect": e, "low": e - 0.01, "high": e + 0.01, "control": False}
            for name, e in effects.items()
        ]
        found = {"parts": parts, "decided_by": by, "effect": effects[by]}
        rewrite(study, "claims", lambda claims: claims[3].update(found, id="D4"))
        study.sync()

    decide({"rise with capacity": 0.5, "room below +0.02": 0.25}, by="rise with capacity")
    study.commit()
    decide({"room below +0.02": -0.25, "rise with capacity": 0.5}, by="room below +0.02")
    monkeypatch.chdir(study.folder)
    (moved,) = command_json("diff", "HEAD")[0]["verdicts"]
    assert (moved["id"], moved["part"], moved["change"]) == ("D4", "room below +0.02", -0.5)
    logged = [
        {name: value for name, value in run.data.metrics.items() if name.startswith("effect.D4")}
        for run in study.runs(kind="study")[:2]
    ]
    assert logged == [
        {"effect.D4/rise_with_capacity": 0.5, "effect.D4/room_below_0.02": room}
        for room in (-0.25, 0.25)
    ]


def test_under_run_only_a_long_training_connects(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    monkeypatch.setenv("DOMAINLENS_SYNC_FOLLOWS", "1")
    record = {"study": "domains", "key": "new", "labels": {"model": "long"}, "params": {}}
    rows = [{"epoch": epoch, "val_loss": 1.0} for epoch in range(2)]
    live.LiveRun(record).log(rows[0])
    assert not study.runs("long")
    monkeypatch.setattr(live, "WATCHED_SECONDS", 0.2)
    training = live.LiveRun(record)
    training.log(rows[0])
    while not study.runs("long"):
        training.log(rows[1])
    (run,) = study.runs("long")
    assert len(study.client().get_metric_history(run.info.run_id, "val_loss")) == 2


@pytest.mark.parametrize("address", ["file:mlruns", "./mlruns"])
def test_a_folder_as_tracking_address_is_one_line_before_any_work(built, address):
    process = built.start("env", f"MLFLOW_TRACKING_URI={address}", "domainlens", "run")
    (line,) = process.communicate()[0].splitlines()
    assert "unset it, or give sqlite:///PATH" in line


def test_a_damaged_database_is_one_line(study):
    (study / "mlflow.db").write_text("no database" * 100)
    with pytest.raises(InputError, match=r"^MLflow failed .*check mlflow\.db[^\n]*$"):
        study.sync()
