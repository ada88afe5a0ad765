"""Which objective a family has, and which families have a fast path. This loads no torch."""

import difflib
from dataclasses import dataclass

from domainlens.errors import InputError

# Training takes 16 bytes for each weight, and the largest single device has under 200 GB.
MAX_WEIGHTS = 12e9


@dataclass(frozen=True)
class FastFamily:
    network: str  # a subclass of `Packed`, as module:name
    causal: bool


FAST = {
    "bert": FastFamily(f"{__package__}.bert:Bert", causal=False),
    "modernbert": FastFamily(f"{__package__}.modernbert:ModernBert", causal=False),
    "gpt_neox": FastFamily(f"{__package__}.gpt_neox:GptNeoX", causal=True),
}


def is_causal(architecture: str) -> bool:
    """A family with both heads, as RoBERTa has, is a masked one."""
    if architecture in FAST:
        return FAST[architecture].causal
    from transformers.models.auto.modeling_auto import (
        MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    )

    known = [*MODEL_FOR_MASKED_LM_MAPPING_NAMES, *MODEL_FOR_CAUSAL_LM_MAPPING_NAMES]
    if architecture not in known:
        close = dict.fromkeys(difflib.get_close_matches(architecture.lower(), known) or FAST)
        raise InputError(
            f"transformers has no masked or causal language model of the type '{architecture}'; "
            f"set model.architecture to one such as {', '.join(close)}"
        )
    return architecture not in MODEL_FOR_MASKED_LM_MAPPING_NAMES
