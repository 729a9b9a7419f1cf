"""Polarisation, against its definitions."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist

import doxa
from doxa import InputError, Network
from doxa.plot.style import create_figure


def measure_opinions(opinions, network):
    return doxa.polarisation(doxa.classic.degroot(network, opinions, steps=0), network=network).squeeze()


def test_each_measure_matches_its_definition(run):
    measures, paths = doxa.polarisation(run, over_time=True), run["path"].values[..., :4]
    a, b, c, d = np.moveaxis(paths, 2, 0)
    bimodality = (stats.skew(paths, axis=2) ** 2 + 1) / stats.kurtosis(paths, axis=2, fisher=False)
    assert_allclose(measures["bimodality"], bimodality)
    assert_allclose(measures["spread"], paths.std(axis=2))
    assert_allclose(measures["group_gap"], abs(a + b - c - d) / 2)
    assert_allclose(measures["ally_disagreement"], (2 * abs(a - b) + abs(c - d)) / 3)
    assert_allclose(measures["opponent_disagreement"], (abs(b - c) + 3 * abs(a - d)) / 4)
    for name, final in doxa.polarisation(run.transpose(), "side").items():
        assert_allclose([final, run[name]], [measures[name][:, -1]] * 2)
        assert doxa.summarise(run).loc[name, "value"] == pytest.approx(final.mean())
    lines = doxa.plot.polarisation_paths(run, ax=create_figure().subplots()).lines
    assert_allclose([line.get_ydata() for line in lines], measures.mean("replica").to_dataarray())


def test_bimodality_has_its_known_values():
    levels, network = (np.arange(2000) + 0.5) / 2000, Network.complete(2000)
    for opinions, expected in (
        (levels, 5 / 9),
        (stats.norm.ppf(levels), 1 / 3),
        (levels > 0.5, 1),
        (levels / 1e3, 0),
    ):
        assert measure_opinions(1.0 * opinions, network)["bimodality"] == pytest.approx(expected, abs=0.003)


def test_a_complete_network_needs_no_edges():
    opinions = np.random.default_rng(0).random(30)
    assert_allclose(
        measure_opinions(opinions, Network.complete(30))["ally_disagreement"], pdist(opinions[:, None]).mean()
    )


@pytest.mark.slow
def test_each_time_and_replica_has_its_own_edges(tmp_path):
    society = doxa.Society(Network.barabasi_albert(12, 2, opponents=0.3, seed=1), partisans={0: 0.3})
    run = doxa.simulate(
        society, doxa.Coin(0.6), 9, replicas=2, seed=1, record=["paths", "polarisation"],
        changes={5: society.remove_agents([3])}, rewiring=doxa.Homophily(2, tolerance=0.05),
    )  # fmt: skip
    measures = doxa.polarisation(run, over_time=True)["ally_disagreement"]
    for replica, time in np.ndindex(2, 10):
        edges = doxa.media.network_of(run, step=max(time - 1, 0), replica=replica).to_pandas()
        edges, path = edges.query("weight > 0 and source != 0"), run["path"][replica, time].to_pandas()
        distances = abs(path[edges["source"]].to_numpy() - path[edges["target"]].to_numpy())
        assert measures[replica, time] == pytest.approx(distances.mean())
    assert_allclose(run["ally_disagreement"], measures[:, -1])
    doxa.animate(run, tmp_path / "run.webp", replica=1, frames=4)


def test_commands_and_studies_measure_it(cli, network, tmp_path):
    fixed = {"network": network, "record": "polarisation", "groups": "side", "steps": 6}
    results = doxa.sweep({"model": "simulate", "replicas": 2, "fixed": fixed}, tmp_path)
    replayed = doxa.replay(tmp_path, replicas=2)
    assert results["group_gap"] == pytest.approx(doxa.polarisation(replayed, "side")["group_gap"].mean())
    arguments = ["two-camps:8,0.9", "--record", "polarisation", "--groups", "camp", "--steps", 6, "--json"]
    assert json.loads(cli("simulate", *arguments).out)["group_gap"]["value"] > 0


def test_missing_paths_and_needless_networks_are_refused(run, network):
    for partial_run in run.drop_vars("path"), run.isel(followed=[0]):
        with pytest.raises(InputError, match="paths of all agents"):
            doxa.polarisation(partial_run, over_time=True)
    with pytest.raises(InputError, match="holds its own"):
        doxa.polarisation(run, network=network)
