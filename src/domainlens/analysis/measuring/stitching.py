"""Stitching: can one model's lower layers do the work of another's, through a linear map?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from domainlens.analysis.measuring.replicates import block_mean
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.similarity import Moments


def least_squares(moments: Moments) -> tuple[Tensor, Tensor]:
    """The weight and bias that best turn x into y."""
    joint = moments.joint
    mean_x, mean_y = joint.x.mean, joint.y.mean
    weight = joint.x.span @ (joint.x.span.T @ joint.cross)
    bias, device = mean_y - mean_x @ weight, best_device()
    return torch.tensor(weight).float().to(device), torch.tensor(bias).float().to(device)


def _losses(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits, targets, reduction="none")


@torch.no_grad()
def stitch(lower: Network, upper: Network, examples: Examples) -> Iterator[dict[str, Any]]:
    """For each layer, the loss of `upper` when that layer's state comes from `lower`.

    The map is fitted on every other document, and the loss is measured on the rest. `value` is
    the penalty: that loss less the upper model's own.
    """
    places = np.unique(examples.documents, return_inverse=True)[1]
    fitting, testing = (examples.only(np.flatnonzero(places % 2 == half)) for half in (0, 1))
    if not (testing.labels >= 0).any():
        return
    moments: list[Moments] = []
    for batch, _ in fitting.in_order(best_device()):
        states = lower.states(batch), upper.states(batch)
        moments = moments or [Moments() for _ in states[0]]
        for gathered, x, y in zip(moments, *states, strict=True):
            gathered.update(x, y)
    maps = list(map(least_squares, moments))

    losses, documents = [], []
    for batch, rows in testing.in_order(best_device()):
        found = [_losses(upper.logits(batch), batch.targets)]
        for layer, (state, (weight, bias)) in enumerate(
            zip(lower.states(batch), maps, strict=True)
        ):
            logits = upper.logits_from(layer, torch.addmm(bias, state, weight), batch)
            found.append(_losses(logits, batch.targets))
        losses.append(torch.stack(found).cpu().double().numpy())
        predicted = rows[testing.labels[rows] >= 0]
        documents.append(testing.documents[np.searchsorted(testing.starts, predicted, "right") - 1])
    own, *stitched = np.concatenate(losses, axis=1)
    for layer, loss in enumerate(stitched):
        penalty = block_mean(loss - own, np.concatenate(documents))
        yield {"layer": layer, "loss": loss.mean(), "own_loss": own.mean(), **penalty}
