"""Convert a forecast of any kind to the text, the plain data and the tables that `doxa forecast` writes."""

from typing import Any

import pandas as pd

from doxa.polls.arguments import DRAW_COUNT
from doxa.polls.forecasting import Forecast
from doxa.polls.formatting import format_forecast, format_runoff, format_seats
from doxa.polls.races.formatting import format_races
from doxa.polls.races.results import RacesForecast
from doxa.polls.runoff import RunoffForecast
from doxa.polls.seats import SeatsForecast

AnyForecast = Forecast | SeatsForecast | RunoffForecast | RacesForecast


def get_vote_forecast(result: AnyForecast) -> Forecast | RacesForecast:
    """Return the forecast of votes that `result` is, or that it rests on."""
    if isinstance(result, SeatsForecast):
        return result.forecast
    return result.first_round if isinstance(result, RunoffForecast) else result


def format_result(result: AnyForecast, with_stress_test: bool) -> str:
    """Return the forecast of the vote and of its outcome as text for a terminal."""
    if isinstance(result, RunoffForecast):
        return format_forecast(result.first_round.overview, outcome=format_runoff(result.facts()))
    stress_test = result.stress_test().facts() if with_stress_test else None
    if isinstance(result, SeatsForecast):
        return format_forecast(result.forecast.overview, outcome=format_seats(result.overview, stress_test))
    return (format_races if isinstance(result, RacesForecast) else format_forecast)(
        result.overview, stress_test
    )


def collect_facts(result: AnyForecast) -> dict[str, Any]:
    """Return the facts of the vote, with those of a parliament or a run-off under "seats" or "runoff"."""
    if (vote := get_vote_forecast(result)) is result:
        return vote.facts()
    return vote.facts() | {"seats" if isinstance(result, SeatsForecast) else "runoff": result.facts()}


def tabulate_result(result: AnyForecast) -> pd.DataFrame:
    """Return the main table, with its index as the first column."""
    if isinstance(result, RacesForecast):
        return result.races.assign(tipping_probability=result.tipping_points).reset_index()
    return (result.parties if isinstance(result, SeatsForecast) else result.candidates).reset_index()


def tabulate_draws(result: AnyForecast, count: int | None, seed: int) -> pd.DataFrame:
    """Return a row for each simulated election. `count` and `seed` apply if `result` holds no draws."""
    if isinstance(result, RacesForecast):
        return pd.concat([result.totals, result.share_draws.round(5)], axis=1)
    if isinstance(result, SeatsForecast):
        return pd.concat([result.vote_draws, result.seat_draws.add_suffix(" seats")], axis=1)
    vote = result.first_round if isinstance(result, RunoffForecast) else result
    return vote.draws(count or DRAW_COUNT, seed=seed)
