"""Select from a whole table the polls of one race that were known on one day, each counted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments, format_parameter
from doxa.polls.parsing.answers import Kind
from doxa.polls.parsing.table import PollTable
from doxa.polls.selection import lineup, races
from doxa.polls.selection.lineup import OTHERS, compute_others
from doxa.polls.selection.notes import (
    describe_population,
    join_names,
    note_missing_cells,
    note_set_aside,
    note_unused_errors,
)
from doxa.polls.selection.races import Where
from doxa.polls.selection.rows import RowFilter, select_distinct_polls
from doxa.polls.selection.splits import require_no_split
from doxa.polls.selection.succession import apply_departures, apply_withdrawals

WINDOW = pd.DateOffset(years=2)
MAX_SHARES = 100_000

_MIN_RIVAL_SHARE = 0.3  # Third candidates take less from a head-to-head than a first round's field does.


@dataclass(frozen=True)
class Selection:
    """The polls that a forecast uses, in order of fieldwork."""

    polls: pd.DataFrame
    shares: pd.DataFrame
    """A column for each candidate, and a last one, `Others`, if the other candidates are included."""
    left_out: dict[str, int]
    """The number of rows left out, by reason."""
    left_out_lines: dict[str, list[int]]
    filters: dict[str, list[str]]
    """The values that were kept, by heading."""
    population: str
    shares_of: str
    """What the shares are shares of, such as "all valid votes"."""
    notes: list[str]

    @property
    def is_of_all_votes(self) -> bool:
        """Whether the shares are of the whole electorate, and not among chosen candidates."""
        return self.shares_of.startswith("all ")

    def compute_start(self, election_day: pd.Timestamp) -> pd.Timestamp:
        """Return the first day on which something could happen that no poll has seen."""
        return min(self.polls["end"].max(), election_day - pd.Timedelta(days=1))

    def describe(
        self, table: PollTable, election_day: pd.Timestamp, since: pd.Timestamp, as_of: pd.Timestamp
    ) -> dict[str, Any]:
        """Return the facts about its polls that every forecast reports."""
        days = {
            "election_day": election_day,
            "since": since,
            "as_of": as_of,
            "first_poll": self.polls["start"].min(),
            "last_poll": self.polls["end"].max(),
            "last_published": self.polls["published"].max(),
        }
        return {
            "source": table.name,
            **{name: str(day.date()) for name, day in days.items()},
            "polls": len(self.polls),
            "filters": self.filters,
            "population": self.population,
            "shares_of": self.shares_of,
            "columns": table.columns,
            "left_out": self.left_out,
            "notes": self.notes,
        }


def select_polls(
    table: PollTable,
    election_day: pd.Timestamp | None,
    since: pd.Timestamp,
    as_of: pd.Timestamp,
    candidates: Sequence[str] | None,
    where: Where,
    subset: np.ndarray | None = None,
) -> Selection:
    """Select the polls published from `since` to `as_of`. Nothing published later affects the selection.

    `subset` masks the questions about one round or pairing of an election in two rounds.
    """
    requested = None if candidates is None else lineup.resolve_candidates(candidates, table)
    if requested is None:
        lineup.require_candidates(table)
    rows, filters, notes = select_period(table, election_day, since, as_of, where, subset=subset)
    races.require_one_race(table, rows.mask, [*filters, *(requested or [])])
    filtered = list(filters)
    named = None if requested is None else [name for name in requested if name != OTHERS]
    rows.require_valid(named or [])
    answers = table.answers.iloc[_sort_by_end(table, rows.mask)]
    pool = lineup.list_default_answers(table, answers) if named is None else named
    rows.require_valid([*pool, *(table.list_answers(Kind.OTHERS) if named is None else [])])
    is_two_party = table.kinds[pool[0]] is Kind.TWO_PARTY
    if len(pool) == 1 and is_two_party:  # One two-party share implies the other.
        pool = named = [*pool, f"Not {pool[0]}"]
        answers = answers.assign(**{pool[1]: 1 - answers[pool[0]]})
    elif not is_two_party:
        pool = list(dict.fromkeys([*table.candidates, *pool]))
    answers, names = _select_lineup(rows, answers, pool, named, filtered, notes)
    _require_polled(answers[names], since, as_of)

    polls = select_distinct_polls(rows, answers, names, np.zeros(len(answers), int))
    answers = answers.loc[polls.index]
    shares = answers[names]
    includes_others = not is_two_party and (requested is None or OTHERS in requested)
    if includes_others:
        others, remainder_note = compute_others(table, answers, names)
        shares = shares if others is None else shares.assign(**{OTHERS: others})
        notes += [remainder_note] * bool(remainder_note)
    if shares.size > MAX_SHARES:
        raise InputError(
            f"{len(polls):,} polls of {shares.shape[1]} candidates are past the limit of {MAX_SHARES:,} "
            f"shares. Give a later {format_parameter('since')}, or fewer {format_parameter('candidates')}."
        )
    _require_no_lost_digit(table, shares[names])
    if candidates is not None and requested is not None:  # Results keep the user's spelling.
        shares = shares.rename(
            columns={name: text for name, text in zip(requested, candidates, strict=True) if name != OTHERS}
        )
    else:
        notes += note_set_aside(table)
    whole = "all valid votes" if table.seat_count is None else f"all {table.seat_count} seats"
    return Selection(
        polls,
        shares,
        rows.counts,
        rows.dropped_lines,
        filters,
        describe_population(table, polls),
        whole
        if includes_others
        else "the two-party vote"
        if is_two_party
        else f"the votes for {join_names(candidates or names)} only",
        [*table.notes, *notes, *note_unused_errors(table), *note_missing_cells(table, polls)],
    )


def _sort_by_end(table: PollTable, mask: np.ndarray) -> np.ndarray:
    indices = np.flatnonzero(mask)
    return indices[np.argsort(table.questions["end"].to_numpy()[indices], kind="stable")]


def select_period(
    table: PollTable,
    election_day: pd.Timestamp | None,
    since: pd.Timestamp,
    as_of: pd.Timestamp,
    where: Where,
    race_headings: Sequence[str] = (),
    subset: np.ndarray | None = None,
) -> tuple[RowFilter, dict[str, list[str]], list[str]]:
    """Return the rows in the period, the filters that chose them, and notes.

    No default filter applies to `race_headings`, whose values the caller tells apart.
    """
    rows, notes = RowFilter(table), []
    mask, filters = races.match_where(table, where)
    rows.drop(f"not selected by {format_parameter('where')}", ~mask)
    if subset is not None:
        rows.drop("of another round or pairing", ~subset)
    filtered = [*filters, *race_headings]
    for heading, value, mask in races.iterate_default_filters(table, election_day, filtered):
        if (rows.mask & mask).any() and (is_other := rows.mask & ~mask).any():
            example = format_arguments(where={heading: table.text[heading][is_other].iloc[0]})
            notes.append(f"Used the {value} rows. For another {heading}, add for example {example}.")
            rows.drop(f"of another {heading}", is_other)
            filters[heading] = [value]
    rows.drop_non_polls(any(table.columns.get(role) in filtered for role in ["population", "subgroup"]))
    published = table.questions["published"]
    available = published[rows.mask].dropna()
    rows.drop_invalid_outside(since.to_datetime64(), as_of.to_datetime64())
    rows.require_valid([])
    rows.drop("published earlier", published < since)
    rows.drop("published later", published > as_of)
    if election_day is not None:
        rows.drop("taken on election day", table.questions["start"] >= election_day)
    if not rows.mask.any():
        span = (
            f"run from {available.min().date()} to {available.max().date()}, and " if len(available) else ""
        )
        raise InputError(
            f"No poll was published from {since.date()} to {as_of.date()}; the rows {span}are all left out "
            f"({', '.join(rows.counts)}). Check {format_parameter('election_day')}, "
            f"{format_parameter('as_of')} and {format_parameter('since')}."
        )
    return rows, filters, notes


def _select_lineup(
    rows: RowFilter,
    answers: pd.DataFrame,
    pool: list[str],
    named: list[str] | None,
    filtered: list[str],
    notes: list[str],
) -> tuple[pd.DataFrame, list[str]]:
    """Return the questions about the current line-up, and the line-up, which is `named` or part of `pool`."""
    table = rows.table

    def keep_questions(reason: str, is_dropped: np.ndarray) -> pd.DataFrame:
        rows.drop_lines(reason, answers.index[is_dropped])
        return answers[~is_dropped] if is_dropped.any() else answers

    def get_days() -> np.ndarray:
        return table.questions["end"].loc[answers.index].to_numpy()

    answers = keep_questions("without shares", answers[pool].isna().to_numpy().all(axis=1))
    if answers.empty:
        return answers, named or pool
    if named is None:
        require_no_split(table, answers[pool], filtered, compare_lineups=True)
    for apply in [apply_withdrawals] + [apply_departures] * (named is None):
        succession = apply(answers[named or pool], get_days())
        if succession.notes:
            answers = answers.assign(**dict(succession.shares.items()))
            answers = keep_questions("from before the line-up changed", succession.is_outdated)
            notes += succession.notes
    shares = answers[pool]
    if named is None:
        shares = lineup.drop_groupings(shares)
        is_conflict = lineup.find_conflicts(shares, lineup.infer_lineup(shares), lineup.MAJOR_SHARE)
        lineup.require_one_lineup(shares, get_days(), is_conflict)
        names = lineup.infer_lineup(shares[~is_conflict])
    else:
        names, is_conflict = named, lineup.find_conflicts(shares, named, _MIN_RIVAL_SHARE)
        if is_conflict.all() and shares[named].notna().any().all():
            raise lineup.build_matchup_error(shares, f"{join_names(named)} are not polled together.")
    answers = keep_questions("about other candidates", is_conflict)
    if named is None:
        parts = [*pool, *table.list_answers(Kind.OTHERS, Kind.UNDECIDED)]
        lineup.require_complete_race(answers[names], answers[parts])
        if minor := [name for name in shares.columns if name not in names and answers[name].notna().any()]:
            notes.append(f"Counted {join_names(minor)} as {OTHERS}, since few recent polls report them.")
    else:
        require_no_split(table, answers[names], filtered, compare_lineups=False)
    return answers, names


def _require_polled(shares: pd.DataFrame, since: pd.Timestamp, as_of: pd.Timestamp) -> None:
    if shares.shape[1] > lineup.MAX_CANDIDATES:
        raise InputError(
            f"Name at most {lineup.MAX_CANDIDATES} candidates, with {format_parameter('candidates')}.",
            "candidates",
        )
    if unpolled := shares.columns[shares.isna().all()].tolist():
        raise InputError(
            f"No poll from {since.date()} to {as_of.date()} sets {' or '.join(unpolled)} against the other "
            f"candidates. Change {format_parameter('candidates')} or {format_parameter('since')}."
        )


def _require_no_lost_digit(table: PollTable, shares: pd.DataFrame) -> None:
    """Refuse 4.4 among polls that say 44, which the model would take for a landslide."""
    values, medians = shares.to_numpy(), shares.rolling(5, center=True, min_periods=3).median().to_numpy()
    is_outlier = (medians >= lineup.MAJOR_SHARE) & (values > 0) & (values < medians / 5)
    for row, column in np.argwhere(is_outlier)[:1]:
        name = shares.columns[column]
        raise InputError(
            f"In {table.name}, row {shares.index[row]}, {name} has {values[row, column]:.1%} where nearby "
            f"polls give {medians[row, column]:.0%}. Correct it or leave it blank. If {name} has left, name "
            f"the others with {format_parameter('candidates')}."
        )
