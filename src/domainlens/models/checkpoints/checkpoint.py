"""A model in a folder or on the hub, and the one way to open it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from domainlens.errors import InputError
from domainlens.files import read_json
from domainlens.models.architectures.loading import load_network
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.devices import best_device
from domainlens.models.architectures.stock import Stock, quiet_transformers

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Checkpoint:
    source: str
    revision: str | None = None

    @classmethod
    def named(cls, name: str | Path) -> Self:
        """From a folder, `NAME` or `NAME@REVISION`."""
        if isinstance(name, Path) or Path(name).is_dir():
            return cls(str(name))
        source, _, revision = name.partition("@")
        return cls(source, revision or None)

    def __str__(self) -> str:
        return f"{self.source}@{self.revision}" if self.revision else self.source

    def load(self, loader: Any, **options: Any) -> Any:
        """Through one of transformers' Auto classes, which runs no remote code."""
        quiet_transformers()
        try:
            return loader.from_pretrained(
                self.source, revision=self.revision or "main", trust_remote_code=False, **options
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"could not load '{self}', which needs a tokenizer and safetensors weights: "
                f"{str(error).splitlines()[0]}"
            ) from None

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        tokenizer = self.load(AutoTokenizer)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"'{self}' has no fast tokenizer; save one in the model's folder")
        return tokenizer

    def open(self) -> Any:
        """The model, ready to be read: a `Network` or an `Lstm`, in evaluation mode."""
        folder = Path(self.source)
        config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
        if "classes" in config and "model_type" not in config:
            model: Any = Lstm.load(folder)
        elif _saved_by_a_study(config):
            model = load_network(folder)
        else:
            model = self._layers_alone()
        return model.to(best_device()).eval().requires_grad_(False)

    def _layers_alone(self) -> Network:
        from transformers import AutoModel

        model, loading = self.load(
            AutoModel, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        # A weight that the checkpoint lacks would be random, and no message would say so.
        unused = ("pooler", "decoder.") if model.config.is_encoder_decoder else ("pooler",)
        if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
            raise InputError(f"'{self}' lacks weights such as {missing[0]}; save the whole model")
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        return Stock(encoder, causal=False)


def _saved_by_a_study(config: dict[str, Any]) -> bool:
    """transformers writes its version into a config, and a study leaves it out."""
    return "transformers_version" not in config and "tie_word_embeddings" in config


def open_checkpoint(name: str | Path) -> Any:
    return Checkpoint.named(name).open()
