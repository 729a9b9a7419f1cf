"""Score a backtest's forecasts."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from doxa.core.intervals import estimate_share
from doxa.polls.formatting import format_backtest, format_party_backtest
from doxa.polls.model.calibration import Calibration


@dataclass(frozen=True, repr=False)
class Backtest:
    """The result of `backtest` for two candidates. Print it for a summary.

    Attributes
    ----------
    candidates : list of str
        The two candidates. Probabilities and shares are the first one's.
    days_before : int
        The days from each forecast to its election.
    forecasts : pandas.DataFrame
        By race: `win_probability`, `share` with its 90% interval from `low` to `high`, and `polls`.
    results : pandas.Series
        The first candidate's share of the two candidates' votes in each race, or NaN.
    baseline_forecasts : pandas.DataFrame
        The races' columns of other people's probabilities.
    models : list of str
        Those that were used, among "polls", "fundamentals" and "presidential".
    calibration : Calibration
        The estimate from all the results, for `forecast`.
    left_out : dict
        The number of rows left out, by reason.
    notes : list of str
        Sentences on how the poll table was read.
    """

    candidates: list[str]
    days_before: int
    forecasts: pd.DataFrame
    results: pd.Series
    baseline_forecasts: pd.DataFrame
    models: list[str]
    calibration: Calibration
    left_out: dict[str, int]
    notes: list[str]

    @property
    def scored(self) -> pd.DataFrame:
        """The races with a forecast and a `result`. `won` is 1, 0, or a half for a tie."""
        table = self.forecasts.assign(result=self.results).dropna(subset=["win_probability", "result"])
        return table.assign(won=(np.sign(table["result"] - 0.5) + 1) / 2)

    @property
    def brier(self) -> float:
        """The mean squared error of the win probabilities."""
        scored = self.scored
        return _compute_brier(scored["win_probability"], scored["won"])

    @property
    def log_loss(self) -> float:
        """The mean negative log of the probability given to each winner."""
        scored = self.scored
        probability, won = scored["win_probability"].clip(1e-15, 1 - 1e-15), scored["won"]
        return float(-(special.xlogy(won, probability) + special.xlog1py(1 - won, -probability)).mean())

    @property
    def coverage(self) -> float:
        """The share of results inside their 90% intervals."""
        scored = self.scored
        return float(scored["result"].between(scored["low"], scored["high"]).mean())

    @property
    def comparisons(self) -> pd.DataFrame:
        """For each column of baseline probabilities: both Brier scores, on the races that it covers."""
        scored, rows = self.scored, {}
        for name, baseline in self.baseline_forecasts.loc[scored.index].items():
            if len(common := scored[baseline.notna()]):
                brier = _compute_brier(common["win_probability"], common["won"])
                rows[name] = {
                    "races": len(common),
                    "brier": brier,
                    "their_brier": _compute_brier(baseline, scored["won"]),
                }
        return pd.DataFrame.from_dict(rows, orient="index")

    def compute_reliability(self, bins: int = 10) -> pd.DataFrame:
        """Compare the win probabilities with the frequency of wins.

        Parameters
        ----------
        bins : int
            The number of equal bins of win probability.

        Returns
        -------
        pandas.DataFrame
            For each bin that has races: their number, their mean `forecast`, and the `observed` frequency
            with its 95% interval from `low` to `high`.
        """
        scored = self.scored
        rows = [
            (len(group), group["win_probability"].mean(), *estimate_share(group["won"].sum(), len(group)))
            for _, group in scored.groupby(np.minimum(scored["win_probability"] * bins // 1, bins - 1))
        ]
        return pd.DataFrame(rows, columns=["races", "forecast", "observed", "low", "high"])

    def facts(self) -> dict[str, Any]:
        """Convert the scores to plain data.

        Returns
        -------
        dict
            What ``doxa backtest --json`` prints.
        """
        unpolled_count, scored = int(self.forecasts["win_probability"].isna().sum()), len(self.scored)
        return {
            "candidate": self.candidates[0],
            "days_before": self.days_before,
            "races": len(self.forecasts),
            "scored": scored,
            "without_polls": unpolled_count,
            "without_result": len(self.forecasts) - unpolled_count - scored,
            "scored_without_polls": int((self.scored["polls"] == 0).sum()),
            "models": self.models,
            "brier": self.brier,
            "log_loss": self.log_loss,
            "coverage": self.coverage,
            "comparisons": self.comparisons.to_dict("index"),
            "calibration": asdict(self.calibration),
            "left_out": self.left_out,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return format_backtest(self.facts(), self.candidates)


@dataclass(frozen=True, repr=False)
class PartyBacktest:
    """The result of `backtest` for three or more parties. Print it for a summary.

    Each score is a mean within each election, and then over the elections.

    Attributes
    ----------
    days_before : int
        The days from each forecast to its election.
    race_count : int
        The number of elections, with or without a forecast.
    forecasts : pandas.DataFrame
        By (race, party): the columns of `Forecast.candidates`, the number of `polls` and the `election_day`.
    scored : pandas.DataFrame
        By (race, party), for the parties with a result that three of the last five polls report, as shares
        among them: the forecast `share` from `low` to `high`, the `result`, and the `baseline`, which is the
        mean of the polls within 14 days of the latest. An election needs three such parties.
    calibration : Calibration
        The estimate from all the results, for `forecast`.
    left_out : dict
        The number of rows left out, by reason.
    notes : list of str
        Sentences on how the poll table was read, and on each election whose forecast was refused.
    """

    days_before: int
    race_count: int
    forecasts: pd.DataFrame
    scored: pd.DataFrame
    calibration: Calibration
    left_out: dict[str, int]
    notes: list[str]

    @property
    def mean_absolute_error(self) -> float:
        """The error of the forecast shares, as a fraction."""
        return _average_by_race((self.scored["share"] - self.scored["result"]).abs())

    @property
    def baseline_error(self) -> float:
        """The mean absolute error of the baseline."""
        return _average_by_race((self.scored["baseline"] - self.scored["result"]).abs())

    @property
    def coverage(self) -> float:
        """The share of results inside their 90% intervals."""
        return _average_by_race(self.scored["result"].between(self.scored["low"], self.scored["high"]))

    @property
    def interval_score(self) -> float:
        """An interval's width, plus 20 times the distance from it to the result."""
        low, high, result = (self.scored[name] for name in ("low", "high", "result"))
        return _average_by_race(high - low + 20 * (result - result.clip(low, high)).abs())

    def facts(self) -> dict[str, Any]:
        """Convert the scores to plain data.

        Returns
        -------
        dict
            What ``doxa backtest --json`` prints.
        """
        forecast_count, scored_count = (
            len(table.index.unique("race")) for table in (self.forecasts, self.scored)
        )
        return {
            "days_before": self.days_before,
            "races": self.race_count,
            "scored": scored_count,
            "without_forecast": self.race_count - forecast_count,
            "mean_absolute_error": self.mean_absolute_error,
            "baseline_error": self.baseline_error,
            "coverage": self.coverage,
            "interval_score": self.interval_score,
            "calibration": asdict(self.calibration),
            "left_out": self.left_out,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return format_party_backtest(self.facts())


def _average_by_race(values: pd.Series) -> float:
    return float(values.groupby("race").mean().mean())


def _compute_brier(probabilities: pd.Series, won: pd.Series) -> float:
    return float(((probabilities - won) ** 2).mean())
