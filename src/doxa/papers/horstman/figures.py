"""The paper's figures and tables."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure, FigureBase

import doxa
from doxa.core.progress import Progress
from doxa.papers.horstman.setups import (
    COIN,
    CRITICAL_PULL,
    DENSITIES,
    DIVERGENCE,
    SHARES,
    SIZES,
    TABLE_2,
    TRUE_BIAS,
    Family,
    compute_lambda_p,
    estimate_capture,
    estimate_table_2_entry,
    sample_family_lambda_p,
)
from doxa.papers.layouts import create_panels, draw_table
from doxa.plot.stability import lambda_p_histogram, phase_diagram
from doxa.plot.style import BLACK, BLUE, GREEN, ORANGE, create_figure, prepare_axes

_COLOURS = (BLUE, ORANGE, GREEN)
_FIGURE_1_FAMILY, _FIGURE_1_RATES = Family(100, 5, 1), [0.1, 0.25, 0.49]
_FIGURE_2_FAMILY, _FIGURE_2_RATES = Family(100, 5, 20), [0.3, 0.36, 0.42]
_HEAT_MAP_RATES = np.linspace(0.1, 0.49, 10).tolist()


def figure_1(full: bool = False) -> Figure:
    """Figure 1. With one partisan who is right among 100 agents, everyone's error dies away at any learning
    rate. Each coloured curve is an agent and the black one is the largest; the network, priors and tosses are
    the same in each panel. The paper stops at step 30 (dotted), by which only about two runs in five are
    within 0.05, so this goes on to step 100."""
    figure = create_figure(7, 6.5)
    _draw_errors(
        figure, [_FIGURE_1_FAMILY.build_society(0, rate, TRUE_BIAS) for rate in _FIGURE_1_RATES], 100
    )
    for ax in figure.axes:
        ax.axvline(30, color=BLACK, linestyle=":", linewidth=1)
    return figure


def figure_2(full: bool = False) -> Figure:
    """Figure 2. With 20 partisans who are wrong, doubt about their bias keeps returning below the critical
    learning rate, wanders at it, and dies above it. The paper's 1,000 steps (left) may not tell these apart,
    so the largest doubt is also followed for 20,000 (right). The paper's rates 0.30, 0.36 and 0.42 suit only
    a network with lambda_p = 0.216, so they are scaled here to the critical rate of the first network that
    allows it."""
    index, family = 0, _FIGURE_2_FAMILY
    while (critical_rate := CRITICAL_PULL / compute_lambda_p(family.build_society(index, 0.25))) > 0.42:
        index += 1
    societies = [family.build_society(index, critical_rate * rate / 0.36) for rate in _FIGURE_2_RATES]
    figure = create_figure(11, 6.5)
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    _draw_errors(left, societies, 1000)
    ax = prepare_axes(right.subplots())
    for society, colour in zip(societies, _COLOURS, strict=True):
        ax.semilogy(_simulate_errors(society, 20_000).max(axis=1), color=colour, linewidth=0.8)
    ax.set(xlabel="Step", ylabel=r"$\max_i |\delta_i|$", xlim=(0, 20_000), ylim=(None, 1))
    return figure


def figure_3(full: bool = False, device: str = "cpu", progress: Progress | None = None) -> Figure:
    """Figure 3. Network size, from 10 to 100 agents with m = 5 and 20% partisans. (a) The chance that every
    agent is within 0.05 of the partisans at step 1,000, with a cell for each network and the analytic
    threshold in red. The edge lies a little below the curve, because turbulent runs often look captured.
    (b) lambda_p spreads less as networks grow."""
    histograms = {f"n = {family.n}": family for family in SIZES if family.n in (10, 30, 100)}
    return _draw_heat_map(SIZES, histograms, full, device, progress)


def figure_4(full: bool = False, device: str = "cpu", progress: Progress | None = None) -> Figure:
    """Figure 4. As Figure 3, for 100 agents with 20 partisans and m from 5 to 15. In denser networks lambda_p
    comes nearer to the partisans' share."""
    histograms = {f"m = {family.m}": family for family in DENSITIES[::5]}
    return _draw_heat_map(DENSITIES, histograms, full, device, progress)


