"""The account of the corpus: what was read and dropped, its words, and some of its text."""

import pandas as pd

from domainlens.files import read_json
from domainlens.studies.domains import grid as domains
from domainlens.studies.domains.settings import DomainStudy

SAMPLE_DOCUMENTS, SAMPLE_CHARACTERS = 2, 300


def corpus_tables(study: DomainStudy) -> dict[str, pd.DataFrame]:
    read, splits, cut_off = (
        read_json(domains.DATA / f"{name}.json") for name in ("read", "splits", "cut_off")
    )
    counts, words, samples = [], [], []
    for key in study.corpus.domains:
        found = read_json(domains.WORDS / f"{key}.json")
        classes = list(found["classes"].values())
        sizes = {kind: classes.count(kind) for kind in ("general", "specific")}
        account = read["domains"][key] | {"repeated": 0, "cut_off": cut_off[key]} | splits[key]
        counts.append({"domain": key, **account, **sizes})
        words += [
            {"domain": key, "subset": kind, "word": word, "frequency": found["frequencies"][word]}
            for word, kind in found["classes"].items()
        ]
        training = read_json(domains.SPLITS / f"{key}.json")["train"][:SAMPLE_DOCUMENTS]
        samples += [{"domain": key, "text": text[:SAMPLE_CHARACTERS]} for (text,) in training]
    return {
        "corpus": pd.DataFrame(counts).fillna(0),
        "reading": pd.DataFrame({"text": read["notes"]}),
        "words": pd.DataFrame(words),
        "samples": pd.DataFrame(samples),
    }
