"""Read a recorded series of tosses from a table."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.validation import ensure_list, validate_bool
from doxa.io.dates import read_timestamps
from doxa.io.tables import (
    BOOLEAN_WORDS,
    FileInput,
    build_ambiguity_error,
    build_cell_error,
    find_column,
    is_row_counter,
    match_rows,
    match_values,
    normalize_value,
    parse_table,
    read_content,
    require_one_sheet,
    to_numbers,
)
from doxa.media.outlets import Tosses

_HEADS, _TAILS = ["1", "h", "head", "heads"], ["0", "t", "tail", "tails", "f"]
_OUTCOME_WORDS = BOOLEAN_WORDS | dict.fromkeys(_HEADS, "1") | dict.fromkeys(_TAILS, "0") | {"": ""}
_MAX_COLUMNS = 1000
_BLANKS = ["na", "nan", "null"]
_PANDAS_COLUMN = re.compile(r"0(?:\n[01])++\s*+")
# One line of tosses, or lines of them with nothing between.
_RUN = re.compile(
    r"\s*+(?:\[?(?:[01][,; \t]*+)++\]?|(?:[HT][,; \t]*+)++|[01\n]++|[HT\n]++)\s*+", re.IGNORECASE
)


def read_tosses(
    file: FileInput,
    *,
    column: str | None = None,
    heads: str | Iterable[str] = (),
    tails: str | Iterable[str] = (),
    where: Mapping[str, Any] | None = None,
    order_by: str | None = None,
    day_first: bool | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    truth: float | None = None,
) -> Tosses:
    """Read one toss from each row of a table.

    1 and 0, H and T, true and false, or yes and no need no options, and the first two pairs may be written in
    a run, as `HTTH`. Blank cells are left out.

    Parameters
    ----------
    file : path or file object
        Delimited text or an .xlsx workbook.
    column : str, optional
        The heading of the tosses. Needed if several columns could hold them.
    heads, tails : str or iterable of str
        The values that are heads, and those that are tails. If only one is given, all other values are the
        other outcome. If both are, the remaining values are left out.
    where : mapping, optional
        Keep the rows with these values, by heading.
    order_by : str, optional
        A column of numbers, dates or times to sort by. By default the file's order is kept.
    day_first : bool, optional
        Whether 01/02/2024 is in February, if no date in `order_by` shows it.
    header : bool, optional
        Whether the first row is a heading. Needed if a .csv file starts with 0, as pandas heads a column.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The text encoding. By default it is detected.
    truth : float, optional
        The outlet's true bias, if it is known.

    Returns
    -------
    Tosses
        Its `notes` count what was read and left out.

    Examples
    --------
    >>> import io
    >>> read_tosses(io.StringIO("rating\\nreal\\nfake\\nreal"), column="rating", heads="real").probabilities
    array([1., 0., 1.])
    """
    headings = [name for name in (column, order_by, *(where or {})) if name is not None]
    content, heads, tails = read_content(file, encoding), ensure_list(heads), ensure_list(tails)
    header = bool(headings) or (None if header is None else validate_bool("header", header))
    if not (header or heads or tails) and isinstance(content.data, str) and _RUN.fullmatch(content.data):
        if (
            header is None
            and content.name.lower().endswith(".csv")
            and _PANDAS_COLUMN.fullmatch(content.data)
        ):
            raise build_ambiguity_error(
                f"{content.name}, line 1: 0 could be a toss, or the heading that pandas gives a column.",
                [({"header": False}, "a toss"), ({"header": True}, "a heading")],
            )
        content = content._replace(data="\n".join(re.sub(r"\W", "", content.data)))
    table = parse_table(content, bool(header), known_headings=headings, sheet=sheet, max_columns=_MAX_COLUMNS)
    require_one_sheet(table, "tosses")
    table = table[match_rows(table, where or {})]
    if order_by is not None:
        table = table.iloc[_sort_rows(table[find_column(table, order_by, required=True)], day_first)]
    notes = table.attrs["notes"]
    if column is None:
        cells = _find_tosses(table, heads, tails, may_have_heading=header is None)
        if 1 < len(table) > len(cells):
            notes += (f"Took line {table.index[0]} for a heading.",)
    else:
        cells = table[find_column(table, column, required=True)]
    is_heads, is_tails = _classify_outcomes(cells, heads, tails)
    if not (is_heads | is_tails).any():
        raise InputError(f"{table.attrs['file']} holds no tosses.")
    tosses = Tosses(is_heads[is_heads | is_tails].astype(float), truth=truth)
    note = f"Read {is_heads.sum():,} heads and {is_tails.sum():,} tails"
    skipped_count = len(cells) - is_heads.sum() - is_tails.sum()
    note += f", and left out {skipped_count:,} that are neither." if skipped_count else "."
    tosses.notes = (note, *notes)
    return tosses


def _normalize_cells(cells: pd.Series) -> pd.Series:
    """Normalize the cells for comparison, with "" for a blank."""
    texts = cells.fillna("")
    return texts.map({cell: normalize_value(cell) for cell in texts.unique()}).replace(_BLANKS, "")


def _find_tosses(
    table: pd.DataFrame, heads: list[Any], tails: list[Any], may_have_heading: bool
) -> pd.Series:
    """Return the only row or column that could hold the tosses, without its heading if it has one."""
    if len(table) == 1 and isinstance(table.columns, pd.RangeIndex):
        table = table.iloc[0].set_axis([table.index[0]] * table.shape[1]).rename(0).to_frame()
    outcome_values = {normalize_value(value) for value in [*heads, *tails]}
    columns = [cells for _, cells in table.items()]
    if len(columns) > 1:
        has_row_numbers = is_row_counter(columns[0].iloc[1:]) or is_row_counter(columns[0])
        cells_and_keys = [
            (cells, set(_normalize_cells(cells.iloc[1:]))) for cells in columns[has_row_numbers:]
        ]
        columns = [
            cells
            for cells, keys in cells_and_keys
            if (outcome_values <= keys if outcome_values else {""} != keys <= _OUTCOME_WORDS.keys())
        ]
    if len(columns) != 1:
        raise InputError(f"Say which column holds the tosses, with {format_parameter('column')}.", "column")
    if not may_have_heading:
        return columns[0]
    # pandas heads a column with 0, and its index with nothing.
    if table.shape[1] > 1 and pd.isna(table.iat[0, 0]):
        return columns[0].iloc[1:]
    return _drop_heading(columns[0], outcome_values, bool(heads) != bool(tails) and table.shape[1] == 1)


def _drop_heading(cells: pd.Series, outcome_values: set[str], any_word_counts: bool) -> pd.Series:
    """Drop a first word that never recurs: a heading, or a title if a blank line follows."""
    if len(cells) > 2 and cells.iloc[0] == "0" and not cells.iloc[1:].str.fullmatch(r"\d+", na=False).any():
        return cells.iloc[1:]  # pandas' heading above 1.0 and 0.0, or True and False
    keys = _normalize_cells(cells)
    is_toss = (
        keys.isin([*outcome_values, *_OUTCOME_WORDS])
        | keys.duplicated(keep=False)
        | keys.str.fullmatch(r"\d+", na=False)
    )
    styles = [(key.isdecimal(), len(key) == 1) for key in keys.unique() if key]
    if (
        keys.iloc[0] not in outcome_values
        and keys.iloc[0].isalpha()
        and styles[1:]
        and styles[0] not in styles[1:]
    ):
        is_toss.iloc[0] = (keys == keys.iloc[0]).sum() > 1  # `y` or `heads` above ones and zeros
    if any_word_counts and not is_toss.iloc[0]:
        raise InputError(
            f"{cells.iloc[0]!r} may be a heading or a toss. "
            f"Name it as {format_parameter('column')}, or as a value."
        )
    has_title = len(cells) > 1 and cells.index[1] > cells.index[0] + 1 and not is_toss.iloc[1]
    return cells if is_toss.iloc[0] else cells.iloc[1 + has_title :]


def _classify_outcomes(cells: pd.Series, heads: list[Any], tails: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    keys = _normalize_cells(cells)
    filled = (keys != "").to_numpy()
    if not (heads or tails):
        if (is_invalid := ~keys.isin(_OUTCOME_WORDS) | ((keys == "f") & (keys == "h").any())).any():
            problem = f"is neither heads nor tails. Name the heads with {format_parameter('heads')}."
            raise build_cell_error(cells, is_invalid, problem)
        outcomes = keys.map(
            _OUTCOME_WORDS | ({"t": "1"} if (keys == "f").any() else {})
        )  # Beside F, T is true.
        return (outcomes == "1").to_numpy(), (outcomes == "0").to_numpy()
    is_heads, is_tails = (
        match_values(cells, heads, "value for heads"),
        match_values(cells, tails, "value for tails"),
    )
    if (is_heads & is_tails).any():
        raise build_cell_error(cells, is_heads & is_tails, "is named as both heads and tails.")
    return is_heads if heads else filled & ~is_tails, is_tails if tails else filled & ~is_heads


def _sort_rows(cells: pd.Series, day_first: bool | None) -> np.ndarray:
    if cells.isna().any():
        raise build_cell_error(cells, cells.isna(), "cannot order the row. Fill it in or remove the row.")
    keys = to_numbers(cells, errors="coerce").to_numpy()
    if np.isnan(keys).any():
        keys = read_timestamps(cells, f"column {cells.name!r}", day_first)
    return np.argsort(keys, kind="stable")
