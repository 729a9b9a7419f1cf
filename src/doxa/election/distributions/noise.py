"""The distribution of Z, the part of one channel's evidence on election day that does not depend on X.

Z is a Gaussian plus the shift from fake news. With random releases, its cumulant function K is inverted:

    P(Z > z) = (1 / pi) integral over w > 0 of Re[exp(K(s) - s z) / s],    s = tilt + i w.

A tilt near the saddle point keeps the relative error small far into the tails. The methods `sf`, `cdf`, `pdf`
and `ppf` are elementwise, as in `scipy.stats`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.parallel import split_batches
from doxa.election.model.news import ChannelNews, FakeNews, expand_variants
from doxa.election.model.schedule import Schedule

_LOG_ACCURACY = 35.0
_LOG_UNDERFLOW = -750.0
_MIN_WEIGHT = 1e-300
_MAX_TERMS = 3e8
_MIN_RELEASE_NODES = 128
_TOO_STRONG = "The strength of this random fake news is too large for the closed form. Simulate the race."


class GaussianNoise:
    """A normal distribution whose centre is the shift from fake news with fixed release times.

    Parameters
    ----------
    variance, centre : float or numpy.ndarray
        They broadcast against the argument of each method.

    Attributes
    ----------
    tail_extent : tuple of float
        How far below and above `centre` random releases can move Z.
    """

    tail_extent = (0.0, 0.0)

    def __init__(self, variance: np.ndarray | float, centre: np.ndarray | float = 0.0) -> None:
        # At variance 0 the floor gives the limit: a step function that is one half at a tie.
        self.std: Any = np.maximum(np.sqrt(variance), 1e-140)
        self.centre = centre

    def sf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z > `z`)."""
        return special.ndtr((self.centre - z) / self.std)

    def cdf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z < `z`)."""
        return special.ndtr((z - self.centre) / self.std)

    def pdf(self, z: np.ndarray) -> np.ndarray:
        """Return the density at `z`."""
        return np.exp(-(((z - self.centre) / self.std) ** 2) / 2) / (math.sqrt(2 * math.pi) * self.std)

    def ppf(self, probability: np.ndarray) -> np.ndarray:
        """Return the quantile at `probability`."""
        return self.centre + self.std * special.ndtri(probability)

    def integrate_pdf(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return P(`low` < Z < `high`), from the tail in which the subtraction does not cancel."""
        limits = np.stack(np.broadcast_arrays(low, high, self.centre, self.std)[:2])
        above, below = self.sf(limits), self.cdf(limits)
        return np.maximum(np.where(above[0] < 0.5, above[0] - above[1], below[1] - below[0]), 0)


class InterpolatedNoise(GaussianNoise):
    """A distribution whose quantiles have no closed form."""

    def ppf(self, probability: np.ndarray) -> np.ndarray:
        """Return the quantile at `probability`, by interpolation."""
        grid = self.centre + np.arange(-self.tail_extent[0], self.tail_extent[1], self.std / 50)
        return np.interp(probability, np.maximum.accumulate(self.cdf(grid)), grid)


class MixtureNoise(InterpolatedNoise):
    """Equally likely `components` whose normal parts have the same `variance`: one for each variant."""

    def __init__(self, variance: float, components: Sequence[GaussianNoise]) -> None:
        super().__init__(variance, components[0].centre)
        self._components = components
        offsets = np.array([noise.centre - self.centre for noise in components])
        lower, upper = np.maximum([noise.tail_extent for noise in components], 9 * self.std).T
        self.tail_extent = ((lower - offsets).max(), (upper + offsets).max())
        if sum(self.tail_extent) > 1e5 * self.std:
            raise InputError(_TOO_STRONG)

    def sf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z > `z`)."""
        return np.mean([noise.sf(z) for noise in self._components], axis=0)

    def cdf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z < `z`)."""
        return np.mean([noise.cdf(z) for noise in self._components], axis=0)

    def pdf(self, z: np.ndarray) -> np.ndarray:
        """Return the density at `z`."""
        return np.mean([noise.pdf(z) for noise in self._components], axis=0)


class _Shifts(NamedTuple):
    """One random source's shift at each quadrature node, and the expected number of releases there.

    If the source `is_single`, the weights are probabilities, and the last is that of no release.
    """

    sizes: np.ndarray
    weights: np.ndarray
    is_single: bool


