"""What a table of counts scores: the bar that a model must reach to have learned anything.

The bigram model is interpolated Kneser-Ney. Its tables are sparse, so any vocabulary fits.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.models.architectures.examples import Examples

DISCOUNT, PSEUDO_COUNT = 0.75, 0.5
CHUNK_TARGETS = 4096

Losses = NDArray[np.float64]


def unigram(outcomes: Any, classes: int) -> Losses:
    """Each class's smoothed probability."""
    counts = np.bincount(outcomes, minlength=classes) + PSEUDO_COUNT
    probabilities: Losses = counts / counts.sum()
    return probabilities


@dataclass(frozen=True)
class Bigram:
    """P(outcome | context) = seen[context, outcome] + backoff[context] * lower[outcome].

    The last context stands for a neighbour that is not visible, so -1 selects it.
    """

    seen: Any
    backoff: Losses
    lower: Losses

    @classmethod
    def of(cls, contexts: Any, outcomes: Any, shape: tuple[int, int]) -> Self:
        ones = np.ones(len(contexts), np.int32)
        seen = sparse.csr_array((ones, (contexts, outcomes)), shape).astype(float)
        totals, kinds = np.maximum(seen.sum(1), 1), np.diff(seen.indptr)
        seen.data = (seen.data - DISCOUNT) / np.repeat(totals, kinds)
        backoff = np.where(kinds, DISCOUNT * kinds / totals, 1)
        frequencies = sparse.csr_array(unigram(outcomes, shape[1])[None])
        table = sparse.vstack([seen, frequencies], "csr")
        return cls(table, np.r_[backoff, 0], unigram(seen.indices, shape[1]))

    def probability(self, contexts: Any, outcomes: Any) -> Losses:
        if not len(contexts):
            return np.zeros(0)
        found: Losses = (
            self.seen[contexts, outcomes] + self.backoff[contexts] * self.lower[outcomes]
        )
        return found


class PassageCounts:
    """The unigram and bigram models of a training text."""

    def __init__(self, train: Tokens, vocabulary: int) -> None:
        self.frequencies = unigram(train.ids, vocabulary)
        joined = np.ones(len(train.ids), bool)
        joined[np.cumsum(train.lengths) - 1] = False
        first, second = train.ids[joined], train.ids[np.roll(joined, 1)]
        self.forward = Bigram.of(first, second, (vocabulary, vocabulary))
        self.backward = Bigram.of(second, first, (vocabulary, vocabulary))
        self.mask = train.mask

    def losses(self, examples: Examples, rows: Integers, causal: bool) -> dict[str, Losses]:
        """At these rows of `examples`, from the same input that a model gets."""
        targets = examples.labels[rows]
        visible = (examples.source >= 0) & ~np.isin(examples.ids, self.mask)
        context = np.where(visible, examples.ids, -1)
        if causal:
            probabilities = self.forward.probability(context[rows], targets)
        else:
            left, right = np.roll(context, 1), np.roll(context, -1)
            left[examples.starts] = right[examples.starts + examples.lengths - 1] = -1
            chunks = np.array_split(rows, len(rows) // CHUNK_TARGETS + 1)
            probabilities = np.concatenate(
                [self._between(left[c], examples.labels[c], right[c]) for c in chunks]
            )
        return {
            "unigram_loss": -np.log(self.frequencies[targets]),
            "count_loss": -np.log(probabilities),
        }

    def _between(self, left: Integers, targets: Integers, right: Integers) -> Losses:
        """P(w | left, right) is proportional to P(w | left) P(w | right) / P(w)."""
        a, b, prior = self.forward, self.backward, self.frequencies
        evidence = a.probability(left, targets) * b.probability(right, targets) / prior[targets]
        after_left, before_right = a.seen[left], b.seen[right]
        total = (
            after_left.multiply(before_right) @ (1 / prior)
            + b.backoff[right] * (after_left @ (b.lower / prior))
            + a.backoff[left] * (before_right @ (a.lower / prior))
            + a.backoff[left] * b.backoff[right] * (a.lower @ (b.lower / prior))
        )
        shares: Losses = evidence / total
        return shares
