"""The value of wariness: how many wary voters prevent a flip, and how accurate their beliefs must be."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.intervals import Estimate, estimate_mean
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import validate_float, validate_int
from doxa.election import formatting
from doxa.election.model.news import FakeNews
from doxa.election.model.signals import RandomStreams
from doxa.election.model.voters import INFORMED, UNAWARE, WARY, Belief, Suspicion
from doxa.election.race import Race
from doxa.election.simulation.paths import simulate_final_shares
from doxa.outcomes import select_winners


@dataclass(frozen=True, repr=False)
class WaryShare:
    """The result of `wary_share_needed`.

    Attributes
    ----------
    share : Estimate
        The least sufficient share of wary voters with its 95% interval, or NaN if none is sufficient.
    curve : pandas.DataFrame
        The favoured candidate's `win_probability` and the `flip_probability`, by share of wary voters.
    seed, replicas : int
        Those of the simulation.
    """

    share: Estimate
    curve: pd.DataFrame
    seed: int
    replicas: int

    def __repr__(self) -> str:
        return formatting.format_wary_share(self)


@accept_progress("Simulating")
def wary_share_needed(
    race: Race,
    news: FakeNews,
    *,
    aware_of: Belief = None,
    chance: float | None = None,
    replicas: int = 20_000,
    steps: int = 128,
    seed: int | None = None,
    first_replica: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> WaryShare:
    """Estimate the share of wary voters that keeps the favoured candidate from being the favourite.

    The other voters are unaware.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews
        The actual fake news.
    aware_of : FakeNews, list of FakeNews or Suspicion, optional
        What wary voters suspect; by default `news`.
    chance : float, optional
        An upper limit on the favoured candidate's win probability, as the goal instead.
    replicas, steps, seed, first_replica, threads, progress
        As for `Race.simulate`.

    Returns
    -------
    WaryShare
        The `share`, and the `curve` from which it is interpolated.
    """
    require_type("race", race, Race)
    require_type("news", news, FakeNews)
    limit = None if chance is None else validate_float("chance", chance, 0, 1)
    favoured, count = race.get_index(news.favours), len(race.candidates)
    streams = RandomStreams.create(seed, validate_int("replicas", replicas, 2), first_replica)
    voters = [(UNAWARE, None), (WARY, aware_of), (INFORMED, None)]
    unaware, wary, informed = simulate_final_shares(race, news, voters, steps, streams, threads, progress)

    # The unaware voters are a control variate: their exact probabilities remove most of the variance.
    exact, baseline, clean = race.win_probability(news).to_numpy(), *map(select_winners, (unaware, informed))
    baseline_counts, difference = np.bincount(baseline, minlength=count), wary - unaware
    shares, table, identity = np.linspace(0, 1, 101), np.empty((101, 5)), np.eye(count)
    for share, row in zip(shares, table, strict=True):
        winners = select_winners(unaware + share * difference)
        wins = exact + (np.bincount(winners, minlength=count) - baseline_counts) / winners.size
        rival = np.where(identity[favoured], -1, wins).argmax()
        score = identity[favoured] - (limit is None) * identity[rival]
        excess = estimate_mean(exact @ score - (limit or 0) + score[winners] - score[baseline])
        row[:] = min(max(wins[favoured], 0), 1), (winners != clean).mean(), *excess
    curve = pd.DataFrame(table[:, :2], pd.Index(shares, name="wary"), ["win_probability", "flip_probability"])
    needed = Estimate(*(_find_first_zero(shares, excess) for excess in table.T[2:]))
    return WaryShare(needed, curve, streams.seed, len(streams.replicas))


@accept_progress("Simulating")
def wary_advantage(
    race: Race,
    news: FakeNews,
    beliefs: Mapping[str, Belief] | None = None,
    *,
    replicas: int = 2000,
    steps: int = 128,
    seed: int | None = None,
    tolerance: float = 3e-3,
    first_replica: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> pd.DataFrame:
    """Score wary voters with different beliefs on election day, on the same draws.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews
        The actual fake news.
    beliefs : mapping, optional
        Each voter's `aware_of` by name; by default `mistaken_beliefs`.
    replicas, steps, seed, tolerance, first_replica, threads, progress
        As for `Race.simulate`.

    Returns
    -------
    pandas.DataFrame
        A row for each voter, including an unaware and an informed one. `brier` is half the squared error,
        summed over the candidates. `kept` is the fraction of the gap from the unaware to the informed score
        that the voter recovers, with the 95% interval `low` to `high`; below 0, wariness does harm.
        `same_winner` is how often the voter has the informed voter's winner.
    """
    require_type("race", race, Race)
    beliefs = mistaken_beliefs(race, news) if beliefs is None else beliefs
    require_type("beliefs", beliefs, Mapping)
    voters = [(UNAWARE, None), *((WARY, belief) for belief in beliefs.values()), (INFORMED, None)]
    streams = RandomStreams.create(seed, validate_int("replicas", replicas, 2), first_replica)
    final = simulate_final_shares(race, news, voters, steps, streams, threads, progress, tolerance)
    # The informed share is the exact posterior of X, so a voter's Brier score is the informed one plus the
    # squared distance between them. This has far less variance than scoring against the drawn X.
    informed_score = (1 - (final[-1] ** 2).sum(axis=1)).mean() / 2
    losses, winners, rows = ((final - final[-1]) ** 2).sum(axis=2) / 2, select_winners(final), []
    if (gap := losses[0].mean()) == 0:
        raise InputError("news does not change the shares of unaware voters, so there is no gap to recover.")
    for winner, loss in zip(winners, losses, strict=True):
        ratio = loss.mean() / gap
        kept = estimate_mean(1 - ratio - (loss - ratio * losses[0]) / gap)  # the delta method for a ratio
        rows.append([informed_score + loss.mean(), *kept.clip((-np.inf, 1)), (winner == winners[-1]).mean()])
    index = pd.Index(["unaware", *beliefs, "informed"], name="voter")
    table = pd.DataFrame(rows, index, ["brier", "kept", "low", "high", "same_winner"])
    table.attrs |= {"seed": streams.seed, "replicas": len(streams.replicas)}
    return table


def mistaken_beliefs(race: Race, news: FakeNews) -> dict[str, Belief]:
    """List the correct belief about a stream of fake news, and a standard set of vague and wrong ones.

    Parameters
    ----------
    race : Race
        Supplies the rival whom a voter may wrongly suspect.
    news : FakeNews
        A source with a `frequency`.

    Returns
    -------
    dict
        Values of `aware_of` by name.
    """
    require_type("race", race, Race)
    if not isinstance(news, FakeNews) or news.frequency is None:
        raise InputError("news must be one FakeNews with a frequency, unless beliefs is given.")
    outer = [race.candidates[index] for index in (race.loadings.argmin(), race.loadings.argmax())]
    rivals = [name for name in (outer if race.has_axis else race.candidates) if name != news.favours]
    rival = max(rivals, key=lambda name: race.prior[race.get_index(name)])
    exact = {name: getattr(news, name) for name in ("favours", "strength", "decay", "frequency")}
    strengths = {"strength": [news.strength * factor for factor in (0, 0.5, 1, 2)]}
    decays = {"decay": [news.decay * factor for factor in (0.5, 1, 2)]}
    directions = {"favours": [news.favours, rival]}
    return {
        "knows the law": news,
        "strength unknown": Suspicion.grid(**exact | strengths),
        "decay unknown": Suspicion.grid(**exact | decays),
        "direction unknown": Suspicion.grid(**exact | directions),
        "all three unknown": Suspicion.grid(**exact | strengths | decays | directions),
        "believes half the strength": replace(news, strength=news.strength / 2),
        "believes twice the strength": replace(news, strength=news.strength * 2),
        "believes twice the decay": replace(news, decay=news.decay * 2),
        "believes the wrong direction": replace(news, favours=rival),
    }


def _find_first_zero(shares: np.ndarray, excess: np.ndarray) -> float:
    """Interpolate the least share at which `excess` is at most 0, or return NaN if there is none."""
    if excess.min() > 0:
        return np.nan
    first = int((excess <= 0).argmax())
    return float(np.interp(0, excess[[first, first - 1]], shares[[first, first - 1]])) if first else 0.0
