"""Numerical helpers that the election models share."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError

# Replaces log(0). It is finite, so differences are defined, and it outweighs any evidence.
_LOG_OF_ZERO = -1e6

_compute_legendre_rule = cache(np.polynomial.legendre.leggauss)


def validate_times(name: str, times: ArrayLike) -> np.ndarray:
    """Return `times`, the argument called `name`, as a vector that starts at 0 and increases strictly."""
    array = validate_array(name, times, 0)
    if array.ndim != 1 or array.size == 0 or array[0] != 0 or (np.diff(array) <= 0).any():
        raise InputError(f"{name} must be one-dimensional, start at 0 and increase.")
    return array


def to_log_shares(shares: np.ndarray) -> np.ndarray:
    """Return the logarithm of `shares`, with a large finite negative value for a share of 0."""
    return np.log(shares, out=np.full(shares.shape, _LOG_OF_ZERO), where=shares > 0)


def to_log_odds(shares: np.ndarray) -> np.ndarray:
    """Return the logit of `shares`, which stays finite at 0 and 1."""
    return to_log_shares(shares) - to_log_shares(1 - shares)


def apply_bayes_rule(prior: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Compute the posterior over the candidates.

    Parameters
    ----------
    prior : numpy.ndarray
        Probabilities with shape (candidate,).
    evidence : numpy.ndarray
        Log-likelihoods with shape (..., candidate).

    Returns
    -------
    numpy.ndarray
        Probabilities with the shape of `evidence`.
    """
    log_prior = np.log(prior, out=np.full(prior.shape, -np.inf), where=prior > 0)
    # NumPy reduces a short last axis slowly, so the candidate axis is moved to the front.
    transposed = np.ascontiguousarray(evidence.transpose(-1, *range(evidence.ndim - 1)))
    scores = transposed + log_prior.reshape(-1, *[1] * (evidence.ndim - 1))
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores.transpose(*range(1, scores.ndim), 0)


def cumsum_from_zero(increments: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return the cumulative sum of `increments` along `axis` with a leading 0, without an extra copy."""
    shape = list(increments.shape)
    shape[axis] += 1
    total = np.zeros(shape)
    increments.swapaxes(axis, 0).cumsum(axis=0, out=total.swapaxes(axis, 0)[1:])
    return total


def build_quadrature(edges: np.ndarray, order: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Build a composite Gauss-Legendre rule.

    Parameters
    ----------
    edges : numpy.ndarray
        The increasing boundaries of the panels.
    order : int
        The number of nodes in each panel.

    Returns
    -------
    nodes, weights : numpy.ndarray
        Each with shape (panel, order).
    """
    nodes, weights = _compute_legendre_rule(order)
    widths = np.diff(edges)[:, None]
    return edges[:-1, None] + widths * (nodes + 1) / 2, widths * weights / 2
