import tracemalloc

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import related

import domainlens as dl
from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import score_row
from domainlens.analysis.measuring.sample import RowSample


@given(st.integers(0, 10_000), st.integers(1, 12), st.sampled_from([3, 200]), st.booleans())
def test_matches_brute_force(seed, k, width, grouped):
    x, y = related(seed, rows=60, widths=(width, 9))
    groups = np.random.default_rng(seed).choice(list("abcdefgh"), 60) if grouped else None
    found = dl.knn(x, y, k=k, groups=groups)
    assert found.score == pytest.approx(oracles.knn(x, y, k, groups))
    assert found.interval[0] <= found.held_out == pytest.approx(found.score)


def test_many_rows_take_no_square_of_memory():
    x, y = related(rows=5000)
    tracemalloc.start()
    dl.knn(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 5
    subset = np.arange(5000) < 1200
    assert dl.knn(x, y, subset=subset).score == pytest.approx(oracles.knn(x[subset], y[subset]))


@given(st.integers(0, 10_000))
def test_shift_scale_and_rotation_change_nothing_even_with_repeated_rows(seed):
    draw = np.random.default_rng(seed)
    x = draw.standard_normal((20, 6))[draw.integers(20, size=150)]
    assert dl.knn(x, 1e-3 * x @ np.linalg.qr(draw.standard_normal((6, 6)))[0] + 5).score == 1


def test_unrelated_layers_score_chance_although_documents_cluster():
    draw, results = np.random.default_rng(0), []
    groups = np.repeat(np.arange(40), draw.integers(3, 12, 40))
    for _ in range(60):
        x, y = 2 * draw.standard_normal((2, 40, 16))[:, groups]
        x, y = (side + draw.standard_normal(side.shape) for side in (x, y))
        results.append(dl.knn(x, y, k=5, groups=groups))
    chance = np.mean([result.chance for result in results])
    assert chance == pytest.approx(np.mean([result.score for result in results]), abs=0.004)
    assert np.mean([r.interval[0] <= chance <= r.interval[1] for r in results]) >= 0.85
    assert dl.knn(x, y, k=5).score > 0.4
    assert dl.knn(x, x, k=5, groups=groups).chance < 2 * chance


def test_meaningless_input_is_refused():
    x, y = related()
    for arguments, options, cause in [
        ((x, y), {"k": 0}, "k is 0"),
        ((x[:11], y[:11]), {}, "too few"),
        ((x, y), {"groups": np.zeros(400)}, "0 rows outside"),
        ((x, np.where(y > 8, np.nan, y)), {}, "y holds a NaN"),
        ((np.full_like(x, 0.1), y), {}, "x is constant"),
        ((dl.Moments().update(x, y), None), {}, "not Moments"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.knn(*arguments, **options)


def test_a_study_scores_it_on_a_sample():
    (x, y), groups = related(), np.arange(400) // 5
    sample = RowSample().update(x[:150], y[:150], groups=groups[:150])
    sample.update(x[150:], y[150:], groups=groups[150:])
    row = score_row(sample, "knn", Directions())
    assert row["chance"] < row["low"] < row["score"] == pytest.approx(oracles.knn(x, y, 10, groups))
