"""Derive each poll's fieldwork and publication dates from whichever date columns a table has."""

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.dates import infer_day_first, read_ranges
from doxa.io.tables import Column
from doxa.polls.parsing.cells import RowError, format_cell_error, map_cells
from doxa.polls.parsing.columns import DATE_ROLES, list_race_columns
from doxa.polls.parsing.long import number_groups

_MAX_FIELDWORK = np.timedelta64(185, "D")
_MAX_SWAP = np.timedelta64(14, "D")  # A start this far after the end may only be swapped with it.


def _list_grouping_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that name races. One of numbers may be a candidate's shares, or a year."""
    return [
        name for name in list_race_columns(table.columns, "area", "contest") if Column(table, name).is_text()
    ]


def _infer_orders(table: pd.DataFrame, headings: list[str]) -> dict[str, bool]:
    """Return whether each column is day-first: by all of them together, or else each by its own dates."""
    names = [f"column {heading!r}" for heading in headings]
    try:
        all_cells = pd.concat([table[heading] for heading in headings])
        return dict.fromkeys(headings, infer_day_first(all_cells, " and ".join(names)))
    except InputError:
        return {
            heading: infer_day_first(table[heading], name)
            for heading, name in zip(headings, names, strict=True)
        }


def read_timing(
    table: pd.DataFrame,
    roles: dict[str, str],
    day_first: bool | None,
    election_day: pd.Timestamp | None,
    years: pd.Series | None,
    file: str | None,
) -> tuple[pd.DataFrame, list[RowError]]:
    """Return each row's dates, and the errors in them.

    The columns are `start`, `end` and `published`, which are NaT in a row without a date, and `earliest` and
    `latest`, which bound the row's valid dates, or else those of the rows around it.
    """
    headings = {role: roles[role] for role in reversed(DATE_ROLES) if role in roles}
    columns = list(headings.values())
    orders = _infer_orders(table, columns) if day_first is None else dict.fromkeys(columns, day_first)
    years = None if years is None else years[table.index]
    races = number_groups(table, _list_grouping_columns(table)) if election_day is not None else None

    # The first column gives its year to the others. Fieldwork is last, since it is often written without one.
    ranges: dict[str, dict[str, np.ndarray]] = {}
    anchor: pd.Series | pd.Timestamp | None = election_day
    for role, heading in sorted(headings.items(), key=lambda item: item[0] == "fieldwork"):
        days = read_ranges(
            table[heading], f"column {heading!r}", orders[heading], years=years, before=anchor, groups=races
        )
        ranges[role] = {side: days[side].to_numpy("M8[s]") for side in ("start", "end")}
        if days["end"].notna().all() or role in ("date", "published"):
            anchor, years = days["end"], None

    def coalesce(side: str, *preferred_roles: str) -> np.ndarray:
        days = np.full(len(table), "NaT", "M8[s]")
        for role in filter(ranges.__contains__, preferred_roles):
            days = np.where(np.isnat(days), ranges[role][side], days)
        return days

    def list_errors(role: str, is_invalid: np.ndarray, problem: str) -> list[RowError]:
        cells = table[headings[role]]
        return [
            RowError(line, None, format_cell_error(cells, line, problem, file))
            for line in cells.index[is_invalid]
        ]

    end = coalesce("end", "end", "fieldwork", "date", "published", "start")
    start, published = (
        coalesce("start", "start", "fieldwork", "end", "date"),
        coalesce("end", "published", "date"),
    )
    errors = []
    for role, heading in headings.items():
        if (is_unread := np.isnat(ranges[role]["end"]) & table[heading].notna().to_numpy()).any():
            # Fieldwork is often given loosely, and a word may stand for a blank; other numbers are typos.
            is_typo = map_cells(table[heading], lambda cell: any(map(str.isdecimal, cell))) & (
                role != "fieldwork"
            )
            errors += list_errors(
                role, is_unread & (np.isnat(end) | is_typo), "is not a date. Write it as YYYY-MM-DD."
            )
    if "start" in ranges:
        problem = "is after the end of that poll's fieldwork. Correct the date that is wrong."
        errors += list_errors("start", ranges["start"]["start"] - end > _MAX_SWAP, problem)
    valid_days = [days["end"] for days in ranges.values()]
    earliest, latest = np.fmin.reduce(valid_days), np.fmax.reduce(valid_days)
    if (is_undated := np.isnat(end)).any():
        before, after = pd.Series(end).ffill().to_numpy(), pd.Series(end).bfill().to_numpy()
        earliest[is_undated], latest[is_undated] = (
            np.fmin(before, after)[is_undated],
            np.fmax(before, after)[is_undated],
        )
    timing = {
        "start": np.where((start <= end) & (end - start <= _MAX_FIELDWORK), start, end),
        "end": end,
        "published": np.where(published > end, published, end),
        "earliest": earliest,
        "latest": latest,
    }
    return pd.DataFrame(timing, table.index), errors
