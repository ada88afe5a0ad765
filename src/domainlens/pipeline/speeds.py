"""Short measurements of training and scoring on this hardware, with made-up text."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from accelerate import Accelerator

from domainlens.config import Capacity, DomainStudy, LstmTraining, StructureStudy
from domainlens.corpora.tagged.stream import Stream
from domainlens.corpora.tokens import Tokens
from domainlens.similarity import Moments, svcca
from domainlens.training.bert.initial import random_bert, stock_config
from domainlens.training.bert.task import MaskedLanguageModelling
from domainlens.training.engine.loop import Task, take_step
from domainlens.training.engine.processes import worker_of
from domainlens.training.lstm.model import Lstm
from domainlens.training.lstm.task import NextPrediction

MEASURED_SECONDS = 0.2
# A CPU is no faster per token on a larger batch, and one of the paper's takes it a minute.
CPU_STEP_TOKENS = 2048


@dataclass(frozen=True)
class Speed:
    token_seconds: float  # of training
    weights: int


def _seconds(work: Callable[[], Any]) -> float:
    work()
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < MEASURED_SECONDS:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def _speed(task: Task, tokens: int, accelerator: Accelerator) -> Speed:
    optimizer, (batch, targets) = task.optimizer(), next(task.batches(task.schedule.epochs, 0))
    optimizer.param_groups[0]["lr"] = 0
    weights = list(task.model.parameters())

    def step() -> None:
        take_step(task.model, batch, targets, optimizer, accelerator, task.schedule.clip)
        weights[0].detach().flatten()[0].item()  # waits for a GPU

    return Speed(_seconds(step) / tokens, sum(weight.numel() for weight in weights))


def bert_speed(
    study: DomainStudy, capacity: Capacity, vocabulary: int, pieces: float, accelerator: Accelerator
) -> Speed:
    length, count = max(2, min(round(pieces), study.model.max_length)), study.training.batch_size
    count = (
        min(count, max(1, CPU_STEP_TOKENS // length)) if accelerator.device.type == "cpu" else count
    )
    ids, none = np.random.default_rng(0).integers(vocabulary, size=count * length), np.zeros(0, int)
    text = Tokens(ids, np.full(count, length), np.arange(count), none, none, ids[:1], ids)
    model = random_bert(stock_config(study.model, capacity, vocabulary), 0)
    worker, longest = worker_of(accelerator), study.model.max_length
    task = MaskedLanguageModelling(model, text, [text], study.training, longest, 0, worker)
    return _speed(task, len(ids), accelerator)


def lstm_speed(
    study: StructureStudy,
    settings: LstmTraining,
    sizes: tuple[int, int, int],
    accelerator: Accelerator,
) -> Speed:
    """`sizes` are the vocabulary, the classes and the layers."""
    (vocabulary, classes, layers), tokens = sizes, settings.batch_size * settings.steps
    ids = np.random.default_rng(0).integers(classes, size=tokens + 1, dtype=np.int32)
    model = Lstm(vocabulary, classes, study.model.width, layers, study.model.dropout)
    text = Stream(ids % vocabulary, ids, ids)
    task = NextPrediction(model, text, text, settings, 0, worker_of(accelerator), False)
    return _speed(task, tokens, accelerator)


def scoring_speed(width: int) -> tuple[float, float]:
    """Seconds per row of gathering moments, and per held-out score."""
    rows = max(2048, 4 * width)
    x, y = np.random.default_rng(0).standard_normal((2, rows, width), np.float32)
    moments = Moments().update(x, y, groups=np.arange(rows))
    start = time.perf_counter()
    svcca(moments).held_out  # noqa: B018
    score_seconds = time.perf_counter() - start
    return _seconds(lambda: Moments().update(x, y)) / rows, score_seconds
