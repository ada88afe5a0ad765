"""Reading a series' checkpoints, all on the tokens of the first."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from domainlens.analysis.stored.documents import load_documents, save_documents
from domainlens.analysis.stored.reading import chosen_layers, require_room, store_states
from domainlens.analysis.stored.text_rows import in_reading_order, named_documents
from domainlens.corpora.chats import Chat, scored_text
from domainlens.errors import InputError
from domainlens.models.checkpoints.alignment import Encoded, align
from domainlens.models.checkpoints.checkpoint import Checkpoint
from domainlens.models.checkpoints.reader import Reader, Source
from domainlens.studies.series.grid import DOCUMENTS, UNTRAINED, Manifest, Step
from domainlens.studies.series.settings import SeriesReading

TOKENIZER, PREDICTIONS = "tokenizer", "predictions.npy"


class LeftOutError(InputError):
    """A fault of one checkpoint, which the series can do without."""


@contextmanager
def _own_fault() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise LeftOutError(str(error)) from None


def _shape(name: str) -> tuple[Any, ...]:
    config = Checkpoint.named(name).config().get_text_config()
    sizes = (getattr(config, key, None) for key in ("num_hidden_layers", "hidden_size"))
    return config.model_type, *sizes


def _described(shape: Any) -> str:
    return "a {} of {} layers and width {}".format(*shape)


class SeriesReader:
    def __init__(
        self, folder: Path, text: Any, reading: SeriesReading, manifest: Manifest, names: list[str]
    ) -> None:
        self.folder, self.text, self.reading = folder, text, reading
        self.manifest, self.names = manifest, names
        self._source: Source | None = None
        self._fitting = set[str]()  # tokenizer files that are known to agree
        if not manifest.shape:
            shapes = Counter[Any]()
            for name in names:
                with suppress(InputError):
                    shapes[_shape(name)] += 1
            manifest.shape = list(max(shapes, key=shapes.__getitem__, default=()))

    def read(self, name: str, step: Step, to_come: int) -> None:
        is_first, place = not self.manifest.steps, step.under(self.folder)
        with _own_fault():
            if list(shape := _shape(name)) != self.manifest.shape:
                usual = _described(self.manifest.shape)
                raise InputError(f"it is {_described(shape)}, and the others are {usual}")
            reader = Reader(self._with_tokenizer(name, is_first), self.reading.max_length)
        layers = chosen_layers(self.reading.layers, len(reader.widths) - 1)
        if is_first:
            self._encode(reader)
        require_room(self.folder, [(reader, self._documents, layers)] * (to_come + is_first))
        predictions, reference = reader.predictions(self._documents), self.folder / PREDICTIONS
        if predictions and (is_first or reference.exists()):
            predictions.compare_with(None if is_first else np.load(reference, mmap_mode="r"))
        with _own_fault():
            self._store(reader, place, layers, predictions)
        if is_first and predictions and predictions.distributions is not None:
            np.save(reference, predictions.distributions)
        del predictions
        reader.close()
        if is_first:
            self._store(reader.untrained(), self.folder / UNTRAINED, layers, None)

    def _store(self, reader: Reader, place: Path, layers: list[int], predictions: Any) -> None:
        shutil.rmtree(place, ignore_errors=True)  # what an interrupted run left
        try:
            batch_size = self.reading.batch_size
            store_states(reader, self._documents, place, layers, batch_size, predictions)
        except BaseException:
            shutil.rmtree(place, ignore_errors=True)
            raise

    def _with_tokenizer(self, name: str, is_first: bool) -> Source:
        if is_first:
            self._source = Source.of(name, self.reading.tokenizer, replace=True)
            return self._source
        checkpoint = Checkpoint.named(name)
        self._source = self._source or Source.of(name, self.folder / TOKENIZER, replace=True)
        tokenizer, file = self._source.tokenizer, Path(name, "tokenizer.json")
        own = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        if own and not self.reading.tokenizer and own not in self._fitting:
            # Tokens that were added later do no harm.
            if not tokenizer.get_vocab().items() <= checkpoint.tokenizer().get_vocab().items():
                raise InputError("it has another tokenizer than the first checkpoint")
            self._fitting = {own}
        return Source(name, checkpoint, tokenizer, self._source.tokenizer_name)

    def _encode(self, reader: Reader) -> None:
        named, template = named_documents(self.text), None
        if any(isinstance(text, Chat) for _, text in named):
            with suppress(InputError):  # a base model is given its chats as the tuned one is
                template = Checkpoint.named(self.names[-1]).tokenizer().chat_template
        encoded = reader.encode([text for _, text in named], template)
        reader.check_known(encoded)
        aligned = [
            (domain, align(scored_text(text), tokens, tokens, by_token=True))
            for (domain, text), tokens in zip(named, encoded, strict=True)
        ]
        save_documents(in_reading_order(aligned), self.folder / DOCUMENTS)
        self.__dict__.pop("_documents", None)
        reader.tokenizer.save_pretrained(self.folder / TOKENIZER)

    @cached_property
    def _documents(self) -> list[Encoded]:
        return [document.sides[0] for _, document in load_documents(self.folder / DOCUMENTS)]
