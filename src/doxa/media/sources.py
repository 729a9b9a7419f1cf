"""Sources: anything that gives the agents one likelihood row per step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.errors import InputError
from doxa.kernels.belief.arrays import Signal
from doxa.media.schedule import Schedule, Stage
from doxa.network import Network


class SignalProvider(NamedTuple):
    """A source as the engine reads it, for one society and seed."""

    observation_group: np.ndarray  # per agent
    group_count: int
    signal_cells: int  # the numbers that `get_signal` makes for each replica and step
    get_signal: Callable[[range, range], Signal]  # of replicas and steps
    audience: np.ndarray  # per agent: its column of `true_bias`, if that has columns
    hostility: np.ndarray | None = None  # per agent


class Source:
    """The base class of evidence. Subclass it and define `likelihoods` to give agents evidence of your own.

    Attributes
    ----------
    length : int or None
        The number of steps that the source has, if it ends.
    """

    length: int | None = None

    def likelihoods(self, grid: np.ndarray, steps: range, replicas: range, seed: int) -> ArrayLike:
        """Return the likelihood of each step's evidence under each bias, up to a factor.

        The engine calls this for parts of a run and from several threads, so a value must depend only on its
        own step, its replica and the seed.

        Parameters
        ----------
        grid : numpy.ndarray
            The biases.
        steps, replicas : range
            The steps, counted from 0, and the replicas to cover.
        seed : int
            The seed of the run.

        Returns
        -------
        array_like
            (step, theta) if all replicas see the same, else (replica, step, theta), or
            (replica, step, audience, theta) if agents differ.
        """
        raise NotImplementedError(f"{type(self).__name__} must define `likelihoods`.")

    def audiences(self, network: Network) -> ArrayLike:
        """Assign the agents to the entries of the audience axis of `likelihoods`.

        Parameters
        ----------
        network : Network
            The society's network.

        Returns
        -------
        array_like
            An index from 0 for each agent.
        """
        return np.zeros(len(network), int)

    def true_bias(self, steps: np.ndarray) -> np.ndarray | None:
        """Return the bias against which agents count as right or confident.

        Parameters
        ----------
        steps : numpy.ndarray
            Steps, counted from 0.

        Returns
        -------
        numpy.ndarray or None
            The bias at each step; (step, audience) if it differs between audiences; or None if it is unknown.
        """
        return None

    def _find_nearest_bins(self, grid: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return find_nearest_bins(grid, truth)

    def _bind(self, schedule: Schedule, seed: int) -> Callable[[Stage], SignalProvider]:
        """Validate this source for every stage, and return a function that gives a stage's provider."""
        for stage in schedule if schedule.changes and type(self).audiences is not Source.audiences else ():
            self._validate_audiences(stage.society.network)
        return lambda stage: self._build_provider(stage, seed, bool(schedule.changes))

    def _validate_audiences(self, network: Network) -> np.ndarray:
        audience = np.asarray(network.per_agent(self.audiences(network), "audiences"))
        if audience.dtype.kind not in "iu" or audience.min() < 0:
            raise InputError("`audiences` must give each agent a whole number from 0.")
        return audience

    def _build_provider(self, stage: Stage, seed: int, is_scheduled: bool) -> SignalProvider:
        grid, group = stage.society.grid, self._validate_audiences(stage.society.network)
        count = int(group.max()) + 1

        def get_signal(replicas: range, steps: range) -> Signal:
            expected_shape = (len(replicas), len(steps), count, len(grid))
            rows = np.asarray(
                self.likelihoods(grid, steps, replicas, seed) if steps else np.ones((1, len(grid))), float
            )
            if is_scheduled and rows.ndim == len(expected_shape):
                rows = rows[:, :, :count]  # the last audiences may be absent from this stage
            table = _normalize_likelihoods(rows, expected_shape)[:, :, :, None]
            indices = np.minimum(np.arange(count), table.shape[2] - 1)
            true_bins = find_true_bins(self, grid, steps, np.arange(count))
            return Signal(table, np.zeros((1, 1)), indices, np.zeros(count, np.int64), true_bins)

        return SignalProvider(group, count, count * len(grid), get_signal, group)


def find_true_bins(source: Source, grid: np.ndarray, steps: range, audiences: np.ndarray) -> np.ndarray:
    """Return the true bins (step, entry of `audiences`). An axis on which they cannot vary has length 1."""
    truth = source.true_bias(np.arange(steps.start, max(steps.stop, steps.start + 1)))
    if truth is None:
        return np.zeros((1, 1), np.int64)
    bins = source._find_nearest_bins(grid, truth)
    return bins.reshape(-1, 1) if bins.ndim < 2 else bins.take(audiences, axis=1)


def find_nearest_bins(grid: np.ndarray, truth: ArrayLike) -> np.ndarray:
    """Return for each bias the bin that is nearest by Kullback-Leibler divergence."""
    biases, inverse = np.unique(truth, return_inverse=True)
    with np.errstate(divide="ignore"):
        heads, tails = np.maximum(np.log([grid, 1 - grid]), -1e300)
    return np.argmax(biases[:, None] * heads + (1 - biases[:, None]) * tails, axis=1)[inverse]


def _normalize_likelihoods(rows: np.ndarray, expected_shape: tuple[int, int, int, int]) -> np.ndarray:
    shaped = np.expand_dims(rows, {2: (0, 2), 3: (2,)}.get(rows.ndim, ()))
    fits = all(size in (1, full) for size, full in zip(shaped.shape, expected_shape, strict=False))
    if not (fits and shaped.shape[3:] == expected_shape[3:]):
        raise InputError(
            f"`likelihoods` gave shape {rows.shape}, "
            f"where (replica, step, audience, theta) is {expected_shape}."
        )
    if not (shaped.min() >= 0 and shaped.max() < np.inf):
        raise InputError("`likelihoods` must give finite numbers that are at least 0.")
    largest = shaped[..., 0].copy()
    for column in range(1, shaped.shape[3]):  # NumPy reduces a short last axis slowly
        np.maximum(largest, shaped[..., column], out=largest)
    if (largest != 1).any():
        shaped = shaped / np.where(largest > 0, largest, 1)[..., None]
    return np.require(shaped, requirements=["C", "W"])
