"""Figures of a forecast of many races."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgb
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.formatting import format_probability
from doxa.core.validation import validate_int
from doxa.plot.colours import Overrides, assign_colours, assign_labels
from doxa.plot.style import BLACK, GREY, escape_label, format_percent_ticks, prepare_axes
from doxa.polls import RacesForecast
from doxa.polls.races.formatting import format_conditions
from doxa.polls.races.united_states import DISTRICT_STATES, load_units

__all__ = ["plot_races", "plot_tile_map", "plot_totals"]

RACE_COUNT = 15

_NEUTRAL = "#eeeeee"
_TAIL = 0.0005  # of the totals, on each side, which the histogram omits


def plot_totals(
    result: RacesForecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot the distribution of the first side's electoral votes or seats, coloured by who wins.

    Parameters
    ----------
    result : RacesForecast
        The result of `doxa.forecast_races`.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, RacesForecast)
    ax, colours, labels = prepare_axes(ax), assign_colours(result, colours), assign_labels(result, labels)
    totals, chamber = result.totals.to_numpy(), result.chamber
    low, high = np.quantile(totals[:, 0], [_TAIL, 1 - _TAIL], method="inverted_cdf")
    boundary = chamber.count_required(0) + chamber.continuing[0] - 0.5
    edges = np.arange(low, high + 2) - 0.5
    winners, (first, second) = chamber.select_winners(totals), result.totals.columns[:2]
    groups = [
        (labels[first], colours[first], winners == 0),
        (labels[second], colours[second], winners == 1),
        ("Tie" if totals.shape[1] == 2 else "Neither", GREY, ~np.isin(winners, (0, 1))),
    ]
    baseline = np.zeros(len(edges) - 1)
    for label, colour, mask in groups:
        top = baseline + np.histogram(totals[mask, 0], edges)[0] / len(totals)
        if mask.any():
            label = f"{label}: {format_probability(mask.mean())}"
            ax.stairs(top, edges, baseline=baseline, fill=True, color=colour, lw=0, label=label)
        baseline = top
    ax.axvline(boundary, color=BLACK, lw=1, ymax=0.8)
    ax.text(boundary, 0.81, f"{boundary + 0.5:,.0f} to win", transform=ax.get_xaxis_transform(), ha="center")
    ax.set(
        xlabel=f"{result.unit.capitalize()} for {labels[first]}",
        ylabel="Chance",
        ylim=(0, 1.3 * baseline.max()),
    )
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    format_percent_ticks(ax.yaxis)
    ax.legend(
        frameon=False,
        loc="upper center",
        ncols=3,
        handlelength=0.9,
        handletextpad=0.4,
        columnspacing=0.9,
        fontsize=9,
        borderaxespad=0,
    )
    return _add_conditions(result, labels, ax)


def plot_tile_map(
    result: RacesForecast, *, colours: Overrides = None, labels: Overrides = None, ax: Axes | None = None
) -> Axes:
    """Plot a tile for each US state, coloured by its win probability, with its electoral votes.

    Parameters
    ----------
    result : RacesForecast
        The result of `doxa.forecast_races`, for races in US states.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, RacesForecast)
    if (tiles := result.tiles) is None:
        raise InputError("A tile map needs a US state for every race. Use plot_races instead.")
    ax, labels = prepare_axes(ax), assign_labels(result, labels)
    colour_map = _build_colour_map(result, colours)
    tiles = tiles.join(result.races[["win_probability", "weight"]])
    for tile in tiles.itertuples():
        colour = colour_map(float(tile.win_probability))
        edge_width = 1.2 * min(3 * tile.width, 1)
        ax.add_patch(Rectangle((tile.x, tile.y), tile.width, 1, fc=colour, ec="white", lw=edge_width))
    has_weights = bool((tiles["weight"] != 1).any())
    for label, group in tiles.groupby("label"):
        text = DISTRICT_STATES[label] + label[1] if label in DISTRICT_STATES else label
        text += f"\n{group['weight'].sum()}" * has_weights
        is_dark = np.dot(to_rgb(colour_map(group["win_probability"].mean())), [0.3, 0.59, 0.11]) < 0.55
        x, y = group["x"].min() + 0.5, group["y"].min() + 0.53
        ax.text(
            x, y, text, ha="center", va="center", size=9, color="white" if is_dark else BLACK, linespacing=1
        )
    absent = load_units().drop(index=[*tiles["label"], *DISTRICT_STATES], errors="ignore")
    for tile in absent.itertuples():
        ax.add_patch(Rectangle((tile.x + 0.04, tile.y + 0.04), 0.92, 0.92, fc="none", ec=_NEUTRAL))
        ax.text(tile.x + 0.5, tile.y + 0.53, tile.Index, ha="center", va="center", size=9, color="#c4c4c4")
    ax.set(xlim=(0, 11), ylim=(9.5, 0), aspect="equal")
    ax.set_axis_off()

    key = ax.inset_axes((0.2, 0.085, 0.6, 0.03))
    key.imshow([np.linspace(1, 0, 101)], colour_map, aspect="auto", extent=(0, 1, 0, 1))
    first, second = (labels[name] for name in result.totals.columns[:2])
    key.set_xticks([0, 0.5, 1], [f"{first} certain", "Even", f"{second} certain"], size=9)
    key.set(yticks=[], frame_on=False)
    return _add_conditions(result, labels, ax)


