"""`dl.layers`, huge rows, and how results show themselves."""

import numpy as np
import oracles
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from oracles import ORACLES, related

import domainlens as dl

EVERY = ORACLES | {"knn": oracles.knn}


def two_models():
    layers = related(widths=(12, 9, 7, 15, 9))
    return [layers[0], 1e-4 * layers[1]], [layers[2], layers[3] + 1000, layers[4].astype("f4")]


@pytest.mark.parametrize("name", EVERY)
def test_each_cell_matches_the_oracle(name):
    xs, ys = two_models()
    found = dl.layers(xs, ys, measure=name)
    wanted = [[EVERY[name](x, y) for y in ys] for x in xs]
    assert found.scores == pytest.approx(np.array(wanted), abs=1e-6)
    frame = found.to_frame().set_index(["layer", "layer_b"])
    assert frame.score[1, 2] == found.scores[1, 2]
    assert frame.chance[0, 1] == pytest.approx(getattr(dl, name)(xs[0], ys[1]).chance, abs=1e-5)


def test_padding_and_rows_that_are_huge_in_any_layer_are_left_out():
    xs, ys = two_models()
    xs[0][:5, 0] = 500
    mask = np.arange(400) % 10 < 8
    ys[0][~mask] = np.nan
    batches = [[torch.tensor(s.reshape(40, 10, -1)) for s in side] for side in (xs, ys)]
    for keep_outliers, rows in ((False, mask & (np.arange(400) >= 5)), (True, mask)):
        found = dl.layers(*batches, mask=mask.reshape(40, 10), keep_outliers=keep_outliers)
        assert (found.rows, found.outliers) == (rows.sum(), mask.sum() - rows.sum())
        assert found.scores[1, 0] == pytest.approx(
            oracles.svcca(xs[1][rows], ys[0][rows]), abs=1e-6
        )


@pytest.mark.parametrize("name", EVERY)
def test_the_bare_measures_count_huge_rows_and_keep_them(name):
    x, y = related()
    x[:5, 0] = 500
    found = getattr(dl, name)(x, y)
    assert (found.huge_rows, found.score) == ((5, 0), pytest.approx(EVERY[name](x, y)))


@given(st.integers(0, 10_000), st.floats(-8, 8), st.floats(2.5, 1e3))
def test_huge_rows_are_found_at_any_scale_and_in_any_batches(seed, power, ratio):
    x = np.random.default_rng(seed).standard_normal((300, 256)).astype("f4") * 10**power
    x[:9] *= ratio * 16 * 10**power / np.linalg.norm(x[:9], axis=1, keepdims=True)
    x[100:] *= np.arange(200)[:, None] % 10 == 0  # rows of zeros set no scale
    parts = (dl.Moments().update(x[rows], x[rows, :1] * 0) for rows in (slice(9), slice(9, None)))
    assert sum(parts).huge_rows == (9, 0)


@pytest.mark.parametrize("width", [1, 2, 8])
def test_few_ordinary_columns_have_hardly_any_huge_rows(width):
    x = np.random.default_rng(0).standard_normal((10_000, width))
    assert dl.cka(x, x).huge_rows[0] <= 5


def test_mistakes_are_named():
    xs, ys = two_models()
    for arguments, cause in [
        ((xs, ys, "rsa"), "no measure 'rsa'; they are svcca"),
        ((xs[0].reshape(40, 10, 12), ys), "no list of layers"),
        ((xs, [ys[0], ys[1][1:]]), r"ys\[1\] has 399"),
        ((xs, [ys[0], ys[1] * 0]), r"ys\[1\] is constant"),
        (([xs[0][:12]], [ys[1][:12]]), "too few"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.layers(*arguments)
    some = dl.layers([xs[0][:20]], [ys[0][:20], ys[1][:20]], "cca").scores
    assert np.isnan(some).tolist() == [[False, True]]


def test_results_show_and_plot_their_numbers():
    (xs, ys), groups = two_models(), np.arange(400) // 4
    first, second = (dl.svcca(xs[0], y, groups=groups) for y in ys[:2])
    change, matrix = dl.difference(first, second), dl.layers(xs, ys)
    for result, values in (
        (first, [first.score, first.held_out, first.chance]),
        (change, [change.value]),
    ):
        dots = result.plot(Figure().subplots()).lines[: len(values)]
        assert [dot.get_xdata()[0] for dot in dots] == values
        assert all(f"{value:.4f}" in result._repr_html_() for value in (*values, *result.interval))
    assert (matrix.plot(Figure().subplots()).images[0].get_array() == matrix.scores).all()
    assert f"{matrix.scores[1, 2]:.2f}" in matrix._repr_html_()
    assert "too few groups" in dl.svcca(xs[0], ys[0], groups=groups % 2)._repr_html_()
