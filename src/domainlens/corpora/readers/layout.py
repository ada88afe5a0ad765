"""Which files are the corpus, which domains their names give, and what a document is."""

import re
import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from domainlens.corpora.readers.cells import filled_sheets
from domainlens.corpora.readers.sources import Source, find_sources
from domainlens.corpora.readers.tabular import TABLE_SUFFIXES
from domainlens.corpora.settings import Columns
from domainlens.errors import InputError

TEXT_SUFFIXES = {".txt", ".text", ".md", ""}
_CODE = """c cc cpp cs css cu dart erl ex f90 go h hpp hs html java jl js jsx kt lean lisp lua m ml
    php pl py r rb rs rst scala sh sql swift tex ts tsx v vue xml zig"""
CODE_SUFFIXES = {f".{suffix}" for suffix in _CODE.split()}
NOT_CORPUS = {"readme", "license", "licence", "changelog", "citation"}
DATASET_FILES = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
FEW_FILES, MANY_FILES, SMALL_FILE_BYTES = 3, 20, 64 << 10

_SHARD_NUMBER = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?$")
_SPLIT = re.compile(r"(?i)(.*)(?<![a-z])(train|test|val|valid|validation|dev|eval)(?:ing)?[-_.\d]*")
_SHARD = re.compile(r"data|(data|chunk|shard|part|sheet)[-_ ]?\d+(-[0-9a-f]{8}-.*)?")


def corpus_sources(paths: list[Path], read: Columns) -> tuple[list[Source], list[str]]:
    """The files that hold documents, and the names of those passed over."""
    aside = DATASET_FILES | ({Path(read.mapping.file).name} if read.mapping else set())
    found = find_sources(paths)
    offered = [
        source
        for source in found
        if source.unpacked.stem.lower() not in NOT_CORPUS and source.relative.name not in aside
    ]
    prose = [source for source in offered if source.suffix in TABLE_SUFFIXES | TEXT_SUFFIXES]
    code = [source for source in offered if source.suffix in CODE_SUFFIXES]
    # A few scripts beside a corpus are no part of it, nor are the data files among source code.
    used = code if len(code) > max(len(prose), FEW_FILES if prose else 0) else prose
    if not used:
        raise InputError(
            f"{', '.join(map(str, paths))} holds no .txt, .csv, .tsv, .jsonl, .parquet, .arrow, "
            ".xlsx or source file (plain or compressed); save the corpus in one of these forms"
        )
    taken = set(used)
    sheets = [sheet for source in used for sheet in _sheets(source)]
    return sheets, [str(source.relative) for source in found if source not in taken]


def _sheets(source: Source) -> list[Source]:
    """A workbook of several sheets is like a folder of several files."""
    names = filled_sheets(source) if source.suffix == ".xlsx" else []
    if len(names) < 2:
        return [replace(source, sheet=name) for name in names] or [source]
    folder, suffixes = source.unpacked.with_suffix(""), source.relative.name
    suffixes = suffixes.removeprefix(source.unpacked.stem)
    return [
        replace(source, name=f"{source}:{name}", relative=folder / f"{name}{suffixes}", sheet=name)
        for name in names
    ]


def by_group(sources: list[Source]) -> dict[str, list[Source]]:
    """Files under the topmost names that tell them apart, or under "" where no name does.

    Splits and shards, such as `train` and `chunk_3`, divide a corpus but are not its domains.
    """
    paths = [[*s.relative.parts[:-1], _SHARD_NUMBER.sub("", s.unpacked.stem)] for s in sources]
    while tops := {path[0] for path in paths if path}:
        if remains := _without_splits(tops):
            paths = [
                remains[path[0]] + path[1:] if path and path[0] in remains else [] for path in paths
            ]
        elif len(tops) == 1 and all(len(path) != 1 for path in paths):
            paths = [path[1:] for path in paths]
        else:
            break
    groups = defaultdict(list)
    for source, path in zip(sources, paths, strict=True):
        groups[path[0] if path else ""].append(source)
    return groups


def _without_splits(names: set[str]) -> dict[str, list[str]]:
    """What is left of the names of splits or shards: `books` of `books_train`, if others differ.

    `train` beside `bus` is no split.
    """
    if all(_SHARD.fullmatch(name.lower()) for name in names):
        return {name: [] for name in names}
    splits = {name: found for name in names if (found := _SPLIT.fullmatch(name))}
    prefixes = {name: found[1].rstrip("-_. ") for name, found in splits.items()}
    kinds = {found[2].lower() for found in splits.values()}
    is_divided, is_all = len(kinds) > 1 and "train" in kinds, len(splits) == len(names)
    if len(set(prefixes.values())) > 1:
        return (
            {name: [prefix] for name, prefix in prefixes.items()} if is_divided and is_all else {}
        )
    is_bare = is_all and (len(names) > 1 or "" in prefixes.values())
    return {name: [] for name in splits} if is_divided or is_bare else {}


def unit_of(groups: dict[str, list[Source]]) -> str:
    """`file` for source code and for folders of many small files, and otherwise `line`."""
    units = {}
    for name, sources in groups.items():
        if not (texts := [source for source in sources if source.suffix not in TABLE_SUFFIXES]):
            continue
        if texts[0].suffix in CODE_SUFFIXES:
            return "file"
        if len(texts) <= FEW_FILES or statistics.median(t.size for t in texts) >= SMALL_FILE_BYTES:
            units["line"] = name
        elif len(texts) >= MANY_FILES:
            units["file"] = name
    if len(units) > 1:
        raise InputError(
            f"{units['file']!r} seems to have a document per file and {units['line']!r} one per "
            "line; choose one for all with --per file or --per line (read.per in params.yaml)"
        )
    return next(iter(units), "line")
