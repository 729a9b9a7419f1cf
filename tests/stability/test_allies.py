import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, strategies as st

import doxa
from doxa.media.stability import fixed_points, kl_divergence
from tests import reference_model

COIN = doxa.Coin(0.6)
EVEN_TOSSES = [1, 0, 1, 0, 1]


def build_complete_society(partisans, bias=0.3, **options):
    return doxa.Society(
        doxa.Network.complete(100), partisans=dict.fromkeys(range(partisans), bias), **options
    )


def build_directed_society(*arcs, **options):
    return doxa.Society(doxa.Network(nx.DiGraph(arcs)), **options)


def test_kl_divergence():
    assert kl_divergence(0.6, 0.4) == pytest.approx(0.2 * math.log(1.5), abs=1e-15)
    assert kl_divergence(0.6, [0, 0.6, 1]).tolist() == [math.inf, 0, math.inf]
    assert kl_divergence(1, [0, 0.5, 1]).tolist() == [math.inf, math.log(2), 0]


def test_69_partisans_are_turbulent_and_70_win():
    below, above = (
        doxa.stability(build_complete_society(69), COIN),
        doxa.stability(build_complete_society(70), COIN),
    )
    assert (below.regime, above.regime) == ("turbulent", "false_consensus")
    assert below.lambda_p == 69 / 99
    assert below.growth_rate == pytest.approx(0.192042 + math.log(1 - 0.25 * 69 / 99), abs=1e-6)
    assert below.critical_share == pytest.approx(0.6919, abs=1e-4)
    assert below.approximate_growth_rate == pytest.approx(0.192042 + math.log(1 - 0.25 * 0.69), abs=1e-6)
    assert below.approximation_error == pytest.approx(math.log((1 - 0.25 * 0.69) / (1 - 0.25 * 69 / 99)))
    assert below.turbulent_agents == list(range(69, 100))
    assert above.turbulent_agents == []
    assert set(above.agents["stationary_bias"]) == {0.3}


def test_the_critical_learning_rate_is_where_the_regime_changes(build_two_state_society):
    critical = doxa.stability(build_two_state_society(30, 0.1), COIN).critical_learning_rate
    assert doxa.stability(build_two_state_society(30, critical - 1e-9), COIN).regime == "turbulent"
    assert doxa.stability(build_two_state_society(30, critical + 1e-9), COIN).regime == "false_consensus"


def test_each_component_has_its_own_regime():
    graph = nx.Graph([("a", "false"), ("b", "right"), ("c", "false"), ("c", "right"), ("d", "e")])
    nx.add_path(graph, ["false", "f", "g", "h", "i"])
    graph.add_node("alone")
    result = doxa.stability(doxa.Society(graph, partisans={"false": 0.3, "right": 0.6}), COIN)
    assert result.agents["regime"].to_dict() == {
        "a": "false_consensus",
        "c": "dueling",
        **dict.fromkeys(["b", "d", "e", "alone"], "truth"),
        **dict.fromkeys("fghi", "turbulent"),
    }
    assert result.regime == "mixed"
    assert result.lambda_p == pytest.approx(1 - math.cos(math.pi / 8))
    assert result.growth_rate == pytest.approx(0.192042 + math.log(1 - 0.25 * result.lambda_p), abs=1e-6)
    assert "4 will learn the truth" in result.sentence
    assert "3 agents" in result.notes[0]
    assert result.counts.tolist() == [4, 1, 4, 1, 0]


def test_the_numbers_describe_the_largest_component_or_the_one_named():
    graph = nx.complete_graph(10)
    nx.add_path(graph, [0, "a", "b", "c"])
    society = doxa.Society(graph, partisans=dict.fromkeys(range(5), 0.3))
    largest, named = doxa.stability(society, COIN), doxa.stability(society, COIN, component_of="b")
    assert largest.lambda_p == largest.threshold.lambda_p == pytest.approx(5 / 9)
    assert "5 of 8 agents, including 5" in str(largest)
    assert named.lambda_p == named.threshold.lambda_p == pytest.approx(1 - math.cos(math.pi / 6))
    assert named.growth_rate == pytest.approx(0.192042 + math.log(1 - 0.25 * named.lambda_p), abs=1e-6)
    with pytest.raises(doxa.InputError, match="0 is a partisan"):
        doxa.stability(society, COIN, component_of=0)


