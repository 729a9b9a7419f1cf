"""Select the races of one election day, and the polls of them that were known on one day."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_arguments, format_parameter
from doxa.io.tables import find_column, match_rows, normalize_name
from doxa.polls.model.presidential import DEFAULT_SAMPLE_SIZE, WINDOW_DAYS
from doxa.polls.parsing import cells
from doxa.polls.parsing.columns import list_race_columns
from doxa.polls.parsing.table import PollTable
from doxa.polls.races.sides import RIVAL, Sides, assign_sides, compute_recency, find_current_matchups
from doxa.polls.races.table import RACE_HEADINGS, RaceTable, is_electoral_college, normalize_race_names
from doxa.polls.races.united_states import NATION, NOMINEE_PARTIES, get_unit_code
from doxa.polls.selection.lineup import RECENT_COUNT
from doxa.polls.selection.notes import describe_population, join_names, note_missing_cells, note_unused_errors
from doxa.polls.selection.pipeline import WINDOW, Selection, select_period
from doxa.polls.selection.races import Where, is_answer_column, require_one_race
from doxa.polls.selection.rows import RowFilter, select_distinct_polls

_UNLISTED, _NATIONAL, _NOT_SELECTED = -1, -2, -3
_RECENT_PERIOD = pd.Timedelta(days=WINDOW_DAYS)


class RaceSelection(NamedTuple):
    """The polls of one election."""

    used: Selection
    """`polls["race"]` is an index into `races`."""
    races: pd.DataFrame
    """The contested races. A last row for the nation is added if only the polls have it."""
    parties: list[str]
    matchups: pd.DataFrame
    """The two candidates' names, for each polled race."""

    def get_side(self, name: object) -> int:
        """Return the index of the side that has the label or the party `name`."""
        labels = self.used.shares.columns.tolist()
        keys = [*map(cells.normalize_party, labels), *self.parties]
        if (key := cells.normalize_party(str(name))) not in keys:
            raise build_choice_error("candidate", name, labels)
        return keys.index(key) % 2


def choose_election_day(
    race_table: RaceTable, table: PollTable, election_day: pd.Timestamp | None, as_of: pd.Timestamp | None
) -> pd.Timestamp:
    """Return `election_day`, or else the first election from `as_of` on, or after the latest polls."""
    days = pd.DatetimeIndex(race_table.races["election_day"].unique()).sort_values()
    if election_day is not None:
        if election_day not in days:
            nearest = days[np.argsort(abs(days - election_day))].strftime("%Y-%m-%d")
            raise InputError(
                f"election_day ({election_day.date()}) is not a day of the races: {join_names(nearest)}."
            )
        return election_day
    reference = table.questions["start"].nlargest(RECENT_COUNT).median() if as_of is None else as_of
    day = days[min(days.searchsorted(reference), len(days) - 1)]
    if reference < days[0] - WINDOW:
        raise InputError(
            f"races has no election within two years after {reference.date()}; its first is on {day.date()}. "
            f"Give a table with that election, or else {format_parameter('election_day')} and "
            f"{format_parameter('since')}."
        )
    return day


def split_where(where: Where, race_table: RaceTable, table: PollTable) -> tuple[Where, Where]:
    """Return the conditions on the races and those on the polls. A column of both tables filters both."""
    of_races = {key: value for key, value in where.items() if find_column(race_table.text, key)}
    of_polls = {
        key: value for key, value in where.items() if key not in of_races or find_column(table.text, key)
    }
    return of_races, of_polls


