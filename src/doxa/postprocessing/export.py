"""Results in the formats of other tools: tidy tables, and graphs with the outcomes on their nodes."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.datasets import get_model, list_agent_attributes
from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.validation import require_choice
from doxa.io.files import PathLike, require_format, write_csv
from doxa.network import Network
from doxa.network.writing import GRAPH_EXTENSIONS, write_graph
from doxa.postprocessing.opinions import iterate_opinions, select_replica

_MAIN_VARIABLES = ("mean_belief", "opinion", "agent_belief", "share")
_INTERNAL_PREFIXES = ("state_", "source_", "tie_", "agent_number")
_INPUT_DIMENSIONS = (("agent",), ("time",))
_BYTES_PER_CELL = 60  # as text, with its copies


def to_table(result: xr.Dataset, variable: str | None = None) -> pd.DataFrame:
    """Convert a result to a tidy table, with a row for each element of one variable.

    Parameters
    ----------
    result : xarray.Dataset
        A result of any model, study or `polarisation`, or a selection from one.
    variable : str, optional
        Such as "path" or "belief". By default the agents' final opinions, or else the shares or measures.

    Returns
    -------
    pandas.DataFrame
        A column for each dimension of `variable`, then one for it, and one for each variable with the same
        dimensions, each node attribute and each input by agent or time.

    Examples
    --------
    >>> run = doxa.classic.degroot(doxa.Network.complete(2), [0, 1], steps=0)
    >>> to_table(run)[["replica", "agent", "opinion", "zealot"]]
       replica  agent  opinion  zealot
    0        0      0      0.0   False
    1        0      1      1.0   False
    """
    if not isinstance(result, xr.Dataset) or not result.data_vars:
        raise InputError(f"result must be a Dataset with variables, not this {type(result).__name__}.")
    names = [str(name) for name in result.data_vars]
    default = next((name for name in _MAIN_VARIABLES if name in names), names[0])
    variable = require_choice("variable", default if variable is None else variable, names)
    if "followed" in result[variable].dims:
        result = _align_followed(result)
    sizes = dict(result[variable].sizes)
    others = [
        name
        for name, values in result.variables.items()
        if set(values.dims) <= set(sizes)
        and (name in result.coords or set(values.dims) == set(sizes) or values.dims in _INPUT_DIMENSIONS)
        and not (name in result.data_vars and str(name).startswith(_INTERNAL_PREFIXES))
    ]
    columns = list(dict.fromkeys([*sizes, variable, *others]))
    require_memory(
        _BYTES_PER_CELL * len(columns) * math.prod(sizes.values()), "Select fewer replicas or times."
    )
    return pd.DataFrame({name: result[name].variable.set_dims(sizes).values.ravel() for name in columns})


def export(
    result: xr.Dataset | Network,
    path: PathLike,
    *,
    variable: str | None = None,
    replica: int | None = None,
    network: Any = None,
) -> None:
    """Write a result for another tool, in the format that the extension names.

    Parameters
    ----------
    result : xarray.Dataset or Network
        A network alone is written with its attributes, or in CSV as a list of edges.
    path : str or os.PathLike
        A ".csv" file gets `to_table`. A ".gexf" or ".graphml" file gets the final network, whose nodes have
        their attributes, outcomes, beliefs and positions.
    variable : str, optional
        For CSV, as for `to_table`.
    replica : int, optional
        By default a table has every replica, and a graph the first.
    network : Network, optional
        For a graph of a classic model or a campaign, whose result does not hold the edges.
    """
    is_graph = require_format(path, "an export").suffix.lower() in GRAPH_EXTENSIONS
    if variable is not None and (is_graph or isinstance(result, Network)):
        raise InputError("variable applies only to a result's CSV table. Leave it out.")
    if isinstance(result, Network):
        return (
            write_graph(result, result.attributes, path) if is_graph else write_csv(result.to_pandas(), path)
        )
    if not is_graph:
        if replica is not None and isinstance(result, xr.Dataset):
            result = result.sel(
                replica=[require_choice("replica", replica, result.indexes.get("replica", []))]
            )
        return write_csv(to_table(result, variable), path)
    result = select_replica(result, replica)
    [period] = iterate_opinions(result, network, over_time=False)
    if network is None and get_model(result) != "network":
        raise InputError("network is required for a graph: this model's result does not hold the edges.")
    write_graph(period.network, _tabulate_agents(result, period.network.attributes), path)


def _align_followed(result: xr.Dataset) -> xr.Dataset:
    """Rename the dimension "followed" to "agent", so that its rows get the agents' attributes."""
    by_agent = [name for name, values in result.data_vars.items() if values.dims == ("agent",)]
    if "agent" not in result.dims or "stage" in result.dims:  # a change can alter roles and attributes
        return result.drop_dims("agent", errors="ignore").rename(followed="agent")
    indices = result.indexes["agent"].get_indexer(result.indexes["followed"])
    agents = result[by_agent].isel(agent=indices[indices >= 0])
    result = result.drop_dims("agent").isel(followed=indices >= 0).rename(followed="agent")
    return result.assign(
        {name: agents[name].variable for name in [*by_agent, *list_agent_attributes(agents)]}
    )


def _tabulate_agents(run: xr.Dataset, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each agent of a `run` with one replica. A belief takes a column for each bin."""
    columns: dict[Any, np.ndarray] = {}
    for name, values in run.isel(replica=0).data_vars.items():
        if str(name).startswith(_INTERNAL_PREFIXES):
            continue
        if values.dims == ("agent",):
            columns[name] = values.values
        elif set(values.dims) in ({"agent", "theta"}, {"agent", "candidate"}):
            table = values.transpose("agent", ...).to_pandas()
            columns |= {
                f"{name}_{round(key, 10) if isinstance(key, float) else key}": table[key].to_numpy()
                for key in table
            }
    return pd.concat([pd.DataFrame(columns, attributes.index), attributes], axis=1)
