from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import command_json

from domainlens.analysis.judging.verdicts import claim, part, unless_unlearned
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS, block_mean
from domainlens.studies.domains.judging.claims import domain_claims
from domainlens.studies.domains.measuring.geometry import separation
from domainlens.studies.structure.judging.claims import structure_claims
from domainlens.studies.structure.judging.settling import settling

CAPACITIES, SIZES = ["c0", "c1", "c2"], ["d0", "d1"]
GRID = {"domain": list("abcde"), "seed": ["s"], "capacity": CAPACITIES, "data": SIZES}
KINDS = {"pos": "syntax", "sem": "semantics", "doc": "topic"}


def simulated(draw, mean, **axes):
    """Every row has noise of its own, as a model has, and each block has more."""
    table = pd.DataFrame(product(*axes.values()), columns=list(axes))
    centre = np.asarray(mean(table), float) + 0.004 * draw.standard_normal(len(table))
    blocks = centre[:, None] + 0.004 * draw.standard_normal((len(table), 10))
    return table.assign(
        score=centre, measure="svcca", **dict(zip(BLOCK_COLUMNS, blocks.T, strict=True))
    )


def domain_verdicts(seed, effect, shared_with_untrained=False):
    draw = np.random.default_rng(seed)

    def capacity(t):
        return t.capacity.map(CAPACITIES.index)

    def score(t):
        planted = capacity(t) * (1 - t.layer) - t.data.map(SIZES.index) - t.layer
        planted += 3 * capacity(t) * (t.subset == "specific") - (t.comparison == "other_domain")
        planted *= (t.comparison != "untrained") | shared_with_untrained
        start = (t.comparison == "control") & (t.epoch == "0")
        return np.where(start, 1.01, 0.6 + effect * planted)

    def overlap(t):
        falls = (t.quantity == "predictions") & (t.subset == "general")
        return 0.3 + effect * capacity(t) * (t.comparison == "control") * np.where(falls, -1, 1)

    def loss(t):
        return 5 - effect * (t.data.map(SIZES.index) + 2 * (capacity(t) > 0))

    comparisons = ["control", "other_domain", "other_seed", "untrained"]
    subsets = ["all", "all_by_word", "general", "specific", "matched"]
    overlaps = {"quantity": ["neighbours", "predictions"], "comparison": ["control", "untrained"]}
    tables = {
        "scores": simulated(
            draw,
            score,
            **GRID,
            comparison=comparisons,
            subset=subsets,
            epoch=["0", "best"],
            layer=[0, 1, 2],
        ),
        "overlaps": simulated(draw, overlap, **GRID, **overlaps, subset=["general", "specific"]),
        "separation": simulated(
            draw, lambda t: 0.7 + effect * (t.model == "mixed"), **GRID, model=["mixed", "control"]
        ),
        "test_losses": simulated(draw, loss, **GRID, model=["mixed"]),
    }
    return {c["id"]: c["verdict"] for c in domain_claims(tables, CAPACITIES, SIZES)}


def test_planted_effects_are_found():
    assert set(domain_verdicts(0, 0.03).values()) == {"supported"}
    reversed_effects = domain_verdicts(0, -0.03)
    assert reversed_effects.pop("D6") == "supported"
    assert set(reversed_effects.values()) == {"contradicted"}


def test_a_trend_that_untrained_models_share_is_no_support():
    verdicts = domain_verdicts(0, 0.03, shared_with_untrained=True)
    assert {verdicts[name] for name in ("D1", "D2", "D4", "D5", "D7")} == {"inconclusive"}


def test_no_effect_is_seldom_supported():
    # D6 claims that there is no difference, so here it is true.
    verdicts = pd.DataFrame(domain_verdicts(seed, 0) for seed in range(60)).drop(columns="D6")
    assert (verdicts == "supported").mean().max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 60)
    assert (verdicts == "supported").mean(axis=None) <= 0.05


@pytest.mark.parametrize(("domains", "seeds"), [(1, 1), (5, 1), (5, 2), (2, 3)])
def test_intervals_allow_for_blocks_domains_and_seeds(domains, seeds):
    draw, supported = np.random.default_rng(0), 0
    index = pd.MultiIndex.from_product([range(domains), range(seeds)], names=["domain", "seed"])
    for _ in range(300):
        # One level of a factor says nothing about its spread, and the verdict says as much.
        values = draw.standard_normal((domains, 1, 10)) + (domains > 1) * draw.standard_normal(
            (domains, 1, 1)
        )
        values = values + (seeds > 1) * 0.5 * draw.standard_normal((1, seeds, 1))
        supported += part("", pd.DataFrame(values.reshape(-1, 10), index)).low > 0
    assert supported / 300 <= 0.05 + np.sqrt(0.05 * 0.95 / 300)


