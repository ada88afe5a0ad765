"""Which tables a study's figures were drawn from.

Git versions the tables and DVC the figures, so after `git checkout` the two can disagree. The
seal is an uncached output, which also keeps its stage, and so its sync, out of the run cache.
"""

from pathlib import Path

from domainlens.files import file_sha256, fingerprint, write_text

SEAL = "figures.txt"
DRAWN_FROM = ("scores.csv", "losses.csv", "test_losses.csv", "claims.json")


def _seal(folder: Path) -> str:
    files = [*(folder / name for name in DRAWN_FROM), *sorted(folder.glob("figures/*"))]
    return fingerprint({file.name: file_sha256(file) for file in files if file.is_file()})


def seal_figures(study: str) -> None:
    folder = Path("reports", study)
    write_text(folder / SEAL, f"{_seal(folder)}\n")


def sealed_figures(study: str) -> str | None:
    """A key for the figures on disk, if they belong to the tables on disk."""
    folder = Path("reports", study)
    if not (folder / SEAL).is_file() or not (folder / "figures").is_dir():
        return None
    seal = (folder / SEAL).read_text(encoding="utf-8").strip()
    return seal if seal == _seal(folder) else None
