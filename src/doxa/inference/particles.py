"""The likelihood of the Bayesian model when its tosses were not recorded, by a particle filter."""

from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from doxa.core.intervals import Estimate
from doxa.core.memory import require_memory
from doxa.core.random import Stream, create_generator
from doxa.inference.gaussian import Gaussian
from doxa.inference.problem import RATE_BOUNDS, Batch, Problem
from doxa.inference.profiles import NOMINAL_THRESHOLD, Profile
from doxa.media.society import Society
from doxa.media.sources import Source

_BANDWIDTH = 0.3  # of each particle's kernel, relative to the spread of the particles (Liu and West 2001)
_KERNEL_RANK = 32
_DESIGN_SIZES = 8, 14  # the filter's runs per parameter: over the whole range, then near the maximum
_DESIGN_DROP = 15


class _ParticleTosses(Source):
    """A series of tosses for each replica."""

    def __init__(self, is_heads: np.ndarray) -> None:
        self.is_heads = is_heads

    def likelihoods(self, grid: np.ndarray, steps: range, replicas: range, seed: int) -> np.ndarray:
        is_heads = self.is_heads[replicas.start : replicas.stop, steps.start : steps.stop]
        return np.stack([1 - grid, grid]).take(is_heads, axis=0)


class FilterResult(NamedTuple):
    """One run of the filter over every trial."""

    log_likelihood: float
    noise: float
    predicted: np.ndarray  # from the earlier waves, in the shape of the panel
    filtered: np.ndarray  # from the current wave too
    heads: np.ndarray  # by particle, summed over the trials
    toss_count: int


