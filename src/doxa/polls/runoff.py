"""Forecast an election in two rounds, from polls of the first round and of each run-off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.io.dates import DateLike, read_day
from doxa.io.tables import FileInput
from doxa.outcomes import TwoRounds, elect_in_two_rounds
from doxa.outcomes.votes import parse_fraction
from doxa.polls.arguments import DRAW_COUNT, resolve_table
from doxa.polls.forecasting import Forecast, compute_forecast
from doxa.polls.formatting import format_runoff
from doxa.polls.model.calibration import US_RACES, Calibration
from doxa.polls.parsing.table import PollTable
from doxa.polls.previous import Previous
from doxa.polls.request import ForecastRequest, build_request
from doxa.polls.selection.lineup import find_name
from doxa.polls.selection.notes import join_names
from doxa.polls.selection.pipeline import select_period
from doxa.polls.selection.races import Where

_DEFAULT_GAP = pd.Timedelta(days=14)
_MIN_CONTENDER_SHARE = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class RunoffForecast(TwoRounds):
    """The result of `forecast_runoff`. Print it for a summary.

    Attributes
    ----------
    candidates, pairings
        As for `doxa.outcomes.TwoRounds`. `pairings` also has the number of `polls`.
    first_round : Forecast
        The forecast of the first round.
    runoffs : dict
        The `Forecast` of each polled pair of candidates.
    runoff_day : pandas.Timestamp
        The day of the second round.
    outright_share : float
        The share that wins in the first round.
    draw_count, seed : int
        The number of simulated first rounds, and their seed.
    """

    first_round: Forecast
    runoffs: dict[tuple[str, str], Forecast]
    runoff_day: pd.Timestamp
    outright_share: float
    draw_count: int
    seed: int

    @property
    def affiliations(self) -> dict[str, str]:
        """As for `Forecast`."""
        return self.first_round.affiliations

    def facts(self) -> dict[str, Any]:
        """Convert the forecast of the two rounds to plain data.

        Returns
        -------
        dict
            What ``doxa forecast --runoff-day DATE --json`` prints under "runoff".
        """
        return {
            "runoff_day": str(self.runoff_day.date()),
            "outright_share": self.outright_share,
            "draws": self.draw_count,
            "seed": self.seed,
            "candidates": self.candidates.to_dict("index"),
            "pairings": self.pairings.reset_index().to_dict("records"),
            "unknown_probability": self.unknown_probability,
        }

    def __repr__(self) -> str:
        return format_runoff(self.facts())


@accept_progress("Forecasting")
def forecast_runoff(
    polls: PollTable | FileInput | pd.DataFrame,
    election_day: DateLike,
    *,
    runoff_day: DateLike | None = None,
    runoff_polls: PollTable | FileInput | pd.DataFrame | None = None,
    outright_share: float | str = 0.5,
    as_of: DateLike | None = None,
    since: DateLike | None = None,
    candidates: Sequence[str] | None = None,
    where: Where | None = None,
    previous: Previous | None = None,
    calibration: Calibration | FileInput = US_RACES,
    draws: int = DRAW_COUNT,
    seed: int | None = None,
    columns: Mapping[str, str | None] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    progress: ProgressOption = None,
) -> RunoffForecast:
    """Forecast each candidate's probability of qualifying for a run-off, and of winning overall.

    A question about exactly two candidates is a poll of their run-off, and any other is of the first round.
    The outcome of a pairing that has no poll is reported as unknown.

    Parameters
    ----------
    polls : PollTable, path, file object or pandas.DataFrame
        Polls of the first round, and of run-offs unless those are in `runoff_polls`.
    election_day : date-like
        The day of the first round. No later poll is used.
    runoff_day : date-like, optional
        By default, 14 days after the first round.
    runoff_polls : PollTable, path, file object or pandas.DataFrame, optional
        A separate table of run-off polls.
    outright_share : float or str
        The share of the valid votes that a leader must exceed to win without a run-off.
    draws : int
        The number of simulated first rounds.
    seed : int, optional
        By default one is drawn, and the result records it.
    as_of, since, candidates, where, previous, calibration, columns, day_first, sheet, encoding, progress
        As for `forecast`. `candidates` and `previous` are those of the first round.

    Returns
    -------
    RunoffForecast

    Examples
    --------
    >>> rows = [["2030-04-01", 38, 33, 29], ["2030-04-02", 40, 60, None]]
    >>> polls = pd.DataFrame(rows, columns=["date", "Red", "Blue", "Gold"])
    >>> result = forecast_runoff(polls, "2030-04-14", seed=1)
    >>> result.candidates["win_probability"].idxmax(), result.pairings["polls"].tolist()
    ('Blue', [1, 0, 0])
    """
    seed, required_share = resolve_seed(seed), parse_fraction("outright_share", outright_share)
    reading = {"columns": columns, "day_first": day_first, "sheet": sheet, "encoding": encoding}
    request = build_request(
        polls, election_day, as_of, since, candidates, where, previous, calibration, reading
    )
    second_day = (
        request.election_day + _DEFAULT_GAP
        if runoff_day is None
        else read_day(runoff_day, "runoff_day", day_first)
    )
    if second_day <= request.election_day:
        raise InputError(
            f"runoff_day ({second_day.date()}) must be later than {format_parameter('election_day')}."
        )
    if (is_runoff := _find_reported(request.table).sum(axis=1) == 2).all():
        raise InputError(
            "No poll is of a first round, with three or more candidates. Forecast the run-off alone."
        )
    first_round = compute_forecast(replace(request, subset=~is_runoff), progress)

    if runoff_polls is not None:
        table = resolve_table(runoff_polls, second_day, day_first=day_first, encoding=encoding)
        request = replace(request, table=table, where={})
    runoffs = _forecast_pairs(
        replace(request, election_day=second_day, previous=None), first_round.contenders
    )
    if (
        runoff_polls is not None
        and not runoffs
        and request.table.questions["published"].min() <= request.as_of
    ):
        raise InputError(
            f"runoff_polls has no question about exactly two of {join_names(first_round.contenders)}. "
            "Spell the candidates as the first round's polls do, and give each pairing a row of its own."
        )
    odds: dict[Any, float] = {pair: result.win_probability.iloc[0] for pair, result in runoffs.items()}
    votes = first_round._draw_valid_votes(draws, seed, _MIN_CONTENDER_SHARE)
    outcome = elect_in_two_rounds(votes, odds, outright_share=required_share)
    poll_counts = [runoffs[pair].polls if pair in runoffs else 0 for pair in outcome.pairings.index]
    pairings = outcome.pairings.assign(polls=poll_counts)
    return RunoffForecast(
        outcome.candidates, pairings, first_round, runoffs, second_day, required_share, len(votes), seed
    )


def _find_reported(table: PollTable) -> np.ndarray:
    return table.shares.to_numpy() > 0


def _forecast_pairs(request: ForecastRequest, contenders: pd.Index) -> dict[tuple[str, str], Forecast]:
    """Forecast each polled pair of `contenders`. A key is in their order, and in their spelling."""
    table, is_reported = request.table, _find_reported(request.table)
    is_runoff = is_reported.sum(axis=1) == 2
    if not (is_runoff & table.questions["published"].between(request.since, request.as_of)).any():
        return {}
    rows = select_period(table, request.election_day, request.since, request.as_of, request.where)[0]
    runoffs = {}
    for pattern in np.unique(is_reported[is_runoff & rows.mask], axis=0):
        by_contender = {find_name(name, contenders): name for name in table.shares.columns[pattern]}
        if len(pair := tuple(name for name in contenders if name in by_contender)) == 2:
            subset = (is_reported == pattern).all(axis=1)
            names = [by_contender[name] for name in pair]
            runoffs[pair] = compute_forecast(replace(request, candidates=names, subset=subset))
    return runoffs
