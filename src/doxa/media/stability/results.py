"""The result of `stability`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from doxa.core.results import format_html
from doxa.media.outlets import Coin
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability import formatting, theory

REGIMES = ("truth", "false_consensus", "turbulent", "dueling", "mixed", "undecided", "no_stationary_state")
TRUTH, FALSE_CONSENSUS, TURBULENT, DUELING, MIXED, UNDECIDED, NO_STATIONARY_STATE = range(len(REGIMES))
OUTCOMES = ("truth", "false_bias", "unsettled", "torn", "undecided")
LEARNS_TRUTH, FALSE_BIAS, UNSETTLED, TORN, UNKNOWN = range(len(OUTCOMES))
# Among allies, all agents of a component share its outcome. No such component is mixed.
_OUTCOME_OF_REGIME = np.array([LEARNS_TRUTH, FALSE_BIAS, UNSETTLED, TORN, -1, UNKNOWN, UNSETTLED])


class Contests(NamedTuple):
    """For each component of allies, its sources' bias and the best rival. NaN if there is none."""

    bias: np.ndarray
    rival_bias: np.ndarray
    divergence: np.ndarray
    lambda_p: np.ndarray  # of the component itself, not inherited


class Consensus(NamedTuple):
    """A stationary state of full agreement in which a run did not end."""

    bias: float
    growth_rate: float
    growth_error: float


class ComponentResults(NamedTuple):
    """The arrays behind a result, with an entry per component unless stated. NaN where none applies."""

    regime: np.ndarray  # indices into REGIMES
    lambda_p: np.ndarray
    growth_rate: np.ndarray
    reaches_partisan: np.ndarray
    agent_component: np.ndarray  # per agent; -1 for a partisan
    contests: Contests | None = None  # only from the exact analysis; the rest only from the numerical one
    growth_error: np.ndarray | None = None
    agent_bias: np.ndarray | None = None
    agent_outcome: np.ndarray | None = None  # indices into OUTCOMES
    run_steps: int | None = None  # None if the user gave the state
    consensus: Consensus | None = None


class Threshold(NamedTuple):
    """The competition between the partisans' bias and the rival that the evidence favours most."""

    partisan_bias: float
    rival_bias: float
    divergence: float
    lambda_p: float


