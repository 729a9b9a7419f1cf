"""Brody, "Modelling election dynamics and the impact of disinformation"."""

import numpy as np
from matplotlib.figure import Figure
from scipy import special

from doxa import election, plot
from doxa.election import FakeNews, Race
from doxa.papers.claims import Claim, attach_size, build_band
from doxa.papers.layouts import create_panel
from doxa.plot.style import GREY, PALETTE

RACE = Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
WORST_RELEASE = FakeNews("Yes", 1.5, decay=4.0, times=[0.75])
_SEED = 1


def e1(full: bool = False) -> list[Claim]:
    """A narrow lead in the polls is a wider lead in the chance of winning."""
    statement = "Chance of winning from a share of 49.5% a year before the vote, at an inferred rate of 0.3"
    return [Claim("E1", statement, 0.473, RACE.win_probability()["Yes"], (0.4725, 0.4735))]


def e2(full: bool = False) -> list[Claim]:
    """One hidden fake item has a worst time."""
    curve = election.timing_curve(RACE, WORST_RELEASE, np.linspace(0, 1, 1001))["Yes"]
    gain = curve - RACE.win_probability()["Yes"]
    time_statement = "Release time that helps most: 1 / decay before the vote"
    gain_statement = "Gain in the chance then, at Brody and Meier's strength 1.5 and decay 4"
    return [
        Claim("E2.time", time_statement, 0.75, gain.idxmax(), (0.749, 0.751)),
        Claim("E2.gain", gain_statement, 0.055, gain.max(), (0.054, 0.056)),
        Claim("E2.always", "Least gain at any release time", "above 0", gain.iloc[:-1].min(), (1e-9, 1)),
    ]


def e3(full: bool = False) -> list[Claim]:
    """The chance of winning is not the poll."""
    shares, rates = np.linspace(0.51, 0.99, 49), np.linspace(0.05, 3, 60)[:, None]
    excess = election.win_probability(shares, rates) - shares
    limit, rise = float(election.win_probability(0.51, 1e-3)), np.diff(excess, axis=0).max()
    lead_statement = "Least excess of a leader's chance over its share"
    rise_statement = "Greatest rise in that excess as the rate rises"
    reason = "It widens with future uncertainty only if that means less information, not more."
    return [
        Claim("E3.lead", lead_statement, "above 0", excess.min(), (1e-12, 1)),
        Claim("E3.step", "Chance of a share of 51% as the rate falls to 0", 1.0, limit, (1 - 1e-12, 1)),
        Claim("E3.gap", rise_statement, "above 0", rise, (-1, 1e-15), reason),
    ]


def e4(full: bool = False) -> list[Claim]:
    """The chance of winning moves with the news."""
    replicas = 20_000 if full else 2000
    run = RACE.simulate(steps=64, replicas=replicas, seed=_SEED, categories="informed")
    mean_square = np.mean(election.innovations(RACE, run["time"], run["signal"])[:, -1] ** 2)
    paths = RACE.win_probability_along(run["time"], run["share"][0])[..., 0]
    initial, final = paths[0, 0], paths[:, -1]
    distance, tolerance = np.minimum(final, 1 - final).max(), 4 / np.sqrt(replicas)
    statement = "Mean square at time 1 of the innovations, a Brownian motion"
    mean_band = build_band(initial, tolerance / 2)
    return attach_size(
        f"{replicas:,} paths",
        Claim("E4.innovations", statement, 1.0, mean_square, build_band(1, 1.42 * tolerance)),
        Claim("E4.settles", "Greatest distance of the final chance from 0 or 1", 0.0, distance, (0, 1e-12)),
        Claim("E4.mean", "Mean final chance, which is today's", round(initial, 3), final.mean(), mean_band),
    )


