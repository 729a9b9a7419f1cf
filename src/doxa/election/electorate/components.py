"""The components of an electorate as users specify them, and their validated internal forms."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.arrays import order_by_key, require_type, validate_array
from doxa.core.errors import InputError
from doxa.core.random import create_generator
from doxa.core.validation import require_choice
from doxa.election.electorate.weights import apportion_voters
from doxa.election.model.news import News
from doxa.election.model.schedule import Rate, Schedule, to_schedule
from doxa.election.model.voters import UNAWARE, Belief, parse_category
from doxa.election.race import Race

CategoryMix = int | str | Mapping[Any, float] | None


@dataclass(frozen=True)
class Issue:
    """An issue on which each candidate holds a position that voters learn from a signal.

    Parameters
    ----------
    values : sequence of float
        The possible positions.
    prior : sequence of float, optional
        Their prior probabilities; by default equal.
    rate : float, callable or Schedule
        The information rate.
    """

    values: Sequence[float] = (-1.0, 1.0)
    prior: Sequence[float] | None = None
    rate: Rate = 0.2


@dataclass(frozen=True)
class Channel:
    """A news outlet, whose noise is independent of every other outlet's.

    Parameters
    ----------
    news : mapping
        Fake news by (candidate, issue). It favours the issue's lowest or highest value.
    aware_of : mapping
        What wary voters suspect, by (candidate, issue); by default the actual `news`.
    rates : mapping
        Rates by issue, which override the issues' own.
    """

    news: Mapping[tuple[Hashable, Hashable], News] = field(default_factory=dict)
    aware_of: Mapping[tuple[Hashable, Hashable], Belief] = field(default_factory=dict)
    rates: Mapping[Hashable, Rate] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Group:
    """Voters who follow the same channel.

    Parameters
    ----------
    weights : array_like or pandas.DataFrame
        Weights with shape (voter, issue). A table needs a column for each issue.
    category : int, str or mapping, optional
        The voters' category, or the fraction in each category. By default they are unaware.
    channel : hashable, optional
        The channel's name; by default the first.
    """

    weights: ArrayLike | pd.DataFrame = field(repr=False)
    category: CategoryMix = None
    channel: Hashable | None = None


class Topic(NamedTuple):
    """One channel's coverage of one candidate on one issue, as a `race` between the issue's values.

    Attributes
    ----------
    indices : tuple of int
        The (channel, candidate, issue).
    race, news, aware_of, truth
        As for `Race.simulate`.
    """

    indices: tuple[int, int, int]
    race: Race
    news: News
    aware_of: Belief
    truth: float | None


class Cohort(NamedTuple):
    """The `weights` of voters who share a `channel` index and a `category`, and therefore their estimates."""

    weights: np.ndarray
    channel: int
    category: int


def build_topics(
    index: int, channel: Channel, candidates: Mapping[Any, Any], issues: Mapping[Any, Issue], horizon: float
) -> Iterator[Topic]:
    """Validate the `channel` with this `index` against the electorate's arguments, and yield its topics."""
    pairs = [(candidate, issue) for candidate in candidates for issue in issues]
    for name, keys in ("news", pairs), ("aware_of", pairs), ("rates", list(issues)):
        require_type(f"A channel's {name}", getattr(channel, name), Mapping)
        for key in getattr(channel, name):
            require_choice("issue" if name == "rates" else "(candidate, issue)", key, keys)
    for issue_index, (name, issue) in enumerate(issues.items()):
        race = _build_race(name, issue, to_schedule(channel.rates.get(name, issue.rate), horizon), horizon)
        for candidate_index, (candidate, positions) in enumerate(candidates.items()):
            truth = order_by_key(f"candidates[{candidate!r}]", positions, list(issues), "issue")[issue_index]
            if truth is not None:
                require_choice(f"position on {name!r}:", truth, race.candidates)
            news, aware_of = channel.news.get((candidate, name)), channel.aware_of.get((candidate, name))
            race.group_by_channel(news)
            yield Topic((index, candidate_index, issue_index), race, news, aware_of, truth)


def build_cohorts(group: Group, issues: list[Hashable], channels: list[Hashable]) -> list[Cohort]:
    """Validate `group` against the names of the `issues` and `channels`, and split it by category."""
    table, mix = group.weights, group.category
    if isinstance(table, pd.DataFrame):
        table = table[[require_choice("column of weights", issue, table.columns) for issue in issues]]
    weights = validate_array("weights", table, -1e100, 1e100).copy()
    if weights.ndim != 2 or weights.shape[1] != len(issues) or not len(weights):
        raise InputError(f"weights must be (voter, issue) with {len(issues)} issues, not {weights.shape}.")
    index = 0 if group.channel is None else channels.index(require_choice("channel", group.channel, channels))
    if not isinstance(mix, Mapping):
        return [Cohort(weights, index, UNAWARE if mix is None else parse_category(mix))]
    # Rows are often sorted by bloc, so a fixed permutation assigns the categories.
    boundaries = apportion_voters(list(mix.values()), len(weights)).cumsum()[:-1]
    parts = zip(
        mix, np.split(weights[create_generator(0).permutation(len(weights))], boundaries), strict=True
    )
    return [Cohort(part, index, parse_category(category)) for category, part in parts if len(part)]


def _build_race(name: Hashable, issue: Issue, rate: Schedule, horizon: float) -> Race:
    values = validate_array(f"The values of {name!r}", issue.values).ravel().tolist()
    if not 2 <= len(values) == len(set(values)):
        raise InputError(f"The issue {name!r} needs at least two values, all different.")
    prior = [1 / len(values)] * len(values) if issue.prior is None else issue.prior
    shares = zip(values, order_by_key(f"The prior of {name!r}", prior, values, "value"), strict=True)
    return Race(dict(shares), rate, horizon, positions=values)
