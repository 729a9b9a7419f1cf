"""Closed forms for two candidates, which broadcast over arrays. With the spread s = rate sqrt(horizon),

    P(final share > K) = q N(d+) + (1 - q) N(d-),    d± = (logit q - logit K + rate F) / s ± s / 2.

Brody, "Modelling election dynamics and the impact of disinformation", sections IV and VIII.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import require_broadcastable, validate_array
from doxa.core.errors import InputError
from doxa.election.model.numerics import to_log_odds


def win_probability(
    share: ArrayLike,
    rate: ArrayLike,
    horizon: ArrayLike = 1.0,
    *,
    above: ArrayLike = 0.5,
    fake: ArrayLike = 0.0,
) -> np.ndarray:
    """Compute the probability that one of two candidates ends above a share. All arguments broadcast.

    Parameters
    ----------
    share : array_like
        The candidate's share today, as a fraction.
    rate : array_like
        The constant information rate.
    horizon : array_like
        The time to the election.
    above : array_like
        The share to exceed.
    fake : array_like
        The size F on election day of hidden fake news in the candidate's favour.

    Returns
    -------
    numpy.ndarray
        The probability. With no information to come, an exact tie counts as one half. For a tiny probability
        of losing, compute the rival's probability of winning.

    Examples
    --------
    >>> win_probability(0.55, [0.2, 1.2]).round(3).tolist()
    [0.843, 0.578]
    """
    above, fake = validate_array("above", above, 0, 1), validate_array("fake", fake)
    share, rate, horizon = validate_binary_race(share, rate, horizon, above=above, fake=fake)
    rival_share, spread = 1 - share, rate * np.sqrt(horizon)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        lead = np.log(share / rival_share) - np.log(above / (1 - above))
        if fake.ndim or fake:
            lead = lead + fake * rate
        z, half_spread = lead / spread, spread / 2
    if np.isnan(z).any():  # a tie with no information to come, or `share` equal to an `above` of 0 or 1
        z = np.where(np.isnan(z), np.where(np.isnan(lead), -np.inf, 0.0), z)
    return share * special.ndtr(z + half_spread) + rival_share * special.ndtr(z - half_spread)


def share_density(
    final: ArrayLike, share: ArrayLike, rate: ArrayLike, horizon: ArrayLike = 1.0
) -> np.ndarray:
    """Compute the density of the final share of one of two candidates. All arguments broadcast.

    Parameters
    ----------
    final : array_like
        The final shares at which to evaluate the density.
    share : array_like
        The candidate's share today, strictly between 0 and 1.
    rate : array_like
        The constant information rate, above 0.
    horizon : array_like
        The time to the election.

    Returns
    -------
    numpy.ndarray
        The density at each of `final`.
    """
    final = validate_array("final", final, 0, 1)
    share, rate, horizon = validate_binary_race(share, rate, horizon, final=final)
    require_uncertain(share, spread := rate * np.sqrt(horizon), "density")
    is_interior = (final > 0) & (final < 1)
    x = np.where(is_interior, final, 0.5)
    z = (to_log_odds(share) - to_log_odds(x)) / spread - spread / 2
    log_scale = np.log(math.sqrt(2 * math.pi) * spread * x * (1 - x) ** 2)
    return is_interior * np.exp(np.log1p(-share) - z**2 / 2 - log_scale)


def require_uncertain(share: np.ndarray, spread: np.ndarray, quantity: str) -> None:
    """Raise if `share` or `spread` makes the final share certain, so that it has no such `quantity`."""
    if (spread == 0).any() or ((share == 0) | (share == 1)).any():
        raise InputError(f"The final share has no {quantity} if rate or horizon is 0, or a share is 0 or 1.")


def validate_binary_race(
    share: ArrayLike, rate: ArrayLike, horizon: ArrayLike, **others: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `share`, `rate` and `horizon` as arrays that broadcast against each other and the `others`."""
    share, rate = validate_array("share", share, 0, 1), validate_array("rate", rate, 0, 1e100)
    horizon = validate_array("horizon", horizon, 0, 1e100)
    require_broadcastable(share=share, rate=rate, horizon=horizon, **others)
    return share, rate, horizon
