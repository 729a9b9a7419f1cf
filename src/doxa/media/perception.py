"""How each agent reads a toss: its likelihood, and its hostility to stories that it did not expect."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.media.society import align_to_grid
from doxa.network import Network


class Perception(NamedTuple):
    """The arrays are by agent ID. An agent who joins a resumed run takes the defaults."""

    likelihoods: np.ndarray  # (likelihood index, theta): the probability of heads under each bias
    likelihood_index: np.ndarray
    default_index: int
    hostility: np.ndarray | None
    default_hostility: float

    @classmethod
    def from_options(
        cls,
        network: Network,
        grid: np.ndarray,
        likelihood: Any,
        blind: list[Hashable],
        contrarians: list[Hashable],
        hostility: Any,
    ) -> Self:
        index, likelihoods = np.zeros(len(network) + 1, np.int64), grid[None]  # the last entry is the default
        if likelihood is not None:
            rows = _build_likelihood_rows(network, grid, likelihood)
            likelihoods, index = np.unique(rows, axis=0, return_inverse=True)
        if contrarians:
            index[network.index_of(contrarians)] += len(likelihoods)
            likelihoods = np.vstack([likelihoods, 1 - likelihoods])
        if blind:  # a flat likelihood carries no information
            index[network.index_of(blind)] = len(likelihoods)
            likelihoods = np.vstack([likelihoods, np.full(len(grid), 0.5)])
        if isinstance(hostility, float):
            values, default = np.full(len(network), hostility) if hostility else None, hostility
        else:
            values, default = (
                validate_probabilities(network.per_agent(hostility, "hostility", 0), "hostility"),
                0,
            )
        return cls(likelihoods, index[:-1], int(index[-1]), values, default)

    def extend(self, agent_count: int) -> Self:
        """Return this with the defaults for further agents."""
        padding = (0, agent_count - len(self.likelihood_index))
        index = np.pad(self.likelihood_index, padding, constant_values=self.default_index)
        if self.hostility is None:
            return self._replace(likelihood_index=index)
        hostility = np.pad(self.hostility, padding, constant_values=self.default_hostility)
        return self._replace(likelihood_index=index, hostility=hostility)


def validate_hostility(hostility: Any) -> Any:
    """Return one number as a float. Values per agent are validated once the agents are known."""
    is_per_agent = np.iterable(hostility) and not isinstance(hostility, str)
    return hostility if is_per_agent else validate_float("hostility", hostility, 0, 1)


def validate_probabilities(values: Any, name: str, dimensions: int = 1) -> np.ndarray:
    try:
        probabilities = np.array(values, dtype=float)
    except (TypeError, ValueError):
        probabilities = np.array([np.nan])
    if (
        probabilities.ndim != dimensions
        or not probabilities.size
        or not np.all((probabilities >= 0) & (probabilities <= 1))
    ):
        raise InputError(f"{name} must be {'a list' if dimensions == 1 else 'rows'} of numbers from 0 to 1.")
    return probabilities


def _evaluate_likelihood(rows: Any, grid: np.ndarray) -> Any:
    return rows(grid) if callable(rows) else align_to_grid(rows, grid, "likelihood")


def _build_likelihood_rows(network: Network, grid: np.ndarray, likelihood: Any) -> np.ndarray:
    """Return a row for each agent, and then the default: the row that all share, or else the grid."""
    rows = np.tile(grid, (len(network) + 1, 1))
    agents: Any = slice(-1)
    if isinstance(likelihood, Mapping):
        agents = network.index_of(list(likelihood))
        likelihood = [_evaluate_likelihood(row, grid) for row in likelihood.values()]
    elif callable(likelihood):
        likelihood = [likelihood(grid)]
    else:
        likelihood = network.per_agent(_evaluate_likelihood(likelihood, grid), "likelihood")
    if len(likelihood):
        given = validate_probabilities(likelihood, "likelihood", 2)
        if given.shape[1] != len(grid):
            raise InputError(
                f"The grid has {len(grid)} bins, but the rows of likelihood have {given.shape[1]}."
            )
        rows[agents] = given
        if (rows[:-1] == rows[0]).all():
            rows[-1] = rows[0]
    return rows
