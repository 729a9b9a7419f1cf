"""Read a table of races: their names, election days, weights and fundamentals. Results are not read here."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.dates import infer_day_first, read_dates
from doxa.io.tables import (
    FOOTNOTE,
    TEXT,
    FileInput,
    build_cell_error,
    find_column,
    normalize_name,
    to_numbers,
)
from doxa.polls.parsing import cells
from doxa.polls.parsing.loading import load_text_table
from doxa.polls.races import united_states
from doxa.polls.races.united_states import DISTRICT_STATES, NATION, US_PRESIDENT, get_unit_code

RACE_HEADINGS = ["race", "race_id", "contest"]
DAY_HEADINGS = ["election_day", "election_date", "date"]
MAX_RACES = 2000
"""On one day."""

_OPTIONAL_HEADINGS = {
    "lean": ["presidential_lean"],
    "incumbent": ["incumbent"],
    "previous_margin": ["previous_margin"],
    "electoral_votes": ["electoral_votes", "electors", "ev"],
    "seats": ["seats"],
    "office": ["office"],
    "state": ["state"],
    "region": ["region"],
    "name": ["name"],
    "uncontested": ["uncontested"],
}
KNOWN_HEADINGS = [*RACE_HEADINGS, *DAY_HEADINGS, *chain(*_OPTIONAL_HEADINGS.values())]
_OFFICE_PATTERNS = {
    "president": "^(us)?pres",
    "senate": "^(us)?sen",
    "governor": "^g[ou][vb]",
    "house": "house",
}
_INCUMBENT_WORDS = {"democrat": "1", "republican": "-1", "open": "0"}
_MAX_LOG_RATIO = 5
_MAX_WEIGHT = 100_000


class RaceTable(NamedTuple):
    """The races of any number of election days."""

    text: pd.DataFrame
    """The cells as written, indexed by line."""
    races: pd.DataFrame
    """By race: `election_day`, the US `code` or "", and each optional column (NaN if absent)."""
    columns: dict[str, str]
    """The heading that was read for each role."""


def read_race_table(
    source: FileInput | pd.DataFrame,
    *,
    election_day: pd.Timestamp | None = None,
    day_first: bool | None = None,
    poll_dates: Sequence[pd.Series] = (),
    encoding: str | None = None,
) -> RaceTable:
    """Read `source`, which may be `US_PRESIDENT`. `election_day` dates a table that has no dates."""
    if isinstance(source, str) and source == US_PRESIDENT:
        source = united_states.build_presidential_races()
    return parse_race_table(
        load_text_table(source, KNOWN_HEADINGS, encoding=encoding), election_day, day_first, poll_dates
    )


def parse_race_table(
    table: pd.DataFrame,
    election_day: pd.Timestamp | None,
    day_first: bool | None,
    poll_dates: Sequence[pd.Series],
) -> RaceTable:
    """Parse the cells that `load_text_table` returns."""
    columns = {role: find_column(table, *headings) for role, headings in _OPTIONAL_HEADINGS.items()}
    columns["race"] = find_column(table, *RACE_HEADINGS, "state", required=True)
    columns["election_day"] = find_column(table, *DAY_HEADINGS)
    columns = {role: heading for role, heading in columns.items() if heading is not None}
    blank = pd.Series(np.nan, table.index, TEXT)
    text = {
        role: table[columns[role]] if role in columns else blank for role in ["race", *_OPTIONAL_HEADINGS]
    }

    year_heading = find_column(table, "year", "cycle") if "electoral_votes" in columns else None
    if "election_day" not in columns and year_heading:
        years = _read_bounded(table[year_heading], 1788, 2200, "a year", whole=True).fillna(2200)
        days = years.map(lambda year: united_states.compute_election_day(int(year)))
    elif "election_day" not in columns and election_day is not None:
        days = pd.Series(election_day, table.index)
    else:
        days = read_election_days(
            table[find_column(table, *DAY_HEADINGS, required=True)], poll_dates, day_first
        )
    names = text["race"]
    is_repeated = pd.MultiIndex.from_arrays([normalize_race_names(names), days]).duplicated()
    if (is_invalid := names.isna() | is_repeated).any():
        raise build_cell_error(names, is_invalid, "does not name a race of its own. Give each race one row.")

    log_ratio = "a log-ratio of two shares, in which 0.04 is a lead of 2 points"
    states = text["state"].fillna(names)
    codes = pd.Series(cells.map_cells(states, get_unit_code), table.index)
    # The units of an electoral college are the states themselves.
    is_state = text["electoral_votes"].notna() & ~pd.MultiIndex.from_arrays([codes, days]).duplicated(False)
    state_names = codes[is_state].map(united_states.load_units()["name"])
    races = pd.DataFrame(
        {
            "election_day": days,
            "name": text["name"].fillna(state_names).fillna(names),
            "state": states,
            "code": codes,
            "region": text["region"],
            "office": cells.map_cells(text["office"], _classify_office),
            "uncontested": text["uncontested"],
            "incumbent": _read_incumbents(text["incumbent"]),
            **{
                role: _read_bounded(text[role], -_MAX_LOG_RATIO, _MAX_LOG_RATIO, log_ratio)
                for role in ("lean", "previous_margin")
            },
            **{
                role: _read_bounded(text[role], 0, _MAX_WEIGHT, "a whole number", whole=True)
                for role in ("electoral_votes", "seats")
            },
        }
    )
    return RaceTable(table, races.set_axis(pd.Index(names.to_numpy(), name="race")), columns)


def prepare_units(races: pd.DataFrame) -> pd.DataFrame:
    """Return the races of one day as the models take them, with a `weight` and with groups as integers."""
    if len(races) > MAX_RACES:
        raise InputError(f"races has {len(races):,} races on one day. The limit is {MAX_RACES:,}.")
    is_national = races["code"] == NATION
    role = next((role for role in ("electoral_votes", "seats") if races[role].notna().any()), None)
    weights = races[role] if role else pd.Series(1, races.index).mask(is_national)
    if (is_missing := weights.isna() & ~is_national).any():
        raise InputError(
            f"races gives no {role} for {races.index[is_missing][0]!r}, although other races of that day "
            "have them. Fill in the cell, or give that race a table of its own."
        )
    states = [
        DISTRICT_STATES.get(code, code) or normalize_name(state)
        for code, state in zip(races["code"], races["state"], strict=True)
    ]
    state_codes = pd.factorize(np.array(states, object))[0]
    regions = cells.map_cells(races["region"], normalize_name)
    return races.assign(
        weight=weights.fillna(0).astype(int),
        state=state_codes,
        region=np.where(regions == "", -1 - state_codes, pd.factorize(regions)[0]),
        is_national=is_national,
        is_district=races["code"].isin(DISTRICT_STATES) | races["state"].duplicated(keep=False),
    )


def is_electoral_college(races: pd.DataFrame) -> bool:
    """Test whether the races are the units of one contest, which have electoral votes."""
    return bool(races["electoral_votes"].notna().any())


def normalize_race_names(names: pd.Series | pd.Index) -> pd.Index:
    """Return race names without the differences of case, spacing and Unicode form that two files may have."""
    folded = pd.Index(names, dtype=TEXT).str.normalize("NFKC").str.casefold()
    return folded.str.replace(r"\s+", " ", regex=True).str.strip()


def read_election_days(
    day_cells: pd.Series, poll_dates: Sequence[pd.Series], day_first: bool | None
) -> pd.Series:
    """Parse dates. Elections often fall early in a month, so `poll_dates` may have to settle the order."""
    name = f"column {day_cells.name!r}"
    try:
        days = read_dates(day_cells, name, day_first)
    except InputError:
        order = infer_day_first(pd.concat([day_cells, *poll_dates]), name) if day_first is None else day_first
        days = read_dates(day_cells, name, order)
    if days.isna().any():
        raise build_cell_error(day_cells, days.isna(), "is no election day. Give each race its date.")
    return days


def read_votes(column: pd.Series) -> pd.Series:
    """Parse shares or counts of votes."""
    text = _strip_footnotes(column)
    votes = to_numbers(text, whole=text.dropna().str.fullmatch(r"\d+(,\d{3})*").all())
    if (votes < 0).any():
        raise build_cell_error(column, votes < 0, "is below zero. Correct it or leave it blank.")
    return votes


def _strip_footnotes(column: pd.Series) -> pd.Series:
    text = column.str.replace(FOOTNOTE, "", regex=True)
    text.attrs = column.attrs
    return text


def _read_bounded(
    column: pd.Series, low: float, high: float, expected: str, *, whole: bool = False
) -> pd.Series:
    if column.isna().all():
        return pd.Series(np.nan, column.index)
    values = to_numbers(_strip_footnotes(column))
    if (is_invalid := (values < low) | (values > high) | (whole & (values % 1 > 0))).any():
        raise build_cell_error(column, is_invalid, f"is not from {low:,} to {high:,}. It must be {expected}.")
    return values


def _read_incumbents(column: pd.Series) -> pd.Series:
    words = cells.map_cells(column, lambda cell: _INCUMBENT_WORDS.get(cells.normalize_party(cell), ""))
    values = to_numbers(_strip_footnotes(column.mask(words != "", words)), "coerce")
    if (is_invalid := column.notna() & ~values.isin([-1, 0, 1])).any():
        raise build_cell_error(column, is_invalid, "is not 1 or D, -1 or R, or 0 for an open seat.")
    return values


def _classify_office(cell: str) -> str:
    matches = (
        office for office, pattern in _OFFICE_PATTERNS.items() if re.search(pattern, normalize_name(cell))
    )
    return next(matches, "other")
