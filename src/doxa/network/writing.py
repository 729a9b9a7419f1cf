"""Write a network with a table of node attributes as GEXF or GraphML, through networkx."""

import re
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.io.files import PathLike, expand_path, write_atomically
from doxa.network.core import Network
from doxa.network.positions import compute_positions

GRAPH_EXTENSIONS = (".gexf", ".graphml")

_INVALID_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RESERVED_NAMES = {"id", "label", "pid", "parents", "viz", "spells", "start", "end", "key", "x", "y"}
_BYTES_PER_ELEMENT = 1500
_PIXELS_PER_AGENT = 30  # so that Gephi's default node size leaves gaps


def write_graph(network: Network, table: pd.DataFrame, path: PathLike) -> None:
    """Write `network` atomically, with its positions and a row of `table` on each node."""
    import networkx as nx

    element_count = sum(network.count_ties()) + len(network) * (2 + table.shape[1] / 2)
    require_memory(_BYTES_PER_ELEMENT * element_count, "Export a CSV table instead.")
    ids = pd.Index(map(_to_xml_text, network.labels))
    for label in ids[ids.duplicated()]:
        raise InputError(f"Two agents would both be written as {label!r}. Give them distinct labels.")
    is_gexf = expand_path(path).suffix.lower() == ".gexf"
    graph = nx.DiGraph() if network.directed else nx.Graph()
    positions = compute_positions(network) * _PIXELS_PER_AGENT * np.sqrt(len(network))
    for label, (x, y) in zip(ids, positions.round(2).tolist(), strict=True):
        position = {"x": x, "y": y}
        graph.add_node(label, **{"viz": {"position": position | {"z": 0.0}}} if is_gexf else position)
    used_names = set(_RESERVED_NAMES)
    for key, column in table.set_axis(ids).items():
        name = _to_xml_text(key)
        while name in used_names:
            name = f"attribute_{name}"
        used_names.add(name)
        column = column.dropna().infer_objects()
        nx.set_node_attributes(
            graph, (column if column.dtype.kind in "biuf" else column.map(_to_xml_text)).to_dict(), name
        )
    edges = network.adjacency.tocoo()
    is_listed = network.directed | (edges.row < edges.col)
    ends = (ids[indices[is_listed]] for indices in (edges.row, edges.col))
    graph.add_weighted_edges_from(zip(*ends, edges.data[is_listed].tolist(), strict=True))
    with write_atomically(path) as temporary_path:
        (nx.write_gexf if is_gexf else nx.write_graphml)(graph, temporary_path)


def _to_xml_text(value: Any) -> str:
    return _INVALID_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(value))
