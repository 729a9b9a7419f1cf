"""`Electorate`: individual voters who score the candidates on several issues."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from doxa.core.arrays import order_by_key, require_type, validate_array, validate_positive
from doxa.core.errors import InputError
from doxa.core.intervals import estimate_mean
from doxa.core.progress import Progress, ProgressOption, accept_progress, scale_progress
from doxa.core.validation import ensure_list, require_choice, validate_int
from doxa.election.electorate.components import (
    CategoryMix,
    Channel,
    Group,
    Issue,
    build_cohorts,
    build_topics,
)
from doxa.election.electorate.correlation import Correlation, build_joint_prior
from doxa.election.electorate.counting import Tally, VoterTree
from doxa.election.electorate.estimates import draw_positions, scale_rate, simulate_estimates
from doxa.election.electorate.weights import Bloc, draw_weights
from doxa.election.model.news import FakeNews
from doxa.election.model.schedule import Rate
from doxa.election.model.signals import RandomStreams, build_time_grid
from doxa.election.model.voters import CATEGORY_NAMES, WARY, Categories, can_be_wary, parse_category
from doxa.election.simulation.paths import SimulationPlan
from doxa.election.survey import survey_weights
from doxa.io.files import PathLike
from doxa.io.netcdf import build_metadata

_MIXED = "mixed"
_LOG_RATE_STEP = 0.05

_Scenarios = dict[str, list[int]]  # for each label along the dimension "category", each cohort's category


class Electorate:
    """Voter n picks the candidate l with the highest score, the sum over issues k of w[n, k] E[X[l, k]].

    Parameters
    ----------
    candidates : mapping
        Each candidate's true positions, as a sequence in the order of `issues` or as a mapping by issue. A
        position of None is drawn from the issue's prior in each replica.
    issues : mapping of Issue
        The issues by name.
    voters : array_like, pandas.DataFrame, Group or list of Group
        The weights w, with shape (voter, issue), or groups of voters.
    channels : Channel or mapping of Channel, optional
        The news outlets; by default one without fake news.
    horizon : float
        The time to the election.
    correlation : float or mapping, optional
        The prior correlation of a candidate's positions: one for every two issues, or by pair of issues. News
        on one issue then moves voters on the others too.

    Attributes
    ----------
    candidates, issues, channels : list
        Their names.
    voters : int
        The number of voters.

    References
    ----------
    Brody and Meier, "Mathematical models for fake news".

    Examples
    --------
    >>> electorate = Electorate({"A": [1], "B": [-1]}, {"tax": Issue()}, [[1.0], [0.5], [-2.0]])
    >>> electorate.count([[0.3], [-0.1]]).votes.tolist()
    [2, 1]
    """

    def __init__(
        self,
        candidates: Mapping[Any, Sequence[float | None] | Mapping[Any, float | None]],
        issues: Mapping[Any, Issue],
        voters: ArrayLike | pd.DataFrame | Group | Sequence[Group],
        channels: Channel | Mapping[Any, Channel] | None = None,
        horizon: float = 1.0,
        *,
        correlation: Correlation = None,
    ) -> None:
        if not isinstance(candidates, Mapping) or len(candidates) < 2:
            raise InputError(
                'candidates must map two or more names to positions, as in {"A": [1], "B": [0]}.'
            )
        if not isinstance(issues, Mapping) or not _is_list_of(list(issues.values()), Issue):
            raise InputError('issues must map names to issues, as in {"tax": Issue([-1, 1], rate=0.2)}.')
        if not isinstance(channels, Mapping):
            channels = {"all": Channel() if channels is None else channels}
        if not _is_list_of(list(channels.values()), Channel):
            raise InputError("channels must be a Channel, or a mapping from names to them.")
        self.candidates, self.issues, self.channels = list(candidates), list(issues), list(channels)
        self.horizon = validate_positive("horizon", horizon)
        self._metadata = {"issues": repr(dict(issues)), "channels": repr(dict(channels))}
        self._topics = [
            topic
            for index, channel in enumerate(channels.values())
            for topic in build_topics(index, channel, candidates, issues, self.horizon)
        ]
        races = [topic.race for topic in self._topics[:: len(candidates)][: len(issues)]]
        self._joint_prior = build_joint_prior(correlation, self.issues, races)
        self._metadata |= {} if self._joint_prior is None else {"correlation": repr(correlation)}
        groups: Any = [voters] if isinstance(voters, Group) else voters
        groups = groups if _is_list_of(groups, Group) else [Group(groups)]
        self._has_mix = any(group.category is not None for group in groups)
        self._cohorts = [one for group in groups for one in build_cohorts(group, self.issues, self.channels)]
        self.voters = sum(len(cohort.weights) for cohort in self._cohorts)

    @classmethod
    def from_paper(
        cls,
        voters: int = 1_000_000,
        *,
        seed: int = 0,
        category: CategoryMix = None,
        rate: Rate = 0.2,
        strength: float = 1.5,
        decay: float = 4.0,
        frequency: float = 4.0,
        correlation: Correlation = None,
    ) -> "Electorate":
        """Build Brody and Meier's scenario: A is liberal, healthy and honest, and fake news says that B is.

        Parameters
        ----------
        voters : int
            The number of voters.
        seed : int
            The seed of their weights.
        category : int, str or mapping, optional
            As for `Group`.
        rate : float, callable or Schedule
            The information rate of every issue.
        strength, decay, frequency : float
            Those of the fake news about each candidate on each issue.
        correlation : float or mapping, optional
            As for `Electorate`.

        Returns
        -------
        Electorate
        """
        limits: dict[str, Any] = {"lower": [-np.inf, 0, 0], "upper": [np.inf, np.inf, 1]}
        blocs = [Bloc(0.55, [1, 1, 1], **limits), Bloc(0.45, [-1, 1, 0], **limits)]
        issues = dict.fromkeys(["liberal", "health", "character"], Issue(rate=rate))
        favoured = {(name, issue): value for name, value in (("A", -1), ("B", 1)) for issue in issues}
        channel = _build_channel(favoured, strength, decay, frequency)
        group = Group(draw_weights(blocs, voters, seed=seed), category)
        return cls({"A": [1, 1, 1], "B": [-1, -1, -1]}, issues, group, channel, correlation=correlation)

    @classmethod
    def from_survey(
        cls,
        survey: PathLike | pd.DataFrame,
        neutral: Mapping[str, float],
        candidates: Mapping[Any, Sequence[float]],
        *,
        values: Sequence[float] | None = None,
        favours: Hashable | None = None,
        category: CategoryMix = None,
        rate: Rate = 0.2,
        strength: float = 1.5,
        decay: float = 4.0,
        frequency: float = 4.0,
        correlation: Correlation = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> "Electorate":
        """Build an electorate from the respondents of a survey.

        Parameters
        ----------
        survey : path or pandas.DataFrame
            A table with one respondent in each row.
        neutral : mapping
            Each issue's column and its neutral answer, as for `survey_weights`.
        candidates : mapping
            Each candidate's position on each issue.
        values : sequence of float, optional
            The possible positions; by default those that the candidates hold.
        favours : hashable, optional
            Add fake news that moves this candidate towards the mean voter's side of each issue, and its
            rivals away.
        category, rate, strength, decay, frequency, correlation
            As for `from_paper`.
        sheet, encoding : str, optional
            As for `survey_weights`.

        Returns
        -------
        Electorate
        """
        require_type("candidates", candidates, Mapping)
        weights, names = survey_weights(survey, neutral, sheet=sheet, encoding=encoding), list(neutral)
        rows = {key: order_by_key(f"candidates[{key!r}]", x, names, "issue") for key, x in candidates.items()}
        values = np.unique(validate_array("values", [*rows.values()] if values is None else values)).tolist()
        if favours is not None:
            require_choice("candidate", favours, rows)
        favoured = {
            (name, issue): max(values) if (weights[issue].mean() > 0) == (name == favours) else min(values)
            for name in (rows if favours is not None else [])
            for issue in names
        }
        channel = _build_channel(favoured, strength, decay, frequency)
        issues = dict.fromkeys(names, Issue(values, rate=rate))
        return cls(rows, issues, Group(weights, category), channel, correlation=correlation)

    def __getstate__(self) -> dict[str, Any]:
        # The trees need aligned memory, which unpickling does not guarantee, and they are quick to rebuild.
        return {name: value for name, value in vars(self).items() if name != "_trees"}

    def __repr__(self) -> str:
        return f"<Electorate of {self.voters:,} voters: candidates {self.candidates}, issues {self.issues}>"

    def count(self, estimates: ArrayLike, *, threads: int | None = None) -> Tally:
        """Count the vote exactly, if every voter has the same estimates of the positions.

        Parameters
        ----------
        estimates : array_like
            Positions with shape (..., candidate, issue).
        threads : int, optional
            By default, every core.

        Returns
        -------
        Tally
            The outright `votes` and the `split` votes of tied voters, each with shape (..., candidate).
        """
        array = validate_array("estimates", estimates, -1e100, 1e100)
        if array.shape[-2:] != (shape := (len(self.candidates), len(self.issues))):
            raise InputError(f"estimates must end in (candidate, issue), {shape}, not {array.shape}.")
        return _sum_tallies(tree.count_votes(array, threads) for tree in self._trees)

    @accept_progress("Simulating")
    def simulate(
        self,
        *,
        replicas: int = 1000,
        steps: int = 512,
        polls: int = 16,
        seed: int | None = None,
        categories: Categories = None,
        tolerance: float = 1e-3,
        first_replica: int = 0,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> xr.Dataset:
        """Simulate the vote over time.

        Parameters
        ----------
        polls : int
            The number of polls after time 0. They fall on the steps nearest to evenly spaced times, at most
            one on each step.
        categories : int, str or list of these, optional
            "unaware", "wary" and "informed" put every voter in that category, on the same draws, and "mixed"
            uses each group's own. By default, all that apply.
        replicas, steps, seed, tolerance, first_replica, threads, progress
            As for `Race.simulate`.

        Returns
        -------
        xarray.Dataset
            `votes` counts outright choices by (category, replica, time, candidate). `tied` counts the other
            voters, and `share` splits them equally. `truth` holds each replica's true positions.
        """
        streams = RandomStreams.create(seed, replicas, first_replica)
        polls, steps = validate_int("polls", polls, 1), validate_int("steps", steps, 1)
        scenarios, (times, indices) = self._build_scenarios(categories), self._build_time_grid(steps)
        indices = indices[np.linspace(0, steps, min(polls, steps) + 1).round().astype(int)]
        plan, numbers = (
            SimulationPlan(times, indices, streams, threads, tolerance),
            _list_categories(scenarios),
        )
        estimates = simulate_estimates(
            self._topics, self._joint_prior, numbers, plan, scale_progress(progress, 0, 0.5)
        )
        votes, split = self._count_scenarios(estimates, scenarios, threads, scale_progress(progress, 0.5, 1))
        dims = ("category", "replica", "time", "candidate")
        variables = {
            "share": (dims, (votes + split) / self.voters),
            "votes": (dims, votes),
            "tied": (dims[:-1], self.voters - votes.sum(axis=-1)),
            "truth": (
                ("replica", "candidate", "issue"),
                draw_positions(self._topics, self._joint_prior, plan),
            ),
        }
        coordinates = {
            "category": list(scenarios),
            "replica": np.asarray(streams.replicas),
            "time": times[indices],
            "candidate": pd.Index(self.candidates, tupleize_cols=False).to_numpy(),
            "issue": pd.Index(self.issues, tupleize_cols=False).to_numpy(),
        }
        metadata = build_metadata(
            "electorate", seed=streams.seed, steps=steps, voters=self.voters, tolerance=tolerance
        )
        return xr.Dataset(variables, coordinates, metadata | self._metadata)

    @accept_progress("Simulating")
    def sensitivity(
        self,
        *,
        replicas: int = 1000,
        steps: int = 128,
        seed: int | None = None,
        categories: Categories = None,
        tolerance: float = 1e-3,
        first_replica: int = 0,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> pd.DataFrame:
        """Estimate the derivative of the mean final share by the logarithm of each issue's rate.

        Parameters
        ----------
        replicas, steps, seed, categories, tolerance, first_replica, threads, progress
            As for `simulate`.

        Returns
        -------
        pandas.DataFrame
            The `slope` and its 95% interval, `low` to `high`, by issue, category and candidate. A slope of
            0.1 means that a rate 10% higher adds about one percentage point.
        """
        streams = RandomStreams.create(seed, replicas, first_replica)
        scenarios, (times, indices) = self._build_scenarios(categories), self._build_time_grid(steps)
        plan, rows = SimulationPlan(times, indices[-1:], streams, threads, tolerance), []

        def simulate_scaled(signs: Any, report: Progress | None = None) -> np.ndarray:
            factors = np.exp(np.broadcast_to(signs, len(self.issues)) * _LOG_RATE_STEP)
            topics = [scale_rate(topic, factors[topic.indices[2]]) for topic in self._topics]
            return simulate_estimates(topics, self._joint_prior, _list_categories(scenarios), plan, report)

        # Central differences on common random numbers. Independent issues can all be perturbed in one run.
        signs = (0, 1, -1) if self._joint_prior is None else ()
        runs = [
            simulate_scaled(sign, scale_progress(progress, k / 4, (k + 1) / 4))
            for k, sign in enumerate(signs)
        ]
        for k, is_perturbed in enumerate(np.eye(len(self.issues), dtype=bool)):
            cases = [np.where(is_perturbed, run, runs[0]) for run in runs[1:]]
            cases = cases or [simulate_scaled(sign * is_perturbed) for sign in (1, -1)]
            upper, lower = (np.add(*self._count_scenarios(case, scenarios, threads)) for case in cases)
            slopes = (upper - lower)[:, :, 0] / (2 * _LOG_RATE_STEP * self.voters)
            rows += [tuple(estimate_mean(samples)) for scenario in slopes for samples in scenario.T]
            if progress:
                progress(np.interp(k + 1, [0, len(self.issues)], [len(runs) / 4, 1]))
        labels = list(product(self.issues, scenarios, self.candidates))
        index = pd.MultiIndex.from_tuples(labels, names=["issue", "category", "candidate"])
        table = pd.DataFrame(rows, index, ["slope", "low", "high"])
        table.attrs |= {"seed": streams.seed, "replicas": len(streams.replicas)}
        return table

    @cached_property
    def _trees(self) -> list[VoterTree]:
        return [VoterTree.from_weights(cohort.weights) for cohort in self._cohorts]

    def _build_time_grid(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        return build_time_grid((topic.race.rates[0] for topic in self._topics), self.horizon, steps)

    def _build_scenarios(self, categories: Categories) -> _Scenarios:
        """Normalize the argument `categories`."""
        if categories is None:
            has_wary = all(can_be_wary(topic.aware_of, topic.news) for topic in self._topics)
            categories = [k for k in CATEGORY_NAMES if has_wary or k != WARY] + [_MIXED] * self._has_mix
        scenarios = {}
        for category in ensure_list(categories) or [None]:
            if str(category) == _MIXED:
                scenarios[_MIXED] = [cohort.category for cohort in self._cohorts]
            else:
                number = parse_category(category)
                scenarios[CATEGORY_NAMES[number]] = [number] * len(self._cohorts)
        return scenarios

    def _count_scenarios(
        self,
        estimates: np.ndarray,
        scenarios: _Scenarios,
        threads: int | None,
        report: Progress | None = None,
    ) -> Tally:
        """Count the vote in each scenario. A cohort is counted once for each category that it takes."""
        pairs, tallies = sorted({pair for row in scenarios.values() for pair in enumerate(row)}), {}
        for index, category in pairs:
            positions = estimates[_list_categories(scenarios).index(category), self._cohorts[index].channel]
            tallies[index, category] = self._trees[index].count_votes(positions, threads)
            if report:
                report(len(tallies) / len(pairs))
        totals = [_sum_tallies(tallies[pair] for pair in enumerate(row)) for row in scenarios.values()]
        return Tally(*map(np.array, zip(*totals, strict=True)))


def _is_list_of(values: object, kind: type) -> bool:
    return isinstance(values, list | tuple) and bool(values) and all(isinstance(one, kind) for one in values)


def _build_channel(favoured: Mapping[Any, float], strength: float, decay: float, frequency: float) -> Channel:
    """Return a channel with a stream of fake news for the `favoured` value of each (candidate, issue)."""
    return Channel(
        {key: FakeNews(x, strength, decay=decay, frequency=frequency) for key, x in favoured.items()}
    )


def _list_categories(scenarios: _Scenarios) -> list[int]:
    """Return the sorted categories that any cohort takes in any scenario."""
    return sorted(set().union(*scenarios.values()))


def _sum_tallies(tallies: Iterable[Tally]) -> Tally:
    return Tally(*(np.sum(counts, axis=0) for counts in zip(*tallies, strict=True)))
