"""Load a file or a DataFrame as text cells, and undo layouts that are meant for the eye."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.io.dates import is_date_text
from doxa.io.tables import (
    MISSING,
    TEXT,
    Column,
    FileInput,
    get_term,
    infer_roles,
    list_columns,
    normalize_name,
    parse_table,
    read_content,
)
from doxa.io.tables.layout import merge_heading_rows
from doxa.io.tables.read import clean_headings
from doxa.io.tables.webpage import MAX_PAGE_CELLS
from doxa.polls.parsing.cells import holds_shares, parse_share
from doxa.polls.parsing.columns import DATE_ROLES, holds_dates, list_key_columns
from doxa.polls.parsing.long import MAX_NAMES

_PAIR_SEPARATOR = re.compile(r"[;|\n]|,(?!\d)")
_NAMED_SHARE = re.compile(r"([\"']?[^\W\d][^:=]{0,60}?)(?: ?[:=] ?| )\(?(<?\d[^\s()%]{0,20}) ?%?\)?")
_MAX_NUMBERS_BESIDE_PACKED = 3  # such as a margin of error, a lead and the undecided
_BLANKS = pa.array(
    [*MISSING, *map(str.upper, MISSING), "NaN", "None", "\u2013", "\u2014", "??", "Not Available"],
    pa.large_string(),
)


def load_text_table(
    source: FileInput | pd.DataFrame,
    known_headings: Collection[str],
    sheet: str | None = None,
    encoding: str | None = None,
    row_errors: dict[int, str] | None = None,
) -> pd.DataFrame:
    """Return stripped text under distinct headings, with NaN for `NA` and the like.

    Of several sheets that look alike, the only one whose title fits national voting intention is read. See
    `parse_table` for `row_errors`.
    """
    if isinstance(source, pd.DataFrame):
        table = _convert_frame(source)
    else:
        content = read_content(source, encoding)

        def parse_sheet(title: str | None) -> pd.DataFrame:
            return parse_table(
                content,
                True,
                known_headings=known_headings,
                sheet=title,
                max_columns=MAX_NAMES,
                row_errors=row_errors,
            )

        table = parse_sheet(sheet)
        titles = table.attrs.get("sheets", ())
        if len(titles) > 1 and len(national := _list_main_titles(titles)) == 1:
            table = parse_sheet(national[0])
            others = ", ".join(repr(title) for title in titles[:10] if title != national[0])
            table.attrs["notes"] += (
                f"Read the table {national[0]!r}, and not {others}; {format_parameter('sheet')} chooses one.",
            )
    arrays = {heading: pa.array(column.array, pa.large_string()) for heading, column in table.items()}
    for heading, array in arrays.items():
        if pc.any(is_blank := pc.is_in(array, _BLANKS)).as_py():
            table[heading] = pd.array(pc.if_else(is_blank, None, array), dtype=TEXT)
    return table


def transpose_if_dated(table: pd.DataFrame) -> pd.DataFrame:
    """Transpose a table that has a column for each date. Its rows are then numbered by column."""
    if sum(map(is_date_text, table.columns[1:])) <= max(1, table.shape[1] - 1) / 2 or len(table) > MAX_NAMES:
        return table
    names = clean_headings(["date", *table.iloc[:, 0].fillna("").tolist()])
    rows = np.column_stack([table.columns[1:], table.iloc[:, 1:].to_numpy(object).T])
    transposed = pd.DataFrame(rows, pd.RangeIndex(2, len(rows) + 2), names).astype(TEXT)
    transposed["date"] = transposed["date"].str.replace(r" \(\d+\)$", "", regex=True)  # a repeated heading
    transposed.attrs = table.attrs | {
        "notes": (*table.attrs.get("notes", ()), "Read each column as one poll.")
    }
    return transposed


def unpack_shares(table: pd.DataFrame) -> pd.DataFrame:
    """Replace the only column of cells such as `Red 44%, Blue 40%` with a column for each name."""
    columns = list_columns(table)
    packed = [name for name, column in columns.items() if holds_packed_shares(column)]
    if len(packed) != 1 or sum(map(holds_shares, columns.values())) > _MAX_NUMBERS_BESIDE_PACKED:
        return table
    pairs = map(_split_shares, table[packed[0]].fillna(""))
    spellings: dict[str, str] = {}
    rows = [{spellings.setdefault(normalize_name(name), name): share for name, share in row} for row in pairs]
    if len(spellings) > MAX_NAMES or len(spellings) * len(rows) > MAX_PAGE_CELLS:
        raise InputError(f"Column {packed[0]!r} has {len(spellings):,} names. Use a part of the table.")
    shares = pd.DataFrame(rows, table.index, dtype=TEXT)
    unpacked = pd.concat([table.drop(columns=packed), shares], axis=1)
    return unpacked.set_axis(clean_headings(unpacked.columns.tolist()), axis=1)


def _split_shares(cell: str) -> list[tuple[str, str]]:
    """Return the names and shares in a cell, or an empty list unless it holds only such pairs."""
    matches = [_NAMED_SHARE.fullmatch(part.strip(" {}")) for part in _PAIR_SEPARATOR.split(cell) if part]
    return [(match[1].strip("\"' "), match[2]) for match in matches if match] if all(matches) else []


def holds_packed_shares(column: Column) -> bool:
    """Return whether most cells hold names and shares that make up one poll."""

    def is_poll(cell: str) -> bool:
        shares = [parse_share(share) for _, share in _split_shares(cell)]
        return len(shares) > 1 and (50 <= sum(shares) <= 110 or 0.5 <= sum(shares) <= 1.1)

    return any(map(is_poll, column.sample[:5])) and column.compute_fraction(is_poll) > 0.5


def join_date_parts(table: pd.DataFrame) -> pd.DataFrame:
    """Join columns of years, months and days into one column of dates. Without days, a date is a month."""
    columns = list_columns(table)
    parts = infer_roles(
        columns, "polls", {"year": Column.is_numeric, "month": Column.is_filled, "day": Column.is_numeric}
    )
    if not parts.keys() >= {"year", "month"} or (
        "day" not in parts and any(map(holds_dates, columns.values()))
    ):
        return table
    year, month, *day = (table[heading].str.replace(r"\.0$", "", regex=True) for heading in parts.values())
    if not day:
        return table.assign(**{parts["month"]: month + "-" + year})
    return table.assign(**{parts["day"]: year + "-" + month + "-" + day[0]}).drop(columns=parts["month"])


def fill_merged_cells(table: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Continue the poll above in a row that starts with a blank and has neither a date nor a pollster."""
    identifying = [table.columns[0], *(roles[role] for role in [*DATE_ROLES, "pollster"] if role in roles)]
    is_continuation = np.all([table[heading].isna().to_numpy() for heading in identifying], axis=0)
    if not (is_continuation.any() and roles.keys() & {"pollster", "candidate"}):
        return table
    return table.fillna(
        table[list_key_columns(table.columns, roles)].groupby((~is_continuation).cumsum()).ffill()
    )


