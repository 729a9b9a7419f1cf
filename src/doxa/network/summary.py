"""Summarise a network as text and as plain data."""

from typing import Any

import numpy as np

from doxa.core.formatting import format_count
from doxa.network.core import Network


def format_network(network: Network) -> str:
    """Format a network's size, its notes, and the number of agents who listen to nobody.

    Parameters
    ----------
    network : Network
        The network to describe.

    Returns
    -------
    str
    """
    allies, opponents = network.count_ties()
    isolated_count = int(np.count_nonzero(network.degree == 0))
    verb = "listens" if isolated_count == 1 else "listen"
    lines = [
        f"Network: {format_count(len(network), 'agent')}, {format_count(allies, 'ally tie')} and "
        f"{format_count(opponents, 'opponent tie')}, {'directed' if network.directed else 'undirected'}.",
        *network.notes,
        f"{format_count(isolated_count, 'agent')} {verb} to nobody.",
    ]
    return "\n  ".join(lines)


def summarise_network(network: Network) -> dict[str, Any]:
    """Return the content of `format_network` as plain data."""
    allies, opponents = network.count_ties()
    return {
        "agents": len(network),
        "allies": allies,
        "opponents": opponents,
        "directed": network.directed,
        "listen_to_nobody": int(np.count_nonzero(network.degree == 0)),
        "notes": list(network.notes),
        "seed": network.seed,
    }


def describe(network: Network) -> dict[str, Any]:
    """Compute a network's size, components, balance, mean degree, weights and most heard agents.

    Parameters
    ----------
    network : Network
        The network to describe.

    Returns
    -------
    dict
        Plain data, as ``doxa inspect --json`` prints it.
    """
    sizes = np.bincount(network.components())
    if network.complete_sign and network.degree[0] == len(network) - 1:
        weights, listener_counts = np.array([float(network.complete_sign)]), network.degree.astype(int)
    else:
        weights, listener_counts = (
            network.adjacency.data,
            np.bincount(network.adjacency.indices, minlength=len(network)),
        )
    most_heard = np.argsort(-listener_counts, kind="stable")[:5]
    return summarise_network(network) | {
        "components": len(sizes),
        "largest_component": int(sizes.max()),
        "balance": network.balance(),
        "mean_ties": float(listener_counts.mean()),
        "weights": [float(weights.min()), float(weights.max())] if weights.size else None,
        "most_heard": dict(
            zip(network.labels[most_heard].tolist(), listener_counts[most_heard].tolist(), strict=True)
        ),
        "attributes": network.attributes.columns.tolist(),
    }
