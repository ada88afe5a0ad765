import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from domainlens.corpora.encoding import encode
from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.corpora.settings import Split, Words
from domainlens.corpora.splits import split_corpus
from domainlens.corpora.tokenizer import load_tokenizer, train_tokenizer
from domainlens.corpora.words import count_words, word_classes, words_of
from domainlens.studies.domains.measuring.subsets import word_subsets

SPLIT = Split(
    train=99, validation=8, test=8, passage_words=8, overlap_words=4, placebo=False, seed=0
)


@given(st.integers(0, 1000))
def test_no_text_or_quotation_crosses_splits(seed):
    draw = random.Random(seed)
    texts = [" ".join(f"w{draw.randrange(500)}" for _ in range(16)) for _ in range(80)]
    quoting = [
        f"{text[:30]} {draw.choice(texts)[-30:]} and {n}" for n, text in enumerate(texts[:20])
    ]
    raw = {"a": {"all": texts[:50] + quoting}, "b": {"all": [t.upper() + "!" for t in texts[30:]]}}
    splits = split_corpus(raw, SPLIT)

    def grams(part):
        passages = [
            p.lower().strip("!").split()
            for s in splits.values()
            for d in getattr(s, part)
            for p in d
        ]
        return {tuple(words[n : n + 4]) for words in passages for n in range(len(words) - 3)}

    train, validation, test = map(grams, ("train", "validation", "test"))
    assert not (train & validation or train & test or validation & test)
    assert splits["b"].dropped["repeated"] == 20


def test_a_domain_too_small_to_split():
    with pytest.raises(ValueError, match="'a' has 2 distinct documents"):
        split_corpus({"a": {"all": ["x", "y"]}}, SPLIT)


def test_word_classes_count_documents():
    domains = {
        "a": ["The cat, the cat", "the cat dog,", "rare rare dog"],
        "b": ["the dog,", "the cat cat,", "dog"],
    }
    counts = {name: count_words(texts) for name, texts in domains.items()}
    classes = word_classes(counts, Words(min_documents=2, max_elsewhere=1))
    assert classes["a"] == {"the": "general", "dog": "general", "cat": "specific"}
    assert words_of("Naïve 日本 हिन्दी!") == ["naïve", "日", "本", "हिन्दी", "!"]


def test_matched_words_are_as_rare_as_the_specific_ones():
    words = pd.Series(["gpu"] * 3 + ["ram"] + ["the"] * 50 + ["pear"] * 4 + ["fig", "yet"])
    frequencies = {"gpu": 40, "ram": 20, "the": 9000, "pear": 42, "fig": 19, "yet": 700}
    subsets = word_subsets(
        words, {"gpu": "specific", "ram": "specific", "the": "general"}, frequencies
    )
    assert words[subsets["matched"]].value_counts().to_dict() == {"pear": 3, "fig": 1}
    assert not word_subsets(words, {}, frequencies)["matched"].any()


def test_the_trained_tokenizer(tmp_path):
    texts = [" ".join(w for s in d for w, _ in s) for d in synthetic_documents("a", 50, 3)]
    for name in "ab":
        train_tokenizer([*texts, "[mask]"], 120, ["zebra"], True, tmp_path / name)
    assert len({(tmp_path / name / "tokenizer.json").read_bytes() for name in "ab"}) == 1
    tokenizer, mask = load_tokenizer(tmp_path / "a")
    tokens, words = encode(
        [["Zebra  bibabo.", "[MASK] the"], ["a " * 99]], tokenizer, mask, 30, True
    )
    assert mask not in tokens.ids
    assert list(dict.fromkeys(words)) == ["zebra", "bibabo", ".", "[", "mask", "]", "the", "a"]
    assert (words.count("zebra"), tokens.lengths[-1], len(tokens.first(1).lengths)) == (1, 30, 2)
    stock = AutoTokenizer.from_pretrained(tmp_path / "a")
    assert stock("zebra [MASK]").input_ids == [*tokens.prefix, tokens.ids[0], mask, *tokens.suffix]
