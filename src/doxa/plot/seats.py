"""Figures of a forecast of a parliament, and of an election in two rounds."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.formatting import format_probability
from doxa.plot.colours import Overrides, assign_colours, assign_labels
from doxa.plot.style import BLACK, GREY, escape_label, format_percent_ticks, prepare_axes
from doxa.polls import RunoffForecast, SeatsForecast

__all__ = ["plot_coalitions", "plot_runoff", "plot_seats"]

_LABEL_WIDTH = 22


def plot_seats(
    result: SeatsForecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot each party's mean seats, with 90% intervals.

    Parameters
    ----------
    result : SeatsForecast
        The result of `Forecast.allocate_seats`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, SeatsForecast)
    ax, colours, labels = prepare_axes(ax), assign_colours(result, colours), assign_labels(result, labels)
    parties = result.parties.sort_values("seats", ascending=False, kind="stable")
    ax.barh(np.arange(len(parties)), parties["seats"], 0.7, color=[colours[name] for name in parties.index])
    texts = [f"{row.seats:.0f} ({row.low} to {row.high})" for row in parties.itertuples()]
    _plot_intervals(ax, parties, [labels[name] for name in parties.index], texts)
    if parties["high"].max() >= 0.9 * result.majority:
        _plot_majority(ax, result)
    ax.set_xlabel("Seats, with 90% intervals")
    return ax


def plot_coalitions(
    result: SeatsForecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot each coalition's mean seats by party, with its 90% interval and its probability of a majority.

    Parameters
    ----------
    result : SeatsForecast
        The result of `Forecast.allocate_seats` with `coalitions`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, SeatsForecast)
    if result.coalitions.empty:
        raise InputError("This forecast has no coalitions. Pass them to allocate_seats.", "coalitions")
    ax, colours, labels = prepare_axes(ax), assign_colours(result, colours), assign_labels(result, labels)
    coalitions, names = result.coalitions.sort_values("seats", ascending=False, kind="stable"), []
    for row, name in enumerate(coalitions.index):
        members = result.members[name]
        seats = result.parties["seats"][members]
        ax.barh(
            row,
            seats,
            0.6,
            seats.cumsum() - seats,
            color=[colours[party] for party in members],
            ec="white",
            lw=0.5,
        )
        names.append(
            " + ".join(labels[party] for party in members)
            if name == "+".join(members)
            else escape_label(name)
        )
    _plot_intervals(ax, coalitions, names, list(map(format_probability, coalitions["majority_probability"])))
    _plot_majority(ax, result)
    ax.set_xlabel("Seats, and chance of a majority")
    return ax


def plot_runoff(
    result: RunoffForecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot each candidate's probabilities of qualifying and of winning. Unpolled run-offs are hatched.

    Parameters
    ----------
    result : RunoffForecast
        The result of `doxa.forecast_runoff`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, RunoffForecast)
    ax, colours, labels = prepare_axes(ax), assign_colours(result, colours), assign_labels(result, labels)
    candidates = result.candidates.sort_values("qualify_probability", ascending=False, kind="stable")
    rows, row_colours = np.arange(len(candidates)), [colours[name] for name in candidates.index]
    wins, unknown = candidates["win_probability"], candidates["unknown_probability"]
    ax.barh(rows, candidates["qualify_probability"], 0.7, color=row_colours, alpha=0.3)
    ax.barh(rows, wins, 0.7, color=row_colours)
    ax.barh(rows, unknown, 0.7, wins, fc="none", ec=row_colours, hatch="////", lw=0)
    _label_rows(ax, [labels[name] for name in candidates.index])
    handles = [Patch(fc=GREY, label="Wins"), Patch(fc=GREY, alpha=0.3, label="Qualifies")]
    handles[1:1] = [Patch(fc="none", ec=GREY, hatch="////", lw=0, label="Unpolled")] * bool(unknown.any())
    ax.legend(
        handles=handles,
        frameon=False,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        columnspacing=1,
        handlelength=1.2,
    )
    format_percent_ticks(ax.xaxis)
    ax.set(xlim=(0, 1), xlabel="Chance")
    return ax


def _plot_intervals(ax: Axes, groups: pd.DataFrame, names: list[str], texts: list[str]) -> None:
    """Plot an interval on each row, with `texts` in a column to the right of the axes."""
    rows = np.arange(len(groups))
    ax.hlines(rows, groups["low"], groups["high"], "white", lw=3.5)
    ax.hlines(rows, groups["low"], groups["high"], BLACK, lw=1.5)
    _label_rows(ax, names)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    column = ax.secondary_yaxis("right")
    column.set_yticks(rows, texts)
    column.tick_params(length=0)
    column.spines["right"].set_visible(False)


def _label_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(np.arange(len(names)), [textwrap.fill(name, _LABEL_WIDTH, max_lines=3) for name in names])
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(names) - 0.4, -0.6)


def _plot_majority(ax: Axes, result: SeatsForecast) -> None:
    ax.axvline(result.majority, color=GREY, lw=1, ls="--")
    ax.text(
        result.majority,
        1.01,
        f"Majority: {result.majority:,}",
        transform=ax.get_xaxis_transform(),
        ha="center",
        va="bottom",
    )
