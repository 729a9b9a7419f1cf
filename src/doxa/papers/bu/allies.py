"""Sections 3.1 to 3.3: a complete network of allies, with partisans who agree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import doxa
from doxa.papers.bu.panels import BELIEF_LABEL, SHARE_LABEL, count_by_bin, draw_bars, draw_paths
from doxa.papers.bu.setups import (
    AGENTS,
    COIN,
    FALSE_BIAS,
    STEPS,
    TRUE_BIAS,
    build_complete,
    build_reduced,
    format_size,
    run_society,
    simulate_dwells,
)
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panels
from doxa.plot.style import BLACK, BLUE, VERMILION

_RUNS = 100


def b1(full: bool = False) -> list[Claim]:
    """Allies soon agree, with or without a partisan."""
    runs = 300 if full else 50
    results = (run_society(build_complete(count), 100, runs, record="consensus") for count in (0, 1))
    none, one = (result["consensus_time"].values.mean() for result in results)
    return attach_size(
        format_size(runs, 100),
        Claim("B1.none", "Mean step of consensus, no partisan", "of order 10", none, (12, 20)),
        Claim("B1.one", "Mean step of consensus, one partisan", "of order 10", one, (12, 20)),
    )


def b2(full: bool = False) -> list[Claim]:
    """Without partisans, allies learn the truth."""
    runs = 300 if full else 20
    result = run_society(build_complete(0), STEPS, runs, record="learning")
    belief, time = result["belief"].sel(theta=TRUE_BIAS).values.min(), np.median(result["learning_time"])
    return attach_size(
        format_size(runs, STEPS),
        Claim("B2.truth", "Least final belief in the truth", 1.0, belief, (0.99, 1 + 1e-12)),
        Claim("B2.time", "Median learning time", "of order 1,000", time, (519, 4223)),
    )


def b3(full: bool = False) -> list[Claim]:
    """One partisan keeps 99 allies vacillating."""
    path = run_society(build_complete(1), 100_000, record="paths", agents=[0])["path"].values.ravel()
    late, lowest = path[STEPS + 1 :], path[2001 : STEPS + 1].min()
    near_absolute = np.mean(abs(late - TRUE_BIAS) <= 0.025)
    near_true, near_false = (np.mean(abs(late - bias) <= 0.025 * bias) for bias in (TRUE_BIAS, FALSE_BIAS))
    reason = "The paper's 86% needs a margin of 0.025, not the 0.025 x 0.6 that it prints."
    return attach_size(
        format_size(1, 100_000),
        Claim("B3.near", "Time within 0.025 of the truth", 0.86, near_absolute, (0.83, 0.88)),
        Claim("B3.printed", "Time within 2.5% of it", 0.86, near_true, (0.735, 0.792), reason),
        Claim("B3.above", "Time with a mean belief from 0.56", 0.9, (late >= 0.56).mean(), (0.89, 0.932)),
        Claim("B3.false", "Time within 2.5% of 0.3", 0.0004, near_false, (0, 0.005)),
        Claim("B3.lowest", "Lowest mean belief to step 10,000", 0.32, lowest, (0.3, 0.386)),
    )


def b4(full: bool = False) -> list[Claim]:
    """Dwell times with one partisan are short, and about exponential."""
    lengths = simulate_dwells(1, steps=1_000_000)["length"]
    return attach_size(
        format_size(1, 1_000_000),
        Claim("B4.count", "Dwell intervals", 80_698, len(lengths), (79_300, 82_100)),
        Claim("B4.mean", "Mean dwell time", 5.4, lengths.mean(), (5.29, 5.54)),
        Claim("B4.share", "Share of time dwelling", 0.435, lengths.sum() / 1e6, (0.428, 0.446)),
        Claim("B4.short", "Share of intervals up to 13 steps", 0.9, np.mean(lengths <= 13), (0.898, 0.91)),
        Claim("B4.decay", "Decay rate of their histogram", 0.16, -_fit_decay(lengths)[0], (0.147, 0.166)),
    )


def b5(full: bool = False) -> list[Claim]:
    """With 10 partisans, beliefs switch often."""
    mean = simulate_dwells(10)["length"].mean()
    return attach_size(format_size(1, 100_000), Claim("B5", "Mean dwell time", 2.65, mean, (2.36, 2.89)))


def b6(full: bool = False) -> list[Claim]:
    """With 10 partisans, allies still dwell mostly at the truth."""
    dwells = simulate_dwells(10, 0, STEPS, _RUNS, reduced=not full)
    at_false, at_true, lengths = dwells["bias"] < 0.35, dwells["bias"] > 0.55, dwells["length"]
    ratio = lengths[at_true].sum() / lengths[at_false].sum()
    between = lengths[~at_true & ~at_false].sum() / lengths.sum()
    return attach_size(
        format_size(_RUNS, STEPS, reduced=not full),
        Claim("B6.ratio", "Dwell steps at the truth over those at 0.3", 10, ratio, (8, 15)),
        Claim("B6.between", "Share of dwell steps in between", "rare: 0.002", between, (0, 0.005)),
        Claim("B6.false", "Share of intervals at 0.3", 0.04, at_false.mean(), (0.025, 0.047)),
    )


def b7(full: bool = False) -> list[Claim]:
    """With 50 partisans, most of the time is turbulent."""
    lengths = simulate_dwells(50)["length"]
    return attach_size(
        format_size(1, 100_000),
        Claim("B7.count", "Dwell intervals in 10,000 steps", 208, len(lengths) / 10, (172, 242)),
        Claim("B7.share", "Share of time dwelling", 0.2997, lengths.sum() / 1e5, (0.23, 0.38)),
    )


def b8(full: bool = False) -> list[Claim]:
    """With 60 partisans, allies dwell almost only at the false bias."""
    dwells = simulate_dwells(60)
    near, certain = np.mean(dwells["bias"] < 0.45), np.mean(dwells["false_belief"] == 1)
    reason = "Among allies, belief in the truth becomes small but never 0. The 97% needs a tolerance."
    return attach_size(
        format_size(1, 100_000),
        Claim("B8.near", "Share of intervals nearer 0.3 than the truth", 0.97, near, (0.945, 0.995)),
        Claim("B8.certain", "Share of intervals certain of 0.3", 0.97, certain, (0, 0.01), reason),
    )


def b9(full: bool = False) -> list[Claim]:
    """With 90 partisans, allies dwell nearly all the time."""
    lengths = simulate_dwells(90, 0, STEPS, _RUNS, reduced=not full)["length"]
    return attach_size(
        format_size(_RUNS, STEPS, reduced=not full),
        Claim("B9.steps", "Dwell steps in a run", 9952, lengths.sum() / _RUNS, (9000, STEPS)),
        Claim("B9.count", "Dwell intervals in a run", 4, len(lengths) / _RUNS, (1, 42)),
    )


def b10(full: bool = False) -> list[Claim]:
    """Mean dwell rises with the partisans' share, sharply from 60%."""
    mean = _summarise_dwells([1, 2, 60, 80], _RUNS, reduced=not full)["mean"]
    rise, dip, size = mean[80] / mean[60], mean[2] / mean[1], format_size(_RUNS, STEPS, reduced=not full)
    dip_reason = "The rise is not monotonic: a second partisan halves the mean dwell time."
    statement = "Fewest partisans with whom allies settle"
    reason = "From 70 partisans the false consensus is stable, so allies do settle. That causes the rise."
    return [
        Claim("B10.rise", "Mean dwell, 80 partisans over 60", "far above 1", rise, (15, 150), size=size),
        Claim("B10.dip", "Mean dwell, 2 partisans over 1", "above 1", dip, (0.43, 0.53), dip_reason, size),
        Claim("B10.settles", statement, "never", _find_critical_count(), (70, 70), reason),
    ]


