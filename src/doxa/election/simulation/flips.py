"""The probability that fake news changes the winner."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.core.intervals import Estimate, estimate_share
from doxa.core.progress import ProgressOption, accept_progress
from doxa.election import formatting
from doxa.election.distributions.axis import AxisDistribution
from doxa.election.distributions.noise import InterpolatedNoise
from doxa.election.distributions.outcome import build_distribution
from doxa.election.model.news import News, normalize_news
from doxa.election.model.parameters import RaceParameters, require_race
from doxa.election.model.signals import RandomStreams
from doxa.election.model.voters import INFORMED, UNAWARE, WARY, Belief, parse_category
from doxa.election.simulation.paths import simulate_final_shares
from doxa.outcomes import select_winners


@dataclass(frozen=True, repr=False)
class Flips:
    """The joint distribution of the winners with and without fake news.

    Attributes
    ----------
    table : pandas.DataFrame
        The probability of each winner without the fake news (rows) and with it (columns).
    replicas, seed : int or None
        Those of the simulation, or None for a closed form.
    """

    table: pd.DataFrame
    replicas: int | None = None
    seed: int | None = None

    @property
    def probability(self) -> Estimate:
        """The probability of a different winner, with a 95% interval if it was simulated."""
        value = float(self.towards.sum())
        if self.replicas is None:
            return Estimate(value, np.nan, np.nan)
        return estimate_share(round(value * self.replicas), self.replicas)

    @property
    def towards(self) -> pd.Series:
        """The probability that each candidate wins only because of the fake news."""
        return self.table.mask(np.eye(len(self.table), dtype=bool)).sum().rename("towards")

    @property
    def given_loss(self) -> pd.Series:
        """The probability that each candidate wins with the fake news, given that it loses without."""
        clean_wins = self.table.sum(axis=1).to_numpy()
        return (self.towards / ((1 - np.eye(clean_wins.size)) @ clean_wins)).rename("given_loss")

    def __repr__(self) -> str:
        return "\n".join(formatting.format_flips(self))


@accept_progress("Simulating")
def flip_probability(
    race: RaceParameters,
    news: News,
    *,
    category: int | str = 1,
    aware_of: Belief = None,
    replicas: int | None = None,
    steps: int = 128,
    seed: int | None = None,
    first_replica: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Flips:
    """Compare one category's winner with that of informed voters. This is also `Race.flip_probability`.

    Parameters
    ----------
    race : Race
        The race without fake news.
    news : FakeNews or list of FakeNews
        The actual fake news.
    category : int or str
        "unaware", "wary" or "informed", or 1 to 3.
    aware_of : FakeNews, list of FakeNews or Suspicion, optional
        What wary voters suspect; by default the sources in `news` with random release times.
    replicas : int, optional
        The number of paired runs. By default, unaware voters get a closed form if the news has fixed times on
        an axis or always helps one candidate. Otherwise the default is 200,000, or 20,000 for wary voters or
        a rate with a slope.
    steps : int
        The number of steps in a wary voter's path.
    seed, first_replica, threads, progress
        As for `Race.simulate`.

    Returns
    -------
    Flips
        The `probability` of a flip, and its direction in `towards`.

    Examples
    --------
    >>> from doxa import FakeNews, Race
    >>> race = Race({"Yes": 49.5, "No": 50.5}, rate=0.3)
    >>> race.flip_probability(FakeNews("Yes", 1.5, decay=4.0, frequency=4.0))
    The fake news changes the winner with a chance of 13.1% (exact).
      To Yes: 13.1%, or 24.9% of the races that it would have lost.
    """
    require_race(race)
    category, labels = parse_category(category), (race.index.rename("without"), race.index.rename("with"))
    if category == UNAWARE and replicas is None and (table := _compute_exact_table(race, news)) is not None:
        return Flips(pd.DataFrame(table, *labels))
    if replicas is None:
        replicas = 20_000 if category == WARY or any(any(rate.slopes) for rate in race.rates) else 200_000
    streams, steps = RandomStreams.create(seed, replicas, first_replica), steps if category == WARY else 1
    voters = [(INFORMED, None), (category, aware_of)]
    final = simulate_final_shares(race, news, voters, steps, streams, threads, progress)
    counts = np.zeros((len(race.candidates),) * 2)
    np.add.at(counts, tuple(select_winners(final)), 1)
    return Flips(pd.DataFrame(counts / len(streams.replicas), *labels), len(streams.replicas), streams.seed)


def _compute_exact_table(race: RaceParameters, news: News) -> np.ndarray | None:
    """Return `Flips.table` for unaware voters, or None if it has no closed form."""
    clean, biased = build_distribution(race), build_distribution(race, news)
    if isinstance(biased, AxisDistribution) and not isinstance(biased.noise, InterpolatedNoise):
        assert isinstance(clean, AxisDistribution)
        if clean.information == 0:
            return np.diag(clean.compute_wins())
        (low, high), shift = clean.find_lead_interval(0.0), biased.noise.centre
        overlap = np.maximum(low[:, None], low - shift), np.minimum(high[:, None], high - shift)
        return clean.integrate_evidence(*overlap)

    # If every release helps the same candidate, all flips go to it, so the marginals determine the table.
    favoured = {race.get_index(source.favours) for source in normalize_news(news)}
    if len(favoured) > 1 or (race.has_axis and len(race.candidates) > 2):
        return None
    for source in (variant for one in normalize_news(news) for variant in one.list_variants()):
        times = np.linspace(0, race.horizon, 501) if source.times is None else source.times
        rate = race.rates[race.get_channel(source.favours)[0]]
        if source.compute_shift(rate, times, race.horizon).min(initial=0) < -1e-14:
            return None
    before, after = clean.compute_wins(), biased.compute_wins()
    table = np.diag(np.minimum(before, after))
    for winner in favoured:
        # An unlikely winner's gain is accurate, whereas the favourite's loss suffers cancellation.
        is_unlikely = before.size == 2 and after[winner] < 0.5
        flipped = after[winner] - before[winner] if is_unlikely else before - after
        table[:, winner] += np.maximum(flipped, 0) * (np.arange(before.size) != winner)
    return table
