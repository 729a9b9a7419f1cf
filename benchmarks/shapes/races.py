"""Races: closed forms, strategy, and voters."""

from functools import partial

import numpy as np
from scipy import stats

import doxa
from benchmarks.shapes.inputs import STREAM, build_race
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling
from doxa import election

ONE_RELEASE = doxa.FakeNews(0, 1.5, decay=4.0, release=stats.expon(scale=0.5))
ONE_ITEM = doxa.FakeNews(0, 1.5, decay=4.0, times=[0.5])


def run_benchmarks():
    yield from benchmark_closed_forms()
    yield from benchmark_strategies()
    yield from benchmark_simulations()
    yield from benchmark_filters()


def benchmark_closed_forms():
    large_race = build_race(10)

    def prepare_axis(candidates):
        return build_race(candidates, positions=range(candidates)).win_probability

    def prepare_path(times):
        return partial(
            large_race.win_probability_along, np.linspace(0, 1, times), np.tile(large_race.prior, (times, 1))
        )

    def prepare_timing(items):
        return partial(
            election.worst_timing, build_race(2), 0, strength=1.5, decay=4.0, items=items, gap=0.005
        )

    yield measure_scaling(
        "win_probability: {} candidates", 20, lambda n: partial(build_race(n).win_probability, STREAM)
    )
    yield measure_scaling("win_probability: {} on one axis", 20, prepare_axis)
    yield measure_scaling("win_probability_along: ten candidates, {} times", 50, prepare_path)
    yield measure_scaling("share_quantiles: {} candidates", 20, lambda n: build_race(n).share_quantiles)
    yield measure_scaling(
        "share_density: ten candidates, {} points",
        1000,
        lambda n: partial(large_race.share_density, np.arange(n) / n),
    )
    yield measure_scaling(
        "least_fake_news: {} candidates",
        20,
        lambda n: partial(election.least_fake_news, build_race(n), STREAM),
    )
    yield measure_scaling("worst_timing: {} items", 10, prepare_timing)


def benchmark_strategies():
    binary_race = build_race(2)

    def bind_times(function, *arguments):
        return lambda times: partial(function, *arguments, np.linspace(0, 0.99, times))

    def build_stepped_race(segments):
        return doxa.Race(
            {0: 0.45, 1: 0.55},
            election.Schedule(np.arange(segments) / segments, np.linspace(0.1, 1, segments)),
        )

    def bind_schedule(function):
        return lambda segments: partial(function, build_stepped_race(segments), 0, fastest=2, budget=1)

    yield measure_scaling(
        "assess: {} candidates",
        20,
        lambda n: partial(election.assess, build_race(n), ONE_ITEM, replicas=1000, **ONE_CORE),
    )
    yield measure_scaling(
        "timing_curve: {} times", 200, bind_times(election.timing_curve, binary_race, ONE_ITEM)
    )
    yield measure_scaling(
        "timing_curve: ten candidates, {} times",
        20,
        bind_times(election.timing_curve, build_race(10), ONE_ITEM),
    )
    yield measure_scaling(
        "functional_derivative: {} times", 200, bind_times(election.functional_derivative, binary_race)
    )
    yield measure_scaling(
        "rate_sensitivity: {} candidates", 20, lambda n: partial(election.rate_sensitivity, build_race(n))
    )
    yield measure_scaling(
        "win_probability: a stream, and a rate of {} steps",
        100,
        lambda n: partial(build_stepped_race(n).win_probability, STREAM),
    )
    yield measure_scaling(
        "geodesic_distance: rates of {} steps",
        100,
        lambda n: partial(election.geodesic_distance, build_stepped_race(n), build_stepped_race(n + 1)),
    )
    for function in election.best_schedule, election.best_adaptive_schedule:
        yield measure_scaling(f"{function.__name__}: a rate of {{}} steps", 100, bind_schedule(function))


def benchmark_simulations():
    binary_race, large_race = build_race(2), build_race(10)

    def bind_replicas(function, *arguments):
        return lambda replicas: partial(function, *arguments, replicas=replicas, **ONE_CORE)

    yield measure_scaling(
        "Race.simulate: ten candidates, {} runs", 100, bind_replicas(large_race.simulate, STREAM)
    )
    yield measure_scaling(
        "Race.simulate: one release, {} runs", 100, bind_replicas(binary_race.simulate, ONE_RELEASE)
    )
    yield measure_scaling(
        "flip_probability: ten candidates, {} runs",
        10_000,
        bind_replicas(large_race.flip_probability, STREAM),
    )
    yield measure_scaling(
        "wary_share_needed: {} runs", 1000, bind_replicas(election.wary_share_needed, binary_race, STREAM)
    )
    yield measure_scaling(
        "wary_advantage: {} runs", 100, bind_replicas(election.wary_advantage, binary_race, STREAM)
    )
    for variant in (
        election.BridgeRace(binary_race, 1.5),
        election.InsiderRace(binary_race, 1.0),
        election.JumpRace({0: 0.5, 1: 0.5}, [3, 5]),
    ):
        yield measure_scaling(
            f"{type(variant).__name__}.simulate: {{}} runs",
            1000,
            lambda n, variant=variant: partial(variant.simulate, replicas=n, seed=1),
        )


def benchmark_filters():
    binary_race = build_race(2)

    def bind_signal(function, **options):
        def prepare(steps):
            times = np.linspace(0, 1, steps + 1)
            return partial(function, binary_race, times, 0.8 * times + 0.3 * np.sin(7 * times), **options)

        return prepare

    yield measure_scaling(
        "posterior under a stream: {} steps", 500, bind_signal(doxa.Race.posterior, aware_of=STREAM)
    )
    yield measure_scaling(
        "posterior under one release: {} steps", 500, bind_signal(doxa.Race.posterior, aware_of=ONE_RELEASE)
    )
    yield measure_scaling(
        "infer_fake_news: {} steps", 200, bind_signal(election.infer_fake_news, aware_of=STREAM)
    )
    yield measure_scaling(
        "release_posterior: {} steps", 200, bind_signal(election.release_posterior, aware_of=ONE_RELEASE)
    )
    yield measure_scaling("innovations: {} steps", 500, bind_signal(election.innovations))