def _find_critical_count() -> int:
    """Return the smallest number of partisans at which the false consensus is stable."""
    regimes = (doxa.stability(build_complete(count), COIN).regime for count in range(1, AGENTS))
    return next(count for count, regime in enumerate(regimes, 1) if regime == "false_consensus")


def _fit_decay(lengths: pd.Series) -> np.ndarray:
    """Fit a line to the log-counts of dwell times from 5 to 30 steps, and return its slope and intercept."""
    dwell_times = np.arange(5, 31)
    return np.polyfit(dwell_times, np.log(np.bincount(lengths)[dwell_times]), 1)


def _summarise_dwells(partisan_counts: Sequence[int], runs: int, reduced: bool) -> pd.DataFrame:
    """Return the pooled `mean` and the `longest` dwell time for each of `partisan_counts`."""
    rows = []
    for society in map(build_reduced if reduced else build_complete, partisan_counts):
        result = run_society(society, STEPS, runs, record="dwell", keep_beliefs=False)
        steps, count, longest = (result[f"dwell_{name}"].values for name in ("steps", "count", "longest"))
        rows.append((steps.sum() / count.sum(), longest.max()))
    return pd.DataFrame(rows, index=partisan_counts, columns=["mean", "longest"])


def figure_2(full: bool = False) -> Figure:
    """Figure 2. One partisan among 100 allies. The others agree within about 15 steps, but then vacillate as
    a group for ever, where without the partisan they would learn the truth. Their belief comes to rest on two
    biases alone, the truth and the partisan's, and favours the truth most of the time."""
    figure, (early_ax, late_ax, belief_ax, histogram_ax) = create_panels(
        "All 99 persuadable agents", "One agent", "Its belief at step 5,000", "Steps 2,000 to 10,000"
    )
    early = run_society(build_complete(1), 20, record="paths", agents=range(AGENTS - 1))
    draw_paths(early_ax, early["path"], alpha=0.7)
    early_ax.locator_params(axis="x", integer=True)
    run, control = (run_society(build_complete(n), record=["paths", "snapshots"], agents=[0]) for n in (1, 0))
    draw_paths(late_ax, run["path"], color=VERMILION, label="One partisan")
    late_ax.plot(control["path"].values.ravel(), color=BLUE, label="None")
    late_ax.set_ylim(0.27, 0.72)
    late_ax.legend(frameon=False, ncols=2, loc="upper right")
    draw_bars(belief_ax, {"": run["snapshot"].sel(time=5000).values.ravel()})
    belief_ax.set(xlabel=r"Bias $\theta$", ylabel="Belief", yscale="log", ylim=(1e-6, 1.5))
    histogram_ax.hist(run["path"].values.ravel()[2000:], bins=31, range=(0.3, 0.61), color=BLUE, log=True)
    histogram_ax.set(xlabel=BELIEF_LABEL, ylabel="Steps")
    return figure


