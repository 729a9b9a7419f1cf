"""Read a table with one edge in each row: infer its endpoint and direction columns."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import (
    Column,
    build_ambiguity_error,
    build_cell_error,
    find_column,
    get_term,
    infer_roles,
    is_row_counter,
    list_columns,
    list_known_headings,
    normalize_name,
    to_numbers,
)
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.labels import index_endpoints
from doxa.network.weights import (
    SAMPLE_ROWS,
    SIGN_WORDS,
    are_timestamps,
    format_heading,
    get_word_fraction,
    is_number,
    is_unweighted,
    read_edge_columns,
    translate_words,
)

KNOWN_HEADINGS = (
    list_known_headings("edges", "source", "target", "weight", "sign")
    | list_known_headings("edge_columns", "endpoint")
) - {"w"}  # v, w is more often an edge.
RESERVED_HEADINGS = (  # Those that never head a column of agents.
    list_known_headings("edges", "weight", "sign", "time", "start", "end")
    | list_known_headings("edge_columns", "row_number")
) - {"start", "begin", "end"}
MAX_LIST_WIDTH = 4  # Two endpoints, a weight and a time.
MIN_PATTERN_ROWS = 6  # Fewer rows show a pattern by chance.

_IS_MUTUAL = {
    "undirected": True,
    "mutual": True,
    "<->": True,
    "directed": False,
    "->": False,
    "\u2192": False,
}
_ARROWS = {*_IS_MUTUAL, "<-", "\u2190"}
PLACEHOLDERS = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null"]
_NUMBERED_HEADING = re.compile(r"(?!unnamed)(\D+)\d+")
_UNIX_TIME = re.compile("[12][0-9]{9}")
_TWIN_MARKERS = [
    ("1$", "2"),
    ("a$", "b"),
    ("i$", "j"),
    ("^source|source$", "target"),
    ("^from|from$", "to"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("send", "receive"),
]


def read_edge_table(table: pd.DataFrame, options: ColumnOptions) -> EdgeList:
    """Return the edges in a table's rows. A row that names one agent and nothing else adds that agent."""
    table = table.reset_index() if isinstance(table.index, pd.MultiIndex) else table
    endpoints, has_known_endpoints = _find_endpoints(table, options)
    if "file" in table.attrs:
        table = _mask_placeholders(table, endpoints)
    row_numbers = filter(get_term("edge_columns", "row_number").matches, table.columns)
    others = table.drop(columns=[*endpoints, *row_numbers])
    source_cells, target_cells = table[endpoints[0]], table[endpoints[1]]
    is_isolate = lacks_target = target_cells.isna().to_numpy()
    if lacks_target.any():
        is_isolate = lacks_target & others.isna().all(axis=1).to_numpy()
    for cells, is_blank in [(source_cells, source_cells.isna()), (target_cells, lacks_target & ~is_isolate)]:
        if is_blank.any():
            raise build_cell_error(cells, is_blank, "names no agent. Fill it in or remove the row.")
    labels, source, target, notes = index_endpoints(source_cells, target_cells, "file" in table.attrs)
    if is_isolate.any():
        source, target, others = source[~is_isolate], target[~is_isolate], others[~is_isolate]
    edges = EdgeList(
        labels, source, target, np.ones(len(source)), directed=infer_declared_direction(endpoints)
    )
    for heading, column in list_columns(others).items():
        if get_word_fraction(column, _ARROWS) > 0.5:
            problem = "is no direction. Write Directed or Undirected."
            edges.declare_mutual(translate_words(others.pop(heading), _IS_MUTUAL, problem).astype(bool))
            break
    if options.weight is not None and not is_unweighted(options.weight, table.columns):
        options = options._replace(weight=_resolve_column(table, options.weight))
        if options.weight not in others:
            raise InputError(f"Column {format_heading(options.weight)} cannot hold both agents and weights.")
    following = table.columns[table.columns.get_loc(endpoints[1]) :]
    adjacent = None if has_known_endpoints else next(filter(others.__contains__, following), None)
    used = read_edge_columns(edges, others, options, adjacent)
    unused = [heading for heading in others.columns if heading not in used]
    edges.notes = [describe_columns(endpoints, used, unused), *notes]
    return edges


