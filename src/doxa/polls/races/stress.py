"""Find the least fake news that would change the favourite of many races, and where it would be aimed.

An item adds the same amount to the log-ratio of each race that it reaches. Its cost is that amount times the
size of those races, for which their electoral votes or seats stand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from doxa.outcomes import Chamber
from doxa.polls.races.formatting import format_races_stress_test
from doxa.polls.stress import schedule_item

_SEARCH_DRAWS = 2000
_MAX_PREFIXES = 24
_MAX_TOGGLED = 24
_MAX_PASSES = 4


@dataclass(frozen=True, repr=False, eq=False)
class RacesStressTest:
    """The weakest item of fake news that draws the two sides level, if no poll or voter detects it.

    Attributes
    ----------
    favourite, challenger : str
        The two sides.
    release : pandas.Timestamp
        The day of release that has the most effect.
    peak_days : float
        The days from the release to the item's peak.
    national_swing : float
        For an item that reaches every race: the change in the gap of an even race, as a share of the vote.
        It is NaN if the races cannot change the favourite.
    targets : pandas.DataFrame
        The cheapest set of races that the search found. By race: its `name` and `weight`, the `shift` of its
        log-ratio, the `swing` in its gap, and the item's `strength`, as for `FakeNews`.
    relative_cost : float
        The cost of that set, as a fraction of the cost of reaching every race.
    """

    favourite: str
    challenger: str
    release: pd.Timestamp
    peak_days: float
    national_swing: float
    targets: pd.DataFrame
    relative_cost: float

    def facts(self) -> dict[str, Any]:
        """Convert the stress test to plain data.

        Returns
        -------
        dict
        """
        return vars(self) | {"release": str(self.release.date()), "targets": self.targets.to_dict("index")}

    def __repr__(self) -> str:
        return format_races_stress_test(self.facts())


def run_races_stress_test(
    log_ratios: np.ndarray,
    chamber: Chamber,
    win_probabilities: pd.Series,
    races: pd.DataFrame,
    start: pd.Timestamp,
    election_day: pd.Timestamp,
    peak_days: float,
) -> RacesStressTest:
    """Return the stress test of the draws `log_ratios`, for an item that is released from `start` on."""
    item = schedule_item(start, election_day, peak_days)
    challenger = 1 - int(win_probabilities.argmax())
    margins, weights = log_ratios * (-1) ** challenger, chamber.weights

    def compute_shift(targets: np.ndarray, draw_count: int | None = None) -> float:
        """The challenger's wins rise and the favourite's fall with the shift. They cross at this median."""
        gains = chamber.compute_required_shifts(margins[:draw_count], challenger, targets)
        losses = -chamber.compute_required_shifts(-margins[:draw_count], 1 - challenger, targets)
        return max(float(np.partition(np.append(gains, losses), len(gains))[len(gains)]), 0)

    targets = weights > 0
    shift = national_shift = compute_shift(targets)
    if not 0 < national_shift < np.inf:
        targets = np.zeros_like(targets)
    else:
        tipping_races = chamber.find_tipping_points(margins[: 5 * _SEARCH_DRAWS], challenger)
        ranking = np.argsort(
            -np.bincount(tipping_races[tipping_races >= 0], minlength=len(weights)) / weights.clip(1),
            stable=True,
        )
        best = _search_targets(
            lambda mask: compute_shift(mask, _SEARCH_DRAWS) * (weights @ mask),
            ranking[weights[ranking] > 0],
            len(weights),
        )
        if (best_shift := compute_shift(best)) * (weights @ best) < national_shift * weights.sum():
            targets, shift = best, best_shift

    medians, finite_shift = np.median(margins[:, targets], axis=0), shift if targets.any() else 0
    table = races.loc[targets, ["name", "weight"]].assign(
        shift=finite_shift,
        swing=2 * (special.expit(medians + finite_shift) - special.expit(medians)),
        strength=item.compute_strength(finite_shift, margins[:, targets].std(axis=0)),
    )
    return RacesStressTest(
        win_probabilities.index[1 - challenger],
        win_probabilities.index[challenger],
        item.release,
        peak_days,
        float(np.tanh(national_shift / 2)) if national_shift < np.inf else np.nan,
        table.sort_values("weight", ascending=False, kind="stable"),
        float(shift * (weights @ targets) / (national_shift * weights.sum())) if targets.any() else np.nan,
    )


def _search_targets(
    compute_cost: Callable[[np.ndarray], float], ranking: np.ndarray, race_count: int
) -> np.ndarray:
    """Take the cheapest prefix of `ranking`, then add or drop one race at a time while the cost falls."""
    sizes = np.unique(np.geomspace(1, len(ranking), _MAX_PREFIXES).round().astype(int))
    best = min((np.isin(np.arange(race_count), ranking[:size]) for size in sizes), key=compute_cost)
    best_cost = compute_cost(best)
    first_toggled = max(best.sum() - _MAX_TOGGLED // 2, 0)
    for _ in range(_MAX_PASSES):
        cost_before = best_cost
        for race in ranking[first_toggled : first_toggled + _MAX_TOGGLED]:
            trial = best ^ (np.arange(race_count) == race)
            if trial.any() and (cost := compute_cost(trial)) < best_cost:
                best, best_cost = trial, cost
        if best_cost == cost_before:
            break
    return best
