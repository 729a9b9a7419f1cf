"""Observables, accumulated during the run from the beliefs that each pass leaves in `work.belief`."""

import math
from typing import Any

import numpy as np

from doxa.kernels.belief.arrays import ModelArrays, RecordingSpec, Tile, Workspace
from doxa.kernels.belief.columns import (
    CURRENT,
    VOTE,
    compute_mean_bias,
    compute_peak,
    copy_belief,
    get_bin,
    scale_to_largest_bin,
)
from doxa.kernels.belief.dwell import record_dwell, set_flag
from doxa.kernels.belief.likelihoods import broadcast_index
from doxa.kernels.belief.rule import list_members, sum_levels
from doxa.kernels.belief.threads import ThreadGroup, reduce_max, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.simd import (
    get_bin_count,
    get_lane_count,
    greater,
    lanes_below,
    load,
    max_bins,
    maximum,
    store,
    sum_bins,
)

CONFIDENT_BELIEF = 0.9
CONSENSUS_TOLERANCE = 0.01
_DISAGREEMENT_FLAG = 1


@called
def _test_consensus(
    threads: ThreadGroup, tile: Tile, step: int, row_count: int, work: Workspace, times: np.ndarray
) -> None:
    """Every pair must agree. Only an agent far from the lowest beliefs is compared with all the others."""
    pending_mask, rows = 0, work.belief
    for lane in range(tile.lane_count):
        pending_mask |= int(math.isinf(times[tile.indices[tile.offset + lane]])) << lane
    if not pending_mask:
        return
    lowest = scale_to_largest_bin(
        0.0 - reduce_max(threads, rows, row_count, -1.0, work.partial), work.merged, CURRENT
    )
    agreed_mask = pending_mask
    for i in range(threads.first, threads.last, threads.stride):
        x = scale_to_largest_bin(load(rows, i), work.merged, CURRENT)
        if agreed_mask & ~lanes_below(x - lowest, CONSENSUS_TOLERANCE * compute_peak(x, rows)):
            for j in range(row_count):
                other = scale_to_largest_bin(load(rows, j), work.merged, CURRENT)
                limit = (
                    CONSENSUS_TOLERANCE * compute_peak(x, rows),
                    CONSENSUS_TOLERANCE * compute_peak(other, rows),
                )
                agreed_mask &= lanes_below(abs(x - other), limit[0]) | lanes_below(abs(x - other), limit[1])
                if not agreed_mask:
                    break
    set_flag(work, _DISAGREEMENT_FLAG, step, agreed_mask)
    synchronize(threads)
    for lane in range(threads.rank, tile.lane_count, threads.size):
        if pending_mask >> lane & 1 and work.flag_step[_DISAGREEMENT_FLAG, lane] != step:
            times[tile.indices[tile.offset + lane]] = step


@called
def _record_confidence(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    true_bins: np.ndarray,
    model: ModelArrays,
    work: Workspace,
    basic: Any,
) -> None:
    """Count the agents' confident steps, and note the first. `true_bins` is by observation group."""
    counts, first_steps = basic.confident_steps, basic.recovery_step
    for lane in range(tile.lane_count):
        index = tile.indices[tile.offset + lane]
        for i in range(threads.first, threads.last, threads.stride):
            true_bin = true_bins[broadcast_index(len(true_bins), model.observation_group[i])]
            if get_bin(work.belief, i, lane, true_bin, model, work.merged, CURRENT, 1.0) >= CONFIDENT_BELIEF:
                for member in list_members(model, i):
                    if len(counts):
                        counts[index, model.agent[member]] += 1
                    if len(first_steps) and first_steps[index, model.agent[member]] > step:
                        first_steps[index, model.agent[member]] = step


@called
def _record_group_sums(
    threads: ThreadGroup,
    tile: Tile,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    kind: int,
    out: np.ndarray,
    time_index: int,
) -> None:
    """Write each group's mean belief, or for the `kind` VOTE the sum of the votes in `work.scratch`."""
    rows = work.scratch if kind == VOTE else work.belief
    synchronize(threads)
    sum_levels(threads, recording.group_sums, rows, None, 0)
    for group in range(threads.rank, len(recording.group_row), threads.size):
        row, size = recording.group_row[group], 1.0 * recording.group_size[group]
        factor = 1.0 if kind == VOTE or not size else 1.0 / size
        for lane in range(tile.lane_count):
            for k in range(len(model.grid)):
                value = get_bin(rows, row, lane, k, model, work.merged, kind, size)
                out[tile.indices[tile.offset + lane], time_index, group, k] = value * factor
    synchronize(threads)


