"""Choosing partisans at random, by rank or by attribute."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.defaults import AGENT_ORDERS
from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_parameter
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import ensure_list, require_choice, validate_float, validate_int
from doxa.network import Network, as_network


def choose_partisans(
    network: Any,
    belief: Any,
    *,
    count: int | None = None,
    share: float | None = None,
    by: Any = "random",
    where: Mapping[str, Any] | None = None,
    exclude: Iterable[Hashable] = (),
    seed: int | None = None,
) -> dict[Hashable, Any]:
    """Choose a set of partisans who hold one belief.

    For dueling sets, call this again with ``exclude=first`` and join the two results with ``|``.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts.
    belief : float or array_like
        A bias, or a whole belief row.
    count : int, optional
        The number of partisans.
    share : float, optional
        Or their share of all agents.
    by : {"random", "degree"} or array_like
        Choose at random, by weighted in-degree, or by a score per agent, the highest first.
    where : mapping, optional
        Choose among the agents with these attribute values; alone, take all of them.
    exclude : iterable
        The labels of agents not to choose.
    seed : int, optional
        The seed of a random choice.

    Returns
    -------
    dict
        `belief` by label, for the `partisans` of a `Society`.

    Examples
    --------
    >>> import networkx as nx
    >>> choose_partisans(nx.star_graph(4), 0.3, count=1, by="degree")
    {0: 0.3}
    """
    network = as_network(network)
    if isinstance(by, str) or not np.iterable(by):
        require_choice("way to choose partisans", by, AGENT_ORDERS)
    if not isinstance(where, Mapping | None):
        raise InputError(
            f"where must map attribute names to values, such as {{'party': 'Left'}}, not {where!r:.80}."
        )
    eligible = _match_attributes(network, where or {})
    eligible[network.index_of(ensure_list(exclude))] = False
    candidates = np.flatnonzero(eligible)
    if (count is not None and share is not None) or (count is None and share is None and not where):
        raise InputError(
            f"Give either a count or a share of partisans, or choose them with {format_parameter('where')}."
        )
    if share is not None:
        count = round(validate_float("The share of partisans", share, 0, 1) * len(network))
    if count is not None:
        count = validate_int("The number of partisans", count, 0, len(candidates))
        if not isinstance(by, str):
            candidates = _rank_by_score(network, by, candidates)
        elif by == "random":
            candidates = create_generator(resolve_seed(seed), Stream.PARTISANS).permutation(candidates)
        else:
            candidates = sort_by_in_degree(network, candidates)
    return dict.fromkeys(network.labels[np.sort(candidates[:count])].tolist(), belief)


def compute_in_degree(network: Network) -> np.ndarray:
    """Return the total absolute weight with which others listen to each agent."""
    return network.degree if network.complete_sign else abs(network.adjacency).sum(axis=0)


def sort_by_in_degree(network: Network, indices: np.ndarray) -> np.ndarray:
    return indices[np.argsort(-compute_in_degree(network)[indices], kind="stable")]


def _rank_by_score(network: Network, scores: Any, indices: np.ndarray) -> np.ndarray:
    """Sort the agents at `indices` from the highest score down. Ties keep the network's order."""
    values = network.per_agent(scores, "by", np.nan)
    if values.ndim != 1:
        raise InputError('by must be "random", "degree" or one score for each agent.')
    numbers = pd.to_numeric(pd.Series(values[indices]), errors="coerce").to_numpy(float)
    for index in indices[np.isnan(numbers)]:
        raise InputError(
            f"by has no numeric score for the agent {network.labels.tolist()[index]!r}. "
            "Give one, or exclude the agent."
        )
    return indices[np.argsort(-numbers, kind="stable")]


def _match_attributes(network: Network, where: Mapping[str, Any]) -> np.ndarray:
    matches = np.ones(len(network), dtype=bool)
    for name, value in where.items():
        if name not in network.attributes:
            raise build_choice_error("attribute", name, network.attributes.columns)
        column = network.attributes[name]
        # A command line can only give text, so 1 also matches "1".
        is_match = ((column == value) | (column.astype(str) == str(value))).to_numpy(bool, na_value=False)
        if not is_match.any():
            raise build_choice_error(f"value of {name}", value, column.dropna().unique())
        matches &= is_match
    return matches
