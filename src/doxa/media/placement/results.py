"""The results of the placement searches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from doxa.core.intervals import Estimate
from doxa.core.results import TabularResult
from doxa.media.outlets import Coin
from doxa.media.placement import formatting
from doxa.media.placement.evaluation import Evaluator, Outcome, SimulatedEvaluator
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability import StabilityResult, stability


class Impact(NamedTuple):
    """How many agents hold the partisans' false `biases` on the society's own network.

    `interval`, `steps` and `replicas` are None where the count is exact.
    """

    biases: list[float]
    captured_count: float
    persuadable_count: int
    captured_share: float
    interval: Estimate | None
    steps: int | None
    replicas: int | None


def build_impact(evaluator: Evaluator, society: Society, outcome: Outcome | None = None) -> Impact:
    """Summarize `outcome`, which by default is that of evaluating `society`."""
    outcome = outcome or evaluator.evaluate(society)
    sample = (
        (evaluator.steps, evaluator.replicas) if isinstance(evaluator, SimulatedEvaluator) else (None, None)
    )
    counts = outcome.captured_count, outcome.persuadable_count, outcome.captured_share
    return Impact(society.grid[evaluator.bins].tolist(), *counts, outcome.captured_interval, *sample)


@dataclass(frozen=True, repr=False, eq=False)
class SearchResult(TabularResult):
    table: pd.DataFrame
    impact: Impact
    seed: int

    @property
    def captured_share(self) -> float:
        """The share of the remaining persuadable agents who hold the false bias after the change."""
        return self.impact.captured_share

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            Numbers, labels and text, without the society.
        """
        facts = {name: value for name, value in super().facts().items() if name not in ("society", "source")}
        return facts | {"impact": self.impact._asdict(), "captured_share": self.captured_share}


@dataclass(frozen=True, repr=False, eq=False)
class Exposure(SearchResult):
    """Agents ranked by the harm that each would do alone as a partisan.

    Attributes
    ----------
    table : pandas.DataFrame
        Each agent's `gain`, the resulting `lambda_p` or simulated `harm`, and its weighted in-`degree`.
    impact : Impact
        The outcome if the first agent became a partisan.
    seed : int
        The seed of any simulations.
    baseline : float
        `lambda_p` or `harm` without a new partisan.
    is_complete : bool
        False if only a shortlist was evaluated.
    """

    baseline: float
    is_complete: bool

    def _format_text(self) -> list[str]:
        return list(formatting.format_exposure(self))


@dataclass(frozen=True, repr=False, eq=False)
class Placement(SearchResult):
    """A set of new partisans.

    Attributes
    ----------
    agents : list
        Their labels.
    society : Society
        The society with them.
    impact : Impact
        Its outcome.
    lambda_p : float or None
        Its least lambda_p, if that was the objective.
    table : pandas.DataFrame
        The search beside degree, PageRank and chance.
    seed : int
        The seed of the random starts and any simulations.
    """

    agents: list[Any]
    society: Society
    lambda_p: float | None

    def _format_text(self) -> list[str]:
        return list(formatting.format_placement(self))


@dataclass(frozen=True, repr=False, eq=False)
class Takeover(Placement):
    """A `Placement` that aims at a share of the persuadable agents.

    Attributes
    ----------
    agents, society, impact, lambda_p, table, seed
        As for `Placement`.
    target_share : float
        That share.
    is_reached : bool
        Whether `captured_share` reaches it. In simulations, 99% counts as all.
    unreachable_count : int
        The number of persuadable agents who listen to no ally.
    peak : tuple of int and float
        The number of new partisans who captured most agents during the search, and how many they captured.
    """

    target_share: float
    is_reached: bool
    unreachable_count: int
    peak: tuple[int, float]

    def _format_text(self) -> list[str]:
        return list(formatting.format_takeover(self))


@dataclass(frozen=True, repr=False, eq=False)
class Defence(SearchResult):
    """A set of partisans or edges whose loss frees captured agents.

    Attributes
    ----------
    targets : list
        Partisans, or (partisan, listener) pairs for the action "cut".
    action : str
        "remove", "convert" or "cut".
    society : Society
        The society after the defence.
    source : Coin or Signal
        Its source.
    impact : Impact
        Its outcome.
    captured_before : float
        The number of captured agents without the defence.
    residual_count : float
        If the target cannot be reached, the number who hold the false bias even without partisans; else 0.
    table : pandas.DataFrame
        The search beside degree, PageRank and chance.
    seed : int
        The seed of the random starts and any simulations.
    """

    targets: list[Any]
    action: str
    society: Society
    source: Coin | Signal
    captured_before: float
    residual_count: float

    @cached_property
    def after(self) -> StabilityResult:
        """The stability result of the defended society."""
        return stability(self.society, self.source, seed=self.seed)

    def apply_to(self, society: Society) -> Society:
        """Apply the defence to a society that has its targets, as the `changes` of `simulate` does.

        Parameters
        ----------
        society : Society

        Returns
        -------
        Society
        """
        if self.action == "cut":
            partisans, listeners = ([pair[side] for pair in self.targets] for side in range(2))
            return society.replace(network=society.network.set_edges(listeners, partisans, 0))
        return (society.remove_agents if self.action == "remove" else society.free_partisans)(self.targets)

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            Numbers, labels and text, without the society.
        """
        return super().facts() | {"after": self.after.facts()}

    def _format_text(self) -> list[str]:
        return list(formatting.format_defence(self))
