"""The engine on a CPU: each thread takes whole tiles, or all threads share the agents of a large one."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from doxa.core.memory import require_memory
from doxa.kernels.belief.arrays import (
    KernelOptions,
    ModelArrays,
    RecordingSpec,
    Signal,
    StepRange,
    Tile,
    Workspace,
)
from doxa.kernels.belief.buffers import OutputBuffers, bundle_buffers
from doxa.kernels.belief.job import Segment
from doxa.kernels.belief.step_loop import advance_tile
from doxa.kernels.belief.threads import is_cancelled, synchronize
from doxa.kernels.belief.workspace import WorkspaceSizes
from doxa.kernels.inlining import called, implement_on_cpu
from doxa.kernels.jit import expect_call, jit
from doxa.kernels.simd import Rows, allocate_rows, get_lane_count

_CALL_CELLS = 2e8  # the cells that one call reads: a tenth of a second, so that Ctrl-C is handled promptly
_MIN_CALL_STEPS = 32  # each call begins with an extra pass, which must not dominate
_MIN_SHARED_CELLS = 100_000  # a step this large may be worth sharing among threads
_ALWAYS_SHARED_CELLS = 30_000_000
_PREFETCH_CELLS = 50_000
_RETRY_INTERVAL = 64  # in calls
_LANES_BY_COLUMNS = {1: 32, 2: 16, 3: 8, 4: 8}  # enough independent sums to keep the arithmetic units busy
_MAX_STEPS_AHEAD = 16
_SPINS_BEFORE_YIELD = 500
_YIELD_FUNCTION = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


class CpuThreads(NamedTuple):
    """One thread's view of a `ThreadGroup` of cores."""

    rank: int
    size: int
    first: int
    last: int
    stride: int
    may_exit_alone: bool
    arrivals: np.ndarray  # the total number of arrivals at barriers
    cancelled: np.ndarray


