"""The observables that count quiet steps: dwell intervals and asymptotic learning."""

import math
from typing import Any

import numpy as np

from doxa.kernels.belief.arrays import ModelArrays, RecordingSpec, Tile, Workspace, get_item
from doxa.kernels.belief.buffers import COUNT, EXACT_LENGTHS, LEARNING_STEPS, LONGEST, STREAK, TOTAL
from doxa.kernels.belief.columns import CURRENT, QUIET_CHANGE, compute_mean_bias, copy_belief, get_bin
from doxa.kernels.belief.rule import list_members, sum_levels
from doxa.kernels.belief.threads import ThreadGroup, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.simd import Rows, get_lane_count, load, store, zeros_like

_MOVEMENT_FLAG = 0
_SYSTEM_ANCHOR, _OWN_ANCHOR = range(2)


@inlined
def set_flag(work: Workspace, flag: int, step: int, exempt_mask: int) -> None:
    """Any thread may set a flag. It holds the step, so it never needs to be cleared."""
    for lane in range(get_lane_count(work.belief)):
        if not exempt_mask >> lane & 1:
            work.flag_step[flag, lane] = step


@inlined
def _update_tally(tally: np.ndarray, is_quiet: int) -> int:
    streak = (tally[STREAK] + 1) * is_quiet
    tally[STREAK] = streak
    tally[COUNT] += streak == 1
    tally[TOTAL] += is_quiet
    tally[LONGEST] = max(tally[LONGEST], streak)
    return streak


@inlined
def _find_length_class(length: int) -> int:
    if length <= EXACT_LENGTHS:
        return length - 1
    index = EXACT_LENGTHS
    while length > EXACT_LENGTHS << (index - EXACT_LENGTHS + 1):
        index += 1
    return index


@inlined
def _log_open_interval(
    log: np.ndarray,
    tally: np.ndarray,
    step: int,
    rows: Rows,
    i: int,
    lane: int,
    model: ModelArrays,
    work: Workspace,
) -> None:
    """Each step of an interval overwrites its entry, so the last one stays."""
    entry = log[tally[COUNT] % len(log)]
    entry[0], entry[1] = step - tally[STREAK] + 1, tally[STREAK]
    copy_belief(rows, i, lane, model, work.merged, entry[2:])


@called
def _is_near_anchor(work: Workspace, i: int, lane: int, model: ModelArrays, anchor: np.ndarray) -> bool:
    change = largest = 0.0
    for k in range(len(anchor)):
        change = max(
            change, abs(get_bin(work.belief, i, lane, k, model, work.merged, CURRENT, 1.0) - anchor[k])
        )
        largest = max(largest, anchor[k])
    return change < QUIET_CHANGE * largest


@called
def _test_system_anchors(
    threads: ThreadGroup, tile: Tile, model: ModelArrays, work: Workspace, anchors: np.ndarray
) -> int:
    quiet_mask = -1
    for lane in range(tile.lane_count):
        lane_anchors = anchors[tile.indices[tile.offset + lane], _SYSTEM_ANCHOR]
        for i in range(threads.first, threads.last, threads.stride):
            for member in list_members(model, i):
                if quiet_mask >> lane & 1 and not _is_near_anchor(
                    work, i, lane, model, lane_anchors[model.agent[member]]
                ):
                    quiet_mask &= ~(1 << lane)
    return quiet_mask


