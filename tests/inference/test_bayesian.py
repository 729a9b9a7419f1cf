"""Fits of the Bayesian model, and the search for partisans."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from benchmarks.panels import observe_paths, simulate_bayesian
from doxa.inference.gaussian import Gaussian
from doxa.inference.panel import Panel
from doxa.inference.particles import ParticleLikelihood
from doxa.inference.problem import Problem
from doxa.inference.profiles import NOMINAL_THRESHOLD, maximize, trace_profiles

SMALL = {"agents": 30, "partisan_count": 2, "steps": 40, "every": 4, "noise": 0.01}


@pytest.fixture(scope="module")
def case():
    return simulate_bayesian(1, **SMALL)


@pytest.mark.parametrize("replica_count", [4, 9])
def test_the_low_rank_gaussian_matches_dense_algebra(replica_count):
    generator = np.random.default_rng(0)
    paths, observed = generator.normal(size=(replica_count, 6)), generator.normal(size=6)
    gaussian, residual, signal = Gaussian(paths, 0.5), observed - paths.mean(axis=0), np.cov(paths.T) / 0.25
    covariance = np.diag(1 + 0.1 * signal.diagonal()) + signal
    forms, log_determinants = gaussian.compute_terms(observed)
    expected = stats.multivariate_normal.logpdf(residual, cov=covariance)
    assert -0.5 * (forms[0] + log_determinants[0] + 6 * np.log(2 * np.pi)) == pytest.approx(expected)
    assert (gaussian.whiten(residual, 1) ** 2).sum() == pytest.approx(forms[0])
    np.testing.assert_allclose(
        gaussian.smooth(observed, 1) - gaussian.mean, signal @ np.linalg.solve(covariance, residual)
    )
    predicted = gaussian.predict(observed, np.array([0, 0, 0, 1, 1, 1])) - gaussian.mean
    np.testing.assert_allclose(
        predicted, [0, 0, 0, *signal[3:, :3] @ np.linalg.solve(covariance[:3, :3], residual[:3])], atol=1e-12
    )


def test_profiles_of_correlated_parameters_give_marginal_intervals():
    mean, covariance = np.array([0.4, 0.6]), np.array([[4, -5], [-5, 9]]) * 1e-4

    class Quadratic:
        bounds, is_smooth, evaluate = (0, 1), True, stats.multivariate_normal(mean, covariance).logpdf

    optimum = maximize(Quadratic.evaluate, 2, (0, 1), [5], 1e-6)
    estimates = [profile.estimate() for profile in trace_profiles(Quadratic, optimum, 5, NOMINAL_THRESHOLD)]
    np.testing.assert_allclose(estimates, mean[:, None] + np.outer([0.02, 0.03], [0, -1.96, 1.96]), atol=1e-4)


def test_a_fit_recovers_the_model_and_is_ready_to_simulate(case):
    result = doxa.fit(case.panel, case.network, source=case.source, partisans=list(case.partisans), seed=1)
    truth = pd.Series({"learning_rate": case.truth, "partisan_bias": 0.3, "noise": 0.01})
    np.testing.assert_allclose(result.parameters["value"], truth, rtol=0.15)
    assert result.parameters["identified"].all() and result.society.partisans.keys() == case.partisans.keys()
    final = doxa.simulate(result.society, result.source, seed=1)["mean_belief"][0].to_series()
    observed = case.panel[case.panel["time"] == 40].set_index("agent")["opinion"]
    assert (final - observed).abs().mean() < 0.02


def test_trials_with_their_own_tosses_and_known_priors_give_each_group_its_rate():
    network, generator = doxa.Network.barabasi_albert(20, 2, seed=1), np.random.default_rng(1)
    group, options = np.arange(20) % 2, {"partisans": {3: 0.3}, "priors": generator.random((20, 21))}
    society, tosses = (
        doxa.Society(network, np.where(group, 0.4, 0.1), **options),
        generator.random((2, 12)) < 0.6,
    )
    runs = [
        doxa.simulate(society, doxa.Tosses(series), record="paths", times=[1, 2, 7, 12]) for series in tosses
    ]
    panel = pd.concat(
        observe_paths(run, range(12), 0, generator).assign(trial=name)
        for run, name in zip(runs, "ab", strict=True)
    )
    source = {"b": tosses[1], "a": tosses[0]}
    result = doxa.fit(
        panel.sample(frac=0.8, random_state=1), network, source=source, groups=group, bootstrap=0, **options
    )
    np.testing.assert_allclose(result.parameters["value"].iloc[:2], [0.1, 0.4], atol=1e-3)


def test_agents_who_agree_do_not_identify_the_rate():
    case = simulate_bayesian(2, **SMALL | {"partisan_count": 0, "priors": np.ones(21)})
    result = doxa.fit(case.panel, case.network, source=case.source, priors=np.ones(21), seed=1)
    assert result.parameters.loc["learning_rate"].tolist()[1:] == [0, 0.5, False]
    assert "do not identify learning_rate" in str(result)


def test_a_seed_repeats_a_fit_and_omitted_partisans_are_reported(case):
    first = doxa.fit(case.panel, case.network, source=case.source, bootstrap=0)
    second = doxa.fit(
        case.panel[::-1], case.network, source=case.source, bootstrap=0, seed=first.seed, threads=1
    )
    pd.testing.assert_frame_equal(first.parameters, second.parameters)
    assert "the model omits something" in str(first)


def test_the_particle_filter_matches_an_enumeration_of_the_tosses():
    network, grid, noise = doxa.Network.complete(2), np.linspace(0, 1, 21), 0.15
    opinions = np.array([0.6, 0.55, 0.6, 0.7])
    panel = Panel.from_table(
        pd.DataFrame({"agent": 0, "time": range(5), "opinion": [0.5, *opinions]}), network
    )
    problem = Problem(panel, [None], {}, np.zeros(2, int), grid, np.ones(21), 1, 1, noise)
    heads = np.array(list(np.ndindex(2, 2, 2, 2))).cumsum(axis=1)
    beliefs = grid ** heads[..., None] * (1 - grid) ** (np.arange(1, 5) - heads)[..., None]
    densities = stats.norm.pdf(opinions, beliefs @ grid / beliefs.sum(axis=2), noise).prod(axis=1)
    posterior = densities * np.array([1 / 5, 1 / 20, 1 / 30, 1 / 20, 1 / 5])[heads[:, -1]]  # a uniform bias
    result = ParticleLikelihood(problem, 2048).run_filter(np.array([0.2]))
    expected = np.log(posterior.sum() / noise) + 2 * np.log(2 * np.pi)  # time 0 has no error
    assert result.log_likelihood == pytest.approx(expected, abs=0.1)
    assert result.heads.mean() == pytest.approx(posterior @ heads[:, -1] / posterior.sum(), abs=0.1)


def test_unrecorded_tosses_give_the_outlets_bias(case):
    result = doxa.fit(case.panel, case.network, partisans=case.partisans, replicas=64, seed=1)
    assert result.source.bias == pytest.approx(case.source.probabilities.mean(), abs=0.1)


def test_the_search_finds_unobserved_partisans_and_no_others(case):
    result = doxa.find_partisans(case.panel, case.network, source=case.source, bias=0.3, seed=1)
    neighbours = case.network.to_networkx().adj
    assert case.partisans.keys() == {16, 21} and neighbours[21] == neighbours[25]  # indistinguishable
    assert result.agents in ([16, 21], [16, 25]) and result.table["evidence"][16] > 10
    assert result.table.index[result.table["evidence"].abs() < 3].sort_values().tolist() == [21, 25]
    assert len(result.table) == 30 and "does not settle" in str(result)
    assert "not an accusation" in str(result)
    null = simulate_bayesian(1, **SMALL | {"partisan_count": 0})
    assert doxa.find_partisans(null.panel, null.network, source=null.source, bias=0.3, seed=1).agents == []


def test_the_bayesian_model_wins_on_its_own_panel(case):
    options = {"source": case.source, "partisans": case.partisans, "models": ["degroot", "bayesian"]}
    result = doxa.compare_models(case.panel, case.network, seed=1, **options)
    assert result.best == "bayesian" and result.table["rmse"].iloc[0] < 0.02
