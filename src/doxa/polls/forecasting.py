"""Forecast one election from its polls."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.core.intervals import Estimate
from doxa.core.memory import require_memory
from doxa.core.progress import Progress, ProgressOption, accept_progress
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import validate_int
from doxa.election import Race
from doxa.io.dates import DateLike
from doxa.io.tables import FileInput
from doxa.outcomes import OTHERS, SeatRules, elect_parliament
from doxa.outcomes.parliament import Coalitions
from doxa.polls.arguments import DRAW_COUNT, validate_draw_count
from doxa.polls.formatting import format_forecast
from doxa.polls.model.calibration import US_RACES, Calibration
from doxa.polls.model.constants import PARLIAMENTS
from doxa.polls.model.fitting import Fit, fit_model
from doxa.polls.model.likelihood import Model, Observations
from doxa.polls.model.observations import build_observations, count_years
from doxa.polls.model.outcome import SUMMARY_COLUMNS, OutcomeDistribution, predict_outcome
from doxa.polls.model.parties import (
    PartyDistribution,
    build_party_inputs,
    compute_poll_total,
    predict_parties,
)
from doxa.polls.model.trend import compute_house_effects, compute_smoothed_shares
from doxa.polls.parsing.table import PollTable
from doxa.polls.previous import Previous, match_previous
from doxa.polls.request import ForecastRequest, build_request
from doxa.polls.scan import Scan, scan_polls
from doxa.polls.seats import SeatsForecast
from doxa.polls.selection.lineup import LAST_COUNT, find_name, resolve_candidates
from doxa.polls.selection.notes import join_names
from doxa.polls.selection.pipeline import Selection, select_polls
from doxa.polls.selection.races import Where
from doxa.polls.stress import StressTest, run_stress_test, schedule_item

_MAX_SCATTER = 0.4
_BYTES_PER_SHARE = 64  # with the copies that apportioning makes
_VALID_TOTAL_RANGE = (0.9, 0.99)  # of the valid votes, for the candidates that were named
_MAX_OMITTED_SHARE = 0.03


@accept_progress("Forecasting")
def forecast(
    polls: PollTable | FileInput | pd.DataFrame,
    election_day: DateLike,
    *,
    as_of: DateLike | None = None,
    since: DateLike | None = None,
    candidates: Sequence[str] | None = None,
    where: Where | None = None,
    previous: Previous | None = None,
    calibration: Calibration | FileInput = US_RACES,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: ProgressOption = None,
) -> "Forecast":
    """Forecast each candidate's probability of the most votes, and final share.

    Parameters
    ----------
    polls : PollTable, path, file object or pandas.DataFrame
        The result of `read_polls`, or anything that it reads.
    election_day : date-like
        The day of the vote. Polls taken on that day are left out.
    as_of : date-like, optional
        Use only polls published by this day. By default, election day.
    since : date-like, optional
        Use only polls published from this day. By default, two years before the election.
    candidates : sequence of str, optional
        By default, the current line-up and `Others`, with shares of all valid votes. If given, shares are
        among those named, unless "Others" is one of the names.
    where : mapping, optional
        Keep the rows with these values, such as ``{"state": "Ohio"}``.
    previous : mapping, path, file object or pandas.DataFrame, optional
        For three or more parties, each one's share of the valid votes at the previous election. A table has
        the columns `party` and `previous_share`, or else `share`. A party without one counts as new.
    calibration : Calibration, path or file object
        The errors that `backtest` learnt.
    columns, day_first, sheet, encoding : optional
        As for `read_polls`.
    progress : callable or bool, optional
        A function of the fraction done, or True for a progress bar.

    Returns
    -------
    Forecast

    Raises
    ------
    InputError
        If a cell that is used is invalid, or the table holds several races or line-ups. The message gives the
        option for each.

    Examples
    --------
    >>> from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_POLLS
    >>> result = forecast(EXAMPLE_POLLS, EXAMPLE_ELECTION_DAY)
    >>> result.polls, result.share.round(2).to_dict()
    (150, {'Yes': 0.54, 'No': 0.46})
    """
    reading = {"columns": columns, "day_first": day_first, "sheet": sheet, "encoding": encoding}
    request = build_request(
        polls, election_day, as_of, since, candidates, where, previous, calibration, reading
    )
    return compute_forecast(request, progress)


@dataclass(frozen=True, repr=False, eq=False)
class Forecast:
    """The result of `forecast`. Print it for a summary.

    Attributes
    ----------
    candidates : pandas.DataFrame
        By candidate: `win_probability`, and the final `share` with its 90% interval from `low` to `high`.
    used : Selection
        The polls and their shares, and the rows that were left out.
    request : ForecastRequest
        The poll table, the dates and the calibration.
    previous : pandas.Series or None
        Each party's previous share, or NaN for a new party.
    """

    candidates: pd.DataFrame
    used: Selection
    request: ForecastRequest
    previous: pd.Series | None
    _observations: Observations
    _pollsters: list[str]
    _fit: Fit
    _outcome: OutcomeDistribution | PartyDistribution

    @property
    def election_day(self) -> pd.Timestamp:
        """The day of the vote."""
        return self.request.election_day

    @property
    def columns(self) -> dict[str, str]:
        """The heading that was read for each role."""
        return self.request.table.columns

    @property
    def polls(self) -> int:
        """The number of distinct polls used."""
        return len(self.used.polls)

    @property
    def contenders(self) -> pd.Index:
        """The candidates who can win: all but `Others`."""
        return self.candidates.index.drop(OTHERS, errors="ignore")

    @property
    def affiliations(self) -> dict[str, str]:
        """Each candidate's party, or its own name if the table states none."""
        parties = self.request.table.parties
        return {name: parties.get(find_name(name, parties) or "", name) for name in self.candidates.index}

    @property
    def win_probability(self) -> pd.Series:
        """Each candidate's probability of the most votes."""
        return self.candidates["win_probability"]

    @property
    def share(self) -> pd.Series:
        """Each candidate's central final share."""
        return self.candidates["share"]

    @cached_property
    def lead_spread(self) -> float:
        """The standard deviation of a normal log-ratio that would give the two leaders their odds."""
        return self._outcome.compute_pair_spread(*self.candidates.index.get_indexer(self._leaders))

    @property
    def rate(self) -> Estimate:
        """The fitted information rate per root year, with its 90% interval."""
        return self._fit.rate

    @property
    def poll_error(self) -> float:
        """The fitted error of one poll beyond sampling, in log-ratio units."""
        return float(self._fit.best.poll_error)

    @property
    def house_spread(self) -> float:
        """The fitted standard deviation of house effects, in log-ratio units."""
        return float(self._fit.best.house_spread)

    @cached_property
    def trend(self) -> pd.DataFrame:
        """Smoothed opinion by date. `trend["share"]`, `["low"]` and `["high"]` are by candidate."""
        dates = pd.Index(self.used.polls["date"].dt.floor("D"))
        columns = pd.MultiIndex.from_product([["share", "low", "high"], self.candidates.index])
        smoothed = pd.DataFrame(
            np.hstack(list(compute_smoothed_shares(self._observations, self._fit.best))), dates, columns
        )
        return smoothed[~dates.duplicated(keep="last")]

    @property
    def poll_shares(self) -> pd.DataFrame:
        """Each poll's shares. One that leaves a candidate out is scaled to the trend's total for the rest."""
        shares, dates = self.used.shares, self.used.polls["date"]
        level = self.trend["share"].reindex(dates.dt.floor("D")).set_axis(shares.index).where(shares.notna())
        return shares.mul(level.sum(axis=1) / shares.sum(axis=1), axis=0)

    @cached_property
    def house_effects(self) -> pd.DataFrame:
        """How much each pollster overstates each candidate's share, those with most polls first."""
        shifts = compute_house_effects(self._observations, self._fit.best)
        return pd.DataFrame(shifts, pd.Index(self._pollsters, name="pollster"), self.candidates.index)

    @cached_property
    def race(self) -> Race:
        """The campaign from the last poll on, in years, for further scenarios.

        Its rate is not `rate`: it carries the polls' error too, so that the two leaders keep their odds.
        It omits `Others`, which cannot win.
        """
        shares = self.share[self.contenders]
        return Race(shares / shares.sum(), self._race_rate, self._race_horizon)

    def draws(self, count: int = DRAW_COUNT, *, seed: int | None = None) -> pd.DataFrame:
        """Draw all final shares jointly, from the distribution that `candidates` summarises.

        Parameters
        ----------
        count : int
            The number of simulated elections.
        seed : int, optional
            By default one is drawn. The result has it in ``attrs["seed"]``.

        Returns
        -------
        pandas.DataFrame
            Shares by (draw, candidate). Each row sums to 1.
        """
        count, seed = validate_draw_count(count), resolve_seed(seed)
        require_memory(_BYTES_PER_SHARE * count * len(self.candidates), "Use fewer draws.")
        shares = self._outcome.draw_shares(count, create_generator(seed, Stream.FORECAST_SHARES))
        draws = pd.DataFrame(shares, columns=self.candidates.index).rename_axis("draw")
        draws.attrs["seed"] = seed
        return draws

    def allocate_seats(
        self,
        seats: int,
        *,
        method: str = "sainte_lague",
        threshold: float | str = 0.0,
        exempt: Iterable[str] = (),
        first_divisor: float = 1.0,
        constituency_seats: Mapping[str, int] | None = None,
        coalitions: Coalitions = (),
        draws: int = DRAW_COUNT,
        seed: int | None = None,
    ) -> SeatsForecast:
        """Forecast a proportional parliament, by apportioning every draw of the vote.

        Parameters
        ----------
        seats, method, threshold, exempt, first_divisor, constituency_seats
            As for `doxa.outcomes.SeatRules`.
        coalitions : iterable or mapping
            Each is "A+B" or a sequence of parties. A mapping names them.
        draws : int
            The number of simulated elections.
        seed : int, optional
            By default one is drawn, and the result records it.

        Returns
        -------
        SeatsForecast
        """
        rules = SeatRules(
            seats,
            method=method,
            threshold=threshold,
            exempt=exempt,
            first_divisor=first_divisor,
            constituency_seats=constituency_seats,
        )
        votes = self._draw_valid_votes(draws, seed := resolve_seed(seed), rules.threshold)
        parliament = elect_parliament(votes, rules, coalitions=coalitions)
        return SeatsForecast(**vars(parliament), forecast=self, vote_draws=votes, seed=seed)

    @accept_progress("Refitting earlier days")
    def history(self, points: int = 24, *, progress: ProgressOption = None) -> pd.DataFrame:
        """Refit the forecast on earlier days, each time to the polls published by then.

        Parameters
        ----------
        points : int
            The maximum number of days.
        progress : callable or bool, optional
            A function of the fraction done, or True for a progress bar.

        Returns
        -------
        pandas.DataFrame
            Win probabilities by day and candidate.
        """
        days = pd.DatetimeIndex(self.used.polls["published"].unique()).sort_values()
        if len(days) > validate_int("points", points, 2):
            even_days = pd.date_range(days[0], days[-1], periods=points).round("D")
            days = days[np.unique(days.searchsorted(even_days))]
        probabilities, names = {}, self.request.candidates or self.candidates.index.tolist()
        if (
            self.request.candidates is None
            and len(self.used.shares.columns.intersection(self.request.table.answers.columns)) < 2
        ):
            names = names[:1]  # One two-party share implies the other.
        for completed_count, day in enumerate(days, 1):
            earlier = replace(self.request, as_of=day, candidates=names, previous=self.previous)
            with suppress(InputError):  # no forecast could be made before every candidate was polled
                probabilities[day] = compute_forecast(earlier).win_probability[self.contenders]
            if progress:
                progress(completed_count / len(days))
        return pd.DataFrame(probabilities).T.rename_axis("as_of")

    def stress_test(self, peak_days: float = 14) -> StressTest:
        """Find the least fake news that, at its worst time, would make the runner-up the favourite.

        Parameters
        ----------
        peak_days : float
            The days from an item's release to its peak.

        Returns
        -------
        StressTest
        """
        item = schedule_item(self.used.compute_start(self.election_day), self.election_day, peak_days)
        result = run_stress_test(self.race, self._race_rate, item, peak_days)
        return replace(result, swing=result.swing * float(self.share[self.contenders].sum()))

    @accept_progress("Scanning")
    def scan(
        self, peak_days: float = 14, *, seed: int | None = None, progress: ProgressOption = None
    ) -> Scan:
        """Test for an unusual movement between the two leaders. Finding one is not proof of fake news.

        Parameters
        ----------
        peak_days : float
            The days from an item's release to its peak.
        seed : int, optional
            The seed of the simulated series. By default one is drawn, and the result records it.
        progress : callable or bool, optional
            A function of the fraction done, or True for a progress bar.

        Returns
        -------
        Scan
        """
        shares = self.used.shares[self._leaders].dropna()
        if shares.empty:
            raise InputError(f"A scan needs polls that report both {' and '.join(self._leaders)}.")
        polls = self.used.polls.loc[shares.index]
        sides = dict(zip(self.candidates.index.get_indexer(self._leaders), range(2), strict=True))
        polls = polls.assign(sponsor=polls["sponsor"].map(sides))
        observations, _ = build_observations(polls, shares, self.request.calibration.partisan_lean)
        return scan_polls(
            observations, self._leaders, polls["date"].iloc[0], peak_days, resolve_seed(seed), progress
        )

    @property
    def overview(self) -> dict[str, Any]:
        """The entries of `facts` that need no further computation."""
        request = self.request
        return self.used.describe(request.table, request.election_day, request.since, request.as_of) | {
            "candidates": self.candidates.to_dict("index"),
            "rate": self.rate._asdict(),
            "poll_error": self.poll_error,
            "house_spread": self.house_spread,
            "shared_error": request.calibration.shared_error,
            "party_errors": self._describe_party_errors(),
        }

    def facts(self) -> dict[str, Any]:
        """Convert the forecast to plain data, with its stress test, house effects and trend.

        Returns
        -------
        dict
            What ``doxa forecast --json`` prints.
        """
        trend = self.trend["share"]
        return self.overview | {
            "stress_test": self.stress_test().facts(),
            "house_effects": self.house_effects.to_dict("index"),
            "trend": trend.set_axis(trend.index.strftime("%Y-%m-%d")).to_dict("index"),
        }

    def __repr__(self) -> str:
        return format_forecast(self.overview)

    def _describe_party_errors(self) -> dict[str, Any] | None:
        if not isinstance(self._outcome, PartyDistribution):
            return None
        constants = self.request.calibration.parties
        previous = None if self.previous is None else self.previous.dropna().to_dict()
        return asdict(constants) | {"is_default": constants == PARLIAMENTS, "previous": previous}

    def _draw_valid_votes(self, count: int, seed: int, min_share: float) -> pd.DataFrame:
        """Draw shares of all valid votes. No candidate who was left out may poll `min_share`."""
        draws, table = self.draws(count, seed=seed), self.request.table
        if self.request.candidates is not None:
            named = resolve_candidates(self.request.candidates, table)
            levels = (
                table.shares.loc[self.used.polls.index[-LAST_COUNT:]]
                .drop(columns=named, errors="ignore")
                .mean()
            )
            if (omitted := levels[levels >= min_share]).sum() >= _MAX_OMITTED_SHARE:
                raise InputError(
                    f"candidates omits {join_names(omitted.index.tolist())}, with {omitted.sum():.0%} in "
                    "the latest polls. The outcome depends on every party that may qualify, so name them too."
                )
        if self.used.is_of_all_votes:
            return draws
        total = np.clip(compute_poll_total(self.used.shares), *_VALID_TOTAL_RANGE)
        return (draws * total).assign(**{OTHERS: 1 - total})

    @property
    def _leaders(self) -> list[str]:
        return self.share[self.contenders].nlargest(2).index.tolist()

    @property
    def _race_horizon(self) -> float:
        return float(count_years(self.used.compute_start(self.election_day), self.election_day))

    @property
    def _race_rate(self) -> float:
        return self.lead_spread / self._race_horizon**0.5