def figure_5(full: bool = False, device: str = "cpu", progress: Progress | None = None) -> Figure:
    """Figure 5. As Figure 3, for 100 agents with m = 5 and from 1 to 30 partisans. Even at the highest
    learning rate, partisans need a lambda_p of 0.159 to win."""
    histograms = {f"{count}% partisans": Family(100, 5, count) for count in (1, 10, 30)}
    return _draw_heat_map(SHARES, histograms, full, device, progress)


def table_1(full: bool = False) -> Figure:
    """Table 1. The paper's settings for Figures 1 to 5. The true bias is 0.6 throughout."""

    def format_range(values: Iterable[float]) -> str:
        return " to ".join(dict.fromkeys(f"{value:g}" for value in (min(values), max(values))))

    experiments = [([_FIGURE_1_FAMILY], _FIGURE_1_RATES), ([_FIGURE_2_FAMILY], _FIGURE_2_RATES)]
    experiments += [(families, _HEAT_MAP_RATES) for families in (SIZES, DENSITIES, SHARES)]
    rows = []
    for number, (families, rates) in enumerate(experiments, 1):
        n, m, partisan_count = np.transpose(families)
        ranges = map(format_range, (n, m, partisan_count / n, rates))
        rows.append([f"Figure {number}", "right" if number == 1 else "wrong", *ranges])
    return draw_table(["", "Partisans are", "n", "m", "Partisan share", "Learning rate"], rows)


def table_2(full: bool = False) -> Figure:
    """Table 2. The share of networks that are captured in every sequence of tosses, with the share that
    condition (24) calls stable in brackets. At the stated learning rate of 0.25 the paper's figures for 30%
    partisans do not reproduce, and contradict its own condition; they nearly do at 0.49."""
    rows = []
    for family, paper_share in TABLE_2.items():
        tables = (estimate_table_2_entry(family, rate, full) for rate in (0.25, 0.49))
        shares = [f"{(t['chance'] == 1).mean():.2f} ({(t['growth_rate'] < 0).mean():.2f})" for t in tables]
        rows.append([*map(str, family), f"{paper_share:.2f}", *shares])
    return draw_table(["n", "m", "Partisans", "Paper, 0.25", "doxa, 0.25", "doxa, 0.49"], rows)


def _simulate_errors(society: doxa.Society, steps: int) -> np.ndarray:
    """Return the belief outside the partisans' bias, with shape (step, persuadable agent), for one seed."""
    run = doxa.simulate(society, COIN, steps, seed=1, record="snapshots")
    return run["snapshot"].values[0][:, ~society.is_partisan, society.partisan_beliefs[0].argmin()]


def _draw_errors(figure: FigureBase, societies: Sequence[doxa.Society], steps: int) -> None:
    """Draw `_simulate_errors` and its maximum over agents, in a row for each society."""
    panels = figure.subplots(len(societies), sharex=True, sharey=True)
    for ax, society, colour in zip(panels, societies, _COLOURS, strict=True):
        errors, rate = _simulate_errors(society, steps), society.learning_rate[0]
        growth = round(doxa.stability(society, COIN).growth_rate or 0, 3) + 0.0  # -0.0 becomes 0.0
        prepare_axes(ax).plot(errors, color=colour, linewidth=0.4, alpha=0.4, rasterized=True)
        ax.plot(errors.max(axis=1), color=BLACK, linewidth=1)
        ax.set_title(rf"$\mu$ = {rate:.3g}, growth rate {growth:+.3f}", loc="left", fontsize=10)
        ax.set(ylabel=r"$|\delta_i|$", xlim=(0, steps), ylim=(-0.02, 1))
    ax.set_xlabel("Step")


def _draw_heat_map(
    families: list[Family],
    histograms: Mapping[str, Family],
    full: bool,
    device: str,
    progress: Progress | None,
) -> Figure:
    """Draw the capture probability of `families`, beside lambda_p in each labelled family of `histograms`."""
    figure, (left, right) = create_panels("Capture at step 1,000", "The spread over networks")
    network_count, replicas, sample_count = (100, 1000, 10_000) if full else (5, 64, 2000)
    runs = estimate_capture(families, _HEAT_MAP_RATES, network_count, replicas, device, progress)
    phase_diagram(DIVERGENCE, runs, ax=left)
    samples = {label: sample_family_lambda_p(family, sample_count) for label, family in histograms.items()}
    lambda_p_histogram(samples, ax=right)
    return figure


FIGURES = [figure_1, figure_2, figure_3, figure_4, figure_5, table_1, table_2]
