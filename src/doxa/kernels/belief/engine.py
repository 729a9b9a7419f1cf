"""Running jobs on a device: in segments between the tests for reductions, and again where a check fails."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise, zip_longest
from types import ModuleType

import numpy as np

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.progress import Progress
from doxa.core.validation import require_choice
from doxa.kernels.belief import cpu
from doxa.kernels.belief.buffers import BUFFERS, allocate_buffer
from doxa.kernels.belief.job import Job, Segment
from doxa.kernels.belief.reductions import MERGED_BINS, TWO_COLUMNS, UNREDUCED, Reducer, get_next_test_step

DEVICES = ("cpu", "cuda")
_TEMPORARY_STATE_BYTES = 2**28
_BYTES_PER_OWN_LINK = 64  # in the network, the edge list and the summation graph of one replica


def run_jobs(jobs: list[Job], device: str, thread_count: int, progress: Progress | None) -> None:
    """Take each job to its last step, and leave the results in its `outputs` and `intervals`."""
    backend, reducers = require_device(device), list(map(Reducer, jobs))
    for job, reducer in zip(jobs, reducers, strict=True):
        shapes = reducer.list_state_shapes()
        keeps_state = "mantissa" in job.shapes
        job.shapes = {
            **job.shapes,
            **{name: shapes[name] for name in shapes if keeps_state or name == "reduction"},
        }
    # A device's workspace is checked when it is allocated.
    require_memory(
        sum(job.output_bytes + job.derived_bytes for job in jobs),
        "Use fewer replicas, agents or bins, record fewer times (`every`) or agents (`agents`), "
        'or leave "tosses" out of `record`.',
    )
    total_steps = max(1, sum(len(job.replica_ids) * (job.last - job.first) for job in jobs))

    def report() -> None:
        if progress is not None:
            progress(min(sum(job.counters.steps_done for job in jobs) / total_steps, 1))

    for job in jobs:
        job.allocate_outputs()
    for batch in _split_into_batches(reducers):
        plans = [_plan_segments(part, reducer) for part, reducer in batch]
        with _expect_merging(*batch[0], thread_count) if batch and backend is cpu else nullcontext():
            for segments in zip_longest(*plans):  # a plan advances only after its previous segment has run
                _run_segments([segment for segment in segments if segment], backend, thread_count, report)
    for job in jobs:
        _finish_outputs(job)
    if progress is not None:
        progress(1.0)


def require_device(device: str) -> ModuleType:
    """Return the module that drives `device`. An unusable GPU is an error, not a reason to fall back."""
    if require_choice("device", device, DEVICES) == "cpu":
        return cpu
    if find_spec("numba_cuda") is None:
        raise InputError(
            'The device "cuda" needs the cuda extra. In doxa\'s directory, run: pip install ".[cuda]"'
        )
    from numba import cuda

    if not cuda.is_available():
        raise InputError(
            'The device "cuda" needs an NVIDIA GPU, and none was found. Install an NVIDIA driver for CUDA 13 '
            '(nvidia-smi should list the card), or use the device "cpu".'
        )
    return import_module("doxa.kernels.belief.gpu")


def _expect_merging(job: Job, reducer: Reducer, thread_count: int) -> AbstractContextManager:
    if not (reducer.may_merge and reducer.merging == MERGED_BINS):
        return nullcontext()
    return cpu.expect_segment(
        lambda: reducer.build_segment(job, MERGED_BINS, np.arange(len(job.replica_ids)), job.first, job.last),
        thread_count,
    )


def _run_segments(
    segments: list[Segment], backend: ModuleType, thread_count: int, report: Callable[[], None]
) -> None:
    for runner, is_wide in ((backend, False), (cpu, True)):
        if selected := [segment for segment in segments if segment.is_wide == is_wide]:
            runner.run_segments(selected, thread_count, report)


def _split_into_batches(reducers: list[Reducer]) -> Iterator[list[tuple[Job, Reducer]]]:
    """Limit the memory of a state that only passes between segments, and of each replica's own network."""
    batch: list[tuple[Job, Reducer]] = []
    batch_bytes = 0
    for reducer in reducers:
        job = reducer.job
        is_separate = job.planner is not None and job.planner.separates_replicas
        lacks_state = "mantissa" not in job.shapes and (job.planner is not None or reducer.may_merge)
        if not (lacks_state or is_separate):
            batch.append((job, reducer))
            continue
        shapes = reducer.list_state_shapes() | {"mantissa": (job.agent_count, len(job.model.grid))}
        replica_bytes = 8 * job.agent_count * (len(job.model.grid) + 1)
        replica_bytes += is_separate * _BYTES_PER_OWN_LINK * len(job.model.graph.source)
        part_size = 1 if is_separate else max(32, _TEMPORARY_STATE_BYTES // replica_bytes)
        for start in range(0, len(job.replica_ids), part_size):
            replica_ids = job.replica_ids[start : start + part_size]
            if batch_bytes and batch_bytes + replica_bytes * len(replica_ids) > _TEMPORARY_STATE_BYTES:
                yield batch
                batch, batch_bytes = [], 0
            require_memory(replica_bytes * len(replica_ids), "Use fewer replicas, agents or bins.")
            outputs = {name: array[start : start + part_size] for name, array in job.outputs.items()}
            for name in shapes.keys() - outputs.keys():
                outputs[name] = allocate_buffer(name, (len(replica_ids), *shapes[name]))
            batch.append(
                (replace(job, replica_ids=replica_ids, outputs=outputs, index_offset=start), reducer)
            )
            batch_bytes += replica_bytes * len(replica_ids)
    yield batch


def _plan_segments(job: Job, reducer: Reducer) -> Iterator[Segment | None]:
    """Yield the segments that finish `job`. Each must have run before the next is requested."""
    out_of_range = job.outputs["out_of_range"]
    everyone = np.ones(len(out_of_range), bool)
    needs_two_columns = ~everyone
    for stage in _iterate_stages(job, everyone, False):
        was_in_range, stage_reducer = ~out_of_range, reducer if stage is job else Reducer(stage)
        yield from _plan_stage(stage, stage_reducer, everyone)
        if stage_reducer.uses_one_column:
            needs_two_columns |= out_of_range & was_in_range & (job.outputs["reduction"] == UNREDUCED)
    if needs_two_columns.any():
        _reset_replicas(job, needs_two_columns)
        job.outputs["reduction"][needs_two_columns] = TWO_COLUMNS
        for stage in _iterate_stages(replace(job, first=0), needs_two_columns, False):
            yield from _plan_stage(stage, Reducer(stage), needs_two_columns)
    if (has_failed := out_of_range.copy()).any():
        _reset_replicas(job, has_failed)
        indices, outputs = np.flatnonzero(has_failed), job.outputs
        if job.planner is not None and "log_belief" not in outputs:  # holds the exponents between stages
            outputs = outputs | {"log_belief": np.zeros(outputs["mantissa"].shape)}
        for stage in _iterate_stages(replace(job, first=0, outputs=outputs), has_failed, True):
            yield Segment(stage, indices, stage.first, stage.last, stage.model, stage.recording, is_wide=True)
        out_of_range[:] = has_failed


def _iterate_stages(job: Job, mask: np.ndarray, is_wide: bool) -> Iterable[Job]:
    return [job] if job.planner is None else job.planner.iterate_stages(job, mask, is_wide)


def _plan_stage(job: Job, reducer: Reducer, is_selected: np.ndarray) -> Iterator[Segment | None]:
    """Yield the segments that take the selected replicas through one society, unless they fail."""
    outputs = job.outputs
    reduction = outputs.get("reduction", np.zeros(len(is_selected), np.int8))
    # A resumed job may have a source that no longer allows its saved reduction.
    reduction[is_selected & (reduction != (reducer.merging if reducer.may_merge else TWO_COLUMNS))] = (
        UNREDUCED
    )

    def select(mask: np.ndarray) -> np.ndarray:
        is_stopped = job.options.stop_early and np.isfinite(outputs["learning_time"])
        return np.flatnonzero(mask & is_selected & ~(outputs["out_of_range"] | is_stopped))

    def build(code: int, mask: np.ndarray, first: int, last: int) -> Segment | None:
        indices = select(mask)
        return reducer.build_segment(job, code, indices, first, last) if len(indices) else None

    def find_next_test(step: int) -> int:
        return job.origin + get_next_test_step(step - job.origin)

    step = job.first
    if not reducer.may_merge:
        for code in set(reduction.tolist()):
            yield build(code, reduction == code, step, job.last)
        return
    merge_step = np.where(reduction == reducer.merging, step, job.last)
    while step < job.last and len(indices := select(reduction == UNREDUCED)):
        if find_next_test(step - 1) == step:
            reducer.merge_replicas(outputs, indices)
            merge_step[indices[reduction[indices] != UNREDUCED]] = step
        yield build(UNREDUCED, reduction == UNREDUCED, step, step := min(find_next_test(step), job.last))
    # Replicas that merged earlier catch up first, so that all can share tiles afterwards.
    for first, last in pairwise(np.unique(np.append(merge_step, job.last)).tolist()):
        yield build(reducer.merging, merge_step <= first, first, last)


def _reset_replicas(job: Job, mask: np.ndarray) -> None:
    """Discard the outputs of the replicas in `mask`, so that they can run again from step 0."""
    for name, array in job.outputs.items():
        array[mask] = BUFFERS[name].fill_value
    indices = job.index_offset + np.flatnonzero(mask)
    for logs in job.intervals.values():
        logs[:] = [rows[~np.isin(rows[:, 0], indices)] for rows in logs]


def _finish_outputs(job: Job) -> None:
    outputs = job.outputs
    if "extremes" in outputs:  # the complement of a minimum is a maximum
        outputs["extremes"].sort(axis=1)
    if "log_belief" in outputs:
        is_wide = outputs["out_of_range"][:, None, None]
        fraction, power = np.frexp(abs(outputs["mantissa"]))
        power = power + np.where(is_wide, outputs["log_belief"], outputs["exponent"][:, None])
        power -= np.where(fraction > 0, power, -(2.0**60)).max(axis=2, keepdims=True)
        with np.errstate(all="ignore"):  # empty bins, and the partisans' empty rows
            total = np.where(fraction > 0, fraction * np.exp2(power), 0).sum(axis=2, keepdims=True)
            outputs["log_belief"][...] = np.log(fraction / total) + power * np.log(2)
