"""The compiled Gaussian-sum filter for streams of damped items.

The state (A, B) sums amplitude exp(-decay age) and amplitude age exp(-decay age) over the releases, so the
fake news is B. Each step branches every Gaussian on the new releases, applies a Kalman update, and merges the
children whose means share a cell, preserving their total weight, mean and covariance.

A Gaussian has six fields: its weight, the means of A and B, and the covariances AA, AB and BB.
"""

import math
from typing import NamedTuple

import numpy as np

from doxa.kernels.jit import jit

# The kernels allocate nothing, so reference counting is off. "contract" allows fused multiply-add.
_kernel = jit(error_model="numpy", _nrt=False, forceinline=True, fastmath={"contract"})

# A block stores `_LANES` Gaussians field by field. Constant offsets let the compiler vectorize.
_LANES = 32
_PARENT, _CHILD, _CELL, _EXPONENT, _RESIDUAL, _SUM, _END = (_LANES * k for k in (0, 6, 12, 13, 14, 15, 21))
_HASH_MULTIPLIER = 0x61C8864680B583EB
_UNDERFLOW = 1e-100

_Fields = tuple[float, ...]


class Workspace(NamedTuple):
    """The filter's working memory.

    Attributes
    ----------
    blocks : numpy.ndarray
        Parents and their children.
    sums : numpy.ndarray
        For each occupied cell, its weight and its weighted first and second moments.
    slots : numpy.ndarray
        An open-addressing hash table from a cell's key to its row in `sums`.
    row_slots : numpy.ndarray
        The slot of each row in `sums`.
    """

    blocks: np.ndarray
    sums: np.ndarray
    slots: np.ndarray
    row_slots: np.ndarray


class FilterModel(NamedTuple):
    """The filter's constants.

    Attributes
    ----------
    steps, dampings : numpy.ndarray
        Each step's length, and exp(-decay * length).
    branches : numpy.ndarray
        Gaussians for what new releases add to the state, by decreasing weight.
    branch_ranges : numpy.ndarray
        Each step's start and stop in `branches`.
    cells_per_a, cells_per_b : float
        The inverse cell widths. With 0, everything merges into one Gaussian.
    min_weight : float
        Gaussians with a smaller relative weight are dropped.
    """

    steps: np.ndarray
    dampings: np.ndarray
    branches: np.ndarray
    branch_ranges: np.ndarray
    cells_per_a: float
    cells_per_b: float
    min_weight: float