@given(st.integers(0, 10**6), st.booleans())
def test_the_numbers_never_contradict_each_other(seed, directed):
    rng = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(10, 0.25, seed, directed)
    graph.add_edge(9, 0)
    society = doxa.Society(graph, rng.uniform(0.1, 0.5), grid=[0.4, 0.6], partisans={0: 0.4, 1: 0.4})
    for agent in range(2, 10):
        result = doxa.stability(society, COIN, component_of=agent)
        row, outcome = result.pieces.loc[result.component], result.agents["outcome"][agent]
        assert result.lambda_p == row["lambda_p"]
        assert (result.threshold is not None) == (outcome in ("false_bias", "unsettled"))
        if result.threshold:
            assert (result.growth_rate < 0) == (result.lambda_p > result.critical_lambda_p)
            assert (result.growth_rate < 0) == (outcome == "false_bias")
    assert all(f"{count} " in result.sentence for count in result.counts if count)


def test_without_partisans_the_truth_is_learnt():
    result = doxa.stability(build_complete_society(0), COIN)
    assert (result.regime, result.lambda_p, result.critical_learning_rate) == ("truth", 0, None)
    assert result.growth_rate == pytest.approx(-kl_divergence(0.6, 0.55))


def test_dueling_partisans_leave_no_growth_rate():
    result = doxa.stability(doxa.Society(doxa.Network.complete(10), partisans={0: 0.3, 1: 0.9}), COIN)
    assert (result.regime, result.lambda_p, result.growth_rate) == ("dueling", 2 / 9, None)


def test_a_truth_off_the_grid_is_the_nearest_bin_in_kl():
    # 0.9 is nearer to 0.999 than to 0.79 on the line, but not in KL divergence.
    result = doxa.stability(build_complete_society(10, 0.999, grid=[0.79, 0.999]), doxa.Coin(0.9))
    kl_advantage = 0.9 * math.log(0.79 / 0.999) + 0.1 * math.log(0.21 / 0.001)
    assert result.truth == 0.79
    assert result.growth_rate == pytest.approx(kl_advantage + math.log(1 - 0.25 * 10 / 99))
    assert (
        doxa.stability(build_complete_society(10, 0.79, grid=[0.79, 0.999]), doxa.Coin(0.9)).regime == "truth"
    )


def test_two_equally_good_bins_never_settle_unless_a_partisan_picks_one():
    assert doxa.stability(build_complete_society(0, grid=[0.4, 0.6]), doxa.Coin(0.5)).regime == "turbulent"
    assert doxa.stability(build_complete_society(1, 0.4, grid=[0.4, 0.6]), doxa.Coin(0.5)).regime == "truth"


def test_only_bins_in_which_someone_believes_are_rivals():
    priors = np.tile([1.0, 1, 0], (100, 1))
    options = {"grid": [0.3, 0.4, 0.6], "priors": priors}
    result = doxa.stability(build_complete_society(50, **options), COIN)
    assert (result.regime, result.threshold.rival_bias) == ("false_consensus", 0.4)
    priors[99, 2] = 1e-200
    result = doxa.stability(build_complete_society(50, **options), COIN)
    assert (result.regime, result.threshold.rival_bias) == ("turbulent", 0.6)
    unopposed = doxa.stability(build_complete_society(1, grid=[0.3, 0.6], priors=[1, 0]), COIN)
    assert (unopposed.regime, unopposed.growth_rate) == ("false_consensus", -math.inf)


