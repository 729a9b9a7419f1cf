"""A network together with its partisans, learning rates and priors."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from doxa.core.defaults import MAX_BINS, RANDOM_PRIORS
from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import validate_float, validate_int
from doxa.network import Network, as_network

BIAS_TOLERANCE = 1e-7


class Society:
    """A network of agents, each with a belief over the possible biases in `grid`.

    Parameters
    ----------
    network : Network
        Or anything that `Network` accepts.
    learning_rate : float, mapping or array_like
        The weight of peer pressure in a step, from 0 to 0.5: one number, or one per agent.
    grid : int or array_like
        The number of evenly spaced biases from 0 to 1, or the biases themselves.
    partisans : mapping, optional
        Each partisan's label, with a bias on the grid or a whole belief row.
    priors : {"gaussian", "uniform"} or array_like, optional
        By default Bu and Melatos's random Gaussians. "uniform" is Horstman's U[0.1, 0.9] on two states.
        Otherwise one belief row for all, or one per agent.
    partisan_width : float
        Spreads each partisan's bias into a Gaussian of this standard deviation.

    Examples
    --------
    >>> import doxa
    >>> Society(doxa.Network.complete(10), partisans={7: 0.3})
    <Society: 10 agents, 1 of them partisans; 21 bins; learning rate 0.25>
    """

    def __init__(
        self,
        network: Any,
        learning_rate: Any = 0.25,
        *,
        grid: int | ArrayLike = 21,
        partisans: Mapping[Any, Any] | pd.Series | pd.DataFrame | None = None,
        priors: Any = None,
        partisan_width: float = 0.0,
    ) -> None:
        self.network = as_network(network)
        self.grid = _validate_grid(grid)
        self.learning_rate = _validate_rates(self.network, learning_rate)
        width = validate_float("partisan_width", partisan_width, 0)
        labels, beliefs = _split_partisans(align_to_grid(partisans, self.grid, "partisans", 2))
        indices = np.asarray(self.network.index_of(labels), dtype=np.intp)
        self.is_partisan = np.zeros(len(self.network), dtype=bool)
        self.is_partisan[indices] = True
        if np.count_nonzero(self.is_partisan) < len(indices):
            raise InputError("partisans names an agent twice. Keep one entry.")
        self.partisan_beliefs = _build_partisan_rows(labels, beliefs, self.grid, width)[np.argsort(indices)]
        self.priors = self._validate_priors(priors)

    @classmethod
    def _from_arrays(
        cls,
        network: Network,
        grid: np.ndarray,
        learning_rate: np.ndarray,
        is_partisan: np.ndarray,
        partisan_beliefs: np.ndarray,
        priors: np.ndarray | str | None,
    ) -> Self:
        """Build a society from the attributes of a valid one, without validating or copying them."""
        society = cls.__new__(cls)
        society.network, society.grid, society.learning_rate = network, grid, learning_rate
        society.is_partisan, society.partisan_beliefs = is_partisan, partisan_beliefs
        society.priors = None if isinstance(priors, str) and priors == "gaussian" else priors
        return society

    @property
    def prior_kind(self) -> str:
        """One of "gaussian", "uniform" and "given"."""
        return "given" if isinstance(self.priors, np.ndarray) else self.priors or "gaussian"

    @property
    def partisans(self) -> dict[Hashable, np.ndarray]:
        """Each partisan's belief row, by label."""
        return dict(zip(self.network.labels[self.is_partisan], self.partisan_beliefs, strict=True))

    def replace(self, *, network: Any = None, learning_rate: Any = None, partisans: Any = None) -> Self:
        """Return a copy with other parts. The rest is kept, and is matched to a new network by label.

        Parameters
        ----------
        network : Network, optional
            An agent who is new in it is persuadable, with the learning rate and priors that all others share.
        learning_rate, partisans : optional
            As for `Society`. `partisans` replaces all of the present ones.

        Returns
        -------
        Society

        Examples
        --------
        >>> import doxa
        >>> Society(doxa.Network.complete(10), partisans={7: 0.3}).replace(network=doxa.Network.complete(12))
        <Society: 12 agents, 1 of them partisans; 21 bins; learning rate 0.25>
        """
        network = self.network if network is None else as_network(network)
        indices = self.network.labels.get_indexer(network.labels)
        if learning_rate is None:
            learning_rate = self._take_values(self.learning_rate, indices, network, "learning rate")
        priors = self.priors
        if isinstance(priors, np.ndarray):
            priors = self._take_values(priors, indices, network, "prior")
        if partisans is None:
            is_partisan = self.is_partisan[indices] & (indices >= 0)
            beliefs = self.partisan_beliefs[np.cumsum(self.is_partisan)[indices[is_partisan]] - 1]
        else:
            given = Society(network, grid=self.grid, partisans=partisans)
            is_partisan, beliefs = given.is_partisan, given.partisan_beliefs
        rates = _validate_rates(network, learning_rate)
        return self._from_arrays(network, self.grid, rates, is_partisan, beliefs, priors)

    def remove_agents(self, labels: Any) -> Self:
        """Return a copy without some agents and their edges.

        Parameters
        ----------
        labels : label or iterable of labels
            The agents to remove.

        Returns
        -------
        Society
        """
        return self.replace(network=self.network.remove_agents(labels))

    def remove_partisans(self) -> Self:
        """Return a copy without the partisans and their edges.

        Returns
        -------
        Society
        """
        return self.remove_agents(self.network.labels[self.is_partisan])

    def free_partisans(self, labels: Any = None) -> Self:
        """Return a copy in which partisans are persuadable. In a run, they keep the belief that they held.

        Parameters
        ----------
        labels : label or iterable of labels, optional
            The partisans to free; by default all.

        Returns
        -------
        Society
        """
        is_partisan = self.is_partisan.copy()
        is_partisan[slice(None) if labels is None else self.network.index_of(labels)] = False
        beliefs = self.partisan_beliefs[is_partisan[self.is_partisan]]
        return self._from_arrays(
            self.network, self.grid, self.learning_rate, is_partisan, beliefs, self.priors
        )

    def _take_values(
        self, values: np.ndarray, indices: np.ndarray, network: Network, name: str
    ) -> np.ndarray:
        """Return the `values` at `indices`. Index -1 gets the value that all persuadable agents share."""
        is_new = indices < 0
        if values.ndim > 1:  # a row of zeros is unknown
            is_new |= (values == 0).all(axis=1).take(indices)
        if not is_new.any():
            return values[indices]
        shared = values if self.is_partisan.all() else values[~self.is_partisan]
        if (shared != shared[0]).any():
            raise InputError(
                f"The agent {network.labels[is_new].tolist()[0]!r} is new, and the others share no {name} "
                "that it could take. Build a Society with a value for each agent."
            )
        taken = values[indices]
        taken[is_new] = shared[0]
        return taken

    def __repr__(self) -> str:
        low, high = self.learning_rate.min(), self.learning_rate.max()
        rate = f"{low:g}" if low == high else f"{low:g} to {high:g}"
        return (
            f"<Society: {len(self.network):,} agents, {len(self.partisan_beliefs):,} of them partisans; "
            f"{len(self.grid)} bins; learning rate {rate}>"
        )

    def _validate_priors(self, priors: Any) -> np.ndarray | str | None:
        if priors is None or isinstance(priors, str):
            if priors not in (None, *RANDOM_PRIORS):
                raise build_choice_error("kind of priors", priors, RANDOM_PRIORS)
            if priors == "uniform" and len(self.grid) != 2:
                raise InputError(
                    'priors="uniform" needs a grid of two biases. For flat priors, give a row of ones.'
                )
            return None if priors == "gaussian" else priors
        shape = (len(self.network), len(self.grid))
        priors = align_to_grid(priors, self.grid, "priors")
        if isinstance(priors, Mapping):  # partisans need no prior: they start from their row
            rows_by_label = {label: align_to_grid(row, self.grid, "priors") for label, row in priors.items()}
            priors = self.network.per_agent(self.partisans | rows_by_label, "priors")
        elif isinstance(priors, pd.DataFrame):
            priors = self.network.per_agent(priors, "priors")
        rows = _to_float_array(priors, "priors")
        if rows.shape not in (shape, shape[1:]):
            raise InputError(
                f"priors must have shape {shape} (agent, theta) or {shape[1:]}, not {rows.shape}."
            )
        if rows.ndim == 1 and shape[0] == shape[1] and not _is_belief_row(priors, rows):
            raise InputError(
                f"priors has {shape[0]} numbers, which could be one for each agent or one for each bin. "
                "For one row that all agents share, scale it to sum to 1. "
                f"Otherwise give a belief row for each agent, in the shape {shape}."
            )
        if rows.shape == shape:
            rows[self.is_partisan] = self.partisan_beliefs
        return np.broadcast_to(normalize_rows(rows, "priors"), shape)


