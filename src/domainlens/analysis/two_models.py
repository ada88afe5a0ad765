"""Two Hugging Face models, compared layer by layer on the same text."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.replicates import BLOCK_COLUMNS
from domainlens.analysis.stored.between_domains import between_domains, layer_distances, token_means
from domainlens.analysis.stored.pairs import require_scoring_memory
from domainlens.analysis.stored.reading import chosen_layers, require_room, store_states
from domainlens.analysis.stored.states import States
from domainlens.analysis.stored.text_rows import (
    Pool,
    Text,
    TextRows,
    checked_pool,
    in_reading_order,
    named_documents,
)
from domainlens.analysis.stored.two_sides import TwoSides, matrix_sample
from domainlens.corpora.chats import scored_text
from domainlens.errors import InputError
from domainlens.models.checkpoints.alignment import Aligned, align, same_tokens
from domainlens.models.checkpoints.reader import Reader, Source
from domainlens.similarity.display import axes
from domainlens.similarity.huge_rows import left_out
from domainlens.similarity.measures import checked_keep

# The head can cost as much as the layers, so the loss is that of a sample of the tokens.
LOSS_TOKENS, LOSS_TOKENS_PER_DOMAIN = 8192, 2048

Model = str | Path | tuple[Any, Any]  # a name, a folder, or a model and its tokenizer


@dataclass(frozen=True)
class ModelComparison:
    scores: pd.DataFrame  # a row per pair of layers and measure
    domains: pd.DataFrame  # the same for each domain, if there are several, on equal rows
    matrix: pd.DataFrame  # SVCCA and chance for every pair of layers, on a sample of the rows
    unit: str  # what a row is: "token", "word" or "document"
    rows: int
    outliers: int  # rows left out
    sources: tuple[tuple[str, str], ...]  # each model's name, and where its tokenizer is from
    losses: pd.DataFrame  # each model's, on all the text and on each domain
    between_domains: pd.DataFrame  # whether the models differ more on some domain
    untrained: str  # the model whose twin with random weights gives the floor, if there is one
    options: dict[str, Any]

    @property
    def summary(self) -> str:
        borrowed = [
            f" '{model}' was read with the tokenizer of '{tokenizer}'."
            for model, tokenizer in self.sources
            if model != tokenizer
        ]
        rows = f"{self.rows:,} rows, one per {self.unit}; {left_out(self.outliers)}."
        return "".join([rows, *borrowed])

    def plot(self, ax: Any = None) -> Any:
        """Each measure over the layers, with its floor dotted, on matplotlib axes."""
        ax, held_out = axes(ax, (6, 3.5)), self.scores["held_out"].notna().any()
        for measure, rows in self.scores.groupby("measure", sort=False):
            values = rows["held_out" if held_out else "score"]
            (line,) = ax.plot(rows["layer"], values, marker="o", label=measure)
            ax.fill_between(
                rows["layer"], rows["low"], rows["high"], fc=line.get_color(), alpha=0.2
            )
            if not (floor := rows["floor_held_out" if held_out else "floor"]).isna().all():
                ax.plot(rows["layer"], floor, ":", color=line.get_color())
        ax.set(xlabel="Layer of the first model", ylabel="Held-out score" if held_out else "Score")
        ax.locator_params("x", integer=True, min_n_ticks=1)
        ax.legend()
        return ax

    def _repr_html_(self) -> str:
        filled = self.scores.replace("", None).dropna(axis="columns", how="all")
        table = filled.to_html(index=False, float_format="{:.4f}".format, na_rep="")
        return f"<p>{escape(self.summary)}</p>{table}"


def compare_models(
    a: Model,
    b: Model,
    text: Text,
    *,
    tokenizer: str | Path | Sequence[str | Path] | None = None,
    layers: Sequence[int | str] | None = None,
    keep: int | float = 0.99,
    max_length: int = 512,
    batch_size: int = 16,
    plain: bool = False,
    keep_outliers: bool = False,
    pool: Pool = "token",
) -> ModelComparison:
    """`text` is a path, a list of documents, or lists by domain. A document is a string or a list
    of chat messages.

    Each layer of `a` meets the layer of `b` at the same relative depth. `plain` gives scores and
    chance alone: no held-out values, floor, losses, domains or matrix. One `tokenizer` serves
    whichever model has none in its folder; two replace the models' own. With `pool`, a row is a
    document's `last` token or the `mean` of its tokens.
    """
    keep, pool, documents = checked_keep(keep), checked_pool(pool), named_documents(text)
    sources, readers = _sources(a, b, tokenizer), []
    for source in sources:
        readers.append(Reader(source, max_length))
        readers[-1].close()
    depths = [len(reader.widths) - 1 for reader in readers]
    chosen = chosen_layers(layers, depths[0])
    pairs = [(i, int(i * depths[1] / max(1, depths[0]) + 0.5)) for i in chosen]
    unit, aligned = _align(readers, documents)
    every = TextRows.of(aligned)
    widest = max(width for reader in readers for width in reader.widths)
    require_scoring_memory(len(every), widest, layers=3, grouped=not plain)
    with TemporaryDirectory(prefix="domainlens-") as folder:
        sides = _read(readers, aligned, every, pairs, Path(folder), batch_size, plain, pool)
        huge = None if keep_outliers else [states.per_token("huge") for states in sides.states]
        rows, outliers = every.scored(pool, huge)
        scores, domains = sides.score(pairs, rows, Directions(keep), plain)
        if scores["score"].isna().all():
            raise InputError(scores["note"].iloc[-1])
        matrix = pd.DataFrame() if plain else sides.matrix(pool, huge, keep)
        losses, changes = _losses(readers, sides.states, rows, unit)
    tests = between_domains(changes | (layer_distances(domains) if len(domains) else {}))
    options = {"documents": len(aligned), "max_length": max_length, "keep": keep, "pool": pool}
    return ModelComparison(
        scores.drop(columns=BLOCK_COLUMNS),
        domains.drop(columns=BLOCK_COLUMNS),
        matrix,
        unit if pool == "token" else "document",
        len(rows),
        outliers,
        tuple((source.name, source.tokenizer_name) for source in sources),
        losses,
        tests,
        "" if plain else readers[sides.twin_side].name,
        options | {"keep_outliers": keep_outliers},
    )


def _sources(a: Model, b: Model, tokenizer: Any) -> tuple[Source, Source]:
    named = [tokenizer] if isinstance(tokenizer, str | Path) else list(tokenizer or [None])
    if len(named) > 2 or not all(isinstance(name, str | Path | None) for name in named):
        raise InputError("give one tokenizer, or one for each model, by name or folder")
    replace = len(named) == 2
    return Source.of(a, named[0], replace), Source.of(b, named[-1], replace)


def _align(
    readers: list[Reader], named: list[tuple[str, str]]
) -> tuple[str, list[tuple[str, Aligned]]]:
    # A base model is given its chats as the tuned one is.
    template = readers[0].tokenizer.chat_template or readers[1].tokenizer.chat_template
    first, second = (reader.encode([text for _, text in named], template) for reader in readers)
    readers[0].check_known(first)
    readers[1].check_known(second)
    by_token = same_tokens(first, second)
    aligned = [
        (domain, align(scored_text(text), x, y, by_token))
        for (domain, text), x, y in zip(named, first, second, strict=True)
    ]
    return "token" if by_token else "word", in_reading_order(aligned)


def _read(
    readers: list[Reader],
    aligned: list[tuple[str, Aligned]],
    rows: TextRows,
    pairs: list[tuple[int, int]],
    folder: Path,
    batch_size: int,
    plain: bool,
    pool: Pool,
) -> TwoSides:
    """One model at a time, and then the smaller one's untrained twin."""
    twin_side = int(readers[1].weights <= readers[0].weights)
    texts = [[document.sides[side] for _, document in aligned] for side in (0, 1)]
    layers = [sorted({pair[side] for pair in pairs}) for side in (0, 1)]
    passes = [0, 1] if plain else [0, 1, twin_side]
    require_room(folder, [(readers[side], texts[side], layers[side]) for side in passes])
    sample, masks = matrix_sample(rows, texts, pool)
    targets = max(LOSS_TOKENS, LOSS_TOKENS_PER_DOMAIN * len(set(rows.domains)))
    states = []
    for number, side in enumerate(passes):
        reader, more = readers[side].untrained() if number > 1 else readers[side], {}
        if number < 2 and not plain:
            more = {"predictions": reader.predictions(texts[side], targets), "sample": masks[side]}
        store_states(reader, texts[side], folder / str(number), layers[side], batch_size, **more)
        del more
        reader.close()
        states.append(States(folder / str(number)))
    return TwoSides(states[:2], None if plain else states[2], twin_side, sample, masks)


def _losses(
    readers: list[Reader], states: list[States], rows: TextRows, unit: str
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Each model's loss and, where both predict the same tokens, how far the second's is lower."""
    first, second = values = [side.per_token("loss") for side in states]
    tables = [
        token_means(loss, side, rows).assign(model=name)
        for name, loss, side in zip("ab", values, states, strict=True)
    ]
    losses = pd.concat(tables, ignore_index=True).rename(columns={"value": "loss"})
    losses = losses.dropna(subset="loss")[["model", "domain", "loss", "low", "high", "tokens"]]
    alike = unit == "token" and readers[0].causal == readers[1].causal
    if not (alike and np.array_equal(np.isnan(first), np.isnan(second))):
        return losses, {}
    return losses, {"loss_fall": token_means(first - second, states[0], rows)}
