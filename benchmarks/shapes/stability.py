"""Stability, capture and placement."""

from functools import partial

import numpy as np

import doxa
from benchmarks.shapes.inputs import COIN, get_network, get_society, measure_shape
from benchmarks.shapes.scaling import ONE_CORE, measure_scaling


def run_benchmarks():
    yield from measure_analyses()
    yield from measure_searches()


def measure_analyses():
    def prepare_stability(shape, size):
        return partial(doxa.stability, get_society(shape, size), COIN, seed=1)

    def prepare_eigenvalues(shape, size):
        network = get_network(shape, size)
        matrix = np.delete(np.delete(network.adjacency.toarray(), 1, 0), 1, 1)
        scale = np.delete(network.degree, 1) ** -0.5
        return partial(
            np.linalg.eigvals if network.directed else np.linalg.eigvalsh, scale * matrix * scale[:, None]
        )

    for shape in "scale-free", "star", "path", "directed", "dense", "weighted":
        yield measure_shape(
            "stability",
            shape,
            prepare_stability,
            prepare_eigenvalues if shape in ("dense", "weighted") else None,
        )

    def prepare_signed(agents):
        network = doxa.Network.barabasi_albert(agents, 3, opponents=0.5, seed=1)
        return partial(doxa.stability, doxa.Society(network, partisans={1: 0.5}), COIN, seed=1)

    def prepare_capture(replicas):
        society = doxa.Society(
            get_network("scale-free", 200), grid=[0.4, 0.6], partisans=dict.fromkeys(range(40), 0.4)
        )
        return partial(doxa.capture, society, COIN, replicas=replicas, **ONE_CORE)

    yield measure_scaling("stability: signed, {} agents", 300, prepare_signed)
    yield measure_scaling("capture: {} runs", 100, prepare_capture)
    for shape in "scale-free", "star", "dense":
        yield measure_shape(
            "exposure", shape, lambda *key: partial(doxa.exposure, get_society(*key), effort=0.2)
        )
        yield measure_shape(
            "worst_placement of 3",
            shape,
            lambda *key: partial(doxa.worst_placement, get_network(*key), 3, effort=0.1, seed=1),
        )


def measure_searches():
    def prepare_takeover(*key):
        return partial(
            doxa.smallest_takeover, doxa.Society(get_network(*key)), COIN, bias=0.4, effort=0.1, seed=1
        )

    def prepare_defence(action, shape, size):
        network = get_network(shape, size)
        society = doxa.Society(network, partisans=doxa.choose_partisans(network, 0.5, share=0.3, by="degree"))
        return partial(
            doxa.smallest_defence, society, COIN, action=action, largest_piece=True, effort=0.1, seed=1
        )

    for shape in "scale-free", "star", "dense":
        yield measure_shape("smallest_takeover", shape, prepare_takeover)
        for action in "remove", "cut":
            yield measure_shape(f"smallest_defence, {action}", shape, partial(prepare_defence, action))
