"""Derivatives of the win probability P by the information rate. P depends on the rate only through V, so

    delta P / delta rate(t) = 2 rate(t) dP/dV,    V = integral of rate^2.

Brody, "Modelling election dynamics and the impact of disinformation", section VII.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.election.distributions.outcome import evaluate_scenarios
from doxa.election.model.numerics import build_quadrature
from doxa.election.model.parameters import RaceParameters, require_race

_RELATIVE_STEP = 1e-4


def functional_derivative(
    race: RaceParameters, times: ArrayLike, *, above: float | None = None
) -> pd.DataFrame:
    """Compute the functional derivative of each candidate's win probability by the rate.

    Parameters
    ----------
    race : Race
        For the derivative later in a race, pass ``race.after(time, shares)``.
    times : array_like
        Times from 0 to the race's horizon.
    above : float, optional
        A share to exceed, instead of having the most votes.

    Returns
    -------
    pandas.DataFrame
        The change in probability per unit of extra rate and of time, by time and candidate.
    """
    require_race(race)
    times = validate_array("times", times, 0, race.horizon).ravel()
    schedules = list(dict.fromkeys(race.rates))
    rates = np.stack([rate(times) for rate in schedules], axis=-1)
    groups = np.array([[rate == schedule for rate in race.rates] for schedule in schedules])
    channel_factor = 1 if race.has_axis else math.sqrt(0.5)
    derivative = 2 * channel_factor * rates @ _compute_gradient(race, groups, above)
    return pd.DataFrame(derivative, pd.Index(times, name="time"), race.index)


def rate_sensitivity(
    race: RaceParameters, along: Callable[[float], float] | None = None, *, above: float | None = None
) -> pd.Series:
    """Compute the directional derivative of each candidate's win probability by the rate.

    Parameters
    ----------
    race : Race
        The race whose rate changes.
    along : callable, optional
        The perturbation of the rate, as a function of time; by default the constant 1.
    above : float, optional
        A share to exceed, instead of having the most votes.

    Returns
    -------
    pandas.Series
        The derivative for each candidate.

    Examples
    --------
    More information helps the candidate who is behind:

    >>> from doxa import Race
    >>> rate_sensitivity(Race({"Yes": 45, "No": 55}, rate=0.4)).round(2).to_dict()
    {'Yes': 0.43, 'No': -0.43}
    """
    require_race(race)
    edges = np.concatenate([np.linspace(0, race.horizon, 65), *(rate.starts for rate in race.rates)])
    times, weights = map(np.ravel, build_quadrature(np.unique(edges[edges <= race.horizon]), 4))
    if along is not None:
        if not callable(along):
            raise InputError(f"along must be a function of time, not {along!r:.80}.")
        weights = weights * validate_array("along", [along(time) for time in times.tolist()])
    return race.to_series(weights @ functional_derivative(race, times, above=above).to_numpy(), "sensitivity")


def _compute_gradient(race: RaceParameters, groups: np.ndarray, above: float | None) -> np.ndarray:
    """Return dP/dV with shape (group, candidate). Each row of `groups` marks channels that change together.

    Two candidates have a closed form. More use central differences.
    """
    information = race.total_information
    if len(race.candidates) == 2:
        above, distance = (
            0.5 if above is None else validate_float("above", above, 0, 1),
            np.ptp(race.loadings),
        )
        spread = distance * math.sqrt(information[0])
        slopes = np.array([[_differentiate_by_spread(share, spread, above) for share in race.prior]])
        return slopes * distance**2 / (2 * spread or 1)
    perturbed = information * (1 + _RELATIVE_STEP * np.multiply.outer([1, -1], groups))
    upper, lower = evaluate_scenarios(race, perturbed, np.zeros_like(perturbed), above)
    scale = information[groups.argmax(axis=1)]
    return (upper - lower) / (2 * _RELATIVE_STEP * np.where(scale > 0, scale, 1))[:, None]


def _differentiate_by_spread(share: float, spread: float, above: float) -> float:
    """Return dP/ds for two candidates, where s is the standard deviation of the final log-odds given X."""
    if spread == 0 or share in (0, 1) or above in (0, 1):
        return 0.0
    lead = special.logit(share) - special.logit(above)
    density = math.exp(-((lead / spread - spread / 2) ** 2) / 2) / math.sqrt(2 * math.pi)
    return (1 - share) * density / (1 - above) * (above - 0.5 - lead / spread**2)
