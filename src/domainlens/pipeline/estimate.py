"""The models, tokens, disk and time that building both studies from nothing would take."""

from dataclasses import astuple, dataclass, field
from typing import Any

from accelerate import Accelerator

from domainlens.config import DomainStudy, Params, StructureStudy
from domainlens.corpora.tokens import Tokens
from domainlens.files import read_json
from domainlens.pipeline.speeds import bert_speed, lstm_speed, scoring_speed
from domainlens.studies.domains import grid as domains
from domainlens.studies.structure import grid as structure
from domainlens.studies.structure.pairs import epochs, structure_pairs
from domainlens.training.engine.operations import keep_freed_memory

START_SECONDS = 5.0
# Reading a token takes about a third of the time of training on it.
READING_SHARE = 1 / 3
# Until the text is prepared: BERT's vocabulary, and the training tokens and types of each format.
NAMED_VOCABULARY = 30_522
USUAL_TEXT = {"wikipedia": (227_000_000, 20_000), "synthetic": (10_000, 500)}
SAMPLE_TEXT = (330_000, 4_000)
PAPER_TAGGED_TOKENS, USUAL_TAGS = 665_000, 50


@dataclass
class Work:
    models: int = 0
    tokens: float = 0
    disk: float = 0
    stages: dict[str, float] = field(default_factory=dict)
    guessed: bool = False

    def train(self, stage: str, tokens: float, seconds: float, weights: int, saved: int) -> None:
        self.models += 1
        self.tokens += tokens
        self.disk += 4 * weights * saved
        self.stages[stage] = self.stages.get(stage, START_SECONDS) + tokens * seconds


def estimate_work(params: Params, jobs: int) -> dict[str, Any]:
    keep_freed_memory()
    work, accelerator = Work(), Accelerator(mixed_precision="no")
    _domains(params.domains, work, accelerator)
    _structure(params.structure, work, accelerator)
    processes = params.launcher.processes if params.launcher.kind != "local" else 1
    stages = {n: s / processes if n.startswith("train_") else s for n, s in work.stages.items()}
    seconds = max(sum(stages.values()) / jobs, *stages.values())
    time = f"{seconds / 3600:,.1f} hours" if seconds > 5400 else f"{seconds / 60:.0f} minutes"
    summary = (
        f"From nothing: {work.models} models, {work.tokens / 1e6:,.0f} million training tokens, "
        f"{work.disk / 1e9:,.1f} GB of disk and about {time} in {jobs} jobs on the "
        f"{accelerator.device.type.upper()}. Early stopping can make it less."
    )
    if work.guessed:
        summary += " The text is not prepared yet, so its length is assumed, on the long side."
    counts = {"models": work.models, "tokens": round(work.tokens), "disk_bytes": round(work.disk)}
    return counts | {"seconds": seconds, "summary": summary, "stages": stages}


def _domains(study: DomainStudy, work: Work, accelerator: Accelerator) -> None:
    files = [domains.TOKENS / key / "train.safetensors" for key in study.corpus.domains]
    pieces = float(study.max_pieces)
    if all(file.exists() for file in files):
        pieces = min(pieces, sum(Tokens.load(file).lengths.mean() for file in files) / len(files))
    else:
        work.guessed = True
    vocabulary = NAMED_VOCABULARY if study.tokenizer.name else study.tokenizer.vocabulary
    speeds = {
        key: (bert_speed(study, size, vocabulary, pieces, accelerator), scoring_speed(size.width))
        for key, size in study.capacities.items()
    }
    saved, layers = len({0, *study.training.checkpoints}), study.model.layers + 1
    rows = study.split.test * pieces
    for cell in domains.cells(study):
        speed, (row_seconds, score_seconds) = speeds[cell.capacity]
        models, name = domains.models(study, cell), "-".join(astuple(cell))
        for model in models:
            tokens = model.documents(study) * len(model.domains(study)) * pieces
            stage = f"train_{model.kind}@{name}" + (f"-{model.domain}" if model.domain else "")
            work.train(
                stage, tokens * study.training.epochs, speed.token_seconds, speed.weights, saved + 1
            )
        # Each epoch and control at every layer, and four word subsets at the outer layers.
        others = len(files) + 1 + len({model.kind for model in models} - {"mixed", "control"})
        finals = others * layers + 8 * (others - len(files) + 1)
        scored = finals * len(study.scores.measures) + saved * layers * len(
            study.scores.epoch_measures
        )
        reading = (2 * saved + others + 2) * rows * speed.token_seconds * READING_SHARE
        gathering = (finals + saved * layers) * rows * row_seconds
        work.stages[f"scores@{name}"] = START_SECONDS + len(files) * (
            reading + gathering + scored * score_seconds / 2
        )
        work.stages[f"behaviour@{name}"] = START_SECONDS + len(files) * reading / 2
        work.stages[f"activations@{name}"] = START_SECONDS + len(files) * reading / 10
        stored = 2 * len(files) * len(study.activations.layers) * rows
        value_bytes = 2 if study.activations.dtype == "float16" else 4
        work.disk += stored * study.capacities[cell.capacity].width * value_bytes


def _structure(study: StructureStudy, work: Work, accelerator: Accelerator) -> None:
    tokens, vocabulary = USUAL_TEXT.get(study.text.format, SAMPLE_TEXT)
    if (counted := structure.DATA / "text.json").exists() and study.text.format != "wikipedia":
        tokens, vocabulary = (read_json(counted)[name] for name in ("train", "vocabulary"))
    lm = lstm_speed(study, study.language_model, (vocabulary, vocabulary, 2), accelerator)
    tagger = lstm_speed(study, study.taggers, (vocabulary, USUAL_TAGS, 1), accelerator)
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
