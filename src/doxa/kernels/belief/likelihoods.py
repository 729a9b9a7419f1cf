"""From a signal to the likelihood rows of the next steps, with the coin tosses that select them."""

import numpy as np

from doxa.kernels.belief.arrays import TOSS_STREAM, MergedBins, ModelArrays, Signal, Tile, Workspace
from doxa.kernels.belief.columns import advance_merged_bins
from doxa.kernels.belief.scaling import EXPONENT, UNIT_BITS, flag_invalid_lanes
from doxa.kernels.belief.threads import ThreadGroup, synchronize
from doxa.kernels.inlining import inlined
from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key, draw_uniform
from doxa.kernels.simd import Rows, get_bin_count, get_lane_count, lanes_below, load, power_of_two, store

MAX_STEPS = 2**40  # a toss's counter is its step, with its channel in the bits above
_MAX_ONE_COLUMN_ODDS = 64.0  # stronger evidence could magnify the rounding error of 1 - d unnoticed


@inlined
def draw_toss(key: int, step: int, channel: int, heads_probability: float) -> int:
    return int(draw_uniform(key, channel * MAX_STEPS + step) < heads_probability)


@jit
def draw_tosses(seed: int, first_replica: int, heads_probability: np.ndarray, tosses: np.ndarray) -> None:
    """Fill `tosses` (replica, step, channel) with those that the engine draws, given (step, channel or 1)."""
    for replica in range(tosses.shape[0]):
        key = derive_key(seed, TOSS_STREAM, first_replica + replica)
        for step in range(tosses.shape[1]):
            for channel in range(tosses.shape[2]):
                probability = heads_probability[step, broadcast_index(heads_probability.shape[1], channel)]
                tosses[replica, step, channel] = draw_toss(key, step, channel, probability)


@inlined
def broadcast_index(length: int, index: int) -> int:
    """Clamp `index`, so that an axis of length 1 is broadcast and spare lanes repeat the last replica."""
    return index if index < length else length - 1


@inlined
def count_rows_per_group(likelihood: Rows) -> int:
    """A single column needs two rows of coefficients."""
    return 2 if get_bin_count(likelihood) == 1 else 1


@inlined
def prepare_likelihoods(
    threads: ThreadGroup,
    tile: Tile,
    model: ModelArrays,
    signal: Signal,
    work: Workspace,
    merged: MergedBins | None,
    out_of_range: np.ndarray,
    step: int,
    offset: int,
    step_count: int,
) -> None:
    """Fill `work.likelihood` for `step_count` steps from `step`, which is at `offset` in the signal."""
    rows, group_count, table, bins = work.likelihood, len(signal.channel), signal.table, model.column_bins
    probabilities, keys, stored_bin = signal.heads_probability, work.toss_keys, bins[0] if len(bins) else 0
    # Merged bins make each step depend on the one before, so threads then take lanes instead of steps.
    first_index, index_stride = (threads.rank, threads.size) if merged is None else (0, 1)
    first_lane, lane_stride = (0, 1) if merged is None else (threads.rank, threads.size)
    for index in range(first_index, step_count * group_count, index_stride):
        ahead = index // group_count if group_count > 1 else index
        group = index - ahead * group_count
        channel, likelihood_index = signal.channel[group], np.uint64(signal.likelihood_index[group])
        table_step = np.uint64(broadcast_index(table.shape[1], offset + ahead))
        probability = probabilities[
            broadcast_index(probabilities.shape[0], offset + ahead),
            broadcast_index(probabilities.shape[1], channel),
        ]
        cells = rows[index * count_rows_per_group(rows)]["cells"]
        stored_cells, slot = rows[2 * index + 1 if get_bin_count(rows) == 1 else index]["cells"], 0
        if merged is not None:
            slot = (step + ahead) % len(merged.total)
        if table.shape[3] > 1:  # a separate loop without table lookups vectorizes
            for lane in range(first_lane, get_lane_count(rows), lane_stride):
                toss = draw_toss(keys[np.uint64(lane)], step + ahead, channel, probability)
                cells[0, np.uint64(lane)] = toss
        for lane in range(first_lane, get_lane_count(rows), lane_stride):
            outcome = np.int64(cells[0, lane]) if table.shape[3] > 1 else 0
            replica = np.uint64(broadcast_index(table.shape[0], tile.offset + lane))
            likelihood = table[replica, table_step, likelihood_index, np.uint64(outcome)]
            if merged is not None:
                for column in range(len(bins)):
                    cells[column, lane] = likelihood[bins[column]]
                cells[len(bins), lane] = advance_merged_bins(merged, slot, lane, likelihood)
            elif get_bin_count(rows) == 1:
                cells[0, lane], stored_cells[0, lane] = likelihood[1 - stored_bin], likelihood[stored_bin]
            else:
                for k in range(len(likelihood)):
                    cells[k, lane] = likelihood[k]
        if get_bin_count(rows) == 1:  # Bayes' rule is then y = d / (a + b d)
            odds = load(rows, 2 * index) / load(rows, 2 * index + 1)
            store(rows, 2 * index, odds)
            store(rows, 2 * index + 1, (1.0 - odds) * power_of_two(load(work.scaling, EXPONENT) - UNIT_BITS))
            valid_mask = lanes_below(odds, _MAX_ONE_COLUMN_ODDS) & lanes_below(1 / _MAX_ONE_COLUMN_ODDS, odds)
            if valid_mask != (1 << get_lane_count(rows)) - 1:
                flag_invalid_lanes(tile, valid_mask, out_of_range)
    synchronize(threads)
