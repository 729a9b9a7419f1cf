"""A Gaussian likelihood whose mean and covariance come from an ensemble of runs (Wood 2010).

The covariance of the observations is s^2 (D + r X'X), where X holds the ensemble's deviations in units of the
assumed noise. D is 1 plus a part of the diagonal of X'X, for the directions that a finite ensemble misses.
The noise s and the inflation r >= 1, which absorbs priors of another family, are profiled out.
"""

from collections.abc import Sequence

import numpy as np

_DIAGONAL_SHARE = 0.1
_INFLATIONS = 2.0 ** np.arange(0, 12, 0.25)
_INFLATION_PENALTIES = 0.5 * np.log(_INFLATIONS)
MIN_NOISE = 1e-3


class Gaussian:
    """The distribution of one block of observations, from `paths` with shape (replica, observation)."""

    def __init__(self, paths: np.ndarray, noise: float) -> None:
        self.mean = paths.mean(axis=0)
        deviations = (paths - self.mean) / (noise * np.sqrt(max(len(paths) - 1, 1)))
        self.scale = np.sqrt(1 + _DIAGONAL_SHARE * np.einsum("rn,rn->n", deviations, deviations))
        deviations /= self.scale
        if len(paths) > len(self.mean):  # the same covariance from fewer rows
            deviations = np.linalg.qr(deviations, mode="r")
        eigenvalues, vectors = np.linalg.eigh(deviations @ deviations.T)
        self.eigenvalues, self.axes = eigenvalues.clip(0), vectors.T @ deviations

    def compute_terms(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the quadratic forms of (..., observation) values, and the log-determinant, by inflation."""
        residuals = (observations - self.mean) / self.scale
        variances = 1 + self.eigenvalues[:, None] * _INFLATIONS
        forms = (residuals**2).sum(axis=-1)[..., None] - (residuals @ self.axes.T) ** 2 @ (
            _INFLATIONS / variances
        )
        return forms, np.log(variances).sum(axis=0) + 2 * np.log(self.scale).sum()

    def whiten(self, differences: np.ndarray, inflation: float) -> np.ndarray:
        """Transform (..., observation) differences so that their errors are independent, of variance s^2."""
        scaled, roots = differences / self.scale, np.sqrt(1 + inflation * self.eigenvalues)
        return scaled - (scaled @ self.axes.T * (inflation / (roots * (1 + roots)))) @ self.axes

    def smooth(self, observations: np.ndarray, inflation: float) -> np.ndarray:
        """Return the expected opinions given all `observations`."""
        weights = self.axes @ ((observations - self.mean) / self.scale) / (1 / inflation + self.eigenvalues)
        return self.mean + self.scale * (weights @ self.axes)

    def predict(self, observations: np.ndarray, waves: np.ndarray) -> np.ndarray:
        """Return the expected opinions given the `observations` of earlier `waves` only."""
        residuals, predictions = (observations - self.mean) / self.scale, np.zeros(len(waves))
        precision, evidence = np.eye(len(self.axes)), np.zeros(len(self.axes))
        for indices in np.split(np.arange(len(waves)), np.flatnonzero(np.diff(waves)) + 1):
            axes = self.axes[:, indices]
            predictions[indices] = np.linalg.solve(precision, evidence) @ axes
            precision, evidence = precision + axes @ axes.T, evidence + axes @ residuals[indices]
        return self.mean + self.scale * predictions


def profile_noise(
    gaussians: Sequence[Gaussian], observations: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the log-likelihood of independent blocks, and the noise and inflation that maximize it."""
    terms = [gaussian.compute_terms(block) for gaussian, block in zip(gaussians, observations, strict=True)]
    count = sum(len(gaussian.mean) for gaussian in gaussians)
    forms = np.sum([forms for forms, _ in terms], axis=0)
    variances = np.maximum(forms / count, (MIN_NOISE / 10) ** 2)
    log_determinants = np.sum([log_determinants for _, log_determinants in terms], axis=0)
    scores = -0.5 * (count * np.log(variances) + forms / variances + log_determinants) - _INFLATION_PENALTIES
    best = scores.argmax(axis=-1)
    noise = np.sqrt(np.take_along_axis(variances, best[..., None], axis=-1)[..., 0])
    return scores.max(axis=-1), noise, _INFLATIONS[best]
