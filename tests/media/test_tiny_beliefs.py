"""Beliefs far below the smallest float must come back when the evidence turns."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose

from doxa import Coin, Network, Society, Source, Tosses, resume, simulate


@njit(cache=True)
def _steps_in_logs(starts, columns, weights, fixed, log_belief, log_likelihoods):
    for log_likelihood in log_likelihoods:
        observed = log_belief.copy()
        for i in np.flatnonzero(~fixed):
            observed[i] += log_likelihood
            top = observed[i].max()
            observed[i] -= top + np.log(np.exp(observed[i] - top).sum())
        for i in np.flatnonzero(~fixed):
            for k in range(len(log_likelihood)):
                mixed = -np.inf
                for tie in range(starts[i], starts[i + 1]):
                    mixed = np.logaddexp(mixed, weights[tie] + observed[columns[tie], k])
                log_belief[i, k] = mixed
    return log_belief


def in_logs(society, source, steps, seed=1):
    """The allies-only model, computed wholly in logarithms."""
    from scipy import sparse

    ties, degree = society.network.adjacency, society.network.degree
    rate = np.where(degree > 0, society.learning_rate, 0)
    mixing = (
        sparse.diags_array(1 - rate) + sparse.diags_array(rate / np.maximum(degree, 1e-300)) @ ties
    ).tocsr()
    heads = simulate(society, source, steps, seed=seed, record="tosses")["tosses"].values[0]
    with np.errstate(divide="ignore"):
        prior = np.log(simulate(society, source, 0, seed=seed)["belief"].values[0])
        likelihoods = np.log([1 - society.grid, society.grid])[heads]
    return _steps_in_logs(
        mixing.indptr, mixing.indices, np.log(mixing.data), society.is_partisan, prior, likelihoods
    )


def path(agents):
    return Network(np.eye(agents, k=1), direction="undirected")


def crowd_with_a_closed_pair(agents):
    ties = np.random.default_rng(1).uniform(1, 2, (agents, agents)) * (1 - np.eye(agents))
    ties[-2:, :-2] = 0
    return ties


def test_an_outlet_that_changes_after_fifty_thousand_steps_is_followed():
    society, coin = Society(Network.barabasi_albert(6, 2, seed=1)), Coin({0: 0.6, 50_000: 0.3})
    run = simulate(society, coin, 110_000, seed=1, record="log_belief")
    expected = in_logs(society, coin, 110_000)
    assert not run["state_wide"].any()
    assert_allclose(run["log_belief"][0], expected, rtol=1e-9, atol=1e-8)
    assert_allclose(simulate(society, coin, 110_000, seed=1)["belief"][0], np.exp(expected), atol=1e-8)
    assert run["mean_belief"].max() < 0.5


def test_a_million_steps_at_the_threshold():
    divergence = 0.2 * np.log(1.5)
    rate = (1 - np.exp(-divergence)) * 2  # one of an agent's two neighbours is the partisan
    society = Society(Network.complete(3), rate, grid=[0.4, 0.6], partisans={0: 0.4})
    run = simulate(society, Coin(0.6), 1_000_000, seed=1, record="log_belief")
    assert_allclose(run["log_belief"][0], in_logs(society, Coin(0.6), 1_000_000), rtol=0, atol=1e-6)


def test_a_turbulent_society_does_not_freeze():
    rate = (1 - np.exp(0.01 - 0.2 * np.log(1.5))) * 2
    society = Society(Network.complete(3), rate, grid=[0.4, 0.6], partisans={0: 0.4}, priors="uniform")
    run = simulate(society, Coin(0.6), 1_000_000, replicas=100, seed=1)
    assert 0.5 <= (run["belief"].sel(theta=0.6).max("agent") <= 0.05).mean() <= 0.93


@pytest.mark.parametrize(
    "society",
    [
        Society(path(600), 0.02, grid=[0.1, 0.9], partisans={0: 0.1}),
        Society(np.diag([1.0, 0], k=1), grid=[0.1, 0.9], partisans={1: 0.1}),
        Society(crowd_with_a_closed_pair(40), grid=[0.1, 0.9], partisans={1: 0.1}),
    ],
    ids=[
        "hundreds of hops from a partisan",
        "a piece without the partisan",
        "a closed pair in a full matrix",
    ],
)
def test_beliefs_out_of_range_beside_others_are_redone_when_they_matter(society):
    series = Tosses([1] * 800 + [0] * 799)
    assert not simulate(society, series, 800, seed=1)["state_wide"].any()
    run = simulate(society, series, seed=1)
    assert run["state_wide"].all()
    assert_allclose(run["belief"][0], np.exp(in_logs(society, series, 1599)), rtol=1e-9, atol=1e-200)
    assert 0.01 < run["belief"][0, -1, 0] < 0.9
    assert resume(simulate(society, series, 1000, seed=1)).identical(run)


def test_log_beliefs_are_exact_even_where_beliefs_need_not_be():
    society, series = Society(path(600), 0.02, grid=[0.1, 0.9], partisans={0: 0.1}), Tosses([1] * 800)
    run = simulate(society, series, seed=1, record="log_belief")
    assert_allclose(run["log_belief"][0], in_logs(society, series, 800), rtol=1e-10, atol=1e-10)
    assert run["log_belief"][0, -1, 0] < -1500


def test_a_toss_that_rules_out_the_only_visible_bin():
    society, series = Society(Network.complete(3), grid=[0.5, 1.0]), Tosses([1] * 3000 + [0])
    run = simulate(society, series, seed=1)
    assert run["belief"].values[0].tolist() == [[1, 0]] * 3
    assert not run["skipped"].any()


def test_evidence_of_astronomical_strength():
    class Overwhelming(Source):
        def likelihoods(self, grid, steps, replicas, seed):
            return [[1e-200, 1] if step < 10 else [1, 1e-200] for step in steps]

    society = Society(Network.complete(3), grid=[0.4, 0.6], priors=[0.25, 0.75])
    assert_allclose(simulate(society, Overwhelming(), 20)["belief"][0], [[0.25, 0.75]] * 3, rtol=1e-12)


@pytest.mark.parametrize("opponents", [0.1, 0.5, 1.0])
def test_among_opponents_the_default_agrees_with_an_exponent_for_every_belief(opponents):
    society = Society(Network.barabasi_albert(20, 2, opponents=opponents, seed=1), partisans={0: 0.3})
    coin = Coin({0: 0.8, 3000: 0.2, 9000: 0.5})
    usual, exact = (simulate(society, coin, 12_000, replicas=3, seed=1, record=r) for r in ((), "log_belief"))
    assert_allclose(usual["belief"], exact["belief"], rtol=0, atol=1e-9)
