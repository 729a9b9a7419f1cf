"""Convert a matrix, a DataFrame, a networkx graph or an igraph graph to an edge list."""

from collections.abc import Iterable
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.validation import refuse_unused
from doxa.network.columns import MAX_LIST_WIDTH, names_both_endpoints, read_edge_table
from doxa.network.edges import ColumnOptions, EdgeList, require_agent_count
from doxa.network.weights import read_edge_attributes


def convert_to_edges(data: Any, labels: Iterable[Any] | None, options: ColumnOptions) -> EdgeList:
    """Return the edges of anything that `Network` accepts."""
    index = None if labels is None else _require_distinct(build_index(labels))
    if isinstance(data, EdgeList):
        edges = data
    elif hasattr(data, "is_directed"):
        refuse_unused({"source": options.source, "target": options.target}, "a graph")
        edges = (_convert_igraph if hasattr(data, "get_edgelist") else _convert_networkx)(data, options)
    elif isinstance(data, pd.DataFrame):
        edges = _convert_frame(data, options)
    else:
        refuse_unused(options._asdict(), "a matrix")
        edges, index = convert_matrix(data, index), None
    _require_distinct(edges.labels)
    if index is not None:
        _reorder_agents(edges, index)
    if not len(edges.labels):
        raise InputError("The network has no agents.")
    return edges


def build_index(labels: Any) -> pd.Index:
    """Return labels as a flat index, in which a tuple stays one label."""
    if isinstance(labels, pd.Index):
        return labels.to_flat_index()
    if isinstance(labels, range) or (
        isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype != "O"
    ):
        return pd.Index(labels)
    try:
        hash(labels := tuple(labels))
    except TypeError as error:
        raise InputError(
            f"Agents' labels must be a flat list of numbers, text or tuples, not {labels!r:.60}."
        ) from error
    return pd.Index(list(labels), tupleize_cols=False)


def convert_matrix(matrix: Any, labels: pd.Index | None = None) -> EdgeList:
    """Return the non-zero entries of a square matrix, sparse or dense. A masked entry is no edge."""
    try:
        if not sparse.issparse(matrix):
            matrix = np.asarray(matrix.filled(0) if isinstance(matrix, np.ma.MaskedArray) else matrix)
        if matrix.dtype.kind == "c":
            raise TypeError("complex weights")
        matrix = matrix.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            "A network is a networkx or igraph graph, a table of ties or a square matrix of real numbers. "
            "For a file, use doxa.read_network."
        ) from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix must be square, not of shape {matrix.shape}. "
            "For a list of ties, give a pandas DataFrame."
        )
    require_agent_count(matrix.shape[0])
    labels = pd.RangeIndex(matrix.shape[0]) if labels is None else labels
    if len(labels) != matrix.shape[0]:
        raise InputError(f"There are {len(labels):,} labels for a matrix of {matrix.shape[0]:,} agents.")
    if sparse.issparse(matrix):
        entries = matrix.tocoo()
        return EdgeList(labels, entries.row, entries.col, entries.data, from_matrix=True)
    source, target = np.divmod(np.flatnonzero(matrix != 0), len(matrix))
    return EdgeList(labels, source, target, matrix[source, target], from_matrix=True)


