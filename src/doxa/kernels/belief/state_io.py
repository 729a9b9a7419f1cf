"""Loading a tile's state from priors or buffers, and storing it in the user's order and on the full grid."""

import math
from typing import Any

import numpy as np

from doxa.kernels.belief.arrays import (
    GAUSSIAN,
    GIVEN,
    PRIOR_STREAM,
    RESUMED,
    TOSS_STREAM,
    MergedBins,
    ModelArrays,
    Tile,
    Workspace,
)
from doxa.kernels.belief.columns import (
    copy_belief,
    initialize_merged_bins,
    rescale_merged_bins,
    update_factors,
)
from doxa.kernels.belief.rule import list_members, normalize_belief
from doxa.kernels.belief.scaling import EXPONENT, UNIT, UNIT_BITS, rebase_frame, set_exponents, write_row
from doxa.kernels.belief.threads import ThreadGroup, reduce_max, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.rng import derive_key, draw_uniform
from doxa.kernels.simd import (
    Rows,
    get_bin_count,
    get_lane_count,
    load,
    power_of_two,
    store,
    sum_bins,
    zeros_like,
)


@inlined
def draw_prior_shape(kind: int, key: int, agent: int) -> tuple[float, float]:
    """Return the centre and the width of an agent's random prior."""
    width = 0.2 + 0.6 * draw_uniform(key, 2 * agent + 1) if kind == GAUSSIAN else 0.0
    return draw_uniform(key, 2 * agent), width


@inlined
def evaluate_prior(kind: int, centre: float, width: float, grid: np.ndarray, k: int) -> float:
    """Return the unnormalized weight of bin `k`."""
    if kind == GAUSSIAN:
        distance = (grid[k] - centre) / width
        return math.exp(-0.5 * (distance * distance))
    return 0.9 - 0.8 * centre if k else 0.1 + 0.8 * centre


@inlined
def _draw_prior(kind: int, key: int, model: ModelArrays, state: Rows, i: int, lane: int) -> None:
    """Write unnormalized weights, or for a single column the normalized weight of its bin."""
    cells, weight_sum = state[i]["cells"], 0.0
    centre, width = draw_prior_shape(kind, key, model.agent[i])
    for k in range(len(model.grid)):
        weight = evaluate_prior(kind, centre, width, model.grid, k)
        weight_sum += weight
        if get_bin_count(state) > 1:
            cells[k, lane] = weight
        elif k == model.column_bins[0]:
            cells[0, lane] = weight
    if get_bin_count(state) == 1:
        cells[0, lane] /= weight_sum


@called
def _load_merged_bins(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    model: ModelArrays,
    work: Workspace,
    merged: MergedBins | None,
    final: Any,
) -> None:
    if merged is None:
        return
    initialize_merged_bins(threads, merged, model.column_bins)
    column, slot = len(model.column_bins), step % len(merged.total)
    for lane in range(get_lane_count(work.state)):
        index = tile.indices[tile.offset + lane]
        for i in range(threads.first, threads.last, threads.stride):
            work.state[i]["cells"][column, lane] = final.merged_mantissa[index, model.agent[i]]
        if threads.rank == 0:
            largest = -math.inf
            for k in range(len(model.grid)):
                if merged.column[k] == column:
                    largest = max(largest, final.exponent[index, k])
            work.scaling[EXPONENT]["cells"][column, lane] = largest
            for k in range(merged.exponent.shape[1]):
                is_merged = k < len(model.grid) and merged.column[k] == column
                merged.mantissa[slot, lane, k] = final.merged_factor[index, k] if is_merged else 0.0
                merged.exponent[lane, k] = final.exponent[index, k] - largest if is_merged else 0.0
    synchronize(threads)
    rescale_merged_bins(threads, merged, step, False)