class ParticleLikelihood:
    """Each particle has its own priors and tosses. A coin of unknown bias has a uniform prior.

    The filter's estimate is noisy, so `evaluate` is a regression on several runs, and its error widens the
    intervals.
    """

    bounds, is_smooth = RATE_BOUNDS, True

    def __init__(self, problem: Problem, particle_count: int) -> None:
        self.problem, self.particle_count = problem, particle_count

    def run_filter(self, rates: np.ndarray, run_index: int = 0) -> FilterResult:
        """Filter every trial, with the random numbers of `run_index`."""
        problem, shape = self.problem, self.problem.is_scored.shape
        society, predicted, filtered = (
            problem.build_society(rates),
            np.full(shape, np.nan),
            np.full(shape, np.nan),
        )
        generator = create_generator(problem.seed, Stream.FIT_PARTICLES, run_index)
        totals = [
            self._filter_trial(society, trial, generator, predicted[trial], filtered[trial])
            for trial in range(shape[0])
        ]
        log_likelihood, squares, heads, toss_count = (sum(column) for column in zip(*totals, strict=True))
        noise = float(np.sqrt(squares / problem.is_scored.sum()))
        return FilterResult(log_likelihood, noise, predicted, filtered, np.asarray(heads), toss_count)

    def _filter_trial(
        self, society: Society, trial: int, generator: np.random.Generator, predicted: np.ndarray,
        filtered: np.ndarray,
    ) -> tuple[float, float, np.ndarray, int]:  # fmt: skip
        """Fill `predicted` and `filtered`. Return the log-likelihood, squared errors, heads and tosses."""
        problem, count, coin = self.problem, self.particle_count, self.problem.sources[trial]
        beliefs, heads = problem.draw_priors(trial, count, generator), np.zeros(count)
        log_likelihood, squares, start = 0.0, 0.0, 0
        for wave in np.flatnonzero(problem.is_scored[trial].any(axis=1)):
            stop, mask = int(problem.panel.times[wave]), problem.is_scored[trial, wave]
            known_bias = None if coin is None else coin.true_bias(np.arange(start, stop))
            bias = generator.beta(1 + heads, 1 + start - heads)[:, None] if known_bias is None else known_bias
            require_memory(6 * count * (stop - start), "Use fewer replicas, or give the recorded tosses.")
            is_heads = (generator.random((count, stop - start), np.float32) < bias).view(np.uint8)
            batch = Batch(
                society, _ParticleTosses(is_heads), np.array([stop - start]), count, beliefs, problem.seed
            )
            [outputs] = problem.run([batch], keep_beliefs=True)
            opinions, observed = outputs["path"][:, 0, mask], problem.panel.opinions[trial, wave, mask]
            predicted[wave, mask] = mean = opinions.mean(axis=0)
            deviations = opinions - mean
            kernel = Gaussian(_BANDWIDTH * deviations[:: max(count // _KERNEL_RANK, 1)], problem.noise)
            centres = mean + np.sqrt(1 - _BANDWIDTH**2) * deviations
            forms = (kernel.whiten(observed - centres, 1) ** 2).sum(axis=1)
            scores = -0.5 * (forms / problem.noise**2 + kernel.compute_terms(observed)[1][0])
            log_likelihood += (
                special.logsumexp(scores) - np.log(count) - len(observed) * np.log(problem.noise)
            )
            weights = special.softmax(scores)
            squares += weights @ forms
            kernel.mean = weights @ centres
            filtered[wave, mask] = kernel.smooth(observed, 1)
            positions = (np.arange(count) + generator.random()) / count  # systematic resampling
            parents = weights.cumsum().searchsorted(positions).clip(max=count - 1)
            beliefs, heads, start = outputs["belief"][parents], (heads + is_heads.sum(axis=1))[parents], stop
        return log_likelihood, squares, generator.permutation(heads), start

    def score(self, rates: np.ndarray) -> tuple[float, float]:
        """Return the log-likelihood and the estimated noise, from one run of the filter."""
        return self.run_filter(rates)[:2]

    def predict(self, rates: np.ndarray) -> np.ndarray:
        """Return the expected opinions given the earlier waves, in the shape of the panel."""
        return self.run_filter(rates).predicted

    @cached_property
    def _regression(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of `_build_features` in the log-likelihood, and their covariance."""
        from scipy.stats import qmc  # slow to import

        count = int(self.problem.group.max()) + 1
        sampler = qmc.Halton(count, rng=create_generator(self.problem.seed, Stream.FIT_PARTICLES))
        candidates = RATE_BOUNDS[1] * sampler.random(4096)
        candidates[: _DESIGN_SIZES[0]] = np.linspace(0.1, 1, _DESIGN_SIZES[0])[:, None] ** 2 * RATE_BOUNDS[1]
        points, scores = np.empty((0, count)), np.empty(0)
        for size in _DESIGN_SIZES:
            new_points, candidates = candidates[: size * count], candidates[size * count :]
            results = [self.run_filter(point, len(points) + index) for index, point in enumerate(new_points)]
            points, scores = np.concatenate([points, new_points]), np.append(scores, [r[0] for r in results])
            weights = 1 / (_DESIGN_DROP + scores.max() - scores)  # the filter's error grows with the drop
            features = weights[:, None] * _build_features(points)
            inverse = np.linalg.pinv(features)
            coefficients = inverse @ (weights * scores)
            predictions = _build_features(candidates) @ coefficients
            candidates = candidates[
                predictions >= min(predictions.max() - _DESIGN_DROP, np.quantile(predictions, 0.95))
            ]
        variance = ((features @ coefficients - weights * scores) ** 2).sum() / (
            len(points) - len(coefficients)
        )
        return coefficients, variance * inverse @ inverse.T

    def evaluate(self, values: np.ndarray) -> float:
        return float(_build_features(values[None])[0] @ self._regression[0])

    def calibrate(self, optimum: np.ndarray, profile: Profile) -> float:
        """Add the regression's variance to that of the estimate."""
        ratios = [0.0]
        for end in profile.estimate()[1:]:
            difference = np.subtract(*_build_features(np.array([optimum, profile.get_point(end)])))
            if (drop := profile.compute_drop(end)) > NOMINAL_THRESHOLD / 10:
                ratios.append(difference @ self._regression[1] @ difference / (2 * drop))
        return NOMINAL_THRESHOLD * (1 + max(ratios))


def estimate_outlet_bias(result: FilterResult, seed: int) -> Estimate:
    """Return the posterior median and 95% interval of the coin's bias."""
    heads = np.resize(result.heads, 20_000)
    draws = create_generator(seed, Stream.FIT_BOOTSTRAP).beta(1 + heads, 1 + result.toss_count - heads)
    return Estimate(*np.quantile(draws, [0.5, 0.025, 0.975]).tolist())


def _build_features(rates: np.ndarray) -> np.ndarray:
    """Return a cubic in each shifted log rate, and their pairwise products, for (point, group) `rates`."""
    logs = np.log((rates + 0.03) / 0.2).T
    products = [first * second for first, second in combinations(logs, 2)]
    return np.column_stack([np.ones(len(rates)), *logs, *logs**2, *logs**3, *products])
