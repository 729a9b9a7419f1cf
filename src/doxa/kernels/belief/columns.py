"""From the columns of a reduced state back to the bins of the grid.

With merged bins, belief_k = column[k] * factor_k. With a single column, the other bin is its complement.
"""

import math

import numpy as np

from doxa.kernels.belief.arrays import MergedBins, ModelArrays, get_item
from doxa.kernels.belief.threads import ThreadGroup, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.simd import (
    VECTOR,
    Row,
    Rows,
    fma,
    get_bin_count,
    get_exponent,
    get_lane_count,
    greater,
    lanes_below,
    load,
    load_strip,
    max_bins,
    maximum,
    power_of_two,
    store,
    store_strip,
    sum_bins,
)

QUIET_CHANGE = 0.01
CURRENT, PREVIOUS, VOTE = range(3)  # the kinds of `MergedBins.factor`; the first two also index its `weights`
_SIGNIFICANT_SHARE = 0.0099  # a bin below this share of the largest cannot decide the quiet test
_MIN_TOTAL = 2.0**-400
_MIN_SCALE_EXPONENT = -600.0  # smaller scales are 0, which avoids slow subnormal products in the total
_ZERO_FACTOR_EXPONENT = -1500.0


@inlined
def sum_merged_bins(merged: MergedBins, slot: int, lane: int) -> float:
    """Compute, store and return `total` at this slot."""
    mantissa, scale = get_item(get_item(merged.mantissa, slot), lane), get_item(merged.scale, lane)
    sums = load_strip(mantissa, 0) * load_strip(scale, 0)
    for start in range(VECTOR, len(scale), VECTOR):
        sums = fma(load_strip(mantissa, start), load_strip(scale, start), sums)
    merged.total[slot, lane] = result = sum_bins(sums)
    return result


@inlined
def advance_merged_bins(merged: MergedBins, slot: int, lane: int, likelihood: np.ndarray) -> float:
    """Multiply the factors at `slot` by `likelihood` into the next slot, and return the column's likelihood.

    The result is NaN if zeros in `likelihood` leave only bins whose scale has underflowed.
    """
    next_slot = slot + 1 if slot + 1 < len(merged.total) else 0
    before, after = (
        get_item(get_item(merged.mantissa, slot), lane),
        get_item(get_item(merged.mantissa, next_slot), lane),
    )
    for start in range(0, len(likelihood), VECTOR):
        store_strip(after, start, load_strip(before, start) * load_strip(likelihood, start))
    new_total = sum_merged_bins(merged, next_slot, lane)
    return new_total / merged.total[slot, lane] if new_total > _MIN_TOTAL else math.nan


@called
def rescale_merged_bins(
    threads: ThreadGroup, merged: MergedBins | None, step: int, renormalize: bool
) -> None:
    """Set the scales and totals. With `renormalize`, first bring the mantissas back between 1 and 2."""
    if merged is None:
        return
    slot = step % len(merged.total)
    for lane in range(threads.rank, len(merged.scale), threads.size):
        mantissa, exponent = get_item(get_item(merged.mantissa, slot), lane), get_item(merged.exponent, lane)
        largest = -math.inf
        for start in range(0, len(exponent) if renormalize else 0, VECTOR):
            cells = load_strip(mantissa, start)
            is_nonzero = greater(cells, 0.0)
            shift = get_exponent(cells) * is_nonzero
            store_strip(mantissa, start, cells * power_of_two(0.0 - shift))
            store_strip(exponent, start, load_strip(exponent, start) + shift)
            largest = max(largest, max_bins(load_strip(exponent, start) - 2.0**50 * (1.0 - is_nonzero)))
        for start in range(0, len(exponent), VECTOR):
            cells = load_strip(exponent, start) - (largest if renormalize else 0.0)
            cells = cells * greater(load_strip(mantissa, start), 0.0)
            store_strip(exponent, start, cells)
            store_strip(
                get_item(merged.scale, lane), start, power_of_two(cells) * greater(cells, _MIN_SCALE_EXPONENT)
            )
        sum_merged_bins(merged, slot, lane)
    synchronize(threads)


