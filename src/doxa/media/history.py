"""The societies that one replica passes through: the schedule's, with the edges that rewiring gave it."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from doxa.media.schedule import Schedule, Stage
from doxa.network import Network
from doxa.network.differences import Arcs


@dataclass
class RewiringLog:
    """The differences that rewiring made in one replica, by step. A replica that runs again replays them."""

    differences: dict[int, Arcs] = field(default_factory=dict)
    next_step: int = 1  # the log is complete before this step


def iterate_periods(
    schedule: Schedule,
    last: int,
    log: RewiringLog | None = None,
    every: int | None = None,
    decide: Callable[[Stage], Arcs] | None = None,
) -> Iterator[tuple[Stage, int]]:
    """Yield each stage with the step at which it ends.

    At each multiple of `every` that `log` does not cover, `decide` is called with the stage that continues,
    once the caller has finished the one before. A scheduled change alters only the edges that it differs in.
    """
    ends = [*(change.step for change in schedule.changes[1:]), last]
    scheduled_arcs = arcs = Arcs()
    for stage, end in zip(schedule, ends, strict=True):
        if log is None:
            yield stage, end
            continue
        previous_arcs, scheduled_arcs = (
            scheduled_arcs,
            Arcs.from_matrix(stage.society.network.adjacency, stage.agents),
        )
        arcs = _keep_agents(
            arcs.apply(scheduled_arcs.subtract(previous_arcs)), stage.agents, len(schedule.labels)
        )
        if not stage.society.network.directed and any(step < stage.step for step in log.differences):
            arcs = _make_mutual(arcs)
        if len(arcs.subtract(scheduled_arcs).key):
            stage = _replace_arcs(stage, arcs)
        first = max(stage.step, log.next_step)
        new_steps = range(first + -first % every, end, every) if every else ()
        for step in chain([step for step in log.differences if stage.step <= step < end], new_steps):
            yield stage, step
            stage = stage._replace(step=step, is_changed=False, is_rewiring=True)
            if step >= log.next_step and decide:
                if len((difference := decide(stage)).key):
                    log.differences[step] = difference
                log.next_step = step + 1
            if step in log.differences:
                arcs = arcs.apply(log.differences[step])
                stage = _replace_arcs(stage, arcs)._replace(is_changed=True)
        yield stage, end


def _keep_agents(arcs: Arcs, agents: np.ndarray, roster_size: int) -> Arcs:
    is_present = np.zeros(roster_size, bool)
    is_present[agents] = True
    return arcs.select(is_present[arcs.source] & is_present[arcs.target])


def _make_mutual(arcs: Arcs) -> Arcs:
    """Arcs that were rewired while the network was directed become edges, with one of their weights."""
    both = Arcs.from_ids(arcs.target, arcs.source, arcs.weight).apply(arcs)
    upper = both.select(both.source < both.target)
    return upper.apply(Arcs.from_ids(upper.target, upper.source, upper.weight))


def _replace_arcs(stage: Stage, arcs: Arcs) -> Stage:
    society, network = copy.copy(stage.society), stage.society.network
    society.network = Network._from_canonical(arcs.to_matrix(stage.agents), network.labels, network.directed)
    society.network.attributes, society.network.notes = network.attributes, network.notes
    return stage._replace(society=society)
