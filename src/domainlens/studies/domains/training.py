"""Training the mixed model and its controls."""

import shutil
import zlib
from dataclasses import asdict
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.files import scratch
from domainlens.models.architectures.loading import load_network
from domainlens.models.architectures.stock import Stock
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import (
    TOKENIZER,
    TOKENS,
    Cell,
    Model,
    models,
    seeds,
    training_text,
)
from domainlens.training.fit import fit
from domainlens.training.language_modelling import LanguageModelling
from domainlens.training.processes import start_accelerator, worker_of


def _train(stage: Stage, model: Model, output: Path) -> Accelerator:
    study, network = stage.settings, load_network(model.start)
    accelerator = start_accelerator(unused_weights=isinstance(network, Stock))
    task = LanguageModelling(
        network,
        training_text(study, model),
        [Tokens.load(TOKENS / key / "validation.safetensors") for key in model.domains(study)],
        study.training,
        study.model.max_length,
        # Each model has its own order and masks, so two are never alike through shared noise.
        zlib.crc32(f"{seeds(study, model.cell.seed).order} {model.name}".encode()),
        worker_of(accelerator),
    )
    labels = {"model": model.name, **asdict(model.cell)}
    fit(stage, accelerator, task, output, labels, extras=TOKENIZER)
    return accelerator


def _train_one(
    kind: str, stage: Stage, capacity: str, data: str, seed: str, domain: str | None = None
) -> None:
    model = Model(Cell(capacity, data, seed), kind, domain)
    _train(stage, model, model.folder)


train_mixed = partial(_train_one, "mixed")
train_control = partial(_train_one, "control")
train_other_seed = partial(_train_one, "other_seed")
train_ceiling = partial(_train_one, "ceiling")
train_size_matched = partial(_train_one, "size_matched")


def train_replicate(stage: Stage, *keys: str) -> None:
    """Every model of a cell, for one of `more_seeds`. The finished ones wait outside the stage's
    output, which DVC would empty after an interruption."""
    waiting, cell = scratch("resume") / stage.key, models(stage.settings, Cell(*keys))
    for model in cell:
        if not (waiting / model.name).exists():
            _train(stage, model, waiting / model.name).wait_for_everyone()
    if start_accelerator().is_main_process:
        output = cell[0].folder.parent
        shutil.rmtree(output, ignore_errors=True)
        output.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(waiting, output)
