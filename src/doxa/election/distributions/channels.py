"""The outcome of a race with one channel for each candidate. Given X, the log scores are independent:

score_k = ln share_k + (1 if X = k else 0) V_k - V_k / 2 + Z_k.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from doxa.election.distributions.noise import GaussianNoise
from doxa.election.model.numerics import build_quadrature

MIN_INFORMATION = 1e-18  # a smaller variance is lost in the rounding of a score
_SOBOL_POINTS = 2**15
_MIN_RELATIVE_BANDWIDTH = 0.03


@dataclass(frozen=True)
class ChannelDistribution:
    """The distribution of the final log-odds with a channel each. Every method returns (..., candidate).

    Parameters
    ----------
    log_shares : numpy.ndarray
        The logarithm of the voters' current shares.
    truth : numpy.ndarray
        The probability that each candidate is X.
    information : numpy.ndarray
        Each channel's V, from now to the election.
    noises : sequence of GaussianNoise
        The distribution of each channel's Z.
    """

    log_shares: np.ndarray
    truth: np.ndarray
    information: np.ndarray
    noises: Sequence[GaussianNoise]

    def compute_wins(self) -> np.ndarray:
        """Return each candidate's probability of the most votes, by quadrature over the winning score."""
        scores, weights = map(np.ravel, build_quadrature(self._build_panel_edges()))
        offsets = scores - self._means[..., None]  # (candidate, whether it is X, node)
        values = [(noise.cdf(z), noise.pdf(z)) for noise, z in zip(self.noises, offsets, strict=True)]
        cdf, pdf = np.moveaxis(np.array(values), 1, 0)
        hazard = np.divide(pdf, cdf, out=np.zeros_like(cdf), where=cdf > 0)
        # Row k of `joint` is the probability that X = k and that every score is below the node.
        joint = np.divide(cdf[:, 1], cdf[:, 0], out=np.zeros_like(cdf[:, 0]), where=cdf[:, 0] > 0)
        joint *= self.truth[:, None] * cdf[:, 0].prod(axis=0)
        wins = (hazard[:, 1] * joint + hazard[:, 0] * (joint.sum(axis=0) - joint)) @ weights
        return wins / wins.sum()

    def sf(self, log_odds: np.ndarray | float) -> np.ndarray:
        """Return the probability that each candidate's final log-odds exceed `log_odds`."""
        return self._average_over_rivals("sf", log_odds)

    def cdf(self, log_odds: np.ndarray) -> np.ndarray:
        """Return ``1 - sf(log_odds)``, without cancellation when it is small."""
        return self._average_over_rivals("cdf", log_odds)

    def pdf(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the density of each candidate's final log-odds at `log_odds`."""
        density = self._average_over_rivals("pdf", log_odds)
        widths = np.array([bandwidth for *_, bandwidth in self._rival_scores])
        if (needs_smoothing := widths > [noise.std for noise in self.noises]).any():
            smoothed = (self.sf(log_odds - 2 * widths) - self.sf(log_odds + 2 * widths)) / (4 * widths)
            density[..., needs_smoothing] = smoothed[..., needs_smoothing]
        return density

    @cached_property
    def _means(self) -> np.ndarray:
        """Each candidate's score without Z, if it is not X and if it is."""
        return self.log_shares[:, None] + self.information[:, None] * [-0.5, 0.5]

    def _build_panel_edges(self) -> np.ndarray:
        """Cover each score with panels about one standard deviation wide.

        An unlikely winner wins far above its mean, so its panels extend past every rival's, or to underflow.
        """
        moments = np.array([[noise.centre, noise.std, *noise.tail_extent] for noise in self.noises])
        centres, stds, lower, upper = moments.T[..., None]
        means, upper = self._means + centres, np.maximum(upper, 9 * stds)
        lows = means - np.maximum(lower, 9 * stds)
        highs = np.minimum(means + np.maximum(upper, 39 * stds), (means + upper / 2).max() + upper)
        # Rounding to a power of two lets candidates with similar variances share panels.
        widths = np.broadcast_to(2 ** np.floor(np.log2(stds)), means.shape)
        ranges = zip(np.floor(lows / widths).flat, (highs / widths).flat, widths.flat, strict=True)
        return np.unique(np.concatenate([np.arange(low, high + 1) * width for low, high, width in ranges]))

    @cached_property
    def _rival_scores(self) -> list[tuple[np.ndarray, np.ndarray, float]]:
        """For each candidate, the log-sum-exp of its rivals' scores minus its own mean, from Sobol points.

        Each entry is (values, weights, bandwidth). Points are merged in bins far narrower than the bandwidth,
        which is the candidate's own standard deviation or, if that is tiny, a fraction of the rivals'.
        """
        from scipy.stats import qmc  # slow to import

        count, merged, max_std = len(self.noises), [], max(noise.std for noise in self.noises)
        truth_points, *points = qmc.Sobol(count + 1, seed=0).random(_SOBOL_POINTS).T.clip(1e-12, 1 - 1e-12)
        scores = self._means[:, :1] + [noise.ppf(row) for noise, row in zip(self.noises, points, strict=True)]
        is_truth = np.searchsorted(self.truth.cumsum()[:-1], truth_points) == np.arange(count)[:, None]
        if_truth = _logsumexp_other_rows(scores) - self._means[:, 1:]
        if_other = _logsumexp_other_rows(scores + is_truth * self.information[:, None]) - self._means[:, :1]
        for k, noise in enumerate(self.noises):
            others = if_other[k] if is_truth[k].all() else if_other[k, ~is_truth[k]]
            values, sizes = np.append(if_truth[k], others), [_SOBOL_POINTS, others.size]
            weights = np.repeat(np.divide([self.truth[k], 1 - self.truth[k]], sizes), sizes)
            bandwidth = max(noise.std, _MIN_RELATIVE_BANDWIDTH * min(if_truth[k].std(), max_std))
            bins, _ = pd.factorize(np.floor(values * 50 / bandwidth))
            mass = np.bincount(bins, weights)
            merged.append((np.bincount(bins, weights * values) / np.maximum(mass, 1e-300), mass, bandwidth))
        return merged

    def _average_over_rivals(self, method: str, log_odds: np.ndarray | float) -> np.ndarray:
        """Average the exact `method` of each candidate's own noise over its rivals' scores."""
        levels = np.broadcast_to(log_odds, (*np.shape(log_odds)[:-1], len(self.noises)))
        result = np.empty(levels.shape)
        for k, (values, weights, _) in enumerate(self._rival_scores):
            result[..., k] = getattr(self.noises[k], method)(levels[..., k, None] + values) @ weights
        return result


def _logsumexp_other_rows(scores: np.ndarray) -> np.ndarray:
    """For each row of `scores`, return the log-sum-exp of all the other rows."""
    is_largest = np.arange(len(scores))[:, None] == scores.argmax(axis=0)
    others = np.where(is_largest, -np.inf, scores)
    largest, second = scores.max(axis=0), others.max(axis=0)
    weights = np.exp(others - second)
    total = weights.sum(axis=0)
    with_largest = largest + np.log(1 + np.exp(second - largest) * (total - weights))
    return np.where(is_largest, second + np.log(total), with_largest)
