import numpy as np
import pandas as pd
import pytest
import torch
from helpers import command, command_json
from oracles import ORACLES, related
from safetensors.torch import save_file

from domainlens.analysis.measuring.activations import store


@pytest.fixture
def pair(here):
    x, y = (side.astype("f4") for side in related())
    np.save("x.npy", x)
    np.save("y.npy", y)
    save_file({"x": torch.tensor(x).bfloat16(), "y": torch.tensor(y)}, "both.safetensors")
    return x, y


def test_every_measure_from_either_format(pair):
    found = command_json("compare", "x.npy", "both.safetensors:y")
    assert {name: row["score"] for name, row in found.items()} == pytest.approx(
        {name: oracle(*pair) for name, oracle in ORACLES.items()}, abs=1e-6
    )
    assert f"{found['svcca']['score']:.4f}" in command("compare", "x.npy", "y.npy")
    assert command_json("compare", "x.npy", "both.safetensors:x")["cka"]["score"] > 0.999


def test_stored_activations_carry_their_rows(pair, here):
    index = pd.DataFrame({"document": np.arange(400) // 5})
    store(here / "a", index, [[pair[0][:150]], [pair[0][150:]]], [0], "float32")
    store(here / "b", index, [[pair[1]]], [0], "float32")
    store(here / "shuffled", index[::-1], [[pair[1][::-1]]], [0], "float32")
    found = command_json("compare", "a", "b")["svcca"]
    assert (
        found["low"] < found["held_out"] < found["score"] == pytest.approx(ORACLES["svcca"](*pair))
    )
    with pytest.raises(ValueError, match="different rows"):
        command("compare", "a", "shuffled/layer_0.npy")
    with pytest.raises(ValueError, match=r"stored layers \[0\]"):
        command("compare", "a", "b", "--layer", 7)


def test_bad_files(pair, here):
    np.save("pickled.npy", np.array([{}], object))
    (here / "cut.npy").write_bytes((here / "x.npy").read_bytes()[:-9])
    for name, cause in {
        "pickled.npy": "pickled",
        "cut.npy": "cut short",
        "both.safetensors": "holds x, y",
        "absent.npy": "does not exist",
    }.items():
        with pytest.raises(ValueError, match=cause):
            command("compare", name, "y.npy")
