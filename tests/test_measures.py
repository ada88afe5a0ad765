import subprocess
import sys
import tracemalloc

import numpy as np
import oracles
import pytest
import scipy.linalg
import scipy.spatial
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import ORACLES, conditioned, related

import domainlens as dl
from domainlens.similarity import MEASURES
from domainlens.similarity.float32 import float32_cross, float32_moments
from domainlens.similarity.sums import Sums

every_measure = pytest.mark.parametrize("name", MEASURES)
seeds = st.integers(0, 10_000)


def normal(rows, width, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, width))


def scores(*arguments, **options):
    return [measure(*arguments, **options).score for measure in MEASURES.values()]


def near(expected, tolerance=1e-6):
    return pytest.approx(expected, abs=tolerance)


HARD = {
    "ordinary": lambda x, y: (x, y),
    "second side wider": lambda x, y: (y, x),
    "condition 1e3 in float32": lambda x, y: (conditioned(x, 1e3).astype("f4"), y.astype("f4")),
    "condition 1e5": lambda x, y: (conditioned(x, 1e5), conditioned(y, 1e5)),
    "condition 1e7": lambda x, y: (conditioned(x, 1e7), conditioned(y, 1e7)),
    "columns of many scales": lambda x, y: (x * np.geomspace(1, 1e-8, x.shape[1]), y),
    "far from zero in float32": lambda x, y: ((x + 1000).astype("f4"), (y + 1000).astype("f4")),
    "far from zero": lambda x, y: (x + 1e8, y - 1e8),
    "large float16": lambda x, y: ((30 * x).astype("f2"), (30 * y).astype("f2")),
    "tiny": lambda x, y: (1e-4 * x, 1e-4 * y),
    "repeated columns": lambda x, y: (np.c_[x, x[:, :3]], y),
    "constant columns": lambda x, y: (np.c_[x, np.full((len(x), 4), 0.1)], y),
    "integers": lambda x, y: ((10 * x).astype("i1"), np.abs(20 * y).astype("u8")),
    "booleans": lambda x, y: (x > 3, y > 3),
    "column order": lambda x, y: (np.asfortranarray(x), y[::-1][::-1].astype(">f8")),
    "long double": lambda x, y: (x.astype(np.longdouble), y),
    "one column": lambda x, y: (x[:, :1], y),
}


@every_measure
@pytest.mark.parametrize("case", HARD)
def test_matches_the_oracle(name, case):
    x, y = HARD[case](*related())
    assert MEASURES[name](x, y).score == near(ORACLES[name](x, y))


def test_matches_outside_libraries():
    from cca_zoo.linear import CCA

    x, y = related(widths=(9, 9))
    a, b = CCA(9).fit_transform([x, y])
    assert dl.cca(x, y).correlations == near(
        [np.corrcoef(u, v)[0, 1] for u, v in zip(a.T, b.T, strict=True)]
    )
    angles = scipy.linalg.subspace_angles(*map(oracles.centred, (x, y)))
    assert dl.cca(x, y).score == near(np.cos(angles).mean())
    assert dl.cka(x, y, debiased=False).score == near(oracles.cka(x, y, debiased=False))
    disparity = scipy.spatial.procrustes(x, y)[2]
    assert dl.procrustes(x, y).score == near(np.sqrt(1 - disparity))


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
def test_rank_follows_the_precision_of_the_input(dtype):
    low = normal(500, 8).astype(dtype) @ normal(8, 32, 1).astype(dtype)
    normed = torch.nn.functional.layer_norm(torch.tensor(normal(500, 16).astype(dtype)), [16])
    for x, rank in ((low, 8), (normed, 15)):
        assert dl.cca(x, x).kept == (rank, rank)
        assert scores(x, x) == near([1] * 5)
        assert max(scores(x, x)) <= 1


@pytest.mark.parametrize("keep", [0.5, 0.99, 1, 5, np.int64(7)])
def test_keep(keep):
    x, y = related()
    assert dl.svcca(x, y, keep=keep).score == near(oracles.svcca(x, y, keep))


def test_keeping_everything_is_cca():
    x, y = related()
    for keep in (1.0, 500):
        assert dl.svcca(x, y, keep=keep).score == near(oracles.cca(x, y))


def test_subset_takes_directions_from_all_rows():
    x, y = related()
    mask = x[:, 0] > 3
    result = dl.svcca(x, y, keep=5, subset=mask)
    assert (result.score, result.rows) == (near(oracles.svcca(x, y, 5, mask)), mask.sum())
    part = dl.Moments().update(x[mask], y[mask]).within(dl.Moments().update(x, y))
    assert dl.svcca(part, keep=5).score == near(result.score, 1e-10)
    assert dl.cka(x, y, subset=mask).score == near(oracles.cka(x[mask], y[mask]))


