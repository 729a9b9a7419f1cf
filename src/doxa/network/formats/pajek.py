"""Read Pajek. networkx's reader makes a symmetric *Matrix directed, and keeps only one section of edges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.network.edges import EdgeList, require_agent_count
from doxa.network.formats.records import choose_graph
from doxa.network.labels import apply_node_names

Lines = list[tuple[int, str]]

_VERTEX = re.compile(r'(\d+)(?:\s+(?:"([^"]*)"|([^\s"]\S*))|\s*$)')
_VERTEX_PERIODS = re.compile(r'\[([-\d\s,.*]+)\][^"]*$')
_RELATION = re.compile(r':\s*(\d+)\s*"?([^"]*)')
_ANNOTATED_EDGE = re.compile(r'(?:(\d+)\s*:)?((?:[^\["]|"[^"]*")*)(?:\[([-\d\s,.*]*)\])?(.*)')
_BYTES_PER_NAME = 300
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_VERTEX_DATA_SECTIONS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_COMMENT_SECTIONS = ("comment", "comments", "description")


class _Section(NamedTuple):
    kind: str
    arguments: str
    lines: Lines


@dataclass
class _Graph:
    name: str
    vertices: _Section | None = None
    edge_sections: list[_Section] = field(default_factory=list)


class _Block(NamedTuple):
    """The edges of one section."""

    rows: np.ndarray  # source, target and weight
    relations: dict[int, str]  # by row, where a line names its own
    intervals: dict[int, str]  # by row, where a line has them


def read_edges(text: str, requested_graph: str | int | None) -> EdgeList:
    graphs, unused_sections = _group_sections(text)
    graph = graphs[choose_graph([graph.name for graph in graphs], requested_graph)]
    if graph.vertices is None:
        raise InputError("It has no *Vertices line.")
    counts = re.match(r"(\d+)(?:\s+(\d+))?(?!\S)", graph.vertices.arguments)
    if counts is None:
        raise InputError("*Vertices must be followed by their number.")
    require_agent_count(agent_count := int(counts[1]))
    names = _parse_names(graph.vertices.lines, agent_count)
    if not graph.edge_sections and 0 < len(graph.vertices.lines) < agent_count:
        raise InputError(
            f"It ends after {len(graph.vertices.lines):,} of {agent_count:,} vertices, so it is cut short."
        )
    sections = [section for section in graph.edge_sections if section.lines]
    blocks = [_parse_block(section, agent_count, int(counts[2] or 0)) for section in sections]
    rows = np.concatenate([np.empty((0, 3)), *(block.rows for block in blocks)])
    source, target = (rows[:, :2].astype(int) - 1).T
    edges = EdgeList(pd.RangeIndex(1, agent_count + 1), source, target, rows[:, 2], has_declared_layers=True)
    edges.from_matrix = {section.kind for section in sections} == {"matrix"} and not counts[2]
    if not edges.from_matrix:
        mutual = [
            section.kind.startswith("edges") or (section.kind == "matrix" and bool(counts[2]))
            for section in sections
        ]
        edges.declare_mutual(np.array(mutual, bool).repeat([len(block.rows) for block in blocks]))
        edges.sum_parallel_edges(unless_symmetric=True)
    edges.relation = _list_relations(graph.edge_sections, sections, blocks)
    _expand_intervals(edges, blocks)
    edges.declare_lifetimes(
        [
            (int(line.split()[0]) - 1, *interval)
            for _, line in graph.vertices.lines
            if "[" in line and (periods := _VERTEX_PERIODS.search(line))
            for interval in _split_periods(periods[1])
        ]
    )
    if unused_sections:
        edges.notes.append(f"Not used: {', '.join(unused_sections[:10])}.")
    return edges if names is None else apply_node_names(edges, names)


def _group_sections(text: str) -> tuple[list[_Graph], list[str]]:
    """Return the file's networks, and the titles of its sections of vertex data."""
    graphs: list[_Graph] = []
    unused_sections, previous_kind = [], ""
    for section in _iterate_sections(text):
        if section.kind == "network":
            graphs.append(_Graph(section.arguments.strip('"')))
        elif section.kind == "vertices":
            if previous_kind not in _VERTEX_DATA_SECTIONS:  # which repeat the number of vertices
                if not graphs or graphs[-1].vertices:
                    graphs.append(_Graph(""))
                graphs[-1].vertices = section
        elif section.kind in _EDGE_SECTIONS and graphs:
            graphs[-1].edge_sections.append(section)
        elif section.kind in _VERTEX_DATA_SECTIONS:
            unused_sections.append(f"*{section.kind} {section.arguments[:60]}".strip())
        elif graphs and graphs[-1].vertices and section.kind not in _COMMENT_SECTIONS:
            raise InputError(
                f"Its section *{section.kind[:20]} is unknown. Head the ties with *Arcs or *Edges."
            )
        elif section.kind in _COMMENT_SECTIONS and any(line[0].isdecimal() for _, line in section.lines):
            raise InputError(
                f"Line {section.lines[0][0]} follows a *Comment. Repeat the section's heading above it."
            )
        previous_kind = section.kind
    return graphs, unused_sections


