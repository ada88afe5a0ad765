"""What a language model predicts for some of a text's tokens: its loss, and how far its
predictions lie from another model's."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from domainlens.corpora.encoded.tokens import Integers
from domainlens.models.architectures.examples import FIXED_MASK_SEED, Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.operations.linear import linear
from domainlens.models.architectures.operations.packing import Batch

MASK_SHARE = 0.15
# Whole distributions are large, so the divergence rests on a sample of the tokens.
DIVERGENCE_TOKENS, DIVERGENCE_VALUES = 2048, 1 << 27
LOGIT_ROWS = 512  # of a batch whose logits are all held at once
CACHED_LOGITS = 1 << 20


def plain_head(model: Network, probe: Examples) -> nn.Linear | None:
    """The model's head, if the logits are no more than that times the last layer."""
    stock = getattr(model, "model", None)
    head = stock.get_output_embeddings() if model.causal and stock else None
    if not isinstance(head, nn.Linear):
        return None
    batch, _ = replace(probe, labels=probe.ids).batch(np.arange(1), best_device())
    last = model.states(batch)[-1]
    fits = head.in_features == last.shape[1] and torch.allclose(
        head(last), model.logits(batch), rtol=1e-5, atol=1e-4
    )
    return head if fits else None


class Predictions:
    def __init__(
        self,
        model: Network,
        head: nn.Linear | None,
        examples: Examples,
        wanted: NDArray[np.bool_],
        mask_id: int,
        most_targets: int | None,
    ) -> None:
        """`wanted` marks the tokens that are rows. `loss` and `divergence` have a value or NaN for
        each. Which of them are targets depends on the text alone."""
        self._model, self._head = model, head
        tokens, draw = np.flatnonzero(wanted), np.random.default_rng(FIXED_MASK_SEED)
        if model.causal:
            possible = np.flatnonzero(~np.isin(tokens, examples.starts))
        else:
            possible = np.flatnonzero(draw.random(len(tokens)) < MASK_SHARE)
        self._targets = draw.permutation(possible)[:most_targets]
        asking = tokens[self._targets] - int(model.causal)
        ids, labels = examples.ids.copy(), np.full_like(examples.ids, -1)
        labels[asking] = examples.ids[tokens[self._targets]]
        if not model.causal:
            ids[asking] = mask_id
        self._asked = replace(examples, ids=ids, labels=labels)
        # Each asking row's place in `_targets`, whose first ones are the divergence's sample.
        self._rank = np.full_like(labels, -1)
        self._rank[asking] = np.arange(len(asking))
        self.loss, self.divergence = np.full((2, len(tokens)), np.nan, np.float32)
        self.distributions: NDArray[np.float16] | None = None
        self._reference: NDArray[np.float16] | None = None
        self._sampled = 0

    def compare_with(self, reference: NDArray[np.float16] | None) -> None:
        """`reference` is another model's `distributions`. Without one, this model keeps its own."""
        vocabulary = len(self._model.word_embeddings)
        self._sampled = min(len(self._targets), DIVERGENCE_TOKENS, DIVERGENCE_VALUES // vocabulary)
        self._reference = reference

    def use_last_layer(self, rows: Integers, last: Tensor) -> None:
        """`last` is the last layer at these rows of the examples. It spares a second pass."""
        if self._head is None or not len(places := np.flatnonzero(self._rank[rows] >= 0)):
            return
        hidden, ranks = last[places], self._rank[rows[places]]
        weight, bias = self._head.weight, self._head.bias
        labels = torch.from_numpy(self._asked.labels[rows[places]]).to(hidden.device)
        self.loss[self._targets[ranks]] = _losses(hidden, weight, bias, labels).cpu().numpy()
        sampled = np.flatnonzero(ranks < self._sampled)
        for part in np.array_split(sampled, len(sampled) // LOGIT_ROWS + 1) if len(sampled) else ():
            self._compare(ranks[part], linear(hidden[part], weight, bias))

    def finish(self, batch_size: int) -> None:
        if self._head is not None:
            return
        for batch, rows in self._asked.in_order(best_device(), most=batch_size, rows=LOGIT_ROWS):
            if len(batch.targets):
                self._predict(batch, self._rank[rows][self._rank[rows] >= 0])

    def _predict(self, batch: Batch, ranks: Integers) -> None:
        logits = self._model.logits(batch)
        losses = functional.cross_entropy(logits, batch.targets, reduction="none")
        self.loss[self._targets[ranks]] = losses.cpu().numpy()
        if len(sampled := np.flatnonzero(ranks < self._sampled)):
            self._compare(ranks[sampled], logits[sampled])

    def _compare(self, ranks: Integers, logits: Tensor) -> None:
        """Both sides are rounded alike, so that equal models diverge by exactly 0."""
        own = logits.log_softmax(1).half()
        if self._reference is None:
            if self.distributions is None:
                self.distributions = np.empty((self._sampled, own.shape[1]), np.float16)
            self.distributions[ranks] = own.cpu().numpy()
            self.divergence[self._targets[ranks]] = 0
        elif self._reference.shape == (self._sampled, own.shape[1]):
            other = torch.from_numpy(self._reference[ranks]).to(own.device)
            before, now = (side.log_softmax(1, torch.float32) for side in (other, own))
            found = torch.linalg.vecdot(now.neg_().add_(before), before.exp_())
            self.divergence[self._targets[ranks]] = found.cpu().numpy()


def _losses(hidden: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor) -> Tensor:
    """The cross-entropy, over slices of the vocabulary whose logits fit a cache."""
    step = max(256, CACHED_LOGITS * (1 if hidden.is_cpu else 64) // len(hidden) // 256 * 256)
    totals = []
    for start in range(0, len(weight), step):
        words = slice(start, start + step)
        logits = linear(hidden, weight[words], None if bias is None else bias[words])
        top = logits.amax(1, keepdim=True)
        # The floor keeps exp away from subnormal numbers, which are slow.
        totals.append(logits.sub_(top).clamp_min_(-80).exp_().sum(1).log_().add_(top[:, 0]))
    right = torch.linalg.vecdot(hidden, weight[labels]) + (0 if bias is None else bias[labels])
    losses: Tensor = torch.stack(totals).logsumexp(0) - right
    return losses
