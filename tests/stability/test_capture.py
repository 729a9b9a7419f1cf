import math

import numpy as np
import pytest

import doxa
from doxa.media.stability import capture, capture_many, horizon

COIN = doxa.Coin(0.6)


def build_complete_society(partisans, **options):
    return doxa.Society(doxa.Network.complete(100), partisans=dict.fromkeys(range(partisans), 0.3), **options)


def compute_capture_probability(pull, steps, tolerance):
    """Return the capture probability of one agent with a uniform prior, by enumerating the toss sequences."""
    true_belief, weight = np.array([0.5]), np.array([1.0])
    for _ in range(steps):
        odds = np.concatenate([1.5 * true_belief, true_belief / 1.5]) / np.tile(1 - true_belief, 2)
        true_belief, weight = (1 - pull) * odds / (1 + odds), np.concatenate([0.6 * weight, 0.4 * weight])
    return weight[true_belief <= tolerance].sum()


@pytest.mark.parametrize("reduced", [False, True])
def test_curve_and_typical_time_against_every_sequence_of_tosses(reduced):
    partisans = dict.fromkeys(range(5), 0.4)
    society = doxa.Society(
        doxa.Network.complete(11), 0.4, grid=[0.4, 0.6], partisans=partisans, priors=[1, 1]
    )
    result = capture(society, COIN, 18, replicas=20_000, reduced=reduced, seed=1)
    exact = np.array([compute_capture_probability(0.2, step, 0.05) for step in range(19)])
    assert result.curve["chance"].to_numpy() == pytest.approx(exact, abs=4 * 0.5 / math.sqrt(20_000))
    assert result.typical_time.low <= (exact >= 0.5).argmax() <= result.typical_time.high
    assert result.typical_time.high - result.typical_time.low <= 3


@pytest.mark.parametrize("growth", [-0.03, 0, 0.03])
def test_the_reduced_model_matches_the_network_on_both_sides_of_the_threshold(
    growth, build_two_state_society
):
    lambda_p = doxa.stability(build_two_state_society(30, 0.25), COIN).lambda_p
    society = build_two_state_society(30, -math.expm1(growth - 0.0810930216) / lambda_p)
    full, reduced_result = (capture(society, COIN, reduced=reduced, seed=1) for reduced in (False, True))
    assert reduced_result.chance.value == pytest.approx(full.chance.value, abs=0.03)
    assert (
        math.isinf(full.typical_time.value) == math.isinf(reduced_result.typical_time.value) == (growth > 0)
    )
    if growth <= 0:
        assert reduced_result.typical_time.value == pytest.approx(full.typical_time.value, rel=0.25)
    if growth:
        assert ("No capture lasts" in str(full)) == (growth > 0)


def test_21_bins_on_both_sides_of_the_threshold():
    """Above 69 partisans the belief in the true bin decays at the growth rate, and below it recovers."""
    captured, uncaptured = (
        doxa.simulate(build_complete_society(count), COIN, 20_000, replicas=4, seed=1, record="log_belief")
        for count in (80, 60)
    )
    rate = doxa.stability(build_complete_society(80), COIN).growth_rate
    standard_error = math.sqrt(0.24) * math.log(3.5) / math.sqrt(4 * 20_000)
    assert captured["log_belief"].values[:, -1, 12].mean() / 20_000 == pytest.approx(
        rate, abs=4 * standard_error
    )
    assert uncaptured["log_belief"].values[:, -1, 12].min() > -60


def test_chunks_do_not_change_the_result(build_two_state_society, monkeypatch):
    full = capture(build_two_state_society(30, 0.3), COIN, 100, replicas=50, seed=1)
    monkeypatch.setattr(horizon, "_SNAPSHOT_BYTES", 1e6)
    assert capture(build_two_state_society(30, 0.3), COIN, 100, replicas=50, seed=1).curve.equals(full.curve)


def test_many_societies(build_two_state_society):
    table = capture_many(
        [build_two_state_society(30, 0.05), build_two_state_society(30, 0.49)], COIN, replicas=64, seed=1
    )
    assert table["learning_rate"].tolist() == [0.05, 0.49]
    assert table["high"][0] < 0.2 < 0.9 < table["low"][1]


def test_bad_input():
    with pytest.raises(doxa.InputError, match="needs partisans"):
        capture(build_complete_society(0), COIN)
    with pytest.raises(doxa.InputError, match="Simulate the whole network"):
        capture(doxa.Society(doxa.Network.triad("G2"), partisans={1: 0.3}), COIN, reduced=True)
    with pytest.raises(doxa.InputError, match="tolerance"):
        capture(build_complete_society(5), COIN, tolerance=5)
