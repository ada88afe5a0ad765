"""Starting weights, from the stock model's own initialisation or a pretrained checkpoint."""

import torch
from transformers import AutoConfig, BertConfig, BertForMaskedLM

from domainlens import config
from domainlens.errors import InputError
from domainlens.training.bert.model import Bert


def stock_config(model: config.Bert, capacity: config.Capacity, vocabulary: int) -> BertConfig:
    return BertConfig(
        vocab_size=vocabulary,
        hidden_size=capacity.width,
        intermediate_size=capacity.feed_forward,
        num_hidden_layers=model.layers,
        num_attention_heads=model.heads,
        max_position_embeddings=model.max_length,
        hidden_dropout_prob=model.dropout,
        attention_probs_dropout_prob=model.dropout,
        initializer_range=model.init_scale,
        architectures=["BertForMaskedLM"],
    )


def from_stock(stock: BertForMaskedLM) -> Bert:
    settings = stock.config.to_diff_dict()
    # Otherwise an upgrade of transformers would change the file and retrain everything.
    settings.pop("transformers_version", None)
    return Bert(settings, stock.state_dict())


def random_bert(settings: BertConfig, seed: int) -> Bert:
    torch.manual_seed(seed)
    return from_stock(BertForMaskedLM(settings))


def pretrained_bert(name: str, wanted: BertConfig, seed: int) -> Bert:
    """A BERT whose shape is the one in params.yaml. `seed` draws a head that it may lack."""
    try:
        found = AutoConfig.from_pretrained(name, trust_remote_code=False)
        _check_shape(name, found, wanted)
        found.hidden_dropout_prob = found.attention_probs_dropout_prob = wanted.hidden_dropout_prob
        found.architectures = wanted.architectures
        torch.manual_seed(seed)
        stock = BertForMaskedLM.from_pretrained(
            name, config=found, use_safetensors=True, dtype=torch.float32
        )
    except OSError as error:
        raise InputError(f"could not load '{name}': {str(error).splitlines()[0]}") from None
    return from_stock(stock)


def _check_shape(name: str, found: BertConfig, wanted: BertConfig) -> None:
    standard = ("model_type", "hidden_act", "tie_word_embeddings", "is_decoder")
    if any(getattr(found, key, None) != getattr(wanted, key, None) for key in standard):
        raise InputError(f"'{name}' is not a standard BERT; compare it with `domainlens models`")
    for key, setting in {
        "hidden_size": "the capacity's width",
        "intermediate_size": "the capacity's feed_forward",
        "num_hidden_layers": "model.layers",
        "num_attention_heads": "model.heads",
        "vocab_size": "tokenizer.name",
    }.items():
        if getattr(found, key) != getattr(wanted, key):
            raise InputError(
                f"'{name}' has {key} {getattr(found, key)}, not {getattr(wanted, key)}; "
                f"set {setting} to match"
            )
    if found.max_position_embeddings < wanted.max_position_embeddings:
        raise InputError(f"lower model.max_length to {found.max_position_embeddings} for '{name}'")
