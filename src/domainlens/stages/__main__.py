"""python src/domainlens/stages STAGE [MATRIX KEYS...]

Run as a folder, so that a stage imports the code beside its dvc.yaml. Under `dvc exp run --temp`
that is the snapshot, where an editable install would give the live workspace.
"""

import gc
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).absolute().parents[2])
    # Importing torch and MLflow makes a million lasting objects. Searching them for garbage, as
    # they come and again at exit, would take a third of a small stage's time.
    gc.set_threshold(200_000)

    from domainlens.errors import short_errors
    from domainlens.stages.runner import run_stage

    with short_errors():
        run_stage(*sys.argv[1:])
    gc.freeze()
