"""The changes to a society that a search chooses among. A set of moves is a boolean mask, `chosen`."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from doxa.media.placement.surrogate import Sensitivity
from doxa.media.society import Society
from doxa.network import Network


class Moves(ABC):
    """A numbered list of possible changes to `society`. `agents` holds the partisan that each concerns."""

    sign: int  # 1 if the moves help the partisans, -1 if they hinder them

    def __init__(self, society: Society, agents: np.ndarray) -> None:
        self.society, self.agents = society, agents

    def __len__(self) -> int:
        return len(self.agents)

    def to_mask(self, indices: Any) -> np.ndarray:
        chosen = np.zeros(len(self), bool)
        chosen[indices] = True
        return chosen

    def get_labels(self, chosen: np.ndarray) -> list[Any]:
        return self.society.network.labels[self.agents[chosen]].tolist()

    @abstractmethod
    def apply(self, chosen: np.ndarray) -> Society:
        """Return the changed society. It keeps every agent, so that random draws stay common."""

    @abstractmethod
    def compute_structure(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `is_partisan` and the degrees after the moves, without building a society."""

    @abstractmethod
    def estimate_effects(self, sensitivity: Sensitivity) -> np.ndarray:
        """Return the first-order benefit of each move, whether or not it is already chosen."""


class RoleChanges(Moves):
    """Each move makes an agent a partisan with `belief`, or with None, makes a partisan persuadable."""

    def __init__(self, society: Society, belief: np.ndarray | None) -> None:
        super().__init__(society, np.flatnonzero(society.is_partisan == (belief is None)))
        self.belief, self.sign = belief, -1 if belief is None else 1

    @property
    def bins(self) -> np.ndarray:
        """The index of the new partisans' bias, as an array of length 1."""
        return np.asarray(self.belief).argmax(0, keepdims=True)

    def compute_structure(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_partisan = self.society.is_partisan.copy()
        is_partisan[self.agents[chosen]] = self.sign > 0
        return is_partisan, self.society.network.degree

    def apply(self, chosen: np.ndarray) -> Society:
        society, changed = self.society, copy.copy(self.society)
        changed.is_partisan = is_partisan = self.compute_structure(chosen)[0]
        changed.partisan_beliefs = np.empty((is_partisan.sum(), len(society.grid)))
        is_existing = society.is_partisan[is_partisan]
        changed.partisan_beliefs[is_existing] = society.partisan_beliefs[is_partisan[society.is_partisan]]
        changed.partisan_beliefs[~is_existing] = self.belief
        return changed

    def estimate_effects(self, sensitivity: Sensitivity) -> np.ndarray:
        return sensitivity.partisan_effect[self.agents]


class EdgeCuts(Moves):
    """Each move cuts one edge from a persuadable listener to a partisan, or all edges to one partisan."""

    sign = -1

    def __init__(self, society: Society, whole_partisans: bool) -> None:
        partisans, adjacency = np.flatnonzero(society.is_partisan), society.network.adjacency
        edges = (adjacency.T.tocsr()[partisans] @ sparse.diags_array(1.0 * ~society.is_partisan)).tocsr()
        edges.eliminate_zeros()
        if not whole_partisans:
            partisans = np.repeat(partisans, np.diff(edges.indptr))
            edges = sparse.csr_array(
                (edges.data, edges.indices, np.arange(edges.nnz + 1)), shape=(edges.nnz, adjacency.shape[0])
            )
        super().__init__(society, partisans)
        self.whole_partisans = whole_partisans
        self.weights = edges  # (move, listener)
        self._lost_degree = abs(edges).T.tocsr()

    def get_labels(self, chosen: np.ndarray) -> list[Any]:
        partisans = super().get_labels(chosen)
        if self.whole_partisans:
            return partisans
        listeners = self.society.network.labels[self.weights.indices[chosen]].tolist()
        return list(zip(partisans, listeners, strict=True))

    def compute_structure(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.society.is_partisan, self.society.network.degree - self._lost_degree @ chosen

    def apply(self, chosen: np.ndarray) -> Society:
        network, cut = self.society.network, self.weights[np.flatnonzero(chosen)].tocoo()
        removed = sparse.csr_array(
            (cut.data, (cut.col, self.agents[chosen][cut.row])), network.adjacency.shape
        )
        adjacency = network.adjacency - (removed if network.directed else removed + removed.T)
        return rebuild_society(self.society, adjacency, np.arange(len(network)))

    def estimate_effects(self, sensitivity: Sensitivity) -> np.ndarray:
        weight, doubt = sensitivity.edge_weight, sensitivity.doubt
        return self.weights @ (weight * doubt) - doubt[self.agents] * (self.weights @ weight)


def rebuild_society(society: Society, adjacency: sparse.csr_array, kept: np.ndarray) -> Society:
    """Return `society` with new edges, reduced to the agents at the ascending indices `kept`."""
    network, changed = society.network, copy.copy(society)
    changed.network = Network(
        adjacency[kept][:, kept] if len(kept) < len(network) else adjacency,
        direction="listens" if network.directed else None,
        labels=network.labels[kept],
    )
    changed.network.attributes = network.attributes.iloc[kept]
    changed.learning_rate, changed.is_partisan = society.learning_rate[kept], society.is_partisan[kept]
    changed.partisan_beliefs = society.partisan_beliefs[np.isin(np.flatnonzero(society.is_partisan), kept)]
    if isinstance(society.priors, np.ndarray) and len(kept) < len(network):
        changed.priors = society.priors[kept]
    return changed
