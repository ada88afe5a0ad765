"""From a study's parameters to any family's config, and to a random start."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from domainlens.errors import InputError
from domainlens.models.architectures.families import MAX_WEIGHTS, is_causal
from domainlens.models.architectures.loading import from_stock
from domainlens.models.architectures.network import Network
from domainlens.models.architectures.operations.packing import pack
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.architectures.stock import dropout_keys, language_model_class

FEED_FORWARD_KEYS = (
    "intermediate_size",
    "n_inner",
    "ffn_dim",
    "hidden_dim",
    "ffn_hidden_size",
    "dff",
    "d_ff",
    "d_inner",
)
# Families that number positions from after the padding id need this many more.
RESERVED_POSITIONS = 2


@dataclass(frozen=True)
class Vocabulary:
    size: int
    special_ids: dict[str, int] = field(default_factory=lambda: {"pad": 0})


def stock_config(shape: Shape, capacity: Capacity, vocabulary: Vocabulary) -> Any:
    from transformers import AutoConfig

    causal = is_causal(shape.architecture)
    usual = AutoConfig.for_model(shape.architecture)
    if usual.is_encoder_decoder or usual.get_text_config() is not usual:
        raise InputError(
            f"'{shape.architecture}' is more than one stack of layers over text; choose a family "
            "that is an encoder or a decoder alone"
        )
    defaults = usual.to_dict()
    width, heads = capacity.width, shape.heads
    wanted: dict[str, Any] = {
        "vocab_size": vocabulary.size,
        **dict.fromkeys(("hidden_size", "embedding_size", "word_embed_proj_dim"), width),
        **dict.fromkeys(FEED_FORWARD_KEYS, capacity.feed_forward),
        "num_hidden_layers": shape.layers,
        **dict.fromkeys(("num_attention_heads", "num_key_value_heads"), heads),
        "head_dim": width // heads,
        "max_position_embeddings": shape.max_length,
        **dict.fromkeys(dropout_keys(defaults), shape.dropout),
        **dict.fromkeys(("initializer_range", "init_std"), shape.init_scale),
        "is_decoder": causal,
        **_special_ids(defaults, vocabulary),
    }
    if not causal and defaults.get("pad_token_id") == 1:
        wanted["max_position_embeddings"] += max(RESERVED_POSITIONS, wanted["pad_token_id"] + 1)
    names = {usual.attribute_map.get(key, key): value for key, value in wanted.items()}
    if unknown := sorted(shape.options.keys() - defaults.keys()):
        raise InputError(
            f"model.options.{unknown[0]} is no setting of {type(usual).__name__}; remove it"
        )
    settings = {key: value for key, value in names.items() if key in defaults} | shape.options
    with _refusing(shape):
        return AutoConfig.for_model(shape.architecture, **settings)


def _special_ids(defaults: dict[str, Any], vocabulary: Vocabulary) -> dict[str, int | None]:
    """A family's own ids are those of another tokenizer."""
    ids = vocabulary.special_ids
    found = {f"{role}_token_id": ids.get(role) for role in ("pad", "bos", "eos", "cls", "sep")}
    if found["pad_token_id"] is None and defaults.get("pad_token_id") is not None:
        found["pad_token_id"] = min(ids.values(), default=0)
    return found


def random_network(config: Any, seed: int) -> Network:
    """With the stock class's own initialisation."""
    torch.manual_seed(seed)
    model = language_model_class(is_causal(config.model_type)).from_config(
        config, trust_remote_code=False, dtype=torch.float32
    )
    model.config.architectures = [type(model).__name__]
    return from_stock(model)


def try_out(shape: Shape, capacity: Capacity) -> None:
    """Raise unless such a model runs, gives every layer, and hides from each row its target."""
    config = stock_config(shape, capacity, Vocabulary(64))
    with _refusing(shape):
        with torch.device("meta"):
            weights = language_model_class(is_causal(shape.architecture)).from_config(config)
        if (count := sum(w.numel() for w in weights.parameters())) > MAX_WEIGHTS:
            raise ValueError(f"it would have {count / 1e9:.0f} billion weights")
        network, length = random_network(config, 0).eval(), shape.max_length
        ids = np.arange(length) % 50 + 10
        batches = [
            pack(tokens, np.array([length]), ids, torch.device("cpu"))
            for tokens in (ids, np.r_[ids[:-1], 63])
        ]
        with torch.no_grad():
            if len(network.states(batches[0])) != shape.layers + 1:
                raise ValueError(f"it does not give {shape.layers + 1} hidden states")
            first, second = (network.logits(batch)[:-1] for batch in batches)
        if network.causal and not torch.allclose(first, second, atol=1e-5):
            raise ValueError("its positions see later tokens")


@contextmanager
def _refusing(shape: Shape) -> Iterator[None]:
    """Each family rejects a shape in its own way."""
    try:
        yield
    except Exception as error:
        raise InputError(
            f"a '{shape.architecture}' of this shape cannot be trained "
            f"({' '.join(str(error).split())[:200]}); change the width, heads or model.options"
        ) from None
