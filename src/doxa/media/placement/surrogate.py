"""A deterministic two-state model whose gradient ranks moves on any network. It never scores them.

An agent's doubt v is its belief outside the false bias. With the tosses replaced by their mean log-odds,

    y = r v / (1 + (r - 1) v),        v <- y + (mu / d) sum_j max(A_ij, 0) (y_j - y_i).

Opponents count only in the degree d: with their edges the Jacobian is unstable, and ranks far worse.
The adjoint iteration u <- g + J^T u gives the gradient of an objective with gradient g. Among allies and for
r = 1, v and u tend to the right and left eigenvectors of the slowest mode.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from doxa.kernels.jit import jit
from doxa.media.society import Society

ITERATIONS = 150


class Sensitivity(NamedTuple):
    """First-order decreases of the objective, which is a weighted sum of doubts."""

    partisan_effect: np.ndarray  # from each agent being a partisan instead of persuadable
    edge_weight: np.ndarray  # from a unit edge of each listener, per unit of its doubt above the speaker's
    doubt: np.ndarray


def compute_sensitivity(
    society: Society, bins: np.ndarray, odds: float, weigh_doubt: Callable[[np.ndarray], np.ndarray]
) -> Sensitivity:
    """Linearize the surrogate of `society`, whose false biases are at the indices `bins`.

    `odds` is r, and `weigh_doubt` maps the final doubts to the objective's gradient.
    """
    network, is_partisan, adjacency = society.network, society.is_partisan, society.network.adjacency
    has_edges = network.degree > 0
    inverse_degree = has_edges / np.where(has_edges, network.degree, 1)
    gain = society.learning_rate * inverse_degree * ~is_partisan
    allies = adjacency.maximum(0) if network.signed else adjacency
    self_weight = 1 - gain * allies.sum(axis=1)
    doubt = np.full(len(network), 0.5)
    doubt[is_partisan] = society.partisan_beliefs[:, bins].max(axis=1) < 0.5
    mixing = allies.indptr.astype(np.int64), allies.indices.astype(np.uint32), allies.data, gain, self_weight
    slope = _iterate_doubt(*mixing, odds, doubt)
    gradient = weigh_doubt(doubt) * ~is_partisan
    adjoint = _iterate_adjoint(*mixing, slope * ~is_partisan, gradient)

    # An opposing partisan can only take away the belief that its listener has.
    influence = allies.T @ (gain * adjoint) + (adjacency - allies).T @ (gain * adjoint * (1 - doubt))
    neighbour_doubt = adjacency @ doubt * inverse_degree + (1 - adjacency.sum(axis=1) * inverse_degree) / 2
    free_doubt = np.where(is_partisan, np.where(has_edges, neighbour_doubt, 1), doubt)
    is_rival = is_partisan & (doubt > 0.5)
    partisan_effect = influence * (free_doubt - is_rival) + gradient * doubt
    cut_off_gain = society.learning_rate / (network.degree.max() or 1)
    return Sensitivity(partisan_effect, adjoint * np.where(has_edges, gain, cut_off_gain), doubt)


@jit
def _iterate_doubt(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    gain: np.ndarray,
    self_weight: np.ndarray,
    odds: float,
    doubt: np.ndarray,
) -> np.ndarray:
    """Advance `doubt` in place, and return the derivative of the observation step at its final value."""
    observed, slope = np.empty(len(doubt)), np.empty(len(doubt))
    for _ in range(ITERATIONS):
        for i in range(len(doubt)):
            scale = 1 / (1 + (odds - 1) * doubt[i])
            observed[i], slope[i] = odds * doubt[i] * scale, odds * scale * scale
        for i in range(len(doubt)):
            total = 0.0
            for edge in range(starts[i], starts[i + 1]):
                total += weights[edge] * observed[neighbours[edge]]
            doubt[i] = self_weight[i] * observed[i] + gain[i] * total
    return slope


@jit
def _iterate_adjoint(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    gain: np.ndarray,
    self_weight: np.ndarray,
    slope: np.ndarray,
    gradient: np.ndarray,
) -> np.ndarray:
    adjoint, propagated = gradient.copy(), np.empty(len(gradient))
    for _ in range(ITERATIONS):
        for i in range(len(adjoint)):
            propagated[i] = self_weight[i] * adjoint[i]
        for i in range(len(adjoint)):
            for edge in range(starts[i], starts[i + 1]):
                propagated[neighbours[edge]] += gain[i] * weights[edge] * adjoint[i]
        for i in range(len(adjoint)):
            adjoint[i] = gradient[i] + slope[i] * propagated[i]
    return adjoint
