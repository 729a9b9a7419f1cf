"""Walk forward through races between two sides, with their fundamentals if they have any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from doxa.core.progress import Progress
from doxa.polls.backtesting.races import Races
from doxa.polls.backtesting.scores import Backtest
from doxa.polls.model.calibration import US_RACES, Calibration, get_starting_calibration, update_calibration
from doxa.polls.model.fundamentals import COVARIATES, update_fundamentals
from doxa.polls.model.outcome import SUMMARY_COLUMNS
from doxa.polls.model.presidential import predict_presidential
from doxa.polls.parsing.cells import normalize_party
from doxa.polls.races.estimation import PooledFit, find_orientation, orient_units
from doxa.polls.races.selection import drop_old_polls
from doxa.polls.races.sides import Sides, find_current_matchups
from doxa.polls.races.table import is_electoral_college, prepare_units
from doxa.polls.selection.rows import RowFilter, select_distinct_polls

_MIN_SHARE = 0.005  # keeps the log-ratio of an uncontested race finite


class _ElectionErrors(NamedTuple):
    """One election's residuals, as `update_calibration` and `update_fundamentals` take them."""

    day: pd.Timestamp
    races: pd.DataFrame
    partisan_residuals: np.ndarray
    fundamentals: pd.DataFrame | None


class _Election:
    """The races that are fitted together: one day's electoral college, or its other races."""

    def __init__(
        self, races: pd.DataFrame, race_of_row: np.ndarray, names: list[str], sides: Sides | None
    ) -> None:
        self.races, self.race_of_row, self.names, self.sides = races, race_of_row, names, sides
        self.day, self.is_college = races["election_day"].iloc[0], is_electoral_college(races)
        self.has_fundamentals = not self.is_college and races[COVARIATES].notna().any(axis=None)

    def select_polls(self, rows: RowFilter) -> pd.DataFrame:
        if self.sides:
            rows.drop(
                "about other match-ups", ~find_current_matchups(self.sides, rows.mask, self.race_of_row)
            )
        return select_distinct_polls(
            rows, rows.table.answers[rows.mask], self.names, self.race_of_row[rows.mask]
        )

    def fit_polls(self, rows: RowFilter, calibration: Calibration) -> PooledFit:
        polls = self.select_polls(rows)
        return PooledFit(polls, rows.table.answers.loc[polls.index, self.names], self.day, calibration)

    def build_units(self, rows: RowFilter, polls: pd.DataFrame) -> pd.DataFrame:
        parties = [normalize_party(rows.table.parties.get(name, name)) for name in self.names]
        units, shares = prepare_units(self.races), rows.table.answers.loc[polls.index, self.names]
        return orient_units(units, find_orientation(parties, polls, shares, units))

    def predict_results(self, rows: RowFilter, calibration: Calibration, fit: PooledFit | None) -> np.ndarray:
        """Return each race's `SUMMARY_COLUMNS` and number of polls. `fit`, if given, is that of `rows`."""
        if self.is_college:
            polls = drop_old_polls(rows, self.select_polls(rows))
            shares, units = (
                rows.table.answers.loc[polls.index, self.names].to_numpy(),
                self.build_units(rows, polls),
            )
            constants, lean = calibration.presidential, calibration.partisan_lean
            summary = predict_presidential(polls, shares, units, self.day, constants, lean).compute_summary()
        else:
            fit = fit or self.fit_polls(rows, calibration)
            polls, summary = fit.polls, np.full((len(self.races), len(SUMMARY_COLUMNS)), np.nan)
            if self.has_fundamentals:
                summary = fit.predict_jointly(self.build_units(rows, polls)).compute_summary()
            else:
                summary[fit.races] = fit.outcome.compute_summary()[:, 0]
        return np.column_stack([summary, np.bincount(polls["race"], minlength=len(self.races))])

    def measure_errors(self, rows: RowFilter, fit: PooledFit, results: np.ndarray) -> _ElectionErrors:
        log_ratios = special.logit(np.clip(results, _MIN_SHARE, 1 - _MIN_SHARE))
        variances = np.maximum(fit.variances - fit.calibration.shared_error**2, 0)
        residuals = log_ratios[fit.races] - fit.log_ratios
        races = pd.DataFrame({"election_day": self.day, "residual": residuals, "variance": variances})

        # Other polls' mean residual is the year's swing, which partisan polls of both sides share.
        sides = np.array([1, -1, 0])[fit.polls["sponsor"]]
        poll_residuals = fit.observations.scores @ [1, -1] + sides * fit.calibration.partisan_lean
        poll_residuals -= log_ratios[fit.polls["race"]]
        has_result = ~np.isnan(poll_residuals)
        neutral = poll_residuals[has_result & (sides == 0)]
        towards_sponsor = sides * (poll_residuals - (neutral.mean() if len(neutral) else 0))
        units = None
        if self.has_fundamentals:
            units = fit.add_estimates(self.build_units(rows, fit.polls)).assign(
                result=log_ratios, year=self.day.year
            )
        return _ElectionErrors(self.day, races.dropna(), towards_sponsor[has_result & (sides != 0)], units)