def figure_3(full: bool = False) -> Figure:
    """Figure 3. Dwell times among 100 allies. With one partisan they are about exponential. Their mean rises
    steeply as the partisans near 70%, where the false consensus turns stable, and is then capped by the run's
    10,000 steps. Each share pools 20 runs; at the default size one agent stands for all in panel (b)."""
    figure, (left, right) = create_panels("One partisan, a million steps", "More partisans")
    lengths = simulate_dwells(1, steps=1_000_000)["length"]
    left.hist(lengths, range(1, lengths.max() + 2), align="left", color=BLUE, log=True)
    (slope, intercept), x = _fit_decay(lengths), np.array([1, 65])
    left.plot(x, np.exp(intercept + slope * x), color=VERMILION, label=rf"$\propto e^{{{slope:.3f}\,t_d}}$")
    left.set(xlabel=r"Dwell time $t_d$", ylabel="Intervals", ylim=(0.5, None))
    left.legend(frameon=False)
    summary = _summarise_dwells(range(1, AGENTS), 20, reduced=not full)
    shares, longest = summary.index / AGENTS, summary["longest"]
    right.fill_between(shares, 1, longest, color=BLUE, alpha=0.15, linewidth=0, label="Up to the longest")
    right.semilogy(shares, summary["mean"], color=BLUE, label="Mean")
    right.axvline(_find_critical_count() / AGENTS, color=BLACK, linestyle=":", label="Stable from here")
    right.set(xlabel=SHARE_LABEL, ylabel=r"Dwell time $t_d$", xlim=(0, 1), ylim=(1, None))
    right.legend(frameon=False, loc="upper left")
    return figure


def figure_4(full: bool = False) -> Figure:
    """Figure 4. Where allies dwell, as the mean of 100 runs of 10,000 steps: mostly at the truth with few
    partisans, and at the partisans' bias with many. At the default size one agent stands for all."""
    counts = (10, 60, 90)
    figure, panels = create_panels(*(f"{count}% partisans" for count in counts))
    for ax, count in zip(panels, counts, strict=True):
        dwells = simulate_dwells(count, 0, STEPS, _RUNS, reduced=not full)
        steps, intervals = count_by_bin(dwells["bias"], dwells["length"]), count_by_bin(dwells["bias"])
        draw_bars(ax, {"Dwell steps": steps / _RUNS, "Intervals": intervals / _RUNS})
        ax.set(xlabel=BELIEF_LABEL, yscale="log", xlim=(0.25, 0.7), ylim=(0.005, 3e4))
    panels[0].set_ylabel("Number in a run")
    return figure
