"""Predicting the next token, or its tag, as a task for the loop."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from domainlens.config import LstmTraining
from domainlens.corpora.tagged.stream import Stream
from domainlens.errors import InputError
from domainlens.training.engine.loop import SAVE_STEPS, Schedule, Worker
from domainlens.training.engine.operations import compute_dtype
from domainlens.training.engine.state import Row
from domainlens.training.lstm.model import Lstm

READING_COLUMNS, READING_STEPS = 64, 32


def to_device(values: NDArray[np.int32], device: torch.device) -> Tensor:
    return torch.from_numpy(values.astype(np.int64, order="C")).to(device, non_blocking=True)


def evaluate(model: Lstm, columns: Stream, worker: Worker) -> dict[str, NDArray[np.float64]]:
    """The loss, hit and document of each labelled token in this process's columns."""
    mine = np.s_[:, worker.rank :: worker.processes]
    ids, labels = columns.ids[mine], columns.labels[mine]
    found = []
    training_state = model.carried
    model.forget()
    for start in range(0, len(ids), READING_STEPS):
        inputs, targets = (
            to_device(part[start : start + READING_STEPS], worker.device) for part in (ids, labels)
        )
        logits, targets = model.logits(inputs), targets.flatten()
        losses = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="none")
        right = logits.gather(1, targets.clamp_min(0)[:, None])[:, 0]
        found.append(torch.stack([losses, right >= logits.amax(1)]))
    model.carried = training_state
    loss, hit = torch.cat(found, 1).cpu().double().numpy()
    values = {"loss": loss, "accuracy": hit, "document": columns.documents[mine].ravel()}
    return {name: value[labels.ravel() >= 0] for name, value in values.items()}


def unigram_losses(train: Stream, classes: int) -> NDArray[np.float64]:
    """What each label costs a model that knows only the training frequencies."""
    counts = train.counts(classes) + 0.5
    losses: NDArray[np.float64] = -np.log(counts / counts.sum())
    return losses


class NextPrediction:
    """Plain SGD on unbroken runs of text; the rate is cut when validation loss stops falling."""

    def __init__(
        self,
        model: Lstm,
        train: Stream,
        validation: Stream,
        settings: LstmTraining,
        seed: int,
        worker: Worker,
        every_epoch: bool,
    ) -> None:
        if worker.processes > min(settings.batch_size, READING_COLUMNS):
            raise InputError("an LSTM's batch_size is below launcher.processes; lower the second")
        self.model, self.settings, self.worker = model.to(worker.device), settings, worker
        model.compute = compute_dtype(settings.precision, worker.device)
        epochs = range(settings.epochs + 1) if every_epoch else [0]
        checkpoints = [*epochs, *settings.within_first_epoch]
        self.schedule = Schedule(settings.epochs, checkpoints, seed, settings.clip)
        self._train = train.columns(settings.batch_size)
        self._validation = validation.columns(READING_COLUMNS)
        self._unigram = unigram_losses(train, model.head.out_features)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.model.parameters(), self.settings.learning_rate, fused=True)

    def steps(self, epoch: int) -> int:
        return -(-len(self._train.ids) // self.settings.steps)

    def batches(self, epoch: int, start: int) -> Iterator[tuple[tuple[Tensor, Tensor], int]]:
        worker, length = self.worker, self.settings.steps
        for step in range(start, self.steps(epoch)):
            if step % SAVE_STEPS == 0:
                self.model.forget()
            here = slice(step * length, (step + 1) * length)
            ids, labels = (
                to_device(part[here, worker.rank :: worker.processes], worker.device)
                for part in (self._train.ids, self._train.labels)
            )
            yield (ids, labels), int((self._train.labels[here] >= 0).sum())

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float:
        losses = [row["val_loss"] for row in history if row["epoch"] >= 1]
        cuts = sum(loss >= min(losses[:place]) for place, loss in enumerate(losses) if place)
        return self.settings.learning_rate / self.settings.cut**cuts

    def validate(self) -> dict[str, tuple[float, int]]:
        found = evaluate(self.model, self._validation, self.worker)
        labels = self._validation.labels[:, self.worker.rank :: self.worker.processes]
        values = {"val_loss": found["loss"], "val_accuracy": found["accuracy"]}
        values["unigram_loss"] = self._unigram[labels[labels >= 0]]
        return {name: (float(value.sum()), len(value)) for name, value in values.items()}
