"""Each task's tagged sentences, and where its tags came from."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from domainlens.corpora.readers.download import locate
from domainlens.corpora.settings import Download, Task
from domainlens.corpora.tagged.automatic import SPACY_MODEL, Tagged, tag_sentences
from domainlens.corpora.tagged.gold import read_gold
from domainlens.corpora.tagged.sentences import Sentence
from domainlens.corpora.tagged.supersenses import COARSE, NONE, Supersenses


class TaskSources:
    def __init__(self, articles: list[Sentence], tagger: str, path: Path) -> None:
        self.articles, self.tagger, self.path = articles, tagger, path

    @cached_property
    def _parts_of_speech(self) -> Tagged:
        return tag_sentences([sentence.words for sentence in self.articles], self.tagger)

    @cached_property
    def _supersenses(self) -> list[list[str]]:
        wordnet, penn = Supersenses(), self._parts_of_speech["penn"]
        return [list(map(wordnet.of, s.words, p)) for s, p in zip(self.articles, penn, strict=True)]

    def sentences(self, task: Task) -> list[Sentence]:
        if task.format:
            return read_gold(locate(task.files, self.path), task.format, task.tags)
        if task.tags == "document":
            tags = [[sentence.document] * len(sentence.words) for sentence in self.articles]
        elif task.tags == "coarse":
            tags = [[COARSE.get(tag, NONE) for tag in fine] for fine in self._supersenses]
        else:
            tags = self._supersenses if task.tags == "fine" else self._parts_of_speech[task.tags]
        return [replace(s, tags=found) for s, found in zip(self.articles, tags, strict=True)]

    def origin(self, task: Task) -> str:
        if task.format:
            names = [file.url if isinstance(file, Download) else file for file in task.files]
            return f"{task.tags} tags as given in {', '.join(names)} ({task.format})"
        tagger = f"spaCy's {SPACY_MODEL}" if self.tagger == "spacy" else "TextBlob's tagger"
        mapped = ", mapped from Penn tags" if self.tagger == "textblob" else ""
        stand_in = "a stand-in for the paper's semantic tags: WordNet 3.0 first-sense supersenses"
        return {
            "upos": f"model-labelled by {tagger}{mapped}",
            "penn": f"model-labelled by {tagger}",
            "fine": stand_in,
            "coarse": f"{stand_in}, in groups of our own",
            "document": "the article that each sentence is from",
        }[task.tags]
