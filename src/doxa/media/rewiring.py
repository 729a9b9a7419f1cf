"""Rules that change each replica's edges from its current beliefs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.random import Stream, create_generator
from doxa.core.validation import require_choice, validate_float, validate_int
from doxa.media.society import Society
from doxa.network import Network, as_network
from doxa.network.differences import Arcs
from doxa.network.edges import PairedMatrix


@dataclass(frozen=True)
class ReplicaState:
    """What a rewiring function sees of one replica. Arrays are in the order of ``network.labels``.

    Attributes
    ----------
    society : Society
        The replica's current society.
    belief : numpy.ndarray
        (agent, theta), with the partisans.
    step, replica, seed : int
        The number of completed steps, the replica's index and the run's seed.
    """

    society: Society
    belief: np.ndarray
    step: int
    replica: int
    seed: int

    @property
    def network(self) -> Network:
        """The replica's current network. Do not change it in place."""
        return self.society.network

    @cached_property
    def mean_belief(self) -> np.ndarray:
        """Each agent's mean belief about the bias."""
        return np.einsum("ak,k->a", self.belief, self.society.grid)

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator that depends only on the seed, the replica and the step."""
        return create_generator(self.seed, Stream.REWIRING, self.replica, self.step)


class Rewiring:
    """A function that changes each replica's edges at regular steps, for the `rewiring` of `simulate`.

    Parameters
    ----------
    function : callable
        Takes a `ReplicaState`. Returns the next network of the same agents, as a `Network`, a networkx graph
        or an adjacency matrix, or None to keep the edges. For repeatable runs, draw only from ``state.rng``.
    every : int
        It is called after each multiple of this many steps, unless that is the last step.

    Examples
    --------
    >>> import doxa
    >>> def isolate_the_lowest(state):
    ...     lowest, others = np.split(state.network.labels[state.mean_belief.argsort()], [1])
    ...     return state.network.set_edges(lowest.repeat(len(others)), others, 0)
    >>> society, rewiring = doxa.Society(doxa.Network.complete(4)), Rewiring(isolate_the_lowest, every=10)
    >>> doxa.media.network_of(doxa.simulate(society, doxa.Coin(0.6), 15, rewiring=rewiring)).count_ties()
    (3, 0)
    """

    def __init__(self, function: Callable[[ReplicaState], Any], every: int) -> None:
        if not callable(function):
            raise InputError(
                f"function must take a replica's state and return a network, not {function!r:.60}."
            )
        self.function, self.every = function, validate_int("every", every, 1)

    def _compute_difference(self, state: ReplicaState) -> Arcs:
        """Return the change, with the agents' indices in `state.network` for IDs."""
        network, result = state.network, self.function(state)
        if result is None or result is network:
            return Arcs()
        try:
            arcs = _convert_to_arcs(result, network)
        except InputError as error:
            raise InputError(
                f"The rewiring function's result at step {state.step:,} is invalid. {error}", "rewiring"
            ) from error
        return arcs.subtract(Arcs.from_matrix(network.adjacency, np.arange(len(network))))


def _convert_to_arcs(result: Any, network: Network) -> Arcs:
    is_matrix = sparse.issparse(result) or isinstance(result, np.ndarray)
    changed = Network(result, direction="listens") if is_matrix else as_network(result)
    indices = np.arange(len(changed)) if is_matrix else network.labels.get_indexer(changed.labels)
    if len(changed) != len(network) or indices.min() < 0:
        raise InputError(
            f"It must have the same {len(network):,} agents. To add or remove agents, use `changes`."
        )
    if changed.directed and not network.directed and not PairedMatrix(changed.adjacency).is_symmetric:
        raise InputError(
            "It is not symmetric, but the society's network is undirected. Change both directions."
        )
    return Arcs.from_matrix(changed.adjacency, indices)


