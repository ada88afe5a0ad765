"""Files, folders and archives as streams of whole lines."""

import bz2
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from domainlens.errors import InputError

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20


def _open_zstd(file: IO[bytes]) -> Any:
    import pyarrow

    return pyarrow.CompressedInputStream(file, "zstd")


DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}
DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class Source:
    """One file, on disk or inside a zip archive."""

    name: str
    relative: PurePosixPath
    size: int
    open_raw: Callable[[], IO[bytes]]
    sheet: str | None = None  # of a workbook

    def __str__(self) -> str:
        return self.name

    @property
    def unpacked(self) -> PurePosixPath:
        packed = self.relative.suffix.lower() in DECOMPRESSORS
        return self.relative.with_suffix("") if packed else self.relative

    @property
    def suffix(self) -> str:
        return self.unpacked.suffix.lower()

    @property
    def group(self) -> str:
        """The top folder or, without one, the file's stem: its domain if nothing else says so."""
        return self.relative.parts[0] if len(self.relative.parts) > 1 else self.unpacked.stem

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                file = stack.enter_context(self.open_raw())
                unpack = DECOMPRESSORS.get(self.relative.suffix.lower())
                yield stack.enter_context(unpack(file)) if unpack else file
        except DAMAGE as error:
            raise InputError(
                f"{self} is damaged or cut short ({error}); fetch or save it again"
            ) from None

    def blocks(self) -> Iterator[bytes]:
        """About a megabyte of whole lines at a time, with every line end turned into \\n."""
        with self.open() as file:
            rest, more = b"", file.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
            passed = 0
            while more:
                # A final \r may be the first half of \r\n, so it waits for the next block.
                if end := more.rfind(b"\n") + 1 or more.rfind(b"\r", 0, -1) + 1:
                    yield _one_line_end(rest + memoryview(more)[:end])
                    passed += len(rest) + end
                    rest = more[end:]
                elif len(rest := rest + more) > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self}: the line at byte {passed} is longer than "
                        f"{MAX_LINE_BYTES >> 20} MB; save one record per line"
                    )
                more = file.read(BLOCK_BYTES)
            if rest:
                yield _one_line_end(rest)

    def lines(self) -> Iterator[str]:
        number = 1
        for block in self.blocks():
            yield from io.StringIO(self.decode(block, number), newline="\n")
            number += block.count(b"\n")

    def decode(self, block: bytes, first_line: int) -> str:
        try:
            text = block.decode()
            if (bad := block.find(b"\0")) < 0:
                return text
        except UnicodeDecodeError as error:
            bad = error.start
        line = first_line + block.count(b"\n", 0, bad)
        raise InputError(f"{self}, line {line}: not UTF-8 text; save the file as UTF-8")


def _one_line_end(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def find_sources(paths: list[Path]) -> list[Source]:
    """Every visible file under the paths, with zip archives opened up, in a fixed order."""
    sources: list[Source] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path")
        # A folder among several is a domain; a single folder holds the domains.
        base = path if path.is_dir() and len(paths) == 1 else path.parent
        for file in _files_under(path):
            relative = PurePosixPath(file.relative_to(base).as_posix())
            if file.suffix.lower() == ".zip":
                sources += _members(file, relative)
            else:
                opener: Any = partial(file.open, "rb")
                sources.append(Source(str(file), relative, file.stat().st_size, opener))
    return _below_common_folders(sources)


def _visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _files_under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if _visible(child.name):
            yield from _files_under(child)


def _members(file: Path, relative: PurePosixPath) -> list[Source]:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise InputError(f"{file} is damaged or cut short; fetch or save it again") from None
    return [
        Source(
            f"{file}:{member.filename}",
            relative.with_suffix("") / member.filename.lstrip("/"),
            member.file_size,
            partial(archive.open, member),
        )
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and all(map(_visible, member.filename.split("/")))
    ]


def _below_common_folders(sources: list[Source]) -> list[Source]:
    """Drop the folders that wrap everything, as an archive's top folder does."""
    while len({s.relative.parts[0] for s in sources}) == 1 and all(
        len(s.relative.parts) > 1 for s in sources
    ):
        sources = [replace(s, relative=PurePosixPath(*s.relative.parts[1:])) for s in sources]
    return sources
