"""Null models keep what they promise, and randomise the rest."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from doxa import InputError, Network
from doxa.network import draw_null_model, open_network


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def network(request):
    rng = np.random.default_rng(0)
    matrix = rng.integers(-2, 4, (24, 24)) * (rng.random((24, 24)) < 0.3) * (1 - np.eye(24))
    matrix = matrix if request.param else np.triu(matrix) + np.triu(matrix).T
    return Network(matrix, labels=[f"n{k}" for k in range(24)], attributes={"side": np.arange(24) % 3})


@pytest.mark.parametrize("keep", ["degrees", "blocks", "edges"])
def test_each_model_keeps_its_statistics(network, keep):
    options = {"groups": "side" if keep == "blocks" else None, "seed": 1}
    drawn, sides = draw_null_model(network, keep, **options), np.eye(3)[network.attributes["side"]]
    before, after = network.to_numpy(), drawn.to_numpy()
    assert drawn.directed == network.directed
    assert drawn.attributes.equals(network.attributes)
    assert sorted(before.flat) == sorted(after.flat)
    assert not after.diagonal().any()
    assert (before == after)[before != 0].mean() < 0.4
    assert np.array_equal(after, draw_null_model(network, keep, **options).to_numpy())
    compute_statistics = {
        "degrees": lambda matrix: [(sign * matrix > 0).sum(axis) for sign in (1, -1) for axis in (0, 1)],
        "blocks": lambda matrix: [sides.T @ (sign * matrix > 0) @ sides for sign in (1, -1)],
        "edges": lambda matrix: matrix != 0,
    }[keep]
    assert np.array_equal(compute_statistics(before), compute_statistics(after))


def test_swaps_reach_all_graphs_of_a_degree_sequence_equally_often():
    ring = Network(nx.cycle_graph(5))  # five labelled agents form 12 different rings
    counts = Counter(draw_null_model(ring, seed=seed).to_numpy().tobytes() for seed in range(150))
    assert len(counts) == 12
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_block_densities_match_networkx():
    sizes, matrix = [150, 100, 50], np.where(np.eye(3), 0.3, 0.1)
    network = Network.stochastic_block(300, sizes, 0.3, 0.1, opponents=1, seed=1)
    members = np.eye(3)[network.attributes["block"]]
    peer = nx.to_numpy_array(nx.stochastic_block_model(sizes, matrix.tolist(), seed=1))
    ours, theirs = members.T @ network.to_numpy() @ members, members.T @ peer @ members
    assert (abs(ours * (2 * np.eye(3) - 1) - theirs) < 8 * np.sqrt(theirs)).all()
    assert open_network("stochastic-block:7,2,1,1").count_ties() == (21, 0)
    assert Network.stochastic_block(3, 3, 0.5, 1).count_ties() == (3, 0)


def test_the_command_draws_a_null_model(cli):
    result = cli("inspect", "two-camps:20", "--null-model", "edges", "--seed", 1)
    assert "Unbalanced" in result.out
    assert "null model" in result.out


def test_invalid_arguments_are_refused(network):
    for keep, groups in ("degree", None), ("degrees", "side"), ("blocks", "missing"):
        with pytest.raises(InputError):
            draw_null_model(network, keep, groups=groups)
    with pytest.raises(InputError, match="add up"):
        Network.stochastic_block(10, [4, 4], 0.5, 0.1)