class CompoundNoise(InterpolatedNoise):
    """A normal distribution plus the shifts from Poisson streams and single random releases.

    Parameters
    ----------
    variance, centre : float
        The normal part.
    sources : sequence
        The quadrature of each random source.
    """

    def __init__(self, variance: float, centre: float, sources: Sequence[_Shifts]) -> None:
        super().__init__(variance, centre)
        self._sources, self._mean = sources, sum(source.weights @ source.sizes for source in sources)
        total_std = math.sqrt(variance + sum(source.weights @ source.sizes**2 for source in sources))
        scale = max(total_std, *(np.abs(source.sizes).max() for source in sources))
        self._tilts = np.exp(np.arange(math.log(0.5 / scale), math.log(90 / self.std), 0.2))
        self._cumulants = {sign: self._compute_cumulant(sign * self._tilts) for sign in (-1, 1)}
        lower, upper = (((self._cumulants[sign] + _LOG_ACCURACY) / self._tilts).min() for sign in (-1, 1))
        self.tail_extent = (max(lower, 0), max(upper, 0))
        self._cache: dict[bytes, np.ndarray] = {}

    def sf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z > `z`)."""
        return self._invert_cumulant(z)[0]

    def cdf(self, z: np.ndarray) -> np.ndarray:
        """Return P(Z < `z`)."""
        return self._invert_cumulant(z)[1]

    def pdf(self, z: np.ndarray) -> np.ndarray:
        """Return the density at `z`."""
        return self._invert_cumulant(z)[2]

    def _compute_cumulant(self, s: np.ndarray) -> np.ndarray:
        """Return K(`s`) for real `s`."""
        total = (self.std * s) ** 2 / 2
        for sizes, weights, is_single in self._sources:
            exponents = np.outer(s, sizes)
            # Factoring out the largest exponent allows an item that is many times the noise.
            offset = exponents.max(axis=1) if is_single else np.zeros(s.size)
            with np.errstate(over="ignore"):
                moment = np.exp(exponents - offset[:, None]) @ weights
            total += offset + np.log(moment) if is_single else moment - weights.sum()
        return np.minimum(total, 1e300)

    def _evaluate_contour(self, tilt: float, step: float, count: int) -> np.ndarray:
        """Return exp(K(tilt + i step k) - K(tilt)) for k below `count`."""
        s = tilt + 1j * step * np.arange(count)
        exponent, factor = (self.std * s) ** 2 / 2, np.ones(count, complex)
        for sizes, weights, is_single in self._sources:
            tilted = weights * np.exp(tilt * sizes - is_single * (tilt * sizes).max())
            moment = np.sum([tilted[k] @ phases for k, phases in _iterate_phases(step * sizes, count)], 0)
            if is_single:
                factor *= moment / moment[0].real
            else:
                exponent += moment
        return factor * np.exp(exponent - exponent[0])

    def _invert_cumulant(self, z: np.ndarray) -> np.ndarray:
        """Return sf, cdf and pdf at `z`. Callers request them in turn, so the last result is cached."""
        offsets = np.ravel(z - self.centre)
        if (key := offsets.tobytes()) not in self._cache:
            values = np.empty((3, offsets.size))
            for sign, tail, complement in (1, 0, 1), (-1, 1, 0):
                mask = (offsets >= self._mean) == (sign == 1)
                values[tail, mask], values[2, mask] = self._integrate_tail(sign, sign * offsets[mask])
                values[complement, mask] = 1 - values[tail, mask]
            self._cache = {key: values}
        return self._cache[key].reshape(3, *np.shape(z))

    def _integrate_tail(self, sign: int, z: np.ndarray) -> np.ndarray:
        """Return P(sign * Z > z) and the density, by the trapezoid rule."""
        bounds = self._cumulants[sign] - np.outer(np.minimum(z, 1e150), self._tilts)  # log Chernoff bounds
        tightest, result = bounds.min(axis=1), np.zeros((2, z.size))
        # The smallest tilt that loses under two digits, so that many points share one contour.
        choice = np.where(tightest > _LOG_UNDERFLOW, (bounds <= tightest[:, None] + 4).argmax(axis=1), -1)
        for index in np.unique(choice[choice >= 0]):
            points, tilt = np.flatnonzero(choice == index), self._tilts[index]
            margin = _LOG_ACCURACY - tightest[points, None]
            periods = (bounds[points, index + 1 :] + margin) / (self._tilts[index + 1 :] - tilt)
            step = 2 * math.pi / max(margin.max() / tilt, periods.min(axis=1).max())  # avoids aliasing
            if 9 / self.std > step * _MAX_TERMS / _MIN_RELEASE_NODES:
                raise InputError(_TOO_STRONG)
            s = tilt + 1j * np.arange(0, 9 / self.std, step)
            terms = self._evaluate_contour(sign * tilt, sign * step, s.size) * step / math.pi
            terms[0] /= 2
            for block, phases in _iterate_phases(-step * z[points], s.size):
                sums = (phases @ np.column_stack([terms / s, terms])).real
                result[:, points[block]] = sums.T * np.exp(bounds[points[block], index])
        return np.maximum(result, 0)


def build_noise(rate: Schedule, horizon: float, news: ChannelNews) -> GaussianNoise:
    """Build the distribution of Z for one channel over a whole race.

    Parameters
    ----------
    rate : Schedule
        The channel's rate.
    horizon : float
        The time to the election.
    news : sequence of (FakeNews, float)
        The channel's sources and their factors.

    Returns
    -------
    GaussianNoise
        An `InterpolatedNoise` if anything random about the news can shift the evidence.
    """
    variance = float(rate.integrate(horizon, 2))
    if any(source.has_variants for source, _ in news):
        originals, factors = zip(*news, strict=True)
        variants = (list(zip(row, factors, strict=True)) for row in expand_variants(originals))
        components = [build_noise(rate, horizon, variant) for variant in variants]
        return MixtureNoise(variance, components) if variance > 0 else components[0]
    centre = float(sum_fixed_shifts(rate, horizon, [pair for pair in news if pair[0].times is not None]))
    random_news = [pair for pair in news if pair[0].times is None and variance > 0]
    sources = [_tabulate_shifts(*pair, rate, horizon, math.sqrt(variance)) for pair in random_news]
    sources = [source for source in sources if source.sizes.any()]
    return CompoundNoise(variance, centre, sources) if sources else GaussianNoise(variance, centre)


def sum_fixed_shifts(rate: Schedule, end_time: np.ndarray | float, news: ChannelNews) -> np.ndarray:
    """Return the total shift by each `end_time` from `news`, whose release times must be fixed."""
    total = np.zeros(np.shape(end_time))
    for source, factor in news:
        if source.times is None or source.has_variants:
            raise InputError("Along a path, news needs fixed release times. Give it times, and no factors.")
        for time in source.times:
            total += factor * source.compute_shift(rate, time, end_time)
    return total


def _tabulate_shifts(source: FakeNews, factor: float, rate: Schedule, horizon: float, std: float) -> _Shifts:
    # The shift varies fastest for a release just before the election or just before a jump in the rate.
    ages = np.append(0, 0.125 / source.decay * 1.5 ** np.arange(16)) if source.decay else np.zeros(1)
    steep_times = np.append(rate.jump_times[:16], horizon)[:, None] - ages
    edges = np.concatenate([np.linspace(0, horizon, 17), steep_times.ravel(), rate.jump_times])
    edges = np.unique(np.clip(edges, 0, horizon))
    edge_shifts = validate_array("The size of news", factor * source.compute_shift(rate, edges, horizon))
    panels = np.append(0, np.cumsum(1 + np.floor(4 * np.abs(np.diff(edge_shifts)) / std)))
    if panels[-1] > 1e5:
        raise InputError(_TOO_STRONG)
    times, weights = source.build_release_quadrature(np.interp(np.arange(panels[-1] + 1), panels, edges))
    if is_single := source.release is not None:
        times, weights = np.append(times, horizon), np.append(weights, source.release.sf(horizon))
    mask = weights > _MIN_WEIGHT
    return _Shifts(factor * source.compute_shift(rate, times[mask], horizon), weights[mask], is_single)


def _iterate_phases(angles: np.ndarray, count: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield exp(i angle k) for k below `count`, in blocks of `angles`. Powers cost less than exponentials."""
    if angles.size * count > _MAX_TERMS:
        raise InputError(_TOO_STRONG)
    for block in split_batches(angles.size, 1 + 100_000 // count):
        yield block, np.vander(np.exp(1j * angles[block]), count, increasing=True)
