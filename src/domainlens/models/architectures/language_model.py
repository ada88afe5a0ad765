"""A new language model for unbroken text."""

import torch

from domainlens.models.architectures.configuration import Vocabulary, random_network, stock_config
from domainlens.models.architectures.lstm import Lstm
from domainlens.models.architectures.settings import StreamModel
from domainlens.models.architectures.windowed import StreamNetwork, Windowed


def stream_language_model(
    model: StreamModel, vocabulary: int, context: int, seed: int
) -> StreamNetwork:
    if model.architecture == "lstm":
        torch.manual_seed(seed)
        return Lstm(vocabulary, vocabulary, model.width, model.layers, model.dropout)
    config = stock_config(*model.as_transformer(context), Vocabulary(vocabulary, {"eos": 0}))
    return Windowed(random_network(config, seed), context)
