"""Simulated poll paths of a race, for each category of voter on the same draws."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from doxa.core.memory import require_memory
from doxa.core.parallel import choose_batch_size, map_batches
from doxa.core.progress import Progress, ProgressOption, accept_progress
from doxa.core.validation import ensure_list
from doxa.election.filters.evidence import build_filter
from doxa.election.model.news import News, normalize_news
from doxa.election.model.numerics import apply_bayes_rule
from doxa.election.model.parameters import RaceParameters, require_race
from doxa.election.model.signals import RandomStreams, bound_release_count, build_time_grid, draw_signals
from doxa.election.model.voters import (
    CATEGORY_NAMES,
    INFORMED,
    WARY,
    Belief,
    Categories,
    can_be_wary,
    parse_category,
    resolve_suspicion,
)

if TYPE_CHECKING:
    import xarray as xr

Voters = Sequence[tuple[int, Belief]]
"""Each representative voter's category, and its `aware_of`, which only a wary voter uses."""


class SimulationPlan(NamedTuple):
    """How to simulate a race.

    Attributes
    ----------
    times : numpy.ndarray
        The times at which voters observe the signal.
    poll_indices : numpy.ndarray
        The indices in `times` at which their shares are recorded.
    streams : RandomStreams
    threads : int or None
    tolerance : float
        The bound on the error of a wary voter's shares.
    """

    times: np.ndarray
    poll_indices: np.ndarray
    streams: RandomStreams
    threads: int | None
    tolerance: float


