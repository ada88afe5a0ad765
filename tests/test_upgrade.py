"""A study that the first release built opens whole, and `upgrade` brings it up to date."""

import io
import json
import subprocess
import tarfile

import numpy as np
import pytest
import torch
from helpers import ROOT, Study, command_json
from transformers import AutoModelForMaskedLM

import domainlens as dl
from domainlens.models.architectures.examples import Examples
from domainlens.models.checkpoints.checkpoint import open_checkpoint
from domainlens.params import load_params
from domainlens.settings import flatten, read_yaml
from domainlens.training.lstm.model import Lstm

RELEASE = "b67ea50"
CELL = "small/less/s1"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    base = Study(tmp_path_factory.mktemp("release"))
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(base / "code", filter="data")
    study = Study(base / "study")
    for place in (base, study):
        place.environment["PYTHONPATH"] = str(base / "code/src")
    base.run("domainlens", "init", "study", "--preset", "smoke")
    study.set(
        {"domains.controls.other_seed.capacities": [], "domains.training.learning_rate": 0.01}
    )
    study.run("domainlens", "run", "--no-estimate")
    study.commit()
    del study.environment["PYTHONPATH"]
    return study


@pytest.mark.parametrize("name", ["quick", "extended", "amazon", "wikisum", "wikipedia"])
def test_its_presets_load(old, name):
    assert (
        load_params(old / f"../code/presets/{name}.yaml").studies["domains"].model.architecture
        == "bert"
    )


def test_its_checkpoints_activations_and_tables_open(old):
    best = old / f"models/domains/{CELL}/mixed/best"
    ids = list(range(5, 15))
    network = open_checkpoint(best).cpu()
    ours = network.states(Examples.whole([ids]).batch(np.arange(1), torch.device("cpu"))[0])[-1]
    stock = AutoModelForMaskedLM.from_pretrained(best)(
        torch.tensor([ids]), output_hidden_states=True
    )
    torch.testing.assert_close(ours, stock.hidden_states[-1][0], atol=1e-5, rtol=0)
    assert len(Lstm.load(old / "models/structure/s1/lm/best").recurrent) == 2

    stored = old / f"data/activations/{CELL}/beta"
    found = command_json("compare", stored / "mixed", stored / "control")["svcca"]
    scores = dl.load(old.folder).domains.scores
    assert len(scores) == len(old.table("domains/scores"))
    row = old.table("domains/scores").query(
        "comparison == 'control' and epoch == 'best' and layer == 2 and subset == 'all' "
        "and measure == 'svcca' and domain == 'beta'"
    )
    assert found["held_out"] == pytest.approx(row["held_out"].item(), abs=1e-6)


def test_upgrade(old):
    def runs():
        client = old.client()
        found = client.search_runs([e.experiment_id for e in client.search_experiments()])
        return {run.info.run_id: run for run in found}

    before, params = runs(), flatten(read_yaml(old / "params.yaml"))
    weights = (old / f"models/domains/{CELL}/mixed/best/model.safetensors").read_bytes()
    for command in (("dvc", "repro"), ("domainlens", "run")):
        assert "run `domainlens upgrade`" in old.run(*command, fails=True)
    assert "0 runs added" in old.run("domainlens", "sync")

    told = old.run("domainlens", "upgrade")
    assert (
        "retrain the models of train_control (2), train_lm (2), train_mixed (1), train_tagger (1)"
        in told
    )
    assert (old / f"models/domains/{CELL}/mixed/best/model.safetensors").read_bytes() == weights
    assert flatten(read_yaml(old / "params.yaml")).items() >= params.items()
    assert (old / "dvc.yaml.1").read_bytes() == (old / "../code/dvc.yaml").read_bytes()

    old.run("domainlens", "run", "--no-estimate")
    assert "Everything is up to date" in old.run("domainlens", "upgrade")
    after = runs()
    for name, run in before.items():
        assert after[name].data.metrics.items() >= run.data.metrics.items()
    (study_run,) = (name for name, run in before.items() if run.info.run_name.startswith("domains"))
    for version in ("HEAD", study_run):
        diff = old.start("domainlens", "diff", version, "--json", stderr=subprocess.DEVNULL)
        changes = json.loads(diff.communicate()[0])[0]
        assert {row["before"] for row in changes["parameters"]} == {"(absent)"}
        assert changes["losses"] == changes["test_losses"] == []
        # The words that are matched to the specific ones now go by what the control saw.
        # The tables hold seven digits, and another order of sums can round the last one otherwise.
        moved = [row for row in changes["scores"] if abs(row["change"] or 0) > 1.5e-7]
        moved = [row for row in moved if row["subset"] != "matched"]
        assert moved == []
        assert "svcca_fixed" in {row["measure"] for row in changes["scores"]}