@called
def _update_agents(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    anchored: bool,
    model: ModelArrays,
    work: Workspace,
    dwell: Any,
) -> None:
    """Move the anchors that were left, and update each agent's tally and log."""
    for lane in range(tile.lane_count):
        index, has_system_moved = (
            tile.indices[tile.offset + lane],
            work.flag_step[_MOVEMENT_FLAG, lane] == step,
        )
        for i in range(threads.first, threads.last, threads.stride):
            for member in list_members(model, i):
                agent, is_quiet = model.agent[member], work.quiet[i] >> lane & 1
                if anchored:
                    own_anchor = dwell.anchors[index, _OWN_ANCHOR, agent]
                    is_quiet = int(step > 0 and _is_near_anchor(work, i, lane, model, own_anchor))
                    if not is_quiet:
                        copy_belief(work.belief, i, lane, model, work.merged, own_anchor)
                    if step == 0 or has_system_moved:
                        copy_belief(
                            work.belief,
                            i,
                            lane,
                            model,
                            work.merged,
                            dwell.anchors[index, _SYSTEM_ANCHOR, agent],
                        )
                if step and len(dwell.agent_tally):
                    tally = get_item(get_item(dwell.agent_tally, index), agent)
                    if _update_tally(tally, is_quiet) and len(dwell.agent_intervals):
                        log = dwell.agent_intervals[tile.offset + lane, agent]
                        _log_open_interval(log, tally, step, work.belief, i, lane, model, work)


@inlined
def _update_system(
    tile: Tile, step: int, model: ModelArrays, recording: RecordingSpec, work: Workspace, dwell: Any
) -> None:
    if len(dwell.intervals):
        belief_sum = zeros_like(work.belief)
        for row in recording.group_row:
            belief_sum = belief_sum + load(work.belief, row)
        store(work.partial, 0, belief_sum * (1.0 / max(model.graph.levels[0] * model.members_per_row[0], 1)))
    for lane in range(tile.lane_count):
        index = tile.indices[tile.offset + lane]
        tally = get_item(dwell.tally, index)
        streak = _update_tally(tally, int(work.flag_step[_MOVEMENT_FLAG, lane] != step))
        if streak and len(dwell.histogram):
            dwell.histogram[index, _find_length_class(streak)] += 1
            if streak > 1:
                dwell.histogram[index, _find_length_class(streak - 1)] -= 1
        if streak and len(dwell.intervals):
            log = dwell.intervals[tile.offset + lane, 0]
            _log_open_interval(log, tally, step, work.partial, 0, lane, model, work)
        if streak == LEARNING_STEPS and len(dwell.learning_time) and math.isinf(dwell.learning_time[index]):
            dwell.learning_time[index] = step - LEARNING_STEPS


@called
def _record_learning(
    threads: ThreadGroup, tile: Tile, step: int, model: ModelArrays, work: Workspace, dwell: Any
) -> None:
    for lane in range(tile.lane_count):
        index = tile.indices[tile.offset + lane]
        if dwell.learning_time[index] == step - LEARNING_STEPS:
            for i in range(threads.first, threads.last, threads.stride):
                for member in list_members(model, i):
                    agent = model.agent[member]
                    dwell.learnt[index, agent, 0] = step - dwell.agent_tally[index, agent, STREAK]
                    dwell.learnt[index, agent, 1] = compute_mean_bias(
                        work.belief, i, lane, model, work.merged
                    )


@inlined
def record_dwell(
    threads: ThreadGroup,
    tile: Tile,
    step: int,
    quiet_mask: int,
    anchored: bool,
    model: ModelArrays,
    recording: RecordingSpec,
    work: Workspace,
    dwell: Any,
) -> None:
    """Update the dwell buffers. `quiet_mask` has the lanes in which this thread's agents were all quiet."""
    if step:
        if anchored:  # compare with the start of the window, not with the step before
            quiet_mask = _test_system_anchors(threads, tile, model, work, dwell.anchors)
        set_flag(work, _MOVEMENT_FLAG, step, quiet_mask)
    synchronize(threads)
    if len(work.quiet):
        _update_agents(threads, tile, step, anchored, model, work, dwell)
    if step:
        if len(dwell.intervals):
            sum_levels(threads, recording.group_sums, work.belief, None, 0)
        if threads.rank == 0:
            _update_system(tile, step, model, recording, work, dwell)
        synchronize(threads)
        if len(dwell.learning_time):
            _record_learning(threads, tile, step, model, work, dwell)
