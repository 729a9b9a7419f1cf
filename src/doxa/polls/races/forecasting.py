"""Forecast the races of one election day together."""

import difflib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.validation import validate_int
from doxa.io.dates import DateLike, read_day
from doxa.io.tables import FileInput
from doxa.outcomes import Chamber
from doxa.polls.arguments import (
    DRAW_COUNT,
    resolve_calibration,
    resolve_mapping,
    resolve_names,
    resolve_period,
    resolve_table,
    validate_draw_count,
)
from doxa.polls.model.calibration import US_RACES, Calibration
from doxa.polls.model.presidential import predict_presidential
from doxa.polls.parsing.cells import normalize_party
from doxa.polls.parsing.table import PollTable
from doxa.polls.races.estimation import PooledFit, find_orientation, orient_units
from doxa.polls.races.results import RacesForecast, RacesModel
from doxa.polls.races.selection import RaceSelection, choose_election_day, select_race_polls
from doxa.polls.races.table import is_electoral_college, prepare_units, read_race_table
from doxa.polls.races.united_states import US_PRESIDENT
from doxa.polls.selection.races import Where


@accept_progress("Forecasting")
def forecast_races(
    polls: PollTable | FileInput | pd.DataFrame,
    races: FileInput | pd.DataFrame,
    *,
    election_day: DateLike | None = None,
    as_of: DateLike | None = None,
    since: DateLike | None = None,
    candidates: Sequence[str] | None = None,
    parties: Mapping[str, str] | None = None,
    continuing: Mapping[str, int] | None = None,
    tie_winner: str | None = None,
    where: Where | None = None,
    calibration: Calibration | FileInput = US_RACES,
    draws: int = DRAW_COUNT,
    seed: int | None = None,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: ProgressOption = None,
) -> RacesForecast:
    """Forecast many races between two sides, with correlated errors, and the total of their votes or seats.

    Parameters
    ----------
    polls : PollTable, path, file object or pandas.DataFrame
        A poll table with a `race` or `state` column. A blank state is the nation.
    races : path, file object, pandas.DataFrame or "us-president"
        A row for each `race`, with its `election_day`. `electoral_votes`, `seats`, `presidential_lean`,
        `incumbent`, `previous_margin`, `office`, `state`, `region` and `uncontested` are used if present.
        Results are never read. "us-president" is the built-in Electoral College of 2016 to 2028.
    election_day : date-like, optional
        By default, the first one in `races` from `as_of` on, or else after the latest polls.
    as_of, since : date-like, optional
        As for `forecast`.
    candidates : sequence of str, optional
        Two parties or two candidates. By default, the two largest parties, in their latest match-ups.
    parties : mapping, optional
        The party to count a candidate with, such as an independent's.
    continuing : mapping, optional
        Each party's seats that are not up for election. Other parties' seats count towards the size.
    tie_winner : str, optional
        The side that governs with exactly half of the seats.
    where : mapping, optional
        Keep the rows with these values, in each of the two tables that has the column.
    calibration : Calibration, path or file object
        The models' constants. The defaults were fitted to US elections up to 2016.
    draws : int
        The number of simulated elections.
    seed : int, optional
        By default one is drawn, and the result records it.
    columns, day_first, sheet, encoding : optional
        As for `read_polls`. `day_first` and `encoding` also apply to `races`.
    progress : callable or bool, optional
        A function of the fraction done, or True for a progress bar.

    Returns
    -------
    RacesForecast

    Raises
    ------
    InputError
        If a recent poll is of a race that `races` lacks, or a cell that is used is invalid.

    Examples
    --------
    >>> rows = [["Ohio", "2028-10-20", 44, 50], [None, "2028-10-21", 47, 46]]
    >>> polls = pd.DataFrame(rows, columns=["state", "date", "Democrat", "Republican"])
    >>> result = forecast_races(polls, "us-president", seed=1)
    >>> str(result.election_day.date()), len(result.races), set(result.totals.sum(axis=1))
    ('2028-11-07', 57, {538})
    """
    seed, loaded_calibration = resolve_seed(seed), resolve_calibration(calibration)
    day = None if election_day is None else read_day(election_day, "election_day", day_first)
    table = resolve_table(polls, day, columns=columns, day_first=day_first, sheet=sheet, encoding=encoding)
    race_table = read_race_table(
        races, election_day=day, day_first=day_first, poll_dates=table.date_cells, encoding=encoding
    )
    day = choose_election_day(
        race_table, table, day, None if as_of is None else read_day(as_of, "as_of", day_first)
    )
    first, last = resolve_period(day, since, as_of, day_first)
    selection, uncontested = select_race_polls(
        table,
        race_table,
        day,
        first,
        last,
        resolve_names(candidates),
        resolve_mapping("parties", parties),
        resolve_mapping("where", where),
    )
    used, units = selection.used, prepare_units(selection.races)
    orientation = find_orientation(selection.parties, used.polls, used.shares, units)
    if not orientation and candidates is None and isinstance(races, str) and races == US_PRESIDENT:
        example = format_arguments(candidates=used.shares.columns.tolist())
        raise InputError(
            f"The polls do not show which candidate is the Democrat. Name that one first, as in {example}.",
            "candidates",
        )
    units = orient_units(units, orientation)
    held_seats = [
        *resolve_mapping("continuing", continuing).items(),
        *zip(uncontested["uncontested"], prepare_units(uncontested)["weight"], strict=True),
    ]
    chamber, party_labels = _build_chamber(selection, units["weight"], held_seats, tie_winner)
    if is_electoral_college(units):
        constants, lean = loaded_calibration.presidential, loaded_calibration.partisan_lean
        distribution = predict_presidential(used.polls, used.shares.to_numpy(), units, day, constants, lean)
    else:
        distribution = PooledFit(used.polls, used.shares, day, loaded_calibration, progress).predict_jointly(
            units
        )
    model = RacesModel(
        table,
        day,
        first,
        last,
        loaded_calibration,
        selection,
        units,
        orientation,
        chamber,
        party_labels,
        distribution,
    )
    return RacesForecast._simulate(model, validate_draw_count(draws), seed, {})


def _build_chamber(
    selection: RaceSelection, weights: pd.Series, held_seats: list[tuple[str, int]], tie_winner: str | None
) -> tuple[Chamber, list[str]]:
    """Return the chamber, and the labels of the two sides followed by those of any other party in it."""
    labels, totals = selection.used.shares.columns.tolist(), np.zeros(2 + len(held_seats), int)
    for name, count in held_seats:
        keys = list(map(normalize_party, labels))
        if (key := normalize_party(str(name))) in [*selection.parties, *keys[:2]]:
            index = selection.get_side(name)
        elif key in keys:
            index = keys.index(key)
        elif similar := difflib.get_close_matches(key, [*selection.parties, *keys[:2]], 1, 0.75):
            raise InputError(
                f"continuing names {name!r}. Did you mean {labels[selection.get_side(similar[0])]!r}?"
            )
        else:
            index = len(labels)
            labels.append(str(name))
        totals[index] += validate_int("continuing", count, 0, 10**6)
    if not weights.any():
        raise InputError("races has no contested race with a seat or an electoral vote.")
    tie_index = None if tie_winner is None else selection.get_side(tie_winner)
    return Chamber(weights, totals[: len(labels)], tie_index), labels
