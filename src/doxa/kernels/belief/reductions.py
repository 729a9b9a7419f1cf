"""Exact reductions of the state among allies. Each is verified on the replica's own state, never assumed.

- Merged bins: under a shared signal, the bins that no partisan holds become proportional across agents,
  x_ik = u_i c_k. They then need one column, u.
- Merged agents: if the partisans pull all agents equally, their beliefs converge. They then need one row.
- One column: of two states, the second is one minus the first, for as long as it is not tiny.

Merging is tested at fixed steps after a society takes over, so a replica depends only on the seed and index.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from doxa.kernels.belief.arrays import RESUMED, ModelArrays, RecordingSpec
from doxa.kernels.belief.job import Job, Segment
from doxa.kernels.belief.summation import Sums, drop_source_rows, evaluate_graph, stack_levels

# The values of the buffer "reduction".
UNREDUCED, TWO_COLUMNS, MERGED_BINS, MERGED_AGENTS = range(4)
FIRST_TEST_STEP = 256
_MAX_MERGED_COLUMNS = 4
_TOLERANCE = 1e-12
_CHUNK_CELLS = 2**17


def get_next_test_step(step: int) -> int:
    """Return the first test step after `step`, from 256, 384, 512, 768, 1024, 1536 and so on."""
    if step < FIRST_TEST_STEP:
        return FIRST_TEST_STEP
    interval = 1 << step.bit_length() - 2
    return (step // interval + 1) * interval


class Reducer:
    """Finds the reduction that a job allows, tests its replicas, and builds their segments."""

    def __init__(self, job: Job) -> None:
        self.job, self.model = job, job.model
        self.is_applicable = (
            not job.options.signed and job.model.hostility is None and len(job.model.agent) > 1
        )

    @cached_property
    def _common_pulls(self) -> np.ndarray | None:
        """The weight of each partisan belief in an agent's mix, if that is the same for all agents."""
        model, pulls = self.model, []
        agent_count, row_count = model.graph.levels[:2]
        for row in range(agent_count, row_count):
            pull = model.gain * evaluate_graph(model.graph, row)
            if np.ptp(pull) > 2.0**-50 * pull[0]:
                return None
            pulls.append(pull[0])
        return np.array(pulls)

    @cached_property
    def _partisan_bins(self) -> np.ndarray:
        return np.flatnonzero(self.model.partisan_beliefs.any(axis=0))

    @cached_property
    def merging(self) -> int:
        """MERGED_AGENTS or MERGED_BINS if replicas may reach that state, and otherwise UNREDUCED."""
        if not self.is_applicable or self.job.group_count > 1:
            return UNREDUCED
        if self._common_pulls is not None:
            return MERGED_AGENTS
        column_count = len(self._partisan_bins) + 1
        is_smaller = column_count <= _MAX_MERGED_COLUMNS and column_count < len(self.model.grid)
        return MERGED_BINS if is_smaller else UNREDUCED

    @property
    def uses_one_column(self) -> bool:
        """Only from priors: a state that is carried over from another society may have a tiny complement."""
        is_eligible = len(self.model.grid) == 2 and self.job.options.initial_state != RESUMED
        return self.is_applicable and is_eligible and self.job.last > 0 and not self.merging

    @property
    def may_merge(self) -> bool:
        return self.job.last - self.job.origin > FIRST_TEST_STEP and self.merging != UNREDUCED

    def list_state_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the buffers that a reduced state needs, beside the mantissas and exponents."""
        shapes: dict[str, tuple[int, ...]] = {}
        has_stages = self.job.planner is not None  # any of which may need them
        if has_stages or self.may_merge or self.uses_one_column:
            shapes["reduction"] = ()
        if has_stages or (self.may_merge and self.merging == MERGED_BINS):
            shapes |= {"merged_mantissa": (self.job.agent_count,), "merged_factor": (len(self.model.grid),)}
        return shapes

    def build_segment(self, job: Job, reduction: int, indices: np.ndarray, first: int, last: int) -> Segment:
        """Return the segment of the replicas at `indices`, which all have this `reduction`."""
        segment = Segment(job, indices, first, last, job.model, job.recording)
        if reduction == MERGED_BINS:
            return replace(segment, model=job.model._replace(column_bins=self._partisan_bins), is_merged=True)
        if reduction == MERGED_AGENTS:
            return replace(segment, model=self._single_row_model, recording=self._single_row_recording)
        if reduction == UNREDUCED and self.uses_one_column:
            return replace(segment, model=self._one_column_model)
        return segment

    @cached_property
    def _one_column_model(self) -> ModelArrays:
        model = self.model
        # The partisans' pull keeps belief in their own bin from becoming tiny, so the other bin is stored.
        stored_bin = model.partisan_beliefs.sum(axis=0).argmin(keepdims=True)
        is_zero = np.zeros(model.graph.levels[-1], bool)
        is_zero[slice(*model.graph.levels[:2])] = model.partisan_beliefs[:, stored_bin[0]] == 0
        graph = drop_source_rows(model.graph, is_zero) if is_zero.any() else model.graph
        return model._replace(graph=graph, column_bins=stored_bin)

    @cached_property
    def _single_row_model(self) -> ModelArrays:
        pulls, model = self._common_pulls, self.model
        assert pulls is not None
        graph = stack_levels(Sums(np.array([len(pulls)]), 1 + np.arange(len(pulls)), pulls), len(pulls), [])
        return model._replace(
            graph=graph,
            self_weight=np.array([1 - pulls.sum()]),
            gain=np.ones(1),
            members_per_row=np.array([len(model.agent)]),
        )

    @cached_property
    def _single_row_recording(self) -> RecordingSpec | None:
        if (recording := self.job.recording) is None:
            return None
        count = len(recording.group_size)
        sums = Sums(np.ones(count, int), np.zeros(count, int), 1.0 * recording.group_size)
        return recording._replace(
            followed=np.minimum(recording.followed, 0),
            group_sums=stack_levels(Sums(np.zeros(1, int), np.zeros(0, int), np.zeros(0)), 0, [sums]),
            group_row=1 + np.arange(count),
        )

    def merge_replicas(self, outputs: dict[str, np.ndarray], indices: np.ndarray) -> None:
        """Switch those replicas at `indices` whose stored state passes the test to the merged state."""
        agents = self.model.agent
        # The least connected agents converge last, so a few of them reject most states cheaply.
        for sample in (np.append(agents[:1], agents[-7:]), agents):
            chunk_size = max(1, _CHUNK_CELLS // len(sample) // len(self.model.grid))
            chunks = [indices[start : start + chunk_size] for start in range(0, len(indices), chunk_size)]
            if chunks:
                indices = np.concatenate(
                    [self._test_chunk(outputs, chunk, sample, sample is agents) for chunk in chunks]
                )
        outputs["reduction"][indices] = self.merging

    def _test_chunk(
        self, outputs: dict[str, np.ndarray], indices: np.ndarray, agents: np.ndarray, is_decisive: bool
    ) -> np.ndarray:
        """Return the replicas that pass. If the test `is_decisive`, also write their merged state."""
        cells = outputs["mantissa"][indices[:, None], agents]
        if self.merging == MERGED_AGENTS:
            return indices[(abs(cells - cells[:, :1]) <= _TOLERANCE * cells).all(axis=(1, 2))]
        cells[..., self._partisan_bins] = 0
        exponent = outputs["exponent"][indices]
        fraction, power = np.frexp(cells[:, 0])
        magnitude = np.where(fraction > 0, exponent + power, -np.inf)
        top = magnitude.argmax(axis=1)[:, None]
        column_exponent = np.take_along_axis(exponent, top, 1)
        with np.errstate(all="ignore"):  # an empty or marked reference row gives NaN, which fails the test
            scale = np.where(fraction > 0, np.exp2(exponent - column_exponent), 0)
            column = np.einsum("rak,rk->ra", cells, scale)
            deviation = (column / column[:, :1])[..., None] * cells[:, :1] - cells
            has_passed = (abs(deviation) <= _TOLERANCE * cells).all(axis=(1, 2))
            relative_exponent = np.where(fraction > 0, magnitude - np.take_along_axis(magnitude, top, 1), 0)
        passed = indices[has_passed]
        if is_decisive:
            outputs["merged_mantissa"][passed[:, None], agents] = column[has_passed]
            outputs["merged_factor"][passed] = 2 * fraction[has_passed]
            merged_exponent = column_exponent + relative_exponent
            merged_exponent[:, self._partisan_bins] = exponent[:, self._partisan_bins]
            outputs["exponent"][passed] = merged_exponent[has_passed]
        return passed