def _is_belief_row(priors: Any, row: np.ndarray) -> bool:
    """Whether a vector is evidently a distribution over the grid, and not an opinion for each agent."""
    if isinstance(priors, pd.Series) and priors.index.dtype.kind == "f":  # labelled with biases
        return True
    return bool(np.isclose(row.sum(), (1, 100)).any() or np.all(row == 1))


def normalize_rows(rows: np.ndarray, name: str) -> np.ndarray:
    """Non-negative weights as rows that sum to 1. Rows that already do keep their bits."""
    totals = rows.sum(axis=-1, keepdims=True)
    if not (np.all(rows >= 0) and np.all(np.isfinite(totals)) and np.all(totals > 0)):
        raise InputError(f"Each row of {name} must hold finite weights that are at least 0 and not all 0.")
    return rows / np.where(abs(totals - 1) < 1e-13, 1, totals)


def align_to_grid(rows: Any, grid: np.ndarray, name: str, axes: int | None = None) -> Any:
    """Rows whose entries are labelled with biases, put in the grid's order. Others are left as they are.

    With `axes`, only an object with that many axes holds rows.
    """
    if hasattr(rows, "dims") and set(rows.dims) <= {"agent", "theta"}:  # a part of a result
        rows = rows.transpose("agent", "theta", missing_dims="ignore").to_pandas()
    if not isinstance(rows, pd.Series | pd.DataFrame) or axes not in (None, rows.ndim):
        return rows
    biases = rows.axes[-1]
    if biases.dtype.kind != "f":
        return rows
    matches = abs(grid[:, None] - biases.to_numpy()) <= BIAS_TOLERANCE
    if len(biases) != len(grid) or not matches.any(axis=1).all():
        raise InputError(f"The biases that label {name} are not those of the grid. Give the same `grid`.")
    return rows.take(matches.argmax(axis=1), axis=rows.ndim - 1)


