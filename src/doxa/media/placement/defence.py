"""The fewest changes that free the agents whom partisans have captured."""

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import validate_bool, validate_float
from doxa.media.outlets import Coin
from doxa.media.placement.moves import EdgeCuts, RoleChanges, rebuild_society
from doxa.media.placement.objectives import DefenceObjective
from doxa.media.placement.problem import Problem
from doxa.media.placement.results import Defence, build_impact
from doxa.media.placement.search import Search
from doxa.media.placement.spectral import SpectralObjective
from doxa.media.placement.targets import SpectralShortcut, confirm_on_fresh_draws, find_smallest_set
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability import critical_pull, stability
from doxa.media.stability.analysis import require_shared_iid
from doxa.media.stability.components import Components

ACTIONS = ("remove", "convert", "cut")
_SMALL_COMPONENTS = 4


@accept_progress("Searching for a defence")
def smallest_defence(
    society: Society,
    source: Coin | Signal,
    *,
    action: str = "remove",
    target_share: float = 1.0,
    largest_piece: bool = False,
    steps: int | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Defence:
    """Search for the fewest partisans, or edges to them, whose loss would free the captured agents.

    Parameters
    ----------
    society : Society
        A society in which partisans capture some agents, in the sense of `smallest_takeover`.
    source : Coin or Signal
        One coin of fixed bias, or any other i.i.d. signal, that every agent observes.
    action : {"remove", "convert", "cut"}
        Remove partisans from the network, make them persuadable, or cut single edges to them.
    target_share : float
        The share of the captured agents to free, above 0 and at most 1.
    largest_piece : bool
        Count only the agents of the component in which most are captured.
    steps, effort, seed, progress
        As for `worst_placement`.

    Returns
    -------
    Defence
        The `targets`, the defended `society`, and its stability result, `after`.

    Raises
    ------
    InputError
        If no agent is captured, or if among allies none would be freed even without any partisans.
    """
    if action not in ACTIONS:
        raise build_choice_error("action", action, ACTIONS)
    require_shared_iid(society, source)
    problem = Problem.from_arguments(society, source, steps, seed)
    target_share = validate_float("target_share", target_share, 1e-12, 1)
    bins = np.flatnonzero(problem.count_false_partisans())
    evaluator = problem.build_evaluator(bins)
    if not bins.size or (before := evaluator.evaluate(society)).captured_count < 0.5:
        regime = stability(society, source, seed=problem.seed).regime
        raise InputError(
            f"There is no false consensus to break: no agent is captured, and the regime is {regime}."
        )
    component = Components.from_society(society).of_agent
    in_largest = component == np.bincount(component + 1, before.captured).argmax() - 1
    focus = in_largest if validate_bool("largest_piece", largest_piece) else np.ones(len(component), bool)
    moves = RoleChanges(society, None) if action == "convert" else EdgeCuts(society, action == "remove")
    objective = DefenceObjective(moves, evaluator, problem.compute_odds(bins), target_share, focus)
    captured_count, residual_count = objective.count_captured([]), objective.count_captured(slice(None))
    if problem.is_exact and residual_count >= captured_count:
        raise InputError("Nobody believes in a bias nearer the truth, so losing partisans would not help.")

    shortcut = None
    if problem.has_slowest_mode and not society.network.directed and not residual_count:
        label = society.network.labels[in_largest.argmax()]
        if threshold := stability(society, source, component_of=label).threshold:
            is_equivalent = target_share == 1 and captured_count == in_largest.sum()
            pull = float(critical_pull(threshold.divergence))
            shortcut = SpectralShortcut(SpectralObjective(moves, True, in_largest), pull, is_equivalent)
    partial_orders = []
    if problem.is_exact and target_share < 1:  # small components may be the cheapest to free
        volume = np.bincount(component + 1, before.captured * focus * society.network.degree)[1:]
        for index in np.argsort(np.where(volume > 0, volume, np.inf))[
            : min(_SMALL_COMPONENTS, np.count_nonzero(volume))
        ]:
            single = DefenceObjective(moves, evaluator, objective.odds, 1.0, component == index)
            partial_orders.append(Search(single, effort, None).grow_greedily(target=0.0))
    chosen, sizes = find_smallest_set(objective, shortcut, effort, problem.seed, progress, partial_orders)
    chosen, confirmed = confirm_on_fresh_draws(objective, chosen)
    defended = moves.apply(chosen)
    if action == "remove":
        kept = np.delete(np.arange(len(component)), moves.agents[chosen])
        defended = rebuild_society(society, society.network.adjacency, kept)
    table = pd.Series({"search": chosen.sum()} | sizes).rename_axis("chosen by")
    target_limit, residual_limit = confirmed.get_limits()
    return Defence(
        table.to_frame("partisan ties" if action == "cut" else "partisans"),
        build_impact(confirmed.evaluator, defended, confirmed.evaluate(chosen)),
        problem.seed,
        moves.get_labels(chosen),
        action,
        defended,
        source,
        confirmed.evaluate(moves.to_mask([])).captured_count,
        confirmed.count_captured(slice(None)) if residual_limit > target_limit else 0.0,
    )
