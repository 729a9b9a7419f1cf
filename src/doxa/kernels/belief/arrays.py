"""The bundles of arrays that the kernel reads and writes.

A *tile* is a set of replicas that share the SIMD lanes of a row. Rows are numbered with the persuadable
agents first, by descending degree, then one for each distinct partisan belief, then partial sums. A row's
*columns* are the bins of the grid, unless the state is reduced (see `reductions`).

A member that is None is part of the bundle's type, so the code that would use it is not compiled.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from doxa.core.random import Stream
from doxa.kernels.lowering import primitive
from doxa.kernels.simd import Rows

PREFETCH_DISTANCE = 16  # in links; `SummationGraph.source` is padded by as many
GIVEN, GAUSSIAN, UNIFORM, RESUMED = range(4)  # the origin of the initial beliefs
PRIOR_STREAM, TOSS_STREAM = Stream.PRIORS.value, Stream.TOSSES.value


class SummationGraph(NamedTuple):
    """Weighted sums of rows, as a CSR matrix. The rows between two `levels` read only earlier levels."""

    start: np.ndarray
    source: np.ndarray
    weight: np.ndarray
    levels: np.ndarray  # the number of agent rows, the first row of partial sums, then the end of each level


class ModelArrays(NamedTuple):
    """A society as the update rule sees it: z = self_weight * y + gain * (the sum that `graph` defines).

    With opponents, z is needed only up to a factor, and the gain is 1 (see `mixing.fold_gain`).
    """

    graph: SummationGraph
    self_weight: np.ndarray
    gain: np.ndarray
    agent: np.ndarray  # the user's index of each row's agent, or of all agents if one row stands for them
    members_per_row: np.ndarray  # (1,): 1, or the length of `agent`
    observation_group: np.ndarray  # (row,)
    partisan_beliefs: np.ndarray  # (partisan row, bin)
    priors: np.ndarray  # (replica ID or 1, agent or 1, bin)
    grid: np.ndarray
    column_bins: np.ndarray  # the bin in each column; a merged column follows these
    hostility: np.ndarray | None = None  # (row,)


class Signal(NamedTuple):
    """What each observation group sees during a range of steps. An axis of length 1 is broadcast."""

    table: np.ndarray  # likelihoods: (replica, step, likelihood index, outcome, bin)
    heads_probability: np.ndarray  # of outcome 1: (step, channel)
    likelihood_index: np.ndarray  # (observation group,)
    channel: np.ndarray  # (observation group,): groups on one channel see the same toss
    true_bin: np.ndarray  # (step, observation group)


class RecordingSpec(NamedTuple):
    """When to record, and which rows."""

    times: np.ndarray  # the steps to record, then a sentinel that is never reached
    followed: np.ndarray  # the rows whose paths are recorded; -1 for a partisan
    group_sums: SummationGraph
    group: np.ndarray  # (row,)
    group_row: np.ndarray  # (group,): the row that holds its sum
    group_size: np.ndarray


class KernelOptions(NamedTuple):
    """The switches of a run. The last four are True or None, and so are fixed at compile time."""

    initial_state: int
    unit_weights: bool
    exact_logs: bool  # even beliefs that are too small for a float must be right
    anchored: bool
    stop_early: bool
    signed: bool | None
    by_differences: bool | None  # keeps equal beliefs exactly equal
    by_fours: bool | None  # the first level of partial sums comes in fours that read the same rows
    use_prefetch: bool | None


class Tile(NamedTuple):
    """The replicas of one tile: `lane_count` entries of the two arrays, from `offset`."""

    seed: int
    indices: np.ndarray  # into the output buffers
    replica_ids: np.ndarray
    offset: int
    lane_count: int  # the other lanes repeat a replica, and write nothing


class StepRange(NamedTuple):
    """The steps of one kernel call."""

    first: int
    last: int
    rescale_period: int
    time_index: int  # of the next time to record
    loads_state: bool
    stores_state: bool


class MergedBins(NamedTuple):
    """The bins that share one column: bin k is that column times mantissa_k * scale_k / total."""

    mantissa: np.ndarray  # (step modulo its length, lane, padded bin); 0 for the bins with own columns
    total: np.ndarray  # (step modulo its length, lane)
    exponent: np.ndarray  # (lane, padded bin)
    scale: np.ndarray  # (lane, padded bin): 2 to that power
    column: np.ndarray  # (bin,)
    factor: np.ndarray  # (kind, lane, bin): multiplies the bin's column, at the steps that are recorded
    weights: Rows  # each column's largest factor now and before, then the factors of each significant bin
    significant_count: np.ndarray  # (lane,)


class Workspace(NamedTuple):
    """A tile's working memory."""

    state: Rows  # clipped beliefs before normalization, in the units of `scaling`
    scaling: Rows  # see `scaling.set_exponents`
    likelihood: Rows  # (step ahead, observation group)
    belief: Rows  # the current beliefs, at the steps that are recorded
    scratch: Rows
    partial: Rows  # one row per thread
    quiet: np.ndarray  # (row,): one bit per lane
    flag_step: np.ndarray  # (2, lane): the last step at which some agent was not quiet, or disagreed
    toss_keys: np.ndarray  # (lane,)
    merged: MergedBins | None


def _get_item_type(kind: types.Type) -> types.Type:
    if isinstance(kind, types.Array):
        return kind.copy(ndim=kind.ndim - 1) if kind.ndim > 1 else kind.dtype
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_get_item_type(member) for member in kind], kind.instance_class)
    return kind


def _emit_array_item(context: Any, builder: Any, kind: types.Array, value: Any, index: Any) -> Any:
    # Numba's own indexing casts the address to an integer, which hides its address space from CUDA.
    array = context.make_array(kind)(context, builder, value)
    shape, strides = cgutils.unpack_tuple(builder, array.shape), cgutils.unpack_tuple(builder, array.strides)
    data = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.mul(index, strides[0])])
    data = builder.bitcast(data, array.data.type)
    if kind.ndim == 1:
        return builder.load(data)
    item = context.make_array(_get_item_type(kind))(context, builder)
    populate_array(item, data, shape[1:], strides[1:], array.itemsize, meminfo=None)
    return item._getvalue()


def _emit_item(context: Any, builder: Any, signature: Any, values: list) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.intp)

    def emit(kind: types.Type, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return _emit_array_item(context, builder, kind, value, index)
        if isinstance(kind, types.BaseNamedTuple):
            members = [emit(member, builder.extract_value(value, i)) for i, member in enumerate(kind)]
            return context.make_tuple(builder, _get_item_type(kind), members)
        return value

    return emit(signature.args[0], values[0])


@primitive(lambda bundle, index: _get_item_type(bundle), _emit_item)
def get_item(bundle: Any, index: Any) -> Any:
    """Return `bundle` with each array replaced by its item at `index`. None stays None."""
    if isinstance(bundle, tuple):
        return type(bundle)(*(get_item(member, index) for member in bundle))
    return None if bundle is None else np.asarray(bundle)[index]
