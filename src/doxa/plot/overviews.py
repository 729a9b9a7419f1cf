"""The figures of the commands' --plot option, each composed of the panels in the other modules."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import xarray as xr
from matplotlib.figure import Figure

from doxa import plot
from doxa.core.formatting import format_count
from doxa.plot.style import BLUE, create_figure

if TYPE_CHECKING:
    from doxa.election import FakeNews, Race
    from doxa.joined import WaryChoice
    from doxa.media.stability import StabilityResult
    from doxa.polls.export import AnyForecast

_MAX_DRAWN_AGENTS = 20_000


def draw_panel(draw: Callable[..., Any], result: Any, *size: float) -> Figure:
    """Draw `result` on the only axes of a new figure, whose `size` is a width and a height in inches."""
    draw(result, ax=(figure := create_figure(*size)).subplots())
    return figure


def draw_run(replica: xr.Dataset, run: xr.Dataset) -> Figure:
    """Draw the paths and the average belief of one `replica`, and what else the whole `run` recorded."""
    has_dwell, has_polarisation = "dwell_histogram" in run, "bimodality" in run.data_vars
    rows: Any = [["network", "paths"], *[["network", "polarisation"]] * has_polarisation]
    figure = create_figure(12.5, (7.4 if has_dwell else 5.8) + 2 * has_polarisation)
    axes = figure.subplot_mosaic(
        [*rows, ["dwell" if has_dwell else "network", "heat"]], width_ratios=[1, 1.25]
    )
    if has_polarisation:
        plot.polarisation_paths(replica, ax=axes["polarisation"])
    plot.belief_paths(replica, ax=axes["paths"])
    plot.belief_heat_map(replica, ax=axes["heat"])
    if has_dwell:
        plot.dwell_histogram(run, ax=axes["dwell"])
    if replica.sizes["agent"] <= _MAX_DRAWN_AGENTS:
        plot.network_beliefs(replica, ax=axes["network"])
    else:
        axes["network"].hist(replica["mean_belief"].values[0], 50, range=(0, 1), color=BLUE)
        axes["network"].set(xlabel="Mean belief about the bias at the end", ylabel="Agents")
    return figure


def draw_stability(result: "StabilityResult", analyses: Mapping[str, Any]) -> Figure:
    """Draw the outcomes or the threshold in `result`, and a panel for each of the further `analyses`."""
    panels: list[Any] = []
    if not result.threshold or len(result.pieces) > 1:
        panels.append(("outcomes", plot.outcome_bars, result))
    if result.threshold:
        agent_count = result.pieces["agents"][result.component]
        panels.append((f"threshold for {format_count(agent_count, 'agent')}", plot.phase_diagram, result))
    for name, analysis in analyses.items():
        panels.append((name, plot.capture_curve if name == "capture" else plot.placement_bars, analysis))
    column_count = min(len(panels), 2)
    row_count = -(-len(panels) // column_count)
    figure = create_figure(5.5 * column_count, 3.8 * row_count)
    for index, (name, draw, subject) in enumerate(panels, 1):
        ax = draw(subject, ax=figure.add_subplot(row_count, column_count, index))
        ax.set_title(name.replace("defence_", "defence: ").replace("_", " ").capitalize(), loc="left")
    return figure


def draw_race(race: "Race", news: "Sequence[FakeNews]", seed: int) -> Figure:
    """Draw the polls of one simulated campaign, and the density of the final shares."""
    left, right = (figure := create_figure(11, 4.2)).subplots(1, 2)
    run = race.simulate(news, seed=seed, categories=None if news else "informed")
    plot.poll_paths(run, news[0].favours if news else None, ax=left).set_title("One possible campaign")
    plot.final_share_density(race, news, ax=right).set_title("Election day")
    return figure


def draw_campaign(run: xr.Dataset, news: "Sequence[FakeNews]", choice: "WaryChoice | None") -> Figure:
    """Draw the average campaign, its winners, and any `choice` of wary agents."""
    axes = (figure := create_figure(15 if choice else 10.5, 4.2)).subplots(1, 3 if choice else 2)
    plot.campaign_paths(run, news[0].favours if news else None, ax=axes[0]).set_title("The average campaign")
    plot.campaign_winners(run, ax=axes[1]).set_title("Election day")
    if choice:
        plot.wary_bars(choice, ax=axes[2]).set_title("Whom to make wary")
    return figure


def draw_forecast(result: "AnyForecast", **style: Any) -> Figure:
    """Draw the outcome in a forecast of any kind. `style` has the panels' `colours` and `labels`."""
    from doxa.polls import RacesForecast, RunoffForecast, SeatsForecast

    panels: list[Any]
    if isinstance(result, RacesForecast):
        panels = [plot.plot_totals, plot.plot_races if result.tiles is None else plot.plot_tile_map]
    elif isinstance(result, SeatsForecast):
        panels = [plot.plot_seats, *[plot.plot_coalitions] * bool(result.members)]
    elif isinstance(result, RunoffForecast):
        panels = [plot.plot_runoff]
    else:
        return draw_panel(partial(plot.poll_trend, **style), result, 9, 4.8)
    figure = create_figure(6 * len(panels), 4.8)
    for index, draw in enumerate(panels, 1):
        draw(result, ax=figure.add_subplot(1, len(panels), index), **style)
    return figure
