"""Preferential attachment, compiled: studies draw many thousands of these graphs."""

import numpy as np

from doxa.core.random import Stream
from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key, draw_uniform

_STREAM_ID = Stream.ATTACHMENT.value


def grow_graph(
    agent_count: int, edges_per_agent: int, from_star: bool, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a Barabási-Albert graph as CSR row starts and sorted columns, and each entry's edge index."""
    initial_count = edges_per_agent + 1
    initial_edge_count = edges_per_agent if from_star else initial_count * edges_per_agent // 2
    endpoints = np.empty(2 * (initial_edge_count + edges_per_agent * (agent_count - initial_count)), np.int32)
    _attach_agents(endpoints, agent_count, edges_per_agent, from_star, seed)
    return _build_csr(endpoints, agent_count)


@jit(tiered=True)
def _attach_agents(
    endpoints: np.ndarray, agent_count: int, edges_per_agent: int, from_star: bool, seed: int
) -> None:
    """Fill in each edge's newer endpoint, then its older one. Sampling these samples agents by degree."""
    initial_count = edges_per_agent + 1
    size = 0
    for new in range(1, initial_count):
        for old in range(1 if from_star else new):
            endpoints[size], endpoints[size + 1] = new, old
            size += 2
    chosen_by = np.zeros(agent_count, np.int32)
    key, draw_count = derive_key(seed, _STREAM_ID, 0), 0
    for new in range(initial_count, agent_count):
        choice_count = size
        while size < choice_count + 2 * edges_per_agent:
            old = endpoints[int(draw_uniform(key, draw_count) * choice_count)]
            draw_count += 1
            if chosen_by[old] != new:
                chosen_by[old] = new
                index = size + 1
                while index > choice_count + 1 and endpoints[index - 2] > old:
                    endpoints[index] = endpoints[index - 2]
                    index -= 2
                endpoints[size], endpoints[index] = new, old
                size += 2


@jit(tiered=True)
def _build_csr(endpoints: np.ndarray, agent_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows are sorted because the edges are ordered by their newer and then their older endpoint."""
    starts = np.zeros(agent_count + 1, np.int32)
    for agent in endpoints:
        starts[agent + 1] += 1
    for agent in range(agent_count):
        starts[agent + 1] += starts[agent]
    cursors = starts.copy()
    columns, edge_indices = np.empty_like(endpoints), np.empty_like(endpoints)
    for index, agent in enumerate(endpoints):
        columns[cursors[agent]], edge_indices[cursors[agent]] = endpoints[index ^ 1], index // 2
        cursors[agent] += 1
    return starts, columns, edge_indices
