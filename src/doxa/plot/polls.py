"""Figures of a forecast and of a backtest."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.transforms import blended_transform_factory, offset_copy

from doxa.core.formatting import format_probability
from doxa.plot.colours import Overrides, assign_colours, assign_labels
from doxa.plot.style import BLUE, GREY, VERMILION, escape_label, format_percent_ticks, prepare_axes
from doxa.polls import Backtest, Forecast, PartyBacktest
from doxa.polls.formatting import format_basis, format_scope
from doxa.polls.selection.lineup import OTHERS

__all__ = ["backtest_calibration", "forecast_history", "house_effects", "poll_trend"]

MAX_POLLSTERS = 20

_MIN_WIDE_INCHES = 6


def poll_trend(
    result: Forecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot the polls, the smoothed trend and the forecast for election day, with 90% intervals.

    Parameters
    ----------
    result : Forecast
        The result of `doxa.forecast`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = prepare_axes(ax)
    trend, dates, scaled = result.trend, result.used.polls["date"], result.poll_shares
    caption = textwrap.fill(
        f"{format_basis(result.overview)}. {format_scope(result.overview)}",
        int(13 * _get_width(ax)),
        max_lines=5,
    )
    colours, labels = assign_colours(result, colours), assign_labels(result, labels)
    opacity = float(np.clip(6 / np.sqrt(len(dates)), 0.12, 0.6))
    candidates = result.candidates.sort_values("share", ascending=False, kind="stable")
    for name, probability, share, low, high in candidates.itertuples():
        colour, is_contender = (
            colours[name],
            name != OTHERS and (probability >= 0.01 or len(result.contenders) < 4),
        )
        ax.scatter(dates, scaled[name], s=9, color=colour, alpha=opacity, linewidths=0, rasterized=True)
        ax.fill_between(trend.index, trend["low", name], trend["high", name], color=colour, alpha=0.13, lw=0)
        label = f"{labels[name]} {share:.1%}" + f" (first: {format_probability(probability)})" * is_contender
        ax.plot(trend["share", name], color=colour, lw=2, label=label)
        projection = pd.Series([trend["share", name].iloc[-1], share], [trend.index[-1], result.election_day])
        ax.plot(projection, ":", color=colour)
        ax.errorbar(
            result.election_day, share, [[share - low], [high - share]], fmt="o", color=colour, capsize=4
        )
    ax.set_ylabel("Share")
    ax.set_title(
        f"Polls and forecast for {result.election_day.date()}", pad=12 * (1 + caption.count("\n")) + 8
    )
    ax.annotate(
        escape_label(caption),
        (0.5, 1),
        (0, 4),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="center",
        va="bottom",
        size=8,
    )
    return _format_date_axes(ax)


def forecast_history(
    history: pd.DataFrame, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot each candidate's probability of the most votes by date.

    Parameters
    ----------
    history : pandas.DataFrame
        The result of `Forecast.history`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = prepare_axes(ax)
    colours, labels = assign_colours(history.columns, colours), assign_labels(history.columns, labels)
    # Many lines at 0 would only hide each other.
    for name in history.columns[(history.max() >= 0.01) | (history.shape[1] < 4)]:
        ax.plot(history[name], "o-", color=colours[name], ms=3.5, label=labels[name], clip_on=False)
    ax.set(ylim=(0, 1), ylabel="Chance of most votes")
    return _format_date_axes(ax)


def house_effects(
    result: Forecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot how far the pollsters with most polls overstate each candidate.

    Parameters
    ----------
    result : Forecast
        The result of `doxa.forecast`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = prepare_axes(ax)
    effects = 100 * result.house_effects.head(MAX_POLLSTERS).sort_values(result.share.idxmax())
    counts, rows = result.used.polls["pollster"].value_counts(), np.arange(len(effects))
    # With two candidates, the second's effects only mirror the first's.
    plotted_names = [result.share.idxmax()] if effects.shape[1] == 2 else effects.columns
    colours, labels = assign_colours(result, colours), assign_labels(result, labels)
    for name in plotted_names:
        ax.plot(effects[name], rows, "o", color=colours[name], label=labels[name])
    ax.axvline(0, color=GREY, lw=1, zorder=0)
    ax.set_yticks(
        rows,
        [f"{escape_label(name[: int(4.5 * _get_width(ax))])} ({counts[name]})" for name in effects.index],
    )
    ax.grid(axis="y", alpha=0.25)
    ax.set(xlabel="Points of share overstated", ylabel="Pollster (polls)")
    if len(plotted_names) == 1:  # a legend's one dot would look like the first pollster's
        ax.set_xlabel(f"Points overstated for {labels[plotted_names[0]]}")
        return ax
    return _add_legend(ax)


def backtest_calibration(result: Backtest | PartyBacktest, *, ax: Axes | None = None) -> Axes:
    """Plot how often forecasts of each probability came true, with 95% intervals, against the diagonal.

    For three or more parties, plot each error against its forecast share and its 90% interval instead.

    Parameters
    ----------
    result : Backtest or PartyBacktest
        The result of `doxa.backtest`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = prepare_axes(ax)
    if isinstance(result, PartyBacktest):
        return _plot_share_errors(result, ax)
    bins = result.compute_reliability()
    ax.plot([0, 1], [0, 1], color=GREY, lw=1)
    errors = [bins["observed"] - bins["low"], bins["high"] - bins["observed"]]
    ax.errorbar(bins["forecast"], bins["observed"], errors, fmt="o", color=BLUE, capsize=3)
    for races, forecast, _, _, high in bins.itertuples(index=False):
        ax.annotate(f"{races:,}", (forecast, high), (0, 4), textcoords="offset points", ha="center", size=8)
    for axis in (ax.xaxis, ax.yaxis):
        format_percent_ticks(axis)
    ax.set(
        xlabel=f"Forecast chance that {escape_label(result.candidates[0])} wins (races above each bar)",
        ylabel="Share of those races won",
        ylim=(-0.03, 1.08),
        title=f"{len(result.scored):,} races, Brier score {result.brier:.4f}"
        if len(bins)
        else "No race is scored",
    )
    return ax


