"""The smallest set of moves that reaches a target, as takeover and defence both need it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from doxa.core.progress import Progress, scale_progress
from doxa.media.placement.baselines import draw_random_orders, order_by_centrality
from doxa.media.placement.evaluation import REPORT_SAMPLE
from doxa.media.placement.objectives import EvaluatedObjective
from doxa.media.placement.search import Search
from doxa.media.placement.spectral import SpectralObjective

_MAX_CONFIRMATIONS = 8
_Objective = TypeVar("_Objective", bound=EvaluatedObjective)


class SpectralShortcut(NamedTuple):
    """A faster formulation for connected undirected allies: move 1 - rho(W) past `pull`."""

    objective: SpectralObjective
    pull: float
    is_equivalent: bool  # otherwise its solution is only a starting point


def find_smallest_set(
    objective: EvaluatedObjective,
    shortcut: SpectralShortcut | None,
    effort: float,
    seed: int,
    progress: Progress | None,
    partial_orders: Sequence[np.ndarray] = (),
) -> tuple[np.ndarray, dict[str, float]]:
    """Return the smallest set found with a positive score, and the sizes that the baselines need.

    Each of `partial_orders` is completed greedily and serves as a further starting point.
    """
    starts = list(partial_orders)
    if shortcut is not None:
        search = Search(
            shortcut.objective, effort, scale_progress(progress, 0, 1 if shortcut.is_equivalent else 0.5)
        )
        target = search.moves.sign * shortcut.pull / shortcut.objective.rate_unit
        chosen, sizes = _search_from_baselines(search, target, [], seed)
        if shortcut.is_equivalent:
            return chosen, sizes
        starts, progress = [*starts, np.flatnonzero(chosen)], scale_progress(progress, 0.5, 1)
    search = Search(objective, effort, progress)
    starts = [search.grow_greedily(target=0.0, start=start) for start in starts]
    return _search_from_baselines(search, 0.0, starts, seed)


def _search_from_baselines(
    search: Search, target: float, starts: list[np.ndarray], seed: int
) -> tuple[np.ndarray, dict[str, float]]:
    moves, network = search.moves, search.moves.society.network
    central = order_by_centrality(network, moves.agents)
    central = {name: search.find_prefix(order, target) for name, order in central.items()}
    random_orders = draw_random_orders(network, len(moves), search.objective.random_order_count, seed)
    random_orders = [search.find_prefix(order, target) for order in random_orders]
    if search.objective.is_rough:  # the comparison must not use up the budget of the search
        search.objective.work = 0.0
    chosen = search.find_smallest(target, [*starts, *central.values(), min(random_orders, key=len)])
    sizes = {name: float(len(order)) for name, order in central.items()}
    return chosen, sizes | {"chance": float(np.mean(list(map(len, random_orders))))}


def confirm_on_fresh_draws(objective: _Objective, chosen: np.ndarray) -> tuple[np.ndarray, _Objective]:
    """Add moves while `chosen` misses the target on fresh draws, and return it with the last draws."""
    chosen = chosen.copy()
    for attempt in range(_MAX_CONFIRMATIONS):
        resampled = objective.resample(REPORT_SAMPLE + attempt)
        if resampled.score(chosen) > 0 or chosen.all() or attempt == _MAX_CONFIRMATIONS - 1:
            break
        batch_size = 1 + int(0.02 * 1.5**attempt * chosen.sum())
        chosen[resampled.rank_candidates(chosen, resampled.linearize(chosen), batch_size)] = True
    return chosen, resampled
