"""Each operation at three sizes, on network shapes that the code was not tuned for.

A row gives the time on the usual input. Its note gives the time on an input a tenth the size, and how much
longer one ten times the size takes, which exposes superlinear growth. With a baseline, it also
gives the ratio at each size. doxa and NumPy get one thread each, unless a row says otherwise. Growth
past 10x with a steady ratio comes from leaving the processor's cache. Plots are timed with their drawing.

`python -m benchmarks.bench_shapes AREA...` runs only some areas.
"""

import sys
from importlib import import_module

from threadpoolctl import threadpool_limits

from benchmarks.harness import format_duration

AREAS = ("networks", "engine", "stability", "classic", "races", "voters", "files", "plots")


def run_benchmarks(areas=AREAS):
    for area in areas:
        run_area = import_module(f"benchmarks.shapes.{area}").run_benchmarks
        with threadpool_limits(1):
            yield from run_area()


if __name__ == "__main__":
    for row in run_benchmarks(sys.argv[1:] or AREAS):
        print(f"{row.label}: {format_duration(row.seconds)}; {row.note}", flush=True)
