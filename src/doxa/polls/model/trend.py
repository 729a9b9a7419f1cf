"""Estimate opinion through the campaign, and each pollster's house effect, from all the polls."""

import numpy as np
from scipy import special

from doxa.polls.model.kalman import smooth_states
from doxa.polls.model.likelihood import (
    Model,
    Observations,
    build_contrasts,
    compute_posterior,
    compute_tilt,
    filter_contrasts,
    to_shares,
)
from doxa.polls.model.outcome import INTERVAL


def compute_smoothed_shares(observations: Observations, model: Model) -> np.ndarray:
    """Return the shares at each poll's time, and their lower and upper bounds: (3, poll, candidate)."""
    dimension = observations.candidate_count - 1
    posterior, contrasts = compute_posterior(observations, model), build_contrasts(observations, model)
    effects = np.vstack([posterior.house_effects, np.zeros(dimension)])[observations.houses[contrasts.polls]]
    values = contrasts.values - (contrasts.rows * effects).sum(axis=1)
    filtered = filter_contrasts(observations, model, contrasts, values[:, None], every_poll=True)
    means, covariances = filtered.means[..., 0], filtered.covariances
    means[-1] += covariances[-1, :, :dimension] @ compute_tilt(posterior.shares[0])
    means, covariances = smooth_states(observations.times, means, covariances, model.state_diffusion)

    shares = to_shares(means[:, :dimension] + model.compute_mean_path(observations.times))
    # Uncertainty in the house effects shifts the whole curve by about as much as its last point.
    covariances = covariances[:, :dimension, :dimension] + posterior.house_covariance[0]
    jacobian = (np.eye(dimension + 1)[:, 1:] - shares[:, None, 1:]) / (1 - shares[..., None])
    half_width = special.ndtri((1 + INTERVAL) / 2) * np.sqrt(
        ((jacobian @ covariances) * jacobian).sum(axis=-1)
    )
    return special.expit(special.logit(shares) + np.multiply.outer([0, -1, 1], half_width))


def compute_house_effects(observations: Observations, model: Model) -> np.ndarray:
    """Return how much each pollster overstates each candidate's share: (house, candidate)."""
    posterior = compute_posterior(observations, model)
    shares = posterior.shares[0]
    return to_shares(np.log(shares[1:] / shares[0]) + posterior.house_effects) - shares
