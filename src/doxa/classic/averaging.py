"""Models in which all agents move synchronously to a weighted mean, with W_ij = A_ij / sum_k |A_ik|."""

from typing import Any, Unpack

import numpy as np
import xarray as xr

from doxa.classic.adjacency import require_allies
from doxa.classic.ensemble import Ensemble, RunOptions
from doxa.classic.mixing import Mixer, build_mixer
from doxa.core.progress import accept_progress
from doxa.network import Network


@accept_progress("Simulating")
def degroot(
    network: Network, opinions: Any = None, *, inertia: Any = 0.0, **options: Unpack[RunOptions]
) -> xr.Dataset:
    """Simulate x_i <- a_i x_i + (1 - a_i) sum_j W_ij x_j.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts. It must have no opponents.
    opinions : per-agent float, or array with shape (replica, agent), optional
        The initial opinions; by default uniform from 0 to 1.
    inertia : per-agent float
        An agent's weight a on itself, from 0 to 1. With 0, opinions on a bipartite network oscillate.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.

    References
    ----------
    DeGroot (1974), "Reaching a consensus".

    Examples
    --------
    >>> run = degroot(Network.complete(3), [0.0, 0.3, 0.9], steps=50)
    >>> run["opinion"].values.round(3).tolist()
    [[0.4, 0.4, 0.4]]
    """
    ensemble = Ensemble(network, opinions, options)
    require_allies(ensemble.network, "DeGroot")
    return _run_averaging(ensemble, "degroot", "inertia", inertia)


@accept_progress("Simulating")
def friedkin_johnsen(
    network: Network, opinions: Any = None, *, stubbornness: Any = 0.1, **options: Unpack[RunOptions]
) -> xr.Dataset:
    """Simulate x_i <- s_i x_i(0) + (1 - s_i) sum_j W_ij x_j, where an opponent has a negative weight.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts.
    opinions : per-agent float, or array with shape (replica, agent), optional
        The initial opinions; by default uniform from 0 to 1.
    stubbornness : per-agent float
        An agent's weight s on its initial opinion, from 0 to 1.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.

    References
    ----------
    Friedkin and Johnsen (1990), "Social influence and opinions".

    Examples
    --------
    >>> run = friedkin_johnsen(Network.complete(2), [0.0, 0.9], stubbornness=0.5)
    >>> run["opinion"].values.round(3).tolist()
    [[0.3, 0.6]]
    """
    ensemble = Ensemble(network, opinions, options)
    return _run_averaging(ensemble, "friedkin_johnsen", "stubbornness", stubbornness)


@accept_progress("Simulating")
def altafini(
    network: Network, opinions: Any = None, *, inertia: Any = 0.0, **options: Unpack[RunOptions]
) -> xr.Dataset:
    """Simulate x_i <- a_i x_i + (1 - a_i) sum_j W_ij x_j, where an opponent has a negative weight.

    With positive inertia, a connected undirected network converges to two opposite opinions if it is strongly
    balanced, and to 0 otherwise.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts.
    opinions : per-agent float, or array with shape (replica, agent), optional
        The initial opinions; by default uniform from -1 to 1.
    inertia : per-agent float
        An agent's weight a on itself, from 0 to 1.
    **options : RunOptions
        `steps`, `zealots`, `replicas`, `first_replica`, `seed`, `every`, `times`, `threads` and `progress`.

    Returns
    -------
    xarray.Dataset
        The final `opinion` by replica and agent, and with `every` or `times`, its `path`.

    References
    ----------
    Altafini (2013), "Consensus problems on networks with antagonistic interactions".
    """
    return _run_averaging(Ensemble(network, opinions, options, low=-1.0), "altafini", "inertia", inertia)


def _run_averaging(ensemble: Ensemble, model: str, parameter: str, values: Any) -> xr.Dataset:
    """Run a `model` whose one `parameter` is "inertia" or "stubbornness"."""
    weights = {parameter: ensemble.validate_per_agent(parameter, values, 0, 1)}
    mixer, anchor_weights = build_averaging_step(ensemble.network, ensemble.is_zealot, **weights)
    offsets = anchor_weights * ensemble.state

    def advance(batch: slice, start: int, stop: int) -> None:
        mixer.advance(ensemble.state[batch], offsets[batch], stop - start)

    return ensemble.run_model(model, advance, mixer.step_cost, **weights)


def build_averaging_step(
    network: Network, is_zealot: np.ndarray, inertia: Any = 0.0, stubbornness: Any = 0.0
) -> tuple[Mixer, np.ndarray]:
    """Return the mixer, and each agent's weight on its initial opinion, which gives the mixer's offsets."""
    degree = len(network) - 1.0 if network.complete_sign else network.degree
    is_free = ~is_zealot & (degree > 0)
    inertia, stubbornness = np.where(is_free, inertia, 0.0), np.where(is_free, stubbornness, 1.0)
    gain = (1 - inertia - stubbornness) / np.where(is_free, degree, 1.0)
    return build_mixer(network, inertia, gain), stubbornness
