"""A study's explicit table of points."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import normalize_name, read_table, to_numbers

_BOOLEANS = {"true": True, "false": False}


def normalize_points(
    points: Any, resolve_path: Callable[[str], Path], parameters: list[str]
) -> dict[str, list[Any]]:
    """Convert a file name, a DataFrame, a list of rows or a mapping of columns to a list for each key.

    A file may spell the model's `parameters` as headings, such as "Learning Rate".
    """
    if isinstance(points, str | os.PathLike):
        table = read_table(resolve_path(os.fspath(points)), header=True)
        keys = {normalize_name(name): name for name in parameters}
        headings = [keys.get(normalize_name(heading), heading) for heading in table.columns]
        points = pd.concat([_parse_column(column) for _, column in table.items()], axis=1, keys=headings)
    if isinstance(points, pd.DataFrame):
        for key in points.columns[points.columns.duplicated()]:
            raise InputError(f"points has the column {key} twice. Give it once.")
        return {str(key): column.tolist() for key, column in points.items()}
    if isinstance(points, list | tuple) and points and all(isinstance(row, Mapping) for row in points):
        for number, row in enumerate(points, 1):
            for key in row.keys() ^ points[0].keys():
                raise InputError(
                    f"points has {key} in only one of the rows 1 and {number}. Give it in every row."
                )
        return {key: [row[key] for row in points] for key in points[0]}
    if isinstance(points, Mapping) and all(map(pd.api.types.is_list_like, points.values())):
        return {key: list(column) for key, column in points.items()}
    raise InputError("points must be a table's file, a DataFrame, a list of rows or a list for each key.")


def _parse_column(column: pd.Series) -> pd.Series:
    if column.str.lower().isin(_BOOLEANS).all():
        return column.str.lower().map(_BOOLEANS)
    is_numeric = to_numbers(column, "coerce").notna().any()
    if is_numeric and column.str.contains("%").any():
        raise InputError(f"points has a percent sign under {column.name}. Write plain numbers, such as 0.1.")
    values = to_numbers(column) if is_numeric else column
    for line in values.index[values.isna()]:
        raise InputError(f"points has no {column.name} in line {line}. Give a value in every row.")
    return values
