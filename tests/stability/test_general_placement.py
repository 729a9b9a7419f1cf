"""Placement, takeover and defence on directed, disconnected and signed networks."""

import itertools

import networkx as nx
import numpy as np
import pytest

import doxa

COIN = doxa.Coin(0.6)
TWO_STATES = [0.4, 0.6]
CRITICAL_PULL = 1 - 1.5**-0.2


def build_society(graph, partisans=(), learning_rate=0.3):
    return doxa.Society(graph, learning_rate, grid=TWO_STATES, partisans=dict.fromkeys(partisans, 0.4))


def count_captured(graph, partisans, learning_rate=0.3):
    """Count the agents who reach only blocks of W with a spectral radius below the threshold."""
    adjacency = nx.to_numpy_array(graph, sorted(graph))
    walk = adjacency / np.maximum(adjacency.sum(axis=1, keepdims=True), 1) + np.diag(~adjacency.any(axis=1))
    persuadable = graph.subgraph(set(graph) - set(partisans))
    count = 0
    for agent in persuadable:
        reached = [agent, *nx.descendants(persuadable, agent)]
        count += (
            learning_rate * (1 - np.linalg.eigvals(walk[np.ix_(reached, reached)]).real.max()) > CRITICAL_PULL
        )
    return count


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("directed", "target_share"), [(True, 0.5), (True, 1), (False, 0.6)])
def test_takeover_is_as_small_as_exhaustive_search_finds(seed, directed, target_share):
    graph = nx.gnp_random_graph(9, 0.22, seed, directed)
    result = doxa.smallest_takeover(build_society(graph), COIN, target_share=target_share, seed=1)
    size = len(result.agents)
    assert result.captured_share == count_captured(graph, result.agents) / (9 - size) >= target_share
    assert f"captures {count_captured(graph, result.agents)} of {9 - size} agents" in result.sentence
    for partisans in itertools.combinations(graph, size - 1):
        assert count_captured(graph, partisans) < target_share * (10 - size)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("action", ["remove", "convert", "cut"])
def test_defence_of_directed_allies_is_as_small_as_exhaustive_search_finds(seed, action):
    graphs = (nx.gnp_random_graph(9, 0.4, 100 * seed + k, directed=True) for k in range(100))
    partisans = {0, 1, 2}
    graph = next(graph for graph in graphs if count_captured(graph, partisans, 0.45))

    def count_after(targets):
        changed = graph.copy()
        if action == "cut":
            changed.remove_edges_from((listener, partisan) for partisan, listener in targets)
        elif action == "remove":
            changed.remove_edges_from(list(graph.in_edges(targets)))
        return count_captured(changed, partisans - set(targets) if action == "convert" else partisans, 0.45)

    result = doxa.smallest_defence(build_society(graph, partisans, 0.45), COIN, action=action, seed=1)
    assert result.captured_before == count_after([]) > 0
    assert count_after(result.targets) == result.after.counts["false_bias"] == 0
    edges = [(partisan, agent) for agent, partisan in graph.in_edges(partisans) if agent not in partisans]
    smaller = itertools.combinations(edges if action == "cut" else partisans, len(result.targets) - 1)
    assert all(count_after(targets) > 0 for targets in smaller)


def test_a_consensus_relayed_to_listeners_has_one_lambda_p_and_a_defence(cli, tmp_path):
    rows = ["source,target", "a,P", "b,P", "a,b", "b,a", *(f"f{k},{'ab'[k % 2]}" for k in range(20))]
    (tmp_path / "relays.csv").write_text("\n".join(rows))
    options = ["--partisan", "P=0.4", "--grid", "0.4,0.6", "--learning-rate", "0.45"]
    output = cli("stability", tmp_path / "relays.csv", *options).out
    assert "the partisans win: all 22" in output
    assert "lambda_p                    0.5 " in output
    assert "removing 1 partisan frees 22 of 22" in output


@pytest.mark.parametrize("seed", range(3))
def test_strongly_connected_allies_get_the_largest_lambda_p(seed, solve_dense_lambda_p):
    graph = nx.gnp_random_graph(14, 0.15, seed, directed=True)
    nx.add_cycle(graph, range(14))
    matrix = nx.to_numpy_array(graph)
    best = max(solve_dense_lambda_p(matrix, pair) for pair in itertools.combinations(range(14), 2))
    assert doxa.worst_placement(graph, 2, seed=1).lambda_p == pytest.approx(best)
    gains = sorted((solve_dense_lambda_p(matrix, [agent]) for agent in range(14)), reverse=True)
    assert doxa.exposure(graph, 3).table["gain"].tolist() == pytest.approx(gains[:3])


def test_direction_and_sign_decide_who_is_exposed():
    """The agents with most edges are one who only listens and one whom everybody opposes."""
    graph = nx.DiGraph([(fan, "star") for fan in range(4)] + [("reader", fan) for fan in range(9)])
    graph.add_edges_from([(fan, "villain") for fan in range(4, 9)], weight=-1)
    assert doxa.exposure(graph, 2, steps=200, seed=1).table.index[0] == "star"
    assert doxa.worst_placement(graph, 1, steps=200, seed=1).agents == ["star"]


def test_placement_takes_any_source_and_bias():
    graph = nx.star_graph(6)
    result = doxa.worst_placement(graph, 1, source=doxa.Coin(0.6, private=True), bias=0.7, steps=200, seed=1)
    assert (result.agents, result.impact.biases, result.lambda_p) == ([0], [0.7], None)
    assert result.society.partisans[0].argmax() == 14


