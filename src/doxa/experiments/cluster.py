"""A `Pool` on a Dask cluster. Workers receive the study and its files over the network, and write nothing."""

import logging
import pickle
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

from doxa import __version__
from doxa.core.errors import InputError, build_choice_error
from doxa.experiments.database import RESUME_ADVICE
from doxa.experiments.pools import Pool, limit_blas_threads
from doxa.experiments.study import Study, Task
from doxa.experiments.worker import BatchResult, ExecutionContext, run_batch

_MISSING_EXTRA = 'A scheduler needs the cluster extra. In doxa\'s directory, run: pip install ".[cluster]"'
_SCHEDULER_LOST = f"The connection to the Dask scheduler was lost. {RESUME_ADVICE}"
_CONNECT_TIMEOUT_SECONDS = 10

try:
    import distributed
except ImportError:
    raise InputError(_MISSING_EXTRA) from None


class _StudyPlugin(distributed.WorkerPlugin):
    """Holds the study on each worker. The scheduler also sends it to workers that join or restart later."""

    def __init__(self, study: Study) -> None:
        self.study = study

    def setup(self, worker: Any) -> None:
        self._blas_limits = limit_blas_threads()

    def teardown(self, worker: Any) -> None:
        self._blas_limits.restore_original_limits()


def _run_on_worker(plugin_name: str, tasks: list[Task], device: str) -> BatchResult:
    plugin: Any = distributed.get_worker().plugins[plugin_name]
    return run_batch(plugin.study, tasks, ExecutionContext(device))


def _build_task_function() -> Callable[[bytes], BatchResult]:
    """Return the function that Dask runs for each batch, which first checks the worker's version.

    A nested function is pickled by value, so the check does not depend on the worker's own code. The call
    is passed as bytes, which are unpickled only after the check and which Dask does not search for keys.
    """
    expected_version = __version__

    def sweep_batch(pickled_call: bytes) -> BatchResult:
        import doxa

        if doxa.__version__ != expected_version:
            raise ImportError(f"a worker has doxa {doxa.__version__}, not {expected_version}")
        return pickle.loads(pickled_call)()

    return sweep_batch


@contextmanager
def open_cluster_pool(study: Study, device: str, threads: int, scheduler: Any) -> Iterator[Pool]:
    """Connect to `scheduler`: "local" for `threads` new processes, an address, a cluster or a client."""
    with ExitStack() as stack:
        if scheduler == "local":
            worker_count = 1 if device == "cuda" else threads
            scheduler = stack.enter_context(start_local_cluster(worker_count, _generate_tls_keys()))
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            # A client that loses its scheduler would log many tracebacks before the one error below.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
            client = stack.enter_context(_connect_client(scheduler))
        plugin_name = f"doxa-study-{secrets.token_hex(8)}"
        try:
            client.register_plugin(_StudyPlugin(study), name=plugin_name)
        except (ImportError, AttributeError) as error:
            raise _build_version_error(error) from error
        executor, run_task = client.get_executor(pure=False), _build_task_function()
        stack.callback(_release_workers, client, executor, plugin_name)

        def submit_batch(tasks: list[Task]) -> Future[BatchResult]:
            return executor.submit(
                run_task, pickle.dumps(partial(_run_on_worker, plugin_name, tasks, device))
            )

        @lru_cache(maxsize=1)  # queries the scheduler at most once a second
        def count_slots(elapsed_seconds: int) -> int:
            count = _count_worker_threads(client)
            if not count and not elapsed_seconds % 30:
                print("Waiting for the cluster's first worker.", file=sys.stderr)
            return max(count, 1)

        start_time, crash_errors = time.monotonic(), (distributed.KilledWorker,)
        try:
            yield Pool(submit_batch, lambda: count_slots(int(time.monotonic() - start_time)), crash_errors)
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise ConnectionError(_SCHEDULER_LOST) from error
        except ImportError as error:
            raise _build_version_error(error) from error


def start_local_cluster(worker_count: int, security: Any) -> Any:
    """Start `worker_count` single-threaded worker processes that listen only on the loopback interface."""
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        security=security,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


def _build_version_error(cause: Exception) -> InputError:
    hint = f"Install doxa {__version__} on each machine. {RESUME_ADVICE}"
    return InputError(f"The cluster cannot run the study ({cause}). {hint}")


def _generate_tls_keys() -> Any:
    """Return keys for one cluster. Without TLS, Dask would run code for any other user of this machine."""
    try:
        return distributed.Security.temporary()
    except ImportError:
        raise InputError(_MISSING_EXTRA) from None


def _connect_client(scheduler: Any) -> Any:
    if not hasattr(scheduler, "scheduler_address") and not (isinstance(scheduler, str) and ":" in scheduler):
        raise build_choice_error("scheduler", scheduler, ["local", "tcp://HOST:PORT"])
    try:
        return distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        message = f"Cannot reach a Dask scheduler at {scheduler} ({error}). Check that it is running."
        raise InputError(message) from error


def _count_worker_threads(client: Any) -> int:
    with suppress(OSError):
        if client.status == "running":
            return sum(client.nthreads().values())
    raise ConnectionError(_SCHEDULER_LOST)


def _release_workers(client: Any, executor: Any, plugin_name: str) -> None:
    """Cancel pending batches and remove the study from the workers, if the scheduler is still reachable."""
    with suppress(OSError):
        if client.status == "running":
            executor.shutdown(wait=False)
            client.unregister_worker_plugin(plugin_name)
