"""Plots of the stability condition, of capture probabilities and of placements."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.media.stability import Capture, StabilityResult, critical_pull
from doxa.plot.style import (
    BLACK,
    BLUE,
    COLOUR_MAP,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    VERMILION,
    escape_label,
    prepare_axes,
)

if TYPE_CHECKING:
    from doxa.media.placement import Defence, Exposure, Placement

_LAMBDA_P_LABEL = r"Partisans' grip $\lambda_p$"
_MAX_BARS = 25
_OUTCOME_STYLES = {
    "truth": ("Learn the truth", GREEN),
    "false_bias": ("Settle on a false bias", VERMILION),
    "unsettled": ("Never settle", BLUE),
    "torn": ("Torn between sources", PURPLE),
    "undecided": ("Undecided", GREY),
}


def phase_diagram(
    contest: StabilityResult | float, runs: pd.DataFrame | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the threshold between turbulence and false consensus, over learning rate and lambda_p.

    Parameters
    ----------
    contest : StabilityResult or float
        A result of `doxa.stability`, whose society is then marked. Or the KL divergence from the true bias
        to the partisans' bias.
    runs : pandas.DataFrame, optional
        A table from `capture_many` with two or more learning rates, each with two or more networks. Each
        row becomes a cell, coloured by its capture probability.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> society = doxa.Society(doxa.Network.complete(11), 0.25, partisans={0: 0.3, 1: 0.3})
    >>> ax = doxa.plot.phase_diagram(doxa.stability(society, doxa.Coin(0.6)))
    >>> ax.lines[-1].get_xydata().round(6).tolist()  # the society's learning rate and lambda_p
    [[0.25, 0.2]]
    """
    if not isinstance(contest, StabilityResult):
        divergence, point = validate_float("contest", contest, 1e-12), None
    elif contest.threshold is None:
        raise InputError(
            "A phase diagram needs a component of allies whose sources all hold one false bias. "
            "Use outcome_bars, or choose another component with component_of."
        )
    else:
        divergence, rate = contest.threshold.divergence, contest.shared_learning_rate
        point = None if rate is None else (rate, contest.threshold.lambda_p)
        label = "this society" if len(contest.pieces) == 1 else f"component {contest.component}"
    ax, critical = prepare_axes(ax), float(critical_pull(divergence))
    rates = np.linspace(0.001, 0.55, 400)
    threshold = critical / rates
    if runs is None:
        top = min(1, max(8 * critical, 1.3 * point[1] if point else 0))
        ax.set(xlim=(0, 0.5), ylim=(0, top))
        ax.fill_between(rates, threshold, 0, color=BLUE, alpha=0.12, linewidth=0)
        ax.fill_between(rates, np.minimum(threshold, top), top, color=ORANGE, alpha=0.25, linewidth=0)
        text_style: dict[str, Any] = {"transform": ax.transAxes, "weight": "bold", "va": "top"}
        ax.text(0.03, 0.95, "Turbulent", color=BLUE, **text_style)
        if critical < 0.35 * top:
            ax.text(0.97, 0.95, "False consensus", color=VERMILION, ha="right", **text_style)
    else:
        _draw_capture_cells(ax, runs)
    ax.plot(rates, threshold, color=VERMILION if runs is None else "red", linewidth=2)
    if point:
        ax.plot(*point, "o", color=BLACK, markeredgecolor="white", markersize=9, clip_on=False, zorder=5)
        offset, alignment = (-8, "right") if point[0] > 0.35 else (8, "left")
        ax.annotate(label, point, (offset, 5), textcoords="offset points", ha=alignment)
    ax.set(xlabel=r"Learning rate $\mu$", ylabel=_LAMBDA_P_LABEL)
    return ax


