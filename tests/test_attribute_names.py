"""Node attributes under any name: they change no number, and survive save, load and resume."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.media import network_of
from doxa.media.recording import OBSERVABLES
from doxa.plot.style import create_figure

LABELS = ["Ann", "Bo", "Cy"]
TRIANGLE = np.ones((3, 3)) - np.eye(3)
UNUSUAL_NAMES = [
    "Age (years)",
    " a\tb ",
    "a/b",
    "a_b",
    "_x",
    "",
    "attribute_belief",
    "nul\0",
    7,
    ("x", 1),
    "Çé",
]


def simulate_triangle(attributes, steps, coin=None, **options):
    network = doxa.Network(TRIANGLE, labels=LABELS, attributes=attributes)
    society = doxa.Society(network, partisans={"Ann": 0.3})
    return doxa.simulate(society, coin or doxa.Coin(0.6), steps, replicas=2, seed=1, **options)


@pytest.fixture(scope="module")
def attributes():
    """A column under each name that a result with every option uses, and under each unusual name."""
    coin = doxa.Coin(0.6, private=True, blind=["Bo"])
    options = {"record": list(OBSERVABLES), "groups": [0, 1, 1], "quiet": "anchored", "stop_early": True}
    full = simulate_triangle(None, 2, coin, **options)
    names = dict.fromkeys([*full.variables, *full.dims, "prior", "zealot", "winner", *UNUSUAL_NAMES])
    return {name: [index, 1, 0] for index, name in enumerate(names)}


@pytest.mark.parametrize("record", [[], ["paths", "average", "dwell"]])
def test_attributes_change_no_number_and_keep_their_names(attributes, tmp_path, record):
    doxa.save(simulate_triangle(attributes, 10, record=record), tmp_path / "run.nc")
    resumed = doxa.resume(doxa.load(tmp_path / "run.nc"), 10)
    expected = simulate_triangle(None, 20, record=record)
    assert list(resumed.data_vars) == list(expected.data_vars)
    for name in expected.variables:
        assert resumed.variables[name].equals(expected.variables[name]), name
    assert doxa.summarise(resumed).equals(doxa.summarise(expected))
    assert network_of(resumed).attributes.to_dict("list") == attributes
    assert resumed["Age (years)"].values.tolist() == attributes["Age (years)"]
    doxa.plot.network_beliefs(resumed, ax=create_figure().subplots())


def test_a_classic_result_is_unaffected_too(attributes):
    without_attributes, with_attributes = (
        doxa.classic.degroot(doxa.Network(TRIANGLE, attributes=columns), steps=3, replicas=2, seed=1)
        for columns in (None, attributes)
    )
    assert doxa.summarise(with_attributes).equals(doxa.summarise(without_attributes))
    with pytest.raises(doxa.InputError, match="every=1"):
        doxa.plot.opinion_paths(with_attributes)


def test_values_keep_their_types(tmp_path):
    table = pd.DataFrame(
        {
            "text": ["a", None, "c\0"],
            "mixed": [1, "two", (3, 4.5)],
            "flag": [True, False, True],
            "number": [1.5, np.nan, 3.0],
            "day": pd.to_datetime(["2020-01-01", None, "2021-05-06"]).as_unit("ns"),
        },
        LABELS,
    )
    doxa.save(simulate_triangle(table, 1), tmp_path / "run.nc")
    pd.testing.assert_frame_equal(network_of(doxa.load(tmp_path / "run.nc")).attributes, table)


def test_the_command_accepts_an_attribute_named_right(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ties.csv").write_text("source,target\nAnn,Bo\nBo,Cy\nCy,Ann\n")
    Path("agents.csv").write_text("id,right,votes\nAnn,1,120\nBo,0,80\nCy,1,95\n")
    result = cli("simulate", "ties.csv", "--attributes", "agents.csv", "--steps", 5)
    assert result.code == 0 and "end up right" not in result.out
