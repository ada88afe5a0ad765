"""What each checkpoint of the language model is compared with."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from domainlens.analysis.measuring.scoring import Pair
from domainlens.models.architectures.saving import checkpoint_name
from domainlens.studies.structure.grid import Model
from domainlens.studies.structure.settings import StructureStudy


def epochs(study: StructureStudy, last: int | None = None) -> list[float]:
    """The language model's checkpoints up to its best, which counts as the finished model."""
    settings = study.language_model
    return sorted({*range((last or settings.epochs) + 1), *settings.within_first_epoch})


def structure_pairs(
    study: StructureStudy, seed: str, epoch: float, finished: Mapping[str, Any] | None = None
) -> Iterator[Pair]:
    """`finished` gives the epoch of each model that `best` does not stand for, once it is known."""
    lm, finished = Model(seed, "lm"), finished or {}
    last = finished.get("lm", study.language_model.epochs)
    depths = range(study.model.layers + 1)
    same = tuple((layer, layer) for layer in depths)
    # A tag predictor has one LSTM layer, which each of the language model's is compared with.
    with_tagger = tuple((layer, min(layer, 1)) for layer in depths)
    others: list[tuple[str, Model, float | str, tuple[tuple[int, int], ...]]] = [
        ("final", lm, last, same),
        ("other_seed", Model(seed, "other_seed"), "best", same),
        ("layers", lm, epoch, tuple(combinations(depths, 2))),
        ("untrained", Model(seed, "tagger", next(iter(study.tasks))), 0, with_tagger),
        *(
            (kind, Model(seed, kind, task), finished.get(f"{kind}_{task}", "best"), with_tagger)
            for task in study.tasks
            for kind in ("tagger", "shuffled")
        ),
    ]
    for comparison, other, other_epoch, layers in others:
        task = other.task if comparison in ("tagger", "shuffled") else ""
        for layer, layer_b in layers:
            labels = {"comparison": comparison, "task": task, "seed": seed, "epoch": float(epoch)}
            labels |= {"layer": layer, "layer_b": layer_b}
            labels["model_a"] = f"lm seed={seed} epoch={epoch:g}"
            labels["model_b"] = f"{other.name} seed={seed} epoch={other_epoch}"
            yield Pair(
                labels,
                (lm.folder / checkpoint_name(epoch), layer),
                (other.folder / checkpoint_name(other_epoch), layer_b),
                study.scores.measures if epoch == last else study.scores.epoch_measures,
            )
