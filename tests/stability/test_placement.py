import itertools

import networkx as nx
import numpy as np
import pytest

import doxa
from doxa.media.placement import exposure, smallest_defence, smallest_takeover, worst_placement
from doxa.media.placement.baselines import compute_pagerank

COIN = doxa.Coin(0.6)


def compute_regime(graph, partisans, learning_rate):
    rates = learning_rate if np.isscalar(learning_rate) else {agent: learning_rate[agent] for agent in graph}
    society = doxa.Society(graph, rates, grid=[0.4, 0.6], partisans=dict.fromkeys(partisans, 0.4))
    return doxa.stability(society, COIN).regime


@pytest.mark.parametrize("partisans", [0, 6])
def test_exposure_is_the_exact_gain(partisans, build_two_state_society, solve_dense_lambda_p):
    society = build_two_state_society(partisans, 0.25, agents=40, edges_per_agent=2)
    matrix, existing = society.network.to_numpy(), list(society.partisans)
    before = solve_dense_lambda_p(matrix, existing)
    gains = {i: solve_dense_lambda_p(matrix, [*existing, i]) - before for i in range(40) if i not in existing}
    assert exposure(society, None).table["gain"].to_dict() == pytest.approx(gains, abs=1e-8)
    assert exposure(society, 5).table["gain"].tolist() == pytest.approx(
        sorted(gains.values())[:-6:-1], abs=1e-8
    )


@pytest.mark.slow
def test_search_matches_exhaustive_search_on_100_small_networks():
    persuadable, ratios = np.array(list(itertools.combinations(range(20), 17))), []
    for seed in range(100):
        network = doxa.Network.barabasi_albert(20, 2, seed=seed)
        walk = network.to_numpy() / np.sqrt(np.outer(network.degree, network.degree))
        best = 1 - np.linalg.eigvalsh(walk[persuadable[:, :, None], persuadable[:, None, :]])[:, -1].min()
        ratios.append(worst_placement(network, 3, seed=seed).lambda_p / best)
    assert max(ratios) < 1 + 1e-7
    assert sum(ratio > 1 - 1e-7 for ratio in ratios) >= 94
    assert np.mean(ratios) >= 0.995


def test_the_baseline_rows_match_networkx(solve_dense_lambda_p):
    graph = nx.les_miserables_graph()
    result, matrix, order = worst_placement(graph, 5, seed=1), nx.to_numpy_array(graph), list(graph)
    rank, degree = nx.pagerank(graph, tol=1e-12, max_iter=500), dict(graph.degree(weight="weight"))
    assert compute_pagerank(doxa.Network(graph)) == pytest.approx(list(rank.values()), abs=1e-7)
    sets = {
        name: sorted(by, key=by.get, reverse=True)[:5]
        for name, by in {"PageRank": rank, "degree": degree}.items()
    }
    for name, agents in (sets | {"search": result.agents}).items():
        assert result.table["lambda_p"][name] == pytest.approx(
            solve_dense_lambda_p(matrix, map(order.index, agents))
        )
    assert result.table["lambda_p"].idxmax() == "search"


@pytest.mark.parametrize("rates", [0.25, np.linspace(0.1, 0.4, 14)])
def test_takeover_is_as_small_as_exhaustive_search_finds(rates):
    graph = nx.barabasi_albert_graph(14, 2, seed=4)
    result = smallest_takeover(doxa.Society(graph, rates, grid=[0.4, 0.6]), COIN, bias=0.4, seed=1)
    assert compute_regime(graph, result.agents, rates) == "false_consensus"
    smaller = itertools.combinations(graph, len(result.agents) - 1)
    assert "false_consensus" not in {compute_regime(graph, agents, rates) for agents in smaller}


def test_takeover_of_a_complete_network():
    society = doxa.Society(doxa.Network.complete(100), partisans={0: 0.3})
    assert len(smallest_takeover(society, COIN, effort=0.01, seed=1).agents) == 69


@pytest.mark.parametrize("action", ["remove", "convert", "cut"])
@pytest.mark.parametrize("seed", range(3))
def test_defence_is_as_small_as_exhaustive_search_finds(action, seed):
    graph, partisans = nx.barabasi_albert_graph(12, 3, seed=seed), {0, 2, 5, 7}

    def compute_regime_after(targets):
        changed = graph.copy()
        changed.remove_edges_from(targets if action == "cut" else [])
        changed.remove_nodes_from(targets if action == "remove" else [])
        return compute_regime(changed, partisans - set(targets), 0.33)

    society = doxa.Society(graph, 0.33, grid=[0.4, 0.6], partisans=dict.fromkeys(partisans, 0.4))
    result = smallest_defence(society, COIN, action=action, target_share=0.01, seed=1)
    assert compute_regime_after(result.targets) == result.after.regime != "false_consensus"
    options = (
        [(p, i) for p in partisans for i in graph[p] if i not in partisans] if action == "cut" else partisans
    )
    smaller = itertools.combinations(options, len(result.targets) - 1)
    assert {compute_regime_after(targets) for targets in smaller} == {"false_consensus"}


def test_defence_frees_every_captured_agent_by_default():
    graph = nx.complete_graph(12)
    graph.add_edge("fan", 0)
    society = doxa.Society(graph, 0.4, grid=[0.4, 0.6], partisans=dict.fromkeys(range(6), 0.4))
    defence = smallest_defence(society, COIN, action="cut")
    assert defence.after.counts["false_bias"] == defence.captured_share == 0
    assert "frees 7 of 7 captured agents" in defence.sentence
    assert smallest_defence(society, COIN, action="cut", target_share=0.1).targets == [(0, "fan")]
    assert len(smallest_defence(society, COIN, action="cut", largest_piece=True).after.turbulent_agents) == 6


def test_labels_stay_text_in_a_notebook():
    page = exposure(nx.star_graph(["<b>hub</b>", "a", "b"]))._repr_html_()
    assert "&lt;b&gt;hub" in page
    assert "<b>hub" not in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda build: worst_placement(build(0, 0.25), 100), "from 1 to 99"),
        (lambda build: smallest_takeover(build(0, 0.25), COIN, target_share=50), "target_share"),
        (lambda build: worst_placement(build(0, 0.25), 1, bias=0.3), "no bias 0.3"),
        (lambda build: smallest_takeover(build(0, 0.25), COIN, bias=0.6), "no contest"),
        (lambda build: smallest_takeover(build(1, 0.05), COIN), "learning rate above 0.0779"),
        (lambda build: smallest_defence(build(1, 0.25), COIN), "the regime is turbulent"),
        (lambda build: smallest_defence(build(50, 0.25), COIN, action="cute"), "Did you mean 'cut'"),
        (lambda build: exposure(np.zeros((3, 3))), "no edges"),
    ],
)
def test_bad_input(call, message, build_two_state_society):
    with pytest.raises(doxa.InputError, match=message):
        call(build_two_state_society)


def test_a_takeover_in_batches_spreads_over_a_lattice():
    society = doxa.Society(doxa.Network.lattice(40, 40), 0.4, grid=[0.4, 0.6])
    sizes = smallest_takeover(society, COIN, bias=0.4, effort=0.05, seed=1).table["partisans added"]
    assert sizes["search"] < 0.6 * sizes.drop("search").min()
