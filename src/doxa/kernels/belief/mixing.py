"""From a network's edges to the weighted sums that the update rule takes."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from doxa.kernels.belief.arrays import SummationGraph
from doxa.kernels.belief.dense import pad_into_fours, share_sign_patterns, split_by_cache_size
from doxa.kernels.belief.summation import Sums, split_into_blocks, stack_levels
from doxa.kernels.belief.weights import make_exactly_summable
from doxa.kernels.jit import jit

_MIN_REORDERED_AGENTS = 100_000  # from here on it pays to keep neighbours near each other in memory


class Mixing(NamedTuple):
    """The parts of `ModelArrays` and `KernelOptions` that come from the edges."""

    graph: SummationGraph
    self_weight: np.ndarray
    gain: np.ndarray
    agent: np.ndarray
    by_fours: bool = False


def build_complete_mixing(sign: int, rates: np.ndarray, partisan_group: np.ndarray) -> Mixing:
    """A complete network of one sign needs only the sum over everyone. `partisan_group` is -1 for others."""
    agent = np.flatnonzero(partisan_group < 0)
    group_sizes = np.bincount(partisan_group[partisan_group >= 0])
    row_count = len(agent) + len(group_sizes)
    total = Sums(
        np.array([row_count]), np.arange(row_count), np.concatenate([np.ones(len(agent)), group_sizes])
    )
    total, levels = split_into_blocks(total, row_count)
    total_row = row_count + sum(len(level.length) for level in levels)
    agents = Sums(np.ones(len(agent), int), np.full(len(agent), total_row), np.ones(len(agent)))
    gain = sign * rates[agent] / (len(partisan_group) - 1)
    return Mixing(
        stack_levels(agents, len(group_sizes), [*levels, total]), 1 - sign * rates[agent] - gain, gain, agent
    )


def build_sparse_mixing(
    adjacency: sparse.csr_array,
    rates: np.ndarray,
    partisan_group: np.ndarray,
    by_differences: bool,
    device: str,
) -> Mixing:
    """Rows are sorted by their number of edges, so that loops of one length follow each other."""
    order = np.arange(len(partisan_group))
    if len(order) > _MIN_REORDERED_AGENTS and device == "cpu":  # a GPU would gain less than this costs
        _order_breadth_first(adjacency.indptr, adjacency.indices, order, np.zeros(len(order), bool))
    agent = _sort_by_degree(adjacency, partisan_group, order[partisan_group[order] < 0])
    row_count, group_count = len(agent), int(partisan_group.max()) + 1
    row_of = (row_count + partisan_group).astype(np.uint32)
    row_of[agent] = np.arange(row_count)
    weights = adjacency.data
    if weights.min(initial=0) < 0 and np.any(weights != np.rint(weights)):
        weights = make_exactly_summable(adjacency.indptr, weights)
    sums = Sums(np.empty(row_count, np.int64), np.empty(len(weights), np.uint32), np.empty(len(weights)))
    self_weight, gain, targets = np.empty(row_count), rates[agent], row_of.take(adjacency.indices)
    link_count = _copy_edges(
        adjacency.indptr, targets, weights, agent, np.full(group_count, -1), sums, self_weight, gain
    )
    sums = Sums(sums.length, sums.source[:link_count], sums.weight[:link_count])
    if by_differences:  # differences from an agent's own belief cannot be shared
        return Mixing(stack_levels(sums, group_count, []), self_weight, gain, agent)
    sums, levels, by_fours = _rewrite_sums(sums, row_count + group_count, device)
    return Mixing(stack_levels(sums, group_count, levels), self_weight, gain, agent, by_fours)


def fold_gain(mixing: Mixing) -> Mixing:
    """Scale each agent's mix so that its gain is a power of two, and multiply its weights by that.

    This saves a multiplication per cell. The sums stay exact, and clipped rows are normalized anyway.
    """
    graph, (fraction, exponent) = mixing.graph, np.frexp(mixing.gain)
    lengths = np.diff(graph.start[: len(fraction) + 1])
    graph.weight[: graph.start[len(fraction)]] *= np.ldexp(np.sign(fraction), exponent - 1).repeat(lengths)
    self_weight = mixing.self_weight / np.where(fraction, 2 * abs(fraction), 1)
    return mixing._replace(self_weight=self_weight, gain=np.ones(len(fraction)))


def _rewrite_sums(sums: Sums, next_row: int, device: str) -> tuple[Sums, list[Sums], bool]:
    """Return cheaper sums for the agents, the levels that they read, and whether the first comes in fours."""
    sums, levels = share_sign_patterns(sums, next_row)
    by_fours = False
    if device == "cpu" and not levels:
        sums, levels = pad_into_fours(sums, next_row)
        by_fours = bool(levels)
    for rewrite in (split_by_cache_size, split_into_blocks) if device == "cpu" else (split_into_blocks,):
        sums, new_levels = rewrite(sums, next_row + sum(len(level.length) for level in levels))
        levels += new_levels
    return sums, levels, by_fours


def _sort_by_degree(
    adjacency: sparse.csr_array, partisan_group: np.ndarray, persuadable: np.ndarray
) -> np.ndarray:
    degree = np.diff(adjacency.indptr)
    if len(persuadable) < len(partisan_group):  # the edges to like-minded partisans become one link, or none
        to_partisans = np.flatnonzero((partisan_group >= 0).take(adjacency.indices))
        partisan_degree = np.diff(np.searchsorted(to_partisans, adjacency.indptr))
        degree = 2 * (degree - partisan_degree) + (partisan_degree > 0)
    keys = -np.minimum(degree[persuadable], 2**15 - 1).astype(np.int16)  # sorts in linear time
    return persuadable[np.argsort(keys, kind="stable")]


@jit(tiered=True, _nrt=False)
def _order_breadth_first(
    starts: np.ndarray, neighbours: np.ndarray, order: np.ndarray, is_seen: np.ndarray
) -> None:
    seen_count = root = 0
    for visited in range(len(order)):
        if visited == seen_count:
            while is_seen[root]:
                root += 1
            order[seen_count], is_seen[root] = root, True
            seen_count += 1
        for neighbour in neighbours[starts[order[visited]] : starts[order[visited] + 1]]:
            if not is_seen[neighbour]:
                order[seen_count], is_seen[neighbour] = neighbour, True
                seen_count += 1


@jit(tiered=True, _nrt=False, error_model="numpy")
def _copy_edges(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    agent: np.ndarray,
    partisan_link: np.ndarray,
    sums: Sums,
    self_weight: np.ndarray,
    gain: np.ndarray,
) -> int:
    """Fill `sums` and `self_weight`, divide the rates in `gain` by the degrees, and return the link count."""
    row_count, link_count = len(agent), 0
    for row in range(row_count):
        edges = range(np.uint64(starts[agent[row]]), np.uint64(starts[agent[row] + 1]))
        largest = 0.0
        for edge in edges:
            if abs(weights[edge]) > largest:
                largest = abs(weights[edge])
        # A power of two keeps weights in range and exact, so that an ally and an opponent can cancel.
        half = rest = 1.0
        if not 1 <= largest < 2:
            shift = 1 - math.frexp(largest)[1]
            half, rest = math.ldexp(1.0, shift // 2), math.ldexp(1.0, shift - shift // 2)  # each fits a float
        first, degree, balance = link_count, 0.0, 0.0
        for edge in edges:
            target, weight = targets[edge], weights[edge] * half * rest
            degree += abs(weight)
            balance += weight
            if target >= row_count:
                if partisan_link[target - row_count] >= first:
                    sums.weight[partisan_link[target - row_count]] += weight
                    continue
                partisan_link[target - row_count] = link_count
            sums.source[link_count], sums.weight[link_count] = target, weight
            link_count += 1
        sums.length[row] = link_count - first
        gain[row] = gain[row] / degree if degree else 0.0
        self_weight[row] = 1 - gain[row] * balance
    return link_count
