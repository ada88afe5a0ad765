"""The domain study (Zhao, Ziser and Cohen, 2022)."""

from typing import Any

from domainlens.studies.domains.grid import model_folders
from domainlens.studies.domains.placing import own_data
from domainlens.studies.domains.preflight import preflight
from domainlens.studies.domains.settings import DomainStudy
from domainlens.studies.study import Stages, Study, Tracking, first_and_last_layer

KINDS = ("mixed", "control", "other_seed", "ceiling", "size_matched", "replicate")


def _final_scores(scores: Any) -> Any:
    final = scores[(scores["epoch"] == "best") | (scores["comparison"] == "untrained")]
    # The other domains' controls differ in nothing else.
    against = final["model_b"].str.split().str[0]
    several = final["comparison"].isin(["other_domain", "between_controls"])
    return final.assign(against=against.where(several, ""))


def _headline(scores: Any) -> Any:
    rows = scores.query("comparison == 'control' and subset == 'all'")
    return first_and_last_layer(rows.assign(line=rows["domain"]))


STUDY = Study(
    DomainStudy,
    stages=(
        Stages(f"{__name__}.data", ("download", "split", "encode")),
        Stages(f"{__name__}.tokenizing", ("tokenizer",)),
        Stages(f"{__name__}.start", ("init", "init_replicate")),
        Stages(f"{__name__}.training", tuple(f"train_{kind}" for kind in KINDS), "training"),
        Stages(
            f"{__name__}.measuring.stages",
            ("activations", "scores", "behaviour", "measure_replicate"),
            "analysis",
        ),
        Stages(f"{__name__}.judging.stages", ("domain_tables",)),
        Stages(f"{__name__}.report.section", ("domains",)),
    ),
    tracking=Tracking(
        comparison_labels=("comparison", "domain", "capacity", "data", "seed"),
        cell_labels=("capacity", "data", "seed"),
        data_params=("corpus", "split", "words", "tokenizer", "max_pieces"),
        scoring_params=("reading", "scores"),
        unlogged_params=("corpus.domains",),
        final_scores=_final_scores,
        headline=_headline,
        headline_label="the mixed model against each domain's control",
    ),
    model_folders=model_folders,
    own_data=own_data,
    preflight=preflight,
    added_params=lambda study: {
        "more_seeds": study.more_seeds.model_dump(),
        "scores.directions": max(1, min(c.width for c in study.capacities.values()) // 2),
    },
    estimate=f"{__name__}.estimate",
)
