"""Reading series, and saving, summarising and continuing results."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import doxa
from benchmarks.shapes.inputs import COIN, build_poll_table, get_society
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling
from doxa import election
from doxa.experiments import estimate_cost


def run_benchmarks():
    with tempfile.TemporaryDirectory() as directory:
        yield from benchmark_readers(Path(directory))
        yield from benchmark_results(Path(directory))
        yield from benchmark_studies(Path(directory))


def benchmark_readers(directory):
    def bind_reader(read, build_table, **options):
        def prepare(rows):
            build_table(rows).to_csv(directory / "table.csv", index=False)
            return partial(read, directory / "table.csv", **options)

        return prepare

    def build_story_table(rows):
        rng = np.random.default_rng(1)
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D")
        return pd.DataFrame(
            {
                "date": days,
                "rating": rng.choice(["true", "false"], rows),
                "lean": rng.integers(1, 8, rows),
            }
        )

    yield measure_scaling(
        "read_tosses: {} rows",
        10_000,
        bind_reader(doxa.read_tosses, build_story_table, column="rating", order_by="date"),
    )
    yield measure_scaling(
        "read_fact_checks: {} rows", 10_000, bind_reader(election.read_fact_checks, build_story_table)
    )
    yield measure_scaling(
        "survey_weights: {} rows",
        10_000,
        bind_reader(election.survey_weights, build_story_table, neutral={"lean": 4}),
    )
    yield measure_scaling(
        "read_polls: six parties, {} polls",
        2000,
        bind_reader(doxa.read_polls, partial(build_poll_table, parties=6)),
    )


def benchmark_results(directory):
    def simulate_run(agents=100, replicas=10, named=False):
        society = get_society("scale-free", agents)
        if named:
            society = doxa.Society(
                doxa.Network(society.network.adjacency, labels=[f"agent {k}" for k in range(agents)])
            )
        return doxa.simulate(society, COIN, 20, replicas=replicas, record=["dwell", "consensus"], **ONE_CORE)

    def prepare_load(result):
        doxa.save(result, directory / "run.nc")
        return partial(doxa.load, directory / "run.nc")

    for size, default_size, build_run in (
        ("{} replicas", 200, lambda count: simulate_run(replicas=count)),
        ("{} named agents", 2000, partial(simulate_run, named=True)),
    ):
        yield measure_scaling(
            f"save: {size}",
            default_size,
            lambda n, build_run=build_run: partial(doxa.save, build_run(n), directory / "run.nc"),
        )
        yield measure_scaling(
            f"load: {size}", default_size, lambda n, build_run=build_run: prepare_load(build_run(n))
        )
        yield measure_scaling(
            f"resume for 20 steps: {size}",
            default_size,
            lambda n, build_run=build_run: partial(doxa.resume, build_run(n), 20, threads=1),
        )
        yield measure_scaling(
            f"summarise: {size}",
            default_size,
            lambda n, build_run=build_run: partial(doxa.summarise, build_run(n)),
        )


def benchmark_studies(directory):
    def build_study(points):
        rates = {"from": 0.01, "to": 0.5, "count": points}
        return {
            "model": "stability",
            "seed": 1,
            "fixed": {"network": "complete:20", "partisans": 5},
            "vary": {"learning_rate": rates},
        }

    def run_study(points):
        doxa.sweep(build_study(points), directory / str(points))
        return directory / str(points)

    yield measure_scaling(
        "replay: one of {} points", 300, lambda n: partial(doxa.replay, run_study(n), {"learning_rate": 0.5})
    )
    yield measure_scaling(
        "sweep, with all its work finished: {} points",
        300,
        lambda n: partial(doxa.sweep, build_study(n), directory / str(n)),
    )
    yield measure_scaling(
        "estimate_cost: {} points", 10_000, lambda n: partial(estimate_cost, build_study(n))
    )
