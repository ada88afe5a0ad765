"""Kills, edits and several processes at once."""

import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest
import torch
from building import build
from helpers import Study
from safetensors.torch import load_file

from domainlens.tracking.connection import SYNC_FOLLOWS

TRAIN = ("python", "src/domainlens/stages", "train_mixed", "small", "less", "s1")
REPLICATE = ("download", "split", "tokenizer", "encode", "init_replicate", "train_replicate")
MIXED = "models/domains/small/less/s1/mixed"


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def wait_for_training(process):
    seen = ""
    while not seen.endswith("Training:"):
        seen += (letter := process.stdout.read(1))
        assert letter, seen


def test_twenty_kills_end_in_the_same_weights_and_one_run(study):
    study.set(
        {
            "domains.training.epochs": 150,
            "domains.training.patience": 150,
            "domains.data_sizes.less": 30,
        }
    )
    shutil.rmtree(study / MIXED)
    unbroken = study.copy(study.folder.with_name("unbroken"))
    process = unbroken.start(*TRAIN)
    wait_for_training(process)
    start = time.monotonic()
    process.communicate()
    seconds, draw = time.monotonic() - start, random.Random(0)
    for _ in range(20):
        process = study.start(*TRAIN)
        wait_for_training(process)
        time.sleep(draw.uniform(0, seconds / 20))
        process.kill()
        process.communicate()
        assert not (study / MIXED).exists()
    (live,) = (run for run in study.runs("mixed small less s1") if run.info.status == "RUNNING")
    assert "val_loss" in live.data.metrics
    assert "| 0/" not in study.run(*TRAIN)
    assert contents(study / MIXED) == contents(unbroken / MIXED)
    (run,) = (
        r for r in study.runs("mixed small less s1") if r.data.params["training.epochs"] == "150"
    )
    assert (run.info.run_id, run.info.status) == (live.info.run_id, "FINISHED")
    assert sorted(
        p.step for p in study.client().get_metric_history(run.info.run_id, "val_loss")
    ) == list(range(151))
    assert not list(study.folder.glob(".domainlens/resume/*/"))


def test_an_edit_during_a_stage_fails_it_and_the_new_value_starts_afresh(study):
    study.set({"domains.training.epochs": 15})
    process = study.start(*TRAIN)
    wait_for_training(process)
    study.set({"domains.training.epochs": 4})
    assert "domains.training changed while train_mixed was running" in process.communicate()[0]
    assert process.returncode
    assert not (study / MIXED).exists()
    assert "| 0/" in study.run(*TRAIN)


def test_a_failed_write_leaves_no_output(study):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    shutil.rmtree(study / "data/activations")
    process = study.start(*TRAIN[:2], "activations", *TRAIN[3:], preexec_fn=limit)
    assert "error: [Errno 27]" in process.communicate()[0]
    assert not (study / "data/activations/small/less/s1").exists()


def test_a_full_disk_is_one_line(study):
    if subprocess.call(["unshare", "--mount", "true"]):
        pytest.skip("needs mount namespaces")
    # The safetensors library raises an error of its own for this.
    fill = "mount -t tmpfs -o size=4k none data/domains/tokens && exec"
    command = f"{fill} python src/domainlens/stages encode"
    (line,) = study.run("unshare", "--mount", "sh", "-c", command, fails=True).splitlines()
    assert line.startswith("error: the disk is full")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_takes_its_jobs_with_it(study, number):
    study.set({"domains.training.epochs": 5000, "domains.training.patience": 5000})
    log = study / ".domainlens/logs/train_mixed@small-less-s1.log"
    log.unlink()
    run = ("domainlens", "run", "--no-estimate")
    process = study.start(*run, "train_mixed")
    try:
        while not (log.exists() and "%|" in log.read_text()):
            assert process.poll() is None
            time.sleep(0.1)
        jobs = psutil.Process(process.pid).children(recursive=True)
        assert "another run is active" in study.run(*run, fails=True)
    finally:
        process.send_signal(number)
    process.communicate(timeout=60)
    assert len(jobs) >= 3
    assert not [job for job in psutil.wait_procs(jobs, 5)[1] if job.status() != "zombie"]
    assert "train_mixed@small-less-s1" in study.outdated()  # DVC is not locked


