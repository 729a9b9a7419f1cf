"""The compiled step x <- offset + inertia x + gain A x, for sparse, dense and complete networks.

The network alone determines which of the three runs, and each sums in a fixed order. A replica's bits
therefore do not depend on the other replicas, on threads, or on where a run pauses.
"""

from typing import Any, NamedTuple

import numpy as np

from doxa.classic.adjacency import Adjacency
from doxa.core.memory import require_memory
from doxa.core.parallel import split_batches
from doxa.kernels import simd
from doxa.kernels.inlining import inlined
from doxa.kernels.jit import jit
from doxa.kernels.simd import Row, Rows, allocate_rows, fma, load, store, zeros_like
from doxa.network import Network

_MIN_DENSITY = 0.3  # above this fraction of nonzero entries, reading every entry is faster
_SLICE = 4  # the agents of a sparse network whose sums are interleaved
_HUB_DEGREE = 1024  # from this degree on, one agent's sum is split across a whole slice
_PANEL = 16  # the agents of a dense network whose sums share a vector
_TILE = 128  # the columns of one panel that stay in the L1 cache
_PANEL_DTYPE = np.dtype([("cells", np.float64, (_PANEL, 1))])
_MAX_SCALAR_REPLICAS = 2
_REPLICAS_IN_CACHE = 16


class SparseMixer:
    """Sliced ELLPACK: agents are sorted by degree, so that loop lengths repeat, and taken four at a time.

    A hub has a slice to itself. The last slot stays 0, and pads short rows. See `build_mixer`.
    """

    def __init__(self, network: Network, inertia: np.ndarray, gain: np.ndarray) -> None:
        graph = Adjacency.from_network(network)
        order = np.minimum(np.diff(graph.indptr), _HUB_DEGREE).astype(np.uint16).argsort(stable=True)
        self._slots, self._slices = _build_slices(graph, order, not (graph.weights == 1).all())
        factors = np.zeros((2, _SLICE * len(self._slices.ends) + 1))
        factors[0, self._slots], factors[1, self._slots] = inertia, gain
        self._inertia, self._gain = factors[0] if inertia.any() else np.zeros(0), factors[1]
        self.step_cost = len(network) + len(graph.indices) // 2

    def advance(self, states: np.ndarray, offsets: np.ndarray, steps: int) -> None:
        """Take `steps` in place. Replicas share a vector's lanes, so that an edge is read once for all."""
        lanes = simd.VECTOR if len(states) > _MAX_SCALAR_REPLICAS else 1
        rows = allocate_rows((3, len(self._gain)), simd.get_row_dtype(1, lanes))
        cells = rows["cells"][:, :, 0]
        _mix_sparse(states, offsets, rows, cells, self._slots, self._slices, self._inertia, self._gain, steps)


