"""A peft adapter, such as LoRA, on the model that it was trained on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from domainlens.errors import InputError

ADAPTER_CONFIG = "adapter_config.json"
# An adapter names its weights after the class that it was trained on.
TASK_CLASSES = {
    "CAUSAL_LM": "AutoModelForCausalLM",
    "SEQ_2_SEQ_LM": "AutoModelForSeq2SeqLM",
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "TOKEN_CLS": "AutoModelForTokenClassification",
    "QUESTION_ANS": "AutoModelForQuestionAnswering",
    "FEATURE_EXTRACTION": "AutoModel",
}


def holds_base_weights(folder: Path) -> bool:
    patterns = ("model*.safetensors", "pytorch_model*.bin")
    return any(file for pattern in patterns for file in folder.glob(pattern))


@contextmanager
def without_adapter(folder: Path) -> Iterator[Path]:
    """Links to the folder's other files. Given the folder itself, transformers would add the
    adapter unchecked, and would not say which of the base's weights it had found."""
    with TemporaryDirectory() as links:
        for file in folder.resolve().iterdir():
            if file.name != ADAPTER_CONFIG:
                Path(links, file.name).symlink_to(file)
        yield Path(links)


def check_acts_on_layers(name: str, settings: Any) -> None:
    """Others act through peft's own forward pass, so reading the layers would leave them out."""
    routed = settings.peft_type in ("XLORA", "POLY")
    if settings.is_prompt_learning or routed or getattr(settings, "alora_invocation_tokens", None):
        raise InputError(
            f"'{name}' is an adapter that adds to the input or depends on it; give one that "
            "changes the weights, as plain LoRA does"
        )


class Adapter:
    def __init__(self, source: str, revision: str | None) -> None:
        from peft import PeftConfig, load_peft_weights

        self.source, self.revision = source, revision
        self.settings = PeftConfig.from_pretrained(source, revision=revision)
        check_acts_on_layers(source, self.settings)
        weights = load_peft_weights(source, device="cpu", revision=revision)
        self._shapes = {key: weight.shape for key, weight in weights.items()}

    @property
    def class_name(self) -> str | None:
        """The transformers class that it was trained on, if it says."""
        recorded = (self.settings.auto_mapping or {}).get("base_model_class")
        return recorded or TASK_CLASSES.get(self.settings.task_type or "")

    @property
    def head_options(self) -> dict[str, int]:
        """A classifier's number of labels is recorded nowhere but in its weights."""
        outputs = [
            shape[0]
            for key, shape in self._shapes.items()
            if key.endswith(("classifier.weight", "score.weight", "classifier.out_proj.weight"))
        ]
        return {"num_labels": min(outputs)} if outputs else {}

    def apply(self, base: Any) -> Any:
        """`base` with the adapter's layers in it."""
        from peft import PeftModel

        table = base.get_input_embeddings()
        path = next(name for name, module in base.named_modules() if module is table)
        # An adapter that was trained with added tokens brings the whole, larger table.
        for key in (f"{path}.weight", f"{path}.base_layer.weight"):
            if shape := self._shapes.get(f"base_model.model.{key}"):
                base.resize_token_embeddings(shape[0], mean_resizing=False)
        adapted = PeftModel(base, self.settings)
        loading = adapted.load_adapter(
            self.source,
            adapted.active_adapter,
            torch_device="cpu",
            strict_adapter_check="ignore",  # it objects to a second copy that peft itself saves
            revision=self.revision,
        )
        unused = [key for key in loading.unexpected_keys if ".modules_to_save." not in key]
        if unmatched := [*loading.missing_keys, *unused]:
            raise InputError(
                f"the adapter '{self.source}' does not fit its base model at {unmatched[0]}; "
                f"check target_modules and base_model_name_or_path in its {ADAPTER_CONFIG}"
            )
        return adapted.get_base_model()
