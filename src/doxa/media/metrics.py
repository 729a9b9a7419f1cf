"""Measures of a run of the network model. Those of agents cover the persuadable ones."""

from typing import Any

import numpy as np
import xarray as xr

from doxa.core.datasets import normalize_result
from doxa.core.errors import InputError
from doxa.core.intervals import NON_NEGATIVE, UNIT_INTERVAL
from doxa.core.measures import Measures, measure_event, measure_mean, measure_ratio
from doxa.media.parameters import COMPLETE_RESULT
from doxa.media.results import Run
from doxa.media.sources import find_nearest_bins
from doxa.network.polarisation import POLARISATION_MEASURES, measure_polarisation


def measure_replicas(run: xr.Dataset) -> Measures:
    """Return the measures of each replica in a result of `simulate`."""
    run = normalize_result(
        run,
        ["network"],
        COMPLETE_RESULT,
        partisan="agent",
        mean_belief="replica agent",
        belief="replica agent theta",
    )
    if run.sizes["theta"] != run.attrs["bins"]:
        raise InputError("Some biases were removed from this result. Use all of them.")
    arrays = {name: variable.values for name, variable in run.variables.items()}
    return _compute_measures(arrays, int(run.attrs["steps"]))


def measure_run(run: Run) -> Measures:
    """Return what `measure_replicas` would for the Dataset of `run`."""
    arrays = {name: values for name, (_, values) in run.compute_variables().items()}
    return _compute_measures(
        arrays | {"partisan": run.society.is_partisan, "theta": run.society.grid}, run.job.last
    )


def _compute_measures(arrays: dict[Any, np.ndarray], steps: int) -> Measures:
    measures = {
        name: measure_mean(values, NON_NEGATIVE if name.endswith("_count") else UNIT_INTERVAL)
        for name, values in _compute_means(arrays, steps).items()
    }
    if "dwell_histogram" in arrays:
        measures["dwell_mean"] = measure_ratio(arrays["dwell_steps"], arrays["dwell_count"])
    if "agent_dwell_count" in arrays:
        measures["agent_dwell_mean"] = measure_ratio(
            *(arrays[f"agent_dwell_{part}"].sum(axis=1) for part in ("steps", "count"))
        )
    if "laminar_count" in arrays:
        measures["laminar_mean"] = measure_ratio(
            *(arrays[f"laminar_{part}"].sum(axis=1) for part in ("steps", "count"))
        )
    measures |= {
        name: measure_polarisation(name, arrays[name]) for name in POLARISATION_MEASURES if name in arrays
    }
    for name in ("consensus", "learning", "recovery"):
        if f"{name}_time" in arrays:
            measures |= measure_event(name, arrays[f"{name}_time"])
    return measures


def _compute_means(arrays: dict[Any, np.ndarray], requested_steps: int) -> dict[str, np.ndarray]:
    persuadable = np.flatnonzero(~arrays["partisan"])
    if not persuadable.size:
        return {}

    def average_over_agents(values: np.ndarray) -> np.ndarray:
        # `take` gives contiguous rows, whose sums have the same bits for any number of replicas.
        return values.take(persuadable, axis=1).sum(axis=1) / persuadable.size

    steps = np.maximum(arrays.get("last_step", requested_steps), 1)
    means = {"mean_belief": average_over_agents(arrays["mean_belief"])}
    if "true_bias" in arrays:
        truth = np.broadcast_to(arrays["true_bias"], arrays["partisan"].shape)
        bins = arrays["true_bin"] if "true_bin" in arrays else find_nearest_bins(arrays["theta"], truth)
        beliefs = arrays["belief"][:, np.arange(len(truth)), bins]
        means["belief_in_truth"] = average_over_agents(beliefs)
    if "agent_recovery_time" in arrays:
        means["recovered_share"] = average_over_agents(np.isfinite(arrays["agent_recovery_time"]))
    if "right" in arrays:
        means["right"] = average_over_agents(arrays["right"])
    if "confident_steps" in arrays:
        means["confident_share"] = average_over_agents(arrays["confident_steps"]) / steps
    if "laminar_count" in arrays:
        means["intermittent_share"] = average_over_agents(arrays["breakout_count"] > 0)
        means["breakout_count"] = average_over_agents(arrays["breakout_count"])
        means["laminar_share"] = average_over_agents(arrays["laminar_steps"]) / steps
    if "dwell_histogram" in arrays:
        means["dwell_count"] = arrays["dwell_count"]
        means["dwell_share"] = arrays["dwell_steps"] / steps
    return means
