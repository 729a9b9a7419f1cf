"""Plots of a run of the network model."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from doxa.core.datasets import normalize_result
from doxa.core.validation import require_choice
from doxa.plot.style import BLACK, BLUE, GREY, PALETTE, VERMILION, escape_label, prepare_axes

_BELIEF_LABEL = "Mean belief about the bias"
_MAX_PATHS, _MAX_LABELLED_PATHS = 300, 6
_MAX_MARKED_CHANGES = 20
_MAX_COLUMNS = 2000  # exceeds the width of a figure in pixels
# For each variable that a plot reads: its dimensions, and the value of `record` that produces it.
_VARIABLES = {
    "path": ("time followed", "paths"),
    "average_belief": ("time group? theta", "average"),
    "snapshot": ("time followed theta", "snapshots"),
    "dwell_histogram": ("dwell_length", "dwell"),
    "belief": ("agent theta", None),
}
_LEGEND_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}


def belief_paths(run: xr.Dataset, *, replica: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw each followed agent's mean belief over time, with the true bias and the partisans' biases.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `doxa.simulate` with ``record="paths"``. At most 300 of its paths are drawn.
    replica : int, optional
        The replica to draw. By default, the first.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> society = doxa.Society(doxa.Network.complete(3), partisans={0: 0.3})
    >>> run = doxa.simulate(society, doxa.Coin(0.6), 100, seed=1, record="paths")
    >>> [line.get_label() for line in doxa.plot.belief_paths(run).lines]
    ['Agent 1', 'Agent 2', 'True bias', 'Partisans']
    """
    run = select_replica(run, replica, "path")
    ax, time = prepare_axes(ax), run["time"].values
    roles = run["roster_partisan" if "stage" in run.dims else "partisan"].to_series()
    run = run.isel(followed=run.indexes["followed"].isin(roles.index))  # after run.sel(agent=...)
    is_partisan = run.indexes["followed"].isin(roles.index[roles])
    paths, labels = run["path"].values.T[~is_partisan], run["followed"].values[~is_partisan]
    if len(paths) <= _MAX_LABELLED_PATHS:
        colours = [colour for colour in PALETTE if colour not in (VERMILION, BLACK)]
        for path, label, colour in zip(paths, labels, colours, strict=False):
            ax.plot(time, path, color=colour, linewidth=1, label=f"Agent {escape_label(label)}")
    else:
        subset = paths[np.linspace(0, len(paths) - 1, min(len(paths), _MAX_PATHS)).astype(int)]
        ax.plot(time, subset.T, color=BLUE, linewidth=0.6, alpha=max(0.05, len(subset) ** -0.5))
        count = f"{len(subset):,} of {len(paths):,}" if len(subset) < len(paths) else f"{len(paths):,}"
        ax.plot([], [], color=BLUE, label=f"{count} persuadable agents")
    _draw_true_bias(ax, run, BLACK)
    if "stage" in run.dims:  # partisans may come and go
        for index, path in enumerate(run["path"].values.T[is_partisan][:_MAX_PATHS]):
            ax.plot(time, path, color=VERMILION, linewidth=1.5, label=None if index else "Partisans")
    else:
        for index, bias in enumerate(np.unique(run["mean_belief"].values[run["partisan"].values])[:10]):
            ax.axhline(bias, color=VERMILION, linewidth=1.5, label=None if index else "Partisans")
    _mark_changes(ax, run)
    ax.set(xlabel="Step", ylabel=_BELIEF_LABEL)
    ax.margins(x=0)
    ax.legend(ncols=4, frameon=False, **_LEGEND_ABOVE)
    return ax


