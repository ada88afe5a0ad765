"""The domain study's data, from the corpus to word pieces."""

from collections import Counter

from domainlens.corpora.account import reading_notes
from domainlens.corpora.encoding import encode as encode_documents
from domainlens.corpora.readers.corpus import read_corpus
from domainlens.corpora.splits import split_corpus
from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.corpora.words import count_words, placebo_words, word_classes
from domainlens.errors import InputError
from domainlens.files import read_json, write_json
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import DATA, RAW, SPLITS, TEST, TOKENIZER, TOKENS, WORDS


def download(stage: Stage) -> None:
    corpus = stage.settings.corpus
    parts = read_corpus(corpus)
    counts = {}
    for key in corpus.domains:
        samples = {part: sample.domains[key] for part, sample in parts.items()}
        write_json(RAW / f"{key}.json", {part: s.texts() for part, s in samples.items()})
        counts[key] = Counter[str]()
        for sample in samples.values():
            counts[key].update(sample.counts())
    left_out = sum((sample.left_out for sample in parts.values()), Counter[str]())
    notes = reading_notes(parts.values())
    write_json(DATA / "read.json", {"domains": counts, "left_out": left_out, "notes": notes})
    print(f"The domains have {sum(c['rows'] for c in counts.values()):,} rows.", *notes, sep="\n")


def split(stage: Stage) -> None:
    study = stage.settings
    raw = {key: read_json(RAW / f"{key}.json") for key in study.corpus.domains}
    splits = split_corpus(raw, study.split)
    for key, domain in splits.items():
        for setting, needed in study.documents_needed().items():
            if needed > len(domain.train):
                raise InputError(
                    f"{setting} needs {needed} training documents, but the domain '{key}' has "
                    f"{len(domain.train)}; lower it"
                )
    counts = {key: count_words([text for (text,) in s.train]) for key, s in splits.items()}
    classes, summary = word_classes(counts, study.words), {}
    for key, domain in splits.items():
        if study.split.placebo:
            chosen = placebo_words(counts[key], study.words, f"{study.split.seed} {key}")
            general = {word: kind for word, kind in classes[key].items() if kind == "general"}
            classes[key] = general | dict.fromkeys(chosen, "specific")
        parts = {part: getattr(domain, part) for part in ("train", "validation", "test")}
        write_json(SPLITS / f"{key}.json", parts)
        frequencies = dict(sorted(counts[key].occurrences.items(), key=lambda w: (-w[1], w[0])))
        ranked = {word: classes[key][word] for word in frequencies if word in classes[key]}
        write_json(WORDS / f"{key}.json", {"classes": ranked, "frequencies": frequencies})
        summary[key] = {part: len(documents) for part, documents in parts.items()} | domain.dropped
    write_json(DATA / "splits.json", summary)


def encode(stage: Stage) -> None:
    pieces, special_ids = load_tokenizer(TOKENIZER)
    max_pieces, cut_off = stage.settings.max_pieces, {}
    for file in sorted(SPLITS.iterdir()):
        characters = Counter[str]()
        for part, documents in read_json(file).items():
            test = part == "test"
            tokens, words = encode_documents(
                documents, pieces, special_ids, max_pieces, test, characters
            )
            tokens.save((TEST if test else TOKENS) / file.stem / f"{part}.safetensors")
            if test:
                write_json(TEST / file.stem / "words.json", words)
        cut_off[file.stem] = round(1 - characters["kept"] / characters["all"], 3)
    write_json(DATA / "cut_off.json", cut_off)
    shares = ", ".join(f"{key} {share:.0%}" for key, share in cut_off.items())
    print(f"Text cut off by max_pieces ({max_pieces}): {shares}")
