"""Maximize a likelihood, and find intervals from its profile. Every model shares these steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Protocol

import numpy as np
from scipy import optimize

from doxa.core.intervals import Bounds, Estimate

LogLikelihood = Callable[[np.ndarray], float]
NOMINAL_THRESHOLD = 1.9207
"""The drop in log-likelihood at the ends of a 95% interval, by Wilks' theorem."""
_GROWTH = 1.6  # of the distance between successive points of a profile
_MAX_CALIBRATIONS = 3


class Likelihood(Protocol):
    """A log-likelihood of one value for each group of agents."""

    @property
    def bounds(self) -> Bounds:
        """The range of each value."""

    @property
    def is_smooth(self) -> bool:
        """Whether the log-likelihood is continuous."""

    def evaluate(self, values: np.ndarray) -> float:
        """Return the log-likelihood."""

    def calibrate(self, optimum: np.ndarray, profile: "Profile") -> float:
        """Return the drop in log-likelihood that gives 95% coverage."""


def maximize(
    function: LogLikelihood, count: int, bounds: Bounds, grid_sizes: Sequence[int], tolerance: float
) -> np.ndarray:
    """Return the `count` values that maximize `function`: first one for all groups, and then one for each.

    Each of the `grid_sizes` narrows the bracket around the best point, before SciPy refines it.
    """
    bracket = bounds
    for size in grid_sizes:
        grid = np.linspace(*bracket, size)
        scores = [function(np.full(count, value)) for value in grid]
        best = int(np.argmax(scores))
        bracket = grid[max(best - 1, 0)], grid[min(best + 1, size - 1)]
    shared = optimize.minimize_scalar(
        lambda value: -function(np.full(count, value)), bounds=bracket, options={"xatol": tolerance}
    )
    optimum = np.full(count, shared.x if -shared.fun > scores[best] else grid[best])
    if count == 1:
        return optimum
    options = {"initial_tr_radius": (bounds[1] - bounds[0]) / 10, "final_tr_radius": tolerance}
    return optimize.minimize(
        lambda values: -function(values), optimum, method="COBYQA", bounds=[bounds] * count, options=options
    ).x.clip(*bounds)


@dataclass
class Profile:
    """The log-likelihood along one parameter, with the others near their conditional optimum."""

    index: int  # of the parameter
    get_point: Callable[[float], np.ndarray]
    function: LogLikelihood
    bounds: Bounds
    scores: dict[float, float]  # by the parameter's value
    threshold: float = NOMINAL_THRESHOLD
    is_smooth: bool = True  # otherwise the log-likelihood may jump anywhere between two points

    @property
    def value(self) -> float:
        return max(self.scores, key=self.scores.__getitem__)

    def compute_drop(self, value: float) -> float:
        """Evaluate the log-likelihood at `value`, and return how far that is below the maximum."""
        if value not in self.scores:
            self.scores[value] = self.function(self.get_point(value))
        return max(self.scores.values()) - self.scores[value]

    def extend(self) -> None:
        """Add points at growing distances from the maximum, until each side is well past the threshold."""
        centre = self.value
        for bound in self.bounds:
            distance = (self.bounds[1] - self.bounds[0]) / 64 * np.sign(bound - centre)
            for _ in range(8):
                drop = self.compute_drop(float(np.clip(centre + distance, *self.bounds)))
                if drop < self.threshold / 2:
                    break
                distance *= np.clip(np.sqrt(self.threshold / 4 / drop), 0.1, 0.6)
            while distance and drop < 2 * self.threshold and abs(distance) < abs(bound - centre):
                distance *= _GROWTH if drop > self.threshold / 20 else _GROWTH**2
                drop = self.compute_drop(float(np.clip(centre + distance, *self.bounds)))

    def estimate(self) -> Estimate:
        """Return the maximum and the outermost values at which the drop crosses the threshold."""
        values, scores = np.array(sorted(self.scores.items())).T
        roots, limit = np.sqrt(scores.max() - scores), np.sqrt(self.threshold)  # nearly linear in the value
        inside = np.flatnonzero(roots <= limit)
        pairs = [inside[0], max(inside[0] - 1, 0)], [inside[-1], min(inside[-1] + 1, len(values) - 1)]
        if not self.is_smooth:
            return Estimate(self.value, *(float(values[outer]) for _, outer in pairs))
        return Estimate(self.value, *(float(np.interp(limit, roots[pair], values[pair])) for pair in pairs))


def trace_profiles(
    likelihood: Likelihood, optimum: np.ndarray, grid_size: int, threshold: float | None = None
) -> list[Profile]:
    """Return each parameter's profile, with the given `threshold` or else a calibrated one."""
    function, bounds, profiles = likelihood.evaluate, likelihood.bounds, []
    for index, get_point in enumerate(_build_ridges(function, optimum, bounds)):
        profile = Profile(index, get_point, function, bounds, {float(optimum[index]): function(optimum)})
        for value in np.linspace(*bounds, grid_size).tolist():
            profile.compute_drop(value)
        profile.threshold = NOMINAL_THRESHOLD if threshold is None else threshold
        profile.is_smooth = likelihood.is_smooth
        profile.extend()
        for _ in range(_MAX_CALIBRATIONS if threshold is None else 0):
            previous = profile.threshold
            profile.threshold = max(likelihood.calibrate(optimum, profile), NOMINAL_THRESHOLD)
            if profile.threshold < 1.5 * previous:
                break
            profile.extend()
        profiles.append(profile)
    return profiles


def _build_ridges(
    function: LogLikelihood, optimum: np.ndarray, bounds: Bounds
) -> list[Callable[[float], np.ndarray]]:
    """Return, for each parameter, a function from its value to the best point of a quadratic model."""
    if len(optimum) == 1:
        return [lambda value: np.array([value])]
    count, step = len(optimum), (bounds[1] - bounds[0]) / 20
    centre, axes = np.clip(optimum, bounds[0] + step, bounds[1] - step), step * np.eye(count)

    def evaluate(offset: np.ndarray) -> float:
        return -function(np.clip(centre + offset / 2, *bounds))

    hessian = np.empty((count, count))
    for row, column in combinations_with_replacement(range(count), 2):
        plus, minus = axes[row] + axes[column], axes[row] - axes[column]
        difference = evaluate(plus) + evaluate(-plus) - evaluate(minus) - evaluate(-minus)
        hessian[row, column] = hessian[column, row] = difference
    eigenvalues, vectors = np.linalg.eigh(hessian)
    root = np.sqrt(np.maximum(eigenvalues, 1e-6 * abs(eigenvalues).max() + 1e-12))[:, None] * vectors.T

    def build_ridge(index: int) -> Callable[[float], np.ndarray]:
        def get_point(value: float) -> np.ndarray:
            target = root @ optimum - root[:, index] * value
            others = optimize.lsq_linear(np.delete(root, index, axis=1), target, bounds, method="bvls").x
            return np.insert(others.clip(*bounds), index, value)

        return get_point

    return [build_ridge(index) for index in range(count)]
