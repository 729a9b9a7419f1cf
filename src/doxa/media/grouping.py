"""Groups of agents, whose indices stay the same while agents join, leave and change their attributes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.media.schedule import Schedule, Stage
from doxa.network import Network


class Grouping(NamedTuple):
    """Each agent's group, by a node attribute or by fixed keys."""

    names: pd.Index
    codes: np.ndarray  # by agent ID: the index of its latest group
    attribute: str | None = None
    varies: bool = False  # whether an agent ever moves to another group

    def get_codes(self, stage: Stage) -> np.ndarray:
        """Return the index of the group of each agent in `stage`."""
        if not self.varies:
            return self.codes[stage.agents]
        codes, names = group_agents(stage.society.network, self.attribute, "")
        return self.names.get_indexer(names)[codes]


def group_agents(network: Network, keys: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return each agent's group index and the groups' names, from an attribute or a key per agent."""
    if isinstance(keys, str):
        if keys not in network.attributes:
            raise build_choice_error("attribute", keys, network.attributes.columns)
        keys = network.attributes[keys].to_numpy()
    keys = network.per_agent(keys, name)
    if keys.ndim != 1:
        raise InputError(f"{name} needs one number or string for each agent.")
    return pd.factorize(pd.Series(keys), use_na_sentinel=False)


def group_roster(schedule: Schedule, keys: Any, name: str) -> Grouping:
    """Group the agents of every stage. Groups are numbered in order of first appearance."""
    if isinstance(keys, str):
        if ("grouping", keys) not in schedule.cache:
            schedule.cache["grouping", keys] = _group_by_attribute(schedule, keys, name)
        return schedule.cache["grouping", keys]
    is_sequence = isinstance(keys, list | tuple | np.ndarray)
    if is_sequence and len(schedule.initial.agents) <= len(keys) < len(schedule.labels):
        raise InputError(
            f"{name} has no entry for the agent {schedule.labels[len(keys) :].tolist()[0]!r}, who joins "
            "later. Give it as a node attribute, or as a mapping by label that covers every agent.",
        )
    codes, names = group_agents(schedule.roster, keys, name)
    return Grouping(names, codes)


def _group_by_attribute(schedule: Schedule, attribute: str, name: str) -> Grouping:
    stages, codes, varies = iter(schedule), np.full(len(schedule.labels), -1), False
    network = next(stages).society.network
    codes[: len(network)], names = group_agents(network, attribute, name)
    gap_step = None  # of a network without the attribute, whose agents keep their groups
    for stage in stages:
        if stage.society.network.attributes is network.attributes:
            continue
        network = stage.society.network
        if attribute in network.attributes:
            own_codes, own_names = group_agents(network, attribute, name)
            if (is_new := names.get_indexer(own_names) < 0).any():
                names = names.append(own_names[is_new])
            previous, codes[stage.agents] = codes[stage.agents], names.get_indexer(own_names)[own_codes]
            varies |= bool(((previous >= 0) & (previous != codes[stage.agents])).any())
        else:
            gap_step = stage.step
        if gap_step is not None and (varies or codes[stage.agents].min() < 0):
            raise InputError(
                f"{name} needs the attribute {attribute!r}, which the network at step {gap_step:,} lacks. "
                "Give it to every network of the run."
            )
    return Grouping(names, codes, attribute, varies)
