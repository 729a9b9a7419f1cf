"""A schedule and the logs of rewiring as variables of a result, and the way back."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.errors import InputError
from doxa.io.netcdf import from_json, to_json
from doxa.media.history import RewiringLog
from doxa.media.schedule import Change, Patch, Schedule, Settings
from doxa.network.coordinates import to_coordinate_values
from doxa.network.differences import Arcs

_COLUMN_ATTRIBUTE = "column"


def describe_schedule(schedule: Schedule) -> dict[str, Any]:
    """Return the variables of a schedule that has changes. The first entry builds the initial society."""
    changes = list({id(change.patches): change for change in schedule.changes}.values())  # the distinct ones
    indices = {id(change.patches): index for index, change in enumerate(changes)}
    settings = [to_json(change.settings._asdict()) for change in changes]
    variables: dict[str, Any] = {
        "roster": ("roster", to_coordinate_values(schedule.labels)),
        "roster_partisan": ("roster", schedule.is_partisan),
        "stage_step": ("stage", np.array([change.step for change in schedule.changes])),
        "stage_change": ("stage", np.array([indices[id(change.patches)] for change in schedule.changes])),
        "change_settings": ("change", np.array(settings, object)),
        "change_arc_count": ("change", np.array([len(change.arcs.key) for change in changes])),
        **_describe_arcs("change_arc", [change.arcs for change in changes]),
    }
    columns = dict.fromkeys(column for change in changes for column in change.patches)
    for number, column in enumerate(columns):
        name = f"change_patch_{number}"
        patches = {
            index: change.patches[column] for index, change in enumerate(changes) if column in change.patches
        }
        start, length, values = map(np.concatenate, zip(*patches.values(), strict=True))
        owner = np.repeat(list(patches), [len(patch.start) for patch in patches.values()])
        variables[f"{name}_runs"] = (
            (name, "run_field"),
            np.column_stack([owner, start, length]).astype(np.int32),
        )
        variables[f"{name}_values"] = (
            (name, "theta")[: values.ndim],
            values,
            {_COLUMN_ATTRIBUTE: to_json(column)},
        )
    return variables


def describe_logs(logs: dict[int, RewiringLog]) -> dict[str, Any]:
    """Return a row for each arc that rewiring changed."""
    entries = [
        (replica, step, arcs)
        for replica, log in sorted(logs.items())
        for step, arcs in log.differences.items()
    ]
    counts = np.array([len(arcs.key) for _, _, arcs in entries], int)
    return {
        "rewired_replica": ("rewired", np.array([entry[0] for entry in entries], int).repeat(counts)),
        "rewired_step": ("rewired", np.array([entry[1] for entry in entries], int).repeat(counts)),
        **_describe_arcs("rewired", [arcs for _, _, arcs in entries]),
    }


def _describe_arcs(name: str, parts: list[Arcs]) -> dict[str, Any]:
    arcs = Arcs(*map(np.concatenate, zip(Arcs(), *parts, strict=True)))
    columns = {
        "from": arcs.source.astype(np.int32),
        "to": arcs.target.astype(np.int32),
        "weight": arcs.weight,
    }
    return {f"{name}_{column}": (name, values) for column, values in columns.items()}


def read_changes(run: xr.Dataset) -> Schedule:
    """Rebuild the schedule of a normalized result that has the dimension "stage"."""
    try:
        counts = run["change_arc_count"].values
        patches: list[dict] = [{} for _ in counts]
        number = 0
        while (name := f"change_patch_{number}") in run.dims:
            runs, values = run[f"{name}_runs"].transpose(name, ...).values.astype(int), run[f"{name}_values"]
            column = from_json(values.attrs[_COLUMN_ATTRIBUTE])
            dtype = column[1] if isinstance(column, tuple) else values.dtype
            array, bounds = values.values.astype(dtype), runs[:, 0].searchsorted(range(len(counts) + 1))
            for own, (first, last) in zip(patches, pairwise(bounds), strict=True):
                if last > first:
                    own[column] = Patch(runs[first:last, 1], runs[first:last, 2], array[first:last])
            number += 1
        if counts.sum() != run.sizes["change_arc"]:
            raise ValueError("change_arc_count does not match change_arc")
        arcs = _read_arcs(run, "change_arc", np.append(0, np.cumsum(counts)))
        settings = [_parse_settings(text) for text in run["change_settings"].values]
        steps, indices = (run[name].values.tolist() for name in ("stage_step", "stage_change"))
        if steps != sorted(steps) or indices[0]:
            raise ValueError("stage_step must ascend from the initial society")
        changes = [
            Change(step, settings[index], patches[index], arcs[index])
            for step, index in zip(steps, indices, strict=True)
        ]
        labels = pd.Index(run["roster"].values, tupleize_cols=False)
        schedule = Schedule.from_changes(labels, run["theta"].values, changes)
        if len(changes) != run.attrs["stages"]:
            raise ValueError("stages does not match stage_step")
        return schedule
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(
            "A part of this run's schedule was removed or reordered. Use the whole run."
        ) from error


def _parse_settings(text: str) -> Settings:
    settings = from_json(text)  # which makes tuples only of the arrays outside a mapping
    return Settings(**settings | {"attributes": from_json(to_json(settings["attributes"]))})


def read_logs(run: xr.Dataset, replica_ids: range) -> dict[int, RewiringLog]:
    """Return the logs of these replicas, which are complete up to the run's last step."""
    logs = {replica: RewiringLog({}, max(int(run.attrs["steps"]), 1)) for replica in replica_ids}
    if "rewired" in run.dims:
        replicas, steps = run["rewired_replica"].values, run["rewired_step"].values
        starts = np.flatnonzero((np.diff(replicas, prepend=-1) != 0) | (np.diff(steps, prepend=-1) != 0))
        for start, arcs in zip(
            starts, _read_arcs(run, "rewired", np.append(starts, len(steps))), strict=True
        ):
            if (replica := int(replicas[start])) in replica_ids:
                logs[replica].differences[int(steps[start])] = arcs
    return logs


def _read_arcs(run: xr.Dataset, name: str, bounds: np.ndarray) -> list[Arcs]:
    columns = [run[f"{name}_{column}"].values for column in ("from", "to", "weight")]
    return [Arcs.from_ids(*(values[first:last] for values in columns)) for first, last in pairwise(bounds)]
