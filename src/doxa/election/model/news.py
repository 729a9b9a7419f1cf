"""Fake news: a bias added to the signal that voters observe."""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.election.model.numerics import build_quadrature
from doxa.election.model.schedule import Schedule

MAX_STRENGTH = 1e6  # also the limit of `decay` and `frequency`
_MAX_VARIANTS = 1024


@dataclass(frozen=True, repr=False)
class FakeNews:
    """A source of fake news, which adds F(t) = sum over releases of strength * age * exp(-decay * age).

    Give exactly one of `times`, `frequency` and `release`. For news from both sides, pass a list of sources
    wherever one is accepted.

    Parameters
    ----------
    favours : hashable
        The candidate whom it helps.
    strength : float
        The initial growth rate of one item.
    decay : float
        An item peaks at the age ``1 / decay``. With 0 it grows linearly.
    times : sequence of float, optional
        Fixed release times.
    frequency : float, optional
        The mean number of releases per unit of time, in a Poisson stream.
    release : frozen scipy.stats distribution, optional
        The distribution of the time of a single release.
    shape : callable, optional
        Replaces ``age * exp(-decay * age)``. It maps an array of ages to an array, and age 0 to 0.
    strength_factors, decay_factors : sequence of float, optional
        Make `strength` or `decay` random. Each replica multiplies it by one of these equally likely factors,
        which all its items share.

    References
    ----------
    Brody and Meier, "Mathematical models for fake news".

    Examples
    --------
    >>> news = FakeNews("Yes", 1.5, decay=4.0, times=[0.75])
    >>> news.mean([0.5, 1.0]).round(3).tolist()
    [0.0, 0.138]
    """

    favours: Hashable
    strength: float
    _: KW_ONLY
    decay: float = 0.0
    times: Sequence[float] | None = None
    frequency: float | None = None
    release: Any = None
    shape: Callable[[np.ndarray], np.ndarray] | None = None
    strength_factors: Sequence[float] | None = None
    decay_factors: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if sum(timing is not None for timing in (self.times, self.frequency, self.release)) != 1:
            raise InputError("FakeNews needs exactly one of times, frequency and release.")
        if not isinstance(self.favours, Hashable):
            raise InputError("favours must be one candidate. For both sides, use a list of two FakeNews.")
        for name in ("strength", "decay", *(["frequency"] if self.frequency is not None else [])):
            object.__setattr__(self, name, validate_float(name, getattr(self, name), 0, MAX_STRENGTH))
        if self.times is not None:
            times = np.sort(validate_array("times", self.times, 0), axis=None)
            object.__setattr__(self, "times", tuple(times.tolist()))
        if self.release is not None and not all(hasattr(self.release, name) for name in ("cdf", "ppf", "sf")):
            raise InputError("release must be a distribution, such as scipy.stats.expon(scale=0.5).")
        if self.shape is not None and self.decay:
            raise InputError("Give either shape or decay, not both.")
        if self.shape is not None and (not callable(self.shape) or np.any(self.shape(np.zeros(2)))):
            raise InputError("shape must be a function of an array of ages that is 0 at age 0.")
        if self.decay_factors is not None and not self.decay:
            raise InputError("decay_factors multiplies decay, which is 0. Give a positive decay.")
        for name, base in ("strength_factors", self.strength), ("decay_factors", self.decay):
            if getattr(self, name) is not None:
                factors = validate_array(name, getattr(self, name), 0, MAX_STRENGTH / max(base, 1)).ravel()
                if not 0 < factors.size <= 32:
                    raise InputError(f"{name} must hold from 1 to 32 numbers, not {factors.size:,}.")
                object.__setattr__(self, name, tuple(factors.tolist()))

    @property
    def has_variants(self) -> bool:
        """Whether the strength or the decay is random."""
        return self.strength_factors is not None or self.decay_factors is not None

    def list_variants(self) -> list["FakeNews"]:
        """List the equally likely values of the source.

        Returns
        -------
        list of FakeNews
            One with a fixed strength and decay for each pair of factors, or else only the source itself.
        """
        if not self.has_variants:
            return [self]
        fixed = replace(self, strength_factors=None, decay_factors=None)
        pairs = itertools.product(self.strength_factors or [1], self.decay_factors or [1])
        return [replace(fixed, strength=self.strength * a, decay=self.decay * b) for a, b in pairs]

    def __repr__(self) -> str:
        arguments = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"FakeNews({', '.join(arguments)})"

    def evaluate_item(self, age: ArrayLike) -> np.ndarray:
        """Compute what one item adds to the signal, at factors of 1.

        Parameters
        ----------
        age : array_like
            The time since the item's release.

        Returns
        -------
        numpy.ndarray
            The item's size at each age, which is 0 at a negative age.
        """
        age = np.maximum(age, 0.0)
        return self.strength * (age * np.exp(-self.decay * age) if self.shape is None else self.shape(age))

    def mean(self, times: ArrayLike) -> np.ndarray:
        """Compute the expected value of F.

        Parameters
        ----------
        times : array_like
            Non-negative times.

        Returns
        -------
        numpy.ndarray
            E[F(t)] at each of `times`.
        """
        times = validate_array("times", times, 0)
        if self.has_variants:
            return np.mean([variant.mean(times) for variant in self.list_variants()], axis=0)
        if self.frequency is not None:
            return self.frequency * self._integrate_item(times)
        if self.times is not None:
            return self.evaluate_item(times[..., None] - np.array(self.times)).sum(axis=-1)
        releases, weights = self.build_release_quadrature(np.linspace(0, times.max(initial=0), 257))
        return self.evaluate_item(times[..., None] - releases.ravel()) @ weights.ravel()

    def compute_shift(self, rate: Schedule, release_time: ArrayLike, end_time: ArrayLike) -> np.ndarray:
        """Compute the integral of rate * dF for one item at factors of 1: an unaware voter's shift.

        Parameters
        ----------
        rate : Schedule
            The rate of the channel that carries the item.
        release_time, end_time : array_like
            The limits of the integral. They broadcast against each other.

        Returns
        -------
        numpy.ndarray
        """
        starts, levels, slopes = rate.coefficients
        release, end = (np.asarray(time, dtype=float)[..., None] for time in (release_time, end_time))
        edges = np.minimum(np.append(starts, np.inf), end)
        sizes = self.evaluate_item(edges - release)
        shift = (levels * np.diff(sizes)).sum(axis=-1)
        if slopes.any():
            by_parts = np.diff(edges) * sizes[..., 1:] - np.diff(self._integrate_item(edges - release))
            shift += (slopes * by_parts).sum(axis=-1)
        return shift

    def build_release_quadrature(self, edges: np.ndarray, order: int = 8) -> tuple[np.ndarray, np.ndarray]:
        """Build a quadrature over the release times of a source with `frequency` or `release`.

        Parameters
        ----------
        edges : numpy.ndarray
            The increasing boundaries of the panels, starting at 0.
        order : int
            The number of nodes in each panel.

        Returns
        -------
        times, weights : numpy.ndarray
            The nodes and the expected number of releases at each, with shape (panel, order).
        """
        if self.frequency is not None:
            times, weights = build_quadrature(edges, order)
            return times, self.frequency * weights
        # Nodes in probability resolve any prior, however narrow. A release before time 0 counts as one at 0.
        levels, weights = build_quadrature(np.append(0, self.release.cdf(edges[1:])), order)
        return np.clip(self.release.ppf(levels), edges[:-1, None], edges[1:, None]), weights

    def _integrate_item(self, age: np.ndarray) -> np.ndarray:
        age = np.maximum(age, 0.0)
        if self.shape is not None:
            rule = zip(*map(np.ravel, build_quadrature(np.linspace(0, 1, 9))), strict=True)
            return age * sum(weight * self.evaluate_item(age * node) for node, weight in rule)
        if self.decay < 1e-100:
            return self.strength * age**2 / 2
        return self.strength * special.gammainc(2, self.decay * age) / self.decay**2


News = FakeNews | Sequence[FakeNews] | None

ChannelNews = Sequence[tuple[FakeNews, float]]
"""The sources on one channel, each with the factor by which its F is added to the signal."""


def normalize_news(news: object, name: str = "news") -> tuple[FakeNews, ...]:
    """Convert `news`, the argument called `name`, from None, one `FakeNews` or a list of them to a tuple."""
    sources = () if news is None else tuple(news) if isinstance(news, list | tuple) else (news,)
    if not all(isinstance(source, FakeNews) for source in sources):
        raise InputError(f"{name} must be a FakeNews or a list of them, not {news!r:.80}.")
    return sources


def expand_variants(sources: Sequence[FakeNews]) -> list[tuple[FakeNews, ...]]:
    """Return the equally likely combinations of one variant of each of the `sources`."""
    variants = [source.list_variants() for source in sources]
    if (count := math.prod(map(len, variants))) > _MAX_VARIANTS:
        raise InputError(
            f"strength_factors and decay_factors give {count:,} combinations over all sources, above the "
            f"limit of {_MAX_VARIANTS:,}. Give fewer factors."
        )
    return list(itertools.product(*variants))
