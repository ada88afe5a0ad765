"""Sampling a large JSON-lines file, beside merely decompressing and parsing it.

python benchmarks/reading.py [--gigabytes 2] [--json]
"""

import argparse
import json
import random
import resource
import tempfile
from functools import partial
from pathlib import Path

import msgspec
import pyarrow.json
from isal import igzip
from measuring import Ratios, best_seconds

from domainlens.corpora.overview import sample_path
from domainlens.corpora.settings import Columns


class Review(msgspec.Struct, gc=False):
    text: str = msgspec.field(name="reviewText")


def write_reviews(path: Path, size: float) -> None:
    """Distinct records shaped like the Amazon files'."""
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 8))) for _ in range(5000)]
    texts = [" ".join(draw.choices(words, k=draw.randint(5, 160))) for _ in range(20_000)]
    other = {"overall": 5.0, "verified": True, "reviewTime": "09 1, 2016", "asin": "B0000530HU"}
    other |= {"reviewerID": "R000000", "summary": "Five Stars", "unixReviewTime": 1472688000}
    block = "".join(json.dumps(other | {"reviewText": f"@ {text}"}) + "\n" for text in texts)
    with igzip.open(path, "wb") if path.suffix == ".gz" else path.open("wb") as file:
        for number in range(int(size / len(block)) + 1):
            file.write(block.replace("@", str(number)).encode())


def parse_with_msgspec(path: Path) -> None:
    decoder = msgspec.json.Decoder(Review)
    with igzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        while block := file.read(1 << 20) + file.readline():
            decoder.decode_lines(block)


def parse_with_pyarrow(path: Path) -> None:
    for _ in pyarrow.json.open_json(path):
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    ratios = Ratios(arguments.json)
    for name in ("reviews.jsonl", "reviews.jsonl.gz"):
        with tempfile.TemporaryDirectory() as folder:
            write_reviews(path := Path(folder, name), 1e9 * arguments.gigabytes)
            ours = best_seconds(partial(sample_path, path, Columns(), 30_000, need_domains=False))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            for baseline, parse in {
                "msgspec": parse_with_msgspec,
                "pyarrow": parse_with_pyarrow,
            }.items():
                seconds = best_seconds(partial(parse, path))
                ratios.add(
                    name, baseline, seconds / ours, ours_s=ours, baseline_s=seconds, peak_mb=peak
                )
    ratios.finish()


if __name__ == "__main__":
    main()