@inlined
def _cast_votes(threads: ThreadGroup, work: Workspace) -> None:
    for i in range(threads.first, threads.last, threads.stride):
        x = scale_to_largest_bin(load(work.belief, i), work.merged, CURRENT)
        if get_bin_count(work.belief) == 1:
            votes = maximum(greater(x, 0.5), 0.5 - greater(0.5, x))
        else:
            votes = 1.0 - greater(max_bins(x), x)
            if lanes_below(sum_bins(votes), 1.5) != (1 << get_lane_count(work.belief)) - 1:
                votes = votes * (1.0 / sum_bins(votes))
        store(work.scratch, i, votes)


@called
def _record_disagreement(
    threads: ThreadGroup,
    tile: Tile,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    out: np.ndarray,
    time_index: int,
) -> None:
    """Write each group's mean KL divergence and total variation distance from its mean belief."""
    for field in range(2):
        for i in range(threads.first, threads.last, threads.stride):
            store(work.scratch, i, 0.0)
            row, size = (
                recording.group_row[recording.group[i]],
                1.0 * recording.group_size[recording.group[i]],
            )
            for lane in range(tile.lane_count):
                distance = 0.0
                for k in range(len(model.grid)):
                    own = get_bin(work.belief, i, lane, k, model, work.merged, CURRENT, 1.0)
                    group_sum = get_bin(work.belief, row, lane, k, model, work.merged, CURRENT, size)
                    if field:
                        distance += abs(own - group_sum / size) / 2
                    elif own > 0:
                        distance += own * math.log(own / group_sum * size)
                work.scratch[i]["cells"][0, lane] = max(distance, 0.0)
        synchronize(threads)
        sum_levels(threads, recording.group_sums, work.scratch, None, 0)
        for group in range(threads.rank, len(recording.group_row), threads.size):
            cells, factor = (
                work.scratch[recording.group_row[group]]["cells"],
                1.0 / max(recording.group_size[group], 1),
            )
            for lane in range(tile.lane_count):
                out[tile.indices[tile.offset + lane], time_index, group, field] = cells[0, lane] * factor
        synchronize(threads)


@called
def _record_histories(
    threads: ThreadGroup,
    tile: Tile,
    time_index: int,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    history: Any,
) -> None:
    for followed in range(threads.rank, len(recording.followed), threads.size):
        i = recording.followed[followed]
        for lane in range(tile.lane_count if i >= 0 else 0):
            index = tile.indices[tile.offset + lane]
            if len(history.path):
                history.path[index, time_index, followed] = compute_mean_bias(
                    work.belief, i, lane, model, work.merged
                )
            if len(history.snapshot):
                copy_belief(
                    work.belief, i, lane, model, work.merged, history.snapshot[index, time_index, followed]
                )
    if len(history.average):
        _record_group_sums(threads, tile, model, recording, work, CURRENT, history.average, time_index)
    if len(history.votes):
        _cast_votes(threads, work)
        _record_group_sums(threads, tile, model, recording, work, VOTE, history.votes, time_index)


@inlined
def tests_confidence(basic: Any) -> bool:
    return len(basic.confident_steps) + len(basic.recovery_step) > 0


@inlined
def record_basic(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    time_index: int,
    true_bins: np.ndarray,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    basic: Any,
) -> None:
    """Take the basic observables of this step. `time_index` is its index among the recorded times, or -1."""
    synchronize(threads)
    if step and tests_confidence(basic):
        _record_confidence(threads, tile, step, true_bins, model, work, basic)
    if time_index >= 0:
        _record_histories(threads, tile, time_index, model, recording, work, basic)
    synchronize(threads)


@inlined
def record_extended(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    time_index: int,
    quiet_mask: int,
    anchored: bool,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    extended: Any,
) -> None:
    """Take the other observables, after `record_basic`."""
    if extended is None:
        return
    if len(extended.tally):
        record_dwell(threads, tile, step, quiet_mask, anchored, model, recording, work, extended)
    if len(extended.consensus_time):
        _test_consensus(threads, tile, step, model.graph.levels[0], work, extended.consensus_time)
    if time_index >= 0 and len(extended.disagreement):
        _record_disagreement(threads, tile, model, recording, work, extended.disagreement, time_index)
    synchronize(threads)


@inlined
def get_step_requirements(extended: Any) -> tuple[bool, bool]:
    """Return whether the extended observables need every step, and whether they test for quiet steps."""
    if extended is None:
        return False, False
    return len(extended.tally) + len(extended.consensus_time) > 0, len(extended.tally) > 0
