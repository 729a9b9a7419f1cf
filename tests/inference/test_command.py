"""`doxa fit`, and the figures of its results."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import doxa
from benchmarks.panels import simulate_bayesian, simulate_classic

NETWORK = "barabasi-albert:20,3,seed=1"


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = simulate_bayesian(1, agents=20, partisan_count=1, steps=30, every=3, noise=0.01)
    case.panel.to_csv("panel.csv", index=False)
    pd.Series(case.source.probabilities.astype(int), name="toss").to_csv("tosses.csv", index=False)
    return case


def test_the_command_gives_the_result_of_the_function(case, cli):
    [partisan] = case.partisans
    arguments = ["--tosses", "tosses.csv", "--partisan", f"{partisan}=0.3", "--seed", 1, "--out", "out.csv"]
    facts = json.loads(cli("fit", "panel.csv", NETWORK, *arguments, "--json").out)
    expected = doxa.fit(case.panel, case.network, source=case.source, partisans=case.partisans, seed=1)
    pd.testing.assert_frame_equal(pd.DataFrame(facts["table"]).set_index("parameter"), expected.parameters)
    np.testing.assert_allclose(pd.read_csv("out.csv")["fitted"], expected.fitted["fitted"])


def test_the_command_searches_and_compares(case, cli):
    arguments = ["fit", "panel.csv", NETWORK, "--seed", 1, "--json", "--plot", "figure.svg"]
    found = json.loads(cli(*arguments, "--tosses", "tosses.csv", "--find-partisans", 2).out)
    assert found["agents"] == list(case.partisans)
    compared = json.loads(cli(*arguments, "--compare", "--model", "Friedkin-Johnsen").out)
    assert {row["model"] for row in compared["table"]} == {"friedkin_johnsen", "no_change"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--find-partisans", 2], "--find-partisans has no effect without --tosses"),
        (["--compare", "--groups", "party"], "not both"),
        (["--model", "degroot", "--model", "altafini"], "add --compare"),
        (["--model", "degroot", "--grid", 5], "--grid has no effect"),
        (["--out", "panel.csv"], "panel.csv"),
        (["--columns", "opinion=guess"], "Unknown column 'guess'"),
    ],
)
def test_invalid_options_exit_with_one_message(case, cli, arguments, message):
    result = cli("fit", "panel.csv", NETWORK, *arguments)
    assert result.code == 2 and message in result.err


def test_figures_show_the_fit():
    case = simulate_classic("degroot", 1, agents=20, steps=4)
    result = doxa.fit(case.panel, case.network, model="degroot")
    rows = result.fitted[result.fitted["agent"] == 3]
    observed, fitted = doxa.plot.fit_paths(result, agents=[3]).lines
    np.testing.assert_array_equal(observed.get_ydata(), case.panel.query("agent == 3")["opinion"])
    np.testing.assert_array_equal(fitted.get_ydata(), rows["fitted"].dropna())
    [interval] = doxa.plot.fit_profile(result).collections[0].get_segments()
    assert interval[:, 0].tolist() == result.parameters.loc["inertia", ["low", "high"]].tolist()
    assert len(doxa.plot.fit_residuals(result).lines[1].get_ydata()) == 80
    plt.close("all")
