"""The likelihood of a signal under Poisson streams of fake news: the set-up of the Gaussian-sum filter.

A *branch* is a Gaussian for what one step's new releases add to the state. It is a row with the six fields of
`gaussian_sum`: the weight, the means of A and B, and the covariances AA, AB and BB.
"""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import special

from doxa.core.errors import InputError
from doxa.election.filters.gaussian_sum import FilterModel, allocate_workspace, run_filter, run_one_gaussian
from doxa.election.model.news import ChannelNews
from doxa.election.model.numerics import build_quadrature

_TAIL_PROBABILITY = 1e-6  # release counts in the tail beyond this probability share one branch
_MIN_WEIGHT = 1e-9
_CAPACITIES = 2**12, 2**15, 2**18  # numbers of Gaussians, tried in turn
_MAX_BRANCHES = 3000
_MAX_SUBSTEPS = 64
_TOO_FINE = (
    "The wary voter's filter cannot reach this tolerance at this strength and frequency. "
    "Raise tolerance or steps."
)

Streams = tuple[tuple[float, float], ...]  # each stream's signed amplitude and its frequency


def filter_streams(
    residuals: np.ndarray, times: np.ndarray, news: ChannelNews, level: int
) -> tuple[np.ndarray, np.ndarray]:
    """Filter signals under Poisson streams that share a decay.

    Parameters
    ----------
    residuals : numpy.ndarray
        The signal's increments minus the drift from X, with shape (path, step).
    times : numpy.ndarray
        The observation times.
    news : sequence of (FakeNews, float)
        The streams and their factors.
    level : int
        Level 0 keeps one Gaussian. Each further level halves the cells and subdivides long steps further.

    Returns
    -------
    evidence, expected_news : numpy.ndarray
        The log-likelihood and the posterior mean of F, with shape (path, time).
    """
    decay, steps = news[0][0].decay, np.diff(times)
    streams = tuple((factor * source.strength, source.frequency or 0.0) for source, factor in news)
    # Where many items overlap, cells scale with the standard deviation of their sum and not with one item.
    lifetime = times[-1] / max(1, 2 * decay * times[-1])
    std = math.sqrt(lifetime * sum(amplitude**2 * frequency for amplitude, frequency in streams))
    cell_width = 2.0**-level * max(_get_max_amplitude(streams), std) if level else math.inf
    branches, branch_ranges = _tabulate_branches(steps.tobytes(), decay, streams, level)
    return filter_paths(residuals, build_filter_model(steps, branches, branch_ranges, decay, cell_width))


def build_filter_model(
    steps: np.ndarray, branches: np.ndarray, ranges: np.ndarray, decay: float, width: float
) -> FilterModel:
    """Return the filter's constants for cells of this `width` in A and in decay * B."""
    return FilterModel(steps, np.exp(-decay * steps), branches, ranges, 1 / width, decay / width, _MIN_WEIGHT)


def filter_paths(residuals: np.ndarray, model: FilterModel) -> tuple[np.ndarray, np.ndarray]:
    """Run the filter `model` on each row of `residuals`. The results are those of `filter_streams`."""
    if model.cells_per_a:
        return _run_with_capacity(residuals, model)
    evidence, expected_news = np.zeros((2, len(residuals), model.steps.size + 1))
    run_one_gaussian(residuals, model, allocate_workspace(1), evidence, expected_news)
    if (is_outlier := np.isnan(evidence[:, -1])).any():
        evidence[is_outlier], expected_news[is_outlier] = _run_with_capacity(residuals[is_outlier], model)
    return evidence, expected_news


def _run_with_capacity(residuals: np.ndarray, model: FilterModel) -> tuple[np.ndarray, np.ndarray]:
    """Run the general filter, and repeat with a larger workspace if it overflows."""
    evidence, expected_news = np.zeros((2, len(residuals), model.steps.size + 1))
    for capacity in _CAPACITIES:
        if run_filter(residuals, model, allocate_workspace(capacity), evidence, expected_news):
            return evidence, expected_news
    raise InputError(_TOO_FINE)


