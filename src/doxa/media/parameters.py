"""How a result carries the society and the source that made it, and how they are read back."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from doxa.core.datasets import get_model, normalize_result
from doxa.core.errors import InputError
from doxa.core.validation import validate_int
from doxa.media.history import iterate_periods
from doxa.media.recording import Recording
from doxa.media.rewiring import Homophily, Rewiring
from doxa.media.schedule import Schedule
from doxa.media.schedule_variables import describe_logs, describe_schedule, read_changes, read_logs
from doxa.media.society import Society
from doxa.media.source_variables import describe_source
from doxa.media.sources import Source
from doxa.media.stages import Planner
from doxa.network import Network
from doxa.network.coordinates import read_agent_attributes, to_coordinate_values

COMPLETE_RESULT = "a whole result of doxa.simulate, made with keep_beliefs=True"
_CUSTOM_REWIRING = "custom"


def describe_run(
    schedule: Schedule, source: Source, recording: Recording, planner: Planner | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the variables and the attributes that say how a run was made."""
    society = schedule.final.society
    network = society.network
    variables: dict[str, Any] = {
        "agent_number": ("agent", np.arange(len(network))),
        "partisan": ("agent", society.is_partisan.copy()),
        "learning_rate": ("agent", society.learning_rate.copy()),
    }
    attributes: dict[str, Any] = {
        "source": type(source).__name__,
        "priors": society.prior_kind,
        "agents": len(network),
        "bins": len(society.grid),
        "directed": network.directed,
        "complete_sign": network._unit_sign,
        "network_notes": " ".join(network.notes),
        "quiet": recording.quiet,
        "stop_early": recording.stop_early,
        "every": recording.every,
    }
    if isinstance(society.priors, np.ndarray):
        variables["prior"] = (("agent", "theta"), society.priors)
    if not network._unit_sign:
        variables["tie_count"] = ("agent", np.diff(network.adjacency.indptr))
        variables["tie_to"] = ("tie", _make_read_only_view(network.adjacency.indices))
        variables["tie_weight"] = ("tie", _make_read_only_view(network.adjacency.data))
    if (grouping := recording.grouping) is not None:
        keys = to_coordinate_values(grouping.names)[grouping.codes]
        variables["agent_group"] = ("agent", keys[schedule.final.agents])
        variables |= {"roster_group": ("roster", keys)} if schedule.changes else {}
        attributes |= {"groups": len(grouping.names), "groups_by": grouping.attribute}
    if schedule.changes:
        variables |= describe_schedule(schedule)
        attributes["stages"] = len(schedule.changes)
    if planner is not None and (rule := planner.rewiring):
        variables |= describe_logs(planner.logs)
        attributes["rewiring"] = json.dumps(vars(rule)) if type(rule) is Homophily else _CUSTOM_REWIRING
    source_variables, source_attributes = describe_source(source, schedule)
    return variables | source_variables, attributes | source_attributes


def _make_read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def require_complete_result(run: xr.Dataset) -> xr.Dataset:
    """Return `run` normalised, or refuse it if its society cannot be rebuilt."""
    dimensions = dict.fromkeys(("agent_number", "partisan", "learning_rate"), "agent")
    if get_model(run) and not run.attrs.get("complete_sign"):
        dimensions |= {"tie_count": "agent", "tie_to": "tie?", "tie_weight": "tie?"}  # there may be none
    run = normalize_result(run, ["network"], COMPLETE_RESULT, belief="replica? agent theta", **dimensions)
    if (run.sizes.get("agent"), run.sizes.get("theta")) != (run.attrs["agents"], run.attrs["bins"]):
        raise InputError("Some agents or biases were removed from this result. Use the whole of it.")
    if np.any(run["agent_number"].values != np.arange(run.sizes["agent"])):  # edges name agents by index
        raise InputError('The agents of this result were reordered. Undo that: run.sortby("agent_number").')
    return run