def infer_declared_direction(endpoints: Sequence[Any]) -> bool | None:
    """Return True if headings such as `follower` say that edges are directed, and otherwise None."""
    return any(map(get_term("edge_columns", "directed").matches, endpoints)) or None


def names_both_endpoints(table: pd.DataFrame) -> bool:
    """Return whether the headings name a source and a target, which `id1` and `id2` before `id3` do not."""
    headings = table.columns.drop(find_numbered_series(table))
    return all(any(map(get_term("edges", role).matches, headings)) for role in ("source", "target"))


def find_numbered_series(table: pd.DataFrame) -> list[str]:
    """Return the first three or more headings that differ only in a trailing number, if there are any."""
    by_stem: dict[str, list[str]] = {}
    for heading in table.columns:
        if match := _NUMBERED_HEADING.fullmatch(normalize_name(heading)):
            by_stem.setdefault(match[1], []).append(heading)
    return next((headings for headings in by_stem.values() if len(headings) > 2), [])


def are_twins(first: Any, second: Any) -> bool:
    """Return whether two headings differ only in a marker, as ccode1 and ccode2 do."""
    first, second = normalize_name(first), normalize_name(second)
    return first != second and any(re.sub(*marker, first) == second for marker in _TWIN_MARKERS)


def describe_columns(endpoints: Sequence[Any], used: Sequence[Any], unused: Sequence[Any]) -> str:
    """Return the note on which columns held the endpoints and the weights."""
    weights = f"weights from column {' times '.join(map(format_heading, used))}" if used else "weight 1"
    remainder = f" Not used: column {', '.join(map(format_heading, unused[:10]))}." if unused else ""
    source, target = map(format_heading, endpoints)
    return f"Ties run from column {source} to {target}, with {weights}.{remainder}"


def _mask_placeholders(table: pd.DataFrame, endpoints: list[Any]) -> pd.DataFrame:
    """Among numbered agents, R's NA and the like are blanks. Among names, they may be names."""
    for heading in endpoints:
        if (is_blank := table[heading].isin(PLACEHOLDERS)).any() and _are_numbered(
            table[endpoints][~is_blank]
        ):
            table = table.copy(deep=False)
            table[heading] = table[heading].mask(is_blank)
    return table


def _are_numbered(endpoints: pd.DataFrame) -> bool:
    cells = pd.concat([column for _, column in endpoints.items()]).dropna()
    return bool(len(cells) and (cells.str.fullmatch(r"[\d.]+", na=False) | cells.isin(PLACEHOLDERS)).all())


def _resolve_column(table: pd.DataFrame, column: Any) -> Any:
    """Return the heading that the user named. In a file, a number counts columns from 1."""
    is_position = "file" in table.attrs and str(column).isdecimal() and str(column) not in table.columns
    if is_position and 1 <= int(column) <= table.shape[1]:
        return table.columns[int(column) - 1]
    return find_column(table, str(column) if is_position else column, required=True)


def _find_endpoints(table: pd.DataFrame, options: ColumnOptions) -> tuple[list[Any], bool]:
    """Return the two headings, and whether the vocabulary names either role."""
    columns = list_columns(table)
    roles = infer_roles(columns, "edges", dict.fromkeys(["source", "target"], lambda _: True))
    endpoints = [
        roles.get(role) if choice is None else _resolve_column(table, choice)
        for role, choice in [("source", options.source), ("target", options.target)]
    ]
    spare = [
        name for name in columns if name not in endpoints and normalize_name(name) not in RESERVED_HEADINGS
    ]
    if endpoints == [None, None]:
        spare = _rank_endpoints(table, {heading: columns[heading] for heading in spare})
    endpoints = [spare.pop(0) if heading is None and spare else heading for heading in endpoints]
    if None in endpoints or endpoints[0] == endpoints[1] or not table.columns.is_unique:
        headings = ", ".join(map(format_heading, table.columns[:10]))
        raise InputError(
            f"{table.attrs.get('file', 'The table')} needs two columns of agents, such as source and target, "
            f"or a square matrix. Its columns are: {headings or 'none'}."
        )
    return endpoints, bool(roles)


