"""The verdicts on trained models, where the truth is known."""

import pytest
from helpers import Study

from domainlens.stages.runner import run_stage

DOMAINS = {name: {"label": name} for name in "abcd"}
CHANGES = {
    "domains.corpus.domains": DOMAINS,
    "domains.capacities.wide": {"width": 32, "feed_forward": 32},
    "domains.controls.other_seed.capacities": [],
    "domains.model.dropout": 0.0,
    "domains.training.epochs": 6,
    "domains.training.checkpoints": [],
    "domains.scores.measures": ["svcca"],
    "domains.tokenizer.vocabulary": 700,
}


@pytest.mark.parametrize("placebo", [True, False])
def test_d7_and_d12(placebo, tmp_path, monkeypatch):
    """Domains have vocabularies of their own, unless their documents are dealt at random."""
    study = Study.clone(tmp_path, CHANGES | {"domains.split.placebo": placebo})
    monkeypatch.chdir(tmp_path)
    for stage in ("download", "split", "tokenizer", "encode"):
        run_stage(stage)
    for capacity in ("small", "wide"):
        cell = (capacity, "less", "s1")
        run_stage("init", capacity, "s1")
        for domain in DOMAINS:
            run_stage("train_control", *cell, domain)
        for stage in ("train_mixed", "activations", "scores", "behaviour"):
            run_stage(stage, *cell)
    run_stage("domain_tables")
    claims = {claim["id"]: claim for claim in study.json("reports/domains/claims.json")}
    assert (claims["D12"]["verdict"] == "supported") != placebo
    if placebo:
        assert claims["D7"]["low"] is not None
        assert claims["D7"]["verdict"] != "supported"
