"""Every measure for two activation files."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from domainlens.analysis.array_files import load_npy, open_activations
from domainlens.analysis.measuring.activations import read_index
from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import SCORE_COLUMNS, score_row
from domainlens.errors import InputError
from domainlens.similarity import MEASURES, Moments
from domainlens.similarity.arrays import as_pair, per_row

PROGRESS_ROWS = 1 << 16


def compare_files(
    a: str, b: str, layer: int | None, keep: int | float, groups_file: Path | None
) -> list[dict[str, Any]]:
    """Stored activations are held out by document unless `groups_file` says otherwise."""
    (x, folder_a), (y, folder_b) = (open_activations(name, layer) for name in (a, b))
    if layer is not None and not (Path(a).is_dir() or Path(b).is_dir()):
        raise InputError("--layer is for folders of stored activations; leave it out for files")
    indexes = [read_index(folder) for folder in (folder_a, folder_b) if folder]
    if len(indexes) == 2 and not indexes[0].equals(indexes[1]):
        raise InputError(f"{a} and {b} describe different rows; read both models on one text")
    x, y = as_pair(x, y)
    groups = load_npy(groups_file) if groups_file else indexes[0]["document"] if indexes else None
    groups = None if groups is None else per_row(groups, len(x), "groups")
    moments = Moments()
    with tqdm(total=len(x), unit=" rows", unit_scale=True, delay=2) as bar:
        for start in range(0, len(x), PROGRESS_ROWS):
            here = slice(start, start + PROGRESS_ROWS)
            moments.update(x[here], y[here], groups=None if groups is None else groups[here])
            bar.update(len(x[here]))
    moments.joint  # noqa: B018  (raises for input that no measure can score)
    rows = (score_row(moments, measure, Directions(keep)) for measure in MEASURES)
    return [{column: row[column] for column in SCORE_COLUMNS if column != "types"} for row in rows]
