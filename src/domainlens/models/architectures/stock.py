"""Any transformers model as a `Network`, through its own class."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from domainlens.files import write_json
from domainlens.models.architectures.network import Network, activation_count
from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.operations.packing import Batch

# Padding is masked, so groups change no result; this keeps its cost small.
MOST_PADDING = 0.1
# A group may always have this many padded tokens, which cost less than another call.
FREE_PADDING = 128


def quiet_transformers() -> None:
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def language_model_class(causal: bool) -> Any:
    from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

    quiet_transformers()
    return AutoModelForCausalLM if causal else AutoModelForMaskedLM


def config_of(model: Any) -> dict[str, Any]:
    config: dict[str, Any] = model.config.to_diff_dict()
    # Otherwise an upgrade of transformers would change the file and retrain everything.
    config.pop("transformers_version", None)
    return config


def dropout_keys(config: dict[str, Any]) -> list[str]:
    """Dropout rates of the language model, under whatever names the family has for them."""
    return [
        key
        for key, value in config.items()
        if ("dropout" in key or key.endswith("pdrop"))
        and not key.startswith(("classifier", "summary", "qa_", "seq_classif"))
        and type(value) in (int, float)
    ]


class Stock(Network):
    """Without a language-model head it gives `states` alone."""

    def __init__(self, model: Any, causal: bool) -> None:
        super().__init__()
        self.model, self.causal, self.config = model, causal, config_of(model)
        self.dropout = Dropout(
            max((self.config[key] for key in dropout_keys(self.config)), default=0.0)
        )

    def forward(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self.logits(batch), batch.targets, reduction="sum")

    def logits(self, batch: Batch) -> Tensor:
        rows = torch.cat([output.logits[real] for output, real in self._outputs(batch, False)])
        return rows[batch.selected[: len(batch.targets)]].float()

    def logits_from(self, layer: int, rows: Tensor, batch: Batch) -> Tensor:
        body, depth = self.model.base_model, self.model.config.num_hidden_layers
        stacks = [m for m in body.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        if not stacks:
            raise NotImplementedError(f"a {type(body).__name__} has no stack of separate layers")
        groups = iter(rows.split([int(lengths.sum()) for lengths in _groups(batch.lengths)]))
        lengths = _groups(batch.lengths)

        def padded() -> Tensor:
            return nn.utils.rnn.pad_sequence(next(groups).split(next(lengths).tolist()), True)

        def before_layer(_: Any, arguments: Any, named: Any) -> Any:
            if arguments:
                return (padded(), *arguments[1:]), named
            return arguments, named | {"hidden_states": padded()}

        def before_head(_: Any, __: Any, output: Any) -> None:
            output.last_hidden_state = padded()

        if layer < depth:
            hook = stacks[0][layer].register_forward_pre_hook(before_layer, with_kwargs=True)
        else:
            hook = getattr(body, "decoder", body).register_forward_hook(before_head)
        with hook:
            return self.logits(batch)

    def states(self, batch: Batch) -> list[Tensor]:
        groups = [
            [layer[real] for layer in output.hidden_states]
            for output, real in self._outputs(batch, True)
        ]
        return list(map(torch.cat, zip(*groups, strict=True)))

    def _outputs(self, batch: Batch, layers: bool) -> Iterator[tuple[Any, Tensor]]:
        """The model's output for groups of sequences, and the mask of its real tokens."""
        device, start = batch.ids.device, 0
        model = self.model.base_model if layers else self.model
        for lengths in _groups(batch.lengths):
            # Padding is on the right, where it moves no position.
            real = torch.from_numpy(np.arange(lengths[0]) < lengths[:, None]).to(device)
            ids = torch.zeros_like(real, dtype=torch.long)
            ids[real] = batch.ids[start : (start := start + int(lengths.sum()))]
            with torch.autocast(device.type, torch.bfloat16, self.compute == torch.bfloat16):
                output = model(
                    input_ids=ids,
                    attention_mask=real.long(),
                    output_hidden_states=layers,
                    use_cache=False,
                )
            yield output, real

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        (folder / "generation_config.json").unlink(missing_ok=True)
        write_json(folder / "config.json", self.config)

    @property
    def word_embeddings(self) -> Tensor:
        weight: Tensor = self.model.get_input_embeddings().weight
        return weight

    def hidden_matrices(self) -> dict[Tensor, int]:
        body = self.model.base_model
        tables = {id(m.weight) for m in body.modules() if isinstance(m, nn.Embedding)}
        return {w: 1 for w in body.parameters() if w.ndim == 2 and id(w) not in tables}

    def values_per_token(self, length: int) -> int:
        config, (vocabulary, width) = self.model.config, self.word_embeddings.shape
        feed_forward = max(max(matrix.shape) for matrix in self.hidden_matrices())
        scores = getattr(config, "num_attention_heads", 0) * length
        # Autocast keeps many of them twice.
        return 2 * activation_count(
            config.num_hidden_layers, width, feed_forward, scores, vocabulary
        )


def _groups(lengths: Any) -> Iterator[Any]:
    while len(lengths):
        padding = lengths[0] - lengths
        size = int(
            ((padding <= MOST_PADDING * lengths[0]) | (padding.cumsum() <= FREE_PADDING)).sum()
        )
        yield lengths[:size]
        lengths = lengths[size:]
