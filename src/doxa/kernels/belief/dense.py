"""Three ways to rewrite the sums of a dense network, so that they cost less.

Each takes the agents' sums and the first unused row. It returns the agents' new sums and the level of partial
sums that they read, or else the same sums and no level.
"""

import numpy as np
from scipy import sparse

from doxa.kernels.belief.summation import Sums
from doxa.kernels.jit import jit

_MIN_DENSE_DEGREE = 24  # the edges per agent from which a rewrite can pay
_PATTERN_WIDTHS = (3, 4, 5, 6)
_L1_CACHE_ROWS = 112  # roughly
_MIN_LINKS_BY_CACHE_ROWS = {
    _L1_CACHE_ROWS: 12,
    2048: 24,
}  # for each cache, the links from which a partial sum pays
_PART_COST = 3  # of writing a partial sum and reading it back, in links
_MIN_PADDED_DENSITY = 0.7  # the density from which it pays to multiply the zeros too


def _to_dense(sums: Sums, columns: int, dtype: type) -> np.ndarray:
    starts = np.concatenate([[0], np.cumsum(sums.length)]).astype(np.int32)
    weight: np.ndarray = sums.weight.astype(dtype, copy=False)
    shape = len(sums.length), columns
    return sparse.csr_array((weight, sums.source.view(np.int32), starts), shape).toarray()


def share_sign_patterns(sums: Sums, next_row: int) -> tuple[Sums, list[Sums]]:
    """On a network of signs, add up each pattern of signs over a few neighbours once, for everyone.

    This is the method of the Four Russians. It needs several times fewer additions than a matrix product.
    """
    row_count = len(sums.length)
    if len(sums.source) <= row_count * max(_MIN_DENSE_DEGREE, row_count / 8):
        return sums, []
    to_partisans = np.flatnonzero(sums.source >= row_count)
    is_weighted = (sums.weight != 1) & (sums.weight != -1)
    if np.count_nonzero(is_weighted) > np.count_nonzero(is_weighted[to_partisans]):
        return sums, []
    signs = _to_dense(sums, next_row + max(_PATTERN_WIDTHS), np.int8)
    signs[:, row_count:] = 0
    sample = signs[:: max(1, row_count // 128)]
    width = min(_PATTERN_WIDTHS, key=lambda width: _estimate_pattern_cost(sample, row_count, width))
    if _estimate_pattern_cost(sample, row_count, width) > 0.8 * len(sums.source):
        return sums, []

    codes = _encode_patterns(signs, row_count, width)
    is_read = codes != 0
    key = (np.arange(codes.shape[1]) * 3**width + abs(codes))[is_read]
    used = np.flatnonzero(is_present := np.bincount(key) > 0)
    digits = (used[:, None] % 3**width + 3**width // 2) // 3 ** np.arange(width) % 3 - 1
    pattern, column = np.nonzero(digits)
    level = Sums(
        np.bincount(pattern), used[pattern] // 3**width * width + column, digits[pattern, column] * 1.0
    )

    patterns, listener = (
        is_read.sum(axis=1),
        np.searchsorted(np.cumsum(sums.length), to_partisans, side="right"),
    )
    ends = np.cumsum(patterns)[listener]
    source = np.insert((next_row - 1 + np.cumsum(is_present))[key], ends, sums.source[to_partisans])
    weight = np.insert(np.sign(codes[is_read]) * 1.0, ends, sums.weight[to_partisans])
    return Sums(patterns + np.bincount(listener, minlength=row_count), source, weight), [level]


def _encode_patterns(signs: np.ndarray, row_count: int, width: int) -> np.ndarray:
    """Each block of signs as a number in balanced ternary, so that opposite patterns have opposite codes."""
    blocks = -(-row_count // width)
    return sum(signs[:, index : blocks * width : width] * np.int16(3**index) for index in range(width))  # type: ignore[return-value]


def _estimate_pattern_cost(sample: np.ndarray, row_count: int, width: int) -> float:
    codes = _encode_patterns(sample, row_count, width)
    patterns = codes.shape[1] * min(row_count, np.count_nonzero(np.bincount(abs(codes[:, 1:-1]).ravel())))
    reads = np.count_nonzero(codes) * row_count / len(sample)
    return patterns * (width + _PART_COST) + reads


def pad_into_fours(sums: Sums, next_row: int) -> tuple[Sums, list[Sums]]:
    """On a nearly complete network, fill in the zeros, so that four sums at a time read the same rows."""
    row_count = len(sums.length)
    if len(sums.source) <= row_count * max(_MIN_DENSE_DEGREE, _MIN_PADDED_DENSITY * next_row):
        return sums, []
    matrix = _to_dense(sums._replace(length=np.pad(sums.length, (0, -row_count % 4))), next_row, float)
    padded = len(matrix)
    blocks = np.array_split(np.arange(next_row, dtype=np.uint32), -(-next_row // _L1_CACHE_ROWS))
    level = Sums(
        np.repeat([len(block) for block in blocks], padded),
        np.concatenate([np.broadcast_to(block, (padded, len(block))) for block in blocks], axis=None),
        np.concatenate([matrix[:, block[0] : block[-1] + 1] for block in blocks], axis=None),
    )
    return _sum_parts(np.ones((len(blocks), padded), bool), row_count, next_row), [level]


def split_by_cache_size(sums: Sums, next_row: int) -> tuple[Sums, list[Sums]]:
    """Let every agent read one block of rows while that block is in the cache."""
    row_count = len(sums.length)
    for rows, min_links in _MIN_LINKS_BY_CACHE_ROWS.items():
        blocks = -(-next_row // rows)
        if blocks > 1 and len(sums.source) > min_links * row_count * blocks:
            block_of = (np.arange(next_row) * blocks // next_row).astype(np.uint32)
            source = sums.source.astype(np.uint32, copy=False)
            length, source, weight = _sort_by_block(sums.length, source, sums.weight, block_of)
            return _sum_parts(length > 0, row_count, next_row), [Sums(length[length > 0], source, weight)]
    return sums, []


def _sum_parts(is_present: np.ndarray, row_count: int, next_row: int) -> Sums:
    """Each agent's sum of its parts. `is_present` is (block, agent), and numbers the parts in its order."""
    row = (next_row - 1 + np.cumsum(is_present)).reshape(is_present.shape)
    row, is_present = row.T[:row_count], is_present.T[:row_count]
    return Sums(is_present.sum(axis=1), row[is_present], np.ones(is_present.sum()))


@jit
def _sort_by_block(
    length: np.ndarray, source: np.ndarray, weight: np.ndarray, block_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort of the links by block, then by agent."""
    sizes, ends = np.zeros((block_of[-1] + 1, len(length)), np.int64), np.cumsum(length)
    for agent, end in enumerate(ends):
        for row in source[end - length[agent] : end]:
            sizes[block_of[row], agent] += 1
    starts = (np.cumsum(sizes).reshape(sizes.shape) - sizes).astype(np.uint32)
    sorted_source, sorted_weight = np.empty_like(source), np.empty_like(weight)
    for agent, end in enumerate(ends):
        indices = starts[:, agent].copy()
        for link in range(end - length[agent], end):
            row = source[np.uint64(link)]
            index = indices[block_of[row]]
            indices[block_of[row]] += 1
            sorted_source[index], sorted_weight[index] = row, weight[np.uint64(link)]
    return sizes, sorted_source, sorted_weight
