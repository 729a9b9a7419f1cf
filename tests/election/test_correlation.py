"""Correlated issues, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from doxa import Electorate, InputError
from doxa.election import Issue
from doxa.election.electorate.correlation import build_joint_prior
from doxa.election.race import Race


def build_electorate(correlation, rate=0.8, positions=(1, 1)):
    """Its one voter cares only for "b", on which there is no news."""
    issues = {"a": Issue(rate=rate), "b": Issue(rate=0.0)}
    return Electorate({"A": positions, "B": [-1, -1]}, issues, [[0.0, 1.0]], correlation=correlation)


def test_the_posterior_of_two_binary_issues_has_a_closed_form():
    joint = build_joint_prior(0.6, ["a", "b"], [Race({-1: 0.5, 1: 0.5}, 1, positions=[-1, 1])] * 2)
    assert_allclose(joint.probabilities, [0.4, 0.1, 0.1, 0.4], atol=1e-9)
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 50))
    means = joint.compute_means([np.column_stack([1 - mean, 1 + mean]) / 2 for mean in (a, b)])
    assert_allclose(means.T, np.array([a + 0.6 * b, b + 0.6 * a]) / (1 + 0.6 * a * b), atol=1e-8)


@pytest.mark.parametrize("correlation", [0.5, -0.5, 1.0])
def test_news_on_one_issue_decides_the_vote_on_another(correlation, is_consistent):
    # A leads on "b" if its signal on "a" exceeds B's. The difference is normal: mean 1.6, variance 2.
    run = build_electorate(correlation).simulate(replicas=4000, steps=1, categories="unaware", seed=1)
    expected = norm.cdf(np.sign(correlation) * 1.6 / np.sqrt(2))
    assert is_consistent(run["share"][0, :, -1, 0].mean(), expected, 4000)


def test_sensitivity_counts_the_effect_through_other_issues():
    table = build_electorate(0.5).sensitivity(replicas=20_000, steps=1, categories="unaware", seed=1)
    z = 1.6 / np.sqrt(2)
    slope, low, high = table.loc["a", "unaware", "A"]
    assert abs(slope - z * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)) < high - low


def test_drawn_positions_have_the_priors_and_the_correlation():
    issues = {"a": Issue([-1, 0, 2], [0.2, 0.5, 0.3]), "free": Issue(), "b": Issue(prior=[0.3, 0.7])}
    candidates = {"A": [None] * 3, "B": [2, 1, None]}
    electorate = Electorate(candidates, issues, [[1.0, 0, 0]], correlation={("b", "a"): -0.5})
    truth = electorate.simulate(replicas=20_000, steps=1, categories="unaware", seed=1)["truth"].values
    assert_allclose(truth[:, 0].mean(axis=0), [0.4, 0, 0.4], atol=0.03)
    assert_allclose(np.corrcoef(truth[:, 0].T)[2, :2], [-0.5, 0], atol=0.03)
    assert (truth[:, 1, 0] == 2).all()
    assert truth[:, 1, 2].mean() == pytest.approx(truth[truth[:, 0, 0] == 2, 0, 2].mean(), abs=0.06)


@pytest.mark.parametrize("correlation", [-0.5, 2, {("liberal", "liberal"): 0.1}, {"health": 0.1}])
def test_invalid_correlations_are_refused(correlation):
    with pytest.raises(InputError, match="correlation"):  # three issues cannot go below -1/3
        Electorate.from_paper(10, correlation=correlation)
