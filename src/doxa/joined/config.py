"""The validated inputs of a campaign."""

from typing import Any

import numpy as np

from doxa.core.arrays import validate_array, validate_positive
from doxa.core.errors import InputError
from doxa.core.parallel import resolve_threads
from doxa.joined import agents
from doxa.joined.evidence import AgentTraits, NewsConfig
from doxa.joined.group_priors import fit_group_priors
from doxa.kernels.belief.engine import require_device
from doxa.media.grouping import group_agents
from doxa.media.society import Society
from doxa.network import as_network


class CampaignConfig:
    """The arguments of `doxa.campaign`, normalized once.

    Parameters
    ----------
    news : NewsConfig
    network, category, peer_pressure, priors, follows, reach, partisans, groups, threads, device, group_priors
        As for `doxa.campaign`.

    Attributes
    ----------
    society : Society
        The agents, with one bin for each candidate.
    traits : AgentTraits
    group, group_sizes : numpy.ndarray
        Each agent's group index, and each group's size. Without `groups`, there is one group.
    group_names : pandas.Index or None
    """

    def __init__(
        self, news: NewsConfig, network: Any, *, category: Any, peer_pressure: Any, priors: Any, follows: Any,
        reach: Any, partisans: Any, groups: Any, threads: int | None, device: str, group_priors: Any = None,
    ) -> None:  # fmt: skip
        race, network = news.race, as_network(network)
        require_device(device)
        self.news, self.threads, self.device = news, resolve_threads(threads), device
        self.group, self.group_names = np.zeros(len(network), int), None
        if groups is not None:
            self.group, self.group_names = group_agents(network, groups, "groups")
        self.group_sizes = np.bincount(self.group)
        self.traits = AgentTraits(
            agents.normalize_categories(network, category),
            agents.normalize_reach(network, reach, len(news.sources), self.group, self.group_names),
            agents.normalize_follows(race, network, follows),
        )
        pressure = validate_array("peer_pressure", network.per_agent(peer_pressure, "peer_pressure"), 0)
        if pressure.ndim != 1:
            raise InputError("peer_pressure must be one number, or one for each agent.")
        self.society = Society(
            network,
            -np.expm1(-2 * pressure * validate_positive("horizon", race.horizon) / news.steps) / 2,
            grid=len(race.candidates),
            partisans=agents.normalize_partisans(race, partisans),
            priors=agents.normalize_priors(race, network, priors),
        )
        if group_priors is not None:
            if priors is not None:
                raise InputError("group_priors sets every prior, so leave out `priors`.")
            rows = fit_group_priors(race, self.society, self.group, self.group_names, group_priors)[
                self.group
            ]
            rows[self.society.is_partisan] = self.society.partisan_beliefs
            self.society.priors = rows

    def is_homogeneous(self, audience: np.ndarray) -> bool:
        """Return whether all agents share a prior and an `audience`, so that they never disagree."""
        priors, has_partisans = np.asarray(self.society.priors), self.society.is_partisan.any()
        return not (has_partisans or (audience != audience[0]).any() or (priors != priors[0]).any())
