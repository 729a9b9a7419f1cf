"""Fit the information rates and the pollsters' errors, and integrate over the common rate."""

import itertools
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from threadpoolctl import threadpool_limits

from doxa.core.intervals import Estimate
from doxa.core.parallel import map_in_threads, resolve_threads
from doxa.core.progress import Progress
from doxa.polls.model.gradient import compute_gradient
from doxa.polls.model.likelihood import (
    ConditionalState,
    Model,
    Observations,
    Posterior,
    compute_posterior,
    condition_on_polls,
)


class Lognormal(NamedTuple):
    """A prior whose logarithm has the standard deviation `spread`."""

    median: float
    spread: float

    def compute_z_score(self, value: float) -> float:
        return np.log(value / self.median) / self.spread


# One campaign identifies these weakly: without priors, one of the estimates is often zero.
RATE = Lognormal(0.25, 0.7)
POLL_ERROR = Lognormal(0.02, 1.0)
HOUSE_SPREAD = Lognormal(0.065, 0.5)
_CANDIDATE_SPREAD = 0.5  # of the candidates' log rates and log errors, about the common values

_MAX_DISTINCT_RATES = 6  # the sixth largest candidate and all smaller ones share their parameters
_PARAMETER_BOUND = 6.0  # prior standard deviations
_GRADIENT_STEP = 1e-5
_CURVATURE_STEP = 0.1
_TYPICAL_ITERATIONS = 8  # of the optimiser, for the progress estimate
_MIN_PARALLEL_WORK = 20_000  # polls times candidates squared
_MAX_THREADS = 4  # each holds a table of regressors
_QUADRATURE_NODES = np.linspace(-4.2, 4.2, 15)  # posterior standard deviations of the common log rate


class Fit(NamedTuple):
    """The model at the posterior mode, and its copies at each quadrature node of the rate, with weights."""

    best: Model
    models: list[Model]
    posteriors: list[Posterior]
    weights: np.ndarray

    @property
    def rate(self) -> Estimate:
        """The common information rate: its median and 90% interval."""
        log_rates = [np.log(model.rates).mean() for model in self.models]
        cumulative_weights = self.weights.cumsum() - self.weights / 2
        return Estimate(*np.exp(np.interp([0.5, 0.05, 0.95], cumulative_weights, log_rates)).tolist())


def fit_model(observations: Observations, shared_error: float, progress: Progress | None = None) -> Fit:
    """Find the posterior mode, then integrate over the common rate on a grid fitted to its curvature."""
    is_large = observations.scores.size * observations.candidate_count > _MIN_PARALLEL_WORK
    threads = min(resolve_threads(None), _MAX_THREADS) if is_large else 1

    def evaluate_rates(offsets: np.ndarray) -> tuple[list[Model], list[Posterior], np.ndarray]:
        models = [replace(best, rates=best.rates * np.exp(RATE.spread * offset)) for offset in offsets]
        posteriors = list(map_in_threads(partial(compute_posterior, observations), models, threads))
        log_likelihoods = np.array([posterior.log_likelihood for posterior in posteriors])
        return models, posteriors, log_likelihoods - (mode[0] + offsets) ** 2 / 2

    with threadpool_limits(1):  # the matrices are small, and waking threads costs more than it saves
        mode, log_likelihood = _find_mode(observations, shared_error, progress)
        best, max_log_density = (
            _build_model(mode, observations, shared_error),
            log_likelihood - mode[0] ** 2 / 2,
        )
        curvature = (
            max_log_density - evaluate_rates(np.array([_CURVATURE_STEP, -_CURVATURE_STEP]))[2]
        ).sum() / _CURVATURE_STEP**2
        models, posteriors, log_weights = evaluate_rates(_QUADRATURE_NODES / np.sqrt(max(curvature, 1)))
    return Fit(best, models, posteriors, special.softmax(log_weights))


def _find_mode(
    observations: Observations, shared_error: float, progress: Progress | None
) -> tuple[np.ndarray, float]:
    """Return the standardized parameters at the posterior mode, and their log-likelihood."""
    # Two candidates' rates and errors act only through their sums of squares, so they do not differ.
    start = np.zeros(
        3
        + (
            2 * min(observations.candidate_count, _MAX_DISTINCT_RATES)
            if observations.candidate_count > 2
            else 0
        )
    )
    iterations, unit_vectors = itertools.count(1), np.eye(len(start))
    cost_scale = 1 + len(observations.times) / 200  # keeps the first steps on a large table from overshooting
    build_model = partial(_build_model, observations=observations, shared_error=shared_error)

    @lru_cache(maxsize=1)
    def condition_at(*point: float) -> ConditionalState:
        return condition_on_polls(observations, build_model(np.array(point)))

    def compute_cost(point: np.ndarray) -> float:
        return (point @ point / 2 - condition_at(*point).posterior.log_likelihood) / cost_scale

    def compute_cost_gradient(point: np.ndarray) -> np.ndarray:
        if progress:
            progress(1 - np.exp(-next(iterations) / _TYPICAL_ITERATIONS))
        if (
            observations.candidate_count == 2
        ):  # three differences cost no more than the gradient, and serve many races
            base_cost = compute_cost(point)
            return (
                np.array(
                    [compute_cost(shifted) - base_cost for shifted in point + _GRADIENT_STEP * unit_vectors]
                )
                / _GRADIENT_STEP
            )
        model = build_model(point)
        log_gradient = compute_gradient(observations, model, condition_at(*point)) * model.variances
        # The logs of the variances are linear in the point.
        jacobian = np.log(
            [build_model(shifted).variances / model.variances for shifted in point + unit_vectors]
        )
        return (point - np.tensordot(jacobian, log_gradient)) / cost_scale

    bounds = [(-_PARAMETER_BOUND, _PARAMETER_BOUND)] * len(start)
    solution = optimize.minimize(
        compute_cost,
        start,
        jac=compute_cost_gradient,
        method="SLSQP",
        bounds=bounds,
        options={"ftol": 1e-3 / cost_scale},
    )
    return solution.x, solution.x @ solution.x / 2 - solution.fun * cost_scale


def _build_model(point: np.ndarray, observations: Observations, shared_error: float) -> Model:
    """Return the model at a point whose coordinates have standard normal priors."""
    rate, poll_error, house_spread = (
        prior.median * np.exp(prior.spread * value)
        for prior, value in zip([RATE, POLL_ERROR, HOUSE_SPREAD], point[:3], strict=True)
    )
    factors = np.exp(_CANDIDATE_SPREAD * point[3:]).reshape(2, -1) if len(point) > 3 else np.ones((2, 1))
    ranks = np.argsort(np.argsort(-observations.recent_log_shares, stable=True))
    rate_factors, error_factors = factors.take(ranks, axis=1, mode="clip")
    return Model(
        rate * rate_factors,
        poll_error,
        house_spread,
        shared_error,
        error_factors * observations.small_share_scale,
        observations.small_share_scale,
    )
