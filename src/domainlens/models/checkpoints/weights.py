"""The part of a transformers model whose layers are read, and whether it is as it was saved."""

import re
from typing import Any

from domainlens.errors import InputError
from domainlens.models.architectures.stock import Stock
from domainlens.models.checkpoints.arithmetic import read_in_float32

NUMBERED_BLOCK = re.compile(r"\.\d+\.")
# Masks and tables that older versions of transformers saved, and that are now computed.
OLD_BUFFER = re.compile(r"(masked_bias|(attn|attention)\.bias|inv_freq|mask|embed_positions)$")


def is_encoder_alone(class_name: str) -> bool:
    """As `T5EncoderModel` is, which `AutoModel` would give a random decoder."""
    return class_name.endswith("EncoderModel")


def objective_of(class_name: str) -> str | None:
    """`causal` or `masked` for the class of a language model."""
    from transformers.models.auto import modeling_auto as auto

    if class_name in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES.values():
        return "masked"
    return "causal" if class_name in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values() else None


def for_reading(model: Any, has_head: bool = True) -> Stock:
    """With its head if that predicts tokens. It takes the model over."""
    objective = objective_of(type(model).__name__)
    if model.config.is_encoder_decoder or not (has_head and objective):
        model, objective = body_of(model), None
    network = Stock(model, causal=objective == "causal")
    network.predicts = bool(objective)
    read_in_float32(model)
    return network


def body_of(model: Any) -> Any:
    """The model without its head or, of an encoder-decoder, the encoder."""
    if model.config.is_encoder_decoder or is_encoder_alone(type(model).__name__):
        return model.get_encoder()
    return model.base_model


def check_loaded(name: str, model: Any, loading: dict[str, Any]) -> None:
    """transformers draws at random what a checkpoint lacks, and drops what has no place."""
    body = {id(weight) for weight in body_of(model).state_dict(keep_vars=True).values()}
    read = {
        key
        for key, weight in model.state_dict(keep_vars=True).items()
        if id(weight) in body and "pooler" not in key
    }

    def in_body(key: str) -> str:
        return key.removeprefix(f"{model.base_model_prefix}.")

    for key, saved, expected in sorted(loading["mismatched_keys"]):
        if key in read:
            raise InputError(
                f"'{name}' holds {key} in the shape {tuple(saved)}, but its config.json asks for "
                f"{tuple(expected)}; correct vocab_size or the other sizes there"
            )
    if missing := sorted(read.intersection(loading["missing_keys"])):
        raise InputError(
            f"'{name}' lacks weights such as {in_body(missing[0])}; save the whole model"
        )

    def stack(key: str) -> str:
        return NUMBERED_BLOCK.split(in_body(key))[0]

    stacks = {stack(key) for key in read}
    for key in sorted(loading["unexpected_keys"]):
        if stack(key) in stacks and not OLD_BUFFER.search(key):
            raise InputError(
                f"'{name}' holds weights such as {key}, for which its config.json has no place; "
                "use the config.json that was saved with them"
            )
