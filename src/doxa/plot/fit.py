"""Figures of fitted models."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.validation import ensure_list, require_choice
from doxa.inference.classic import TITLES
from doxa.inference.results import ComparisonResult, FitResult, PartisanResult
from doxa.plot.style import BLACK, BLUE, GREY, PALETTE, VERMILION, create_figure, escape_label, prepare_axes

_DEFAULT_AGENT_COUNT = 4
_MAX_POINTS = 5000
_EXTRA_BARS = 10


def fit_paths(
    result: FitResult, *, agents: object = None, trial: object = None, ax: Axes | None = None
) -> Axes:
    """Plot some agents' observed opinions as points, and their fitted opinions as lines.

    Parameters
    ----------
    result : FitResult
        From `doxa.fit`.
    agents : iterable, optional
        Their labels. By default four that span the range of mean opinions.
    trial : optional
        Its label; by default the first.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, FitResult)
    trials = result.fitted["trial"].unique().tolist()
    trial = trials[0] if trial is None else require_choice("trial", trial, trials)
    by_agent = result.fitted[result.fitted["trial"] == trial].groupby("agent", sort=False)
    ranking = by_agent["opinion"].mean().sort_values().index.tolist()
    labels = [require_choice("observed agent", label, ranking) for label in ensure_list(agents)]
    ranks = np.unique(np.linspace(0, len(ranking) - 1, _DEFAULT_AGENT_COUNT).round().astype(int))
    ax = prepare_axes(ax)
    for index, label in enumerate(labels or [ranking[rank] for rank in ranks]):
        rows, colour = by_agent.get_group(label), PALETTE[index % len(PALETTE)]
        ax.plot(rows["time"], rows["opinion"], "o", color=colour, markersize=3.5)
        rows = rows.dropna()
        ax.plot(rows["time"], rows["fitted"], "_-", color=colour, label=escape_label(label))
    ax.set(xlabel="Step", ylabel="Opinion")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    suffix = f", trial {escape_label(trial)}" * (len(trials) > 1)
    ax.set_title(f"Observed (points) and fitted (lines){suffix}", loc="left")
    ax.legend(title="Agent", frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def fit_profile(result: FitResult, *, ax: Axes | None = None) -> Axes:
    """Plot the profile likelihood, and the level at which it leaves the 95% interval.

    Parameters
    ----------
    result : FitResult
        From `doxa.fit`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, FitResult)
    ax, profile = prepare_axes(ax), result.profile
    floor = 3 * profile["threshold"].min()
    if not np.isfinite(floor):
        raise InputError("result has no interval to plot, because its panel has one trial and one agent.")
    limits = []
    for index, (name, rows) in enumerate(profile.groupby("parameter", sort=False)):
        colour, (value, low, high) = PALETTE[index % len(PALETTE)], result.table.loc[name].iloc[:3]
        # The root of the drop is nearly linear, so it interpolates well between few points.
        limits += [
            max(2.5 * low - 1.5 * value, rows["value"].min()),
            min(2.5 * high - 1.5 * value, rows["value"].max()),
        ]
        values = np.union1d(np.linspace(limits[-2], limits[-1], 200), rows["value"])
        roots = np.interp(values, rows["value"], np.sqrt(-rows["log_likelihood"]))
        ax.plot(values, -(roots**2), color=colour, label=escape_label(name))
        ax.hlines(rows["threshold"].iloc[0], low, high, colour, linestyles="dashed")
    ax.set(
        xlim=(min(limits), max(limits)), ylim=(floor, -floor / 20), ylabel="Log-likelihood minus its maximum"
    )
    ax.set_xlabel(profile["parameter"].iloc[0].partition("[")[0].replace("_", " ").capitalize())
    ax.set_title("Profile, and 95% interval (dashed)", loc="left")
    if profile["parameter"].nunique() > 1:
        ax.legend(frameon=False, fontsize="small")
    return ax


def fit_residuals(result: FitResult, *, ax: Axes | None = None) -> Axes:
    """Plot up to 5,000 residuals by step, and each wave's mean, which stays near 0 if the model fits.

    Parameters
    ----------
    result : FitResult
        From `doxa.fit`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, FitResult)
    ax, rows = prepare_axes(ax), result.fitted.dropna()
    sample = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, _MAX_POINTS).astype(int))]
    means = rows.groupby("time")["residual"].mean()
    ax.axhline(0, color=GREY, linewidth=1)
    ax.plot(sample["time"], sample["residual"], ".", color=BLUE, alpha=0.3, markersize=4)
    ax.plot(means.index, means.to_numpy(), "_-", color=BLACK)
    ax.set(xlabel="Step", ylabel="Observed minus fitted")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title("Residuals, and their mean", loc="left")
    return ax


def partisan_evidence(result: PartisanResult, *, ax: Axes | None = None) -> Axes:
    """Plot the evidence for the selected partisans and for the next ten candidates.

    Parameters
    ----------
    result : PartisanResult
        From `doxa.find_partisans`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, PartisanResult)
    ax, rows = prepare_axes(ax), result.table.head(len(result.agents) + _EXTRA_BARS)
    ax.barh(range(len(rows)), rows["evidence"], color=np.where(rows["selected"], VERMILION, GREY))
    ax.set_yticks(range(len(rows)), map(escape_label, rows.index))
    ax.axvline(0, color=BLACK, linewidth=1)
    ax.set(xlabel="Log odds of being a partisan, in the model", ylabel="Agent", ylim=(len(rows) - 0.5, -0.5))
    ax.set_title("Evidence for hidden partisans", loc="left")
    return ax


def model_errors(result: ComparisonResult, *, ax: Axes | None = None) -> Axes:
    """Plot each model's held-out error, with the paired interval of its difference from the best.

    Parameters
    ----------
    result : ComparisonResult
        From `doxa.compare_models`.
    ax : matplotlib.axes.Axes, optional
        By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_type("result", result, ComparisonResult)
    ax, table = prepare_axes(ax), result.table
    ax.axvline(table["rmse"].iloc[0], color=GREY, linewidth=1)
    ax.errorbar(table["rmse"], range(len(table)), xerr=table["high"] - table["excess"], fmt="o", color=BLUE)
    ax.set_yticks(range(len(table)), [TITLES.get(name, "No change") for name in table.index])
    ax.set(xlabel="Held-out one-step RMSE", ylim=(len(table) - 0.5, -0.5))
    ax.set_title("Errors, with 95% intervals against the best model", loc="left")
    return ax


def draw_result(result: FitResult | PartisanResult | ComparisonResult) -> Figure:
    """Return the figure of `doxa fit --plot`."""
    if not isinstance(result, FitResult):
        ax = (figure := create_figure()).subplots()
        partisan_evidence(result, ax=ax) if isinstance(result, PartisanResult) else model_errors(
            result, ax=ax
        )
        return figure
    axes = (figure := create_figure(10, 7)).subplot_mosaic("aa;bc")
    for draw, ax in zip((fit_paths, fit_profile, fit_residuals), axes.values(), strict=True):
        draw(result, ax=ax)
    return figure
