"""lambda_p alone, for one network or for many random ones."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import validate_int
from doxa.media.stability.components import Components
from doxa.network import Network, as_network


def lambda_p(network: Any, partisans: Iterable[Any]) -> float:
    """Return the lowest eigenvalue of the persuadable block of ``I - A / degree``.

    Parameters
    ----------
    network : Network
        A network of allies, or anything that `Network` accepts.
    partisans : iterable
        The labels of the partisans.

    Returns
    -------
    float
        The least value over the components that reach a partisan, or 0 if none does, to an absolute 1e-8.
    """
    network = as_network(network)
    return solve_lambda_p(network, network.index_of(list(partisans)))


@accept_progress("Sampling networks")
def sample_lambda_p(
    make_network: Callable[..., Network],
    partisans: int,
    *,
    samples: int = 1000,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> np.ndarray:
    """Sample lambda_p over random networks with randomly placed partisans.

    Parameters
    ----------
    make_network : callable
        Called as ``make_network(seed=...)`` for each sample.
    partisans : int
        The number of partisans.
    samples : int
        The number of networks.
    seed : int, optional
        The seed of the networks and placements.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.

    Returns
    -------
    numpy.ndarray
        One value per network.
    """
    rng, values = (
        create_generator(resolve_seed(seed), Stream.NETWORK_SAMPLES),
        np.empty(validate_int("samples", samples, 1, 1e8)),
    )
    for sample in range(len(values)):
        network = make_network(seed=int(rng.integers(2**62)))
        count = validate_int("partisans", partisans, 0, len(network) - 1)
        values[sample] = solve_lambda_p(network, rng.permutation(len(network))[:count])
        if progress:
            progress((sample + 1) / len(values))
    return values


def solve_lambda_p(network: Network, indices: np.ndarray) -> float:
    """Return `lambda_p` for the partisans at `indices`."""
    if network.signed:
        raise InputError(
            "lambda_p describes allies only, and this network has opponents. Use doxa.stability."
        )
    is_partisan = np.zeros(len(network), bool)
    is_partisan[indices] = True
    if is_partisan.all():
        raise InputError("Every agent is a partisan, so there is no lambda_p. Leave some persuadable.")
    components = Components(network, is_partisan)
    reaches = components.find_reaching_partisans()
    return float(components.solve_eigenvalues(reaches)[reaches].min()) if reaches.any() else 0.0
