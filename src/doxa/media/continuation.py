"""Continuing a run from its result."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.errors import InputError
from doxa.core.parallel import resolve_threads
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import ensure_list, validate_int
from doxa.kernels.belief import engine
from doxa.kernels.belief.buffers import BUFFERS, LOGS, REDUCTION_BUFFERS, allocate_buffer
from doxa.kernels.belief.reductions import MERGED_BINS
from doxa.kernels.belief.transitions import AGENT_BUFFERS, get_agent_axis
from doxa.media.parameters import read_groups, read_rewiring, read_schedule, require_complete_result
from doxa.media.recording import Recording
from doxa.media.results import Run, split_fields
from doxa.media.rewiring import Rewiring, validate_rewiring
from doxa.media.schedule import Schedule
from doxa.media.schedule_variables import read_logs
from doxa.media.simulation import build_job, resolve_steps
from doxa.media.source_variables import read_source
from doxa.media.sources import Source
from doxa.media.stages import Planner
from doxa.network.coordinates import to_coordinate_values


@accept_progress("Simulating")
def resume(
    run: xr.Dataset,
    steps: int | None = None,
    *,
    source: Source | None = None,
    society: Any = None,
    changes: Mapping[int, Any] | None = None,
    rewiring: Rewiring | None = None,
    record: str | Iterable[str] = (),
    times: Iterable[int] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> xr.Dataset:
    """Continue a run. The result has the same bits as an unbroken run.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate` or `resume`.
    steps : int, optional
        The number of further steps; by default all that is left of a source that ends.
    source : Source, optional
        A new `Coin` or `Outlets`, or more `Tosses`, from here on. If the run had a custom source, give it
        again; it continues from the step that the run reached.
    society : Society, optional
        A society that takes over from here, or any other value that the `changes` of `simulate` takes.
    changes : mapping, optional
        Later changes, as for `simulate`. Steps count from the start of the whole run.
    rewiring : Rewiring, optional
        The rule from here on; by default the run's own. If that was a function of yours, give it again.
    record : str or iterable of str
        "recovery", which can begin at a change. All observables of the run continue.
    times : iterable of int
        Further steps to record, for a run that listed its times.
    threads, device, progress
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        The whole run, from step 0.

    Examples
    --------
    >>> import doxa
    >>> society, coin = doxa.Society(doxa.Network.complete(5)), doxa.Coin(0.6)
    >>> start = doxa.simulate(society, coin, 100, seed=1)
    >>> doxa.resume(start, 50).identical(doxa.simulate(society, coin, 150, seed=1))
    True
    """
    schedule, run = read_schedule(run), require_complete_result(run)
    if "replica" not in run.dims:
        raise InputError("To continue one replica, select it with a list: run.sel(replica=[3]).")
    engine.require_device(device)
    first = int(run.attrs["steps"])
    source = _resolve_source(run, schedule, source, first)
    if steps is None and source.length is None:
        raise InputError("Say how many more steps to take: resume(run, steps).")
    last = resolve_steps(source, None if steps is None else first + validate_int("steps", steps))
    replica_ids = run["replica"].values
    if np.any(np.diff(replica_ids) != 1):
        raise InputError("Only consecutive replicas can be continued together. Select a slice of them.")
    new_times = [validate_int("A time to record", time, first + 1, last) for time in ensure_list(times)]
    has_interval = "every" in run.attrs
    if new_times and has_interval:
        raise InputError("This run records at a fixed interval, so it takes no `times`.")
    saved_agents, saved_labels, saved_stage_count = (
        schedule.final.agents,
        schedule.labels,
        len(schedule.changes),
    )
    followed = run.indexes.get("followed")
    if society is not None:
        schedule.extend({first: society}, first, last)
    schedule.extend(changes, first, last)
    names = run.attrs["record"].split()
    added_names = [name for name in ensure_list(record) if name not in names]
    if added_names and (added_names != ["recovery"] or len(schedule.changes) == saved_stage_count):
        raise InputError(
            f'record can add only "recovery", and only with a new society or changes, not {added_names}. '
            "Give other observables to simulate."
        )
    recording = Recording.from_options(
        schedule,
        last,
        len(replica_ids),
        record=names + added_names,
        every=run.attrs.get("every"),
        times=None if has_interval else [*run.indexes.get("time", []), *new_times],
        agents=None if followed is not None and followed.equals(saved_labels) else followed,
        groups=read_groups(run, schedule),
        quiet=run.attrs["quiet"],
        stop_early=bool(run.attrs["stop_early"]),
    )
    if "time" in run.dims and not np.array_equal(run["time"], recording.times[recording.times <= first]):
        raise InputError("Some of this run's recorded times were removed. Continue the whole run.")
    shapes = recording.list_shapes()
    if added_names:
        del shapes["recovery_step"]
    replicas, seed = range(int(replica_ids[0]), int(replica_ids[-1]) + 1), int(run.attrs["seed"])
    rewiring = validate_rewiring(rewiring) or read_rewiring(run)
    logs = read_logs(run, replicas) if rewiring else None
    job = build_job(schedule, source, recording, seed, replicas, last, device, rewiring, logs)
    job.first, job.intervals = first, _read_intervals(run, saved_labels)
    job.saved = _read_buffers(_align_labels(run, recording), shapes, saved_agents)
    if isinstance(job.planner, Planner):
        job.planner.saved_stage_count = max(saved_stage_count, 1)
    engine.run_jobs([job], device, resolve_threads(threads), progress)
    return Run(schedule, source, recording, job).to_dataset()


def _align_labels(run: xr.Dataset, recording: Recording) -> xr.Dataset:
    """Put the groups and the histogram's classes back in the engine's order. New groups come after them."""
    if "group" in run.dims:
        names = to_coordinate_values(recording.group_names)[: run.attrs.get("groups")]
        indices = run.indexes["group"].get_indexer(names)
        if np.any(indices < 0):
            raise InputError("Some of this run's groups were removed. Continue the whole run.")
        run = run.isel(group=indices)
    return run.sortby("dwell_length") if "dwell_length" in run.dims else run


def _read_buffers(
    run: xr.Dataset, shapes: dict[str, tuple[int, ...]], agents: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the buffers that `run` was made from, given their shapes for one replica and its agents' IDs."""
    shapes = {name: shape for name, shape in shapes.items() if name not in LOGS}
    for name in REDUCTION_BUFFERS:
        is_merged = name != "reduction" and np.any(run.get("state_reduction", 0) == MERGED_BINS)
        if is_merged or BUFFERS[name].variables in run:
            shapes[name] = tuple(run.sizes[axis] for axis in BUFFERS[name].dimensions.split())
    sizes = {axis: run.sizes.get(axis, 0) for axis in ("time", "agent", "followed")}
    sizes["group"] = run.sizes.get("group", 1)
    saved: dict[str, np.ndarray] = {}
    for name, shape in shapes.items():
        shape = (run.sizes["replica"], *map(sizes.get, BUFFERS[name].dimensions.split(), shape))
        saved[name] = np.zeros(shape, BUFFERS[name].dtype)
        values = saved[name]
        for variable, dimensions, view in split_fields(name, values):
            if variable not in run or run[variable].size != view.size:
                raise InputError(
                    f"The variable {variable!r} was removed from this run, or cut. Continue the whole run."
                )
            view[...] = run[variable].transpose(*dimensions, missing_dims="ignore").values.reshape(view.shape)
        if name in AGENT_BUFFERS and "stage" in run.dims:  # the engine indexes agents by ID
            axis = get_agent_axis(name)
            saved[name] = allocate_buffer(name, (*shape[:axis], agents.max() + 1, *shape[axis + 1 :]))
            saved[name].swapaxes(0, axis)[agents] = values.swapaxes(0, axis)
    return saved


def _read_intervals(run: xr.Dataset, labels: pd.Index) -> dict[str, list[np.ndarray]]:
    """Return the dwell intervals of `run` in the form of `Job.intervals`. `labels` is its roster."""
    intervals = {}
    for log in LOGS:
        if (name := log.removesuffix("s")) in run.dims:
            replica = run.indexes["replica"].get_indexer(run[f"{name}_replica"].values)
            agent = np.zeros(len(replica))
            if f"{name}_agent" in run:
                agent = labels.get_indexer(run[f"{name}_agent"].values)
            columns = (run[f"{name}_{column}"].values for column in ("start", "length", "belief"))
            intervals[log] = [np.column_stack([replica, agent, *columns])[replica >= 0]]
    return intervals


def _resolve_source(run: xr.Dataset, schedule: Schedule, given: Source | None, step: int) -> Source:
    """Return the source from step 0 on, which a replica needs if it has to be redone."""
    stored = read_source(run, schedule)
    if stored is not None:
        return stored if given is None else stored._concatenate(given, step)
    if given is None:
        raise InputError(
            f"This run's source was a {run.attrs['source']} of your own. Give it again as `source`."
        )
    return given
