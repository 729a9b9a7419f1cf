"""Optimal fake news against unaware voters: its most damaging timing, and the least that turns a race.

Brody, "Modelling election dynamics and the impact of disinformation", section VI.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.arrays import require_type, validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_bool, validate_float, validate_int
from doxa.election.distributions.outcome import build_distribution, evaluate_scenarios
from doxa.election.model.news import MAX_STRENGTH, FakeNews
from doxa.election.model.parameters import RaceParameters, require_race

_GRID_SIZE = 2000
_MAX_BRACKET = MAX_STRENGTH / 2  # so that a strength can double once more


def timing_curve(race: RaceParameters, news: FakeNews, times: ArrayLike | None = None) -> pd.DataFrame:
    """Compute the win probabilities as a function of the release time of one item.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews
        Supplies the item. Its own release times are ignored.
    times : array_like, optional
        The release times; by default 201 points from 0 to the horizon.

    Returns
    -------
    pandas.DataFrame
        The probability by release time and candidate.
    """
    require_race(race)
    require_type("news", news, FakeNews)
    times = np.linspace(0, race.horizon, 201) if times is None else validate_array("times", times, 0).ravel()
    variants, (channel, factor) = news.list_variants(), race.get_channel(news.favours)
    shifts = np.zeros((len(variants), times.size, len(race.rates)))
    for shift, variant in zip(shifts, variants, strict=True):
        shift[:, channel] = factor * variant.compute_shift(race.rates[channel], times, race.horizon)
    probabilities = evaluate_scenarios(race, race.total_information, shifts).mean(axis=0)
    return pd.DataFrame(probabilities, pd.Index(times, name="release"), race.index)


def worst_timing(
    race: RaceParameters,
    favours: Hashable,
    *,
    strength: float,
    decay: float = 0.0,
    items: int = 1,
    gap: float = 0.0,
    use_all: bool = False,
) -> FakeNews:
    """Find the release times that help a candidate most.

    Parameters
    ----------
    race : Race
        The race without fake news.
    favours, strength, decay
        As for `FakeNews`.
    items : int
        The maximum number of releases.
    gap : float
        The minimum time between two releases.
    use_all : bool
        Require exactly `items` releases. Fewer can do more if `gap` forces them far apart.

    Returns
    -------
    FakeNews
        A source with the optimal `times`.

    Examples
    --------
    One item does most if it peaks on election day:

    >>> from doxa import Race
    >>> worst_timing(Race({"Yes": 49.5, "No": 50.5}, 0.3), "Yes", strength=1.5, decay=4.0).times
    (0.75,)
    """
    require_race(race)
    news, horizon = FakeNews(favours, strength, decay=decay, times=[]), race.horizon
    items, gap = validate_int("items", items, 1, 1000), validate_float("gap", gap, 0)
    capacity = items if gap == 0 else min(items, math.floor(min(horizon / gap, items) + 1e-9) + 1)
    if validate_bool("use_all", use_all) and capacity < items:
        raise InputError(f"With use_all, items must be at most {capacity} at this gap and horizon.")
    rate = race.rates[race.get_channel(favours)[0]]
    compute_shifts = partial(replace(news, strength=1.0).compute_shift, rate, end_time=horizon)
    counts = [1] if gap == 0 else [items] if use_all else list(range(1, capacity + 1))
    if rate.is_constant or horizon == 0:
        options = [_solve_constant_rate(count, gap, news.decay, horizon) for count in counts]
        best = max(options, key=lambda times: compute_shifts(times).sum())
    else:
        best = _search_release_times(compute_shifts, counts, gap, horizon)
    return replace(news, times=np.repeat(best, items if gap == 0 else 1).tolist())


def least_fake_news(race: RaceParameters, news: FakeNews, *, chance: float | None = None) -> FakeNews:
    """Find the least strength at which fake news makes its candidate the favourite.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews
        Supplies everything but the strength.
    chance : float, optional
        A win probability to reach, instead of becoming the favourite.

    Returns
    -------
    FakeNews
        `news` with that strength, which is 0 if the candidate needs no help.

    Raises
    ------
    InputError
        If no strength is enough.
    """
    require_race(race)
    require_type("news", news, FakeNews)
    target = None if chance is None else validate_float("chance", chance, 1e-9, 1 - 1e-9)
    favoured = race.get_index(news.favours)

    def compute_deficit(strength: float) -> float:
        wins = build_distribution(race, replace(news, strength=strength)).compute_wins()
        return (np.delete(wins, favoured).max() if target is None else target) - wins[favoured]

    if race.prior[favoured] == 0:
        raise InputError(f"news favours {news.favours!r}, who has no share. A prior of 0 never changes.")
    if (low_deficit := compute_deficit(0.0)) <= 0:
        return replace(news, strength=0.0)
    # Start where an item's peak is half the noise's standard deviation, which holds in any unit of time.
    peak = np.abs(replace(news, strength=1.0).evaluate_item(np.linspace(0, race.horizon, _GRID_SIZE))).max()
    low, high = 0.0, min(0.5 * math.sqrt(race.horizon) / peak, _MAX_BRACKET) if peak else 1.0
    # Beyond 40 times that, one random item outweighs the noise, and the probability has saturated.
    limit = _MAX_BRACKET if news.times is not None else min(_MAX_BRACKET, 40 * high)
    while (high_deficit := compute_deficit(high)) > 0:
        if high >= limit:
            goal = "the favourite" if target is None else f"win with a chance of {target:.0%}"
            raise InputError(
                f"No strength up to {high:g} makes {news.favours!r} {goal} with these releases. "
                "Raise frequency, or choose times whose items still have an effect on election day."
            )
        low, low_deficit, high = high, high_deficit, 2 * high
    return replace(news, strength=_find_root(compute_deficit, low, high, low_deficit, high_deficit))


def _find_root(function: Callable[[float], float], a: float, b: float, f_a: float, f_b: float) -> float:
    """Apply the Illinois method. Importing SciPy's solvers would take a quarter of a forecast's time."""
    for _ in range(200):
        if f_b == 0 or abs(b - a) < 1e-12 * b:
            break
        f_c = function(c := b - f_b * (b - a) / (f_b - f_a))
        a, f_a = (b, f_b) if f_c * f_b < 0 else (a, f_a / 2)
        b, f_b = c, f_c
    return b


def _solve_constant_rate(count: int, gap: float, decay: float, horizon: float) -> np.ndarray:
    """Return the optimal times at a constant rate: `gap` apart, around the age at which an item peaks."""
    offsets = gap * np.arange(count)[::-1]
    weights = np.exp(-decay * offsets)
    min_age = 1 / decay - weights @ offsets / weights.sum() if decay else math.inf
    return np.maximum(horizon - np.clip(min_age, 0, max(horizon - offsets[0], 0)) - offsets, 0)


def _search_release_times(
    compute_shifts: Callable[[np.ndarray], np.ndarray], counts: list[int], gap: float, horizon: float
) -> np.ndarray:
    """Find the global maximum by dynamic programming on a grid, and refine it by a local search."""
    from scipy import optimize  # slow to import

    gap_steps = max(round(gap * _GRID_SIZE / horizon), 1)
    step = gap / gap_steps if horizon / _GRID_SIZE < gap <= horizon else horizon / _GRID_SIZE
    grid = np.minimum(step * np.arange(math.floor(horizon / step + 1e-9) + 1), horizon)
    totals = [compute_shifts(grid)]  # totals[k][i]: the best sum of k + 1 items, the last of them at grid[i]
    for _ in range(1, max(counts)):
        best_earlier = np.maximum.accumulate(totals[-1])[:-gap_steps]
        totals.append(totals[0] + np.append(np.full(gap_steps, -np.inf), best_earlier))
    count, indices = max(counts, key=lambda count: totals[count - 1].max()), [grid.size - 1 + gap_steps]
    for total in totals[count - 1 :: -1]:
        indices.append(int(total[: indices[-1] - gap_steps + 1].argmax()))
    start, scale, delta = grid[indices[:0:-1]], np.abs(totals[0]).max() or 1.0, 1e-7 * horizon
    refined = optimize.minimize(
        lambda times: -compute_shifts(times).sum() / scale,
        start,
        jac=lambda t: (compute_shifts(t - delta) - compute_shifts(t + delta)) / (2 * delta * scale),
        method="SLSQP",
        bounds=[(0, horizon)] * count,
        constraints=[optimize.LinearConstraint(np.diff(np.eye(count), axis=0), gap)] if count > 1 else [],
        options={"ftol": 1e-15},
    ).x
    is_feasible = (np.diff(refined) > gap * (1 - 1e-9)).all()
    return refined if is_feasible and compute_shifts(refined).sum() > compute_shifts(start).sum() else start
