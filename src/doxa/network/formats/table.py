"""Read tables: edge lists (SNAP, KONECT, Gephi, networkx), adjacency lists and matrices."""

import re

import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import MAX_COLUMNS, Content, parse_table, require_one_sheet
from doxa.network.columns import KNOWN_HEADINGS, read_edge_table
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.formats import first_row, matrix, neighbours, plain
from doxa.network.labels import require_single_targets
from doxa.network.weights import read_edge_attributes

_DECLARATION = re.compile(
    r"^[ \t]*(?:% *(a?sym|bip)\b|# *((?:un)?directed) graph\b)", re.MULTILINE | re.IGNORECASE
)
_PYTHON_DICT = re.compile(
    r"^(?!#)([^{\n]* |(?:[^{\n\t,;|]*+[\t,;|]){2})\{((?:['\"].*)?)\}[ \t]*$", re.MULTILINE
)
_DICT_ENTRY = re.compile(r"""['"]([^'"]*)['"]: ?(?:np\.\w+\()?['"]?([^,)'"]*)""")


def read_edges(
    content: Content, header: bool | None, layout: str | None, sheet: str | None, options: ColumnOptions
) -> EdgeList:
    """Return the edges in a table, inferring its layout unless `layout` or `options` gives it."""
    if options != ColumnOptions():
        if layout not in (None, "list"):
            raise InputError(
                f"Columns are chosen only in a list of ties. Leave them out, or the layout {layout}."
            )
        layout = "list"
    text = content.data if isinstance(content.data, str) else ""
    if layout == "neighbours" or (layout is None and neighbours.is_declared(text)):
        return neighbours.read_edges(content, header if layout else bool(header), sheet)
    match = _DECLARATION.search(text, 0, 2000)
    declared = (match[1] or match[2]).lower() if match else None  # by KONECT or SNAP
    if (
        (header, layout, sheet) == (None, None, None)
        and declared != "bip"
        and (edges := plain.read_edges(text))
    ):
        edges.notes += content.notes
    elif "{" in text and _PYTHON_DICT.search(text, 0, 5000):
        edges = _read_with_dicts(content, text, sheet, options)
    else:
        is_short = text and text.count("\n") < matrix.MAX_LIST_COLUMNS - 1  # and so no large matrix
        max_columns = matrix.MAX_LIST_COLUMNS if is_short else MAX_COLUMNS
        table = parse_table(
            content, header, known_headings=KNOWN_HEADINGS, sheet=sheet, max_columns=max_columns
        )
        require_one_sheet(table, "networks")
        if layout is None and (edges := neighbours.detect_adjacency_list(table)):
            return edges
        if layout == "list" or not (edges := matrix.read_matrix(table, required=layout == "matrix")):
            if header is None and not declared and isinstance(table.columns, pd.RangeIndex):
                table = first_row.resolve_first_row(table)
            if match and match[1] and options.weight is None and table.shape[1] > 2:
                options = options._replace(weight=3)  # KONECT's third column is always the weight.
            edges = read_edge_table(_label_sides(table) if declared == "bip" else table, options)
            if layout is None:
                require_single_targets(edges)
        edges.notes += table.attrs["notes"]
    if declared and edges.directed is None:
        edges.directed = declared in ("asym", "directed")
    return edges


def _label_sides(table: pd.DataFrame) -> pd.DataFrame:
    """Make the labels distinct, because each side of a bipartite network is numbered from 1."""
    for index, side in enumerate(["left", "right"][: table.shape[1]]):
        table.isetitem(index, f"{side} " + table.iloc[:, index])
    return table


def _read_with_dicts(content: Content, text: str, sheet: str | None, options: ColumnOptions) -> EdgeList:
    """By default, networkx ends each line with the edge's attributes as a Python dict."""
    parts = _PYTHON_DICT.split(text)
    records = [dict(_DICT_ENTRY.findall(entries)) for entries in parts[2::3]]
    parts[2::3] = ["1"] * len(records)
    header = bool(re.search(r"^\w", parts[0], re.MULTILINE))
    table = parse_table(content._replace(data="".join(parts)), header, sheet=sheet)
    if table.shape != (len(records), 3):
        raise InputError(
            f"{content.name} needs two agents and a dict on every line. If labels have spaces, write it "
            "again with networkx.write_edgelist(..., delimiter=',')."
        )
    edges = read_edge_table(table.iloc[:, :2], ColumnOptions(options.source, options.target))
    edges.notes = [*edges.notes[1:], *table.attrs["notes"]]
    read_edge_attributes(edges, records, options)
    return edges
