"""A model's architecture with random weights, whose scores are the floor for the model's own."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from domainlens.models.architectures.network import Network
from domainlens.models.checkpoints.weights import for_reading

# No one's usual seed, so that the twin is not the very start of the model's training.
SEED = 7_140_911


def untrained_twin(network: Network) -> Callable[[], Network]:
    """What makes the twin. It does not keep the network alive."""
    if (stock := getattr(network, "model", None)) is None:
        return partial(_packed, network.config)
    body = stock.base_model
    return partial(_stock, type(body), body.config, next(body.parameters()).dtype)


def _packed(config: dict[str, Any]) -> Network:
    from transformers import AutoConfig

    from domainlens.models.architectures.configuration import random_network

    return random_network(AutoConfig.for_model(**config), SEED)


def _stock(family: Any, config: Any, dtype: torch.dtype) -> Network:
    usual = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            return for_reading(family(copy.deepcopy(config)))
    finally:
        torch.set_default_dtype(usual)
