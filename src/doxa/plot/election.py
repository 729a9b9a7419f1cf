"""Figures of races and electorates."""

from collections.abc import Hashable
from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from doxa.core.arrays import require_type
from doxa.core.datasets import normalize_result
from doxa.core.intervals import UNIT_INTERVAL, estimate_mean
from doxa.core.validation import require_choice, validate_float
from doxa.election import FakeNews, Race, timing_curve, win_probability, worst_timing
from doxa.election.metrics import normalize_polls
from doxa.election.model.news import News, normalize_news
from doxa.plot.style import BLACK, BLUE, GREEN, GREY, PALETTE, PURPLE, VERMILION, escape_label, prepare_axes

_MAX_DENSITIES = 6
_MAX_RELEASE_LINES = 30
_CATEGORY_STYLES = {
    "unaware": ("Unaware (I)", VERMILION),
    "wary": ("Wary (II)", GREEN),
    "informed": ("Informed (III)", BLUE),
    "mixed": ("Mixed", PURPLE),
}


def poll_paths(
    run: xr.Dataset, candidate: Hashable | None = None, *, replica: int | None = None, ax: Axes | None = None
) -> Axes:
    """Plot a candidate's share in one replica for each category, and mark the releases.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `Race.simulate`.
    candidate, replica : hashable, optional
        By default, the first of each.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    dimensions = {"share": "category replica time candidate", "releases": "replica release?"}
    run = normalize_result(run, ["race"], "a result of Race.simulate", **dimensions)
    ax, index = prepare_axes(ax), get_label_index(run, "candidate", candidate)
    selected = run.isel(replica=get_label_index(run, "replica", replica), candidate=index)
    for category in run["category"].values:
        label, colour = _CATEGORY_STYLES[category]
        ax.plot(run["time"], selected["share"].sel(category=category), color=colour, lw=1.3, label=label)
    favours, releases = run["favours"].values, selected["releases"].values
    placement: dict[str, Any] = {"transform": ax.get_xaxis_transform()}
    for name, marker in zip(dict.fromkeys(favours), cycle("^vosD")):
        if (times := releases[(favours == name) & ~np.isnan(releases)]).size:
            ax.vlines(times if times.size <= _MAX_RELEASE_LINES else [], 0, 1, GREY, ":", lw=0.8, **placement)
            label = f"Release for {escape_label(name)}"
            ax.plot(times, np.full(times.size, 0.02), marker, color=BLACK, ms=5, label=label, **placement)
    label_share_axes(ax, run, index, "Share")
    return ax


def electorate_vote(run: xr.Dataset, candidate: Hashable | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot a candidate's mean share of the vote for each category, with 95% bands.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `Electorate.simulate`.
    candidate : hashable, optional
        By default, the first.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    run = normalize_polls(run)
    ax, index = prepare_axes(ax), get_label_index(run, "candidate", candidate)
    for category in run["category"].values:
        label, colour = _CATEGORY_STYLES[category]
        shares = run["share"].sel(category=category).isel(candidate=index).values
        mean = draw_mean_band(ax, run["time"], shares, colour, 0.15)
        ax.plot(run["time"], mean, "--" if category == "informed" else "-", color=colour, label=label)
    label_share_axes(ax, run, index, "Mean vote")
    return ax


def win_probability_surface(
    horizon: float = 1.0, *, highest_rate: float = 2.0, above: float = 0.5, ax: Axes | None = None
) -> Axes:
    """Plot the win probability in a two-candidate race over today's share and the information rate.

    Parameters
    ----------
    horizon : float
        The time to the election.
    highest_rate : float
        The upper limit of the rate axis.
    above : float
        The share to exceed.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, ticks = prepare_axes(ax), np.linspace(0, 1, 5)
    shares, rates = (
        np.linspace(0, 1, 401),
        np.linspace(0, validate_float("highest_rate", highest_rate, 0), 201),
    )
    probabilities = win_probability(shares, rates[:, None], horizon, above=above)
    contours = ax.contourf(shares, rates, probabilities.clip(0, 1), np.linspace(0, 1, 21), cmap="RdBu")
    label = "Chance of winning" if above == 0.5 else f"Chance of passing {above:.0%}"
    ax.figure.colorbar(contours, ax=ax, label=label, format=FuncFormatter(format_percent), ticks=ticks)
    ax.set(xlabel="Share today", ylabel="Information rate")
    ax.xaxis.set_major_formatter(format_percent)
    return ax


