"""The joint distribution of many two-candidate races: a multivariate t over their log-ratios z."""

from typing import NamedTuple

import numpy as np
from scipy import special

from doxa.outcomes import select_margin_winners
from doxa.outcomes.votes import QUANTILES

DEGREES = 6

_T_SCALE = np.sqrt((DEGREES - 2) / DEGREES)
_JITTER = 1e-10
_PROPOSALS_PER_BATCH = 100_000
_MAX_PROPOSED_VALUES = 30_000_000


class JointDistribution(NamedTuple):
    """The mean and the covariance of z, which is the log of the first candidate's votes over the second's."""

    mean: np.ndarray
    covariance: np.ndarray

    @property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each race."""
        return np.sqrt(self.covariance.diagonal())

    def compute_summary(self) -> np.ndarray:
        """Return the first candidate's win probability, median share and its bounds: (race, 4)."""
        scales = self.spreads * _T_SCALE
        quantiles = self.mean[:, None] + np.outer(scales, special.stdtrit(DEGREES, [0.5, *QUANTILES]))
        return np.column_stack([special.stdtr(DEGREES, self.mean / scales), special.expit(quantiles)])

    def draw_log_ratios(
        self, count: int, generator: np.random.Generator, winners: dict[int, int]
    ) -> np.ndarray:
        """Draw (draw, race), given the index of the winner of each race in `winners`.

        The given races come first in the Cholesky factor, so rejection needs only their own variates. Fewer
        than `count` draws are returned if the condition is very improbable.
        """
        given_count = len(winners)
        order = np.array([*winners, *(race for race in range(len(self.mean)) if race not in winners)])
        factor = np.linalg.cholesky(self.covariance[np.ix_(order, order)] + _JITTER * np.eye(len(order)))
        batches, accepted_count = [], 0
        batch_size = _PROPOSALS_PER_BATCH if winners else count
        for _ in range(max(_MAX_PROPOSED_VALUES // (batch_size * (given_count + 1)), 1)):
            scales = np.sqrt((DEGREES - 2) / generator.chisquare(DEGREES, (batch_size, 1)))
            normals = generator.standard_normal((batch_size, given_count))
            fixed_ratios = self.mean[order[:given_count]] + scales * (
                normals @ factor[:given_count, :given_count].T
            )
            is_accepted = (select_margin_winners(fixed_ratios) == list(winners.values())).all(axis=1)
            batches.append(np.hstack([scales, normals])[is_accepted])
            if (accepted_count := accepted_count + len(batches[-1])) >= count:
                break
        accepted = np.vstack(batches)[:count]
        normals = generator.standard_normal((len(accepted), len(order)))
        normals[:, :given_count] = accepted[:, 1:]
        log_ratios = normals @ factor[np.argsort(order)].T
        log_ratios *= accepted[:, :1]
        return np.add(log_ratios, self.mean, out=log_ratios)


def match_pairs(labels: np.ndarray) -> np.ndarray:
    """Return the matrix that is true where two entries of `labels` are equal."""
    return labels[:, None] == labels
