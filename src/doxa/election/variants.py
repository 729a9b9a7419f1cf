"""Other signals that Brody and Meier mention: a Brownian bridge, Poisson jumps, and an insider's news."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import order_by_key, validate_positive
from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.validation import validate_float
from doxa.election.distributions.axis import AxisDistribution
from doxa.election.distributions.noise import GaussianNoise
from doxa.election.distributions.outcome import evaluate_scenarios
from doxa.election.filters.evidence import compute_plain_evidence, compute_residuals, validate_signal
from doxa.election.filters.single_release import compute_release_evidence
from doxa.election.model.news import FakeNews
from doxa.election.model.numerics import apply_bayes_rule, cumsum_from_zero, to_log_shares
from doxa.election.model.parameters import require_race, validate_shares
from doxa.election.model.signals import RandomStreams, build_time_grid, draw_releases, draw_signals
from doxa.election.model.voters import CATEGORY_NAMES
from doxa.election.race import Race
from doxa.io.netcdf import build_metadata
from doxa.outcomes import find_leaders

_PATH_DIMS, _SHARE_DIMS = ("replica", "time"), ("replica", "time", "candidate")


class _Variant(ABC):
    model: ClassVar[str]
    race: Race

    def simulate(
        self, *, steps: int = 256, replicas: int = 1, seed: int | None = None, first_replica: int = 0
    ) -> xr.Dataset:
        """Draw exact paths.

        Parameters
        ----------
        steps, replicas, seed, first_replica
            As for `Race.simulate`.

        Returns
        -------
        xarray.Dataset
            The `signal` and the `share` over time, and each replica's `truth`.
        """
        streams, names = RandomStreams.create(seed, replicas, first_replica), self.race.index.to_numpy()
        times, _ = build_time_grid([], self.race.horizon, steps)
        require_memory(100 * len(streams.replicas) * times.size * len(names), "Use fewer replicas or steps.")
        variables = {"truth": ("replica", names[streams.draw_truth(self.race)])}
        coordinates = {"replica": np.asarray(streams.replicas), "time": times, "candidate": names}
        metadata = build_metadata(self.model, seed=streams.seed, steps=times.size - 1, race=repr(self))
        return xr.Dataset(variables | self._draw_variables(times, streams), coordinates, metadata)

    @abstractmethod
    def _draw_variables(self, times: np.ndarray, streams: RandomStreams) -> dict[str, Any]: ...


@dataclass(frozen=True)
class BridgeRace(_Variant):
    """A race whose noise is a Brownian bridge that vanishes at the time U, which reveals X:

        evidence = U / (U - t) (rate x xi - rate^2 x^2 t / 2).

    This is the ordinary race under the time change t U / (U - t).

    Parameters
    ----------
    race : Race
        A race with a constant rate.
    revealed_by : float
        U, which is at least the race's horizon.
    """

    model = "bridge_race"
    race: Race
    revealed_by: float

    def __post_init__(self) -> None:
        _require_constant_rate(self.race)
        validate_float("revealed_by", self.revealed_by, validate_positive("horizon", self.race.horizon))

    def posterior(self, times: ArrayLike, signal: ArrayLike) -> np.ndarray:
        """Compute the shares of voters who observe a signal.

        Parameters
        ----------
        times, signal : array_like
            As for `Race.posterior`.

        Returns
        -------
        numpy.ndarray
            The shares, with shape (..., time, candidate).
        """
        times, paths, shape = validate_signal(self.race, times, signal)
        evidence = compute_plain_evidence(self.race, times, paths) * self._compute_dilation(times)[:, None]
        return apply_bayes_rule(self.race.prior, evidence).reshape(shape)

    def win_probability(self) -> pd.Series:
        """Compute each candidate's probability of the most votes.

        Returns
        -------
        pandas.Series
            The probabilities. If X is revealed on election day, they are today's shares.
        """
        race = self.race
        if self.revealed_by == race.horizon and all(rate.levels[0] for rate in race.rates):
            return race.to_series(race.prior, "win_probability")
        information = race.total_information * self._compute_dilation(np.array(race.horizon))
        return race.to_series(evaluate_scenarios(race, information, 0 * information), "win_probability")

    def _compute_dilation(self, times: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(1 - times / self.revealed_by, 1e-14)

    def _draw_variables(self, times: np.ndarray, streams: RandomStreams) -> dict[str, Any]:
        race, levels = self.race, np.array([rate.levels[0] for rate in self.race.rates])
        signals = draw_signals(race, None, np.append(times, self.revealed_by), streams)
        final_noise = signals.clean[:, -1] - levels * self.revealed_by * race.loadings.T[signals.truth]
        signal = signals.clean[:, :-1] - (times / self.revealed_by)[:, None] * final_noise[:, None]
        dims, signal = (_PATH_DIMS, signal[..., 0]) if race.has_axis else (_SHARE_DIMS, signal)
        return {"signal": (dims, signal), "share": (_SHARE_DIMS, self.posterior(times, signal))}


@dataclass(frozen=True)
class JumpRace(_Variant):
    """A race whose signal is a Poisson count N, with the frequency f_k if candidate k is X:

        evidence_k = N ln f_k - f_k t.

    Parameters
    ----------
    shares : mapping
        As for `Race`.
    frequencies : mapping or sequence of float
        Each candidate's f, which is positive.
    horizon : float
        The time to the election.
    """

    model = "jump_race"
    race: Race
    frequencies: tuple[float, ...]

    def __init__(
        self, shares: Mapping, frequencies: Mapping[Any, float] | Sequence[float], horizon: float = 1.0
    ) -> None:
        race = Race(shares, 0.0, horizon, positions=range(len(validate_shares(shares)[0])))
        ordered = order_by_key("frequencies", frequencies, race.candidates)
        frequencies = tuple(validate_positive("frequencies", frequency) for frequency in ordered)
        validate_float("max(frequencies) * horizon", max(frequencies) * race.horizon, 0, 1e6)
        vars(self).update(race=race, frequencies=frequencies)

    def __repr__(self) -> str:
        return f"JumpRace({self.race.shares.to_dict()}, {self.frequencies}, horizon={self.race.horizon:g})"

    def posterior(self, times: ArrayLike, signal: ArrayLike) -> np.ndarray:
        """Compute the shares of voters who observe the counts.

        Parameters
        ----------
        times : array_like
            Increasing observation times, starting at 0.
        signal : array_like
            The cumulative count N, with shape (..., time).

        Returns
        -------
        numpy.ndarray
            The shares, with shape (..., time, candidate).
        """
        times, counts, shape = validate_signal(self.race, times, signal)
        if (np.diff(counts, axis=1) < 0).any() or (counts % 1).any():
            raise InputError("signal is a cumulative count, so it must be non-decreasing whole numbers.")
        return self._compute_shares(counts, times[:, None]).reshape(shape)

    def win_probability(self) -> pd.Series:
        """Compute each candidate's probability of the most votes.

        Returns
        -------
        pandas.Series
            The probabilities. The probability of a tie is split equally among those tied.
        """
        means = np.array(self.frequencies) * self.race.horizon
        counts = _list_counts(means.max())[:, None]
        pmf = np.exp(special.xlogy(counts, means) - means - special.gammaln(counts + 1)) @ self.race.prior
        is_leader = find_leaders(self._compute_shares(counts, self.race.horizon), tolerance=1e-12)
        return self.race.to_series(pmf / is_leader.sum(axis=1) @ is_leader, "win_probability")

    def _compute_shares(self, counts: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        frequencies = np.array(self.frequencies)
        return apply_bayes_rule(self.race.prior, counts * np.log(frequencies) - times * frequencies)

    def _draw_variables(self, times: np.ndarray, streams: RandomStreams) -> dict[str, Any]:
        truth, variates = streams.draw_truth(self.race), streams.draw_uniform(times.size - 1)
        increments = np.empty(variates.shape)
        for index, mean in enumerate(np.array(self.frequencies) * times[1]):
            cdf = special.pdtr(_list_counts(mean), mean)
            increments[truth == index] = np.searchsorted(cdf, variates[truth == index])
        signal = cumsum_from_zero(increments, axis=1)
        return {"signal": (_PATH_DIMS, signal), "share": (_SHARE_DIMS, self.posterior(times, signal))}


@dataclass(frozen=True)
class InsiderRace(_Variant):
    """A race in which an insider who knows X adds F = strength X (t - u) to the signal from the time u on.

    This news carries information about X, so an informed voter does not subtract it, but treats it as a
    change in the rate. Simulated shares have a `category` dimension.

    Parameters
    ----------
    race : Race
        A race on one axis, with a constant rate.
    strength : float
        A negative value hides the truth or reverses it.
    release : float or frozen scipy.stats distribution
        The time u, or its distribution.
    """

    model = "insider_race"
    race: Race
    strength: float
    release: Any = 0.0

    def __post_init__(self) -> None:
        _require_constant_rate(self.race)
        if not self.race.has_axis:
            raise InputError("race must have one axis for fake news proportional to X. Give it positions.")
        validate_float("strength", self.strength, -1e6, 1e6)
        _ = self._unit_item  # validates `release`

    def posterior(self, times: ArrayLike, signal: ArrayLike) -> np.ndarray:
        """Compute a wary voter's shares. An unaware voter's are ``race.posterior(times, signal)``.

        Parameters
        ----------
        times, signal : array_like
            As for `Race.posterior`.

        Returns
        -------
        numpy.ndarray
            The shares, with shape (..., time, candidate).
        """
        race, x, item = self.race, self.race.loadings[0], self._unit_item
        times, paths, shape = validate_signal(race, times, signal)
        if item.release is None:
            return self._compute_informed(times, paths[..., 0], np.array([[self.release]])).reshape(shape)
        step_std = math.sqrt(np.diff(times).max(initial=0))
        order = min(8 + int(2 * abs(self.strength) * np.abs(x).max() * step_std), 200)
        cases = zip(
            compute_residuals(race, times, paths, 0, x).swapaxes(0, 1), self.strength * x, strict=True
        )
        terms = [compute_release_evidence(rows, times, item, factor, order) for rows, factor in cases]
        evidence = compute_plain_evidence(race, times, paths) + np.stack(terms, axis=-1)
        return apply_bayes_rule(race.prior, evidence).reshape(shape)

    def win_probability(self) -> pd.Series:
        """Compute each candidate's probability of the most votes among unaware voters.

        Returns
        -------
        pandas.Series
            The probabilities.
        """
        race, x, item = self.race, self.race.loadings[0], self._unit_item
        if item.release is None:
            releases, weights = np.array([self.release]), np.ones(1)
        else:
            nodes, weights = item.build_release_quadrature(np.linspace(0, race.horizon, 129))
            releases, weights = np.append(nodes, race.horizon), np.append(weights, max(1 - weights.sum(), 0))
        shifts = self.strength * item.compute_shift(race.rates[0], releases, race.horizon)[:, None, None] * x
        noise = GaussianNoise(information := race.total_information[0], shifts)
        distribution = AxisDistribution(to_log_shares(race.prior), race.prior, x, information, noise)
        return race.to_series(weights @ distribution.compute_wins(), "win_probability")

    @property
    def _unit_item(self) -> FakeNews:
        """A linear item of strength 1 with this `release`."""
        if hasattr(self.release, "ppf"):
            return FakeNews(None, 1.0, release=self.release)
        return FakeNews(None, 1.0, times=[validate_float("release", self.release, 0)])

    def _compute_informed(self, times: np.ndarray, signal: np.ndarray, releases: np.ndarray) -> np.ndarray:
        """Return the shares of voters who know each path's release time."""
        steps, x = np.diff(times), self.race.loadings[0]
        increments = self.strength * np.diff(self._unit_item.evaluate_item(times - releases))
        rates = self.race.rates[0].levels[0] + increments / steps
        weighted, information = (cumsum_from_zero(rates * dy, 1) for dy in (np.diff(signal), rates * steps))
        return apply_bayes_rule(self.race.prior, x * weighted[..., None] - x**2 * information[..., None] / 2)

    def _draw_variables(self, times: np.ndarray, streams: RandomStreams) -> dict[str, Any]:
        signals, item = draw_signals(self.race, None, times, streams), self._unit_item
        releases, x = draw_releases(item, math.inf, streams), self.race.loadings[0, signals.truth, None]
        signal = signals.clean[..., 0] + self.strength * x * item.evaluate_item(times - releases)
        unaware, wary = self.race.posterior(times, signal), self.posterior(times, signal)
        shares = np.array([unaware, wary, self._compute_informed(times, signal, releases)])
        return {
            "category": ("category", [*CATEGORY_NAMES.values()]),
            "signal": (_PATH_DIMS, signal),
            "release": ("replica", releases[:, 0]),
            "share": (("category", *_SHARE_DIMS), shares),
        }


def _list_counts(mean: float) -> np.ndarray:
    """Return every count that has a non-negligible Poisson probability at this `mean`."""
    return np.arange(int(mean + 40 * math.sqrt(mean)) + 200)


def _require_constant_rate(race: Race) -> None:
    require_race(race)
    if not all(rate.is_constant for rate in race.rates):
        raise InputError("race must have a constant rate in this variant.")
