"""The last stage: MLflow, and the page of what has changed since the last commit."""

from domainlens.reporting import mirror
from domainlens.reporting.diff import refresh_diff_page
from domainlens.stages.stage import Stage


def sync(stage: Stage) -> None:
    counts = mirror.sync(stage.params)
    print(counts)
    refresh_diff_page(changed=counts.added > 0)
