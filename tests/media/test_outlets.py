"""Several outlets, contrarians and hostile readers, against the plain rule and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doxa
from doxa import Coin, InputError, Network, Outlets, Society, Tosses, resume, simulate
from doxa.media.recording import OBSERVABLES
from tests import reference_model

PARTIES = np.array(["right", "left", "left"] * 4)
BIASES = {"left": 0.3, "unused": 0.5, "right": {0: 0.7, 20: 0.9}}
ISOLATED = Society(Network(np.zeros((3, 3)), attributes={"party": PARTIES[:3]}))


def test_each_group_follows_its_own_outlet(random_society):
    society, outlets = random_society(1), Outlets(BIASES, PARTIES)
    run = simulate(society, outlets, 30, seed=1, record="tosses")
    belief = simulate(society, outlets, 0, seed=1)["belief"].values[0]
    for heads in run["tosses"].sel(outlet=PARTIES).values[0]:
        belief = reference_model.step(
            society, belief, np.where(heads[:, None], society.grid, 1 - society.grid)
        )
    assert_allclose(run["belief"][0], belief, rtol=0, atol=1e-10)


def test_outlets_toss_independently_with_their_biases():
    tosses = simulate(ISOLATED, Outlets(BIASES, "party"), 20_000, seed=1, record="tosses")["tosses"].values[0]
    assert_allclose(tosses.mean(axis=0), [0.3, 0.5, 0.9], atol=0.015)  # over 4 standard errors
    assert_allclose(np.corrcoef(tosses.T), np.eye(3), atol=0.03)


@pytest.mark.parametrize(("truth", "expected"), [(None, [0.9, 0.3, 0.3]), (0.3, [0.3] * 3)])
def test_agents_are_judged_by_their_group_s_truth(truth, expected):
    outlets = Outlets(BIASES, "party", truth=truth)
    run = simulate(ISOLATED, outlets, 6000, seed=1, record=["confidence", "learning"])
    is_right = np.array([truth is None, True, True])
    assert_array_equal(run["true_bias"], expected)
    assert_array_equal(run["confident_steps"][0] > 1000, is_right)
    assert_array_equal(run["right"][0], abs(run["learnt_bias"][0] - expected) < 0.001)
    assert doxa.summarise(run).loc["belief_in_truth", "value"] == pytest.approx(is_right.mean(), abs=1e-3)


def test_outlets_are_saved_and_may_change_on_resume(tmp_path):
    options = {"seed": 1, "record": OBSERVABLES}
    start = simulate(ISOLATED, Outlets(BIASES, "party", truth=0.5, blind=[1]), 25, **options)
    doxa.save(start, tmp_path / "run.nc")
    successor = Outlets({"right": 0.1, "left": 0.3, "unused": 0.5}, "party")
    whole = Outlets(BIASES | {"right": {0: 0.7, 20: 0.9, 25: 0.1}}, "party", truth=0.5, blind=[1])
    continued = resume(doxa.load(tmp_path / "run.nc"), 15, source=successor)
    assert continued.identical(simulate(ISOLATED, whole, 40, **options))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"left": 0.3}, "party"), "'right' has no outlet"),
        ((BIASES, "partie"), "party"),
        (({"left": 3}, "party"), "outlet 'left', bias"),
        (([0.3, 0.7], "party"), "must map each group"),
        ((BIASES, ["left", None, "left"]), "no group"),
    ],
)
def test_invalid_outlets_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(ISOLATED, Outlets(*arguments), 5)


def test_a_contrarian_learns_the_mirrored_bias():
    society = Society(ISOLATED.network, priors=np.ones(21))
    belief = simulate(society, Coin(0.7, contrarians=[1]), 50, seed=1)["belief"].values[0]
    assert_allclose(belief[1], belief[0, ::-1], rtol=1e-10)
    assert not Coin(0.7, contrarians=[1]).is_shared and not Coin(0.7, hostility=0.1).is_shared


def test_hostility_discounts_unexpected_tosses(random_society):
    society, hostility = random_society(2), np.linspace(0, 1, 12)
    tosses = np.random.default_rng(1).random(40) < 0.7
    run = simulate(society, Tosses(tosses, hostility=hostility), 25, seed=1)
    belief = simulate(society, Coin(0.5), 0, seed=1)["belief"].values[0]
    for heads in tosses:
        likelihood = society.grid if heads else 1 - society.grid
        weight = (hostility * np.maximum(1 - 2 * belief @ likelihood, 0))[:, None]
        belief = reference_model.step(society, belief, (1 - weight) * likelihood + weight)
    assert_allclose(resume(run)["belief"][0], belief, rtol=0, atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("hostility", [0.2, 0.9])
def test_hostility_sustains_a_false_belief_at_the_derived_rate(hostility):
    """Near certainty in 0.3, the log-odds of 0.6 drift by the mean log ratio of discounted likelihoods."""
    society, steps = Society(Network.complete(1), grid=[0.3, 0.6], priors=[1, 1e-200]), 1500
    run = simulate(society, Coin(0.6, hostility=hostility), steps, seed=1, record=["log_belief", "tosses"])
    weight, heads = hostility * (1 - 2 * 0.3), int(run["tosses"].sum())
    gain = np.log(((1 - weight) * 0.6 + weight) / ((1 - weight) * 0.3 + weight))
    expected = np.log(1e-200) + heads * gain + (steps - heads) * np.log(0.4 / 0.7)
    assert run["log_belief"][0, 0, 1] == pytest.approx(expected, rel=1e-10)
    assert (expected < np.log(1e-200)) == (hostility == 0.9)
