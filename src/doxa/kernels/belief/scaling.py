"""Extended range for beliefs that are far too small for a float.

A belief is `cell * 2**exponent / UNIT`. Mixing and clipping are linear within a column, so all agents share
one exponent per column, which is rescaled at fixed steps. Scaling by powers of two changes no bits.

A cell can still underflow beside the largest of its column, hundreds of hops from a partisan or among
opponents. It is then held at a floor, too low to show in any float64 belief, and marked by a minus sign.
If a marked cell grows back to 1e-200, its true value matters. The replica is then repeated in *wide* mode,
with an exponent per cell (`exponents`): an agent's sums are taken in the *frame* of the rows that it reads.
"""

import math

import numpy as np

from doxa.kernels.belief.arrays import SummationGraph, Tile, Workspace
from doxa.kernels.belief.threads import ThreadGroup, reduce_max, synchronize
from doxa.kernels.inlining import called, inlined
from doxa.kernels.simd import (
    Row,
    Rows,
    get_exponent,
    greater,
    lanes_below,
    load,
    max_bins,
    maximum,
    power_of_two,
    store,
    zeros_like,
)

UNIT_BITS = 600
UNIT = 2.0**UNIT_BITS  # high in the range of floats, which leaves the most room below
MIN_EVIDENCE = UNIT * 2.0**-200  # a smaller normalizer may have lost the bins that should dominate it
EXPONENT, SCALE, CERTAINTY, ONE_COLUMN_LIMIT = range(4)  # the rows of `Workspace.scaling`
_MIN_COMPLEMENT = 2.0**-20  # 1 - d has a relative error of 1e-10 here
_DRIFT_BITS = 330  # how far a cell may move between two rescalings
_MAX_DRIFT = 2.0**_DRIFT_BITS
_MAX_PERIOD = 128
FLOOR, MARK_THRESHOLD = 2.0**-680, 2.0**-580
_REGROWTH_THRESHOLD = UNIT * 1e-200
_OVERFLOW_THRESHOLD = 2.0**1000
_ZERO_EXPONENT = -(2.0**50)


def compute_rescale_period(table: np.ndarray) -> int:
    """Return the number of steps in which these likelihoods keep cells in range; 0 if even one may not."""
    smallest = table.min()
    if smallest <= 0:
        smallest = table.min(where=table > 0, initial=1.0)
    return min(_MAX_PERIOD, int(_DRIFT_BITS / (1 - math.log2(smallest))))


@called
def flag_invalid_lanes(tile: Tile, valid_mask: int, out_of_range: np.ndarray) -> None:
    for lane in range(tile.lane_count):
        if not valid_mask >> lane & 1:
            out_of_range[tile.indices[tile.offset + lane]] = True


@inlined
def compute_certainty(exponent: Row) -> Row:
    """Return the cell that stands for a belief of 1, or an unreachable value if that would overflow."""
    return power_of_two(UNIT_BITS - maximum(exponent, -420.0))


@inlined
def set_exponents(scaling: Rows, exponent: Row) -> None:
    """Store the shared exponents and the rows that follow from them."""
    store(scaling, EXPONENT, exponent)
    store(scaling, SCALE, power_of_two(exponent))
    store(scaling, CERTAINTY, compute_certainty(exponent))
    store(scaling, ONE_COLUMN_LIMIT, (1 - _MIN_COMPLEMENT) * compute_certainty(exponent))


@inlined
def carry_marks(row: Row, previous: Row) -> Row:
    """A cell keeps its mark, unless a neighbour refilled it: it rose by more than evidence can explain."""
    return row * (1.0 - 2.0 * greater(previous * -_MAX_DRIFT, row))


@called
def rescale_exponents(threads: ThreadGroup, row_count: int, exact_logs: bool, work: Workspace) -> int:
    """Scale each column's largest cell back to UNIT and mark underflowing cells. Return the valid lanes."""
    exponent = load(work.scaling, EXPONENT)
    largest = reduce_max(threads, work.state, row_count, 1.0, work.partial)
    shift = (UNIT_BITS - get_exponent(largest)) * greater(largest, 0.0)
    shift = maximum(0.0 - maximum(0.0 - shift, -1000.0), exponent)  # no exponent rises above 0
    factor, scale = power_of_two(shift), power_of_two(exponent - shift)
    valid_mask = -1
    for i in range(threads.rank, row_count, threads.size):
        cells = load(work.state, i)
        magnitude = abs(cells) * factor
        is_underflowing = greater(MARK_THRESHOLD, magnitude) * greater(magnitude, 0.0)
        marks = maximum(greater(0.0, cells), is_underflowing)
        valid_mask &= lanes_below(
            marks if exact_logs else marks * greater(magnitude * scale, _REGROWTH_THRESHOLD), 0.5
        )
        valid_mask &= lanes_below(abs(cells), _OVERFLOW_THRESHOLD)
        store(work.state, i, maximum(magnitude, is_underflowing * FLOOR) * (1.0 - 2.0 * marks))
    if threads.rank == 0:
        set_exponents(work.scaling, exponent - shift)
    synchronize(threads)
    return valid_mask


@inlined
def find_frame(graph: SummationGraph, i: int, rows: Rows, exponents: Rows | None) -> Row:
    """Return the largest exponents among row `i` and the rows that it reads."""
    frame = zeros_like(rows)
    if exponents is not None:
        frame = load(exponents, i) if i < graph.levels[0] else frame + _ZERO_EXPONENT
        for link in range(graph.start[i], graph.start[i + 1]):
            if graph.weight[link]:
                frame = maximum(frame, load(exponents, graph.source[link]))
    return frame


@inlined
def read_row(rows: Rows, exponents: Rows | None, i: int, frame: Row) -> Row:
    if exponents is not None:
        return load(rows, i) * power_of_two(load(exponents, i) - frame)
    return load(rows, i)


@inlined
def write_row(rows: Rows, exponents: Rows | None, i: int, row: Row, frame: Row) -> None:
    if exponents is not None:
        is_nonzero = greater(abs(row), 0.0)
        shift = maximum(get_exponent(abs(row)) - UNIT_BITS, -1000.0)
        store(exponents, i, (frame + shift) * is_nonzero + _ZERO_EXPONENT * (1.0 - is_nonzero))
        row = row * power_of_two(0.0 - shift)
    store(rows, i, row)


@inlined
def rebase_frame(row: Row, frame: Row) -> Row:
    """Return the frame in which the largest belief in `row` is about 1."""
    is_nonzero = greater(row, 0.0)
    magnitudes = frame + get_exponent(abs(row)) - UNIT_BITS
    return (frame - max_bins(magnitudes * is_nonzero + _ZERO_EXPONENT * (1.0 - is_nonzero))) * is_nonzero