def release_timing(race: Race, news: FakeNews, *, ax: Axes | None = None) -> Axes:
    """Plot the favoured candidate's win probability against the release time of one item.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews
        Supplies the item. Its own release times are ignored.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("race", race, Race)
    require_type("news", news, FakeNews)
    ax, index, times = prepare_axes(ax), race.get_index(news.favours), np.linspace(0, race.horizon, 201)
    if news.shape is None:
        times = np.union1d(times, worst_timing(race, news.favours, strength=1, decay=news.decay).times or [])
    curve = timing_curve(race, news, times).iloc[:, index]
    ax.plot(times, curve, color=VERMILION, label="With one fake item")
    ax.axhline(race.win_probability().iloc[index], color=BLUE, ls="--", label="Without")
    peak_time, peak, name = curve.idxmax(), curve.max(), escape_label(news.favours)
    ax.plot(peak_time, peak, "o", color=BLACK, label=f"Worst: {peak:.1%} at {peak_time:.3g}")
    ax.set(xlabel="Release time", ylabel=f"Chance that {name} wins", xlim=(0, race.horizon))
    ax.yaxis.set_major_formatter(format_percent)
    ax.legend(edgecolor="none")
    return ax


def final_share_density(race: Race, news: News = None, *, ax: Axes | None = None) -> Axes:
    """Plot the density of the final share of one of two candidates, or of up to six of more.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews or list of FakeNews, optional
        Fake news that the voters are unaware of. The density without it is then dashed.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("race", race, Race)
    ax, favoured = prepare_axes(ax), [race.get_index(source.favours) for source in normalize_news(news)]
    cases = [(news, "-"), (None, "--")] if favoured else [(None, "-")]
    if len(race.candidates) == 2:  # each density is the mirror image of the other
        indices = favoured[:1] or [0]
    else:
        by_share = np.argsort(-race.prior, kind="stable").tolist()
        indices = sorted(list(dict.fromkeys(favoured + by_share))[:_MAX_DENSITIES])
    limits = np.hstack([race.share_quantiles([0.001, 0.999], case).iloc[:, indices] for case, _ in cases])
    shares = np.unique(np.linspace(limits[0], limits[1], 400 // len(race.candidates) + 40))
    for case, style in cases:
        for k, (name, density) in enumerate(race.share_density(shares, case).iloc[:, indices].items()):
            colour = PALETTE[(k + 3) % len(PALETTE)]
            ax.plot(shares, density, style, color=colour, label=escape_label(name) if style == "-" else None)
            ax.fill_between(shares, density, color=colour, alpha=0.12 * (style == "-"), lw=0)
    if favoured:
        ax.plot([], [], "--", color=GREY, label="Without fake news")
    ax.set(xlabel="Final share", ylabel="Density", ylim=(0, None))
    ax.xaxis.set_major_formatter(format_percent)
    ax.legend(edgecolor="none")
    return ax


def format_percent(fraction: float, _: object) -> str:
    """Return the tick label of `fraction`."""
    return f"{100 * fraction:g}%"


def get_label_index(run: xr.Dataset, dimension: str, label: Hashable | None) -> int:
    """Return the index of `label` along a `dimension` of `run`, or 0 if `label` is None."""
    labels = run[dimension].values.tolist()
    return 0 if label is None else labels.index(require_choice(dimension, label, labels))


def draw_mean_band(ax: Axes, times: Any, shares: np.ndarray, colour: str, alpha: float) -> np.ndarray:
    """Shade the 95% interval of the mean of `shares`, with shape (replica, time), and return that mean."""
    mean, low, high = np.array([estimate_mean(poll).clip(UNIT_INTERVAL) for poll in shares.T]).T
    ax.fill_between(times, low, high, color=colour, alpha=alpha, lw=0)
    return mean


def label_share_axes(ax: Axes, run: xr.Dataset, index: int, quantity: str) -> None:
    """Add the labels and the legend to a plot of a `quantity` over time for the candidate at `index`."""
    if run.sizes["candidate"] == 2:
        ax.axhline(0.5, color=GREY, lw=0.8, zorder=0)
    name = escape_label(run["candidate"].values[index])
    ax.set(xlabel="Time", ylabel=f"{quantity} of {name}", xlim=(0, float(run["time"][-1])))
    ax.yaxis.set_major_formatter(format_percent)
    ax.legend(edgecolor="none")
