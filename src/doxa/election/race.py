"""`Race`: the user's interface to the closed forms, filters and simulations of one race."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import order_by_key, validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.election.distributions.axis import compute_dead_zone
from doxa.election.distributions.binary import require_uncertain
from doxa.election.distributions.noise import sum_fixed_shifts
from doxa.election.distributions.outcome import (
    build_distribution,
    compute_win_probability,
    evaluate_scenarios,
)
from doxa.election.filters.evidence import compute_posterior
from doxa.election.model.news import News
from doxa.election.model.numerics import to_log_odds, to_log_shares
from doxa.election.model.parameters import RaceParameters, validate_shares
from doxa.election.simulation import flips, paths


@dataclass(frozen=True, init=False, repr=False)
class Race(RaceParameters):
    """A race in which voters observe d xi = rate X dt + dW, and a share is P(X = that candidate).

    Parameters
    ----------
    shares : mapping or pandas.Series
        Today's share of each candidate by name, as fractions or percentages. Rescaling them to a sum of 1
        removes undecided voters.
    rate : float, callable, Schedule, or a mapping or sequence of these
        The information rate: a number, a function of time or a `Schedule`. Without `positions`, it may be
        given for each candidate.
    horizon : float
        The time to the election.
    positions : sequence or mapping of float, optional
        Each candidate's position on one axis. By default two candidates are at 1 and 0, and three or more
        have a channel each, at ``rate / sqrt(2)``.

    References
    ----------
    Brody, "Modelling election dynamics and the impact of disinformation".

    Examples
    --------
    >>> from doxa import FakeNews
    >>> race = Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
    >>> race.win_probability().round(3).to_dict()
    {'Yes': 0.473, 'No': 0.527}
    >>> race.win_probability(FakeNews("Yes", 1.5, decay=4.0, times=[0.75])).round(3).to_dict()
    {'Yes': 0.528, 'No': 0.472}
    """

    # These functions take the race as their first argument, so they serve as methods.
    posterior = compute_posterior
    simulate = paths.simulate_race
    flip_probability = flips.flip_probability

    def win_probability(self, news: News = None, *, above: float | None = None) -> pd.Series:
        """Compute each candidate's probability of the most votes.

        Parameters
        ----------
        news : FakeNews or list of FakeNews, optional
            Fake news that the voters are unaware of.
        above : float, optional
            A fraction of the vote to exceed, instead of having the most votes.

        Returns
        -------
        pandas.Series
            The probability for each candidate.
        """
        probabilities = compute_win_probability(build_distribution(self, news), above)
        return self.to_series(probabilities, "win_probability")

    def win_probability_along(
        self,
        times: ArrayLike,
        shares: ArrayLike,
        news: News = None,
        *,
        informed: ArrayLike | None = None,
        above: float | None = None,
    ) -> np.ndarray:
        """Compute the win probabilities at each point of one or more poll paths.

        Parameters
        ----------
        times : array_like
            Times from 0 to `horizon`.
        shares : array_like
            The unaware voters' shares, with shape (..., time, candidate).
        news : FakeNews or list of FakeNews, optional
            Hidden fake news with fixed release times.
        informed : array_like, optional
            The informed voters' shares, which determine the future signal. By default they are `shares` with
            the effect of `news` removed.
        above : float, optional
            A fraction of the vote to exceed, instead of having the most votes.

        Returns
        -------
        numpy.ndarray
            Probabilities with the shape of `shares`.
        """
        times = validate_array("times", times, 0, self.horizon)
        log_shares = to_log_shares(self._validate_paths("shares", shares, times))
        channels = list(zip(self.rates, self.group_by_channel(news), strict=True))
        past_shift = np.stack([sum_fixed_shifts(rate, times, sources) for rate, sources in channels], axis=-1)
        total_shift = np.array([sum_fixed_shifts(rate, self.horizon, sources) for rate, sources in channels])
        information = np.maximum(self.total_information - self.integrate_rates(times, 2), 0)
        truth = special.softmax(log_shares - past_shift @ self.loadings, axis=-1)
        if informed is not None:
            truth = self._validate_paths("informed", informed, times)
        return evaluate_scenarios(self, information, total_shift - past_shift, above, (log_shares, truth))

    def share_density(self, shares: ArrayLike, news: News = None) -> pd.DataFrame:
        """Compute the density of each candidate's final share.

        Parameters
        ----------
        shares : array_like
            The fractions at which to evaluate the density.
        news : FakeNews or list of FakeNews, optional
            Fake news that the voters are unaware of.

        Returns
        -------
        pandas.DataFrame
            The density by share and candidate.
        """
        require_uncertain(self.prior.max(), self.total_information.max(), "density")
        x = validate_array("shares", shares, 0, 1).reshape(-1, 1)
        jacobian = np.where(x * (1 - x) > 0, x * (1 - x), np.inf)
        density = build_distribution(self, news).pdf(to_log_odds(x)) / jacobian
        return pd.DataFrame(density, pd.Index(x[:, 0], name="share"), self.index)

    def share_quantiles(self, levels: ArrayLike = (0.05, 0.5, 0.95), news: News = None) -> pd.DataFrame:
        """Compute quantiles of each candidate's final share.

        Parameters
        ----------
        levels : array_like
            Probabilities strictly between 0 and 1.
        news : FakeNews or list of FakeNews, optional
            Fake news that the voters are unaware of.

        Returns
        -------
        pandas.DataFrame
            The share by level and candidate.
        """
        levels = validate_array("levels", levels, 0, 1).reshape(-1, 1)
        if np.isin(levels, (0, 1)).any():
            raise InputError("levels must lie strictly between 0 and 1.")
        distribution, is_tail = build_distribution(self, news), levels[:, 0] < 1e-3
        log_odds = np.zeros((levels.size, len(self.candidates)))
        for step in 512 / 2.0 ** np.arange(52):  # bisection
            is_too_low = distribution.sf(log_odds) > 1 - levels
            if is_tail.any():
                is_too_low[is_tail] = distribution.cdf(log_odds[is_tail]) < levels[is_tail]
            log_odds += np.where(is_too_low, step, -step)
        return pd.DataFrame(special.expit(log_odds), pd.Index(levels[:, 0], name="level"), self.index)

    def dead_zone(self) -> pd.Series:
        """Compute the information, the integral of the squared rate, up to which a candidate cannot win.

        Returns
        -------
        pandas.Series
            The limit for each candidate. It is positive only between two others on an axis, and is infinite
            for a share of 0.
        """
        limits = compute_dead_zone(to_log_shares(self.prior), self.loadings[0]) if self.has_axis else 0.0
        return self.to_series(np.where(self.prior > 0, limits, np.inf), "dead_zone")

    def after(self, time: float, shares: Mapping[Any, float] | ArrayLike) -> "Race":
        """Return the remainder of the race.

        Parameters
        ----------
        time : float
            A time from 0 to `horizon`, which becomes time 0.
        shares : mapping or array_like
            The shares at that time.

        Returns
        -------
        Race
        """
        time, names = validate_float("time", time, 0, self.horizon), self.candidates
        _, prior = validate_shares(dict(zip(names, order_by_key("shares", shares, names), strict=True)))
        race, rates = object.__new__(Race), tuple(rate.shift_origin(time) for rate in self.rates)
        # The constructor would rescale the channels' rates a second time.
        vars(race).update(candidates=names, positions=self.positions, rates=rates, _shares=prior)
        vars(race).update(horizon=self.horizon - time)
        return race

    def _validate_paths(self, name: str, shares: ArrayLike, times: np.ndarray) -> np.ndarray:
        array, shape = validate_array(name, shares, 0, 1), (*times.shape, len(self.candidates))
        if array.shape[-len(shape) :] != shape or not np.allclose(array.sum(axis=-1), 1, atol=1e-6):
            raise InputError(f"{name} must end in the shape {shape}, (time, candidate), and sum to 1.")
        return array
