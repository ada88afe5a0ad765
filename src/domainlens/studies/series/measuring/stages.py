"""The tables and DVC metrics of a tracked series."""

from domainlens.analysis.judging.publishing import headline_metrics, publish_results
from domainlens.analysis.judging.tidy import write_table
from domainlens.stages.stage import Stage
from domainlens.studies.series.grid import REPORTS, STATES
from domainlens.studies.series.measuring.tables import measure_series


def series_tables(stage: Stage) -> None:
    params = stage.declared["series"]
    found = measure_series(STATES, stage.settings.scores, params)
    found.save(REPORTS)
    losses = found.losses.fillna({"domain": "all the text"})
    tests = found.losses[["step", "checkpoint", "domain", "loss", "low", "high"]]
    write_table(tests.rename(columns={"loss": "test_loss"}), REPORTS / "test_losses.csv")
    metrics = {
        "held_out": headline_metrics(stage, found.scores.fillna({"domain": ""})),
        "loss": losses.groupby("domain")["loss"].last(),
    }
    publish_results(REPORTS, params, [], found.losses, [], metrics)
