"""Forecasts and backtests. `kronikas`, where it is installed, does the same job with PyMC.

It needs an older Numba, and therefore an environment of its own.
"""

import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, get_data_directory, measure_command, measure_seconds
from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_POLLS, backtest, forecast, read_polls

GERMAN_PARTIES = ["CDU/CSU", "SPD", "GRÜNE", "FDP", "LINKE", "AfD"]


def run_benchmarks() -> Iterator[Row]:
    table = read_polls(EXAMPLE_POLLS)
    result = forecast(table, EXAMPLE_ELECTION_DAY)
    yield Row(
        "150 polls, two candidates: forecast", measure_seconds(lambda: forecast(table, EXAMPLE_ELECTION_DAY))
    )
    yield Row(
        "The same from the file", measure_seconds(lambda: forecast(EXAMPLE_POLLS, EXAMPLE_ELECTION_DAY))
    )
    yield Row("Its history, 24 refits", measure_seconds(result.history, 1))
    yield Row("Its scan, 1,100 campaigns refitted", measure_seconds(lambda: result.scan(seed=1), 1))
    command = ["forecast", EXAMPLE_POLLS, "--election-day", EXAMPLE_ELECTION_DAY]
    yield Row("`doxa forecast`, 150 polls", measure_command(*command, repeats=2))
    with tempfile.TemporaryDirectory() as output_directory:
        report = ["--report", Path(output_directory, "report.html")]
        yield Row("The same with `--report`", measure_command(*command, *report, repeats=1))
        if data := get_data_directory():
            yield from measure_public_tables(data, Path(output_directory))
        if find_spec("kronikas"):
            yield compare_with_kronikas(Path(output_directory))


def measure_public_tables(data: Path, output_directory: Path) -> Iterator[Row]:
    def forecast_germany() -> object:
        polls = data / "polls/germany_umfragen.csv"
        return forecast(polls, "2021-09-26", since="1998-01-01", candidates=GERMAN_PARTIES)

    yield Row(
        "4,336 German polls, six parties, from the file", measure_seconds(forecast_germany, 1, warm_up=False)
    )
    long_arguments = [
        data / "polls/president_polls_2024.csv",
        "--election-day",
        "2024-11-05",
        "--candidates",
        "Biden,Trump",
    ]
    yield Row(
        "`doxa forecast`, a long table of 11,330 rows",
        measure_command("forecast", *long_arguments, repeats=1),
    )
    tables = [data / "backtest/polls.csv", data / "backtest/races.csv"]
    yield Row("Backtest of 1,375 races", measure_seconds(lambda: backtest(*tables), 1, warm_up=False))
    yield Row(
        "`doxa backtest`, the same",
        measure_command("backtest", *tables, "--out", output_directory / "o.csv", repeats=1),
    )


def compare_with_kronikas(output_directory: Path) -> Row:
    import kronikas

    polls = pd.read_csv(EXAMPLE_POLLS).tail(40).drop(columns="start").rename(columns={"end": "date"})
    polls.to_csv(path := output_directory / "polls.csv", index=False)
    doxa_seconds = measure_seconds(lambda: forecast(path, EXAMPLE_ELECTION_DAY))
    start = time.perf_counter()  # its chains run in other processes
    kronikas.ElectionForecast(
        path,
        EXAMPLE_ELECTION_DAY,
        today=polls["date"].max(),
        undecided_column="Undecided",
        config=kronikas.ModelConfig(progressbar=False),
    ).run()
    kronikas_seconds = time.perf_counter() - start
    note = "A different model, by MCMC: its defaults, with compilation, and PyTensor from pip (no BLAS)"
    return Row(
        "40 polls, from the file", doxa_seconds, f"kronikas {kronikas.__version__}", kronikas_seconds, note
    )
