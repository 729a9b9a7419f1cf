"""A finished run as an xarray Dataset, and the way back from the Dataset to the engine's buffers."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.io.netcdf import build_metadata
from doxa.kernels.belief.buffers import (
    BUFFERS,
    COUNT,
    EXACT_LENGTHS,
    LEARNING_STEPS,
    LENGTH_CLASSES,
    STREAK,
    TOTAL,
)
from doxa.kernels.belief.job import Job
from doxa.kernels.belief.likelihoods import draw_tosses
from doxa.kernels.belief.transitions import AGENT_BUFFERS, get_agent_axis
from doxa.media.group_outlets import Outlets
from doxa.media.history import iterate_periods
from doxa.media.laminar import count_phases, select_phases
from doxa.media.outlets import BernoulliSource
from doxa.media.parameters import describe_run
from doxa.media.partisan_outputs import (
    compute_mean_bias,
    count_confident_steps,
    write_partisan_beliefs,
    write_partisan_histories,
)
from doxa.media.recording import Recording
from doxa.media.schedule import Schedule
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.sources import Source
from doxa.media.stages import Planner
from doxa.network.coordinates import build_agent_coordinates, to_coordinate_values
from doxa.network.polarisation import compute_polarisation

RIGHT_TOLERANCE = 0.001

Variables = dict[str, Any]
"""Each name with its (dimensions, values)."""


def split_fields(name: str, array: np.ndarray) -> Iterator[tuple[str, tuple[str, ...], np.ndarray]]:
    """Yield the name, dimensions and view of each variable in a buffer."""
    dimensions = ["replica", *BUFFERS[name].dimensions.split()]
    for index, variable in enumerate(BUFFERS[name].variables.split()):
        selection = tuple(index if axis == "field" else slice(None) for axis in dimensions)
        yield variable, tuple(axis for axis in dimensions if axis != "field"), array[selection]


@dataclass(frozen=True)
class Run:
    """A job that the engine has finished, with the model that it was built from."""

    schedule: Schedule
    source: Source
    recording: Recording
    job: Job

    @property
    def society(self) -> Society:
        """The last society, whose agents the variables cover."""
        return self.schedule.final.society

    @cached_property
    def outputs(self) -> dict[str, np.ndarray]:
        """The job's buffers for the agents of `society`, with the partisans whom the engine omits."""
        outputs, stage = dict(self.job.outputs), self.schedule.final
        if self.job.planner is None:  # else it has written these after each stage
            indices = np.arange(len(self.job.replica_ids))
            write_partisan_histories(outputs, indices, stage, self.recording, range(self.job.last + 1))
            if "confident_steps" in outputs:
                last_steps = self._get_last_steps()
                for last in np.unique(last_steps).tolist():
                    counts = count_confident_steps(stage.society, self.source, self._audience, range(last))
                    outputs["confident_steps"][np.ix_(last_steps == last, stage.society.is_partisan)] = counts
        elif not np.array_equal(stage.agents, np.arange(self.job.agent_count)):
            for name in outputs.keys() & AGENT_BUFFERS:
                outputs[name] = outputs[name].take(stage.agents, get_agent_axis(name))
        write_partisan_beliefs(outputs, stage.society)
        return outputs

    @cached_property
    def _audience(self) -> np.ndarray:
        return self.source._bind(self.schedule, self.job.seed)(self.schedule.final).audience

    def compute_variables(self) -> Variables:
        """Return the outputs of the run, without its parameters."""
        derived, variables = self._derive_variables(), {}
        for name, buffer in BUFFERS.items():
            if name in self.outputs and (buffer.recorded_by or self.recording.keep_beliefs):
                for variable, dimensions, values in split_fields(name, self.outputs[name]):
                    if "group" in dimensions and self.recording.group_names is None:
                        values, dimensions = (
                            values[:, :, 0],
                            tuple(axis for axis in dimensions if axis != "group"),
                        )
                    variables[variable] = dimensions, values
        return variables | derived

    def to_dataset(self) -> xr.Dataset:
        recording, job = self.recording, self.job
        parameters: Variables = {}
        settings: dict[str, Any] = {}
        if recording.keep_beliefs:
            planner = job.planner if isinstance(job.planner, Planner) else None
            parameters, settings = describe_run(self.schedule, self.source, recording, planner)
        variables = self.compute_variables() | parameters
        attributes = build_metadata(
            "network", seed=job.seed, steps=job.last, record=" ".join(recording.names), **settings
        )
        return xr.Dataset(variables, self._build_coordinates(variables), attributes)

    def _compute_mean_bias(self, rows: np.ndarray) -> np.ndarray:
        return compute_mean_bias(rows, self.society.grid)

    def _get_last_steps(self) -> np.ndarray:
        if not self.recording.stop_early:
            return np.full(len(self.job.replica_ids), self.job.last)
        return self._get_learning_steps()

    def _get_learning_steps(self) -> np.ndarray:
        """Return the step at which learning was detected, or else the last."""
        return np.minimum(self.job.outputs["learning_time"] + LEARNING_STEPS, self.job.last).astype(np.int64)

    def _derive_variables(self) -> Variables:
        recording, job, outputs = self.recording, self.job, self.outputs
        derived: Variables = {}
        if recording.keep_beliefs:
            derived["mean_belief"] = (("replica", "agent"), self._compute_mean_bias(outputs["belief"]))
            derived |= self._derive_truth()
        if "tally" in outputs:
            derived["dwell_mean"] = ("replica", _compute_mean_length(outputs["tally"]))
        if "agent_tally" in outputs:
            derived["agent_dwell_mean"] = (("replica", "agent"), _compute_mean_length(outputs["agent_tally"]))
        if "learnt" in outputs:
            derived |= self._derive_learning()
        if "recovery_step" in outputs:
            derived |= self._derive_recovery()
        if recording.stop_early:
            derived["last_step"] = ("replica", self._get_last_steps())
        if "average" in outputs or "votes" in outputs:
            groups = recording.get_groups(self.schedule.final)[~self.society.is_partisan]
            sizes = np.bincount(groups, minlength=recording.group_count)
            derived["group_size"] = ((), sizes[0]) if recording.group_names is None else ("group", sizes)
        for name, chunks in job.intervals.items():
            derived |= self._derive_intervals(name.removesuffix("s"), chunks)
        if "distance" in recording.names:
            derived["partisan_distance"] = ("agent", _compute_partisan_distance(self.society))
        if "tosses" in recording.names:
            derived["tosses"] = self._derive_tosses()
        if "polarisation" in recording.names:
            derived |= self._derive_polarisation()
        if "intermittency" in recording.names:
            derived |= self._derive_intermittency({name: values for name, (_, values) in derived.items()})
        return derived

    def _derive_polarisation(self) -> Variables:
        """Measure the final mean beliefs. After rewiring, each replica has its own edges."""
        opinions, planner = self._compute_mean_bias(self.outputs["belief"]), self.job.planner
        group = None if self.recording.grouping is None else self.recording.get_groups(self.schedule.final)
        measure = partial(compute_polarisation, is_included=~self.society.is_partisan, group=group)
        if not (isinstance(planner, Planner) and planner.rewiring):
            measures = measure(opinions, network=self.society.network)
            return {name: ("replica", values) for name, values in measures.items()}
        rows = []
        for replica, row in zip(self.job.replica_ids, opinions, strict=True):
            [(stage, _)] = deque(
                iterate_periods(self.schedule, self.job.last + 1, planner.logs.get(replica)), 1
            )
            rows.append(measure(row, network=stage.society.network))
        # Rewiring may leave no edge of a sign, and every replica must have the same measures.
        names = dict.fromkeys([*rows[0], "ally_disagreement", "opponent_disagreement"] if rows[0] else [])
        return {name: ("replica", np.array([row.get(name, 0.0) for row in rows])) for name in names}

    def _derive_intermittency(self, arrays: dict[str, np.ndarray]) -> Variables:
        replicas, agents = pd.Index(self.job.replica_ids), self.society.network.labels
        totals = count_phases(
            select_phases(arrays, replicas, agents, self._get_last_steps()), replicas, agents
        )
        return {name: (("replica", "agent"), values) for name, values in totals.items()}

    def _derive_tosses(self) -> tuple:
        source, job = self.source, self.job
        assert isinstance(source, BernoulliSource)
        channel_count = source._map_observations(self.schedule).channel_count
        tosses = np.empty((len(job.replica_ids), job.last, channel_count), np.int8)
        probabilities = source._get_heads_probability(np.arange(job.last))
        draw_tosses(
            job.seed, job.replica_ids.start, probabilities.reshape(-1, source.probabilities[0].size), tosses
        )
        return (
            (("replica", "step"), tosses[..., 0])
            if source.private is False
            else (("replica", "step", "outlet" if isinstance(source, Outlets) else "channel"), tosses)
        )

    def _derive_truth(self) -> Variables:
        """Return the true bias behind the last observation, at the end and at each recorded time."""
        truth = self.source.true_bias(np.maximum(np.append(self.recording.times, self.job.last) - 1, 0))
        if truth is None:
            return {}
        truth = np.asarray(truth, float)
        final = ((), truth[-1]) if truth.ndim == 1 else ("agent", truth[-1, self._audience])
        path = ("time", "outlet")[: truth.ndim], truth[:-1]
        variables: Variables = {"true_bias": final}
        if isinstance(self.source, Signal):
            variables["true_bin"] = (), self.source._find_nearest_bins(self.society.grid, truth)[-1]
        return variables | ({"true_path": path} if len(truth) > 1 else {})

    def _derive_recovery(self) -> Variables:
        """Return the steps from the latest scheduled change until an agent, and then each, was confident."""
        start = self.schedule.final.step
        times = self.outputs["recovery_step"] - start
        slowest = times[:, ~self.society.is_partisan].max(axis=1, initial=0)
        return {
            "recovery_start": ((), start),
            "agent_recovery_time": (("replica", "agent"), times),
            "recovery_time": ("replica", slowest),
        }

    def _derive_learning(self) -> Variables:
        """Where the system as a whole never settled, evaluate each agent at the last step."""
        outputs, society = self.outputs, self.society
        learnt, is_unsettled = outputs["learnt"], np.isinf(outputs["learning_time"])
        streak = outputs["agent_tally"][is_unsettled, :, STREAK]
        learnt[is_unsettled, :, 0] = np.where(streak >= LEARNING_STEPS, self.job.last - streak, np.inf)
        learnt[is_unsettled, :, 1] = self._compute_mean_bias(outputs["belief"])[is_unsettled]
        learnt[:, society.is_partisan, 0] = 0
        learnt[:, society.is_partisan, 1] = self._compute_mean_bias(society.partisan_beliefs)
        truth = self.source.true_bias(np.maximum(self._get_learning_steps() - 1, 0))
        if truth is None:
            return {}
        truth = truth[:, None] if truth.ndim == 1 else truth[:, self._audience]
        return {"right": (("replica", "agent"), abs(learnt[..., 1] - truth) < RIGHT_TOLERANCE)}

    def _derive_intervals(self, name: str, chunks: list[np.ndarray]) -> Variables:
        rows = np.concatenate([np.zeros((0, 4 + len(self.society.grid))), *chunks])
        rows = rows[np.lexsort(rows[:, 3::-1].T)]
        # An interval that spans two kernel calls is logged by both. The longer entry, now last, is right.
        rows = rows[np.any(np.diff(rows[:, :3], axis=0, append=-1) != 0, axis=1)]
        replica, agent, start, length = rows[:, :4].astype(np.int64).T
        columns = {"replica": replica + self.job.replica_ids.start, "start": start, "length": length}
        if name != "interval":
            columns["agent"] = to_coordinate_values(self.schedule.labels)[agent]
        return {
            **{f"{name}_{column}": (name, values) for column, values in columns.items()},
            f"{name}_mean_belief": (name, self._compute_mean_bias(rows[:, 4:])),
            f"{name}_belief": ((name, "theta"), rows[:, 4:]),
        }

    def _build_coordinates(self, variables: Variables) -> Variables:
        network, recording, ids = self.society.network, self.recording, self.job.replica_ids
        used = {
            axis for axes, *_ in variables.values() for axis in ([axes] if isinstance(axes, str) else axes)
        }
        coordinates: Variables = {"replica": np.arange(ids.start, ids.stop), "theta": self.society.grid}
        if "time" in used:
            coordinates["time"] = recording.times
        if "followed" in used:
            coordinates["followed"] = (
                "followed",
                to_coordinate_values(self.schedule.labels[recording.followed]),
            )
        if "group" in used:
            coordinates["group"] = ("group", to_coordinate_values(recording.group_names))
        if "outlet" in used and isinstance(self.source, Outlets):
            coordinates["outlet"] = ("outlet", to_coordinate_values(self.source.names))
        if "step" in used:
            coordinates["step"] = np.arange(1, self.job.last + 1)
        if "dwell_length" in used:
            doubling = EXACT_LENGTHS * 2 ** np.arange(LENGTH_CLASSES - EXACT_LENGTHS) + 1
            coordinates["dwell_length"] = np.concatenate([np.arange(1, EXACT_LENGTHS + 1), doubling])
        if "agent" in used:
            coordinates |= build_agent_coordinates(network, taken={*variables, *used, *coordinates})
        return coordinates


def _compute_mean_length(tally: np.ndarray) -> np.ndarray:
    return tally[..., TOTAL] / np.maximum(tally[..., COUNT], 1)


def _compute_partisan_distance(society: Society) -> np.ndarray:
    """Return the edges that each agent must follow, as a listener, to reach a partisan; inf if none do."""
    partisans = np.flatnonzero(society.is_partisan)
    if not partisans.size or society.network.complete_sign:
        return np.where(society.is_partisan, 0.0, 1.0 if partisans.size else np.inf)
    from scipy.sparse import csgraph

    return csgraph.dijkstra(
        abs(society.network.adjacency).T, indices=partisans, unweighted=True, min_only=True
    )