class DenseMixer:
    """A dense product that reads half of the matrix in each step, because memory bandwidth is the limit.

    A sweep over the agents reads the edges to those already updated, and applies them to both the old and the
    new opinions. The next sweep, in reverse, then has that half of its sums. See `build_mixer`.
    """

    def __init__(self, network: Network, inertia: np.ndarray, gain: np.ndarray) -> None:
        panel_count = -(-len(network) // _PANEL)
        size = panel_count * _PANEL
        require_memory(8 * size**2, "Use a smaller network.")
        self._weights = allocate_rows((panel_count, size), _PANEL_DTYPE)
        _fill_panels(self._weights["cells"][..., 0], Adjacency.from_network(network))
        self._factors, self.step_cost = allocate_rows((2, panel_count), _PANEL_DTYPE), size**2 // 16
        self._factors.view(float)[:, : len(network)] = inertia, gain

    def advance(self, states: np.ndarray, offsets: np.ndarray, steps: int) -> None:
        """Take `steps` in place."""
        for batch in split_batches(len(states), _REPLICAS_IN_CACHE):
            rows = allocate_rows((6, len(states[batch]), len(self._weights)), _PANEL_DTYPE)
            values = rows.view(float)
            values[0:3:2, :, : states.shape[1]] = states[batch], offsets[batch]
            _mix_dense(rows[:2], values[:2], rows[2], rows[3:], self._weights, self._factors, steps)
            states[batch] = values[steps % 2, :, : states.shape[1]]


class CompleteMixer:
    """A complete network of one sign, where A x needs only the sum of x. See `build_mixer`."""

    def __init__(self, network: Network, inertia: np.ndarray, gain: np.ndarray) -> None:
        self._inertia, self._gain, self.step_cost = inertia, gain * network.complete_sign, len(network)

    def advance(self, states: np.ndarray, offsets: np.ndarray, steps: int) -> None:
        """Take `steps` in place."""
        _mix_complete(states, offsets, self._inertia, self._gain, steps)


Mixer = SparseMixer | DenseMixer | CompleteMixer


def build_mixer(network: Network, inertia: np.ndarray, gain: np.ndarray) -> Mixer:
    """Choose the fastest implementation of the step.

    Parameters
    ----------
    network : Network
        Supplies A.
    inertia, gain : numpy.ndarray
        Each agent's factors.

    Returns
    -------
    Mixer
        Its ``advance(states, offsets, steps)`` takes arrays with shape (replica, agent). Its `step_cost` is
        the approximate nanoseconds of one replica's step.
    """
    if network.complete_sign:
        return CompleteMixer(network, inertia, gain)
    is_dense = len(network) > 2 * _PANEL and network.adjacency.nnz > _MIN_DENSITY * len(network) ** 2
    return (DenseMixer if is_dense else SparseMixer)(network, inertia, gain)


class _Slices(NamedTuple):
    """The edges of each slice: its agents' first edges, then their second edges, and so on."""

    ends: np.ndarray
    neighbours: np.ndarray  # as slots
    weights: np.ndarray  # empty if all are 1
    first_hub: int  # the index of the first slice that holds a hub


@jit
def _build_slices(graph: Adjacency, order: np.ndarray, is_weighted: bool) -> tuple[np.ndarray, _Slices]:
    """Return each agent's slot in the state vector, and the edges between slots."""
    indptr, indices, weights, _ = graph
    slots, bounds = np.empty(len(order), np.uint32), np.zeros(len(order) + 1, np.int64)
    slot = slice_count = hub_count = 0
    for agent in order:
        length = np.int64(indptr[agent + 1] - indptr[agent])
        if length >= _HUB_DEGREE:
            slot, length, hub_count = slice_count * _SLICE, -(-length // _SLICE), hub_count + 1
        slots[agent], slice_count = slot, slot // _SLICE + 1
        bounds[slice_count], slot = bounds[slice_count - 1] + length, slot + 1
    neighbours = np.full(bounds[slice_count] * _SLICE, slice_count * _SLICE, np.uint32)
    sliced_weights = np.zeros(len(neighbours) * is_weighted)
    for agent in range(len(slots)):
        slice_index, lane = divmod(int(slots[agent]), _SLICE)
        entry = np.uint64(bounds[slice_index] * _SLICE + lane)
        stride = np.uint64(_SLICE if slice_index < slice_count - hub_count else 1)
        for edge in range(indptr[agent], indptr[agent + 1]):
            neighbours[entry] = slots[indices[edge]]
            if is_weighted:
                sliced_weights[entry] = weights[edge]
            entry += stride
    return slots, _Slices(bounds[1 : slice_count + 1], neighbours, sliced_weights, slice_count - hub_count)


@jit(_nrt=False)
def _mix_sparse(
    states: np.ndarray, offsets: np.ndarray, rows: Rows, cells: np.ndarray, slots: np.ndarray,
    slices: _Slices, inertia: np.ndarray, gain: np.ndarray, steps: int,
) -> None:  # fmt: skip
    """`rows` holds two buffers of opinions and the offsets. `cells` is the same memory, by lane."""
    for first in range(0, len(states), cells.shape[2]):
        lanes = min(len(states) - first, cells.shape[2])
        for agent, slot in enumerate(slots):
            for lane in range(lanes):
                cells[0, slot, lane] = states[first + lane, agent]
                cells[2, slot, lane] = offsets[first + lane, agent]
        for step in range(steps):
            _step_sparse(rows[step % 2], rows[1 - step % 2], rows[2], slices, inertia, gain)
        for agent, slot in enumerate(slots):
            for lane in range(lanes):
                states[first + lane, agent] = cells[steps % 2, slot, lane]


@inlined
def _step_sparse(
    old: Rows, new: Rows, offsets: Rows, slices: _Slices, inertia: np.ndarray, gain: np.ndarray
) -> None:
    ends, neighbours, weights, first_hub = slices
    row = np.uint64(0)
    for slice_index in range(len(ends)):
        a = b = c = d = zeros_like(old)
        while row < ends[slice_index]:
            entry = np.uint64(_SLICE) * row
            a = _add_edge(a, old, neighbours, weights, entry + np.uint64(0))
            b = _add_edge(b, old, neighbours, weights, entry + np.uint64(1))
            c = _add_edge(c, old, neighbours, weights, entry + np.uint64(2))
            d = _add_edge(d, old, neighbours, weights, entry + np.uint64(3))
            row = simd.increment_opaquely(row)
        if slice_index >= first_hub:
            a = (a + b) + (c + d)
        for lane, total in enumerate((a, b, c, d)):
            i: Any = np.uint64(_SLICE * slice_index + lane)
            base = fma(load(old, i), inertia[i], load(offsets, i)) if len(inertia) else load(offsets, i)
            store(new, i, fma(total, gain[i], base))


@inlined
def _add_edge(total: Row, old: Rows, neighbours: np.ndarray, weights: np.ndarray, entry: np.uint64) -> Row:
    opinion = load(old, neighbours[entry])
    return fma(opinion, weights[entry], total) if len(weights) else total + opinion


@jit
def _fill_panels(panels: np.ndarray, graph: Adjacency) -> None:
    indptr, indices, weights, _ = graph
    for agent in range(len(indptr) - 1):
        for edge in range(indptr[agent], indptr[agent + 1]):
            panels[agent // _PANEL, indices[edge], agent % _PANEL] = weights[edge]


@jit(_nrt=False)
def _mix_dense(
    rows: Rows, opinions: np.ndarray, offsets: Rows, sums: Rows, weights: Rows, factors: Rows, steps: int
) -> None:
    """`rows` is (parity of the step, replica, panel), and `opinions` is the same memory, by agent.

    `sums` holds the half sums saved for even and for odd steps, and the half that is being accumulated.
    """
    panel_count, size = weights.shape
    for step in range(-1, steps):  # the sweep before step 0 only accumulates its half of the sums
        old, new = step % 2, 1 - step % 2
        for position in range(panel_count):
            panel = position if old else panel_count - 1 - position
            first, columns = panel * _PANEL, weights[panel]
            low, high = (0, first) if old else (first + _PANEL, size)
            for start in range(low, max(high, low + 1), _TILE):
                for replica in range(len(offsets)):
                    old_sum = new_sum = zeros_like(columns)
                    if start > low:
                        old_sum, new_sum = load(sums[2, replica], panel), load(sums[new, replica], panel)
                    old_x, new_x = opinions[old, replica], opinions[new, replica]
                    for j in range(np.uint64(start), np.uint64(min(start + _TILE, high))):
                        column = load(columns, j)
                        old_sum, new_sum = fma(column, old_x[j], old_sum), fma(column, new_x[j], new_sum)
                    store(sums[2, replica], panel, old_sum)
                    store(sums[new, replica], panel, new_sum)
            for replica in range(len(offsets) if step >= 0 else 0):
                total = load(sums[2, replica], panel) + load(sums[old, replica], panel)
                for j in range(np.uint64(first), np.uint64(first + _PANEL)):
                    total = fma(load(columns, j), opinions[old, replica, j], total)
                x, offset = load(rows[old, replica], panel), load(offsets[replica], panel)
                base = fma(x, load(factors[0], panel), offset)
                store(rows[new, replica], panel, fma(total, load(factors[1], panel), base))


@jit
def _mix_complete(
    states: np.ndarray, offsets: np.ndarray, inertia: np.ndarray, gain: np.ndarray, steps: int
) -> None:
    for replica in range(len(states)):
        x, offset = states[replica], offsets[replica]
        for _ in range(steps):
            total = 0.0
            for agent in range(len(x)):
                total += x[agent]
            for agent in range(len(x)):
                x[agent] = offset[agent] + inertia[agent] * x[agent] + gain[agent] * (total - x[agent])
