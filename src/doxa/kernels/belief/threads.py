"""The group of threads that advances one tile: a single thread, several cores, a CUDA block or a whole grid.

Each thread has a `rank` below `size`, and owns the rows in `range(first, last, stride)`.
"""

from typing import Any

from doxa.kernels.inlining import called
from doxa.kernels.simd import Row, Rows, load, maximum, store, zeros_like

ThreadGroup = Any


def synchronize(threads: ThreadGroup) -> None:
    """Wait for every thread of the group. Each device compiles its own barrier."""
    threads.wait()


def is_cancelled(threads: ThreadGroup) -> bool:
    """Return whether the run was interrupted, so that its result no longer matters."""
    return False


@called
def reduce_max(threads: ThreadGroup, rows: Rows, row_count: int, sign: float, partial: Rows) -> Row:
    """Return to every thread the cellwise maximum of `sign * abs(row)` over the first `row_count` rows."""
    result = zeros_like(rows) - 2.0**1023
    for i in range(threads.rank, row_count, threads.size):
        result = maximum(abs(load(rows, i)) * sign, result)
    store(partial, threads.rank, result)
    remaining = threads.size
    while remaining > 1:
        synchronize(threads)
        half = (remaining + 1) // 2
        if threads.rank + half < remaining:
            store(
                partial,
                threads.rank,
                maximum(load(partial, threads.rank), load(partial, threads.rank + half)),
            )
        remaining = half
    synchronize(threads)
    result = load(partial, 0)
    synchronize(threads)
    return result
