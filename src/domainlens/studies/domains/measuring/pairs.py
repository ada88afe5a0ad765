"""What is compared with what, on one domain's test text."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from domainlens.analysis.measuring.scoring import Pair
from domainlens.files import read_json
from domainlens.models.architectures.saving import checkpoint_name
from domainlens.studies.domains.grid import OTHER_START, Cell, Model, models, seeds, untrained_pair
from domainlens.studies.domains.settings import DomainStudy


@dataclass(frozen=True)
class Side:
    folder: Path
    description: str
    domain: str = ""


@dataclass(frozen=True)
class Comparison:
    name: str
    epoch: str
    a: Side
    b: Side

    def labels(self, cell: Cell, domain: str) -> dict[str, Any]:
        where = {"domain": domain, "domain_b": self.b.domain, **asdict(cell), "epoch": self.epoch}
        sides = {"model_a": self.a.description, "model_b": self.b.description}
        return {"comparison": self.name, **where, **sides}


def comparisons(study: DomainStudy, cell: Cell, domain: str) -> Iterator[Comparison]:
    numbers = seeds(study, cell.seed)

    def at(model: Model, epoch: str = "best") -> Side:
        init = numbers.init + OTHER_START * (model.kind == "other_seed")
        number = read_json(model.folder / "run.json")["best_epoch"] if epoch == "best" else epoch
        description = f"{model.name} init={init} order={numbers.order} epoch={number}"
        return Side(model.folder / checkpoint_name(epoch), description, model.domain or "")

    mixed, control = Model(cell, "mixed"), Model(cell, "control", domain)
    for epoch in map(str, sorted({0, *study.training.checkpoints})):
        a, b = at(mixed, epoch), at(control, epoch)
        if a.folder.exists() and b.folder.exists():  # either may have stopped early
            yield Comparison("control", epoch, a, b)

    for model in models(study, cell):
        if model == control:
            yield Comparison("control", "best", at(mixed), at(control))
        elif model.kind == "control":
            yield Comparison("other_domain", "best", at(mixed), at(model))
            yield Comparison("between_controls", "best", at(control), at(model))
        elif model.kind == "other_seed":
            yield Comparison("other_seed", "best", at(model), at(control))
        elif model.kind == "ceiling" and model.domain == domain:
            yield Comparison("ceiling", "best", at(control), at(model))
        elif model.kind == "size_matched" and model.domain == domain:
            yield Comparison("size_matched", "best", at(mixed), at(model))

    first, second = (
        Side(folder, f"untrained init={numbers.init + offset} epoch=0")
        for folder, offset in zip(untrained_pair(study, cell), (0, OTHER_START), strict=True)
    )
    yield Comparison("untrained", "0", first, second)


def scored_pairs(study: DomainStudy, cell: Cell, domain: str) -> Iterator[Pair]:
    """Every layer on all words, and the outer layers of finished models on the word subsets."""
    last = study.model.layers
    subset_layers = {"other_domain": (last,), "between_controls": ()}
    for found in comparisons(study, cell, domain):
        final = found.epoch == "best" or found.name == "untrained"
        for layer in range(last + 1):
            yield Pair(
                found.labels(cell, domain) | {"layer": layer},
                (found.a.folder, layer),
                (found.b.folder, layer),
                study.scores.measures if final else study.scores.epoch_measures,
                by_word=final and layer in subset_layers.get(found.name, (0, last)),
                only_subset="specific" if found.name == "other_domain" else None,
            )


def stitched_pairs(study: DomainStudy, cell: Cell, domain: str) -> Iterator[Comparison]:
    """`a` gives the lower layers. The floor is an untrained model below the domain's control."""
    found = list(comparisons(study, cell, domain))
    finished = [c for c in found if c.epoch == "best" and c.name != "between_controls"]
    control = next(c.b for c in finished if c.name == "control")
    yield from finished
    yield Comparison("untrained", "0", found[-1].b, control)
