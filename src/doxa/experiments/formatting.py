"""A study's result and its estimated cost as text."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.formatting import format_count, wrap_paragraph
from doxa.experiments.store import DATABASE_FILE, DATASET_FILE, FAILURES_FILE, FIGURE_FILE, TABLE_FILE
from doxa.experiments.values import format_coordinates

_MAX_FAILURES, _MAX_MEASURES = 5, 10


def format_result(
    results: xr.Dataset,
    failures: pd.DataFrame,
    output_directory: Path,
    points: int,
    runs: int,
    reused: int,
    notes: Sequence[str],
) -> str:
    """Summarise the fields of a `StudyResult` in a few lines."""
    reuse = f", {reused:,} of them finished earlier" if reused else ""
    lines = [
        f"A study of {results.attrs['model']}: {format_count(points, 'point')} "
        f"and {format_count(runs, 'run')}{reuse}. "
        f"Seed: {results.attrs['seed']}.",
        *_format_measure_ranges(results),
        *map(wrap_paragraph, notes),
        f"Wrote {TABLE_FILE}, {DATASET_FILE} and {FIGURE_FILE} in {output_directory}.",
    ]
    if len(failures):
        lines.append(
            f"{format_count(len(failures), 'point')} failed, as {output_directory / FAILURES_FILE} lists:"
        )
    for row in failures.head(_MAX_FAILURES).to_dict("records"):
        error = row.pop("error")
        lines.append(f"  {format_coordinates(row)}: {error}")
    return "\n".join(lines + ["  ..."] * (len(failures) > _MAX_FAILURES))


def format_recomputation_notes(outdated_count: int, damaged_count: int) -> Iterator[str]:
    """Yield a sentence for each reason why stored chunks were discarded."""
    if outdated_count:
        yield f"Recomputed {format_count(outdated_count, 'block')} with the outdated measures of doxa 0.1."
    if damaged_count:
        yield f"Recomputed {format_count(damaged_count, 'block')} with a bad checksum in {DATABASE_FILE}."


def format_cost(
    points: int, runs: int, runs_left: int, threads: int, seconds: float, memory: float, disk: float,
    disk_free: float,
) -> str:  # fmt: skip
    """Summarise the fields of a `StudyCost` in a few lines."""
    remainder = f", of which {runs_left:,} are left" if runs_left < runs else ""
    shortage = f", but only {_format_bytes(disk_free)} is free" if disk > disk_free else ""
    return (
        f"The study is valid: {format_count(points, 'point')} and {format_count(runs, 'run')}{remainder}.\n"
        f"  time    about {_format_duration(seconds)} on {format_count(threads, 'thread')}\n"
        f"  memory  about {_format_bytes(memory)}\n"
        f"  disk    about {_format_bytes(disk)}{shortage}"
    )


def _format_measure_ranges(results: xr.Dataset) -> Iterator[str]:
    """Yield a line with the minimum and maximum of each of the first measures."""
    names = json.loads(results.attrs["measures"])
    width = max(map(len, names[:_MAX_MEASURES]), default=0)
    for name in names[:_MAX_MEASURES]:
        extremes = (f"{ufunc.reduce(results[name].values, axis=None):.4g}" for ufunc in (np.fmin, np.fmax))
        yield f"  {name:<{width}}  {' to '.join(dict.fromkeys(extremes))}"
    if len(names) > _MAX_MEASURES:
        yield f"  and {len(names) - _MAX_MEASURES} more"


def _format_duration(seconds: float) -> str:
    for unit, unit_seconds in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if seconds >= 2 * unit_seconds:
            return format_count(round(seconds / unit_seconds), unit)
    return format_count(round(seconds), "second")


def _format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.{int(size < 1e7)}f} MB"
