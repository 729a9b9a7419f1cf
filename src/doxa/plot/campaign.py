"""Figures of campaigns on a network."""

from collections.abc import Hashable
from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from doxa.core.arrays import require_type
from doxa.core.formatting import format_count
from doxa.core.intervals import estimate_share
from doxa.core.validation import require_choice
from doxa.joined import WaryChoice
from doxa.joined.metrics import normalize_campaign
from doxa.plot.election import draw_mean_band, format_percent, get_label_index, label_share_axes
from doxa.plot.style import BLACK, BLUE, GREEN, GREY, PALETTE, VERMILION, escape_label, prepare_axes

_QUANTITIES = {"share": "Mean belief in favour", "votes": "Vote share"}
_MAX_GROUPS = 6


def campaign_paths(
    run: xr.Dataset,
    candidate: Hashable | None = None,
    *,
    quantity: str = "share",
    replica: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a candidate's support over time, among all agents and in the six largest groups.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `campaign`.
    candidate : hashable, optional
        By default, the first.
    quantity : {"share", "votes"}
        The mean belief, or the share of the votes.
    replica : int, optional
        By default the mean of all replicas is drawn, with a 95% band for all agents.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_choice("quantity", quantity, _QUANTITIES)
    run = normalize_campaign(run)
    ax, index = prepare_axes(ax), get_label_index(run, "candidate", candidate)
    replicas = slice(None) if replica is None else [get_label_index(run, "replica", replica)]
    lines = [("Everyone", BLACK, run[quantity].isel(replica=replicas).values)]
    if "group_size" in run:
        largest = np.argsort(-run["group_size"].values, kind="stable")[:_MAX_GROUPS]
        for group, colour in zip(np.sort(largest), cycle(PALETTE)):
            paths = run[f"group_{quantity}"].isel(replica=replicas, group=group).values
            lines.append((escape_label(run["group"].values[group]), colour, paths))
    for label, colour, paths in lines:
        shares = paths[..., index] / paths.sum(axis=-1)
        if colour == BLACK:  # the groups share their draws, so their bands would only overlap this one
            draw_mean_band(ax, run["time"], shares, colour, 0.1)
        ax.plot(run["time"], shares.mean(axis=0), color=colour, lw=1.4, label=label)
    label_share_axes(ax, run, index, _QUANTITIES[quantity])
    return ax


def campaign_winners(run: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Plot each candidate's win probability with and without the fake news, with 95% intervals.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `campaign`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    run = normalize_campaign(run)
    ax, names, count = prepare_axes(ax), run["candidate"].values, run.sizes["replica"]
    series = [("winner", "With fake news", VERMILION)]
    if "clean_winner" in run and run.attrs["news"] not in ("None", "[]"):
        series.append(("clean_winner", "Without", BLUE))
    height = 0.8 / len(series)
    for k, (variable, label, colour) in enumerate(series):
        win_counts = (run[variable].values[:, None] == names).sum(axis=0)
        estimates = np.array([estimate_share(win_count, count) for win_count in win_counts])
        _draw_bars(ax, estimates, (k + 0.5) * height - 0.4, height=height, color=colour, label=label)
    if len(series) > 1:
        ax.legend(edgecolor="none", loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    _label_bars(ax, list(map(escape_label, names)), f"Chance of winning, from {format_count(count, 'run')}")
    return ax


def wary_bars(choice: WaryChoice, *, ax: Axes | None = None) -> Axes:
    """Plot the flip probability under each method of selecting wary agents, with 95% intervals.

    Parameters
    ----------
    choice : WaryChoice
        A result of `choose_wary`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("choice", choice, WaryChoice)
    ax, methods = prepare_axes(ax), ["nobody", "by chance", "by degree", "chosen", "everybody"]
    colours = [GREEN if method == "chosen" else GREY for method in methods]
    _draw_bars(ax, choice.table.loc[methods, ["flip", "low", "high"]].values, 0, height=0.7, color=colours)
    names = ["Nobody", *(f"{len(choice.agents):,} {method}" for method in methods[1:-1]), "Everybody"]
    _label_bars(ax, names, "Chance that fake news flips the result")
    ax.set_ylabel("Who is made wary")
    return ax


def _draw_bars(ax: Axes, estimates: np.ndarray, offset: float, **style: Any) -> None:
    value, low, high = estimates.T
    bars = ax.barh(np.arange(len(value)) + offset, value, xerr=[value - low, high - value], **style)
    ax.bar_label(bars, [f"{probability:.1%}" for probability in value], padding=4)


def _label_bars(ax: Axes, names: list[str], quantity: str) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    ax.margins(x=0.15)
    ax.set_xlabel(quantity)
    ax.xaxis.set_major_formatter(format_percent)