def build_attribute_table(nodes: list[dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each node, and a column for each attribute that any node has."""
    require_memory(16 * len(nodes) * len(set().union(*nodes)), "Give the nodes fewer kinds of attribute.")
    return pd.DataFrame(nodes)


def _convert_networkx(graph: Any, options: ColumnOptions) -> EdgeList:
    indices = {node: index for index, node in enumerate(graph)}
    rows = list(map(dict(graph.adjacency()).__getitem__, graph))
    source = np.arange(len(rows), dtype=np.int32).repeat(list(map(len, rows)))
    target = np.fromiter(map(indices.__getitem__, chain.from_iterable(rows)), np.int32)
    records = list(chain.from_iterable(row.values() for row in rows))
    if not graph.is_directed():  # Each edge is then in two rows.
        mask = source <= target
        source, target, records = source[mask], target[mask], list(compress(records, mask.tolist()))
    if graph.is_multigraph():
        source, target = np.repeat([source, target], np.fromiter(map(len, records), int), axis=1)
        records = [
            {"key": key, **record} if isinstance(key, str) else record
            for parallel in records
            for key, record in parallel.items()
        ]
    nodes = [data for _, data in graph.nodes(data=True)]
    edges = EdgeList(build_index(graph), source, target, np.ones(len(source)), graph.is_directed())
    edges.attributes = build_attribute_table(nodes) if any(nodes) else None
    read_edge_attributes(edges, records, options)
    return edges


def _convert_igraph(graph: Any, options: ColumnOptions) -> EdgeList:
    source, target = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32).reshape(-1, 2).T
    attributes = pd.DataFrame({name: graph.vs[name] for name in graph.vs.attributes()})
    labels: pd.Index = pd.RangeIndex(graph.vcount())
    for name in ("name", "_nx_name", "label"):
        if name in attributes and attributes[name].is_unique and not attributes[name].hasnans:
            labels = build_index(attributes.pop(name).tolist())
            break
    edges = EdgeList(labels, source, target, np.ones(len(source)), graph.is_directed())
    edges.attributes = None if attributes.empty else attributes
    edges.sum_parallel_edges()
    names = graph.es.attributes()
    values = zip(*(graph.es[name] for name in names), strict=True)
    read_edge_attributes(
        edges, [dict(zip(names, row, strict=True)) for row in values] or [{}] * len(source), options
    )
    return edges


def _convert_frame(frame: pd.DataFrame, options: ColumnOptions) -> EdgeList:
    matrix = _find_matrix(frame) if options == ColumnOptions() else None
    if matrix is None:
        return read_edge_table(frame, options)
    return convert_matrix(matrix, _require_distinct(build_index(matrix.index)))


def _find_matrix(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Return the frame as a matrix with its labels on both axes in one order, if it is one."""
    if frame.shape[1] == len(frame) + 1 and _list_texts(frame.iloc[:, 0]) == _list_texts(frame.columns[1:]):
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    is_square = 0 < len(frame) == frame.shape[1] and all(dtype.kind in "biuf" for dtype in frame.dtypes)
    if not is_square or (isinstance(frame.index, pd.RangeIndex) and _is_edge_list(frame)):
        return None
    rows, columns = _list_texts(frame.index), _list_texts(frame.columns)
    if len(set(columns)) == len(columns) and set(rows) == set(columns):
        return frame.set_axis(columns, axis=1)[rows]
    return None if _is_edge_list(frame) else frame.set_axis(frame.columns)


def _is_edge_list(square: pd.DataFrame) -> bool:
    """A few edges also make a square, but hardly one with an empty diagonal."""
    return names_both_endpoints(square) or (len(square) <= MAX_LIST_WIDTH and bool(np.diagonal(square).any()))


def _list_texts(labels: Iterable[Any]) -> list[str]:
    return [str(label) for label in labels]


def _require_distinct(labels: pd.Index) -> pd.Index:
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].tolist()[0]
        raise InputError(f"Two agents have the label {repeated!r}. Give each its own.")
    return labels


def _reorder_agents(edges: EdgeList, labels: pd.Index) -> None:
    """Put the agents in the order of `labels`, which may add agents that have no edges."""
    indices = labels.get_indexer(edges.labels)
    if (indices < 0).any():
        raise InputError(
            f"The agent {edges.labels[indices < 0].tolist()[0]!r} is not among the given labels."
        )
    if edges.attributes is not None:
        edges.attributes = edges.attributes.set_axis(indices).reindex(range(len(labels)))
    edges.labels, edges.source, edges.target = labels, indices[edges.source], indices[edges.target]
