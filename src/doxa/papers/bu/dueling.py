"""Section 3.4: a complete network of allies, with partisans at 0.3 and their rivals at 0.9.

The paper does not state the length of these runs. Its counts imply 100,000 steps.
"""

from matplotlib.figure import Figure

from doxa.papers.bu.panels import BELIEF_LABEL, count_by_bin, draw_bars
from doxa.papers.bu.setups import (
    FALSE_BIAS,
    RIVAL_BIAS,
    TRUE_BIAS,
    build_complete,
    format_size,
    run_society,
    simulate_dwells,
)
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panels
from doxa.plot.style import BLACK, BLUE, PALETTE, VERMILION

_SIZE = format_size(1, 100_000)
_SHARE_STATEMENT = "Share of intervals at 0.3 rather than 0.9"


def b11(full: bool = False) -> list[Claim]:
    """Between 20 and 20 dueling partisans, allies dwell equally with each camp."""
    return attach_size(
        _SIZE,
        Claim("B11.share", _SHARE_STATEMENT, 0.512, _compute_share(20, 20), (0.475, 0.565)),
        Claim("B11.mean", "Mean dwell time", 2.1, _compute_mean(20, 20), (1.92, 2.22)),
    )


def b12(full: bool = False) -> list[Claim]:
    """Between 30 and 10, they dwell with each camp about in proportion."""
    return attach_size(_SIZE, Claim("B12", _SHARE_STATEMENT, 0.7, _compute_share(30, 10), (0.67, 0.76)))


def b13(full: bool = False) -> list[Claim]:
    """Between 39 and 1, they still dwell with the lone rival at times."""
    return attach_size(
        _SIZE,
        Claim("B13.share", _SHARE_STATEMENT, 0.94, _compute_share(39, 1), (0.905, 0.965)),
        Claim("B13.mean", "Mean dwell time", 3.4, _compute_mean(39, 1), (2.95, 3.85)),
    )


def b14(full: bool = False) -> list[Claim]:
    """Partisans who disagree unsettle beliefs more than those who agree."""
    ratio = _compute_mean(40, 0) / _compute_mean(39, 1)
    return attach_size(
        _SIZE,
        Claim("B14.ratio", "Mean dwell, 40 + 0 over 39 + 1", 3, ratio, (1.9, 4)),
        Claim("B14.dueling", "Mean dwell time, 1 + 1", "shorter", _compute_mean(1, 1), (1.04, 1.09)),
        Claim("B14.agreeing", "Mean dwell time, 2 + 0", "longer", _compute_mean(2, 0), (2.39, 2.61)),
    )


def _compute_mean(partisans: int, rivals: int) -> float:
    """Return the mean dwell time."""
    return simulate_dwells(partisans, rivals)["length"].mean()


def _compute_share(partisans: int, rivals: int) -> float:
    """Return the share of dwell intervals near 0.3, among those near 0.3 or 0.9."""
    bias = simulate_dwells(partisans, rivals)["bias"]
    return (bias < 0.45).sum() / ((bias < 0.45) | (bias > 0.75)).sum()


def figure_5(full: bool = False) -> Figure:
    """Figure 5. Dueling partisans at 0.3 and 0.9 among 100 allies, for 100,000 steps. With one on each side,
    belief moves among three biases and dwells more briefly than if the two agree. With 40 partisans, allies
    dwell with each camp about in proportion to its size, and even one rival cuts their dwelling short."""
    figure, (belief_ax, length_ax, interval_ax, step_ax) = create_panels(
        "An agent's belief, 1 + 1 partisans",
        "Two partisans",
        "Forty partisans: intervals",
        "Forty partisans: steps",
    )
    run = run_society(build_complete(1, 1), 4500, record="snapshots", times=range(4000, 4501), agents=[0])
    belief = run["snapshot"].squeeze().sel(theta=[FALSE_BIAS, TRUE_BIAS, RIVAL_BIAS])
    for bias, colour in zip(belief["theta"].values, PALETTE, strict=False):
        belief_ax.plot(run["time"], belief.sel(theta=bias), color=colour, linewidth=1, label=f"In {bias:g}")
    belief_ax.plot(run["time"], belief.sum("theta"), color=BLACK, linewidth=1, label="Their sum")
    belief_ax.set(xlabel="Step", ylabel="Belief", xlim=(4000, 4500), ylim=(0, 1.18))
    belief_ax.legend(frameon=False, ncols=4, loc="upper center")
    for label, partisans, rivals, colour in [("Agreeing", 2, 0, BLUE), ("Dueling", 1, 1, VERMILION)]:
        counts = simulate_dwells(partisans, rivals)["length"].value_counts().sort_index()
        length_ax.semilogy(counts, "o-", color=colour, markersize=3, linewidth=1, label=label)
    length_ax.set(xlabel=r"Dwell time $t_d$", ylabel="Intervals")
    length_ax.legend(frameon=False)
    tables = {f"{count} + {40 - count}": simulate_dwells(count, 40 - count) for count in (20, 30, 39, 40)}
    draw_bars(interval_ax, {label: count_by_bin(table["bias"]) for label, table in tables.items()})
    draw_bars(
        step_ax, {label: count_by_bin(table["bias"], table["length"]) for label, table in tables.items()}
    )
    for ax, label in [(interval_ax, "Intervals"), (step_ax, "Dwell steps")]:
        ax.set(xlabel=BELIEF_LABEL, ylabel=label, yscale="log", xlim=(0.25, 0.95), ylim=(10, 5e4))
        ax.legend(frameon=False, loc="upper center", ncols=2)
    return figure
