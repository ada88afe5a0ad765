"""A series outside any study repository."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from domainlens.analysis.stored.text_rows import Pool, Text, checked_pool, named_documents
from domainlens.errors import InputError
from domainlens.similarity.measures import checked_keep
from domainlens.studies.series.measuring.result import SeriesComparison
from domainlens.studies.series.measuring.tables import measure_series
from domainlens.studies.series.reading.collecting import Collection
from domainlens.studies.series.reading.identities import Identities
from domainlens.studies.series.settings import SeriesReading, SeriesScores


def compare_series(
    sources: str | Path | Sequence[str | Path],
    text: Text,
    *,
    revisions: Sequence[str] = (),
    tokenizer: str | Path | None = None,
    layers: Sequence[int] | None = None,
    keep: int | float = 0.99,
    directions: int = 32,
    measures: Sequence[str] = ("svcca", "cka"),
    max_length: int = 512,
    batch_size: int = 16,
    keep_outliers: bool = False,
    pool: Pool = "token",
) -> SeriesComparison:
    """`sources` are a Trainer's output folder, checkpoints or adapters, or one name on the hub
    with its `revisions`. The rest is as for `compare_models`. `directions` is the fixed number
    that `svcca_fixed` keeps."""
    names = [str(sources)] if isinstance(sources, str | Path) else list(map(str, sources))
    try:
        reading = SeriesReading(
            tokenizer=str(tokenizer) if tokenizer else None,
            max_length=max_length,
            layers=list(layers or ()),
            batch_size=batch_size,
        )
        scores = SeriesScores(
            keep=checked_keep(keep),
            directions=directions,
            measures=list(measures),
            pool=checked_pool(pool),
            keep_outliers=keep_outliers,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}") from None
    texts: dict[str, list[Any]] = {}
    for domain, document in named_documents(text):
        texts.setdefault(domain, []).append(getattr(document, "messages", document))
    identities = Identities({}, {})
    with TemporaryDirectory(prefix="domainlens-") as temporary:
        folder = Path(temporary, "states")
        Collection(folder, texts, reading, identities).update(names, list(revisions), Path())
        options = {"sources": names, "revisions": list(revisions)}
        return measure_series(folder, scores, options | dict(reading) | dict(scores))
