"""Stream GraphML and GEXF. networkx's readers are slower, and refuse edges with their own direction."""

from collections.abc import Callable
from functools import partial
from typing import Any
from xml.parsers import expat

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.io.tables import MISSING, get_term
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.formats.records import Record, build_edges, choose_graph
from doxa.network.layers import OpenBound

Interval = tuple[str | None, str | None]

_CONVERTERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["int", "integer", "long", "short", "byte"], lambda text: int(text.removesuffix(".0"))),
    **dict.fromkeys(["float", "double"], float),
    "boolean": lambda text: text.lower() in ("true", "1"),
}
_MUTUAL = ("undirected", "mutual", "false", "0")
_TIME_ATTRIBUTES = {"start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"}
_ALWAYS: Interval = (None, None)


def read_edges(text: str, options: ColumnOptions, requested_graph: str | int | None) -> EdgeList:
    handler, parser = _Handler(), expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = (
        partial(handler.attach, parser),
        handler.text.append,
    )
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_entities
    parser.buffer_text = True
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"Its XML is not well formed: {error}") from error
    graph = handler.graphs[choose_graph([graph.name for graph in handler.graphs], requested_graph)]
    nodes, records = (handler.apply_defaults(graph, kind) for kind in ("node", "edge"))
    elements = graph.edge_elements
    owners: list[int] = []
    if graph.spells or graph.timed_values:
        owners, intervals, records = _expand_spells(graph, records)
        elements = [elements[index] for index in owners]
    endpoints = [[element.get(end) for element in elements] for end in ("source", "target")]
    directions = [element.get("directed") or element.get("type") or graph.direction for element in elements]
    mutual = np.array([direction in _MUTUAL for direction in directions or [graph.direction]])
    edges = build_edges(graph.ids, nodes, endpoints, records, mutual, options, graph.lifetimes)
    edges.sum_parallel_edges()
    if owners:
        edges.start, edges.end = (pd.Series(bounds, dtype=object) for bounds in zip(*intervals, strict=True))
        edges.spell_owner, edges.has_declared_layers, edges.relation = np.array(owners), True, None
    return edges


def _refuse_entities(*_: object) -> None:
    raise InputError(
        "It declares XML entities or attribute lists, which are refused. Export it without them."
    )


class _Graph:
    """One top-level graph element, including the graphs nested in its nodes."""

    def __init__(self, name: str | None, direction: str) -> None:
        self.name, self.direction = name, direction
        self.ids: list[str | None] = []
        self.edge_elements: list[Record] = []
        self.records: dict[str, list[Record]] = {"node": [], "edge": []}
        self.spells: dict[int, list[Interval]] = {}  # by edge index
        self.lifetimes: list[tuple[int, str | None, str | None]] = []  # node index, start, end
        self.timed_values: dict[int, dict[Interval, Record]] = {}  # by edge index


def _expand_spells(graph: _Graph, records: list[Record]) -> tuple[list[int], list[Interval], list[Record]]:
    """Return a row for each interval of each edge: its edge's index, the interval and its attributes."""
    rows: list[tuple[int, Interval, Record]] = []
    for index, record in enumerate(records):
        spells = graph.spells.get(index, [_ALWAYS])
        timed_values = graph.timed_values.get(index) or {_ALWAYS: {}}
        require_memory(500 * (len(rows) + len(spells) * len(timed_values)), "Export a shorter period.")
        for spell in spells:
            for interval, values in timed_values.items():
                starts, ends = (list(filter(None, bounds)) for bounds in zip(spell, interval, strict=True))
                start, end = (
                    max(starts, key=_get_time_key, default=None),
                    min(ends, key=_get_time_key, default=None),
                )
                if start is None or end is None or _get_time_key(start) <= _get_time_key(end):
                    rows.append((index, (start, end), record | values))
    return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]


def _get_time_key(time: str) -> tuple[float, str]:
    """GEXF's times are numbers, or ISO dates, which sort as text."""
    try:
        return float(time), ""
    except ValueError:
        return 0.0, time


def _parse_intervals(attributes: Record) -> list[Interval]:
    if "intervals" in attributes:
        pairs = [interval.strip("<[]> ").partition(",") for interval in attributes["intervals"].split(";")]
        return [(start.strip(), end.strip()) for start, _, end in pairs]
    if times := attributes.get("timestamp") or attributes.get("timestamps"):
        return [(time.strip(),) * 2 for time in times.strip("<[]>").split(",")]
    start, end = (
        OpenBound(attributes[f"{name}open"]) if f"{name}open" in attributes else attributes.get(name)
        for name in ("start", "end")
    )
    return [(start, end)]


