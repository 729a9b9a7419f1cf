"""Narrow a table to one race, and never pool two races unless the user asks for it."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.io.dates import read_ranges
from doxa.io.tables import (
    Column,
    build_ambiguity_error,
    find_column,
    get_term,
    match_values,
    normalize_name,
    normalize_value,
)
from doxa.polls.parsing import cells
from doxa.polls.parsing.answers import Kind
from doxa.polls.parsing.columns import list_race_columns
from doxa.polls.parsing.table import PollTable

Where = Mapping[str, object]
"""For each heading, the value to keep, or several values."""


def match_where(table: PollTable, where: Where) -> tuple[np.ndarray, dict[str, list[str]]]:
    """Return a mask of the rows that `where` keeps, and its values by heading.

    A key is a heading or a role. A pollster's name also matches its rows that name a client.
    """
    mask, filters = np.ones(len(table.text), bool), {}
    for key, requested in where.items():
        heading = (
            find_column(table.text, key)
            or table.columns.get(key)
            or find_column(table.text, key, required=True)
        )
        values = list(requested) if pd.api.types.is_list_like(requested) else [requested]  # type: ignore[call-overload]
        column = table.text[heading]
        if heading == table.columns.get("pollster"):
            spellings = [
                cells.map_cells(column, clean) for clean in (cells.strip_client, cells.strip_footnotes, str)
            ]
            matches = match_values(pd.Series(np.concatenate(spellings)), values, f"{heading} value")
            mask &= matches.reshape(len(spellings), -1).any(axis=0)
        else:
            mask &= match_values(column, values, f"{heading} value")
        filters[heading] = ["" if value is None else str(value) for value in values]
    if not mask.any():
        raise InputError(f"No row meets every {format_parameter('where')} condition. Loosen one.", "where")
    return mask, filters


def iterate_default_filters(
    table: PollTable, election_day: pd.Timestamp | None, filtered: Collection[str]
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield a heading, a value and a mask for the national rows, and for the rows of this election."""
    headings = [
        heading
        for heading in table.headings
        if heading not in filtered and not is_answer_column(table, heading)
    ]
    areas = list_race_columns(headings, "area")
    for heading in [*areas, *(name for name in headings if name not in areas and _shows_areas(table, name))]:
        yield heading, "national", _is_national(table.text[heading])
    if election_day is None:
        return
    for heading in list_race_columns(headings, "election_date"):
        column, years = table.text[heading], pd.Series(0, table.text.index)
        is_today = [
            read_ranges(column, "", order, years=years)["end"] == election_day for order in (True, False)
        ]
        if np.any(is_today):
            yield heading, str(election_day.date()), np.any([*is_today, column.isna()], axis=0)
    for heading in list_race_columns(headings, "election_year"):
        year = str(election_day.year)
        if (mask := cells.map_cells(table.text[heading], normalize_value) == year).any():
            yield heading, year, mask | table.text[heading].isna().to_numpy()


def require_one_race(table: PollTable, mask: np.ndarray, filtered: Collection[str]) -> None:
    """Refuse rows that differ in area, office, round or election, unless `where` selected them so."""
    areas = list_race_columns(table.headings, "area")
    differing = []
    for heading in list_race_columns(table.headings):
        column = table.text[heading][mask]
        if (
            heading in filtered
            or is_answer_column(table, heading)
            or (heading in areas and _is_national(column).all())
        ):
            continue
        if len(set(map(normalize_value, column.dropna().unique()))) > 1 and not _is_year_of_date(
            table, heading
        ):
            differing.append(column)
    if differing:
        also = f" They also differ in {', '.join(str(column.name) for column in differing[1:])}." * bool(
            differing[1:]
        )
        raise build_race_error(f"There are several races in {table.name}.{also}", differing[0])


def build_race_error(cause: str, column: pd.Series, hint: str = "") -> InputError:
    counts = column.fillna("").value_counts()
    readings = [({"where": {column.name: value}}, f"{count:,}") for value, count in counts.items()]
    return build_ambiguity_error(cause, readings, hint)


def is_answer_column(table: PollTable, heading: str) -> bool:
    """A candidate named Land is no area, but a column of round numbers is no answer."""
    kind = table.kinds.get(heading) or table.kinds.get(cells.clean_answer_name(heading))
    return "candidate" not in table.columns and kind is not None and kind is not Kind.METADATA


def _shows_areas(table: PollTable, heading: str) -> bool:
    """Return whether a column without a role has the value `National`, and no party has that name."""
    if heading in table.columns.values() or get_term("races", "method").matches(heading):
        return False
    names = {"national", "nationwide", "nacional", "nazionale"} - set(map(normalize_name, table.kinds))
    return not names.isdisjoint(map(normalize_name, Column(table.text, heading).sample))


def _is_national(column: pd.Series) -> np.ndarray:
    is_national = get_term("races", "national").get_rank
    return cells.map_cells(column, lambda cell: not normalize_name(cell) or is_national(cell) is not None)


def _is_year_of_date(table: PollTable, heading: str) -> bool:
    """A Year column may be the election's, or only a part of each poll's date."""
    if heading != table.columns.get("year"):
        return False
    years, questions = pd.to_numeric(table.text[heading], errors="coerce"), table.questions
    agrees = (years >= questions["start"].dt.year) & (years <= questions["published"].dt.year)
    return bool((agrees | years.isna() | questions["end"].isna()).mean() >= 0.95)
