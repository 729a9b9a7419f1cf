"""Infer which columns or edge attributes hold weights, signs, times and relations, and parse them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.io.tables import (
    BOOLEAN_WORDS,
    Column,
    build_ambiguity_error,
    build_cell_error,
    find_column,
    get_term,
    infer_roles,
    list_columns,
    match_values,
    normalize_name,
    to_numbers,
)
from doxa.network.edges import ColumnOptions, EdgeList
from doxa.network.layers import MIN_UNIX_TIME

UNWEIGHTED = "none"
"""The value of `weight` that gives every edge weight 1."""
SAMPLE_ROWS = 500
SIGN_WORDS = {
    word: weight
    for term, weight in [("ally", 1.0), ("opponent", -1.0), ("neutral", 0.0)]
    for word in get_term("signs", term).ranks
}

_NUMBER = re.compile(r"[-+.,\deE]*\d[.,]?")
_GENERIC_HEADING = re.compile(r"(v|x|col|column|unnamed)?\d+")
_BOOLEANS = BOOLEAN_WORDS | {"1": "1", "0": "0"}
_MIN_INCREASING_VALUES = 5
_MIN_COMPLETE_AGENTS = 5


def read_edge_columns(
    edges: EdgeList,
    table: pd.DataFrame,
    options: ColumnOptions,
    adjacent: Any = None,
    *,
    is_graph: bool = False,
) -> list[Any]:
    """Set the weights, times and relations of `edges` from their other columns.

    Parameters
    ----------
    edges : EdgeList
        The edges, which are changed in place.
    table : pandas.DataFrame
        A row for each edge, without the endpoints.
    options : ColumnOptions
        The user's choices. `weight` must be one of the table's headings, or "none".
    adjacent : optional
        The heading after two endpoints that have no known headings, where a weight is customary.
    is_graph : bool
        Whether the columns are a graph's attributes. An edge without a weight then has 1, as in networkx.

    Returns
    -------
    list
        The headings that the weights came from.
    """
    columns = {heading: column for heading, column in list_columns(table).items() if column.is_filled()}
    roles = infer_roles(columns, "edges", _PREDICATES)
    weight, sign = roles.get("weight"), roles.get("sign")
    if options.weight is not None:
        weight, sign = options.weight if options.weight in table.columns else None, None
    else:
        if sign is None:
            sign = next(
                (name for name in columns if name != weight and _holds_sign_words(columns[name])), None
            )
        if weight is None and sign is None:
            weight = roles.get("presence") or _infer_unnamed_weight(columns, roles, adjacent, is_graph)
            if weight is None and not is_graph:
                _require_no_pair_values(edges, _list_unassigned_numeric(columns, roles))
        elif sign is None:
            _require_no_rival(columns, roles, weight)
    if options.opponent_value is not None and sign is None:
        sign = roles.get("sign") or roles.get("relation") or (adjacent if weight is None else weight)
        if sign is None:
            raise InputError(
                f"opponent_value needs a column of signs. Name it with {format_parameter('weight')}."
            )
        weight = None if weight == sign else weight
    weights = np.ones(len(table)) if weight is None else parse_weights(table[weight], allow_blank=is_graph)
    edges.weight = np.where(np.isnan(weights), 1.0, weights)
    if sign is not None:
        edges.weight = _apply_signs(edges.weight, table[sign], weight, options.opponent_value, is_graph)
    used = [heading for heading in (weight, sign) if heading is not None]
    _attach_layers(edges, {name: columns[name] for name in columns if name not in used}, roles)
    return used


def read_edge_attributes(edges: EdgeList, records: list[dict[str, Any]], options: ColumnOptions) -> None:
    """Apply `read_edge_columns` to a graph's edge attributes, one dict per edge, and add notes."""
    names = sorted(set().union(*filter(None, records)), key=str)
    if options.weight is not None and not is_unweighted(options.weight, names):
        options = options._replace(
            weight=find_column(pd.DataFrame(columns=names), options.weight, required=True)
        )
    used: list[Any] = []
    is_default = options.weight is None and options.opponent_value is None
    if is_default and names == ["weight"]:  # The usual case needs no DataFrame.
        weights = [record.get("weight", 1) for record in records]
        if set(map(type, weights)) <= {int, float}:
            edges.weight, used = np.array(weights, float), names
    if not used and (names or not is_default):
        sample = records[:SAMPLE_ROWS] + records[SAMPLE_ROWS :: len(records) // SAMPLE_ROWS + 1]
        relevant = [name for name in names if name == options.weight or _could_have_role(name, sample)]
        columns = {name: [record.get(name) for record in records] for name in relevant}
        used = read_edge_columns(edges, pd.DataFrame(columns, range(len(records))), options, is_graph=True)
    if used:
        edges.notes.append(f"Weights are from the edge attribute {' times '.join(map(repr, used))}.")
    if unused := [
        repr(name) for name in names if name not in used and normalize_name(name) not in ("id", "key")
    ]:
        edges.notes.append(f"Not used: edge attribute {', '.join(unused[:10])}.")


def is_unweighted(weight: Any, headings: Any) -> bool:
    """Return whether the `weight` option asks for weight 1 on every edge."""
    return isinstance(weight, str) and weight.lower() == UNWEIGHTED and weight not in headings


def parse_weights(cells: pd.Series, *, allow_blank: bool = False) -> np.ndarray:
    """Parse numbers, words such as `ally` and `foe`, or booleans. A blank is NaN if it is allowed."""
    if allow_blank and cells.hasnans:
        weights = np.full(len(cells), np.nan)
        weights[cells.notna().to_numpy()] = parse_weights(cells.dropna().infer_objects())
        return weights
    if cells.dtype.kind not in "biuf":
        column = Column(cells.to_frame("cells"), "cells")
        if get_word_fraction(column, SIGN_WORDS) > 0.25 and (_parse_sample(column).abs() == 1).all():
            option = format_parameter("opponent_value")
            problem = f"is no sign, such as ally or foe. Name the opponents' value with {option}."
            words = SIGN_WORDS | {"1": 1.0, "+1": 1.0, "-1": -1.0}
            return translate_words(cells, words, problem).astype(float)
        if get_word_fraction(column, BOOLEAN_WORDS) > 0.5:
            return translate_words(cells, _BOOLEANS, "is neither yes nor no. Correct it.").astype(float)
    weights = to_numbers(cells).to_numpy()
    if (is_blank := np.isnan(weights)).any():
        raise build_cell_error(cells, is_blank, "is no weight. Give the tie a number or remove the row.")
    return weights


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def are_timestamps(values: np.ndarray) -> bool:
    """Return whether all values are Unix times, or days such as 20240131."""
    if not len(values) or values.min() < 19000101:
        return False
    day, month = values % 100, values // 100 % 100
    is_day = (values <= 21001231) & (day >= 1) & (day <= 31) & (month >= 1) & (month <= 12)
    return bool((values > MIN_UNIX_TIME).all() or is_day.all())


def could_be_times(values: np.ndarray) -> bool:
    """Return whether unheaded values look like years, or like a clock that never runs backwards."""
    if not len(values) or values.min() < 0 or (values % 1).any():
        return False
    steps = np.diff(values)
    is_clock = (steps >= 0).all() and np.count_nonzero(steps) + 1 >= _MIN_INCREASING_VALUES
    return bool(is_clock or 1800 <= values.min() <= values.max() <= 2100)


def get_word_fraction(column: Column, words: Any) -> float:
    """Return the fraction of the column's sample that is among `words`."""
    if column.cells.dtype.kind in "biufmM":
        return 0.0
    return column.compute_fraction(lambda cell: cell.strip().lower() in words)


def translate_words(cells: pd.Series, words: Mapping[str, Any], problem: str) -> np.ndarray:
    """Map each cell through `words`. Any other cell raises an InputError that ends with `problem`."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = pd.Series([words.get(str(cell).strip().lower()) for cell in distinct], dtype=object)
    if values.isna().any():
        raise build_cell_error(cells, values.isna().to_numpy()[codes], problem)
    return values.to_numpy()[codes]


def format_heading(heading: Any) -> str:
    """Return a heading for a message. A column without one is numbered from 1."""
    return str(heading + 1) if isinstance(heading, int) else repr(heading)


def _select_weight(heading: Any) -> dict[str, Any]:
    """Return the argument that takes the weights from a column. One without a heading is numbered from 1."""
    return {"weight": heading + 1 if isinstance(heading, int) else heading}


def _holds_weights(role: str) -> Callable[[Column], bool]:
    """A whole heading settles the role, so that bad cells are reported. A keyword needs values that fit."""
    return lambda column: (
        get_term("edges", role).get_rank(column.heading) is not None
        or column.is_numeric()
        or get_word_fraction(column, SIGN_WORDS) > 0.5
    )


_PREDICATES: dict[str, Callable[[Column], bool]] = {
    "sign": _holds_weights("sign"),
    "weight": _holds_weights("weight"),
    "presence": lambda column: column.compute_fraction(lambda cell: cell.lower() in _BOOLEANS) == 1,
    "start": Column.is_filled,
    "end": Column.is_filled,
    "time": Column.is_filled,
    "relation": lambda column: column.is_text() or normalize_name(column.heading) in ("layer", "relation"),
}


def _could_have_role(name: Any, sample: list[dict[str, Any]]) -> bool:
    if any(get_term("edges", role).matches(name) for role in _PREDICATES):
        return True
    values = (record.get(name) for record in sample)
    return not _is_attribute(name) and any(
        value < 0
        if isinstance(value, int | float)
        else isinstance(value, str) and value.lower() in SIGN_WORDS
        for value in values
    )


def _is_attribute(heading: Any) -> bool:
    return get_term("edge_columns", "attribute").matches(heading)


def _parse_sample(column: Column) -> pd.Series:
    return to_numbers(column.cells.dropna().iloc[:SAMPLE_ROWS], "coerce", whole=True).dropna()


def _holds_sign_words(column: Column) -> bool:
    """Return whether words tell allies from opponents. Dashes alone may be blanks."""
    if get_word_fraction(column, SIGN_WORDS) <= 0.25:
        return False
    words = {str(cell).strip().lower() for cell in column.cells.dropna().unique()}
    return "+" in words or any(SIGN_WORDS.get(word, 1) <= 0 for word in words - {"-"})


def _list_unassigned_numeric(columns: dict[Any, Column], roles: dict[str, Any]) -> list[Any]:
    has_coordinates = any(normalize_name(heading) == "y" for heading in columns)  # R's i, j, x has weights.
    return [
        heading
        for heading, column in columns.items()
        if heading not in roles.values()
        and not (_is_attribute(heading) or (has_coordinates and normalize_name(heading) == "x"))
        and column.cells.dtype.kind not in "mM"
        and column.compute_fraction(is_number) > 0
    ]


def _has_negative(column: Column) -> bool:
    return bool((to_numbers(column.cells, "coerce", whole=True) < 0).any())


def _build_weight_error(cause: str, headings: list[Any]) -> InputError:
    readings = [(_select_weight(heading), "") for heading in headings]
    return build_ambiguity_error(cause, [*readings, ({"weight": UNWEIGHTED}, "weight 1")])


def _infer_unnamed_weight(
    columns: dict[Any, Column], roles: dict[str, Any], adjacent: Any, is_graph: bool
) -> Any:
    """Return the weights' column where no heading names one, if nothing else is plausible for it."""
    numeric = _list_unassigned_numeric(columns, roles)
    is_unclear = False
    if adjacent in numeric:
        values = _parse_sample(columns[adjacent]).to_numpy()
        is_unheaded = _GENERIC_HEADING.fullmatch(normalize_name(adjacent)) is not None
        if get_term("edge_columns", "amount").matches(adjacent):
            return adjacent
        if are_timestamps(values):
            numeric.remove(adjacent)
        elif is_unheaded and not could_be_times(values):
            return adjacent
        else:
            is_unclear = is_unheaded or len(numeric) == 1
    signed = [heading for heading in numeric if _has_negative(columns[heading])]
    # A graph may carry any number of attributes, so an unknown name is never enough there.
    if len(signed) == 1 and not is_graph and (len(numeric) == 1 or signed == [adjacent]):
        return signed[0]
    if signed or is_unclear:
        candidates = signed or [adjacent]
        names = " and ".join(map(format_heading, candidates[:10]))
        raise _build_weight_error(
            f"Column {names} could hold weights, or something else such as times.", candidates
        )
    return None


def _require_no_pair_values(edges: EdgeList, numeric: list[Any]) -> None:
    """Refuse to give weight 1 to a list of all pairs, since only its numbers say which pairs have an edge."""
    agent_count = len(edges.labels)
    min_pair_count = 0.9 * agent_count * (agent_count - 1) / 2
    if numeric and agent_count >= _MIN_COMPLETE_AGENTS and len(edges.source) >= min_pair_count:
        first, second = np.sort([edges.source, edges.target], axis=0).astype(np.int64)
        if len(pd.unique((first * agent_count + second)[first != second])) >= min_pair_count:
            raise _build_weight_error("The rows list nearly every pair of agents.", numeric[:10])


def _require_no_rival(columns: dict[Any, Column], roles: dict[str, Any], weight: Any) -> None:
    """Refuse to choose between equally named weights, or to lose the signs that another column holds."""
    term = get_term("edges", "weight")
    is_whole_heading = term.get_rank(weight) is not None
    is_constant = len(set(columns[weight].sample)) == 1 < len(columns[weight].sample)
    rivals = [
        heading
        for heading in _list_unassigned_numeric(columns, roles)
        if (term.has_keyword(heading) and not is_whole_heading)
        or (
            (term.matches(heading) or is_constant)
            and _has_negative(columns[heading])
            and not _has_negative(columns[weight])
        )
    ]
    if rivals:
        names = " and ".join(map(format_heading, [weight, *rivals[:10]]))
        raise _build_weight_error(f"The columns {names} could each hold the weights.", [weight, *rivals])


def _apply_signs(
    weights: np.ndarray, cells: pd.Series, weight_heading: Any, opponent_value: Any, is_graph: bool
) -> np.ndarray:
    """Combine weights with a column of signs. Where a sign is blank, the weight keeps its own."""
    if opponent_value is not None:
        signs = np.where(match_values(cells.astype(object), opponent_value, "opponent value"), -1.0, 1.0)
        signs[cells.isna().to_numpy()] = np.nan
    else:
        signs = parse_weights(cells, allow_blank=is_graph or weight_heading is not None)
        _require_no_sign_codes(cells, signs)
    if weight_heading is None:
        return np.where(np.isnan(signs), 1.0, signs)
    if (is_conflict := (weights < 0) & (signs > 0)).any():
        problem = (
            f"contradicts the edge's negative weight. Choose one column with {format_parameter('weight')}."
        )
        raise build_cell_error(cells, is_conflict, problem)
    return np.where(np.isnan(signs), weights, np.abs(weights) * np.sign(signs))


def _require_no_sign_codes(cells: pd.Series, signs: np.ndarray) -> None:
    """Refuse signs coded as 0 and 1, or 1 and 2, since the codes do not say which one is the opponent."""
    if (signs < 0).any() or (cells.dtype.kind == "O" and _holds_only_words(cells)):
        return
    codes = pd.unique(signs[~np.isnan(signs)])
    if 1 < len(codes) <= 3 and not (codes % 1).any():
        values = [str(value) for value in cells.dropna().unique()[:3]]
        readings = [({"opponent_value": value}, "") for value in values]
        raise build_ambiguity_error(
            f"Column {format_heading(cells.name)} has signs {', '.join(values)}, none negative.",
            [*readings, (_select_weight(cells.name), "the numbers are weights")],
        )


def _holds_only_words(cells: pd.Series) -> bool:
    return all(str(cell).lower() in SIGN_WORDS for cell in cells.dropna().unique())


def _attach_layers(edges: EdgeList, columns: dict[Any, Column], roles: dict[str, Any]) -> None:
    """Keep the unparsed times and relations, for `select_layers`."""
    cells = {role: columns[heading].cells for role, heading in roles.items() if heading in columns}
    edges.relation = cells.get("relation")
    # Without headings, a time is the third column or follows the weight.
    unheaded = next((columns[heading] for heading in columns if isinstance(heading, int)), None)
    if "start" in cells:
        edges.start = cells["start"]
        edges.end = cells.get("end", pd.Series(np.nan, edges.start.index))
    elif "time" in cells or (unheaded and unheaded.is_numeric()):
        edges.start = edges.end = unheaded.cells if unheaded and "time" not in cells else cells["time"]
