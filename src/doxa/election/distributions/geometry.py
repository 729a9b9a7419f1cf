"""Fisher's metric on (rate, share), which measures how well the final share separates two binary races.

    G11 = T + 2 / rate^2,  G12 = (2q - 1) / (rate v),  G22 = 1 / v + 1 / (rate^2 T v^2),  v = q (1 - q).

Brody, "Modelling election dynamics and the impact of disinformation", section VIII.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import require_broadcastable, validate_array
from doxa.core.errors import InputError
from doxa.election.distributions.binary import require_uncertain, validate_binary_race
from doxa.election.model.numerics import to_log_odds
from doxa.election.model.parameters import RaceParameters, require_race


def fisher_matrix(share: ArrayLike, rate: ArrayLike, horizon: ArrayLike = 1.0) -> np.ndarray:
    """Compute the Fisher information about (rate, share) in one final share. All arguments broadcast.

    Parameters
    ----------
    share : array_like
        Today's share of one of two candidates.
    rate : array_like
        The constant information rate.
    horizon : array_like
        The time to the election.

    Returns
    -------
    numpy.ndarray
        Matrices with shape (..., 2, 2). Entries are infinite where the final share is certain.
    """
    q, rate, horizon = np.broadcast_arrays(*validate_binary_race(share, rate, horizon))
    v = q * (1 - q)
    with np.errstate(divide="ignore", invalid="ignore"):
        g12 = np.where(q == 0.5, 0, (2 * q - 1) / (rate * v))
        rows = [[horizon + 2 / rate**2, g12], [g12, 1 / v + 1 / (rate**2 * horizon * v**2)]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def rate_distance(rate: ArrayLike, other: ArrayLike, horizon: ArrayLike = 1.0) -> np.ndarray:
    """Compute the Fisher length of the path between two rates at a fixed share. All arguments broadcast.

    Parameters
    ----------
    rate, other : array_like
        The two positive rates.
    horizon : array_like
        The time to the election.

    Returns
    -------
    numpy.ndarray
        The length. The path is a geodesic only at a share of 1/2.
    """
    rate, other = validate_array("rate", rate, 1e-100, 1e100), validate_array("other", other, 1e-100, 1e100)
    horizon = validate_array("horizon", horizon, 1e-100, 1e100)
    require_broadcastable(rate=rate, other=other, horizon=horizon)
    spreads = rate * np.sqrt(horizon), other * np.sqrt(horizon)
    start, end = (np.sqrt(s**2 + 2) - math.sqrt(2) * np.arcsinh(math.sqrt(2) / s) for s in spreads)
    return np.abs(end - start)


def geodesic_distance(race: RaceParameters, other: RaceParameters) -> float:
    """Compute the Fisher-Rao distance between the distributions of the final share in two races.

    Parameters
    ----------
    race, other : Race
        Races of two candidates. The share is that of the first candidate of `race`.

    Returns
    -------
    float
        The length of the geodesic.
    """
    from scipy import integrate  # slow to import

    start = _to_coordinates(race, "race")
    end = _to_coordinates(other, "other") * [1, -1 if other.candidates == race.candidates[::-1] else 1]
    mesh, solved, increment = np.linspace(0, 1, 41), 0.0, 1.0
    path = np.vstack([np.repeat(start[:, None], mesh.size, axis=1), np.zeros((2, mesh.size))])
    while solved < 1:  # continuation: each stage starts from the previous stage's path
        target = start + min(solved + increment, 1) * (end - start)
        displacement, is_last = (target - path[:2, -1])[:, None], solved + increment >= 1
        with np.errstate(all="ignore"):
            solution = integrate.solve_bvp(
                _evaluate_geodesic_equation,
                lambda a, b, target=target: np.append(a[:2] - start, b[:2] - target),
                mesh,
                path + np.vstack([displacement * mesh, displacement + 0 * mesh]),
                tol=1e-8 if is_last else 1e-3,
                max_nodes=20_000 if is_last else 500,
            )
        if solution.success:
            solved, mesh, path = min(solved + increment, 1), solution.x, solution.y
        elif (increment := min(increment, 1 - solved) / 2) < 1e-4:
            raise InputError("race and other are too far apart: the geodesic solver did not converge.")
    g11, g12, g22 = _evaluate_metric(*path[:2])
    return float(np.sqrt(np.median(g11 * path[2] ** 2 + 2 * g12 * path[2] * path[3] + g22 * path[3] ** 2)))


def _to_coordinates(race: RaceParameters, name: str) -> np.ndarray:
    """Return r, the logarithm of the spread of the final log-odds, and b, today's log-odds."""
    require_race(race, name)
    if len(race.candidates) != 2:
        raise InputError(f"{name} must have two candidates, not {len(race.candidates)}.")
    spread = np.ptp(race.loadings) * np.sqrt(race.total_information)
    require_uncertain(race.prior, spread, "distance")
    return np.array([math.log(spread[0]), to_log_odds(race.prior)[0]])


def _evaluate_metric(r: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    g12 = np.tanh(b / 2)
    return np.exp(2 * r) + 2, g12, np.exp(-2 * r) + (1 - g12**2) / 4


def _evaluate_geodesic_equation(_: np.ndarray, state: np.ndarray) -> np.ndarray:
    r, b, dr, db = state
    g11, g12, g22 = _evaluate_metric(r, b)
    force_r = -np.exp(2 * r) * dr**2 - ((1 - g12**2) / 2 + np.exp(-2 * r)) * db**2
    force_b = 2 * np.exp(-2 * r) * dr * db + g12 * (1 - g12**2) * db**2 / 8
    accelerations = np.array([g22 * force_r - g12 * force_b, g11 * force_b - g12 * force_r])
    return np.vstack([dr, db, accelerations / (g11 * g22 - g12**2)])