@dataclass(frozen=True, repr=False, eq=False)
class StabilityResult:
    """The long-run outcome of a society. Print it for a summary.

    `regime`, `counts`, `agents` and `pieces` cover the whole society. All other numbers describe `component`.

    Attributes
    ----------
    regime : str
        "truth", "false_consensus", "turbulent", "dueling", "mixed", "undecided" or "no_stationary_state".
    component : int
        The row of `pieces` that the numbers describe; by default the one with most agents.
    threshold : Threshold or None
        The biases and the divergence that decide the outcome, if a rival fits the tosses better.
    truth : float
        The bias on the grid that is nearest to the coin's in KL divergence.
    seed : int or None
        The seed of the tosses, if any were needed.
    society : Society
        The society that was analysed.
    source : Coin or Signal
        Its source.
    """

    regime: str
    component: int
    threshold: Threshold | None
    truth: float
    seed: int | None
    society: Society
    source: Coin | Signal
    _results: ComponentResults

    @property
    def lambda_p(self) -> float | None:
        """The pull of outside sources on the component's slowest mode. None with opponents."""
        return self.threshold.lambda_p if self.threshold else self._get_value(self._results.lambda_p)

    @property
    def growth_rate(self) -> float | None:
        """The growth of a small perturbation in nats per step. None without a stationary state."""
        return self._get_value(self._results.growth_rate)

    @property
    def growth_error(self) -> float | None:
        """The standard error of `growth_rate`, if that was computed numerically."""
        return self._get_value(self._results.growth_error)

    def _get_value(self, values: np.ndarray | None) -> float | None:
        return None if values is None or np.isnan(value := values.item(self.component)) else value

    @cached_property
    def pieces(self) -> pd.DataFrame:
        """A row per component of persuadable agents. One of allies inherits from those that it reaches."""
        results = self._results
        columns = {
            "agents": np.bincount(results.agent_component + 1)[1:],
            "regime": pd.Categorical.from_codes(results.regime, REGIMES),
            "lambda_p": results.lambda_p,
            "growth_rate": results.growth_rate,
            "reaches_partisan": results.reaches_partisan,
        }
        if results.growth_error is not None:
            columns["growth_error"] = results.growth_error
        return pd.DataFrame(columns).rename_axis("piece")

    @cached_property
    def agents(self) -> pd.DataFrame:
        """A row per persuadable agent: its component, that component's regime, and its own outcome."""
        results, persuadable = self._results, ~self.society.is_partisan
        component = results.agent_component[persuadable]
        if results.contests is not None:
            bias, outcome = results.contests.bias[component], _OUTCOME_OF_REGIME[results.regime[component]]
        else:
            assert results.agent_bias is not None and results.agent_outcome is not None
            bias, outcome = results.agent_bias[persuadable], results.agent_outcome[persuadable]
        columns = {
            "piece": component,
            "regime": pd.Categorical.from_codes(results.regime[component], REGIMES),
            "stationary_bias": bias,
            "turbulent": np.isin(outcome, (UNSETTLED, TORN)),
            "outcome": pd.Categorical.from_codes(outcome, OUTCOMES),
        }
        return pd.DataFrame(columns, index=self.society.network.labels[persuadable]).rename_axis("agent")

    @property
    def counts(self) -> pd.Series:
        """The number of persuadable agents with each outcome."""
        counts = np.bincount(self.agents["outcome"].cat.codes, minlength=len(OUTCOMES))
        return pd.Series(counts, pd.Index(OUTCOMES, name="outcome"), name="agents")

    @property
    def turbulent_agents(self) -> list[Any]:
        """The labels of the agents who never settle."""
        return self.agents.index[self.agents["turbulent"]].tolist()

    @property
    def shared_learning_rate(self) -> float | None:
        """The learning rate of every persuadable agent, or None if they differ."""
        return get_shared_rate(self.society)

    @property
    def critical_learning_rate(self) -> float | None:
        """The shared learning rate above which the partisans win. Above 0.5, none is enough."""
        if self.threshold is None or self.threshold.lambda_p == 0:
            return None
        return float(theory.critical_pull(self.threshold.divergence)) / self.threshold.lambda_p

    @property
    def critical_lambda_p(self) -> float | None:
        """The lambda_p above which the partisans win, if all agents share a learning rate."""
        rate = self.shared_learning_rate
        if self.threshold is None or not rate:
            return None
        return float(theory.critical_pull(self.threshold.divergence)) / rate

    @property
    def critical_share(self) -> float | None:
        """The share of partisans above which they would win on a complete network of this size."""
        critical, agent_count = self.critical_lambda_p, len(self.society.network)
        return None if critical is None else critical * (agent_count - 1) / agent_count

    @property
    def approximate_growth_rate(self) -> float | None:
        """The large-network approximation, which takes the partisans' share for lambda_p."""
        rate = self.shared_learning_rate
        if self.threshold is None or rate is None:
            return None
        return float(theory.growth_rate(self.threshold.divergence, rate, self.society.is_partisan.mean()))

    @property
    def approximation_error(self) -> float | None:
        """The approximate growth rate minus the exact one."""
        approximate = self.approximate_growth_rate
        if approximate is None or self.growth_rate is None or np.isinf(approximate):
            return None
        return approximate - self.growth_rate

    @property
    def sentence(self) -> str:
        """The number of agents with each outcome, in one sentence."""
        return formatting.format_headline(self)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the method and its assumptions."""
        return tuple(formatting.format_notes(self))

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            The sentence, notes, counts and numbers, without the tables.
        """
        names = (
            "sentence regime component lambda_p growth_rate growth_error truth critical_learning_rate "
            "critical_lambda_p critical_share approximate_growth_rate approximation_error notes seed"
        )
        threshold = {name: getattr(self.threshold, name, None) for name in Threshold._fields[:3]}
        return (
            {name: getattr(self, name) for name in names.split()}
            | threshold
            | {"counts": self.counts.to_dict()}
        )

    def __repr__(self) -> str:
        return formatting.format_result(self)

    def _repr_html_(self) -> str:
        return format_html(
            self.sentence, pd.DataFrame({"": dict(formatting.format_numbers(self))}), self.notes
        )


def get_shared_rate(society: Society) -> float | None:
    """Return the learning rate of every persuadable agent, or None if they differ."""
    rates = society.learning_rate[~society.is_partisan]
    return None if np.count_nonzero(rates != rates[0]) else float(rates[0])
