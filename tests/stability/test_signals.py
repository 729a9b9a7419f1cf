"""The instability condition for signals other than a coin."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import doxa
from doxa import CategoricalSignal, GaussianSignal, InputError, Network, Signal, Society
from tests import reference_model

GRID = np.linspace(0, 1, 6)
KINDS = [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]
# Each source, and its KL divergence from the truth 0.6 in closed form.
CASES = {
    "gaussian": (GaussianSignal(0.6, 0.4), lambda bias: (bias - 0.6) ** 2 / 0.32),
    "normal": (Signal(0.6, lambda bias: stats.norm(bias, 0.4)), lambda bias: (bias - 0.6) ** 2 / 0.32),
    "categorical": (
        CategoricalSignal(0.6, KINDS),
        lambda bias: 0.34 * np.log(0.34 / (0.7 - 0.6 * bias)) + 0.46 * np.log(0.46 / (0.1 + 0.6 * bias)),
    ),
    "poisson": (
        Signal(0.6, lambda bias: stats.poisson(1 + 5 * bias)),
        lambda bias: 4 * np.log(4 / (1 + 5 * bias)) + 5 * bias - 3,
    ),
    "cauchy": (
        Signal(0.6, lambda bias: stats.cauchy(bias, 0.2)),
        lambda bias: np.log1p((bias - 0.6) ** 2 / 0.16),
    ),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def test_divergences_match_closed_forms_and_the_drawn_signals(case):
    source, divergence = case
    assert_allclose(source.compute_divergences(GRID), divergence(GRID), atol=1e-9)
    logs = np.log(source.likelihoods(GRID, range(5000), range(4), 1)).reshape(-1, 6)
    evidence = logs[:, [3]] - logs
    assert (abs(evidence.mean(axis=0) - divergence(GRID)) <= 4 * stats.sem(evidence) + 1e-12).all()


def test_a_signal_depends_only_on_its_seed_replica_and_step(case):
    whole = case[0].likelihoods(GRID, range(9), range(4), 1)
    assert np.array_equal(case[0].likelihoods(GRID, range(5, 9), range(2, 4), 1), whole[2:, 5:])


def test_the_growth_rate_matches_the_formula_and_the_numerical_route(case):
    source, divergence = case
    society = Society(Network.complete(11), grid=GRID, partisans=dict.fromkeys(range(4), 0.4))
    expected = divergence(0.4) + np.log(1 - 0.25 * 0.4)
    assert doxa.stability(society, source).growth_rate == pytest.approx(expected, abs=1e-9)
    numerical = doxa.stability(society, source, state=0.4, seed=1)
    assert numerical.growth_rate == pytest.approx(expected, abs=1e-6 + 4 * numerical.growth_error)


@pytest.mark.parametrize(("noise", "regime"), [(0.35, "turbulent"), (0.6, "false_consensus")])
def test_the_plain_rule_shows_the_predicted_regime(noise, regime):
    society = Society(Network.complete(11), grid=GRID, partisans=dict.fromkeys(range(4), 0.4))
    assert doxa.stability(society, GaussianSignal(0.6, noise)).regime == regime  # the threshold is 0.436
    belief, doubts = np.where(society.is_partisan[:, None], GRID == 0.4, 1 / 6), []
    for reading in np.random.default_rng(0).normal(0.6, noise, 1500):
        belief = reference_model.step(society, belief, np.exp(-(((reading - GRID) / noise) ** 2) / 2))
        doubts.append(1 - belief[-1, 2])
    assert max(doubts[1000:]) > 0.5 if regime == "turbulent" else max(doubts[1000:]) < 1e-6


def test_two_kinds_of_story_are_a_coin():
    society = Society(Network.barabasi_albert(30, 2, seed=1), 0.5, partisans={0: 0.45, 1: 0.45})
    sources = CategoricalSignal(0.6, [[1, 0], [0, 1]]), doxa.Coin(0.6)
    assert_allclose(*(doxa.stability(society, source).growth_rate for source in sources))
    first, second = (
        doxa.smallest_takeover(society, source, effort=0.01, seed=1).agents for source in sources
    )
    assert first == second


@pytest.mark.slow
def test_the_engine_follows_the_signal_and_resumes():
    society = Society(Network.complete(11), grid=GRID, priors=np.ones(6), partisans={0: 0.4})
    source = GaussianSignal(0.6, 0.5)
    belief = np.where(society.is_partisan[:, None], GRID == 0.4, 1 / 6)
    for likelihood in source.likelihoods(GRID, range(60), range(1), 1)[0]:
        belief = reference_model.step(society, belief, likelihood)
    run = doxa.resume(doxa.simulate(society, source, 25, seed=1), 35, source=source)
    assert_allclose(run["belief"][0], belief, rtol=1e-10)


@pytest.mark.slow
def test_a_truth_off_the_grid_is_the_bin_that_agents_learn():
    source = GaussianSignal(0.95, 0.1)  # for a coin, that would be 0.8
    run = doxa.simulate(Society(Network.complete(11), grid=GRID), source, 60, seed=1, record="confidence")
    assert doxa.summarise(run).loc[["belief_in_truth", "confident_share"], "value"].min() > 0.8


def test_the_command_takes_both_signals(cli):
    arguments = [
        "stability",
        "complete:11",
        "--partisans",
        "4=0.4",
        "--exposed",
        0,
        "--defend",
        "none",
        "--json",
    ]
    for name, *option in (
        ("gaussian", "--noise", 0.4),
        ("categorical", "--story-probabilities", ".7,.2,.1:.1,.2,.7"),
    ):
        facts = json.loads(cli(*arguments, *option).out)
        assert facts["growth_rate"] == pytest.approx(CASES[name][1](0.4) + np.log(0.9))
    assert "not both" in cli("simulate", "complete:3", "--noise", 1, "--private", "agent").err


@pytest.mark.parametrize(
    "build",
    [
        lambda: GaussianSignal(0.6, 0),
        lambda: CategoricalSignal(0.6, [[0.5, 0.2], [0.5, 0.5]]),
        lambda: CategoricalSignal(0.6, [0.5, 0.5]),
        lambda: Signal(0.6, stats.norm(0.6)),
        lambda: Signal(0.6, lambda bias: stats.norm(0, bias)).compute_divergences(GRID),
    ],
)
def test_invalid_signals_are_refused(build):
    with pytest.raises(InputError):
        build()
