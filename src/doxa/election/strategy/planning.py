"""A candidate's optimal schedule of true information, within limits on the rate and on its integral.

Brody, "Modelling election dynamics and the impact of disinformation", section VII.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from doxa.core.arrays import validate_positive
from doxa.core.errors import InputError
from doxa.core.validation import validate_bool, validate_float
from doxa.election import formatting
from doxa.election.distributions.binary import win_probability
from doxa.election.model.numerics import to_log_odds
from doxa.election.model.parameters import RaceParameters, require_race
from doxa.election.model.schedule import Schedule

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Plan:
    """The result of `best_schedule`.

    Attributes
    ----------
    win_probability : float
        The optimal probability.
    schedule : Schedule
        A schedule that attains it. Its segments may be reordered, because only `information` matters.
    information : float
        The integral of its squared rate.
    """

    win_probability: float
    schedule: Schedule
    information: float


@dataclass(frozen=True, repr=False)
class AdaptivePlan:
    """The result of `best_adaptive_schedule`. Without `stop_share` or `rates`, the rate stays at `slowest`.

    Attributes
    ----------
    win_probability : float
        The optimal probability.
    slowest, fastest : float
        The two rates that the policy uses.
    stop_share : float or None
        If `slowest` is 0, the policy uses `fastest` until the share exceeds this, and then stops.
    rates : xarray.DataArray or None
        Otherwise, the rate by time, spare budget and share.
    """

    win_probability: float
    slowest: float
    fastest: float
    stop_share: float | None = None
    rates: "xr.DataArray | None" = None

    @property
    def rule(self) -> str:
        """The policy in one sentence."""
        return formatting.format_rule(self)

    def __repr__(self) -> str:
        return f"AdaptivePlan(win_probability={self.win_probability!r}, rule={self.rule!r})"


def best_schedule(
    race: RaceParameters,
    candidate: Hashable,
    *,
    fastest: float,
    slowest: float = 0.0,
    budget: float | None = None,
    above: float = 0.5,
    spend_all: bool = False,
) -> Plan:
    """Find the schedule, fixed in advance, that maximizes a candidate's probability of exceeding a share.

    Parameters
    ----------
    race : Race
        A race of two candidates. Its own rate is ignored.
    candidate : hashable
        The candidate who controls the rate.
    fastest, slowest : float
        The bounds of the rate.
    budget : float, optional
        The maximum integral of the rate.
    above : float
        The share to exceed.
    spend_all : bool
        Require the largest integral that `budget` and `fastest` allow.

    Returns
    -------
    Plan
        The `schedule` and its `win_probability`.

    Examples
    --------
    >>> from doxa import Race
    >>> plan = best_schedule(Race({"Yes": 45, "No": 55}, 0.3), "Yes", slowest=0.1, fastest=1.0, budget=0.4)
    >>> round(plan.win_probability, 3), plan.schedule
    (0.36, Schedule([0.0, 0.666667], [0.1, 1.0]))
    """
    share, above, low, high, fast_time = _validate_problem(race, candidate, slowest, fastest, budget, above)
    distance, lengths = np.ptp(race.loadings), np.array([race.horizon - fast_time, fast_time])
    # The rates in the two segments that give the most information, and those that give the least.
    upper = np.array([low, high])
    lower = np.full(2, lengths @ upper / race.horizon if validate_bool("spend_all", spend_all) else low)
    options = [least := lengths @ lower**2, lengths @ upper**2]
    if above != 0.5:
        stationary_point = np.diff(to_log_odds(np.array([above, share])))[0] / (above - 0.5) / distance**2
        options.append(np.clip(stationary_point, *options))
    probabilities = win_probability(share, distance * np.sqrt(options), above=above)
    information = options[probabilities.argmax()]

    # The interpolation lower + w (upper - lower) has the information least + 2 b w + a w^2.
    a, b = lengths @ (upper - lower) ** 2, lengths @ (lower * (upper - lower))
    w = 0.0 if information == least or a == 0 else (math.sqrt(b**2 + a * (information - least)) - b) / a
    levels = lower + min(w, 1) * (upper - lower)
    is_constant = levels[0] == levels[1] or not lengths.all()
    schedule = Schedule([0], [levels[lengths.argmax()]]) if is_constant else Schedule([0, lengths[0]], levels)
    return Plan(float(probabilities.max()), schedule, float(information))


def best_adaptive_schedule(
    race: RaceParameters,
    candidate: Hashable,
    *,
    fastest: float,
    slowest: float = 0.0,
    budget: float | None = None,
    above: float = 0.5,
) -> AdaptivePlan:
    """Find the optimal policy for a candidate who adapts the rate to the polls.

    Voters infer nothing from the chosen rate. The solution is exact if `slowest` is 0, and otherwise comes
    from dynamic programming on a grid.

    Parameters
    ----------
    race, candidate, fastest, slowest, budget, above
        As for `best_schedule`.

    Returns
    -------
    AdaptivePlan
        The policy and its `win_probability`.
    """
    share, above, low, high, fast_time = _validate_problem(race, candidate, slowest, fastest, budget, above)
    distance = np.ptp(race.loadings)
    if share in (0, 1) or fast_time == 0:
        value = float(win_probability(share, distance * low, race.horizon, above=above))
        return AdaptivePlan(value, low, high)
    if low == 0:  # the probability of a first passage
        spread = distance * high * math.sqrt(fast_time)
        lead = np.diff(to_log_odds(np.array([above, share])))[0]
        upper, lower = special.ndtr(lead / spread + np.array([spread, -spread]) / 2)
        value = 1.0 if lead >= 0 else float(share * upper / above + (1 - share) * lower / (1 - above))
        return AdaptivePlan(value, low, high, stop_share=above)

    from doxa.election.strategy.control import solve_control  # loads Numba

    value, is_fast = solve_control(share, above, distance * low, distance * high, race.horizon, fast_time)
    rates = is_fast.copy(data=np.where(is_fast, high, low))
    rates["spare_budget"] = rates["spare_budget"] * (high - low)
    return AdaptivePlan(value, low, high, rates=rates)


def _validate_problem(
    race: RaceParameters, name: Hashable, slowest: float, fastest: float, budget: float | None, above: float
) -> tuple[float, ...]:
    """Return the candidate's share, `above`, both rates, and the time that `budget` allows at `fastest`."""
    require_race(race)
    if len(race.candidates) != 2:
        raise InputError(f"race must have two candidates for a schedule, not {len(race.candidates)}.")
    horizon, low = validate_positive("horizon", race.horizon), validate_float("slowest", slowest, 0)
    high, above = validate_float("fastest", fastest, low, 1e6), validate_float("above", above, 1e-9, 1 - 1e-9)
    spare = math.inf if budget is None else validate_float("budget", budget, 0) - low * horizon
    if spare < -1e-12 * low * horizon:
        raise InputError(f"budget must be at least slowest * horizon, {low * horizon:g}, not {budget:g}.")
    fast_time = min(max(spare, 0) / (high - low), horizon) if high > low else 0.0
    return race.prior[race.get_index(name)], above, low, high, fast_time
