"""The structure study (Saphra and Lopez, 2018)."""

from pathlib import Path
from typing import Any

from domainlens.studies.structure.grid import at_the_end, model_folders
from domainlens.studies.structure.preflight import preflight
from domainlens.studies.structure.settings import StructureStudy
from domainlens.studies.study import OwnData, Stages, Study, Tracking, first_and_last_layer


def _headline(scores: Any) -> Any:
    rows = scores[scores["comparison"] == "tagger"]
    return first_and_last_layer(rows.assign(line=rows["task"]))


STUDY = Study(
    StructureStudy,
    stages=(
        Stages(f"{__name__}.data", ("structure_text", "structure_tags")),
        Stages(f"{__name__}.training", ("train_lm", "train_tagger"), "training"),
        Stages(f"{__name__}.measuring.stages", ("structure_scores", "probes"), "analysis"),
        Stages(f"{__name__}.judging.stages", ("structure_tables",)),
        Stages(f"{__name__}.report.section", ("structure",)),
    ),
    tracking=Tracking(
        comparison_labels=("comparison", "task", "seed"),
        cell_labels=("seed",),
        data_params=("text", "tagger"),
        scoring_params=("scores", "taggers"),
        final_scores=at_the_end,
        headline=_headline,
        headline_label="the language model against each tag predictor",
    ),
    model_folders=model_folders,
    own_data=lambda study: [OwnData(Path(study.path), param="path")],
    preflight=preflight,
    added_params=lambda study: {"scores.directions": max(1, study.model.width // 2)},
    estimate=f"{__name__}.estimate",
)
