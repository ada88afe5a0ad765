"""What building the structure study from nothing would take."""

from accelerate import Accelerator

from domainlens.corpora.settings import Text
from domainlens.files import read_json
from domainlens.models.architectures.language_model import stream_language_model
from domainlens.models.architectures.lstm import Lstm
from domainlens.pipeline.estimate import START_SECONDS, Work
from domainlens.pipeline.speeds import scoring_speed, stream_speed
from domainlens.studies.structure import grid as structure
from domainlens.studies.structure.measuring.pairs import epochs, structure_pairs
from domainlens.studies.structure.settings import StructureStudy

# Until the text is prepared: the training tokens and types of each format. A whole dump of English
# Wikipedia has about ten times the paper's.
USUAL_TEXT = {"wikipedia": (2_300_000_000, 200_000), "synthetic": (10_000, 500)}
SAMPLE_TEXT = (330_000, 4_000)
PAPER_TAGGED_TOKENS, USUAL_TAGS = 665_000, 50


def text_size(text: Text) -> tuple[int, int]:
    """The training tokens and the vocabulary, within their caps."""
    tokens, vocabulary = USUAL_TEXT.get(text.format, SAMPLE_TEXT)
    # Counts that lie about when a dump is asked for are most likely the small sample's.
    if (counted := structure.DATA / "text.json").exists() and text.format != "wikipedia":
        tokens, vocabulary = (read_json(counted)[name] for name in ("train", "vocabulary"))
    return (
        min(tokens, text.max_train_tokens or tokens),
        min(vocabulary, text.max_vocabulary or vocabulary),
    )


def estimate(study: StructureStudy, work: Work, accelerator: Accelerator) -> None:
    tokens, vocabulary = text_size(study.text)
    network = stream_language_model(study.model, vocabulary, study.language_model.steps, 0)
    lm = stream_speed(network, study.language_model, accelerator)
    network = Lstm(vocabulary, USUAL_TAGS, study.model.width, 1, study.model.dropout)
    tagger = stream_speed(network, study.taggers, accelerator)
    row_seconds, score_seconds = scoring_speed(study.model.width)
    tagged, saved = min(tokens, PAPER_TAGGED_TOKENS) * study.taggers.epochs, len(epochs(study))
    probing = saved * study.probes.train_tokens * (study.probes.epochs + 1) * tagger.token_seconds
    for seed in study.seeds:
        for model in structure.models(study, seed):
            if model.task:
                work.train(
                    f"train_tagger@{seed}-{model.task}",
                    tagged,
                    tagger.token_seconds,
                    tagger.weights,
                    2,
                )
                work.stages[f"probes@{seed}-{model.task}"] = START_SECONDS + probing
            else:
                seen, kept = (
                    tokens * study.language_model.epochs,
                    saved if model.kind == "lm" else 2,
                )
                work.train(
                    f"train_lm@{seed}-{model.kind}", seen, lm.token_seconds, lm.weights, kept
                )
        work.stages[f"structure_scores@{seed}"] = START_SECONDS + sum(
            study.text.shared_test_tokens * row_seconds + len(pair.measures) * score_seconds
            for epoch in epochs(study)
            for pair in structure_pairs(study, seed, epoch)
        )
