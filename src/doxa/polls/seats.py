"""A forecast of a parliament's seats, and the least fake news that would change its outcomes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from doxa.outcomes import Parliament
from doxa.outcomes.parliament import has_majority
from doxa.outcomes.votes import get_party_index
from doxa.polls.formatting import format_seats, format_seats_stress_test
from doxa.polls.stress import schedule_item

if TYPE_CHECKING:
    from doxa.polls.forecasting import Forecast

_STRESS_DRAWS = 10_000
_MAX_SHIFT = 4.0
_BISECTIONS = 13


@dataclass(frozen=True, repr=False, eq=False)
class SeatsStressTest:
    """The weakest items of fake news that would make each likely outcome an even bet, if none is detected.

    Attributes
    ----------
    release : pandas.Timestamp
        The day of release that has the most effect.
    peak_days : float
        The days from the release to an item's peak.
    outcomes : pandas.DataFrame
        A row for each `outcome`, "majority" or "threshold", that its `subject` has with a `probability` above
        a half. The item is "for" or "against" (`direction`) one `party`. It changes the log of that party's
        votes by `shift` and its share by `swing`, and has the `strength` of a `FakeNews`.
    """

    release: pd.Timestamp
    peak_days: float
    outcomes: pd.DataFrame

    def facts(self) -> dict[str, Any]:
        """Convert the stress test to plain data.

        Returns
        -------
        dict
        """
        return vars(self) | {
            "release": str(self.release.date()),
            "outcomes": self.outcomes.to_dict("records"),
        }

    def __repr__(self) -> str:
        return " ".join(format_seats_stress_test(self.facts()))


@dataclass(frozen=True, repr=False, eq=False)
class SeatsForecast(Parliament):
    """The result of `Forecast.allocate_seats`. Print it for a summary.

    Attributes
    ----------
    rules, parties, coalitions, members, seat_draws
        As for `doxa.outcomes.Parliament`.
    forecast : Forecast
        The forecast of the vote.
    vote_draws : pandas.DataFrame
        The shares of the valid votes that were apportioned, by (draw, party).
    seed : int
        The seed of the draws.
    """

    forecast: "Forecast"
    vote_draws: pd.DataFrame
    seed: int

    @property
    def affiliations(self) -> dict[str, str]:
        """As for `Forecast`."""
        return self.forecast.affiliations

    @property
    def majority(self) -> int:
        """The least number of seats that is more than half, in the median draw."""
        return int(self.seat_draws.sum(axis=1).median()) // 2 + 1

    def stress_test(self, peak_days: float = 14) -> SeatsStressTest:
        """Find the least fake news that would cost a coalition its majority or a party the threshold.

        Parameters
        ----------
        peak_days : float
            The days from an item's release to its peak.

        Returns
        -------
        SeatsStressTest
        """
        forecast, votes = self.forecast, self.vote_draws.head(_STRESS_DRAWS)
        item = schedule_item(
            forecast.used.compute_start(forecast.election_day), forecast.election_day, peak_days
        )
        groups = self.members | {party: [party] for party in self.parties.index}
        majorities = pd.concat([self.coalitions, self.parties])["majority_probability"]
        rows = [
            ("majority", name, probability, *target)
            for name, probability in majorities[(majorities > 0.5) & ~majorities.index.duplicated()].items()
            if (target := self._find_cheapest_target(votes, groups[name]))
        ]
        exempt = self.parties.index[
            [get_party_index(party, self.parties.index) for party in self.rules.exempt]
        ]
        for party, probability in self.parties["threshold_probability"].drop(exempt).items():
            if probability > 0.5 and self.rules.threshold:
                shift = special.logit(self.rules.threshold) - special.logit(votes[party].median())
                rows.append(("threshold", party, probability, party, min(shift, 0)))
        table = pd.DataFrame(rows, columns=["outcome", "subject", "probability", "party", "shift"])
        shares, shifts = votes.median()[table["party"]].to_numpy(), table["shift"].to_numpy(float)
        table = table.assign(
            direction=np.where(shifts > 0, "for", "against"),
            swing=special.expit(special.logit(shares) + shifts) - shares,
            strength=item.compute_strength(np.abs(shifts), forecast.lead_spread),
        )
        return SeatsStressTest(
            item.release, peak_days, table.sort_values(["outcome", "strength"], ignore_index=True)
        )

    @property
    def overview(self) -> dict[str, Any]:
        """The entries of `facts` but for the stress test."""
        coalitions = self.coalitions.assign(members=list(self.members.values()))
        return {
            "rules": asdict(self.rules),
            "draws": len(self.seat_draws),
            "seed": self.seed,
            "parties": self.parties.to_dict("index"),
            "coalitions": coalitions.to_dict("index"),
        }

    def facts(self) -> dict[str, Any]:
        """Convert the seats to plain data, with their stress test.

        Returns
        -------
        dict
            What ``doxa forecast --seats N --json`` prints under "seats".
        """
        return self.overview | {"stress_test": self.stress_test().facts()}

    def __repr__(self) -> str:
        return format_seats(self.overview)

    def _find_cheapest_target(self, votes: pd.DataFrame, members: list[str]) -> tuple[str, float] | None:
        """Return the party and the least shift, against a member or for an outsider, that ends a majority."""
        is_member, values = votes.columns.isin(members), votes.to_numpy()

        def keeps_majority(party: str, shift: float) -> bool:
            shifted = values * np.exp(shift * (votes.columns == party))
            seats = self.rules.apportion(shifted, votes.columns)[0]
            return bool(has_majority(seats @ is_member, seats.sum(axis=1)).mean() > 0.5)

        best, limit = None, _MAX_SHIFT
        for party in self.parties["seats"].sort_values(ascending=False).index:
            sign = -1 if party in members else 1
            if not keeps_majority(party, sign * limit):
                limit = _find_boundary(lambda size: keeps_majority(party, sign * size), limit)  # noqa: B023
                best = party, sign * limit
        return best


def _find_boundary(is_too_small: Callable[[float], bool], high: float) -> float:
    low = 0.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_too_small(middle) else (low, middle)
    return high
