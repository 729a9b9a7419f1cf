"""What to record during a run, and the buffers and arrays that the engine needs for that."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from doxa.core.arrays import resolve_recorded_times
from doxa.core.defaults import QUIET_RULES
from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import ensure_list, require_choice, validate_bool, validate_int
from doxa.kernels.belief.arrays import RecordingSpec
from doxa.kernels.belief.buffers import BUFFERS, get_shape
from doxa.kernels.belief.likelihoods import MAX_STEPS
from doxa.kernels.belief.summation import build_group_sums
from doxa.media.grouping import Grouping, group_roster
from doxa.media.schedule import Schedule, Stage

_HOST_OBSERVABLES = ("distance", "tosses", "polarisation", "intermittency")  # computed after the run
OBSERVABLES = (
    *dict.fromkeys(name for buffer in BUFFERS.values() for name in buffer.recorded_by.split()),
    *_HOST_OBSERVABLES,
)


@dataclass(frozen=True)
class Recording:
    """The validated options of `simulate` that say what to keep."""

    names: tuple[str, ...]
    times: np.ndarray
    every: int | None  # None if the times were listed
    followed: np.ndarray  # IDs of agents
    grouping: Grouping | None
    agent_count: int  # of all who ever take part
    bin_count: int
    quiet: str
    stop_early: bool
    keep_beliefs: bool

    @classmethod
    def from_options(
        cls,
        schedule: Schedule,
        steps: int,
        replica_count: int,
        record: str | Iterable[str] = (),
        every: int | None = None,
        times: Iterable[int] | None = None,
        agents: Iterable[Hashable] | None = None,
        groups: Any = None,
        quiet: str = "step",
        stop_early: bool = False,
        keep_beliefs: bool = True,
    ) -> Self:
        stop_early, keep_beliefs = (
            validate_bool("stop_early", stop_early),
            validate_bool("keep_beliefs", keep_beliefs),
        )
        names = ensure_list(record) + ["learning"] * stop_early
        for name in names:
            if not isinstance(name, str) or name not in OBSERVABLES:
                raise build_choice_error("observable", name, OBSERVABLES)
        require_choice("rule for quiet steps", quiet, QUIET_RULES)
        agent_count = len(schedule.labels)
        followed = np.arange(agent_count) if agents is None else schedule.roster.index_of(agents)
        grouping = None if groups is None else group_roster(schedule, groups, "groups")
        if times is None:
            every = validate_int("every", 1 if every is None else every, 1)
        names = list(dict.fromkeys(names + ["agent_dwell_intervals"] * ("intermittency" in names)))
        recording = cls(
            tuple(names), np.arange(0), every, followed, grouping, agent_count, len(schedule.grid), quiet,
            stop_early, keep_beliefs,
        )  # fmt: skip
        if not any("followed" in BUFFERS[name].dimensions for name in recording.buffers):
            recording = replace(recording, followed=np.arange(0))
        if histories := [name for name in recording.buffers if BUFFERS[name].dimensions.startswith("time")]:
            shapes = recording.list_shapes()
            values_per_time = replica_count * sum(math.prod(shapes[name][1:]) for name in histories)
            recorded_times = resolve_recorded_times(steps, every, times, values_per_time)
            if not len(recorded_times):
                raise InputError("times is empty, so there is nothing to record. List at least one step.")
            return replace(recording, times=recorded_times)
        if times is not None:
            resolve_recorded_times(steps, every, times, 0)  # unused, but an invalid value is still an error
        return recording

    @cached_property
    def buffers(self) -> list[str]:
        """The buffers that the requested observables fill."""
        requested = set(self.names)
        return [
            name for name, buffer in BUFFERS.items() if not requested.isdisjoint(buffer.recorded_by.split())
        ]

    @property
    def is_anchored(self) -> bool:
        return self.quiet == "anchored" and "tally" in self.buffers

    @property
    def group_names(self) -> pd.Index | None:
        return None if self.grouping is None else self.grouping.names

    @property
    def group_count(self) -> int:
        return 1 if self.group_names is None else len(self.group_names)

    def list_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of each buffer that the run needs, for one replica."""
        sizes = {"agent": self.agent_count, "theta": self.bin_count, "group": self.group_count}
        sizes |= {"time": len(self.times), "followed": len(self.followed)}
        names = ["exponent", "out_of_range", *self.buffers]
        names += ["skipped"] * self.keep_beliefs + ["anchors"] * self.is_anchored
        names += ["belief"] * (self.keep_beliefs or "learnt" in names or "polarisation" in self.names)
        names += ["mantissa"] * (self.keep_beliefs or "log_belief" in names)
        return {name: get_shape(name, sizes) for name in names}

    def get_groups(self, stage: Stage) -> np.ndarray:
        """Return the index of the group of each agent in `stage`."""
        return np.zeros(len(stage.agents), int) if self.grouping is None else self.grouping.get_codes(stage)

    def build_spec(self, stage: Stage, agent: np.ndarray) -> RecordingSpec | None:
        """Return the engine's view, given each row's index in `stage`; None if only the end is recorded."""
        if all(BUFFERS[name].bundle == "final" for name in self.buffers):
            return None
        row_of, group = np.full(self.agent_count, -1), self.get_groups(stage)[agent]
        row_of[stage.agents[agent]] = np.arange(len(agent))
        sums, group_row, group_size = build_group_sums(group, self.group_count)
        times = np.append(self.times, MAX_STEPS + 1)
        return RecordingSpec(times, row_of[self.followed], sums, group, group_row, group_size)
