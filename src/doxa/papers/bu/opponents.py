"""Section 4: networks of opponents only. Each run stops when the system has learnt."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doxa.papers.bu.panels import BELIEF_LABEL, SHARE_LABEL, count_by_bin, draw_bars, draw_paths
from doxa.papers.bu.setups import (
    AGENTS,
    FALSE_BIAS,
    TRUE_BIAS,
    build_complete,
    build_scale_free,
    list_seeds,
    run_ensemble,
    run_society,
    tabulate_agents,
)
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panel, create_panels, draw_table
from doxa.plot.style import BLACK, BLUE

_MAX_STEPS = 100_000
_RUNS = 200
_CASES = {"No partisan": (0, TRUE_BIAS), "One at 0.3": (1, FALSE_BIAS), "One at 0.6": (1, TRUE_BIAS)}
_VARIABLES = ("agent_learning_time", "right", "learnt_bias")


def b15(full: bool = False) -> list[Claim]:
    """Opponents settle quickly, even with a partisan."""
    median, size = np.median(_simulate_complete(1, FALSE_BIAS, _RUNS)["learning_time"]), f"{_RUNS} runs"
    return [Claim("B15", "Median learning time", "221 in one run", median, (160, 225), size=size)]


def b16(full: bool = False) -> list[Claim]:
    """They settle on different biases around the truth."""
    result = _simulate_complete(1, FALSE_BIAS, _RUNS)
    extremes = tabulate_agents([result], "learnt_bias").groupby("run")["learnt_bias"].agg(["min", "max"])
    (low, high), width = extremes.median(), np.ptp(extremes.iloc[0])
    peak = result["belief"].values[0].max(axis=1).min()
    return [
        Claim("B16.low", "Lowest final belief, median", 0.4, low, (0.35, 0.45), size=f"{_RUNS} runs"),
        Claim("B16.high", "Highest final belief, median", 0.75, high, (0.7, 0.8), size=f"{_RUNS} runs"),
        Claim("B16.width", "Range of final beliefs", 0.35, width, (0.2, 0.6), size="1 run"),
        Claim("B16.peak", "Lowest peak of a final belief", "near 1", peak, (0.8, 1), size="1 run"),
    ]


def b17(full: bool = False) -> list[Claim]:
    """A partisan who is right drives opponents from the truth."""
    none, one = (_tabulate_complete(count, TRUE_BIAS, _RUNS)["right"].mean() for count in (0, 1))
    return attach_size(
        f"{_RUNS} runs",
        Claim("B17.none", "Share who end at the truth, no partisan", 0.14, none, (0.123, 0.152)),
        Claim("B17.true", "The same with a partisan at the truth", 0.11, one, (0.095, 0.122)),
    )


def b18(full: bool = False) -> list[Claim]:
    """On sparse networks, the wrong conclusion is reached first."""
    tables = (
        _simulate_scale_free(3, 50),
        _simulate_scale_free(15, _RUNS),
        _tabulate_complete(0, TRUE_BIAS, 500),
    )
    sparse, denser, complete = map(compute_time_ratio, tables)
    prefix, size = "Learning time, right over wrong", f"{_RUNS} networks"
    reason = "The gap fades with m, but is still well over 1% at m = 15."
    return [
        Claim("B18.sparse", f"{prefix}, m = 3", "well above 1", sparse, (2.5, np.inf), size="50 networks"),
        Claim("B18.denser", f"{prefix}, m = 15", "up to 1.01", denser, (1.01, 1.45), reason, size),
        Claim("B18.complete", f"{prefix}, complete", "about 1", complete, (0.9, 1.15), size="500 runs"),
    ]


def b19(full: bool = False) -> list[Claim]:
    """More partisans slow opponents down."""
    few, many = (np.median(_simulate_complete(n, FALSE_BIAS, _RUNS)["learning_time"]) for n in (1, 90))
    statement = "Median learning time, 90 partisans over 1"
    return [Claim("B19", statement, "above 1", many / few, (1.7, np.inf), size=f"{_RUNS} runs each")]


def compute_time_ratio(agents: pd.DataFrame) -> float:
    """Return the mean learning time of the `agents` who end right, divided by that of the others."""
    mean = agents.groupby("right")["agent_learning_time"].mean()
    return mean[True] / mean[False]


@cache
def _simulate_complete(partisans: int, bias: float, runs: int) -> xr.Dataset:
    return run_society(build_complete(partisans, bias=bias, opponents=1), _MAX_STEPS, runs, stop_early=True)


def _tabulate_complete(partisans: int, bias: float, runs: int) -> pd.DataFrame:
    return tabulate_agents([_simulate_complete(partisans, bias, runs)], *_VARIABLES)


@cache
def _simulate_scale_free(m: int, network_count: int) -> pd.DataFrame:
    societies = [build_scale_free(seed, m, opponents=1) for seed in list_seeds(network_count)]
    return tabulate_agents(run_ensemble(societies, _MAX_STEPS, stop_early=True), *_VARIABLES)


def figure_6(full: bool = False) -> Figure:
    """Figure 6. One hundred opponents. They soon settle, on different biases around the truth, and a partisan
    who is right drives them from it. On sparse networks without partisans, those who end wrong settle long
    before those who end right. Shading spans two standard deviations over networks."""
    titles = "One partisan", f"Final beliefs in {_RUNS} runs", "Right comes late"
    figure, (path_ax, final_ax, gap_ax) = create_panels(*titles)
    run = run_society(build_complete(1, opponents=1), 500, record="paths", agents=range(AGENTS - 1))
    draw_paths(path_ax, run["path"], alpha=0.8)
    biases = {label: _tabulate_complete(*case, _RUNS)["learnt_bias"] for label, case in _CASES.items()}
    draw_bars(final_ax, {label: count_by_bin(values) / len(values) for label, values in biases.items()})
    final_ax.set(xlabel=BELIEF_LABEL, ylabel="Share of agents", xlim=(0.3, 0.9), ylim=(0, 0.23))
    final_ax.legend(frameon=False, loc="upper left")
    gaps = {}
    for m in range(1, AGENTS) if full else (1, 2, 3, 5, 7, 10, 15, 20, 40, 99):
        mean = _simulate_scale_free(m, 50 if full else 20).pivot_table("agent_learning_time", "run", "right")
        gaps[m] = mean[True] - mean[False]
    _draw_mean_and_band(gap_ax, pd.DataFrame(gaps))
    gap_ax.axhline(0, color=BLACK, linewidth=0.8)
    gap_ax.set(xlabel="Ties made by each agent, m", ylabel="Learning time, right minus wrong", xscale="log")
    gap_ax.set_xticks([1, 3, 10, 30, 99], ["1", "3", "10", "30", "99"])
    return figure


def figure_7(full: bool = False) -> Figure:
    """Figure 7. Opponents always settle, but more slowly among more partisans: the learning time on a
    complete network, in 100 runs for each share."""
    columns = {}
    for count in range(1, AGENTS, 1 if full else 7):
        result = run_society(build_complete(count, opponents=1), _MAX_STEPS, 100, stop_early=True)
        columns[count / AGENTS] = result["learning_time"].values
    times = pd.DataFrame(columns)
    figure, ax = create_panel()
    ax.fill_between(times.columns, times.min(), times.max(), color=BLUE, alpha=0.12, lw=0, label="All runs")
    _draw_mean_and_band(ax, times)
    ax.set(xlabel=SHARE_LABEL, ylabel=r"Learning time $t_a$", ylim=(0, None))
    ax.legend(frameon=False, loc="upper left")
    return figure


def table_1(full: bool = False) -> Figure:
    """Table 1. The learning times of single opponents who end right and wrong. The gap is wide only on the
    sparse network. The paper's own entries were not available for comparison."""
    tables = {"Barabási-Albert, m = 3": _simulate_scale_free(3, 1000 if full else 50)}
    for label, case in _CASES.items():
        tables[f"Complete: {label.lower()}"] = _tabulate_complete(*case, 1000 if full else _RUNS)
    rows = []
    for label, agents in tables.items():
        times = agents.groupby("right")["agent_learning_time"].agg(["mean", "median"])
        cells = [f"{mean:.0f} ({median:.0f})" for mean, median in times.values[::-1]]
        rows.append([label, f"{agents['run'].nunique():,}", *cells, f"{agents['right'].mean():.1%}"])
    headings = ["Network", "Runs", "Right: mean (median)", "Wrong: mean (median)", "Share right"]
    return draw_table(headings, rows, width=11)


def _draw_mean_and_band(ax: Axes, values: pd.DataFrame) -> None:
    """Draw the mean of each column of `values`, with a band of two standard deviations."""
    mean, spread = values.mean(), 2 * values.std()
    band = (values.columns, mean - spread, mean + spread)
    ax.fill_between(*band, color=BLUE, alpha=0.25, linewidth=0, label="Two standard deviations")
    ax.plot(mean, color=BLUE, label="Mean")
    ax.margins(x=0)
