"""Build the adjacency matrices of generated networks. `Network`'s class methods describe each one."""

import numpy as np
from scipy import sparse

from doxa.core.errors import InputError, build_choice_error
from doxa.core.memory import require_memory
from doxa.core.random import Stream, create_generator
from doxa.core.validation import validate_float, validate_int
from doxa.network.edges import MAX_AGENTS

# Signs of the edges 1-2, 1-3 and 2-3.
TRIADS = {"G1": (1, 1, 1), "G2": (1, 1, -1), "G3": (-1, -1, 1), "G4": (-1, -1, -1)}
MAX_EDGES = 1_000_000_000

_BYTES_PER_EDGE = 100
# Streams of one seed, apart from those that models draw from it.
_MAX_REWIRING_ATTEMPTS = 200


def validate_agent_count(agent_count: int, minimum: int = 1) -> int:
    """Return `agent_count` as an int from `minimum` to MAX_AGENTS."""
    return validate_int("agents", agent_count, minimum, MAX_AGENTS)


def build_uniform(agent_count: int, weight: float) -> sparse.csr_array:
    """Return the complete graph in which every edge has `weight`."""
    _require_edge_count(_count_pairs(agent_count), bytes_per_edge=28)
    offsets = np.arange(agent_count - 1, dtype=np.int32)
    columns = (offsets + (offsets >= np.arange(agent_count)[:, None])).ravel()
    starts = np.arange(agent_count + 1, dtype=np.int32) * (agent_count - 1)
    return sparse.csr_array(
        (np.full(columns.size, weight), columns, starts), shape=(agent_count, agent_count)
    )


def build_complete(agent_count: int, opponents: float, seed: int) -> sparse.csr_array:
    matrix = build_uniform(agent_count, 1.0)
    lower = np.tri(agent_count, k=-1, dtype=bool)
    signs = np.zeros((agent_count, agent_count), np.int8)
    signs[lower] = _draw_signs(_count_pairs(agent_count), opponents, seed)
    matrix.data[:] = (signs + signs.T)[lower | lower.T]
    return matrix


