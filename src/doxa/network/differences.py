"""Differences between networks whose agents have persistent IDs, so that a small change is compact."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from doxa.core.errors import InputError
from doxa.kernels.jit import jit

_ID_BITS = 32


class Arcs(NamedTuple):
    """Weighted arcs, sorted by a key that holds both IDs. In a difference, weight 0 removes an arc."""

    key: np.ndarray = np.zeros(0, np.int64)
    weight: np.ndarray = np.zeros(0)

    @classmethod
    def from_ids(cls, source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Self:
        """Build distinct arcs that are given in any order."""
        key = source.astype(np.int64, copy=False) << _ID_BITS | target
        order = np.argsort(key, kind="stable") if (key[1:] < key[:-1]).any() else slice(None)
        return cls(key[order], np.array(weight[order], float))

    @classmethod
    def from_matrix(cls, adjacency: sparse.csr_array, ids: np.ndarray) -> Self:
        """Build the arcs of `adjacency`, whose agents have these `ids`."""
        return cls.from_ids(
            ids.repeat(np.diff(adjacency.indptr)), ids.take(adjacency.indices), adjacency.data
        )

    @property
    def source(self) -> np.ndarray:
        return self.key >> _ID_BITS

    @property
    def target(self) -> np.ndarray:
        return self.key & (1 << _ID_BITS) - 1

    def select(self, selection: np.ndarray | slice) -> "Arcs":
        """Return the arcs in a mask or a slice."""
        return Arcs(self.key[selection], self.weight[selection])

    def to_matrix(self, ids: np.ndarray) -> sparse.csr_array:
        """Return the canonical adjacency matrix among the agents `ids`, which must include every endpoint."""
        index = np.zeros(ids.max() + 1, np.int32)
        index[ids] = np.arange(len(ids))
        arcs = self
        if (ids[1:] < ids[:-1]).any():
            arcs, ids = (
                Arcs.from_ids(index[self.source], index[self.target], self.weight),
                np.arange(len(ids)),
            )
            index = ids.astype(np.int32)
        starts = np.append(arcs.key.searchsorted(ids << _ID_BITS), len(arcs.key)).astype(np.int32)
        return sparse.csr_array((arcs.weight, index.take(arcs.target), starts), (len(ids), len(ids)))

    def subtract(self, earlier: "Arcs") -> "Arcs":
        """Return the difference that turns `earlier` into these arcs."""
        return _merge(earlier, self, True)

    def apply(self, difference: "Arcs") -> "Arcs":
        """Return these arcs with the weights that `difference` sets."""
        return _merge(self, difference, False) if len(difference.key) else self


def build_difference(source: np.ndarray, target: np.ndarray, weights: Any, directed: bool) -> Arcs:
    """Validate new weights for the edges between these indices. An undirected edge gives two arcs."""
    weights = np.asarray(weights)
    if len(source) != len(target) or weights.shape not in ((), source.shape):
        raise InputError(
            f"sources, targets and weights must have one entry for each edge, not {len(source):,}, "
            f"{len(target):,} and {weights.size:,}.",
            "weights",
        )
    if weights.dtype.kind not in "biuf" or not np.isfinite(weights).all():
        raise InputError("weights must be finite numbers.")
    if (source == target).any():
        raise InputError("targets must differ from sources, because an agent has no edge to itself.")
    weights = np.broadcast_to(weights, source.shape)
    if not directed:
        source, target, weights = np.r_[source, target], np.r_[target, source], np.r_[weights, weights]
    arcs = Arcs.from_ids(source, target, weights)
    is_repeat = np.diff(arcs.key, prepend=-1) == 0
    if (is_repeat & (np.diff(arcs.weight, prepend=0) != 0)).any():
        raise InputError("weights gives one edge two different values. List each edge once.")
    return arcs.select(~is_repeat)


def _merge(first: Arcs, second: Arcs, subtracts: bool) -> Arcs:
    capacity = len(first.key) + len(second.key)
    key, weight = np.empty(capacity, np.int64), np.empty(capacity)
    count = _merge_sorted(*first, *second, subtracts, key, weight)
    return Arcs(key[:count].copy(), weight[:count].copy())


@jit(tiered=True, _nrt=False)
def _merge_sorted(
    first_key: np.ndarray,
    first_weight: np.ndarray,
    second_key: np.ndarray,
    second_weight: np.ndarray,
    subtracts: bool,
    key: np.ndarray,
    weight: np.ndarray,
) -> int:
    i = j = count = 0
    while i < len(first_key) or j < len(second_key):
        is_in_first = j == len(second_key) or (i < len(first_key) and first_key[i] <= second_key[j])
        is_in_second = i == len(first_key) or (j < len(second_key) and second_key[j] <= first_key[i])
        old = first_weight[i] if is_in_first else 0.0
        new = second_weight[j] if is_in_second else 0.0 if subtracts else old
        if new != (old if subtracts else 0.0):
            key[count], weight[count] = first_key[i] if is_in_first else second_key[j], new
            count += 1
        i += int(is_in_first)
        j += int(is_in_second)
    return count
