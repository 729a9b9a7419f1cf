"""What the classic models share: initial opinions, zealots, the loop over steps, and the result."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.arrays import resolve_recorded_times, validate_array
from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.parallel import map_batches, resolve_threads
from doxa.core.progress import ProgressOption
from doxa.core.random import Stream, resolve_seed
from doxa.core.validation import require_choice, validate_int
from doxa.io.netcdf import build_metadata
from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key, draw_uniform
from doxa.network import as_network
from doxa.network.coordinates import build_agent_coordinates

Advance = Callable[[slice, int, int], bool | None]
"""Advances a batch of replicas in place from one step to another. True means that all are at fixed points."""

_NANOSECONDS_PER_CALL = 100_000_000  # short enough for Ctrl-C to respond promptly
_MIN_NANOSECONDS_PER_THREAD = 300_000
_BATCH_MULTIPLE = 16  # fills the vector lanes


class RunOptions(TypedDict, total=False):
    """The keyword arguments of every classic model.

    Attributes
    ----------
    steps : int
        100 by default. In a step each agent updates once, or once on average in a random model.
    zealots : mapping or pandas.Series
        The fixed opinions of agents who never update, by label.
    replicas : int
        The number of independent runs; by default one for each row of `opinions`.
    first_replica : int
        The index of the first replica. Replica r depends only on `seed` and r.
    seed : int
        By default a seed is drawn, and the result records it.
    every : int
        Record the opinions as `path` at each multiple of this many steps.
    times : iterable of int
        Record them at these steps instead.
    threads : int
        By default, every core.
    progress : bool or callable
        True for a progress bar, or a function of the fraction done.
    """

    steps: int
    zealots: Mapping[Any, float] | pd.Series | None
    replicas: int
    first_replica: int
    seed: int | None
    every: int | None
    times: Iterable[int] | None
    threads: int | None
    progress: ProgressOption


class Ensemble:
    """The replicas of one run.

    Parameters
    ----------
    network, opinions, options
        The user's arguments.
    low : float
        Without `opinions`, they are uniform from this to 1.
    is_random : bool
        Whether the model's updates are random.

    Attributes
    ----------
    state : numpy.ndarray
        The opinions, with shape (replica, agent).
    is_zealot : numpy.ndarray
        The mask of the agents who never update.
    keys : numpy.ndarray
        Each replica's random stream for its updates.
    """

    def __init__(
        self, network: Any, opinions: Any, options: RunOptions, *, low: float = 0.0, is_random: bool = False
    ) -> None:
        for name in options:
            require_choice("option", name, RunOptions.__annotations__)
        self.network = network = as_network(network)
        initial = None if opinions is None else self._validate_opinions(opinions)
        count = validate_int("replicas", options.get("replicas", 1 if initial is None else len(initial)), 1)
        if initial is not None and len(initial) not in (1, count):
            raise InputError(f"opinions has rows for {len(initial):,} replicas, not {count:,}.")
        self.steps = validate_int("steps", options.get("steps", 100), 0, 2**62 // len(network))
        first = validate_int("first_replica", options.get("first_replica", 0), 0, 2**53)
        size = count * len(network)
        self.times = resolve_recorded_times(self.steps, options.get("every"), options.get("times"), size)
        require_memory(8 * size * (6 + len(self.times)), "Use fewer replicas, or record fewer times.")
        self.seed = resolve_seed(options.get("seed")) if is_random or initial is None else None
        self.replicas, self.is_zealot = first + np.arange(count), np.zeros(len(network), bool)
        self.keys = _derive_keys(self.seed or 0, Stream.CLASSIC_EVENTS, self.replicas)
        initial = low + (1 - low) * self.draw_uniform() if initial is None else initial
        self.state = initial if len(initial) == count else initial.repeat(count, axis=0)
        if (zealots := options.get("zealots")) is not None:
            self._set_zealots(zealots)
        self._threads, self._progress = resolve_threads(options.get("threads")), options.get("progress")

    def draw_uniform(self) -> np.ndarray:
        """Return a uniform variate for each replica and agent, for the initial state."""
        return _draw_uniform(
            _derive_keys(self.seed or 0, Stream.CLASSIC_OPINIONS, self.replicas), len(self.network)
        )

    def validate_per_agent(self, name: str, values: Any, *bounds: float) -> np.ndarray:
        """Return a copy of the argument `name` as a float for each agent, within `validate_array` bounds."""
        array = validate_array(name, self.network.per_agent(values, name), *bounds)
        if array.ndim != 1:
            raise InputError(f"{name} must be one number for each agent.")
        return array.copy()

    def run_model(self, model: str, advance: Advance, step_cost: int, **parameters: Any) -> xr.Dataset:
        """Advance every replica to the last step.

        Parameters
        ----------
        model : str
            The model's name.
        advance : callable
            Advances a slice of `state` from one step to another.
        step_cost : int
            The approximate nanoseconds of one replica's step.
        **parameters
            Stored in the result: arrays as variables by agent, and scalars as attributes.

        Returns
        -------
        xarray.Dataset
        """
        count, steps, times, progress = len(self.state), self.steps, self.times, self._progress
        path = np.empty((count, len(times), len(self.network)), self.state.dtype)
        replica_cost = step_cost * max(steps, 1)
        threads = max(1, min(replica_cost * count // _MIN_NANOSECONDS_PER_THREAD, self._threads))
        # A batch finishes in one call if that is short enough, so that its state stays in the cache.
        max_size = _BATCH_MULTIPLE * max(1, _NANOSECONDS_PER_CALL // (replica_cost * _BATCH_MULTIPLE))
        batch_size = min(math.ceil(count / threads), max_size)
        stride = max(1, _NANOSECONDS_PER_CALL // (step_cost * batch_size))
        completed = np.zeros(math.ceil(count / batch_size))  # the fraction done of each batch

        def advance_batch(step: int, batch: slice) -> None:
            if completed[batch.start // batch_size] == 1:
                return
            stop = min(step + stride, steps)
            for index in range(times.searchsorted(step), times.searchsorted(stop)):
                advance(batch, step, int(times[index]))
                step, path[batch, index] = int(times[index]), self.state[batch]
            if is_finished := advance(batch, step, stop) or stop == steps:
                path[batch, times.searchsorted(stop) :] = self.state[batch, None]
            completed[batch.start // batch_size] = 1 if is_finished else stop / steps

        report = progress and (lambda _: progress(float(completed.mean())))
        for start in range(0, max(steps, 1), stride):
            map_batches(partial(advance_batch, start), count, batch_size, threads, report)
            if completed.min() == 1:
                break
        return self._build_result(model, path, parameters)

    def _validate_opinions(self, opinions: Any) -> np.ndarray:
        """Return a copy of `opinions` with shape (1 or replica, agent)."""
        if isinstance(opinions, xr.DataArray) and "agent" in opinions.indexes and opinions.ndim <= 2:
            opinions = np.atleast_2d(self.network.per_agent(opinions, "opinions").T)
        if not isinstance(opinions, np.ndarray | xr.DataArray) or opinions.ndim != 2:
            return self.validate_per_agent("opinions", opinions)[None]
        if opinions.shape[1] != len(self.network):
            raise InputError(f"opinions has {opinions.shape[1]:,} columns for {len(self.network):,} agents.")
        return validate_array("opinions", opinions).copy()

    def _set_zealots(self, zealots: Any) -> None:
        by_label = dict(zealots.items()) if isinstance(zealots, Mapping | pd.Series) else None
        if by_label is None or (opinions := validate_array("zealots", [*by_label.values()])).ndim != 1:
            raise InputError("zealots must map each zealot's label to one number, such as {7: 1}.")
        indices = self.network.index_of(list(by_label))
        self.is_zealot[indices], self.state[:, indices] = True, opinions

    def _build_result(self, model: str, path: np.ndarray, parameters: dict[str, Any]) -> xr.Dataset:
        variables: dict = {"opinion": (("replica", "agent"), self.state), "zealot": ("agent", self.is_zealot)}
        coordinates: dict[str, Any] = {"replica": self.replicas}
        if len(self.times):
            variables["path"], coordinates["time"] = (("replica", "time", "agent"), path), self.times
        variables |= {name: ("agent", value) for name, value in parameters.items() if np.ndim(value)}
        scalars = {name: value for name, value in parameters.items() if name not in variables}
        coordinates |= build_agent_coordinates(self.network, {*variables, *coordinates, "consensus_time"})
        return xr.Dataset(
            variables, coordinates, build_metadata(model, seed=self.seed, steps=self.steps, **scalars)
        )


@jit
def _derive_keys(seed: int, stream_id: int, replicas: np.ndarray) -> np.ndarray:
    keys = np.empty(len(replicas), np.uint64)
    for index, replica in enumerate(replicas):
        keys[index] = derive_key(seed, stream_id, replica)
    return keys


@jit
def _draw_uniform(keys: np.ndarray, agent_count: int) -> np.ndarray:
    variates = np.empty((len(keys), agent_count))
    for replica, key in enumerate(keys):
        for agent in range(agent_count):
            variates[replica, agent] = draw_uniform(key, agent)
    return variates
