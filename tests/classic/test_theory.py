"""Each model against its known exact results, and against a plain NumPy step."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from doxa import Network, classic

RNG = np.random.default_rng(7)
AGENTS = 12
WEIGHTS = RNG.uniform(0.2, 3, (AGENTS, AGENTS)) * (RNG.random((AGENTS, AGENTS)) < 0.5)
ALLIES = Network(WEIGHTS)
SIGNED = Network(WEIGHTS * RNG.choice([-1, 1], WEIGHTS.shape))
START = RNG.random(AGENTS)


def compute_mixing_matrix(network):
    matrix = network.to_numpy()
    return matrix / abs(matrix).sum(axis=1, keepdims=True)


def compute_influence(network):
    """Return the stationary distribution of the random walk along the edges."""
    values, vectors = np.linalg.eig(compute_mixing_matrix(network).T)
    vector = vectors[:, values.real.argmax()].real
    return vector / vector.sum()


def get_opinions(run):
    return run["opinion"].to_numpy()


def assert_mean(samples, expected):
    """Within four standard errors: a correct model fails one time in 15,000."""
    assert (abs(samples.mean(axis=0) - expected) <= 4 * stats.sem(samples, axis=0) + 1e-12).all()


def test_degroot_agrees_on_the_influence_weighted_mean():
    np.testing.assert_allclose(
        get_opinions(classic.degroot(ALLIES, START, steps=200)), compute_influence(ALLIES) @ START
    )


def test_degroot_between_two_zealots_is_a_straight_line():
    run = classic.degroot(Network.lattice(1, 5), zealots={0: 0, 4: 1}, inertia=0.5, steps=400, seed=1)
    np.testing.assert_allclose(get_opinions(run)[0], [0, 0.25, 0.5, 0.75, 1])


@pytest.mark.parametrize(
    "network", [ALLIES, SIGNED, Network.complete(AGENTS), Network.complete(AGENTS, opponents=1)]
)
def test_friedkin_johnsen_ends_at_its_stationary_state(network):
    stubbornness = np.linspace(0.1, 1, AGENTS)
    expected = np.linalg.solve(
        np.eye(AGENTS) - (1 - stubbornness)[:, None] * compute_mixing_matrix(network), stubbornness * START
    )
    run = classic.friedkin_johnsen(network, START, stubbornness=stubbornness, steps=301, replicas=3)
    np.testing.assert_allclose(get_opinions(run), [expected] * 3, atol=1e-13)


def test_altafini_polarises_if_balanced_and_decays_otherwise():
    network = Network.two_camps(AGENTS, 0.7, seed=1)
    side = 1 - 2 * network.attributes["camp"].to_numpy()
    level = (side * START) @ network.degree / network.degree.sum()
    np.testing.assert_allclose(get_opinions(classic.altafini(network, START, steps=200))[0], side * level)
    assert (
        abs(get_opinions(classic.altafini(Network.triad("G2"), [1, 0.5, 0], inertia=0.5, steps=200))).max()
        < 1e-20
    )


@pytest.mark.parametrize("network", [ALLIES, Network.complete(AGENTS)])
@pytest.mark.parametrize("start", [START, np.arange(AGENTS) / 10])
def test_hegselmann_krause_equals_a_plain_step(network, start):
    matrix, bounds = network.to_numpy(), np.resize([0.1, 0.2, 0.3], AGENTS)
    matrix += np.diag(matrix.sum(axis=1) / (matrix > 0).sum(axis=1))
    run = classic.hegselmann_krause(
        network, start, confidence=bounds, zealots={3: start[3]}, steps=6, every=1
    )
    path = run["path"][0].to_numpy()
    for before, after in pairwise(path):
        weights = matrix * (abs(before - before[:, None]) <= bounds[:, None])
        expected = np.where(np.arange(AGENTS) == 3, before, weights @ before / weights.sum(axis=1))
        np.testing.assert_allclose(after, expected, atol=1e-14)


@pytest.mark.parametrize("confidence", [0.3, 0.2, 0.1])
def test_hegselmann_krause_converges_to_separated_clusters(confidence):
    expected = np.random.default_rng(1).random(200)
    run = classic.hegselmann_krause(Network.complete(200), expected, confidence=confidence, steps=10**9)
    for _ in range(100):
        weights = abs(expected - expected[:, None]) <= confidence
        expected = weights @ expected / weights.sum(axis=1)
    np.testing.assert_allclose(get_opinions(run)[0], expected)
    assert (np.diff(np.unique(get_opinions(run))) > confidence).all()


def test_deffuant_weisbuch_keeps_the_mean_and_loses_variance_at_the_known_rate():
    run = classic.deffuant_weisbuch(
        Network.complete(AGENTS), START, confidence=1, rate=0.3, steps=2, replicas=4000, seed=1
    )
    np.testing.assert_allclose(get_opinions(run).mean(axis=1), START.mean())
    assert_mean(
        get_opinions(run).var(axis=1), START.var() * (1 - 4 * 0.3 * 0.7 / (AGENTS - 1)) ** (2 * AGENTS)
    )


def test_deffuant_weisbuch_moves_only_listeners_within_the_bound():
    chain = Network([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    run = classic.deffuant_weisbuch(chain, [0.1, 0.8, 0.9], confidence=0.2, steps=100, seed=1)
    np.testing.assert_allclose(get_opinions(run)[0], [0.1, 0.9, 0.9])


@pytest.mark.parametrize(
    "network", [ALLIES, Network.barabasi_albert(AGENTS, 1, seed=1), Network.complete(AGENTS)]
)
def test_voter_fixation_probability_is_the_initial_influence(network):
    start = np.arange(AGENTS) < 3
    run = classic.voter(network, start, steps=10**9, replicas=10_000, seed=2)
    assert (get_opinions(run).std(axis=1) == 0).all()
    assert_mean(get_opinions(run)[:, 0], compute_influence(network) @ start)


def test_voter_consensus_time_on_a_complete_network():
    n, k = AGENTS, 4
    expected = (
        (n - 1) / n * (sum((n - k) / (n - j) for j in range(1, k + 1)) + sum(k / j for j in range(k + 1, n)))
    )
    run = classic.voter(Network.complete(n), np.arange(n) < k, steps=10**9, replicas=20_000, seed=3)
    assert_mean(run["consensus_time"].to_numpy(), expected)


@pytest.mark.parametrize("network", [ALLIES, SIGNED])
def test_voters_between_zealots_average_to_the_harmonic_solution(network):
    transitions = compute_mixing_matrix(network)
    spins = np.linalg.solve(np.eye(AGENTS - 2) - transitions[2:, 2:], transitions[2:, :2] @ [-1, 1])
    run = classic.voter(network, zealots={0: 0, 1: 1}, steps=100, replicas=5000, seed=4)
    assert_mean(get_opinions(run), np.r_[0, 1, (1 + spins) / 2])
    assert run["consensus_time"].isnull().all()
