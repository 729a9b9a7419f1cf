"""The sizes of a tile's working memory, and its allocation on either device."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from doxa.kernels.belief.arrays import MergedBins, Workspace
from doxa.kernels.belief.job import Segment
from doxa.kernels.simd import VECTOR, Rows

_LIKELIHOOD_BYTES = 8192  # of the rows that are prepared ahead, which share the cache with the beliefs


class WorkspaceSizes(NamedTuple):
    """The number of rows in the first parts of `Workspace` and in a buffer of y, then the other lengths."""

    state: int
    scaling: int
    likelihood: int
    belief: int
    scratch: int
    partial: int
    observed: int
    quiet: int
    merged_slots: int  # 0 without merged bins

    @classmethod
    def from_segment(cls, segment: Segment, thread_count: int, max_steps_ahead: int) -> Self:
        job, recording = segment.job, segment.recording
        agent_count, state, observed = segment.model.graph.levels[[0, 1, -1]].tolist()
        belief = 0 if recording is None else int(recording.group_sums.levels[-1])
        scratch = belief * ("votes" in job.shapes or "disagreement" in job.shapes)
        quiet = agent_count * (job.options.anchored or "agent_tally" in job.shapes)
        rows_per_step = job.group_count * (2 if segment.column_count == 1 else 1)
        step_bytes = rows_per_step * segment.dtype.itemsize
        step_bytes += segment.is_merged * len(job.model.grid) * segment.lane_count
        ahead = min(max_steps_ahead, max(1, _LIKELIHOOD_BYTES // step_bytes))
        merged_slots = (ahead + 1) * segment.is_merged
        return cls(
            state, 4, ahead * rows_per_step, belief, scratch, thread_count, observed, quiet, merged_slots
        )

    def count_bytes(self, segment: Segment) -> int:
        row_count = sum(self[:6]) + (5 if segment.is_wide else 2) * self.observed
        merged_bytes = 8 * len(segment.model.grid) * segment.lane_count * (self.merged_slots + 14)
        return row_count * segment.dtype.itemsize + 8 * self.quiet + merged_bytes * segment.is_merged

    def allocate(
        self, segment: Segment, allocate_rows: Callable[[int], Rows], allocate_array: Callable[..., Any]
    ) -> Workspace:
        """Return a workspace from `allocate_rows(count)` and `allocate_array(shape, dtype)`."""
        lanes, bins, merged = segment.lane_count, len(segment.model.grid), None
        if self.merged_slots:
            padded_bins = bins + -bins % VECTOR
            merged = MergedBins(
                allocate_array((self.merged_slots, lanes, padded_bins), np.float64),
                allocate_array((self.merged_slots, lanes), np.float64),
                allocate_array((lanes, padded_bins), np.float64),
                allocate_array((lanes, padded_bins), np.float64),
                allocate_array((bins,), np.int64),
                allocate_array((3, lanes, bins), np.float64),
                allocate_rows(2 * bins + 2),
                allocate_array((lanes,), np.int64),
            )
        arrays = [allocate_array(shape, np.int64) for shape in ((self.quiet,), (2, lanes), (lanes,))]
        return Workspace._make([*map(allocate_rows, self[:6]), *arrays, merged])
