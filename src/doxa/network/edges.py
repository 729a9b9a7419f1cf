"""Build an adjacency matrix from a list of edges: the rules on direction, repeats and dropping."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from doxa.core.errors import InputError, build_choice_error
from doxa.core.formatting import format_count
from doxa.core.memory import require_memory

DIRECTIONS = ("listens", "influences", "undirected")
MAX_AGENTS = 20_000_000


class ColumnOptions(NamedTuple):
    """The user's choice of an edge list's columns, or of a graph's edge attributes."""

    source: Any = None
    target: Any = None
    weight: Any = None
    opponent_value: Any = None


@dataclass
class EdgeList:
    """Edges as listed: agent `source[k]` names agent `target[k]` with `weight[k]`, by index into `labels`."""

    labels: pd.Index
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    directed: bool | None = None
    """What the input declares, or None to infer it."""
    from_matrix: bool = False
    attributes: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    mutual: np.ndarray | None = None
    """In a directed list, a mask of the edges that count both ways."""
    start: pd.Series | None = None
    end: pd.Series | None = None
    """Each edge's interval of time, unparsed; a blank is unbounded. An instant has equal ends."""
    spell_owner: np.ndarray | None = None
    """Equal for the rows that are spells of one edge, which therefore do not add up."""
    lifetimes: pd.DataFrame | None = None
    """The `start` and `end`, unparsed, of each spell of the `agent` indices that do not always exist."""
    relation: pd.Series | None = None
    has_declared_layers: bool = False
    """Whether the format declares times and relations as separate networks, so that one must be chosen."""

    def declare_mutual(self, mutual: np.ndarray) -> None:
        """Record that the `mutual` edges are undirected and the others directed."""
        self.directed = not mutual.all()
        self.mutual = mutual if self.directed and mutual.any() else None

    def declare_lifetimes(self, spells: Sequence[tuple[int, Any, Any]]) -> None:
        """Record the index, start and end of each spell of an agent."""
        if spells:
            self.lifetimes = pd.DataFrame(spells, columns=["agent", "start", "end"], dtype=object).astype(
                {"agent": int}
            )

    def sum_parallel_edges(self, *, unless_symmetric: bool = False) -> None:
        """Make undirected `a b` and `b a` add up, as in a multigraph.

        With `unless_symmetric`, a list that has every edge both ways with one weight is left as it is.
        """
        if self.directed is not False or not (self.source > self.target).any():
            return
        if unless_symmetric:
            shape = (len(self.labels),) * 2
            if PairedMatrix(sparse.csr_array((self.weight, (self.source, self.target)), shape)).is_symmetric:
                return
        self.source, self.target = np.minimum(self.source, self.target), np.maximum(self.source, self.target)

    def take_rows(self, rows: np.ndarray) -> None:
        """Keep the edges that a mask or an array of indices selects, and all agents."""
        for name in ("source", "target", "weight", "mutual", "start", "end", "spell_owner", "relation"):
            if (values := getattr(self, name)) is not None:
                setattr(self, name, values.iloc[rows] if isinstance(values, pd.Series) else values[rows])


def require_agent_count(agent_count: int) -> None:
    """Refuse a number of agents that a file only declares, before anything is allocated for them."""
    if not 0 <= agent_count <= MAX_AGENTS:
        raise InputError(f"A network of {agent_count:,} agents is outside the limit of {MAX_AGENTS:,}.")
    require_memory(100 * agent_count, "Use fewer agents.")


def build_adjacency(edges: EdgeList, direction: str | None) -> tuple[sparse.csr_array, bool, list[str]]:
    """Return the adjacency matrix, whether it is directed, and sentences on what was assumed and dropped."""
    if direction is not None and direction not in DIRECTIONS:
        raise build_choice_error("direction", direction, DIRECTIONS)
    summed, drop_notes = _sum_edges(edges)
    paired = PairedMatrix(summed)
    if edges.directed is None and direction is None:
        directed, reason = _infer_direction(paired, edges.from_matrix)
    else:
        directed = edges.directed is not False and direction != "undirected"
        origin = "asked" if direction and edges.directed is not False else "the input says"
        reason = f"{'Directed' if directed else 'Undirected'}, as {origin}."
    if not directed:
        matrix, merge_notes = paired.symmetrize()
        return matrix, False, [reason, *edges.notes, *drop_notes, *merge_notes]
    verb = "influences" if direction == "influences" else "listens to"
    reason += (
        f" Each row's agent {verb} the column's." if edges.from_matrix else f" In a tie a, b: a {verb} b."
    )
    matrix = canonicalize_matrix(paired.transpose if direction == "influences" else summed)
    return matrix, True, [reason, *edges.notes, *drop_notes]


