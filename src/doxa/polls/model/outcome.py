"""Predict the result from opinion at the last poll, as a mixture over the rate and the shared error."""

from typing import NamedTuple

import numpy as np
from scipy import special

from doxa.core.random import create_generator
from doxa.election import win_probability
from doxa.outcomes import select_winners
from doxa.outcomes.votes import QUANTILES
from doxa.polls.model.fitting import Fit
from doxa.polls.model.likelihood import to_shares

INTERVAL = QUANTILES[1] - QUANTILES[0]

# Polls sometimes miss by far more than usual, so the shared error follows Student's t with 5 degrees of
# freedom: a normal error whose variance is its mean times one of these factors.
TAIL_FACTORS = np.exp(np.linspace(-2, 3.5, 12))
TAIL_WEIGHTS = special.softmax(-2.5 * np.log(TAIL_FACTORS) - 1.5 / TAIL_FACTORS)

SUMMARY_COLUMNS = ["win_probability", "share", "low", "high"]
POINT_COUNT = 100_000

_QUANTILES = np.array(QUANTILES)


class OutcomeDistribution(NamedTuple):
    """A mixture of elections, each with its current shares and the remaining covariance of z."""

    weights: np.ndarray  # (component,)
    shares: np.ndarray  # (race, component, candidate)
    covariances: np.ndarray  # (race, component, z, z)

    @property
    def expected_shares(self) -> np.ndarray:
        return self.weights @ self.shares

    def compute_summary(self, contender_count: int | None = None) -> np.ndarray:
        """Return the win probability, the expected share and its bounds: (race, candidate, 4).

        Only the first `contender_count` candidates can win. The rest are aggregates of minor ones.
        """
        if self.shares.shape[-1] == 2:
            win_probabilities, bounds = self._summarise_exactly()
        else:
            points = self._place_points(
                create_generator(0).standard_normal((POINT_COUNT // 2, self.shares.shape[-1] - 1))
            )
            win_probabilities, bounds = (part[None] for part in summarise_points(points, contender_count))
        return np.dstack([win_probabilities, self.expected_shares, bounds])

    def draw_shares(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Draw the first race's final shares: (draw, candidate)."""
        probabilities = (self.weights[:, None] * self.shares[0]).ravel()
        sizes = generator.multinomial(count, probabilities / probabilities.sum()).reshape(
            self.shares[0].shape
        )
        normals = generator.standard_normal((count, self.shares.shape[-1] - 1))
        return generator.permutation(self._transform_normals(normals, sizes))

    def compute_pair_spread(self, first: int, second: int) -> float:
        """Return the normal standard deviation that reproduces two candidates' odds in the first race."""
        contrast = np.eye(self.shares.shape[-1])[first] - np.eye(self.shares.shape[-1])[second]
        spreads = np.sqrt(self.covariances[0] @ contrast[1:] @ contrast[1:])
        lead = max(abs(np.log(self.expected_shares[0]) @ contrast), 1e-6)
        log_upset = special.logsumexp(special.log_ndtr(-lead / spreads), b=self.weights)
        return float(-lead / special.ndtri_exp(log_upset))

    def _summarise_exactly(self) -> tuple[np.ndarray, np.ndarray]:
        spreads = np.sqrt(self.covariances[..., 0, 0])
        win_probabilities = [
            win_probability(self.shares[..., candidate], spreads) @ self.weights for candidate in range(2)
        ]
        bounds = np.full((2, len(spreads)), 0.5)
        for step in 0.5 ** np.arange(2, 24):
            above = win_probability(self.shares[..., 0], spreads, above=bounds[..., None]) @ self.weights
            bounds += np.where(1 - above < _QUANTILES[:, None], step, -step)
        return np.clip(np.column_stack(win_probabilities), 0, 1), np.stack(
            [bounds.T, 1 - bounds.T[:, ::-1]], axis=1
        )

    def _place_points(self, normals: np.ndarray) -> np.ndarray:
        """Return the first race's shares at `normals` and their negatives, stratified by component."""
        normals = normals.repeat(2, axis=0)
        normals[::2] *= -1
        ends = np.rint((self.weights[:, None] * self.shares[0][:, self._order]).cumsum() * len(normals))
        sizes = np.diff(ends, prepend=0).astype(int).reshape(self.shares[0].shape)
        return self._transform_normals(normals, sizes[:, np.argsort(self._order)])

    @property
    def _order(self) -> np.ndarray:
        """The candidates in order of share, which makes the order of columns irrelevant."""
        return np.argsort(-self.expected_shares[0])

    def _transform_normals(self, normals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Convert `normals`, in place, to final shares. `sizes` counts the rows of each component and X."""
        order, count = self._order, self.shares.shape[-1]
        rebase = (np.eye(count)[order[1:]] - np.eye(count)[order[0]])[:, 1:]
        covariances = rebase @ self.covariances[0] @ rebase.T
        blocks = np.split(normals, sizes.sum(axis=1).cumsum()[:-1])
        for block, current_shares, covariance, counts_by_x in zip(
            blocks, self.shares[0][:, order], covariances, sizes[:, order], strict=True
        ):
            drifts = np.vstack([np.zeros(count - 1), covariance]).repeat(counts_by_x, axis=0)
            centre = np.log(current_shares[1:] / current_shares[0]) - covariance.diagonal() / 2
            block[:] = centre + drifts + block @ np.linalg.cholesky(covariance).T
        return to_shares(normals)[:, np.argsort(order)]


def summarise_points(shares: np.ndarray, contender_count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's frequency of winning in `shares` (point, candidate), and its bounds."""
    wins = np.bincount(select_winners(shares[:, :contender_count]), minlength=shares.shape[1])
    return wins / len(shares), np.quantile(shares, _QUANTILES, 0).T


def predict_outcome(fit: Fit, years_left: np.ndarray) -> OutcomeDistribution:
    """Return the distribution of each race's result, which is `years_left` after its last poll."""
    shares = np.stack([posterior.shares for posterior in fit.posteriors], axis=1)
    pairs = zip(fit.posteriors, fit.models, strict=True)
    base_covariances = np.stack(
        [posterior.covariance + years_left[:, None, None] * model.diffusion for posterior, model in pairs], 1
    )
    # The polls carry no information on the shared error, so scaling it only adds to the covariance.
    tail_covariances = (TAIL_FACTORS[:, None, None] - 1) * fit.best.shared_covariance
    covariances = (base_covariances[:, :, None] + tail_covariances).reshape(
        len(shares), -1, *tail_covariances.shape[1:]
    )
    weights = np.outer(fit.weights, TAIL_WEIGHTS).ravel()
    return OutcomeDistribution(weights, shares.repeat(len(TAIL_FACTORS), axis=1), covariances)
