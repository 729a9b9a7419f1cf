"""The outcome where no formula applies: find a stationary state by a run, and measure growth about it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from doxa.core.errors import InputError
from doxa.core.progress import Progress, scale_progress
from doxa.core.random import Stream, create_generator
from doxa.media.outlets import Coin
from doxa.media.signals import Signal
from doxa.media.simulation import simulate
from doxa.media.society import Society
from doxa.media.stability.allies import DIVERGENCE_TOLERANCE, assign_belief_ids, find_supported_bins
from doxa.media.stability.components import Components
from doxa.media.stability.perturbation import estimate_growth_rates, linearize_state
from doxa.media.stability.results import (
    FALSE_BIAS,
    FALSE_CONSENSUS,
    LEARNS_TRUTH,
    MIXED,
    NO_STATIONARY_STATE,
    TRUTH,
    TURBULENT,
    UNDECIDED,
    UNKNOWN,
    UNSETTLED,
    ComponentResults,
    Consensus,
)

_MOVEMENT_THRESHOLD = 0.01
_FIRST_STEPS, _MIN_LONG_STEPS, _MAX_LONG_STEPS = 4000, 20_000, 400_000
_LONG_RUN_CELL_UPDATES = 2e9  # a few tenths of a second
_MAX_LONG_RUN_CELLS = 1e6
_SNAPSHOT_CELLS, _MIN_SNAPSHOTS, _MAX_SNAPSHOTS = 1e7, 8, 2000


class StateTest(NamedTuple):
    """A state of certainty, with the stability of each component in it."""

    bins: np.ndarray  # per agent
    is_pulled: np.ndarray  # per agent: its neighbours draw it to another bin
    is_stationary: np.ndarray
    growth_rate: np.ndarray
    growth_error: np.ndarray

    @property
    def is_stable(self) -> np.ndarray:
        return self.is_stationary & (self.growth_rate + 2 * self.growth_error < 0)


class RunSummary(NamedTuple):
    """The second half of a run."""

    steps: int
    final_state: StateTest
    modes: np.ndarray  # (snapshot, agent): the most probable bin
    has_moved: np.ndarray  # per agent
    is_settled: np.ndarray  # per component: at rest in a stable state during the last eighth of the run


@dataclass(frozen=True)
class SignedAnalyzer:
    """Tests states of one society on signals from one seed."""

    society: Society
    components: Components
    source: Coin | Signal
    divergences: np.ndarray
    seed: int

    def analyze_state(self, state: Any, progress: Progress | None) -> ComponentResults:
        """Classify the state in which agents are certain of the biases in `state`."""
        components, test = self.components, self._test_state(self._parse_state(state), None, progress)
        is_unstable = components.propagate_max(test.growth_rate >= 0)
        is_transient = components.propagate_max(~test.is_stationary)
        is_unstable &= ~is_transient
        is_moving = test.is_pulled | is_unstable[components.of_agent]
        results = self._build_results(test, is_transient, np.zeros_like(is_transient), is_moving)
        results.regime[is_unstable] = TURBULENT
        return results

    def analyze_run(self, steps: int | None, progress: Progress | None) -> ComponentResults:
        """Classify the end of a run. Without `steps`, a short run that has not settled is repeated longer."""
        components, network, bin_count = self.components, self.society.network, len(self.society.grid)
        run = self._summarize_run(
            steps or _FIRST_STEPS, scale_progress(progress, 0, 0.2 if steps is None else 0.9)
        )
        if steps is None and not run.is_settled.all() and len(network) * bin_count <= _MAX_LONG_RUN_CELLS:
            step_cost = (network.adjacency.nnz + 3 * len(network)) * max(bin_count, 8)
            steps = int(
                round(np.clip(_LONG_RUN_CELL_UPDATES / step_cost, _MIN_LONG_STEPS, _MAX_LONG_STEPS), -3)
            )
            run = self._summarize_run(steps, scale_progress(progress, 0.2, 0.9))
        is_unsettled = components.reduce_max(run.has_moved) & ~run.is_settled
        # The test of a final state assumes fixed sources, so it is void downstream of moving agents.
        is_undecided = ~(run.is_settled | components.propagate_max(is_unsettled))
        consensus = None
        if is_unsettled.any():
            consensus, is_borderline = self._test_consensus(
                run, is_unsettled, scale_progress(progress, 0.9, 1)
            )
            is_undecided, is_unsettled = is_undecided | is_borderline, is_unsettled & ~is_borderline
        is_moving = run.has_moved & (is_unsettled | is_undecided)[components.of_agent]
        results = self._build_results(run.final_state, is_unsettled, is_undecided, is_moving)
        results.growth_rate[~(run.is_settled | is_undecided & run.final_state.is_stationary)] = np.nan
        return results._replace(run_steps=run.steps, consensus=consensus)

    def _summarize_run(self, steps: int, progress: Progress | None) -> RunSummary:
        society = self.society
        count = np.clip(
            _SNAPSHOT_CELLS / len(society.network) / len(society.grid), _MIN_SNAPSHOTS, _MAX_SNAPSHOTS
        )
        times = np.linspace(steps // 2, steps, min(int(count), _MIN_SNAPSHOTS + steps // 200)).astype(int)
        run = simulate(
            society, self.source, steps, seed=self.seed, record="snapshots", times=times,
            progress=scale_progress(progress, 0, 0.8),
        ).isel(replica=0)  # fmt: skip
        snapshots, mantissa = run["snapshot"].values, abs(run["state_mantissa"].values)
        modes = snapshots.argmax(axis=2)
        with np.errstate(
            divide="ignore"
        ):  # the saved state also holds beliefs that are too small for a float
            log_belief = np.log(mantissa) + np.log(2) * run["state_exponent"].values
            if run["state_wide"]:
                log_belief = np.log(np.maximum(snapshots[-1], 1e-300) * (mantissa > 0))
        test = self._test_state(modes[-1], log_belief, scale_progress(progress, 0.8, 1))
        has_moved, has_moved_late = (
            np.ptp(window, axis=0).max(axis=1) > _MOVEMENT_THRESHOLD
            for window in (snapshots, snapshots[len(snapshots) * 3 // 4 :])
        )
        return RunSummary(
            steps, test, modes, has_moved, test.is_stable & ~self.components.reduce_max(has_moved_late)
        )

    def _test_consensus(
        self, run: RunSummary, is_unsettled: np.ndarray, progress: Progress | None
    ) -> tuple[Consensus | None, np.ndarray]:
        """Test the state in which the unsettled components agree with the partisans, or else on the truth.

        Returns that state if it is stationary, and the components that visited it and may yet stay there.
        """
        society, components = self.society, self.components
        ids = np.unique(assign_belief_ids(society.partisan_beliefs))
        target = ids[0] if len(ids) else self.divergences.argmin()
        if len(ids) <= 1 and target < len(society.grid):
            bins = np.where(is_unsettled[components.of_agent], target, run.final_state.bins)
            test = self._test_state(bins, None, progress, is_unsettled)
            if test.is_stationary[is_unsettled].all():
                index = np.flatnonzero(is_unsettled)[test.growth_rate[is_unsettled].argmax()]
                consensus = Consensus(society.grid[target], test.growth_rate[index], test.growth_error[index])
                has_visited = ~components.reduce_max(target != run.modes.T).all(axis=1)
                may_grow = components.propagate_max(
                    is_unsettled & (test.growth_rate >= 2 * test.growth_error)
                )
                return consensus, is_unsettled & has_visited & ~may_grow
        return None, np.zeros_like(is_unsettled)

    def _test_state(
        self, bins: np.ndarray, log_belief: np.ndarray | None, progress: Progress | None, selected: Any = True
    ) -> StateTest:
        """The perturbation follows `log_belief`, or else starts in every supported bin."""
        society, components = self.society, self.components
        state = linearize_state(society, components, bins)
        is_stationary = ~components.reduce_max(~state.is_stationary)
        if log_belief is None:
            log_belief = np.where(find_supported_bins(society, components)[components.of_agent], 0.0, -np.inf)
        log_belief = np.where((is_stationary & selected)[components.of_agent, None], log_belief, -np.inf)
        rng = create_generator(self.seed, Stream.PERTURBATION)
        rate, error = estimate_growth_rates(
            society, components, state, log_belief, self.source, self.divergences, rng, progress
        )
        return StateTest(bins, ~state.is_stationary, is_stationary, rate, error)

    def _build_results(
        self, test: StateTest, is_unsettled: np.ndarray, is_undecided: np.ndarray, is_moving: np.ndarray
    ) -> ComponentResults:
        components = self.components
        is_true_bin = self.divergences <= self.divergences.min() + DIVERGENCE_TOLERANCE
        highest_bin = components.reduce_max(test.bins)
        regime = np.where(is_true_bin[highest_bin], TRUTH, FALSE_CONSENSUS)
        regime[-components.reduce_max(-test.bins) != highest_bin] = MIXED
        regime[is_unsettled], regime[is_undecided] = NO_STATIONARY_STATE, UNDECIDED
        outcome = np.where(is_true_bin[test.bins], LEARNS_TRUTH, FALSE_BIAS)
        outcome[is_moving] = UNSETTLED
        is_at_rest = ~components.reduce_max(is_moving)[components.of_agent]
        outcome[is_undecided[components.of_agent] & (is_moving | is_at_rest)] = UNKNOWN
        rate, error = np.where(is_unsettled, np.nan, [test.growth_rate, test.growth_error])
        return ComponentResults(
            regime,
            np.full(len(components), np.nan),
            rate,
            components.find_reaching_partisans(),
            components.of_agent,
            growth_error=error,
            agent_bias=np.where(outcome <= FALSE_BIAS, self.society.grid[test.bins], np.nan),
            agent_outcome=outcome,
        )

    def _parse_state(self, state: Any) -> np.ndarray:
        society = self.society
        biases = society.network.per_agent(state, "state", np.nan)
        if biases.ndim != 1 or biases.dtype.kind not in "fiu":
            raise InputError(
                "state must be the bias that agents are certain of: one number, or one per agent."
            )
        bins = abs(np.nan_to_num(biases)[:, None] - society.grid).argmin(axis=1)
        off_grid = np.flatnonzero(~society.is_partisan & ~(abs(society.grid[bins] - biases) < 1e-9))
        if off_grid.size:
            agent, bias = society.network.labels[off_grid[0]], biases[off_grid[0]]
            raise InputError(
                f"state must give every persuadable agent a bias on the grid, but agent {agent} has "
                f"{'none' if np.isnan(bias) else bias}."
            )
        return bins
