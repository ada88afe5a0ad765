"""Timing and printing, shared by the benchmarks."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

REPEAT_SECONDS, MOST_REPEATS = 3.0, 15


def best_seconds(work: Callable[[], Any]) -> float:
    """The best of as many runs as fit in a few seconds."""
    time.sleep(0.3)  # lets the last library's worker threads stop spinning
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Ratios:
    """Our speed over each baseline's, shown as it comes."""

    def __init__(self, as_json: bool) -> None:
        self.as_json, self.rows = as_json, list[dict[str, Any]]()

    def add(self, case: str, baseline: str, ratio: float, **details: Any) -> None:
        self.rows.append({"case": case, "baseline": baseline, "ratio": ratio, **details})
        shown = " ".join(
            f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in details.items()
        )
        line = f"{case:34} {baseline:20} {ratio:7.2f}x  {shown}"
        print(line, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def finish(self) -> None:
        if self.as_json:
            print(json.dumps(self.rows, indent=1))
