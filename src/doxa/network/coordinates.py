"""Agent labels and node attributes as the coordinates of an xarray Dataset."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.datasets import list_agent_attributes
from doxa.io.netcdf import from_json, to_json
from doxa.network.core import Network

_ORIGINAL_NAME = "original_name"


def to_coordinate_values(values: Any) -> np.ndarray:
    """Convert the pandas Index or Series `values` to an array of numbers, dates or else objects."""
    array = values.to_numpy()
    return array if array.dtype.kind in "biufM" else values.to_numpy(object, na_value="")


def build_agent_coordinates(network: Network, taken: Collection[str]) -> dict[str, Any]:
    """Return the labels and the node attributes as coordinates along the dimension "agent".

    Parameters
    ----------
    network : Network
        The source of the labels and attributes.
    taken : collection of str
        Names that the Dataset already uses. An attribute with such a name, or with one that is invalid in
        netCDF, is renamed and records its original name.

    Returns
    -------
    dict
        The `coords` argument of `xarray.Dataset`.
    """
    coordinates: dict[str, Any] = {"agent": ("agent", to_coordinate_values(network.labels))}
    for column, values in network.attributes.items():
        name = "".join(char if char.isprintable() and char != "/" else "_" for char in str(column))
        while (
            name in taken
            or name in coordinates
            or not name[:1].isalnum()
            or (name != column and name in network.attributes)
        ):
            name = f"attribute_{name}"
        metadata = {} if name == column else {_ORIGINAL_NAME: to_json(column)}
        coordinates[name] = ("agent", to_coordinate_values(values), metadata)
    return coordinates


def read_agent_attributes(run: xr.Dataset, labels: pd.Index) -> pd.DataFrame:
    """Return the node attributes in `run`, indexed by `labels`. This inverts `build_agent_coordinates`."""
    variables = {name: run.variables[name] for name in list_agent_attributes(run)}
    names = [
        from_json(variable.attrs[_ORIGINAL_NAME]) if _ORIGINAL_NAME in variable.attrs else name
        for name, variable in variables.items()
    ]
    return build_attributes(names, [variable.values for variable in variables.values()], labels)


def build_attributes(names: list[Any], columns: list[np.ndarray], labels: pd.Index) -> pd.DataFrame:
    """Return node attributes from arrays that `to_coordinate_values` made, in which "" is a missing value."""
    restore = np.frompyfunc(lambda value: np.nan if isinstance(value, str) and not value else value, 1, 1)
    columns = [restore(values) if values.dtype.kind in "OU" else values for values in columns]
    table = pd.DataFrame(dict(enumerate(columns)), labels)
    return table.set_axis(pd.Index(names, tupleize_cols=False), axis="columns")
