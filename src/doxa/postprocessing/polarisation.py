"""The polarisation of a finished run."""

from typing import Any

import numpy as np
import xarray as xr

from doxa.core.datasets import get_model
from doxa.core.validation import validate_bool
from doxa.media.grouping import group_agents
from doxa.network.polarisation import POLARISATION_MEASURES, compute_polarisation
from doxa.postprocessing.opinions import iterate_opinions


def polarisation(
    run: xr.Dataset, groups: Any = None, *, over_time: bool = False, network: Any = None
) -> xr.Dataset:
    """Measure how far apart the opinions of the agents who can change are.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate`, of a classic model, or of `campaign` with ``per_agent=True``.
    groups : str, mapping or array_like, optional
        An attribute's name, or a key for each agent. By default, the `groups` of `simulate`.
    over_time : bool
        Measure at each recorded time, instead of at the end. This needs the paths of all agents.
    network : Network, optional
        The network of a classic model or a campaign, whose result does not hold the edges.

    Returns
    -------
    xarray.Dataset
        By replica, and by time or a campaign's candidate: the standard deviation `spread`; Sarle's
        `bimodality`; the `group_gap` from the lowest to the highest mean of a group; and the weighted
        mean distances across an edge, `ally_disagreement` and `opponent_disagreement`. A measure that does
        not apply is left out.

    Examples
    --------
    >>> network = doxa.Network.two_camps(10)
    >>> run = doxa.classic.altafini(network, [0.5] * 5 + [-0.5] * 5)
    >>> polarisation(run, "camp", network=network).mean("replica").to_pandas().round(6).tolist()
    [0.5, 1.0, 1.0, 0.0, 1.0]
    """
    over_time, measures = validate_bool("over_time", over_time), dict[str, np.ndarray]()
    periods = iterate_opinions(run, network, over_time)
    dimensions = ["replica", *["time"] * over_time, *["candidate"] * (get_model(run) == "campaign")]
    for replicas, columns, opinions, is_fixed, period_network in periods:
        keys = _read_groups(run) if groups is None else groups
        group = None if keys is None else group_agents(period_network, keys, "groups")[0]
        shape = run.sizes["replica"], run.sizes[dimensions[-1]] if len(dimensions) > 1 else 1
        for name, values in compute_polarisation(opinions, ~is_fixed, period_network, group).items():
            if name not in measures:
                measures[name] = np.full(shape, np.nan)
            measures[name][replicas, columns] = values
    coordinates = {name: np.sort(run[name]) if name == "time" else run[name].values for name in dimensions}
    sizes = tuple(map(len, coordinates.values()))
    names = filter(measures.__contains__, POLARISATION_MEASURES)
    return xr.Dataset({name: (dimensions, measures[name].reshape(sizes)) for name in names}, coordinates)


def _read_groups(run: xr.Dataset) -> Any:
    """Return the `groups` that `simulate` was given, or None."""
    if "agent_group" not in run.data_vars:
        return None
    return run.attrs.get("groups_by") or run["agent_group"].values
