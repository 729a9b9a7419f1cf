"""Polls of a campaign: the network engine, run with an election's evidence as its source."""

import math
from typing import Any, NamedTuple

import numpy as np

from doxa.core.errors import InputError
from doxa.core.progress import Progress
from doxa.election.model.numerics import apply_bayes_rule
from doxa.election.model.signals import RandomStreams
from doxa.joined.config import CampaignConfig
from doxa.kernels.jit import jit
from doxa.media import Source, simulate
from doxa.network import Network
from doxa.outcomes import find_leaders, select_winners

_TIE_BREAK_SUBSTREAM = 23
_VOTE_TOLERANCE = 1e-6  # undecided agents cast fractional votes, whose sums are rounded
_MAX_LOG_RATIO = 700  # a larger one would round a likelihood to 0, which no later evidence could undo


class ElectionNews(Source):
    """The source L_k = exp(e_k(t + dt) - e_k(t)), where e_k is an audience's evidence for candidate k.

    The product of the rows is the total evidence, so an agent without edges is the representative voter of
    its category.

    Parameters
    ----------
    evidence : numpy.ndarray
        With shape (audience, replica, time, candidate).
    audience : numpy.ndarray
        Each agent's index along the first axis of `evidence`.
    """

    def __init__(self, evidence: np.ndarray, audience: np.ndarray) -> None:
        self._evidence, self.length = evidence, evidence.shape[2] - 1
        is_used = np.bincount(audience) > 0
        self._used, self._audience = np.flatnonzero(is_used), (is_used.cumsum() - 1)[audience]

    def audiences(self, network: Network) -> np.ndarray:
        """Return each agent's index among the audiences that have agents."""
        return self._audience

    def likelihoods(self, grid: np.ndarray, steps: range, replicas: range, seed: int) -> np.ndarray:
        """Return L for these `replicas` and `steps`, with shape (replica, step, audience, candidate)."""
        rows = np.empty((len(replicas), len(steps), len(self._used), len(grid)))
        if _fill_log_rows(rows, self._evidence, self._used, replicas.start, steps.start) > _MAX_LOG_RATIO:
            raise InputError(
                f"One step's news shifts the odds by more than e^{_MAX_LOG_RATIO}. "
                "Use more steps, a lower rate or a lower strength."
            )
        return np.exp(rows, out=rows)


class Polls(NamedTuple):
    """Each group's summed `belief` and `votes`, partisans included, as (replica, time, group, candidate).

    If requested, `final_belief` broadcasts to (replica, agent, candidate).
    """

    belief: np.ndarray
    votes: np.ndarray
    final_belief: Any = None


def simulate_polls(
    config: CampaignConfig,
    evidence: np.ndarray,
    audience: np.ndarray,
    times: list,
    progress: Progress | None,
    per_agent: bool = False,
) -> Polls:
    """Run the agents on their audiences' evidence.

    Parameters
    ----------
    config : CampaignConfig
    evidence, audience : numpy.ndarray
        As for `ElectionNews`.
    times : list of int
        The steps after which to poll.
    progress : callable or None
    per_agent : bool
        Keep each agent's belief at the last step.

    Returns
    -------
    Polls
    """
    society, sizes, count = config.society, config.group_sizes, evidence.shape[1]
    if config.is_homogeneous(audience):  # edges have no effect, so one agent represents all
        prior = np.asarray(society.priors)[0]
        belief = apply_bayes_rule(prior, evidence[audience[0]].take(times, axis=1))[:, :, None]
        return Polls(belief * sizes[:, None], cast_votes(belief) * sizes[:, None], belief[:, -1])
    run = simulate(
        society, ElectionNews(evidence, audience), replicas=count, seed=0, record=["average", "votes"],
        times=times, groups=config.group if len(sizes) > 1 else None, keep_beliefs=per_agent,
        threads=config.threads, device=config.device, progress=progress,
    )  # fmt: skip
    shape = (count, len(times), -1, len(society.grid))
    belief, votes = (run.variables[name].values.reshape(shape) for name in ("average_belief", "votes"))
    belief *= run.variables["group_size"].values.reshape(-1, 1)
    if society.is_partisan.any():  # the engine's totals exclude them
        for total, rows in (belief, society.partisan_beliefs), (votes, cast_votes(society.partisan_beliefs)):
            partisan_total = np.zeros(total.shape[2:])
            np.add.at(partisan_total, config.group[society.is_partisan], rows)
            total += partisan_total
    return Polls(belief, votes, run.variables["belief"].values if per_agent else None)


def simulate_final_votes(
    config: CampaignConfig, evidence: np.ndarray, audience: np.ndarray, progress: Progress | None = None
) -> np.ndarray:
    """Return the total votes of `simulate_polls` on election day, with shape (replica, candidate)."""
    return simulate_polls(config, evidence, audience, [config.news.steps], progress).votes[:, 0].sum(axis=1)


def draw_tie_breakers(config: CampaignConfig, streams: RandomStreams) -> np.ndarray:
    """Return a random priority for each replica and candidate, which every scenario shares."""
    return streams._replace(substream=_TIE_BREAK_SUBSTREAM).draw_uniform(len(config.society.grid))


def decide_elections(votes: np.ndarray, tie_breakers: np.ndarray) -> np.ndarray:
    """Return each replica's winner under a campaign's rule: plurality, with `tie_breakers` for ties."""
    return select_winners(votes, tie_break=tie_breakers, tolerance=_VOTE_TOLERANCE)


def cast_votes(belief: np.ndarray) -> np.ndarray:
    """Return one vote for the most probable candidate, split equally in a tie."""
    is_leader = find_leaders(belief)
    return is_leader / is_leader.sum(axis=-1, keepdims=True)


@jit
def _fill_log_rows(
    rows: np.ndarray, evidence: np.ndarray, audiences: np.ndarray, first_replica: int, first_step: int
) -> float:
    """Write the log-likelihoods with a maximum of 0 in each row, and return the largest log-ratio."""
    max_ratio = 0.0
    for replica in range(rows.shape[0]):
        for index, audience in enumerate(audiences):
            path, output = evidence[audience, first_replica + replica, first_step:], rows[replica]
            for step in range(rows.shape[1]):
                largest = -math.inf
                for k in range(rows.shape[3]):
                    largest = max(largest, path[step + 1, k] - path[step, k])
                for k in range(rows.shape[3]):
                    log_ratio = largest - (path[step + 1, k] - path[step, k])
                    output[step, index, k] = -log_ratio
                    max_ratio = max(max_ratio, log_ratio)
    return max_ratio
