"""Layouts, null models, polarisation, exports and animations."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

import doxa
from benchmarks.harness import Row, measure_seconds
from doxa.network import compute_positions, draw_null_model

measure_once = partial(measure_seconds, repeats=1, warm_up=False)


def measure_networks() -> Iterator[Row]:
    network = doxa.Network.stochastic_block(2000, 5, 0.02, 0.001, seed=1)
    graph, edge_count = network.to_networkx(), network.count_ties()[0]
    probabilities = np.where(np.eye(5), 0.002, 0.0001).tolist()
    rows = {
        "Layout of 2,000 agents": (
            partial(compute_positions, network),
            partial(nx.spring_layout, graph, seed=1),
        ),
        "Degree-preserving null model of them, 10 swaps an edge": (
            partial(draw_null_model, network, seed=1),
            partial(nx.double_edge_swap, graph.copy(), 10 * edge_count, 100 * edge_count, seed=1),
        ),
        "Stochastic block model of 20,000 agents": (
            partial(doxa.Network.stochastic_block, 20_000, 5, 0.002, 0.0001, seed=1),
            partial(nx.stochastic_block_model, [4000] * 5, probabilities, seed=1),
        ),
    }
    for label, (ours, theirs) in rows.items():
        yield Row(label, measure_seconds(ours), "networkx", measure_once(theirs))
    large = doxa.Network.stochastic_block(100_000, 10, 8e-4, 2e-5, seed=1)
    yield Row("Layout of 100,000 agents", measure_once(partial(compute_positions, large)))


def measure_outputs(output_directory: Path) -> Iterator[Row]:
    network = doxa.Network.stochastic_block(2000, 5, 0.02, 0.001, opponents=0.5, seed=1)
    society = doxa.Society(network, partisans={0: 0.3})
    run = doxa.simulate(society, doxa.Coin(0.6), 99, replicas=5, seed=1, record="paths")
    tasks = {
        "Polarisation at each time": partial(doxa.polarisation, run, "block", over_time=True),
        "CSV of a million points of paths": partial(
            doxa.export, run, output_directory / "a.csv", variable="path"
        ),
        "GEXF with the beliefs": partial(doxa.export, run, output_directory / "a.gexf"),
        "GIF of 100 frames": partial(doxa.animate, run, output_directory / "a.gif"),
    }
    for label, task in tasks.items():
        yield Row(f"{label}, 2,000 agents", measure_seconds(task, repeats=1))


def run_benchmarks() -> Iterator[Row]:
    yield from measure_networks()
    with tempfile.TemporaryDirectory() as output_directory:
        yield from measure_outputs(Path(output_directory))
