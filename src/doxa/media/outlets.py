"""Outlets whose stories are coin tosses: heads leans one way and tails the other."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.errors import InputError
from doxa.core.validation import ensure_list, validate_bool, validate_float, validate_int
from doxa.kernels.belief.arrays import Signal
from doxa.media.grouping import Grouping, group_roster
from doxa.media.perception import Perception, validate_hostility, validate_probabilities
from doxa.media.schedule import Schedule, Stage
from doxa.media.sources import SignalProvider, Source, find_true_bins

_ONE_GROUP = pd.RangeIndex(1)


class ObservationMap(NamedTuple):
    """Which toss each agent sees, and how it reads that toss."""

    grouping: Grouping
    group_channels: np.ndarray  # (group,)
    channel_count: int
    perception: Perception


class BernoulliSource(Source):
    """From step `starts[k]` on, a toss is heads with probability `probabilities[k]`, maybe by channel."""

    _perception: Perception | None = None  # of a stored run, in place of the options that made it

    def __init__(
        self,
        starts: np.ndarray,
        probabilities: np.ndarray,
        length: int | None,
        private: Any,
        blind: Iterable[Hashable],
        contrarians: Iterable[Hashable],
        likelihood: Any,
        hostility: Any,
    ) -> None:
        self.starts, self.probabilities, self.length = starts, probabilities, length
        self.private = private if np.iterable(private) else validate_bool("private", private)
        self.blind, self.contrarians = ensure_list(blind), ensure_list(contrarians)
        self.likelihood, self.hostility = likelihood, validate_hostility(hostility)

    @property
    def is_shared(self) -> bool:
        """Whether everyone sees the same toss and reads it in the same way."""
        return self.private is False and self._is_read_plainly

    @property
    def _is_read_plainly(self) -> bool:
        is_hostile = not isinstance(self.hostility, float) or self.hostility > 0
        return (
            not (self.blind or self.contrarians or is_hostile or self._perception) and self.likelihood is None
        )

    def _get_heads_probability(self, steps: np.ndarray) -> np.ndarray:
        return self.probabilities[np.searchsorted(self.starts, steps, side="right") - 1]

    def _map_channels(self, schedule: Schedule) -> tuple[Grouping, np.ndarray]:
        """Return the groups of agents who see the same toss, and each group's channel."""
        if self.private is False:
            grouping = Grouping(_ONE_GROUP, np.zeros(len(schedule.labels), np.int64))
        elif self.private is True:
            grouping = Grouping(schedule.labels, np.arange(len(schedule.labels)))
        else:
            grouping = group_roster(schedule, self.private, "private")
        return grouping, np.arange(len(grouping.names))

    def _map_observations(self, schedule: Schedule) -> ObservationMap:
        grouping, channels = self._map_channels(schedule)
        if self._perception:
            perception = self._perception.extend(len(schedule.labels))
        else:
            perception = Perception.from_options(
                schedule.roster, schedule.grid, self.likelihood, self.blind, self.contrarians, self.hostility
            )
        return ObservationMap(grouping, channels, max(len(channels), self.probabilities[0].size), perception)

    def _bind(self, schedule: Schedule, seed: int) -> Callable[[Stage], SignalProvider]:
        grouping, group_channels, _, perception = self._map_observations(schedule)
        grid, likelihoods, varies = schedule.grid, perception.likelihoods, len(self.probabilities) > 1
        table = np.stack([1 - likelihoods, likelihoods], axis=1)[None, None]
        probabilities = self.probabilities.reshape(len(self.probabilities), -1)

        def build_provider(stage: Stage) -> SignalProvider:
            channel = group_channels[grouping.get_codes(stage)]
            group, pairs = (
                (channel, channel[:1])
                if self.is_shared
                else pd.factorize(channel * len(likelihoods) + perception.likelihood_index[stage.agents])
            )
            channels, group_likelihood = np.divmod(pairs, len(likelihoods))
            true_bins = find_true_bins(self, grid, range(1), channels)
            constant = Signal(table, probabilities[:1], group_likelihood, channels, true_bins)

            def get_signal(replicas: range, steps: range) -> Signal:
                if not (varies and steps):
                    return constant
                periods = np.searchsorted(self.starts, np.arange(steps.start, steps.stop), side="right") - 1
                return constant._replace(
                    heads_probability=probabilities[periods],
                    true_bin=find_true_bins(self, grid, steps, channels),
                )

            hostility = None if perception.hostility is None else perception.hostility[stage.agents]
            signal_cells = varies * true_bins.shape[1]
            return SignalProvider(group, len(pairs), signal_cells, get_signal, channel, hostility)

        return build_provider

    def _concatenate(self, successor: Source, step: int) -> Self:
        """Return this outlet until `step`, and from there `successor` from its beginning."""
        if type(successor) is not type(self) or not successor.is_shared:
            raise InputError(
                f"Continue this run with a plain {type(self).__name__}, which keeps the other settings."
            )
        joined = copy.copy(self)
        before = self.starts < step
        joined.starts = np.concatenate([self.starts[before], successor.starts + step])
        joined.probabilities = np.concatenate([self.probabilities[before], successor.probabilities])
        joined.length = None if successor.length is None else step + successor.length
        return joined


