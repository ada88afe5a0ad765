"""The count models against sums written out in full."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from networks import text

from domainlens.corpora.encoded.stream import Stream
from domainlens.models.architectures.examples import Examples
from domainlens.training.counts import PassageCounts
from domainlens.training.streams import baseline_losses

SIZE = 14


def smoothed(outcomes):
    counts = np.array([Counter(outcomes)[word] + 0.5 for word in range(SIZE)])
    return counts / counts.sum()


def kneser_ney(pairs, context):
    """The textbook's interpolated model. Without a context, it is the frequencies."""
    if context is None:
        return smoothed([second for _, second in pairs.elements()])
    lower = smoothed([second for _, second in pairs])
    after = np.array([pairs[context, word] for word in range(SIZE)], float)
    if not after.any():
        return lower
    return (np.maximum(after - 0.75, 0) + 0.75 * (after > 0).sum() * lower) / after.sum()


@pytest.mark.parametrize("causal", [True, False])
def test_count_loss(causal):
    train, held_out = text([9, 4, 12], 12), text([30, 7], SIZE)
    passages = np.split(train.ids, np.cumsum(train.lengths)[:-1])
    forward = Counter(pair for passage in passages for pair in pairwise(passage))
    backward = Counter({(second, first): count for (first, second), count in forward.items()})
    examples = Examples.for_loss(held_out, 10, 0.5, causal)
    rows = np.flatnonzero(examples.hidden_targets(train.mask, causal))

    def visible(row):
        return examples.ids[row] if examples.ids[row] >= 5 else None

    expected = []
    for row in rows:
        if causal:
            shares = kneser_ney(forward, visible(row))
        else:
            shares = kneser_ney(forward, visible(row - 1)) * kneser_ney(backward, visible(row + 1))
            shares /= smoothed(train.ids.tolist())
        expected.append(-np.log(shares[examples.labels[row]] / shares.sum()))
    found = PassageCounts(train, SIZE).losses(examples, rows, causal)
    assert found["count_loss"] == pytest.approx(expected)
    frequencies = smoothed(train.ids.tolist())[examples.labels[rows]]
    assert found["unigram_loss"] == pytest.approx(-np.log(frequencies))


def test_a_vocabulary_of_a_million_needs_no_table_of_its_square():
    tokens = text([50] * 20, 1_000_000)
    tokens = replace(tokens, ids=np.tile(tokens.ids[:50], 20))
    examples = Examples.for_loss(tokens, 64, 0.15, False)
    rows = np.flatnonzero(examples.ids == tokens.mask)
    found = PassageCounts(tokens, 1_000_000).losses(examples, rows, False)
    assert np.median(found["count_loss"]) < 0.01 < 9 < found["unigram_loss"].min()


def test_counts_predict_a_cycle_and_not_noise():
    cycle = np.arange(4000, dtype=np.int32) % 4
    noise = np.random.default_rng(0).integers(4, size=4000, dtype=np.int32)
    for ids, expected in ((cycle, 0), (noise, np.log(4))):
        stream = Stream(ids, ids, ids)
        found = baseline_losses(stream, stream.columns(3), 4)
        assert found["count_loss"].mean() == pytest.approx(expected, abs=0.01)
        assert found["unigram_loss"].mean() == pytest.approx(np.log(4), abs=0.01)
