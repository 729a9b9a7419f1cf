"""Each agent's outcome on election day, and the polarisation of those outcomes."""

from typing import Any

import numpy as np

from doxa.core.memory import require_memory
from doxa.joined.config import CampaignConfig
from doxa.joined.polling import cast_votes
from doxa.network.polarisation import compute_polarisation


class AgentOutcomes:
    """Collects the final beliefs of `replica_count` replicas, batch by batch."""

    def __init__(self, config: CampaignConfig, replica_count: int, has_flips: bool) -> None:
        shape = (replica_count, len(config.group), len(config.society.grid))
        require_memory(64 * np.prod(shape, dtype=float), "Lower replicas, or leave out `per_agent`.")
        self._config, self._belief = config, np.empty(shape)
        self._flip_totals = np.zeros(len(config.group)) if has_flips else None

    def add_batch(self, batch: slice, belief: np.ndarray, clean_belief: np.ndarray) -> None:
        """Store the (replica, agent, candidate) beliefs of `batch`, with and without the fake news."""
        self._belief[batch] = belief
        if self._flip_totals is not None:
            self._flip_totals += abs(cast_votes(belief) - cast_votes(clean_belief)).sum(axis=(0, 2)) / 2

    def build_variables(self) -> dict[str, Any]:
        """Return the result's variables, each as (dimensions, values)."""
        config, belief, society = self._config, self._belief, self._config.society
        variables: dict[str, Any] = {
            "partisan": ("agent", society.is_partisan),
            "agent_belief": (("replica", "agent", "candidate"), belief),
            "agent_vote_probability": (("agent", "candidate"), cast_votes(belief).mean(axis=0)),
        }
        if self._flip_totals is not None:
            variables["agent_flip_probability"] = ("agent", self._flip_totals / len(belief))
        group = None if config.group_names is None else config.group
        measures = compute_polarisation(belief.swapaxes(1, 2), ~society.is_partisan, society.network, group)
        return variables | {name: (("replica", "candidate"), values) for name, values in measures.items()}
