"""Masked language modelling as a task for the loop."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from domainlens.config import BertTraining
from domainlens.corpora.tokens import Integers, Tokens
from domainlens.errors import InputError
from domainlens.training.bert.batch import Batch
from domainlens.training.bert.examples import Examples
from domainlens.training.bert.model import Bert
from domainlens.training.engine.loop import Schedule, Worker
from domainlens.training.engine.operations import compute_dtype
from domainlens.training.engine.state import Row


def target_losses(
    model: Bert, examples: Examples, worker: Worker
) -> tuple[NDArray[np.float64], Integers]:
    """The loss at each predicted position, and those positions in `examples.ids`."""
    losses, places = [torch.zeros(0, device=worker.device)], [np.zeros(0, np.int64)]
    for batch, rows in examples.in_order(worker.device, worker.rank, worker.processes):
        losses.append(
            functional.cross_entropy(model.logits(batch), batch.targets, reduction="none")
        )
        places.append(rows[examples.labels[rows] >= 0])
    return torch.cat(losses).cpu().double().numpy(), np.concatenate(places)


class MaskedLanguageModelling:
    def __init__(
        self,
        model: Bert,
        train: Tokens,
        validation: list[Tokens],
        settings: BertTraining,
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
            patience=settings.patience,
            patience_from=len(settings.first_lengths),
        )
        self._examples = {
            length: Examples.cut(train, length) for length in {max_length, *settings.first_lengths}
        }
        # Masked domain by domain, so that the mixed model is validated on its controls' masks.
        self._validation = [
            Examples.held_out(tokens, max_length, settings.mask_share) for tokens in validation
        ]
        if not any((examples.ids == train.mask).any() for examples in self._validation):
            raise InputError("the validation text has no masked token; raise split.validation")
        counts = np.bincount(train.ids, minlength=len(model.word_embeddings)) + 0.5
        self._unigram = -np.log(counts / counts.sum())

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.model.parameters(),
            lr=self.settings.learning_rate,
            betas=(0.9, self.settings.adam_beta2),
            weight_decay=self.settings.weight_decay,
            fused=True,
        )

    def _plan(self, epoch: int) -> tuple[Examples, int]:
        """Shorter sequences come in larger batches, for about as many tokens a step."""
        length = [*self.settings.first_lengths[epoch - 1 : epoch], self.max_length][0]
        return self._examples[length], self.settings.batch_size * self.max_length // length

    def steps(self, epoch: int) -> int:
        examples, size = self._plan(epoch)
        return -(-len(examples.lengths) // size)

    def batches(self, epoch: int, start: int) -> Iterator[tuple[Batch, int]]:
        examples, size = self._plan(epoch)
        draw = np.random.default_rng([self.schedule.seed, epoch])
        examples = examples.masked(self.train, self.settings.mask_share, draw)
        order = draw.permutation(len(examples.lengths))
        targets = np.add.reduceat(examples.labels >= 0, examples.starts, dtype=np.int64)
        for first in range(start * size, len(order), size):
            # Dealt out by length, so that the processes get equal work.
            sequences = examples.by_length(order[first : first + size])
            share = sequences[self.worker.rank :: self.worker.processes]
            yield examples.batch(share, self.worker.device)[0], int(targets[sequences].sum())

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float:
        done, warmup = (epoch - 1 + progress) / self.settings.epochs, self.settings.warmup_share
        factor = done / warmup if done < warmup else (1 - done) / (1 - warmup)
        return self.settings.learning_rate * factor

    def validate(self) -> dict[str, tuple[float, int]]:
        selected, masked, unigram = [], [], []
        for examples in self._validation:
            losses, rows = target_losses(self.model, examples, self.worker)
            hidden = examples.ids[rows] == self.train.mask
            selected.append(losses)
            masked.append(losses[hidden])
            unigram.append(self._unigram[examples.labels[rows[hidden]]])
        parts = {"val_loss": selected, "masked_loss": masked, "unigram_loss": unigram}
        joined = {name: np.concatenate(losses) for name, losses in parts.items()}
        return {name: (float(losses.sum()), len(losses)) for name, losses in joined.items()}
