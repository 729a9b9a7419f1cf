"""The summary of a race: who wins, how fake news changes that, and what would prevent the change."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.validation import validate_bool
from doxa.election import formatting
from doxa.election.model.news import News, normalize_news
from doxa.election.race import Race
from doxa.election.simulation.flips import Flips
from doxa.election.strategy.attack import least_fake_news
from doxa.election.strategy.defence import WaryShare, wary_share_needed


@dataclass(frozen=True, repr=False)
class Assessment:
    """The result of `assess`. An attribute is None if it was not requested or does not exist.

    Attributes
    ----------
    race : Race
        The race that was assessed.
    table : pandas.DataFrame
        Each candidate's `share` and win probabilities. `low` and `high` are the 5% and 95% quantiles of its
        final share without fake news.
    above : float or None
        The share that the columns `above` and `above_with_news` refer to.
    flips, wary_flips : Flips or None
        How often the fake news changes the winner among unaware and among wary voters.
    least_strength : float or None
        The least strength that makes the favoured candidate the favourite.
    wary_share : WaryShare or None
        The share of wary voters that prevents this.
    """

    race: Race
    table: pd.DataFrame
    above: float | None = None
    flips: Flips | None = None
    least_strength: float | None = None
    wary_flips: Flips | None = None
    wary_share: WaryShare | None = None

    def __repr__(self) -> str:
        return "\n".join(formatting.format_assessment(self))

    def facts(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns
        -------
        dict
            What ``doxa race --json`` prints.
        """
        facts: dict[str, Any] = {"candidates": self.table.to_dict("index")}
        for name, flips in ("flips", self.flips), ("wary_flips", self.wary_flips):
            if flips is not None:
                facts[name] = {
                    "probability": flips.probability,
                    "towards": flips.towards.to_dict(),
                    "given_loss": flips.given_loss.to_dict(),
                    "replicas": flips.replicas,
                    "seed": flips.seed,
                }
        needed = self.wary_share.share if self.wary_share else None
        return facts | {"least_strength": self.least_strength, "wary_share_needed": needed}


@accept_progress("Simulating")
def assess(
    race: Race,
    news: News = None,
    *,
    above: float | None = None,
    wary: bool = False,
    replicas: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Assessment:
    """Compute the win probabilities in a race, with and without fake news. This is ``doxa race``.

    Parameters
    ----------
    race : Race
        The race to assess.
    news : FakeNews or list of FakeNews, optional
        The actual fake news.
    above : float, optional
        Also compute the probability of exceeding this share.
    wary : bool
        Also simulate wary voters.
    replicas : int, optional
        The number of runs in each simulation. If given, flips are simulated even where a closed form exists.
    seed, threads, progress
        As for `Race.simulate`.

    Returns
    -------
    Assessment
        It prints as a table with notes.
    """
    require_type("race", race, Race)
    wary, sources = validate_bool("wary", wary), normalize_news(news)
    if wary and all(source.times is not None for source in sources):
        raise InputError("wary needs fake news with a frequency: wary voters do not know the release times.")
    table = pd.DataFrame({"share": race.shares, "win_probability": race.win_probability()})
    table["low"], table["high"] = race.share_quantiles([0.05, 0.95]).to_numpy()
    if above is not None:
        table["above"] = race.win_probability(above=above)
    if not sources:
        return Assessment(race, table, above)

    table["win_probability_with_news"] = race.win_probability(news)
    if above is not None:
        table["above_with_news"] = race.win_probability(news, above=above)
    options: dict[str, Any] = {"seed": resolve_seed(seed), "threads": threads, "progress": progress}
    options |= {} if replicas is None else {"replicas": replicas}
    flips, strength = race.flip_probability(news, **options), None
    if len(sources) == 1:
        with suppress(InputError):  # possibly no strength is enough
            strength = least_fake_news(race, sources[0]).strength
    wary_flips = race.flip_probability(news, category="wary", **options) if wary else None
    wary_share = wary_share_needed(race, sources[0], **options) if wary and strength else None
    return Assessment(race, table, above, flips, strength, wary_flips, wary_share)
