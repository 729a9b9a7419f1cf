"""Recompute one run of a stored study."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import validate_int
from doxa.experiments.pools import limit_blas_threads
from doxa.experiments.store import open_store
from doxa.experiments.study import RESULT_COLUMNS, SAMPLE, Point, Study, Task
from doxa.experiments.values import format_value, round_axis_value
from doxa.experiments.worker import ExecutionContext, prepare_first_block
from doxa.io.files import PathLike


def replay(
    out: PathLike,
    at: Mapping[str, Any] | pd.Series | None = None,
    *,
    replica: int = 0,
    repeat: int | None = None,
    **options: Any,
) -> Any:
    """Recompute one run of a study, bit for bit, and return the model's full result.

    Parameters
    ----------
    out : str or os.PathLike
        The output directory of the study.
    at : mapping or pandas.Series, optional
        The value of each varied key, and the ``sample`` index if the study has one. A row of results.csv
        or failures.csv is accepted. A study with a single point needs none.
    replica : int, default 0
        The index of the replica.
    repeat : int, optional
        The index of the repeat. By default ``at["repeat"]``, which failures.csv has, or else 0.
    **options
        Further arguments for the model's function, such as ``record="paths"`` or ``replicas=100``.

    Returns
    -------
    object
        What the model's function returns, such as an `xarray.Dataset` for "simulate".

    Raises
    ------
    InputError
        If `out` holds no study, or the run is not part of it.

    Examples
    --------
    >>> study = {"model": "stability", "fixed": {"network": "complete:100"}, "vary": {"partisans": [69, 70]}}
    >>> results = doxa.sweep(study, "out")
    >>> doxa.replay("out", {"partisans": 70}).regime
    'false_consensus'
    """
    with open_store(out) as store:
        study = store.load_study()
    if study is None:
        raise InputError(f"The study in {out} has not started.")
    if not isinstance(at, Mapping | pd.Series | None):
        raise InputError(f"at must be a mapping of varied keys or a row of results.csv, not {at!r:.80}.")
    row = {} if at is None else dict(at.items())
    replica = validate_int("replica", replica, 0, study.replicas - 1)
    repeat = validate_int("repeat", row.get("repeat", 0) if repeat is None else repeat, 0, study.repeats - 1)
    task = Task(_match_point(study, row), repeat, range(replica, replica + 1))
    with limit_blas_threads():
        return prepare_first_block(study, task, ExecutionContext(threads=None)).call(**options)


def _match_point(study: Study, row: dict[Any, Any]) -> Point:
    for key in row.keys() - {*study.axes, *study.sample, *RESULT_COLUMNS}:
        raise build_choice_error("coordinate", key, study.axes)
    for key in study.axes.keys() - row.keys():
        raise InputError(f"at has no value for {key}. This study's axes are {', '.join(study.axes)}.")
    point = {key: _match_value(key, values, round_axis_value(row[key])) for key, values in study.vary.items()}
    if study.sample:
        point[SAMPLE] = validate_int(SAMPLE, row[SAMPLE], 0, study.samples - 1)
    return point


def _match_value(key: str, values: list[Any], requested: Any) -> Any:
    """Find `requested` in `values`. A CSV file may stringify it, prefix an apostrophe or drop digits."""
    values_by_text = {format_value(value): value for value in values}
    for text in format_value(requested), format_value(requested).removeprefix("'"):
        if text in values_by_text:
            return values_by_text[text]
    if isinstance(requested, float):
        floats = (value for value in values if isinstance(value, float))
        nearest = min(floats, key=lambda value: abs(value - requested), default=math.inf)
        if math.isclose(nearest, requested, rel_tol=1e-9):
            return nearest
    raise build_choice_error(f"value of {key}:", requested, values_by_text)
