"""Figures of the classic models."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from doxa.core.datasets import CLASSIC_MODELS, normalize_result
from doxa.core.validation import require_choice
from doxa.plot.style import BLACK, BLUE, VERMILION, prepare_axes

_MAX_LINES = 300


def opinion_paths(run: xr.Dataset, *, replica: int | None = None, ax: Axes | None = None) -> Axes:
    """Plot the opinions of up to 300 agents over time, and their mean.

    For the voter model, each line is instead the fraction of one replica's agents who hold opinion 1.

    Parameters
    ----------
    run : xarray.Dataset
        A result of a classic model, run with `every` or `times`.
    replica : int, optional
        By default the first, or all for the voter model.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    expected = "a result of doxa.classic with a path (run the model with every=1)"
    run = normalize_result(run, CLASSIC_MODELS, expected, path="replica time agent", zealot="agent")
    if replica is not None:
        run = run.sel(replica=[require_choice("replica", replica, run["replica"].values.tolist())])
    ax, times, model = prepare_axes(ax), run["time"].values, run.attrs["model"]
    if model == "voter":
        _draw_lines(ax, times, lines := run["path"].mean("agent").values, "one replica")
        ax.set(ylabel="Share with opinion 1", ylim=(-0.02, 1.02))
    else:
        paths, is_zealot = run["path"].isel(replica=0).transpose("agent", "time").values, run["zealot"].values
        _draw_lines(ax, times, lines := paths[~is_zealot], "one agent")
        if is_zealot.any():
            opinions = np.unique(paths[is_zealot, 0])
            ax.hlines(opinions, times[0], times[-1], VERMILION, linestyles="dashed", label="zealots")
        ax.set_ylabel("Opinion")
    if len(lines) > 1:
        ax.plot(times, lines.mean(axis=0), color=BLACK, linewidth=2, label="mean")
    ax.set_xlabel("Step")
    ax.set_title(model.title().replace("_", "-").replace("Degroot", "DeGroot"), loc="left")
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0, fontsize="small"
    )
    return ax


def _draw_lines(ax: Axes, times: np.ndarray, lines: np.ndarray, label: str) -> None:
    segments = [np.column_stack([times, line]) for line in lines[:: max(1, -(-len(lines) // _MAX_LINES))]]
    alpha = float(np.clip(3 / np.sqrt(len(segments) + 1), 0.15, 1))
    ax.add_collection(LineCollection(segments, colors=BLUE, linewidths=1, alpha=alpha, label=label))
    ax.autoscale_view()
