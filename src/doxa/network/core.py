"""A signed, weighted and possibly directed network whose agents keep the user's labels."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.memory import require_memory
from doxa.network import convert, indexing, topologies
from doxa.network.edges import ColumnOptions, PairedMatrix, build_adjacency, canonicalize_matrix
from doxa.network.generators import Generators
from doxa.network.layers import select_layers

if TYPE_CHECKING:
    import networkx as nx

Balance = Literal["strong", "weak", "unbalanced"]


class Network(Generators):
    """Who listens to whom, and whether as an ally (positive weight) or an opponent (negative).

    Parameters
    ----------
    ties : graph, matrix or pandas.DataFrame
        A networkx or igraph graph, a square matrix (SciPy, NumPy, or pandas with the same labels on both
        axes), or a table with one edge in each row.
    direction : {"listens", "influences", "undirected"}, optional
        What an edge `a, b` says that a does to b. By default a listens to b, and the network is undirected
        if the input says so or looks so.
    labels : iterable, optional
        Names for a matrix's agents. Otherwise every agent in order, those without edges too.
    attributes : pandas.DataFrame or mapping, optional
        Columns that describe the agents, each as `per_agent` takes it.
    source, target, weight : str, optional
        The table's columns, where their headings do not tell. `weight` may also name a graph's edge
        attribute, or be "none" for weight 1.
    opponent_value : optional
        The value, or values, that mark an opponent in a column of signs. Other values are allies.
    time : optional
        Keep the edges that exist at this time, or in the inclusive period ``(first, last)`` or
        ``"first..last"``. "all" adds up the edges of all times.
    relation : str or list of str, optional
        Keep the edges of these relations. "all" adds up every relation.

    Attributes
    ----------
    labels : pandas.Index
        The agents, in the order of the rows of `adjacency`.
    directed : bool
        Whether an edge can hold in one direction only.
    notes : tuple of str
        Sentences on what was assumed and dropped.
    seed : int or None
        The seed of a network that was generated at random.

    Examples
    --------
    >>> edges = pd.DataFrame({"source": ["Ann", "Bo"], "target": ["Bo", "Cy"], "weight": [2, -1]})
    >>> network = Network(edges)
    >>> network
    <Network of 3 agents: 1 ally tie, 1 opponent tie, undirected>
    >>> network.allies().largest_component().labels.tolist()
    ['Ann', 'Bo']
    """

    labels: pd.Index
    directed: bool
    notes: tuple[str, ...]
    seed: int | None

    def __init__(
        self,
        ties: Any,
        *,
        direction: str | None = None,
        labels: Iterable[Any] | None = None,
        attributes: pd.DataFrame | Mapping[str, Any] | None = None,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        opponent_value: Any = None,
        time: Any = None,
        relation: Any = None,
    ) -> None:
        edges = convert.convert_to_edges(ties, labels, ColumnOptions(source, target, weight, opponent_value))
        select_layers(edges, time, relation)
        matrix, directed, notes = build_adjacency(edges, direction)
        self._initialize(matrix, edges.labels, edges.attributes, directed, notes, None)
        if attributes is not None:
            for name, values in attributes.items():
                self.attributes[name] = indexing.align_attribute(self.labels, values, str(name))

    def _initialize(
        self,
        weights: sparse.csr_array | float,
        labels: pd.Index,
        attributes: pd.DataFrame | None,
        directed: bool,
        notes: Iterable[str],
        seed: int | None,
    ) -> Self:
        """Set the fields. `weights` is a canonical matrix, or the one weight that every pair shares."""
        self._weights, self.labels, self.directed = weights, labels, directed
        self.notes, self.seed = tuple(notes), seed
        if attributes is not None:
            self.attributes = attributes.set_axis(labels)
        return self

    @classmethod
    def _from_canonical(cls, weights: sparse.csr_array | float, labels: pd.Index, directed: bool) -> Self:
        """Wrap a canonical matrix, or the sign of a complete network, without validating or copying it."""
        return cls.__new__(cls)._initialize(weights, labels, None, directed, (), None)

    @classmethod
    def _from_generator(
        cls,
        weights: sparse.csr_array | float,
        name: str,
        seed: int | None,
        labels: pd.Index | None = None,
        attributes: pd.DataFrame | None = None,
    ) -> Self:
        labels = pd.RangeIndex(np.shape(weights)[0]) if labels is None else labels
        note = f"A generated {name} network{'' if seed is None else f', from seed {seed}'}."
        return cls.__new__(cls)._initialize(weights, labels, attributes, False, [note], seed)

    def _derive(
        self,
        matrix: sparse.csr_array | float,
        *notes: str,
        directed: bool = True,
        indices: np.ndarray | slice = slice(None),
    ) -> Self:
        """Return a network with the adjacency `matrix`, among the agents at `indices`."""
        return object.__new__(type(self))._initialize(
            matrix if isinstance(matrix, float) else canonicalize_matrix(matrix),
            self.labels[indices],
            self.attributes.iloc[indices],
            self.directed and directed,
            self.notes + notes,
            self.seed,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        allies, opponents = self.count_ties()
        kind = "directed" if self.directed else "undirected"
        counts = f"{format_count(allies, 'ally tie')}, {format_count(opponents, 'opponent tie')}"
        return f"<Network of {format_count(len(self), 'agent')}: {counts}, {kind}>"

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """Entry [i, j] is how much i listens to j, negative for an opponent. Do not change it in place."""
        return (
            topologies.build_uniform(len(self), self._weights)
            if isinstance(self._weights, float)
            else self._weights
        )

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """The node attributes, indexed by label."""
        return pd.DataFrame(index=self.labels)

    @cached_property
    def complete_sign(self) -> int:
        """1 or -1 if every pair has an edge of the same weight, and otherwise 0."""
        if isinstance(self._weights, float):
            return int(self._weights)
        weights = self._weights.data
        is_uniform = 0 < len(weights) == len(self) * (len(self) - 1) and (weights == weights[0]).all()
        return int(np.sign(weights[0])) if is_uniform else 0

    @property
    def _unit_sign(self) -> int:
        """`complete_sign` if that describes the weights too, and otherwise 0."""
        has_matrix = self.complete_sign and not isinstance(self._weights, float)
        return 0 if has_matrix and abs(self.adjacency.data[0]) != 1 else self.complete_sign

    @cached_property
    def signed(self) -> bool:
        """Whether any edge is negative."""
        return self.count_ties()[1] > 0

    @cached_property
    def degree(self) -> np.ndarray:
        """For each agent, the sum of the absolute weights that it listens to."""
        if isinstance(self._weights, float):
            return np.full(len(self), len(self) - 1.0)
        listener = np.arange(len(self)).repeat(self._weights.indptr[1:] - self._weights.indptr[:-1])
        return np.bincount(listener, np.abs(self._weights.data), len(self)).astype(float, copy=False)

    def count_ties(self) -> tuple[int, int]:
        """Count the edges, or the arcs if the network is directed.

        Returns
        -------
        allies, opponents : int
            The numbers of positive and of negative ones.
        """
        if isinstance(self._weights, float):
            arcs = len(self) * (len(self) - 1)
            negative_arcs = arcs if self._weights < 0 else 0
        else:
            arcs, negative_arcs = self._weights.nnz, int(np.count_nonzero(self._weights.data < 0))
        arcs_per_edge = 1 if self.directed else 2
        return (arcs - negative_arcs) // arcs_per_edge, negative_arcs // arcs_per_edge

    def index_of(self, labels: Any) -> np.ndarray:
        """Look up agents by label.

        Parameters
        ----------
        labels : label or iterable of labels
            A number may be given as text, as on a command line.

        Returns
        -------
        numpy.ndarray
            Each agent's index in `adjacency`.
        """
        return indexing.find_indices(self.labels, labels)

    def per_agent(self, values: Any, name: str, default: Any = None) -> np.ndarray:
        """Align values with the agents.

        Parameters
        ----------
        values : scalar, sequence, mapping or labelled array
            One value for all, a sequence in the order of `labels`, or values by label.
        name : str
            The parameter's name, for error messages.
        default : optional
            The value of an agent that `values` omits. By default an omission is an error.

        Returns
        -------
        numpy.ndarray
            A row for each agent.
        """
        return indexing.align_values(self.labels, values, name, default)

    def allies(self) -> Self:
        """Drop the negative edges.

        Returns
        -------
        Network
            The same agents.
        """
        if not self.signed:
            return self
        note = f"Dropped {format_count(self.count_ties()[1], 'opponent tie')}."
        return self._derive(self.adjacency.maximum(0), note)

    def signs(self) -> Self:
        """Replace each weight by its sign.

        Returns
        -------
        Network
        """
        if isinstance(self._weights, float):
            return self
        return self._derive(self.adjacency.sign(), "Kept only the signs of the weights.")

    def undirected(self) -> Self:
        """Make every edge mutual.

        Returns
        -------
        Network
            A pair with arcs both ways gets their mean weight, and no edge if that is zero.
        """
        if not self.directed:
            return self
        matrix, notes = PairedMatrix(self.adjacency).symmetrize()
        return self._derive(matrix, "Made every tie mutual.", *notes, directed=False)

    def remove_agents(self, labels: Any) -> Self:
        """Drop agents and their edges.

        Parameters
        ----------
        labels : label or iterable of labels
            The agents to drop. At least one must remain.

        Returns
        -------
        Network
        """
        kept = np.delete(np.arange(len(self)), self.index_of(labels))
        if not len(kept):
            raise InputError("labels names every agent of the network. Keep at least one.")
        is_implicit = isinstance(self._weights, float)
        return self._derive(self._weights if is_implicit else self.adjacency[kept][:, kept], indices=kept)

    def set_edges(self, sources: Any, targets: Any, weights: Any) -> Self:
        """Add, reweight or remove edges.

        Parameters
        ----------
        sources, targets : iterable of labels
            The two agents of each edge. In a directed network, the source listens to the target.
        weights : float or array_like
            The new weight of each edge, negative for opponents. 0 removes the edge.

        Returns
        -------
        Network
            A copy with these edges.

        Examples
        --------
        >>> Network.complete(4).set_edges([0, 0], [1, 2], [0, -1]).count_ties()
        (4, 1)
        """
        from doxa.network.differences import Arcs, build_difference

        agents = np.arange(len(self))
        difference = build_difference(self.index_of(sources), self.index_of(targets), weights, self.directed)
        return self._derive(Arcs.from_matrix(self.adjacency, agents).apply(difference).to_matrix(agents))

    def components(self) -> np.ndarray:
        """Find the connected components, ignoring directions and signs.

        Returns
        -------
        numpy.ndarray
            The index of each agent's component.
        """
        if self.complete_sign:
            return np.zeros(len(self), np.int32)
        from scipy.sparse.csgraph import connected_components

        # In an undirected network, the strong components are the same and need no transpose.
        return connected_components(self.adjacency, connection="weak" if self.directed else "strong")[1]

    def largest_component(self) -> Self:
        """Keep the component with the most agents, or the first of several.

        Returns
        -------
        Network
        """
        component = self.components()
        kept = np.flatnonzero(component == np.bincount(component).argmax())
        if len(kept) == len(self):
            return self
        note = f"Dropped {format_count(len(self) - len(kept), 'agent')} outside the largest component."
        return self._derive(self.adjacency[kept][:, kept], note, indices=kept)

    def balance(self) -> Balance:
        """Test whether the agents form camps with allies within and opponents between.

        Returns
        -------
        {"strong", "weak", "unbalanced"}
            At most two such camps, more than two, or no such partition.
        """
        if self.complete_sign:
            return "weak" if self.signed and len(self) > 2 else "strong"
        return _classify_balance(self.adjacency)

    def to_pandas(self) -> pd.DataFrame:
        """Convert to an edge list.

        Returns
        -------
        pandas.DataFrame
            A row per edge: `source` listens to `target` with `weight`, and `type` says if that is mutual.
        """
        kind = "directed" if self.directed else "undirected"
        return pd.DataFrame(
            dict(zip(("source", "target", "weight"), self._list_edges(), strict=True)) | {"type": kind}
        )

    def _list_edges(self) -> tuple[pd.Index, pd.Index, np.ndarray]:
        """Return the source, target and weight of each edge."""
        matrix = self.adjacency
        listener = np.arange(len(self)).repeat(np.diff(matrix.indptr))
        is_listed = slice(None) if self.directed else listener < matrix.indices
        return (
            self.labels.take(listener[is_listed]),
            self.labels.take(matrix.indices[is_listed]),
            matrix.data[is_listed],
        )

    def to_networkx(self) -> "nx.Graph":
        """Convert to a networkx graph with the labels, attributes and weights.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            An arc leaves the listener.
        """
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(self.labels.tolist())
        for name, column in self.attributes.items():
            nx.set_node_attributes(graph, column.dropna().to_dict(), name)
        graph.add_weighted_edges_from(zip(*(values.tolist() for values in self._list_edges()), strict=True))
        return graph

    def to_scipy(self) -> sparse.csr_array:
        """Copy `adjacency`.

        Returns
        -------
        scipy.sparse.csr_array
        """
        return self.adjacency.copy()

    def to_numpy(self) -> np.ndarray:
        """Convert `adjacency` to a dense array.

        Returns
        -------
        numpy.ndarray
        """
        require_memory(8 * len(self) ** 2, "Use to_scipy instead.")
        return self.adjacency.toarray()


def as_network(ties: Any) -> Network:
    """Convert to a `Network`, without copying one.

    Parameters
    ----------
    ties : Network, graph, matrix or pandas.DataFrame
        Anything that `Network` takes.

    Returns
    -------
    Network
    """
    return ties if isinstance(ties, Network) else Network(ties)


def _classify_balance(adjacency: sparse.csr_array) -> Balance:
    """Classify the structural balance (Cartwright and Harary 1956; Davis 1967)."""
    from scipy.sparse.csgraph import connected_components

    camp_count, camps = connected_components(adjacency > 0, directed=False)
    negative = (adjacency < 0).tocoo()
    source_camps, target_camps = camps[negative.row], camps[negative.col]
    if (source_camps == target_camps).any():
        return "unbalanced"
    # The graph of camps is bipartite unless an odd cycle connects a camp to its copy in the double cover.
    camp_graph = sparse.csr_array(
        (negative.data, (source_camps, target_camps)), shape=(camp_count, camp_count)
    )
    _, cover_components = connected_components(
        sparse.block_array([[None, camp_graph], [camp_graph, None]]), directed=False
    )
    return "weak" if (cover_components[:camp_count] == cover_components[camp_count:]).any() else "strong"
