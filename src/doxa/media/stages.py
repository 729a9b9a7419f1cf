"""Running a society that changes: one job for each stage, with the exact state carried between them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from doxa.core.memory import require_memory
from doxa.kernels.belief.arrays import RESUMED
from doxa.kernels.belief.buffers import BUFFERS
from doxa.kernels.belief.job import Job
from doxa.kernels.belief.transitions import Transition, carry_state, compute_beliefs, draw_priors
from doxa.media.history import RewiringLog, iterate_periods
from doxa.media.jobs import INITIAL_STATES, build_job_fields, has_equal_priors, has_equal_rows
from doxa.media.partisan_outputs import count_confident_steps, write_partisan_histories
from doxa.media.recording import Recording
from doxa.media.rewiring import ReplicaState, Rewiring
from doxa.media.schedule import Schedule, Stage
from doxa.media.sources import SignalProvider, Source
from doxa.network.differences import Arcs

_FINAL_BUFFERS = ("belief", "extremes")
_LOG_ENTRY_BYTES, _LOGGED_ARC_BYTES = 400, 64  # with the copy in the result


@dataclass
class Planner:
    """The engine's `StagePlanner` for a schedule and a rewiring rule."""

    schedule: Schedule
    source: Source
    build_provider: Callable[[Stage], SignalProvider]
    recording: Recording
    device: str
    rewiring: Rewiring | None = None
    logs: dict[int, RewiringLog] = field(default_factory=lambda: defaultdict(RewiringLog))  # by replica ID
    saved_stage_count: int = 1  # the scheduled stages that the saved state has entered
    log_bytes: int = 0

    @property
    def separates_replicas(self) -> bool:
        return self.rewiring is not None

    def iterate_stages(self, job: Job, mask: np.ndarray, is_wide: bool) -> Iterator[Job]:
        """Yield the stages from `job.first` on, each after carrying into it the replicas in `mask`."""
        indices, stage_count, previous = np.flatnonzero(mask), 0, None
        current: Job | None = job
        origin, has_ties = 0, has_equal_priors(self.schedule.initial.society)
        provider = None
        for stage, last in self._iterate_periods(job, is_wide):
            stage_count += not stage.is_rewiring
            if stage.is_rewiring:
                is_saved = stage.step < job.first
            else:
                is_saved = stage_count <= (self.saved_stage_count if job.first else 1)
            if previous is not None and stage.is_changed:
                current, origin = None, stage.step
                provider = provider if stage.is_rewiring else None
                transition, has_new_ties = self._build_transition(
                    previous, stage, job, indices[: len(indices) * (not is_saved)]
                )
                has_ties |= has_new_ties
                if not is_saved:
                    carry_state(job.outputs, indices, transition, is_wide, job.options.exact_logs)
            if not (is_saved or stage.is_rewiring):
                _restart_observables(job.outputs, indices, stage.step)
            first, is_first, previous = max(stage.step, job.first), previous is None and not job.first, stage
            if last > first or last == job.last or is_first:
                provider = provider or self.build_provider(stage)
                if current is None:
                    current = replace(
                        job, **build_job_fields(stage, provider, self.recording, self.device, has_ties)
                    )
                    current.options = current.options._replace(initial_state=RESUMED)
                outputs = {
                    name: array
                    for name, array in job.outputs.items()
                    if last == job.last or name not in _FINAL_BUFFERS
                }
                yield replace(current, first=first, last=last, origin=origin, outputs=outputs)
                self._write_partisans(job.outputs, indices, stage, provider, range(first, last))
            if not (is_wide or len(indices := indices[~job.outputs["out_of_range"][indices]])):
                return

    def _iterate_periods(self, job: Job, is_wide: bool) -> Iterator[tuple[Stage, int]]:
        log = self.logs[job.replica_ids.start] if self.separates_replicas else None
        every = self.rewiring.every if self.rewiring else None
        return iterate_periods(self.schedule, job.last, log, every, partial(self._rewire, job, is_wide))

    def _rewire(self, job: Job, is_wide: bool, stage: Stage) -> Arcs:
        assert self.rewiring is not None
        society, agents = stage.society, stage.agents
        belief = np.empty((len(agents), len(society.grid)))
        belief[society.is_partisan] = society.partisan_beliefs
        belief[~society.is_partisan] = compute_beliefs(job.outputs, 0, agents[~society.is_partisan], is_wide)
        state = ReplicaState(society, belief, stage.step, job.replica_ids.start, job.seed)
        if not len((difference := self.rewiring._compute_difference(state)).key):
            return difference
        self.log_bytes += _LOG_ENTRY_BYTES + _LOGGED_ARC_BYTES * len(difference.key)
        require_memory(self.log_bytes, "The result holds every rewired edge. Use fewer steps or replicas.")
        return Arcs.from_ids(agents[difference.source], agents[difference.target], difference.weight)

    def _build_transition(
        self, old: Stage, new: Stage, job: Job, indices: np.ndarray
    ) -> tuple[Transition, bool]:
        """Also return whether two agents become persuadable with the same belief."""
        society, roster_size = new.society, len(self.schedule.labels)
        before = old.agents[~old.society.is_partisan]
        signs = old.society.network.signed, society.network.signed
        if new.is_rewiring:
            none, rows = before[:0], np.zeros((1, 0, len(society.grid)))
            return Transition(before, before, none, none, none, rows, society.partisan_beliefs, *signs), False
        old_index = np.full(roster_size, -1)
        old_index[old.agents] = np.arange(len(old.agents))
        is_joiner = old_index[new.agents] < 0
        was_partisan = old.society.is_partisan[old_index[new.agents]] & ~is_joiner
        is_entrant = ~society.is_partisan & (is_joiner | was_partisan)
        entrants, is_freed = new.agents[is_entrant], was_partisan[is_entrant]
        is_random = not isinstance(society.priors, np.ndarray) and not is_freed.all()
        rows = np.zeros((max(len(indices), 1) if is_random else 1, len(entrants), len(society.grid)))
        if is_random and len(indices):
            kind, replica_ids = INITIAL_STATES[society.prior_kind], job.replica_ids.start + indices
            draw_priors(kind, job.seed, replica_ids, entrants, society.grid, rows)
            rows /= rows.sum(axis=2, keepdims=True)
        elif isinstance(society.priors, np.ndarray):
            rows[0] = society.priors[is_entrant]
        partisan_index = np.cumsum(old.society.is_partisan)[old_index[entrants[is_freed]]] - 1
        rows[:, is_freed] = old.society.partisan_beliefs[partisan_index]
        kept = new.agents[~society.is_partisan & ~is_entrant]
        retired = new.agents[society.is_partisan & ~is_joiner & ~was_partisan]
        transition = Transition(
            before, kept, retired, new.agents[is_joiner], entrants, rows, society.partisan_beliefs, *signs
        )
        return transition, has_equal_rows(rows[0], is_freed | (not is_random))

    def _write_partisans(
        self,
        outputs: dict[str, np.ndarray],
        indices: np.ndarray,
        stage: Stage,
        provider: SignalProvider,
        steps: range,
    ) -> None:
        times = range(steps.start + (steps.start > 0), steps.stop + 1)
        write_partisan_histories(outputs, indices, stage, self.recording, times)
        if "confident_steps" in outputs:
            counts = count_confident_steps(stage.society, self.source, provider.audience, steps)
            outputs["confident_steps"][indices[:, None], stage.agents[stage.society.is_partisan]] += counts


def _restart_observables(outputs: dict[str, np.ndarray], indices: np.ndarray, step: int) -> None:
    """Recovery counts from the latest change. A society that is replaced at step 0 leaves no record."""
    for name, array in outputs.items():
        if name == "recovery_step" or (not step and BUFFERS[name].bundle != "final"):
            array[indices] = BUFFERS[name].fill_value
