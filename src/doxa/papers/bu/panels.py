"""The panels that several of the paper's figures share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import doxa
from doxa.papers.bu.setups import FALSE_BIAS, TRUE_BIAS
from doxa.plot.style import BLACK, BLUE, GREEN, GREY, PALETTE, VERMILION

BELIEF_LABEL = r"Mean belief $\langle\theta\rangle$"
SHARE_LABEL = "Share of partisans"
GRID = np.arange(21) / 20
AGENT_COLOURS = {1: BLUE, 2: VERMILION, 3: GREEN}
_TRIAD_POSITIONS = np.array([[0, 0.87], [-0.5, 0], [0.5, 0]])


def draw_paths(ax: Axes, path: xr.DataArray, **style: Any) -> None:
    """Draw the first replica's mean beliefs against time. The first call on `ax` marks the two biases."""
    ax.plot(path["time"], path.values[0], **{"linewidth": 0.6, "rasterized": True, **style})
    if not ax.texts:
        for bias, label in [(TRUE_BIAS, r"$\theta_0$"), (FALSE_BIAS, r"$\theta_p$")]:
            ax.axhline(bias, color=BLACK, linestyle="--", linewidth=0.8, zorder=1)
            ax.text(1.01, bias, label, transform=ax.get_yaxis_transform(), va="center")
        ax.set(xlabel="Step", ylabel=BELIEF_LABEL)
        ax.margins(x=0)


def draw_bars(ax: Axes, series: Mapping[str, ArrayLike], colours: list[str] = PALETTE) -> None:
    """Draw labelled `series` over `GRID` as grouped bars, with a legend if there are several."""
    width = 0.044 / len(series)
    for index, (label, heights) in enumerate(series.items()):
        offset = (index - (len(series) - 1) / 2) * width
        ax.bar(GRID + offset, heights, width, color=colours[index], label=label)
    if len(series) > 1:
        ax.legend(frameon=False)


def draw_triad_beliefs(ax: Axes, snapshot: xr.DataArray, partisan: int) -> None:
    """Draw the beliefs of a triad's agents at one step."""
    labels = {agent: f"Agent {agent}" + ", partisan" * (agent == partisan) for agent in AGENT_COLOURS}
    colours = list((AGENT_COLOURS | {partisan: GREY}).values())
    draw_bars(ax, {label: snapshot.sel(followed=agent).values[0] for agent, label in labels.items()}, colours)
    ax.set(xlabel=r"Bias $\theta$", ylabel="Belief", xlim=(0.2, 1))


def draw_triad(ax: Axes, society: doxa.Society) -> None:
    """Draw three agents, with blue edges for allies, dashed red edges for opponents and a grey partisan."""
    adjacency = society.network.to_numpy()
    for edge in np.argwhere(np.triu(adjacency)):
        colour, style = (BLUE, "-") if adjacency[tuple(edge)] > 0 else (VERMILION, "--")
        ax.plot(*_TRIAD_POSITIONS[edge].T, color=colour, linestyle=style, linewidth=2, zorder=1)
    fill_colours = np.where(society.is_partisan, "#BBBBBB", "white")
    ax.scatter(_TRIAD_POSITIONS[:, 0], _TRIAD_POSITIONS[:, 1], s=520, c=fill_colours, edgecolors=BLACK)
    for label, (x, y) in zip(society.network.labels, _TRIAD_POSITIONS, strict=True):
        ax.text(x, y, label, ha="center", va="center_baseline")
    ax.set(xlim=(-0.75, 0.75), ylim=(-0.2, 1.07), aspect="equal")
    ax.set_axis_off()


def count_by_bin(biases: pd.Series, weights: pd.Series | None = None) -> np.ndarray:
    """Count `biases` by their nearest value in `GRID`, optionally with `weights`."""
    return np.bincount(np.rint(20 * biases).astype(int), weights, len(GRID))
