import io
import itertools
import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import sparse

from doxa import InputError, Network

ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([-2, -1, 1, 3])), min_size=1)


def build_table(rows):
    return pd.DataFrame(rows, columns=["source", "target", "weight"])


def get_edges(network):
    return {(source, target): weight for source, target, weight, _ in network.to_pandas().to_numpy().tolist()}


@pytest.mark.parametrize(
    ("rows", "directed", "expected"),
    [
        ([(1, 2, 1), (3, 2, -2)], False, {(1, 2): 1, (2, 3): -2}),
        ([(1, 2, 3), (2, 1, 3)], False, {(1, 2): 3}),
        ([(1, 2, 1), (1, 2, 2)], False, {(1, 2): 3}),
        ([(1, 2, 1), (2, 1, 1), (2, 3, 1)], True, {(1, 2): 1, (2, 1): 1, (2, 3): 1}),
        ([(1, 2, 1), (2, 1, -1)], True, {(1, 2): 1, (2, 1): -1}),
        ([(1, 2, 1), (2, 1, 0)], True, {(1, 2): 1}),
        ([(1, 2, 1), (3, 3, 1), (2, 4, 0)], False, {(1, 2): 1}),
    ],
)
def test_direction_is_inferred_from_the_rows(rows, directed, expected):
    network = Network(build_table(rows))
    assert (network.directed, get_edges(network)) == (directed, expected)
    assert network.labels.tolist() == sorted({end for row in rows for end in row[:2]})


@given(ROWS, st.sampled_from(["listens", "influences", "undirected"]))
def test_adjacency_equals_a_plain_sum(rows, direction):
    summed = np.zeros((5, 5))
    for source, target, weight in rows:
        summed[source, target] += weight * (source != target)
    mean = (summed + summed.T) / np.maximum(1, (summed != 0) * 1 + (summed.T != 0))
    expected = {"listens": summed, "influences": summed.T, "undirected": mean}[direction]
    network = Network(build_table(rows), direction=direction, labels=range(5))
    np.testing.assert_array_equal(network.to_numpy(), expected)
    np.testing.assert_array_equal(network.undirected().to_numpy(), mean)
    np.testing.assert_array_equal(network.degree, abs(expected).sum(axis=1))
    matrix = network.adjacency
    assert matrix.has_canonical_format and matrix.data.all() and matrix.indices.dtype == np.int32


@given(ROWS, st.sampled_from(["listens", "undirected"]))
def test_round_trips(rows, direction):
    network = Network(build_table(rows), direction=direction, labels=range(5))
    copies = [
        Network(network.to_networkx()),
        Network(network.to_pandas(), labels=network.labels),
        Network(network.to_scipy()),
        Network(pd.DataFrame(network.to_numpy())),
        pickle.loads(pickle.dumps(network)),
    ]
    for copy in copies:
        np.testing.assert_array_equal(copy.to_numpy(), network.to_numpy())


@pytest.mark.parametrize("labels", ["abc", [5, 3, 4], "abcdef"])
@pytest.mark.parametrize(("index", "index_col"), [(True, 0), (True, None), (False, None)])
def test_a_matrix_that_pandas_read_is_not_taken_for_a_list(labels, index, index_col):
    matrix = np.tri(len(labels), k=-1) * 7
    text = pd.DataFrame(matrix, list(labels), list(labels)).to_csv(index=index)
    network = Network(pd.read_csv(io.StringIO(text), index_col=index_col))
    assert (network.to_numpy() == matrix).all() and list(map(str, network.labels)) == list(map(str, labels))


def test_the_callers_matrix_is_neither_changed_nor_shared():
    matrix = sparse.csr_array([[5.0, 1.0], [2.0, 0.0]])
    network = Network(matrix)
    assert matrix.nnz == 3
    matrix.data[:] = 9
    assert network.to_numpy().tolist() == [[0, 1], [2, 0]]


