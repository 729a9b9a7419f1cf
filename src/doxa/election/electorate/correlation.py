"""Correlated issues: a joint prior over one candidate's positions, and its effect on the posterior.

The prior is the distribution of greatest entropy with each issue's own prior and the given correlations. The
signals are independent given the positions, so with pi_k the posterior from issue k alone,

    P(x | signals)  is proportional to  p(x) prod_k pi_k(x_k) / p_k(x_k).
"""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from doxa.core.errors import InputError
from doxa.core.parallel import split_batches
from doxa.core.validation import require_choice, validate_float
from doxa.election.race import Race

Correlation = float | Mapping[tuple[Hashable, Hashable], float] | None

_MAX_COMBINATIONS = 4096
_MOMENT_TOLERANCE = 1e-7
_BATCH_VALUES = 200_000


class JointPrior(NamedTuple):
    """A distribution over the combinations of positions on the correlated issues.

    Attributes
    ----------
    issues : list of int
        The indices of those issues.
    cells : numpy.ndarray
        The index of each issue's value in each combination, with shape (issue, combination).
    positions : numpy.ndarray
        Those values.
    probabilities : numpy.ndarray
        The probability of each combination.
    ratios : numpy.ndarray
        That over its probability if the issues were independent.
    """

    issues: list[int]
    cells: np.ndarray
    positions: np.ndarray
    probabilities: np.ndarray
    ratios: np.ndarray

    def draw_cells(self, truths: Sequence[float | None], variates: np.ndarray) -> np.ndarray:
        """Map uniform `variates` to (issue, replica) value indices, given the `truths` that are not None."""
        is_allowed = [
            (row == truth) | (truth is None) for row, truth in zip(self.positions, truths, strict=True)
        ]
        cumulative = np.cumsum(self.probabilities * np.all(is_allowed, axis=0))
        if not cumulative[-1]:
            raise InputError("candidates has a position whose prior is 0, which `correlation` cannot extend.")
        return self.cells[:, np.searchsorted(cumulative, variates * cumulative[-1])]

    def compute_means(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Combine each issue's own posterior, (..., value), into the mean positions, (..., issue)."""
        rows = [np.maximum(share.reshape(-1, share.shape[-1]), 1e-20) for share in shares]
        means = np.empty((len(rows[0]), len(rows)))
        for batch in split_batches(len(means), 1 + _BATCH_VALUES // len(self.ratios)):
            factors = (row[batch].take(cell, axis=1) for row, cell in zip(rows, self.cells, strict=True))
            joint = math.prod(factors, start=self.ratios)
            means[batch] = np.einsum("rc,kc->rk", joint, self.positions) / joint.sum(axis=1, keepdims=True)
        return means.reshape(*shares[0].shape[:-1], len(rows))


def build_joint_prior(
    correlation: Correlation, names: list[Hashable], races: list[Race]
) -> JointPrior | None:
    """Validate `correlation` for the issues with these `names` and `races`. Return None if all are zero."""
    pairs = _validate_pairs(correlation, names)
    if not any(pairs.values()):
        return None
    issues = sorted(set().union(*pairs))
    supports = [np.flatnonzero(races[issue].prior) for issue in issues]
    if min(map(len, supports)) < 2:
        raise InputError("correlation needs issues whose priors allow at least two positions.")
    if (cell_count := math.prod(map(len, supports))) > _MAX_COMBINATIONS:
        raise InputError(
            f"correlation joins {cell_count:,} combinations of positions, over the limit of "
            f"{_MAX_COMBINATIONS:,}. Correlate fewer issues, or give them fewer values."
        )
    cells = np.array(list(itertools.product(*supports))).T
    positions = np.array([races[issue].loadings[0, cell] for issue, cell in zip(issues, cells, strict=True)])
    marginals = np.array([races[issue].prior[cell] for issue, cell in zip(issues, cells, strict=True)])
    independent = marginals.prod(axis=0)
    centred = positions - (positions @ independent)[:, None]
    scores = dict(zip(issues, centred / np.sqrt(centred**2 @ independent)[:, None], strict=True))
    constraints = [scores[first] * scores[second] - value for (first, second), value in pairs.items()]
    for issue, cell, support in zip(issues, cells, supports, strict=True):
        constraints += [(cell == value) - races[issue].prior[value] for value in support[1:]]
    probabilities = _maximize_entropy(independent, np.array(constraints))
    return JointPrior(issues, cells, positions, probabilities, probabilities / independent)


def _validate_pairs(correlation: Any, names: list[Hashable]) -> dict[tuple[int, int], float]:
    """Return the correlations by ascending pair of issue indices."""
    if not isinstance(correlation, Mapping):
        value = validate_float("correlation", 0 if correlation is None else correlation, -1, 1)
        if value and len(names) < 2:
            raise InputError("correlation needs at least two issues.")
        return dict.fromkeys(itertools.combinations(range(len(names)), 2), value)
    pairs: dict[tuple[int, int], float] = {}
    for key, value in correlation.items():
        if not isinstance(key, tuple) or len(key) != 2 or key[0] == key[1]:
            raise InputError(
                f"correlation must be one number, or map pairs of two issues to one, not {key!r}."
            )
        first, second = sorted(names.index(require_choice("issue", name, names)) for name in key)
        if (first, second) in pairs:
            raise InputError(f"correlation has the pair {key!r} twice. Keep one entry.")
        pairs[first, second] = validate_float("correlation", value, -1, 1)
    return pairs


def _maximize_entropy(base: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """Tilt `base` exponentially until each row of `constraints` has mean 0, by Newton's method."""
    log_weights = np.log(base)
    for _ in range(100):
        probabilities = special.softmax(log_weights)
        means = constraints @ probabilities
        if abs(means).max() < _MOMENT_TOLERANCE / 100:
            break
        covariance = np.cov(constraints, aweights=probabilities, bias=True)
        step = np.linalg.lstsq(covariance, means)[0] @ constraints
        trials = log_weights - 0.5 ** np.arange(12)[:, None] * step / max(np.ptp(step) / 10, 1)
        log_weights = trials[special.logsumexp(trials, axis=1).argmin()]
    if abs(means).max() > _MOMENT_TOLERANCE:
        raise InputError("correlation is impossible for the issues' priors. Move its values towards 0.")
    return probabilities
