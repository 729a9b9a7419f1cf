"""The driver that runs replicas in batches on threads, with bounded memory and with progress reports."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from typing import TypeVar

from doxa.core.memory import require_memory
from doxa.core.progress import Progress
from doxa.core.validation import validate_int

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_VALUES_PER_BATCH = 250_000
_MIN_EXPENSIVE_BATCHES = 32
_BYTES_PER_VALUE = 64  # including temporary arrays


def choose_batch_size(
    count: int, values_per_item: float, threads: int | None = None, *, is_expensive: bool = False
) -> int:
    """Choose a batch size whose arrays stay small, and check that concurrent batches fit in memory.

    Parameters
    ----------
    count : int
        The number of items.
    values_per_item : float
        The number of array elements that one item needs.
    threads : int, optional
        The number of threads; by default, every core.
    is_expensive : bool
        Whether an item takes long for its size. Batches are then smaller, to balance the threads.

    Returns
    -------
    int
        The number of items in a batch.
    """
    thread_count = resolve_threads(threads)
    size = max(int(_VALUES_PER_BATCH / max(values_per_item, 1)), 1)
    if is_expensive:
        size = min(size, max(count // max(_MIN_EXPENSIVE_BATCHES, 2 * thread_count), 8))
    concurrent_items = min(size * thread_count, count)
    require_memory(_BYTES_PER_VALUE * values_per_item * concurrent_items, "Use fewer steps or threads.")
    return size


def split_batches(count: int, batch_size: int) -> list[slice]:
    """Return consecutive slices of at most `batch_size` items that cover ``range(count)``."""
    return [slice(start, min(start + batch_size, count)) for start in range(0, count, batch_size)]


def map_batches(
    function: Callable[[slice], _Result],
    count: int,
    batch_size: int,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[_Result]:
    """Call `function` on each batch of `count` items, in a thread pool.

    Parameters
    ----------
    function : callable
        Takes the slice of one batch.
    count : int
        The number of items.
    batch_size : int
        The maximum number of items in a batch.
    threads : int, optional
        The number of threads; by default, every core.
    progress : callable, optional
        Called on the caller's thread after each batch, with the fraction of items done. If it raises, no
        further batch starts.

    Returns
    -------
    list
        The return values of `function`, in the order of the batches.

    Examples
    --------
    >>> map_batches(lambda batch: "abcde"[batch], 5, 2)
    ['ab', 'cd', 'e']
    """
    batches, results = split_batches(count, batch_size), []
    with closing(map_in_threads(function, batches, threads)) as completed:
        for batch, result in zip(batches, completed, strict=True):
            results.append(result)
            if progress:
                progress(batch.stop / count)
    return results


def resolve_threads(threads: int | None) -> int:
    """Validate `threads`. The default is every core that this process may run on."""
    if threads is not None:
        return validate_int("threads", threads, 1, 4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], threads: int | None
) -> Generator[_Result, None, None]:
    """Yield `function(item)` in order. Closing the generator cancels the items that have not started."""
    if len(items) < 2 or (workers := resolve_threads(threads)) == 1:
        yield from map(function, items)
        return
    pool, context = ThreadPoolExecutor(workers), copy_context()  # which holds the active `Interface`
    try:
        yield from pool.map(lambda item: context.copy().run(function, item), items)
    finally:
        pool.shutdown(cancel_futures=True)
