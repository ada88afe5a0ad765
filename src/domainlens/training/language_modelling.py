"""Masked or causal language modelling on separate sequences, as a task for the loop."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from domainlens.corpora.encoded.tokens import Integers, Tokens
from domainlens.errors import InputError
from domainlens.models.architectures.examples import Examples
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import compute_dtype
from domainlens.models.architectures.operations.packing import Batch
from domainlens.training.counts import PassageCounts
from domainlens.training.loop import Schedule, Worker, best_row
from domainlens.training.optimizers import make_optimizers
from domainlens.training.settings import PassageTraining
from domainlens.training.state import Row
from domainlens.training.updates import Optimizer

# A micro-batch holds about this many activations: 3 GB in bf16, and 6 GB in float32.
MICRO_BATCH_VALUES = 1.5e9


def target_losses(
    model: Network, examples: Examples, worker: Worker
) -> tuple[NDArray[np.float64], Integers]:
    """The loss at each predicted position, and those positions in `examples.ids`."""
    losses, places = [torch.zeros(0, device=worker.device)], [np.zeros(0, np.int64)]
    for batch, rows in examples.in_order(worker.device, worker.rank, worker.processes):
        losses.append(
            functional.cross_entropy(model.logits(batch), batch.targets, reduction="none")
        )
        places.append(rows[examples.labels[rows] >= 0])
    return torch.cat(losses).cpu().double().numpy(), np.concatenate(places)


class LanguageModelling:
    """With `steps`, an epoch is an equal share of them, and the text goes round as often as
    that takes. Without, an epoch is one pass over the text."""

    def __init__(
        self,
        model: Network,
        train: Tokens,
        validation: list[Tokens],
        settings: PassageTraining,
        max_length: int,
        seed: int,
        worker: Worker,
    ) -> None:
        self.model, self.train, self.settings = model.to(worker.device), train, settings
        self.max_length, self.worker = max_length, worker
        model.compute = compute_dtype(settings.precision, worker.device)
        self.schedule = Schedule(
            epochs=settings.epochs,
            checkpoints=[0, *settings.checkpoints],
            seed=seed,
            clip=settings.clip,
        )
        self._micro_batch_tokens = settings.micro_batch_tokens or int(
            MICRO_BATCH_VALUES / model.values_per_token(max_length)
        )
        self._examples = {
            length: Examples.cut(train, length) for length in {max_length, *settings.first_lengths}
        }
        # Masked domain by domain, so that the mixed model is validated on its controls' masks.
        self._validation = [
            Examples.for_loss(tokens, max_length, settings.mask_share, model.causal)
            for tokens in validation
        ]
        self._hidden = [e.hidden_targets(train.mask, model.causal) for e in self._validation]
        if not any(hidden.any() for hidden in self._hidden):
            raise InputError("the validation text has no token to predict; raise split.validation")
        counts = PassageCounts(train, len(model.word_embeddings))
        self._baselines = [
            counts.losses(examples, np.flatnonzero(hidden), model.causal)
            for examples, hidden in zip(self._validation, self._hidden, strict=True)
        ]

    def optimizers(self) -> list[Optimizer]:
        settings = self.settings
        return make_optimizers(
            self.model,
            settings.optimizer,
            settings.learning_rate,
            settings.adam_beta2,
            settings.weight_decay,
        )

    def _plan(self, epoch: int) -> tuple[Examples, int]:
        """Shorter sequences come in larger batches, for about as many tokens a step."""
        first = self.settings.first_lengths
        length = first[epoch - 1] if epoch <= len(first) else self.max_length
        return self._examples[length], self.settings.batch_size * self.max_length // length

    def _steps_until(self, epoch: int) -> int:
        return (self.settings.steps or 0) * epoch // self.settings.epochs

    def steps(self, epoch: int) -> int:
        if self.settings.steps:
            return self._steps_until(epoch) - self._steps_until(epoch - 1)
        examples, size = self._plan(epoch)
        return -(-len(examples.lengths) // size)

    def batches(self, epoch: int, start: int) -> Iterator[tuple[list[Batch], int]]:
        cut, size = self._plan(epoch)
        if self.settings.steps:
            # Every batch is full; what a pass leaves over differs from pass to pass.
            per_pass, before = max(1, len(cut.lengths) // size), self._steps_until(epoch - 1)
        else:
            per_pass = self.steps(epoch)
            before = (epoch - 1) * per_pass
        for step in range(start, self.steps(epoch)):
            passes, place = divmod(before + step, per_pass)
            if step == start or not place:
                examples, order = self._pass(cut, passes + 1)
                targets = np.add.reduceat(examples.labels >= 0, examples.starts, dtype=np.int64)
            # Dealt out by length, so that the processes get equal work.
            sequences = examples.by_length(order[place * size : (place + 1) * size])
            share = sequences[self.worker.rank :: self.worker.processes]
            yield self._micro_batches(examples, share), int(targets[sequences].sum())

    def _pass(self, cut: Examples, number: int) -> tuple[Examples, Integers]:
        """The targets and the order of one pass over the text."""
        draw = np.random.default_rng([self.schedule.seed, number])
        share = self.settings.mask_share
        examples = cut.shifted() if self.model.causal else cut.masked(self.train, share, draw)
        return examples, draw.permutation(len(examples.lengths))

    def _micro_batches(self, examples: Examples, sequences: Integers) -> list[Batch]:
        filled = (np.cumsum(examples.lengths[sequences]) - 1) // self._micro_batch_tokens
        parts = np.split(sequences, np.flatnonzero(np.diff(filled)) + 1)
        return [examples.batch(part, self.worker.device)[0] for part in parts]

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float:
        done, warmup = (epoch - 1 + progress) / self.settings.epochs, self.settings.warmup_share
        falling = min(1, (1 - done) / (self.settings.decay_share or 1 - warmup))
        return self.settings.learning_rate * (min(done / warmup, falling) if warmup else falling)

    def stops_early(self, history: list[Row]) -> bool:
        """Never with a budget of steps, which every model gets in full."""
        since = max(best_row(history)["epoch"], len(self.settings.first_lengths))
        return not self.settings.steps and history[-1]["epoch"] - since >= self.settings.patience

    def validate(self) -> dict[str, tuple[float, int]]:
        parts: dict[str, list[NDArray[np.float64]]] = {"val_loss": [], "masked_loss": []}
        for examples, hidden, baselines in zip(
            self._validation, self._hidden, self._baselines, strict=True
        ):
            losses, rows = target_losses(self.model, examples, self.worker)
            parts["val_loss"].append(losses)
            parts["masked_loss"].append(losses[hidden[rows]])
            places = (np.cumsum(hidden) - 1)[rows[hidden[rows]]]
            for name, values in baselines.items():
                parts.setdefault(name, []).append(values[places])
        joined = {name: np.concatenate(losses) for name, losses in parts.items()}
        return {name: (float(losses.sum()), len(losses)) for name, losses in joined.items()}
