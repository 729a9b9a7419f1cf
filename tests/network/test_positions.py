"""The layout separates planted communities, and keeps agents apart."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from doxa import Network
from doxa.network import compute_positions


def measure_purity(xy, groups):
    """Return the share of agents whose nearest agent in the drawing is of their own group."""
    return np.mean(groups[KDTree(xy).query(xy, [2])[1][:, 0]] == groups)


@pytest.mark.parametrize("block_size", [40, 200])  # pairwise repulsion, and the mesh
def test_planted_blocks_are_separated(block_size):
    graph = nx.planted_partition_graph(5, block_size, 10 / block_size, 0.4 / block_size, seed=1)
    assert measure_purity(compute_positions(graph), np.arange(len(graph)) // block_size) > 0.95


def test_camps_that_differ_only_by_sign_are_separated():
    network = Network.two_camps(400, 0.03, seed=1)
    camps = network.attributes["camp"].to_numpy()
    assert measure_purity(compute_positions(network), camps) > 0.98
    assert measure_purity(compute_positions(abs(network.adjacency)), camps) < 0.6


def test_isolated_agents_surround_the_others():
    graph = nx.karate_club_graph()
    graph.add_nodes_from(range(34, 54))
    radius = np.linalg.norm(compute_positions(graph), axis=1)
    assert radius[34:].min() > radius[:34].max()


@pytest.mark.parametrize("agent_count", range(2, 13))
def test_small_networks_get_distinct_deterministic_positions(agent_count):
    for network in (
        Network(nx.star_graph(agent_count - 1)),
        Network.erdos_renyi(agent_count, 0.3, opponents=0.5, seed=agent_count),
        Network.complete(agent_count, opponents=0.9, seed=1),
    ):
        xy = compute_positions(network)
        assert abs(xy).max() == 1
        assert pdist(xy).min() > 0.1
        assert np.array_equal(xy, compute_positions(network))
