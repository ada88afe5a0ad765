"""What building the domain study from nothing would take."""

from dataclasses import astuple

from accelerate import Accelerator

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.pipeline.estimate import START_SECONDS, WEIGHT_BYTES, Work
from domainlens.pipeline.speeds import passage_speed, scoring_speed
from domainlens.studies.domains import grid as domains
from domainlens.studies.domains.settings import DomainStudy

# Reading a token takes about a third of the time of training on it.
READING_SHARE = 1 / 3
# A named tokenizer is taken to be as large as BERT's.
NAMED_VOCABULARY = 30_522
# Until the text is prepared, a document is taken to be at most this long.
USUAL_PIECES = 512
# Of text for each word piece, and of one id.
PIECE_BYTES = 4


def estimate(study: DomainStudy, work: Work, accelerator: Accelerator) -> None:
    files = [domains.TOKENS / key / "train.safetensors" for key in study.corpus.domains]
    pieces = float(min(study.max_pieces, USUAL_PIECES))
    if all(file.exists() for file in files):
        pieces = sum(Tokens.load(file).lengths.mean() for file in files) / len(files)
    else:
        work.guessed = True
    vocabulary = NAMED_VOCABULARY if study.tokenizer.name else study.tokenizer.vocabulary
    speeds = {
        key: (
            passage_speed(study.model, size, study.training, vocabulary, pieces, accelerator),
            scoring_speed(size.width),
        )
        for key, size in study.capacities.items()
    }
    _store_text(study, pieces, work)
    for key, (speed, _) in speeds.items():
        for seed in study.seeds:
            work.store(f"init@{key}-{seed}", 2 * WEIGHT_BYTES * speed.weights)
    training = study.training
    saved, layers = len({0, *study.training.checkpoints}), study.model.layers + 1
    rows = study.split.test * pieces
    for cell in domains.cells(study):
        speed, (row_seconds, score_seconds) = speeds[cell.capacity]
        models, name = domains.models(study, cell), "-".join(astuple(cell))
        for model in models:
            tokens = model.documents(study) * len(model.domains(study)) * pieces * training.epochs
            if training.steps:
                tokens = training.steps * training.batch_size * min(pieces, study.model.max_length)
            stage = f"train_{model.kind}@{name}" + (f"-{model.domain}" if model.domain else "")
            if cell.seed in study.more_seeds.seeds:
                stage = f"train_replicate@{name}"
            work.train(stage, tokens, speed.token_seconds, speed.weights, saved + 1)
        # Each epoch and control at every layer, and four word subsets at the outer layers.
        others = 2 * len(files) + len({model.kind for model in models} - {"mixed", "control"})
        finals = others * layers + 8 * (others - 2 * len(files) + 2)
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
        if replicate := cell.seed in study.more_seeds.seeds:
            parts = (f"{stage}@{name}" for stage in ("activations", "scores", "behaviour"))
            work.stages[f"measure_replicate@{name}"] = sum(map(work.stages.pop, parts))
        stored = 2 * len(files) * len(study.activations.layers) * rows
        value_bytes = 2 if study.activations.dtype == "float16" else 4
        width = study.capacities[cell.capacity].width
        stage = "measure_replicate" if replicate else "activations"
        work.store(f"{stage}@{name}", stored * width * value_bytes)


def _store_text(study: DomainStudy, pieces: float, work: Work) -> None:
    document = len(study.corpus.domains) * pieces * PIECE_BYTES
    split = min(study.corpus.sample, study.split.train + study.split.validation + study.split.test)
    work.store("download", study.corpus.sample * document)
    work.store("split", split * document)
    work.store("encode", split * document)
