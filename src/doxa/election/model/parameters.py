"""The validated parameters of a race. The algorithms depend on these, and `Race` adds them as methods."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.arrays import order_by_key
from doxa.core.errors import InputError
from doxa.core.validation import require_choice, validate_float
from doxa.election.model.news import FakeNews, News, normalize_news
from doxa.election.model.schedule import Rate, Schedule, to_schedule

_MAX_CANDIDATES = 200
_MAX_SHARE_TOTAL = 1.03  # published shares are rounded, so their sum can exceed 1


@dataclass(frozen=True, repr=False)
class RaceParameters:
    """The candidates, shares and information channels of a race. `doxa.Race` documents the arguments.

    Attributes
    ----------
    candidates : tuple
        The candidates' names.
    horizon : float
        The time to the election.
    positions : tuple of float or None
        Each candidate's position on the axis, or None if each candidate has its own channel.
    rates : tuple of Schedule
        The rate of each channel.
    """

    candidates: tuple[Hashable, ...]
    horizon: float
    positions: tuple[float, ...] | None
    rates: tuple[Schedule, ...]
    _shares: tuple[float, ...]

    def __init__(
        self,
        shares: Mapping[Any, float] | pd.Series,
        rate: Rate | Mapping[Any, Rate] | Sequence[Rate],
        horizon: float = 1.0,
        positions: Sequence[float] | Mapping[Any, float] | None = None,
    ) -> None:
        names, prior = validate_shares(shares)
        horizon = validate_float("horizon", horizon, 0, 1e6)
        rates = _build_rates(rate, names, horizon or 1.0, has_positions=positions is not None)
        positions = _validate_positions(positions, names)
        vars(self).update(candidates=names, horizon=horizon, positions=positions, rates=rates, _shares=prior)

    def __repr__(self) -> str:
        shares = {name: round(share, 6) for name, share in zip(self.candidates, self._shares, strict=True)}
        rates = self.rates if self.has_axis else [rate.scale_by(math.sqrt(2)) for rate in self.rates]
        rate = rates[0] if len(set(rates)) == 1 else dict(zip(self.candidates, rates, strict=True))
        positions = "" if self.positions in (None, (1, 0)) else f", positions={list(self.positions or ())}"
        return f"Race({shares}, rate={rate}, horizon={self.horizon:g}{positions})"

    @property
    def shares(self) -> pd.Series:
        """Today's share of each candidate."""
        return self.to_series(self.prior, "share")

    @property
    def has_axis(self) -> bool:
        """Whether one channel carries a position on an axis. Otherwise each candidate has a channel."""
        return self.positions is not None

    @cached_property
    def prior(self) -> np.ndarray:
        """Today's shares as an array. They are the probability that each candidate is X."""
        return np.array(self._shares)

    @cached_property
    def index(self) -> pd.Index:
        """The candidates' names as a pandas index."""
        return pd.Index(self.candidates, name="candidate", tupleize_cols=False)

    @cached_property
    def loadings(self) -> np.ndarray:
        """The value that each channel carries if each candidate is X, with shape (channel, candidate)."""
        return np.array([self.positions]) if self.has_axis else np.eye(len(self.candidates))

    @property
    def total_information(self) -> np.ndarray:
        """The integral of each channel's squared rate up to the election."""
        return self.integrate_rates(self.horizon, 2)

    def integrate_rates(self, times: ArrayLike, power: int = 1) -> np.ndarray:
        """Integrate each channel's rate or its square from time 0.

        Parameters
        ----------
        times : array_like
            The upper limits.
        power : {1, 2}
            The exponent of the rate. With 2, the integral is the information.

        Returns
        -------
        numpy.ndarray
            The integrals, with shape (..., channel).
        """
        return np.stack([rate.integrate(times, power) for rate in self.rates], axis=-1)

    def to_series(self, values: np.ndarray, name: str) -> pd.Series:
        """Label one value for each candidate.

        Parameters
        ----------
        values : numpy.ndarray
            Values in the order of `candidates`.
        name : str
            The name of the Series.

        Returns
        -------
        pandas.Series
        """
        return pd.Series(values, self.index, name=name, copy=True)

    def get_index(self, candidate: Hashable) -> int:
        """Look up a candidate.

        Parameters
        ----------
        candidate : hashable
            A candidate's name.

        Returns
        -------
        int
            Its index in `candidates`.
        """
        return self.candidates.index(require_choice("candidate", candidate, self.candidates))

    def get_channel(self, favours: Hashable) -> tuple[int, float]:
        """Look up where fake news enters the signal.

        Parameters
        ----------
        favours : hashable
            The candidate whom the fake news helps.

        Returns
        -------
        channel : int
            The index of the channel.
        factor : float
            The factor by which F is added to it.
        """
        index = self.get_index(favours)
        if self.positions is None:
            return index, math.sqrt(2)
        if min(self.positions) < self.positions[index] < max(self.positions):
            raise InputError(
                f"favours must be an outer candidate on the axis, not {favours!r}. "
                "Leave out positions to give each candidate a channel."
            )
        return 0, 1.0 if self.positions[index] == max(self.positions) else -1.0

    def group_by_channel(self, news: News) -> list[list[tuple[FakeNews, float]]]:
        """Validate `news` against the race, and sort its sources by channel.

        Parameters
        ----------
        news : FakeNews, list of FakeNews or None
            The sources.

        Returns
        -------
        list of list
            For each channel, its (source, factor) pairs.
        """
        groups: list[list[tuple[FakeNews, float]]] = [[] for _ in self.rates]
        for source in normalize_news(news):
            channel, factor = self.get_channel(source.favours)
            groups[channel].append((source, factor))
        return groups


