"""Whole elections: apportionment against a plain loop, and forecasts of seats and of many races."""

import heapq
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row, get_data_directory, measure_command, measure_seconds
from doxa import allocate_seats, backtest, forecast, forecast_races
from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_PARTY_POLLS, EXAMPLE_STATE_POLLS
from doxa.polls.races.united_states import load_units

DRAW_COUNT, LOOP_DRAW_COUNT = 100_000, 2000


def run_benchmarks() -> Iterator[Row]:
    for seat_count, party_count in [(630, 7), (150, 20)]:
        yield compare_apportionment(seat_count, party_count)
    vote = forecast(EXAMPLE_PARTY_POLLS, EXAMPLE_ELECTION_DAY)
    options = {"threshold": 0.05, "coalitions": ["Blue+Purple+Orange+Yellow"], "seed": 1}
    yield Row(
        "Seats and a coalition, 40,000 draws", measure_seconds(lambda: vote.allocate_seats(630, **options))
    )
    yield Row("Their stress test", measure_seconds(vote.allocate_seats(630, **options).stress_test))
    for poll_count, pollster_count in [(1500, 150), (15_000, 150), (15_000, 1500)]:
        polls = generate_state_polls(poll_count, pollster_count)
        seconds = measure_seconds(lambda polls=polls: forecast_races(polls, "us-president", seed=1))
        yield Row(
            f"Electoral College, {poll_count:,} polls by {pollster_count:,} pollsters, 40,000 draws",
            seconds,
            note="reading the table included",
        )
    yield Row("Its stress test", measure_seconds(forecast_races(polls, "us-president", seed=1).stress_test))
    command = ["forecast", EXAMPLE_STATE_POLLS, "--races", "us-president"]
    yield Row("`doxa forecast --races us-president`, 119 polls", measure_command(*command, repeats=2))
    if data := get_data_directory():
        path = data / "polls/president_polls_2024.csv"
        seconds = measure_seconds(lambda: forecast_races(path, "us-president", seed=1))
        yield Row("Electoral College from a long file of 11,330 rows", seconds)
        *tables, results = (
            data / f"elections/parliament_{name}.csv" for name in ("polls", "races", "results")
        )
        seconds = measure_seconds(
            lambda: backtest(*tables, results=results, days_before=30), 1, warm_up=False
        )
        yield Row("Backtest of 47 parliaments", seconds)


def compare_apportionment(seat_count: int, party_count: int) -> Row:
    votes = np.random.default_rng(0).dirichlet(np.geomspace(150, 15, party_count), DRAW_COUNT)
    sample = votes[:LOOP_DRAW_COUNT].tolist()
    expected = [allocate_with_heap(row, seat_count, 0.03) for row in sample]
    assert allocate_seats(votes, seat_count, threshold=0.03)[:LOOP_DRAW_COUNT].to_numpy().tolist() == expected
    loop_seconds = measure_seconds(lambda: [allocate_with_heap(row, seat_count, 0.03) for row in sample])
    return Row(
        f"Apportion {DRAW_COUNT:,} draws, {seat_count} seats, {party_count} parties",
        measure_seconds(lambda: allocate_seats(votes, seat_count, threshold=0.03)),
        "a Python loop with a heap",
        loop_seconds * DRAW_COUNT / LOOP_DRAW_COUNT,
        f"the same seats; the loop is timed on {LOOP_DRAW_COUNT:,} draws",
    )


def allocate_with_heap(shares: list[float], seat_count: int, threshold: float) -> list[int]:
    """Apply Sainte-Laguë one seat at a time."""
    seats = [0] * len(shares)
    heapq.heapify(heap := [(-share, party) for party, share in enumerate(shares) if share >= threshold])
    for _ in range(seat_count):
        party = heap[0][1]
        seats[party] += 1
        heapq.heapreplace(heap, (-shares[party] / (2 * seats[party] + 1), party))
    return seats


def generate_state_polls(count: int, pollster_count: int) -> pd.DataFrame:
    """Draw polls of the last 120 days before the election of 2028, a quarter of them national."""
    generator, leans = np.random.default_rng(0), load_units()["lean_2028"]
    states = np.where(generator.random(count) < 0.25, "US", generator.choice(leans.index, count))
    shares = 94 / (1 + np.exp(-leans.reindex(states).fillna(0).to_numpy() - generator.normal(0, 0.1, count)))
    return pd.DataFrame(
        {
            "state": states,
            "date": pd.Timestamp("2028-11-07") - pd.to_timedelta(generator.integers(1, 120, count), "D"),
            "pollster": [f"House {index}" for index in generator.integers(0, pollster_count, count)],
            "sample_size": generator.integers(500, 1500, count),
            "Democrat": shares.round(),
            "Republican": (94 - shares).round(),
        }
    )