def belief_heat_map(
    run: xr.Dataset, agent: Hashable | None = None, *, replica: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the belief in each bias over time as a heat map.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `doxa.simulate` with ``record="average"``, or with ``"snapshots"`` if `agent` is given.
    agent : hashable, optional
        The label of a followed agent. By default, the average over persuadable agents is drawn.
    replica : int, optional
        The replica to draw. By default, the first.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if agent is None:
        run = select_replica(run, replica, "average_belief")
        belief, label = run["average_belief"], "Average belief"
        if "group" in belief.dims:
            belief = belief.weighted(run["group_size"]).mean("group")
    else:
        run = select_replica(run, replica, "snapshot")
        require_choice("followed agent", agent, run.indexes["followed"])
        belief = run["snapshot"].isel(followed=run.indexes["followed"].get_loc(agent))
        label = f"Belief of agent {escape_label(agent)}"
    ax, belief = prepare_axes(ax), belief.sortby("theta")
    if (stride := math.ceil(belief.sizes["time"] / _MAX_COLUMNS)) > 1:
        belief = belief.coarsen(time=stride, boundary="pad").mean()
    time, grid = belief["time"], belief["theta"]
    mesh = ax.pcolormesh(
        time, grid, belief.T, cmap="Blues", vmin=0, vmax=1, shading="nearest", rasterized=True
    )
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label=label)
    if _draw_true_bias(ax, run, VERMILION):
        ax.legend(loc="upper right", frameon=False)
    ax.set(xlabel="Step", ylabel="Bias")
    return ax


def dwell_histogram(run: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw the histogram of the system's dwell times, pooled over replicas.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `doxa.simulate` with ``record="dwell"``.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    run = _require_variable(run, "dwell_histogram")
    ax, lengths = prepare_axes(ax), run["dwell_length"].values
    counts = run["dwell_histogram"].values.reshape(-1, len(lengths)).sum(axis=0)
    bin_count, total = np.flatnonzero(counts).max(initial=0) + 1, counts.sum()
    edges = np.append(lengths, 2 * lengths[-1])[: bin_count + 1] - 0.5
    ax.stairs(counts[:bin_count] / np.diff(edges), edges, fill=True, color=BLUE)
    ax.set(xlabel="Length of a dwell interval, in steps", ylabel="Intervals of that length")
    if total:
        ax.locator_params(axis="x", integer=True)
        ax.set(yscale="log" if counts.max() > 50 else "linear", xscale="log" if edges[-1] > 200 else "linear")
        ax.set_title(f"{total:,} intervals of mean length {run['dwell_steps'].sum() / total:.3g}")
    else:
        ax.set(title="The system never dwelt", xticks=[], yticks=[])
    return ax


def _draw_true_bias(ax: Axes, run: xr.Dataset, colour: str) -> bool:
    """Draw the true bias over time if `run` records it, and return whether it does."""
    if "true_path" in run:
        lines = ax.plot(run["time"], run["true_path"], "--", color=colour, linewidth=1.2, zorder=4)
        lines[0].set_label("True bias")
    return "true_path" in run


def _mark_changes(ax: Axes, run: xr.Dataset) -> None:
    """Draw a vertical line at each scheduled change, unless there are too many to tell apart."""
    steps = np.setdiff1d(run.get("stage_step", []), [0])
    for index, step in enumerate(steps if len(steps) <= _MAX_MARKED_CHANGES else []):
        ax.axvline(step, color=GREY, linestyle=":", linewidth=1.2, label=None if index else "Change")


def _require_variable(run: xr.Dataset, variable: str) -> xr.Dataset:
    """Return `run` in canonical dimension order, or raise `InputError` if it lacks `variable`."""
    dimensions, observable = _VARIABLES[variable]
    option = f'record=["{observable}"]' if observable else "keep_beliefs=True"
    expected = f"a whole result of doxa.simulate, made with {option}"
    return normalize_result(
        run, ["network"], expected, partisan="agent", **{variable: f"replica? {dimensions}"}
    )


def select_replica(run: xr.Dataset, replica: int | None, variable: str) -> xr.Dataset:
    """Return one `replica` of `run`, by default the first, which must have recorded `variable`."""
    run = _require_variable(run, variable)
    if "replica" not in run.dims:
        return run
    if replica is None:
        return run.isel(replica=0)
    return run.sel(replica=require_choice("replica", replica, run.indexes["replica"]))