def canonicalize_matrix(matrix: sparse.csr_array) -> sparse.csr_array:
    """Put the matrix in the form that the kernels expect: no zeros, sorted rows and 32-bit indices."""
    matrix.eliminate_zeros()
    matrix.sort_indices()
    if matrix.nnz < 2**31:
        matrix.indices = matrix.indices.astype(np.int32, copy=False)
        matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    return matrix


class PairedMatrix:
    """A matrix with its transpose, to compare the two directions of each pair."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix

    @cached_property
    def transpose(self) -> sparse.csr_array:
        return self.matrix.T.tocsr()

    @cached_property
    def total(self) -> sparse.csr_array:
        return self.matrix + self.transpose

    @cached_property
    def is_symmetric(self) -> bool:
        parts = ("indptr", "indices", "data")
        return all(
            np.array_equal(getattr(self.matrix, part), getattr(self.transpose, part)) for part in parts
        )

    @property
    def is_one_way(self) -> bool:
        return self.total.nnz == 2 * self.matrix.nnz

    def symmetrize(self) -> tuple[sparse.csr_array, list[str]]:
        """Return one edge per pair, and notes. A two-way edge gets the mean of its two weights."""
        if self.is_symmetric or self.is_one_way:
            return canonicalize_matrix(self.matrix if self.is_symmetric else self.total), []
        pairs = self.matrix + 1j * self.transpose  # which aligns each entry with its opposite in one pass
        forward, backward = pairs.data.real, pairs.data.imag
        is_two_way = (forward != 0) & (backward != 0)
        weight = np.where(is_two_way, forward / 2 + backward / 2, forward + backward)
        cancelled_count = int(np.count_nonzero(weight == 0)) // 2
        averaged_count = int(np.count_nonzero(is_two_way & (forward != backward))) // 2 - cancelled_count
        notes = []
        if averaged_count:
            notes.append(
                f"Took the mean weight for {format_count(averaged_count, 'pair')} whose directions differ."
            )
        if cancelled_count:
            notes.append(f"Dropped {format_count(cancelled_count, 'pair')} whose directions cancel.")
        matrix = sparse.csr_array((weight, pairs.indices, pairs.indptr), shape=pairs.shape)
        return canonicalize_matrix(matrix), notes


def _sum_edges(edges: EdgeList) -> tuple[sparse.csr_array, list[str]]:
    """Sum the weights without self-loops. Zeros are still stored, because they are evidence of direction."""
    source, target, weight = edges.source, edges.target, edges.weight
    if not (is_finite := np.isfinite(weight)).all():
        index = np.argmin(is_finite)
        first, second = edges.labels[[source[index], target[index]]].tolist()
        raise InputError(
            f"The tie from {first!r} to {second!r} has weight {weight[index]}. Give a finite number."
        )
    loop_count = int(np.count_nonzero(source == target))
    if (mutual := edges.mutual) is not None:
        source, target = np.r_[source, target[mutual]], np.r_[target, source[mutual]]
        weight = np.r_[weight, weight[mutual]]
    if loop_count:
        mask = source != target
        source, target, weight = source[mask], target[mask], weight[mask]
    indices = source.astype(np.int32, copy=False), target.astype(np.int32, copy=False)
    matrix = sparse.csr_array((weight, indices), shape=(len(edges.labels),) * 2, dtype=float)
    if not np.isfinite(matrix.data).all():
        raise InputError("Repeated ties add up to more than a float can hold. Scale the weights down.")
    counts = {
        ("Added up", "repeated tie"): len(weight) - matrix.nnz,
        ("Dropped", "self-loop"): loop_count,
        ("Dropped", "zero weight"): matrix.nnz - int(np.count_nonzero(matrix.data)),
    }
    return matrix, [f"{verb} {format_count(count, noun)}." for (verb, noun), count in counts.items() if count]


def _infer_direction(paired: PairedMatrix, is_matrix: bool) -> tuple[bool, str]:
    """Return whether edges of undeclared direction appear directed, and the reason."""
    matrix, transpose = paired.matrix, paired.transpose
    if paired.is_symmetric or (not matrix.data.all() and (matrix != transpose).nnz == 0):
        evidence = "the matrix is symmetric" if is_matrix else "every pair is listed both ways alike"
        return False, f"Taken as undirected, because {evidence}."
    if is_matrix:
        return True, "Taken as directed, because the matrix is not symmetric."
    if not paired.is_one_way:
        pattern = sparse.csr_array(
            (np.ones(transpose.nnz), transpose.indices, transpose.indptr), matrix.shape
        )
        reciprocated = matrix.multiply(pattern)
        if (reciprocated != reciprocated.T).nnz:
            return True, "Taken as directed, because a pair's two directions differ."
        if reciprocated.nnz:
            return True, "Taken as directed, because only some pairs are listed both ways."
    return False, "Taken as undirected, because no pair is listed both ways."
