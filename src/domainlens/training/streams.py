"""Predicting the next token, or its tag, as a task for the loop."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from domainlens.corpora.encoded.stream import Stream
from domainlens.errors import InputError
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.operations.devices import compute_dtype
from domainlens.models.architectures.windowed import StreamNetwork
from domainlens.training.counts import Bigram, unigram
from domainlens.training.loop import SAVE_STEPS, Schedule, Worker
from domainlens.training.optimizers import make_optimizers
from domainlens.training.settings import StreamTraining
from domainlens.training.state import Row
from domainlens.training.updates import Optimizer

READING_COLUMNS = 64


def to_device(values: NDArray[np.int32], device: torch.device) -> Tensor:
    return torch.from_numpy(values.astype(np.int64, order="C")).to(device, non_blocking=True)


def evaluate(
    model: StreamNetwork, columns: Stream, worker: Worker
) -> dict[str, NDArray[np.float64]]:
    """The loss, hit and document of each labelled token in this process's columns."""
    mine = np.s_[:, worker.rank :: worker.processes]
    ids, labels = columns.ids[mine], columns.labels[mine]
    found = []
    training_state = model.carried
    model.forget()
    for start in range(0, len(ids), model.reading_length):
        inputs, targets = (
            to_device(part[start : start + model.reading_length], worker.device)
            for part in (ids, labels)
        )
        logits, targets = model.logits(inputs), targets.flatten()
        losses = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="none")
        right = logits.gather(1, targets.clamp_min(0)[:, None])[:, 0]
        found.append(torch.stack([losses, right >= logits.amax(1)]))
    model.carried = training_state
    loss, hit = torch.cat(found, 1).cpu().double().numpy()
    values = {"loss": loss, "accuracy": hit, "document": columns.documents[mine].ravel()}
    return {name: value[labels.ravel() >= 0] for name, value in values.items()}


def baseline_losses(train: Stream, columns: Stream, classes: int) -> dict[str, NDArray[np.float64]]:
    """What the training frequencies, and the counts after each word, score on these columns."""
    words, labels = train.ids[:-1], train.labels[1:]
    shape = (int(max(train.ids.max(), columns.ids.max())) + 1, classes)
    bigram = Bigram.of(words[labels >= 0], labels[labels >= 0], shape)
    labelled = columns.labels >= 0
    frequencies = unigram(train.labels[train.labels >= 0], classes)
    return {
        "unigram_loss": -np.log(frequencies[columns.labels[labelled]]),
        "count_loss": -np.log(bigram.probability(columns.ids[labelled], columns.labels[labelled])),
    }


class NextPrediction:
    """Unbroken runs of text; the rate is cut when validation loss stops falling."""

    def __init__(
        self,
        model: StreamNetwork,
        train: Stream,
        validation: Stream,
        settings: StreamTraining,
        seed: int,
        worker: Worker,
        every_epoch: bool,
    ) -> None:
        if worker.processes > min(settings.batch_size, READING_COLUMNS):
            raise InputError(
                "a structure model's batch_size is below launcher.processes; lower the second"
            )
        self.model, self.settings, self.worker = model.to(worker.device), settings, worker
        model.compute = compute_dtype(settings.precision, worker.device)
        epochs = range(settings.epochs + 1) if every_epoch else [0]
        checkpoints = [*epochs, *settings.within_first_epoch]
        self.schedule = Schedule(settings.epochs, checkpoints, seed, settings.clip)
        recurrent = isinstance(model, Lstm)
        self._optimizer = "sgd" if recurrent else "muon"
        self._first_rate = settings.learning_rate if recurrent else settings.transformer_rate
        self._train = train.columns(settings.batch_size)
        self._validation = validation.columns(READING_COLUMNS)
        mine = Stream(
            *(part[:, worker.rank :: worker.processes] for part in astuple(self._validation))
        )
        self._baselines = baseline_losses(train, mine, model.classes)

    def optimizers(self) -> list[Optimizer]:
        return make_optimizers(self.model, self._optimizer, self._first_rate)

    def steps(self, epoch: int) -> int:
        return -(-len(self._train.ids) // self.settings.steps)

    def batches(self, epoch: int, start: int) -> Iterator[tuple[list[tuple[Tensor, Tensor]], int]]:
        worker, length = self.worker, self.settings.steps
        for step in range(start, self.steps(epoch)):
            if step % SAVE_STEPS == 0:
                self.model.forget()
            here = slice(step * length, (step + 1) * length)
            ids, labels = (
                to_device(part[here, worker.rank :: worker.processes], worker.device)
                for part in (self._train.ids, self._train.labels)
            )
            yield [(ids, labels)], int((self._train.labels[here] >= 0).sum())

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float:
        return self._first_rate / self.settings.cut ** self._cuts(history)

    def stops_early(self, history: list[Row]) -> bool:
        cuts = self.settings.stop_after_cuts
        return cuts is not None and self._cuts(history[:-1]) >= cuts

    def _cuts(self, history: list[Row]) -> int:
        losses = [row["val_loss"] for row in history if row["epoch"] >= 1]
        gains = (min(losses[:place]) - loss for place, loss in enumerate(losses) if place)
        return sum(gain <= self.settings.min_gain for gain in gains)

    def validate(self) -> dict[str, tuple[float, int]]:
        found = evaluate(self.model, self._validation, self.worker)
        values = {"val_loss": found["loss"], "val_accuracy": found["accuracy"]}
        values |= self._baselines
        return {name: (float(value.sum()), len(value)) for name, value in values.items()}


class Twin(NextPrediction):
    """Takes the very updates of another model, rate for rate, and keeps the last. On random
    labels its own validation loss would stop it before it had memorised anything."""

    def follow(self, rates: list[float]) -> Self:
        """`rates` holds the other model's rate in each epoch."""
        self._rates = rates
        self.schedule = replace(self.schedule, epochs=len(rates), checkpoints=[0, len(rates)])
        return self

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float:
        return self._rates[epoch - 1]

    def stops_early(self, history: list[Row]) -> bool:
        return False
