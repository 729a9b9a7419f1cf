"""Exact draws of the truth, the clean signal and the fake news. Replica r depends only on the seed and r."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from doxa.core.arrays import validate_positive, validate_replicas
from doxa.core.errors import InputError
from doxa.core.random import Stream, resolve_seed
from doxa.core.validation import validate_int
from doxa.election.model.news import FakeNews, News, normalize_news
from doxa.election.model.numerics import cumsum_from_zero
from doxa.election.model.parameters import RaceParameters
from doxa.election.model.schedule import Schedule

_MAX_RELEASES = 1e6
_MIN_STEPS_WITH_SLOPE = 256


class RandomStreams(NamedTuple):
    """Counter-based random numbers for a range of replicas. Repeating a call repeats its draws.

    Attributes
    ----------
    seed : int
    replicas : range
    substream : int
        Uniform and normal draws are independent between substreams.
    truth_substream : int
        The same for `draw_truth`.
    truth : numpy.ndarray or None
        What `draw_truth` returns, if that was drawn elsewhere.
    """

    seed: int
    replicas: range
    substream: int = 0
    truth_substream: int = 0
    truth: np.ndarray | None = None

    @classmethod
    def create(cls, seed: int | None, replicas: int, first_replica: int = 0) -> "RandomStreams":
        """Validate the user's `seed`, `replicas` and `first_replica`. A `seed` of None is drawn."""
        return cls(resolve_seed(seed), validate_replicas(replicas, first_replica))

    def select_batch(self, batch: slice) -> "RandomStreams":
        """Return the streams of the replicas in `batch`."""
        return self._replace(
            replicas=self.replicas[batch], truth=None if self.truth is None else self.truth[batch]
        )

    def draw_truth(self, race: RaceParameters, truth: Hashable | None = None) -> np.ndarray:
        """Return each replica's X as a candidate index: `truth`, or by default a draw from the shares."""
        if truth is not None:
            return np.full(len(self.replicas), race.get_index(truth))
        if self.truth is not None:
            return self.truth
        cumulative = race.prior.cumsum()
        return np.searchsorted(cumulative, self.draw_truth_variates() * cumulative[-1])

    def draw_truth_variates(self) -> np.ndarray:
        """Return the uniform variate of each replica behind `draw_truth`."""
        return self._draw(Stream.ELECTION_TRUTH + (self.truth_substream << 8), 1)[:, 0]

    def draw_variants(self, source: FakeNews, source_index: int) -> np.ndarray:
        """Return each replica's index in `source.list_variants()`."""
        variates = self._draw(Stream.NEWS_VARIANT + (self.substream << 8) + (source_index << 40), 1)
        return (variates[:, 0] * len(source.list_variants())).astype(np.intp)

    def draw_normal(self, count: int) -> np.ndarray:
        """Return standard normal variates with shape (replica, `count`)."""
        return self._draw(Stream.ELECTION_NORMAL + (self.substream << 8), count, is_normal=True)

    def draw_uniform(self, count: int, source_index: int = 0) -> np.ndarray:
        """Return uniform variates with shape (replica, `count`), independent for each `source_index`."""
        return self._draw(Stream.ELECTION_UNIFORM + (self.substream << 8) + (source_index << 40), count)

    def _draw(self, stream_id: int, count: int, is_normal: bool = False) -> np.ndarray:
        from doxa.election.model.kernels import fill_random  # loads Numba

        values = np.empty((len(self.replicas), count))
        fill_random(values, self.seed, stream_id, self.replicas.start, is_normal)
        return values


class Signals(NamedTuple):
    """The draws of a batch of replicas.

    Attributes
    ----------
    truth : numpy.ndarray
        Each replica's X, as a candidate index.
    clean, observed : numpy.ndarray
        The cumulative signal without and with the fake news, with shape (replica, time, channel).
    releases : list of numpy.ndarray
        Each source's release times, with shape (replica, release) and padded with NaN.
    """

    truth: np.ndarray
    clean: np.ndarray
    observed: np.ndarray
    releases: list[np.ndarray]


