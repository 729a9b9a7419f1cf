"""Forecast past races in order, learning only from the elections before each one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments, format_parameter
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import validate_int
from doxa.io.tables import FileInput, find_column
from doxa.polls.arguments import resolve_names, resolve_table
from doxa.polls.backtesting.many_parties import backtest_many_parties
from doxa.polls.backtesting.races import Races, read_races
from doxa.polls.backtesting.scores import Backtest, PartyBacktest
from doxa.polls.backtesting.two_sides import backtest_two_sides
from doxa.polls.parsing.cells import normalize_party
from doxa.polls.parsing.table import PollTable
from doxa.polls.races.sides import Sides, assign_sides
from doxa.polls.races.table import RACE_HEADINGS, normalize_race_names
from doxa.polls.selection import lineup
from doxa.polls.selection.notes import note_set_aside, note_unused_errors
from doxa.polls.selection.pipeline import WINDOW
from doxa.polls.selection.rows import RowFilter


@accept_progress("Backtesting")
def backtest(
    polls: PollTable | FileInput | pd.DataFrame,
    races: FileInput | pd.DataFrame,
    *,
    results: FileInput | pd.DataFrame | None = None,
    days_before: int = 0,
    candidates: Sequence[str] | None = None,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: ProgressOption = None,
) -> Backtest | PartyBacktest:
    """Forecast each race as it could have been forecast then, and score the forecasts.

    Two-sided races of one election day share their rate and house effects, which are fitted to polls alone.
    The calibration comes from the results of elections before the day of the forecast.

    Parameters
    ----------
    polls : PollTable, path, file object or pandas.DataFrame
        A poll table with a `race` column.
    races : path, file object or pandas.DataFrame
        A row for each `race`, with its `election_day` and each candidate's result, which may be empty. The
        optional columns of `forecast_races` are used if present.
    results : path, file object or pandas.DataFrame, optional
        The results, if `races` lacks them. Either table may have a row for each `race` and `party`, with its
        `share` and optionally its `previous_share`.
    days_before : int
        Forecast from the polls published this many days before each election.
    candidates : sequence of str, optional
        Two candidates or parties, of which the first gets the probabilities, or else three or more.
    columns, day_first, sheet, encoding : optional
        As for `read_polls`. `day_first` and `encoding` also apply to the other tables.
    progress : callable or bool, optional
        A function of the fraction done, or True for a progress bar.

    Returns
    -------
    Backtest or PartyBacktest
        The second if the polls and the results have three or more parties.

    Examples
    --------
    >>> polls = pd.DataFrame({"race": ["North"], "date": "2030-10-20", "Red": 52, "Blue": 40})
    >>> races = pd.DataFrame({"race": ["North"], "election_day": "2030-11-05", "Red": 55, "Blue": 45})
    >>> backtest(polls, races).coverage
    1.0
    """
    lead_time = pd.Timedelta(days=validate_int("days_before", days_before, 0, 730))
    table = resolve_table(polls, None, columns=columns, day_first=day_first, sheet=sheet, encoding=encoding)
    requested = resolve_names(candidates)
    known_names = [
        *table.candidates,
        *table.parties.values(),
        *(requested or []),
        *filter(None, (lineup.find_name(name, table.kinds) for name in requested or [])),
    ]
    race_table = read_races(races, known_names, day_first, table.date_cells, encoding, results)
    race_of_row = normalize_race_names(race_table.units.index).get_indexer(
        normalize_race_names(table.text[find_column(table.text, *RACE_HEADINGS, required=True)])
    )
    rows = _select_usable_rows(table, race_of_row, race_table)
    notes = [*table.notes, *(note_set_aside(table) if candidates is None else []), *note_unused_errors(table)]

    if sides := _find_party_sides(rows, requested, race_table):
        rows.require_valid(set(sides.names[rows.mask].flat))
        names, rows.table = sides.labels, sides.table
    else:
        names = table.candidates if requested is None else lineup.resolve_candidates(requested, table)
        rows.require_valid(names)
    if len(names) > 2 and race_table.votes.shape[1] not in (1, 2):
        return backtest_many_parties(rows, race_of_row, race_table, requested, lead_time, notes, progress)
    if len(names) != 2 or lineup.OTHERS in names:
        raise InputError(
            f"The polls have {', '.join(names[:12]) or 'no candidates'}, but the races do not have results "
            f"for three of them. Use {format_arguments(candidates=['A', 'B'])}, or give them in "
            f"{format_parameter('results')}.",
            "candidates",
        )
    rows.drop("about other candidates", rows.table.answers[names].isna().any(axis=1))
    _require_polls(rows)
    shares = race_table.compute_first_shares(names)
    return backtest_two_sides(rows, race_of_row, race_table, shares, names, sides, lead_time, notes, progress)


def _select_usable_rows(table: PollTable, race_of_row: np.ndarray, race_table: Races) -> RowFilter:
    rows = RowFilter(table)
    rows.drop_non_polls()
    rows.drop("of races not listed", race_of_row < 0)
    days = pd.DatetimeIndex(race_table.election_days)[race_of_row]
    rows.drop_invalid_outside((days - WINDOW).to_numpy(), days.to_numpy())
    rows.require_valid([])
    published = table.questions["published"].to_numpy()
    rows.drop("published after the election", published > days)
    rows.drop("published over two years before it", published < days - WINDOW)
    rows.drop("taken on election day", table.questions["start"].to_numpy() >= days)
    _require_polls(rows)
    return rows


def _require_polls(rows: RowFilter) -> None:
    if not rows.mask.any():
        raise InputError("No poll is of a listed race and from before its election. Check both race columns.")


def _find_party_sides(rows: RowFilter, requested: list[str] | None, race_table: Races) -> Sides | None:
    """Return the two sides, if the polls name candidates and the results are those of two parties."""
    parties = race_table.votes.columns.tolist() if requested is None else requested
    stated = set(map(normalize_party, rows.table.parties.values()))
    if len(parties) != 2 or not stated.issuperset(map(normalize_party, parties)):
        return None
    return assign_sides(rows.table, rows.mask, parties, {}, {})
