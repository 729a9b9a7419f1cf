"""Brody and Meier, "Mathematical models for fake news"."""

from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

from doxa import election, plot
from doxa.election import Electorate, FakeNews, Race
from doxa.papers.claims import Claim, attach_size
from doxa.papers.layouts import create_panel
from doxa.plot.style import create_figure

EVEN_RACE = Race({"Yes": 0.5, "No": 0.5}, rate=0.3)
STREAM = FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
_SEED = 1


def f1(full: bool = False) -> list[Claim]:
    """Three kinds of voter meet one fake item."""
    replicas = 20_000 if full else 2000
    news = FakeNews("Yes", 3.0, release=stats.expon(scale=0.5))
    run = Race({"Yes": 0.5, "No": 0.5}, rate=1.0).simulate(news, steps=64, replicas=replicas, seed=_SEED)
    shares = run["share"].sel(candidate="Yes")
    errors = shares - shares.sel(category="informed", drop=True)
    is_released = run["time"] > run["releases"].fillna(np.inf).min("release")
    unaware_after, wary_after = (errors.where(is_released).sel(category=name) for name in ("unaware", "wary"))
    wary_before = errors.where(~is_released & (run["time"] > 0)).sel(category="wary")
    ratio = float(abs(wary_after).mean() / abs(unaware_after).mean())
    unaware_statement = "Unaware voters' mean error after the release"
    wary_statement = "Wary voters' mean error before it: they overcompensate"
    ratio_statement = "Their absolute error after it, over the unaware voters'"
    return attach_size(
        f"{replicas:,} paths of one linear item; illustrative parameters",
        Claim("F1.swayed", unaware_statement, "above 0", float(unaware_after.mean()), (0.01, 1)),
        Claim("F1.early", wary_statement, "below 0", float(wary_before.mean()), (-1, -0.01)),
        Claim("F1.removed", ratio_statement, "below 0.5", ratio, (0, 0.5)),
    )


def f2(full: bool = False) -> list[Claim]:
    """A stream of fake news can flip a race."""
    statement = (
        "Share of lost races that it wins. The paper's parameters are not known here; these are its "
        "electorate's, in an even race at the rate 0.3"
    )
    return [Claim("F2", statement, 0.3, EVEN_RACE.flip_probability(STREAM).given_loss["Yes"])]


def f3(full: bool = False) -> list[Claim]:
    """Fake news turns an electorate of unaware voters, but not of wary ones."""
    run = _simulate_electorate(full)
    unaware, wary, informed = run["share"].isel(time=-1).sel(candidate="A").mean("replica").values
    ratio = (wary - unaware) / (informed - unaware)
    return attach_size(
        f"{run.attrs['voters']:,} voters, {run.sizes['replica']:,} runs",
        Claim("F3.informed", "A's mean share among informed voters", "above 0.5", informed, (0.574, 0.644)),
        Claim("F3.unaware", "A's mean share among unaware voters", "below 0.5", unaware, (0.389, 0.459)),
        Claim("F3.wary", "The part of that loss which wary voters restore", "above 0.5", ratio, (0.93, 1.05)),
    )


def f4(full: bool = False) -> list[Claim]:
    """The electorate's two blocs."""
    electorate = Electorate.from_paper(1_000_000 if full else 100_000)
    share = electorate.count([[1, 1, 1], [-1, -1, -1]]).votes[0] / electorate.voters
    statement = "A's share if everyone knew its positions, which match one bloc's"
    reason = "The rest also value health and, after truncation, character. Most of them choose A too."
    return [Claim("F4", statement, 0.55, share, (0.859, 0.868), reason, f"{electorate.voters:,} voters")]


def f5(full: bool = False) -> list[Claim]:
    """How much wary voters need to know."""
    replicas = 20_000 if full else 2000
    assumptions = {
        "weaker": replace(STREAM, strength=0.75 * STREAM.strength),
        "stronger": replace(STREAM, strength=1.25 * STREAM.strength),
        "vague": election.mistaken_beliefs(EVEN_RACE, STREAM)["all three unknown"],
    }
    table = election.wary_advantage(EVEN_RACE, STREAM, assumptions, replicas=replicas, steps=64, seed=_SEED)
    modest, vague = table["kept"][["weaker", "stronger"]].min(), table["kept"]["vague"]
    statement = "Advantage kept from merely knowing that fake news may exist"
    reason = "Little is left unless they know its direction, strength and decay, as in the paper."
    return attach_size(
        f"{replicas:,} paths",
        Claim(
            "F5.modest", "Advantage kept with the strength off by a quarter", "above 0.5", modest, (0.5, 1)
        ),
        Claim("F5.vague", statement, "above 0.5", vague, (-0.3, 0.3), reason),
    )


def figure_1(full: bool = False) -> Figure:
    """Figure 1. A referendum with one linear fake item, for four illustrative choices of the parameters.
    Unaware voters are carried away. Wary voters lean against the item before it comes, and then remove most
    of it."""
    figure = create_figure(10, 6.5)
    cases = [(0.5, 0.5, "Yes", 2, 3), (0.5, 1, "Yes", 4, 3), (0.6, 0.5, "No", 3, 2), (0.4, 1, "No", 2, 4)]
    for index, (share, rate, favours, strength, release_rate) in enumerate(cases):
        news = FakeNews(favours, strength, release=stats.expon(scale=1 / release_rate))
        race = Race({"Yes": share, "No": 1 - share}, rate)
        run = race.simulate(news, steps=400, seed=_SEED, first_replica=index)
        ax = plot.poll_paths(run, ax=figure.add_subplot(2, 2, index + 1))
        ax.set_title(f"Rate {rate:g}, strength {strength:g}, release rate {release_rate:g}")
    return figure


def figure_2(full: bool = False) -> Figure:
    """Figure 2. An even race under a stream of damped fake items for Yes. Of 100 simulated campaigns this is
    the first in which informed voters choose No and unaware voters Yes; that happens in 13% of them."""
    run = EVEN_RACE.simulate(STREAM, steps=400, replicas=100, seed=_SEED, categories=["unaware", "informed"])
    unaware, informed = run["share"].isel(time=-1).sel(candidate="Yes").values
    figure, ax = create_panel()
    plot.poll_paths(run, replica=int(((unaware > 0.5) & (informed < 0.5)).argmax()), ax=ax)
    return figure


def figure_3(full: bool = False) -> Figure:
    """Figure 3. Candidate A's mean vote over 1,000 campaigns, with 95% bands, if all voters are of one
    category. Fake news for B turns the unaware. Wary voters, who here know its exact law, stay close to the
    informed."""
    figure, ax = create_panel()
    plot.electorate_vote(_simulate_electorate(full), ax=ax)
    return figure


@cache
def _simulate_electorate(full: bool) -> xr.Dataset:
    electorate = Electorate.from_paper(1_000_000 if full else 20_000)
    return electorate.simulate(replicas=1000, steps=512 if full else 64, seed=_SEED)


CLAIMS = [f1, f2, f3, f4, f5]
FIGURES = [figure_1, figure_2, figure_3]
