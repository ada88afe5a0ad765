"""Each rule for a verdict, and each claim, on results whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import simulations as simulated
from helpers import command_json
from scipy import stats

from domainlens.analysis.judging.contrasts import own_less_others, trend
from domainlens.analysis.judging.estimates import estimate, holm
from domainlens.analysis.judging.settling import settling
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS, block_mean
from domainlens.studies.domains.judging.questions import likeness, specialist
from domainlens.studies.domains.measuring.geometry import matched_separation, separation

PLANTED = {f"D{number}": 0.1 for number in range(1, 13)}


@pytest.fixture
def draw():
    return np.random.default_rng(0)


def outcomes(claims):
    return {name: claim.get("reason", claim["verdict"]) for name, claim in claims.items()}


def test_planted_effects_are_found_in_both_directions(draw):
    claims = simulated.judge_domains(simulated.domain_tables(draw, PLANTED))
    assert set(outcomes(claims).values()) == {"supported"}
    assert claims["D3"]["effect"] == pytest.approx(-0.1, abs=0.01)
    assert claims["D3"]["finding"].endswith("; the claim needs it below 0.")
    assert claims["D6"]["effect"] == pytest.approx(0, abs=0.01)
    assert {claim["seeds"] for claim in claims.values()} == {3}
    reverse = {name: -size for name, size in PLANTED.items()}
    found = outcomes(simulated.judge_domains(simulated.domain_tables(draw, reverse)))
    assert found.pop("D6") == "supported"
    assert set(found.values()) == {"contradicted"}


def test_layers_out_of_order_contradict_d1_though_their_trend_falls(draw):
    claim = simulated.judge_domains(simulated.domain_tables(draw, PLANTED, middle_layer=0.2))["D1"]
    assert claim["verdict"] == "contradicted"
    assert claim["decided_by"] == "the score of layer 0 less that of layer 1"


@pytest.mark.parametrize("sign", [1, -1])
def test_a_trend_that_untrained_models_share_decides_nothing(sign, draw):
    effects = dict.fromkeys(("D1", "D4", "D5", "D7"), 0.1 * sign)
    found = outcomes(
        simulated.judge_domains(simulated.domain_tables(draw, effects, untrained_too=True))
    )
    assert {found[name] for name in effects} == {"within_noise"}
    if sign > 0:
        tables = simulated.domain_tables(draw, effects, untrained_too=True)
        assert simulated.judge_domains(tables)["D4"]["decided_by"].endswith("untrained models")


def test_only_cells_with_three_seeds_decide(draw):
    tables = simulated.domain_tables(draw, PLANTED)
    kept = "seed == 's' or (capacity == 'c2' and data == 'd0')"
    claims = simulated.judge_domains({name: table.query(kept) for name, table in tables.items()})
    found = outcomes(claims)
    assert {name for name in found if found[name] == "supported"} == {
        "D1",
        "D2",
        "D6",
        "D10",
        "D12",
    }
    assert [claims["D4"][key] for key in ("reason", "leaning", "seeds")] == [
        "too_few_seeds",
        "supported",
        1,
    ]


def test_a_grid_of_one_cell_does_not_test_the_trends(draw):
    tables = simulated.domain_tables(draw, PLANTED)
    one = {name: table.query("capacity == 'c0' and data == 'd0'") for name, table in tables.items()}
    found = outcomes(simulated.judge_domains(one))
    assert {found[f"D{number}"] for number in (3, 4, 5, 7, 8, 9, 11)} == {"not_tested"}


@pytest.mark.parametrize(
    ("stuck", "undertrained"),
    [("capacity == 'c0'", {"D11"}), ("data == 'd1'", {"D3", "D7", "D8", "D9", "D11"})],
)
def test_a_cell_that_has_not_learned_is_left_out_and_voids_no_other(stuck, undertrained, draw):
    losses = simulated.grid(
        capacity=simulated.CAPACITIES, data=simulated.SIZES, seed=simulated.SEEDS, model=["mixed"]
    ).assign(best=True, unigram_loss=6.0, count_loss=4.0, masked_loss=4.19)
    losses.loc[losses.query(f"{stuck} and seed == 't'").index, "masked_loss"] = 4.21
    claims = simulated.judge_domains(simulated.domain_tables(draw, PLANTED), losses)
    found = outcomes(claims)
    assert {
        name: "undertrained" if name in undertrained else "supported" for name in found
    } == found
    assert "of 18 models fall short, such as mixed c0" in claims["D11"]["note"]


@pytest.mark.parametrize(
    ("measure", "effect", "expected"),
    [
        ("svcca_fixed", 0.1, "supported"),
        ("svcca_fixed", 0, "depends_on_measure"),
        ("cka", 0, "supported"),
        ("cka", -0.1, "depends_on_measure"),
    ],
)
def test_both_rank_rules_must_agree_and_no_measure_oppose(measure, effect, expected, draw):
    tables = simulated.domain_tables(draw, PLANTED)
    other = simulated.domain_tables(draw, PLANTED | {"D4": effect})["scores"].assign(
        measure=measure
    )
    tables["scores"] = pd.concat([tables["scores"], other], ignore_index=True)
    assert outcomes(simulated.judge_domains(tables))["D4"] == expected


def test_holm():
    assert holm([0.04, 0.001, 0.02]) == [True, True, True]
    assert holm([0.04, 0.001, 0.03]) == [False, True, False]


def test_with_seeds_alone_the_interval_is_students():
    values = [0.1, 0.4, 0.2]
    found = estimate(
        pd.DataFrame({"domain": "", "seed": list("stu"), "score": values}).set_index(
            ["domain", "seed"]
        )
    )
    expected = stats.ttest_1samp(values, 0)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert found.p_value(0) == pytest.approx(expected.pvalue)
    critical = stats.t.ppf(0.975, 2)
    unbiased_error = found.error / (stats.chi.mean(2) / np.sqrt(2))
    power = stats.nct.sf(critical, 2, found.detectable(0.05, 0.8) / unbiased_error)
    assert power == pytest.approx(0.8)


def test_a_trend_runs_over_the_levels_that_a_series_has():
    rows = [
        ("a", 0, 1.0),
        ("a", 1, 5.0),
        ("a", 2, 3.0),
        ("b", 1, 1.0),
        ("b", 2, 0.5),
        ("c", 0, 9.0),
    ]
    frame = pd.DataFrame(rows, columns=["domain", "level", "score"]).assign(seed="")
    found = trend(frame.set_index(["domain", "seed", "level"]), "level", [0, 1, 2])
    assert found["score"].tolist() == pytest.approx([2, -0.5])


def test_a_control_that_is_good_on_every_text_adds_no_spread():
    t = simulated.grid(domain=list("abcd"), seed=[""], domain_b=list("abcd"))
    level = {"a": 0.0, "b": 0.3, "c": -0.2, "d": 0.05}
    t["score"] = 2 * t.domain.map(level) + t.domain_b.map(level) + 0.01 * (t.domain == t.domain_b)
    t = t.set_index(["domain", "seed", "domain_b"])
    own, others = (t.query(f"domain {sign} domain_b") for sign in ("==", "!="))
    assert own_less_others(own.droplevel("domain_b"), others)["score"].tolist() == pytest.approx(
        [0.01] * 4
    )


def test_the_authors_logs(shared):
    claims = command_json("claims", shared / "published/grid.csv")["amazon"]
    assert [(c["id"], c["reason"], c["leaning"]) for c in claims] == [
        (f"D{n}", "too_few_seeds", "supported") for n in (3, 4, 5)
    ]
    parts = [part for claim in claims for part in claim["parts"]]
    assert [part["effect"] for part in parts] == pytest.approx(
        [-0.212, -0.147, 0.176, -0.269], abs=1e-3
    )
    data_first, data_last, first, last = (part["counts"] for part in parts)
    assert [(c["monotone"], c["series"]) for c in (data_first, data_last)] == [(24, 25), (5, 25)]
    assert [(c["end_to_end"], c["series"]) for c in (first, last)] == [(20, 20)] * 2


def as_the_paper_says(t):
    rank = t.task.map({"pos": 0, "sem": 1, "doc": 2}).fillna(0)
    top = (0.4 - 0.15 * rank) * np.minimum(t.epoch / (1.5 + 2.5 * rank), 1)
    tagger = np.select(
        [t.layer == 0, t.layer == 1], [-0.03 * t.epoch, 0.04 * abs(t.epoch - 3)], top
    )
    curves = {
        "final": np.minimum(t.epoch / (10 - 4 * t.layer), 1) - 0.5,
        "other_seed": 0.49,
        "layers": 0.1,
        "tagger": tagger,
        "shuffled": tagger + np.where(t.task == "doc", 0.1, -0.1),
    }
    return np.select([t.comparison == name for name in curves], list(curves.values()), -0.3)


def test_structure_claims(draw, monkeypatch):
    monkeypatch.setattr(simulated, "NOISE", 0.0005)
    scores = simulated.structure_scores(draw, as_the_paper_says)
    found = outcomes(simulated.judge_structure(draw, scores))
    assert found.pop("S10") == "within_noise"  # POS stays at its peak here
    assert set(found.values()) == {"supported"}
    assert set(outcomes(simulated.judge_structure(draw, scores.query("seed != 'u'"))).values()) == {
        "too_few_seeds"
    }


def test_curves_that_never_settle_are_not_compared(draw):
    scores = simulated.structure_scores(draw, lambda t: t.epoch / 16)
    claims = simulated.judge_structure(draw, scores)
    assert [(claims[name]["reason"], claims[name]["effect"]) for name in ("S1", "S7")] == [
        ("not_tested", None)
    ] * 2


def test_a_dip_that_an_untrained_tagger_shares_is_no_support(draw):
    scores = simulated.structure_scores(draw, lambda t: 0.05 * abs(t.epoch - 3))
    assert outcomes(simulated.judge_structure(draw, scores, "S5")) == {"S5": "within_noise"}


def test_scores_that_move_apart_under_the_two_rank_rules_do_not_support_s9(draw):
    rising, falling = (
        simulated.structure_scores(
            draw, lambda t, s=sign: s * (t.comparison == "tagger") * t.epoch / 30
        )
        for sign in (1, -1)
    )
    scores = pd.concat([rising, falling.assign(measure="svcca_fixed")], ignore_index=True)
    assert outcomes(simulated.judge_structure(draw, scores, "S9")) == {"S9": "depends_on_measure"}


@pytest.mark.parametrize(
    ("rows", "change", "expected"),
    [
        ("model == 'lm'", {"learning_rate": 20.0}, ["undertrained"] * 2),
        ("model == 'other_seed' and seed == 's'", {"val_loss": 5.0}, ["too_few_seeds"] * 2),
        ("model == 'tagger_doc'", {"val_loss": 5.0}, ["undertrained", "supported"]),
    ],
)
def test_structure_models_must_have_learned_and_converged(rows, change, expected, draw):
    losses = simulated.structure_losses()
    losses.loc[losses.query(rows).index, list(change)] = list(change.values())
    scores = simulated.structure_scores(draw, as_the_paper_says)
    found = [outcomes(simulated.judge_structure(draw, scores, n, losses))[n] for n in ("S8", "S11")]
    assert found == expected


def finished_scores(draw, comparisons, mean, **axes):
    cell = {"capacity": ["c"], "data": ["d"], "epoch": ["best"], "subset": ["all"]}
    t = simulated.grid(
        **cell, comparison=comparisons, domain=list("abcd"), seed=list("stuv"), layer=[0, 1], **axes
    )
    scores = simulated.noisy(draw, t, mean(t))
    return pd.concat([scores, scores.assign(measure="svcca_fixed")], ignore_index=True)


def test_a_score_is_placed_between_its_floor_and_its_ceiling(draw):
    levels = {"untrained": 0.2, "other_domain": 0.45, "control": 0.5, "ceiling": 0.6}
    table = specialist(finished_scores(draw, list(levels), lambda t: t.comparison.map(levels)))
    means = table.groupby("quantity")["value"].mean()
    assert [means["position"], means["lead"]] == pytest.approx([0.75, 0.05], abs=0.01)
    assert ((table["low"] < table["value"]) & (table["value"] < table["high"])).all()


@pytest.mark.parametrize(("closeness", "learned"), [(0.1, True), (0.1, False), (0, True)])
def test_a_pair_of_domains_stands_out_only_if_it_is_apart(closeness, learned, draw):
    scores = finished_scores(
        draw,
        ["between_controls"],
        lambda t: 0.5 + closeness * (t.domain.isin(["a", "b"]) & t.domain_b.isin(["a", "b"])),
        domain_b=list("abcd"),
    ).query("domain != domain_b")
    table = likeness(scores, {("c", "d")} if learned else set()).query("measure == 'svcca'")
    assert table["value"].tolist() == pytest.approx([0.5 + closeness, *[0.5] * 5], abs=0.01)
    closer = table.query("stands_out == 'closer'")[["domain", "domain_b"]].to_numpy().tolist()
    assert closer == ([["a", "b"]] if closeness and learned else [])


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


def test_block_mean_and_separation():
    draw = np.random.default_rng(0)
    values, specific = draw.random(600), np.arange(600) % 3 == 0
    assert block_mean(values, draw.integers(40, size=600))["value"] == pytest.approx(values.mean())
    states = draw.standard_normal((600, 80))
    assert separation(states, specific, np.arange(600))["value"] == pytest.approx(0.5, abs=0.07)
    assert separation(states + specific[:, None], specific, np.arange(600))["value"] == 1


def test_frequency_alone_separates_no_matched_words(draw):
    specific = np.arange(900) < 300
    counts = np.exp(draw.normal(np.where(specific, 3, 4.5), 0.8)).round() + 1
    rows = pd.DataFrame(
        {"word": list(map(str, range(900))), "subset": np.where(specific, "specific", "general")}
    )
    states = np.c_[np.log(counts), 0.1 * draw.standard_normal((900, 5))]
    seen = dict(zip(rows["word"], counts, strict=True))
    assert separation(states, specific, rows["word"])["value"] > 0.85
    assert matched_separation(states, rows, seen)["value"] == pytest.approx(0.5, abs=0.08)
    few = matched_separation(states[290:310], rows[290:310], seen)
    assert np.isnan([few["value"], *(few[block] for block in BLOCK_COLUMNS)]).all()
