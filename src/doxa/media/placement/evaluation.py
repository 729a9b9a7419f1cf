"""Measuring the partisans' effect on a society: exactly among allies, and otherwise by simulation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from doxa.core.intervals import Estimate, estimate_mean
from doxa.core.random import Stream, create_generator
from doxa.media.simulation import simulate
from doxa.media.society import Society
from doxa.media.sources import Source
from doxa.media.stability.allies import analyze_allies
from doxa.media.stability.components import Components

CAPTURE_BELIEF = 0.95
SEARCH_SAMPLE, SELECTION_SAMPLE, REPORT_SAMPLE = range(3)  # independent sets of draws
_SNAPSHOT_COUNT, _SNAPSHOT_CELLS = 16, 1e7
# The fewest and most replicas of an evaluation, and the cell updates that it should cost.
_SEARCH_SIZE, _REPORT_SIZE = (4, 16, 1e9), (8, 64, 1e10)


class Outcome(NamedTuple):
    """The state of the persuadable agents. Simulated values are means over the second half of the runs."""

    captured: np.ndarray  # per agent: the fraction of the time that it is captured; 0 for a partisan
    persuadable_count: int
    growth_rate: np.ndarray | None = None  # exact only, per agent: negative if it is captured
    harm: Estimate | None = None  # simulated only: the mean belief in the false bias
    captured_interval: Estimate | None = None
    turbulence: Estimate | None = None  # the standard deviation of an agent's mean belief in time
    error: Estimate | None = None  # its distance from the evaluator's `truth`

    @property
    def captured_count(self) -> float:
        return float(self.captured.sum())

    @property
    def captured_share(self) -> float:
        return self.captured_count / max(self.persuadable_count, 1)


@dataclass(frozen=True)
class ExactEvaluator:
    """Evaluates allies by the instability condition. `bins` are the indices of the false biases."""

    bins: np.ndarray
    divergences: np.ndarray

    def evaluate(self, society: Society) -> Outcome:
        growth_rate = np.ones(len(society.network))
        if (persuadable := ~society.is_partisan).any():
            components = Components.from_society(society)
            results = analyze_allies(society, components, self.divergences, need_lambda_p=False)
            assert results.contests is not None
            is_contested = np.isin(results.contests.bias, society.grid[self.bins])
            rates = np.where(is_contested, np.clip(results.growth_rate, -1, 1), 1)
            growth_rate[persuadable] = rates[components.of_agent[persuadable]]
        return Outcome(1.0 * (growth_rate < 0), int(persuadable.sum()), growth_rate)

    def estimate_work(self, society: Society) -> float:
        edge_count = society.network.adjacency.nnz + len(society.network)
        return 1.5e6 + 150 * edge_count if society.network.directed else 4e5 + 30 * edge_count

    def resample(self, society: Society, sample: int) -> "ExactEvaluator":
        return self


@dataclass(frozen=True)
class SimulatedEvaluator:
    """Evaluates every society on the same tosses and priors, so that differences have little noise."""

    bins: np.ndarray
    source: Source
    steps: int
    seed: int
    replicas: int = 1
    sample_seed: int = 0
    truth: float = 0.0

    def evaluate(self, society: Society) -> Outcome:
        captured, persuadable = np.zeros(len(society.network)), ~society.is_partisan
        if not persuadable.any():
            return Outcome(captured, 0)
        cell_count = len(captured) * len(society.grid)
        snapshot_count = int(np.clip(10 * _SNAPSHOT_CELLS / cell_count, 2, _SNAPSHOT_COUNT))
        times = np.unique(np.linspace(self.steps, self.steps // 2, snapshot_count).astype(int))
        chunk_size = 1 + int(_SNAPSHOT_CELLS / cell_count / len(times))
        chunk_size += -chunk_size % _get_batch_size(society)
        samples = []
        for first in range(0, self.replicas, chunk_size):
            run = simulate(
                society, self.source, self.steps, replicas=min(chunk_size, self.replicas - first),
                first_replica=first, seed=self.sample_seed, record="snapshots", times=times,
                keep_beliefs=False,
            )  # fmt: skip
            belief = run["snapshot"].values[..., self.bins].max(axis=-1)[..., persuadable]
            is_captured = belief >= CAPTURE_BELIEF
            captured[persuadable] += is_captured.mean(axis=1).sum(axis=0)
            means = np.einsum("rtak,k->rta", run["snapshot"].values, society.grid)[..., persuadable]
            measures = belief, is_captured, means.std(axis=1, keepdims=True), abs(means - self.truth)
            samples.append([values.mean(axis=(1, 2)) for values in measures])
        estimates = (Estimate(*np.clip(estimate_mean(row), 0, 1).tolist()) for row in np.hstack(samples))
        return Outcome(captured / self.replicas, int(persuadable.sum()), None, *estimates)

    def estimate_work(self, society: Society) -> float:
        return 4e5 + self.replicas * self._count_cell_updates(society) / 60

    def resample(self, society: Society, sample: int) -> "SimulatedEvaluator":
        """Return an evaluator on independent draws: few for the search, and more for any other `sample`."""
        fewest, most, budget = _SEARCH_SIZE if sample == SEARCH_SAMPLE else _REPORT_SIZE
        replicas = int(np.clip(budget / self._count_cell_updates(society), fewest, most))
        replicas += -replicas % _get_batch_size(society)
        sample_seed = int(create_generator(self.seed, Stream.PLACEMENT_SAMPLES, sample).integers(2**62))
        return replace(self, replicas=replicas, sample_seed=sample_seed)

    def _count_cell_updates(self, society: Society) -> float:
        network = society.network
        link_count = len(network) if network.complete_sign else network.adjacency.nnz
        return self.steps * (link_count + 3 * len(network)) * len(society.grid)


def _get_batch_size(society: Society) -> int:
    """With few bins the engine runs up to 16 replicas at once, at the cost of a few."""
    return 16 if len(society.grid) <= 4 else 2


Evaluator = ExactEvaluator | SimulatedEvaluator