@pytest.mark.slow
def test_a_signed_takeover_and_its_defence_agree_with_numpy(simulate_in_numpy):
    network = doxa.Network.barabasi_albert(40, 4, opponents=0.08, seed=2)
    options = {"steps": 400, "effort": 0.1, "seed": 1}
    takeover = doxa.smallest_takeover(build_society(network, (), 0.45), COIN, target_share=0.8, **options)
    belief = simulate_in_numpy(network, takeover.agents, 0.4, TWO_STATES, 0.45, 64)
    assert takeover.is_reached and takeover.captured_share >= 0.8
    assert takeover.captured_share == pytest.approx((belief >= 0.95).mean(), abs=0.08)

    defence = doxa.smallest_defence(takeover.society, COIN, action="cut", target_share=0.5, **options)
    belief = simulate_in_numpy(defence.society.network, takeover.agents, 0.4, TWO_STATES, 0.45, 64)
    assert sum(defence.society.network.count_ties()) == sum(network.count_ties()) - len(defence.targets)
    assert defence.captured_share == pytest.approx((belief >= 0.95).mean(), abs=0.08)
    assert defence.impact.captured_count <= defence.captured_before / 2


def test_an_unreachable_target_is_explained():
    society = doxa.Society(doxa.Network.complete(6, opponents=1))
    result = doxa.smallest_takeover(society, COIN, steps=200, seed=1)
    assert not result.is_reached and result.captured_share < 0.2
    assert "No set was found that captures 100%: 6 of the agents listen to no ally" in result.notes[0]


def test_the_numbers_for_political_blogs_describe_the_largest_component(data):
    network = doxa.read_network(data / "networks" / "polblogs.gml")
    partisans = doxa.choose_partisans(network, 0.3, count=20, by="degree", where={"value": 1})
    result = doxa.stability(doxa.Society(network, partisans=partisans), COIN)
    graph = network.to_networkx()
    largest = max(nx.strongly_connected_components(graph.subgraph(set(graph) - set(partisans))), key=len)
    indices = network.index_of(list(largest))
    walk = network.to_numpy()[np.ix_(indices, indices)] / network.degree[indices, None]
    assert result.lambda_p == pytest.approx(1 - np.linalg.eigvals(walk).real.max(), abs=1e-8)
    assert f"{len(largest)} of 1,470 agents" in str(result)
    assert result.counts[["unsettled", "torn"]].sum() == len(result.turbulent_agents)
    assert all(f"{count:,} will" in result.sentence for count in result.counts if count)


@pytest.mark.slow
def test_the_headline_for_the_house_counts_every_outcome(data):
    network = doxa.read_network(data / "networks" / "H115.csv")
    society = build_society(network, doxa.choose_partisans(network, 0.4, count=30, seed=1))
    result = doxa.stability(society, COIN, steps=2000, seed=1)
    belief = doxa.simulate(society, COIN, 2000, seed=1)["belief"].values[0, ~society.is_partisan, 0]
    assert 0 <= (belief > 0.99).sum() - result.counts["false_bias"] <= result.counts["unsettled"]
    assert f"{result.counts['false_bias']} will settle on a false bias (0.4)" in result.sentence


PUBLIC_NETWORKS = [
    "out.ucidata-gama", "moreno_sampson_sampson.txt", "Stranke94.net", "polbooks.gexf", "polblogs.gml",
    "H115.csv", "soc-sign-bitcoinalpha.csv", "9_slashdot-small.txt",
]  # fmt: skip


@pytest.mark.slow
def test_placement_beats_the_baselines_on_public_networks(data, simulate_in_numpy):
    ratios = {}
    for name in PUBLIC_NETWORKS:
        network = doxa.read_network(data / "networks" / name)
        count, weights = 10 if len(network) > 50 else 3, abs(network.to_scipy())
        scores = [weights.sum(axis=0), list(nx.pagerank(nx.DiGraph(weights)).values())]
        scores.append(np.random.default_rng(1).random(len(network)))
        sets = [doxa.worst_placement(network, count, steps=400, effort=0.1, seed=1).agents]
        sets += [network.labels[np.argsort(score)[-count:]] for score in scores]
        replica_count = int(np.clip(2e4 / (len(network) + weights.nnz / 10), 2, 64))
        harms = [
            simulate_in_numpy(network, s, 0.3, np.arange(21) / 20, 0.25, replica_count).mean() for s in sets
        ]
        ratios[name] = harms[0] / max(harms[1:])
    assert min(ratios.values()) >= 1, ratios
    assert sum(ratio > 1.05 for ratio in ratios.values()) > len(ratios) / 2, ratios


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC_NETWORKS[:7])
def test_takeover_and_defence_on_public_networks_agree_with_numpy(name, data, simulate_in_numpy):
    network = doxa.read_network(data / "networks" / name)
    options = {"steps": 1000, "effort": 0.05, "seed": 1}
    takeover = doxa.smallest_takeover(build_society(network, (), 0.45), COIN, target_share=0.6, **options)
    results = [takeover] + [
        doxa.smallest_defence(takeover.society, COIN, **options) for _ in takeover.agents[:1]
    ]
    for result in results:
        society = result.society
        belief = simulate_in_numpy(society.network, list(society.partisans), 0.4, TWO_STATES, 0.45, 16, 1000)
        share = (belief >= 0.95).mean()
        if network.signed:
            assert result.captured_share == pytest.approx(share, abs=0.1)
        else:  # near the threshold, finite runs are captured only part of the time on either side
            assert result.captured_share <= (belief >= 0.5).mean() + 0.02
