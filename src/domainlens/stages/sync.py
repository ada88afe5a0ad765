"""The last stage: MLflow, and the page of what has changed since the last commit."""

from domainlens.stages.stage import Stage
from domainlens.tracking import mirror
from domainlens.tracking.diff_page import refresh_diff_page


def sync(stage: Stage) -> None:
    refresh_diff_page()
    print(mirror.sync(stage.params))