def test_labels_attributes_and_notes_survive_changes():
    graph = nx.DiGraph(
        [((0, 1), "b", {"sign": -1}), ("b", 7, {"weight": 4}), (7, "b", {"weight": 2}), (7, 7)]
    )
    nx.set_node_attributes(graph, {"b": "left", 7: "right"}, "party")
    network = Network(graph, attributes={"age": {7: 30}})
    assert network.labels.tolist() == [(0, 1), "b", 7]
    assert network.index_of((0, 1)).tolist() == [0]
    component = network.undirected().allies().largest_component()
    assert (get_edges(component), get_edges(component.signs())) == ({("b", 7): 3}, {("b", 7): 1})
    assert dict(component.to_networkx().nodes(data=True)) == {
        "b": {"party": "left"},
        7: {"party": "right", "age": 30},
    }
    for note in [
        "Dropped 1 self-loop.",
        "Dropped 1 opponent tie.",
        "Dropped 1 agent outside the largest component.",
    ]:
        assert note in component.notes


def test_values_per_agent():
    network = Network(np.ones((3, 3)), labels=["x", "y", "z"])
    assert network.per_agent(2, "rate").tolist() == [2, 2, 2]
    assert network.per_agent(pd.Series({"z": 3, "x": 1, "y": 2}), "rate").tolist() == [1, 2, 3]
    assert network.per_agent({"y": [1, 2]}, "row", default=0.5).tolist() == [[0.5, 0.5], [1, 2], [0.5, 0.5]]
    for values, message in [([1, 2], "2 entries for 3"), ({"x": 1}, "leaves out 2"), ({"X": 1}, "mean 'x'")]:
        with pytest.raises(InputError, match=message):
            network.per_agent(values, "rate")


def test_numbers_may_be_spelt_as_text_but_never_count_from_the_end():
    assert Network.triad("G1").index_of(["3", 1]).tolist() == [2, 0]
    for label in (-1, 3):
        with pytest.raises(InputError, match="Unknown agent"):
            Network.complete(3).index_of([label])


@pytest.mark.parametrize("labels", [[[]], [[0, 1]], [{}], ([0], 1), np.zeros((2, 2)), np.array(0)])
def test_nested_labels_are_refused(labels):
    with pytest.raises(InputError, match="flat list"):
        Network.complete(3).index_of(labels)
    with pytest.raises(InputError, match="flat list"):
        Network(np.eye(2), labels=labels)


@given(ROWS)
def test_balance_equals_a_search_over_all_camps(rows):
    network = Network(build_table(rows), direction="listens", labels=range(5))
    signed = get_edges(network).items()

    def has_partition(camps):
        return any(
            all((camp[source] == camp[target]) == (weight > 0) for (source, target), weight in signed)
            for camp in itertools.product(range(camps), repeat=5)
        )

    assert network.balance() == (
        "strong" if has_partition(2) else "weak" if has_partition(5) else "unbalanced"
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((2, 3)), {}, "must be square"),
        (np.zeros((0, 0)), {}, "no agents"),
        ([[0, np.nan], [1, 0]], {}, "from 0 to 1 has weight nan"),
        ("ties.csv", {}, "read_network"),
        (np.eye(2), {"labels": "aa"}, "Two agents have the label 'a'"),
        (np.eye(2), {"direction": "influence"}, "Did you mean 'influences'"),
        (build_table([(1, 2, 1)]), {"labels": [1]}, "2 is not among"),
        (build_table([([1], 2, 1)]), {}, "must be a single value"),
        (build_table([(1, None, 1)]), {}, "names no agent"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(InputError, match=message):
        Network(data, **options)


def test_importing_needs_neither_networkx_nor_numba():
    check = "import sys, doxa.network; assert not {'networkx', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_xarray_result_is_matched_by_label():
    import xarray as xr

    network = Network(np.ones((3, 3)), labels=["a", "b", "c"])
    rows = xr.DataArray([[3, 1, 2], [30, 10, 20]], {"agent": ["c", "a", "b"]}, ["theta", "agent"])
    assert network.per_agent(rows, "priors").tolist() == [[1, 10], [2, 20], [3, 30]]
