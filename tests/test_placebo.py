"""The verdicts on trained models, where the truth is known."""

import pytest
from helpers import Study

from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.stages.runner import run_stage

DOMAINS = {name: {"label": name} for name in "abcd"}
CHANGES = {
    "domains.corpus.source": "files",
    "domains.corpus.domains": DOMAINS,
    "domains.capacities.small.width": 32,
    "domains.capacities.wide": {"width": 48, "feed_forward": 32},
    "domains.controls.other_seed.capacities": [],
    "domains.model.dropout": 0.0,
    "domains.data_sizes.less": 200,
    "domains.training.epochs": 20,
    "domains.training.patience": 20,
    "domains.training.first_lengths": [],
    "domains.tokenizer.special_tokens": False,
    "domains.tokenizer.whole_words": 200,
    "domains.training.checkpoints": [],
    "domains.scores.measures": ["svcca"],
    "domains.tokenizer.vocabulary": 800,
}


@pytest.mark.parametrize("placebo", [True, False])
def test_d7_and_d12(placebo, tmp_path, monkeypatch):
    """Domains share no word, unless their documents are dealt at random."""
    study = Study.clone(tmp_path, CHANGES | {"domains.split.placebo": placebo})
    for name in DOMAINS:
        documents = synthetic_documents(name, 300, 5)
        lines = (" ".join(name + w for s in d for w, _ in s if w != ".") for d in documents)
        (study / f"data/corpus/{name}.txt").write_text("\n".join(lines))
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
    assert "Withheld" not in claims["D12"]["note"]
    assert (claims["D12"]["verdict"] == "supported") != placebo
    if placebo:
        assert claims["D7"]["low"] is not None
        assert claims["D7"]["verdict"] != "supported"
