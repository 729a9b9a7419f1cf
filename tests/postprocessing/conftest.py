import networkx as nx
import pytest

import doxa


@pytest.fixture(scope="package")
def network():
    """A signed, weighted network whose labels and attributes a spreadsheet or an XML parser could misread."""
    graph = nx.Graph()
    graph.add_nodes_from(["=A1", "b<&>", "c\x01", "d", "e"])
    nx.set_node_attributes(graph, dict(zip(graph, ["+x", "+x", "y", "y", "y"], strict=True)), "side")
    nx.set_node_attributes(graph, {"d": 3}, "label")
    edges = [("=A1", "b<&>", 2), ("b<&>", "c\x01", -1), ("c\x01", "d", 1), ("d", "e", 3), ("=A1", "d", -3)]
    graph.add_weighted_edges_from(edges)
    return doxa.Network(graph)


@pytest.fixture(scope="package")
def run(network):
    society, record = doxa.Society(network, partisans={"e": 0.3}), ["paths", "polarisation"]
    return doxa.simulate(society, doxa.Coin(0.6), 6, replicas=3, seed=1, record=record, groups="side")
