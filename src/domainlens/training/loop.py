"""The one training loop: the same code on a CPU, one GPU and several.

Batches, masks, dropout and the learning rate are functions of the seed, the position and the
history. So a resumed run equals an unbroken one, and more processes share the same global batch.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from tqdm import tqdm

from domainlens.errors import InputError
from domainlens.models.architectures.operations.allocator import keep_freed_memory
from domainlens.models.architectures.saving import checkpoint_name
from domainlens.training.optimizers import set_rate
from domainlens.training.state import Position, Row, load_state, save_state
from domainlens.training.updates import Optimizer

# State is saved only at multiples of this step, where a recurrent task drops what it carries.
SAVE_STEPS = 500
# The share of the time that saving state may take.
SAVE_SHARE = 0.02


@dataclass(frozen=True)
class Worker:
    """This process's place among those that train one model."""

    device: torch.device
    rank: int = 0
    processes: int = 1


@dataclass(frozen=True)
class Schedule:
    epochs: int
    checkpoints: list[float]  # a fraction lies within the first epoch
    seed: int
    clip: float | None


class Task(Protocol):
    """`model(batch)` gives the loss summed over this process's targets."""

    @property
    def model(self) -> Any: ...

    @property
    def schedule(self) -> Schedule: ...

    def optimizers(self) -> list[Optimizer]: ...

    def steps(self, epoch: int) -> int: ...

    def batches(self, epoch: int, start: int) -> Iterator[tuple[Sequence[Any], int]]:
        """This process's share of each batch as micro-batches, and the whole batch's targets."""

    def learning_rate(self, epoch: int, progress: float, history: list[Row]) -> float: ...

    def stops_early(self, history: list[Row]) -> bool:
        """Asked after each epoch."""

    def validate(self) -> dict[str, tuple[float, int]]:
        """Sums and counts over this process's share; `val_loss` picks the best epoch."""


def best_row(history: list[Row]) -> Row:
    """The finished epoch with the lowest validation loss."""
    return min((row for row in history if row["epoch"] >= 1), key=lambda row: row["val_loss"])


def train(
    task: Task, accelerator: Accelerator, folder: Path, report: Callable[[Row], None]
) -> list[Row]:
    """Train into `folder`, going on from the state there if there is one."""
    keep_freed_memory()
    schedule, leader = task.schedule, accelerator.is_main_process
    # For one process `prepare` only moves the model, after half a second of imports.
    alone = accelerator.num_processes == 1
    model = task.model.to(accelerator.device) if alone else accelerator.prepare(task.model)
    optimizers = task.optimizers()
    state = folder / "state.safetensors"
    at = load_state(state, task.model, optimizers) if state.exists() else Position()
    accelerator.wait_for_everyone()
    next_save = 0.0

    def save_if_due() -> None:
        nonlocal next_save
        if leader and (started := time.monotonic()) >= next_save:
            save_state(state, task.model, optimizers, at)
            next_save = started + (time.monotonic() - started) / SAVE_SHARE

    def measure(epoch: float) -> None:
        row = {"epoch": epoch, **_validate(task, accelerator)}
        row["learning_rate"] = optimizers[0].rate
        at.history.append(row)
        if leader:
            if epoch in schedule.checkpoints:
                task.model.save(folder / checkpoint_name(epoch))
            if epoch >= 1 and best_row(at.history) is row:
                task.model.save(folder / checkpoint_name("best"))
            report(row)

    if not at.history:
        measure(0)
    total = sum(task.steps(epoch) for epoch in range(1, schedule.epochs + 1))
    done = sum(task.steps(epoch) for epoch in range(1, at.epoch)) + at.step
    name = os.environ.get("DVC_STAGE", "Training")
    with tqdm(total=total, initial=done, desc=name, disable=not leader, mininterval=1) as bar:
        while not _finished(at, task):
            steps = task.steps(at.epoch)
            for micro_batches, targets in task.batches(at.epoch, at.step):
                _reseed(task, [schedule.seed, at.epoch, at.step, accelerator.process_index])
                rate = task.learning_rate(at.epoch, at.step / steps, at.history)
                set_rate(optimizers, rate)
                take_step(model, micro_batches, targets, optimizers, accelerator, schedule.clip)
                at.step += 1
                bar.update()
                for share in sorted(schedule.checkpoints) if at.epoch == 1 else ():
                    if 0 < share < 1 and math.ceil(share * steps) == at.step:
                        measure(share)
                if at.step % SAVE_STEPS == 0:
                    save_if_due()
            measure(at.epoch)
            bar.set_postfix(epoch=at.epoch, val_loss=at.history[-1]["val_loss"], refresh=False)
            at.epoch, at.step = at.epoch + 1, 0
            save_if_due()
    accelerator.wait_for_everyone()
    return at.history


def take_step(
    model: torch.nn.Module,
    micro_batches: Sequence[Any],
    targets: int,
    optimizers: list[Optimizer],
    accelerator: Accelerator,
    clip: float | None,
) -> None:
    # Gradients are averaged over processes, so scale to get the mean over the global batch.
    scale = accelerator.num_processes / max(targets, 1)
    for batch in micro_batches[:-1]:
        with accelerator.no_sync(model):
            accelerator.backward(model(batch) * scale)
    accelerator.backward(model(micro_batches[-1]) * scale)
    if clip:
        torch.nn.utils.clip_grad_norm_(model.parameters(), clip)
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()


def _reseed(task: Task, place: list[int]) -> None:
    if task.model.dropout.rate:
        seed = int(np.random.SeedSequence(place).generate_state(1)[0])
        task.model.dropout.reseed(seed)
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed(seed)


def _validate(task: Task, accelerator: Accelerator) -> Row:
    task.model.eval()
    with torch.no_grad():
        sums = task.validate()
    task.model.train()
    totals = torch.tensor(list(sums.values()), dtype=torch.float64)
    if accelerator.num_processes > 1:
        totals = accelerator.reduce(totals.to(accelerator.device), "sum")
    means = [total / max(count, 1) for total, count in totals.tolist()]
    if not all(map(math.isfinite, means)):
        raise InputError("training diverged to a loss that is not finite; lower the learning rate")
    return dict(zip(sums, means, strict=True))


def _finished(at: Position, task: Task) -> bool:
    done = at.epoch - 1
    return done >= task.schedule.epochs or (done > 0 and task.stops_early(at.history))