def allocate_workspace(capacity: int) -> Workspace:
    """Return a workspace for `capacity` Gaussians, which must be a power of two."""
    blocks, slots = np.zeros((1 + capacity // _LANES, _END)), np.full((4 * capacity, 2), -1)
    return Workspace(blocks, np.empty((capacity, 6)), slots, np.empty(capacity, int))


@_kernel
def run_filter(
    residuals: np.ndarray, model: FilterModel, work: Workspace, evidence: np.ndarray, expected: np.ndarray
) -> bool:
    """Filter each row of `residuals`.

    Parameters
    ----------
    residuals : numpy.ndarray
        The signal's increments minus the drift from X, with shape (path, step).
    model : FilterModel
    work : Workspace
    evidence, expected : numpy.ndarray
        Outputs with shape (path, time): the cumulative log-likelihood and the posterior mean of B.

    Returns
    -------
    bool
        False if the workspace overflowed.
    """
    for path in range(residuals.shape[0]):
        for field in range(6):
            work.sums[0, field] = field == 0
        count, total = 1, 1.0
        for k in range(model.steps.size):
            parents, offset = _load_parents(work, count, total, model.min_weight, residuals[path, k]), 0.0
            count, total, max_exponent = _advance_step(work, parents, model, k, offset)
            if count >= 0 and total < _UNDERFLOW:  # an outlier: repeat, relative to the likeliest child
                offset = max_exponent
                count, total, max_exponent = _advance_step(work, parents, model, k, offset)
            if count < 0:
                return False
            evidence[path, k + 1] = evidence[path, k] + math.log(total) + offset
            expected[path, k + 1] = 0.0
            for row in range(count):
                expected[path, k + 1] += work.sums[row, 2] / total
    return True


@_kernel
def run_one_gaussian(
    residuals: np.ndarray, model: FilterModel, work: Workspace, evidence: np.ndarray, expected: np.ndarray
) -> None:
    """Do as `run_filter` with one cell, vectorized over paths. An outlying residual makes its path NaN."""
    block = work.blocks[0]
    for first in range(0, residuals.shape[0], _LANES):
        path_count = min(residuals.shape[0] - first, _LANES)
        for lane in range(_LANES):
            _store_fields(block, _PARENT + lane, (1.0, 0.0, 0.0, 0.0, 0.0, 0.0))
        for k in range(model.steps.size):
            for lane in range(path_count):
                block[_RESIDUAL + lane] = residuals[first + lane, k]
            for index in range(6 * _LANES):
                block[_SUM + index] = 0.0
            for branch in range(model.branch_ranges[k, 0], model.branch_ranges[k, 1]):
                _update_block(block, _LANES, model, k, branch, 0.0)
                for index in range(6 * _LANES):
                    block[_SUM + index] += block[_CHILD + index]
            for lane in range(_LANES):
                sums = _load_fields(block, _SUM + lane)
                _store_fields(block, _PARENT + lane, _to_gaussian(sums, block[_SUM + lane]))
            for lane in range(path_count):
                total = block[_SUM + lane] if block[_SUM + lane] >= _UNDERFLOW else np.nan
                evidence[first + lane, k + 1] = evidence[first + lane, k] + math.log(total)
                expected[first + lane, k + 1] = _load_fields(block, _PARENT + lane)[2]


@_kernel
def _load_parents(work: Workspace, count: int, total: float, min_weight: float, residual: float) -> int:
    """Convert each cell's sums to one Gaussian, drop the negligible ones, and return how many remain."""
    parent_count = 0
    for row in range(count):
        if work.sums[row, 0] >= min_weight * total:
            block, lane = work.blocks[parent_count // _LANES], parent_count % _LANES
            _store_fields(block, _PARENT + lane, _to_gaussian(work.sums[row], total))
            block[_RESIDUAL + lane] = residual
            parent_count += 1
    return parent_count


@_kernel
def _to_gaussian(sums: np.ndarray | _Fields, total: float) -> _Fields:
    scale = 1 / sums[0]
    a, b = sums[1] * scale, sums[2] * scale
    return sums[0] / total, a, b, sums[3] * scale - a * a, sums[4] * scale - a * b, sums[5] * scale - b * b


@_kernel
def _advance_step(work: Workspace, parents: int, model: FilterModel, k: int, offset: float) -> tuple:
    """Sum the children by cell. Return the cell count or -1, the total weight and the largest exponent."""
    count, total, max_exponent = 0, 0.0, -np.inf
    for branch in range(model.branch_ranges[k, 0], model.branch_ranges[k, 1]):
        for first in range(0, parents, _LANES):
            block, lanes = work.blocks[first // _LANES], min(parents - first, _LANES)
            _update_block(block, lanes, model, k, branch, offset)
            for lane in range(lanes):
                max_exponent = max(max_exponent, block[_EXPONENT + lane])
                if block[_CHILD + lane] > 0.1 * model.min_weight * total:
                    count = _merge_child(work, count, block, lane)
                    if count < 0:
                        return count, total, max_exponent
                    total += block[_CHILD + lane]
    for row in range(count):
        work.slots[work.row_slots[row], 1] = -1
    return count, total, max_exponent


@_kernel
def _update_block(block: np.ndarray, lanes: int, model: FilterModel, k: int, row: int, offset: float) -> None:
    """Apply the Kalman update of the branch in `row` to a block of parents, and store weighted moments."""
    new, step, damping = model.branches[row], model.steps[k], model.dampings[k]
    probability, new_a, new_b, new_aa, new_ab, new_bb = new[0], new[1], new[2], new[3], new[4], new[5]
    h_a, h_b = damping * step, damping - 1  # existing items add h_a A + h_b B to the increment
    for lane in range(min(lanes, _LANES)):
        weight, a, b, aa, ab, bb = _load_fields(block, _PARENT + lane)
        cov_a, cov_b = h_a * aa + h_b * ab, h_a * ab + h_b * bb
        precision = 1 / (h_a * cov_a + h_b * cov_b + new_bb + step)
        innovation = block[_RESIDUAL + lane] - h_a * a - h_b * b - new_b
        exponent = -0.5 * innovation * innovation * precision
        weight *= probability * _vector_exp(exponent - offset) * math.sqrt(step * precision)

        gain_a, gain_b = damping * cov_a + new_ab, damping * (step * cov_a + cov_b) + new_bb
        mean_a = damping * a + new_a + gain_a * precision * innovation
        mean_b = damping * (step * a + b) + new_b + gain_b * precision * innovation
        m_aa = damping**2 * aa + new_aa - gain_a**2 * precision + mean_a**2
        m_ab = damping**2 * (step * aa + ab) + new_ab - gain_a * gain_b * precision + mean_a * mean_b
        m_bb = damping**2 * (step * (step * aa + 2 * ab) + bb) + new_bb - gain_b**2 * precision + mean_b**2

        child = weight, weight * mean_a, weight * mean_b, weight * m_aa, weight * m_ab, weight * m_bb
        _store_fields(block, _CHILD + lane, child)
        cell_a = np.floor(mean_a * model.cells_per_a + 0.5)
        cell_b = np.floor(mean_b * model.cells_per_b + 0.5)
        block[_CELL + lane], block[_EXPONENT + lane] = cell_a * 2.0**24 + cell_b, exponent


@_kernel
def _merge_child(work: Workspace, count: int, block: np.ndarray, lane: int) -> int:
    """Add a child to its cell. Return the number of occupied cells, or -1 on overflow."""
    key, slots, sums = np.int64(block[_CELL + lane]), work.slots, work.sums
    mask = np.uint64(slots.shape[0] - 1)
    slot = np.uint64(key * _HASH_MULTIPLIER >> 42) & mask
    while slots[slot, 1] >= 0 and slots[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    child, row = _load_fields(block, _CHILD + lane), slots[slot, 1]
    if row >= 0:
        for field in range(6):
            sums[row, field] += child[field]
        return count
    if count == sums.shape[0]:
        return -1
    slots[slot, 0], slots[slot, 1], work.row_slots[count] = key, count, slot
    for field in range(6):
        sums[count, field] = child[field]
    return count + 1


@_kernel
def _load_fields(block: np.ndarray, i: int) -> _Fields:
    first = block[i], block[i + _LANES], block[i + 2 * _LANES]
    return (*first, block[i + 3 * _LANES], block[i + 4 * _LANES], block[i + 5 * _LANES])


@_kernel
def _store_fields(block: np.ndarray, i: int, fields: _Fields) -> None:
    block[i], block[i + _LANES], block[i + 2 * _LANES] = fields[:3]
    block[i + 3 * _LANES], block[i + 4 * _LANES], block[i + 5 * _LANES] = fields[3:]


@_kernel
def _vector_exp(x: float) -> float:
    """Return exp(x) for x <= 0, as exp(x / 1024) ** 1024. Unlike `math.exp`, this vectorizes."""
    y = max(x, -600.0) / 1024
    tail = 1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040)))
    series = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * tail)))
    for _ in range(10):
        series *= series
    return series