def _iterate_sections(text: str) -> Iterator[_Section]:
    section = _Section("", "", [])
    lines = section.lines
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("*"):
            yield section
            kind = re.split(r"[\s:]", line[1:].lstrip(), maxsplit=1)[0]
            section = _Section(kind.lower(), line[1:].lstrip()[len(kind) :].strip(), lines := [])
        elif line and not line.startswith(("%", "#", "```")):
            lines.append((number, line))
    yield section


def _parse_names(lines: Lines, agent_count: int) -> list[str | None] | None:
    require_memory(_BYTES_PER_NAME * agent_count * bool(lines), "Use fewer agents.")
    names: list[str | None] = [None] * (agent_count if lines else 0)
    for number, line in lines:
        vertex = _VERTEX.match(line)
        if not vertex or not 1 <= int(vertex[1]) <= agent_count:
            raise InputError(
                f"Line {number} ({line[:60]!r}) is not a vertex from 1 to {agent_count} with its label."
            )
        names[int(vertex[1]) - 1] = vertex[2] or vertex[3]
    return names or None


def _parse_block(section: _Section, agent_count: int, first_mode_count: int) -> _Block:
    if section.kind == "matrix":
        cells = np.array([cell for _, line in section.lines for cell in line.split()], float)
        row_count, column_count = first_mode_count or agent_count, agent_count - first_mode_count
        if len(cells) != row_count * column_count:
            raise InputError(
                f"Its *Matrix has {len(cells):,} entries, not {row_count:,} times {column_count:,}."
            )
        indices = np.flatnonzero(cells)
        sources, targets = indices // column_count + 1, indices % column_count + first_mode_count + 1
        return _Block(np.column_stack([sources, targets, cells[indices]]), {}, {})
    rows: list[tuple[int, int, float]] = []
    relations: dict[int, str] = {}
    intervals: dict[int, str] = {}
    is_list = section.kind.endswith("list")
    for number, line in section.lines:
        parts = _ANNOTATED_EDGE.fullmatch(line) if ":" in line or "[" in line else None
        try:
            line_rows = _parse_line((parts[2] + parts[4] if parts else line).split(), is_list)
        except (ValueError, IndexError):
            raise InputError(
                f"Line {number} ({line[:60]!r}) is not a tie between numbered vertices."
            ) from None
        if not all(
            1 <= source <= agent_count and 1 <= target <= agent_count for source, target, _ in line_rows
        ):
            raise InputError(f"Line {number} ({line[:60]!r}) names a vertex outside 1 to {agent_count}.")
        if parts:
            row_indices = range(len(rows), len(rows) + len(line_rows))
            relations |= dict.fromkeys(row_indices if parts[1] else (), parts[1])
            intervals |= dict.fromkeys(row_indices if parts[3] else (), parts[3])
        rows += line_rows
    return _Block(np.array(rows, float).reshape(-1, 3), relations, intervals)


def _parse_line(words: list[str], is_list: bool) -> list[tuple[int, int, float]]:
    if is_list:  # A negative vertex stands for a negative edge.
        return [(int(words[0]), abs(target), -1.0 if target < 0 else 1.0) for target in map(int, words[1:])]
    is_weighted = len(words) > 2 and not (words[2].isalpha() and words[3:])  # Such as `c Red`, for drawing.
    return [(int(words[0]), int(words[1]), float(words[2]) if is_weighted else 1.0)]


def _list_relations(
    declarations: list[_Section], sections: list[_Section], blocks: list[_Block]
) -> pd.Series | None:
    """Return each edge's relation by name, or else by number. The default relation is 0."""
    matches = [match for section in declarations if (match := _RELATION.match(section.arguments))]
    if not matches and not any(block.relations for block in blocks):
        return None
    names = {match[1]: match[2].strip() for match in matches if match[2].strip()}
    numbers = []
    for section, block in zip(sections, blocks, strict=True):
        default = match[1] if (match := _RELATION.match(section.arguments)) else "0"
        numbers += [block.relations.get(row, default) for row in range(len(block.rows))]
    return pd.Series([names.get(number, number) for number in numbers], dtype=object)


def _expand_intervals(edges: EdgeList, blocks: list[_Block]) -> None:
    """Give an edge with times such as `[1-4,7,9-*]` a row for each interval."""
    if not any(block.intervals for block in blocks):
        return
    texts = [block.intervals.get(row, "*-*") for block in blocks for row in range(len(block.rows))]
    owners = np.arange(len(texts)).repeat([text.count(",") + 1 for text in texts])
    bounds = [interval for text in texts for interval in _split_periods(text)]
    edges.spell_owner = np.arange(len(texts))
    edges.take_rows(owners)
    edges.start, edges.end = (pd.Series(cells, dtype=object) for cells in zip(*bounds, strict=True))


def _split_periods(text: str) -> list[tuple[str | None, str | None]]:
    periods = (period.replace("*", "").split("-") for period in text.split(","))
    return [(bounds[0].strip() or None, bounds[-1].strip() or None) for bounds in periods]
