"""Random networks that keep some features of a given one, and so show which features matter for a result."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.defaults import NULL_MODELS
from doxa.core.errors import InputError
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import require_choice
from doxa.network.core import Network, as_network
from doxa.network.topologies import draw_block_pairs

_SWEEP_COUNT = 20  # in each, every edge takes part in one proposed swap


def draw_null_model(
    network: Any, keep: str = "degrees", *, groups: str | None = None, seed: int | None = None
) -> Network:
    """Draw a random network with the agents, attributes and set of weights of `network`.

    Parameters
    ----------
    network : Network, graph, matrix or pandas.DataFrame
        The original.
    keep : {"degrees", "blocks", "edges"}
        What else stays. "degrees": each agent's numbers of allies and of opponents, in and out. "blocks": the
        number of edges of each sign between every two `groups`, as in a stochastic block model. "edges": who
        is connected, so that only the signs and weights are shuffled.
    groups : str, optional
        The attribute that holds each agent's block. By default there is one block.
    seed : int, optional
        By default one is drawn, and kept in the network's `seed`.

    Returns
    -------
    Network

    Examples
    --------
    >>> network = doxa.Network.barabasi_albert(50, 2, seed=1)
    >>> np.array_equal(draw_null_model(network, seed=1).degree, network.degree)
    True
    """
    network, seed = as_network(network), resolve_seed(seed)
    if require_choice("null model", keep, NULL_MODELS) != "blocks" and groups is not None:
        raise InputError(f'groups applies only to the null model "blocks", not to "{keep}".')
    rng = create_generator(seed, Stream.NULL_MODEL)
    edges = (network.adjacency if network.directed else sparse.triu(network.adjacency)).tocoo()
    sources, targets, weights = edges.row.astype(np.int64), edges.col.astype(np.int64), edges.data
    if keep == "edges":
        weights = rng.permutation(weights)
    elif keep == "blocks":
        block = np.zeros(len(network), int)
        if groups is not None:
            column = network.attributes[require_choice("attribute", groups, network.attributes.columns)]
            block = pd.factorize(column, use_na_sentinel=False)[0]
        _redraw_within_blocks(sources, targets, block, network.directed, rng)
    else:
        from doxa.network.swaps import swap_targets

        for _ in range(_SWEEP_COUNT):
            if not network.directed:  # the random orientation chooses between the two possible swaps
                is_reversed = rng.random(len(weights)) < 0.5
                sources, targets = np.where(is_reversed, [targets, sources], [sources, targets])
            shuffled = [rng.permutation(np.flatnonzero(mask)) for mask in (weights > 0, weights < 0)]
            pairs = np.concatenate([indices[len(indices) % 2 :] for indices in shuffled]).reshape(-1, 2)
            swap_targets(sources, targets, pairs, network.directed)
    matrix = sparse.csr_array((weights, (sources, targets)), shape=edges.shape)
    note = f"A null model that keeps the {keep}, from seed {seed}."
    result = network._derive(matrix if network.directed else matrix + matrix.T, note)
    result.seed = seed
    return result


def _redraw_within_blocks(
    sources: np.ndarray, targets: np.ndarray, block: np.ndarray, directed: bool, rng: np.random.Generator
) -> None:
    """Move the edges between each two blocks to distinct random pairs of those blocks, in place."""
    ends = np.stack([block[sources], block[targets]])
    ends = ends if directed else np.sort(ends, axis=0)
    members = pd.Series(block).groupby(block).indices
    for (first, second), edges in pd.DataFrame(ends.T).groupby([0, 1]).indices.items():
        rows, columns = members[first], members[second]
        pairs = draw_block_pairs(
            len(rows), None if first == second else len(columns), len(edges), rng, directed
        )
        sources[edges], targets[edges] = rows[pairs[0]], columns[pairs[1]]