def outcome_bars(result: StabilityResult, *, ax: Axes | None = None) -> Axes:
    """Draw the number of agents with each outcome.

    Parameters
    ----------
    result : StabilityResult
        A result of `doxa.stability`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    ax, counts = prepare_axes(ax), result.counts
    counts = counts[(counts.index != "undecided") | (counts > 0)]
    labels, colours = zip(*(_OUTCOME_STYLES[name] for name in counts.index), strict=True)
    ax.bar_label(ax.barh(labels, counts, color=colours), fmt="{:,.0f}", padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.15)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="Persuadable agents")
    return ax


def lambda_p_histogram(
    samples: ArrayLike | Mapping[str, ArrayLike], *, critical: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the distribution of lambda_p over random networks.

    Parameters
    ----------
    samples : array_like or mapping of str to array_like
        The values from `sample_lambda_p`, or several such samples by label.
    critical : float, optional
        The critical lambda_p, which is marked with a vertical line.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    ax, labelled = prepare_axes(ax), samples if isinstance(samples, Mapping) else {"": samples}
    edges = np.histogram_bin_edges(np.concatenate([np.ravel(values) for values in labelled.values()]), 70)
    for index, (label, values) in enumerate(labelled.items()):
        density, colour = np.histogram(values, edges, density=True)[0], PALETTE[index % len(PALETTE)]
        ax.stairs(density, edges, color=colour, fill=True, alpha=0.15)
        ax.stairs(density, edges, color=colour, linewidth=1.5, label=escape_label(label))
    if critical is not None:
        ax.axvline(critical, color=BLACK, linestyle="--", linewidth=1, label="partisans win to the right")
    if critical is not None or isinstance(samples, Mapping):
        ax.legend(frameon=False)
    ax.set(xlabel=_LAMBDA_P_LABEL, ylabel="Probability density")
    return ax


def capture_curve(capture: Capture, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the capture probability against the step, with its 95% interval.

    Parameters
    ----------
    capture : Capture
        A result of `doxa.capture`.
    label : str, optional
        A legend entry. Each further call on the same axes uses the next colour.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    ax, curve = prepare_axes(ax), capture.curve
    colour = PALETTE[len(ax.lines) % len(PALETTE)]
    ax.fill_between(curve.index, curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0)
    ax.plot(curve.index, curve["chance"], color=colour, label=label and escape_label(label))
    ax.set(xlabel="Step", ylabel=f"Chance that all are sure of {capture.bias:g}", ylim=(0, 1.02))
    ax.margins(x=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if label:
        ax.legend(frameon=False)
    return ax


def placement_bars(answer: "Exposure | Placement | Defence", *, ax: Axes | None = None) -> Axes:
    """Draw the most exposed agents, or the result of a search beside its baseline heuristics.

    Parameters
    ----------
    answer : Exposure, Placement or Defence
        A result of `doxa.exposure`, `doxa.worst_placement` or `doxa.smallest_defence`. The first 25 rows of
        its table are drawn.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    ax, column = prepare_axes(ax), answer.table.iloc[:_MAX_BARS, 0]
    colours = [VERMILION if index == 0 or column.name == "gain" else GREY for index in range(len(column))]
    bars = ax.barh(
        range(len(column)), column, color=colours, tick_label=list(map(escape_label, column.index))
    )
    ax.bar_label(bars, fmt="{:,.3g}" if column.max() < 100 else "{:,.0f}", padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.15)
    measure = "harm" if "harm" in answer.table else r"$\lambda_p$"
    labels = {
        "gain": f"Rise in {measure} if this agent turned partisan",
        "lambda_p": _LAMBDA_P_LABEL,
        "harm": "Harm: mean belief in the false bias",
    }
    ax.set_xlabel(labels.get(column.name, str(column.name).capitalize()))
    ax.set_ylabel(column.index.name.capitalize())
    return ax


def _draw_capture_cells(ax: Axes, runs: pd.DataFrame) -> None:
    """Draw a column of cells for each learning rate. Each cell is centred on its network's lambda_p."""
    columns = [column.groupby("lambda_p")["chance"].mean() for _, column in runs.groupby("learning_rate")]
    if len(columns) < 2 or min(map(len, columns)) < 2:
        raise InputError("runs must cover two or more learning rates, each with two or more networks.")
    x = _compute_cell_edges(np.unique(runs["learning_rate"].dropna()))
    for index, column in enumerate(columns):
        y, values = _compute_cell_edges(column.index.to_numpy()), column.to_numpy()[:, None]
        mesh = ax.pcolormesh(
            x[index : index + 2], y, values, vmin=0, vmax=1, cmap=COLOUR_MAP, rasterized=True
        )
    ax.figure.colorbar(mesh, ax=ax, label="Chance of capture")
    ax.set(xlim=(x[0], x[-1]), ylim=(runs["lambda_p"].min(), runs["lambda_p"].max()))


def _compute_cell_edges(centres: np.ndarray) -> np.ndarray:
    midpoints = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[2 * centres[0] - midpoints[0]], midpoints, [2 * centres[-1] - midpoints[-1]]])