def test_four_jobs_start_together_on_a_new_database(study):
    (study / "mlflow.db").unlink()
    jobs = [("train_control", *TRAIN[3:], name) for name in ("alpha", "beta")]
    jobs += [TRAIN[2:], ("train_other_seed", *TRAIN[3:])]
    for process in [study.start(*TRAIN[:2], *job) for job in jobs]:
        output = process.communicate()[0]
        assert not process.returncode, output
    assert [run.info.status for run in study.runs()] == ["FINISHED"] * 4


@pytest.mark.parametrize(
    ("stage", "folder", "name"),
    [
        (TRAIN[2:], MIXED, "mixed small less s1"),
        (("train_lm", "s1", "lm"), "models/structure/s1/lm", "lm s1"),
    ],
)
def test_two_processes_give_the_loss_of_one(study, stage, folder, name):
    study.set({"domains.model.dropout": 0.0, "structure.model.dropout": 0.0})
    study.set({"structure.language_model.learning_rate": 1.0})
    if folder == MIXED:
        shutil.rmtree(study / "models/initial")
        study.stage("init", "small", "s1")
    alone = study.copy(study.folder.with_name("alone"))
    alone.stage(*stage)
    study.set({"launcher.kind": "accelerate", "launcher.processes": 2})
    # What `accelerate config` saved for another project must not give out the GPUs.
    (study / "hub/accelerate").mkdir(parents=True)
    (study / "hub/accelerate/default_config.yaml").write_text(
        "compute_environment: LOCAL_MACHINE\ndistributed_type: MULTI_GPU\ngpu_ids: 6,7\n"
    )
    study.environment["HF_HOME"] = str(study / "hub")
    process = study.start(*TRAIN[:2], *stage, stdout=subprocess.DEVNULL)
    listening, ranks, gpus = set(), set(), set()
    while process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                ranks.add(child.environ().get("RANK"))
                gpus.add(child.environ().get("CUDA_VISIBLE_DEVICES"))
                listening |= {c.laddr.ip for c in child.net_connections() if c.status == "LISTEN"}
            except psutil.Error:
                continue
        time.sleep(0.1)
    assert not process.returncode
    assert ranks >= {"0", "1"}
    assert "6,7" not in gpus
    assert listening <= {"127.0.0.1", "::1"}
    one, two = (
        [row["val_loss"] for row in s.json(f"{folder}/run.json")["history"]] for s in (alone, study)
    )
    assert two == pytest.approx(one, abs=1e-4)
    assert len(study.runs(name, study=folder.split("/")[1])) == 2  # the built study's, and this one


@pytest.mark.parametrize("architecture", ["modernbert", "gpt_neox", "llama"])
def test_two_processes_with_muon_and_micro_batches_give_the_weights_of_one(architecture, tmp_path):
    seeds = {"s2": {"init": 2, "order": 3}}
    changes = {
        "domains.model.architecture": architecture,
        "domains.model.dropout": 0.0,
        "domains.training.optimizer": "muon",
        "domains.training.steps": 9,
        "domains.controls.other_seed.capacities": [],
        "domains.more_seeds": {"capacities": ["small"], "data_sizes": ["less"], "seeds": seeds},
    }
    alone = build(Study.clone(tmp_path / "alone", changes), only=REPLICATE)
    shared = alone.copy(tmp_path / "shared")
    shared.set({"launcher.kind": "accelerate", "launcher.processes": 2})
    shared.set({"domains.training.micro_batch_tokens": 100})
    shared.environment[SYNC_FOLLOWS] = "1"
    shared.stage("train_replicate", "small", "less", "s2")
    for model in ("mixed", "control_beta"):
        one, two = (
            load_file(study / f"models/domains/small/less/s2/{model}/epoch_3/model.safetensors")
            for study in (alone, shared)
        )
        # Adam turns the rounding noise in a key's bias, whose gradient is zero, into whole steps.
        names = [name for name in one if not name.endswith("query_key_value.bias")]
        torch.testing.assert_close(*([w[n] for n in names] for w in (one, two)), atol=1e-4, rtol=0)