def plot_races(
    result: RacesForecast,
    count: int = RACE_COUNT,
    *,
    colours: Overrides = None,
    labels: Overrides = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the first side's share in the closest races, with 90% intervals and win probabilities.

    Parameters
    ----------
    result : RacesForecast
        The result of `doxa.forecast_races`.
    count : int
        The maximum number of races.
    colours, labels : mapping, optional
        The colours and the displayed names of some candidates.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, RacesForecast)
    ax, colours, labels = prepare_axes(ax), assign_colours(result, colours), assign_labels(result, labels)
    races, (first, second) = result.races[result.races["weight"] > 0], result.totals.columns[:2]
    closest = (races["win_probability"] - 0.5).abs().nsmallest(validate_int("count", count, 1))
    races, rows = races.loc[closest.index].sort_values("share"), np.arange(len(closest))
    leader_colours = [colours[first if share > 0.5 else second] for share in races["share"]]
    ax.axvline(0.5, color=GREY, lw=1)
    ax.hlines(rows, races["low"], races["high"], leader_colours, lw=5, alpha=0.35)
    ax.scatter(races["share"], rows, 30, leader_colours, zorder=3)
    names = [escape_label(name[:28]) for name in races["name"]]
    ax.set_yticks(
        rows,
        [
            f"{name} ({format_probability(probability)})"
            for name, probability in zip(names, races["win_probability"], strict=True)
        ],
    )
    format_percent_ticks(ax.xaxis)
    ax.set(
        xlabel=f"Share of {labels[first]}",
        ylabel=f"Race (chance of a win for {labels[first]})",
        ylim=(-0.7, len(rows) - 0.3),
    )
    return _add_conditions(result, labels, ax)


def _build_colour_map(result: RacesForecast, colours: Overrides) -> Colormap:
    """Return the map from the first side's win probability to a colour."""
    first, second = list(assign_colours(result, colours).values())[:2]
    return LinearSegmentedColormap.from_list("sides", [second, _NEUTRAL, first])


def _add_conditions(result: RacesForecast, labels: dict[str, str], ax: Axes) -> Axes:
    """Give a conditional forecast a title, so that it cannot pass for the unconditional one."""
    winners = {
        escape_label(result.races["name"][race]): labels[name] for race, name in result.conditions.items()
    }
    if winners:
        ax.set_title(format_conditions(winners), size=10, wrap=True)
    return ax