def test_subset_that_spans_fewer_directions():
    x, y = related()
    x[:100] = x[np.arange(100) % 4]
    mask = np.arange(len(x)) < 100
    result = dl.svcca(x.astype("f4"), y.astype("f4"), subset=mask)
    assert result.kept[0] == 3
    assert result.score == near(oracles.svcca(x, y, subset=mask))


@given(seeds, st.floats(-20, 20), st.floats(-1e3, 1e3))
def test_shift_scale_rotation_and_row_order(seed, power, shift):
    x, y = related(seed)
    turn, order = np.linalg.qr(normal(9, 9, seed))[0], np.random.default_rng(seed).permutation(400)
    assert scores((x[order] + shift) * 10**power, y[order] @ turn) == near(scores(x, y), 1e-8)


@given(seeds)
def test_cca_ignores_linear_maps_and_all_but_pwcca_are_symmetric(seed):
    x, y = related(seed)
    assert dl.cca(x @ normal(12, 12, seed), y).score == near(dl.cca(x, y).score)
    for name in MEASURES.keys() - {"pwcca"}:
        assert MEASURES[name](y, x).score == near(MEASURES[name](x, y).score, 1e-9)


@given(seeds, st.sampled_from([1, 7, 1000]), st.integers(1, 1499))
def test_batches_and_merges_give_one_result(seed, size, cut):
    x, y = related(seed, 1500)
    x[cut:] += 50
    groups, halves = np.arange(1500) // 9, [dl.Moments(), dl.Moments()]
    for start in range(0, 1500, size):
        rows = slice(start, start + size)
        batch = x[rows].copy()
        halves[start >= cut].update(batch, y[rows], groups=groups[rows])
        batch[:] = 0  # callers reuse their buffers
    merged = sum(halves)
    for measure in MEASURES.values():
        parts, whole = measure(merged), measure(x, y, groups=groups)
        assert (parts.score, *parts.interval) == near((whole.score, *whole.interval), 1e-7)


def test_a_result_does_not_change_when_more_rows_come():
    x, y = related(rows=30_000)
    groups = np.arange(len(x)) // 10
    moments = dl.Moments().update(x, y, groups=groups)
    early = dl.svcca(moments)
    moments.update(x, y[::-1], groups=groups)
    assert early.held_out == near(dl.svcca(x, y, groups=groups).held_out, 1e-12)
    assert dl.svcca(moments).score < early.score


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_tensors(device, dtype):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    x, y = (
        torch.tensor(s, dtype=dtype, device=device, requires_grad=True) for s in related(rows=1200)
    )
    exact = [side.detach().double().cpu().numpy() for side in (x, y)]
    assert scores(x, y, groups=torch.arange(1200, device=device)) == near(scores(*exact))
    # What runs on a GPU: the same sums, kept in torch.
    in_torch, in_numpy = Sums(), Sums()
    for rows in (slice(5), slice(5, None)):
        in_torch.add(x.detach()[rows], y.detach()[rows])
        in_numpy.add(*(side[rows] for side in exact))
    assert in_torch.gram().matrix == pytest.approx(in_numpy.gram().matrix, rel=1e-9, abs=1e-6)


@every_measure
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (np.where(x > 8, np.nan, x), y), "x holds a NaN"),
        (lambda x, y: (x, np.where(y > 8, np.inf, y)), "y holds a NaN, an infinity"),
        (lambda x, y: (x, np.full_like(y, 0.1)), "y is constant"),
        (lambda x, y: (x, y[1:]), "400 rows and y has 399"),
        (lambda x, y: (x[:0], y[:0]), "0 rows"),
        (lambda x, y: (x[:, 0], y), "reshape"),
        (lambda x, y: (x + 1j, y), "real numbers"),
        (lambda x, y: (np.broadcast_to(0.0, (400, 50_000)), y), "80 GB"),
    ],
)
def test_meaningless_input_is_refused(name, change, cause):
    with pytest.raises(ValueError, match=cause):
        MEASURES[name](*change(*related()))


