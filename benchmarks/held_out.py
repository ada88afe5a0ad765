"""SVCCA with groups, its held-out score and its interval, beside another version of domainlens.

python benchmarks/held_out.py OTHER/src [--shape ROWS WIDTH] [--json]

`git worktree add OTHER REVISION` gives that folder. Memory is the peak beyond the input's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import Ratios
from similarity import activations

ROWS_PER_GROUP = 100
WORK = f"""
import json, sys, time, numpy as np, psutil, scipy.special, domainlens as dl
x, y = (np.load(f"{{sys.argv[1]}}/{{name}}.npy") for name in "xy")
before, times = psutil.Process().memory_info().rss, []
while sum(times) < 5:
    start = time.perf_counter()
    result = dl.svcca(x, y, groups=np.arange(len(x)) // {ROWS_PER_GROUP})
    found = [result.score, result.held_out, *result.interval]
    times.append(time.perf_counter() - start)
    del result
peak = next(int(l.split()[1]) for l in open("/proc/self/status") if "VmHWM" in l) * 1024
print(json.dumps([min(times), (peak - before) / 1e9, *found]))
"""


def run(source: Path, folder: str) -> list[float]:
    environment = os.environ | {"PYTHONPATH": str(source)}
    output = subprocess.check_output([sys.executable, "-c", WORK, folder], env=environment)
    return json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--shape", type=int, nargs=2, action="append", metavar=("ROWS", "WIDTH"))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    ratios = Ratios(arguments.json)
    for rows, width in arguments.shape or [(20_000, 768), (20_000, 2048)]:
        with tempfile.TemporaryDirectory() as folder:
            for name, side in zip("xy", activations(rows, width), strict=True):
                np.save(f"{folder}/{name}", side)
            sources = Path(__file__).parents[1] / "src", arguments.other
            ours, other = (run(source, folder) for source in sources)
        score, held_out, *interval = np.abs(np.subtract(ours, other))[2:].tolist()
        ratios.add(
            f"held-out svcca {rows}x{width}",
            "other_version",
            other[0] / ours[0],
            **{"ours_s": ours[0], "baseline_s": other[0], "ours_gb": ours[1]},
            **{"baseline_gb": other[1], "score_moved": score, "held_out_moved": held_out},
            interval_moved=max(interval),
        )
    ratios.finish()


if __name__ == "__main__":
    main()
