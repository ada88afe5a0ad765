import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pytest
from helpers import command, command_json, smoke
from hypothesis import given
from hypothesis import strategies as st

from domainlens.corpora.overview import read_texts
from domainlens.corpora.readers import sources
from domainlens.corpora.readers.corpus import read_corpus
from domainlens.corpora.readers.documents import Batch
from domainlens.corpora.readers.sample import sample_corpus
from domainlens.corpora.settings import Columns
from domainlens.params import check_params

ROWS = [
    ['She said "no", twice', "NA"],
    ["two\nlines; one cell", "NA"],
    ["=1+1 für später", "007"],
    ["plain, with | marks", "Home & Kitchen"],
    ["null", "Bücher"],
]
EXPECTED = {name: sorted(text for text, d in ROWS if d == name) for _, name in ROWS}


def separated(rows=ROWS, header=("text", "domain"), delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def lines(keys=("text", "domain")):
    return "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in ROWS)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def zstd(content):
    return pyarrow.compress(content.encode(), "zstd", asbytes=True)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(content := io.BytesIO())
    return content.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, **options):
    return {name: sorted(t) for name, t in read_texts(path, Columns(**options), 100).items()}


FORMS = {
    "clean.csv": separated(),
    "bom.csv": "\ufeff" + separated(),
    "crlf.csv": separated().replace("\n", "\r\n"),
    "cr.csv": separated().replace("\n", "\r"),
    "semicolons.csv": separated(delimiter=";"),
    "excel.csv": "sep=;\n" + separated(delimiter=";"),
    "tabs.tsv": separated(delimiter="\t"),
    "header.CSV": separated(header=(" Review Text ", "DOMAIN")),
    "empty rows.csv": "\n" + separated([[], ["", ""], *ROWS, []]),
    "title.csv": "Reviews, exported in May\n,\n" + separated(),
    "title word.csv": "Text\n\n" + separated(),
    "joined.csv": separated(ROWS[:2]) + separated(ROWS[2:]),
    "index.csv": separated([[n, *row] for n, row in enumerate(ROWS)], ("", "text", "domain")),
    "names.csv": separated([*ROWS, ["null", " BU\u0308CHER "]]),
    "packed.csv.gz": gzip.compress(separated().encode()),
    "archive.zip": zipped({"top/a.csv": separated(), "top/README.md": "", "__MACOSX/a.csv": "?"}),
    "clean.jsonl": lines(),
    "windows.jsonl": "\ufeff" + lines(("Text", "Domain")).replace("\n", "\r\n\r\n"),
    "amazon.json.gz": gzip.compress(lines(("reviewText", "category")).encode()),
    "array.json": json.dumps([{"text": text, "domain": name} for text, name in ROWS], indent=1),
    "table.parquet": pd.DataFrame(ROWS, columns=["text", "domain"]).to_parquet(),
    "frames.jsonl.zst": zstd(lines()[:60]) + zstd(lines()[60:]),
    "book.xlsx": workbook(reviews=[["Reviews of May"], [], ["Text", "Domain"], *ROWS]),
    "not a number.jsonl": lines().replace("{", '{"price": NaN, "limit": -Infinity, '),
    "not a number.json": "[" + lines().replace("{", '{"price": NaN, ').replace("}\n{", "},{") + "]",
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_files_as_people_save_them(name, block, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    assert read(write(tmp_path / name, FORMS[name])) == EXPECTED


BAD = {
    "latin.csv": (separated().encode("latin-1"), "line 5: not UTF-8"),
    "utf16.csv": (separated().encode("utf-16"), "line 1: not UTF-8"),
    "latin.jsonl": (lines().encode() + b'{"text": "f\xfcr"}', "line 6: not UTF-8"),
    "cut.csv": (separated()[:45], "line 3: unexpected end"),
    "cut row.csv": (separated() + "half a", "line 8: 1 cells"),
    "unquoted.csv": (separated() + "one, two,NA\n", "line 8: 3 cells"),
    "cut.jsonl": (lines()[:-5], "line 5"),
    "cut.csv.gz": (FORMS["packed.csv.gz"][:-12], "cut short"),
    "cut.zip": (FORMS["archive.zip"][:-30], "cut short"),
    "cut.parquet": (FORMS["table.parquet"][:-30], "cut short"),
    "unsure.csv": ("body,review,domain\na,b,c\n", "'body', 'review'.*--text-column"),
    "no domain.csv": ("text,stars\na,5\n", "'stars'.*--domain-column"),
    "long.jsonl": (b"x" * (19 << 20), "longer than 16 MB"),
    "cut.jsonl.zst": (zstd(lines())[:-9], "cut short"),
    "cut.xlsx": (FORMS["book.xlsx"][:-30], "cut short"),
    "other.xlsx": (FORMS["archive.zip"], "no whole Excel workbook"),
    "numbers.csv": ("1,one\n2,two\n", "1 to 2 .line 1 is no header.*--text-column"),
    "book.pdf": ("?", "holds no .txt"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_the_place(name, tmp_path):
    content, cause = BAD[name]
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        command("corpus", write(tmp_path / name, content))


def test_folders_and_files_as_domains(tmp_path):
    write(tmp_path / "a/part.txt", "one\n\ntwo &amp; three\n")
    write(tmp_path / "b.v2.txt.gz", gzip.compress(b"four"))
    write(tmp_path / "c.csv", "text,label\nfive,positive\n")
    expected = {"a": ["one", "two & three"], "b.v2": ["four"], "c": ["five"]}
    assert read(tmp_path) == expected


def test_one_unit_for_the_whole_corpus(tmp_path):
    for name, files in (("a", 19), ("b", 25)):
        for number in range(files):
            write(tmp_path / f"{name}/{number}.txt", "six\nseven")
    assert read(tmp_path) == {"a": ["six\nseven"], "b": ["six\nseven"]}
    write(tmp_path / "c.txt", "one\ntwo")
    with pytest.raises(ValueError, match=r"'b' .* per file and 'c' one per line.*--per"):
        read(tmp_path)
    assert read(tmp_path, per="line")["b"] == ["seven", "six"]


def counted(path, *options):
    found = command_json("corpus", path, *options)["domains"]
    return {name: domain["documents"] for name, domain in found.items()}


@pytest.mark.parametrize("place", [0, 1, 3, 8])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_no_row_of_data_is_taken_for_a_header(tmp_path, place, suffix):
    rows = [["ab"[n % 2], f"Title {n}", f"What happened,\nin part {n}."] for n in range(10)]
    rows[place][1] = "Review"
    content = separated(rows[1:], rows[0]) if suffix == "csv" else workbook(news=rows)
    path = write(tmp_path / f"news.{suffix}", content)
    found = read(path, text=["3"], domain="1")
    assert found == {name: [row[2] for row in rows if row[0] == name] for name in "ab"}
    with pytest.raises(ValueError, match="no header"):
        read(path)


@pytest.mark.parametrize("delimiter", ";\t")
def test_other_separators_without_a_header(tmp_path, delimiter):
    rows = [["1", "A", "one, two"], ["2", "B", "three, four"]]
    path = write(tmp_path / "a.csv", separated(rows[1:], rows[0], delimiter))
    assert read(path, text=["3"], domain="1") == {"1": ["one, two"], "2": ["three, four"]}


def test_the_header_is_shown_and_can_be_overruled(tmp_path):
    path = write(tmp_path / "a.csv", ",kind,words\n0,x,one\n1,y,two\n")
    numbers = ("--text-column", 3, "--domain-column", 2)
    assert counted(path, *numbers) == {"x": 1, "y": 1}
    assert "column 'kind', with the header in line 1" in command("corpus", path, *numbers)
    assert counted(path, *numbers, "--no-header") == {"kind": 1, "x": 1, "y": 1}
    years = write(tmp_path / "b.csv", "2020,2021\nx,one\n")
    assert read(years, text=[2], domain=1, header=True) == {"x": ["one"]}


def test_half_an_emoji_and_a_missing_text(tmp_path):
    records = [{"text": text, "domain": "a"} for text in ("cut \ud83d", "whole 😀", float("nan"))]
    path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    assert read(path) == {"a": ["cut \ufffd", "whole 😀"]}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_nested_domain_in_shards(tmp_path, suffix):
    for number, name in enumerate(["web", "code"]):
        records = pd.DataFrame({"text": [name, "x"], "meta": [{"of": {"set": name}}, None]})
        content = records.to_json(orient="records", lines=True)
        write(
            tmp_path / f"chunk_{number}.{suffix}",
            content if suffix == "jsonl" else records.to_parquet(),
        )
    assert read(tmp_path, domain="meta.of.set") == {"code": ["code"], "web": ["web"]}
    with pytest.raises(ValueError, match=r"holds the domain: 'text', 'meta\.of\.set'"):
        counted(tmp_path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["train/a/1", "train/b/1", "test/a/1"], {"a": 2, "b": 1}),
        (["a/train", "a/test", "b/train"], {"a": 2, "b": 1}),
        (["a_train", "a_test", "b_train"], {"a": 2, "b": 1}),
        (["a-00000-of-00002", "a-00001-of-00002", "b-00000-of-00001"], {"a": 2, "b": 1}),
        (["README", "texts/a", "texts/b"], {"a": 1, "b": 1}),
        (["train", "bus"], {"train": 1, "bus": 1}),
        (["2020", "2021"], {"2020": 1, "2021": 1}),
    ],
)
def test_splits_and_shards_are_no_domains(tmp_path, files, expected):
    for name in files:
        write(tmp_path / f"{name}.txt", name)
    assert counted(tmp_path) == expected


def test_a_data_set_from_the_hub_or_saved_to_disk(tmp_path):
    import datasets

    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["World", "Sports"])
    )
    columns = {
        "train": {"text": ["a", "b", "c"], "label": [1, 0, 1]},
        "test": {"text": ["d", "e"], "label": [0, -1]},
    }
    splits = {name: datasets.Dataset.from_dict(rows, features) for name, rows in columns.items()}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "saved")
    write(tmp_path / "hub/README.md", "A card")
    for name, rows in splits.items():
        rows.to_parquet(tmp_path / f"hub/data/{name}-00000-of-00001.parquet")
    for folder in ("hub", "saved"):
        assert counted(tmp_path / folder) == {"Sports": 2, "World": 2}
        assert command_json("corpus", tmp_path / folder)["left_out"] == {"no_domain": 1}


