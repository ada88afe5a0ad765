"""The series study: checkpoints that a user already has, followed over their training."""

from pathlib import Path
from typing import Any

from domainlens.studies.series.settings import SeriesStudy
from domainlens.studies.study import OwnData, Stages, Study, Tracking, first_and_last_layer


def _own_data(study: SeriesStudy) -> list[OwnData]:
    corpus = study.corpus
    if corpus.source != "files":
        return []
    return [OwnData(Path(corpus.path), not corpus.files, "corpus.path", Path("data/corpus"))]


def _headline(scores: Any) -> Any:
    rows = scores[(scores["step"] == scores["step"].max()) & (scores["reference"] == "first")]
    return first_and_last_layer(rows.assign(line=rows["domain"].replace("", "all the text")))


STUDY = Study(
    SeriesStudy,
    stages=(
        Stages(f"{__name__}.text", ("series_text",)),
        Stages(f"{__name__}.reading.stages", ("series_states",), "analysis"),
        Stages(f"{__name__}.measuring.stages", ("series_tables",), "analysis"),
        Stages(f"{__name__}.report.section", ("series",)),
    ),
    tracking=Tracking(
        comparison_labels=("reference", "domain"),
        scoring_params=("reading", "scores"),
        headline=_headline,
        headline_label="the final checkpoint against the first",
    ),
    own_data=_own_data,
)
