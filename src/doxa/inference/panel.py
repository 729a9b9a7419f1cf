"""A panel as arrays that are aligned with a network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.inference.reading import read_panel
from doxa.network import Network, as_network

_MIN_OBSERVATIONS = 4
_MIN_TRIAL_CLUSTERS = 5
_ARRAY_COPIES = 12


@dataclass(frozen=True)
class Panel:
    """Opinions with shape (trial, wave, observed agent), and NaN where one is missing."""

    network: Network
    opinions: np.ndarray
    trials: pd.Index
    times: np.ndarray  # of the waves, in completed steps, ascending
    agents: np.ndarray  # indices into the network, ascending
    notes: tuple[str, ...]

    @classmethod
    def from_table(cls, source: Any, network: Any) -> Self:
        table, network = read_panel(source), as_network(network)
        trial_index, trials = pd.factorize(table["trial"])
        label_index, labels = pd.factorize(table["agent"])
        agents, agent_index = np.unique(network.index_of(labels.tolist()), return_inverse=True)
        if len(agents) < len(labels):
            label = network.labels[agents[np.bincount(agent_index).argmax()]]
            raise InputError(f"panel spells agent {label} in two ways. Use one label for each agent.")
        times, wave_index = np.unique(table["time"], return_inverse=True)
        shape = len(trials), len(times), len(agents)
        require_memory(8 * _ARRAY_COPIES * np.prod(shape, dtype=float), "Use fewer trials or distinct times.")
        opinions = np.full(shape, np.nan)
        opinions[trial_index, wave_index, agent_index[label_index]] = table["opinion"]
        if np.count_nonzero(table["time"]) < _MIN_OBSERVATIONS:
            raise InputError(f"panel needs at least {_MIN_OBSERVATIONS} opinions after time 0.")
        return cls(network, opinions, trials, times, agents, table.attrs["notes"])

    @cached_property
    def is_observed(self) -> np.ndarray:
        return ~np.isnan(self.opinions)

    @cached_property
    def first_waves(self) -> np.ndarray:
        """The index of each trial's first wave."""
        return self.is_observed.any(axis=2).argmax(axis=1)

    @cached_property
    def first_opinions(self) -> np.ndarray:
        """The opinions in each trial's first wave, with shape (trial, observed agent)."""
        return self.opinions[np.arange(len(self.trials)), self.first_waves]

    @cached_property
    def previous_waves(self) -> np.ndarray:
        """For each (trial, wave), the index of the trial's last earlier wave, or -1."""
        return _find_previous(np.asarray(self.is_observed.any(axis=2)))

    @cached_property
    def last_opinions(self) -> np.ndarray:
        """Each agent's last earlier opinion, which is the prediction of "no change"."""
        waves = _find_previous(self.is_observed)
        return np.where(waves < 0, np.nan, np.take_along_axis(self.opinions, waves, axis=1))

    @cached_property
    def is_transition(self) -> np.ndarray:
        """The mask of the opinions on which one-step predictions are scored.

        Their agents were also observed in the trial's first and previous waves. If that excludes most
        opinions, any earlier observation suffices.
        """
        has_earlier = self.is_observed & ~np.isnan(self.last_opinions)
        is_complete = has_earlier & ~np.isnan(self.first_opinions[:, None])
        is_complete &= _find_previous(self.is_observed) == self.previous_waves[..., None]
        if not has_earlier.any():
            raise InputError("panel observes no agent twice, so it has no change of opinion to predict.")
        return is_complete if 2 * is_complete.sum() > has_earlier.sum() else has_earlier

    @property
    def cluster_unit(self) -> str:
        """The unit that intervals and cross-validation treat as independent."""
        return "trial" if len(self.trials) >= _MIN_TRIAL_CLUSTERS else "agent"

    def index_clusters(self, mask: np.ndarray) -> np.ndarray:
        """Return the index of the trial or agent of each opinion in `mask`, counted from 0 without gaps."""
        return np.unique(np.nonzero(mask)[0 if self.cluster_unit == "trial" else 2], return_inverse=True)[1]

    def to_frame(self, fitted: np.ndarray) -> pd.DataFrame:
        """Return the observations as a long table, with the `fitted` opinions and the residuals."""
        trial, wave, agent = cells = np.nonzero(self.is_observed)
        return pd.DataFrame({
            "trial": self.trials[trial], "agent": self.network.labels[self.agents[agent]],
            "time": self.times[wave], "opinion": self.opinions[cells], "fitted": fitted[cells],
            "residual": self.opinions[cells] - fitted[cells],
        })  # fmt: skip


def _find_previous(mask: np.ndarray) -> np.ndarray:
    """Return the index of the last true entry before each position on axis 1, or -1."""
    waves = np.arange(mask.shape[1]).reshape(-1, *[1] * (mask.ndim - 2))
    previous = np.roll(np.maximum.accumulate(np.where(mask, waves, -1), axis=1), 1, axis=1)
    previous[:, 0] = -1
    return previous