def select_race_polls(
    table: PollTable,
    race_table: RaceTable,
    election_day: pd.Timestamp,
    since: pd.Timestamp,
    as_of: pd.Timestamp,
    candidates: Sequence[str] | None,
    parties: Mapping[str, str],
    where: Where,
) -> tuple[RaceSelection, pd.DataFrame]:
    """Select the polls published from `since` to `as_of`. Also return the uncontested races."""
    race_where, poll_where = split_where(where, race_table, table)
    is_selected = (race_table.races["election_day"] == election_day).to_numpy()
    if not (is_selected := is_selected & match_rows(race_table.text, race_where)).any():
        raise InputError(f"where selects no race of {election_day.date()}.")
    is_contested = race_table.races["uncontested"].isna().to_numpy()
    races = race_table.races[is_selected & is_contested]
    key_headings = _list_key_headings(table)
    rows, filters, notes = select_period(table, election_day, since, as_of, poll_where, key_headings)
    filters |= {key: list(map(str, np.atleast_1d(value))) for key, value in race_where.items()}  # type: ignore[call-overload]
    race_indices, races = _match_races(rows, races, race_table.races.index, key_headings)
    _require_separate_races(rows, race_indices, [*filters, *key_headings])

    is_one_contest = is_electoral_college(races)
    sides = assign_sides(table, rows.mask, candidates, parties, NOMINEE_PARTIES if is_one_contest else {})
    rows.require_valid(set(sides.names[rows.mask].flat))
    if not is_one_contest:
        _require_two_sided(sides, rows.mask, race_indices, races.index)
    rows.drop("about other candidates", (sides.names == "").any(axis=1))
    if not rows.mask.any():
        raise InputError(
            f"No poll from {since.date()} to {as_of.date()} has both {' and '.join(sides.labels)}."
        )
    groups = np.zeros_like(race_indices) if is_one_contest else race_indices
    rows.drop("about other match-ups", ~find_current_matchups(sides, rows.mask, groups))
    rows.table = sides.table
    polls = select_distinct_polls(rows, sides.table.answers[rows.mask], sides.labels, race_indices[rows.mask])
    if is_one_contest:
        polls = drop_old_polls(rows, polls)

    names = sides.names[table.questions.index.get_indexer(polls.index)]
    labels = sides.labels
    if is_one_contest and candidates is None:
        labels = names[0].tolist()
        if labels != sides.labels:
            option = format_arguments(candidates=["A", "B"])
            notes.append(
                f"The latest polls mostly set {' against '.join(labels)}; {option} chooses another pair."
            )
    matchups = pd.DataFrame(names, races.index[polls["race"]], labels)
    default_size = DEFAULT_SAMPLE_SIZE if is_one_contest else None
    used = Selection(
        polls,
        sides.table.answers.loc[polls.index, sides.labels].set_axis(labels, axis=1),
        rows.counts,
        rows.dropped_lines,
        filters,
        describe_population(table, polls),
        f"the votes for {join_names(labels)} only",
        [*table.notes, *notes, *note_unused_errors(table), *note_missing_cells(table, polls, default_size)],
    )
    selection = RaceSelection(used, races, sides.parties, matchups[~matchups.index.duplicated()])
    return selection, race_table.races[is_selected & ~is_contested]


def drop_old_polls(rows: RowFilter, polls: pd.DataFrame) -> pd.DataFrame:
    """Return the polls that the presidential model uses, and drop the others from `rows`."""
    is_old = polls["date"] < min(polls["published"].max() - _RECENT_PERIOD, polls["date"].max())
    rows.drop_lines(f"over {WINDOW_DAYS} days older than the latest", polls.index[is_old])
    return polls[~is_old]


def _list_key_headings(table: PollTable) -> list[str]:
    """Return the headings that may name a poll's race."""
    areas = [name for name in list_race_columns(table.headings, "area") if not is_answer_column(table, name)]
    return [*filter(None, [find_column(table.text, *RACE_HEADINGS)]), *areas]


