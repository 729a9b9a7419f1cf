"""The loop that takes one tile through a range of steps: the whole kernel, apart from its threads."""

import math
from typing import Any

from doxa.kernels.belief.arrays import (
    KernelOptions,
    ModelArrays,
    RecordingSpec,
    Signal,
    StepRange,
    Tile,
    Workspace,
    get_item,
)
from doxa.kernels.belief.buffers import OutputBuffers
from doxa.kernels.belief.columns import rescale_merged_bins, update_factors
from doxa.kernels.belief.likelihoods import broadcast_index, count_rows_per_group, prepare_likelihoods
from doxa.kernels.belief.observables import (
    get_step_requirements,
    record_basic,
    record_extended,
    tests_confidence,
)
from doxa.kernels.belief.rule import PassFlags, PassRows, sum_first_level_by_fours, sum_levels, update_agents
from doxa.kernels.belief.scaling import flag_invalid_lanes, rescale_exponents, write_row
from doxa.kernels.belief.state_io import load_state, store_state
from doxa.kernels.belief.threads import ThreadGroup, is_cancelled, synchronize
from doxa.kernels.inlining import inlined
from doxa.kernels.simd import Rows, get_lane_count, load, zeros_like


@inlined
def _has_stopped(tile: Tile, stop_early: bool, extended: Any) -> bool:
    if extended is None:
        return False
    return stop_early and not math.isinf(extended.learning_time[tile.indices[tile.offset]])


@inlined
def _has_failed(threads: ThreadGroup, tile: Tile, out_of_range: Any) -> bool:
    """Several threads could disagree on this, and then wait for each other for ever."""
    has_failed = threads.size == 1 and threads.may_exit_alone
    for lane in range(tile.lane_count):
        has_failed = has_failed and out_of_range[tile.indices[tile.offset + lane]]
    return has_failed


@inlined
def advance_tile(
    threads: ThreadGroup,
    tile: Tile,
    steps: StepRange,
    options: KernelOptions,
    model: ModelArrays,
    signal: Signal,
    recording: RecordingSpec | None,
    work: Workspace,
    outputs: OutputBuffers,
    observed: Rows,
    exponents: Rows | None,
) -> None:
    """`observed` holds y for this step and the next; in wide mode `exponents` has theirs and the state's."""
    final, levels = outputs.final, model.graph.levels
    if _has_stopped(tile, options.stop_early, outputs.extended):
        return
    if steps.loads_state:
        load_state(
            threads, tile, steps.first, options.initial_state, model, work, final, get_item(exponents, 2)
        )
    rows_per_step = len(signal.channel) * count_rows_per_group(work.likelihood)
    capacity, all_lanes = len(work.likelihood) // rows_per_step, (1 << get_lane_count(observed)) - 1
    records_each_step, tests_quiet = get_step_requirements(outputs.extended)
    usually_records = outputs.extended is not None  # a constant
    if recording is not None:
        records_each_step = records_each_step or tests_confidence(outputs.basic)
    step, time_index, mixes, has_stopped = steps.first, steps.time_index, False, False
    period_end = ahead = 0
    while not is_cancelled(threads):
        side = step & 1
        if not mixes:  # a period between two rescalings begins
            period_end = min(steps.last, (step // steps.rescale_period + 1) * steps.rescale_period)
            ahead = capacity
            for i in range(levels[0] + threads.rank, levels[1], threads.size):
                for buffer in range(2):
                    write_row(
                        get_item(observed, buffer),
                        get_item(exponents, buffer),
                        i,
                        load(work.state, i),
                        zeros_like(work.state),
                    )
        elif levels[1] < levels[len(levels) - 1]:
            levels_done = sum_first_level_by_fours(
                threads, model.graph, get_item(observed, side), options.by_fours
            )
            sum_levels(threads, model.graph, get_item(observed, side), get_item(exponents, side), levels_done)
        is_due = is_recorded_time = records = False
        if recording is not None:
            is_recorded_time = recording.times[time_index] == step
            is_due = (mixes or step == 0) and (is_recorded_time or records_each_step)
            records = is_due or (tests_quiet and step == steps.first)
            if records:
                update_factors(threads, work.merged, step, len(model.column_bins))
        if ahead == capacity:
            ahead, step_count = 0, min(capacity, period_end - step)
            prepare_likelihoods(
                threads,
                tile,
                model,
                signal,
                work,
                work.merged,
                final.out_of_range,
                step,
                step - steps.first,
                step_count,
            )
        stores_state, observes = mixes and (step == period_end or options.stop_early), step < period_end
        rows = PassRows(
            work.likelihood[ahead * rows_per_step :],
            get_item(observed, side),
            get_item(observed, 1 - side),
            get_item(exponents, side),
            get_item(exponents, 1 - side),
            get_item(exponents, 2),
        )
        flags, quiet_mask, valid_mask = (
            PassFlags(mixes, stores_state, observes, records, tests_quiet, False),
            0,
            0,
        )
        is_pending = True
        if exponents is None and mixes and observes and not stores_state and records == usually_records:
            # Constant flags let the compiler make a lean loop for the usual step.
            usual = PassFlags(True, False, True, usually_records, tests_quiet, False)
            quiet_mask, valid_mask = update_agents(
                threads, tile, usual, options, model, work, rows, final.skipped
            )
            is_pending, flags = valid_mask != all_lanes, PassFlags(mixes, False, True, False, False, True)
        while is_pending:  # an invalid normalizer repeats the pass, since a test for it would slow every step
            masks = update_agents(threads, tile, flags, options, model, work, rows, final.skipped)
            quiet_mask, is_pending = masks[0] if flags.records else quiet_mask, masks[1] != all_lanes
            if is_pending and flags.skips_impossible:
                flag_invalid_lanes(tile, masks[1], final.out_of_range)
                break
            flags = PassFlags(mixes, False, True, False, False, True)
        if recording is not None and is_due:
            true_bins = get_item(
                signal.true_bin, broadcast_index(len(signal.true_bin), max(step - 1 - steps.first, 0))
            )
            recorded_index = time_index if is_recorded_time else -1
            record_basic(
                threads, tile, step, recorded_index, true_bins, model, recording, work, outputs.basic
            )
            record_extended(
                threads,
                tile,
                step,
                recorded_index,
                quiet_mask,
                options.anchored,
                model,
                recording,
                work,
                outputs.extended,
            )
            time_index += is_recorded_time
            has_stopped = _has_stopped(tile, options.stop_early, outputs.extended)
        else:
            synchronize(threads)
        if observes and not has_stopped:
            step, ahead, mixes = step + 1, ahead + 1, True
            continue
        if exponents is None and mixes and step % steps.rescale_period == 0:
            valid_mask = rescale_exponents(threads, levels[1], options.exact_logs, work)
            flag_invalid_lanes(tile, valid_mask, final.out_of_range)
            rescale_merged_bins(threads, work.merged, step, True)
            if _has_failed(threads, tile, final.out_of_range):
                return
        if step == steps.last or has_stopped:
            break
        mixes = False
    if steps.stores_state or has_stopped:
        store_state(
            threads,
            tile,
            step,
            options.signed is not None,
            model,
            work,
            final,
            get_item(observed, 0),
            get_item(exponents, 2),
        )
