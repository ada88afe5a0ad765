import os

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


def scores(*arguments):
    return {name: row["score"] for name, row in command_json("compare", *arguments).items()}


def textbook(x, y):
    return pytest.approx({name: oracle(x, y) for name, oracle in ORACLES.items()}, abs=1e-6)


def test_npz_and_pt_files(pair):
    x, y = pair
    np.savez_compressed("both.npz", x=x, y=y)
    np.savez("one.npz", y)
    torch.save(torch.tensor(x, requires_grad=True), "x.pt")
    torch.save({"step": 3, "states": (torch.tensor(x), torch.tensor(y))}, "layers.pt")
    assert scores("both.npz:x", "one.npz") == textbook(x, y)
    assert scores("x.pt", "layers.pt:states.1") == textbook(x, y)


def test_bad_npz_and_pt_files(pair, here):
    class Code:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    np.savez("both.npz", x=pair[0], y=pair[1])
    np.savez("pickled.npz", np.array([Code()], object))
    torch.save(Code(), "code.pt")
    torch.save([torch.ones(9, 9)] * 2, "two.pt")
    for name in ("both.npz", "two.pt"):
        (here / f"cut-{name}").write_bytes((here / name).read_bytes()[:-99])
    for name, cause in {
        "both.npz": "holds x, y",
        "pickled.npz": "pickled",
        "code.pt": "no code in it is run",
        "two.pt:2": "holds 0, 1",
        "cut-both.npz": "cut short",
        "cut-two.pt": "cut short",
    }.items():
        with pytest.raises(ValueError, match=cause):
            command("compare", name, "y.npy")
    assert not (here / "ran").exists()


def test_huge_rows_are_left_out_and_counted(pair):
    x, y = pair
    x[:8, 0], y[4:12, 0] = 900, 900
    np.savez("huge.npz", x=x, y=y)
    assert scores("huge.npz:x", "huge.npz:y") == textbook(x[12:], y[12:])
    assert command_json("compare", "huge.npz:x", "huge.npz:y")["cka"]["outliers"] == 12
    assert scores("huge.npz:x", "huge.npz:y", "--keep-outliers") == textbook(x, y)
    x[0, 0] = np.inf
    np.save("x.npy", x)
    with pytest.raises(ValueError, match="an infinity"):
        command("compare", "x.npy", "y.npy")


def test_padded_batches_need_their_mask(pair):
    mask = np.arange(10) < np.random.default_rng(0).integers(3, 11, (40, 1))
    x, y = (np.where(mask[..., None], side.reshape(40, 10, -1), np.nan) for side in pair)
    np.savez("states.npz", x=x, y=y, mask=mask.astype(int))
    arguments = ["states.npz:x", "states.npz:y", "--mask", "states.npz:mask"]
    assert scores(*arguments) == textbook(x[mask], y[mask])
    assert command_json("compare", *arguments)["svcca"]["held_out"] > 0.3
    with pytest.raises(ValueError, match="--mask"):
        command("compare", *arguments[:2])


def test_a_huge_width_is_one_line(here):
    np.save("wide.npy", np.ones((2, 100_000), "f2"))
    with pytest.raises(ValueError, match="GB of memory"):
        command("compare", "wide.npy", "wide.npy")