def test_sheets_as_domains(tmp_path):
    path = write(tmp_path / "a.xlsx", workbook(Books=[["text"], ["one"]], Films=[["text"], [2]]))
    assert read(path) == {"Books": ["one"], "Films": ["2"]}


def test_source_files_are_documents_unless_they_lie_beside_a_corpus(tmp_path):
    for name in ("py/a.py", "py/deep/b.py", "go/a.go", "go/b.go", "go/package.json"):
        write(tmp_path / "code" / name, f"// {name}\n  x = 1")
    assert read(tmp_path / "code")["go"] == ["// go/a.go\n  x = 1", "// go/b.go\n  x = 1"]
    for name in ("a.txt", "b.txt", "prepare.py"):
        write(tmp_path / "prose" / name, name)
    assert command_json("corpus", tmp_path / "prose")["skipped_files"] == ["prepare.py"]


def test_a_domain_from_a_pattern(tmp_path):
    links = ["https://www.BBC.com/a?b", "http://bbc.com:80/c", "example.org/2020/d", ""]
    path = write(tmp_path / "a.csv", separated(enumerate(links), ("text", "url")))
    assert read(path, domain="url", pattern="host") == {"BBC.com": ["0", "1"], "example.org": ["2"]}
    assert read(path, domain="url", pattern=r"/(\d{4})/") == {"2020": ["2"]}
    for name in ("en_1", "en_2", "de_1"):
        write(tmp_path / f"texts/{name}.txt", name)
    assert counted(tmp_path / "texts", "--domain-pattern", "[a-z]+") == {"de": 1, "en": 2}
    for pattern, cause in (("(", "no regular expression"), ("host", "--domain-column")):
        with pytest.raises(ValueError, match=cause):
            counted(path, "--domain-pattern", pattern)


