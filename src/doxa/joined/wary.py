"""Which agents to make wary within a budget, and how much that lowers the probability of a flip."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.intervals import Estimate, estimate_mean, estimate_share
from doxa.core.memory import require_memory
from doxa.core.progress import Progress, ProgressOption, accept_progress, scale_progress
from doxa.core.random import Stream, create_generator
from doxa.core.results import TabularResult
from doxa.core.validation import validate_float, validate_int
from doxa.election.model.news import News, normalize_news
from doxa.election.model.signals import RandomStreams
from doxa.election.model.voters import Belief
from doxa.election.race import Race
from doxa.joined import formatting
from doxa.joined.agents import PerAgent
from doxa.joined.config import CampaignConfig
from doxa.joined.evidence import NewsConfig
from doxa.joined.search import WaryEvaluator, search_wary_set
from doxa.media.partisans import sort_by_in_degree

_RANDOM_SET_COUNT = 32
_METHODS = ("chosen", "by degree", "by chance", "nobody", "everybody")
_COLUMNS = ["flip", "low", "high", "excess", "excess_low", "excess_high"]


@dataclass(frozen=True, repr=False, eq=False)
class WaryChoice(TabularResult):
    """The result of `choose_wary`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each selection method; "everybody" is all eligible agents. `flip` is the probability that
        the winner changes, and `excess` is that minus the chosen agents' `flip`. Both have 95% intervals.
    agents : list
        The labels of the agents to make wary.
    seed : int
        The seed of the search and of the evaluation.
    replicas, training_replicas : int
        The numbers of campaigns behind the table and in the search.
    is_by_degree : bool
        Whether `agents` are those with the highest degree.
    is_unstable : bool
        Whether the agents agree only because they are identical, although some are opponents.
    """

    table: pd.DataFrame
    agents: list[Any]
    seed: int
    replicas: int
    training_replicas: int
    is_by_degree: bool
    is_unstable: bool

    def _format_text(self) -> list[str]:
        """Describe the result.

        Returns
        -------
        list of str
            The headline, followed by the notes.
        """
        return list(formatting.format_choice(self))

    def _get_display_table(self) -> pd.DataFrame:
        return formatting.format_choice_table(self.table)


@accept_progress("Choosing wary agents")
def choose_wary(
    race: Race,
    network: Any,
    news: News,
    budget: int,
    *,
    replicas: int = 4000,
    effort: float = 1.0,
    category: PerAgent = 1,
    peer_pressure: PerAgent = 20.0,
    steps: int = 256,
    seed: int | None = None,
    priors: PerAgent = None,
    follows: PerAgent = True,
    reach: PerAgent = True,
    partisans: Any = None,
    groups: Any = None,
    group_priors: Any = None,
    aware_of: Belief = None,
    truth: Hashable | None = None,
    tolerance: float = 1e-3,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> WaryChoice:
    """Search for the agents whose wariness most lowers the probability that fake news flips a campaign.

    Only unaware agents who receive the fake news are eligible, and never partisans. The search is heuristic,
    so it need not find the best set.

    Parameters
    ----------
    race, network, news
        As for `campaign`. `news` is required.
    budget : int
        The number of agents to make wary.
    replicas : int
        The number of held-out campaigns on which the choice is compared with selection by degree and at
        random. They are the replicas that `campaign` runs with the same `seed`.
    effort : float
        Scales the number of sets tried, and by its square root the training sample.
    category, peer_pressure, priors, follows, reach, partisans, groups, group_priors
        The agents, as for `campaign`.
    steps, seed, aware_of, truth, tolerance, threads, device, progress
        As for `campaign`.

    Returns
    -------
    WaryChoice
        The `agents`, and a `table` that compares them with the baselines.

    Examples
    --------
    Eight readers listen to a hub, which listens to one source:

    >>> import networkx as nx
    >>> import doxa
    >>> graph = nx.DiGraph([("hub", "source"), *((reader, "hub") for reader in "abcdefgh")])
    >>> race = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
    >>> news = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
    >>> choose_wary(race, graph, news, 1, steps=16, replicas=200, effort=0, seed=1).agents
    ['source']
    """
    if not normalize_news(news):
        raise InputError("news is required: there is no fake news to be wary of.")
    config = CampaignConfig(
        NewsConfig(race, news, aware_of, truth, steps, tolerance), network, category=category,
        peer_pressure=peer_pressure, priors=priors, follows=follows, reach=reach, partisans=partisans,
        groups=groups, group_priors=group_priors, threads=threads, device=device,
    )  # fmt: skip
    evaluator, network = WaryEvaluator(config), config.society.network
    eligible = np.flatnonzero(evaluator.eligible)
    if (budget := validate_int("budget", budget, 0)) > len(eligible):
        raise InputError(
            f"budget is {budget:,}, but only {len(eligible):,} agents can be made wary: those who are "
            "unaware, receive the fake news and are not partisans. Give a smaller budget."
        )
    streams, effort = RandomStreams.create(seed, replicas), validate_float("effort", effort, 0, 1e6)
    require_memory(8 * (len(_METHODS) + 3) * len(streams.replicas), "Use fewer replicas.")
    by_degree = evaluator.to_mask(sort_by_in_degree(network, eligible)[:budget])
    chosen, size = search_wary_set(
        evaluator, by_degree, streams.seed, effort, scale_progress(progress, 0, 0.5)
    )
    sets = {"chosen": chosen, "by degree": by_degree, "nobody": np.zeros_like(chosen)}
    table = _compare_sets(evaluator, sets, streams, scale_progress(progress, 0.5, 1))
    agents, is_by_degree = network.labels[chosen].tolist(), bool((chosen == by_degree).all())
    is_unstable = bool(network.signed and config.is_homogeneous(evaluator.model.audiences[0]))
    return WaryChoice(table, agents, streams.seed, len(streams.replicas), size, is_by_degree, is_unstable)


def _compare_sets(
    evaluator: WaryEvaluator, sets: dict[str, np.ndarray], streams: RandomStreams, progress: Progress | None
) -> pd.DataFrame:
    """Evaluate `sets`, everybody and random sets on the same draws, with a random set for each block."""
    count, rng = len(streams.replicas), create_generator(streams.seed, Stream.WARY_BASELINE)
    block = np.arange(count) * min(_RANDOM_SET_COUNT, count) // count
    random_sets = [evaluator.draw_set(sets["chosen"].sum(), rng) for _ in range(block[-1] + 1)]
    flips, rows = {method: np.empty(count) for method in _METHODS}, []
    for batch, report in evaluator.model.split_replicas(count, progress):
        sample = evaluator.draw_sample(streams.select_batch(batch), scale_progress(report, 0, 0.2))
        for index in np.unique(block[batch]):
            subsample = sample.select_replicas(mask := block[batch] == index)
            flips["by chance"][batch][mask] = evaluator.find_flips(subsample, random_sets[index])
        for done, (method, is_wary) in enumerate([*sets.items(), ("everybody", evaluator.eligible)], 2):
            flips[method][batch] = evaluator.find_flips(sample, is_wary)
            if report:
                report(done / len(flips))
    for method, flipped in flips.items():
        differences = flipped - flips["chosen"]
        flip, excess = estimate_share(flipped.sum(), count), estimate_mean(differences).clip((-1.0, 1.0))
        if method == "by chance":  # the random sets add variance between the blocks
            flip, excess = _widen_interval(flip, flipped, block), _widen_interval(excess, differences, block)
        rows.append([*flip, *excess])
    return pd.DataFrame(rows, pd.Index(_METHODS, name="wary"), _COLUMNS)


def _widen_interval(estimate: Estimate, values: np.ndarray, block: np.ndarray) -> Estimate:
    """Extend `estimate` to cover the interval of the means of `values` by `block`."""
    between_blocks = estimate_mean(np.bincount(block, values) / np.bincount(block))
    low, high = np.clip(between_blocks[1:], values.min(), values.max())
    return Estimate(estimate.value, float(np.fmin(estimate.low, low)), float(np.fmax(estimate.high, high)))
