"""A network in the form that the compiled loops read, and the random choice of edges."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from doxa.core.errors import InputError
from doxa.kernels.inlining import inlined
from doxa.kernels.jit import jit
from doxa.kernels.rng import draw_uniform
from doxa.network import Network

BLOCK_SIZE = 128  # events


class Adjacency(NamedTuple):
    """A matrix in CSR form. Row i holds the agents that agent i listens to.

    Attributes
    ----------
    indptr, indices, weights : numpy.ndarray
        As in `scipy.sparse`, but unsigned, which spares the loops a test for negative indices.
    complete_sign : int
        1 or -1 for a complete network of one sign, whose arrays are empty; otherwise 0.
    """

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    complete_sign: int

    @classmethod
    def from_network(cls, network: Network) -> "Adjacency":
        """Return a view of the edges of `network`."""
        if network.complete_sign:
            return cls(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0), network.complete_sign)
        return cls.from_matrix(network.adjacency)

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> "Adjacency":
        """Return a view of the entries of `matrix`."""
        return cls(matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data, 0)

    def compute_row_cdfs(self) -> np.ndarray:
        """Return each row's cumulative share of its absolute weights, or an empty array if all are equal."""
        weights = np.abs(self.weights)
        return np.zeros(0) if (weights == weights[:1]).all() else _accumulate_rows(self.indptr, weights)


def require_allies(network: Network, model: str) -> None:
    """Raise if `network` has opponents, which the `model` with this name does not define."""
    if network.signed:
        raise InputError(
            f"network has opponents, which the {model} model does not define. "
            "Use network.allies(), or a signed model: altafini, friedkin_johnsen or voter."
        )


class Events(NamedTuple):
    """A block of random events. They do not depend on the opinions, so each stage is a short, fast loop.

    Attributes
    ----------
    agent, neighbour : numpy.ndarray
        They are equal if the agent listens to nobody.
    is_opponent : numpy.ndarray
    fraction : numpy.ndarray
        The variate that selects the neighbour.
    """

    agent: np.ndarray
    neighbour: np.ndarray
    is_opponent: np.ndarray
    fraction: np.ndarray

    @classmethod
    def allocate(cls) -> "Events":
        """Return empty arrays for one thread."""
        return cls(*(np.zeros(BLOCK_SIZE, dtype) for dtype in (np.uint32, np.uint32, np.int8, float)))


@inlined
def draw_events(
    graph: Adjacency, cdfs: np.ndarray, count: int, is_signed: bool, key: int, first: int, events: Events
) -> None:
    """Fill `events` with uniformly random agents, each with one of its neighbours by weight.

    One variate serves for both: its integer part selects the agent, and its fractional part the edge.

    Parameters
    ----------
    graph : Adjacency
    cdfs : numpy.ndarray
        The output of `Adjacency.compute_row_cdfs`.
    count : int
        The number of agents.
    is_signed : bool
        Whether to fill `is_opponent`.
    key, first : int
        The replica's random stream, and the first counter in it.
    events : Events
    """
    agents, neighbours, is_opponent, fractions = events
    indptr, indices, weights, complete_sign = graph
    for index in range(BLOCK_SIZE):
        variate = draw_uniform(key, first + index) * count
        agents[index], fractions[index] = np.int32(variate), variate - np.floor(variate)
    if complete_sign:
        for index in range(BLOCK_SIZE):
            neighbour = np.uint32(np.int32(fractions[index] * (count - 1)))
            neighbours[index] = neighbour + (neighbour >= agents[index])
            is_opponent[index] = complete_sign < 0
        return
    for index in range(BLOCK_SIZE):
        agent = np.uint64(agents[index])
        edge, end = np.int64(indptr[agent]), np.int64(indptr[agent + np.uint64(1)])
        if edge == end:
            neighbours[index], is_opponent[index] = agent, False
            continue
        if len(cdfs):
            while end - edge > 1:
                middle = (edge + end) // 2
                edge, end = (middle, end) if cdfs[middle - 1] <= fractions[index] else (edge, middle)
        else:
            edge += int(fractions[index] * (end - edge))
        neighbours[index] = indices[np.uint64(edge)]
        if is_signed:
            is_opponent[index] = weights[np.uint64(edge)] < 0


@jit
def _accumulate_rows(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    for agent in range(len(indptr) - 1):
        total = 0.0
        for edge in range(indptr[agent], indptr[agent + 1]):
            total += weights[edge]
            weights[edge] = total
        for edge in range(indptr[agent], indptr[agent + 1]):
            weights[edge] /= total
    return weights
