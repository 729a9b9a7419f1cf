"""Run a study: lock its store, dispatch the missing tasks, and write the results."""

import itertools
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from typing import Any

import xarray as xr

from doxa.core.parallel import resolve_threads
from doxa.core.progress import Progress, ProgressOption, accept_progress
from doxa.core.validation import require_choice
from doxa.experiments.formatting import format_recomputation_notes
from doxa.experiments.parsing import StudySource
from doxa.experiments.pools import Pool, open_thread_pool
from doxa.experiments.results import PointsFailed, StudyResult, write_results
from doxa.experiments.store import StudyStore, lock_store
from doxa.experiments.study import Study, Task
from doxa.experiments.worker import MAX_BATCH_SIZE, BatchResult
from doxa.io.files import PathLike

_TARGET_BATCH_SECONDS = 0.4
_SAVE_INTERVAL_SECONDS = 1.0
_WORKER_CRASHED = "Every worker that ran this point died. It may need more memory."


@accept_progress("Running the study")
def sweep(
    study: StudySource,
    out: PathLike,
    *,
    scheduler: Any = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> xr.Dataset:
    """Run a model over a grid or a random sample of its parameters.

    Finished runs are saved in `out` every second. Calling again with the same study continues it, and
    calling with more values, samples, repeats or replicas makes only the new runs.

    Parameters
    ----------
    study : str, os.PathLike or dict
        A TOML study file, or a dict with the same keys. A dict may give `Network` objects or graphs as its
        ``network``, and a DataFrame as its ``points``.
    out : str or os.PathLike
        The output directory, which receives results.csv, results.nc and results.png.
    scheduler : str, distributed.Client or Dask cluster, optional
        "local" starts a Dask cluster on this machine. An address, a cluster or a client uses an existing
        one. By default, the study runs in threads.
    threads : int, optional
        The number of threads, or of local Dask workers. By default, every core.
    device : {"cpu", "cuda"}, default "cpu"
        Where the models "simulate" and "campaign" run.
    progress : bool or callable, optional
        True shows a progress bar. A callable receives the fraction done.

    Returns
    -------
    xarray.Dataset
        Each measure over the study's axes, with ``NAME_low`` and ``NAME_high`` for its 95% interval.

    Raises
    ------
    InputError
        If the study is invalid, or if `out` is locked or holds a different study.
    PointsFailed
        If some points failed. It is raised after the others have finished and all files are written.

    Examples
    --------
    Among 11 allies who all know each other, lambda_p is a tenth of the number of partisans.

    >>> study = {"model": "stability", "fixed": {"network": "complete:11"}, "vary": {"partisans": [2, 5]}}
    >>> results = doxa.sweep(study, "out")
    >>> results["lambda_p"].round(6).to_series().to_dict()
    {2: 0.2, 5: 0.5}
    """
    result = run_study(study, out, scheduler=scheduler, threads=threads, device=device, progress=progress)
    if len(result.failures):
        raise PointsFailed(result)
    return result.results


@accept_progress("Running the study")
def run_study(
    study: StudySource,
    out: PathLike,
    *,
    scheduler: Any = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> StudyResult:
    """Run a study as `sweep` does, but return failed points instead of raising `PointsFailed`.

    Parameters
    ----------
    study, out, scheduler, threads, device, progress
        As for `sweep`.

    Returns
    -------
    StudyResult
        The results, the failed points and the run counts.
    """
    threads = resolve_threads(threads)
    if require_choice("device", device, ("cpu", "cuda")) != "cpu" and scheduler in (None, "local"):
        from doxa.kernels.belief.engine import require_device  # imports Numba

        require_device(device)
    with lock_store(out, study, device) as (store, parsed):
        damaged_count, outdated_count = store.discard_damaged_chunks(), 0
        if parsed.adapter.redefined_since_format_1 and store.count_finished_runs() < parsed.run_count:
            outdated_count = store.discard_format_1_chunks()
        reused = store.count_finished_runs()
        if reused < parsed.run_count:
            with _open_pool(parsed, device, threads, scheduler) as pool:
                store.save_study(parsed)  # only now, so that an unreachable scheduler changes nothing
                _Dispatcher(parsed, store, pool, device).run_tasks(progress)
        else:
            store.save_study(parsed)
        results, failures = write_results(parsed, store)
    notes = (
        *parsed.adapter.list_notes(parsed.entries),
        *format_recomputation_notes(outdated_count, damaged_count),
    )
    return StudyResult(
        results, failures, store.directory, parsed.point_count, parsed.run_count, reused, notes
    )


def _open_pool(study: Study, device: str, threads: int, scheduler: Any) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return open_thread_pool(study, device, threads)
    from doxa.experiments.cluster import open_cluster_pool  # imports Dask, which is optional

    return open_cluster_pool(study, device, threads, scheduler)


class _Dispatcher:
    """Submits the missing tasks, two batches a slot, so that memory does not grow with the study."""

    def __init__(self, study: Study, store: StudyStore, pool: Pool, device: str) -> None:
        self.study, self.store, self.pool = study, store, pool
        self.new_tasks = (t for point in study.iter_points() for t in store.find_missing_tasks(study, point))
        self.requeued_tasks: deque[Task] = deque()
        self.isolated_tasks: deque[Task] = deque()  # from a batch that crashed; each is retried alone
        self.running: dict[Future[BatchResult], list[Task]] = {}
        self.unsaved = BatchResult()
        self.finished_runs = store.count_finished_runs()
        self.min_batch_size = self.batch_size = MAX_BATCH_SIZE if device == "cuda" else 1

    def run_tasks(self, progress: Progress | None) -> None:
        """Run until every task has finished or failed. Received results are saved even after an error."""
        last_save_time = time.monotonic()
        try:
            while self._submit_batches():
                for future in wait(self.running, _SAVE_INTERVAL_SECONDS / 4, FIRST_COMPLETED).done:
                    self._collect_batch(future, self.running.pop(future))
                if time.monotonic() - last_save_time > _SAVE_INTERVAL_SECONDS:
                    self._save_results()
                    last_save_time = time.monotonic()
                if progress:
                    progress(self.finished_runs / self.study.run_count)
        finally:
            self._save_results()

    def _submit_batches(self) -> bool:
        """Fill the free slots, and return whether any batch is running."""
        while len(self.running) < 2 * self.pool.count_slots() and (batch := self._take_batch()):
            self.running[self.pool.submit_batch(batch)] = batch
        return bool(self.running)

    def _take_batch(self) -> list[Task]:
        if self.isolated_tasks:
            return [self.isolated_tasks.popleft()]
        batch = [self.requeued_tasks.popleft() for _ in range(min(self.batch_size, len(self.requeued_tasks)))]
        return batch + list(itertools.islice(self.new_tasks, self.batch_size - len(batch)))

    def _collect_batch(self, future: Future[BatchResult], batch: list[Task]) -> None:
        """Record a finished batch, and adapt the batch size to its throughput."""
        try:
            result = future.result()
        except self.pool.crash_errors:
            if len(batch) > 1:
                self.isolated_tasks += batch
                return
            result = BatchResult(failures=[(batch[0], _WORKER_CRASHED)])
        self.unsaved.chunks += result.chunks
        self.unsaved.failures += result.failures
        self.requeued_tasks.extendleft(reversed(result.remaining))
        self.finished_runs += sum(chunk.replicas for chunk in result.chunks)
        self.finished_runs += sum(len(task.replicas) for task, _ in result.failures)
        throughput = (len(result.chunks) + len(result.failures)) / max(result.seconds, 1e-6)
        target_size = min(int(throughput * _TARGET_BATCH_SECONDS), 2 * self.batch_size, MAX_BATCH_SIZE)
        self.batch_size = max(self.min_batch_size, target_size)

    def _save_results(self) -> None:
        unsaved, self.unsaved = self.unsaved, BatchResult()
        self.store.save_results(unsaved.chunks, unsaved.failures)
