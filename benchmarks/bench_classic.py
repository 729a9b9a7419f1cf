"""The classic models against NDlib, SPoNet and plain matrix products, on one thread."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, measure_seconds
from doxa import Network, classic

STEPS = 1000
GRAPH_TOOL_SCRIPT = """
import json, sys, timeit
from graph_tool import Graph, dynamics
edges, event_count, replicas = json.load(sys.stdin)
graph = Graph(edges, directed=False)
run = lambda: dynamics.VoterState(graph, q=2).iterate_async(niter=event_count)
print(min(timeit.repeat(run, number=replicas, repeat=3)))
"""


def build_ndlib_model(name, network, opinions=None, **parameters):
    """Build an NDlib model on the same network and opinions, and skip its iteration 0, which only reports."""
    from ndlib.models import ModelConfig, opinions as models

    graph, configuration = network.to_networkx(), ModelConfig.Configuration()
    # NDlib's arcs run from the speaker.
    graph = graph.reverse() if network.directed else graph
    model = getattr(models, name)(graph)
    for key, value in parameters.items():
        if key == "stubbornness":
            configuration.add_node_set_configuration(key, dict.fromkeys(graph, value))
        else:
            configuration.add_model_parameter(key, value)
    if name == "AltafiniModel":
        for one, other, weight in graph.edges(data="weight"):
            configuration.add_edge_configuration("sign", (one, other), int(weight))
    model.set_initial_status(configuration)
    if opinions is not None:
        model.status = dict(enumerate(opinions.tolist()))
        model.initial_status = model.status.copy()
    model.iteration()
    return model


def measure_ndlib_error(name, network, steps):
    """Return the largest difference from NDlib's opinions, for "FJModel" or "AltafiniModel"."""
    start = np.random.default_rng(1).random(len(network))
    if name == "FJModel":
        run = classic.friedkin_johnsen(network, start, stubbornness=0.1, steps=steps)
        baseline = build_ndlib_model(name, network, start, stubbornness=0.1)
    else:
        run, baseline = classic.altafini(network, start, steps=steps), build_ndlib_model(name, network, start)
    baseline.iteration_bunch(steps)
    return abs(run["opinion"][0].to_numpy() - [baseline.status[agent] for agent in range(len(network))]).max()


def benchmark_ndlib() -> Iterator[Row]:
    allies, signed = (Network.barabasi_albert(10_000, 3, opponents=share, seed=1) for share in (0, 0.3))
    # NDlib's model, its settings, and the agent updates that one of its iterations computes.
    for model, network, name, settings, updates in [
        (classic.degroot, allies, "FJModel", {"stubbornness": 0.0}, 10_000),
        (classic.friedkin_johnsen, allies, "FJModel", {"stubbornness": 0.1}, 10_000),
        (classic.altafini, signed, "AltafiniModel", {}, 10_000),
        (classic.deffuant_weisbuch, allies, "AlgorithmicBiasModel", {"epsilon": 0.2, "gamma": 0}, 10_000),
        (classic.hegselmann_krause, allies, "HKModel", {"epsilon": 0.2}, 10_000),
        (classic.voter, allies, "VoterZealotModel", {"fraction_infected": 0.5}, 1),
    ]:
        steps = 100 if model is classic.hegselmann_krause else STEPS  # before it reaches a fixed point
        seconds = measure_seconds(partial(model, network, steps=steps, seed=1, threads=1))
        baseline = build_ndlib_model(name, network, **settings)
        baseline_seconds = measure_seconds(baseline.iteration, 2, warm_up=False) * steps * 10_000 / updates
        note = f"NDlib scaled from one iteration of {updates:,} updates"
        if model in (classic.friedkin_johnsen, classic.altafini):
            error = measure_ndlib_error(name, network, 10)
            assert error < 1e-12, f"{name} differs from NDlib by {error:g}"
            note += f"; opinions differ by {error:.0e}"
        yield Row(
            f"{model.__name__}, 10,000 agents, {steps:,} steps", seconds, "NDlib", baseline_seconds, note
        )


