"""Uniform access to the agents' opinions in a result, together with the network that they were held on."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from doxa.core.datasets import CLASSIC_MODELS, get_model, normalize_result
from doxa.core.errors import InputError
from doxa.core.validation import require_choice
from doxa.media.history import iterate_periods
from doxa.media.parameters import read_schedule, society_of
from doxa.media.schedule_variables import read_logs
from doxa.network import Network, as_network
from doxa.network.coordinates import read_agent_attributes

_EXPECTED = "a result of doxa.simulate, of a classic model, or of doxa.campaign with per_agent=True"
_WITH_PATHS = (
    'a result with the paths of all agents: simulate with record="paths", or a classic model with every=1'
)


class Period(NamedTuple):
    """Opinions that were held on one network.

    Attributes
    ----------
    replicas, columns : slice
        Their indices along the result's replicas, and along its times or candidates.
    opinions : numpy.ndarray
        With shape (replica, column, agent). A final opinion has one column.
    is_fixed : numpy.ndarray
        Whether each agent is a partisan or a zealot.
    network : Network
        It has no edges if they are unknown.
    """

    replicas: slice
    columns: slice
    opinions: np.ndarray
    is_fixed: np.ndarray
    network: Network


def select_replica(run: xr.Dataset, replica: int | None) -> xr.Dataset:
    """Return `run` with only the `replica`, by default its first, as a dimension of length 1."""
    normalize_result(run, ["network", "campaign", *CLASSIC_MODELS], _EXPECTED)
    if "replica" not in run.dims:
        raise InputError(
            "run has lost its replica dimension. Select with a list, as in run.sel(replica=[3])."
        )
    return (
        run.isel(replica=[0])
        if replica is None
        else run.sel(replica=[require_choice("replica", replica, run.indexes["replica"])])
    )


def iterate_opinions(run: xr.Dataset, network: Any, over_time: bool) -> Iterator[Period]:
    """Yield the final opinions in `run`, or those at each recorded time, split wherever the network differs.

    `network` supplies the edges of a model whose result does not hold them, and may be None.
    """
    if (model := get_model(run)) == "network":
        if network is not None:
            raise InputError("network is only for other models. A result of simulate holds its own.")
        yield from _iterate_beliefs(run, over_time)
        return
    if model == "campaign" and over_time:
        raise InputError("A campaign keeps its agents' beliefs only on election day, not over time.")
    name, fixed = ("agent_belief", "partisan") if model == "campaign" else ("opinion", "zealot")
    name, expected = ("path", _WITH_PATHS) if over_time else (name, _EXPECTED)
    dimensions = {name: "replica time? agent candidate?", fixed: "agent"}
    data = normalize_result(run, ["campaign", *CLASSIC_MODELS], expected, **dimensions)
    opinions = data[name].transpose("replica", ..., "agent").values
    opinions = opinions.reshape(len(opinions), -1, opinions.shape[-1])
    yield Period(slice(None), slice(None), opinions, data[fixed].values, _align_network(run, network))


def _iterate_beliefs(run: xr.Dataset, over_time: bool) -> Iterator[Period]:
    dimensions = {"path": "replica time followed"} if over_time else {"mean_belief": "replica agent"}
    data = normalize_result(run, ["network"], _WITH_PATHS if over_time else _EXPECTED, **dimensions)
    is_rewired = "rewired" in run.dims
    for index, replica in enumerate(data["replica"].values.tolist()[: None if is_rewired else 1]):
        rows = slice(index, index + 1) if is_rewired else slice(None)
        if not over_time:
            society = society_of(run, replica=replica)
            yield Period(
                rows,
                slice(None),
                data["mean_belief"].values[rows, None],
                society.is_partisan,
                society.network,
            )
            continue
        log = read_logs(data, range(replica, replica + 1))[replica] if is_rewired else None
        start, times = 0, data["time"].values
        for stage, end in iterate_periods(read_schedule(run), int(run.attrs["steps"]), log):
            # What is recorded at the step of a change precedes that change.
            columns, society = slice(start, start := int(times.searchsorted(end, "right"))), stage.society
            if columns.start < columns.stop:
                if (agents := data.indexes["followed"].get_indexer(society.network.labels)).min() < 0:
                    raise InputError(f"This needs {_WITH_PATHS}. Leave out `agents`.")
                paths = data["path"].values[rows, columns].take(agents, axis=2)
                yield Period(rows, columns, paths, society.is_partisan, society.network)


def _align_network(run: xr.Dataset, network: Any) -> Network:
    """Return the edges of `network` among the agents of `run`, in its order and with its attributes."""
    labels = pd.Index(run["agent"].values, tupleize_cols=False)
    if network is None:
        aligned = Network(sparse.csr_array((len(labels), len(labels))), labels=labels)
    elif (network := as_network(network)).labels.equals(labels):
        aligned = copy.copy(network)
    else:
        indices = network.index_of(labels)
        direction = "listens" if network.directed else None
        aligned = Network(network.adjacency[indices][:, indices], labels=labels, direction=direction)
    aligned.attributes = read_agent_attributes(run, labels)
    return aligned