@accept_progress("Simulating")
def simulate_race(
    race: RaceParameters,
    news: News = None,
    *,
    steps: int = 256,
    replicas: int = 1,
    seed: int | None = None,
    categories: Categories = None,
    aware_of: Belief = None,
    truth: Hashable | None = None,
    tolerance: float = 1e-3,
    first_replica: int = 0,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> "xr.Dataset":
    """Simulate the polls of each category of voter on the same draws. This is also `Race.simulate`.

    Parameters
    ----------
    race : Race
        The race to simulate.
    news : FakeNews or list of FakeNews, optional
        The actual fake news.
    steps : int
        The number of equal steps to the election.
    replicas : int
        The number of independent runs. Replica r depends only on `seed` and r.
    seed : int, optional
        By default a seed is drawn, and the result records it.
    categories : int, str or list of these, optional
        Any of "unaware", "wary" and "informed", or 1 to 3; by default all that apply.
    aware_of : FakeNews, list of FakeNews or Suspicion, optional
        What wary voters suspect; by default the sources in `news` with random release times.
    truth : hashable, optional
        The best candidate X. By default each replica draws it from the race's shares.
    tolerance : float
        The bound on the root-mean-square error of a wary voter's shares.
    first_replica : int
        The index of the first replica.
    threads : int, optional
        By default, every core.
    progress : bool or callable, optional
        True for a progress bar, or a function of the fraction done.

    Returns
    -------
    xarray.Dataset
        `share` has the dimensions (category, replica, time, candidate). Each replica also has its `truth`,
        the observed `signal`, the `fake` part of that signal, and the times of the `releases`. If a
        source has factors, `strength` and `decay` hold what each replica drew, by source.

    Examples
    --------
    >>> from doxa import FakeNews, Race
    >>> race, news = Race({"Yes": 49.5, "No": 50.5}, 0.3), FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
    >>> dict(race.simulate(news, steps=16, replicas=10, seed=1)["share"].sizes)
    {'category': 3, 'replica': 10, 'time': 17, 'candidate': 2}
    """
    import xarray as xr  # slow to import, and the closed forms do not need it

    from doxa.io.netcdf import build_metadata

    require_race(race)
    streams = RandomStreams.create(seed, replicas, first_replica)
    if categories is None:
        categories = [number for number in CATEGORY_NAMES if number != WARY or can_be_wary(aware_of, news)]
    numbers = list(dict.fromkeys(map(parse_category, ensure_list(categories) or [None])))
    times, indices = build_time_grid(race.rates, race.horizon, steps)
    count, names = len(streams.replicas), race.index.to_numpy()
    values_per_poll = len(numbers) * len(names) + 2 * len(race.rates)
    values_per_replica = indices.size * values_per_poll + 2 * bound_release_count(news, race.horizon)
    require_memory(8 * count * values_per_replica, "Use fewer replicas or steps.")
    share = np.empty((len(numbers), count, indices.size, len(names)))
    observed, fake = np.empty((2, count, indices.size, len(race.rates)))

    def store_batch(batch: slice, signals: Any, shares: list[np.ndarray]) -> tuple[slice, list[np.ndarray]]:
        for output, paths in zip(share, shares, strict=True):
            output[batch] = paths
        observed[batch] = signals.observed[:, indices]
        fake[batch] = observed[batch] - signals.clean[:, indices]
        return batch, signals.releases

    voters = [(number, aware_of) for number in numbers]
    plan = SimulationPlan(times, indices, streams, threads, tolerance)
    batches = simulate_shares(race, news, voters, plan, store_batch, truth, progress)
    releases, source_indices = _concatenate_releases(batches, count)
    signal_dims = ("replica", "time") if race.has_axis else ("replica", "time", "candidate")
    variables = {
        "share": (("category", "replica", "time", "candidate"), share),
        "truth": ("replica", names[streams.draw_truth(race, truth)]),
        "signal": (signal_dims, observed[..., 0] if race.has_axis else observed),
        "fake": (signal_dims, fake[..., 0] if race.has_axis else fake),
        "releases": (("replica", "release"), releases),
    }
    coordinates = {
        "category": [CATEGORY_NAMES[number] for number in numbers],
        "replica": np.asarray(streams.replicas),
        "time": times[indices],
        "candidate": names,
        "favours": ("release", [str(normalize_news(news)[index].favours) for index in source_indices]),
    }
    if any(source.has_variants for source in normalize_news(news)):
        variables |= _describe_variants(news, streams)
    inputs = {"race": repr(race), "news": repr(news), "aware_of": repr(aware_of)}
    metadata = build_metadata(
        "race", seed=streams.seed, steps=indices.size - 1, **inputs, tolerance=tolerance
    )
    return xr.Dataset(variables, coordinates, metadata)


def simulate_final_shares(
    race: RaceParameters,
    news: News,
    voters: Voters,
    steps: int,
    streams: RandomStreams,
    threads: int | None,
    progress: Progress | None,
    tolerance: float = 1e-3,
) -> np.ndarray:
    """Return the shares of `voters` on election day, with shape (voter, replica, candidate).

    The other parameters are those of `simulate_race` and `SimulationPlan`.
    """
    count = len(streams.replicas)
    require_memory(8 * count * (len(voters) + 1) * len(race.candidates), "Use fewer replicas.")
    final = np.empty((len(voters), count, len(race.candidates)))

    def store_batch(batch: slice, _: Any, shares: list[np.ndarray]) -> None:
        final[:, batch] = [paths[:, 0] for paths in shares]

    times, indices = build_time_grid(race.rates, race.horizon, steps)
    plan = SimulationPlan(times, indices[-1:], streams, threads, tolerance)
    simulate_shares(race, news, voters, plan, store_batch, progress=progress)
    return final


def simulate_shares(
    race: RaceParameters,
    news: News,
    voters: Voters,
    plan: SimulationPlan,
    store_batch: Callable[..., Any],
    truth: Hashable | None = None,
    progress: Progress | None = None,
) -> list[Any]:
    """Draw signals in batches, and filter them for each voter.

    Parameters
    ----------
    race, news, truth, progress
        As for `simulate_race`.
    voters : sequence of (int, Belief)
        Each voter's category and `aware_of`.
    plan : SimulationPlan
    store_batch : callable
        Called on a worker thread with a batch's slice, its `Signals`, and a list of each voter's shares with
        shape (replica, poll, candidate).

    Returns
    -------
    list
        What `store_batch` returned for each batch.
    """
    times, indices, streams, threads, tolerance = plan
    priors = [resolve_suspicion(belief, news) if category == WARY else None for category, belief in voters]
    filters = [build_filter(race, news, times, prior, tolerance, indices) for prior in priors]

    def run_batch(batch: slice) -> Any:
        signals = draw_signals(race, news, times, streams.select_batch(batch), truth)
        inputs = (signals.clean if category == INFORMED else signals.observed for category, _ in voters)
        evidence = (apply_filter(signal) for apply_filter, signal in zip(filters, inputs, strict=True))
        return store_batch(batch, signals, [apply_bayes_rule(race.prior, values) for values in evidence])

    values_per_replica = times.size * len(race.candidates) + bound_release_count(news, race.horizon)
    count, is_expensive = len(streams.replicas), any(prior and any(prior.accounts) for prior in priors)
    batch_size = choose_batch_size(count, values_per_replica, threads, is_expensive=is_expensive)
    return map_batches(run_batch, count, batch_size, threads, progress)


def _describe_variants(news: News, streams: RandomStreams) -> dict[str, Any]:
    """Return the variables "strength" and "decay", with each replica's value for each source."""
    drawn = []
    for index, source in enumerate(normalize_news(news)):
        table = np.array([(variant.strength, variant.decay) for variant in source.list_variants()])
        drawn.append(table[streams.draw_variants(source, index)])
    strength, decay = np.transpose(drawn)
    return {"strength": (("replica", "source"), strength), "decay": (("replica", "source"), decay)}


def _concatenate_releases(batches: list[tuple[slice, list]], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return all release times as one NaN-padded table, and the source index of each column."""
    widths = np.max([[times.shape[1] for times in releases] for _, releases in batches], axis=0).astype(int)
    table = np.full((count, widths.sum()), np.nan)
    for batch, releases in batches:
        for start, times in zip(widths.cumsum() - widths, releases, strict=True):
            table[batch, start : start + times.shape[1]] = times
    return table, np.repeat(np.arange(widths.size), widths)