def build_time_grid(rates: Iterable[Schedule], horizon: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose the times at which voters observe the signal.

    Under a varying rate the order of the increments matters, so the grid also has points between steps and at
    each discontinuity.

    Parameters
    ----------
    rates : iterable of Schedule
        The rates of all channels.
    horizon : float
        The time to the election.
    steps : int
        The number of equal steps that the user asked for.

    Returns
    -------
    times : numpy.ndarray
        The grid.
    step_indices : numpy.ndarray
        The indices in `times` of time 0 and of the end of each step.
    """
    steps, horizon = validate_int("steps", steps, 1, 10**7), validate_positive("horizon", horizon)
    varying = [rate for rate in rates if not rate.is_constant]
    substeps = math.ceil(_MIN_STEPS_WITH_SLOPE / steps) if any(any(rate.slopes) for rate in varying) else 1
    regular = np.linspace(0, horizon, steps * substeps + 1)
    jumps = np.concatenate([[], *(rate.jump_times for rate in varying)])
    is_on_grid = np.isclose(jumps, np.round(jumps / regular[1]) * regular[1], rtol=0, atol=1e-9 * horizon)
    times = np.union1d(regular, np.round(jumps[~is_on_grid & (jumps < horizon)] / horizon, 10) * horizon)
    return times, np.searchsorted(times, regular[::substeps])


def draw_signals(
    race: RaceParameters, news: News, times: np.ndarray, streams: RandomStreams, truth: Hashable | None = None
) -> Signals:
    """Draw the signals of a batch of replicas.

    Parameters
    ----------
    race : RaceParameters
    news : FakeNews, list of FakeNews or None
    times : numpy.ndarray
        The observation times, starting at 0.
    streams : RandomStreams
    truth : hashable, optional
        The candidate who is X; by default drawn from the race's shares.

    Returns
    -------
    Signals
    """
    truth_indices, channel_count = streams.draw_truth(race, truth), len(race.rates)
    noise = streams.draw_normal((times.size - 1) * channel_count).reshape(-1, times.size - 1, channel_count)
    noise *= np.sqrt(np.diff(times)).repeat(channel_count).reshape(-1, channel_count)
    clean = cumsum_from_zero(noise, axis=1)
    clean += race.integrate_rates(times) * race.loadings.T[truth_indices, None]
    observed, releases = clean.copy(), []
    for source_index, source in enumerate(normalize_news(news)):
        channel, factor = race.get_channel(source.favours)
        releases.append(draw_releases(source, times[-1], streams, source_index))
        drawn = streams.draw_variants(source, source_index) if source.has_variants else None
        for index, variant in enumerate(source.list_variants()):
            rows = slice(None) if drawn is None else drawn == index
            observed[rows, :, channel] += factor * _sum_items(variant, releases[-1][rows], times)
    return Signals(truth_indices, clean, observed, releases)


def draw_releases(source: FakeNews, horizon: float, streams: RandomStreams, index: int = 0) -> np.ndarray:
    """Draw the sorted release times up to `horizon` of the source with this `index`, padded with NaN."""
    if source.times is not None:
        times = np.tile(source.times, (len(streams.replicas), 1))
    elif source.frequency is None:
        times = np.maximum(source.release.ppf(streams.draw_uniform(1, index)), 0)
    else:
        intervals = -np.log(streams.draw_uniform(bound_release_count(source, horizon), index))
        times = intervals.cumsum(axis=1) / max(source.frequency, 1e-300)
    is_released = times <= horizon
    return np.where(is_released, times, np.nan)[:, : is_released.sum(axis=1).max()]


def bound_release_count(news: News, horizon: float) -> int:
    """Return a number of releases of `news` by `horizon` that is exceeded with probability below 1e-20."""
    mean = sum(len(one.times or [0]) + (one.frequency or 0) * horizon for one in normalize_news(news))
    if mean > _MAX_RELEASES:
        raise InputError(f"frequency * horizon is about {mean:,.0f} releases, over the limit of a million.")
    return int(mean + 10 * math.sqrt(mean) + 15)


def _sum_items(source: FakeNews, releases: np.ndarray, times: np.ndarray) -> np.ndarray:
    from doxa.election.model.kernels import sum_damped_items  # loads Numba

    if source.shape is None:
        return source.strength * sum_damped_items(np.ascontiguousarray(releases), times, source.decay)
    items = (source.evaluate_item(np.nan_to_num(times - release[:, None])) for release in releases.T)
    return sum(items, np.zeros(times.size))