def _rank_endpoints(table: pd.DataFrame, columns: dict[Any, Column]) -> list[Any]:
    """Return the first two columns, unless the table shows that one of them holds something else."""
    headings = list(columns)
    if [normalize_name(heading) for heading in headings[:2]] == ["id", "label"]:
        raise InputError(
            f"{table.attrs.get('file', 'The table')} lists agents, not ties. Give the file of ties as the "
            "network, and this one as its attributes."
        )
    if len(headings) < 3 or table.empty:
        return headings
    named = [heading for heading in headings[:50] if len(normalize_name(heading)) > 2]
    if twins := [pair for pair in combinations(named, 2) if are_twins(*pair)]:
        # Attributes of the two agents are twins too, but they have fewer distinct values.
        counts = [len({*columns[first].sample, *columns[second].sample}) for first, second in twins]
        return list(next(pair for pair, count in zip(twins, counts, strict=True) if 2 * count > max(counts)))
    head = table.iloc[:SAMPLE_ROWS][headings]
    first, second, third = (set(map(str, head[heading].tolist())) for heading in headings[:3])
    if _starts_with_row_numbers(head) or (
        all(map(_UNIX_TIME.fullmatch, first)) and max(map(len, second)) < 8
    ):
        return headings[1:]
    names_recur = first & third and not first & second and not any(map(is_number, third))
    is_verb = names_recur or {word.lower() for word in second} <= {*SIGN_WORDS, *_ARROWS}
    if not is_verb and not first & second:
        _require_no_later_pair(head)
    return headings[::2] if is_verb else headings  # Ann, likes, Bo


def _require_no_later_pair(head: pd.DataFrame) -> None:
    """Refuse to take two columns without a common value for endpoints, if two later ones share theirs."""
    for source, target in pairwise(head.columns[1:50] if isinstance(head.columns[0], str) else []):
        sources, targets = (set(map(str, head[heading].dropna())) for heading in (source, target))
        if len(sources & targets) >= max(MIN_PATTERN_ROWS, len(sources | targets) / 2):
            raise build_ambiguity_error(
                f"Two pairs of columns in {head.attrs.get('file', 'the table')} could hold the agents.",
                [
                    ({"source": source, "target": target}, "they share values"),
                    ({"source": head.columns[0], "target": head.columns[1]}, "two kinds of agent"),
                ],
            )


def _starts_with_row_numbers(head: pd.DataFrame) -> bool:
    """Return whether the first column only numbers the rows. Ambiguity raises InputError."""
    if not is_row_counter(head.iloc[:, 0]):
        return False
    if not isinstance(head.columns[0], int | np.integer):
        return get_term("edge_columns", "edge_id").matches(head.columns[0])
    second, third = (set(map(str, head.iloc[:, index])) for index in (1, 2))
    if not any(map(is_number, second | third)):
        return not {word.lower() for word in third} <= SIGN_WORDS.keys()
    # Weights repeat more than ids do.
    if len(third) < max(MIN_PATTERN_ROWS - 1, len(second) / 2) or not all(map(str.isdecimal, second | third)):
        return False
    if head.shape[1] == MAX_LIST_WIDTH and str(head.iat[0, 0]) == "0":
        last = to_numbers(head.iloc[:, -1], "coerce")
        return not last.hasnans and not are_timestamps(last.to_numpy())
    is_path = head.iloc[1:, 0].tolist() == head.iloc[:-1, 1].tolist()
    if (
        head.shape[1] == 3
        and not is_path
        and len(head) >= MIN_PATTERN_ROWS
        and 4 * len(second & third) > len(third)
    ):
        raise build_ambiguity_error(
            f"Column 1 of {head.attrs.get('file', 'the table')} could number the rows, or hold agents.",
            [
                ({"source": 2, "target": 3}, "it numbers the rows"),
                ({"source": 1, "target": 2, "weight": 3}, "column 3 holds weights"),
            ],
        )
    return False
