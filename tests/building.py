"""Running a study's stages in this process, which spares each of them its start."""

from contextlib import chdir

import pytest
from helpers import Study

from domainlens.stages.declarations import Declarations
from domainlens.stages.runner import known_stages, run_stage
from domainlens.tracking.connection import SYNC_FOLLOWS


def build(study: Study, name="domains", until=None, only=None):
    with chdir(study.folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv(SYNC_FOLLOWS, "1")
        declared = Declarations()
        for stage in declared.stages:
            if known_stages()[stage][0] == name and stage in (only or [stage]):
                for item in declared.items(stage):
                    run_stage(stage, *item.values())
            if stage == until:
                break
    return study