def compute_forecast(request: ForecastRequest, progress: Progress | None = None) -> Forecast:
    """Select the polls, fit them and predict the result."""
    table, election_day, calibration = request.table, request.election_day, request.calibration
    used = select_polls(
        table, election_day, request.since, request.as_of, request.candidates, request.where, request.subset
    )
    contenders = used.shares.columns.drop(OTHERS, errors="ignore")
    if request.previous is not None and len(contenders) < 3:
        raise InputError(f"previous applies to three or more parties, not to {join_names(contenders)}.")
    previous = (
        None if request.previous is None else match_previous(request.previous, contenders, table.candidates)
    )
    observations, pollsters = build_observations(used.polls, used.shares, calibration.partisan_lean)
    fit = fit_model(observations, calibration.shared_error, progress)
    _require_agreement(observations, fit.best, len(contenders))
    outcome: OutcomeDistribution | PartyDistribution
    if len(contenders) < 3:
        outcome = predict_outcome(fit, count_years(used.polls["date"].tail(1), election_day))
    else:
        inputs = build_party_inputs(fit, used.polls, used.shares, election_day, previous)
        outcome = predict_parties(
            inputs._replace(total=1) if used.is_of_all_votes else inputs, calibration.parties
        )
    candidates = pd.DataFrame(
        outcome.compute_summary(len(contenders))[0],
        pd.Index(used.shares.columns, name="candidate"),
        SUMMARY_COLUMNS,
    )
    return Forecast(candidates, used, request, previous, observations, pollsters, fit, outcome)


def _require_agreement(observations: Observations, model: Model, contender_count: int) -> None:
    """Raise InputError if the polls scatter as unmarked races or sub-samples do."""
    leaders = np.argsort(observations.recent_log_shares[:contender_count])[-2:]
    error_scale = np.broadcast_to(model.error_scale, observations.candidate_count)[leaders].min()
    if error_scale * np.hypot(model.poll_error, model.house_spread) > _MAX_SCATTER:
        raise InputError(
            "These polls differ by over 10 points beyond sampling error, so they cannot all be of one race "
            f"and one population. Select such rows with {format_arguments(where={'COLUMN': 'VALUE'})}.",
            "where",
        )
