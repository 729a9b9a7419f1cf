"""Figures, each drawn and rendered as a PNG."""

import io
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import doxa
from benchmarks.bench_commands import build_race_files
from benchmarks.harness import Row, measure_seconds
from benchmarks.shapes.inputs import (
    COIN,
    ELECTION_DAY,
    STREAM,
    build_poll_table,
    build_race,
    get_network,
    get_society,
)
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling
from doxa import plot
from doxa.plot.style import create_figure


def prepare_render(draw, *arguments):
    def render():
        figure = create_figure()
        draw(*arguments, ax=figure.subplots())
        figure.savefig(io.BytesIO(), dpi=150)

    return render


def simulate_network(record, agents=100, steps=200):
    return doxa.simulate(get_society("scale-free", agents), COIN, steps, record=record, **ONE_CORE)


def simulate_campaign(replicas=100, steps=64):
    return doxa.campaign(
        build_race(2), get_network("scale-free", 20), STREAM, replicas=replicas, steps=steps, **ONE_CORE
    )


def fit_forecast(polls):
    return doxa.forecast(build_poll_table(polls, 2), ELECTION_DAY)


def select_wary_agents(agents):
    options = {"steps": 8, "replicas": 100, "effort": 0.01, **ONE_CORE}
    return doxa.choose_wary(build_race(2), get_network("scale-free", agents), STREAM, 3, **options)


def estimate_capture(steps):
    society = doxa.Society(
        get_network("scale-free", 20), grid=[0.4, 0.6], partisans=dict.fromkeys(range(8), 0.4)
    )
    return doxa.capture(society, COIN, steps, replicas=100, **ONE_CORE)


def build_capture_table(societies):
    rng = np.random.default_rng(1)
    rates = rng.integers(1, 11, societies) / 20
    return 0.08, pd.DataFrame({"learning_rate": rates, "lambda_p": rng.random(societies), "chance": rates})


def sweep_stability(points):
    rates = {"from": 0.01, "to": 0.5, "count": points}
    study = {
        "model": "stability",
        "fixed": {"network": "complete:20"},
        "vary": {"learning_rate": rates, "partisans": [2, 5]},
    }
    with tempfile.TemporaryDirectory() as directory:
        return doxa.sweep(study, directory), "growth_rate"


def prepare_overview(points):
    results, _ = sweep_stability(points)
    return lambda: plot.study_overview(results).savefig(io.BytesIO(), dpi=150)


# For each plot: its function, the unit of its size, its default size, and a builder of its arguments.
FIGURES = [
    (plot.belief_paths, "{} steps", 2000, lambda n: simulate_network("paths", steps=n)),
    (plot.belief_paths, "{} agents", 1000, lambda n: simulate_network("paths", n)),
    (plot.belief_heat_map, "{} steps", 10_000, lambda n: simulate_network("average", steps=n)),
    (plot.dwell_histogram, "{} steps", 10_000, lambda n: simulate_network("dwell", steps=n)),
    (plot.network_beliefs, "{} agents", 1000, lambda n: simulate_network((), n)),
    (
        plot.opinion_paths,
        "{} steps",
        1000,
        lambda n: doxa.classic.voter(get_network("scale-free", 100), steps=n, every=1, replicas=20, seed=1),
    ),
    (plot.phase_diagram, "{} societies", 1000, build_capture_table),
    (plot.lambda_p_histogram, "{} samples", 10_000, lambda n: np.random.default_rng(1).random(n)),
    (plot.capture_curve, "{} steps", 1000, estimate_capture),
    (plot.placement_bars, "{} agents", 20, lambda n: doxa.exposure(get_society("scale-free", 1000), n)),
    (plot.poll_paths, "{} steps", 500, lambda n: build_race(2).simulate(STREAM, steps=n, **ONE_CORE)),
    (plot.release_timing, "{} candidates", 20, lambda n: (build_race(n), STREAM)),
    (plot.final_share_density, "{} candidates", 20, lambda n: (build_race(n), STREAM)),
    (
        plot.electorate_vote,
        "{} runs",
        200,
        lambda n: doxa.Electorate.from_paper(100, seed=1).simulate(replicas=n, steps=32, **ONE_CORE),
    ),
    (plot.campaign_paths, "{} steps", 250, lambda n: simulate_campaign(steps=n)),
    (plot.campaign_winners, "{} runs", 1000, simulate_campaign),
    (plot.wary_bars, "{} agents", 200, select_wary_agents),
    (plot.poll_trend, "{} polls", 300, fit_forecast),
    (plot.house_effects, "{} polls", 300, fit_forecast),
    (plot.forecast_history, "{} days", 20, lambda n: fit_forecast(100).history(n)),
    (plot.backtest_calibration, "{} races", 200, lambda n: doxa.backtest(*build_race_files(n).values())),
    (plot.study_measure, "twice {} points", 100, sweep_stability),
]


def run_benchmarks():
    def prepare(draw, build, size):
        arguments = build(size)
        return prepare_render(draw, *(arguments if type(arguments) is tuple else [arguments]))

    for draw, unit, size, build in FIGURES:
        yield measure_scaling(f"plot.{draw.__name__}: {unit}", size, partial(prepare, draw, build))
    yield Row("plot.win_probability_surface", measure_seconds(prepare_render(plot.win_probability_surface)))
    yield measure_scaling("plot.study_overview: twice {} points", 100, prepare_overview)