def read_years(table: pd.DataFrame, roles: dict[str, str]) -> pd.Series | None:
    """Return each row's year, from a column of years or from subheadings between the polls."""
    if "year" in roles:
        return table[roles["year"]].str.extract(r"^(\d{4})\b", expand=False).astype(float)
    if not (is_year := table.iloc[:, 0].str.fullmatch(r"(19|20)[0-9]{2}", na=False)).any():
        return None
    subheadings = table[is_year]
    years = subheadings.iloc[:, 0][subheadings.nunique(axis=1) == 1].astype(float)
    return None if years.empty else years.reindex(table.index).ffill()


def _list_main_titles(titles: Collection[str]) -> list[str]:
    """Return the titles that may hold national voting intention, by each level of their sections."""
    is_secondary, is_national = get_term("races", "secondary").matches, get_term("races", "national").matches
    main = [title for title in titles if not any(map(is_secondary, title.split(" / ")))]
    return [title for title in main if any(map(is_national, title.split(" / ")))] or main


def _convert_frame(source: pd.DataFrame) -> pd.DataFrame:
    has_labels = any(source.index.names) or isinstance(source.index, pd.DatetimeIndex)
    frame = source.reset_index(drop=not has_labels, allow_duplicates=True)
    levels = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    if frame.empty or (len(levels) == 1 and len(set(levels[0])) < len(levels[0])):
        raise InputError("The table needs at least one row, and a different heading for each column.")
    headings = clean_headings(merge_heading_rows(levels))
    columns = (column.astype(TEXT).str.replace("\xa0", " ").str.strip() for _, column in frame.items())
    return pd.DataFrame(dict(zip(headings, columns, strict=True)))
