"""Outputs of stages that no longer exist, such as the model of a renamed domain.

DVC leaves them, hashes them with the folder that a later stage reads, and gives them to no clone.
"""

from collections.abc import Iterator
from pathlib import Path

from domainlens.files import retire
from domainlens.stages.declarations import OUTPUTS, Declarations


def retire_orphans(declared: Declarations, stage: str, item: dict[str, str]) -> None:
    """Clears them out of the folders that the stage reads."""
    for entry in declared.entries(stage, "deps"):
        if entry.startswith("${"):  # a path of the user's
            continue
        folder = Path(declared.filled(entry, item))
        if not folder.is_dir() or not (writers := declared.writers(str(folder))):
            continue
        outputs = {
            Path(declared.filled(output, cell))
            for writer in writers
            for cell in declared.items(writer)
            for output in declared.entries(writer, *OUTPUTS)
        }
        if outputs.isdisjoint([folder, *folder.parents]):
            ways = {parent for output in outputs for parent in output.parents}
            for orphan in list(_orphans(folder, outputs, ways)):
                print(f"No stage makes {orphan} now, so it is moved to {retire(orphan)}")


def _orphans(folder: Path, outputs: set[Path], ways: set[Path]) -> Iterator[Path]:
    for child in sorted(folder.iterdir()):
        if child in ways:
            yield from _orphans(child, outputs, ways)
        elif child not in outputs and child.name != ".gitignore":
            yield child
