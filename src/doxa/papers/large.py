"""The network papers' main results with 10,000 agents instead of 100, simulating every agent.

A claim is reproduced here if the result for 100 agents still holds.
"""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import doxa
from doxa.core.formatting import format_count
from doxa.media.stability import capture_many
from doxa.papers.bu import setups as bu
from doxa.papers.bu.opponents import compute_time_ratio
from doxa.papers.bu.panels import SHARE_LABEL, draw_paths
from doxa.papers.claims import Claim, attach_size
from doxa.papers.horstman.setups import COIN, CRITICAL_PULL, Family, sample_family_lambda_p
from doxa.papers.layouts import create_panels
from doxa.plot.style import BLACK, BLUE, GREY, VERMILION

AGENTS = 10_000
_BURN_IN_STEPS = 5000  # allies without a partisan have converged by then
_LEARNING_RATE = 0.49
# By the value of `full`.
_NETWORK_COUNT, _SEQUENCE_COUNT = {False: 1, True: 10}, {False: 32, True: 256}


def l1(full: bool = False) -> list[Claim]:
    """Among complete allies, the partisans' share decides how restless beliefs are."""
    mean_dwell = _simulate_allies(AGENTS // 100, full)[1]["dwell_mean"].item()
    burn_in, final = _simulate_allies(1, full)
    steps = final.attrs["steps"]
    share = 1 - (final["dwell_steps"] - burn_in["dwell_steps"]).item() / (steps - _BURN_IN_STEPS)
    return attach_size(
        bu.format_size(1, steps),
        Claim("L1.share", "Mean dwell time with 1% partisans", 5.4, mean_dwell, (4.1, 6.4)),
        Claim("L1.lone", "Share of late steps that one partisan unsettles", "above 0", share, (1e-6, 0.1)),
    )


def l2(full: bool = False) -> list[Claim]:
    """Agents further from a partisan are confident in the truth for longer."""
    mean = _simulate_confidence(full).groupby("partisan_distance")["confident_steps"].mean()
    statement = "Least gain in confident steps from one distance to the next, 1 to 3"
    gain = np.diff(mean[[1, 2, 3]]).min()
    return [Claim("L2", statement, "above 0", gain, (1, bu.STEPS), size=_format_size(full))]


def l3(full: bool = False) -> list[Claim]:
    """On a sparse network of opponents, the wrong conclusion is reached first."""
    statement, ratio = "Learning time, right over wrong, m = 3", compute_time_ratio(_simulate_opponents(full))
    return [Claim("L3", statement, "well above 1", ratio, (2.5, np.inf), size=_format_size(full))]


def l4(full: bool = False) -> list[Claim]:
    """Enough partisans teach everyone a falsehood, and too few do not."""
    few, many = _estimate_capture(AGENTS, full)["chance"][[0.05, 0.3]]
    statement = "Share of partisans at which the false consensus turns stable"
    reason = "15% is a lower edge that only lucky small networks reach."
    share, size = _find_critical_share(), f"1 network x {_SEQUENCE_COUNT[full]} sequences"
    return [
        Claim("L4.needed", statement, 0.15, share, (0.165, 0.19), reason, "m = 5, mu = 0.49, 15 networks"),
        Claim("L4.few", "Chance of capture with 5% partisans", "about 0", few, (0, 0.2), size=size),
        Claim("L4.many", "Chance of capture with 30% partisans", "about 1", many, (0.95, 1), size=size),
    ]


def figure_1(full: bool = False) -> Figure:
    """The main results with 10,000 agents. (a) Among complete allies, 1% of partisans unsettle beliefs as
    they do among 100, while a lone partisan causes only rare dips. (b) Around a partisan on the largest hub
    of a Barabási-Albert network (m = 3), confidence in the truth grows with distance. (c) Opponents on such a
    network reach wrong conclusions first. (d) The chance that partisans have captured everyone at step 1,000
    (m = 5, learning rate 0.49) follows the same curve as in small networks."""
    figure, (allies_ax, distance_ax, opponents_ax, capture_ax) = create_panels(
        "Complete allies", "Distance from a partisan", "Opponents", "False consensus"
    )
    for count, colour in [(AGENTS // 100, VERMILION), (1, BLUE)]:
        path = _simulate_allies(count, full)[1]["path"].sel(time=slice(bu.STEPS))
        draw_paths(allies_ax, path, color=colour, label=format_count(count, "partisan"))
    allies_ax.set_ylim(0.27, 0.72)
    allies_ax.legend(frameon=False, ncols=2, loc="upper right")
    _draw_confidence(distance_ax, _simulate_confidence(full))
    agents, bins = _simulate_opponents(full), np.geomspace(10, bu.STEPS, 50).tolist()
    for label, is_right, colour in [("End wrong", False, VERMILION), ("End right", True, BLUE)]:
        times = agents["agent_learning_time"][agents["right"] == is_right]
        opponents_ax.hist(times, bins, color=colour, alpha=0.6, label=label)
    opponents_ax.set(xlabel="An agent's learning time", ylabel="Agents", xscale="log")
    opponents_ax.legend(frameon=False)
    _draw_capture(capture_ax, full)
    return figure


def _draw_confidence(ax: Axes, agents: pd.DataFrame) -> None:
    shares = (agents["confident_steps"] / bu.STEPS).groupby(agents["partisan_distance"])
    low, median, high = (shares.quantile(level) for level in (0.05, 0.5, 0.95))
    ax.vlines(median.index, low, high, color=BLUE, alpha=0.35, linewidth=9, label="Nine agents in ten")
    ax.plot(median, "o-", color=BLUE, label="Median")
    ax.set(xlabel="Distance from the partisan", ylabel="Time 90% sure of the truth", xticks=median.index)
    ax.legend(frameon=False, loc="lower right")


def _draw_capture(ax: Axes, full: bool) -> None:
    small, large = _estimate_capture(100, full), _estimate_capture(AGENTS, full)
    ax.plot(small["chance"], ".", color=GREY, alpha=0.5, label="Networks of 100")
    ax.fill_between(large.index, large["low"], large["high"], color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(large["chance"], "o-", color=BLUE, label="Of 10,000, with 95% interval")
    ax.axvline(_find_critical_share(), color=BLACK, linestyle=":", label="Stable from here")
    ax.set(xlabel=SHARE_LABEL, ylabel="Chance of capture")
    ax.legend(frameon=False, loc="lower right", fontsize=9)


def _format_size(full: bool) -> str:
    return f"{bu.format_size(_NETWORK_COUNT[full], bu.STEPS)}, each on its own network"


@cache
def _simulate_allies(partisan_count: int, full: bool) -> tuple[xr.Dataset, xr.Dataset]:
    """Return one run of complete allies after the burn-in, and at its end."""
    society = bu.build_complete(partisan_count, agents=AGENTS)
    burn_in = bu.run_society(society, _BURN_IN_STEPS, record=["dwell", "paths"], agents=[0])
    return burn_in, doxa.resume(burn_in, (100_000 if full else bu.STEPS) - _BURN_IN_STEPS)


@cache
def _simulate_confidence(full: bool) -> pd.DataFrame:
    societies = [bu.build_hub_society(seed, AGENTS) for seed in bu.list_seeds(_NETWORK_COUNT[full])]
    results = bu.run_ensemble(societies, record=["confidence", "distance"])
    return bu.tabulate_agents(results, "partisan_distance", "confident_steps")


@cache
def _simulate_opponents(full: bool) -> pd.DataFrame:
    """Return a row for each agent that has a finite learning time."""
    seeds = bu.list_seeds(_NETWORK_COUNT[full])
    societies = [bu.build_scale_free(seed, 3, agents=AGENTS, opponents=1) for seed in seeds]
    agents = bu.tabulate_agents(bu.run_ensemble(societies, stop_early=True), "agent_learning_time", "right")
    return agents[np.isfinite(agents["agent_learning_time"])]


@cache
def _estimate_capture(agent_count: int, full: bool) -> pd.DataFrame:
    """Return the capture probability by partisan share, in one large network or in ten small ones each."""
    percents = np.repeat([5, 10, 14, 18, 22, 30], 1 if agent_count == AGENTS else 10)
    families = (Family(agent_count, 5, int(percent) * agent_count // 100) for percent in percents)
    societies = [family.build_society(index, _LEARNING_RATE) for index, family in enumerate(families)]
    table = capture_many(societies, COIN, replicas=_SEQUENCE_COUNT[full], seed=bu.SEED)
    return table.set_index(percents / 100)


def _find_critical_share() -> float:
    """Interpolate the partisan share at which the mean of mu * lambda_p reaches its critical value."""
    shares = [0.15, 0.175, 0.2]
    means = [sample_family_lambda_p(Family(AGENTS, 5, round(share * AGENTS)), 5).mean() for share in shares]
    return float(np.interp(CRITICAL_PULL, _LEARNING_RATE * np.array(means), shares))


CLAIMS = [l1, l2, l3, l4]
FIGURES = [figure_1]
