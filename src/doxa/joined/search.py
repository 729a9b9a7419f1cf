"""The search for the agents to make wary. Every set is evaluated on the same training sample."""

from typing import NamedTuple

import numpy as np

from doxa.core.progress import Progress
from doxa.core.random import Stream, create_generator
from doxa.election.model.signals import RandomStreams
from doxa.election.model.voters import INFORMED, UNAWARE, WARY
from doxa.joined.config import CampaignConfig
from doxa.joined.evidence import EvidenceModel
from doxa.joined.polling import decide_elections, draw_tie_breakers, simulate_final_votes
from doxa.joined.surrogate import LinearSurrogate
from doxa.media.partisans import compute_in_degree

_FIRST_TRAINING_REPLICA = 2**40  # disjoint from the replicas on which the result is evaluated
_MIN_SAMPLE, _MAX_SAMPLE, _MAX_ROUNDS = 64, 512, 12
_MAX_EVIDENCE_VALUES = 20_000_000
_MIN_TRIALS, _MAX_TRIALS = 20, 200
_WORK_BUDGET = 2e10  # the edges and agents that the trials may read, which takes a few seconds
_FOCUSES = (0.0, 1.0, 4.0)
_RANDOM_STARTS = 8


class Sample(NamedTuple):
    """Replicas on which sets of wary agents are compared.

    Attributes
    ----------
    evidence : numpy.ndarray
        With shape (audience, replica, time, candidate).
    tie_breakers : numpy.ndarray
        With shape (replica, candidate).
    clean : numpy.ndarray
        Each replica's winner without fake news.
    """

    evidence: np.ndarray
    tie_breakers: np.ndarray
    clean: np.ndarray

    def select_replicas(self, key: np.ndarray | slice) -> "Sample":
        """Return the replicas that the mask or slice `key` selects."""
        return Sample(np.ascontiguousarray(self.evidence[:, key]), self.tie_breakers[key], self.clean[key])


class WaryEvaluator:
    """Runs one campaign with different sets of wary agents. A set is a mask over the agents.

    Parameters
    ----------
    config : CampaignConfig

    Attributes
    ----------
    eligible : numpy.ndarray
        The mask of the unaware agents, other than partisans, who receive some of the fake news.
    model : EvidenceModel
        Its scenarios are: unchanged, with all eligible agents wary, and without fake news.
    """

    def __init__(self, config: CampaignConfig) -> None:
        traits, self.config = config.traits, config
        channels = [config.news.race.get_channel(source.favours)[0] for source in config.news.sources]
        is_exposed = (traits.reach & traits.follows[:, channels]).any(axis=1)
        self.eligible = is_exposed & (traits.category == UNAWARE) & ~config.society.is_partisan
        scenarios = [traits, traits.assign_category(WARY, self.eligible), traits.assign_category(INFORMED)]
        self.model = EvidenceModel(config.news, scenarios, config.threads)

    def to_mask(self, indices: np.ndarray) -> np.ndarray:
        """Return the set of the agents at `indices`."""
        return np.bincount(indices, minlength=len(self.eligible)) > 0

    def draw_set(self, budget: int, rng: np.random.Generator) -> np.ndarray:
        """Return a uniformly random set of `budget` eligible agents."""
        return self.to_mask(rng.choice(np.flatnonzero(self.eligible), budget, replace=False))

    def draw_sample(self, streams: RandomStreams, progress: Progress | None = None) -> Sample:
        """Simulate the evidence and the clean winners of the replicas in `streams`."""
        evidence = self.model.simulate_evidence(streams, progress)
        votes = simulate_final_votes(self.config, evidence, self.model.audiences[2])
        tie_breakers = draw_tie_breakers(self.config, streams)
        return Sample(evidence, tie_breakers, decide_elections(votes, tie_breakers))

    def simulate_votes(self, sample: Sample, is_wary: np.ndarray) -> np.ndarray:
        """Return the final votes in `sample` under the set `is_wary`, with shape (replica, candidate)."""
        audience = np.where(is_wary, self.model.audiences[1], self.model.audiences[0])
        return simulate_final_votes(self.config, sample.evidence, audience)

    def find_flips(self, sample: Sample, is_wary: np.ndarray) -> np.ndarray:
        """Return whether each replica in `sample` flips under the set `is_wary`."""
        return decide_elections(self.simulate_votes(sample, is_wary), sample.tie_breakers) != sample.clean

    def compute_loss(self, sample: Sample, is_wary: np.ndarray) -> tuple[int, float]:
        """Return the number of flips and, to break ties, minus the total votes of the clean winners."""
        votes = self.simulate_votes(sample, is_wary)
        flip_count = int((decide_elections(votes, sample.tie_breakers) != sample.clean).sum())
        return flip_count, -np.take_along_axis(votes, sample.clean[:, None], axis=1).sum()


