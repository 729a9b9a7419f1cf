"""Run benchmarks and print their tables. Each `bench_NAME.py` has a `run_benchmarks()` that yields `Row`s."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, format_duration

BENCHMARK_DIRECTORY = Path(__file__).parent
NAMES = sorted(path.stem.removeprefix("bench_") for path in BENCHMARK_DIRECTORY.glob("bench_*.py"))
HEADER = "| Work | doxa | Compared with | Its time | Ratio | Note |\n|---|---|---|---|---|---|"


def format_row(row: Row) -> str:
    baseline_time = speedup = ""
    if row.baseline_seconds is not None:
        baseline_time, ratio = format_duration(row.baseline_seconds), row.baseline_seconds / row.seconds
        speedup = f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
    cells = row.label, format_duration(row.seconds), row.baseline, baseline_time, speedup, row.note
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; by default all but gpu"
    )
    for name in parser.parse_args().names or [name for name in NAMES if name != "gpu"]:
        print(f"\n## {name}\n\n{HEADER}", flush=True)
        for row in import_module(f"benchmarks.bench_{name}").run_benchmarks():
            print(format_row(row), flush=True)


main()
