"""What the models do: test losses, embedding neighbours and predictions of a word."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn import functional

from domainlens.analysis.measuring.replicates import block_mean
from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.operations.packing import ranges
from domainlens.training.counts import PassageCounts
from domainlens.training.language_modelling import target_losses
from domainlens.training.loop import Worker

TOP = 5
CONTEXTS_PER_WORD = 3


def held_out_loss(model: Network, examples: Examples, counts: PassageCounts) -> dict[str, float]:
    """The mean loss with its interval over documents; and at the hidden targets alone, the loss
    beside what `counts` of the model's training text score."""
    losses, rows = target_losses(model, examples, Worker(best_device()))
    documents = np.repeat(examples.documents, examples.lengths)[rows]
    hidden = examples.hidden_targets(counts.mask, model.causal)[rows]
    at_hidden = {"masked_loss": losses[hidden]} | counts.losses(
        examples, rows[hidden], model.causal
    )
    return block_mean(losses, documents) | {name: found.mean() for name, found in at_hidden.items()}


def _top(scores: torch.Tensor, ordinary: Integers) -> Integers:
    best = scores[:, ordinary].topk(TOP).indices.cpu().numpy()
    return ordinary[best]


def neighbours(model: Network, ids: Integers, ordinary: Integers) -> Integers:
    """Each piece's nearest pieces in the word-embedding matrix, by cosine."""
    table = functional.normalize(model.word_embeddings, dim=1)
    found = []
    for part in np.array_split(ids, len(ids) // 1024 + 1):
        cosines = table[part] @ table.T
        cosines[np.arange(len(part)), part] = -torch.inf
        found.append(_top(cosines, ordinary))
    return np.concatenate(found)


def word_contexts(
    tokens: Tokens, words: list[str], ids: dict[str, int], length: int, causal: bool
) -> Examples:
    """A few test sequences per word, each of which asks for one occurrence of the word: at its
    masked place or, for a causal model, after the pieces before it."""
    text = Examples.cut(tokens, length)
    rows = np.flatnonzero(text.source >= 0)
    whole = pd.Series(words).map(ids).to_numpy() == tokens.ids
    if causal:
        whole &= ~np.isin(rows, text.starts)
    found = pd.DataFrame({"row": rows, "id": tokens.ids})[whole].sample(frac=1, random_state=0)
    chosen = np.sort(found.groupby("id").head(CONTEXTS_PER_WORD)["row"].to_numpy())
    sequences = np.searchsorted(text.starts, chosen, side="right") - 1
    lengths = chosen - text.starts[sequences] if causal else text.lengths[sequences]
    copied = ranges(text.starts[sequences], lengths)
    asking = copied == np.repeat(chosen - 1 if causal else chosen, lengths)
    return replace(
        text,
        ids=text.ids[copied] if causal else np.where(asking, tokens.mask, text.ids[copied]),
        labels=np.where(asking, np.repeat(text.ids[chosen], lengths), -1),
        source=text.source[copied],
        lengths=lengths,
        starts=np.cumsum(lengths) - lengths,
        documents=text.documents[sequences],
    )


def predictions(model: Network, examples: Examples, ordinary: Integers) -> Integers:
    """The likeliest pieces for the one word that each sequence asks for."""
    found = np.zeros((len(examples.lengths), TOP), np.int64)
    for batch, rows in examples.in_order(best_device()):
        masked = rows[examples.labels[rows] >= 0]
        sequences = np.searchsorted(examples.starts, masked, side="right") - 1
        found[sequences] = _top(model.logits(batch), ordinary)
    return found


def overlap(a: Integers, b: Integers) -> NDArray[np.float64]:
    """The share of each list that the other has too."""
    shares: NDArray[np.float64] = np.any(a[:, :, None] == b[:, None, :], axis=2).mean(1)
    return shares
