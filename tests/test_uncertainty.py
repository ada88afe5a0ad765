from functools import partial

import numpy as np
import pytest
import scipy.stats
from oracles import related

import domainlens as dl
from domainlens.similarity import MEASURES
from domainlens.similarity.arrays import blocks_of
from domainlens.similarity.layer import Layer, LayerPair
from domainlens.similarity.selection import Selection

ALL = MEASURES | {"classic cka": partial(dl.cka, debiased=False)}


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(("rows", "widths"), [(200, (64, 64)), (2000, (68, 20)), (30, (1, 3))])
def test_chance_is_the_mean_score_of_independent_rows(name, rows, widths):
    draw, results = np.random.default_rng(0), []
    for _ in range(2000 // min(widths) // 2 + 10):
        x, y = (draw.standard_normal((rows, w)) / np.sqrt(np.arange(1, w + 1)) for w in widths)
        results.append(ALL[name](x, y))
    chance = np.mean([result.chance for result in results[:20]])
    assert chance == pytest.approx(np.mean([result.score for result in results]), abs=0.01)


@pytest.mark.parametrize("name", MEASURES)
def test_held_out_is_zero_for_independent_rows(name):
    x, y = np.random.default_rng(0).standard_normal((2, 2000, 64))
    assert abs(MEASURES[name](x, y, groups=np.arange(2000) // 10).held_out) < 0.02


def test_few_rows_score_high_only_in_sample():
    x, y = np.random.default_rng(0).standard_normal((2, 200, 64))
    result = dl.svcca(x, y, groups=np.arange(200))
    assert result.score > 0.45
    assert result.chance == pytest.approx(result.score, abs=0.02)
    assert abs(result.held_out) < 0.04


def test_repeating_word_types_need_folds_by_type():
    draw = np.random.default_rng(0)
    words = draw.integers(300, size=8000)
    x, y = draw.standard_normal((2, 300, 64))[:, words]
    assert dl.svcca(x, y, groups=np.arange(8000) // 40).held_out > 0.35
    assert abs(dl.svcca(x, y, groups=[f"word {n}" for n in words]).held_out) < 0.03


def test_held_out_equals_a_refit_on_the_rows():
    x, y = related(rows=900)
    groups, found = np.arange(900) // 6, []
    for block in range(10):
        test = blocks_of(groups) == block
        a, b = (side - side[~test].mean(0) for side in (x, y))
        (qa, ra), (qb, rb) = np.linalg.qr(a[~test]), np.linalg.qr(b[~test])
        left, _, right = np.linalg.svd(qa.T @ qb, full_matrices=False)
        u, v = a[test] @ np.linalg.solve(ra, left), b[test] @ np.linalg.solve(rb, right.T)
        found.append(
            ((u * v).sum(0) / np.linalg.norm(u, axis=0) / np.linalg.norm(v, axis=0)).mean()
        )
    assert dl.cca(x, y, groups=groups).held_out == pytest.approx(np.mean(found), abs=1e-9)


def documents(draw, signal, count=80, length=20, width=8):
    """Tokens share half their variance with their document."""

    def source():
        topics = draw.standard_normal((count, width)).repeat(length, 0)
        return topics + draw.standard_normal((count * length, width))

    shared = source() * signal * np.linspace(1, 0.3, width)
    return shared + source(), shared + source(), np.arange(count).repeat(length)


@pytest.mark.parametrize("name", ["svcca", "pwcca", "cka", "procrustes"])
@pytest.mark.parametrize("signal", [0, 0.5, 1.5])
def test_the_interval_covers(name, signal):
    draw, results = np.random.default_rng(1), []
    for _ in range(200):
        x, y, groups = documents(draw, signal)
        results.append(MEASURES[name](x, y, groups=groups))
    mean = np.mean([result.held_out for result in results])
    assert 0.9 <= np.mean([r.interval[0] <= mean <= r.interval[1] for r in results]) <= 0.99


@pytest.mark.parametrize("name", MEASURES)
def test_equal_sides_hold_out_at_one(name):
    x, _ = related()
    assert MEASURES[name](x, x, groups=np.arange(400)).interval == pytest.approx((1, 1))


def test_without_enough_groups():
    x, y = related()
    assert dl.svcca(x, y).held_out is None
    with pytest.raises(ValueError, match="too few groups"):
        _ = dl.svcca(x, y, groups=np.arange(400) % 2).held_out


@pytest.mark.parametrize("name", ["svcca", "cka", "knn"])
def test_a_paired_test_seldom_finds_a_difference_where_there_is_none(name):
    draw, measure, rejected = np.random.default_rng(2), getattr(dl, name), []
    for signal in [0, 0.5, 1.5] * 60:
        x, y, groups = documents(draw, signal, count=60, length=4, width=4)
        first, second = (y + documents(draw, 0, 60, 4, 4)[0] for _ in range(2))
        found = dl.difference(measure(x, first, groups=groups), measure(x, second, groups=groups))
        assert (found.p < 0.05) == (not found.interval[0] <= 0 <= found.interval[1])
        rejected.append(found.p < 0.05)
    assert scipy.stats.binomtest(sum(rejected), len(rejected), 0.05, "greater").pvalue > 0.1


def test_pairing_finds_a_difference_that_two_intervals_hide():
    draw = np.random.default_rng(0)
    x, y, groups = documents(draw, 1.5)
    clean = dl.svcca(x, y, groups=groups)
    noisy = dl.svcca(x, y + 0.4 * draw.standard_normal(y.shape), groups=groups)
    found, reverse = dl.difference(clean, noisy), dl.difference(noisy, clean)
    assert clean.interval[0] < noisy.interval[1]
    assert found.value == pytest.approx(clean.held_out - noisy.held_out)
    assert found.p < 0.01 and found.interval[0] > 0
    assert (reverse.value, reverse.p) == pytest.approx((-found.value, found.p))
    assert dl.difference(clean, clean).p == 1


def test_results_that_are_not_paired_are_refused():
    x, y = related()
    groups = np.arange(400) // 4
    for other, cause in [
        (dl.svcca(x, y), "groups="),
        (dl.cka(x, y, groups=groups), "one measure"),
        (dl.svcca(x, y, groups=groups // 2), "same rows and groups"),
        (dl.svcca(x[1:], y[1:], groups=groups[1:]), "same rows and groups"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.difference(dl.svcca(x, y, groups=groups), other)


def wide_documents(seed, width=128, rows=3000, weakest=1e-4):
    """Wide enough for float32 folds, with unequal spreads and a far mean."""
    draw = np.random.default_rng(seed)
    shared = draw.standard_normal((rows, width))
    mixing = [np.linalg.qr(draw.standard_normal((width, width)))[0] for _ in "xy"]
    spreads = np.geomspace(1, weakest, width)
    noisy = (shared + draw.standard_normal(shared.shape) for _ in "xy")
    x, y = (side * spreads @ turn + 3 for side, turn in zip(noisy, mixing, strict=True))
    return x, y, np.arange(rows) // 25


def values(result):
    return [result.score, result.held_out, *result.interval]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MEASURES)
def test_float32_folds_give_what_float64_folds_give(name, seed, monkeypatch):
    x, y, groups = wide_documents(seed)
    options = {"keep": 120} if name == "svcca" else {}
    x_side, y_side = (Layer(side, Selection.of(side), "") for side in (x, y))
    found = [
        values(MEASURES[name](x, y, groups=groups, **options)),
        values(MEASURES[name](LayerPair(x_side, y_side, blocks_of(groups)), **options)),
    ]
    monkeypatch.setattr("domainlens.similarity.folds.WIDE", 10**6)
    exact = values(MEASURES[name](dl.Moments().update(x, y, groups=groups), **options))
    for own in found:
        assert own[0] == pytest.approx(exact[0], abs=1e-6)
        assert own[1:] == pytest.approx(exact[1:], abs=1e-5)


def test_a_direction_that_one_group_alone_has_is_held_out_alike(monkeypatch):
    x, y, groups = wide_documents(0, weakest=0.01)
    x[:, 0] = np.where(groups == 3, x[:, 0], 0)
    found = dl.svcca(x, y, groups=groups, keep=128).held_out
    monkeypatch.setattr("domainlens.similarity.folds.WIDE", 10**6)
    exact = dl.svcca(dl.Moments().update(x, y, groups=groups), keep=128).held_out
    assert found == pytest.approx(exact, abs=1e-4)