def _match_races(
    rows: RowFilter, races: pd.DataFrame, all_names: pd.Index, headings: list[str]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return each question's index in `races`, by the best column, and `races` with the nation."""
    table = rows.table
    options = {name: _match_column(table.text[name], races, all_names) for name in headings}
    heading = max(
        options,
        key=lambda name: (
            (options[name][rows.mask] >= 0).sum() - (options[name][rows.mask] == _UNLISTED).sum() / 2
        ),
        default=None,
    )
    indices = np.full(len(rows.mask), _NATIONAL) if heading is None else options[heading]
    rows.drop("of races not selected", indices == _NOT_SELECTED)
    if heading is not None:
        published = table.questions["published"]
        is_recent = (published >= published[rows.mask].max() - _RECENT_PERIOD).to_numpy()
        if (is_unlisted := rows.mask & is_recent & (indices == _UNLISTED)).any():
            raise _build_unlisted_error(table.text[heading][is_unlisted], races)
        rows.drop("older and of races not listed", indices == _UNLISTED)
    if not (rows.mask & ((indices >= 0) | is_electoral_college(races))).any():
        raise InputError(
            "No poll is of one of these races. The polls need a column race or state, with the same names."
        )
    if (rows.mask & (indices == _NATIONAL)).any() and NATION not in races["code"].to_numpy():
        nation = {"name": "National vote", "state": NATION, "code": NATION, "office": "other", "lean": 0.0}
        races = pd.concat([races, pd.DataFrame([nation], pd.Index([NATION], name="race"))])
    return np.where(indices == _NATIONAL, np.argmax(races["code"] == NATION), indices), races


def _match_column(column: pd.Series, races: pd.DataFrame, all_names: pd.Index) -> np.ndarray:
    """Return the index of the race that each cell names, or a negative code."""
    is_area = normalize_name(column.name) not in map(normalize_name, RACE_HEADINGS)
    by_name = dict.fromkeys(normalize_race_names(all_names), _NOT_SELECTED)
    by_name |= {name: index for index, name in enumerate(normalize_race_names(races.index))}
    state_keys = pd.Index(
        [code or normalize_name(state) for code, state in races[["code", "state"]].to_numpy()]
    )
    by_state = {key: index for index, key in enumerate(state_keys) if (state_keys == key).sum() == 1}
    by_code = {code: index for index, name in enumerate(races.index) if (code := get_unit_code(name))}

    def find_race(cell: str, name: str) -> int:
        code = get_unit_code(cell) if cell else NATION * is_area
        suffix = get_unit_code(re.split("[_ ]", cell)[-1]) if "_" in cell else ""  # as in 2016_Pres_OH
        if name in by_name and by_name[name] >= 0:
            return by_name[name]
        if (key := code or normalize_name(cell)) in by_state:
            return by_state[key]
        if name in by_name:
            return _NOT_SELECTED
        return _NATIONAL if NATION in (code, suffix) else by_code.get(suffix, _UNLISTED)

    codes, distinct = pd.factorize(column.fillna(""))
    return np.array(list(map(find_race, distinct, normalize_race_names(distinct))))[codes]


def _build_unlisted_error(column: pd.Series, races: pd.DataFrame) -> InputError:
    name = column.fillna("").iloc[0]
    other_count = column.nunique(dropna=False) - 1
    others = f" and {other_count:,} more" * bool(other_count)
    suggestion = re.search(r" Did you mean .*?\?", str(build_choice_error("race", name, races.index)))
    return InputError(
        f"The polls name a race that has no single row among the races: {name!r}{others}, at line "
        f"{column.index[0]}, column {column.name!r}.{suggestion[0] if suggestion else ''} Add its row, "
        f"correct the name, or leave its polls out with {format_parameter('where')}.",
        "races",
    )


def _require_separate_races(rows: RowFilter, race_indices: np.ndarray, filtered: list[str]) -> None:
    """Refuse polls of one race that differ in office, round or election."""
    table = rows.table
    for heading in list_race_columns(table.headings):
        if heading not in filtered:
            counts = table.text[heading][rows.mask].groupby(race_indices[rows.mask]).nunique()
            require_one_race(table, rows.mask & (race_indices == counts.idxmax()), filtered)


def _require_two_sided(sides: Sides, mask: np.ndarray, race_indices: np.ndarray, names: pd.Index) -> None:
    """Refuse a race in whose recent polls a side is absent or a third candidate leads."""
    answers, groups = sides.table.answers[mask], race_indices[mask]
    weights = compute_recency(sides.table.questions["end"][mask], groups)
    is_other = answers[sides.labels].isna().any(axis=1) | (answers[RIVAL] > answers[sides.labels].max(axis=1))
    fractions = (weights * is_other).groupby(groups).sum() / weights.groupby(groups).sum()
    if fractions.max() > 0.5:
        example = format_arguments(parties={"CANDIDATE": "PARTY"})
        raise InputError(
            f"The latest polls of {names[fractions.idxmax()]!r} are not a race between "
            f"{' and '.join(sides.labels)}. Give a candidate's party, as in {example}, or the "
            "race's winner in a column uncontested of the races.",
            "parties",
        )
