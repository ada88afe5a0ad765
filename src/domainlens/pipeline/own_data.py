"""The files that a user brings, such as a corpus: DVC versions them, and git does not."""

from collections.abc import Collection
from pathlib import Path

from domainlens.errors import InputError
from domainlens.files import visible_under
from domainlens.params import Params
from domainlens.pipeline import dvc
from domainlens.pipeline.copies import known_copies, origin_file
from domainlens.studies import known_studies
from domainlens.studies.study import OwnData
from domainlens.tracking.revisions import git, is_ignored, tracked_files

# It keeps an empty folder in git, and DVC takes no folder of which git has a part.
PLACEHOLDER = ".gitkeep"


def own_data(params: Params) -> list[tuple[str, OwnData]]:
    return [
        (study, data)
        for study, settings in params.studies.items()
        for data in known_studies()[study].own_data(settings)
    ]


def holds_files(path: Path) -> bool:
    return path.is_file() or any(found.is_file() for found in visible_under(path))


def is_inside(path: Path) -> bool:
    """Whether the same words find it in a clone."""
    return not path.is_absolute() and ".." not in path.parts and bool(path.parts)


def has_links(path: Path) -> bool:
    return any(found.is_symlink() for found in (*path.parents, path, *visible_under(path)))


def kept_by_git(path: Path) -> bool:
    return any(Path(name).name != PLACEHOLDER for name in tracked_files(path))


def _untrack(path: Path) -> None:
    git("--literal-pathspecs", "rm", "-rf", "--cached", "--ignore-unmatch", "--", str(path))


def take_from_git(path: Path) -> str:
    """The files stay on disk. Returns what to tell the user."""
    _untrack(path)
    return f"Took {path} out of git's index. A commit that already has it still does."


def version_own_data(params: Params) -> list[str]:
    """Hands what is new to DVC. Returns the targets that record changes in the rest."""
    targets, copies = [], known_copies()
    for _, data in own_data(params):
        path = data.path
        if not is_inside(path):
            continue
        related = [c for c in copies if path.is_relative_to(c) or c.is_relative_to(path)]
        targets += [copies[c] for c in related if c.exists() or origin_file(c).exists()]
        if related or not holds_files(path):
            continue
        above = [Path(f"{place}.dvc") for place in (path, *path.parents[:-1])]
        if pointers := [file for file in (*above, *path.rglob("*.dvc")) if file.is_file()]:
            targets += map(str, pointers)
        elif not has_links(path) and not kept_by_git(path):
            _add(path)
    return targets


def _add(path: Path) -> None:
    # The pointer lies beside the data, where git must see it.
    while is_ignored(Path(f"{path}.dvc")) and len(path.parts) > 1:
        path = path.parent
    _untrack(path)
    dvc.dvc("add", f"./{path}")


def require_own_data(params: Params, studies: Collection[str | None]) -> None:
    """DVC removes a stage's outputs before it finds that the input is missing."""
    for study, data in own_data(params):
        if study in studies and data.needed and not holds_files(data.path):
            raise InputError(
                f"{study}.{data.param} is {data.path}, which is missing or empty; fetch it with "
                "`dvc pull`, or put the files there"
            )