def _to_float_array(values: Any, name: str) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers in rows of one length: {error}.") from error


def _validate_grid(grid: Any) -> np.ndarray:
    if np.ndim(grid) == 0:
        bins = validate_int("grid", grid, 2, MAX_BINS)
        return np.arange(bins) / (bins - 1)
    values = _to_float_array(grid, "grid")
    if values.ndim != 1 or not 2 <= len(values) <= MAX_BINS:
        raise InputError(f"grid must be a number of bins, or a list of 2 to {MAX_BINS:,} biases.")
    if not all(0 <= value <= 1 for value in values.tolist()) or len(set(values.tolist())) < len(values):
        raise InputError("The biases in grid must be distinct numbers from 0 to 1.")
    return values


def _validate_rates(network: Network, rates: Any) -> np.ndarray:
    if isinstance(rates, float | str):
        return np.full(len(network), validate_float("learning_rate", rates, 0, 0.5))
    rates = _to_float_array(network.per_agent(rates, "learning_rate"), "learning_rate")
    if rates.ndim != 1:
        raise InputError("learning_rate must be one number, or one for each agent.")
    outside = rates[~((rates >= 0) & (rates <= 0.5))]
    if outside.size:
        raise InputError(f"learning_rate must be from 0 to 0.5, not {outside[0]:g}.")
    return rates


def _split_partisans(partisans: Any) -> tuple[list, list]:
    if partisans is None:
        return [], []
    if isinstance(partisans, pd.Series | pd.DataFrame):
        return list(partisans.index), list(partisans.to_numpy())
    if isinstance(partisans, Mapping):
        return list(partisans), list(partisans.values())
    raise InputError("partisans must map each partisan's label to a bias or a belief row, such as {7: 0.3}.")


def _build_partisan_rows(labels: list, beliefs: list, grid: np.ndarray, width: float) -> np.ndarray:
    row_index_by_key: dict[Any, int] = {}  # thousands of partisans usually share one belief
    rows: list[np.ndarray] = []
    row_indices = []
    for label, belief in zip(labels, beliefs, strict=True):
        key = belief if isinstance(belief, float) else id(belief)
        if key not in row_index_by_key:
            row_index_by_key[key] = len(rows)
            rows.append(_build_partisan_row(f"the belief of partisan {label!r}", belief, grid, width))
        row_indices.append(row_index_by_key[key])
    return np.reshape(rows, (-1, len(grid)))[np.array(row_indices, int)]


def _build_partisan_row(name: str, belief: Any, grid: np.ndarray, width: float) -> np.ndarray:
    if np.ndim(belief) > 0:
        row = _to_float_array(align_to_grid(belief, grid, name), name)
        if row.shape != grid.shape:
            raise InputError(f"The grid has {len(grid)} bins, but {name} has {row.size}.")
        return normalize_rows(row, name)
    distance = abs(grid - validate_float(name[0].upper() + name[1:], belief, 0, 1))
    if width > 0:
        # Measured from the nearest bin, so that a narrow Gaussian between two bins is not 0 / 0.
        with np.errstate(over="ignore"):
            return normalize_rows(np.exp(-(distance**2 - distance.min() ** 2) / width / width / 2), name)
    if distance.min() > BIAS_TOLERANCE:
        raise InputError(
            f"The grid has no bias {belief:g} for {name}; the nearest is {grid[distance.argmin()]:g}. "
            "Use a bias on the grid, another grid, or a partisan width."
        )
    return np.eye(1, len(grid), distance.argmin())[0]
