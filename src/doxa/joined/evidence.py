"""The evidence that each audience takes from an election's news. An audience is agents who filter alike."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from doxa.core.memory import require_memory
from doxa.core.parallel import choose_batch_size, map_batches, split_batches
from doxa.core.progress import Progress, scale_progress
from doxa.core.validation import validate_int
from doxa.election.filters.evidence import build_filter
from doxa.election.filters.refinement import validate_tolerance
from doxa.election.model.news import News, normalize_news
from doxa.election.model.parameters import require_race
from doxa.election.model.signals import RandomStreams, bound_release_count, build_time_grid, draw_signals
from doxa.election.model.voters import INFORMED, WARY, Belief, Suspicion, resolve_suspicion
from doxa.election.race import Race

_MAX_EVIDENCE_VALUES = 8_000_000  # in memory at one time
_REPLICAS_PER_THREAD = 16  # the most that the engine advances together


class NewsConfig:
    """The validated arguments of `doxa.campaign` that determine the signals and the filters.

    Parameters
    ----------
    race, news, aware_of, truth, steps, tolerance
        As for `doxa.campaign`.
    """

    def __init__(
        self, race: Race, news: News, aware_of: Belief, truth: Hashable | None, steps: int, tolerance: float
    ) -> None:
        require_race(race)
        race.group_by_channel(news)
        if truth is not None:
            race.get_index(truth)
        self.race, self.sources, self.aware_of, self.truth = race, normalize_news(news), aware_of, truth
        self.steps, self.tolerance = validate_int("steps", steps, 1, 10**7), validate_tolerance(tolerance)


class AgentTraits(NamedTuple):
    """How each agent receives and filters the news.

    Attributes
    ----------
    category : numpy.ndarray
        Each agent's category number.
    reach : numpy.ndarray
        Booleans with shape (agent, source of fake news).
    follows : numpy.ndarray
        Booleans with shape (agent, channel).
    """

    category: np.ndarray
    reach: np.ndarray
    follows: np.ndarray

    def assign_category(self, category: int, mask: np.ndarray | bool = True) -> "AgentTraits":
        """Return a copy in which the agents in `mask`, by default all, have this `category`."""
        return self._replace(category=np.where(mask, category, self.category))


class EvidenceModel:
    """Computes the evidence once for each audience.

    Parameters
    ----------
    config : NewsConfig
    scenarios : sequence of AgentTraits
        Alternative traits of the agents, which are compared on the same draws.
    threads : int
        The number of threads.

    Attributes
    ----------
    audiences : numpy.ndarray
        Audience indices with shape (scenario, agent).
    values_per_replica : int
        The size of one replica's evidence.
    """

    def __init__(self, config: NewsConfig, scenarios: Sequence[AgentTraits], threads: int) -> None:
        race, self._config, self._threads = config.race, config, threads
        category, reach, follows = map(np.concatenate, zip(*scenarios, strict=True))
        # An informed agent is equivalent to an unaware one whom no fake news reaches.
        is_wary, reach = category == WARY, reach & (category != INFORMED)[:, None]
        first, audience = _find_unique_rows(np.column_stack([is_wary, reach, follows]))
        self.audiences, self._follows = audience.reshape(len(scenarios), -1), follows[first]
        self.values_per_replica = len(first) * (config.steps + 1) * len(race.candidates)
        priors = [self._restrict_suspicion(follows[agent]) if is_wary[agent] else None for agent in first]
        self._keys = list(zip(map(tuple, reach[first].tolist()), priors, strict=True))
        self._times, indices = build_time_grid(race.rates, race.horizon, config.steps)
        outputs = indices if indices.size < self._times.size else slice(None)
        self._filters = {
            prior: build_filter(race, config.sources, self._times, prior, config.tolerance, outputs)
            for prior in set(priors)
        }

    def split_replicas(self, count: int, report: Progress | None) -> Iterator[tuple[slice, Progress | None]]:
        """Yield batches of `count` replicas whose evidence fits in memory, each with its part of `report`."""
        multiple = _REPLICAS_PER_THREAD * self._threads
        size = max(_MAX_EVIDENCE_VALUES // self.values_per_replica // multiple, 1) * multiple
        hint = "Use fewer steps or threads, or fewer combinations of category, reach and follows."
        require_memory(24 * self.values_per_replica * min(size, count), hint)
        for batch in split_batches(count, size):
            yield batch, scale_progress(report, batch.start / count, batch.stop / count)

    def simulate_evidence(self, streams: RandomStreams, progress: Progress | None = None) -> np.ndarray:
        """Return the cumulative log-likelihood for `streams`, as (audience, replica, time, candidate)."""
        config, race, count = self._config, self._config.race, len(streams.replicas)
        evidence = np.empty((len(self._keys), count, config.steps + 1, len(race.candidates)))

        def fill_batch(batch: slice) -> None:
            filtered = self._filter_signals(streams.select_batch(batch))
            for output, key, follows in zip(evidence, self._keys, self._follows, strict=True):
                output[batch] = filtered[key] if follows.all() else filtered[key] * follows

        values = self._times.size * len(race.candidates) + bound_release_count(config.sources, race.horizon)
        is_expensive = progress is not None and any(self._filters)
        batch_size = choose_batch_size(count, 4 * values, self._threads, is_expensive=is_expensive)
        map_batches(fill_batch, count, batch_size, self._threads, progress)
        return evidence

    def _filter_signals(self, streams: RandomStreams) -> dict[tuple, np.ndarray]:
        """Return the evidence on every channel, for each distinct pair of a reach and a suspicion."""
        config, signals, filtered = self._config, dict[tuple, np.ndarray](), {}
        for reach, prior in sorted(set(self._keys), key=lambda key: not any(key[0])):
            if reach not in signals:
                # A source gets strength 0 and is not removed, so that the others keep their random draws.
                pairs = zip(config.sources, reach, strict=True)
                news = [source if is_heard else replace(source, strength=0.0) for source, is_heard in pairs]
                sample = draw_signals(config.race, news, self._times, streams, config.truth)
                signals |= {reach: sample.observed, (False,) * len(reach): sample.clean}
            filtered[reach, prior] = self._filters[prior](signals[reach])
        return filtered

    def _restrict_suspicion(self, follows: np.ndarray) -> Suspicion:
        """Return a wary agent's prior. A channel that it does not follow cannot discriminate accounts."""
        race, prior = self._config.race, resolve_suspicion(self._config.aware_of, self._config.sources)
        if follows.all() or len(prior.accounts) == 1:
            return prior
        accounts = [[s for s in news if follows[race.get_channel(s.favours)[0]]] for news in prior.accounts]
        return Suspicion(accounts, prior.weights)


def _find_unique_rows(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index of each distinct row of booleans, and the inverse. Packing makes this fast."""
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    keys = packed if packed.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")
    return np.unique(keys[:, 0], return_index=True, return_inverse=True)[1:]
