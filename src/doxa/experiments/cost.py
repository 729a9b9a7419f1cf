"""Estimate a study's time, memory and disk usage by timing a few of its runs."""

import itertools
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import psutil

from doxa.core.errors import InputError
from doxa.core.parallel import resolve_threads
from doxa.experiments.database import ResultChunk
from doxa.experiments.formatting import format_cost
from doxa.experiments.parsing import StudySource, read_study
from doxa.experiments.pools import limit_blas_threads
from doxa.experiments.store import DATABASE_FILE, open_store, require_no_outputs
from doxa.experiments.study import Study, Task
from doxa.experiments.worker import MAX_BATCH_SIZE, ExecutionContext, TaskCancelled, prepare_first_block
from doxa.io.files import PathLike, expand_path

_MIN_TRIALS, _MAX_TRIALS = 4, 32
_TOTAL_TIMEOUT_SECONDS, _TRIAL_TIMEOUT_SECONDS = 3.0, 0.4
_DEFAULT_MEASURE_COUNT = 8  # assumed if a trial times out
# The cost of one measure at one point, over both result files.
_MEASURE_SECONDS, _MEASURE_MEMORY, _MEASURE_DISK = 4e-5, 32, 100
# The cost of results.png, including the import of matplotlib.
_FIGURE_SECONDS, _FIGURE_MEMORY, _FIGURE_DISK = 1.5, 60e6, 2e5


class StudyCost(NamedTuple):
    """The result of `estimate_cost`.

    Attributes
    ----------
    points, runs : int
        The size of the study.
    runs_left : int
        The number of runs that are not finished yet.
    threads : int
        The number of threads that the estimate assumes.
    seconds : float
        The wall time of the remaining runs, on cores like this machine's.
    memory, disk : float
        The peak memory and the additional disk space, in bytes.
    disk_free : float
        The free space on the file system of the output directory, in bytes.
    """

    points: int
    runs: int
    runs_left: int
    threads: int
    seconds: float
    memory: float
    disk: float
    disk_free: float

    def __repr__(self) -> str:
        return format_cost(**self._asdict())


class _Trial(NamedTuple):
    seconds_per_run: float
    disk_per_run: float
    memory: float
    measure_count: int


def estimate_cost(
    study: StudySource, out: PathLike | None = None, *, threads: int | None = None, device: str = "cpu"
) -> StudyCost:
    """Validate a study and estimate its time, memory and disk usage, in a few seconds and without writing.

    Parameters
    ----------
    study : str, os.PathLike or dict
        A TOML study file, or a dict with the same keys.
    out : str or os.PathLike, optional
        The output directory. The study is validated against it, and its finished runs are not counted.
    threads : int, optional
        The number of threads that the study would use. By default, every core.
    device : {"cpu", "cuda"}, default "cpu"
        Where the runs are timed.

    Returns
    -------
    StudyCost
        A rough estimate, extrapolated from at most 32 points.

    Examples
    --------
    >>> study = {"model": "stability", "fixed": {"network": "complete:11"}, "vary": {"partisans": [2, 5]}}
    >>> cost = doxa.experiments.estimate_cost(study | {"repeats": 10})
    >>> cost.points, cost.runs
    (2, 20)
    """
    threads, directory = resolve_threads(threads), expand_path(out or ".").absolute()
    if out is not None and (directory / DATABASE_FILE).exists():
        with open_store(out) as store:
            parsed, finished_runs = store.read_continuation(study, device), store.count_finished_runs()
    else:
        parsed, finished_runs = read_study(study, device=device), 0
        if out is not None:
            require_no_outputs(directory)
    with limit_blas_threads():
        run_seconds, run_disk, memory, measure_counts = zip(*_run_trials(parsed, device), strict=True)
    runs_left, cell_count = parsed.run_count - finished_runs, parsed.point_count * max(measure_counts)
    slot_count = 1 if device == "cuda" else min(threads, parsed.run_count)
    input_bytes = 0 if finished_runs else sum(map(len, parsed.files.contents.values()))
    base_memory = psutil.Process().memory_info().rss + _FIGURE_MEMORY
    return StudyCost(
        parsed.point_count, parsed.run_count, runs_left, threads,
        seconds=runs_left * fmean(run_seconds) / slot_count + cell_count * _MEASURE_SECONDS + _FIGURE_SECONDS,
        memory=base_memory + slot_count * max(memory) + cell_count * _MEASURE_MEMORY,
        disk=runs_left * fmean(run_disk) + input_bytes + cell_count * _MEASURE_DISK + _FIGURE_DISK,
        disk_free=shutil.disk_usage(next(filter(Path.exists, (directory, *directory.parents)))).free,
    )  # fmt: skip


def _run_trials(study: Study, device: str) -> list[_Trial]:
    """Time the points of a randomly shifted Richtmyer sequence, any prefix of which covers each axis evenly.

    A Halton sequence from `scipy.stats.qmc` would do too, but its import adds a third to a short dry run.
    """
    rng = random.Random(study.seed)
    primes = (number for number in itertools.count(2) if all(number % factor for factor in range(2, number)))
    sequences = {key: itertools.count(rng.random(), next(primes) ** 0.5) for key in study.axes}
    trials: list[_Trial] = []
    last_error, deadline = None, 0.0
    for index in range(_MAX_TRIALS):
        if len(trials) >= min(_MIN_TRIALS, study.point_count) and time.monotonic() > deadline:
            break
        point = {
            key: values[int(next(sequences[key]) % 1 * len(values))] for key, values in study.axes.items()
        }
        task = Task(point, index % study.repeats, range(study.replicas))
        try:
            _time_first_block(study, task, device, timeout=0)  # a warm-up, which compiles
            deadline = deadline or time.monotonic() + _TOTAL_TIMEOUT_SECONDS
            trials.append(_time_first_block(study, task, device, _TRIAL_TIMEOUT_SECONDS))
        except InputError as error:
            last_error = study.locate_error(error, point)
    if last_error and not trials:
        raise last_error
    return trials


def _time_first_block(study: Study, task: Task, device: str, timeout: float) -> _Trial:
    """Time the first block of `task`. After `timeout` seconds, cancel it and extrapolate from its progress.

    A GPU runs many small blocks in the time of one, so it is timed on as many as would share a launch.
    """
    fraction_done, prepare_time = 1.0, time.monotonic()

    def check_timeout(fraction: float) -> None:
        nonlocal fraction_done
        if 0 < fraction < 1 and time.monotonic() - launch_time > timeout:
            fraction_done = fraction
            raise TaskCancelled

    block = prepare_first_block(study, task, ExecutionContext(device, progress=check_timeout))
    replicas, launch_time, block_count = len(block.task.replicas), time.monotonic(), 1
    if device == "cuda" and study.adapter.shares_launches:
        block_count = min(block.max_replicas // replicas, MAX_BATCH_SIZE, study.point_count * study.repeats)
    measure_count, row_bytes = _DEFAULT_MEASURE_COUNT, 8 * _DEFAULT_MEASURE_COUNT * replicas + 400
    with suppress(TaskCancelled):
        measures, *_ = study.measure_calls([block.call] * block_count)
        chunk, measure_count = ResultChunk.encode_measures(block.task, measures), len(measures)
        row_bytes = len(chunk.numbers) + len(chunk.layout) + 2 * len(chunk.point) + 72  # `point` is indexed
    seconds = launch_time - prepare_time + (time.monotonic() - launch_time) / fraction_done / block_count
    memory = 8 * block.replica_cost.cells * replicas * block_count
    return _Trial(seconds / replicas, 1.15 * row_bytes / replicas, memory, measure_count)
