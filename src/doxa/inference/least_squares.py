"""Fit a classic model by least squares on its one-step predictions."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import optimize, special

from doxa.core.intervals import Bounds, estimate_mean
from doxa.core.parallel import choose_batch_size, split_batches
from doxa.core.random import Stream, create_generator
from doxa.inference.classic import IMPUTATIONS, ClassicPredictor
from doxa.inference.profiles import NOMINAL_THRESHOLD, Profile, maximize

_BOOTSTRAP_COUNT = 40
_RESOLUTION = 1e-4  # the smallest RMSE that counts, relative to the range of the opinions


@dataclass
class ClassicLikelihood(ClassicPredictor):
    """A Gaussian quasi-likelihood of the errors in `is_scored`, a (trial, wave, observed agent) mask."""

    is_scored: np.ndarray = field(kw_only=True)
    _scores: dict[bytes, float] = field(default_factory=dict, init=False)
    _thresholds: dict[int, float] = field(default_factory=dict, init=False)

    @property
    def grid_sizes(self) -> list[int]:
        return [9] if self.is_smooth else [33, 9, 9]

    @cached_property
    def _opinion_range(self) -> float:
        opinions = np.append(self.panel.opinions, self.zealots)
        return float(np.nanmax(opinions) - np.nanmin(opinions)) or 1.0

    @property
    def bounds(self) -> Bounds:
        return 0.0, 1.0 if self.is_smooth else self._opinion_range

    def compute_squared_errors(self, values: np.ndarray) -> np.ndarray:
        errors = (self.predict(values) - self.panel.opinions)[self.is_scored]
        return errors**2 + (_RESOLUTION * self._opinion_range) ** 2

    def evaluate(self, values: np.ndarray) -> float:
        if (key := values.tobytes()) not in self._scores:
            errors = self.compute_squared_errors(values)
            self._scores[key] = -0.5 * len(errors) * np.log(errors.mean())
        return self._scores[key]

    def calibrate(self, optimum: np.ndarray, profile: Profile) -> float:
        """Return the sandwich threshold, or the bootstrap's if that is higher and may be needed."""
        threshold = self._compute_sandwich_threshold(optimum, profile)
        # An unobserved agent correlates its neighbours' errors, and noise biases a discontinuous model.
        has_hidden_agents = np.isnan(np.delete(self.zealots, self.panel.agents)).any()
        if self.is_absent or not (has_hidden_agents or self._initial_states.shape[1] > 1):
            return threshold
        if profile.index not in self._thresholds:
            self._thresholds[profile.index] = self._compute_bootstrap_threshold(optimum, profile)
        return max(threshold, self._thresholds[profile.index])

    def _compute_sandwich_threshold(self, optimum: np.ndarray, profile: Profile) -> float:
        """Scale the threshold by the variance of the drop between clusters, a sandwich by secants."""
        clusters, errors = self.panel.index_clusters(self.is_scored), self.compute_squared_errors(optimum)
        if (cluster_count := clusters.max() + 1) < 2:
            return np.inf
        ratios = []
        for end in profile.estimate()[1:]:
            increases = np.bincount(clusters, self.compute_squared_errors(profile.get_point(end)) - errors)
            if (drop := profile.compute_drop(end)) > NOMINAL_THRESHOLD / 10 and increases.sum() > 0:
                ratios.append(cluster_count * (increases / increases.sum()).var(ddof=1) * drop / 2)
        return max(float(np.mean(ratios or 1)), 1) * special.stdtrit(cluster_count - 1, 0.975) ** 2 / 2

    def optimize(self) -> tuple[Self, np.ndarray]:
        """Return a copy with the best `gain`, `noise` and `is_absent`, and its best parameter values."""
        best, optimum = self, self._maximize()
        for _ in range(3):
            gain = optimize.minimize_scalar(
                lambda gain, start=best, values=optimum: -replace(start, gain=gain).evaluate(values),
                bounds=(0, 1),
                options={"xatol": 0.01},
            ).x
            # In a steady-state Kalman filter, the noise is the share 1 - gain of the errors' variance.
            variance = replace(best, gain=gain).compute_squared_errors(optimum).mean()
            candidate = replace(best, gain=gain, noise=min(np.sqrt((1 - gain) * variance), self._max_noise))
            values = candidate._maximize()
            if candidate.evaluate(values) < best.evaluate(optimum) + (1 if best is self else 0):
                break
            best, optimum = candidate, values
        if self._may_be_absent():
            plain = replace(self, is_absent=True)
            values = plain._maximize()
            losses = plain.compute_squared_errors(values) - best.compute_squared_errors(optimum)
            excess = estimate_mean(np.bincount(self.panel.index_clusters(self.is_scored), losses))
            if np.isfinite(excess.value) and not excess.low > 0:
                return plain, values
        return best, optimum

    @cached_property
    def _max_noise(self) -> float:
        """A bound from the changes between waves, which unobserved agents do not inflate."""
        changes = (self.panel.opinions - self.panel.last_opinions)[self.is_scored]
        return float(np.median(abs(changes)) / 0.954)

    def _maximize(self) -> np.ndarray:
        return maximize(
            self.evaluate,
            self.group.max() + 1,
            self.bounds,
            self.grid_sizes,
            1e-6 if self.is_smooth else 1e-4 * self.bounds[1],
        )

    def _may_be_absent(self) -> bool:
        """Whether this is a group experiment: interchangeable agents who all take part, but miss waves."""
        panel = self.panel
        is_uniform = panel.network.complete_sign and not self.group.any() and np.isnan(self.zealots).all()
        return bool(is_uniform) and len(panel.agents) == len(self.group) and not panel.is_observed.all()

    def _compute_bootstrap_threshold(self, optimum: np.ndarray, profile: Profile) -> float:
        """Return a high percentile of the likelihood ratio in panels that are simulated at `optimum`."""
        generator, panel = create_generator(self.seed, Stream.FIT_BOOTSTRAP), self.panel
        offsets = self.bounds[1] / 8 * np.linspace(-1, 1, 15 if self.is_smooth else 31) ** 3
        points = [
            profile.get_point(value) for value in np.clip(optimum[profile.index] + offsets, *self.bounds)
        ]
        ratios = []
        batch_size = choose_batch_size(_BOOTSTRAP_COUNT, len(panel.trials) * len(self.group) * IMPUTATIONS, 1)
        for batch in split_batches(_BOOTSTRAP_COUNT, batch_size):
            count = batch.stop - batch.start
            copies = self._replace_opinions(np.tile(panel.opinions, (count, 1, 1)))
            paths = copies._run(optimum, copies._draw_initial_states(1, generator), is_corrected=False)
            copies = self._replace_opinions(
                np.where(copies.panel.is_observed, generator.normal(paths, self.noise), np.nan)
            )
            losses = np.log(
                [copies.compute_squared_errors(point).reshape(count, -1).mean(axis=1) for point in points]
            )
            ratios.append(losses[len(points) // 2] - losses.min(axis=0))
        return float(np.quantile(np.concatenate(ratios), 0.95, method="weibull") * self.is_scored.sum() / 2)

    def _replace_opinions(self, opinions: np.ndarray) -> Self:
        """Return the likelihood of several panels like this one, concatenated as trials."""
        panel = replace(self.panel, opinions=opinions, trials=pd.RangeIndex(len(opinions)))
        return replace(self, panel=panel, is_scored=np.resize(self.is_scored, opinions.shape))
