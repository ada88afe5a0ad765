"""Fills a preset's domains and sizes from a user's corpus."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from domainlens.corpora.overview import sample_path
from domainlens.corpora.settings import Columns
from domainlens.corpora.splits import without_repeats
from domainlens.errors import InputError

MIN_DOCUMENTS, MAX_DOMAINS = 30, 20
# At most this share of the smallest domain is held out.
HELD_OUT = {"validation": 0.1, "test": 0.2}
MOST_STRETCH = 10


def key_for(name: str, taken: set[str]) -> str:
    """A key that is safe in stage names, paths and shells."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    key = "_".join(re.findall(r"[a-z0-9]+", letters))[:40] or "domain"
    key = key if key[0].isalpha() and key not in ("true", "false", "null") else f"d_{key}"
    numbered = (f"{key}_{number}" for number in range(2, len(taken) + 3))
    return next(free for free in (key, *numbered) if free not in taken)


def _stretch(training: dict[str, Any], times: int) -> None:
    """A schedule of growing lengths needs its number of steps to leave the plateau."""
    if lengths := training["first_lengths"]:
        training["epochs"] *= times
        training["patience"] *= times
        for place, epoch in enumerate(training["checkpoints"]):
            training["checkpoints"][place] = epoch * times
        lengths.extend(list(lengths) * (times - 1))
        lengths.sort()


def fit_to_corpus(corpus: Path, folder: Path, read: Columns, values: Any) -> list[str]:
    """Changes the preset's `values` in place. Returns remarks for the user."""
    study = values["domains"]
    sample = sample_path(corpus, read, study["corpus"]["sample"], need_domains=True)
    seen: set[int] = set()
    sizes = {n: len(without_repeats(d.texts(), seen)) for n, d in sorted(sample.domains.items())}
    largest = sorted(sizes, key=lambda name: -sizes[name])[:MAX_DOMAINS]
    names = [name for name in sizes if name in largest and sizes[name] >= MIN_DOCUMENTS]
    if len(names) < 2:
        raise InputError(
            f"a study needs two domains of {MIN_DOCUMENTS} distinct documents; {corpus} has "
            + ", ".join(f"{name!r}: {sizes[name]}" for name in largest)
        )
    remarks = []
    if others := [name for name in sizes if name not in names]:
        remarks.append(
            f"Left out {len(others)} domains, such as {others[0]!r}: they have under "
            f"{MIN_DOCUMENTS} documents or are not among the {MAX_DOMAINS} largest."
        )
    domains: dict[str, Any] = {}
    for name in names:
        domains[key_for(name, set(domains))] = {"label": name}
    path, root = corpus.resolve(), folder.resolve()
    if root.is_relative_to(path):
        raise InputError(f"{folder} lies inside the corpus; choose a folder outside {corpus}")
    place = path.relative_to(root) if path.is_relative_to(root) else path
    study["corpus"].update(source="files", path=place.as_posix(), files=[], domains=domains)
    study["corpus"]["read"] = read.model_dump(exclude_defaults=True)

    smallest, split = min(sizes[name] for name in names), study["split"]
    for part, share in HELD_OUT.items():
        split[part] = min(split[part], int(share * smallest))
    available = smallest - split["validation"] - split["test"]
    matched = study["controls"]["size_matched"]
    needs = [
        size * (len(names) if key in matched["data_sizes"] else 1)
        for key, size in study["data_sizes"].items()
    ]
    scale = min(1, min(available, split["train"]) / max(needs))
    if scale < 1:
        for key, size in study["data_sizes"].items():
            study["data_sizes"][key] = max(1, int(size * scale))
        _stretch(study["training"], min(MOST_STRETCH, round(1 / scale)))
        remarks.append(
            f"The smallest domain has {available} training documents, so the data sizes are "
            f"{dict(study['data_sizes'])}, for {study['training']['epochs']} epochs. If the "
            "report withholds its verdicts, the models need more text or more epochs."
        )
    return remarks
