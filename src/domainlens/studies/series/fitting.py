"""The parameters that `init --series` writes."""

from pathlib import Path
from typing import Any

from domainlens.corpora.overview import sample_path
from domainlens.corpora.settings import Columns
from domainlens.studies.series.reading.listing import list_checkpoints


def fit_to_series(
    sources: list[str],
    revisions: list[str],
    corpus: Path | None,
    read: Columns,
    domains: list[str] | None,
    folder: Path,
    values: Any,
) -> list[str]:
    """Changes a preset's `values` in place, and returns remarks for the user."""

    def placed(path: Path) -> str:
        path, root = path.absolute(), folder.absolute()
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    listed, series = list_checkpoints(sources, revisions, Path()), values["series"]
    series["sources"] = [placed(Path(name)) if Path(name).is_dir() else name for name in sources]
    series["revisions"] = revisions
    remarks = [f"The series has {len(listed)} checkpoints, up to step {listed[-1].step:,}."]
    if corpus:
        found = sample_path(corpus, read, series["corpus"]["sample"], False, domains=domains)
        chosen = {f"domain_{n}": {"label": name} for n, name in enumerate(domains or (), 1)}
        series["corpus"].update(source="files", path=placed(corpus), domains=chosen)
        series["corpus"]["read"] = read.model_dump(exclude_defaults=True)
        counts = (f"{name} ({len(domain.texts()):,})" for name, domain in found.domains.items())
        remarks.append(f"Documents to read: {', '.join(counts)}.")
    return remarks
