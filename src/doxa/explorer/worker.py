"""Runs a page's tasks off the server's thread. A long task reports progress and yields to a newer one."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from doxa.core.progress import Progress

_GRACE_SECONDS = 0.3  # a quicker task shows no progress and is not cancelled, so plots follow a moving slider
_POLL_SECONDS = 0.2

SHUTDOWN = threading.Event()
"""Set when the server stops, so that no task delays the exit."""

Task = Callable[[Progress], Iterator[Any]]
"""A generator of results. One whose `is_complete` is False is followed by a fuller one."""


class _CancelledError(Exception):
    pass


class _Job:
    def __init__(self) -> None:
        self.has_result, self.superseded, self.finished = (threading.Event() for _ in range(3))
        self.fraction_done: float | None = None


class Worker:
    """Runs the latest task. The callbacks come from other threads; `on_progress` gets a fraction or None."""

    def __init__(
        self,
        on_result: Callable[[Any], None],
        on_progress: Callable[[float | None], None],
        on_failure: Callable[[str], None],
    ) -> None:
        self._on_result, self._on_progress, self._on_failure = on_result, on_progress, on_failure
        self._lock = threading.Lock()
        self._latest = self._running = _Job()
        self._running.has_result.set()

    def submit_task(self, task: Task) -> None:
        self._latest.superseded.set()
        self._latest = _Job()
        threading.Thread(target=self._run_job, args=(self._latest, task), daemon=True).start()

    def cancel_tasks(self) -> None:
        self._latest = self._running = _Job()

    def _run_job(self, job: _Job, task: Task) -> None:
        self._running.has_result.wait(_GRACE_SECONDS)
        with self._lock:
            if job is not self._latest:
                return
            self._running = job
        threading.Thread(target=self._poll_progress, args=[job], daemon=True).start()
        try:
            self._deliver_results(job, task)
        except _CancelledError:
            pass
        except Exception as error:
            if SHUTDOWN.is_set():
                return
            logging.getLogger(__name__).exception("A calculation of the explorer failed")
            self._finish_job(job, self._on_failure, f"doxa failed ({error!r}). The terminal has the details.")
        finally:
            job.has_result.set()
            job.finished.set()

    def _deliver_results(self, job: _Job, task: Task) -> None:
        def record_progress(fraction_done: float) -> None:
            if job is not self._running or SHUTDOWN.is_set():
                raise _CancelledError
            job.fraction_done = fraction_done

        for result in task(record_progress):
            if getattr(result, "is_complete", True):
                return self._finish_job(job, self._on_result, result)
            self._notify_listener(job, self._on_result, result)
            job.has_result.set()
            # The remainder waits until the slider has stopped and the browser has drawn this part.
            job.fraction_done = None
            if job.superseded.wait(_POLL_SECONDS):
                return

    def _poll_progress(self, job: _Job) -> None:
        time.sleep(_GRACE_SECONDS)
        while job is self._running and not job.finished.wait(_POLL_SECONDS):
            self._notify_listener(job, self._on_progress, job.fraction_done)

    def _notify_listener(self, job: _Job, callback: Callable[[Any], None], value: Any) -> None:
        with self._lock:
            if job is self._running and not job.finished.is_set():
                callback(value)

    def _finish_job(self, job: _Job, callback: Callable[[Any], None], value: Any) -> None:
        with self._lock:
            job.finished.set()
            if job is self._running:
                callback(value)
