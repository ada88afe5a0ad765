"""Fills a preset's domains and sizes from a user's corpus."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from domainlens.corpora.account import listed, reading_notes
from domainlens.corpora.overview import sample_path
from domainlens.corpora.pieces import estimated_pieces, share_cut_off
from domainlens.corpora.readers.sample import CorpusSample
from domainlens.corpora.settings import Columns
from domainlens.corpora.tokenizer import alphabet_size
from domainlens.errors import InputError
from domainlens.studies.domains.choosing import (
    MAX_DOMAINS,
    MIN_DOCUMENTS,
    distinct_texts,
    fewest_documents,
    large_domains,
)

# At most this share of the smallest domain is held out.
HELD_OUT = {"validation": 0.1, "test": 0.2}
MOST_STRETCH = 10
# `max_pieces` is doubled until so little of each domain is cut off. Scoring reads every piece of
# the test documents, so it has a limit.
TOLERATED_CUT, MOST_PIECES = 0.01, 16_384


@dataclass(frozen=True)
class Account:
    """What a study makes of a corpus."""

    sample: CorpusSample
    counts: dict[str, dict[str, Any]]  # of every domain that was read
    chosen: list[str]
    notes: list[str]
    obstacle: str | None  # why no study can be made


def key_for(name: str, taken: set[str]) -> str:
    """A key that is safe in stage names, paths and shells."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    key = "_".join(re.findall(r"[a-z0-9]+", letters))[:40] or "domain"
    key = key if key[0].isalpha() and key not in ("true", "false", "null") else f"d_{key}"
    numbered = (f"{key}_{number}" for number in range(2, len(taken) + 3))
    return next(free for free in (key, *numbered) if free not in taken)


def fit_to_corpus(
    corpus: Path,
    folder: Path,
    read: Columns,
    values: Any,
    *,
    domains: list[str] | None = None,
    show: Callable[[Account], None] | None = None,
) -> list[str]:
    """Changes the preset's `values` in place, to the domain study alone. Returns remarks."""
    path, root = corpus.resolve(), folder.resolve()
    if root.is_relative_to(path):
        raise InputError(f"{folder} lies inside the corpus; choose a folder outside {corpus}")
    account = fit_study(corpus, read, values, domains)
    if show:
        show(account)
    if account.obstacle:
        raise InputError(account.obstacle)
    values.pop("structure", None)
    place = path.relative_to(root) if path.is_relative_to(root) else path
    values["domains"]["corpus"].update(source="files", path=place.as_posix(), files=[])
    return [] if show else account.notes


def fit_study(corpus: Path, read: Columns, values: Any, domains: list[str] | None) -> Account:
    """Changes the section `domains` in place. Without `domains`, it takes the large ones."""
    if not (study := values.get("domains")):
        raise InputError("this preset has no domain study to fit to a corpus; choose another")
    size, seed = study["corpus"]["sample"], study["corpus"]["seed"]
    sample = sample_path(corpus, read, size, need_domains=True, seed=seed, domains=domains)
    texts = distinct_texts(sample, domains or sorted(sample.domains))
    sizes = {name: len(documents) for name, documents in texts.items()}
    wanted = max(study["data_sizes"].values()) + sum(study["split"][part] for part in HELD_OUT)
    fewest = MIN_DOCUMENTS if domains else fewest_documents(sizes, wanted)
    chosen = domains or large_domains(sizes, fewest)
    if len(chosen) < len(texts):
        texts |= distinct_texts(sample, chosen)
    counts: dict[str, dict[str, Any]] = {name: sample.domains[name].counts() for name in texts}
    for name, found in counts.items():
        found["repeated"] = found["sampled"] - len(texts[name])
    if len(chosen) < 2 or min(sizes[name] for name in chosen) < MIN_DOCUMENTS:
        obstacle = (
            f"a study needs two or more domains, each of {MIN_DOCUMENTS} distinct documents; "
            f"{corpus} has {listed(f'{name!r}: {count}' for name, count in sizes.items())}"
        )
        return Account(sample, counts, [], reading_notes([sample]), obstacle)

    unused = [name for name in texts if name not in chosen]
    notes = reading_notes([sample], unused)
    if unused:
        notes.append(
            f"A study takes the {MAX_DOMAINS} largest domains that have {fewest} distinct "
            "documents, since all shrink to the smallest. Choose others with --domains."
        )
    notes.append(f"The study's domains are {', '.join(map(repr, chosen))}.")
    keys: dict[str, Any] = {}
    for name in chosen:
        keys[key_for(name, set(keys))] = {"label": name}
    study["corpus"].update(domains=keys, read=read.model_dump(exclude_defaults=True))
    texts = {name: texts[name] for name in chosen}
    notes += _fit_sizes(study, min(map(len, texts.values())))
    notes += _fit_pieces(study, texts, counts)
    return Account(sample, counts, chosen, notes, None)


