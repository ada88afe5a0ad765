"""Every measure for two activation files."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from domainlens.analysis.array_files import open_activations, open_array
from domainlens.analysis.measuring.activations import read_index
from domainlens.analysis.measuring.measures import Directions
from domainlens.analysis.measuring.rows import SCORE_COLUMNS, score_row
from domainlens.errors import InputError
from domainlens.models.checkpoints.memory import require_memory
from domainlens.similarity import MEASURES, Moments
from domainlens.similarity.arrays import as_pair, working_bytes
from domainlens.similarity.selection import Selection
from domainlens.similarity.sums import chunk_rows


def compare_files(
    a: str,
    b: str,
    *,
    layer: int | None,
    keep: int | float,
    groups_file: str | None,
    mask_file: str | None,
    keep_outliers: bool,
) -> list[dict[str, Any]]:
    """Stored activations are held out by document unless `groups_file` says otherwise."""
    (x, folder_a), (y, folder_b) = (open_activations(name, layer) for name in (a, b))
    if layer is not None and not (Path(a).is_dir() or Path(b).is_dir()):
        raise InputError("--layer is for folders of stored activations; leave it out for files")
    indexes = [read_index(folder) for folder in (folder_a, folder_b) if folder]
    if len(indexes) == 2 and not indexes[0].equals(indexes[1]):
        raise InputError(f"{a} and {b} describe different rows; read both models on one text")
    x, y = as_pair(x, y)
    groups = open_array(groups_file) if groups_file else indexes[0]["document"] if indexes else None
    given = Selection.of(x, open_array(mask_file) if mask_file else None, groups)
    width = x.shape[-1] + y.shape[-1]
    require_memory(
        working_bytes(width, grouped=given.groups is not None),
        f"widths {x.shape[-1]} and {y.shape[-1]}",
        "rows must be examples: transpose, or pool",
    )
    scored = given if keep_outliers else given.without_huge((x, y))
    moments = Moments()
    with tqdm(total=scored.rows, unit=" rows", unit_scale=True, delay=2) as bar:
        for part in scored.parts(chunk_rows(width)):
            moments.update(scored.take(x, part), scored.take(y, part), **scored.labels(part))
            bar.update(moments.rows - bar.n)
    moments.joint  # noqa: B018  (raises for input that no measure can score)
    rows = (score_row(moments, measure, Directions(keep)) for measure in MEASURES)
    columns = [column for column in SCORE_COLUMNS if column != "types"]
    outliers = {"outliers": given.rows - scored.rows}
    return [{column: row[column] for column in columns} | outliers for row in rows]