@called
def update_factors(threads: ThreadGroup, merged: MergedBins | None, step: int, merged_column: int) -> None:
    """Prepare `factor` and `weights` for the observables of `step`."""
    if merged is None:
        return
    weights, slot = merged.weights, step % len(merged.total)
    for lane in range(threads.rank, get_lane_count(weights), threads.size):
        current, previous = merged.factor[CURRENT, lane], merged.factor[PREVIOUS, lane]
        inverse_total, largest, previous_largest = 1 / merged.total[slot, lane], 0.0, 0.0
        for k in range(len(current)):
            previous[k], current[k] = current[k], 1.0
            if merged.column[k] == merged_column:
                share, exponent = merged.mantissa[slot, lane, k] * inverse_total, merged.exponent[lane, k]
                current[k] = share * merged.scale[lane, k]
                if _ZERO_FACTOR_EXPONENT < exponent <= _MIN_SCALE_EXPONENT:
                    current[k] = math.ldexp(share, int(exponent))
                largest, previous_largest = max(largest, current[k]), max(previous_largest, previous[k])
        count = tie_count = 0
        for k in range(len(current)):
            if merged.column[k] == merged_column:
                tie_count += current[k] == largest
                if (
                    current[k] >= _SIGNIFICANT_SHARE * largest
                    or previous[k] > _SIGNIFICANT_SHARE * previous_largest
                ):
                    count += 1
                    weights[2 * count + CURRENT]["cells"][merged_column, lane] = current[k]
                    weights[2 * count + PREVIOUS]["cells"][merged_column, lane] = previous[k]
        for index in range(2 * count + 2, 2 * merged.significant_count[lane] + 2):
            weights[index]["cells"][merged_column, lane] = 0.0
        merged.significant_count[lane] = count
        weights[CURRENT]["cells"][merged_column, lane] = largest
        weights[PREVIOUS]["cells"][merged_column, lane] = previous_largest
        for k in range(len(current)):
            is_merged = merged.column[k] == merged_column
            merged.factor[VOTE, lane, k] = (current[k] == largest) / tie_count if is_merged else 1.0
    synchronize(threads)


@called
def initialize_merged_bins(threads: ThreadGroup, merged: MergedBins | None, column_bins: np.ndarray) -> None:
    """Set up the parts of `merged` that do not depend on the replicas."""
    if merged is None:
        return
    if threads.rank == 0:
        for k in range(len(merged.column)):
            merged.column[k] = len(column_bins)
        for index in range(len(merged.weights)):
            store(merged.weights, index, 0.0)
        for lane in range(get_lane_count(merged.weights)):
            merged.significant_count[lane] = 0
            for column in range(len(column_bins)):
                merged.column[column_bins[column]] = column
                for index in range(4):
                    merged.weights[index]["cells"][column, lane] = 1.0
    synchronize(threads)


@inlined
def get_bin(
    rows: Rows,
    i: int,
    lane: int,
    k: int,
    model: ModelArrays,
    merged: MergedBins | None,
    kind: int,
    mass: float,
) -> float:
    """Return bin `k` of row `i`, whose bins sum to `mass`. `kind` is CURRENT, or VOTE for a row of votes."""
    cells = rows[i]["cells"]
    if merged is not None:
        return cells[merged.column[k], lane] * merged.factor[kind, lane, k]
    if get_bin_count(rows) == 1:
        return cells[0, lane] if k == model.column_bins[0] else mass - cells[0, lane]
    return cells[k, lane]


@called
def copy_belief(
    rows: Rows, i: int, lane: int, model: ModelArrays, merged: MergedBins | None, out: np.ndarray
) -> None:
    for k in range(len(out)):
        out[k] = get_bin(rows, i, lane, k, model, merged, CURRENT, 1.0)


@inlined
def scale_to_largest_bin(row: Row, merged: MergedBins | None, kind: int) -> Row:
    """Return `row` with a merged column replaced by its largest bin."""
    if merged is not None:
        return row * load(merged.weights, kind)
    return row


@inlined
def compute_peak(row: Row, rows: Rows) -> Row:
    """Return the largest belief in `row`, which has the layout of `rows`."""
    return max_bins(maximum(row, 1.0 - row)) if get_bin_count(rows) == 1 else max_bins(row)


@inlined
def count_significant_bins(merged: MergedBins | None) -> int:
    count = 1
    if merged is not None:
        for lane_total in merged.significant_count:
            count = max(count, lane_total)
    return count


@inlined
def find_quiet_lanes(
    now: Row, before: Row, rows: Rows, merged: MergedBins | None, significant_count: int
) -> int:
    """Return a bit for each lane in which no bin has moved by 1% of the previous peak."""
    limit = QUIET_CHANGE * compute_peak(scale_to_largest_bin(before, merged, PREVIOUS), rows)
    if merged is None:
        return lanes_below(abs(now - before), limit)
    quiet_mask = -1
    for index in range(2, 2 * significant_count + 2, 2):
        change = now * load(merged.weights, index + CURRENT) - before * load(merged.weights, index + PREVIOUS)
        quiet_mask &= lanes_below(abs(change), limit)
    return quiet_mask


@called
def compute_mean_bias(rows: Rows, i: int, lane: int, model: ModelArrays, merged: MergedBins | None) -> float:
    mean = 0.0
    for k in range(len(model.grid)):
        mean += get_bin(rows, i, lane, k, model, merged, CURRENT, 1.0) * model.grid[k]
    return mean
