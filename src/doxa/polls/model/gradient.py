"""The gradient of one race's log-likelihood, from one backward pass through the filter.

The derivative by the variance of a Gaussian disturbance is (E[r^2] - N) / 2, where r is the adjoint
of that disturbance and N is the variance of r. The expectation is over X and the house effects.

Koopman and Shephard (1992), Exact score for time series models in state space form, Biometrika 79.
"""

import numpy as np
from scipy import linalg

from doxa.kernels.jit import jit
from doxa.polls.model.likelihood import ConditionalState, Model, Observations, compute_tilt


def compute_gradient(observations: Observations, model: Model, state: ConditionalState) -> np.ndarray:
    """Return the derivative of the log-likelihood by each of `model.variances`."""
    candidate_count, dimension = observations.candidate_count, observations.candidate_count - 1
    contrasts, filtered, weights = state.contrasts, state.filtered, np.sqrt(state.posterior.shares[0])

    # Products of these columns sum to the posterior's second moments: one column for the mean given each X,
    # and the others for the covariance of the house effects.
    terminal_adjoints = compute_tilt(np.eye(candidate_count)).T * weights
    inverse = linalg.solve_triangular(
        state.cholesky_factor, np.eye(len(state.cholesky_factor)), lower=True, check_finite=False
    ).T
    means = inverse @ (np.outer(state.whitened_mean, weights) - state.loadings[0].T @ terminal_adjoints)
    values, regressors = filtered.whitened[:, :1], filtered.whitened[:, 1:]
    mean_innovations = (
        values * weights - regressors @ means - filtered.gains[:, :dimension] @ terminal_adjoints
    )
    house_innovations = linalg.blas.dtrmm(1.0, inverse, regressors.T, trans_a=True).T

    diffusion_gradient, noise_gradient, adjoint_integral = _propagate_adjoints(
        observations.times[contrasts.polls],
        contrasts.polls,
        _to_candidate_basis(contrasts.rows.T).T * filtered.scales[:, None],
        np.pad(filtered.gains[:, dimension:], ((0, 0), (1, 0))),
        np.hstack([mean_innovations, house_innovations]),
        np.pad(_to_candidate_basis(terminal_adjoints), ((0, 0), (0, len(inverse)))),
    )
    # A rate also sets the walk's drift, and the normalisation of the weights of X.
    rate_gradient = (
        diffusion_gradient
        + (1 / candidate_count - 0.5) * adjoint_integral @ weights
        - observations.times[-1] * dimension / (2 * candidate_count**2)
    )

    whitening = _to_candidate_basis(np.linalg.inv(model.house_cholesky).T)
    coefficients = np.hstack([means, inverse]).reshape(-1, dimension, candidate_count + len(inverse))
    excess = ((whitening @ coefficients) ** 2).sum(axis=(0, 2)) - len(coefficients) * (whitening**2).sum(
        axis=1
    )
    is_unnamed = observations.houses[: len(noise_gradient)] < 0
    return np.array(
        [rate_gradient, noise_gradient.sum(axis=0), excess / 2 + noise_gradient[is_unnamed].sum(axis=0)]
    )


def _to_candidate_basis(adjoints: np.ndarray) -> np.ndarray:
    """Convert adjoints of z (first axis) to adjoints of each candidate's log share."""
    return np.vstack([-adjoints.sum(axis=0), adjoints])


@jit(fastmath={"contract", "reassoc"})
def _propagate_adjoints(
    times: np.ndarray,
    polls: np.ndarray,
    rows: np.ndarray,
    gains: np.ndarray,
    innovations: np.ndarray,
    terminal_adjoints: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the derivatives by each diffusion and each poll's noise, and the adjoints' time integral.

    `terminal_adjoints` are the contribution of X at the last state. `innovations` is overwritten.
    """
    candidate_count, width = terminal_adjoints.shape
    diffusion_gradient, noise_gradient, adjoint_integral = (
        np.zeros(candidate_count),
        np.zeros((polls[-1] + 1, candidate_count)),
        np.zeros((candidate_count, candidate_count)),
    )
    # r and n accumulate over this poll and later ones, r_later and n_later over later ones only.
    r, r_later = np.zeros((candidate_count, width)), np.zeros((candidate_count, width))
    n, n_later, cross = (
        np.zeros((candidate_count, candidate_count)),
        np.zeros(candidate_count),
        np.zeros((candidate_count, candidate_count)),
    )
    gain_n, gain_cross = np.empty(candidate_count), np.empty(candidate_count)
    for i in range(len(times) - 1, -1, -1):
        innovation_variance = 1.0
        for k in range(candidate_count):
            gain_n[k] = gain_cross[k] = 0.0
        for j in range(candidate_count):
            gain = gains[i, j]
            for c in range(width):
                innovations[i, c] -= gain * r[j, c]
            for k in range(candidate_count):
                gain_n[k] += gain * n[j, k]
                gain_cross[k] += gain * cross[j, k]
        for j in range(candidate_count):
            innovation_variance += gains[i, j] * gain_n[j]
        for j in range(candidate_count):
            row, n_update = rows[i, j], innovation_variance * rows[i, j] - gain_n[j]
            for c in range(width if row else 0):
                r[j, c] += row * innovations[i, c]
            for k in range(candidate_count):
                n[j, k] += n_update * rows[i, k] - row * gain_n[k]
                cross[j, k] -= row * gain_cross[k]
        if i and polls[i - 1] == polls[i]:
            continue
        elapsed = times[i] - times[i - 1] if i else times[i]
        for j in range(candidate_count):
            poll_moment, total_moment = 0.0, 0.0
            for c in range(width):
                poll_moment += (r[j, c] - r_later[j, c]) ** 2
                total_moment += (r[j, c] + terminal_adjoints[j, c]) ** 2
                r_later[j, c] = r[j, c]
            noise_gradient[polls[i], j] = (poll_moment - (n[j, j] - 2 * cross[j, j] + n_later[j])) / 2
            diffusion_gradient[j] += elapsed * (total_moment - n[j, j]) / 2
            n_later[j] = n[j, j]
            for k in range(candidate_count):
                adjoint_integral[j, k] += elapsed * (r[j, k] + terminal_adjoints[j, k])
                cross[j, k] = n[j, k]
    return diffusion_gradient, noise_gradient, adjoint_integral
