"""A model in a folder or on the hub, and the one way to open it."""

import os
import pickle
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch

from domainlens.errors import InputError
from domainlens.files import read_json
from domainlens.models.architectures.loading import load_network
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.stock import quiet_transformers
from domainlens.models.checkpoints.adapters import (
    ADAPTER_CONFIG,
    Adapter,
    holds_base_weights,
    without_adapter,
)
from domainlens.models.checkpoints.memory import require_memory
from domainlens.models.checkpoints.weights import (
    check_loaded,
    for_reading,
    is_encoder_alone,
    objective_of,
)

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Without one of these, transformers makes up an empty tokenizer for many families.
VOCABULARY_FILES = (
    *("tokenizer.json", "vocab.txt", "vocab.json", "tekken.json", "tokenizer.model"),
    *("spiece.model", "spm.model", "sentencepiece.model", "sentencepiece.bpe.model"),
)
NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


@dataclass(frozen=True)
class Checkpoint:
    source: str
    revision: str | None = None

    @classmethod
    def named(cls, name: str | Path) -> Self:
        """From a folder, `NAME` or `NAME@REVISION`."""
        if Path(name).is_dir():
            return cls(str(name))
        source, _, revision = str(name).partition("@")
        if revision and Path(source).is_dir():
            raise InputError(f"'{source}' is a folder, which has no revisions; drop '@{revision}'")
        if Path(source).is_file() or source.startswith((".", "/", "~")):
            raise InputError(f"could not load '{name}', which is no folder; give a model's folder")
        return cls(source, revision or None)

    def __str__(self) -> str:
        return f"{self.source}@{self.revision}" if self.revision else self.source

    def load(self, loader: Any, **options: Any) -> Any:
        """Through one of transformers' classes, which runs no remote code."""
        quiet_transformers()
        with self._short_errors(), _no_conversion_request():
            return loader.from_pretrained(
                self.source, revision=self.revision or "main", trust_remote_code=False, **options
            )

    def load_weights(self, loader: Any, **options: Any) -> Any:
        """A transformers model in float32 whose body is as it was saved."""
        return self._load_weights(loader, str(self), dtype=torch.float32, **options)[0]

    def _load_weights(self, loader: Any, name: str, **options: Any) -> tuple[Any, bool]:
        """Also whether its head is as it was saved."""
        model, loading = self.load(
            loader,
            weights_only=True,
            ignore_mismatched_sizes=True,  # so that they are listed, for `check_loaded`
            output_loading_info=True,
            **options,
        )
        check_loaded(name, model, loading)
        return model, not (loading["missing_keys"] or loading["mismatched_keys"])

    @cached_property
    def is_adapter(self) -> bool:
        return self._file(ADAPTER_CONFIG) is not None

    @cached_property
    def commit(self) -> str | None:
        """On the hub, whose cache keeps each commit's files in a folder of that name."""
        file = self._file("config.json") or self._file(ADAPTER_CONFIG)
        return file.parent.name if file else None

    @cached_property
    def has_tokenizer(self) -> bool:
        return any(map(self._file, VOCABULARY_FILES))

    def tokenizer_source(self) -> "Checkpoint":
        """Itself, the run that it is a step of, or an adapter's base."""
        for checkpoint in (self, self._run()):
            if checkpoint and checkpoint.has_tokenizer:
                return checkpoint
        if self.is_adapter and not holds_base_weights(Path(self.source)):
            return self._base().tokenizer_source()
        if not self._file("config.json"):
            raise InputError(
                f"could not load '{self}': no config.json or tokenizer was found there. Check the "
                "name and, for a model on the hub, the connection"
            )
        raise InputError(
            f"could not load a tokenizer from '{self}'; save the one that the model was trained "
            "with there, or name it with --tokenizer"
        )

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        source = self.tokenizer_source()
        return checked_tokenizer(str(source), source.load(AutoTokenizer))

    def open(self) -> Any:
        """The model, ready to be read: a `Network` or an `Lstm`, in evaluation mode."""
        folder = Path(self.source)
        with self._short_errors():
            config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
            if self.is_adapter:
                model: Any = for_reading(*self._adapted())
            elif "classes" in config and "model_type" not in config:
                model = Lstm.load(folder)
            elif _saved_by_a_study(config):
                model = load_network(folder)
            else:
                model = for_reading(*self._stock_model(str(self)))
            return model.to(best_device()).eval().requires_grad_(False)

    def config(self, **options: Any) -> Any:
        """Of the model or, for an adapter alone, of its base."""
        from transformers import AutoConfig

        alone = self.is_adapter and not holds_base_weights(Path(self.source))
        return self._base().config(**options) if alone else self.load(AutoConfig, **options)

    def _stock_model(self, name: str, adapter: Adapter | None = None) -> tuple[Any, bool]:
        import transformers

        config = self.config(**(adapter.head_options if adapter else {}))
        with torch.device("meta"):
            outline = transformers.AutoModel.from_config(config, trust_remote_code=False)
        needed = sum(weight.nbytes for weight in outline.parameters())
        cure = "check the sizes in its config.json, or free memory"
        require_memory(needed, f"'{name}'", cure, best_device())
        config.dtype = None  # so that the weights decide, since a config can be out of date
        loader = getattr(transformers, _class_name(config, adapter))
        return self._load_weights(loader, name, config=config, dtype="auto")

    def _adapted(self) -> tuple[Any, bool]:
        adapter, folder = Adapter(self.source, self.revision), Path(self.source)
        if holds_base_weights(folder):
            with without_adapter(folder) as links:
                model, has_head = Checkpoint(str(links))._stock_model(str(self), adapter)
        else:
            base = self._base()
            model, has_head = base._stock_model(str(base), adapter)
        return adapter.apply(model), has_head

    def _run(self) -> "Checkpoint | None":
        """The main branch of a revision, or the folder in which a Trainer saved `checkpoint-N`."""
        if self.revision:
            return Checkpoint(self.source)
        folder = Path(self.source).resolve()
        is_step = folder.is_dir() and folder.name.startswith("checkpoint")
        return Checkpoint(str(folder.parent)) if is_step else None

    def _base(self) -> "Checkpoint":
        with self._short_errors():
            settings = read_json(self._file(ADAPTER_CONFIG) or Path(ADAPTER_CONFIG))
        name = settings.get("base_model_name_or_path") or ""
        base = Checkpoint(name, settings.get("revision"))
        try:
            found = name and base._file("config.json")
        except InputError:
            found = None
        if not found:
            raise InputError(
                f"'{self}' adapts '{base}', which was not found; correct base_model_name_or_path "
                f"in its {ADAPTER_CONFIG}"
            )
        if base.is_adapter:
            raise InputError(f"'{self}' adapts '{base}', which is an adapter too; merge that first")
        return base

    def _file(self, name: str) -> Path | None:
        if Path(self.source).is_dir():
            return path if (path := Path(self.source, name)).is_file() else None
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        with self._short_errors():
            try:
                return Path(hf_hub_download(self.source, name, revision=self.revision))
            except EntryNotFoundError:
                return None

    @contextmanager
    def _short_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except pickle.UnpicklingError:
            raise InputError(
                f"'{self}' has weights that are damaged or hold more than tensors, and no code in "
                "them is run; save them again with save_pretrained"
            ) from None
        except Exception as error:  # the libraries raise a dozen types for a bad file
            cause = textwrap.shorten(str(error), 300, placeholder=" ...")
            raise InputError(
                f"could not load '{self}'; check its name, revision and files: {cause}"
            ) from error


