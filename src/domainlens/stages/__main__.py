"""python src/domainlens/stages STAGE [MATRIX KEYS...]

Run as a folder, so that a stage imports the code beside its dvc.yaml. Under `dvc exp run --temp`
that is the snapshot, where an editable install would give the live workspace.
"""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).absolute().parents[2])

from domainlens.errors import short_errors
from domainlens.stages.runner import run_stage

with short_errors():
    run_stage(*sys.argv[1:])
