import random
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from domainlens.corpora.encoding import encode
from domainlens.corpora.lengths import passages_of, run_hashes
from domainlens.corpora.readers.synthetic import synthetic_documents
from domainlens.corpora.settings import Split, Words
from domainlens.corpora.splits import split_corpus, without_repeats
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


@pytest.mark.parametrize(
    "words",
    [
        ["ก๋วยเตี๋ยว", "น้ำพริก"],
        ["ភាសាខ្មែរ", "မြန်မာ", "བོད", "தமிழ்"],
        ["می\u200cروم", "שָׁלוֹם", "한국어"],
        ["👍🏽", "❤️", "🇹🇭", "x²"],
    ],
)
def test_marks_and_joiners_stay_with_their_word(words):
    assert words_of(" ".join(words)) == words


def test_words_without_spaces():
    assert words_of("コーヒーを飲む。𠮷田GPU") == [
        "コーヒー",
        "を",
        "飲",
        "む",
        "。",
        "𠮷",
        "田",
        "gpu",
    ]
    assert words_of("ភាសា\u200bខ្មែរ") == ["ភាសា", "ខ្មែរ"]


def test_a_symbol_an_emoji_or_a_tone_mark_makes_another_text():
    distinct = [f"x = a {sign} b" for sign in ("+", "-", "*", "/", "!=", "=")]
    distinct += ["so 😀", "so 😡", "so :)", "so :(", "ข้าว", "ข่าว", "má", "mà", "!!", "??"]
    assert without_repeats(distinct, set()) == distinct
    assert without_repeats(["Café, x+y.", "CAFE\u0301  x + y!"], set()) == ["Café, x+y."]


@pytest.mark.parametrize(("first", "letters"), [("一", 26), ("ぁ", 26), ("ก", 52)])
def test_thirteen_words_without_spaces(first, letters):
    text = "".join(chr(ord(first) + n % 45) for n in range(letters))
    assert (len(run_hashes(text[1:], 13)), len(run_hashes(text, 13))) == (0, 1)
    assert run_hashes(text, 13)[0] in run_hashes(f"as 中 said, {text}!", 13)


def test_a_stock_phrase_drops_no_chinese_and_a_quotation_only_its_passage():
    draw = random.Random(0)

    def signs(count):
        return "".join(chr(0x4E00 + draw.randrange(2000)) for _ in range(count))

    phrase, quoted = signs(15), signs(30)
    held_out = [f"{signs(40)}{phrase}{signs(41)}{quoted}{signs(20)}" for _ in range(16)]
    raw = {"a": {"train": [phrase + signs(9), quoted], "held_out": held_out}}
    split = split_corpus(raw, SPLIT.model_copy(update={"passage_words": 48, "overlap_words": 13}))
    assert sorted(split["a"].test + split["a"].validation) == sorted([t[:96]] for t in held_out)


@given(st.text("ab 中。の\nก้,"), st.integers(1, 5))
def test_passages_lose_no_text(text, words):
    assert "".join("".join(passages_of(text, words)).split()) == "".join(text.split())


def test_a_long_run_of_thai_is_no_unknown_token(tmp_path):
    text = "วันนี้อากาศดีมาก" * 20
    train_tokenizer([text], 60, [], False, tmp_path)
    tokenizer, special = load_tokenizer(tmp_path)
    assert special["unk"] not in tokenizer.encode(text).ids


def test_the_characters_that_are_cut_off_are_counted(tmp_path):
    train_tokenizer(["a b"], 20, [], False, tmp_path)
    characters = Counter()
    documents = [["a b a b a"], ["a b", "a b", "b"], ["a"]]
    encode(documents, *load_tokenizer(tmp_path), 3, False, characters)
    assert characters == {"all": 9 + 7 + 1, "kept": 5 + 4 + 1}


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
    tokenizer, special = load_tokenizer(tmp_path / "a")
    mask = special["mask"]
    tokens, words = encode(
        [["Zebra  bibabo.", "[MASK] the"], ["a " * 99]], tokenizer, special, 30, True
    )
    assert mask not in tokens.ids
    assert list(dict.fromkeys(words)) == ["zebra", "bibabo", ".", "[", "mask", "]", "the", "a"]
    assert (words.count("zebra"), tokens.lengths[-1], len(tokens.first(1).lengths)) == (1, 30, 2)
    stock = AutoTokenizer.from_pretrained(tmp_path / "a")
    assert stock("zebra [MASK]").input_ids == [*tokens.prefix, tokens.ids[0], mask, *tokens.suffix]
