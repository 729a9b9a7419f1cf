"""What is known about a Bayesian model before a fit, and batched runs of it on the engine."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import format_arguments
from doxa.core.memory import require_memory
from doxa.core.random import Stream, create_generator
from doxa.inference.panel import Panel
from doxa.inference.priors import PriorSampler
from doxa.kernels.belief import engine
from doxa.media.outlets import Coin, Tosses
from doxa.media.recording import Recording
from doxa.media.schedule import Schedule
from doxa.media.simulation import build_job, resolve_steps
from doxa.media.society import Society
from doxa.media.sources import Source

RATE_BOUNDS = 0.0, 0.5
_GRID_MARGIN = 0.1  # by which noise may take an observed opinion outside the grid


class OutsideGridError(InputError):
    """The opinions cannot be mean beliefs on the grid."""


class Batch(NamedTuple):
    """Replicas of one society, whose opinions are recorded at `times`."""

    society: Society
    source: Source
    times: np.ndarray
    replica_count: int
    priors: np.ndarray | None  # (replica, agent, bin), or None for the society's
    seed: int


@dataclass(frozen=True)
class Problem:
    """A panel, and the fixed parts of the Bayesian model."""

    panel: Panel
    sources: Sequence[Source | None]  # by trial; None is a coin of unknown bias
    partisans: Mapping[Hashable, Any]
    group: np.ndarray  # each agent's index into the learning rates
    grid: np.ndarray
    priors: Any  # as for `Society`; None if they are unknown
    seed: int
    threads: int
    noise: float = 0.03  # as assumed so far

    @classmethod
    def from_options(
        cls, panel: Panel, source: Any, partisans: Any, group: np.ndarray, grid: Any, priors: Any, seed: int,
        threads: int,
    ) -> Self:  # fmt: skip
        society = Society(
            panel.network, grid=21 if grid is None else grid, partisans=partisans, priors=priors
        )
        _require_within_grid(panel, society.grid)
        known_priors = None if society.priors is None else priors
        sources = _resolve_sources(panel, source)
        return cls(panel, sources, society.partisans, group, society.grid, known_priors, seed, threads)

    @property
    def has_hidden_tosses(self) -> bool:
        """Whether all agents see the same unrecorded tosses."""
        return all(
            source is None or (isinstance(source, Coin) and source.is_shared) for source in self.sources
        )

    @cached_property
    def is_scored(self) -> np.ndarray:
        """The mask of the observations in the likelihood. Those at time 0 inform unknown priors instead."""
        return self.panel.is_observed & ((self.panel.times > 0) | (self.priors is not None))[:, None]

    def build_society(self, rates: np.ndarray, partisans: Mapping[Hashable, Any] | None = None) -> Society:
        """Return the society with one learning rate for each group."""
        return Society(
            self.panel.network,
            float(rates[0]) if len(rates) == 1 else rates[self.group],
            grid=self.grid,
            partisans=self.partisans if partisans is None else partisans,
            priors=self.priors,
        )

    @cached_property
    def _sampler(self) -> PriorSampler:
        return PriorSampler(self.grid, create_generator(self.seed, Stream.FIT_PRIORS))

    def draw_priors(self, trial: int, count: int, generator: np.random.Generator) -> np.ndarray | None:
        """Return `count` draws of a trial's unknown priors, or None if the priors are given."""
        panel = self.panel
        if self.priors is not None:
            return None
        prior_bytes = 8 * count * len(self.group) * len(self.grid)
        require_memory((len(panel.trials) - trial + 3) * prior_bytes, "Use fewer replicas, trials or bins.")
        opinions = np.full(len(self.group), np.nan)
        if panel.times[0] == 0:
            opinions[panel.agents] = panel.opinions[trial, 0]
            opinions[panel.network.index_of(list(self.partisans))] = np.nan
        return self._sampler.draw(opinions, self.noise, count, generator)

    def run(self, batches: Iterable[Batch], keep_beliefs: bool = False) -> list[dict[str, np.ndarray]]:
        """Return each batch's "path" (replica, time, observed agent), and optionally its final "belief"."""
        jobs, batches, agents = [], list(batches), self.panel.agents
        for society, source, times, count, priors, seed in batches:
            sizes = len(self.group), len(self.grid)
            recording = Recording(("paths",), times, None, agents, None, *sizes, "step", False, keep_beliefs)
            jobs.append(
                build_job(Schedule(society), source, recording, seed, range(count), int(times[-1]), "cpu")
            )
            if priors is not None:
                jobs[-1].set_priors(priors)
        engine.run_jobs(jobs, "cpu", self.threads, None)
        for job, (society, *_) in zip(jobs, batches, strict=True):  # the engine has no rows for partisans
            opinions = np.zeros(len(self.group))
            opinions[society.is_partisan] = society.partisan_beliefs @ self.grid
            is_partisan = society.is_partisan[agents]
            job.outputs["path"][:, :, is_partisan] = opinions[agents[is_partisan]]
        return [job.outputs for job in jobs]


def _require_within_grid(panel: Panel, grid: np.ndarray) -> None:
    """Raise InputError if an opinion is farther outside `grid` than noise explains."""
    distances = np.maximum(grid.min() - panel.opinions, panel.opinions - grid.max())
    if (is_outside := distances > _GRID_MARGIN - 1e-9).any():
        _, wave, agent = cell = tuple(np.argwhere(is_outside)[0])
        label = panel.network.labels[panel.agents[[agent]]].tolist()[0]
        raise OutsideGridError(
            f"panel has {format_count(int(is_outside.sum()), 'opinion')} outside the grid of "
            f"{grid.min():g} to {grid.max():g}, such as {panel.opinions[cell]:g} "
            f"for agent {label!r} at time {panel.times[wave]}. "
            f"Rescale the opinions, or fit a classic model, as in {format_arguments(model='degroot')}."
        )


def _resolve_sources(panel: Panel, source: Any) -> list[Source | None]:
    if source is None:
        return [None] * len(panel.trials)
    sources = []
    for trial, is_observed in zip(panel.trials.tolist(), panel.is_observed, strict=True):
        if isinstance(source, Mapping) and trial not in source:
            raise InputError(
                f"source has no entry for trial {trial!r}. Give one source, or one for each trial."
            )
        entry = source[trial] if isinstance(source, Mapping) else source
        entry = Tosses(entry) if isinstance(entry, list | tuple | np.ndarray | pd.Series) else entry
        resolve_steps(entry, int(panel.times[is_observed.any(axis=1)][-1]))
        sources.append(entry)
    return sources
