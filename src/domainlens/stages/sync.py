"""The last stage: MLflow, and the page of what has changed since the last commit."""

from domainlens.stages.stage import Stage
from domainlens.tracking import mirror
from domainlens.tracking.diff import refresh_diff_page


def sync(stage: Stage) -> None:
    counts = mirror.sync(stage.params)
    print(counts)
    refresh_diff_page(changed=counts.added > 0)
