"""Fit the Bayesian model: its learning rates, the partisans' bias, the noise and the outlet's bias."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from doxa.core.intervals import Estimate
from doxa.inference.ensemble import EnsembleLikelihood
from doxa.inference.gaussian import MIN_NOISE
from doxa.inference.panel import Panel
from doxa.inference.particles import ParticleLikelihood, estimate_outlet_bias
from doxa.inference.problem import RATE_BOUNDS, Problem
from doxa.inference.profiles import NOMINAL_THRESHOLD, Profile, maximize, trace_profiles
from doxa.media.outlets import Tosses

BayesianLikelihood = EnsembleLikelihood | ParticleLikelihood
GRID_SIZE = 6
TOLERANCE = 5e-4
_PILOT_RATES = 0.05, 0.2, 0.4
_NOISE_TOLERANCE = 0.25  # of the log ratio between the assumed and the estimated noise
_MAX_SCANNED_BINS = 21


class BayesianFit(NamedTuple):
    """The estimates of `fit_bayesian`."""

    problem: Problem  # with the fitted partisans
    profiles: list[Profile]
    rates: list[Estimate]
    others: dict[str, Estimate]
    fitted: np.ndarray
    dependence: float  # the factor by which correlated residuals have raised the thresholds


def build_likelihood(
    problem: Problem, replica_count: int | None, bootstrap_count: int = 0
) -> BayesianLikelihood:
    """Choose the method, and by default its size. Among allies, the priors matter little."""
    if problem.has_hidden_tosses:
        return ParticleLikelihood(problem, replica_count or 256)
    is_simple = not problem.panel.network.signed and all(
        isinstance(source, Tosses) for source in problem.sources
    )
    return EnsembleLikelihood(problem, replica_count or (32 if is_simple else 128), bootstrap_count)


def find_rates(likelihood: BayesianLikelihood) -> np.ndarray:
    """Return the most likely learning rate of each group."""
    return maximize(
        likelihood.evaluate, likelihood.problem.group.max() + 1, RATE_BOUNDS, [GRID_SIZE], TOLERANCE
    )


def tune_problem(problem: Problem, replica_count: int | None, rates: np.ndarray | None = None) -> Problem:
    """Return `problem` with an estimate of the noise, at `rates` or else at rough ones."""
    pilots = [np.full(problem.group.max() + 1, rate) for rate in _PILOT_RATES] if rates is None else [rates]
    for _ in range(4):
        likelihood, previous = build_likelihood(problem, replica_count), problem.noise
        results = [likelihood.score(pilot) for pilot in pilots]
        best = results.index(max(results))
        problem, pilots = replace(problem, noise=max(results[best][1], MIN_NOISE)), [pilots[best]]
        if abs(np.log(problem.noise / previous)) < _NOISE_TOLERANCE:
            break
    return problem


class _BiasScan:
    """The best rates for each bin of the grid that the unknown partisans could hold."""

    def __init__(
        self, problem: Problem, labels: Sequence[Hashable], replica_count: int | None, bootstrap_count: int
    ) -> None:
        self.problem, self.labels, self.biases = problem, labels, np.sort(problem.grid)
        self.sizes, start = (replica_count, bootstrap_count), 0
        if labels:
            bins = range(0, len(self.biases), -(-len(self.biases) // _MAX_SCANNED_BINS))
            pilot = np.full(problem.group.max() + 1, _PILOT_RATES[1])
            start = max(
                bins, key=lambda k: build_likelihood(self._set_bias(k), replica_count).score(pilot)[0]
            )
        self.optima = {start: _optimize(tune_problem(self._set_bias(start), replica_count), *self.sizes)}
        self.problem = self.optima[start][0].problem

    def _set_bias(self, index: int) -> Problem:
        partisans = {**self.problem.partisans, **dict.fromkeys(self.labels, self.biases[index])}
        return replace(self.problem, partisans=partisans)

    def _score_bin(self, index: int) -> float:
        if index not in self.optima:
            likelihood = build_likelihood(self._set_bias(index), *self.sizes)
            self.optima[index] = likelihood, find_rates(likelihood)
        likelihood, rates = self.optima[index]
        return likelihood.evaluate(rates)

    def find_drops(self, threshold: float) -> dict[int, float]:
        """Walk outward from the best bin. Return each drop in log-likelihood that is below `threshold`."""
        for step in (-1, 1) if self.labels else ():
            index = max(self.optima, key=self._score_bin) + step
            while 0 <= index < len(self.biases):
                if self._score_bin(index) < max(map(self._score_bin, self.optima)) - threshold:
                    break
                index += step
        best = max(map(self._score_bin, self.optima))
        return {index: drop for index in self.optima if (drop := best - self._score_bin(index)) < threshold}


def fit_bayesian(
    problem: Problem, unknown_partisans: Sequence[Hashable], replica_count: int | None, bootstrap_count: int,
    report: Callable[[float], None],
) -> BayesianFit:  # fmt: skip
    """Fit the model. The `unknown_partisans` share a bias on the grid, which is estimated too."""
    scan = _BiasScan(problem, unknown_partisans, replica_count, bootstrap_count)
    report(0.5)
    drops = scan.find_drops(NOMINAL_THRESHOLD)
    likelihood, rates = scan.optima[best_bin := min(drops, key=drops.__getitem__)]
    profiles = trace_profiles(likelihood, rates, GRID_SIZE)
    report(0.9)
    fitted, others = _estimate_nuisances(likelihood, rates)
    dependence = measure_dependence(problem.panel, fitted)
    for profile in profiles:
        profile.threshold *= dependence
        profile.extend()
    estimates = [profile.estimate() for profile in profiles]
    if unknown_partisans:
        drops = scan.find_drops(threshold := max(profile.threshold for profile in profiles))
        bins = [best_bin, min(best_bin, *drops), max(best_bin, *drops)]
        others = {"partisan_bias": Estimate(*scan.biases[bins].tolist())} | others
        for index in drops.keys() - {best_bin}:  # each plausible bias contributes its own plausible rates
            for group, profile in enumerate(
                trace_profiles(*scan.optima[index], GRID_SIZE, threshold - drops[index])
            ):
                (value, low, high), other = estimates[group], profile.estimate()
                estimates[group] = Estimate(value, min(low, other.low), max(high, other.high))
    return BayesianFit(likelihood.problem, profiles, estimates, others, fitted, dependence)


def _optimize(
    problem: Problem, replica_count: int | None, bootstrap_count: int
) -> tuple[BayesianLikelihood, np.ndarray]:
    """Find the best rates, and again if they give another noise than was assumed."""
    likelihood = build_likelihood(problem, replica_count, bootstrap_count)
    rates = find_rates(likelihood)
    if abs(np.log(max(likelihood.score(rates)[1], MIN_NOISE) / problem.noise)) < _NOISE_TOLERANCE:
        return likelihood, rates
    likelihood = build_likelihood(tune_problem(problem, replica_count, rates), replica_count, bootstrap_count)
    return likelihood, find_rates(likelihood)


def _estimate_nuisances(
    likelihood: BayesianLikelihood, rates: np.ndarray
) -> tuple[np.ndarray, dict[str, Estimate]]:
    """Return the fitted opinions, and the estimates of the noise and of an unknown outlet's bias."""
    problem, estimates = likelihood.problem, {}
    if isinstance(likelihood, ParticleLikelihood):
        result = likelihood.run_filter(rates)
        fitted, noise, calibrated = result.filtered, result.noise, None
        if problem.sources[0] is None:
            estimates["outlet_bias"] = estimate_outlet_bias(result, problem.seed)
    else:
        fitted, noise = likelihood.reconstruct(rates), likelihood.score(rates)[1]
        calibrated = likelihood.estimate_noise(rates)
    count = int(problem.is_scored.sum())
    ends = noise * np.sqrt(count / special.chdtri(count, [0.025, 0.975]))
    return fitted, estimates | {"noise": calibrated or Estimate(noise, *ends.tolist())}


def measure_dependence(panel: Panel, fitted: np.ndarray) -> float:
    """Return the design effect of residuals that are correlated within an agent or a wave, if significant."""
    residuals, factors = panel.opinions - fitted, [1.0]
    squares = np.nansum(residuals**2)
    for axis in (1, 2) if squares > MIN_NOISE**2 * panel.is_observed.sum() else ():
        count = np.count_nonzero((~np.isnan(residuals)).any(axis=axis))
        factor = (np.nansum(residuals, axis=axis) ** 2).sum() / squares
        if count * factor > special.chdtri(count, 0.001):
            factors.append(float(factor))
    return max(factors)
