"""Walk forward through elections of three or more parties. Each forecast is the one that `forecast` makes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.progress import Progress
from doxa.outcomes.votes import QUANTILES
from doxa.polls.backtesting.races import Races
from doxa.polls.backtesting.scores import PartyBacktest
from doxa.polls.forecasting import Forecast, compute_forecast
from doxa.polls.model.calibration import US_RACES, Calibration, get_starting_calibration
from doxa.polls.model.outcome import SUMMARY_COLUMNS
from doxa.polls.model.parties import PartyDistribution, measure_party_residuals, update_party_constants
from doxa.polls.previous import to_fractions
from doxa.polls.request import ForecastRequest
from doxa.polls.selection.lineup import LAST_COUNT, match_names
from doxa.polls.selection.pipeline import WINDOW
from doxa.polls.selection.rows import RowFilter

_MIN_COUNT = 3  # of the parties that are scored, and of the last five polls that report each
_BASELINE_PERIOD = pd.Timedelta(days=14)
_SCORING_DRAWS = 20_000
_SCORED_COLUMNS = ["share", "low", "high", "baseline", "result"]


def backtest_many_parties(
    rows: RowFilter,
    race_of_row: np.ndarray,
    races: Races,
    candidates: list[str] | None,
    lead_time: pd.Timedelta,
    notes: list[str],
    progress: Progress | None,
) -> PartyBacktest:
    """Forecast each race from `rows`, with the constants that the elections before its `as_of` give."""
    table, days = rows.table, races.election_days.sort_values(kind="stable")
    forecasts, scored, notes = {}, {}, list(notes)
    residuals: list[pd.DataFrame] = []
    for completed_count, (race, day) in enumerate(days.items()):
        if progress:
            progress(completed_count / len(days))
        as_of, subset = day - lead_time, rows.mask & (race_of_row == races.units.index.get_loc(race))
        if not (subset & (table.questions["published"] <= as_of)).any():
            continue
        previous = to_fractions(races.previous[race]) if race in races.previous else None
        calibration = _estimate_calibration(get_starting_calibration(as_of), residuals, as_of)
        try:
            result = compute_forecast(
                ForecastRequest(
                    table, day, day - WINDOW, as_of, candidates, {}, previous, calibration, subset
                )
            )
        except InputError as error:  # The line-up may be ambiguous on that day.
            notes.append(f"No forecast for {race}: {error}")
            continue
        forecasts[race] = result.candidates.assign(polls=result.polls, election_day=day)
        shares = _select_results(result, races.votes.loc[race].dropna())
        if len(shares) >= _MIN_COUNT and isinstance(outcome := result._outcome, PartyDistribution):
            scored[race] = _score_forecast(result, shares)
            indices = result.candidates.index.get_indexer(shares.index)
            errors = measure_party_residuals(outcome, indices, shares.to_numpy(), calibration.parties)
            residuals.append(errors.assign(election_day=day))
    if progress:
        progress(1.0)
    return PartyBacktest(
        lead_time.days,
        len(days),
        _stack_races(forecasts, [*SUMMARY_COLUMNS, "polls", "election_day"]),
        _stack_races(scored, _SCORED_COLUMNS),
        _estimate_calibration(US_RACES, residuals, days.max() + pd.Timedelta(days=1)),
        rows.counts,
        notes,
    )


def _select_results(result: Forecast, votes: pd.Series) -> pd.Series:
    """Return the results of the parties that the last polls report, as shares among them."""
    counts = result.used.shares[result.contenders].tail(LAST_COUNT).count()
    names = match_names(counts.index.tolist(), votes.index.tolist())
    votes = pd.Series(
        {party: votes[name] for party, name in names.items() if counts[party] >= _MIN_COUNT}, dtype=float
    )
    return (votes / votes.sum()).dropna()


def _score_forecast(result: Forecast, shares: pd.Series) -> pd.DataFrame:
    """Return the forecast, the baseline and the result, each as shares among the parties of `shares`."""
    draws, dates = result.draws(_SCORING_DRAWS, seed=0)[shares.index], result.used.polls["date"]
    low, high = np.quantile(draws.div(draws.sum(axis=1), axis=0), QUANTILES, axis=0)
    polls, expected = result.used.shares[shares.index], result.share[shares.index]
    baseline = polls[dates >= dates.max() - _BASELINE_PERIOD].mean().fillna(polls.ffill().iloc[-1])
    columns = [expected / expected.sum(), low, high, baseline / baseline.sum(), shares]
    return pd.DataFrame(np.column_stack(columns), shares.index, _SCORED_COLUMNS)


def _estimate_calibration(
    start: Calibration, residuals: list[pd.DataFrame], day: pd.Timestamp
) -> Calibration:
    """Update `start` with the elections before `day`."""
    if not (past := [errors for errors in residuals if errors["election_day"].iloc[0] < day]):
        return start
    errors = pd.concat(past)
    constants = update_party_constants(start.parties, errors)
    return replace(start, parties=constants, races=len(past), last_election=errors["election_day"].max())


def _stack_races(tables: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    empty = pd.DataFrame(index=pd.MultiIndex.from_arrays([[], []]), columns=columns, dtype=float)
    return (pd.concat(tables) if tables else empty).rename_axis(["race", "party"])