class Homophily(Rewiring):
    """Agents drop allies who disagree with them. Agreement is a small difference of mean beliefs.

    Parameters
    ----------
    every : int
        The number of steps between two rounds of changes.
    tolerance : float
        The largest difference of mean beliefs that counts as agreement.
    probability : float
        The probability that an eligible edge changes in a round.
    action : {"rewire", "flip"}
        With "rewire", one end of an edge between allies who disagree keeps it, and moves the other end to a
        random agent who agrees; the edge stays if they are already neighbours. With "flip", allies who
        disagree become opponents, and opponents who agree become allies. Only persuadable listeners act.

    Examples
    --------
    >>> Homophily(every=50, tolerance=0.1)
    Homophily(every=50, tolerance=0.1, probability=0.5, action='rewire')
    """

    def __init__(
        self,
        every: int = 10,
        *,
        tolerance: float = defaults.REWIRING_TOLERANCE,
        probability: float = defaults.REWIRING_PROBABILITY,
        action: str = "rewire",
    ) -> None:
        self.every = validate_int("every", every, 1)
        self.tolerance = validate_float("tolerance", tolerance, 0, 1)
        self.probability = validate_float("probability", probability, 0, 1)
        self.action = require_choice("action", action, defaults.REWIRING_ACTIONS)

    def __repr__(self) -> str:
        return f"Homophily({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def _compute_difference(self, state: ReplicaState) -> Arcs:
        network, mean, is_partisan = state.network, state.mean_belief, state.society.is_partisan
        adjacency, agent_count = network.adjacency, len(network)
        source, target, weight = (
            np.arange(agent_count).repeat(np.diff(adjacency.indptr)),
            adjacency.indices,
            adjacency.data,
        )
        disagrees = abs(mean[source] - mean[target]) > self.tolerance
        is_eligible = disagrees & (weight > 0) if self.action == "rewire" else disagrees == (weight > 0)
        is_eligible &= ~is_partisan[source]
        if not network.directed:  # one arc stands for the edge
            is_eligible &= (source < target) | is_partisan[target]
        if not len(edges := np.flatnonzero(is_eligible)):
            return Arcs()
        edges = edges[state.rng.random(len(edges)) < self.probability]
        changes = source[edges], target[edges], -weight[edges]
        if self.action == "rewire":
            changes = self._move_edges(state, source * agent_count + target, *changes[:2], weight[edges])
        first, second, weights = changes
        if network.directed:
            return Arcs.from_ids(first, second, weights)
        return Arcs.from_ids(np.append(first, second), np.append(second, first), np.append(weights, weights))

    def _move_edges(
        self, state: ReplicaState, keys: np.ndarray, kept: np.ndarray, dropped: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the removed and added edges. `keys` is source * agent count + target of all arcs."""
        mean, directed = state.mean_belief, state.network.directed
        swap_draws, target_draws = state.rng.random((2, len(kept)))
        if not directed:
            is_swapped = (swap_draws < 0.5) & ~state.society.is_partisan[dropped]
            kept, dropped = np.where(is_swapped, dropped, kept), np.where(is_swapped, kept, dropped)
        order = mean.argsort(kind="stable")
        low = mean[order].searchsorted(mean[kept] - self.tolerance)
        high = mean[order].searchsorted(mean[kept] + self.tolerance, "right")
        added = order[low + (target_draws * (high - low)).astype(int)]
        new_keys = kept * len(mean) + added
        is_free = (added != kept) & (keys.take(keys.searchsorted(new_keys), mode="clip") != new_keys)
        pairs = new_keys if directed else np.minimum(new_keys, added * len(mean) + kept)
        moved = np.flatnonzero(is_free)[np.unique(pairs[is_free], return_index=True)[1]]
        weights = np.append(np.zeros(len(moved)), weight[moved])
        return np.append(kept[moved], kept[moved]), np.append(dropped[moved], added[moved]), weights


def validate_rewiring(rewiring: Any) -> Rewiring | None:
    if not isinstance(rewiring, Rewiring | None):
        raise InputError(
            f"rewiring must be doxa.Homophily(...) or doxa.Rewiring(function, every), not {rewiring!r:.60}."
        )
    return rewiring
