"""Plots of polarisation."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from doxa.plot.style import BLUE, GREEN, GREY, ORANGE, VERMILION, prepare_axes
from doxa.postprocessing.polarisation import polarisation

_COLOURS = {
    "spread": GREY,
    "bimodality": ORANGE,
    "group_gap": BLUE,
    "ally_disagreement": GREEN,
    "opponent_disagreement": VERMILION,
}


def polarisation_paths(
    run: xr.Dataset, groups: Any = None, *, network: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean of each measure of `doxa.polarisation` over time, and the middle 90% of the replicas.

    Parameters
    ----------
    run, groups, network
        As for `doxa.polarisation`. The run needs the paths of all agents.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    measures, ax = polarisation(run, groups, over_time=True, network=network), prepare_axes(ax)
    times = measures["time"].values
    for name, values in measures.items():
        colour, label = _COLOURS[str(name)], str(name).replace("_", " ").capitalize()
        style = ":" if name == "bimodality" else "-"  # the only one that is not a distance
        ax.plot(times, values.values.mean(axis=0), style, color=colour, label=label, linewidth=1.3)
        if len(values) > 1:
            ax.fill_between(times, *np.quantile(values, [0.05, 0.95], axis=0), color=colour, alpha=0.15, lw=0)
    ax.set(xlabel="Step", ylabel="Polarisation", ylim=(0, None))
    ax.margins(x=0)
    ax.legend(
        ncols=3, frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2
    )
    return ax
