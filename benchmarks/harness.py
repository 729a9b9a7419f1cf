"""Timing functions, and the table row that a benchmark yields."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# On a busy machine, CPU time is the more stable measure of single-threaded work.
clock = time.process_time if os.environ.get("DOXA_BENCH_CLOCK") == "cpu" else time.perf_counter


@dataclass
class Row:
    """The time of doxa on one task and, optionally, the name and time of a baseline on the same task."""

    label: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float | None = None
    note: str = ""


def format_duration(seconds: float) -> str:
    """Format a time to three significant digits, in seconds or milliseconds."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def measure_seconds(function: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """Return the minimum time of `repeats` calls. `warm_up` adds an untimed first call, which compiles."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start_time = clock()
        function()
        times.append(clock() - start_time)
    return min(times)


def run_command(*arguments: object, cwd: str | None = None) -> None:
    """Run the `doxa` command in a new process, and raise if it fails."""
    subprocess.run(
        [sys.executable, "-m", "doxa", *map(str, arguments)], cwd=cwd, check=True, capture_output=True
    )


def measure_command(*arguments: object, repeats: int = 3) -> float:
    """Return the time of `run_command`, with compiled code already cached."""
    return measure_seconds(lambda: run_command(*arguments), repeats)


def get_data_directory() -> Path | None:
    """Return the directory of public data in DOXA_DATA. Without it, rows that need the data are omitted."""
    return Path(os.environ["DOXA_DATA"]) if os.environ.get("DOXA_DATA") else None
