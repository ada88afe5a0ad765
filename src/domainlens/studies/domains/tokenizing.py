"""The one tokenizer of all the study's models."""

from domainlens.corpora.tokenizer import adopt_tokenizer, train_tokenizer
from domainlens.files import read_json
from domainlens.models.architectures.families import is_causal
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import SPLITS, TOKENIZER, WORDS


def tokenizer(stage: Stage) -> None:
    settings = stage.settings.tokenizer
    if settings.name:
        from domainlens.models.checkpoints.checkpoint import Checkpoint

        named = Checkpoint.named(settings.name).tokenizer()
        needs_mask = not is_causal(stage.settings.model.architecture)
        adopt_tokenizer(named, settings.special_tokens, TOKENIZER, needs_mask)
        return
    texts, whole_words = [], []
    for file in sorted(SPLITS.iterdir()):
        texts += [text for (text,) in read_json(file)["train"]]
        classes = read_json(WORDS / file.name)["classes"]
        whole_words += [w for w in classes if classes[w] == "specific"][: settings.whole_words]
    train_tokenizer(texts, settings.vocabulary, whole_words, settings.special_tokens, TOKENIZER)
