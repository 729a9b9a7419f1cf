"""The simple orderings that a search starts from and is compared with."""

import numpy as np

from doxa.core.random import Stream, create_generator
from doxa.media.partisans import compute_in_degree
from doxa.network import Network

_DAMPING = 0.85


def compute_pagerank(network: Network) -> np.ndarray:
    """Return PageRank to about 1e-7, for a walk from listener to speaker along absolute weights."""
    transposed, rank = abs(network.adjacency).T.tocsr(), np.ones(len(network))
    degree = np.where(network.degree > 0, network.degree, 1)
    for _ in range(100):
        rank = 1 - _DAMPING + _DAMPING * (transposed @ (rank / degree))
    return rank / rank.sum()


def order_by_centrality(network: Network, agents: np.ndarray) -> dict[str, np.ndarray]:
    """Return indices into `agents`, the most central first, by weighted in-degree and by PageRank."""
    degree = compute_in_degree(network) if network.directed else network.degree
    measures = {"degree": degree, "PageRank": compute_pagerank(network)}
    return {name: np.argsort(-measure[agents], kind="stable") for name, measure in measures.items()}


def draw_random_orders(network: Network, move_count: int, max_orders: int, seed: int) -> list[np.ndarray]:
    """Return `max_orders` random permutations of the moves, or as few as three on a large network."""
    rng = create_generator(seed, Stream.PLACEMENT_BASELINE)
    order_count = int(np.clip(5e5 / network.adjacency.nnz, 3, max_orders))
    return [rng.permutation(move_count) for _ in range(order_count)]


def order_by_ally_count(network: Network, agents: np.ndarray) -> np.ndarray:
    """Return indices into `agents` by their number of allied listeners, whatever the weights."""
    return np.argsort(-(network.adjacency > 0).sum(axis=0)[agents], kind="stable")