def test_misuse_is_refused():
    x, y = related()
    for options, cause in [
        ({"keep": 1.5}, "keep"),
        ({"keep": True}, "keep"),
        ({"subset": np.arange(400)}, "boolean mask"),
        ({"subset": np.zeros(400, bool)}, "0 rows in the subset"),
        ({"groups": [1, 2]}, "one value for each"),
        ({"groups": np.full(400, np.nan)}, "missing"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.svcca(x, y, **options)
    with pytest.raises(ValueError, match="widths changed"):
        dl.Moments().update(x, y).update(y, x)
    with pytest.raises(ValueError, match="every batch"):
        dl.Moments().update(x, y).update(x, y, groups=np.arange(400))


def test_too_few_rows():
    x, y = normal(50, 64), normal(50, 64, 1)
    for measure in (dl.svcca, dl.cca, dl.pwcca):
        with pytest.raises(ValueError, match="too few"):
            measure(x, y)
    assert abs(dl.cka(x, y).score) < 0.1


LARGE = {
    "ordinary": (lambda x: x, True),
    "few values": (lambda x: x > 3, None),
    "far from zero": (lambda x: x + 1000, True),
    "condition 1e3": (lambda x: conditioned(x, 1e3), False),
    "repeated columns": (lambda x: np.repeat(x[:, :40], 4, axis=1), False),
    "rare large rows": (lambda x: x * np.where(np.arange(len(x)) == 5, 1e3, 1)[:, None], False),
    "huge": (lambda x: 1e15 * x, False),
    "tiny": (lambda x: 1e-15 * x, False),
}


@pytest.mark.parametrize("case", LARGE)
def test_float32_products_are_used_only_where_they_hold(case):
    change, usable = LARGE[case]
    x, y = (
        change(side).astype("f4") for side in related(rows=30_000, widths=(160, 128), strength=0.2)
    )
    fast = float32_moments(x, y)
    if usable is not None:  # repeated values round badly on some processors and not on others
        assert bool(fast and fast.holds_for_svcca(160)) == usable
    exact = x.astype("f8"), y.astype("f8")
    assert scores(x, y) == near(scores(*exact))
    assert dl.svcca(x, y, keep=160).score == near(dl.svcca(*exact, keep=160).score)


@pytest.mark.parametrize("rows", [8192, 10_001])
def test_procrustes_from_the_cross_product_alone(rows):
    x, y = ((side + 3).astype("f4") for side in related(rows=rows, widths=(96, 130)))
    assert float32_cross(x, y) and float32_moments(x, y, whitening=False).holds_for_cka()
    quick, full = dl.procrustes(x, y), dl.procrustes(dl.Moments().update(x, y))
    assert (quick.score, quick.chance) == near((oracles.procrustes(x, y), full.chance))
    assert (quick.rows, quick.kept) == (full.rows, full.kept)
    stale = dl.procrustes(x, y)
    x[:] = x[::-1]
    with pytest.raises(ValueError, match="arrays changed"):
        _ = stale.chance
    with pytest.raises(ValueError, match="constant"):
        dl.procrustes(np.where(x > 3, np.float32(1000), np.nextafter(np.float32(1000), 0)), y)


def test_memory_does_not_grow_with_the_rows(tmp_path):
    peaks = []
    for rows in (50_000, 400_000):
        np.save(tmp_path / f"{rows}.npy", normal(rows, 32).astype("f4"))
        x = np.load(tmp_path / f"{rows}.npy", mmap_mode="r")
        tracemalloc.start()
        assert scores(x, x) == near([1] * 5)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 20e6


def test_import_is_light():
    code = "import sys, domainlens.cli, domainlens; domainlens.layers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "mlflow", "dvc", "pandas", "scipy", "matplotlib"} & set(loaded)


def test_the_float32_path_agrees_with_float64_on_random_spectra():
    draw, taken = np.random.default_rng(1), 0
    for keep in [0.99, 0.9, 0.5, 20, 3] * 6:
        shared = draw.standard_normal((8200, 64))
        noise, decay = draw.choice([0.01, 0.3, 5]), draw.choice([0, 0.5, 1.5])
        scales = np.arange(1, 65.0)[:, None] ** -decay
        x, y = (
            (shared + noise * draw.standard_normal(shared.shape))
            @ (np.linalg.qr(draw.standard_normal((64, 64)))[0] * draw.permutation(scales))
            for _ in "xy"
        )
        x, y = x.astype("f4"), y.astype("f4")
        exact = dl.svcca(dl.Moments().update(x, y), keep=keep).score
        assert dl.svcca(x, y, keep=keep).score == pytest.approx(exact, abs=1e-6)
        taken += float32_moments(x, y).holds_for_svcca(keep)
    assert taken >= 20