def search_wary_set(
    evaluator: WaryEvaluator, by_degree: np.ndarray, seed: int, effort: float, progress: Progress | None
) -> tuple[np.ndarray, int]:
    """Evaluate some initial sets, and improve the best by random swaps.

    Parameters
    ----------
    evaluator : WaryEvaluator
    by_degree : numpy.ndarray
        The baseline set, which also gives the budget.
    seed, effort, progress
        As for `choose_wary`.

    Returns
    -------
    is_wary : numpy.ndarray
        The best set found.
    sample_size : int
        The number of training replicas.
    """
    config, eligible, budget = evaluator.config, evaluator.eligible, int(by_degree.sum())
    if budget in (0, eligible.sum()):
        return by_degree, 0
    network = config.society.network
    edge_count = 0 if network.complete_sign else network.adjacency.nnz
    max_runs = _WORK_BUDGET / (config.news.steps * len(config.society.grid) * (8 * len(network) + edge_count))
    requested = max(min(max_runs / _MIN_TRIALS, _MAX_SAMPLE) * effort**0.5, _MIN_SAMPLE)
    sample = _draw_training_sample(evaluator, by_degree, seed, requested)
    if not len(sample.clean):
        return by_degree, 0

    rng, starts, gain = create_generator(seed, Stream.WARY_SEARCH), [by_degree], compute_in_degree(network)
    if edge_count:
        surrogate = _build_surrogate(evaluator, sample)
        for focus in _FOCUSES:
            proposal, gain = surrogate.select_agents(budget, eligible, focus)
            starts.append(proposal)
    starts += [evaluator.draw_set(budget, rng) for _ in range(_RANDOM_STARTS * network.signed)]
    trial_count = len(starts) + int(effort * min(_MAX_TRIALS, max_runs / len(sample.clean)))
    best, losses = by_degree, dict[bytes, tuple[int, float]]()
    for trial in range(trial_count):
        proposal = starts[trial] if trial < len(starts) else _propose_swap(best, eligible, gain, rng)
        if (key := np.packbits(proposal).tobytes()) not in losses:
            loss = evaluator.compute_loss(sample, proposal)
            best = proposal if all(loss < other for other in losses.values()) else best
            losses[key] = loss
        if progress:
            progress((trial + 1) / trial_count)
    return best, len(sample.clean)


def _draw_training_sample(evaluator: WaryEvaluator, by_degree: np.ndarray, seed: int, size: float) -> Sample:
    """Among allies, keep only the replicas that flip with no, all or the highest-degree agents wary.

    With opponents, any disagreement can grow and flip any replica, so all are kept, and more are needed.
    """
    is_signed, parts = evaluator.config.society.network.signed, []
    max_size = max(_MAX_EVIDENCE_VALUES / evaluator.model.values_per_replica, 1)
    count = int(min(size * (4 if is_signed else 1), max_size))
    for first in range(_FIRST_TRAINING_REPLICA, _FIRST_TRAINING_REPLICA + _MAX_ROUNDS * count, count):
        sample = evaluator.draw_sample(RandomStreams(seed, range(first, first + count)))
        if is_signed:
            return sample
        sets = np.zeros_like(by_degree), evaluator.eligible, by_degree
        parts.append(sample.select_replicas(np.any([evaluator.find_flips(sample, one) for one in sets], 0)))
        if sum(len(part.clean) for part in parts) >= count:
            break
    evidence, *others = zip(*parts, strict=True)
    return Sample(np.concatenate(evidence, 1), *map(np.concatenate, others)).select_replicas(slice(count))


def _build_surrogate(evaluator: WaryEvaluator, sample: Sample) -> LinearSurrogate:
    """Define x as the lead of the clean winner's closest rival, averaged over the `sample`."""
    society, rows = evaluator.config.society, np.arange(len(sample.clean))
    votes = evaluator.simulate_votes(sample, np.zeros_like(evaluator.eligible))
    votes[rows, sample.clean] = -1
    contrast, beliefs = np.zeros(votes.shape), np.array(society.priors)
    contrast[rows, votes.argmax(axis=1)], contrast[rows, sample.clean] = 1 / len(rows), -1 / len(rows)
    beliefs[society.is_partisan] = society.partisan_beliefs
    shifts = np.diff(np.einsum("artc,rc->at", sample.evidence, contrast))
    # Near even odds among K candidates, the difference of two shares is 1 / K of their log-odds.
    x0 = len(society.grid) * beliefs @ contrast.sum(axis=0)
    return LinearSurrogate(society, x0, shifts, evaluator.model.audiences)


def _propose_swap(
    is_wary: np.ndarray, eligible: np.ndarray, gain: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Swap a few agents, preferring to remove those with a low `gain` and to add those with a high one."""
    members, others, proposal = np.flatnonzero(is_wary), np.flatnonzero(eligible & ~is_wary), is_wary.copy()
    count = rng.integers(1 + min(len(members), len(others)) // 8) + 1
    for indices, sign in (members, 1), (others, -1):
        ranked = indices[np.argsort(sign * gain[indices], kind="stable")]
        weights = 1 / (len(members) / 2 + np.arange(len(indices))) ** 2
        proposal[rng.choice(ranked, count, replace=False, p=weights / weights.sum())] = sign < 0
    return proposal