@pytest.mark.parametrize(("loss", "withheld"), [(5.8, False), (5.95, True), (np.nan, True)])
def test_no_verdict_on_models_that_know_frequencies_alone(loss, withheld):
    claims = [{"verdict": verdict, "note": ""} for verdict in ("supported", "contradicted")]
    losses = pd.DataFrame(
        {"model": ["mixed", "mixed", "control_a"], "best": [False, True, True]}
    ).assign(masked_loss=[7, 5, loss], unigram_loss=6)
    found = unless_unlearned(claims, losses, "masked_loss")
    if withheld:
        assert {c["verdict"] for c in found} == {"inconclusive"}
        assert "1 of 2 models, such as control_a" in found[0]["note"]
    else:
        assert found == claims


def test_too_little_evidence_is_inconclusive():
    one = pd.DataFrame([[1.0]], pd.MultiIndex.from_tuples([("a", "s")], names=["domain", "seed"]))
    found = claim("X", "", [part("", one)])
    assert (found["verdict"], found["low"]) == ("inconclusive", None)
    assert "one seed" in found["note"]


def test_the_authors_logs(shared):
    claims = command_json("claims", shared / "published/grid.csv")["amazon"]
    assert [(c["id"], c["verdict"]) for c in claims] == [(f"D{n}", "supported") for n in (3, 4, 5)]
    data_first, data_last, first, last = (p["counts"] for c in claims for p in c["parts"])
    assert [(c["monotone"], c["series"]) for c in (data_first, data_last)] == [(24, 25), (5, 25)]
    assert [(c["end_to_end"], c["series"]) for c in (first, last)] == [(20, 20)] * 2


def test_settling():
    epochs = np.arange(6.0)
    assert settling(epochs, np.array([0, 0.5, 0.97, 1, 0.99, 1])) == {
        "peak": 3,
        "stabilised": 2,
        "converged": 2,
    }
    past_its_peak = settling(epochs, np.array([0, 1, 0.9, 0.8, 0.8, 0.8]))
    assert past_its_peak["stabilised"] == 3
    assert np.isnan([past_its_peak["converged"], settling(epochs, epochs)["stabilised"]]).all()


def structure_verdicts(planted):
    def score(t):
        rank = t.task.map(list(KINDS).index)
        tagger = np.select(
            [t.layer == 0, t.layer == 1],
            [0.6 - 0.02 * t.epoch, 0.3 + 0.03 * abs(t.epoch - 3)],
            (0.7 - 0.1 * rank) * np.minimum(t.epoch / (1.5 + 2 * rank), 1),
        )
        curves = {
            "final": np.minimum(t.epoch / (9 - 3 * t.layer), 1),
            "other_seed": 0.9,
            "layers": 0.6,
            "tagger": tagger,
            "shuffled": tagger + 0.1,
        }
        return (
            np.select([t.comparison == name for name in curves], list(curves.values()), 0.2)
            if planted
            else 0.5 + 0 * t.epoch
        )

    draw = np.random.default_rng(0)
    axes = {"seed": list("abcd"), "task": list(KINDS), "epoch": np.arange(9.0), "layer": [0, 1, 2]}
    comparisons = ["final", "other_seed", "layers", "tagger", "shuffled", "untrained"]
    scores = simulated(draw, score, **axes, layer_b=[1, 2], comparison=comparisons)
    probes = simulated(draw, lambda t: 0.4 + 0 * t.epoch, **axes)
    return {c["id"]: c["verdict"] for c in structure_claims(scores, probes, KINDS)}


def test_structure_claims():
    assert structure_verdicts(planted=True) == {f"S{n}": "supported" for n in range(1, 10)}
    assert "supported" not in structure_verdicts(planted=False).values()


def test_block_mean_and_separation():
    draw = np.random.default_rng(0)
    values, specific = draw.random(600), np.arange(600) % 3 == 0
    assert block_mean(values, draw.integers(40, size=600))["value"] == pytest.approx(values.mean())
    states = draw.standard_normal((600, 80))
    assert separation(states, specific, np.arange(600))["value"] == pytest.approx(0.5, abs=0.07)
    assert separation(states + specific[:, None], specific, np.arange(600))["value"] == 1
