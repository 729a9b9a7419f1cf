"""Several outlets, each followed by one group of agents."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.media.grouping import Grouping, group_agents, group_roster
from doxa.media.outlets import BernoulliSource, Coin
from doxa.media.schedule import Schedule
from doxa.media.sources import Source
from doxa.network import Network
from doxa.network.convert import build_index


class Outlets(BernoulliSource):
    """Outlets that toss independently. All agents of a group see the same toss, that of their own outlet.

    Parameters
    ----------
    biases : mapping
        For each group, the bias of its outlet as `Coin` takes it: a number, or one that changes.
    by : str, mapping or array_like
        The node attribute that holds each agent's group, or the groups themselves.
    truth : float or mapping, optional
        The value against which agents count as right or confident, for all or by group. By default it is the
        bias of the agent's own outlet.
    blind, contrarians, likelihood, hostility
        As for `Coin`.

    Attributes
    ----------
    names : pandas.Index
        The groups, in the order of `biases`.

    Examples
    --------
    >>> import doxa
    >>> network = doxa.Network([[0, 0], [0, 0]], attributes={"party": ["left", "right"]})
    >>> outlets = Outlets({"left": 0.3, "right": 0.7}, by="party")
    >>> doxa.simulate(doxa.Society(network), outlets, 5000, seed=1)["mean_belief"].values.round(2)
    array([[0.3, 0.7]])
    """

    def __init__(
        self,
        biases: Mapping[Any, Any] | pd.Series,
        by: Any,
        *,
        truth: float | Mapping[Any, float] | None = None,
        blind: Iterable[Hashable] = (),
        contrarians: Iterable[Hashable] = (),
        likelihood: Any = None,
        hostility: Any = 0.0,
    ) -> None:
        if not isinstance(biases, Mapping | pd.Series) or not len(biases):
            raise InputError("biases must map each group to its outlet's bias, such as {'left': 0.3}.")
        if not np.iterable(by):
            raise InputError(f"by must name a node attribute, or give each agent's group, not {by!r}.")
        self.names = build_index(list(dict(biases)))
        coins = [_build_coin(name, bias) for name, bias in biases.items()]
        starts = np.unique(np.concatenate([coin.starts for coin in coins]))
        probabilities = np.column_stack([coin.true_bias(starts) for coin in coins])
        length = min((coin.length for coin in coins if coin.length is not None), default=None)
        super().__init__(starts, probabilities, length, by, blind, contrarians, likelihood, hostility)
        self.truth = None if truth is None else self._validate_truth(truth)

    def _validate_truth(self, truth: Any) -> np.ndarray:
        values = dict(truth) if isinstance(truth, Mapping | pd.Series) else dict.fromkeys(self.names, truth)
        if set(values) != set(self.names):
            raise InputError(f"truth must be one number, or one for each of {self._format_names()}.")
        return np.array([validate_float("truth", values[name], 0, 1) for name in self.names])

    def audiences(self, network: Network) -> np.ndarray:
        codes, groups = group_agents(network, self.private, "by")
        return self._find_outlets(groups)[codes]

    def true_bias(self, steps: np.ndarray) -> np.ndarray:
        return (
            self._get_heads_probability(steps) if self.truth is None else np.tile(self.truth, (len(steps), 1))
        )

    def _map_channels(self, schedule: Schedule) -> tuple[Grouping, np.ndarray]:
        grouping = group_roster(schedule, self.private, "by")
        return grouping, self._find_outlets(grouping.names)

    def _find_outlets(self, groups: pd.Index) -> np.ndarray:
        """Commands and study files spell every name as text, so 1 also matches "1"."""
        outlets = self.names.get_indexer(groups)
        by_text = {str(name): index for index, name in enumerate(self.names)}
        for index in np.flatnonzero(outlets < 0):
            [group] = groups[index : index + 1].tolist()
            if (text := str(group)) not in by_text and (text := text.removesuffix(".0")) not in by_text:
                problem = (
                    "Some agents have no group" if pd.isna(group) else f"The group {group!r} has no outlet"
                )
                raise InputError(
                    f"{problem}. Every agent must be in one of the groups {self._format_names()}.", "by"
                )
            outlets[index] = by_text[text]
        return outlets

    def _concatenate(self, successor: Source, step: int) -> Self:
        if isinstance(successor, Outlets):
            is_by_other = isinstance(successor.private, str) and str(self.private) != successor.private
            if set(successor.names) != set(self.names) or is_by_other or successor.truth is not None:
                raise InputError(
                    f"source must be Outlets with the same groups ({self._format_names()}), the same `by` "
                    "and no `truth`. The run keeps its other settings."
                )
            successor = copy.copy(successor)
            successor.probabilities = successor.probabilities.take(successor.names.get_indexer(self.names), 1)
            successor.private = False
        return super()._concatenate(successor, step)

    def _format_names(self) -> str:
        return ", ".join(map(repr, self.names[:10].tolist())) + " and more" * (len(self.names) > 10)

    def __repr__(self) -> str:
        return f"<Outlets for {self._format_names()}>"


def _build_coin(name: Hashable, bias: Any) -> Coin:
    try:
        return Coin(bias)
    except InputError as error:
        raise InputError(f"For the outlet {name!r}, {error}", "biases") from error