def build_count_branches(
    amplitude: float, frequency: float, decay: float, min_age: float, max_age: float
) -> np.ndarray:
    """Return one branch for each number of releases whose ages at the step's end lie between two limits."""
    panel_count = min(1 + int(decay * (max_age - min_age) / 4), 1000)
    ages, weights = map(np.ravel, build_quadrature(np.linspace(min_age, max_age, panel_count + 1)))
    a, b = amplitude * np.exp(-decay * ages) * [np.ones_like(ages), ages]
    item = _centre_moments(
        np.array([[1, *(np.array([a, b, a * a, a * b, b * b]) @ weights / weights.sum())]])
    )

    mean = frequency * (max_age - min_age)
    counts = np.arange(int(mean + 12 * math.sqrt(mean)) + 20)
    pmf = np.exp(special.xlogy(counts, mean) - mean - special.gammaln(counts + 1))
    cutoff = max(int((special.pdtrc(counts, mean) < _TAIL_PROBABILITY).argmax()), 1)
    tail = pmf[cutoff:] / max(pmf[cutoff:].sum(), 1e-300)
    tail_mean = tail @ counts[cutoff:]
    table = np.append(counts[:cutoff], tail_mean)[:, None] * item
    table[:, 0] = np.append(pmf[:cutoff], pmf[cutoff:].sum())
    table[-1, 3:] += tail @ (counts[cutoff:] - tail_mean) ** 2 * _multiply_means(item)[0]
    return table[table[:, 0] > 1e-15]


@lru_cache(maxsize=64)
def _tabulate_branches(steps: bytes, decay: float, streams: Streams, level: int) -> tuple[np.ndarray, ...]:
    """Return the branches of every distinct step length in one table, and each step's range of rows."""
    lengths = np.frombuffer(steps)
    _, first, inverse = np.unique(np.round(np.log(lengths), 9), return_index=True, return_inverse=True)
    tables = [_build_step_branches(step, decay, streams, level) for step in lengths[first]]
    offsets = np.cumsum([0, *map(len, tables)])
    return np.concatenate(tables), np.column_stack([offsets[inverse], offsets[inverse + 1]])


def _build_step_branches(step: float, decay: float, streams: Streams, level: int) -> np.ndarray:
    """Convolve the branches of all streams and substeps. Over a long step, timing is not Gaussian."""
    scale = _get_max_amplitude(streams)
    count = int(
        np.clip(math.ceil(scale * math.sqrt(step * (1 + decay * step)) * level / 3), 1, _MAX_SUBSTEPS)
    )
    substeps = list(pairwise(np.linspace(0, step, count + 1)))
    table, *factors = (build_count_branches(*stream, decay, *ages) for stream in streams for ages in substeps)
    overlap = max(1, math.sqrt(step * sum(frequency for _, frequency in streams)))
    widths = scale * overlap * np.array([0.5 ** max(level, 1), step / (1 + decay * step) / count])
    for factor in factors:
        if max(len(table), len(factor)) > _MAX_BRANCHES:
            raise InputError(_TOO_FINE)
        pairs = (table[:, None] + factor).reshape(-1, 6)
        pairs[:, 0] = np.outer(table[:, 0], factor[:, 0]).ravel()
        table = _merge_branches(pairs[pairs[:, 0] > 1e-15], widths)
    return table[np.argsort(-table[:, 0], kind="stable")]


def _merge_branches(table: np.ndarray, cell_widths: np.ndarray) -> np.ndarray:
    """Merge the branches whose means share a cell, preserving their total weight, mean and covariance."""
    _, cells = np.unique(np.round(table[:, 1:3] / cell_widths) @ [2.0**26, 1], return_inverse=True)
    moments = np.column_stack([table[:, 1:3], table[:, 3:] + _multiply_means(table)])
    weights = np.bincount(cells, table[:, 0])
    means = (np.bincount(cells, table[:, 0] * column) / weights for column in moments.T)
    return _centre_moments(np.column_stack([weights, *means]))


def _centre_moments(table: np.ndarray) -> np.ndarray:
    """Replace the second moments in `table` by covariances."""
    return np.column_stack([table[:, :3], table[:, 3:] - _multiply_means(table)])


def _multiply_means(table: np.ndarray) -> np.ndarray:
    return table[:, [1, 1, 2]] * table[:, [1, 2, 2]]


def _get_max_amplitude(streams: Streams) -> float:
    return max(abs(amplitude) for amplitude, _ in streams)
