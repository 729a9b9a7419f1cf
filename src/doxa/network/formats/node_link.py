"""Read node-link JSON, as networkx, D3, Cytoscape and graphology write it."""

import json
from typing import Any

import numpy as np

from doxa.core.errors import InputError
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.formats.records import Record, build_edges, choose_graph


def read_edges(text: str, options: ColumnOptions, requested_graph: str | int | None) -> EdgeList:
    try:
        document = json.loads(text)
    except RecursionError as error:
        raise InputError("Its values are nested too deeply.") from error
    choose_graph([None], requested_graph)
    graph = document["elements"] if isinstance(document.get("elements"), dict) else document
    keys = [key for key in ("links", "edges") if key in graph]
    if len(keys) != 1 or "nodes" not in graph:
        raise InputError('Node-link JSON needs a list of "nodes", and one list of "links" or "edges".')
    nodes, records = _flatten_records(graph["nodes"]), _flatten_records(graph[keys[0]])
    endpoints = [
        [_convert_id(record.pop(end) if end in record else record.pop(alias, None)) for record in records]
        for end, alias in [("source", "from"), ("target", "to")]
    ]
    id_key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    ids = [_convert_id(node[id_key]) for node in nodes] if id_key else []
    if {*endpoints[0], *endpoints[1]} <= set(ids) and id_key:
        for node in nodes:
            del node[id_key]
    else:  # D3's links may give positions in the list of nodes.
        ids = list(map(str, range(len(nodes))))
    directed = document.get("directed")
    mutual = np.array([bool(record.pop("undirected", directed is False)) for record in records or [{}]])
    edges = build_edges(ids, nodes, endpoints, records, mutual, options)
    if directed is None and not mutual.any():
        edges.directed = None
    edges.sum_parallel_edges()
    return edges


def _flatten_records(items: Any) -> list[Record]:
    """Return each object's scalar values, with those under `data` or `attributes`."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError("Its nodes and edges must be lists of objects.")
    for item in items:
        for key in ("data", "attributes"):
            if isinstance(item.get(key), dict):
                item.update(item.pop(key))
        for key in [key for key, value in item.items() if isinstance(value, dict | list)]:
            item[key] = _convert_id(item[key])
    return items


def _convert_id(value: Any) -> str | None:
    """Return an id as text. networkx writes a tuple as a list."""
    return None if value is None else str(tuple(value) if isinstance(value, list) else value)
