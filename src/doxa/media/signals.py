"""Sources whose signals are independent and identically distributed, and need not be coin tosses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import validate_array, validate_positive
from doxa.core.errors import InputError
from doxa.core.random import Stream
from doxa.core.validation import validate_float
from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key, draw_uniform
from doxa.media.society import normalize_rows
from doxa.media.sources import Source

_MIN_LOG_RATIO = -690.0  # a lower one would round to 0, which no later evidence could undo
_TAIL_PROBABILITY = 1e-15
_MAX_OUTCOMES = 100_000
_STREAM_ID = int(Stream.SIGNALS)
_PANELS_PER_HALF, _NODES_PER_PANEL = 250, 8


class Signal(Source):
    """One draw a step from ``family(bias)``, which every agent observes.

    Parameters
    ----------
    bias : float
        The true parameter, from 0 to 1.
    family : callable
        Maps an array of biases to a frozen `scipy.stats` distribution, continuous or discrete.

    Examples
    --------
    >>> from scipy import stats
    >>> counts = Signal(0.6, lambda bias: stats.poisson(1 + 5 * bias))
    >>> counts.compute_divergences(np.array([0.2, 0.6])).round(4).tolist()
    [0.7726, 0.0]
    """

    def __init__(self, bias: float, family: Callable[[Any], Any]) -> None:
        self.bias, self.family = validate_float("bias", bias, 0, 1), family
        if not callable(family) or not all(hasattr(family(self.bias), name) for name in ("ppf", "isf")):
            raise InputError(
                "family must map a bias to a frozen distribution, such as scipy.stats.norm(bias)."
            )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with the true bias {self.bias:g}>"

    def true_bias(self, steps: np.ndarray) -> np.ndarray:
        return np.full(len(steps), self.bias)

    def likelihoods(self, grid: np.ndarray, steps: range, replicas: range, seed: int) -> np.ndarray:
        variates = np.empty((len(replicas), len(steps)))
        _fill_uniform(variates, seed, replicas.start, steps.start)
        return self._compute_likelihoods(grid, variates)

    def compute_divergences(self, grid: np.ndarray) -> np.ndarray:
        """Compute the mean evidence that one signal gives against each bias.

        Parameters
        ----------
        grid : numpy.ndarray
            The biases.

        Returns
        -------
        numpy.ndarray
            KL(truth || bias) in nats.
        """
        signals, weights = self._build_quadrature()
        logs = self._compute_logs(np.append(grid, self.bias), signals[weights > 0])
        return np.maximum(((logs[:, -1:] - logs[:, :-1]) * weights[weights > 0, None]).sum(axis=0), 0)

    def _find_nearest_bins(self, grid: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Off the grid, the bin that agents learn depends on the family."""
        is_truth = abs(grid - self.bias) < 1e-9
        return np.full(
            truth.shape, is_truth.argmax() if is_truth.any() else self.compute_divergences(grid).argmin()
        )

    def _compute_likelihoods(self, grid: np.ndarray, variates: np.ndarray) -> np.ndarray:
        """Return (..., theta), with a maximum of 1, for the signals whose quantile levels are `variates`."""
        return _exponentiate(self._compute_logs(grid, self.family(self.bias).ppf(variates)))

    def _compute_logs(self, grid: np.ndarray, signals: np.ndarray) -> np.ndarray:
        distribution = self.family(grid)
        with np.errstate(all="ignore"):
            logs = getattr(distribution, "logpmf", None) or distribution.logpdf
            logs = logs(signals[..., None])
        if logs.shape[-1] != len(grid) or not (logs < np.inf).all():
            raise InputError(
                "family must give a valid distribution for each bias of the grid, such as 0 and 1."
            )
        return logs

    def _build_quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Return signals and their probabilities under the true bias."""
        truth = self.family(self.bias)
        if hasattr(truth, "pmf"):
            low, high = truth.ppf(_TAIL_PROBABILITY), truth.isf(_TAIL_PROBABILITY)
            if not high - low < _MAX_OUTCOMES:
                raise InputError(f"family has over {_MAX_OUTCOMES:,} likely outcomes. Use a continuous one.")
            outcomes = np.arange(low, high + 1)
            return outcomes, truth.pmf(outcomes)
        # Gauss-Legendre panels in the tail probability, which shrink geometrically towards both ends.
        edges = np.geomspace(_TAIL_PROBABILITY, 0.5, _PANELS_PER_HALF + 1)
        nodes, weights = np.polynomial.legendre.leggauss(_NODES_PER_PANEL)
        radii = np.diff(edges)[:, None] / 2
        levels = (edges[:-1, None] + radii * (1 + nodes)).ravel()
        signals = np.append(truth.ppf(levels), truth.isf(levels))
        return signals, np.tile((radii * weights).ravel(), 2) * ~np.isin(signals, truth.support())


class GaussianSignal(Signal):
    """A reading of the bias at each step, with normal noise.

    Parameters
    ----------
    bias : float
        The mean of the readings, from 0 to 1.
    noise : float
        Their standard deviation. At 0.5, a reading tells about as much as a coin toss.
    """

    def __init__(self, bias: float, noise: float = 0.5) -> None:
        self.bias = validate_float("bias", bias, 0, 1)
        self.noise = validate_float("noise", validate_positive("noise", noise), 1e-6, 1e6)

    def compute_divergences(self, grid: np.ndarray) -> np.ndarray:
        return ((grid - self.bias) / self.noise) ** 2 / 2

    def _compute_likelihoods(self, grid: np.ndarray, variates: np.ndarray) -> np.ndarray:
        offsets = (grid - self.bias) / self.noise
        return _exponentiate(special.ndtri(variates)[..., None] * offsets - offsets**2 / 2)


class CategoricalSignal(Signal):
    """One of several kinds of story at each step, such as for, neutral and against.

    Parameters
    ----------
    bias : float
        The true bias, from 0 to 1.
    probabilities : array_like
        A row for each of two or more evenly spaced biases from 0 to 1, with the probability of each kind.
        Rows for other biases are interpolated linearly. A coin is ``[[1, 0], [0, 1]]``.
    """

    def __init__(self, bias: float, probabilities: ArrayLike) -> None:
        self.bias, rows = (
            validate_float("bias", bias, 0, 1),
            validate_array("probabilities", probabilities, 0),
        )
        if rows.ndim != 2 or min(rows.shape) < 2 or not np.allclose(rows.sum(axis=1), 1, atol=0.02):
            raise InputError("probabilities needs two or more rows of two or more numbers that sum to 1.")
        self.probabilities = normalize_rows(rows, "probabilities")

    def _interpolate(self, biases: Any) -> np.ndarray:
        """Return the probabilities as (kind, ...)."""
        knots = np.linspace(0, 1, len(self.probabilities))
        return np.array([np.interp(biases, knots, column) for column in self.probabilities.T])

    def compute_divergences(self, grid: np.ndarray) -> np.ndarray:
        return special.rel_entr(self._interpolate([self.bias]), self._interpolate(grid)).sum(axis=0)

    def _compute_likelihoods(self, grid: np.ndarray, variates: np.ndarray) -> np.ndarray:
        table, cumulative = self._interpolate(grid), self._interpolate(self.bias).cumsum()
        table /= np.maximum(table.max(axis=1, keepdims=True), 1e-300)
        return table[cumulative.searchsorted(variates * cumulative[-1])]


def _exponentiate(logs: np.ndarray) -> np.ndarray:
    """Convert log-likelihoods to rows with a maximum of 1, in place. Only an impossible signal gives 0."""
    logs -= np.maximum(logs.max(axis=-1, keepdims=True), -1e300)
    return np.exp(np.maximum(logs, _MIN_LOG_RATIO, out=logs, where=logs > -np.inf), out=logs)


@jit
def _fill_uniform(variates: np.ndarray, seed: int, first_replica: int, first_step: int) -> None:
    for replica in range(variates.shape[0]):
        key = derive_key(seed, _STREAM_ID, first_replica + replica)
        for step in range(variates.shape[1]):
            variates[replica, step] = draw_uniform(key, first_step + step)
