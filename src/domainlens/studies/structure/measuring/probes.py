"""Diagnostic classifiers: one ReLU layer as wide as its input, then a softmax."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from domainlens.corpora.encoded.stream import Stream
from domainlens.models.checkpoints.streams import Runs
from domainlens.training.streams import to_device
from domainlens.training.updates import AdamW

RUN_LENGTH = 40
BATCH_ROWS = 256
LEARNING_RATE = 5e-3


def sample(stream: Stream, tokens: int) -> Stream:
    """Short runs from all over the text, so that every document is among them."""
    return stream.columns(min(tokens, len(stream.ids)) // RUN_LENGTH, RUN_LENGTH)


def labelled_states(model: Any, runs: Runs) -> tuple[Tensor, Tensor]:
    """States as (layers, rows, width), and the tag of the token after each row."""
    states = torch.cat([torch.stack(batch) for batch in runs.read(model)], 1)
    labels = to_device(runs.columns.labels, states.device).flatten()
    return states[:, labels >= 0], labels[labels >= 0]


def probe_hits(
    train: tuple[Tensor, Tensor], test: tuple[Tensor, Tensor], classes: int, epochs: int
) -> NDArray[np.bool_]:
    """Train a probe for every layer at once. Returns (layers, test rows): was the tag right?"""
    (states, labels), draw = train, torch.Generator().manual_seed(0)
    layers, rows, width = states.shape
    # Standardised, since a layer's scale changes during training and would set the probe's pace.
    mean, scale = states.mean(1, keepdim=True), states.std(1, keepdim=True) + 1e-6
    states = (states - mean) / scale
    first, second = (
        torch.randn(layers, width, size, generator=draw) / width**0.5 for size in (width, classes)
    )
    zeros = torch.zeros(layers, 1, width), torch.zeros(layers, 1, classes)
    weights = [w.to(states.device).requires_grad_() for w in (first, second / 10, *zeros)]

    def logits(x: Tensor) -> Tensor:
        return torch.baddbmm(
            weights[3], torch.baddbmm(weights[2], x, weights[0]).relu(), weights[1]
        )

    optimizer = AdamW(weights, LEARNING_RATE, beta2=0.999, weight_decay=0)
    batches = [
        b for _ in range(epochs) for b in torch.randperm(rows, generator=draw).split(BATCH_ROWS)
    ]
    for step, batch in enumerate(batches):
        optimizer.rate = LEARNING_RATE * (1 - step / len(batches))
        batch = batch.to(states.device)
        found = logits(states.index_select(1, batch)).flatten(0, 1)
        functional.cross_entropy(found, labels[batch].repeat(layers)).backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        return (logits((test[0] - mean) / scale).argmax(-1) == test[1]).cpu().numpy()
