"""The paper's rare-word rules and splits, in passes over a spool file so that any size fits."""

import heapq
import math
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tqdm import tqdm

from domainlens.corpora.encoded.stream import Stream
from domainlens.corpora.settings import Text
from domainlens.corpora.tagged.articles import Article
from domainlens.corpora.tagged.sentences import END, SPLITS, UNKNOWN, Sentence, split_of, stream_of
from domainlens.errors import InputError
from domainlens.files import scratch

MIN_SPLIT_TOKENS = 100
# Under `max_train_tokens`, this many times as much is read: the other splits take three tenths,
# and the rule on rare words drops whole sentences.
READ_AHEAD = 3


@dataclass(frozen=True)
class PreparedText:
    vocabulary: list[str]
    streams: dict[str, Stream]  # the three splits, and `shared`, which all models are compared on
    longest: list[Sentence]  # the longest articles, for the automatic tags
    counts: dict[str, int]


def prepare_text(articles: Iterable[Article], settings: Text) -> PreparedText:
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=scratch("spool")) as spool:
        everywhere, tokens_read = Counter[str](), 0
        most_tokens = settings.max_train_tokens or math.inf
        for number, article in enumerate(tqdm(articles, desc="Articles", mininterval=1)):
            for words in article:
                line = " ".join(words)
                everywhere.update(line.lower().split())
                spool.write(f"{number} {line}\n")
                tokens_read += len(words) + 1
            if tokens_read >= READ_AHEAD * most_tokens:
                break
        passed = Counter[str]()

        def kept() -> Iterator[tuple[str, Sentence]]:
            spool.seek(0)
            passed.clear()
            for document, *words in map(str.split, spool):
                if any(everywhere[word.lower()] < settings.drop_below for word in words):
                    passed["dropped_sentences"] += 1
                    continue
                split = split_of(words, settings.seed)
                passed[split] += len(words) + 1
                if passed["train"] > most_tokens:
                    return
                yield split, Sentence(document, words, [])

        in_training, lengths = Counter[str](), Counter[str]()
        for split, sentence in kept():
            lengths[sentence.document] += len(sentence.words)
            if split == "train":
                in_training.update(map(str.lower, sentence.words))
        frequent = (w for w, count in in_training.most_common() if count >= settings.unknown_below)
        vocabulary = list(dict.fromkeys([END, UNKNOWN, *frequent]))[: settings.max_vocabulary]
        streams = {
            name: stream_of((s for split, s in kept() if split == name), vocabulary)
            for name in SPLITS
        }
        chosen = set(heapq.nlargest(settings.longest_articles, lengths, key=lengths.__getitem__))
        longest = [(split, s) for split, s in kept() if s.document in chosen]

    test = [sentence for split, sentence in longest if split == "test"]
    streams["shared"] = stream_of(_sample(test, settings), vocabulary)
    for name, stream in streams.items():
        if len(stream.ids) < MIN_SPLIT_TOKENS or len(vocabulary) < 3:
            raise InputError(
                f"the {name} text has {len(stream.ids)} tokens of {len(vocabulary) - 2} known "
                "words; give more text, or lower structure.text.drop_below and unknown_below"
            )
    counts = {"articles": len(lengths), "dropped_sentences": passed["dropped_sentences"]}
    counts |= {"vocabulary": len(vocabulary)} | {n: len(s.ids) for n, s in streams.items()}
    return PreparedText(vocabulary, streams, [sentence for _, sentence in longest], counts)


def _sample(sentences: list[Sentence], settings: Text) -> list[Sentence]:
    """About `shared_test_tokens`, from all articles and in their order."""
    share = settings.shared_test_tokens / max(1, sum(len(s.words) + 1 for s in sentences))
    draw = random.Random(settings.seed)
    return [sentence for sentence in sentences if draw.random() < share]
