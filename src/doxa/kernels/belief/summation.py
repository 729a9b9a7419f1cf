"""Building a `SummationGraph`, with long sums taken in fixed blocks."""

from typing import NamedTuple

import numpy as np

from doxa.kernels.belief.arrays import PREFETCH_DISTANCE, SummationGraph

BLOCK_LENGTH = 256  # the longest sum that one thread takes alone


class Sums(NamedTuple):
    """One level of weighted sums."""

    length: np.ndarray
    source: np.ndarray
    weight: np.ndarray


def stack_levels(agents: Sums, partisan_row_count: int, levels: list[Sums]) -> SummationGraph:
    """Return the graph of the agents' rows, empty rows for the partisans, and each level of partial sums."""
    lengths: list = [
        [0],
        agents.length,
        np.zeros(partisan_row_count, int),
        *(level.length for level in levels),
    ]
    sources = [agents.source, *(level.source for level in levels), np.zeros(PREFETCH_DISTANCE, np.uint32)]
    return SummationGraph(
        np.cumsum(np.concatenate(lengths)).astype(np.uint32),
        np.concatenate(sources, dtype=np.uint32, casting="unsafe"),
        np.concatenate([agents.weight, *(level.weight for level in levels)]) if levels else agents.weight,
        np.cumsum([len(agents.length), partisan_row_count, *(len(level.length) for level in levels)]),
    )


def split_into_blocks(sums: Sums, next_row: int) -> tuple[Sums, list[Sums]]:
    """Replace long sums by sums of partial sums, which get the rows from `next_row` on."""
    levels = []
    while sums.length.max(initial=0) > BLOCK_LENGTH:
        is_long = sums.length > BLOCK_LENGTH
        block_counts = -(-sums.length[is_long] // BLOCK_LENGTH)
        block_length = np.full(block_counts.sum(), BLOCK_LENGTH)
        block_length[np.cumsum(block_counts) - 1] = sums.length[is_long] - BLOCK_LENGTH * (block_counts - 1)
        is_moved = np.repeat(is_long, sums.length)
        levels.append(Sums(block_length, sums.source[is_moved], sums.weight[is_moved]))

        length = sums.length.copy()
        length[is_long] = block_counts
        is_kept = np.repeat(~is_long, length)
        source, weight = np.empty(len(is_kept), np.uint32), np.ones(len(is_kept))
        source[is_kept], weight[is_kept] = sums.source[~is_moved], sums.weight[~is_moved]
        source[~is_kept] = next_row + np.arange(len(block_length))
        sums, next_row = Sums(length, source, weight), next_row + len(block_length)
    return sums, levels


def build_group_sums(group: np.ndarray, group_count: int) -> tuple[SummationGraph, np.ndarray, np.ndarray]:
    """Return a graph that sums the rows of each group, the rows that hold those sums, and the group sizes."""
    row_count, sizes = len(group), np.bincount(group, minlength=group_count)
    sums, levels = split_into_blocks(
        Sums(sizes, np.argsort(group, kind="stable"), np.ones(row_count)), row_count
    )
    graph = stack_levels(
        Sums(np.zeros(row_count, int), np.empty(0, np.uint32), np.empty(0)), 0, [*levels, sums]
    )
    return graph, np.arange(graph.levels[-2], graph.levels[-1]), sizes


def evaluate_graph(graph: SummationGraph, row: int) -> np.ndarray:
    """Return the total weight of `row` in each agent's sum."""
    values = np.zeros(graph.levels[-1])
    values[row] = 1
    for first, last in [*zip(graph.levels[1:], graph.levels[2:], strict=False), (0, graph.levels[0])]:
        links = slice(graph.start[first], graph.start[last])
        targets = np.arange(last - first).repeat(np.diff(graph.start[first : last + 1]))
        values[first:last] = np.bincount(
            targets, graph.weight[links] * values[graph.source[links]], last - first
        )
    return values[: graph.levels[0]]


def drop_source_rows(graph: SummationGraph, is_dropped: np.ndarray) -> SummationGraph:
    """Return `graph` without the agents' links to the rows in the mask `is_dropped`."""
    agent_link_count = graph.start[graph.levels[0]]
    is_kept = np.ones(len(graph.source), bool)
    is_kept[:agent_link_count] = ~is_dropped.take(graph.source[:agent_link_count])
    start = np.append(0, np.cumsum(is_kept)).take(graph.start).astype(np.uint32)
    return SummationGraph(
        start, graph.source[is_kept], graph.weight[is_kept[: len(graph.weight)]], graph.levels
    )
