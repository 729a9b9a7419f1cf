"""Voters' weights on the issues, drawn from a mixture of truncated normal distributions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import require_type, validate_array
from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import ensure_list, validate_int


class Bloc(NamedTuple):
    """Voters whose weights on the issues are independent truncated normal variates.

    Parameters
    ----------
    share : float
        The bloc's fraction of all voters.
    centre : array_like
        The mean before truncation, for each issue.
    spread : float or array_like
        The standard deviation before truncation.
    lower, upper : float or array_like
        The truncation limits.
    """

    share: float
    centre: ArrayLike
    spread: ArrayLike = 0.4
    lower: ArrayLike = -math.inf
    upper: ArrayLike = math.inf


def draw_weights(blocs: Sequence[Bloc], voters: int, *, seed: int | None = None) -> np.ndarray:
    """Draw each voter's weights on the issues.

    Parameters
    ----------
    blocs : sequence of Bloc
        Their shares must add up to 1.
    voters : int
        The total number of voters.
    seed : int, optional
        By default a seed is drawn.

    Returns
    -------
    numpy.ndarray
        Weights with shape (voter, issue), in the order of `blocs`.

    Examples
    --------
    >>> draw_weights([Bloc(0.6, centre=[1, 1]), Bloc(0.4, centre=[-1, 1])], 1000, seed=1).shape
    (1000, 2)
    """
    voters, seed, blocs = validate_int("voters", voters, 1), resolve_seed(seed), ensure_list(blocs)
    for bloc in blocs:
        require_type("Each of blocs", bloc, Bloc)
    sizes = apportion_voters([bloc.share for bloc in blocs], voters)
    if len({np.size(bloc.centre) for bloc in blocs}) > 1:
        raise InputError("centre must have the same number of issues in every bloc.")
    require_memory(48 * voters * np.size(blocs[0].centre), "Use fewer voters.")
    generators = (create_generator(seed, Stream.VOTER_WEIGHTS, index) for index in range(len(blocs)))
    return np.concatenate(list(map(_draw_bloc, blocs, sizes, generators)))


def apportion_voters(shares: ArrayLike, total: int) -> np.ndarray:
    """Return integers in proportion to the fractions `shares` that add up to `total`."""
    shares = validate_array("A share of the voters", shares, 0, 1)
    if abs(shares.sum() - 1) > 1e-6:
        raise InputError(f"The shares of the voters add up to {shares.sum():g}. They must add up to 1.")
    return np.diff(np.round(shares.cumsum() / shares.sum() * total).astype(int), prepend=0)


def _draw_bloc(bloc: Bloc, size: int, rng: np.random.Generator) -> np.ndarray:
    centre, std = validate_array("centre", bloc.centre).ravel(), validate_array("spread", bloc.spread, 1e-12)
    if any(np.shape(value) not in ((), centre.shape) for value in (std, bloc.lower, bloc.upper)):
        raise InputError(f"spread, lower and upper need one value, or one for each of {centre.size} issues.")
    low, high = ((np.asarray(limit, dtype=float) - centre) / std for limit in (bloc.lower, bloc.upper))
    sign = np.where(low > 0, -1, 1)  # invert the cdf in the lower tail, where it is accurate
    start, stop = special.ndtr(sign * low), special.ndtr(sign * high)
    if not (sign * (stop - start) > 0).all():
        raise InputError("lower must be below upper, and the interval within about 38 spreads of centre.")
    levels = start + (stop - start) * rng.random((size, centre.size))
    return centre + sign * std * special.ndtri(levels.clip(1e-300, 1 - 1e-16))
