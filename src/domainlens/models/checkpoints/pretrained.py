"""A pretrained language model as a study's start."""

from typing import Any

import torch

from domainlens.errors import InputError
from domainlens.models.architectures.families import is_causal
from domainlens.models.architectures.loading import from_stock
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.architectures.stock import dropout_keys, language_model_class
from domainlens.models.checkpoints.checkpoint import Checkpoint


def pretrained_config(name: str, shape: Shape, capacity: Capacity) -> Any:
    """The model's config with the study's dropout, if it has the shape that params.yaml says."""
    from transformers import AutoConfig

    checkpoint = Checkpoint.named(name)
    if checkpoint.is_adapter:
        raise InputError(f"'{name}' holds an adapter; merge it into its base, and start from that")
    config = checkpoint.load(AutoConfig)
    for key, (setting, wanted) in {
        "model_type": ("model.architecture", shape.architecture),
        "hidden_size": ("the capacity's width", capacity.width),
        "intermediate_size": ("the capacity's feed_forward", capacity.feed_forward),
        "num_hidden_layers": ("model.layers", shape.layers),
        "num_attention_heads": ("model.heads", shape.heads),
    }.items():
        if (found := getattr(config, key, wanted)) != wanted:
            raise InputError(f"'{name}' has {key} {found}, not {wanted}; set {setting} to match")
    if getattr(config, "is_decoder", False) and not is_causal(shape.architecture):
        raise InputError(f"'{name}' is a decoder in a masked family; choose another start")
    positions = getattr(config, "max_position_embeddings", shape.max_length)
    if 0 < positions < shape.max_length:
        raise InputError(f"lower model.max_length to {positions} for '{name}'")
    config.update(dict.fromkeys(dropout_keys(config.to_dict()), shape.dropout) | shape.options)
    return config


def check_tokenizer(name: str, config: Any, pieces: dict[str, int]) -> None:
    """A pretrained model means nothing with another tokenizer's numbers."""
    try:
        own = Checkpoint.named(name).tokenizer().get_vocab()
    except InputError:  # it was saved without one, so only the size can be checked
        own = pieces
    if len(pieces) > config.vocab_size or any(pieces.get(p) != n for p, n in own.items()):
        raise InputError(
            f"'{name}' was not trained with the study's tokenizer; set tokenizer.name to its own"
        )


def pretrained_network(name: str, config: Any, seed: int) -> Network:
    """`seed` draws a head that the checkpoint may lack."""
    torch.manual_seed(seed)
    loader = language_model_class(is_causal(config.model_type))
    model = Checkpoint.named(name).load_weights(loader, config=config)
    model.config.architectures = [type(model).__name__]
    return from_stock(model)
