"""Measures of a campaign's result."""

from typing import Any

import xarray as xr

from doxa.core.datasets import normalize_result, require_all_candidates
from doxa.core.intervals import UNIT_INTERVAL
from doxa.core.measures import Measures, estimate_measures, measure_mean
from doxa.network.polarisation import POLARISATION_MEASURES, measure_polarisation

# Each key of a candidate in `summarize_campaign`, and the prefix of its measure.
_PREFIXES = {
    "win_probability": "wins",
    "clean_win_probability": "clean_wins",
    "share": "share",
    "vote_share": "vote_share",
    **{name: name for name in POLARISATION_MEASURES},
}


def normalize_campaign(run: xr.Dataset) -> xr.Dataset:
    """Apply `normalize_result` to `run`, which must be the result of a campaign with all its candidates."""
    dimensions = dict.fromkeys(("share", "votes"), "replica time candidate")
    run = normalize_result(run, ["campaign"], "a result of doxa.campaign", **dimensions, winner="replica")
    require_all_candidates(run)
    return run


def measure_replicas(run: xr.Dataset) -> Measures:
    """Measure each replica on election day.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `campaign`.

    Returns
    -------
    dict of Measure
        Whether the replica flipped, and each candidate's win, mean belief and share of the votes. With
        `per_agent`, also the polarisation of the beliefs in each candidate.
    """
    run = normalize_campaign(run)
    final = (run.variables[name].isel(time=-1) for name in ("share", "votes"))
    share, votes = (variable.transpose("replica", "candidate").values for variable in final)
    measures, names = {"flipped": run["flipped"].values} if "flipped" in run else {}, run["candidate"].values
    for index, name in enumerate(names):
        for prefix, variable in ("wins", "winner"), ("clean_wins", "clean_winner"):
            if variable in run:  # a slice of `names` keeps a tuple label from broadcasting
                measures[f"{prefix}_{name}"] = run[variable].values == names[index : index + 1]
        measures[f"share_{name}"] = share[:, index]
        measures[f"vote_share_{name}"] = votes[:, index] / votes.sum(axis=1)
    return {name: measure_mean(values, UNIT_INTERVAL) for name, values in measures.items()} | {
        f"{measure}_{name}": measure_polarisation(measure, run[measure].values[:, index])
        for measure in POLARISATION_MEASURES
        if measure in run
        for index, name in enumerate(names)
    }


def summarize_campaign(run: xr.Dataset) -> dict[str, Any]:
    """Summarize election day as plain data.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `campaign`.

    Returns
    -------
    dict
        What ``doxa campaign --json`` prints: the flip probability, estimates by candidate, each group's mean
        share of the votes, and any notes.
    """
    values = estimate_measures(measure_replicas(run))
    facts: dict[str, Any] = {"replicas": run.sizes["replica"]}
    facts |= {"flip_probability": values["flipped"]} if "flipped" in values else {}
    facts["candidates"] = {
        name: {key: value for key, prefix in _PREFIXES.items() if (value := values.get(f"{prefix}_{name}"))}
        for name in run["candidate"].values.tolist()
    }
    if "group_votes" in run:
        shares: Any = run["group_votes"].isel(time=-1).mean("replica") / run["group_size"]
        facts["group_vote_share"] = shares.transpose("group", "candidate").to_pandas().to_dict("index")
    return facts | ({"notes": [run.attrs["notes"]]} if run.attrs.get("notes") else {})
