import numpy as np
import oracles
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from oracles import ORACLES, conditioned, related

import domainlens as dl

EVERY = ORACLES | {"knn": oracles.knn}


def padded(seed=0, padding=0.0, pair=None):
    """40 sequences of up to 10 tokens, padded on either side."""
    draw = np.random.default_rng(seed)
    mask = np.arange(10) < draw.integers(0, 11, (40, 1))
    mask[::2] = mask[::2, ::-1]
    x, y = (side.reshape(40, 10, -1) for side in pair or related(seed))
    return np.where(mask[..., None], x, padding), np.where(mask[..., None], y, padding), mask


@pytest.mark.parametrize("name", EVERY)
def test_a_mask_gives_the_real_rows_grouped_by_sequence(name):
    (x, y, mask), measure = padded(), getattr(dl, name)
    sequences = np.nonzero(mask)[0]
    found = measure(torch.tensor(x), torch.tensor(y), mask=torch.tensor(mask).long())
    options = {"groups": sequences} if name == "knn" else {}
    assert found.score == pytest.approx(EVERY[name](x[mask], y[mask], **options), abs=1e-9)
    assert found.rows == mask.sum()
    assert found.interval == pytest.approx(measure(x[mask], y[mask], groups=sequences).interval)
    with pytest.raises(ValueError, match="mask="):
        measure(x, y)


@given(st.integers(0, 10_000), st.floats())
def test_padding_of_any_value_changes_nothing(seed, padding):
    (x, y, mask), (other_x, other_y, _) = padded(seed), padded(seed, padding)
    for name in EVERY:
        measure = getattr(dl, name)
        assert measure(other_x, other_y, mask=mask).score == measure(x, y, mask=mask).score


def test_the_second_pass_keeps_to_the_mask():
    x, y, mask = padded(0, np.nan, [conditioned(side, 1e7) for side in related()])
    assert dl.cca(x, y, mask=mask).score == pytest.approx(oracles.cca(x[mask], y[mask]), abs=1e-6)


@pytest.mark.parametrize("size", [1, 7])
def test_moments_number_the_sequences_across_batches(size):
    (x, y, mask), moments = padded(), dl.Moments()
    for start in range(0, 40, size):
        batch = slice(start, start + size)
        moments.update(x[batch], y[batch], mask=mask[batch])
    assert dl.svcca(moments).replicates == pytest.approx(dl.svcca(x, y, mask=mask).replicates)


def test_labels_for_each_token_or_each_sequence():
    x, y, mask = padded()
    words = np.where(mask, np.arange(400).reshape(40, 10) % 37, None)
    first_half = np.arange(40) < 20
    found = dl.svcca(x, y, keep=4, mask=mask, groups=words, subset=first_half)
    subset = first_half[np.nonzero(mask)[0]]
    assert found.score == pytest.approx(oracles.svcca(x[mask], y[mask], 4, subset))
    flat = dl.svcca(x[mask], y[mask], keep=4, groups=words[mask], subset=subset)
    assert found.held_out == pytest.approx(flat.held_out)


def test_a_mask_for_flat_rows_also_hides_their_directions():
    x, y = related()
    mask = np.arange(400) % 3 > 0
    x[~mask, 0] = 1e6
    found = dl.svcca(x, y, keep=3, mask=mask)
    assert (found.score, found.held_out) == (
        pytest.approx(oracles.svcca(x[mask], y[mask], 3)),
        None,
    )


def test_bad_masks():
    x, y, mask = padded()
    for options, cause in [
        ({"mask": mask.T}, r"shape \(40, 10\)"),
        ({"mask": np.where(mask, 0, -np.inf)}, "0 and 1"),
        ({"mask": np.zeros_like(mask)}, "0 rows"),
        ({"mask": mask, "groups": np.arange(400)}, "each of 40 sequences"),
    ]:
        with pytest.raises(ValueError, match=cause):
            dl.svcca(x, y, **options)
    with pytest.raises(ValueError, match="40 x 10 rows and y has 40 x 9"):
        dl.svcca(x, y[:, 1:], mask=mask)
