"""The results of a fit, a search for partisans and a comparison of models."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.intervals import Estimate
from doxa.core.results import TabularResult
from doxa.inference.classic import TITLES
from doxa.media.society import Society
from doxa.media.sources import Source


@dataclass(repr=False, eq=False)
class FitResult(TabularResult):
    """A fitted model.

    Attributes
    ----------
    model : str
        The model's name.
    table : pandas.DataFrame
        The same as `parameters`.
    rmse : float
        The root mean square of the residuals.
    observation_count : int
        The number of residuals.
    seed : int
        Repeats the fit.
    """

    model: str
    table: pd.DataFrame
    rmse: float
    observation_count: int
    seed: int
    _fitted: pd.DataFrame
    _profile: pd.DataFrame
    _arguments: dict[str, Any]
    _notes: list[str]

    @property
    def parameters(self) -> pd.DataFrame:
        """By parameter: `value`, the 95% interval from `low` to `high`, and whether it is `identified`."""
        return self.table

    @property
    def fitted(self) -> pd.DataFrame:
        """A row for each observation: trial, agent, time, opinion, fitted and residual (NaN if unscored)."""
        return self._fitted

    @property
    def profile(self) -> pd.DataFrame:
        """The profile likelihood: parameter, value, log_likelihood below the maximum, and threshold."""
        return self._profile

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments for `simulate`, or for the model's function in `doxa.classic`."""
        return dict(self._arguments)

    @property
    def society(self) -> Society:
        """The fitted Bayesian society, for `simulate` and `stability`."""
        return self._get_bayesian_argument("society")

    @property
    def source(self) -> Source:
        """The first trial's source, or else a coin with the estimated bias."""
        return self._get_bayesian_argument("source")

    def _get_bayesian_argument(self, name: str) -> Any:
        if self.model != "bayesian":
            raise InputError(
                f"A {TITLES[self.model]} fit has no {name}. Call classic.{self.model}(**result.arguments)."
            )
        return self._arguments[name]

    def _format_text(self) -> list[str]:
        names = self._profile["parameter"].unique()
        rows = self.table.loc[names, ["value", "low", "high"]]
        estimates = ", ".join(f"{name} {Estimate(*row):.3g}" for name, *row in rows.itertuples())
        opinions = format_count(self.observation_count, "opinion")
        lines = [f"The {TITLES[self.model]} model fits {opinions} with RMSE {self.rmse:.4g}: {estimates}."]
        if unidentified := self.table.index[~self.table["identified"]].tolist():
            lines.append(
                f"The data do not identify {', '.join(unidentified)}: the interval covers most of the "
                "possible range, so do not rely on the value."
            )
        return [*lines, *self._notes]


@dataclass(repr=False, eq=False)
class PartisanResult(TabularResult):
    """The agents that the model needs as partisans.

    Attributes
    ----------
    agents : list
        Their labels, by descending evidence. It is empty if the panel gives no evidence of any.
    table : pandas.DataFrame
        Every agent, by descending `evidence`: the log odds of the best explanation found with the agent as a
        partisan against the best without. `selected` marks `agents`, and `observed` those in the panel.
    bias : float
        The partisans' bias.
    learning_rate : float
        The estimate, given those partisans.
    seed : int
        Repeats the search.
    """

    agents: list[Hashable]
    table: pd.DataFrame
    bias: float
    learning_rate: float
    seed: int
    _notes: list[str]

    def _get_display_table(self) -> pd.DataFrame:
        return self.table.head(len(self.agents) + 5)

    def _format_text(self) -> list[str]:
        finding = f"fits best with {format_count(len(self.agents), 'hidden partisan')}"
        return [
            f"The Bayesian model {finding if self.agents else 'needs no hidden partisan'} "
            f"of bias {self.bias:g}, at a learning rate of {self.learning_rate:.3g}.",
            "This is a statement about the model, not an accusation: a missing edge or another cause that "
            "the model omits can give the same evidence about a person.",
            *self._notes,
        ]


@dataclass(repr=False, eq=False)
class ComparisonResult(TabularResult):
    """Held-out one-step errors of several models.

    Attributes
    ----------
    table : pandas.DataFrame
        By model and "no_change", best first: `rmse`, its `excess` over the best, and the paired 95% interval
        of that excess from `low` to `high`.
    best : str
        The first row.
    observation_count : int
        The number of predicted opinions.
    seed : int
        Repeats the comparison.
    """

    table: pd.DataFrame
    best: str
    observation_count: int
    seed: int
    _notes: list[str]

    def _format_text(self) -> list[str]:
        titles, errors = {name: f"the {title} model" for name, title in TITLES.items()}, self.table["rmse"]
        titles["no_change"] = '"no change"'
        baseline = "" if self.best == "no_change" else f', against {errors["no_change"]:.4g} for "no change"'
        lines = [
            f"On {format_count(self.observation_count, 'held-out opinion')}, {titles[self.best]} predicts "
            f"best, with an RMSE of {errors.iloc[0]:.4g}{baseline}."
        ]
        if tied := [
            titles[name] for name in self.table.index[1:][~np.greater(self.table["low"].iloc[1:], 0)]
        ]:
            lines.append(f"The data do not distinguish it from {' or '.join(tied)}.")
        return [*lines, *self._notes]
