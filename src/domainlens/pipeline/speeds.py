"""Short measurements of training and scoring on this hardware, with made-up text."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from accelerate import Accelerator

from domainlens.corpora.encoded.stream import Stream
from domainlens.corpora.encoded.tokens import Tokens
from domainlens.models.architectures.configuration import Vocabulary, random_network, stock_config
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.architectures.windowed import StreamNetwork
from domainlens.similarity import Moments, svcca
from domainlens.training.language_modelling import LanguageModelling
from domainlens.training.loop import Task, take_step
from domainlens.training.optimizers import set_rate
from domainlens.training.processes import worker_of
from domainlens.training.settings import PassageTraining, StreamTraining
from domainlens.training.streams import NextPrediction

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
    optimizers, (batch, targets) = task.optimizers(), next(task.batches(task.schedule.epochs, 0))
    set_rate(optimizers, 0)
    weights = list(task.model.parameters())

    def step() -> None:
        take_step(task.model, batch, targets, optimizers, accelerator, task.schedule.clip)
        weights[0].detach().flatten()[0].item()  # waits for a GPU

    return Speed(_seconds(step) / tokens, sum(weight.numel() for weight in weights))


def passage_speed(
    shape: Shape,
    capacity: Capacity,
    settings: PassageTraining,
    vocabulary: int,
    pieces: float,
    accelerator: Accelerator,
) -> Speed:
    """`pieces` is the mean length of a document."""
    length, count = max(2, min(round(pieces), shape.max_length)), settings.batch_size
    if accelerator.device.type == "cpu":
        count = min(count, max(1, CPU_STEP_TOKENS // length))
    ids, none = np.random.default_rng(0).integers(vocabulary, size=count * length), np.zeros(0, int)
    text = Tokens(ids, np.full(count, length), np.arange(count), none, none, ids[:1], ids)
    model = random_network(stock_config(shape, capacity, Vocabulary(vocabulary)), 0)
    worker = worker_of(accelerator)
    task = LanguageModelling(model, text, [text], settings, shape.max_length, 0, worker)
    return _speed(task, len(ids), accelerator)


def stream_speed(model: StreamNetwork, settings: StreamTraining, accelerator: Accelerator) -> Speed:
    tokens = settings.batch_size * settings.steps
    ids = np.arange(tokens + 1, dtype=np.int32) % 2
    text = Stream(ids, ids, ids)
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