class _Handler:
    """The state of the parse. The two formats use different element names, so one handler reads both."""

    def __init__(self) -> None:
        self.graphs: list[_Graph] = []
        self.graph = _Graph(None, "undirected")  # receives any element outside a graph
        self.directions: list[str] = []  # the default of each open graph element
        self.defaults: dict[str, Record] = {"node": {}, "edge": {}}
        self.keys: dict[tuple[str, str | None], tuple[str, Callable[[str], Any]]] = {}
        self.stack: list[tuple[str, Record]] = []  # the open nodes and edges
        self.key_scopes: list[str] = []  # the kinds of element that the attribute being declared is for
        self.key: str | None = None
        self.text: list[str] = []

    def apply_defaults(self, graph: _Graph, kind: str) -> list[Record]:
        """Return the attributes of each node or edge, with the declared defaults."""
        records, defaults = graph.records[kind], self.defaults[kind]
        size = sum(40 + len(str(value)) for value in defaults.values())
        require_memory(size * len(records), "Export the graph with fewer attributes.")
        return [defaults | record for record in records] if defaults else records

    def attach(self, parser: Any, root: str, _: Record) -> None:
        """Install the element handlers at the root element, whose namespace may have a prefix."""
        namespace, _colon, kind = root.rpartition(":")
        if kind not in ("graphml", "gexf"):
            raise InputError(f"It is XML of the kind {root!r}, not GraphML or GEXF.")
        parser.StartElementHandler, parser.EndElementHandler = self.open_element, self.close_element
        if prefix := namespace and f"{namespace}:":
            parser.StartElementHandler = lambda tag, values: self.open_element(
                tag.removeprefix(prefix), values
            )
            parser.EndElementHandler = lambda tag: self.close_element(tag.removeprefix(prefix))

    def open_element(self, tag: str, attributes: Record) -> None:
        if tag == "data":
            self.key = attributes.get("key")
        elif tag in ("edge", "node"):
            record: Record = {}
            self.graph.records[tag].append(record)
            self.stack.append((tag, record))
            if "label" in attributes:
                record["label"] = attributes["label"]
            if tag == "node":
                self.graph.ids.append(attributes.get("id"))
                if not _TIME_ATTRIBUTES.isdisjoint(attributes):
                    self._add_spells(attributes)
                return
            self.graph.edge_elements.append(attributes)
            if len(self.directions) > 1:
                attributes.setdefault("type", self.directions[-1])
            if "weight" in attributes:
                record["weight"] = float(attributes["weight"])
            if "kind" in attributes:
                record["kind"] = attributes["kind"]
            if not _TIME_ATTRIBUTES.isdisjoint(attributes):
                self._add_spells(attributes)
        elif tag == "attvalue":
            self._store_value(
                attributes.get("for", attributes.get("id")), attributes.get("value", ""), attributes
            )
        elif tag in ("spell", "slice"):
            if self.stack:
                self._add_spells(attributes)
        elif tag.endswith(":LabelModel"):
            self._store_label()
        else:
            self._read_declaration(tag, attributes)

    def close_element(self, tag: str) -> None:
        if tag == "data":
            self._store_value(self.key, "".join(self.text))
            self.key = None
        elif tag in ("edge", "node"):
            self.stack.pop()
        elif tag == "graph":
            self.directions.pop()
        elif tag == "default":
            for kind in self.key_scopes:
                self.stack.append((kind, self.defaults[kind]))
                self._store_value(self.key, "".join(self.text))
                self.stack.pop()
        elif tag.endswith(":NodeLabel"):
            self._store_label()
        self.text.clear()

    def _add_spells(self, attributes: Record) -> None:
        graph, intervals = self.graph, _parse_intervals(attributes)
        if self.stack[-1][0] == "node":
            graph.lifetimes += [(len(graph.ids) - 1, *interval) for interval in intervals]
        else:
            graph.spells.setdefault(len(graph.edge_elements) - 1, []).extend(intervals)

    def _store_label(self) -> None:
        """yEd keeps a node's label among its graphics, before the elements that position the text."""
        if self.stack and self.stack[-1][0] == "node" and (text := "".join(self.text).strip()):
            self.stack[-1][1].setdefault("label", text)

    def _read_declaration(self, tag: str, attributes: Record) -> None:
        if tag == "graph":
            direction = attributes.get("edgedefault") or attributes.get("defaultedgetype")
            if not self.directions:
                self.graph = _Graph(attributes.get("id"), direction or "undirected")
                self.graphs.append(self.graph)
            self.directions.append(direction or self.graph.direction)
        elif tag == "hyperedge":
            raise InputError("It has hyperedges. Write each as ties between pairs.")
        elif tag in ("key", "attributes"):
            scope = attributes.get("for") or attributes.get("class") or "all"
            self.key_scopes = [kind for kind in self.defaults if scope in (kind, "all")]
        if tag in ("key", "attribute"):
            self.key = attributes.get("id")
            name = attributes.get("attr.name") or attributes.get("title") or str(self.key)
            convert = _CONVERTERS.get(attributes.get("attr.type") or attributes.get("type") or "", str)
            self.keys |= {(kind, self.key): (name, convert) for kind in self.key_scopes}

    def _store_value(self, key: str | None, text: str, attributes: Record | None = None) -> None:
        if not self.stack or not (text := text.strip()):
            return
        kind, record = self.stack[-1]
        name, convert = self.keys.get((kind, key)) or (str(key), str)
        try:
            value = convert(text)
        except ValueError:  # A weight is validated later.
            value = None if text.lower() in MISSING else text
        is_timed = attributes and kind == "edge" and not _TIME_ATTRIBUTES.isdisjoint(attributes)
        if attributes and is_timed and not get_term("edge_columns", "attribute").matches(name):
            timed_values = self.graph.timed_values.setdefault(len(self.graph.edge_elements) - 1, {})
            for interval in _parse_intervals(attributes):
                timed_values.setdefault(interval, {})[name] = value
        else:
            record[name] = value