def build_barabasi_albert(
    agent_count: int, ties_each: int, start: str, opponents: float, seed: int
) -> sparse.csr_array:
    from doxa.network.attachment import grow_graph

    agent_count = validate_agent_count(agent_count, 2)
    ties_each = validate_int("ties_each", ties_each, 1, agent_count - 1)
    if start not in ("star", "complete"):
        raise build_choice_error("start", start, ["star", "complete"])
    _require_edge_count(agent_count * ties_each)
    starts, columns, edge_indices = grow_graph(agent_count, ties_each, start == "star", seed)
    weights = _draw_signs(len(edge_indices) // 2, opponents, seed)[edge_indices]
    return sparse.csr_array((weights, columns, starts), shape=(agent_count, agent_count))


def build_erdos_renyi(agent_count: int, probability: float, opponents: float, seed: int) -> sparse.csr_array:
    agent_count = validate_agent_count(agent_count)
    source, target = _draw_pairs(agent_count, probability, create_generator(seed, Stream.TOPOLOGY))
    return _build_symmetric(agent_count, source, target, _draw_signs(len(source), opponents, seed))


def build_small_world(
    agent_count: int, neighbours: int, rewiring: float, opponents: float, seed: int
) -> sparse.csr_array:
    agent_count = validate_agent_count(agent_count, 3)
    neighbours = validate_int("neighbours", neighbours, 2, agent_count - 1)
    if neighbours % 2:
        raise InputError(f"neighbours must be even, half on each side of the ring, not {neighbours}.")
    _require_edge_count(agent_count * neighbours // 2)
    rng = create_generator(seed, Stream.TOPOLOGY)
    source = np.repeat(np.arange(agent_count), neighbours // 2)
    target = (source + np.tile(np.arange(1, neighbours // 2 + 1), agent_count)) % agent_count

    def encode_pairs(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.minimum(source, target) * agent_count + np.maximum(source, target)

    pending = np.flatnonzero(rng.random(len(source)) < validate_float("rewiring", rewiring, 0, 1))
    # An edge whose every attempt hits an existing one, as in a nearly complete graph, is not rewired.
    for _ in range(_MAX_REWIRING_ATTEMPTS):
        if not pending.size:
            break
        proposed = (source[pending] + rng.integers(1, agent_count, pending.size)) % agent_count
        proposed_keys, first_indices = np.unique(encode_pairs(source[pending], proposed), return_index=True)
        existing_keys = np.sort(encode_pairs(source, target))
        accepted = first_indices[
            existing_keys.take(existing_keys.searchsorted(proposed_keys), mode="clip") != proposed_keys
        ]
        target[pending[accepted]] = proposed[accepted]
        pending = np.delete(pending, accepted)
    return _build_symmetric(agent_count, source, target, _draw_signs(len(source), opponents, seed))


def build_lattice(rows: int, columns: int, periodic: bool, opponents: float, seed: int) -> sparse.csr_array:
    shape = validate_int("rows", rows, 1), validate_int("columns", columns, 1)
    agent_count = validate_agent_count(shape[0] * shape[1])
    _require_edge_count(2 * agent_count)
    grid = np.arange(agent_count).reshape(shape)
    sources, targets = [], []
    for lines in (grid, grid.T):
        # Wrapping two lines, or one, would only repeat an edge.
        count = len(lines) if periodic and len(lines) > 2 else len(lines) - 1
        sources.append(lines[:count].ravel())
        targets.append(np.roll(lines, -1, axis=0)[:count].ravel())
    source, target = np.concatenate(sources), np.concatenate(targets)
    return _build_symmetric(agent_count, source, target, _draw_signs(len(source), opponents, seed))


def build_two_camps(
    camp: np.ndarray, probability: float, opponents: float | None, seed: int
) -> sparse.csr_array:
    rng = create_generator(seed, Stream.TOPOLOGY)
    source, target = _draw_pairs(len(camp), probability, rng)
    is_opponent = camp[source] != camp[target]
    if opponents is not None:
        share = validate_float("opponents", opponents, 0, 1)
        groups = [(np.flatnonzero(is_opponent), share), (np.flatnonzero(~is_opponent), 1 - share)]
        total = min(len(group) / fraction for group, fraction in groups if fraction)
        kept = np.concatenate(
            [rng.permutation(group)[: round(total * fraction)] for group, fraction in groups]
        )
        source, target, is_opponent = source[kept], target[kept], is_opponent[kept]
    return _build_symmetric(len(camp), source, target, np.where(is_opponent, -1.0, 1.0))


def build_stochastic_block(
    sizes: np.ndarray, within: float, between: float, opponents: float, seed: int
) -> sparse.csr_array:
    rng, starts = create_generator(seed, Stream.TOPOLOGY), sizes.cumsum() - sizes
    within, between = validate_float("within", within, 0, 1), validate_float("between", between, 0, 1)
    later_counts = sizes.sum() - starts - sizes
    counts = rng.binomial([sizes * (sizes - 1) // 2, sizes * later_counts], [[within], [between]])
    _require_edge_count(counts.sum())
    inner, outer = [], []
    for start, size, later_count, inner_count, outer_count in zip(
        starts, sizes, later_counts, *counts, strict=True
    ):
        inner.append(start + draw_block_pairs(size, None, inner_count, rng))
        outer.append(
            draw_block_pairs(size, later_count, outer_count, rng) + np.array([[start], [start + size]])
        )
    signs = np.append(np.ones(counts[0].sum()), _draw_signs(counts[1].sum(), opponents, seed))
    source, target = np.hstack(inner + outer)
    return _build_symmetric(sizes.sum(), source, target, signs)


def draw_block_pairs(
    size: int, other_size: int | None, count: int, rng: np.random.Generator, directed: bool = False
) -> np.ndarray:
    """Return (2, `count`) distinct random pairs between two blocks, or without `other_size` within one."""
    if other_size is not None:
        return np.array(np.divmod(rng.choice(size * other_size, count, replace=False), max(other_size, 1)))
    # A pair is a source and the distance to its target around a circle. Undirected pairs need half of those.
    distance, source = np.divmod(rng.choice(_count_pairs(size) * (1 + directed), count, replace=False), size)
    return np.array([source, (source + distance + 1) % size])


def build_triad(name: str) -> sparse.csr_array:
    if (signs := TRIADS.get(str(name).upper())) is None:
        raise build_choice_error("triad", name, TRIADS)
    return _build_symmetric(3, np.array([0, 0, 1]), np.array([1, 2, 2]), np.array(signs, float))


def _count_pairs(agent_count: int) -> int:
    return agent_count * (agent_count - 1) // 2


def _require_edge_count(edge_count: float, bytes_per_edge: int = _BYTES_PER_EDGE) -> None:
    if edge_count > MAX_EDGES:
        raise InputError(
            f"A network of {edge_count:,.0f} ties is past the limit of {MAX_EDGES:,}. Use fewer agents."
        )
    require_memory(edge_count * bytes_per_edge, "Use fewer agents or fewer ties.")


def _draw_pairs(
    agent_count: int, probability: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Select each pair with `probability`, in time that is linear in the number selected."""
    pair_count = _count_pairs(agent_count)
    count = rng.binomial(pair_count, validate_float("probability", probability, 0, 1))
    _require_edge_count(count)
    pair_indices = np.sort(rng.choice(pair_count, count, replace=False, shuffle=False))
    row_starts = np.arange(agent_count).cumsum() - np.arange(agent_count)
    source = row_starts.searchsorted(pair_indices, side="right") - 1
    return source, pair_indices - row_starts[source]


def _draw_signs(edge_count: int, opponents: float, seed: int) -> np.ndarray:
    """Return shuffled signs, of which the fraction `opponents` is negative, to the nearest edge."""
    opponent_count = round(edge_count * validate_float("opponents", opponents, 0, 1))
    signs = np.ones(edge_count)
    signs[:opponent_count] = -1
    if 0 < opponent_count < edge_count:
        create_generator(seed, Stream.EDGE_SIGNS).shuffle(signs)
    return signs


def _build_symmetric(
    agent_count: int, source: np.ndarray, target: np.ndarray, signs: np.ndarray
) -> sparse.csr_array:
    """Build the matrix with one sort, by packing each entry's row, column and sign into one integer."""
    source, target = source.astype(np.int64), target.astype(np.int64)
    entries = np.concatenate(
        [source << 32 | target << 1 | (signs < 0), target << 32 | source << 1 | (signs < 0)]
    )
    entries.sort()
    starts = entries.searchsorted(np.arange(agent_count + 1) << 32).astype(np.int32)
    columns = entries.astype(np.int32) >> 1
    return sparse.csr_array((1.0 - 2 * (entries & 1), columns, starts), shape=(agent_count, agent_count))
