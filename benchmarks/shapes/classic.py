"""The classic models."""

from functools import partial

import numpy as np

from benchmarks import baselines
from benchmarks.shapes.inputs import get_network, measure_shape
from benchmarks.shapes.scaling import ONE_CORE
from doxa import classic


def run_benchmarks():
    def prepare_model(shape, size, model=classic.friedkin_johnsen, steps=200):
        return partial(model, get_network(shape, size), steps=steps, **ONE_CORE)

    def prepare_numpy(shape, size):
        adjacency = get_network(shape, size).adjacency
        weights, offsets = (
            0.9 * baselines.build_mixing_matrix(adjacency, 1.0),
            np.linspace(0, 0.1, adjacency.shape[0]),
        )

        def run_loop(opinion=offsets):
            for _ in range(200):
                opinion = offsets + weights @ opinion

        return run_loop

    for shape in "scale-free", "star", "path", "weighted", "full":
        yield measure_shape("friedkin_johnsen, one replica", shape, prepare_model, prepare_numpy)
    for model in classic.deffuant_weisbuch, classic.hegselmann_krause, classic.voter:
        for shape in "star", "weighted":
            # In so few steps none of them reaches a fixed point and stops early.
            yield measure_shape(model.__name__, shape, partial(prepare_model, model=model, steps=10))