@called
def load_state(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    initial_state: int,
    model: ModelArrays,
    work: Workspace,
    final: Any,
    exponents: Rows | None,
) -> None:
    """Set up the state of the tile's replicas at `step`, as `store_state` left it if it is resumed."""
    (agent_count, row_count), state, bins = (
        (model.graph.levels[0], model.graph.levels[1]),
        work.state,
        model.column_bins,
    )
    for i in range(threads.rank, row_count, threads.size):
        store(state, i, 0.0)
    for i in range(threads.rank, len(work.likelihood), threads.size):
        store(work.likelihood, i, 0.0)
    if threads.rank == 0:
        store(work.scaling, EXPONENT, 0.0)
    synchronize(threads)
    for lane in range(get_lane_count(state)):
        index, replica = tile.indices[tile.offset + lane], tile.replica_ids[tile.offset + lane]
        key, is_resumed = derive_key(tile.seed, PRIOR_STREAM, replica), initial_state == RESUMED
        if threads.rank == 0:
            work.toss_keys[lane] = derive_key(tile.seed, TOSS_STREAM, replica)
            work.flag_step[0, lane] = work.flag_step[1, lane] = -1
        for i in range(threads.first, threads.last, threads.stride):
            cells, agent = state[i]["cells"], model.agent[i]
            if is_resumed or initial_state == GIVEN:
                values = (
                    final.mantissa[index, agent]
                    if is_resumed
                    else model.priors[
                        min(replica, len(model.priors) - 1), min(agent, model.priors.shape[1] - 1)
                    ]
                )
                for column in range(len(bins)):
                    cells[column, lane] = values[bins[column]]
            else:
                _draw_prior(initial_state, key, model, state, i, lane)
        for column in range(threads.rank, len(bins), threads.size):
            exponent = final.exponent[index, bins[column]] if is_resumed else 0.0
            work.scaling[EXPONENT]["cells"][column, lane] = exponent
            for i in range(agent_count, row_count):
                belief = model.partisan_beliefs[i - agent_count, bins[column]]
                state[i]["cells"][column, lane] = math.ldexp(belief, int(min(UNIT_BITS - exponent, 2000.0)))
    if initial_state != RESUMED:
        for i in range(threads.first, threads.last, threads.stride):
            row = load(state, i)
            is_normalized = initial_state == GIVEN or get_bin_count(state) == 1
            write_row(
                state,
                exponents,
                i,
                row * UNIT if is_normalized else row * (UNIT / sum_bins(row)),
                zeros_like(state),
            )
    elif exponents is not None:
        for i in range(threads.first, threads.last, threads.stride):
            for k in range(len(bins)):
                exponents[i]["cells"][k, 0] = final.log_belief[tile.indices[tile.offset], model.agent[i], k]
            write_row(state, exponents, i, load(state, i), load(exponents, i))
    synchronize(threads)
    _load_merged_bins(threads, tile, step, model, work, work.merged, final)
    if threads.rank == 0:
        set_exponents(work.scaling, load(work.scaling, EXPONENT))
    synchronize(threads)


@inlined
def _store_mantissas(
    state: Rows,
    i: int,
    lane: int,
    step: int,
    model: ModelArrays,
    merged: MergedBins | None,
    final: Any,
    index: int,
    agent: int,
) -> None:
    cells, out = state[i]["cells"], final.mantissa[index, agent]
    if merged is not None:
        slot, column = step % len(merged.total), len(model.column_bins)
        final.merged_mantissa[index, agent] = cells[column, lane]
        for k in range(len(out)):
            factor = (
                merged.mantissa[slot, lane, k] / merged.total[slot, lane]
                if merged.column[k] == column
                else 1.0
            )
            out[k] = cells[merged.column[k], lane] * factor
    elif get_bin_count(state) == 1:
        k = model.column_bins[0]
        out[k] = cells[0, lane]
        out[1 - k] = UNIT - math.ldexp(abs(out[k]), int(max(final.exponent[index, k], -2000.0)))
    else:
        for k in range(len(out)):
            out[k] = cells[k, lane]


@inlined
def _store_exponents(
    scaling: Rows, lane: int, step: int, model: ModelArrays, merged: MergedBins | None, final: Any, index: int
) -> None:
    cells = scaling[EXPONENT]["cells"]
    for k in range(len(model.grid)):
        final.exponent[index, k] = 0.0
        if merged is not None:
            final.exponent[index, k] = cells[len(model.column_bins), lane] + merged.exponent[lane, k]
            final.merged_factor[index, k] = merged.mantissa[step % len(merged.total), lane, k]
    for column in range(len(model.column_bins)):
        final.exponent[index, model.column_bins[column]] = cells[column, lane]


@called
def store_state(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    signed: bool,
    model: ModelArrays,
    work: Workspace,
    final: Any,
    scratch: Rows,
    exponents: Rows | None,
) -> None:
    """Write the beliefs and the exact state. In wide mode, `log_belief` gets each cell's exponent."""
    update_factors(threads, work.merged, step, len(model.column_bins))
    for lane in range(threads.rank, tile.lane_count, threads.size):
        _store_exponents(
            work.scaling, lane, step, model, work.merged, final, tile.indices[tile.offset + lane]
        )
    synchronize(threads)
    for i in range(threads.first, threads.last, threads.stride):
        z, frame = abs(load(work.state, i)), load(work.scaling, EXPONENT)
        if exponents is not None:
            frame = rebase_frame(z, load(exponents, i))
            store(scratch, i, frame)
            if len(final.log_belief):
                copy_belief(
                    scratch, i, 0, model, None, final.log_belief[tile.indices[tile.offset], model.agent[i]]
                )
        store(scratch, i, normalize_belief(z, frame, power_of_two(frame), signed, exponents))
        for lane in range(tile.lane_count):
            index = tile.indices[tile.offset + lane]
            for member in list_members(model, i):
                if len(final.belief):
                    copy_belief(
                        scratch, i, lane, model, work.merged, final.belief[index, model.agent[member]]
                    )
                if len(final.mantissa):
                    _store_mantissas(
                        work.state, i, lane, step, model, work.merged, final, index, model.agent[member]
                    )
    synchronize(threads)
    for side in range(2 if len(final.extremes) else 0):
        sign = 2.0 * side - 1.0
        extreme = reduce_max(threads, scratch, model.graph.levels[0], sign, work.partial)
        if threads.rank == 0:
            store(work.partial, 0, extreme * sign)
            for lane in range(tile.lane_count):
                copy_belief(
                    work.partial,
                    0,
                    lane,
                    model,
                    work.merged,
                    final.extremes[tile.indices[tile.offset + lane], side],
                )
    synchronize(threads)