def _class_name(config: Any, adapter: Adapter | None) -> str:
    """Of all heads, only that of a language model is loaded, unless an adapter needs another."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES as masked

    saved_as: str = (config.architectures or [""])[0]
    if adapter:
        return adapter.class_name or saved_as or "AutoModel"
    if is_encoder_alone(saved_as) or objective_of(saved_as):
        return saved_as
    may_predict = not saved_as or saved_as.endswith("ForPreTraining")
    return str(masked.get(config.model_type, "AutoModel")) if may_predict else "AutoModel"


@contextmanager
def _no_conversion_request() -> Iterator[None]:
    """For a hub model with .bin weights, transformers would have a bot open a pull request."""
    before = os.environ.get(NO_CONVERSION)
    os.environ[NO_CONVERSION] = "1"
    try:
        yield
    finally:
        del os.environ[NO_CONVERSION]
        if before is not None:
            os.environ[NO_CONVERSION] = before


def checked_tokenizer(name: str, tokenizer: Any) -> Any:
    """Only a fast tokenizer says which characters each token covers."""
    if not getattr(tokenizer, "is_fast", False) or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"'{name}' has no fast tokenizer; give one that has a tokenizer.json")
    return tokenizer


def _saved_by_a_study(config: dict[str, Any]) -> bool:
    """transformers writes its version into a config, and a study leaves it out."""
    return "transformers_version" not in config and "tie_word_embeddings" in config


def open_checkpoint(name: str | Path) -> Any:
    return Checkpoint.named(name).open()
