"""Each command from start to exit, on a small input, a typical one and one ten times larger."""

import itertools
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, format_duration, measure_seconds, run_command
from benchmarks.shapes.inputs import ELECTION_DAY, build_poll_table, build_race

_STUDY = """
model = "simulate"
seed = 1
fixed = {{ network = "barabasi-albert:100,3", partisans = 10 }}
vary = {{ learning_rate = {{ from = 0.01, to = 0.5, count = {} }} }}
"""
_DIRECTORY_NAMES = itertools.count()


def build_network_files(agents):
    return {"ties.csv": doxa.Network.barabasi_albert(agents, 3, seed=1).to_pandas()}


def build_poll_files(count):
    return {"polls.csv": build_poll_table(count, 2)}


def build_race_files(count):
    rng = np.random.default_rng(1)
    days = pd.date_range("2001", periods=10, freq="2YS-NOV")[np.arange(count) % 10]
    result = rng.uniform(40, 60, count)
    race = np.arange(count).repeat(5)
    polled = (result[race] + rng.normal(0, 3, race.size)).round(1)
    dates = days[race] - pd.to_timedelta(rng.integers(1, 21, race.size), "D")
    return {
        "polls.csv": pd.DataFrame(
            {"race": race, "date": dates, "sample_size": 800, "A": polled, "B": 100 - polled}
        ),
        "races.csv": pd.DataFrame(
            {"race": range(count), "election_day": days, "A": result, "B": 100 - result}
        ),
    }


def format_candidates(count):
    return " ".join(f"C{k}={share}" for k, share in enumerate(build_race(count).prior))


# For each command: its template, the unit of its size, its default size, and a builder of its input files.
COMMANDS = [
    ("inspect ties.csv", "agents", 10_000, build_network_files),
    ("simulate ties.csv --partisans 10%", "agents", 200, build_network_files),
    ("simulate ties.csv --partisans 10% --out run.nc --plot run.png", "agents", 200, build_network_files),
    ("stability ties.csv --partisans 10%", "agents", 10_000, build_network_files),
    ("race {candidates} --favours C0 --frequency 4", "candidates", 20, None),
    ("electorate --voters {size}", "voters", 100_000, None),
    ("campaign ties.csv --favours Yes --frequency 4 --wary-share 0.2", "agents", 100, build_network_files),
    (f"forecast polls.csv --election-day {ELECTION_DAY}", "polls", 300, build_poll_files),
    ("backtest polls.csv races.csv --out scores.csv", "races on ten days", 200, build_race_files),
    ("sweep study.toml --out {directory}", "points", 100, lambda size: {"study.toml": _STUDY.format(size)}),
]


def measure_template(template, size=0, build_files=None, warm_up=False):
    """Time a command in a temporary directory that holds its input files."""
    with tempfile.TemporaryDirectory() as directory:
        for name, content in (build_files(size) if build_files else {}).items():
            Path(directory, name).write_text(
                content if isinstance(content, str) else content.to_csv(index=False)
            )

        shares = format_candidates(size) if "{candidates}" in template else ""

        def run():
            command = template.format(size=size, candidates=shares, directory=next(_DIRECTORY_NAMES))
            run_command(*shlex.split(command), cwd=directory)

        return measure_seconds(run, 1, warm_up)


def run_benchmarks():
    import_libraries = partial(
        subprocess.run, [sys.executable, "-c", "import numba, scipy.sparse, xarray"], check=True
    )
    yield Row("Python, importing only Numba, SciPy and xarray", measure_seconds(import_libraries))
    for template in "--help", "demo":
        yield Row(f"`doxa {template}`", measure_template(template, warm_up=True))
    for template, unit, size, build_files in COMMANDS:
        small = measure_template(template, size // 10, build_files, warm_up=True)
        seconds, large = (measure_template(template, n, build_files) for n in (size, 10 * size))
        label = template.format(size="N", candidates="NAME=SHARE...", directory="DIR")
        note = f"a tenth: {format_duration(small)}; ten times: {format_duration(large)}"
        yield Row(f"`doxa {label}`: {size:,} {unit}", seconds, note=note)
