"""The likelihood ratio of a signal under one fake item of any shape m, released at a random time u:

    L(u) = exp(sum over steps of dm (y - dm / 2) / dt),

where the residual y is a step's increment minus the drift from X, and dm is the item's increment.

Brody and Meier, "Mathematical models for fake news".
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from doxa.election.model.news import FakeNews
from doxa.election.model.numerics import cumsum_from_zero

_VALUES_PER_BLOCK = 500_000
_NODES = (1 + chebyshev.chebpts1(12)) / 2  # interpolation nodes on [0, 1]


class _ReleaseGrid(NamedTuple):
    """A quadrature over the release time of `source`. `releases` and `log_weights` are (step, node)."""

    times: np.ndarray
    source: FakeNews
    factor: float
    releases: np.ndarray
    log_weights: np.ndarray

    def score_first_step(self, residuals: np.ndarray, steps: slice = slice(None)) -> np.ndarray:
        """Return ln(weight * L) at the end of each release's own step, with shape (node, path, step)."""
        ends, lengths = self.times[1:][steps], np.diff(self.times)[steps]
        dm = self.factor * self.source.evaluate_item(ends - self.releases[steps].T)[:, None]
        return self.log_weights[steps].T[:, None] + dm / lengths * (residuals[:, steps] - dm / 2)


def compute_release_evidence(
    residuals: np.ndarray, times: np.ndarray, source: FakeNews, factor: float, order: int
) -> np.ndarray:
    """Integrate L over the release time, at each observation time.

    Parameters
    ----------
    residuals : numpy.ndarray
        With shape (path, step).
    times : numpy.ndarray
        The observation times.
    source : FakeNews
        An item with a `release` distribution.
    factor : float
        The factor by which it is added to the signal.
    order : int
        The number of quadrature nodes in each step.

    Returns
    -------
    numpy.ndarray
        The log-likelihood ratio against no fake news, with shape (path, time).
    """
    releases, weights = source.build_release_quadrature(times, order)
    with np.errstate(divide="ignore"):
        log_weights, log_pending = np.log(weights), np.log(source.release.sf(times[1:]))
    grid = _ReleaseGrid(times, source, factor, releases, log_weights)
    if source.shape is not None:
        released = _filter_general(residuals, grid)
    elif source.decay == 0:
        released = _filter_linear(residuals, grid)
    else:
        released, panel_counts = np.empty(residuals.shape), _count_panels(residuals, grid)
        for count in np.unique(panel_counts):
            rows = residuals[mask := panel_counts == count]
            released[mask] = _filter_damped(rows, grid, count) if count else _filter_general(rows, grid)
    return np.pad(np.logaddexp(released, log_pending), ((0, 0), (1, 0)))