@pytest.mark.parametrize(
    ("society", "bias", "regime"),
    [
        (build_complete_society(99, 0.0), 0.6, "turbulent"),
        (build_complete_society(1, 1.0), 1.0, "truth"),
        (build_complete_society(90, learning_rate=0), 0.6, "truth"),
        (build_complete_society(90, partisan_width=0.01), 0.6, "false_consensus"),
        (build_complete_society(90, partisan_width=0.1), 0.6, "no_stationary_state"),
    ],
)
def test_extreme_parameters(society, bias, regime):
    result = doxa.stability(society, doxa.Coin(bias))
    assert result.regime == regime
    assert "nan" not in str(result)


def test_a_directed_component_inherits_from_what_it_reaches():
    clique = [(a, b) for a in "abc" for b in "abc" if a != b]
    arcs = [*clique, ("a", "p"), ("fan", "a"), ("fan", "p"), ("loyal", "p"), ("p", "hermit")]
    arcs += [("pupil", "hermit"), ("torn", "pupil"), ("torn", "loyal")]
    result = doxa.stability(build_directed_society(*arcs, partisans={"p": 0.3}), COIN)
    assert result.agents["regime"].to_dict() == {
        **dict.fromkeys(["a", "b", "c", "fan"], "turbulent"),
        **dict.fromkeys(["hermit", "pupil"], "truth"),
        "loyal": "false_consensus",
        "torn": "dueling",
    }


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("rates", "regime"), [((0.02, 0.2), "turbulent"), ((0.4, 0.5), "false_consensus")])
def test_growth_rate_is_that_of_the_reference_step(directed, rates, regime, measure_growth):
    """On a weighted network with a learning rate per agent and a truth between bins."""
    rng = np.random.default_rng(3)
    matrix = rng.random((12, 12)) * (rng.random((12, 12)) < 0.6) * (1 - np.eye(12))
    society = doxa.Society(
        matrix if directed else matrix + matrix.T,
        rng.uniform(*rates, 12),
        grid=[0.1, 0.4, 0.65, 0.95],
        partisans=dict.fromkeys(range(4), 0.4),
    )
    result = doxa.stability(society, COIN)
    assert result.regime == regime
    measured = measure_growth(society, 1, EVEN_TOSSES * 160, 750).mean()
    assert result.growth_rate == pytest.approx(measured, abs=1e-6)


def test_fixed_points_are_invariant_under_their_toss():
    points = fixed_points(0.25, 0.4, 0.6)
    assert points == {"heads": [pytest.approx(0.75), 1], "tails": [1]}
    pair = doxa.Society(doxa.Network.complete(2), grid=[0.4, 0.6], partisans={0: 0.4})
    belief = np.array([[1, 0], [0.75, 0.25]])
    assert reference_model.step(pair, belief, pair.grid) == pytest.approx(belief)
    assert fixed_points(0.34, 0.4, 0.6)["heads"] == [1]


def test_bad_input():
    with pytest.raises(doxa.InputError, match="Every agent is a partisan"):
        doxa.stability(build_complete_society(100), COIN)
    with pytest.raises(doxa.InputError, match="one coin"):
        doxa.stability(build_complete_society(1), 0.6)
    with pytest.raises(doxa.InputError, match="Society"):
        doxa.stability(doxa.Network.complete(3), COIN)


def test_the_learning_rate_of_partisans_does_not_matter():
    rates = np.linspace(0.1, 0.5, 100)
    with_zero_rates = doxa.stability(
        build_complete_society(10, learning_rate=rates * (np.arange(100) >= 10)), COIN
    )
    assert (
        with_zero_rates.growth_rate
        == doxa.stability(build_complete_society(10, learning_rate=rates), COIN).growth_rate
    )


def test_a_coin_that_never_varies_keeps_beliefs_constant():
    society, coin = doxa.Society(doxa.Network.complete(10), partisans={0: 0.3}), doxa.Coin(1.0)
    assert "do not swing" in doxa.stability(society, coin).notes[0]
    path = doxa.simulate(society, coin, 2000, seed=1, record="paths", agents=1)["path"].values[0, 1900:]
    assert np.ptp(path) < 1e-9 and 0.3 < path.min() < 0.99
