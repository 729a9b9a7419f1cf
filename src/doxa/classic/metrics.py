"""Measures of a classic model's result."""

import xarray as xr

from doxa.core.datasets import CLASSIC_MODELS, get_model, normalize_result
from doxa.core.intervals import NON_NEGATIVE, UNBOUNDED, UNIT_INTERVAL
from doxa.core.measures import Measures, measure_event, measure_mean


def measure_replicas(run: xr.Dataset) -> Measures:
    """Measure each replica's final state.

    Parameters
    ----------
    run : xarray.Dataset
        A result of a classic model.

    Returns
    -------
    dict of Measure
        The mean and standard deviation of the opinions without the zealots, and any time to consensus.
    """
    dimensions = {"opinion": "replica agent", "zealot": "agent"}
    run = normalize_result(run, CLASSIC_MODELS, "a result of doxa.classic", **dimensions)
    is_free, opinions = ~run["zealot"].values, run.variables["opinion"].transpose("replica", "agent").values
    opinions = opinions[:, is_free if is_free.any() else ~is_free]
    mean = measure_mean(opinions.mean(axis=1), UNIT_INTERVAL if get_model(run) == "voter" else UNBOUNDED)
    consensus = measure_event("consensus", run["consensus_time"].values) if "consensus_time" in run else {}
    return {"mean_opinion": mean, "spread": measure_mean(opinions.std(axis=1), NON_NEGATIVE)} | consensus
