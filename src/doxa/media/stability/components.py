"""The components of a network without its partisans: what each listens to, and their eigenvalues."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from doxa.core.progress import Progress
from doxa.kernels.jit import jit
from doxa.media.society import Society
from doxa.media.stability.directed import solve_block_eigenvalues
from doxa.media.stability.lanczos import (
    ACCURACY,
    CsrRows,
    build_eigenvector,
    solve_lowest_eigenvalue,
    solve_lowest_eigenvalues,
    to_csr_rows,
)
from doxa.network import Network


class Components:
    """The strongly connected components of the persuadable agents."""

    def __init__(self, network: Network, is_partisan: np.ndarray) -> None:
        self.network, self.is_partisan = network, is_partisan
        if network.complete_sign:
            component = -is_partisan.astype(np.int32)
        elif network.directed:
            from scipy.sparse.csgraph import connected_components

            persuadable = np.flatnonzero(~is_partisan)
            component = np.full(len(network), -1, np.int32)
            component[persuadable] = connected_components(
                network.adjacency[persuadable][:, persuadable], connection="strong"
            )[1]
        else:
            component = _label_components(self.rows, is_partisan)
        self.of_agent = component  # -1 for a partisan
        self.members, self.bounds = _sort_by_component(component)

    @classmethod
    def from_society(cls, society: Society) -> Self:
        """Return the components of `society`, ignoring the edges of agents whose learning rate is zero."""
        network = society.network
        if np.count_nonzero(society.learning_rate + society.is_partisan) < len(network):
            listens = sparse.diags_array((society.learning_rate > 0).astype(float))
            network = Network(listens @ network.adjacency, direction="listens")
        return cls(network, society.is_partisan)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def rows(self) -> CsrRows:
        return to_csr_rows(self.network.adjacency)

    @cached_property
    def _crossing_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge between two components, as (listener, speaker)."""
        matrix = self.network.adjacency
        listener, speaker = np.repeat(self.of_agent, np.diff(matrix.indptr)), self.of_agent[matrix.indices]
        between = np.flatnonzero((listener != speaker) & (listener >= 0) & (speaker >= 0))
        between = between[np.argsort(listener[between])]
        return listener[between], speaker[between]

    def find_listeners(self) -> np.ndarray:
        """Whether each component listens to another component."""
        listens = np.zeros(len(self), bool)
        if self.network.directed:
            listens[self._crossing_edges[0]] = True
        return listens

    def propagate_max(self, values: np.ndarray) -> np.ndarray:
        """Return the maximum of `values` over each component and all that it reaches. NaN is kept."""
        if not self.network.directed:
            return values
        columns = values.astype(float).reshape(len(self), -1)
        return (
            _propagate_to_listeners(*self._crossing_edges, columns).reshape(values.shape).astype(values.dtype)
        )

    def propagate_min(self, values: np.ndarray) -> np.ndarray:
        return -self.propagate_max(-values) if self.network.directed else values

    def reduce_max(self, values: np.ndarray) -> np.ndarray:
        """For each component, the largest of its agents' `values`."""
        return np.maximum.reduceat(values[self.members], self.bounds[:-1])

    def find_partisan_id_range(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest of `ids` among each component's partisan neighbours; (inf, -inf) if none."""
        if self.network.complete_sign:
            values = ids.astype(float)
            return values.min(initial=np.inf, keepdims=True), values.max(initial=-np.inf, keepdims=True)
        transposed = to_csr_rows(self.network.adjacency.T.tocsr()) if self.network.directed else self.rows
        return _scan_partisan_ids(transposed, self.is_partisan.nonzero()[0], ids, self.of_agent, len(self))

    def find_reaching_partisans(self) -> np.ndarray:
        """Whether each component listens to a partisan, directly or through others."""
        return self.propagate_max(
            self.find_partisan_id_range(np.zeros(self.is_partisan.sum(), np.intp))[1] >= 0
        )

    def solve_eigenvalues(
        self, selected: np.ndarray, rate: np.ndarray | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        """Return the lowest eigenvalue of diag(rate) (I - A / degree) per `selected` component, else 0."""
        network = self.network
        if network.complete_sign and rate is None:
            return np.array([np.count_nonzero(self.is_partisan) / (len(network) - 1)])
        if not network.directed:
            mass = network.degree if rate is None else network.degree / np.where(self.is_partisan, 1, rate)
            return solve_lowest_eigenvalues(
                self.rows, self.members, self.bounds, selected, network.degree, mass, progress
            )
        agents = self.members.astype(np.intp)
        rates, degree = np.ones(len(agents)) if rate is None else rate[agents], network.degree[agents]
        pull = sparse.diags_array(rates / np.where(degree > 0, degree, 1))
        blocks = sparse.csr_array(sparse.diags_array(rates) - pull @ self.build_block_adjacency())
        return solve_block_eigenvalues(blocks, self.bounds, selected)

    def build_block_adjacency(self) -> sparse.csr_array:
        """The adjacency matrix in the order of `members`, without the edges between components."""
        agents = self.members.astype(np.intp)
        edges, component = self.network.adjacency[agents][:, agents], self.of_agent[agents]
        edges.data = edges.data * (np.repeat(component, np.diff(edges.indptr)) == component[edges.indices])
        edges.eliminate_zeros()
        return edges

    def solve_slowest_mode(self, rate: np.ndarray) -> tuple[float, float]:
        """1 - rho(W) on an undirected network, and the mean of its eigenvector over the largest entry.

        The mean is weighted by the left eigenvector.
        """
        degree, start, rates = self.network.degree, np.ones(len(rate)), rate[~self.is_partisan]
        if self.network.complete_sign and np.ptp(rates) == 0:
            return rates[0] * self.solve_eigenvalues(np.ones(1, bool))[0], 1.0
        mass = degree / np.where(self.is_partisan, 1, rate)
        value, parts = solve_lowest_eigenvalue(
            self.rows, self.members, degree, mass, start, accuracy=ACCURACY
        )
        vector = abs(build_eigenvector(self.rows, self.members, degree, mass, start, parts))
        return value, float(np.average(vector, weights=mass * vector) / vector.max())


@jit(tiered=True)
def _label_components(rows: CsrRows, is_partisan: np.ndarray) -> np.ndarray:
    """Each agent's component, by union-find. A parent is never later than its child."""
    parent = np.empty(len(is_partisan), np.int32)
    for i in range(len(parent)):
        parent[i] = root = -1 if is_partisan[i] else i
        if root < 0:
            continue
        for edge in range(rows.starts[i], rows.starts[i + 1]):
            if rows.neighbours[edge] > i:
                continue
            other = parent[rows.neighbours[edge]]
            if other < 0 or other == root:
                continue
            while parent[other] != other:
                parent[other] = parent[parent[other]]
                other = parent[other]
            parent[max(root, other)] = root = min(root, other)
        parent[i] = root
    count = 0
    for i in range(len(parent)):
        if parent[i] == i:
            parent[i] = count
            count += 1
        elif parent[i] >= 0:
            parent[i] = parent[parent[i]]
    return parent


@jit(tiered=True)
def _sort_by_component(component: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The persuadable agents sorted by component, and where each component begins."""
    bounds = np.zeros(component.max() + 3, np.int64)
    for k in component:
        if k >= 0:
            bounds[k + 2] += 1
    for k in range(1, len(bounds)):
        bounds[k] += bounds[k - 1]
    members = np.empty(bounds[-1], np.uint32)
    for i, k in enumerate(component):
        if k >= 0:
            members[bounds[k + 1]] = i
            bounds[k + 1] += 1
    return members, bounds[:-1]


@jit(tiered=True)
def _scan_partisan_ids(
    transposed: CsrRows, partisans: np.ndarray, ids: np.ndarray, component: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    for partisan, belief_id in zip(partisans, ids):  # noqa: B905 (Numba's zip has no `strict`)
        for edge in range(transposed.starts[partisan], transposed.starts[partisan + 1]):
            k = component[transposed.neighbours[edge]]
            if k >= 0:
                lowest[k], highest[k] = min(lowest[k], belief_id), max(highest[k], belief_id)
    return lowest, highest


@jit(tiered=True)
def _propagate_to_listeners(listeners: np.ndarray, speakers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """SciPy numbers speakers before their listeners, so the second sweep only confirms the first."""
    changed = True
    while changed:
        changed = False
        for edge in range(len(listeners)):
            for column in range(values.shape[1]):
                if values[speakers[edge], column] > values[listeners[edge], column]:
                    values[listeners[edge], column] = values[speakers[edge], column]
                    changed = True
    return values