def require_race(race: object, name: str = "race") -> None:
    """Raise unless `race`, the argument called `name`, is a race."""
    if not isinstance(race, RaceParameters):
        raise InputError(f"{name} must be one Race, not {race!r:.80}.")


def validate_shares(shares: object) -> tuple[tuple[Hashable, ...], tuple[float, ...]]:
    """Split the argument `shares` into the candidates' names and fractions that sum to 1."""
    if not isinstance(shares, Mapping | pd.Series):
        raise InputError('shares must give the shares by name, as in {"Yes": 0.48, "No": 0.52}.')
    names = tuple(shares.keys())
    if not 2 <= len(names) <= _MAX_CANDIDATES or len(set(names)) < len(names):
        raise InputError(f"shares must have from 2 to {_MAX_CANDIDATES} candidates with different names.")
    values = np.array([validate_float(f"The share of {name!r}", share, 0) for name, share in shares.items()])
    total, unit = values.sum(), 1 if values.max() <= 1 else 100
    if not 0 < total <= unit * _MAX_SHARE_TOTAL or (unit == 100 and total < 10):
        raise InputError(f"shares add up to {total:g}. Fractions may total 1, and percentages 10 to 100.")
    return names, tuple((values / total).tolist())


def _validate_positions(positions: object, names: Sequence[Hashable]) -> tuple[float, ...] | None:
    if positions is None:
        return (1.0, 0.0) if len(names) == 2 else None
    values = [validate_float("positions", x, -1e6, 1e6) for x in order_by_key("positions", positions, names)]
    if len(set(values)) < len(values):
        raise InputError("positions must differ: no signal separates two candidates at the same position.")
    return tuple(values)


def _build_rates(rate: Any, names: tuple, horizon: float, has_positions: bool) -> tuple[Schedule, ...]:
    """Return each channel's rate. Two candidates' own channels combine into one axis."""
    if not isinstance(rate, Mapping | pd.Series | list | tuple) and np.ndim(rate) == 0:
        rate = to_schedule(rate, horizon)
        return (rate,) if has_positions or len(names) == 2 else (rate.scale_by(math.sqrt(0.5)),) * len(names)
    if has_positions:
        raise InputError("With positions, rate must be one value. Leave them out for a rate per candidate.")
    rates = [to_schedule(one, horizon).scale_by(math.sqrt(0.5)) for one in order_by_key("rate", rate, names)]
    if len(rates) == 2:
        return (to_schedule(lambda time: math.hypot(rates[0](time), rates[1](time)), horizon),)
    return tuple(rates)
