"""The tuned engine against exact fractions and against the plain rule."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import doxa
from doxa import Coin, Network, Society, Tosses, simulate
from tests import reference_model

AFTER_HEADS = [[1, 0, 0], [193 / 864, 83 / 216, 113 / 288], [0, 236 / 1853, 1617 / 1853]]
THEN_TAILS = [
    [1, 0, 0],
    [316 / 791, 566830 / 1652399, 3765 / 14623],
    [0, 2453576 / 9511217, 7057641 / 9511217],
]


@pytest.fixture
def triangle():
    ties = np.array([[0, 1, -1], [1, 0, 1], [-1, 1, 0]])
    priors = [[1, 0, 0], [0.25, 0.5, 0.25], [0.1, 0.1, 0.8]]
    return Society(ties, 0.25, grid=[0.25, 0.5, 0.75], partisans={0: 0.25}, priors=priors)


@pytest.mark.parametrize(("series", "exact"), [([1], AFTER_HEADS), ([1, 0], THEN_TAILS)])
def test_exact_fractions(triangle, series, exact):
    assert_allclose(simulate(triangle, Tosses(series))["belief"][0], exact, rtol=0, atol=1e-14)


def test_the_plain_rule_gives_the_exact_fractions(triangle):
    belief = reference_model.step(triangle, triangle.priors, triangle.grid)
    assert_allclose(reference_model.step(triangle, belief, 1 - triangle.grid), THEN_TAILS, rtol=0, atol=1e-14)


def check_against_plain_rule(plain_history, society, steps=50, replicas=1):
    expected = plain_history(society, Coin(0.6), steps, replicas=replicas, seed=3)[:, -1]
    run = simulate(society, Coin(0.6), steps, replicas=replicas, seed=3)
    assert_allclose(run["belief"], expected, rtol=0, atol=1e-11)


@given(
    seed=st.integers(0, 10**6),
    agents=st.integers(2, 30),
    bins=st.sampled_from([2, 18, 21, 24]),
    density=st.floats(0, 1),
    opponents=st.sampled_from([0, 0.3, 1]),
    partisans=st.integers(0, 3),
    replicas=st.sampled_from([1, 3, 5, 17]),
)
def test_random_societies(
    plain_history, random_society, seed, agents, bins, density, opponents, partisans, replicas
):
    society = random_society(seed, agents, bins, density, opponents, partisans)
    check_against_plain_rule(plain_history, society, 30, replicas)


@pytest.mark.slow
@pytest.mark.parametrize(("bins", "replicas"), [(3, 9), (4, 9), (7, 2), (11, 2), (201, 2)])
def test_other_grids(plain_history, random_society, bins, replicas):
    society = random_society(bins, bins=bins)
    check_against_plain_rule(plain_history, society, replicas=replicas)
    together, alone = (simulate(society, Coin(0.6), 200, replicas=count, seed=1) for count in (replicas, 1))
    assert_array_equal(together["belief"][0], alone["belief"][0])


def star(leaves):
    return Network(np.pad(np.ones((1, leaves)), ((0, leaves), (1, 0))), direction="undirected")


def dense_weights(agents, density=1.0):
    random, shape = np.random.default_rng(1), (agents, agents)
    return Network(random.normal(size=shape) * (random.random(shape) < density), direction="listens")


@pytest.mark.parametrize(
    "network",
    [
        Network.complete(2),
        Network.complete(300),
        Network.complete(30, opponents=1),
        Network.complete(101, opponents=0.5, seed=1),
        Network.erdos_renyi(90, 0.8, opponents=0.3, seed=1),
        star(700),
        dense_weights(530),
        dense_weights(41, 0.85),
        dense_weights(400, 0.4),
        dense_weights(2100, 0.03),
        Network.barabasi_albert(3000, 3, opponents=0.3, seed=1),
    ],
    ids=[
        "pair", "allies", "opponents", "random signs", "dense", "star", "every pair weighted",
        "nearly every pair", "short stretches", "long stretches", "uncached",
    ],
)  # fmt: skip
def test_networks_whose_sums_are_shared_or_split(plain_history, network):
    rates = np.random.default_rng(2).uniform(0.1, 0.5, len(network))
    partisans = {1: 0.3} if len(network) == 2 else {1: 0.3, 4: 0.3, 9: 0.9}
    check_against_plain_rule(plain_history, Society(network, rates, partisans=partisans), steps=4)


@pytest.mark.slow
def test_a_full_matrix_gives_the_same_bits_in_lanes_and_alone(plain_history):
    society = Society(dense_weights(130), grid=[0.4, 0.6], partisans={1: 0.4})
    check_against_plain_rule(plain_history, society, steps=4, replicas=17)
    together, alone = (simulate(society, Coin(0.6), 200, replicas=count, seed=1) for count in (17, 1))
    assert_array_equal(together["belief"][0], alone["belief"][0])


def test_a_network_large_enough_to_be_reordered(plain_history):
    network = Network.erdos_renyi(100_500, 2e-5, opponents=0.3, seed=1)
    check_against_plain_rule(plain_history, Society(network, grid=[0.4, 0.6], partisans={5: 0.4}), steps=2)


def test_two_thousand_steps(plain_history):
    society = Society(Network.barabasi_albert(40, 3, opponents=0.5, seed=1), partisans={3: 0.3})
    expected = plain_history(society, Coin(0.6), 2000, seed=1)[:, -1]
    assert_allclose(simulate(society, Coin(0.6), 2000, seed=1)["belief"], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("scale", [1e-300, 3.0, 1e300])
def test_only_the_ratios_of_weights_matter(scale):
    ties = Network.barabasi_albert(20, 2, opponents=0.3, seed=1).adjacency
    runs = [simulate(Society(ties * factor), Coin(0.6), 50, seed=1)["belief"] for factor in (1, scale)]
    assert_allclose(*runs, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "network",
    [
        Network.complete(20, opponents=1),
        Network.complete(60, opponents=0.5, seed=1),
        Network.barabasi_albert(50, 3, opponents=1, seed=1),
    ],
    ids=["complete", "dense", "sparse"],
)
@pytest.mark.parametrize("rates_differ", [False, True])
def test_opponents_who_start_alike_stay_tied(network, rates_differ):
    rates = np.linspace(0.1, 0.5, len(network)) if rates_differ else 0.25
    belief = simulate(Society(network, rates, priors=np.arange(1, 22)), Coin(0.6), 600, seed=1)[
        "belief"
    ].values[0]
    assert_array_equal(belief, np.broadcast_to(belief[0], belief.shape))


def test_an_ally_and_an_opponent_of_one_camp_cancel_exactly():
    ties = np.array([[0, 1, -1, 1], [0] * 4, [0] * 4, [0] * 4])
    society = Society(ties, grid=[0.3, 0.6], partisans={1: 0.6, 2: 0.6, 3: 0.3}, priors=[1, 0])
    assert simulate(society, Coin(0.6), 5000, seed=1)["belief"][0, 0, 1] == 0


def test_an_impossible_observation_is_skipped_and_counted():
    society = Society(np.zeros((2, 2)), grid=[0.5, 1.0], priors=[[0, 1], [0.5, 0.5]])
    for replicas in (1, 5):
        run = simulate(society, Tosses([1, 0, 0, 1]), replicas=replicas).isel(replica=-1)
        assert run["belief"].values.tolist() == [[0, 1], [1, 0]]
        assert run["skipped"].values.tolist() == [2, 0]


def test_opponents_driven_to_certainty_never_yield_nan(plain_history):
    society = Society(Network.barabasi_albert(100, 3, opponents=1, seed=1), partisans={0: 0.0, 1: 1.0})
    run = simulate(society, Coin(0.95), 60, replicas=12, seed=1)
    assert run["skipped"].sum() > 0
    assert_allclose(
        run["belief"], plain_history(society, Coin(0.95), 60, replicas=12, seed=1)[:, -1], atol=1e-10
    )


def test_an_agent_who_listens_to_nobody_follows_bayes_rule():
    grid = np.linspace(0, 1, 21)
    posterior = grid**3 * (1 - grid)
    run = simulate(Society(np.zeros((1, 1)), priors=np.ones(21)), Tosses([1, 0, 1, 1]))
    assert_allclose(run["belief"][0, 0], posterior / posterior.sum(), rtol=1e-14)


def test_a_society_of_partisans_never_changes():
    society = Society(Network.complete(2), partisans={0: 0.3, 1: 0.9})
    run = simulate(society, Coin(0.6), 200, record=["dwell", "consensus", "average"])
    assert_array_equal(run["belief"][0], society.partisan_beliefs)
    assert not run["average_belief"].isnull().any()


def test_the_papers_priors_are_bell_curves_with_uniform_centres_and_widths():
    belief = simulate(Society(np.zeros((4000, 4000))), Coin(0.6), 0, seed=1)["belief"].values[0]
    curve, slope, _ = np.polyfit(np.linspace(0, 1, 21), np.log(belief).T, 2)
    for draws in (-slope / (2 * curve), (np.sqrt(-0.5 / curve) - 0.2) / 0.6):
        # The 99.9% point of the Kolmogorov-Smirnov distance.
        assert abs(np.sort(draws) - np.linspace(0, 1, 4000)).max() < 1.95 / np.sqrt(4000)


def test_horstmans_priors_are_uniform_from_a_tenth_to_nine_tenths():
    society = Society(Network.complete(50), grid=[0.4, 0.6], priors="uniform")
    draws = doxa.simulate(society, Coin(0.6), 0, replicas=80, seed=1)["belief"].values[..., 0].ravel()
    assert abs(np.sort(draws) - np.linspace(0.1, 0.9, 4000)).max() < 0.8 * 1.95 / np.sqrt(4000)
