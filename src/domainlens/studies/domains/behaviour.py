"""What the models do: test losses, embedding neighbours and masked-word predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn import functional

from domainlens.corpora.tokens import Integers, Tokens
from domainlens.studies.rows import block_mean
from domainlens.training.bert.batch import ranges
from domainlens.training.bert.examples import Examples
from domainlens.training.bert.model import Bert
from domainlens.training.bert.task import target_losses
from domainlens.training.engine.loop import Worker
from domainlens.training.engine.operations import best_device

TOP = 5
CONTEXTS_PER_WORD = 3


def held_out_loss(model: Bert, examples: Examples, mask: Integers) -> dict[str, float]:
    """The mean loss with its interval over documents, and the loss at `[MASK]` alone."""
    losses, rows = target_losses(model, examples, Worker(best_device()))
    documents = np.repeat(examples.documents, examples.lengths)[rows]
    masked = losses[examples.ids[rows] == mask]
    return block_mean(losses, documents) | {"masked_loss": masked.mean()}


def _top(scores: torch.Tensor, ordinary: Integers) -> Integers:
    best = scores[:, ordinary].topk(TOP).indices.cpu().numpy()
    return ordinary[best]


def neighbours(model: Bert, ids: Integers, ordinary: Integers) -> Integers:
    """Each piece's nearest pieces in the word-embedding matrix, by cosine."""
    table = functional.normalize(model.word_embeddings, dim=1)
    found = []
    for part in np.array_split(ids, len(ids) // 1024 + 1):
        cosines = table[part] @ table.T
        cosines[np.arange(len(part)), part] = -torch.inf
        found.append(_top(cosines, ordinary))
    return np.concatenate(found)


def cloze(tokens: Tokens, words: list[str], ids: dict[str, int], length: int) -> Examples:
    """A few test sequences per word, each with one occurrence of the word masked."""
    text = Examples.cut(tokens, length)
    rows = np.flatnonzero(text.source >= 0)
    whole = pd.Series(words).map(ids).to_numpy() == tokens.ids
    found = pd.DataFrame({"row": rows, "id": tokens.ids})[whole].sample(frac=1, random_state=0)
    chosen = np.sort(found.groupby("id").head(CONTEXTS_PER_WORD)["row"].to_numpy())
    sequences = np.searchsorted(text.starts, chosen, side="right") - 1
    lengths = text.lengths[sequences]
    copied = ranges(text.starts[sequences], lengths)
    hidden = copied == np.repeat(chosen, lengths)
    return replace(
        text,
        ids=np.where(hidden, tokens.mask, text.ids[copied]),
        labels=np.where(hidden, text.ids[copied], -1),
        source=text.source[copied],
        lengths=lengths,
        starts=np.cumsum(lengths) - lengths,
        documents=text.documents[sequences],
    )


def predictions(model: Bert, examples: Examples, ordinary: Integers) -> Integers:
    """The likeliest pieces for the one masked word of each sequence."""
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
