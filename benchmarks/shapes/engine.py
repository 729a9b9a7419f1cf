"""The network model."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import doxa
from benchmarks import baselines
from benchmarks.shapes.inputs import COIN, SHAPES, get_network, get_society, measure_shape
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling
from doxa.core.parallel import resolve_threads
from doxa.media.recording import OBSERVABLES


class SineSource(doxa.Source):
    """A user-defined source of negligible cost."""

    def likelihoods(self, grid, steps, replicas, seed):
        row = 1 + 0.1 * np.sin(np.asarray(steps)[:, None] + grid)
        return np.broadcast_to(row, (len(replicas), *row.shape))


def run_benchmarks():
    yield from benchmark_shapes()
    yield from benchmark_sources()
    yield from benchmark_societies()


def benchmark_shapes():
    def prepare_doxa(shape, size, bins=21, steps=100, **options):
        return partial(doxa.simulate, get_society(shape, size, bins), COIN, steps, **ONE_CORE | options)

    def prepare_numpy(shape, size, bins=21, steps=100):
        adjacency, rng = get_network(shape, size).adjacency, np.random.default_rng(1)
        start = np.linspace(0, 1, bins), rng.dirichlet(np.ones(bins), adjacency.shape[0])
        tosses = rng.random(steps) < 0.6
        return partial(
            baselines.simulate_grid, baselines.build_mixing_matrix(adjacency, 0.25), *start, tosses, [1]
        )

    for shape in SHAPES:
        yield measure_shape("simulate, one replica", shape, prepare_doxa, prepare_numpy)
    for shape in "dense", "full":
        with threadpool_limits(resolve_threads(None)):
            pair = partial(prepare_doxa, steps=1000, threads=None), partial(prepare_numpy, steps=1000)
            yield measure_shape("simulate, 1,000 steps, every core for both", shape, *pair)
    for bins, steps in (3, 100), (201, 20):
        pair = (partial(prepare, bins=bins, steps=steps) for prepare in (prepare_doxa, prepare_numpy))
        yield measure_shape(f"simulate, {bins} bins", "scale-free", *pair)
    yield measure_shape(
        "simulate, every observable", "scale-free", partial(prepare_doxa, record=OBSERVABLES, every=10)
    )


def benchmark_sources():
    def prepare_source(source, steps, agents=100):
        return partial(doxa.simulate, get_society("scale-free", agents), source, steps, **ONE_CORE)

    def prepare_tosses(steps):
        return prepare_source(doxa.Tosses(np.random.default_rng(1).random(steps) < 0.6), steps)

    yield measure_scaling("simulate, recorded tosses: {} steps", 5000, prepare_tosses)
    yield measure_scaling(
        "simulate, a source of one's own: {} steps", 5000, partial(prepare_source, SineSource())
    )
    yield measure_scaling(
        "simulate, a drifting bias: {} steps",
        5000,
        lambda n: prepare_source(doxa.Coin(np.linspace(0.3, 0.7, n)), n),
    )
    yield measure_scaling(
        "simulate, private tosses: {} agents",
        2000,
        partial(prepare_source, doxa.Coin(0.6, private=True), 100),
    )


def benchmark_societies():
    def prepare_society(shape, size):
        network = get_network(shape, size)
        return lambda: doxa.Society(
            network, partisans=doxa.choose_partisans(network, 0.3, share=0.2, by="degree")
        )

    def prepare_batch(count):
        societies = [
            doxa.Society(get_network("scale-free", 100), rate) for rate in np.linspace(0.1, 0.5, count)
        ]
        return partial(doxa.simulate_many, societies, COIN, 100, **ONE_CORE)

    yield measure_shape("choose_partisans and Society", "scale-free", prepare_society)
    yield measure_scaling("simulate_many: {} societies", 50, prepare_batch)
