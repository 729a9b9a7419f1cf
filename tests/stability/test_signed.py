import numpy as np
import pytest

import doxa
from doxa.media import choose_partisans
from doxa.media.stability import capture

COIN = doxa.Coin(0.6)


def analyze_triad(name, **options):
    return doxa.stability(doxa.Society(doxa.Network.triad(name), **options), COIN, seed=1)


def build_mostly_allied_society(learning_rate):
    network = doxa.Network.barabasi_albert(40, 5, opponents=0.05, seed=1)
    partisans = choose_partisans(network, 0.4, count=10, by="degree")
    return doxa.Society(network, learning_rate, grid=[0.4, 0.6], partisans=partisans, priors="uniform")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("rates", [(0.05, 0.2), (0.4, 0.5)])
def test_numerical_rate_equals_the_analytic_one_on_allies(directed, rates):
    rng = np.random.default_rng(1)
    matrix = rng.random((30, 30)) * (rng.random((30, 30)) < 0.3) * (1 - np.eye(30))
    partisans = dict.fromkeys(range(10), 0.4)
    society = doxa.Society(
        matrix if directed else matrix + matrix.T, rng.uniform(*rates, 30), partisans=partisans
    )
    exact, numerical = doxa.stability(society, COIN), doxa.stability(society, COIN, state=0.4, seed=1)
    assert numerical.regime == exact.regime == ("turbulent" if rates[0] < 0.1 else "false_consensus")
    assert numerical.growth_rate == pytest.approx(exact.growth_rate, abs=1e-7)
    assert numerical.growth_error < 1e-7
    assert numerical.lambda_p == exact.lambda_p


@pytest.mark.parametrize("learning_rate", [0.1, 0.45])
def test_numerical_rate_is_that_of_the_reference_step_with_clipping(learning_rate, measure_growth):
    society = build_mostly_allied_society(learning_rate)
    result = doxa.stability(society, COIN, state=0.4, seed=1)
    assert (result.growth_rate > 0) == bool(result.turbulent_agents) == (learning_rate < 0.2)
    assert result.growth_rate == pytest.approx(
        measure_growth(society, 0, [1, 0, 1, 0, 1] * 200, 900).mean(), abs=1e-5
    )


def test_perturbations_pass_between_allies_at_different_biases(measure_growth):
    """0 and 1 are allies at different biases, held apart by opponents who cancel their pull exactly."""
    adjacency = np.array([[0, 1, -1, 0], [1, 0, 0, -1], [0, 0, 0, 0], [0, 0, 0, 0]])
    society = doxa.Society(doxa.Network(adjacency), 0.3, grid=[0.4, 0.6, 0.8], partisans={2: 0.8, 3: 0.6})
    results = [doxa.stability(society, COIN, state={0: 0.6, 1: 0.8}, seed=seed) for seed in range(12)]
    logs = measure_growth(society, [1, 2, 2, 1], np.random.default_rng(1).random(4000) < 0.6, 400)
    rates = [result.growth_rate for result in results]
    assert np.mean(rates) == pytest.approx(logs.mean(), abs=4 * logs.std() / np.sqrt(len(logs)))
    assert np.std(rates) < 3 * np.mean([result.growth_error for result in results]) + 1e-9


@pytest.mark.parametrize(("learning_rate", "captured"), [(0.05, False), (0.45, True)])
def test_the_regime_agrees_with_other_runs_on_both_sides(learning_rate, captured):
    society = build_mostly_allied_society(learning_rate)
    result = doxa.stability(society, COIN, seed=1)
    assert result.regime == ("false_consensus" if captured else "no_stationary_state")
    assert (result.lambda_p, result.critical_learning_rate) == (None, None)
    probability = capture(society, COIN, replicas=64, seed=2).chance
    assert probability.value == 1 if captured else probability.value < 0.3


def test_the_agent_between_two_opponents_is_turbulent():
    for partisans in {}, {2: 0.3}:
        result = analyze_triad("G2", partisans=partisans)
        assert (result.regime, result.turbulent_agents, result.growth_rate) == (
            "no_stationary_state",
            [1],
            None,
        )
        assert "It is unstable" in result.notes[1]
        assert "1 will never settle" in result.sentence


def test_allies_who_oppose_a_partisan_learn_the_truth():
    result = analyze_triad("G3", partisans={1: 0.3})
    assert result.regime == "truth"
    # Each gains mu / 2 on its own row from the partisan, and loses that again in the rescaling.
    assert result.growth_rate == pytest.approx(-0.6 * np.log(0.6 / 0.55) - 0.4 * np.log(0.4 / 0.45), abs=1e-7)


