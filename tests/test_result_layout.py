"""Summaries, plots and `resume` select by dimension name, and refuse a result that they would misread."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import doxa
from doxa import plot
from doxa.core.datasets import CLASSIC_MODELS
from doxa.media.recording import OBSERVABLES
from doxa.plot.style import create_figure

NETWORK = doxa.Network(nx.path_graph(4))
RACE = doxa.Race({"A": 0.4, "B": 0.35, "C": 0.25}, rate=1.0)
NEWS = doxa.FakeNews("C", 1.5, decay=4.0, times=[0.5])
GROUPS = ["y", "x", "y", "z"]
OPTIONS = {"steps": 3, "replicas": 4, "seed": 1}  # as many replicas as times and agents, so shapes would fit
MODELS = {
    "network": lambda: doxa.simulate(
        doxa.Society(NETWORK, partisans={0: 0.3}),
        doxa.Coin(0.6),
        record=list(OBSERVABLES),
        groups=GROUPS,
        **OPTIONS,
    ),
    "campaign": lambda: doxa.campaign(RACE, NETWORK, NEWS, groups=GROUPS, reach="y", **OPTIONS),
    "race": lambda: RACE.simulate(NEWS, **OPTIONS),
    "electorate": lambda: doxa.Electorate.from_paper(voters=50).simulate(categories=[1, 3], **OPTIONS),
    "degroot": lambda: doxa.classic.degroot(NETWORK, zealots={0: 1}, every=1, **OPTIONS),
}
PLOTS = {
    "network": [plot.belief_paths, plot.belief_heat_map, plot.dwell_histogram, plot.network_beliefs],
    "campaign": [plot.campaign_paths, plot.campaign_winners],
    "race": [plot.poll_paths],
    "electorate": [plot.electorate_vote],
    "degroot": [plot.opinion_paths],
}


@pytest.fixture(scope="module")
def runs():
    return {model: simulate() for model, simulate in MODELS.items()}


def rearrange_run(run):
    return run.transpose().sortby("time", ascending=False)


def extract_drawn_numbers(draw, run):
    ax = draw(run, ax=create_figure().subplots())
    arrays = [line.get_xydata() for line in ax.lines] + [patch.get_verts() for patch in ax.patches]
    arrays += [values for each in ax.collections if (values := each.get_array()) is not None]
    return np.concatenate([np.ravel(array) for array in arrays])


@pytest.mark.parametrize("model", MODELS)
def test_summaries_and_plots_ignore_the_order_of_dimensions_and_times(runs, model):
    run, rearranged = runs[model], rearrange_run(runs[model])
    pd.testing.assert_frame_equal(doxa.summarise(rearranged), doxa.summarise(run), rtol=1e-12)
    for draw in PLOTS[model]:
        np.testing.assert_allclose(extract_drawn_numbers(draw, rearranged), extract_drawn_numbers(draw, run))


def test_a_rearranged_run_resumes_to_the_same_result(runs):
    rearranged = rearrange_run(runs["network"]).sortby("group").sortby("dwell_length", ascending=False)
    xr.testing.assert_identical(doxa.resume(rearranged, 5), doxa.resume(runs["network"], 5))


@pytest.mark.parametrize(
    ("select", "message"),
    [
        (lambda run: run.drop_vars("state_mantissa"), "'state_mantissa' was removed"),
        (lambda run: run.drop_vars("dwell_count"), "'dwell_count' was removed"),
        (lambda run: run.sel(group=["x"]), "groups were removed"),
    ],
)
def test_resume_refuses_a_run_that_lacks_state(runs, select, message):
    with pytest.raises(doxa.InputError, match=message):
        doxa.resume(select(runs["network"]), 5)


@pytest.mark.parametrize(
    ("model", "select", "message"),
    [
        ("network", lambda run: run.isel(theta=slice(5)), "biases were removed"),
        ("network", lambda run: run.sel(replica=0), "keeps a dimension"),
        ("network", lambda run: run.isel(replica=[]), "dimensions"),
        ("network", lambda run: xr.concat([run, run], "replica", data_vars="all"), "'partisan'"),
        ("network", lambda run: run.drop_attrs(), r'attrs\["model"\] is None'),
        ("network", lambda run: run["belief"], "not a DataArray"),
        ("campaign", lambda run: run.sel(candidate=["A", "B"]), "candidates were removed"),
        ("race", lambda run: run.sel(candidate=["A"]), "candidates were removed"),
    ],
)
def test_a_selection_that_would_be_misread_is_refused(runs, model, select, message):
    with pytest.raises(doxa.InputError, match=message):
        doxa.summarise(select(runs[model]))


def test_the_model_attribute_decides_and_not_a_variables_name(runs):
    run = runs["degroot"]
    assert doxa.summarise(run.assign(partisan=run["zealot"], winner=run["replica"])).equals(
        doxa.summarise(run)
    )
    assert set(CLASSIC_MODELS) == set(doxa.classic.MODELS)
    for draw in (draw for model, draws in PLOTS.items() if model != "degroot" for draw in draws):
        with pytest.raises(doxa.InputError, match="is 'degroot'"):
            draw(run)
