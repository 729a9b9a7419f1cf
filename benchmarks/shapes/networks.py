"""Building and describing networks."""

from functools import partial

import doxa
from benchmarks.shapes.inputs import SHAPES, get_network, measure_shape
from benchmarks.shapes.scaling import measure_scaling
from doxa.network import describe


def run_benchmarks():
    def generate_signed(agents):
        return doxa.Network.barabasi_albert(agents, 5, opponents=0.3, seed=1).adjacency

    def apply_transforms(adjacency):
        return doxa.Network(adjacency).undirected().signs().allies().largest_component()

    for shape in "path", "weighted":
        yield measure_shape(
            "Network", shape, lambda shape, size: partial(doxa.Network, SHAPES[shape][2](size))
        )
        yield measure_shape("describe", shape, lambda *arguments: partial(describe, get_network(*arguments)))
    yield measure_scaling(
        "describe, with balance: signed, {} agents",
        10_000,
        lambda n: partial(describe, doxa.Network(generate_signed(n))),
    )
    yield measure_scaling(
        "undirected, signs, allies and largest_component: {} agents",
        10_000,
        lambda n: partial(apply_transforms, generate_signed(n)),
    )
    yield measure_scaling(
        "two_camps: {} agents", 10_000, lambda n: partial(doxa.Network.two_camps, n, 10 / n, seed=1)
    )
    for method in "to_pandas", "to_networkx":
        yield measure_shape(
            method, "scale-free", lambda *arguments, method=method: getattr(get_network(*arguments), method)
        )
