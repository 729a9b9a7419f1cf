"""Aggregate a study's stored chunks into a Dataset, a tidy table and a figure."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.measures import Measure, combine_repeats
from doxa.experiments.database import ResultChunk
from doxa.experiments.formatting import format_result
from doxa.experiments.store import DATASET_FILE, FAILURES_FILE, FIGURE_FILE, TABLE_FILE, StudyStore
from doxa.experiments.study import ESTIMATE_COLUMNS, SAMPLE, Study
from doxa.experiments.values import format_value
from doxa.io.files import format_csv, write_atomically, write_csv
from doxa.io.netcdf import build_metadata, save

_POINTS_PER_WRITE = 2000

Estimates = dict[str, np.ndarray]
"""For each measure, an array of shape (ESTIMATE_COLUMNS, point). It is NaN where a point lacks it."""
Coordinates = dict[str, tuple[str, np.ndarray]]
"""For each varied or sampled key, its dimension and its values."""


@dataclass(frozen=True, repr=False, eq=False)
class StudyResult:
    """The result of `run_study`.

    Attributes
    ----------
    results : xarray.Dataset
        What `sweep` returns. The measures of a failed point are NaN.
    failures : pandas.DataFrame
        A row for each failed point, with its coordinates and its ``error``.
    output_directory : pathlib.Path
        The directory that holds the study.
    points, runs : int
        The size of the study.
    reused : int
        The number of runs that an earlier call had finished.
    notes : tuple of str
        Caveats on the model, and which stored runs were recomputed.
    """

    results: xr.Dataset
    failures: pd.DataFrame
    output_directory: Path
    points: int
    runs: int
    reused: int
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return format_result(**vars(self))


class PointsFailed(RuntimeError):
    """Raised by `sweep` if some points failed. The others have finished and are saved.

    Parameters
    ----------
    outcome : StudyResult
        The results and the failed points. It is kept as the attribute `outcome`.
    """

    def __init__(self, outcome: StudyResult) -> None:
        super().__init__(outcome)
        self.outcome = outcome


def write_results(study: Study, store: StudyStore) -> tuple[xr.Dataset, pd.DataFrame]:
    """Write the result files, and return the Dataset and the table of failed points."""
    from doxa.plot.studies import study_overview  # imports matplotlib
    from doxa.plot.style import save_figure

    estimates, failed = _compute_estimates(study, store)
    coordinates, directory = _build_coordinates(study), store.directory
    results = _build_dataset(study, coordinates, estimates, failed)
    failures = _build_failure_table(study, store, coordinates, np.flatnonzero(failed))
    if len(failures):
        write_csv(failures, directory / FAILURES_FILE)
    else:
        (directory / FAILURES_FILE).unlink(missing_ok=True)
    save(results, directory / DATASET_FILE)
    save_figure(study_overview(results, heat_map=study.heat_map), directory / FIGURE_FILE)
    with (
        write_atomically(directory / TABLE_FILE) as path,
        path.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, rows in enumerate(_iter_tidy_tables(study, coordinates, estimates)):
            file.write(format_csv(rows).partition("\n")[2] if index else format_csv(rows))
    return results, failures


def _compute_estimates(study: Study, store: StudyStore) -> tuple[Estimates, np.ndarray]:
    """Return the estimates, and a mask of the points that have missing runs."""
    estimates: Estimates = {}
    failed = np.zeros(study.point_count, bool)
    for index, point in enumerate(study.iter_points()):
        chunks = store.load_chunks(point)
        if sum(chunk.replicas for chunk in chunks) < study.repeats * study.replicas:
            failed[index] = True
            continue
        for name, repeats in _group_by_repeat(chunks).items():
            if name not in estimates:
                estimates[name] = np.full((len(ESTIMATE_COLUMNS), study.point_count), np.nan)
            estimates[name][:, index] = (*combine_repeats(repeats), len(repeats) * study.replicas)
            if len(repeats) == 1 and repeats[0].kind == "share" and not study.adapter.replicated:
                estimates[name][1:3, index] = np.nan  # a deterministic outcome has no sampling interval
    return estimates, failed


def _group_by_repeat(chunks: list[ResultChunk]) -> dict[str, list[Measure]]:
    """Concatenate the chunks of each repeat, and return each measure's list of repeats."""
    repeats: dict[str, list[Measure]] = {}
    for _, group in itertools.groupby(chunks, lambda chunk: chunk.repeat):
        blocks = [chunk.decode_measures() for chunk in group]
        for name, measure in blocks[0].items():
            values = np.concatenate([block[name].values for block in blocks])
            repeats.setdefault(name, []).append(measure._replace(values=values))
    return repeats


