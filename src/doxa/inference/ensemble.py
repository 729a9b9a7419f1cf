"""The Bayesian model's likelihood under a given source, with the priors integrated out by an ensemble."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from cachetools import LRUCache

from doxa.core.intervals import Estimate
from doxa.core.parallel import split_batches
from doxa.core.random import Stream, create_generator
from doxa.inference.gaussian import Gaussian, profile_noise
from doxa.inference.problem import RATE_BOUNDS, Batch, Problem
from doxa.inference.profiles import NOMINAL_THRESHOLD, Profile
from doxa.media.society import Society

_CACHE_BYTES = 2**28
_BOOTSTRAP_BATCH = 64
_MAX_BOOTSTRAP_DROP = 10  # in thresholds; a less likely point is never a simulated panel's maximum


class EnsembleLikelihood:
    """Runs the same `replica_count` priors at every learning rate, so that the likelihood is smooth.

    `bootstrap_count` simulated panels calibrate its intervals.
    """

    bounds, is_smooth = RATE_BOUNDS, True

    def __init__(self, problem: Problem, replica_count: int, bootstrap_count: int = 0) -> None:
        self.problem, self.replica_count, self.bootstrap_count = problem, replica_count, bootstrap_count
        self.trials = np.flatnonzero(problem.is_scored.any(axis=(1, 2))).tolist()
        self.observations = [problem.panel.opinions[trial][problem.is_scored[trial]] for trial in self.trials]
        self.draws = self._draw(replica_count, create_generator(problem.seed, Stream.FIT_PRIORS, 1))
        self._gaussians: LRUCache = LRUCache(
            _CACHE_BYTES, lambda blocks: min(sum(b.axes.nbytes for b in blocks), _CACHE_BYTES)
        )
        self._scores: dict[bytes, float] = {}
        self._bootstrap_panels: list[np.ndarray] = []

    def _draw(self, count: int, generator: np.random.Generator) -> list[tuple[np.ndarray | None, int]]:
        """Return each trial's priors and engine seed."""
        draw_priors = self.problem.draw_priors
        return [
            (draw_priors(trial, count, generator), int(generator.integers(2**62))) for trial in self.trials
        ]

    def simulate(
        self, societies: list[Society], count: int, draws: list[tuple[np.ndarray | None, int]]
    ) -> list[list[np.ndarray]]:
        """Return the (replica, observation) opinions for each society and trial."""
        problem, batches, masks = self.problem, [], []
        for trial, (priors, seed) in zip(self.trials, draws, strict=True):
            has_wave, source = problem.is_scored[trial].any(axis=1), problem.sources[trial]
            assert source is not None
            masks.append(problem.is_scored[trial, has_wave])
            times = problem.panel.times[has_wave]
            batches.append([Batch(society, source, times, count, priors, seed) for society in societies])
        outputs = iter(problem.run(batch for by_trial in zip(*batches, strict=True) for batch in by_trial))
        return [[next(outputs)["path"][:, mask] for mask in masks] for _ in societies]

    def build_gaussians(
        self, rates: np.ndarray, partisans: Mapping[Hashable, Any] | None = None
    ) -> list[Gaussian]:
        """Return the distribution of each trial's observations, by default under the problem's partisans."""
        key = rates.tobytes(), None if partisans is None else tuple(partisans)
        if key not in self._gaussians:
            [paths] = self.simulate(
                [self.problem.build_society(rates, partisans)], self.replica_count, self.draws
            )
            self._gaussians[key] = [Gaussian(block, self.problem.noise) for block in paths]
        return self._gaussians[key]

    def evaluate(self, values: np.ndarray) -> float:
        if (key := values.tobytes()) not in self._scores:
            self._scores[key] = float(profile_noise(self.build_gaussians(values), self.observations)[0])
        return self._scores[key]

    def score(self, rates: np.ndarray) -> tuple[float, float]:
        """Return the log-likelihood and the estimated noise."""
        return self.evaluate(rates), float(profile_noise(self.build_gaussians(rates), self.observations)[1])

    def _simulate_panels(self, rates: np.ndarray) -> list[np.ndarray]:
        """Return each trial's (panel, observation) opinions at the fitted `rates`, from new priors."""
        if not self._bootstrap_panels:
            generator = create_generator(self.problem.seed, Stream.FIT_BOOTSTRAP)
            society, noise = self.problem.build_society(rates), self.score(rates)[1]
            counts = [
                batch.stop - batch.start for batch in split_batches(self.bootstrap_count, _BOOTSTRAP_BATCH)
            ]
            parts = [self.simulate([society], count, self._draw(count, generator))[0] for count in counts]
            blocks = [np.concatenate(by_trial) for by_trial in zip(*parts, strict=True)]
            self._bootstrap_panels = [generator.normal(block, noise) for block in blocks]
        return self._bootstrap_panels

    def calibrate(self, optimum: np.ndarray, profile: Profile) -> float:
        """Return the 95th percentile of the likelihood ratio in panels that are simulated at `optimum`."""
        if not self.bootstrap_count:
            return NOMINAL_THRESHOLD
        panels, limit = self._simulate_panels(optimum), _MAX_BOOTSTRAP_DROP * profile.threshold
        points = [profile.get_point(value) for value in profile.scores if profile.compute_drop(value) < limit]
        scores = np.array(
            [profile_noise(self.build_gaussians(point), panels)[0] for point in [optimum, *points]]
        )
        return float(np.quantile(scores.max(axis=0) - scores[0], 0.95))

    def estimate_noise(self, rates: np.ndarray) -> Estimate | None:
        """Return the noise, corrected for its bias in the bootstrap, or None without a bootstrap."""
        if not self.bootstrap_count:
            return None
        simulated = profile_noise(self.build_gaussians(rates), self._simulate_panels(rates))[1]
        return Estimate(*(self.score(rates)[1] ** 2 / np.quantile(simulated, [0.5, 0.975, 0.025])).tolist())

    def reconstruct(self, rates: np.ndarray, partisans: Mapping[Hashable, Any] | None = None) -> np.ndarray:
        """Return the expected opinions given the whole panel, in its shape."""
        gaussians, fitted = (
            self.build_gaussians(rates, partisans),
            np.full(self.problem.is_scored.shape, np.nan),
        )
        inflation = float(profile_noise(gaussians, self.observations)[2])
        for trial, gaussian, observations in zip(self.trials, gaussians, self.observations, strict=True):
            fitted[trial][self.problem.is_scored[trial]] = gaussian.smooth(observations, inflation)
        return fitted

    def predict(self, rates: np.ndarray) -> np.ndarray:
        """Return the expected opinions given the earlier waves, in the shape of the panel."""
        gaussians, predictions = self.build_gaussians(rates), np.full(self.problem.is_scored.shape, np.nan)
        for trial, gaussian, observations in zip(self.trials, gaussians, self.observations, strict=True):
            mask = self.problem.is_scored[trial]
            predictions[trial][mask] = gaussian.predict(observations, np.nonzero(mask)[0])
        return predictions
