"""The overhead of a study beyond its kernels, and its time against a plain loop over `doxa.simulate`.

`python -m benchmarks.bench_studies` runs the two full sizes, which take several minutes.
"""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, measure_command, measure_seconds, run_command
from doxa.core.parallel import resolve_threads
from doxa.experiments import sweep
from doxa.kernels.belief import cpu

EXAMPLES = Path(__file__).parent.parent / "examples"
REPLICAS = 4


def _build_study(points: int, steps: int, fresh: bool = False) -> dict:
    return {
        "model": "simulate",
        "seed": 1,
        "replicas": REPLICAS,
        "fresh": ["network", "partisans"] if fresh else [],
        "fixed": {"network": "barabasi-albert:100,3", "partisans": 10, "steps": steps},
        "vary": {"learning_rate": {"from": 0.01, "to": 0.5, "count": points}},
    }


def _run_sweep(study: dict | Path, **options: object) -> None:
    with tempfile.TemporaryDirectory() as directory:
        sweep(study, directory, **options)


def _measure_kernel_and_overhead(study: dict) -> tuple[float, float]:
    """Return the CPU time of a study on every core, inside the compiled kernel and outside it."""
    kernel, kernel_times = cpu._advance_tiles, []

    def timed_kernel(*arguments: object) -> None:
        start_time = time.thread_time()
        kernel(*arguments)
        kernel_times.append(time.thread_time() - start_time)

    start_time = time.process_time()
    with mock.patch.object(cpu, "_advance_tiles", timed_kernel):
        _run_sweep(study)
    return sum(kernel_times), time.process_time() - start_time - sum(kernel_times)


def _measure_overhead(points: int, fresh: bool) -> Row:
    kernel, _ = _measure_kernel_and_overhead(_build_study(20, 1000, fresh))
    steps = round(1000 * 0.02 / (kernel / 20))
    kernel, overhead = _measure_kernel_and_overhead(_build_study(points, steps, fresh))
    return Row(
        f"Study of {points:,} points{', each with a new network' * fresh} (processor time)",
        kernel + overhead,
        note=f"{kernel / points * 1e3:.1f} ms a point in the kernel and {overhead / points * 1e3:.2f} ms "
        f"outside it, all outputs included: {overhead / kernel:.1%} overhead",
    )


def _run_baseline(points: int, steps: int) -> None:
    """Compute the same table with `doxa.simulate` on a thread pool, without a figure or checkpoints."""
    network = doxa.Network.barabasi_albert(100, 3, seed=1)
    partisans = doxa.choose_partisans(network, 0.3, count=10, seed=1)

    def run_point(seed: int, rate: float) -> pd.DataFrame:
        society = doxa.Society(network, rate, partisans=partisans)
        return doxa.summarise(
            doxa.simulate(society, doxa.Coin(0.6), steps, replicas=REPLICAS, seed=seed, threads=1)
        )

    rates = np.linspace(0.01, 0.5, points).tolist()
    with ThreadPoolExecutor(resolve_threads(None)) as pool, tempfile.TemporaryDirectory() as directory:
        table = pd.concat(pool.map(run_point, range(points), rates), keys=rates)
        table.to_csv(Path(directory) / "results.csv")


def _measure_sweep_command(study: Path) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as directory:
            run_command("sweep", study, "--out", directory)

    return measure_seconds(run, repeats=1, warm_up=False)


def run_benchmarks() -> Iterator[Row]:
    _run_sweep(_build_study(2, 1))
    yield _measure_overhead(1500, fresh=False)
    yield Row(
        "Study of 3,000 points of 10 steps",
        measure_seconds(lambda: _run_sweep(_build_study(3000, 10)), 1, warm_up=False),
        "doxa.simulate and summarise on a thread pool",
        measure_seconds(lambda: _run_baseline(3000, 10), 1, warm_up=False),
    )
    stability = EXAMPLES / "stability.toml"
    yield Row(
        "`doxa sweep stability.toml --dry-run`", measure_command("sweep", stability, "--dry-run", repeats=1)
    )
    yield Row("`doxa sweep stability.toml`: 2,000 networks", _measure_sweep_command(stability))
    yield Row(
        "`doxa sweep partisan-fraction.toml`", _measure_sweep_command(EXAMPLES / "partisan-fraction.toml")
    )


if __name__ == "__main__":
    _run_sweep(_build_study(2, 1))
    print(_measure_overhead(10_000, fresh=False))
    print(
        Row(
            "Study of 100,000 points of 1 step",
            measure_seconds(lambda: _run_sweep(_build_study(100_000, 1)), 1, False),
        )
    )