def _build_coordinates(study: Study) -> Coordinates:
    coordinates = {key: (key, _to_array(list(values))) for key, values in study.axes.items()}
    for key in study.sample:
        coordinates[key] = SAMPLE, _to_array([study.draw_sample_value(key, k) for k in range(study.samples)])
    return coordinates


def _to_array(values: list[Any]) -> np.ndarray:
    """Return a numeric or Boolean array if `values` allow one, and otherwise an array of their text."""
    types = set(map(type, values))
    if types <= {int, float} or types == {bool}:
        return np.array(values)
    return np.array(list(map(format_value, values)), object)


def _build_dataset(
    study: Study, coordinates: Coordinates, estimates: Estimates, failed: np.ndarray
) -> xr.Dataset:
    variables, measure_names = {"failed": failed}, []
    for measure, (value, low, high, _) in estimates.items():
        name = measure.replace("/", "_").strip()  # netCDF reads a slash as a path
        while {name, f"{name}_low", f"{name}_high"} & {*variables, *coordinates}:
            name = f"measured_{name}"
        variables |= {name: value, f"{name}_low": low, f"{name}_high": high}
        measure_names.append(name)
    attributes = build_metadata(
        study.model, seed=study.seed, replicas=study.replicas, repeats=study.repeats,
        study=json.dumps(study.to_table()), measures=json.dumps(measure_names),
    )  # fmt: skip
    data = {name: (tuple(study.axes), values.reshape(study.shape)) for name, values in variables.items()}
    return xr.Dataset(data, coordinates, attributes)


def _select_coordinates(study: Study, coordinates: Coordinates, flat_indices: np.ndarray) -> dict[str, Any]:
    """Return a column for each coordinate of the points at `flat_indices`."""
    indices = dict(zip(study.axes, np.unravel_index(flat_indices, study.shape or 1), strict=False))
    return {key: values[indices[axis]] for key, (axis, values) in coordinates.items()}


def _iter_tidy_tables(study: Study, coordinates: Coordinates, estimates: Estimates) -> Iterator[pd.DataFrame]:
    """Yield results.csv in consecutive slices, with a row for each measure of each point."""
    names = np.array(list(estimates), object)
    for start in range(0, study.point_count, _POINTS_PER_WRITE):
        slices = [columns[:, start : start + _POINTS_PER_WRITE] for columns in estimates.values()]
        cells = np.stack(slices, axis=-1) if slices else np.zeros((len(ESTIMATE_COLUMNS), 0, 0))
        point_index, measure_index = np.nonzero(cells[-1] > 0)
        columns = _select_coordinates(study, coordinates, start + point_index)
        columns["measure"] = names[measure_index]
        columns.update(zip(ESTIMATE_COLUMNS, cells[:, point_index, measure_index], strict=True))
        yield pd.DataFrame(columns).astype({"runs": int})


def _build_failure_table(
    study: Study, store: StudyStore, coordinates: Coordinates, indices: np.ndarray
) -> pd.DataFrame:
    errors = pd.DataFrame(map(store.load_failure, map(study.get_point, indices)), columns=["repeat", "error"])
    table = pd.DataFrame(_select_coordinates(study, coordinates, indices), errors.index)
    return table.join(errors if study.repeats > 1 else errors["error"])