def compute_release_likelihood(
    residuals: np.ndarray, times: np.ndarray, source: FakeNews, factor: float, releases: np.ndarray
) -> np.ndarray:
    """Return ln L(u) of the whole signal for each u in `releases`, with shape (path, release)."""
    steps, blocks = np.diff(times), []
    for block in np.array_split(releases, 1 + releases.size * times.size // _VALUES_PER_BLOCK):
        dm = factor * np.diff(source.evaluate_item(times - block[:, None]))
        blocks.append(residuals @ (dm / steps).T - (dm**2 / steps).sum(axis=1) / 2)
    return np.concatenate(blocks, axis=1)


def _filter_linear(residuals: np.ndarray, grid: _ReleaseGrid) -> np.ndarray:
    """After its first step, a linear item's dm does not depend on u, so one cumulative sum serves every u."""
    slope = grid.factor * grid.source.strength
    drift = cumsum_from_zero(slope * (residuals - slope * np.diff(grid.times) / 2), axis=1)[:, 1:]
    blocks = np.array_split(residuals, 1 + len(residuals) * grid.releases.size // _VALUES_PER_BLOCK)
    first_step = np.concatenate([np.logaddexp.reduce(grid.score_first_step(block)) for block in blocks])
    return drift + np.logaddexp.accumulate(first_step - drift, axis=1)


def _count_panels(residuals: np.ndarray, grid: _ReleaseGrid) -> np.ndarray:
    """Return enough panels for each path that ln L(u) varies by at most 5 on one, or 0 to not use panels."""
    strength, decay, steps = abs(grid.factor) * grid.source.strength, grid.source.decay, np.diff(grid.times)
    excursion = strength * np.ptp(cumsum_from_zero(residuals, axis=1), axis=1)
    max_slope = 2.5 * decay * excursion + strength**2  # from summation by parts
    width = np.minimum(5 / (max_slope + 1e-300), 0.7 / decay) - steps.max()
    counts = 2 ** np.ceil(np.log2(np.maximum(grid.times[-1] / np.maximum(width, steps.min()), 1)))
    is_faster = (2 * counts * _NODES.size < grid.releases.size) & (width > steps.min())
    return counts.astype(int) * (is_faster & (excursion < 100))  # more could overflow in `_filter_damped`


def _filter_damped(residuals: np.ndarray, grid: _ReleaseGrid, panel_count: int) -> np.ndarray:
    """Filter a damped item in time proportional to the number of steps.

    After its first step, an item's contribution to ln L is smooth in u. The releases in a panel of time
    therefore transfer their weights to a few nodes by interpolation.
    """
    times, decay = grid.times, grid.source.decay
    evidence, steps = np.full(residuals.shape, -np.inf), np.diff(times)
    for first, last in pairwise(np.unique(times.searchsorted(np.linspace(0, times[-1], panel_count + 1)))):
        start, width, panel = times[first], times[last] - times[first], slice(last - first)
        ages = times[first:] - (start + width * _NODES[:, None, None])  # negative ages keep it smooth
        dm = grid.factor * grid.source.strength * np.diff(ages * np.exp(-decay * ages))
        scores = np.cumsum((residuals[:, first:] - dm / 2) * (dm / steps[first:]), axis=2)
        offset = scores[_NODES.size // 2].copy()
        ratios = np.exp(np.subtract(scores, offset, out=scores), out=scores)  # (node, path, step)

        first_step = np.exp(grid.score_first_step(residuals, slice(first, last)) - offset[:, panel])
        basis = _evaluate_lagrange_basis((grid.releases[first:last].T - start) / width)
        transferred = sum(weight[:, None] * value for weight, value in zip(basis, first_step, strict=True))
        weights = np.cumsum(transferred / ratios[..., panel], axis=2)
        ratios[..., panel] *= weights
        ratios[..., last - first :] *= weights[..., -1:]
        with np.errstate(divide="ignore"):  # the prior may have no mass on this panel
            evidence[:, first:] = np.logaddexp(evidence[:, first:], offset + np.log(sum(ratios)))
    return evidence


def _evaluate_lagrange_basis(points: np.ndarray) -> np.ndarray:
    """Return the weight of each of `_NODES` at `points`, from (release, step) to (release, node, step)."""
    at_points, at_nodes = (chebyshev.chebvander(2 * x - 1, _NODES.size - 1) for x in (points, _NODES))
    return (at_points @ np.linalg.inv(at_nodes)).swapaxes(1, 2)


def _filter_general(residuals: np.ndarray, grid: _ReleaseGrid) -> np.ndarray:
    """Update every release time at every later step, in time proportional to the square of the steps."""
    times, source, factor, releases, log_weights = grid
    is_possible = np.isfinite(log_weights)
    releases, counts = releases[is_possible], is_possible.sum(axis=1).cumsum()
    scores = np.tile(log_weights[is_possible], (len(residuals), 1))
    sizes, evidence = np.zeros(releases.size), np.full(residuals.shape, -np.inf)
    for k in np.flatnonzero(counts):
        active, step = slice(counts[k]), times[k + 1] - times[k]
        dm = factor * source.evaluate_item(times[k + 1] - releases[active]) - sizes[active]
        sizes[active] += dm
        scores[:, active] += (residuals[:, k, None] - dm / 2) * (dm / step)
        largest = scores[:, active].max(axis=1)
        evidence[:, k] = largest + np.log(np.exp(scores[:, active] - largest[:, None]).sum(axis=1))
    return evidence
