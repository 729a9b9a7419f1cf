"""Networks, races and poll tables of any size."""

from functools import cache, partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import doxa
from benchmarks.shapes.scaling import measure_scaling

COIN = doxa.Coin(0.6)
STREAM = doxa.FakeNews(0, 1.5, decay=4.0, frequency=4.0)
ELECTION_DAY = "2030-10-01"


def build_dense(edge_count, weighted=False, directed=False, signed=False, density=0.5):
    agents, rng = int((edge_count / density) ** 0.5), np.random.default_rng(1)
    shape = agents, agents
    matrix = (rng.random(shape) < density) * (rng.uniform(0.5, 2, shape) if weighted else 1.0)
    matrix *= np.where(signed & (rng.random(shape) < 0.5), -1, 1)
    np.fill_diagonal(matrix, 0)
    return matrix if directed else np.triu(matrix) + np.triu(matrix).T


def build_directed(agents):
    """Give each agent an edge to the next agent and to four random ones."""
    targets = np.arange(agents)[:, None] + np.random.default_rng(1).integers(1, agents, (agents, 5))
    targets[:, 0] = np.arange(agents) + 1
    sources = np.arange(agents).repeat(5)
    return sparse.csr_array((np.ones(5 * agents), (sources, targets.ravel() % agents)))


# For each shape: its label, its default size, and a function that builds it at a size.
SHAPES = {
    "scale-free": ("scale-free, {} agents", 2000, lambda size: doxa.Network.barabasi_albert(size, 5, seed=1)),
    "star": ("a star of {}", 2000, lambda size: nx.star_graph(size - 1)),
    "path": ("a path of {}", 2000, nx.path_graph),
    "directed": ("directed, {} agents", 2000, build_directed),
    "dense": ("dense, {} ties", 100_000, build_dense),
    "weighted": (
        "dense, weighted and directed, {} ties",
        100_000,
        lambda size: build_dense(size, True, True),
    ),
    "full": (
        "every pair tied, weighted and directed, {} ties",
        100_000,
        lambda size: build_dense(size, True, True, density=1),
    ),
    "signed": ("dense and signed, {} ties", 100_000, lambda size: build_dense(size, signed=True)),
}


@cache
def get_network(shape, size):
    network = SHAPES[shape][2](size)
    return network if isinstance(network, doxa.Network) else doxa.Network(network)


@cache
def get_society(shape, size, bins=21):
    return doxa.Society(get_network(shape, size), grid=bins, partisans={1: 0.5})


def measure_shape(label, shape, prepare, prepare_baseline=None):
    """Call `measure_scaling` with `shape` bound as the first argument of both functions."""
    description, size, _ = SHAPES[shape]
    prepare_baseline = prepare_baseline and partial(prepare_baseline, shape)
    return measure_scaling(f"{label}: {description}", size, partial(prepare, shape), prepare_baseline)


def build_race(candidates, **options):
    shares = np.random.default_rng(1).dirichlet([20] * candidates)
    return doxa.Race(dict(enumerate(shares)), rate=0.3, **options)


def build_poll_table(polls, parties):
    rng = np.random.default_rng(1)
    shares = np.cumprod(np.full(parties, 0.8)) * np.exp(
        rng.normal(0, 0.1 / polls**0.5, (polls, parties)).cumsum(0)
    )
    counts = rng.multinomial(1500, shares / shares.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts / 15, columns=[f"Party {chr(65 + k)}" for k in range(parties)]).assign(
        date=pd.date_range("2029-01-01", "2030-09-01", polls).normalize(),
        pollster=[f"House {k}" for k in rng.integers(20, size=polls)],
        sample_size=1500,
    )
