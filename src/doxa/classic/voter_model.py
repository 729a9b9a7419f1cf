"""The voter model."""

from typing import Any, Unpack

import numpy as np
import xarray as xr

from doxa.classic.adjacency import BLOCK_SIZE, Adjacency, Events, draw_events
from doxa.classic.ensemble import Ensemble, RunOptions
from doxa.core.errors import InputError
from doxa.core.progress import accept_progress
from doxa.kernels.jit import jit
from doxa.network import Network


@accept_progress("Simulating")
def voter(network: Network, opinions: Any = 0.5, **options: Unpack[RunOptions]) -> xr.Dataset:
    """Simulate x_i <- x_j for a random agent i and an ally j, or x_i <- 1 - x_j for an opponent j.

    The neighbour j is drawn by weight. A step has as many of these events as there are agents.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts.
    opinions : per-agent float, or array with shape (replica, agent)
        The initial opinions, 0 or 1. A value in between is the probability of 1.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.
        `consensus_time` is the number of steps until all agents first agree, or NaN if they never do.

    References
    ----------
    Holley and Liggett (1975), "Ergodic theorems for weakly interacting infinite systems and the voter model".
    With zealots, Mobilia, Petersen and Redner (2007), "On the role of zealotry in the voter model".

    Examples
    --------
    One zealot converts a network of allies:

    >>> voter(Network.complete(5), 0, zealots={0: 1}, steps=1000, seed=1)["opinion"].values.tolist()
    [[1, 1, 1, 1, 1]]
    """
    ensemble = Ensemble(network, 0.5 if opinions is None else opinions, options, is_random=True)
    initial, is_zealot, network = ensemble.state, ensemble.is_zealot, ensemble.network
    if (initial < 0).any() or (initial > 1).any() or (initial[:, is_zealot] % 1).any():
        raise InputError("zealots must hold 0 or 1, and opinions must be 0 or 1 or the probability of 1.")
    ensemble.state = state = (ensemble.draw_uniform() < initial).astype(np.int8)
    graph, keys, is_signed = Adjacency.from_network(network), ensemble.keys, network.signed
    cdfs, times = graph.compute_row_cdfs(), np.where(state.sum(axis=1) % len(network), np.nan, 0.0)

    def advance(batch: slice, start: int, stop: int) -> bool:
        model = graph, cdfs, is_zealot, is_signed
        _run_events(state[batch], keys[batch], *model, times[batch], start, stop, Events.allocate())
        return not is_signed and not np.isnan(times[batch]).any()

    return ensemble.run_model("voter", advance, 10 * len(network)).assign(consensus_time=("replica", times))


@jit
def _run_events(
    states: np.ndarray, keys: np.ndarray, graph: Adjacency, cdfs: np.ndarray, is_zealot: np.ndarray,
    is_signed: bool, consensus_times: np.ndarray, start: int, stop: int, events: Events,
) -> None:  # fmt: skip
    agent_count = len(is_zealot)
    for replica in range(len(states)):
        opinions, key, total = states[replica], keys[replica], 0
        for agent in range(agent_count):
            total += opinions[agent]
        for first in range(start * agent_count, stop * agent_count, BLOCK_SIZE):
            if not (is_signed or np.isnan(consensus_times[replica])):  # consensus among allies is absorbing
                break
            draw_events(graph, cdfs, agent_count, is_signed, key, first, events)
            for index in range(min(BLOCK_SIZE, stop * agent_count - first)):
                agent = events.agent[index]
                copied = opinions[events.neighbour[index]] ^ events.is_opponent[index]
                change = (copied - opinions[agent]) * (not is_zealot[agent])
                opinions[agent] += change
                total += change
                if (total == 0 or total == agent_count) and np.isnan(consensus_times[replica]):
                    consensus_times[replica] = (first + index + 1) / agent_count
