"""Tagged sentences from the user's files: CoNLL-U, Parallel Meaning Bank layers, or two columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from conllu.exceptions import ParseException
from conllu.parser import parse_id_value

from domainlens.corpora.readers.sources import Source, find_sources
from domainlens.corpora.tagged.semtags import coarse_tags
from domainlens.corpora.tagged.sentences import Sentence
from domainlens.errors import InputError

# The fewest cells in a line, the word's place, and each tag's place.
LAYOUTS = {
    "conllu": (10, 1, {"upos": 3, "penn": 4}),
    "pmb": (4, 0, {"fine": 3, "coarse": 3}),
    "columns": (2, 0, {"given": 1, "fine": 1, "coarse": 1}),
}
# Where a file marks no documents, runs of sentences stand in for them in the intervals.
SENTENCES_PER_DOCUMENT = 20
# Where it marks no sentences either, they are cut after this many words.
MAX_SENTENCE_WORDS = 1000
NEW_DOCUMENT = re.compile(r"#\s*newdoc\b", re.IGNORECASE)
HEADER = {"word", "token", "form"}


def read_gold(paths: list[Path], layout: str, tags: str) -> list[Sentence]:
    sentences = [s for source in find_sources(paths) for s in _read(source, layout, tags)]
    if tags == "coarse":
        scheme = coarse_tags({tag.upper() for s in sentences for tag in s.tags})
        return [replace(s, tags=[scheme[tag.upper()] for tag in s.tags]) for s in sentences]
    return sentences


def _read(source: Source, layout: str, tags: str) -> Iterator[Sentence]:
    marked, (_, word, places) = 0, LAYOUTS[layout]
    for count, (rows, starts_document) in enumerate(_blocks(source, layout)):
        marked += starts_document
        if tags == "document" and not marked:
            raise InputError(f"{source} has no `# newdoc` line, which `tags: document` needs")
        document = f"{source.relative} {marked or f'run {count // SENTENCES_PER_DOCUMENT}'}"
        found = [cells[places[tags]] if tags in places else document for _, cells in rows]
        for (line, _), tag in zip(rows, found, strict=True):
            if tag in ("", "_"):
                raise InputError(f"{source}, line {line}: no {tags} tag; fill it in or use others")
        yield Sentence(document, [cells[word] for _, cells in rows], found)


def _blocks(source: Source, layout: str) -> Iterator[tuple[list[tuple[int, list[str]]], bool]]:
    """Each sentence's numbered lines, and whether a document starts with it."""
    width = LAYOUTS[layout][0]
    rows: list[tuple[int, list[str]]] = []
    starts = begun = False
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        cells = [cell.strip() for cell in line.split("\t")] if "\t" in line else line.split()
        # `#` is also a word, which a tab follows.
        if line.startswith("#") and line[1:2] != "\t" and "\t" not in line.partition(" ")[0]:
            starts = starts or bool(NEW_DOCUMENT.match(line))
        elif line and (begun or cells[0].lower() not in HEADER or cells[-1].lower() != "tag"):
            if len(cells) < width or (layout != "pmb" and len(cells) > width):
                raise InputError(
                    f"{source}, line {number}: {len(cells)} cells where {layout} has {width} with "
                    "tabs between them; is the file cut short, or in another format?"
                )
            begun = True
            if layout != "conllu" or _is_word(cells[0], source, number):
                rows.append((number, cells))
        if rows and (not line or len(rows) == MAX_SENTENCE_WORDS):
            yield rows, starts
            rows, starts = [], False
    if rows:
        yield rows, starts


def _is_word(identifier: str, source: Source, line: int) -> bool:
    """Ranges such as 3-4 and empty nodes such as 8.1 are not words."""
    try:
        return isinstance(parse_id_value(identifier), int)
    except ParseException:
        raise InputError(f"{source}, line {line}: '{identifier}' is no CoNLL-U word id") from None
