"""Opposite pulls of equal size leave exactly zero, which evidence cannot then grow into certainty."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from doxa import Coin, Network, Society, simulate

LEARNING_RATES = np.linspace(0.01, 0.5, 50)


@pytest.mark.parametrize("replica_count", [1, 16])
def test_a_partisan_and_a_certain_opponent_cancel_at_every_learning_rate(replica_count):
    adjacency = np.array([[0, 1, 1], [1, 0, -1], [1, -1, 0]])
    for learning_rate in LEARNING_RATES:
        society = Society(
            adjacency, learning_rate, grid=[0.3, 0.6], partisans={0: 0.6}, priors=[[0, 1], [0, 1], [1, 0]]
        )
        run = simulate(society, Coin(0.6), 500, replicas=replica_count, seed=1)
        assert not run["belief"].values[:, 2, 1].any(), learning_rate


def simulate_listener(weights, speaker_priors, learning_rate):
    """Return the final belief of agent 0, which starts certain of 0.3 and listens to all the others."""
    adjacency = np.zeros((len(weights) + 1,) * 2)
    adjacency[0, 1:] = weights
    priors = np.zeros((len(adjacency), 21))
    priors[0, 6], priors[1:] = 1, speaker_priors
    society = Society(Network(adjacency, direction="listens"), learning_rate, priors=priors)
    return simulate(society, Coin(0.6), 300, seed=1)["belief"].values[0, 0]


@given(
    numerators=st.lists(st.integers(-999, 999), min_size=2, max_size=40),
    denominator=st.sampled_from([1, 3, 10, 1000, np.pi]),
    learning_rate=st.sampled_from(LEARNING_RATES),
    speaker_prior=st.sampled_from([np.eye(21)[12], np.arange(21.0) * (np.arange(21) > 6)]),
)
def test_equal_speakers_whose_weights_sum_to_zero_cancel(
    numerators, denominator, learning_rate, speaker_prior
):
    weights = np.array([*numerators, -sum(numerators)]) / denominator
    assert np.flatnonzero(simulate_listener(weights, speaker_prior, learning_rate)).tolist() == [6]


@pytest.mark.parametrize("weights", [[0.1, 0.2, -0.3], [2**0.5, np.pi, np.e, -(2**0.5), -np.pi, -np.e]])
def test_partisans_whose_weights_sum_to_zero_cancel(weights):
    for scale in np.random.default_rng(1).uniform(0.1, 10, 20):
        adjacency = np.zeros((len(weights) + 1,) * 2)
        adjacency[0, 1:] = scale * np.array(weights)
        partisans = dict.fromkeys(range(1, len(adjacency)), 0.6)
        society = Society(adjacency, 0.45, grid=[0.3, 0.6], partisans=partisans, priors=[1, 0])
        assert simulate(society, Coin(0.6), 500, seed=1)["belief"][0, 0, 1] == 0


def test_a_slight_imbalance_is_not_rounded_away():
    assert simulate_listener([0.3 + 1e-10, -0.3], np.eye(21)[12], 0.25)[12] > 0.99
