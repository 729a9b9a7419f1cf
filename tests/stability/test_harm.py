"""The placement that maximises turbulence, and the shape of belief that does most harm."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import special, stats

import doxa
from doxa import InputError, Network, Society

GRID = np.linspace(0, 1, 21)


def simulate_one_agent(pull, partisan_belief, grid, steps=600, replica_count=200):
    """Return the mean belief, as (time, replica), in the second half of a run on a complete network."""
    belief, rng, means = np.ones((replica_count, len(grid))), np.random.default_rng(0), []
    for _ in range(steps):
        belief *= np.where(rng.random((replica_count, 1)) < 0.6, grid, 1 - grid)
        belief = (1 - pull) * belief / belief.sum(axis=1, keepdims=True) + pull * partisan_belief
        means.append(belief @ grid)
    return np.array(means[steps // 2 :])


def compute_divergence(bias):
    return special.rel_entr(0.6, bias) + special.rel_entr(0.4, 1 - bias)


@pytest.mark.parametrize("weights", [GRID < 0.01, GRID > 0.84, np.isclose(GRID, 0.3), abs(GRID - 0.6) > 0.17])
def test_the_mean_divergence_does_not_depend_on_the_shape(weights):
    divergences = compute_divergence(simulate_one_agent(0.03, weights / weights.sum(), GRID)).mean(axis=0)
    assert abs(divergences.mean() + np.log(0.97)) < 4 * stats.sem(divergences)


def test_turbulence_peaks_where_the_gamma_law_says():
    grid, ratios = np.array([0.55, 0.6]), np.array([0.08, 0.35, 0.8])
    levels = (np.arange(2000) + 0.5) / 2000
    odds = stats.gamma.ppf(levels[:, None], 1 - ratios, scale=1 / ratios)
    pulls = np.repeat(ratios * compute_divergence(0.55), 300)[:, None]
    means = simulate_one_agent(pulls, np.array([1, 0]), grid, 6000, 900).reshape(-1, 3, 300)
    expected = (odds / (1 + odds)).std(axis=0)
    assert means.std(axis=(0, 2)) / 0.05 == pytest.approx(expected, rel=0.1)
    assert expected.argmax() == 1


@pytest.mark.slow
def test_the_most_turbulent_placement_matches_exhaustive_search(simulate_in_numpy):
    network = Network(nx.lollipop_graph(5, 4))
    society = Society(network, 0.4, grid=[0.4, 0.6])

    def measure(partisans):
        return simulate_in_numpy(network, partisans, 0.4, [0.4, 0.6], 0.4, 60, 1000).std(axis=0).mean()

    found, capturing = (
        doxa.worst_placement(society, 2, objective=name, seed=1) for name in ("turbulence", "capture")
    )
    best = max(map(measure, itertools.combinations(range(9), 2)))
    assert measure(found.agents) > 0.95 * best > 2 * measure(capturing.agents)
    assert found.table.loc["search", "turbulence"] == pytest.approx(0.2 * best, rel=0.15)


@pytest.mark.slow
def test_the_worst_belief_matches_exhaustive_search_near_the_threshold():
    society = Society(Network.complete(11), partisans={0: 0.1, 1: 0.1})  # a pull of 0.25 * 2 / 10
    result = doxa.worst_belief(society, seed=1)
    errors = [abs(simulate_one_agent(0.05, row, GRID, 1000, 50) - 0.6).mean() for row in np.eye(21)]
    assert errors[result.belief.argmax()] > 0.95 * max(errors)
    assert 0.05 / 2 < compute_divergence(result.belief.idxmax()) < 0.05 * 2
    for row, belief in ("search", result.belief.to_numpy()), ("present", np.isclose(GRID, 0.1)):
        _, low, high = result.table.loc[row]
        error = abs(simulate_one_agent(0.05, belief, GRID, 1000) - 0.6).mean()
        assert error == pytest.approx((low + high) / 2, abs=high - low)
    assert doxa.worst_belief(society, objective="doubt", effort=0.3, seed=1).table["doubt"]["search"] > 0.99


@pytest.mark.slow
def test_the_searches_run_in_commands_and_studies(cli, tmp_path):
    arguments = ["--place", 2, "--place-for", "turbulence", "--worst-belief", "error", "--effort", 0.1]
    result = cli("stability", "complete:11", "--partisans", 2, *arguments, "--plot", tmp_path / "a.png")
    assert "with turbulence" in result.out
    assert "worst belief found" in result.out
    fixed = {"network": "complete:11", "effort": 0.1, "partisans": 2}
    study = {"model": "worst_placement", "fixed": fixed, "vary": {"count": [1, 3]}}
    assert doxa.sweep(study, tmp_path / "a")["lambda_p_by_search"].values == pytest.approx([0.3, 0.5])
    results = doxa.sweep({"model": "worst_belief", "fixed": fixed | {"effort": 1}, "seed": 1}, tmp_path / "b")
    assert results["worst_error"] > results["present_error"]


def test_invalid_searches_are_refused():
    with pytest.raises(InputError, match="partisans"):
        doxa.worst_belief(Society(Network.complete(3)))
    with pytest.raises(InputError, match="turbulence"):
        doxa.worst_placement(Network.complete(3), 1, objective="turbulent")
