"""The result of `forecast_races`: tables, draws and conditional forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from doxa.core.errors import InputError, build_choice_error
from doxa.core.memory import require_memory
from doxa.core.random import Stream, create_generator
from doxa.outcomes import NO_WINNER, Chamber, select_margin_winners, select_winners
from doxa.outcomes.parliament import has_majority
from doxa.outcomes.votes import QUANTILES, summarise_counts
from doxa.polls.arguments import resolve_mapping
from doxa.polls.model.calibration import Calibration
from doxa.polls.model.constants import US_FUNDAMENTALS, US_PRESIDENTIAL
from doxa.polls.model.fundamentals import COVARIATES
from doxa.polls.model.joint import JointDistribution
from doxa.polls.model.outcome import SUMMARY_COLUMNS
from doxa.polls.parsing.table import PollTable
from doxa.polls.races.formatting import format_races
from doxa.polls.races.selection import RaceSelection
from doxa.polls.races.stress import RacesStressTest, run_races_stress_test
from doxa.polls.races.table import is_electoral_college, normalize_race_names
from doxa.polls.races.united_states import get_unit_code, load_units, locate_tiles
from doxa.polls.selection.pipeline import Selection

_MIN_CONDITIONAL_DRAWS = 1000
_BYTES_PER_VALUE = 40  # the normals, the log-ratios, and the sort for tipping points


class RacesModel(NamedTuple):
    """All that `forecast_races` computes before it draws."""

    table: PollTable
    election_day: pd.Timestamp
    since: pd.Timestamp
    as_of: pd.Timestamp
    calibration: Calibration
    selection: RaceSelection
    units: pd.DataFrame
    orientation: int
    chamber: Chamber
    party_labels: list[str]
    distribution: JointDistribution


@dataclass(frozen=True, repr=False, eq=False)
class RacesForecast:
    """The result of `forecast_races`. Print it for a summary.

    Attributes
    ----------
    races : pandas.DataFrame
        By race: the first candidate's `win_probability`, and median `share` of the two candidates' votes with
        its 90% interval from `low` to `high`; the number of `polls`; its `weight` in the total; its `name`.
    totals : pandas.DataFrame
        Electoral votes, seats or races won, by (draw, candidate), with the continuing seats.
    conditions : dict
        The winner that `condition_on` assumed for each race.
    seed : int
        The seed of the draws.
    """

    races: pd.DataFrame
    totals: pd.DataFrame
    conditions: dict[str, str]
    seed: int
    _model: RacesModel
    _log_ratios: np.ndarray
    _requested_draws: int

    @classmethod
    def _simulate(cls, model: RacesModel, count: int, seed: int, winners: dict[int, int]) -> "RacesForecast":
        """Draw `count` elections in which each race of `winners` goes to that side."""
        units, labels = model.units, pd.Index(model.party_labels, name="candidate")
        require_memory(_BYTES_PER_VALUE * count * len(units), "Use fewer draws.")
        log_ratios = model.distribution.draw_log_ratios(
            count, create_generator(seed, Stream.RACE_RESULTS), winners
        )
        if len(log_ratios) < min(count, _MIN_CONDITIONAL_DRAWS):
            raise InputError(
                "given names results that are too improbable to simulate together. Name fewer races."
            )
        race_winners = select_margin_winners(log_ratios)
        if winners:
            bounds = special.expit(np.quantile(log_ratios, [0.5, *QUANTILES], axis=0))
            summary = np.column_stack([(race_winners == 0).mean(axis=0), bounds.T])
        else:
            summary = model.distribution.compute_summary()
        races = pd.DataFrame(summary, units.index, SUMMARY_COLUMNS).assign(
            polls=np.bincount(model.selection.used.polls["race"], minlength=len(units)),
            weight=units["weight"],
            name=units["name"],
        )
        totals = pd.DataFrame(model.chamber.count_seats(race_winners), columns=labels).rename_axis("draw")
        conditions = {units.index[race]: labels[side] for race, side in winners.items()}
        return cls(races, totals, conditions, seed, model, log_ratios, count)

    @property
    def election_day(self) -> pd.Timestamp:
        """The day of the vote."""
        return self._model.election_day

    @property
    def used(self) -> Selection:
        """The polls and their shares, and the rows that were left out."""
        return self._model.selection.used

    @property
    def polls(self) -> int:
        """The number of distinct polls used."""
        return len(self.used.polls)

    @property
    def chamber(self) -> Chamber:
        """The rule that was applied, with its `size` and `majority`."""
        return self._model.chamber

    @property
    def unit(self) -> str:
        """What `totals` counts: "electoral votes", "seats", or else "races"."""
        units = self._model.units[~self._model.units["is_national"]]
        if is_electoral_college(units):
            return "electoral votes"
        has_seats = units["seats"].notna().any() or units["office"].isin(["senate", "house"]).all()
        return "seats" if has_seats or self.chamber.continuing.any() else "races"

    @property
    def affiliations(self) -> dict[str, str]:
        """The party of each column of `totals`, or its own name if none is known."""
        labels = self.totals.columns
        return dict(zip(labels, [*self._model.selection.parties, *labels[2:]], strict=True))

    @property
    def matchups(self) -> pd.DataFrame:
        """The name of each side's candidate, for each polled race."""
        return self._model.selection.matchups

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """By candidate: `win_probability`, `majority_probability`, and the mean `total` from `low` to `high`.

        The first includes a tie that the tie rule awards, and the second does not. The interval is of 90%.
        """
        totals = self.totals.to_numpy()
        probabilities = {
            "win_probability": (self._winners[:, None] == np.arange(totals.shape[1])).mean(axis=0),
            "majority_probability": has_majority(totals, self.chamber.size).mean(axis=0),
        }
        summary = summarise_counts(totals, self.totals.columns, "total")
        return pd.DataFrame(probabilities, self.totals.columns).join(summary)

    @property
    def tie_probability(self) -> float:
        """The probability that the two sides have equal totals."""
        return float((select_winners(self.totals.iloc[:, :2], tie_break="none") == NO_WINNER).mean())

    @property
    def total_distribution(self) -> pd.Series:
        """The probability of each total for the first candidate."""
        return self.totals.iloc[:, 0].value_counts(normalize=True).sort_index().rename("probability")

    @cached_property
    def tipping_points(self) -> pd.Series:
        """The probability that each race completes the winner's majority, in descending order.

        In a draw without a winner, it is the race that would have completed that of the side that is ahead.
        """
        leaders = np.where(
            np.isin(self._winners, (0, 1)), self._winners, select_winners(self.totals.iloc[:, :2])
        )
        races = np.concatenate(
            [
                self.chamber.find_tipping_points(sign * self._log_ratios[leaders == side], side)
                for side, sign in enumerate([1, -1])
            ]
        )
        counts = np.bincount(races[races >= 0], minlength=len(self.races))
        probabilities = pd.Series(counts / len(races), self.races.index, name="tipping_probability")
        return probabilities.sort_values(ascending=False, kind="stable")

    @property
    def share_draws(self) -> pd.DataFrame:
        """The first candidate's share, by (draw, race), in the draws of `totals`."""
        return pd.DataFrame(special.expit(self._log_ratios), self.totals.index, self.races.index)

    @property
    def tiles(self) -> pd.DataFrame | None:
        """By race: the `label`, `x`, `y` and `width` of its tile in a US map, or None for other races.

        Tiles are 1 high, (`x`, `y`) is the top left corner, and `y` grows downwards.
        """
        codes = self._model.units["code"][~self._model.units["is_national"]]
        return locate_tiles(codes).set_axis(codes.index) if codes.isin(load_units().index).all() else None

    def condition_on(self, winners: Mapping[str, str]) -> "RacesForecast":
        """Forecast again, on the condition that some races go one way. The correlated races move with them.

        Parameters
        ----------
        winners : mapping
            For each race, or state with one race, the candidate or party that wins it.

        Returns
        -------
        RacesForecast
            It also keeps this forecast's own conditions.
        """
        conditions = {
            self._get_race_index(race): self._model.selection.get_side(winner)
            for race, winner in [*self.conditions.items(), *resolve_mapping("given", winners).items()]
        }
        return self._simulate(self._model, self._requested_draws, self.seed, conditions)

    def stress_test(self, peak_days: float = 14) -> RacesStressTest:
        """Find the least fake news that would change the favourite: nationwide, and in chosen races.

        Parameters
        ----------
        peak_days : float
            The days from an item's release to its peak.

        Returns
        -------
        RacesStressTest
        """
        return run_races_stress_test(
            self._log_ratios,
            self.chamber,
            self.candidates["win_probability"].iloc[:2],
            self.races,
            self.used.compute_start(self.election_day),
            self.election_day,
            peak_days,
        )

    @property
    def overview(self) -> dict[str, Any]:
        """The entries of `facts` but for the stress test."""
        model, chamber, labels = self._model, self.chamber, self.totals.columns
        races = self.races.assign(
            tipping_probability=self.tipping_points, national=model.units["is_national"]
        )
        local_units = model.units[~model.units["is_national"]]
        return self.used.describe(model.table, self.election_day, model.since, model.as_of) | {
            "model": "presidential" if is_electoral_college(model.units) else "fundamentals",
            "fundamentals": [name for name in COVARIATES if local_units[name].notna().any()],
            "offices": sorted(set(local_units["office"])),
            "positive_side": labels[int(model.orientation < 0)],
            "has_us_constants": model.calibration.presidential == US_PRESIDENTIAL
            if is_electoral_college(model.units)
            else model.calibration.fundamentals == US_FUNDAMENTALS,
            "unit": self.unit,
            "size": chamber.size,
            "majority": chamber.majority,
            "continuing": dict(zip(labels, chamber.continuing.tolist(), strict=True)),
            "tie_winner": None if chamber.tie_winner == NO_WINNER else labels[chamber.tie_winner],
            "given": self.conditions,
            "draws": len(self.totals),
            "seed": self.seed,
            "candidates": self.candidates.to_dict("index"),
            "tie_probability": self.tie_probability,
            "total_distribution": self.total_distribution.to_dict(),
            "races": races.to_dict("index"),
        }

    def facts(self) -> dict[str, Any]:
        """Convert the forecast to plain data, with its stress test.

        Returns
        -------
        dict
            What ``doxa forecast --races RACES --json`` prints.
        """
        return self.overview | {"stress_test": self.stress_test().facts()}

    def __repr__(self) -> str:
        return format_races(self.overview)

    @cached_property
    def _winners(self) -> np.ndarray:
        return self.chamber.select_winners(self.totals.to_numpy())

    def _get_race_index(self, name: object) -> int:
        units = self._model.units
        is_match = normalize_race_names(units.index) == normalize_race_names(pd.Index([str(name)]))[0]
        if not is_match.any() and (code := get_unit_code(str(name))):
            is_match = (units["code"] == code).to_numpy()
        if is_match.sum() != 1:
            raise build_choice_error("race", name, units.index[is_match] if is_match.any() else units.index)
        return int(is_match.argmax())
