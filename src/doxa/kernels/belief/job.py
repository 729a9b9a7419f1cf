"""An ensemble as the engine receives it, and the segments in which a device runs it."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from doxa.core.memory import require_memory
from doxa.kernels.belief.arrays import (
    GIVEN,
    RESUMED,
    KernelOptions,
    ModelArrays,
    RecordingSpec,
    Signal,
    StepRange,
)
from doxa.kernels.belief.buffers import LOGS, allocate_buffer
from doxa.kernels.belief.scaling import compute_rescale_period
from doxa.kernels.simd import VECTOR, get_row_dtype

_SETUP_STEPS = 16  # the cost of loading and storing a tile, in steps
_STEP_OVERHEAD = 1000  # the cost of a step without agents, in cells
_SCRATCH_CELLS = 4_000_000  # for one call's likelihoods and logs


@dataclass
class Counters:
    """The totals that a job shares with its parts and stages."""

    steps_done: int = 0
    interval_bytes: int = 0


class StagePlanner(Protocol):
    """Splits a job whose society changes into one job for each stage."""

    @property
    def separates_replicas(self) -> bool:
        """Whether each replica has societies of its own."""

    def iterate_stages(self, job: "Job", mask: np.ndarray, is_wide: bool) -> Iterator["Job"]:
        """Yield each stage after carrying into it the state of the replicas in `mask`."""


@dataclass
class Job:
    """Consecutive replicas of one society, from step `first` to step `last`.

    With a `planner`, that is only the first society, and the buffers cover every agent who ever takes part.
    """

    model: ModelArrays
    options: KernelOptions
    recording: RecordingSpec | None
    get_signal: Callable[[range, range], Signal]  # of replica IDs and steps
    group_count: int  # of observation groups
    signal_cells: int  # the numbers that a signal holds for each replica and step
    shapes: Mapping[str, tuple[int, ...]]  # of the requested buffers, without the replica axis
    agent_count: int  # with the partisans
    seed: int
    replica_ids: range
    first: int
    last: int
    saved: Mapping[str, np.ndarray] = field(default_factory=dict)  # the buffers at step `first`
    derived_bytes: int = 0  # what the caller will allocate beside the buffers
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    intervals: dict[str, list[np.ndarray]] = field(default_factory=dict)
    """For each log, arrays of (replica index, agent, first step, length, belief row)."""
    index_offset: int = 0  # of the first replica, if this is part of a larger job
    counters: Counters = field(default_factory=Counters)
    planner: StagePlanner | None = None
    origin: int = 0  # the step at which this society took over

    @property
    def output_bytes(self) -> int:
        return 8 * len(self.replica_ids) * sum(map(math.prod, self.shapes.values()))

    def set_priors(self, priors: np.ndarray) -> None:
        """Start each replica from its own normalized beliefs, with shape (replica ID, agent, bin)."""
        self.model = self.model._replace(priors=np.ascontiguousarray(priors))
        self.options = self.options._replace(initial_state=GIVEN)

    def allocate_outputs(self) -> None:
        for name, shape in self.shapes.items():
            if name in LOGS:
                self.intervals.setdefault(name, [])
            else:
                self.outputs[name] = allocate_buffer(name, (len(self.replica_ids), *shape))
        for name in self.saved.keys() & self.outputs:
            self.outputs[name][tuple(map(slice, self.saved[name].shape))] = self.saved[name]


@dataclass
class Segment:
    """Some replicas of a job over a range of steps, all in one representation."""

    job: Job
    indices: np.ndarray  # of the replicas within the job, ascending
    first: int
    last: int
    model: ModelArrays
    recording: RecordingSpec | None
    is_merged: bool = False  # the model's last column stands for all other bins
    is_wide: bool = False  # each cell has its own exponent
    lane_count: int = 1  # set by the device

    @property
    def column_count(self) -> int:
        return len(self.model.column_bins) + self.is_merged

    @property
    def dtype(self) -> np.dtype:
        return get_row_dtype(self.column_count, self.lane_count)

    @property
    def tile_count(self) -> int:
        return -(-len(self.indices) // self.lane_count)

    @cached_property
    def options(self) -> KernelOptions:
        options, graph = self.job.options, self.model.graph
        has_partial_sums = len(graph.levels) > 2
        return options._replace(
            initial_state=RESUMED if self.first else options.initial_state,
            unit_weights=self.column_count <= 2
            and bool((graph.weight[: graph.start[graph.levels[0]]] == 1).all()),
            by_fours=options.by_fours if has_partial_sums and not self.is_wide else None,
        )

    @property
    def cost_in_steps(self) -> int:
        return self.last - self.first + _SETUP_STEPS

    @cached_property
    def step_cells(self) -> int:
        """The numbers that one tile reads in a step."""
        graph = self.model.graph
        merged_cells = 3 * len(self.model.grid) * self.lane_count * self.is_merged
        return (len(graph.source) + 3 * len(graph.start)) * self.dtype.itemsize // 8 + merged_cells

    @cached_property
    def scratch_cells(self) -> float:
        """The numbers in the signal and the logs of one tile and step."""
        log_cells = sum(self.job.shapes[name][0] * self.job.shapes[name][2] for name in self.job.intervals)
        return self.lane_count * (self.job.signal_cells + log_cells) + 1e-3

    def select_outputs(self) -> dict[str, np.ndarray]:
        """Return the buffers that this segment writes. Final beliefs wait for the job's last step."""
        is_final = self.last == self.job.last or self.job.options.stop_early
        unused = () if is_final else ("belief", "extremes")
        return {name: array for name, array in self.job.outputs.items() if name not in unused}

    def count_steps_within(self, cells: float, minimum: int = 1) -> int:
        """Return the steps of one tile that read about `cells` numbers and need little scratch memory."""
        slowdown = (4 if self.is_wide else 1) * (1 if self.recording is None else 2)
        step_cost = (self.step_cells + _STEP_OVERHEAD) * slowdown
        return max(1, int(min(max(cells / step_cost, minimum), _SCRATCH_CELLS / self.scratch_cells)))

    def iterate_calls(
        self, indices: np.ndarray, step_count: int, may_end_early: bool = True
    ) -> Iterator[tuple[StepRange, Signal, dict[str, np.ndarray]]]:
        """Yield the steps, signal and empty logs of each kernel call on these replicas.

        With `may_end_early`, the calls end once every replica has stopped or must be repeated.
        """
        job, first = self.job, self.first
        out_of_range, replica_ids = job.outputs["out_of_range"], job.replica_ids.start + indices
        while True:
            last = min(first + step_count, self.last)
            signal = self._get_signal(replica_ids, range(first, last))
            if (period := compute_rescale_period(signal.table)) == 0:
                self._flag_extreme_likelihoods(indices, signal.table)
            if self.is_merged:  # the kernel reads whole vectors
                padding = np.zeros((*signal.table.shape[:-1], -signal.table.shape[-1] % VECTOR))
                signal = signal._replace(table=np.concatenate([signal.table, padding], axis=-1))
            time_index = (
                0 if self.recording is None else int(self.recording.times.searchsorted(first + (first > 0)))
            )
            logs = {
                name: np.zeros(
                    (len(indices), job.shapes[name][0], (last - first) // 2 + 2, job.shapes[name][2])
                )
                for name in job.intervals
            }
            steps = StepRange(first, last, max(period, 1), time_index, first == self.first, last == self.last)
            yield steps, signal, logs
            self._collect_logs(job.index_offset + indices, logs)
            is_done = last == self.last
            if may_end_early and not is_done:
                is_done = not self.is_wide and bool(out_of_range[indices].all())
                is_done |= job.options.stop_early and np.isfinite(job.outputs["learning_time"][indices]).all()
            job.counters.steps_done += len(indices) * ((self.last if is_done else last) - first)
            if is_done:
                return
            first = last

    def _get_signal(self, replica_ids: np.ndarray, steps: range) -> Signal:
        """A source takes consecutive replicas, so it is called for each run of those."""
        if replica_ids[-1] - replica_ids[0] < len(replica_ids) or not self.job.signal_cells:
            return self.job.get_signal(range(replica_ids[0], replica_ids[0] + len(replica_ids)), steps)
        bounds = [0, *(np.flatnonzero(np.diff(replica_ids) > 1) + 1), len(replica_ids)]
        runs = [range(replica_ids[start], replica_ids[stop - 1] + 1) for start, stop in pairwise(bounds)]
        signals = [self.job.get_signal(run, steps) for run in runs]
        shape = np.max([signal.table.shape[1:] for signal in signals], axis=0)
        tables = [
            np.broadcast_to(signal.table, (len(run), *shape))
            for signal, run in zip(signals, runs, strict=True)
        ]
        return signals[0]._replace(table=np.concatenate(tables))

    def _flag_extreme_likelihoods(self, indices: np.ndarray, table: np.ndarray) -> None:
        is_extreme = np.array([compute_rescale_period(rows) == 0 for rows in table])
        self.job.outputs["out_of_range"][indices] |= is_extreme

    def _collect_logs(self, indices: np.ndarray, logs: Mapping[str, np.ndarray]) -> None:
        job = self.job
        for name, log in logs.items():
            index, agent, _ = np.nonzero(is_filled := log[..., 1] > 0)
            job.intervals[name].append(np.column_stack([indices[index], agent, log[is_filled]]))
            job.counters.interval_bytes += job.intervals[name][-1].nbytes
            # Their number is not known in advance, and sorting them at the end takes three copies.
            require_memory(
                3 * job.counters.interval_bytes, "Record dwell intervals for fewer steps or replicas."
            )
