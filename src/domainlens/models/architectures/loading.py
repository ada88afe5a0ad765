"""From saved or stock weights to the fastest network that can run them."""

import pkgutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from domainlens.files import read_json
from domainlens.models.architectures.families import FAST, is_causal
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.packed import Packed
from domainlens.models.architectures.stock import Stock, config_of, language_model_class


def fast_class(config: dict[str, Any]) -> type[Packed] | None:
    if family := FAST.get(config.get("model_type", "")):
        network: type[Packed] = pkgutil.resolve_name(family.network)
        return network if network.supports(config) else None
    return None


def from_stock(model: Any) -> Network:
    """`model` is a transformers language model."""
    config = config_of(model)
    if fast := fast_class(config):
        return fast(config, model.state_dict())
    return Stock(model, is_causal(model.config.model_type))


def load_network(folder: Path) -> Network:
    """A checkpoint that `Network.save` wrote."""
    config = read_json(folder / "config.json")
    if fast := fast_class(config):
        return fast(config, load_file(folder / "model.safetensors"))
    causal = is_causal(config["model_type"])
    model = language_model_class(causal).from_pretrained(
        folder, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
    )
    return Stock(model, causal).train()
