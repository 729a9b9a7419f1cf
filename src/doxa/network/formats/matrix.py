"""Read an adjacency matrix from a table, with labels on both sides, one side or none."""

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.io.tables import (
    BOOLEAN_WORDS,
    TEXT,
    is_row_counter,
    list_known_headings,
    normalize_name,
    to_numbers,
)
from doxa.network.columns import MAX_LIST_WIDTH, MIN_PATTERN_ROWS, RESERVED_HEADINGS, names_both_endpoints
from doxa.network.convert import convert_matrix
from doxa.network.edges import EdgeList
from doxa.network.labels import apply_node_names
from doxa.network.weights import is_number

MAX_LIST_COLUMNS = 1000
_MARKS = BOOLEAN_WORDS | {"x": "1"}
_SIGNS = {"+": "1", "-": "-1"}  # Without a plus, a dash is a blank.


def read_matrix(table: pd.DataFrame, required: bool) -> EdgeList | None:
    """Return the edges of an adjacency matrix, or None if the table is an edge list."""
    if not required and names_both_endpoints(table):
        return None
    rows, columns = table.shape
    cells, labels = _split_labels(table)
    if cells.shape[0] == cells.shape[1]:
        has_labels = cells.shape != table.shape and not _has_numbered_columns(table)
        is_certain = required or columns > MAX_LIST_WIDTH or has_labels
        weights = _parse_cells(cells, is_certain)
        if weights is not None and (is_certain or _cannot_be_list(weights)):
            edges = convert_matrix(weights, labels)
            edges.notes.append("Read as an adjacency matrix.")
            if _is_triangle(cells):
                edges.directed = False
            return edges if labels is None else apply_node_names(edges)
    if required or _looks_like_matrix(table):
        problem = f"it has {rows:,} rows and {columns:,} columns"
        unmatched = [label for label in table.iloc[:1000, 0] if label not in table.columns]
        if unmatched and columns == rows + 1:
            problem = f"no column is headed {unmatched[0]!r}"
        raise InputError(
            f"{table.attrs['file']} is not a square matrix with the same agents on both sides: {problem}. "
            f"If it is a list of ties, add {format_arguments(layout='list')}."
        )
    return None


def _split_labels(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index | None]:
    """Return the cells, with columns in the order of the rows, and the agents' labels if there are any."""
    rows, columns = table.shape
    has_header = not isinstance(table.columns, pd.RangeIndex)
    if max(rows, columns) > 2 * min(rows, columns) or min(rows, columns) < 2:
        return table, None
    row_labels, first_row = pd.Index(table.iloc[:, 0]).rename(None), pd.Index(table.iloc[0]).rename(None)
    if has_header and columns > rows and row_labels.is_unique:
        by_key = {normalize_name(heading): heading for heading in table.columns[1:]}
        headings = set(table.columns[1:])
        matched = [label if label in headings else _find_heading(label, by_key) for label in row_labels]
        if None not in matched and len(set(matched)) == rows:
            return table[matched], row_labels
    if (
        not has_header
        and rows == columns > 3
        and row_labels[1:].equals(first_row[1:])
        and _has_labels_on_both_sides(table, first_row)
    ):
        return table.iloc[1:, 1:], first_row[1:]
    if (
        columns == rows + 1
        and row_labels.is_unique
        and (_has_numbered_columns(table) if has_header else _has_row_labels(table, row_labels))
    ):
        return table.iloc[:, 1:], row_labels
    if (
        rows == columns + 1 > 3
        and not has_header
        and first_row.is_unique
        and _could_be_matrix(table.iloc[1:])
    ):
        return table.iloc[1:], first_row
    return table, table.columns if has_header else None


def _has_labels_on_both_sides(table: pd.DataFrame, first_row: pd.Index) -> bool:
    """Return whether a first row that equals the first column holds labels. A symmetric matrix has one."""
    if not first_row[1:].is_unique:
        return False
    if not all(is_number(str(cell)) for cell in first_row):
        return True
    ids = to_numbers(pd.Series(first_row[1:]), "coerce")
    steps = ids.diff().iloc[1:]
    in_order = (steps == 1).all() or ((steps > 0).all() and len(ids) > MIN_PATTERN_ROWS)
    corner = table.iloc[:100, :100].to_numpy()
    return bool((in_order and not (ids % 1).any()) or (corner != corner.T).any())