def _stretch(training: dict[str, Any], times: int) -> None:
    """A schedule of growing lengths needs its number of steps to leave the plateau."""
    lengths = training["first_lengths"]
    if lengths and not training.get("steps"):
        training["epochs"] *= times
        training["patience"] *= times
        for place, epoch in enumerate(training["checkpoints"]):
            training["checkpoints"][place] = epoch * times
        lengths.extend(list(lengths) * (times - 1))
        lengths.sort()


def _fit_sizes(study: Any, smallest: int) -> list[str]:
    split, training = study["split"], study["training"]
    for part, share in HELD_OUT.items():
        split[part] = min(split[part], int(share * smallest))
    available = smallest - split["validation"] - split["test"]
    matched = study["controls"]["size_matched"]
    needs = [
        size * (len(study["corpus"]["domains"]) if key in matched["data_sizes"] else 1)
        for key, size in study["data_sizes"].items()
    ]
    scale = min(available, split["train"]) / max(needs)
    if scale >= 1:
        return []
    for key, size in study["data_sizes"].items():
        study["data_sizes"][key] = max(1, int(size * scale))
    _stretch(training, min(MOST_STRETCH, round(1 / scale)))
    unit = "steps" if training.get("steps") else "epochs"
    sizes = " and ".join(map(str, study["data_sizes"].values()))
    return [
        f"The smallest domain has {available} training documents, so the models train on {sizes} "
        f"per domain, for {training[unit]} {unit}."
    ]


def _fit_pieces(
    study: Any, texts: dict[str, list[str]], counts: dict[str, dict[str, Any]]
) -> list[str]:
    """Makes room for the corpus's letters and long documents; `counts` gains what is cut off."""
    tokenizer, notes = study["tokenizer"], []
    alphabet = alphabet_size([text for documents in texts.values() for text in documents])
    reserved = alphabet + tokenizer["whole_words"] * len(texts)
    if not tokenizer["name"] and reserved > tokenizer["vocabulary"]:
        tokenizer["vocabulary"] += reserved
        notes.append(
            f"Letters and whole words take up to {reserved:,} pieces, so the vocabulary has "
            f"{tokenizer['vocabulary']:,}."
        )
    lengths = estimated_pieces(texts, max(tokenizer["vocabulary"], alphabet))

    def most_cut() -> float:
        return max(share_cut_off(pieces, study["max_pieces"]) for pieces in lengths.values())

    while most_cut() > TOLERATED_CUT and study["max_pieces"] < MOST_PIECES:
        study["max_pieces"] = min(2 * study["max_pieces"], MOST_PIECES)
    for name, pieces in lengths.items():
        counts[name]["cut_off"] = round(share_cut_off(pieces, study["max_pieces"]), 3)
    share = share_cut_off(np.concatenate(list(lengths.values())), study["max_pieces"])
    notes.append(
        f"Documents are read up to {study['max_pieces']:,} word pieces (max_pieces), which cuts "
        f"off about {share:.0%} of the text."
    )
    return notes
