"""Electorates, campaigns on a network, and forecasts."""

from functools import partial

import numpy as np
import pandas as pd

import doxa
from benchmarks.bench_election import count_by_matrix_product
from benchmarks.harness import Row, measure_seconds
from benchmarks.shapes.inputs import (
    ELECTION_DAY,
    STREAM,
    build_poll_table,
    build_race,
    get_network,
    measure_shape,
)
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling
from doxa import election


def run_benchmarks():
    yield from benchmark_electorates()
    yield from benchmark_campaigns()
    yield from benchmark_forecasts()


def benchmark_electorates():
    def draw_weights(voters):
        return np.random.default_rng(1).normal(size=(voters, 10))

    def build_electorate(candidates, voters):
        issues = dict.fromkeys(range(10), election.Issue())
        return doxa.Electorate(dict.fromkeys(range(candidates), [None] * 10), issues, draw_weights(voters))

    for candidates in 2, 3, 10:
        polls = np.tanh(0.2 * np.random.default_rng(1).normal(size=(5000 // candidates, candidates, 10)))
        yield measure_scaling(
            f"Electorate.count: ten issues, {candidates} candidates, {{}} voters",
            10_000,
            lambda voters, polls=polls: partial(
                build_electorate(polls.shape[1], voters).count, polls, threads=1
            ),
            lambda voters, polls=polls: partial(count_by_matrix_product, draw_weights(voters), polls),
        )
    yield measure_scaling(
        "Electorate.simulate: ten issues, ten candidates, {} voters",
        10_000,
        lambda voters: partial(build_electorate(10, voters).simulate, replicas=20, steps=64, **ONE_CORE),
    )
    yield measure_scaling(
        "Electorate.sensitivity: ten issues, {} voters",
        1000,
        lambda voters: partial(build_electorate(2, voters).sensitivity, replicas=20, steps=16, **ONE_CORE),
    )

    def prepare_survey(voters):
        answers = pd.DataFrame(
            np.random.default_rng(1).integers(1, 8, (voters, 10)), columns=list("abcdefghij")
        )
        return partial(
            doxa.Electorate.from_survey, answers, dict.fromkeys(answers, 4), {"L": [2] * 10, "R": [6] * 10}
        )

    yield measure_scaling("Electorate.from_survey: ten issues, {} voters", 10_000, prepare_survey)


def benchmark_campaigns():
    def prepare_campaign(shape, size, candidates=2):
        graph = get_network(shape, size)
        options = {"category": np.arange(len(graph)) % 2 * 2 + 1, "steps": 64, "replicas": 8}
        return partial(doxa.campaign, build_race(candidates), graph, STREAM, **options, **ONE_CORE)

    for shape in "star", "path", "weighted", "full":
        yield measure_shape("campaign", shape, prepare_campaign)
    yield measure_shape("campaign, 21 candidates", "scale-free", partial(prepare_campaign, candidates=21))

    def prepare_choice(agents, budget):
        options = {"steps": 16, "replicas": 100, "effort": 0.1, **ONE_CORE}
        return partial(
            doxa.choose_wary, build_race(2), get_network("scale-free", agents), STREAM, budget, **options
        )

    yield measure_scaling("choose_wary: 3 of {} agents", 200, partial(prepare_choice, budget=3))
    yield measure_scaling("choose_wary: {} of 200 agents", 10, partial(prepare_choice, 200))


def benchmark_forecasts():
    def prepare_forecast(polls, parties):
        return partial(doxa.forecast, build_poll_table(polls, parties), ELECTION_DAY)

    yield measure_scaling("forecast: two parties, {} polls", 300, partial(prepare_forecast, parties=2))
    yield measure_scaling("forecast: six parties, {} polls", 200, partial(prepare_forecast, parties=6))
    yield Row("forecast: 15 parties, 600 polls", measure_seconds(prepare_forecast(600, 15), 1, False))
    yield measure_scaling(
        "Forecast.stress_test: six parties, {} polls", 200, lambda n: prepare_forecast(n, 6)().stress_test
    )
    yield measure_scaling(
        "Forecast.history: 6 refits, {} polls", 300, lambda n: partial(prepare_forecast(n, 2)().history, 6)
    )
    yield measure_scaling(
        "Forecast.scan: {} polls", 200, lambda n: partial(prepare_forecast(n, 2)().scan, seed=1)
    )