def backtest_two_sides(
    rows: RowFilter,
    race_of_row: np.ndarray,
    races: Races,
    results: pd.Series,
    names: list[str],
    sides: Sides | None,
    lead_time: pd.Timedelta,
    notes: list[str],
    progress: Progress | None,
) -> Backtest:
    """Forecast each election from `rows`. `results` are the first side's shares of the two sides' votes."""
    table, units = rows.table, races.units
    forecasts = np.tile([*[np.nan] * len(SUMMARY_COLUMNS), 0], (len(units), 1))
    past_errors: list[_ElectionErrors] = []
    models, completed_count = set(), 0
    groups = units.groupby([races.election_days, units["electoral_votes"].notna()]).indices
    for _, indices in sorted(groups.items()):
        local_of_row = pd.Index(indices).get_indexer(race_of_row)
        if not (all_rows := RowFilter(table, rows.mask & (local_of_row >= 0))).mask.any():
            continue
        election = _Election(units.iloc[indices], local_of_row, names, sides)
        as_of, completed_count = election.day - lead_time, completed_count + all_rows.mask.sum()
        calibration = _estimate_calibration(get_starting_calibration(as_of), past_errors, as_of)
        early_rows = RowFilter(table, all_rows.mask & (table.questions["published"] <= as_of).to_numpy())
        final = election.fit_polls(all_rows, calibration)
        past_errors.append(election.measure_errors(all_rows, final, results.to_numpy()[indices]))
        for reason, lines in all_rows.dropped_lines.items():
            rows.dropped_lines.setdefault(reason, []).extend(lines)
        if early_rows.mask.any():
            forecasts[indices] = election.predict_results(
                early_rows, calibration, None if lead_time else final
            )
            models.add(
                "presidential"
                if election.is_college
                else "fundamentals"
                if election.has_fundamentals
                else "polls"
            )
        if progress:
            progress(float(completed_count / rows.mask.sum()))

    by_race = pd.DataFrame(forecasts, units.index, [*SUMMARY_COLUMNS, "polls"]).astype({"polls": int})
    last_day = past_errors[-1].day + pd.Timedelta(days=1)
    # The result serves later elections, so what these races cannot teach keeps its default.
    start = replace(
        get_starting_calibration(last_day), parties=US_RACES.parties, fundamentals=US_RACES.fundamentals
    )
    return Backtest(
        names,
        lead_time.days,
        by_race.assign(election_day=races.election_days),
        results,
        races.baseline_forecasts,
        sorted(models),
        _estimate_calibration(start, past_errors, last_day),
        rows.counts,
        notes,
    )


def _estimate_calibration(
    start: Calibration, past_errors: list[_ElectionErrors], day: pd.Timestamp
) -> Calibration:
    """Update `start` with the elections before `day`."""
    if not (past := [errors for errors in past_errors if errors.day < day]):
        return start
    units = [errors.fundamentals for errors in past if errors.fundamentals is not None]
    return update_calibration(
        replace(start, fundamentals=update_fundamentals(start.fundamentals, units)),
        pd.concat([errors.races for errors in past]),
        np.concatenate([errors.partisan_residuals for errors in past]),
    )