def _find_heading(label: str, by_key: dict[str, str]) -> str | None:
    """Return a row's heading among the columns. R puts an X before one that starts with a digit."""
    return by_key.get(normalize_name(label)) or by_key.get(f"x{normalize_name(label)}")


def _has_numbered_columns(table: pd.DataFrame) -> bool:
    """Return whether the columns are merely numbered: V1, V2 as in R, or 0, 1 as in pandas."""
    return is_row_counter(pd.Series([str(heading).lstrip("VX") for heading in table.columns[1:]])) and (
        not isinstance(table.columns, pd.RangeIndex)
    )


def _is_triangle(cells: pd.DataFrame) -> bool:
    """Return whether one half is written out in full and the other left blank, as for a symmetric matrix."""
    blank, lower = cells.isna().to_numpy(), np.tri(len(cells), k=-1, dtype=bool)
    return len(cells) > 2 and any(half[lower].all() and not half.T[lower].any() for half in (blank, blank.T))


def _has_row_labels(table: pd.DataFrame, row_labels: pd.Index) -> bool:
    """Return whether the rows start with names or ids, and go on as a matrix does."""
    if to_numbers(row_labels.to_series(), "coerce").isna().all():
        return _could_be_matrix(table.iloc[:, 1:])
    corner = table.iloc[:100, 1:101]
    return (
        len(table) > 2
        and row_labels.str.fullmatch(r"\d+", na=False).all()
        and _shows_matrix(_parse_cells(corner, False))
    )


def _could_be_matrix(cells: pd.DataFrame) -> bool:
    return len(cells) > MAX_LIST_WIDTH or _shows_matrix(_parse_cells(cells, False))


def _shows_matrix(weights: np.ndarray | None) -> bool:
    """Return whether a square has an empty diagonal, or is symmetric with a constant one or zeros."""
    if weights is None:
        return False
    diagonal = weights.diagonal()
    symmetric = len(weights) > 2 and np.array_equal(weights, weights.T)
    return not diagonal.any() or (symmetric and (np.ptp(diagonal) == 0 or not weights[:, 2].all()))


def _parse_cells(cells: pd.DataFrame, is_certain: bool) -> np.ndarray | None:
    """Return the cells as numbers, where a blank is 0, or None if they have words and may be a list."""
    codes, distinct = pd.factorize(pd.concat([column for _, column in cells.items()], ignore_index=True))
    texts = pd.Series(distinct, dtype=TEXT)
    texts.attrs, marks = cells.attrs, _MARKS | (_SIGNS if "+" in distinct else {})
    try:
        values = to_numbers(_replace_marks(texts, marks)).fillna(0)
    except InputError:
        if not is_certain:
            return None
        for _, column in cells.items():
            to_numbers(_replace_marks(column, marks))  # This time the error names the line and the column.
        raise
    return np.r_[values, 0][codes].reshape(cells.shape[::-1]).T


def _replace_marks(cells: pd.Series, marks: dict[str, str]) -> pd.Series:
    words = cells.str.lower()
    return cells.mask(is_marked, words.map(marks)) if (is_marked := words.isin(marks)).any() else cells


def _cannot_be_list(weights: np.ndarray) -> bool:
    """A few edges also make a square, but one with ids in two columns."""
    ends = weights[:, :2]
    unlikely = len(weights) > 2 and ((ends < 0).any() or ends.max() <= 1)
    return bool((ends % 1).any() or unlikely or _shows_matrix(weights))


def _looks_like_matrix(table: pd.DataFrame) -> bool:
    """Return whether it is very wide, or its second column holds weights where a list would name agents."""
    rows, columns = table.shape
    if columns > MAX_LIST_COLUMNS:
        return True
    if not list_known_headings("edges", "weight", "sign").isdisjoint(map(normalize_name, table.columns)):
        return False
    first_row = [set(table[heading].array[:1000].unique().tolist()) for heading in table.columns[1:3]]
    if (
        len(first_row) == 2
        and rows > 2
        and all({"0", "1"} <= values <= {"0", "1", "-1"} for values in first_row)
    ):
        return True  # such as who attended which event
    if columns <= 3 or normalize_name(table.columns[1]) in RESERVED_HEADINGS:
        return False
    second = to_numbers(table.iloc[:1000, 1].dropna(), "coerce", whole=True)
    if second.empty or second.isna().any():
        return False
    nearly_square = columns > MAX_LIST_WIDTH + 1 and abs(rows - columns) <= 2
    return nearly_square or (second.min() < 0 and rows < 2 * columns) or (second % 1).any()
