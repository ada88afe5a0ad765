import bz2
import csv
import gzip
import io

import conllu
import pytest
from helpers import smoke

from domainlens.corpora.tagged.articles import read_articles
from domainlens.corpora.tagged.automatic import tag_sentences
from domainlens.corpora.tagged.gold import read_gold
from domainlens.corpora.tagged.text import prepare_text
from domainlens.params import check_params
from domainlens.pipeline.presets import preset_text
from domainlens.settings import parse_yaml
from domainlens.studies.structure.estimate import text_size

TEXT = check_params(smoke()).studies["structure"].text
DUMP = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">
<page><ns>0</ns><redirect title="A"/><revision><text>Gone.</text></revision></page>
<page><ns>1</ns><revision><text>Talk.</text></revision></page>
<page><ns>0</ns><revision><text>{{Box|a=b}}[[File:x.png|thumb|A caption.]]
== Heading ==
The '''cat''' isn't a [[Dog|dog]].&lt;ref&gt;Source.&lt;/ref&gt; It weighs 3.5 kg.
</text></revision></page>
</mediawiki>"""


def test_a_wikipedia_dump(tmp_path):
    settings = TEXT.model_copy(update={"format": "wikipedia", "files": ["dump.xml.bz2"]})
    (tmp_path / "dump.xml.bz2").write_bytes(bz2.compress(DUMP.encode()))
    (article,) = read_articles(settings, tmp_path)
    assert list(map(" ".join, article)) == ["The cat is n't a dog .", "It weighs 3.5 kg ."]
    (tmp_path / "dump.xml.bz2").write_bytes(bz2.compress(DUMP[:-40].encode()))
    with pytest.raises(ValueError, match="not a whole MediaWiki dump"):
        list(read_articles(settings, tmp_path))


def test_rare_word_rules_and_split(here):
    articles = [*read_articles(TEXT, here), [["the", "hapax"], ["twice", "."], ["a", "twice"]]]
    text = prepare_text(articles, TEXT.model_copy(update={"drop_below": 2, "unknown_below": 3}))
    assert text.counts["dropped_sentences"] == 1 + sum(
        any(
            sum(w in s for a in articles[:-1] for s in a) < 2 and sentence.count(w) < 2
            for w in sentence
        )
        for article in articles[:-1]
        for sentence in article
    )
    assert not {"hapax", "twice"} & set(text.vocabulary)
    sizes = [text.counts[split] for split in ("train", "validation", "test")]
    assert [size / sum(sizes) for size in sizes] == pytest.approx([0.7, 0.1, 0.2], abs=0.03)
    assert len(set(text.streams["shared"].documents)) == TEXT.longest_articles


def test_caps_on_tokens_and_types_end_the_reading(here):
    articles = read_articles(TEXT, here)
    capped = TEXT.model_copy(update={"max_train_tokens": 1500, "max_vocabulary": 40})
    text = prepare_text(articles, capped)
    # The longest sentence has eight tokens with its end mark.
    assert 1500 - 8 < text.counts["train"] <= 1500
    assert (len(text.vocabulary), text.vocabulary[2]) == (40, ".")
    assert text.streams["test"].ids.max() < 40
    assert next(articles)


def test_the_wikipedia_preset_and_its_estimate_have_the_papers_size(here):
    text = check_params(parse_yaml(preset_text("wikipedia"))).studies["structure"].text
    assert text_size(text) == (227_000_000, 20_000)
    assert text_size(text.model_copy(update={"max_train_tokens": None}))[0] > 2e9


@pytest.mark.parametrize("copies", [1, 2], ids=["release 3", "release 4"])
def test_the_semantic_tags_of_each_release(tmp_path, copies):
    rows = [("Art", "art", "CON", "n"), ("is", "be", "NOW", "s/np"), ("not", "not", "NOT", "s/s")]
    lines = ["\t".join([*[word] * copies, *layers, "O", "[]"]) for word, *layers in rows]
    (tmp_path / "gold").write_text("\n".join(["# newdoc id = p00/d0001", *lines]))
    (sentence,) = read_gold([tmp_path / "gold"], "pmb", "fine")
    assert (sentence.words, sentence.tags) == (["Art", "is", "not"], ["CON", "NOW", "NOT"])


@pytest.mark.parametrize(
    "content",
    [
        "He\tPRO\n#\tNIL\n\nRuns\tENS\n",
        "\ufeffWord\tTag\r\nHe\tpro\r\n#\tNIL\t\r\n\r\n\r\nRuns\tENS",
        "# a comment\nHe  PRO\n#\tNIL\n\t\nRuns ENS\n",
    ],
)
def test_word_and_tag_columns(content, tmp_path):
    (tmp_path / "tags.tsv").write_text(content)
    found = read_gold([tmp_path / "tags.tsv"], "columns", "coarse")
    assert [(s.words, s.tags) for s in found] == [
        (["He", "#"], ["ANA", "LOG"]),
        (["Runs"], ["EVE"]),
    ]


@pytest.mark.parametrize(
    ("content", "layout", "tags", "cause"),
    [
        ("a\tDIS\nb\n", "columns", "fine", "line 2: 1 cells"),
        ("a\ta\tnp/n\tO\n", "pmb", "fine", "no column of Parallel Meaning Bank semantic tags"),
        ("a\tNOUN\n", "columns", "coarse", "NOUN: no coarse class"),
        ("1\ta\t_\tDET" + "\t_" * 6, "conllu", "penn", "line 1: no penn tag"),
    ],
)
def test_bad_tag_files(content, layout, tags, cause, tmp_path):
    (tmp_path / "tags").write_text(content)
    with pytest.raises(ValueError, match=cause):
        read_gold([tmp_path / "tags"], layout, tags)


def test_conllu_agrees_with_the_library_and_the_automatic_tags_with_it(shared):
    path = shared / "ud_ewt/en_ewt-ud-dev.conllu.gz"
    parsed = conllu.parse(gzip.decompress(path.read_bytes()).decode())
    expected = [[(t["form"], t["upos"]) for t in s if isinstance(t["id"], int)] for s in parsed]
    found = read_gold([path], "conllu", "upos")
    assert [list(zip(s.words, s.tags, strict=True)) for s in found] == expected
    guessed = tag_sentences([s.words for s in found], "textblob")["upos"]
    hits = [
        a == b
        for s, tags in zip(found, guessed, strict=True)
        for a, b in zip(s.tags, tags, strict=True)
    ]
    assert sum(hits) / len(hits) > 0.75


@pytest.mark.parametrize(("folder", "layout"), [("pmb", "pmb"), ("gmb_semtags", "columns")])
def test_semantic_tags_fall_into_thirteen_classes(shared, folder, layout):
    found = read_gold([shared / folder], layout, "coarse")
    assert len({tag for s in found for tag in s.tags} - {"UNK"}) == 13


WORDS_AND_TAGS = [("He", "PRO"), ("said", "EPS"), (",", "NIL"), ('"', "NIL"), ("#", "NIL")]


def spreadsheet(separator, rows, quoting=csv.QUOTE_MINIMAL):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(rows)
    return text.getvalue()


SAVED_COLUMNS = {
    "commas": spreadsheet(",", WORDS_AND_TAGS),
    "semicolons, and an empty row": spreadsheet(";", [*WORDS_AND_TAGS, ("", "")]),
    "all quoted": spreadsheet("\t", WORDS_AND_TAGS, csv.QUOTE_ALL),
    "a title": spreadsheet("\t", [("My tags", ""), (), *WORDS_AND_TAGS]),
    "lower case": "".join(f"{word}\t{tag.lower()}\n" for word, tag in WORDS_AND_TAGS),
    "a header": spreadsheet("\t", [("Tag", "N", "Word"), *((t, 1, w) for w, t in WORDS_AND_TAGS)]),
}


@pytest.mark.parametrize("form", SAVED_COLUMNS)
def test_columns_as_people_save_them(tmp_path, form):
    (tmp_path / "tags").write_text(SAVED_COLUMNS[form])
    (sentence,) = read_gold([tmp_path / "tags"], "columns", "fine")
    assert list(zip(sentence.words, sentence.tags, strict=True)) == WORDS_AND_TAGS


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no tagged word"), (spreadsheet("\t", (p[::-1] for p in WORDS_AND_TAGS)), "word first")],
)
def test_columns_that_cannot_be_right(tmp_path, text, cause):
    (tmp_path / "tags").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_gold([tmp_path / "tags"], "columns", "fine")
