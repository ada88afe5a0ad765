"""Our measures beside the authors' recipe and the peers that are installed.

pip install --no-deps -r benchmarks/requirements.txt
python benchmarks/similarity.py [--json] [--shape ROWS WIDTH] [--layers N]
"""

import argparse
import importlib
import sys
import types
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.linalg
import torch
from measuring import Ratios, best_seconds

import domainlens as dl
from domainlens.similarity import MEASURES

# Peers that need rows x rows memory, or minutes for one Jacobi SVD, run on small input alone.
SMALL_ROWS = 10_000


def activations(rows: int, width: int) -> tuple[Any, Any]:
    """Related, off centre, and with variances that fall off as a layer's do."""
    draw = np.random.default_rng(0)
    shared = draw.standard_normal((rows, width), np.float32)

    def side() -> Any:
        turn = np.linalg.qr(draw.standard_normal((width, width)))[0]
        mixing = (turn / np.sqrt(np.arange(1, width + 1))[:, None]).astype(np.float32)
        return (shared + draw.standard_normal((rows, width), np.float32)) @ mixing + 0.1

    return side(), side()


def recipe(x: Any, y: Any) -> float:
    """A thin SVD of each side, then CCA from the covariance of the two projections."""
    sides = []
    for side in (x, y):
        left, values, _ = np.linalg.svd(side - side.mean(0), full_matrices=False)
        kept = np.searchsorted(np.cumsum(values**2), 0.99 * (values**2).sum()) + 1
        sides.append(left[:, :kept] * values[:kept])
    covariance, split = np.cov(*sides, rowvar=False), sides[0].shape[1]
    parts = (covariance[:split, :split], covariance[split:, split:])
    a, b = (vectors / np.sqrt(values) for values, vectors in map(np.linalg.eigh, parts))
    return float(np.linalg.svd(a.T @ covariance[:split, split:] @ b, compute_uv=False).mean())


def anatome() -> Any:
    """Its similarity module alone: the package imports others that it does not declare."""
    spec = find_spec("anatome")
    if not spec:
        return None
    for name in ("anatome", "uutils", "uutils.torch_uu"):
        sys.modules[name] = types.ModuleType(name)
    sys.modules["anatome"].__path__ = list(spec.submodule_search_locations or ())
    sys.modules["uutils"].__dict__["torch_uu"] = sys.modules["uutils.torch_uu"]
    return importlib.import_module("anatome.similarity")


def scipy_procrustes(x: Any, y: Any) -> float:
    x, y = x - x.mean(0), y - y.mean(0)
    scale = scipy.linalg.orthogonal_procrustes(x, y, check_finite=False)[1]
    return float(scale / np.linalg.norm(x) / np.linalg.norm(y))


def peers(x: Any, y: Any, lab: Any) -> dict[str, dict[str, Callable[[], Any]]]:
    found: dict[str, dict[str, Callable[[], Any]]] = {name: {} for name in MEASURES}
    tensors = torch.from_numpy(x), torch.from_numpy(y)
    found["procrustes"]["scipy"] = partial(scipy_procrustes, x, y)
    if lab:
        for way in ("svd", "qr"):
            found["svcca"][f"anatome_{way}"] = partial(lab.svcca_distance, *tensors, 0.99, way)
            found["cca"][f"anatome_{way}"] = partial(lab.cca, *tensors, way)
            found["pwcca"][f"anatome_{way}"] = partial(lab._pwcca_distance2, *tensors, way)
        found["cka"]["anatome"] = partial(lab.linear_cka_distance, *tensors, True)
        found["procrustes"]["anatome"] = partial(lab.orthogonal_procrustes_distance, *tensors)
    if find_spec("cca_zoo"):
        zoo = importlib.import_module("cca_zoo.linear")
        found["cca"]["cca_zoo"] = partial(zoo.CCA(x.shape[1]).fit, [x, y])
    if len(x) <= SMALL_ROWS and find_spec("repsim"):
        for name in ("svcca", "pwcca"):
            found[name]["repsim"] = partial(
                getattr(importlib.import_module("repsim"), name), [x, y]
            )
    return found


def all_five(x: Any, y: Any) -> list[float]:
    moments = dl.Moments().update(x, y)
    return [measure(moments).score for measure in MEASURES.values()]


def compare(rows: int, width: int, lab: Any, ratios: Ratios) -> None:
    x, y = activations(rows, width)
    shape, joined = f"{rows}x{width}", np.hstack([x, y])
    ours = {name: best_seconds(partial(measure, x, y)) for name, measure in MEASURES.items()}

    def against(case: str, mine: float, baselines: dict[str, float]) -> None:
        for baseline, seconds in baselines.items():
            ratios.add(f"{case} {shape}", baseline, seconds / mine, ours_s=mine, baseline_s=seconds)

    for name, others in peers(x, y, lab).items():
        times = {peer: best_seconds(work) for peer, work in others.items()}
        times |= {"fastest_peer": min(times.values())} if times else {}
        if name == "svcca":
            times["recipe"] = best_seconds(partial(recipe, x, y))
            streamed = best_seconds(lambda: dl.svcca(dl.Moments().update(x, y)))
            against("svcca float64", streamed, {k: times[k] for k in times if "anatome" not in k})
            times["matrix_product"] = best_seconds(lambda: joined.T @ joined)
        against(f"{name} float32", ours[name], times)
    against(
        "all five", best_seconds(partial(all_five, x, y)), {"dearest_alone": max(ours.values())}
    )


def compare_layers(rows: int, width: int, count: int, lab: Any, ratios: Ratios) -> None:
    """A loop costs the same for each pair, so its time is that of one pair times their number."""
    x, y = activations(rows, width)
    others = peers(x, y, lab)
    for name in ("svcca", "cka"):
        ours = best_seconds(partial(dl.layers, [x] * count, [y] * count, name))
        loops = {"our_loop": best_seconds(partial(MEASURES[name], x, y))}
        if others[name]:
            loops["fastest_peer_loop"] = min(map(best_seconds, others[name].values()))
        for baseline, pair_seconds in loops.items():
            case, seconds = f"layers {name} {count}x{rows}x{width}", pair_seconds * count**2
            ratios.add(case, baseline, seconds / ours, ours_s=ours, baseline_s=seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--shape", type=int, nargs=2, action="append", metavar=("ROWS", "WIDTH"))
    parser.add_argument("--layers", type=int, help="time dl.layers instead, on N by N layers")
    arguments = parser.parse_args()
    ratios, lab = Ratios(arguments.json), anatome()
    if not lab:
        print("The fastest peer is missing; see the top of this file.", file=sys.stderr)
    for rows, width in arguments.shape or [(10_000, 192), (100_000, 768)]:
        if arguments.layers:
            compare_layers(rows, width, arguments.layers, lab, ratios)
        else:
            compare(rows, width, lab, ratios)
    ratios.finish()


if __name__ == "__main__":
    main()
