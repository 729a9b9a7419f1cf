"""The stability analysis, its eigenvalue, capture and placement."""

from functools import partial

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

import doxa
from benchmarks.harness import Row, measure_command, measure_seconds
from doxa.media import choose_partisans
from doxa.media.placement import exposure, smallest_defence, smallest_takeover, worst_placement
from doxa.media.stability import capture, lambda_p, sample_lambda_p

COIN = doxa.Coin(0.6)
measure_once = partial(measure_seconds, repeats=1, warm_up=False)


def build_society(network, partisans, learning_rate=0.25, grid=(0.4, 0.6)):
    biases = choose_partisans(network, 0.4, count=partisans, seed=1)
    return doxa.Society(network, learning_rate, grid=grid, partisans=biases)


def compare_with_eigsh(name, network, partisans):
    """Time all of `stability` against only the eigensolver, on a prepared matrix."""
    society = build_society(network, partisans)
    persuadable, scale = np.flatnonzero(~society.is_partisan), sparse.diags_array(network.degree**-0.5)
    block = (scale @ network.adjacency @ scale).tocsr()[persuadable][:, persuadable]
    solve = partial(eigsh, block, 1, which="LA", tol=1e-8, return_eigenvectors=False)
    difference = abs(1 - solve()[0] - doxa.stability(society, COIN).lambda_p)
    seconds, baseline_seconds = (
        measure_seconds(function, 2, False) for function in (lambda: doxa.stability(society, COIN), solve)
    )
    return Row(
        f"Verdict, {name}",
        seconds,
        "eigsh, the solve alone",
        baseline_seconds,
        f"lambda_p differs by {difference:.0e}",
    )


def sample_with_networkx(network_count):
    for seed in range(network_count):
        matrix = nx.to_numpy_array(nx.barabasi_albert_graph(100, 5, seed=seed))
        persuadable, scale = np.random.default_rng(seed).permutation(100)[20:], matrix.sum(axis=1) ** -0.5
        np.linalg.eigvalsh((matrix * scale * scale[:, None])[np.ix_(persuadable, persuadable)])


def sample_with_stability(network_count):
    for seed in range(network_count):
        biases = dict.fromkeys(np.random.default_rng(seed).permutation(100)[:20].tolist(), 0.4)
        network = doxa.Network.barabasi_albert(100, 5, seed=seed)
        doxa.stability(doxa.Society(network, grid=[0.4, 0.6], partisans=biases), COIN)


def measure_eigenvalues():
    for agents in (10_000, 1_000_000):
        network = doxa.Network.barabasi_albert(agents, 5, seed=1)
        yield compare_with_eigsh(f"BA({agents:,}, 5), 20% partisans", network, agents // 5)
        yield compare_with_eigsh(f"BA({agents:,}, 5), one partisan", network, 1)
    yield compare_with_eigsh("100 x 100 lattice, one partisan", doxa.Network.lattice(100, 100), 1)
    lattice = doxa.Network.lattice(1000, 1000)
    yield Row(
        "lambda_p, 1,000 x 1,000 lattice, one partisan in a corner",
        measure_once(lambda: lambda_p(lattice, [0])),
    )
    baseline = (
        "networkx and eigvalsh",
        5 * measure_once(lambda: sample_with_networkx(2000)),
        "the rival is scaled from 2,000",
    )
    generate = partial(doxa.Network.barabasi_albert, 100, 5)
    seconds = measure_once(lambda: sample_lambda_p(generate, 20, samples=10_000, seed=1))
    yield Row("10,000 BA(100, 5) generated, and lambda_p sampled", seconds, *baseline)
    yield Row(
        "10,000 BA(100, 5) generated, each with a full verdict",
        measure_once(lambda: sample_with_stability(10_000)),
        *baseline,
    )


def run_benchmarks():
    yield from measure_eigenvalues()
    for agents in (100, 1000):
        signed = build_society(doxa.Network.barabasi_albert(agents, 3, opponents=0.5, seed=1), 5, grid=21)
        seconds = measure_seconds(partial(doxa.stability, signed, COIN, seed=1), 1)
        yield Row(f"Verdict by a run, signed BA({agents:,}, 3), 21 bins", seconds)
    society = build_society(doxa.Network.barabasi_albert(100, 5, seed=1), 30)
    reduced_seconds, full_seconds = (
        measure_seconds(partial(capture, society, COIN, reduced=reduced, seed=1, threads=1), 1)
        for reduced in (True, False)
    )
    yield Row(
        "Capture by step 1,000 from one agent, BA(100, 5), 1,000 runs",
        reduced_seconds,
        "the whole network",
        full_seconds,
    )

    for agents, count in ((100, 5), (10_000, 50)):
        network, name = doxa.Network.barabasi_albert(agents, 5, seed=1), f"BA({agents:,}, 5)"
        uncaptured, captured = build_society(network, 0, 0.4), build_society(network, agents * 3 // 10, 0.4)
        yield Row(f"The ten most exposed agents, {name}", measure_seconds(partial(exposure, captured), 1))
        yield Row(
            f"Placing {count} partisans, {name}",
            measure_once(partial(worst_placement, network, count, seed=1)),
        )
        yield Row(
            f"Smallest takeover, {name}",
            measure_once(partial(smallest_takeover, uncaptured, COIN, bias=0.4, seed=1)),
        )
        cut = partial(smallest_defence, captured, COIN, action="cut", largest_piece=True, seed=1)
        yield Row(f"Fewest ties to cut, {name}", measure_once(cut))
    for agents in (100, 4000):
        signed = doxa.Network.barabasi_albert(agents, 3, opponents=0.1, seed=1)
        yield Row(
            f"Placing 10 partisans, signed BA({agents:,}, 3)",
            measure_once(partial(worst_placement, signed, 10, seed=1)),
        )
    for agents in (100, 100_000):
        seconds = measure_command(
            "stability", f"barabasi-albert:{agents},5", "--partisans=10%", "--seed=1", repeats=1
        )
        yield Row(f"doxa stability, BA({agents:,}, 5)", seconds)
