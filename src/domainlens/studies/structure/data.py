"""The structure study's text and tags."""

from pathlib import Path

from domainlens.corpora.tagged.articles import read_articles
from domainlens.corpora.tagged.sentences import (
    SPLITS,
    UNKNOWN,
    Sentence,
    in_mixed_runs,
    split_of,
    stream_of,
)
from domainlens.corpora.tagged.tasks import TaskSources
from domainlens.corpora.tagged.text import MIN_SPLIT_TOKENS, prepare_text
from domainlens.errors import InputError
from domainlens.files import read_json, write_json
from domainlens.stages.stage import Stage
from domainlens.studies.structure.grid import ARTICLES, DATA, SHARED, TAGS, TEXT, VOCABULARY


def structure_text(stage: Stage) -> None:
    study = stage.settings
    text = prepare_text(read_articles(study.text, Path(study.path)), study.text)
    for name, stream in text.streams.items():
        stream.save(SHARED if name == "shared" else TEXT / f"{name}.safetensors")
    write_json(VOCABULARY, text.vocabulary)
    write_json(ARTICLES, [[s.document, " ".join(s.words)] for s in text.longest])
    write_json(DATA / "text.json", text.counts)


def structure_tags(stage: Stage) -> None:
    study, vocabulary = stage.settings, read_json(VOCABULARY)
    articles = [Sentence(document, line.split(), []) for document, line in read_json(ARTICLES)]
    sources, summary = TaskSources(articles, study.tagger, Path(study.path)), {}
    for key, task in study.tasks.items():
        splits: dict[str, list[Sentence]] = {name: [] for name in SPLITS}
        for sentence in sources.sentences(task):
            splits[split_of(sentence.words, study.text.seed)].append(sentence)
        splits["train"] = in_mixed_runs(splits["train"], study.text.seed)
        tags = sorted({tag for split in splits.values() for s in split for tag in s.tags})
        streams = {name: stream_of(split, vocabulary, tags) for name, split in splits.items()}
        for name, stream in streams.items():
            if len(stream.ids) < MIN_SPLIT_TOKENS:
                raise InputError(f"the task '{key}' has {len(stream.ids)} {name} tokens; give more")
            stream.save(TAGS / key / f"{name}.safetensors")
        write_json(TAGS / key / "classes.json", tags)
        summary[key] = {"origin": sources.origin(task), "classes": len(tags)}
        summary[key] |= {name: int((s.labels >= 0).sum()) for name, s in streams.items()}
        summary[key]["unknown_share"] = (streams["train"].ids == vocabulary.index(UNKNOWN)).mean()
    write_json(DATA / "tags.json", summary)
