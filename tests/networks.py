"""Tiny models and texts."""

import numpy as np
import torch

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.models.architectures.configuration import Vocabulary, stock_config
from domainlens.models.architectures.families import is_causal
from domainlens.models.architectures.settings import Capacity, Shape
from domainlens.models.architectures.stock import language_model_class

CPU = torch.device("cpu")
FAST = ["bert", "modernbert", "gpt_neox"]


def text(lengths, vocabulary=60):
    ordinary, lengths = np.arange(5, vocabulary), np.array(lengths)
    ids = np.random.default_rng(0).choice(ordinary, lengths.sum())
    return Tokens(ids, lengths, np.arange(len(lengths)), *np.array([[2], [3], [4]]), ordinary)


def shape(architecture, dropout=0.0, **options):
    sizes = {"layers": 3, "heads": 4, "max_length": 192, "init_scale": 0.2}
    return Shape(architecture=architecture, dropout=dropout, options=options, **sizes)


def stock_model(architecture="bert", dropout=0.0, **options):
    torch.manual_seed(0)
    capacity = Capacity(width=24 if architecture == "bert" else 32, feed_forward=40)
    config = stock_config(shape(architecture, dropout, **options), capacity, Vocabulary(60))
    stock = language_model_class(is_causal(architecture)).from_config(config)
    for weight in stock.parameters():  # so that biases and norms matter too
        weight.data += 0.05 * torch.randn_like(weight)
    return stock


def padded(examples, causal=False):
    """The stock class's input. A causal one shifts its labels itself."""

    def grid(values, filler):
        rows = torch.tensor(values).split(examples.lengths.tolist())
        return torch.nn.utils.rnn.pad_sequence(rows, True, filler)

    if causal:
        labels = np.where(examples.source < 0, -100, examples.ids)
    else:
        labels = np.where(examples.labels < 0, -100, examples.labels)
    return {
        "input_ids": grid(examples.ids, 0),
        "attention_mask": grid(np.ones_like(labels), 0),
        "labels": grid(labels, -100),
    }