def test_opponents_settle_apart_where_a_run_leaves_them():
    society = doxa.Society(doxa.Network.complete(30, opponents=1), partisans={0: 0.3})
    result = doxa.stability(society, COIN, seed=5)
    assert result.regime == "mixed"
    assert result.growth_rate < 0
    assert result.turbulent_agents == []
    final_beliefs = doxa.simulate(society, COIN, 8000, seed=5)["mean_belief"].values[0, 1:]
    assert result.agents["stationary_bias"].to_numpy() == pytest.approx(final_beliefs, abs=1e-6)


def test_a_state_that_only_unreached_perturbations_would_upset_is_settled():
    network = doxa.Network.barabasi_albert(5, 1, opponents=0.3, seed=74)
    result = doxa.stability(doxa.Society(network), COIN, seed=74)
    assert result.regime == "mixed"
    assert result.agents["stationary_bias"].tolist() == [0.4, 0.4, 0.6, 0.4, 0.4]
    assert "4 will settle on a false bias (0.4) and 1 will learn the truth" in result.sentence


def test_a_consensus_at_the_threshold_is_undecided():
    """Agent 0 opposes partisan 2 weakly, so its net pull is just above 1 - exp(-KL)."""
    adjacency = np.array([[0, 3, -1], [0, 0, 0], [0, 0, 0]])
    learning_rate = 2 * (1 - 1.5**-0.2) + 1e-5
    society = doxa.Society(adjacency, learning_rate, grid=[0.4, 0.6], partisans={1: 0.4, 2: 0.4})
    regimes = {doxa.stability(society, COIN, steps=2000, seed=seed).regime for seed in range(10)}
    assert regimes == {"false_consensus", "undecided"}


def build_random_signed_society(seed):
    rng = np.random.default_rng(seed)
    network = doxa.Network.complete(2)
    while not network.signed:
        opponents, network_seed = rng.choice([0.1, 0.3, 0.5, 0.8]), rng.integers(10**9)
        network = doxa.Network.barabasi_albert(
            rng.integers(4, 13), rng.integers(1, 4), opponents=opponents, seed=network_seed
        )
    grid, bias = ([0.4, 0.6], 0.4) if rng.random() < 0.3 else (21, 0.3)
    partisans = dict.fromkeys(range(rng.integers(0, 3)), bias)
    return doxa.Society(network, rng.choice([0.25, 0.45]), grid=grid, partisans=partisans)


@pytest.mark.slow
def test_agrees_with_a_million_steps_on_198_of_200_small_networks():
    agreement_count = 0
    for seed in range(200):
        society = build_random_signed_society(seed)
        result = doxa.stability(society, COIN, seed=seed)
        times = np.arange(500_000, 1_000_001, 250)
        run = doxa.simulate(society, COIN, 1_000_000, seed=seed, record="snapshots", times=times)
        beliefs = run["snapshot"].values[0][:, ~society.is_partisan]
        if np.ptp(beliefs, axis=0).max() > 0.01:
            agreement_count += result.regime == "no_stationary_state" and bool(result.turbulent_agents)
        else:
            biases = society.grid[beliefs[-1].argmax(axis=1)]
            agreement_count += result.agents["stationary_bias"].tolist() == biases.tolist()
    assert agreement_count >= 198


def test_a_state_that_is_not_stationary():
    path = np.diag([1.0, 1, 1], 1)
    result = doxa.stability(doxa.Society(path + path.T, partisans={0: 0.3}), COIN, state=0.6)
    assert (result.regime, result.turbulent_agents) == ("no_stationary_state", [1])
    assert "not stationary" in result.sentence


def test_an_unseeded_analysis_can_be_repeated():
    society = doxa.Society(doxa.Network.complete(10, opponents=1))
    first = doxa.stability(society, COIN)
    assert doxa.stability(society, COIN, seed=first.seed).agents.equals(first.agents)


@pytest.mark.parametrize(
    ("state", "message"), [(0.33, "has 0.33"), ({1: 0.3}, "2 has none"), ("high", "state")]
)
def test_bad_states(state, message):
    with pytest.raises(doxa.InputError, match=message):
        doxa.stability(doxa.Society(doxa.Network.triad("G2")), COIN, state=state)


@pytest.mark.parametrize(
    "source", [doxa.Coin(0.6, private=True), doxa.Coin({0: 0.6, 9: 0.3}), doxa.Tosses([1, 0])]
)
def test_other_sources_are_refused(source):
    with pytest.raises(doxa.InputError, match="one coin of fixed bias"):
        doxa.stability(doxa.Society(doxa.Network.complete(3)), source)
