"""Tagged sentences from the user's files: CoNLL-U, Parallel Meaning Bank layers, or two columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from conllu.exceptions import ParseException
from conllu.parser import parse_id_value

from domainlens.corpora.readers.sources import Source, find_sources
from domainlens.corpora.tagged.semtags import KNOWN, coarse_tags
from domainlens.corpora.tagged.sentences import Sentence
from domainlens.errors import InputError

# The fewest cells in a line, the word's place, and each tag's place. The Parallel Meaning Bank's
# releases put their tags in different places.
LAYOUTS: dict[str, tuple[int, int, dict[str, int]]] = {
    "conllu": (10, 1, {"upos": 3, "penn": 4}),
    "pmb": (2, 0, {}),
    "columns": (2, 0, {"given": 1, "fine": 1, "coarse": 1}),
}
# Where a file marks no documents, runs of sentences stand in for them in the intervals.
SENTENCES_PER_DOCUMENT = 20
# Where it marks no sentences either, they are cut after this many words.
MAX_SENTENCE_WORDS = 1000
NEW_DOCUMENT = re.compile(r"#\s*newdoc\b", re.IGNORECASE)
# A release may add a few semantic tags to the published ones.
KNOWN_SHARE = 0.9
HEADER = {"word", "token", "form"}


def read_gold(paths: list[Path], layout: str, tags: str) -> list[Sentence]:
    sentences = [s for source in find_sources(paths) for s in _read(source, layout, tags)]
    seen = {tag for s in sentences for tag in s.tags}
    if layout == "columns" and len(seen) > len({word for s in sentences for word in s.words}):
        raise InputError(
            f"{paths[0]} has more distinct tags than words; put the word first, or add a header "
            "line with `word` and `tag`"
        )
    if tags in ("fine", "coarse"):
        fine = {tag.upper() for tag in seen}
        scheme = coarse_tags(fine) if tags == "coarse" else {tag: tag for tag in fine}
        return [replace(s, tags=[scheme[tag.upper()] for tag in s.tags]) for s in sentences]
    return sentences


def _read(source: Source, layout: str, tags: str) -> Iterator[Sentence]:
    marked, count, (_, word, places) = 0, -1, LAYOUTS[layout]
    if layout == "pmb" and tags != "document":
        places = {tags: _semantic_column(source)}
    for count, (rows, starts_document) in enumerate(_blocks(source, layout)):
        marked += starts_document
        if tags == "document" and not marked:
            raise InputError(f"{source} has no `# newdoc` line, which `tags: document` needs")
        document = f"{source.relative} {marked or f'run {count // SENTENCES_PER_DOCUMENT}'}"
        found = [document] * len(rows)
        if tags in places:
            found = [cells[places[tags]] if cells[places[tags] :] else "" for _, cells in rows]
        for (line, _), tag in zip(rows, found, strict=True):
            if tag in ("", "_"):
                raise InputError(f"{source}, line {line}: no {tags} tag; fill it in or use others")
        yield Sentence(document, [cells[word] for _, cells in rows], found)
    if count < 0:
        raise InputError(f"{source} holds no tagged word; remove it or save it again")


def _semantic_column(source: Source) -> int:
    """The column that holds known semantic tags: the third in release 3, the fourth in 4."""
    lines = [cells for rows, _ in islice(_blocks(source, "pmb"), 200) for _, cells in rows]
    known = Counter(
        place for cells in lines for place, cell in enumerate(cells) if cell.upper() in KNOWN
    )
    place = max(known.keys() - {0}, key=known.__getitem__, default=0)
    if lines and (not place or known[place] < KNOWN_SHARE * len(lines)):
        raise InputError(
            f"{source} has no column of Parallel Meaning Bank semantic tags, such as CON and NIL; "
            "export the `sem` layer, or use `format: columns` for tags of your own"
        )
    return place


def _is_comment(line: str, separator: str | None) -> bool:
    """`#` is also a word, or the start of one, which the separator follows."""
    return line.startswith("#") and (separator or "\t") not in line.partition(" ")[0]


def _separator(source: Source) -> str | None:
    """The one that most lines have; None stands for spaces."""
    head = [line for line in islice(source.lines(), 200) if line.strip() and line[0] != "#"]
    return next((s for s in "\t;," if 2 * sum(s in line for line in head) > len(head)), None)


def _cells(line: str, separator: str | None) -> list[str]:
    if separator in (";", ","):
        cells = next(csv.reader([line], delimiter=separator), [])
    else:
        # Here a lone quote is a word, so only a cell that is quoted whole loses its quotes.
        cells = [
            cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell
            for cell in line.split(separator)
        ]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _blocks(source: Source, layout: str) -> Iterator[tuple[list[tuple[int, list[str]]], bool]]:
    """Each sentence's numbered lines, and whether a document starts with it."""
    width, separator = LAYOUTS[layout][0], _separator(source)
    rows: list[tuple[int, list[str]]] = []
    chosen: list[int] = []
    starts = begun = False
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        cells = _cells(line, separator)
        names = [] if begun else [cell.lower() for cell in cells]
        if _is_comment(line, separator):
            starts = starts or bool(NEW_DOCUMENT.match(line))
        elif layout == "columns" and "tag" in names and (words := HEADER.intersection(names)):
            chosen, width = [names.index(min(words)), names.index("tag")], len(names)
        elif len(names) == 1 and " " in names[0]:
            continue  # a title
        elif cells:
            if len(cells) < width or (layout != "pmb" and len(cells) > width):
                raise InputError(
                    f"{source}, line {number}: {len(cells)} cells where {layout} has {width}; is "
                    "the file cut short, or in another format?"
                )
            begun = True
            if layout != "conllu" or _is_word(cells[0], source, number):
                rows.append((number, [cells[place] for place in chosen] or cells))
        if rows and (not cells or len(rows) == MAX_SENTENCE_WORDS):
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
