"""Training the mixed model and its controls."""

import zlib
from dataclasses import asdict
from functools import partial

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.models.architectures.loading import load_network
from domainlens.models.architectures.stock import Stock
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import TOKENIZER, TOKENS, Cell, Model
from domainlens.training.fit import fit
from domainlens.training.language_modelling import LanguageModelling
from domainlens.training.processes import start_accelerator, worker_of


def _train(
    kind: str, stage: Stage, capacity: str, data: str, seed: str, domain: str | None = None
) -> None:
    study, model = stage.settings, Model(Cell(capacity, data, seed), kind, domain)
    folders = [TOKENS / key for key in model.domains(study)]
    texts = [Tokens.load(f / "train.safetensors").first(model.documents(study)) for f in folders]
    network = load_network(model.start)
    accelerator = start_accelerator(unused_weights=isinstance(network, Stock))
    task = LanguageModelling(
        network,
        Tokens.join(texts),
        [Tokens.load(folder / "validation.safetensors") for folder in folders],
        study.training,
        study.model.max_length,
        # Each model has its own order and masks, so two are never alike through shared noise.
        zlib.crc32(f"{study.seeds[seed].order} {model.name}".encode()),
        worker_of(accelerator),
    )
    labels = {"model": model.name, **asdict(model.cell)}
    fit(stage, accelerator, task, model.folder, labels, extras=TOKENIZER)


train_mixed = partial(_train, "mixed")
train_control = partial(_train, "control")
train_other_seed = partial(_train, "other_seed")
train_ceiling = partial(_train, "ceiling")
train_size_matched = partial(_train, "size_matched")
