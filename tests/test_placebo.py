"""The verdicts and the matrix of domains on trained models, where the truth is known."""

import pytest
from building import build
from helpers import Study

from domainlens.corpora.readers.synthetic import synthetic_documents

EVERY = {"capacities": ["small"], "data_sizes": ["less"]}
CHANGES = {
    "domains.corpus.source": "files",
    "domains.corpus.sample": 400,
    "domains.corpus.domains": {name: {"label": name} for name in "abc"},
    "domains.capacities.small": {"width": 32, "feed_forward": 32},
    "domains.controls.other_seed.capacities": [],
    "domains.more_seeds": EVERY | {"seeds": {f"s{n}": {"init": n, "order": n} for n in (2, 3)}},
    "domains.model.architecture": "gpt_neox",
    "domains.model.dropout": 0.0,
    "domains.data_sizes.less": 300,
    "domains.training.optimizer": "muon",
    "domains.training.learning_rate": 0.02,
    "domains.training.warmup_share": 0.05,
    "domains.training.steps": 200,
    "domains.training.epochs": 1,
    "domains.training.first_lengths": [],
    "domains.training.checkpoints": [],
    "domains.tokenizer.special_tokens": False,
    "domains.tokenizer.whole_words": 200,
    "domains.tokenizer.vocabulary": 500,
    "domains.scores.measures": ["svcca"],
    "domains.scores.directions": 24,
}


def language(name, count):
    """No two languages share a word."""
    documents = synthetic_documents(name, count, 5)
    return [" ".join(name + word for s in d for word, _ in s if word != ".") for d in documents]


def results(folder, texts, **changes):
    study = Study.clone(folder, CHANGES | changes)
    for name, lines in texts.items():
        (study / f"data/corpus/{name}.txt").write_text("\n".join(lines))
    build(study, until="domain_tables")
    claims = {claim["id"]: claim for claim in study.json("reports/domains/claims.json")}
    likeness = study.table("domains/likeness").set_index(["measure", "domain", "domain_b"])
    return claims, likeness


@pytest.mark.parametrize("placebo", [True, False])
def test_d12_is_supported_unless_the_domains_are_random_splits(placebo, tmp_path):
    texts = {name: language(name, 400) for name in "abc"}
    claims, likeness = results(tmp_path, texts, **{"domains.split.placebo": placebo})
    if placebo:
        assert claims["D12"]["reason"] == "within_noise"
        assert likeness["stands_out"].isna().all()
    else:
        assert claims["D12"]["verdict"] == "supported"


def test_a_mixture_of_two_domains_lies_between_them(tmp_path):
    a, c = language("a", 600), language("c", 600)
    _, likeness = results(tmp_path, {"a": a[:400], "b": a[400:] + c[400:], "c": c[:400]})
    for measure in ("svcca", "svcca_fixed"):
        pairs = likeness.loc[measure]
        assert pairs["high"]["a", "c"] < min(pairs["low"]["a", "b"], pairs["low"]["b", "c"])
    assert likeness["stands_out"]["svcca", "a", "c"] == "farther"