class Coin(BernoulliSource):
    """An outlet whose story at each step is heads with probability `bias`.

    Parameters
    ----------
    bias : float, mapping or array_like
        One number; ``{step: bias}`` for a bias that changes after those steps; or one value per step. A
        Series whose index is named "step" counts as a mapping.
    private : bool, str or array_like
        True gives each agent its own tosses. An attribute's name, or a key per agent, does so per group.
    blind : iterable
        The labels of agents who observe nothing, and only listen to others.
    contrarians : iterable
        The labels of agents who read heads as tails, and tails as heads.
    likelihood : callable, mapping or array_like, optional
        The probability of heads that an agent expects under each bias of the grid, in place of the bias
        itself: a function of the grid for all, a row or such a function by label, or an (agent, theta) array.
    hostility : float, mapping or array_like
        From 0 to 1, for all or per agent: how far an agent discounts a toss that it did not expect. If it
        gave the toss the probability p, its likelihood L becomes ``(1 - w) L + w``, where
        ``w = hostility * max(0, 1 - 2 p)``.

    Examples
    --------
    >>> Coin({0: 0.6, 500: 0.3})
    <Coin whose bias goes from 0.6 to 0.3>
    """

    def __init__(
        self,
        bias: float | Mapping[int, float] | pd.Series | ArrayLike,
        *,
        private: Any = False,
        blind: Iterable[Hashable] = (),
        contrarians: Iterable[Hashable] = (),
        likelihood: Any = None,
        hostility: Any = 0.0,
    ) -> None:
        length = None
        is_by_step = isinstance(bias, pd.Series) and bias.index.name == "step"
        if isinstance(bias, pd.Series) and is_by_step:
            bias = bias.to_dict()
        if isinstance(bias, Mapping):
            changes = sorted((validate_int("A step in bias", step), value) for step, value in bias.items())
            if not changes or changes[0][0] != 0:
                raise InputError("A changing bias must say how it starts, such as {0: 0.6, 5000: 0.3}.")
            starts, probabilities = (
                np.array([step for step, _ in changes]),
                validate_probabilities([b for _, b in changes], "bias"),
            )
        elif np.ndim(bias) == 0:
            starts, probabilities = np.zeros(1, int), np.array([validate_float("bias", bias, 0, 1)])
        else:
            probabilities = validate_probabilities(bias, "bias")
            starts, length = np.arange(len(probabilities)), len(probabilities)
        super().__init__(starts, probabilities, length, private, blind, contrarians, likelihood, hostility)
        self._may_be_by_group = len(probabilities) > 1 and not is_by_step

    def _map_channels(self, schedule: Schedule) -> tuple[Grouping, np.ndarray]:
        grouping, channels = super()._map_channels(schedule)
        if self._may_be_by_group and self.private is not False:
            self._require_steps(grouping.names)
        return grouping, channels

    def _require_steps(self, names: pd.Index) -> None:
        """Refuse a `bias` whose entries match the groups of `private`, and so may not be meant as steps."""
        if self.length is None:
            steps = pd.Index(self.starts)
            are_names = (steps.isin(names) | steps.astype(str).isin(names)).all()
            is_ambiguous = are_names and len(steps) in (len(names), steps[-1] + 1)
        else:
            is_ambiguous = self.length == len(names)
        if is_ambiguous:
            raise InputError(
                "The entries of bias match the agents or groups of private, but a Coin has one bias for "
                "everyone and reads them as steps. If you mean steps, give "
                'pandas.Series(bias).rename_axis("step"). For a bias by group, use doxa.Outlets.'
            )

    @property
    def bias(self) -> float:
        """The bias of a coin that never changes."""
        if len(self.probabilities) > 1 and np.ptp(self.probabilities) > 0:
            raise InputError("This needs a coin with one fixed bias, but this coin's bias changes.")
        return float(self.probabilities[0])

    def true_bias(self, steps: np.ndarray) -> np.ndarray:
        return self._get_heads_probability(steps)

    def __repr__(self) -> str:
        if len(self.probabilities) == 1:
            return f"Coin({self.bias:g})"
        return f"<Coin whose bias goes from {self.probabilities[0]:g} to {self.probabilities[-1]:g}>"


class Tosses(BernoulliSource):
    """A recorded series of tosses, the same in every replica.

    Parameters
    ----------
    series : array_like
        1 for heads and 0 for tails.
    truth : float, optional
        The outlet's true bias, if that is known.
    blind, contrarians, likelihood, hostility
        As for `Coin`.
    """

    notes: tuple[str, ...] = ()

    def __init__(
        self,
        series: ArrayLike,
        *,
        truth: float | None = None,
        blind: Iterable[Hashable] = (),
        contrarians: Iterable[Hashable] = (),
        likelihood: Any = None,
        hostility: Any = 0.0,
    ) -> None:
        heads = validate_probabilities(series, "The series of tosses")
        if np.any((heads != 0) & (heads != 1)):
            raise InputError("The series of tosses must hold only 1 (heads) and 0 (tails).")
        self.truth = None if truth is None else validate_float("truth", truth, 0, 1)
        super().__init__(
            np.arange(len(heads)), heads, len(heads), False, blind, contrarians, likelihood, hostility
        )

    def true_bias(self, steps: np.ndarray) -> np.ndarray | None:
        return None if self.truth is None else np.full(len(steps), self.truth)

    def __repr__(self) -> str:
        return f"<Tosses: {int(self.probabilities.sum()):,} heads in {len(self.probabilities):,}>"
