"""What GML, GraphML, GEXF and node-link JSON share: graphs of nodes and edges, each with attributes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.io.tables import build_ambiguity_error, normalize_name
from doxa.network.convert import build_attribute_table
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.labels import apply_node_names
from doxa.network.weights import read_edge_attributes

Record = dict[str, Any]

_NAME_ATTRIBUTES = ("label", "Label", "name")  # igraph writes the last


def choose_graph(names: Sequence[Any], requested: str | int | None) -> int:
    """Return the index of the graph that `requested` names or numbers. A name is None if there is none."""
    if not names:
        raise InputError("It holds no graph.")
    keys = [normalize_name(name) if name else None for name in names]
    choices = [
        str(name) if key and keys.count(key) == 1 and not key.isdecimal() else str(number)
        for number, (name, key) in enumerate(zip(names[:1000], keys, strict=False), 1)
    ]
    if requested is None:
        if len(names) == 1:
            return 0
        readings = [({"graph": choice}, "") for choice in choices]
        raise build_ambiguity_error(f"It holds several graphs ({len(names):,}).", readings)
    if str(requested).isdecimal() and 1 <= int(requested) <= len(names):
        return int(requested) - 1
    if keys.count(normalize_name(requested)) != 1:
        raise build_choice_error("graph", requested, choices)
    return keys.index(normalize_name(requested))


def build_edges(
    ids: list[Any],
    nodes: list[Record],
    endpoints: list[list[Any]],
    records: list[Record],
    mutual: np.ndarray,
    options: ColumnOptions,
    lifetimes: Sequence[tuple[int, Any, Any]] = (),
) -> EdgeList:
    """Build the edges between `endpoints`, a list of source ids and one of target ids.

    `nodes` and `records` hold the attributes of the nodes and edges. `mutual` masks the undirected edges; for
    a graph without edges, it holds the graph's default. `lifetimes` lists (node index, start, end).
    """
    if None in ids:
        raise InputError("A node has no id.")
    indices = {node: index for index, node in enumerate(ids)}
    if len(indices) < len(ids):
        raise InputError("Two nodes have the same id.")
    try:
        source, target = np.fromiter(map(indices.__getitem__, chain(*endpoints)), np.int32).reshape(2, -1)
    except KeyError as error:
        raise InputError(f"An edge ends at {error}, which is no node's id.") from error
    attribute_names = set().union(*nodes)
    name_attribute = next((name for name in _NAME_ATTRIBUTES if name in attribute_names), None)
    names = None if name_attribute is None else [node.pop(name_attribute, None) for node in nodes]
    edges = EdgeList(pd.Index(list(map(str, ids))), source, target, np.ones(len(source)))
    edges.attributes = build_attribute_table(nodes) if attribute_names - {name_attribute} else None
    edges.declare_mutual(mutual)
    edges.declare_lifetimes(lifetimes)
    read_edge_attributes(edges, records, options)
    return apply_node_names(edges, names)
