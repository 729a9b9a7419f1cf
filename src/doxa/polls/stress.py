"""Find the least fake news that, at its worst time, would change the favourite."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from doxa.core.validation import validate_float
from doxa.election import FakeNews, Race, least_fake_news, worst_timing
from doxa.polls.formatting import format_stress_test
from doxa.polls.model.likelihood import DAYS_PER_YEAR
from doxa.polls.model.observations import count_years


@dataclass(frozen=True, repr=False)
class StressTest:
    """The weakest single item of fake news that draws the runner-up level, if no poll or voter detects it.

    Attributes
    ----------
    favourite, challenger : str
        The two leading candidates.
    release : pandas.Timestamp
        The day of release that has the most effect.
    peak_days : float
        The days from the release to the item's peak.
    swing : float
        The change in the gap between the two by election day, as a share of the vote.
    news : FakeNews
        The item, in the units of the forecast's `race`.
    """

    favourite: str
    challenger: str
    release: pd.Timestamp
    peak_days: float
    swing: float
    news: FakeNews

    def facts(self) -> dict[str, Any]:
        """Convert the stress test to plain data.

        Returns
        -------
        dict
            The attributes, with the item's `strength` in place of `news`.
        """
        facts = {name: value for name, value in vars(self).items() if name != "news"}
        return facts | {"release": str(self.release.date()), "strength": self.news.strength}

    def __repr__(self) -> str:
        return format_stress_test(self.facts())


class ScheduledItem(NamedTuple):
    """One item of fake news, of strength 1, at the time that has the most effect on election day."""

    release: pd.Timestamp
    news: FakeNews
    horizon: float

    def compute_strength(self, shift: np.ndarray | float, spread: np.ndarray | float) -> np.ndarray:
        """Return the strength that adds `shift` to a final log-ratio whose standard deviation is `spread`."""
        return shift * np.sqrt(self.horizon) / (spread * self.news.mean(self.horizon))


def schedule_item(start: pd.Timestamp, election_day: pd.Timestamp, peak_days: float) -> ScheduledItem:
    """Find the worst time from `start` on. At a constant information rate, it is the same in every race."""
    decay = DAYS_PER_YEAR / validate_float("peak_days", peak_days, 0.1, 3650)
    horizon = float(count_years(start, election_day))
    news = worst_timing(Race({0: 0.5, 1: 0.5}, 1.0, horizon), 0, strength=1.0, decay=decay)
    return ScheduledItem(
        start + pd.Timedelta(days=round(np.asarray(news.times).item() * DAYS_PER_YEAR)), news, horizon
    )


def run_stress_test(race: Race, rate: float, item: ScheduledItem, peak_days: float) -> StressTest:
    """Return the stress test of `race`, which runs at the constant `rate`."""
    favourite, challenger = race.shares.nlargest(2).index
    news = least_fake_news(race, replace(item.news, favours=challenger))
    shifted_shares = race.shares * np.exp(rate * news.mean(race.horizon) * (race.index == challenger))
    gain = shifted_shares / shifted_shares.sum() - race.shares
    swing = float(gain[challenger] - gain[favourite])
    return StressTest(favourite, challenger, item.release, peak_days, swing, news)
