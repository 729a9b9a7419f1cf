"""A built-in source as the variables of a result, and the way back."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.media.group_outlets import Outlets
from doxa.media.outlets import BernoulliSource, Coin, Tosses
from doxa.media.perception import Perception
from doxa.media.schedule import Schedule
from doxa.media.sources import Source


def describe_source(source: Source, schedule: Schedule) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the variables and attributes of `source`. There are none for a custom one, which is code."""
    if type(source) not in (Coin, Tosses, Outlets):
        return {}, {}
    assert isinstance(source, BernoulliSource)
    variables: dict[str, Any] = {
        "source_start": ("source_change", source.starts),
        "source_chance": (("source_change", "outlet")[: source.probabilities.ndim], source.probabilities),
    }
    attributes: dict[str, Any] = {"source_length": source.length}
    if isinstance(source, Tosses):
        attributes["truth"] = source.truth
    elif isinstance(source, Outlets) and source.truth is not None:
        variables["source_truth"] = ("outlet", source.truth)
    if source.is_shared:
        return variables, attributes
    axis = "roster" if schedule.changes else "agent"
    grouping, channels, _, perception = source._map_observations(schedule)
    if source.private is not False:
        variables["source_channel"] = (axis, channels[grouping.codes])
        attributes["source_by"] = grouping.attribute
    if not source._is_read_plainly:
        variables["source_lens"] = (axis, perception.likelihood_index)
        variables["source_lenses"] = (("lens", "theta"), perception.likelihoods)
        attributes["source_default_lens"] = perception.default_index
    if perception.hostility is not None:
        variables["source_hostility"] = (axis, perception.hostility)
        attributes["source_default_hostility"] = perception.default_hostility
    return variables, attributes


def read_source(run: xr.Dataset, schedule: Schedule) -> BernoulliSource | None:
    """Return the source of a normalized result, or None for a custom one."""
    if "source_chance" not in run:
        return None
    probabilities = run["source_chance"].transpose("source_change", ...).values
    private: Any = False
    if run.attrs.get("source_by") in schedule.initial.society.network.attributes:
        private = run.attrs["source_by"]
    source: BernoulliSource
    if run.attrs["source"] == "Tosses":
        source = Tosses(probabilities, truth=run.attrs.get("truth"))
    elif run.attrs["source"] == "Outlets":
        names = pd.Index(run["outlet"].values, tupleize_cols=False)
        source = Outlets(dict.fromkeys(names, 0.5), private or names[run["source_channel"].values].to_numpy())
        source.truth = run["source_truth"].values if "source_truth" in run else None
    else:
        if not private and "source_channel" in run:
            channels = run["source_channel"].values
            private = np.array_equal(channels, np.arange(len(channels))) or channels
        source = Coin(0.5, private=private)
    source.starts, source.probabilities = run["source_start"].values, probabilities
    source.length = int(run.attrs["source_length"]) if "source_length" in run.attrs else None
    if "source_lens" in run:
        source._perception = _read_perception(run)
    return source


def _read_perception(run: xr.Dataset) -> Perception:
    likelihoods, default_index = run["source_lenses"].values, run.attrs.get("source_default_lens")
    if default_index is None:  # format 1
        likelihoods, default_index = np.vstack([likelihoods, run["theta"].values]), len(likelihoods)
    hostility = run["source_hostility"].values if "source_hostility" in run else None
    default_hostility = float(run.attrs.get("source_default_hostility", 0))
    return Perception(
        likelihoods, run["source_lens"].values, int(default_index), hostility, default_hostility
    )
