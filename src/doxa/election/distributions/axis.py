"""The outcome of a race on one axis, where each candidate's log score is linear in the evidence Y:

    score_k = ln share_k + x_k Y - x_k^2 V / 2.

A candidate therefore wins, or exceeds a share, on one interval of Y. That interval is empty in the dead zone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from doxa.election.distributions.noise import GaussianNoise


@dataclass(frozen=True)
class AxisDistribution:
    """The distribution of the final log-odds on one axis. Every method returns shape (..., candidate).

    Parameters
    ----------
    log_shares : numpy.ndarray
        The logarithm of the voters' current shares, with shape (..., candidate).
    truth : numpy.ndarray
        The probability that each candidate is X, with shape (..., candidate).
    positions : numpy.ndarray
        Each candidate's position x.
    information : numpy.ndarray
        V from now to the election: a scalar, or with shape (..., 1, 1).
    noise : GaussianNoise
        The distribution of Y - x V given X, with parameters shaped like `information`.
    """

    log_shares: np.ndarray
    truth: np.ndarray
    positions: np.ndarray
    information: np.ndarray
    noise: GaussianNoise

    def compute_wins(self) -> np.ndarray:
        """Return each candidate's probability of the most votes."""
        return self.integrate_evidence(*self.find_lead_interval(0.0))

    def sf(self, log_odds: np.ndarray | float) -> np.ndarray:
        """Return the probability that each candidate's final log-odds exceed `log_odds`."""
        (low, _), (high, _) = self._find_share_interval(log_odds)
        return self.integrate_evidence(low, high)

    def cdf(self, log_odds: np.ndarray) -> np.ndarray:
        """Return ``1 - sf(log_odds)``, without cancellation when it is small."""
        (low, _), (high, _) = self._find_share_interval(log_odds)
        outside = self.noise.cdf(self._subtract_drift(low)) + self.noise.sf(self._subtract_drift(high))
        return np.where(low < high, self._marginalize(outside), 1.0)

    def pdf(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the density of each candidate's final log-odds at `log_odds`."""
        ends = self._find_share_interval(log_odds)
        terms = (self._marginalize(self.noise.pdf(self._subtract_drift(y))) / abs(slope) for y, slope in ends)
        return np.where(ends[0][0] < ends[1][0], sum(terms), 0.0)

    def integrate_evidence(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the probability that Y ends between `low` and `high`."""
        return self._marginalize(self.noise.integrate_pdf(*map(self._subtract_drift, (low, high))))

    def find_lead_interval(self, margin: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Return the interval of Y on which each candidate's score exceeds every rival's by `margin`."""
        slopes, intercepts = self._compute_score_differences()
        crossings = (np.asarray(margin)[..., None] - intercepts) / np.where(slopes == 0, 1, slopes)
        low = np.where(slopes > 0, crossings, -np.inf).max(axis=-1)
        return low, np.where(slopes < 0, crossings, np.inf).min(axis=-1)

    def _compute_score_differences(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the slope and intercept of score_k - score_j, with shape (..., k, j)."""
        x = self.positions
        slopes, leads = x[:, None] - x, self.log_shares[..., None] - self.log_shares[..., None, :]
        return slopes, leads - self.information * slopes * (x[:, None] + x) / 2

    def _find_share_interval(self, log_odds: np.ndarray | float) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each end of the interval of Y that exceeds `log_odds`, with the log-odds' derivative there.

        The log-odds are concave in Y, and the lead interval contains this one. Newton's method therefore
        converges monotonically from its ends, and passes the maximum only if there is no root.
        """
        slopes, intercepts = self._compute_score_differences()
        ends = []
        for sign, end in zip((1, -1), self.find_lead_interval(log_odds), strict=True):
            for _ in range(100):
                is_finite = np.isfinite(end)
                rivals = -intercepts - slopes * np.where(is_finite, end, 0)[..., None]
                rivals = np.where(slopes == 0, -np.inf, rivals)
                derivative = (special.softmax(rivals, axis=-1) * slopes).sum(axis=-1)
                is_rising = sign * derivative > 1e-12
                derivative = np.where(is_rising, derivative, sign)
                residual = np.where(is_finite, log_odds + np.logaddexp.reduce(rivals, axis=-1), 0)
                end = np.where(is_finite & ~is_rising, sign * np.inf, end + residual / derivative)
                if (residual < 1e-12 * (1 + np.abs(log_odds))).all():
                    break
            ends.append((end, derivative))
        return ends

    def _subtract_drift(self, evidence: np.ndarray) -> np.ndarray:
        """Return Y - x V, with a new last axis for the value of X."""
        return evidence[..., None] - self.positions * self.information

    def _marginalize(self, conditional: np.ndarray) -> np.ndarray:
        """Average over the last axis, which is the value of X."""
        return (conditional * self.truth[..., None, :]).sum(axis=-1)


def compute_dead_zone(log_shares: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the information V up to which each candidate cannot win, which is 0 if it always can."""
    limits = np.zeros(positions.size)
    for k, x in enumerate(positions):
        left, right = positions < x, positions > x
        deficit = (log_shares - log_shares[k]) / np.where(left | right, np.abs(positions - x), 1)
        pairs = 2 * (deficit[left, None] + deficit[right]) / (positions[right] - positions[left, None])
        limits[k] = pairs.max(initial=0)
    return limits