def test_any_column_and_bare_quotes(tmp_path):
    ratings = write(tmp_path / "a.jsonl", '{"text": "a", "n": 5.0}\n{"text": "b", "n": 5}\n')
    assert read(ratings, domain="n") == {"5": ["a", "b"]}
    quotes = write(tmp_path / "b.tsv", 'text\tdomain\n"Good" book\tx\n')
    with pytest.raises(ValueError, match="--no-quoting"):
        read(quotes)
    assert read(quotes, quoting=False) == {"x": ['"Good" book']}


def corpus_from(changes):
    settings = {f"domains.corpus.{name}": value for name, value in changes.items()}
    found = read_corpus(check_params(smoke(settings)).studies["domains"].corpus)["all"]
    return {key: domain.texts() for key, domain in found.domains.items()}, found.left_out


def test_a_table_maps_keys_to_domains(tmp_path):
    records = (json.dumps({"url": n, "article": f"a{n}", "summary": "s"}) for n in "123")
    write(tmp_path / "wiki.zip", zipped({"w/w.jsonl": "\n".join(records)}))
    write(tmp_path / "map.csv", "URL;Category\n1;alpha\n2;Beta\n")
    mapping = {"file": "map.csv", "key": "url", "domain": "category"}
    read_as = {"text": ["article", "summary"], "mapping": mapping}
    found = corpus_from({"source": "files", "path": str(tmp_path), "read": read_as})
    assert found == ({"alpha": ["a1\ns"], "beta": ["a2\ns"]}, {"no_domain": 1})