def _plot_share_errors(result: PartyBacktest, ax: Axes) -> Axes:
    share, low, high, actual = (100 * result.scored[name] for name in ("share", "low", "high", "result"))
    ax.vlines(share, low - share, high - share, color=GREY, alpha=0.3, lw=1)
    ax.scatter(share, actual - share, 14, np.where(actual.between(low, high), BLUE, VERMILION), zorder=2)
    ax.axhline(0, color=GREY, lw=1)
    title = f"{result.coverage:.0%} of results lie in their 90% intervals (grey)"
    ax.set(
        xlabel="Forecast share (%)",
        ylabel="Result less forecast (points)",
        title=title if len(share) else "No race is scored",
    )
    return ax


def _format_date_axes(ax: Axes) -> Axes:
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    format_percent_ticks(ax.yaxis)
    ax.grid(axis="y", alpha=0.25)
    return _add_legend(ax)


def _add_legend(ax: Axes) -> Axes:
    """Put the legend beside the axes, or below them in a narrow figure."""
    labels = ax.get_legend_handles_labels()[1]
    options: dict[str, Any] = {
        "frameon": False,
        "handlelength": 1.2,
        "fontsize": 10 if len(labels) <= 12 else 8,
    }
    if _get_width(ax) >= _MIN_WIDE_INCHES:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **options)
    else:
        below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-34, units="points")
        anchor = blended_transform_factory(ax.figure.transSubfigure, below)
        widths = (max(map(len, label.splitlines())) + 6 for label in labels)
        lengths = np.cumsum(sorted(widths, reverse=True))
        column_count = max(int((lengths <= 13 * _get_width(ax)).sum()), 1)
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=anchor,
            ncols=column_count,
            columnspacing=1,
            **options,
        )
    return ax


def _get_width(ax: Axes) -> float:
    """Return the width of the figure, in inches."""
    return ax.figure.bbox.width / ax.figure.dpi
