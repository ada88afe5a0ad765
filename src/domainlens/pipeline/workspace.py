"""What must hold of a workspace before DVC can tell what has changed in it."""

from domainlens.params import Params
from domainlens.pipeline import dvc
from domainlens.pipeline.definition import match_studies
from domainlens.pipeline.own_data import version_own_data
from domainlens.stages.declarations import Declarations
from domainlens.stages.links import list_links
from domainlens.stages.orphans import retire_orphans
from domainlens.stages.runner import known_stages
from domainlens.tracking.identity import study_identity


def prepare_workspace(params: Params) -> None:
    study_identity()  # now, since compute nodes may lack git
    match_studies(params.studies)
    dvc.refresh_sources(version_own_data(params))
    declared = Declarations()
    for stage in sorted(declared.stages.keys() & known_stages()):
        list_links(declared, stage)
        for item in declared.items(stage):
            retire_orphans(declared, stage, item)
