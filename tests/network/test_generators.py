import networkx as nx
import numpy as np
import pytest
from scipy import stats

from doxa import InputError, Network
from doxa.network import open_network

RECIPES = [
    "complete:21",
    "barabasi-albert:50,3",
    "erdos-renyi:50,0.2",
    "small-world:50,4,0.5",
    "small-world:7,6,1",
    "lattice:5,6,periodic=true",
]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("opponents", [0, 0.3, 1])
def test_generated_networks_are_canonical_signed_and_reproducible(recipe, opponents):
    recipe = f"{recipe},opponents={opponents}"
    network = open_network(recipe, seed=4)
    matrix, (ally_count, opponent_count) = network.adjacency, network.count_ties()
    assert matrix.has_canonical_format and matrix.indices.dtype == matrix.indptr.dtype == np.int32
    assert (matrix != matrix.T).nnz == 0 and not matrix.diagonal().any() and set(abs(matrix.data)) == {1}
    assert opponent_count == round(opponents * (ally_count + opponent_count))
    unseeded = open_network(recipe)
    assert (open_network(recipe, seed=unseeded.seed).adjacency != unseeded.adjacency).nnz == 0


def test_a_complete_network_of_one_sign_needs_no_matrix():
    network = Network.complete(1_000_000, opponents=1)
    assert (network.complete_sign, network.signed, network.balance()) == (-1, True, "weak")
    assert network.count_ties() == (0, 499_999_500_000) and network.degree[5] == 999_999
    with pytest.raises(InputError, match="past the limit"):
        network.to_scipy()
    assert [Network(matrix).complete_sign for matrix in (np.full((3, 3), 2), [[0, 1], [2, 0]], [[0]])] == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize(("start", "edges"), [("star", 5 * 95), ("complete", 10 + 5 * 95)])
def test_barabasi_albert_edge_counts(start, edges):
    assert Network.barabasi_albert(100, 5, start=start, seed=1).count_ties() == (edges, 0)


def have_different_degrees(generate_network, generate_graph, agents, draw_count=500):
    """Whether any agent's mean degree, or the spread of degrees, differs at an overall level of 0.001."""
    network_degrees = np.array([generate_network(seed).degree for seed in range(draw_count)])
    graph_degrees = np.array(
        [[graph.degree(agent) for agent in range(agents)] for graph in map(generate_graph, range(draw_count))]
    )
    network_degrees, graph_degrees = (
        np.column_stack([degrees, degrees.var(axis=1)]) for degrees in (network_degrees, graph_degrees)
    )
    varies = network_degrees.std(axis=0) > 0
    return stats.ttest_ind(network_degrees[:, varies], graph_degrees[:, varies]).pvalue.min() < 0.001 / (
        agents + 1
    )


def test_degrees_are_distributed_as_in_networkx():
    def generate_graph(seed):
        return nx.barabasi_albert_graph(20, 3, seed)

    assert not have_different_degrees(
        lambda seed: Network.barabasi_albert(20, 3, seed=seed), generate_graph, 20
    )
    assert have_different_degrees(
        lambda seed: Network.barabasi_albert(20, 3, start="complete", seed=seed), generate_graph, 20
    )
    assert not have_different_degrees(
        lambda seed: Network.erdos_renyi(12, 0.3, seed=seed),
        lambda seed: nx.gnp_random_graph(12, 0.3, seed),
        12,
    )
    assert not have_different_degrees(
        lambda seed: Network.small_world(40, 4, 0.3, seed=seed),
        lambda seed: nx.watts_strogatz_graph(40, 4, 0.3, seed),
        40,
    )


@pytest.mark.parametrize(
    ("shape", "periodic"), [((3, 4), False), ((3, 4), True), ((2, 5), True), ((1, 4), True)]
)
def test_lattices_equal_those_of_networkx(shape, periodic):
    expected = nx.to_numpy_array(nx.grid_2d_graph(*shape, periodic=periodic))
    np.testing.assert_array_equal(Network.lattice(*shape, periodic=periodic).to_numpy(), expected)


@pytest.mark.parametrize(("opponents", "counts"), [(None, (20, 25)), (0.2, (20, 5)), (1, (0, 25))])
def test_two_camps_have_negative_edges_only_between_them(opponents, counts):
    network = Network.two_camps(10, opponents=opponents, seed=1)
    side = 1 - 2 * network.attributes["camp"].to_numpy()
    assert network.count_ties() == counts and (network.to_numpy() * np.outer(side, side) >= 0).all()


def test_triads():
    balances = [Network.triad(name).balance() for name in ("G1", "G2", "G3", "G4")]
    assert balances == ["strong", "unbalanced", "strong", "weak"]
    assert Network.triad("G2").to_numpy().tolist() == [[0, 1, 1], [1, 0, -1], [1, -1, 0]]


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("barabasi:10,2", "Did you mean 'barabasi-albert'"),
        ("barabasi-albert:10", "AGENTS,TIES_EACH"),
        ("barabasi-albert:10,10", "from 1 to 9"),
        ("complete:10,opponents=2", "from 0 to 1"),
        ("small-world:10,3", "must be even"),
        ("erdos-renyi:1e7,0.5", "past the limit"),
    ],
)
def test_bad_recipes(recipe, message):
    with pytest.raises(InputError, match=message):
        open_network(recipe)
