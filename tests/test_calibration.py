"""How often the rules err, and how often they find what they call detectable.

With DOMAINLENS_DRAWS=100 and `pytest -s`, this prints the figures of docs/verdicts.md.
"""

import os

import numpy as np
import pandas as pd
import pytest
import simulations as simulated

DRAWS = int(os.environ.get("DOMAINLENS_DRAWS", "20"))
# These say that a difference is small, which data without any effect can decide.
NO_DIFFERENCE = ["D6", "S3", "S9"]


def table(draws, key):
    return pd.DataFrame({name: claim[key] for name, claim in draw.items()} for draw in draws)


def sampling_error(share, draws):
    return 3 * np.sqrt(share * (1 - share) / draws)


@pytest.fixture(scope="module")
def without_effect():
    draws = []
    for draw in map(np.random.default_rng, range(DRAWS)):
        domains = simulated.judge_domains(simulated.domain_tables(draw, {}))
        scores = simulated.structure_scores(draw, lambda t: 0 * t.epoch)
        draws.append(domains | simulated.judge_structure(draw, scores))
    return draws


def test_no_effect_seldom_gets_a_verdict(without_effect):
    firm = (table(without_effect, "verdict") != "inconclusive").drop(columns=NO_DIFFERENCE).mean()
    print("\nFirm verdicts without an effect", firm.to_dict())
    assert firm.max() <= 0.05 + sampling_error(0.05, DRAWS)
    assert firm.mean() <= 0.05


def test_an_effect_of_the_detectable_size_is_found_four_times_in_five(without_effect):
    sizes = table(without_effect, "detectable").astype(float).mean().to_dict()
    draws = []
    for draw in map(np.random.default_rng, range(DRAWS, 2 * DRAWS)):
        found = simulated.judge_domains(simulated.domain_tables(draw, sizes))
        for name, unit in simulated.UNIT_EFFECTS.items():
            scores = simulated.structure_scores(draw, lambda t, n=name, u=unit: sizes[n] * u(t))
            found |= simulated.judge_structure(draw, scores, only=name)
        draws.append(found)
    power = (table(draws, "verdict") == "supported").drop(columns="D6").mean()
    print("\nSupported at the detectable size", power.to_dict())
    assert power.mean() == pytest.approx(0.8, abs=0.08 + sampling_error(0.8, DRAWS * len(power)))
    assert power.min() >= 0.7 - sampling_error(0.7, DRAWS)