def e5(full: bool = False) -> list[Claim]:
    """Races with more than two candidates."""
    race = Race({"L": 0.38, "C": 0.26, "R": 0.36}, rate=1.0, positions=[1, 2, 3])
    paper_value = round(race.win_probability(above=1 / 3)["C"], 3)
    statement = "The centre's chance of winning from shares of 38%, 26% and 36%"
    reason = "The paper counts any share above 1 / N as a win, so its chances sum to 1.28."
    return [Claim("E5", statement, paper_value, race.win_probability()["C"], (0.0832, 0.0834), reason)]


def e6(full: bool = False) -> list[Claim]:
    """What the final share tells about the information rate."""
    log_odds, step = np.linspace(-8, 8, 4001), 1e-5
    shares = special.expit(log_odds)
    low, density, high = (election.share_density(shares, 0.3, 0.5 + offset) for offset in (-step, 0, step))
    information = np.trapezoid(((high - low) / (2 * step)) ** 2 / density * shares * (1 - shares), log_odds)
    rate_statement = "Fisher information of the log-odds, T + 2 / rate^2, at the rate 0.5"
    share_statement, band = "That of the share itself, by quadrature", (8.9999, 9.0001)
    reason = "It is the same: no one-to-one change of the observed variable alters it."
    return [
        Claim("E6.rate", rate_statement, 9.0, election.fisher_matrix(0.3, 0.5)[0, 0], band),
        Claim("E6.invariance", share_statement, "not invariant", information, band, reason),
    ]


def figure_1(full: bool = False) -> Figure:
    """Figure 1. The chance of winning a year from now, over today's share and the information rate. With
    little information to come it is almost a step at 50%; with much, it approaches today's share."""
    figure, ax = create_panel()
    plot.win_probability_surface(ax=ax)
    return figure


def figure_2(full: bool = False) -> Figure:
    """Figure 2. The chance of winning against today's share, at a low and a high information rate. The leader
    is always likelier to win than its share suggests. The rates are illustrative."""
    (figure, ax), shares = create_panel(), np.linspace(0, 1, 401)
    for rate, colour in zip((0.2, 1.2), PALETTE, strict=False):
        ax.plot(shares, election.win_probability(shares, rate), color=colour, label=f"Rate {rate}")
    ax.plot([0, 1], [0, 1], "--", color=GREY, label="Chance equal to share")
    ax.set(xlabel="Share today", ylabel="Chance of winning")
    ax.legend(frameon=False)
    return figure


def figure_3(full: bool = False) -> Figure:
    """Figure 3. Five paths of the chance of winning, from a share of 49.5% at the rate 0.3. The polls stay
    close, yet each path ends at 0 or 1."""
    figure, ax = create_panel()
    run = RACE.simulate(steps=500, replicas=5, seed=_SEED, categories="informed")
    for path, colour in zip(RACE.win_probability_along(run["time"], run["share"][0]), PALETTE, strict=False):
        ax.plot(run["time"], path[:, 0], color=colour, lw=1.2)
    ax.set(xlabel="Time", ylabel="Chance of winning")
    return figure


def figure_4(full: bool = False) -> Figure:
    """Figure 4. The chance of a candidate at 49.5% against the release time of one hidden fake item in its
    favour. The rate 0.3 is inferred from the paper's 47.3%; strength 1.5 and decay 4 are Brody and
    Meier's."""
    figure, ax = create_panel()
    plot.release_timing(RACE, WORST_RELEASE, ax=ax)
    return figure


def figure_5(full: bool = False) -> Figure:
    """Figure 5. The density of the final share of a candidate at 55%, for several illustrative rates. More
    information spreads it, and in the end drives it to both extremes."""
    (figure, ax), shares = create_panel(), np.linspace(0, 1, 801)
    for rate, colour in zip((0.25, 0.5, 1, 2), PALETTE, strict=False):
        ax.plot(shares, election.share_density(shares, 0.55, rate), color=colour, label=f"Rate {rate}")
    ax.set(xlabel="Final share", ylabel="Density", ylim=(0, None))
    ax.legend(frameon=False)
    return figure


CLAIMS = [e1, e2, e3, e4, e5, e6]
FIGURES = [figure_1, figure_2, figure_3, figure_4, figure_5]
