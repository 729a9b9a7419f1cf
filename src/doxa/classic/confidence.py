"""Bounded-confidence models, in which an agent ignores opinions far from its own."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import xarray as xr

from doxa.classic.adjacency import BLOCK_SIZE, Adjacency, Events, draw_events, require_allies
from doxa.classic.ensemble import Ensemble, RunOptions
from doxa.core.progress import accept_progress
from doxa.core.validation import validate_float
from doxa.kernels.jit import jit
from doxa.network import Network


@accept_progress("Simulating")
def deffuant_weisbuch(
    network: Network,
    opinions: Any = None,
    *,
    confidence: Any = 0.2,
    rate: float = 0.5,
    **options: Unpack[RunOptions],
) -> xr.Dataset:
    """Simulate x_i <- x_i + r (x_j - x_i) if |x_j - x_i| <= c_i, for a random agent i and an ally j.

    The ally is drawn by weight, and on an undirected network it updates by the same rule. A step has as many
    of these events as there are agents.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts. It must have no opponents.
    opinions : per-agent float, or array with shape (replica, agent), optional
        The initial opinions; by default uniform from 0 to 1.
    confidence : per-agent float
        The largest distance c at which an agent responds to an opinion.
    rate : float
        The fraction r of the distance that an agent moves, from 0 to 1.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.

    References
    ----------
    Deffuant, Neau, Amblard and Weisbuch (2000), "Mixing beliefs among interacting agents".
    """
    ensemble = Ensemble(network, opinions, options, is_random=True)
    graph, confidence, bounds = _prepare_model(ensemble, "Deffuant-Weisbuch", confidence)
    rate, cdfs, step_cost = validate_float("rate", rate, 0, 1), graph.compute_row_cdfs(), 10 * len(bounds)
    state, keys, is_mutual = ensemble.state, ensemble.keys, not ensemble.network.directed

    def advance(batch: slice, start: int, stop: int) -> None:
        model = graph, cdfs, bounds, rate, is_mutual
        _advance_pairs(state[batch], keys[batch], *model, start, stop, Events.allocate())

    return ensemble.run_model("deffuant_weisbuch", advance, step_cost, confidence=confidence, rate=rate)


@accept_progress("Simulating")
def hegselmann_krause(
    network: Network, opinions: Any = None, *, confidence: Any = 0.2, **options: Unpack[RunOptions]
) -> xr.Dataset:
    """Simulate x_i <- the weighted mean of x_i and each ally's x_j with |x_j - x_i| <= c_i, synchronously.

    An agent's weight on itself is the mean weight of its edges.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts. It must have no opponents.
    opinions : per-agent float, or array with shape (replica, agent), optional
        The initial opinions; by default uniform from 0 to 1.
    confidence : per-agent float
        The largest distance c at which an agent responds to an opinion.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.

    References
    ----------
    Hegselmann and Krause (2002), "Opinion dynamics and bounded confidence: models, analysis and simulation".

    Examples
    --------
    >>> run = hegselmann_krause(Network.complete(4), [0.0, 0.1, 0.8, 0.9], confidence=0.2)
    >>> run["opinion"].values.round(3).tolist()
    [[0.05, 0.05, 0.85, 0.85]]
    """
    ensemble = Ensemble(network, opinions, options)
    graph, confidence, bounds = _prepare_model(ensemble, "Hegselmann-Krause", confidence)
    advance_states = build_confidence_step(ensemble.network, bounds)

    def advance(batch: slice, start: int, stop: int) -> bool:
        return advance_states(ensemble.state[batch], stop - start)

    step_cost = (100 if graph.complete_sign else 1) * len(bounds) + len(graph.indices)
    return ensemble.run_model("hegselmann_krause", advance, step_cost, confidence=confidence)


def build_confidence_step(
    network: Network, bounds: np.ndarray, may_sort: bool = True
) -> Callable[[np.ndarray, int], bool]:
    """Return a function that advances (replica, agent) opinions in place by some Hegselmann-Krause steps.

    It returns whether every replica has reached a fixed point. A zealot's bound is -1. With `may_sort`, a
    complete network sorts each replica's opinions instead of visiting its edges.
    """
    if network.complete_sign and may_sort:
        return lambda states, steps: (
            sum(_advance_complete(row, bounds, steps) for row in states) == len(states)
        )
    graph = Adjacency.from_matrix(network.adjacency)
    edge_counts = np.diff(graph.indptr)
    self_weights = np.where(edge_counts, network.degree / np.maximum(edge_counts, 1), 1)
    return lambda states, steps: _advance_sparse(states, graph, self_weights, bounds, steps)


def _prepare_model(ensemble: Ensemble, model: str, confidence: Any) -> tuple[Adjacency, Any, np.ndarray]:
    """Return the graph, the validated `confidence`, and the effective bounds, which are -1 for zealots."""
    require_allies(ensemble.network, model)
    values = ensemble.validate_per_agent("confidence", confidence, 0)
    return Adjacency.from_network(ensemble.network), values, np.where(ensemble.is_zealot, -1.0, values)


@jit
def _advance_pairs(
    states: np.ndarray, keys: np.ndarray, graph: Adjacency, cdfs: np.ndarray, bounds: np.ndarray,
    rate: float, is_mutual: bool, start: int, stop: int, events: Events,
) -> None:  # fmt: skip
    agent_count = len(bounds)
    for replica in range(len(states)):
        opinions, key = states[replica], keys[replica]
        for first in range(start * agent_count, stop * agent_count, BLOCK_SIZE):
            draw_events(graph, cdfs, agent_count, False, key, first, events)
            for index in range(min(BLOCK_SIZE, stop * agent_count - first)):
                agent, neighbour = events.agent[index], events.neighbour[index]
                gap = opinions[neighbour] - opinions[agent]
                opinions[agent] += rate * (abs(gap) <= bounds[agent]) * gap
                if is_mutual:
                    opinions[neighbour] -= rate * (abs(gap) <= bounds[neighbour]) * gap


@jit(error_model="numpy")
def _advance_sparse(
    states: np.ndarray, graph: Adjacency, self_weights: np.ndarray, bounds: np.ndarray, steps: int
) -> bool:
    """Take Hegselmann-Krause steps, and return whether every replica has reached a fixed point."""
    indptr, indices, weights, _ = graph
    previous, all_fixed = np.empty(len(bounds)), True
    for replica in range(len(states)):
        opinions, has_changed = states[replica], True
        for _step in range(steps):
            for agent in range(len(bounds)):
                previous[agent] = opinions[agent]
            has_changed = False
            for agent in range(len(bounds)):
                x, bound, shift, total_weight = previous[agent], bounds[agent], 0.0, self_weights[agent]
                for edge in range(indptr[agent], indptr[agent + 1]):
                    gap = previous[indices[edge]] - x
                    weight = weights[edge] * (abs(gap) <= bound)
                    shift, total_weight = shift + weight * gap, total_weight + weight
                opinions[agent] = x + shift / total_weight
                has_changed |= opinions[agent] != x
            if not has_changed:
                break
        all_fixed &= not has_changed
    return all_fixed


def _advance_complete(opinions: np.ndarray, bounds: np.ndarray, steps: int) -> bool:
    """Do as `_advance_sparse` for one replica on a complete network."""
    changes = (_step_sorted(opinions, *np.unique(opinions, return_counts=True), bounds) for _ in range(steps))
    return not all(changes)


@jit
def _step_sorted(opinions: np.ndarray, values: np.ndarray, counts: np.ndarray, bounds: np.ndarray) -> bool:
    """Average each agent's range of the sorted distinct `values`, and return whether any opinion changed."""
    sizes, sums = np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    for i in range(len(values)):
        sizes[i + 1], sums[i + 1] = sizes[i] + counts[i], sums[i] + counts[i] * values[i]
    has_changed = False
    for agent, x in enumerate(opinions):
        low, high = _bisect_gap(values, x, -bounds[agent], False), _bisect_gap(values, x, bounds[agent], True)
        if high - low > 1:  # an isolated cluster stays exactly in place
            opinions[agent] = (sums[high] - sums[low]) / (sizes[high] - sizes[low])
            has_changed |= opinions[agent] != x
    return has_changed


@jit
def _bisect_gap(values: np.ndarray, x: float, gap: float, is_inclusive: bool) -> int:
    """Count the `values` with value - x below `gap`. The differences round as in `_advance_sparse`."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        is_below = values[middle] - x <= gap if is_inclusive else values[middle] - x < gap
        low, high = (middle + 1, high) if is_below else (low, middle)
    return low
