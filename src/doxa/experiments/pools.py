"""The interface to the workers that run batches, and its implementation with threads."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from doxa.experiments.study import Study, Task
from doxa.experiments.worker import BatchResult, ExecutionContext, TaskCancelled, run_batch


class Pool(NamedTuple):
    """Workers that run the batches of one study."""

    submit_batch: Callable[[list[Task]], Future[BatchResult]]
    count_slots: Callable[[], int]  # the number of batches that can currently run in parallel
    crash_errors: tuple[type[Exception], ...] = ()  # what a future raises if its workers died


@contextmanager
def open_thread_pool(study: Study, device: str, threads: int) -> Iterator[Pool]:
    """Run one batch in each thread. With fewer tasks than `threads`, or on a GPU, a batch gets several."""
    slot_count = 1 if device == "cuda" else min(threads, study.point_count * study.repeats)
    cancelled = threading.Event()

    def check_cancelled(_: float) -> None:
        if cancelled.is_set():
            raise TaskCancelled

    context = ExecutionContext(device, threads // slot_count, check_cancelled)
    with limit_blas_threads(), ThreadPoolExecutor(slot_count) as executor:
        try:
            yield Pool(lambda tasks: executor.submit(run_batch, study, tasks, context), lambda: slot_count)
        finally:
            cancelled.set()
            executor.shutdown(cancel_futures=True)


def limit_blas_threads() -> threadpool_limits:
    """Limit BLAS to one thread: tasks already fill the cores, and its sums depend on its thread count."""
    import scipy.linalg  # noqa: F401  (only a library that is loaded can be limited)

    return threadpool_limits(1, "blas")
