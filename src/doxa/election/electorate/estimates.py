"""The voters' posterior mean of each candidate's position on each issue."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from doxa.core.memory import require_memory
from doxa.core.progress import Progress, scale_progress
from doxa.election.electorate.components import Topic
from doxa.election.electorate.correlation import JointPrior
from doxa.election.race import Race
from doxa.election.simulation.paths import SimulationPlan, simulate_shares


def simulate_estimates(
    topics: Sequence[Topic],
    joint: JointPrior | None,
    categories: list[int],
    plan: SimulationPlan,
    progress: Progress | None,
) -> np.ndarray:
    """Simulate every topic, with independent noise but with the same true positions on all channels.

    Parameters
    ----------
    topics : sequence of Topic
    joint : JointPrior or None
        The prior of the issues that are correlated.
    categories : list of int
        The categories of voter to simulate.
    plan : SimulationPlan
    progress : callable or None

    Returns
    -------
    numpy.ndarray
        The expected positions, with shape (category, channel, replica, poll, candidate, issue).
    """
    channel_count, *grid = (index + 1 for index in topics[-1].indices)
    shape = (len(categories), channel_count, len(plan.streams.replicas), plan.poll_indices.size, *grid)
    correlated = [] if joint is None else joint.issues
    share_count = sum(len(topic.race.candidates) for topic in topics if topic.indices[2] in correlated)
    # Counting the votes needs a few more arrays, each without the last axis.
    values_per_estimate = 1 + 6 / grid[1] + share_count / len(topics)
    require_memory(8 * np.prod(shape, dtype=float) * values_per_estimate, "Use fewer replicas or polls.")
    estimates, truth, shares = np.empty(shape), _draw_value_indices(topics, joint, plan), {}
    for index, ((channel, candidate, issue), race, news, aware_of, _) in enumerate(topics):
        streams = plan.streams._replace(substream=index, truth=truth[:, candidate, issue])
        store = partial(_store_means, estimates[:, channel, ..., candidate, issue], race.loadings[0])
        if issue in correlated:
            shares[channel, candidate, issue] = np.empty((shape[0], *shape[2:4], len(race.candidates)))
            store = partial(_store_shares, shares[channel, candidate, issue])
        voters = [(category, aware_of) for category in categories]
        report = scale_progress(progress, index / len(topics), (index + 1) / len(topics))
        simulate_shares(race, news, voters, plan._replace(streams=streams), store, progress=report)
    if joint is not None:
        for channel, candidate in np.ndindex(channel_count, grid[0]):
            means = joint.compute_means([shares[channel, candidate, issue] for issue in correlated])
            estimates[:, channel, :, :, candidate][..., correlated] = means
    return estimates


def draw_positions(topics: Sequence[Topic], joint: JointPrior | None, plan: SimulationPlan) -> np.ndarray:
    """Return the true positions that `simulate_estimates` uses, with shape (replica, candidate, issue)."""
    indices = _draw_value_indices(topics, joint, plan)
    races = [topic.race for topic in topics[: indices[0].size : indices.shape[1]]]
    return np.stack([race.loadings[0, indices[..., k]] for k, race in enumerate(races)], axis=2)


def _draw_value_indices(
    topics: Sequence[Topic], joint: JointPrior | None, plan: SimulationPlan
) -> np.ndarray:
    _, candidate_count, issue_count = (index + 1 for index in topics[-1].indices)
    indices = np.empty((len(plan.streams.replicas), candidate_count, issue_count), np.intp)
    for (_, candidate, issue), race, _, _, truth in topics[: indices[0].size]:
        streams = plan.streams._replace(truth_substream=candidate * issue_count + issue)
        indices[:, candidate, issue] = streams.draw_truth(race, truth)
        if joint is not None and issue == joint.issues[-1]:
            truths = [topics[other * candidate_count + candidate].truth for other in joint.issues]
            indices[:, candidate, joint.issues] = joint.draw_cells(truths, streams.draw_truth_variates()).T
    return indices


def scale_rate(topic: Topic, factor: float) -> Topic:
    """Return `topic` with its information rate multiplied by `factor`."""
    race = topic.race
    return topic._replace(
        race=Race(race.shares, race.rates[0].scale_by(factor), race.horizon, race.positions)
    )


def _store_means(output: np.ndarray, values: np.ndarray, batch: slice, _: Any, shares: list) -> None:
    output[:, batch] = [(paths * values).sum(axis=-1) for paths in shares]


def _store_shares(output: np.ndarray, batch: slice, _: Any, shares: list) -> None:
    output[:, batch] = shares
