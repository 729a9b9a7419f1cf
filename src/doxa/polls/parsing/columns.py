"""Infer the role of each column that describes a poll."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.io.dates import is_date_text, is_range_text, read_ranges
from doxa.io.tables import Column, build_ambiguity_error, get_term, infer_roles, normalize_name
from doxa.polls.parsing.cells import MIN_SAMPLE_SIZE, holds_shares, parse_sample_size

DATE_ROLES = ["start", "end", "fieldwork", "published", "date"]
ANSWER_ROLES = ["candidate", "share", "party"]

_VOTERS = re.compile(r"lv|rv|(likely|registered) voters?", re.IGNORECASE)
_SIZE = re.compile(r"\d{1,3}[,. ]?\d{3}(\.0)?|\d{3}(\.0)?|\d\.\d+[eE]\+0?[2-5]")
_YEAR = re.compile(r"\d{4}\b")
_MAX_PUBLICATION_LAG_DAYS = 21
_SAMPLE_ROWS = 100
_ANY_LEAP_YEAR = 2000


def holds_dates(column: Column) -> bool:
    """Return whether a column is mostly dates. Under a party such as Fine Gael, 21.5 is not one."""
    is_named = any(get_term("polls", role).get_rank(column.heading) is not None for role in DATE_ROLES)
    return (is_named or not holds_shares(column)) and column.compute_fraction(is_date_text) > 0.5


def _holds_names(column: Column) -> bool:
    has_names = column.compute_fraction(lambda cell: re.search(r"[^\d.,%\s]", cell)) > 0
    return has_names and not any("://" in cell for cell in column.sample)


def _holds_sample_sizes(column: Column) -> bool:
    """N may be the other answer to Y, and a keyword such as `number of` may head any small number."""
    is_named = get_term("polls", "sample_size").get_rank(column.heading) is not None
    min_size = MIN_SAMPLE_SIZE if is_named and normalize_name(column.heading) != "n" else 101
    sizes = [size for size in map(parse_sample_size, column.sample) if not math.isnan(size)]
    return bool(sizes) and statistics.median(sizes) >= min_size


def _shows_sample_sizes(column: Column) -> bool:
    """Return whether the values alone are evidence of sample sizes, as years and serial numbers are not."""
    is_identifier = get_term("answers", "identifier").matches(column.heading)
    if is_identifier or column.compute_fraction(_SIZE.fullmatch) < 0.8:
        return False
    sizes = pd.Series(list(map(parse_sample_size, column.sample))).dropna()
    is_serial = sizes.nunique() > 2 and (sizes.is_monotonic_increasing or sizes.is_monotonic_decreasing)
    is_year = sizes.between(1900, 2100).all() and sizes.max() - sizes.min() < 10
    return 400 <= sizes.median() <= 20_000 and not is_serial and not is_year


# Tests that give a column a role whatever its heading.
_VALUE_EVIDENCE: dict[str, Callable[[Column], bool]] = {
    "population": lambda column: any(map(_VOTERS.fullmatch, column.sample)),
    "pollster": lambda column: (
        _holds_names(column) and column.compute_fraction(get_term("polls", "pollster_value").matches) > 0.2
    ),
    "sample_size": _shows_sample_sizes,
}
_PREDICATES: dict[str, Callable[[Column], bool]] = {
    **dict.fromkeys(DATE_ROLES, holds_dates),
    "year": lambda column: column.compute_fraction(_YEAR.match) > 0.5,  # ANO is also a party.
    "pollster": _holds_names,
    "sample_size": _holds_sample_sizes,
    "population": _holds_names,
    **dict.fromkeys(["subgroup", "partisan", "poll", "question"], Column.is_filled),
    "candidate": Column.is_text,
    "share": lambda _: False,  # `doxa.polls.parsing.long` infers it, from whole columns.
    "party": Column.is_text,
}
ROLES = tuple(_PREDICATES)
"""The roles that `columns` can assign."""


def format_roles(*roles: str) -> str:
    """Format, for a message, the argument that assigns a heading to each of `roles`."""
    return format_arguments(columns=dict.fromkeys(roles, "HEADING"))


def infer_poll_roles(columns: dict[str, Column], overrides: Mapping[str, str | None]) -> dict[str, str]:
    """Return the heading for each role that the table fills. None in `overrides` leaves a role out."""
    roles = infer_roles(columns, "polls", _PREDICATES, overrides)
    is_loose_date = "date" in roles and "date" not in overrides
    if (
        is_loose_date
        and get_term("polls", "date").get_rank(roles["date"]) is None
        and _count_dates(roles) > 1
    ):
        del roles["date"]  # `Date added` beside the fieldwork must prove to be the publication.
    unassigned = {
        name: column for name, column in columns.items() if name not in list_key_columns(columns, roles)
    }
    roles |= _infer_unnamed_dates(columns, unassigned, roles, overrides)
    for role in [role for role in _VALUE_EVIDENCE if role not in {*roles, *overrides}]:
        headings = [
            heading
            for heading, column in unassigned.items()
            if heading not in roles.values() and _VALUE_EVIDENCE[role](column)
        ]
        if role == "population":  # The question's population is narrower than the poll's.
            headings.sort(
                key=lambda heading: -sum(map(bool, map(_VOTERS.fullmatch, columns[heading].sample)))
            )
        if len(headings) == 1 or (headings and role != "sample_size"):  # Several columns may be counts.
            roles[role] = headings[0]
    return roles


def list_race_columns(headings: Iterable[str], *terms: str) -> list[str]:
    """Return the headings that name an area, an office, a round or an election, or only these `terms`."""
    terms = terms or ("area", "contest", "election_date", "election_year")
    return [heading for term in terms for heading in headings if get_term("races", term).matches(heading)]


def list_key_columns(headings: Iterable[str], roles: dict[str, str]) -> list[str]:
    """Return the headings that describe a poll, and not one answer."""
    assigned = [heading for role, heading in roles.items() if role not in ANSWER_ROLES]
    return list(dict.fromkeys([*assigned, *list_race_columns(list(headings))]))


def _count_dates(roles: dict[str, str]) -> int:
    return len(roles.keys() & {"end", "fieldwork", "published", "date"})


def _infer_unnamed_dates(
    columns: dict[str, Column],
    unassigned: dict[str, Column],
    roles: dict[str, str],
    overrides: Mapping[str, str | None],
) -> dict[str, str]:
    """Give roles to date columns under unknown headings, from how their values relate."""
    if _count_dates(roles) and "published" in {*roles, *overrides}:
        return {}
    # Bare numbers, such as row numbers or sample sizes, can pass for a spreadsheet's dates.
    headings = [
        heading
        for heading, column in unassigned.items()
        if column.sample
        and re.search(r"\d\D+\d|\d\W*[^\W\d]{3}|[^\W\d]{3}\W+\d", column.sample[0])
        and holds_dates(column)
    ]
    if not {*roles, *overrides} & {"start", "fieldwork"}:
        for heading in headings:
            if columns[heading].compute_fraction(is_range_text) > 0.5:
                return {"fieldwork": heading}
    if _count_dates(roles):
        if "date" in roles and _count_dates(roles) > 1:
            return {}
        # German tables put the publication date under a blank heading, and write fieldwork without a year.
        if "date" not in {*roles, *overrides} and (
            blank := [name for name in headings if name.startswith("unnamed")]
        ):
            return {"date": blank[0]}
        end = columns[next(roles[role] for role in ("end", "fieldwork", "date") if role in roles)]
        return next(({"published": name} for name in headings if _follows_shortly(end, columns[name])), {})
    if len(headings) == 1 and "date" not in overrides:
        return {"date": headings[0]}
    if len(headings) == 2 and not {*roles, *overrides} & {"start", "end"}:
        for start, end_heading in [headings, headings[::-1]]:
            if _follows_shortly(columns[start], columns[end_heading]):
                return {"start": start, "end": end_heading}
    if "start" in roles:
        return {}
    if len(headings) > 1:
        readings = [({"columns": {"date": heading}}, "") for heading in headings]
        raise build_ambiguity_error("Several columns could date the polls.", readings)
    for role in [role for role in DATE_ROLES if role not in overrides]:
        for heading in unassigned:
            if get_term("polls", role).get_rank(heading) is not None:
                return {role: heading}  # Reading it will name a cell that is not a date.
    raise InputError(
        f"Cannot tell which column dates the polls. Name it with {format_roles('date')}, or use the roles "
        f"start, end or published. The headings are: {', '.join(list(columns)[:30])}.",
        "columns",
    )


def _follows_shortly(earlier: Column, later: Column) -> bool:
    """Return whether `later` is nearly always on or after `earlier`, and usually by at most three weeks."""
    if len(set(later.sample)) == 1 < len(set(earlier.sample)):
        return False  # It is the day of the election, or of the export.
    step = len(earlier.cells) // _SAMPLE_ROWS + 1
    for day_first in (True, False):
        first, second = (
            read_ranges(cells, "", day_first, years=pd.Series(_ANY_LEAP_YEAR, cells.index))["end"]
            for cells in (earlier.cells.iloc[::step], later.cells.iloc[::step])
        )
        lags = (second - first).dt.days.dropna()
        if len(lags) and (lags >= 0).mean() >= 0.9 and lags.median() <= _MAX_PUBLICATION_LAG_DAYS:
            return True
    return False
