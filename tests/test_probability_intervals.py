"""Intervals stay within a quantity's range, and a simulated probability says how many runs it rests on."""

import json

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import doxa
from doxa.core.intervals import UNIT_INTERVAL
from doxa.core.measures import combine_repeats, measure_known, measure_mean
from doxa.plot.style import create_figure

RACE = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=3.0)
NEWS = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
NETWORK = doxa.Network(nx.path_graph(4))
SOCIETY = doxa.Society(NETWORK, partisans={0: 0.3})
MODELS = {
    "simulate": lambda **options: doxa.simulate(SOCIETY, doxa.Coin(0.6), record="confidence", **options),
    "campaign": lambda **options: doxa.campaign(RACE, NETWORK, NEWS, **options),
    "race": lambda **options: RACE.simulate(NEWS, categories=[1, 3], **options),
    "electorate": lambda **options: doxa.Electorate.from_paper(50).simulate(categories=[1, 3], **options),
}


def test_a_bounded_interval_is_students_clipped_to_the_range():
    values = [1.0, 1.0, 1.0, 0.9, 0.0]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert high > 1
    assert combine_repeats([measure_mean(values, UNIT_INTERVAL)]) == pytest.approx((0.78, low, 1))
    assert combine_repeats([measure_known(value, UNIT_INTERVAL) for value in (0.45, 0.7)]) == pytest.approx(
        (0.575, 0, 1)
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("replicas", [2, 5])
def test_summaries_of_few_replicas_stay_within_0_and_1(model, replicas):
    table = doxa.summarise(MODELS[model](steps=64, replicas=replicas, seed=1))
    assert table.eval("0 <= low <= value <= high <= 1").all()
    assert table.attrs["runs"] == replicas and f"{replicas} runs" in str(table)


def test_one_campaign_gives_wilsons_interval_and_its_run_count():
    run = MODELS["campaign"](steps=8, replicas=1, seed=1)
    winner = run["winner"].item()
    expected = pytest.approx(tuple(stats.binomtest(1, 1).proportion_ci(method="wilson")))
    assert tuple(doxa.summarise(run).loc[f"wins_{winner}", ["low", "high"]]) == expected
    endpoints = run[["win_probability_low", "win_probability_high"]].sel(candidate=winner)
    assert tuple(endpoints.to_dataarray().values) == expected
    assert run["win_probability"].attrs["runs"] == run["flip_probability"].attrs["runs"] == 1
    assert run["flip_probability_high"] - run["flip_probability_low"] > 0.79


@pytest.mark.parametrize(
    ("model", "draw"), [("campaign", doxa.plot.campaign_paths), ("electorate", doxa.plot.electorate_vote)]
)
def test_bands_in_figures_stay_within_0_and_1(model, draw):
    ax = draw(MODELS[model](steps=8, replicas=2, seed=1), ax=create_figure().subplots())
    heights = np.concatenate([band.get_paths()[0].vertices[:, 1] for band in ax.collections])
    assert (heights.min(), heights.max()) == (0, 1)


def test_a_study_with_two_repeats_stays_within_0_and_1(tmp_path, monkeypatch):
    monkeypatch.setattr("doxa.plot.studies.study_overview", lambda results, heat_map: create_figure(0.1, 0.1))
    fixed = {"network": "complete:3", "rate": 3, "steps": 8}
    study = {"model": "campaign", "seed": 1, "replicas": 3, "repeats": 2, "fixed": fixed}
    result = doxa.experiments.run_study(study, tmp_path)
    endpoints = [
        variable.item() for name, variable in result.results.items() if name.endswith(("_low", "_high"))
    ]
    assert (min(endpoints), max(endpoints)) == (0, 1)
    assert "network has no effect" in str(result)


def test_the_electorate_command_gives_intervals_for_wins(cli):
    arguments = ["electorate", "--voters", "50", "--replicas", "1", "--steps", "4", "--seed", "1"]
    assert "100.0% (20.7% to 100.0%)" in cli(*arguments).out
    facts = json.loads(cli(*arguments, "--json").out)["categories"]["informed"]["A"]
    assert facts["win_probability_high"] - facts["win_probability_low"] > 0.79
