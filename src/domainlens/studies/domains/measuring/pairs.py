"""What is compared with what, on one domain's test text."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from domainlens.analysis.measuring.scoring import Pair
from domainlens.files import read_json
from domainlens.models.architectures.saving import checkpoint_name
from domainlens.studies.domains.grid import OTHER_START, Cell, Model, models, untrained_pair
from domainlens.studies.domains.settings import DomainStudy

Checkpoint = tuple[Path, str]  # its folder and its description


def domain_pairs(study: DomainStudy, cell: Cell, domain: str) -> Iterator[Pair]:
    last = study.model.layers
    for comparison, epoch, (a, name_a), (b, name_b) in _checkpoints(study, cell, domain):
        final = epoch == "best" or comparison == "untrained"
        for layer in range(last + 1):
            labels = {"comparison": comparison, "domain": domain, **asdict(cell), "epoch": epoch}
            yield Pair(
                labels | {"model_a": name_a, "model_b": name_b, "layer": layer},
                (a, layer),
                (b, layer),
                study.scores.measures if final else study.scores.epoch_measures,
                by_word=final and comparison != "other_domain" and layer in (0, last),
            )


def _checkpoints(
    study: DomainStudy, cell: Cell, domain: str
) -> Iterator[tuple[str, str, Checkpoint, Checkpoint]]:
    seeds = study.seeds[cell.seed]

    def at(model: Model, epoch: str) -> Checkpoint:
        init = seeds.init + OTHER_START * (model.kind == "other_seed")
        number = read_json(model.folder / "run.json")["best_epoch"] if epoch == "best" else epoch
        description = f"{model.name} init={init} order={seeds.order} epoch={number}"
        return model.folder / checkpoint_name(epoch), description

    mixed, control = Model(cell, "mixed"), Model(cell, "control", domain)
    for epoch in map(str, sorted({0, *study.training.checkpoints})):
        a, b = at(mixed, epoch), at(control, epoch)
        if a[0].exists() and b[0].exists():  # either may have stopped early
            yield "control", epoch, a, b

    for model in models(study, cell):
        if model.kind == "control":
            comparison = "control" if model.domain == domain else "other_domain"
            yield comparison, "best", at(mixed, "best"), at(model, "best")
        elif model.kind == "other_seed":
            yield "other_seed", "best", at(model, "best"), at(control, "best")
        elif model.kind == "ceiling" and model.domain == domain:
            yield "ceiling", "best", at(control, "best"), at(model, "best")
        elif model.kind == "size_matched" and model.domain == domain:
            yield "size_matched", "best", at(mixed, "best"), at(model, "best")

    first, second = untrained_pair(study, cell)
    name = "untrained init={} epoch=0".format
    yield "untrained", "0", (first, name(seeds.init)), (second, name(seeds.init + OTHER_START))
