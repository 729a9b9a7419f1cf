"""Measures of how opinions divide a network. They apply to any model that gives each agent one number."""

import numpy as np

from doxa.core.intervals import NON_NEGATIVE, UNIT_INTERVAL
from doxa.core.measures import Measure, measure_mean
from doxa.kernels.jit import jit
from doxa.network.core import Network

POLARISATION_MEASURES = ("spread", "bimodality", "group_gap", "ally_disagreement", "opponent_disagreement")
_CONSENSUS_RANGE = 0.01  # bimodality is scale-free, so it would otherwise describe rounding errors


def compute_polarisation(
    opinions: np.ndarray, is_included: np.ndarray, network: Network | None, group: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Compute those of `POLARISATION_MEASURES` that apply.

    Parameters
    ----------
    opinions : numpy.ndarray
        With shape (..., agent).
    is_included : numpy.ndarray
        A mask of the agents who count. An edge counts if both its ends do.
    network : Network or None
        Needed for the disagreement across edges of each sign that it has.
    group : numpy.ndarray or None
        Each agent's group index, needed for the gap.

    Returns
    -------
    dict
        Arrays with the leading shape of `opinions`, by name. It is empty if no agent counts.
    """
    if not is_included.any():
        return {}
    rows = opinions.reshape(-1, len(is_included)).compress(is_included, axis=1).astype(float, copy=False)
    deviations = rows - rows.mean(axis=1, keepdims=True)
    squares = deviations**2
    variance, third, fourth = (
        power.mean(axis=1) for power in (squares, squares * deviations, squares * squares)
    )
    is_consensus = np.ptp(rows, axis=1) < _CONSENSUS_RANGE
    # Sarle's coefficient, (skewness^2 + 1) / kurtosis.
    bimodality = (third**2 + variance**3) / np.where(is_consensus, np.inf, variance * fourth)
    measures = {"spread": np.sqrt(variance), "bimodality": np.minimum(bimodality, 1)}
    if group is not None:
        order = group[is_included].argsort(kind="stable")
        _, starts, sizes = np.unique(group[is_included][order], return_index=True, return_counts=True)
        measures["group_gap"] = np.ptp(np.add.reduceat(rows.take(order, axis=1), starts, 1) / sizes, axis=1)
    if network is not None:
        measures |= _compute_disagreement(rows, is_included, network)
    return {name: values.reshape(opinions.shape[:-1]) for name, values in measures.items()}


def measure_polarisation(name: str, values: np.ndarray) -> Measure:
    """Return the measure `name` of `compute_polarisation`, given its value in each replica."""
    return measure_mean(values, UNIT_INTERVAL if name == "bimodality" else NON_NEGATIVE)


def _compute_disagreement(
    rows: np.ndarray, is_included: np.ndarray, network: Network
) -> dict[str, np.ndarray]:
    names, count = {1: "ally_disagreement", -1: "opponent_disagreement"}, rows.shape[1]
    if network.complete_sign:  # the mean distance of all pairs follows from the ranks
        weights = np.arange(1 - count, count, 2) / max(count * (count - 1) / 2, 1)
        distances = np.maximum((np.sort(rows, axis=1) * weights).sum(axis=1), 0)
        return {names[network.complete_sign]: distances} if count > 1 else {}
    edges, index, measures = network.adjacency.tocoo(), is_included.cumsum() - 1, {}
    is_counted = (
        is_included[edges.row] & is_included[edges.col] & (network.directed | (edges.row < edges.col))
    )
    for sign, name in names.items():
        if (mask := is_counted & (sign * edges.data > 0)).any():
            weights = edges.data[mask] / edges.data[mask].sum()
            measures[name] = _sum_distances(rows, index[edges.row[mask]], index[edges.col[mask]], weights)
    return measures


@jit
def _sum_distances(
    rows: np.ndarray, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    totals = np.empty(len(rows))
    for index in range(len(rows)):
        row, total = rows[index], 0.0
        for edge in range(len(weights)):
            total += weights[edge] * abs(row[np.uint64(sources[edge])] - row[np.uint64(targets[edge])])
        totals[index] = total
    return totals
