"""A belief row as a value that lives in vector registers.

Numba cannot keep an array slice in registers, so a row is a small type of its own with overloaded
operators. It holds (bin, lane) numbers, where a lane is a replica. An array of rows has a record dtype,
from which the compiler learns that shape. Each function's Python body says what it means and is what
CUDA's simulator runs; the decorator gives the same in LLVM vectors (`lowering`).

Sums run in one fixed order whatever the number of lanes, so a replica's bits do not depend on it.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import types

from doxa.kernels import lowering
from doxa.kernels.lowering import CACHE_LINE, VECTOR, primitive

Row = Any
Rows = np.ndarray


@cache
def get_row_dtype(bins: int, lanes: int) -> np.dtype:
    """The dtype of rows with at least `bins` bins. Spare bins stay zero. Few widths mean few compilations."""
    if lanes == 1 and bins <= VECTOR:
        bins = 1 << (bins - 1).bit_length()
    elif lanes == 1:
        unit = max(VECTOR, 1 << max((bins - 1).bit_length() - 4, 0))
        bins = -(-bins // unit) * unit
    elif bins == 3:
        bins = 4
    return np.dtype([("cells", np.float64, (bins, lanes))])


def allocate_rows(shape: tuple[int, ...], dtype: np.dtype) -> Rows:
    """Rows that start on a cache line."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


@primitive(lambda a, b, c: lowering.find_widest(a, b, c), lowering.map_cells(lowering.emit_fma))
def fma(a: Row, b: Row, c: Row) -> Row:
    return a * b + c


@primitive(
    lambda first, second: lowering.find_widest(first, second), lowering.map_cells(lowering.emit_maximum)
)
def maximum(first: Row, second: Row) -> Row:
    return np.maximum(first, second)


@primitive(
    lambda first, second: lowering.find_widest(first, second), lowering.map_cells(lowering.emit_minimum)
)
def minimum(first: Row, second: Row) -> Row:
    return np.minimum(first, second)


@primitive(
    lambda first, second: lowering.find_widest(first, second), lowering.map_cells(lowering.emit_greater)
)
def greater(first: Row, second: Row) -> Row:
    """1 where `first` is greater, and 0 elsewhere."""
    return np.greater(first, second) * 1.0


@primitive(lambda exponent: exponent, lowering.map_cells(lowering.emit_power))
def power_of_two(exponent: Row) -> Row:
    """2 to a whole power up to 1023; zero below the normal range."""
    return np.where(exponent < -1022, 0.0, np.exp2(exponent))


@primitive(lambda row: row, lowering.map_cells(lowering.emit_exponent))
def get_exponent(row: Row) -> Row:
    """floor(log2) of cells without a minus sign; -1023 for zero."""
    return np.where(row < 2.0**-1022, -1023.0, np.frexp(row)[1] - 1.0)


@primitive(lambda row: row.reduced, lowering.reduce_bins(lowering.add))
def sum_bins(row: Row) -> Row:
    return row.sum(axis=0).squeeze()[()]


@primitive(lambda row: row.reduced, lowering.reduce_bins(lowering.emit_maximum))
def max_bins(row: Row) -> Row:
    return row.max(axis=0).squeeze()[()]


@primitive(lambda first, second: first.reduced, lowering.emit_dot)
def dot(first: Row, second: Row) -> Row:
    return (first * second).sum(axis=0)


@primitive(lambda row, limit: types.int64, lowering.emit_lanes_below)
def lanes_below(row: Row, limit: Row) -> int:
    """A bit for each lane, set if all of that lane's cells are below `limit`. NaN is not."""
    below = np.atleast_2d(row < limit).all(axis=0)
    return sum(1 << int(lane) for lane in np.flatnonzero(below))


@primitive(lambda rows, index: lowering.get_row_type(rows), lowering.emit_load)
def load(rows: Rows, index: int) -> Row:
    return rows["cells"][index].copy()


@primitive(lambda rows, index, row: types.none, lowering.emit_store)
def store(rows: Rows, index: int, row: Row) -> None:
    rows["cells"][index] = row


@primitive(lambda rows, index: types.none, lowering.emit_prefetch)
def prefetch(rows: Rows, index: int) -> None:
    """Ask for a row that will soon be loaded."""


@primitive(lambda index: types.uint64, lowering.emit_opaque_increment)
def increment_opaquely(index: Any) -> Any:
    """The next index, hidden from the optimiser: unrolling loops as short as an agent's ties slows them."""
    return index + 1


@primitive(lambda rows: lowering.get_row_type(rows), lowering.emit_zero)
def zeros_like(rows: Rows) -> Row:
    """A row of zeros in the shape of `rows`."""
    return np.zeros(rows.dtype["cells"].shape)


@primitive(lambda rows: types.int64, lowering.emit_lane_count)
def get_lane_count(rows: Rows) -> int:
    return rows.dtype["cells"].shape[1]


@primitive(lambda rows: types.int64, lowering.emit_bin_count)
def get_bin_count(rows: Rows) -> int:
    return rows.dtype["cells"].shape[0]


@primitive(lambda values, start: lowering.RowType(VECTOR, 1), lowering.emit_load_strip)
def load_strip(values: np.ndarray, start: int) -> Row:
    """One vector of a contiguous float array, as a row."""
    return values[start : start + VECTOR, None].copy()


@primitive(lambda values, start, row: types.none, lowering.emit_store_strip)
def store_strip(values: np.ndarray, start: int, row: Row) -> None:
    values[start : start + VECTOR] = row[:, 0]


@primitive(lowering.get_strip_type, lowering.emit_strip)
def get_strip(rows: Rows, column: int) -> Rows:
    """A view of one vector's worth of every row."""
    return rows.view(lowering.get_strip_dtype(rows.itemsize)).reshape(len(rows), -1)[:, column]


@primitive(lambda rows: types.int64, lowering.emit_strip_count)
def get_strip_count(rows: Rows) -> int:
    return rows.itemsize // lowering.get_strip_dtype(rows.itemsize).itemsize