def test_a_hugging_face_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    import datasets

    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["Alpha", "Beta"])
    )
    rows = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [1, 0]}, features)
    rows.to_parquet(tmp_path / "train.parquet")
    found, _ = corpus_from({"source": "huggingface", "files": [str(tmp_path)]})
    assert found == {"alpha": ["b"], "beta": ["a"]}


@given(
    st.lists(st.tuples(st.sampled_from(["", *"abcdefghij"]), st.sampled_from(["", "x", "y"]))),
    st.randoms(),
)
def test_every_row_is_counted_and_order_is_irrelevant(rows, draw):
    def sample(rows):
        return sample_corpus([Batch([text], [name]) for text, name in rows], 3, 0)

    rows = [("a", "x"), ("a", "y"), *rows]
    first, second = sample(rows), sample(draw.sample(rows, len(rows)))
    counts = [domain.counts() for domain in first.domains.values()]
    assert sum(
        c["empty"] + c["duplicate"] + c["documents"] for c in counts
    ) + first.left_out.total() == len(rows)
    assert first.domains["x"].counts()["documents"] == len({t for t, n in rows if t and n == "x"})
    assert first.domains["x"].texts() == second.domains["x"].texts()


def test_the_sample_is_even():
    batches = (Batch(list(map(str, range(n, n + 1000))), "x") for n in range(0, 100_000, 1000))
    numbers = pd.Series(map(int, sample_corpus(batches, 2000, 0).domains["x"].texts()))
    assert len(numbers) == 2000
    assert (numbers // 10_000).value_counts().between(150, 250).all()


def test_counts_of_the_reference_corpora(shared):
    found = command_json("corpus", shared / "amazon_2018")["domains"]
    assert {name: (d["rows"], d["empty"], d["documents"]) for name, d in found.items()} == {
        "All_Beauty_5": (5269, 5, 1363),
        "AMAZON_FASHION_5": (3176, 16, 438),
        "Magazine_Subscriptions_5": (2375, 1, 1889),
    }
    found = command_json("corpus", shared / "amazon_text")["domains"]
    assert [domain["rows"] for domain in found.values()] == [6000] * 5
    assert min(found["dvd"]["shared"], found["video"]["shared"]) >= 499