def benchmark_sponet() -> Iterator[Row]:
    from sponet import CNVM, CNVMParameters

    for title, network, steps in [
        ("BA(1,000, 3)", Network.barabasi_albert(1000, 3, seed=1), 50),
        ("BA(10,000, 3)", Network.barabasi_albert(10_000, 3, seed=1), 100),
        ("BA(100,000, 3)", Network.barabasi_albert(100_000, 3, seed=1), 30),
        ("complete(10,000)", Network.complete(10_000), 100),
    ]:
        agents, matrix = len(network), None if network.complete_sign else network.adjacency
        edges = (
            {"num_agents": agents}
            if matrix is None
            else {"network": np.split(matrix.indices, matrix.indptr[1:-1])}
        )
        baseline = CNVM(CNVMParameters(num_opinions=2, r=1, r_tilde=0, **edges))
        start, replicas = np.arange(agents) % 2, max(1, 5_000_000 // (agents * steps))

        def run_baseline(baseline=baseline, start=start, steps=steps, replicas=replicas):
            for _ in range(replicas):
                baseline.simulate(steps, start, t_eval=2)

        run_doxa = partial(classic.voter, network, start, steps=steps, replicas=replicas, seed=1, threads=1)
        title = f"voter, {title}, {replicas} x {steps} steps"
        yield Row(title, measure_seconds(run_doxa), "SPoNet", measure_seconds(run_baseline))


def benchmark_graph_tool() -> Iterator[Row]:
    """pip cannot install graph-tool, so DOXA_GRAPH_TOOL_PYTHON names an interpreter that has it."""
    python = os.environ.get("DOXA_GRAPH_TOOL_PYTHON")
    for agents, steps, replicas in [(1000, 50, 100), (10_000, 100, 5)] if python else []:
        network = Network.barabasi_albert(agents, 3, seed=1)
        edges = np.transpose(sparse.triu(network.adjacency).nonzero()).tolist()
        task = json.dumps([edges, agents * steps, replicas])
        output = subprocess.check_output([python, "-I", "-c", GRAPH_TOOL_SCRIPT], input=task, text=True)
        run_doxa = partial(classic.voter, network, steps=steps, replicas=replicas, seed=1, threads=1)
        title = f"voter, BA({agents:,}, 3), {replicas} x {steps} steps"
        yield Row(title, measure_seconds(run_doxa), "graph-tool", float(output), "asynchronous `VoterState`")


def benchmark_products() -> Iterator[Row]:
    """A plain loop of matrix products: sparse in SciPy, or dense in NumPy's BLAS on one thread."""
    small, large = (Network.barabasi_albert(agents, 3, seed=1) for agents in (100, 10_000))
    dense = Network(np.random.default_rng(1).uniform(0.5, 2, (1000, 1000)) * (1 - np.eye(1000)))
    for network, replicas, steps in [
        (small, 1, 10_000),
        (small, 1000, 200),
        (large, 1, 1000),
        (large, 64, 100),
        (large, 1000, 20),
        (dense, 1, 1000),
        (dense, 64, 100),
    ]:
        start = np.random.default_rng(1).random((replicas, len(network)))

        def run_baseline(network=network, start=start, steps=steps):
            gains = (0.9 / network.degree)[:, None]
            edges = network.adjacency
            mixing = edges.toarray() * gains if network is dense else (edges * gains).tocsr()
            opinions = np.ascontiguousarray(start.T).squeeze()
            anchor = 0.1 * opinions
            for _ in range(steps):
                opinions = mixing @ opinions + anchor

        run_doxa = partial(classic.friedkin_johnsen, network, start, steps=steps, threads=1)
        kind, baseline = (", all tied by weights", "BLAS loop") if network is dense else ("", "SciPy loop")
        title = f"friedkin_johnsen, {len(network):,} agents{kind}, {replicas:,} x {steps:,} steps"
        with threadpool_limits(1):
            row = Row(title, measure_seconds(run_doxa), baseline, measure_seconds(run_baseline))
        yield row


def run_benchmarks() -> Iterator[Row]:
    yield from benchmark_ndlib()
    yield from benchmark_sponet()
    yield from benchmark_graph_tool()
    yield from benchmark_products()