def network_of(run: xr.Dataset, *, step: int | None = None, replica: int | None = None) -> Network:
    """Rebuild the network of a run.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate`.
    step, replica : int, optional
        As for `society_of`.

    Returns
    -------
    Network
        The network, with its labels and attributes.
    """
    if step is None and "rewired" not in getattr(run, "dims", ()):
        return _read_last_network(run)
    return society_of(run, step=step, replica=replica).network


def _read_last_network(run: xr.Dataset) -> Network:
    require_complete_result(run)
    agents, sign = run.sizes["agent"], int(run.attrs["complete_sign"])
    labels = pd.Index(run["agent"].values, tupleize_cols=False)
    if sign:
        network = Network.complete(agents, opponents=float(sign < 0))
        network.labels, network.directed = labels, bool(run.attrs["directed"])
    else:
        starts = np.concatenate([[0], np.cumsum(run["tie_count"].values)])
        adjacency = sparse.csr_array(
            (run["tie_weight"].values, run["tie_to"].values, starts), (agents, agents), copy=True
        )
        network = Network(adjacency, labels=labels, direction="listens" if run.attrs["directed"] else None)
    network.attributes = read_agent_attributes(run, labels)
    network.notes = (run.attrs["network_notes"],) if run.attrs["network_notes"] else ()
    return network


def society_of(run: xr.Dataset, *, step: int | None = None, replica: int | None = None) -> Society:
    """Rebuild the society of a run.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate`.
    step : int, optional
        Return the society after this many steps and any change there; by default the last.
    replica : int, optional
        The replica whose edges to return, if the run has `rewiring`; by default the first.

    Returns
    -------
    Society
    """
    schedule, run = read_schedule(run), require_complete_result(run)
    last, log = int(run.attrs["steps"]), None
    step = last if step is None else validate_int("step", step, 0, last)
    if "rewired" in run.dims:
        replicas = np.atleast_1d(run["replica"].values).tolist()
        replica = replicas[0] if replica is None else replica
        if replica not in replicas:
            raise InputError(f"replica must be one of the run's, from {replicas[0]} to {replicas[-1]}.")
        log = read_logs(run, range(replica, replica + 1))[replica]
    elif step == last:
        return schedule.final.society
    stages = (stage for stage, end in iterate_periods(schedule, last + 1, log) if end > step)
    return next(stages).society


def read_schedule(run: xr.Dataset) -> Schedule:
    """Rebuild the societies of a run, without any rewiring."""
    network, run = _read_last_network(run), require_complete_result(run)
    if "stage" in run.dims:
        schedule = read_changes(run)
        schedule.final.society.network.notes = network.notes
        return schedule
    partisan = run["partisan"].values
    society = Society(network, run["learning_rate"].values, grid=run["theta"].values)
    # The stored rows are normalized already, and normalizing them again could change their last bits.
    beliefs = run["belief"].isel(replica=0, missing_dims="ignore").values[partisan]
    priors = run["prior"].values if "prior" in run else run.attrs["priors"]
    return Schedule(
        Society._from_arrays(network, society.grid, society.learning_rate, partisan.copy(), beliefs, priors)
    )


def read_groups(run: xr.Dataset, schedule: Schedule) -> Any:
    """Return the `groups` of a normalized result: an attribute's name, or a key for each agent's ID."""
    if run.attrs.get("groups_by") in schedule.initial.society.network.attributes:
        return run.attrs["groups_by"]
    return next((run[name].values for name in ("roster_group", "agent_group") if name in run), None)


def read_rewiring(run: xr.Dataset) -> Rewiring | None:
    """Return the built-in rule of a run, if it has one."""
    if (text := run.attrs.get("rewiring")) == _CUSTOM_REWIRING:
        raise InputError("This run's rewiring was a function of your own. Give it again as `rewiring`.")
    return None if text is None else Homophily(**json.loads(text))