@intrinsic
def _increment_atomically(_: Any, counter: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return counter.dtype(counter), emit


@intrinsic
def _load_atomically(_: Any, counter: Any, yields_first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: list) -> Any:
        with builder.if_then(values[1]):
            declaration = ir.FunctionType(ir.IntType(32), [])
            builder.call(cgutils.get_or_insert_function(builder.module, declaration, _YIELD_FUNCTION), [])
        return builder.load_atomic(
            context.make_array(counter)(context, builder, values[0]).data, "acquire", 8
        )

    return counter.dtype(counter, types.boolean), emit


@called
def _wait_at_barrier(size: int, arrivals: np.ndarray, cancelled: np.ndarray) -> None:
    target, spin_count = (_increment_atomically(arrivals) // size + 1) * size, 0
    while _load_atomically(arrivals, spin_count > _SPINS_BEFORE_YIELD) < target:
        if _load_atomically(cancelled, False):
            break
        spin_count += 1


@implement_on_cpu(synchronize)
def _synchronize_cores(threads: CpuThreads) -> None:
    if threads.size > 1:
        _wait_at_barrier(threads.size, threads.arrivals, threads.cancelled)


@implement_on_cpu(is_cancelled)
def _are_cores_cancelled(threads: CpuThreads) -> bool:
    return _load_atomically(threads.cancelled, False) != 0


@jit(error_model="numpy", _nrt=False)
def _advance_tiles(
    threads: CpuThreads,
    tiles: Tile,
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
    """`tiles` describes all replicas of the call, which take turns in one workspace."""
    width = get_lane_count(work.state)
    for offset in range(0, tiles.lane_count, width):
        tile = Tile(
            tiles.seed, tiles.indices, tiles.replica_ids, offset, min(width, tiles.lane_count - offset)
        )
        advance_tile(
            threads, tile, steps, options, model, signal, recording, work, outputs, observed, exponents
        )


def _assign_lanes(segment: Segment) -> Segment:
    """Few columns would leave most of a vector idle, so replicas fill it instead."""
    lanes = _LANES_BY_COLUMNS.get(segment.column_count, 1)
    # Replicas that stop at different steps cannot share a row.
    if len(segment.indices) <= min(lanes // 4, 4) or segment.job.options.stop_early or segment.is_wide:
        lanes = 1
    return replace(segment, lane_count=lanes)


def run_segments(segments: list[Segment], thread_count: int, report: Callable[[], None]) -> None:
    """Run the segments to their end, calling `report` regularly on this thread."""
    segments = list(map(_assign_lanes, segments))
    tile_count, step_cells = sum(segment.tile_count for segment in segments), [s.step_cells for s in segments]
    shares_agents = tile_count < thread_count and min(step_cells) >= _MIN_SHARED_CELLS
    worker_count, group_size = (1, thread_count) if shares_agents else (thread_count, 1)
    largest = segments[step_cells.index(max(step_cells))]
    require_memory(
        min(worker_count, tile_count)
        * WorkspaceSizes.from_segment(largest, group_size, 1).count_bytes(largest),
        "Use fewer agents, bins or threads.",
    )
    split_count = worker_count if len(segments) < worker_count else 1
    tasks = [
        (segment, indices) for segment in segments for indices in _split_into_tasks(segment, split_count)
    ]
    cancelled, pending = np.zeros(1, np.int64), iter(tasks)
    has_short_calls = max(step_cells) * _MIN_CALL_STEPS < _CALL_CELLS
    if has_short_calls and group_size == 1 and min(worker_count, len(tasks)) == 1:
        for task in tasks:
            _run_task(*task, group_size, cancelled, report)
        return

    def raise_if_cancelled() -> None:
        if cancelled[0]:
            raise InterruptedError

    def run_tasks() -> None:
        for task in pending:
            _run_task(*task, group_size, cancelled, raise_if_cancelled)

    # Ctrl-C reaches only this thread, so it stays free to cancel the others.
    with ThreadPoolExecutor(worker_count) as pool:
        try:
            running = {pool.submit(run_tasks) for _ in range(worker_count)}
            while running:
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for worker in finished:
                    worker.result()
                report()
        finally:
            cancelled[0] = 1


def _split_into_tasks(segment: Segment, worker_count: int) -> list[np.ndarray]:
    """Return equal sets of replicas for the workers: as many tiles as one call can finish, or else one."""
    tiles_per_call = max(1, segment.count_steps_within(_CALL_CELLS) // segment.cost_in_steps)
    tile_count = segment.tile_count
    task_count = min(tile_count, -(-tile_count // (tiles_per_call * worker_count)) * worker_count)
    bounds = [tile_count * task // task_count * segment.lane_count for task in range(task_count + 1)]
    return [segment.indices[start:stop] for start, stop in pairwise(bounds)]


def _bind_arguments(segment: Segment, indices: np.ndarray, group_size: int) -> Callable[..., tuple]:
    """Allocate a workspace, and return a function from the parts that vary to the kernel's arguments."""
    job, dtype = segment.job, segment.dtype
    sizes = WorkspaceSizes.from_segment(segment, group_size, _MAX_STEPS_AHEAD)
    work = sizes.allocate(segment, lambda count: allocate_rows((count,), dtype), np.zeros)
    observed = allocate_rows((2, sizes.observed), dtype)
    exponents = allocate_rows((3, sizes.observed), dtype) if segment.is_wide else None
    padded = np.concatenate([indices, indices[-1:].repeat(-len(indices) % segment.lane_count)])
    tiles = Tile(job.seed, padded, job.replica_ids.start + padded, 0, len(indices))
    use_prefetch = sizes.state * dtype.itemsize > 8 * _PREFETCH_CELLS
    options, outputs = segment.options._replace(use_prefetch=use_prefetch or None), segment.select_outputs()

    def build_arguments(steps: StepRange, signal: Signal, logs: dict[str, np.ndarray]) -> tuple:
        buffers = bundle_buffers(outputs | logs)
        return (
            tiles,
            steps,
            options,
            segment.model,
            signal,
            segment.recording,
            work,
            buffers,
            observed,
            exponents,
        )

    return build_arguments


def expect_segment(build_segment: Callable[[], Segment], thread_count: int) -> AbstractContextManager:
    """Declare a merged segment that will probably follow, so that a first run compiles on two cores."""

    def build_arguments() -> tuple:
        segment = _assign_lanes(build_segment())
        [threads] = _partition_rows(segment.model, 1, np.zeros(1, np.int64))
        call = next(segment.iterate_calls(segment.indices[:1], 1))
        return threads, *_bind_arguments(segment, segment.indices[:1], 1)(*call)

    return expect_call(_advance_tiles, build_arguments) if thread_count > 1 else nullcontext()


def _run_task(
    segment: Segment,
    indices: np.ndarray,
    group_size: int,
    cancelled: np.ndarray,
    between_calls: Callable[[], None],
) -> None:
    build_arguments = _bind_arguments(segment, indices, group_size)
    step_count = segment.cost_in_steps  # several tiles share the workspace, so each must finish in one call
    if len(indices) <= segment.lane_count:
        step_count = segment.count_steps_within(_CALL_CELLS, _MIN_CALL_STEPS)
        if group_size > 1:  # shorter calls find sooner whether sharing pays
            step_count = min(step_count, max(step_count // 8, 4 * _MIN_CALL_STEPS))
    tuner = _ThreadTuner(segment, group_size, cancelled)
    with ThreadPoolExecutor(group_size) if group_size > 1 else nullcontext() as pool:
        for call in segment.iterate_calls(indices, step_count):
            arguments = build_arguments(*call)
            (leader, *others), start_time = tuner.choose_threads(), time.perf_counter()
            futures = [pool.submit(_advance_tiles, threads, *arguments) for threads in others] if pool else []
            _advance_tiles(leader, *arguments)
            for future in futures:
                future.result()
            tuner.record_time(time.perf_counter() - start_time)
            between_calls()


class _ThreadTuner:
    """Chooses all threads or one, whichever has been faster. The bits are the same.

    While a network fits in the caches, moving its rows between cores can cost more than sharing the work
    saves. That depends on the processor and its load, so both choices are retried regularly.
    """

    def __init__(self, segment: Segment, group_size: int, cancelled: np.ndarray) -> None:
        sizes = (
            [group_size, 1] if group_size > 1 and segment.step_cells < _ALWAYS_SHARED_CELLS else [group_size]
        )
        self.groups = [_partition_rows(segment.model, size, cancelled) for size in sizes]
        self.seconds = [0.0] * len(sizes)
        self.call_count = self.choice = 0

    def choose_threads(self) -> list[CpuThreads]:
        trial = (
            self.call_count % _RETRY_INTERVAL - 1
        )  # the first call also loads the state, so it is no trial
        self.choice = trial if 0 <= trial < len(self.groups) else self.seconds.index(min(self.seconds))
        return self.groups[self.choice]

    def record_time(self, seconds: float) -> None:
        self.seconds[self.choice] = seconds
        self.call_count += 1


def _partition_rows(model: ModelArrays, size: int, cancelled: np.ndarray) -> list[CpuThreads]:
    """Give each thread consecutive rows with about the same work."""
    row_count = int(model.graph.levels[0])
    bounds = [0, row_count]
    if size > 1:
        cost = model.graph.start[: row_count + 1] + 3 * np.arange(row_count + 1)
        bounds = [*np.searchsorted(cost, np.arange(size) * cost[-1] / size).tolist(), row_count]
    arrivals = np.zeros(1, np.int64)
    return [
        CpuThreads(rank, size, bounds[rank], bounds[rank + 1], 1, True, arrivals, cancelled)
        for rank in range(size)
    ]
