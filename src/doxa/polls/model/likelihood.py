"""Compute the likelihood of polls and the posterior of opinion, for given rates and errors.

    y = z(t) + house[pollster] + shared + noise,        dz = drift(X) dt + dW,  Cov(dW) = diffusion dt

z holds the log of each candidate's share over the first candidate's, and moves as in an election with one
information channel per candidate. The drift depends on the unknown X, but that mixture is one Gaussian walk
reweighted by its last value, so a single Kalman filter gives the exact likelihood and expected shares.

Brody (2019), Modelling election dynamics and the impact of disinformation, Information Geometry 2.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from doxa.polls.model.kalman import FilterResult, run_kalman_filter

DAYS_PER_YEAR = 365

_RECENT_POLL_COUNT = 20
# Reached near a share of 1%, below which polls round too coarsely to be informative.
_MAX_SMALL_SHARE_SCALE = 5


@dataclass(frozen=True)
class Observations:
    """The filter's input: polls sorted by race, then time. Races share their house effects."""

    times: np.ndarray  # years from the race's first poll
    scores: np.ndarray  # (poll, candidate): log counts; NaN where a poll leaves a candidate out
    variances: np.ndarray  # (poll, candidate): sampling variance of the scores
    houses: np.ndarray  # index of the pollster, or -1 for a poll with an independent house effect
    races: np.ndarray

    @property
    def candidate_count(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def recent_log_shares(self) -> np.ndarray:
        """The median log of each candidate's share over the leader's, in the latest polls."""
        relative = self.scores - np.nanmax(self.scores, axis=1, keepdims=True)
        return np.array([np.median(column[~np.isnan(column)][-_RECENT_POLL_COUNT:]) for column in relative.T])

    @cached_property
    def small_share_scale(self) -> np.ndarray:
        """The factor on each candidate's errors: the inverse root of its share, and 1 for the two largest."""
        return np.exp((np.sort(self.recent_log_shares)[-2] - self.recent_log_shares) / 2).clip(
            1, _MAX_SMALL_SHARE_SCALE
        )

    @cached_property
    def last_times(self) -> np.ndarray:
        """The time of each race's last poll."""
        return self.times[np.diff(self.races, append=-1) != 0]


@dataclass(frozen=True)
class Model:
    """The parameters, as standard deviations of the log-ratio of two shares. Near 50%, 0.04 is one point."""

    rates: np.ndarray  # per root year, one for each candidate
    poll_error: float  # of one poll, beyond sampling
    house_spread: float
    shared_error: float
    error_scale: np.ndarray | float = 1.0  # by candidate: a factor on its poll error and house effects
    small_share_scale: np.ndarray | float = 1.0  # by candidate: a factor on its shared error
    prior_mean: float = 0.0

    def build_covariance(self, spreads: np.ndarray | float) -> np.ndarray:
        """Return the covariance of z for independent log-share errors of variance ``spreads**2 / 2``."""
        variances = np.full(len(self.rates), 0.5) * spreads**2
        return np.diag(variances[1:]) + variances[0]

    @cached_property
    def variances(self) -> np.ndarray:
        """The diffusion, poll error and house effect variances of each log share: (3, candidate)."""
        spreads = self.rates, self.poll_error * self.error_scale, self.house_spread * self.error_scale
        return np.array(np.broadcast_arrays(*spreads)) ** 2 / 2

    @cached_property
    def diffusion(self) -> np.ndarray:
        return self.build_covariance(self.rates)

    @cached_property
    def shared_covariance(self) -> np.ndarray:
        return self.build_covariance(self.shared_error * self.small_share_scale)

    @cached_property
    def prior_covariance(self) -> np.ndarray:
        """A diffuse prior on z, wider for a small candidate, whose log share is far from the others'."""
        return self.build_covariance(self.small_share_scale**2)

    @cached_property
    def house_cholesky(self) -> np.ndarray:
        """The Cholesky factor of the covariance of one pollster's effect on z."""
        return np.linalg.cholesky(self.build_covariance(self.house_spread * self.error_scale))

    @cached_property
    def state_diffusion(self) -> np.ndarray:
        return _build_state_covariance(self.diffusion, 0.0)

    def compute_mean_path(self, times: np.ndarray) -> np.ndarray:
        """Return the mean of the Gaussian walk, whose drift is the average of the drifts given each X."""
        drift = self.diffusion.sum(axis=1) / len(self.rates) - self.diffusion.diagonal() / 2
        return self.prior_mean + np.outer(times, drift)


class Contrasts(NamedTuple):
    """Independent scalar observations of z: one for each candidate after the first that a poll reports."""

    polls: np.ndarray
    rows: np.ndarray
    values: np.ndarray  # minus the walk's mean path
    noise: np.ndarray


class Posterior(NamedTuple):
    """The posterior of opinion at each race's last poll."""

    log_likelihood: float
    shares: np.ndarray  # (race, candidate)
    covariance: np.ndarray  # (race, z, z)
    house_effects: np.ndarray  # (house, z)
    house_covariance: np.ndarray  # (race, z, z): the part of `covariance` that is due to the house effects


def build_contrasts(observations: Observations, model: Model) -> Contrasts:
    """Contrast each candidate with the weighted mean of those before, so that a gap loses one contrast."""
    is_reported = ~np.isnan(observations.scores)
    poll_variance, house_variance = model.variances[1:]
    extra_variance = poll_variance + (observations.houses[:, None] < 0) * house_variance
    precision = np.where(is_reported, 1 / (observations.variances + extra_variance), 0)
    cumulative_precision = precision.cumsum(axis=1)
    polls, previous = np.nonzero(is_reported[:, 1:] & (cumulative_precision[:, :-1] > 0))
    earlier_precision = cumulative_precision[polls, previous]
    rows = (
        -precision[polls]
        * (np.arange(observations.candidate_count) <= previous[:, None])
        / earlier_precision[:, None]
    )
    rows[np.arange(len(polls)), previous + 1] = 1
    scores = np.where(is_reported, observations.scores, 0)
    scores[:, 1:] -= model.compute_mean_path(observations.times)
    values = np.einsum("ij,ij->i", rows, scores[polls])
    return Contrasts(polls, rows[:, 1:], values, 1 / precision[polls, previous + 1] + 1 / earlier_precision)


def build_regressors(
    observations: Observations, model: Model, contrasts: Contrasts, *series: np.ndarray
) -> np.ndarray:
    """Return `series` followed by the house effects' regressors, scaled for standard normal priors."""
    houses, dimension = observations.houses[contrasts.polls], observations.candidate_count - 1
    named_rows, leading_columns = (
        np.flatnonzero(houses >= 0),
        np.column_stack([np.empty((len(houses), 0)), *series]),
    )
    columns = np.zeros((len(houses), leading_columns.shape[1] + (observations.houses.max() + 1) * dimension))
    columns[:, : leading_columns.shape[1]] = leading_columns
    column_indices = leading_columns.shape[1] + dimension * houses[named_rows, None] + np.arange(dimension)
    columns[named_rows[:, None], column_indices] = contrasts.rows[named_rows] @ model.house_cholesky
    return columns


def filter_contrasts(
    observations: Observations,
    model: Model,
    contrasts: Contrasts,
    columns: np.ndarray,
    *,
    every_poll: bool = False,
) -> FilterResult:
    """Filter `columns`, one row for each contrast, in place: to each race's last poll or to `every_poll`."""
    races = observations.races[contrasts.polls]
    return run_kalman_filter(
        observations.times[contrasts.polls],
        races,
        np.ascontiguousarray(np.hstack([np.zeros_like(contrasts.rows), contrasts.rows])),
        contrasts.noise,
        columns,
        _build_state_covariance(model.prior_covariance, model.shared_covariance),
        model.state_diffusion,
        np.diff(contrasts.polls if every_poll else races, append=-1) != 0,
    )


class ConditionalState(NamedTuple):
    """The filtered polls, and the posterior of the house effects' standardized coefficients."""

    contrasts: Contrasts
    filtered: FilterResult  # of the values, then of each coefficient's regressor
    cholesky_factor: np.ndarray  # the Cholesky factor of the coefficients' precision
    whitened_mean: np.ndarray  # their mean, times the transpose of `cholesky_factor`
    loadings: np.ndarray  # (race, z, coefficient): minus the derivative of the last z
    posterior: Posterior


def compute_posterior(observations: Observations, model: Model) -> Posterior:
    """Return the log-likelihood and the posterior of opinion."""
    return condition_on_polls(observations, model).posterior


def condition_on_polls(observations: Observations, model: Model) -> ConditionalState:
    """Filter the polls, marginalize the house effects, and reweight for the unknown X."""
    dimension = observations.candidate_count - 1
    contrasts = build_contrasts(observations, model)
    filtered = filter_contrasts(
        observations, model, contrasts, build_regressors(observations, model, contrasts, contrasts.values)
    )
    products = filtered.whitened.T @ filtered.whitened
    cholesky_factor = np.linalg.cholesky(np.eye(len(products) - 1) + products[1:, 1:])
    loadings = filtered.means[:, :dimension, 1:]
    right_side = np.column_stack(
        [products[1:, 0], loadings.reshape(len(loadings) * dimension, len(cholesky_factor)).T]
    )
    solved = linalg.solve_triangular(cholesky_factor, right_side, lower=True, check_finite=False)
    whitened_mean, loadings = solved[:, 0], solved[:, 1:].T.reshape(loadings.shape)

    path = model.compute_mean_path(observations.last_times)
    mean = path + filtered.means[:, :dimension, 0] - loadings @ whitened_mean
    house_covariance = loadings @ loadings.transpose(0, 2, 1)
    covariance = filtered.covariances[:, :dimension, :dimension] + house_covariance
    prior = model.prior_covariance + observations.last_times[:, None, None] * model.diffusion
    weights = _compute_log_weights(mean, covariance)
    deviance = products[0, 0] - whitened_mean @ whitened_mean + 2 * np.log(cholesky_factor.diagonal()).sum()
    gaussian = -(deviance + filtered.log_determinant + len(contrasts.polls) * np.log(2 * np.pi)) / 2
    reweighting = np.logaddexp.reduce(weights, 1) - np.logaddexp.reduce(_compute_log_weights(path, prior), 1)

    shares = special.softmax(weights, axis=1)
    tilted = whitened_mean - np.einsum("rzh,rz->h", loadings, compute_tilt(shares))
    effects = linalg.solve_triangular(cholesky_factor, tilted, lower=True, trans="T", check_finite=False)
    effects = effects.reshape(-1, dimension) @ model.house_cholesky.T
    posterior = Posterior(gaussian + reweighting.sum(), shares, covariance, effects, house_covariance)
    return ConditionalState(contrasts, filtered, cholesky_factor, whitened_mean, loadings, posterior)


def compute_tilt(shares: np.ndarray) -> np.ndarray:
    """Return g: reweighting for X shifts a Gaussian quantity by its covariance with the last z, times g."""
    return shares[..., 1:] - 1 / shares.shape[-1]


def to_shares(log_ratios: np.ndarray) -> np.ndarray:
    """Convert values of z (last axis) to shares."""
    return special.softmax(np.insert(log_ratios, 0, 0, axis=-1), axis=-1)


def _compute_log_weights(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return log E exp(g . z) under a Gaussian, where g = compute_tilt(X) conditions the walk on X."""
    tilts = compute_tilt(np.eye(mean.shape[1] + 1))
    return mean @ tilts.T + ((tilts @ covariance) * tilts).sum(axis=-1) / 2


def _build_state_covariance(
    opinion_covariance: np.ndarray, shared_covariance: np.ndarray | float
) -> np.ndarray:
    """Return a covariance of the filter's state, which is z followed by z plus the shared error."""
    covariance = np.tile(opinion_covariance, (2, 2))
    covariance[len(opinion_covariance) :, len(opinion_covariance) :] += shared_covariance
    return covariance
