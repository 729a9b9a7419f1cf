"""Read adjacency lists, in which each row names an agent, and then all of its neighbours."""

import csv
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import TEXT, Content, build_ambiguity_error, parse_table
from doxa.network.columns import (
    MIN_PATTERN_ROWS,
    PLACEHOLDERS,
    are_twins,
    find_numbered_series,
    names_both_endpoints,
)
from doxa.network.edges import EdgeList
from doxa.network.formats.first_row import build_header_error
from doxa.network.labels import index_endpoints
from doxa.network.weights import format_heading, is_number

# The comments that networkx writes, or `1: 2 3` in every row.
_DECLARATION = re.compile(r"#.*\n# GMT |(?:\s*+[^\s:{]++:(?:[ \t][^\n:]*+)?(?:\n|\Z))++\s*+\Z")
_COMMENT = re.compile(r"^[#%].*\n?", re.MULTILINE)
_COLON = re.compile(r"^([^\s:#]+):[ \t]*", re.MULTILINE)
_SAMPLE_ROWS = 200
_MAX_NOMINATIONS = 50


def is_declared(text: str) -> bool:
    """Return whether the text shows for certain that it lists neighbours."""
    if (is_match := bool(_DECLARATION.match(text))) and "{" in text:
        raise InputError("Multiline adjacency lists are not supported. Use networkx.write_edgelist instead.")
    return is_match


def read_edges(content: Content, header: bool | None, sheet: str | None) -> EdgeList:
    if isinstance(content.data, str) and sheet is None:
        rows = _split_rows(content.name, content.data)
    else:
        rows = _list_filled_cells(parse_table(content, False, sheet=sheet))
    if header is None:
        header = _has_header(content.name, rows)
    if not (rows := rows[header:]):
        raise InputError(f"{content.name} is empty: it has no rows of data.")
    return _build_edges(rows, content.notes)


def _build_edges(rows: list[list[str]], file_notes: Sequence[str]) -> EdgeList:
    # Each agent is paired with itself too, so that one without neighbours is kept.
    cells, lengths = pd.Series(list(chain(*rows)), dtype=TEXT), np.array(list(map(len, rows)))
    starts = (lengths.cumsum() - lengths).repeat(lengths)
    labels, source, target, notes = index_endpoints(cells.take(starts), cells, True)
    is_edge = starts != np.arange(len(cells))
    notes = ["Read each row as an agent and its neighbours.", *notes, *file_notes]
    return EdgeList(labels, source[is_edge], target[is_edge], np.ones(is_edge.sum()), notes=notes)


def _split_rows(name: str, text: str) -> list[list[str]]:
    """Rows differ too much in length for the table reader."""
    text = _COMMENT.sub("", text)
    separator = next(filter(text.__contains__, "\t;,"), " ")
    lines = (_COLON.sub(rf"\1{separator}", text) if _DECLARATION.match(text) else text).split("\n")
    try:
        cells = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [row for line in cells if (row := list(filter(None, map(str.strip, line))))]
    except csv.Error as error:
        raise InputError(f"{name} has a quotation mark that opens a cell and never ends.") from error


def _list_filled_cells(table: pd.DataFrame) -> list[list[str]]:
    return [[cell for cell in row if isinstance(cell, str)] for row in table.to_numpy()]


def _has_header(name: str, rows: list[list[str]]) -> bool:
    first = rows[0] if len(rows) > 1 else []
    if len(first) < 2 or first[0].isdecimal() or not set(first).isdisjoint(chain(*rows[1:])):
        return False
    if any(map(are_twins, first[1:], first[2:])):
        return True
    raise build_header_error(name, first)


def detect_adjacency_list(table: pd.DataFrame) -> EdgeList | None:
    """Return the edges of a table that has one row for each agent, and agents in its other columns.

    Return None for any other table. Raise InputError if it could also be an edge list.
    """
    if table.shape[1] < 3 or len(table) < 2 or names_both_endpoints(table):
        return None
    if edges := _read_nominations(table):
        return edges
    agents = table[table.columns[0]]
    if agents.iloc[:_SAMPLE_ROWS].is_unique and not agents.hasnans and _holds_neighbours(table, agents):
        raise build_ambiguity_error(
            f"{table.attrs['file']} looks like an adjacency list.",
            [
                ({"layout": "neighbours"}, "a row has all of an agent's neighbours"),
                ({"layout": "list"}, "a row is one edge"),
            ],
        )
    return None


def _read_nominations(table: pd.DataFrame) -> EdgeList | None:
    """Return the edges in columns such as friend1 to friend3, if they hold the agents of another column."""
    series = sorted(find_numbered_series(table), key=lambda heading: (len(heading), heading))
    if not 0 < len(series) < min(table.shape[1], _MAX_NOMINATIONS):
        return None
    # To fill up short rows, R writes NA, and pandas turns 7 into 7.0.
    cells = table.mask(table.isin(PLACEHOLDERS)).replace(r"^(\d+)\.0$", r"\1", regex=True)
    for key in table.columns.drop(series)[:_MAX_NOMINATIONS]:
        rows = cells[[key, *series]]
        if not rows[key].hasnans and _holds_neighbours(rows, rows[key]):
            unused = table.columns.drop(rows.columns)[:10]
            notes = [f"Not used: column {', '.join(map(format_heading, unused))}."] if len(unused) else []
            return _build_edges(_list_filled_cells(rows), [*notes, *table.attrs["notes"]])
    return None


def _holds_neighbours(table: pd.DataFrame, agents: pd.Series) -> bool:
    rows = _list_filled_cells(table.iloc[:_SAMPLE_ROWS, :_SAMPLE_ROWS])
    if any(len(set(row)) < len(row) for row in rows) or not agents.is_unique:
        return False
    seconds = pd.Series([cell for row in rows for cell in row[1:2]], dtype=TEXT)
    later = pd.Series([cell for row in rows for cell in row[2:]], dtype=TEXT)
    is_numbered = later.str.fullmatch(r"\d+", na=False).all()
    if later.empty or (not is_numbered and any(map(is_number, [rows[-1][0], *later]))):
        return False
    is_agent = later.isin(agents) | later.isin(seconds)
    if not isinstance(table.columns, pd.RangeIndex):  # friend 1, friend 2, and so on
        return are_twins(*table.columns[1:3]) and is_agent.mean() > 0.5 and seconds.isin(agents).mean() > 0.5
    if len(set(map(len, rows))) > 1:
        return is_numbered or is_agent.any() or len(set(map(len, rows))) > 2
    if is_numbered and table.shape[1] == 3 and len(rows) < MIN_PATTERN_ROWS:  # `1 2 3`, then `2 1 3`
        return rows[0][:2] == rows[1][1::-1] and later.isin(agents).all()
    if is_numbered:  # Small weights are ids too, but they repeat more than neighbours do.
        return (
            pd.concat([seconds, later]).isin(agents).mean() >= 0.9
            and 2 * later.nunique() >= seconds.nunique()
        )
    return is_agent.mean() > 0.5 and (seconds.isin(agents) | seconds.isin(later)).any()
