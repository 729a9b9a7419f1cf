"""Read GML. networkx's reader refuses repeated edges and repeated labels, which published files have."""

import html
import re
from html.entities import html5
from typing import Any

import numpy as np

from doxa.core.errors import InputError
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.formats.records import build_edges, choose_graph

_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]]+')
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ENTITY = re.compile(r"&(#?\w+;)")
_LIST_KEYS = ("graph", "node", "edge")
_TRUE = (1, "1", "true")


def read_edges(text: str, options: ColumnOptions, requested_graph: str | int | None) -> EdgeList:
    graphs = _parse_lists(text).get("graph", [])
    graph = graphs[choose_graph([graph.get("name", graph.get("label")) for graph in graphs], requested_graph)]
    nodes, records, default = graph.get("node", []), graph.get("edge", []), graph.get("directed")
    endpoints = [[record.pop(end, None) for record in records] for end in ("source", "target")]
    mutual = np.array([record.pop("directed", default) not in _TRUE for record in records or [{}]])
    edges = build_edges([node.pop("id", None) for node in nodes], nodes, endpoints, records, mutual, options)
    edges.sum_parallel_edges(unless_symmetric=graph.get("multigraph") not in _TRUE)
    return edges


def _parse_lists(text: str) -> dict[str, Any]:
    """Return nested dicts with lists of graphs, nodes and edges, without other nested values."""
    stack: list[dict[str, Any]] = [{}]
    key = None
    for token in _TOKEN.findall(text):
        if token[0] == "#":
            continue
        if token == "]":
            if key is not None or len(stack) == 1:
                raise InputError(f"A ] comes too early{f', after {key!r}' if key else ''}.")
            stack.pop()
        elif key is None:
            key = token
        else:
            kind = key.lower()
            if token == "[":
                stack.append({})
                if kind in _LIST_KEYS:
                    stack[-2].setdefault(kind, []).append(stack[-1])
            elif kind not in _LIST_KEYS:
                stack[-1][key] = _parse_value(token)
            key = None
    if len(stack) > 1:
        raise InputError("It ends before its last ], so it may be cut short.")
    return stack[0]


def _parse_value(token: str) -> int | float | str:
    if token.isdecimal() or (token[0] == "-" and token[1:].isdecimal()):
        return int(token)
    return float(token) if _NUMBER.fullmatch(token) else _ENTITY.sub(_decode_entity, token.strip('"'))


def _decode_entity(entity: re.Match[str]) -> str:
    """Decode only a whole entity: `html.unescape` would also turn the `&reg` of `&regulation` into a sign."""
    return html.unescape(entity[0]) if entity[1][0] == "#" else html5.get(entity[1], entity[0])
