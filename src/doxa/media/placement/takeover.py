"""The fewest new partisans who capture a share of a society."""

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.validation import validate_float
from doxa.media.outlets import Coin
from doxa.media.placement.moves import RoleChanges
from doxa.media.placement.objectives import TakeoverObjective
from doxa.media.placement.problem import Problem
from doxa.media.placement.results import Takeover, build_impact
from doxa.media.placement.spectral import SpectralObjective
from doxa.media.placement.targets import SpectralShortcut, confirm_on_fresh_draws, find_smallest_set
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability import critical_pull
from doxa.media.stability.allies import DIVERGENCE_TOLERANCE, assign_belief_ids
from doxa.media.stability.analysis import require_shared_iid
from doxa.media.stability.ensemble import solve_lambda_p


@accept_progress("Searching for a takeover")
def smallest_takeover(
    society: Society,
    source: Coin | Signal,
    *,
    bias: float | None = None,
    target_share: float = 1.0,
    steps: int | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Takeover:
    """Search for the fewest new partisans who would capture a share of the remaining persuadable agents.

    Among allies, an agent is captured if `stability` says that it settles on the partisans' bias. With
    opponents, it is captured while it is 95% sure of that bias in simulated runs.

    Parameters
    ----------
    society : Society
        The society, with any partisans that it already has.
    source : Coin or Signal
        One coin of fixed bias, or any other i.i.d. signal, that every agent observes.
    target_share : float
        The share to capture, above 0 and at most 1.
    bias, steps, effort, seed, progress
        As for `worst_placement`.

    Returns
    -------
    Takeover
        The `agents` and their `captured_share`. If `is_reached` is False, they are the set that captured
        most agents, and the notes give the reason.

    Raises
    ------
    InputError
        If no number of partisans can capture any ally at these learning rates.
    """
    require_shared_iid(society, source)
    problem = Problem.from_arguments(society, source, steps, seed)
    target_share = validate_float("target_share", target_share, 1e-12, 1)
    belief = problem.choose_belief(bias)
    moves = RoleChanges(society, belief)
    bins = moves.bins
    required_pull = _compute_required_pull(problem, belief)
    objective = TakeoverObjective(
        moves, problem.build_evaluator(bins), problem.compute_odds(bins), target_share
    )
    shortcut = None
    has_rival_partisans = np.any(assign_belief_ids(society.partisan_beliefs) != bins)
    if problem.has_slowest_mode and not society.network.directed and not has_rival_partisans:
        shortcut = SpectralShortcut(SpectralObjective(moves, True), required_pull, target_share == 1)
    chosen, sizes = find_smallest_set(objective, shortcut, effort, problem.seed, progress)
    chosen, confirmed = confirm_on_fresh_draws(objective, chosen)
    peak_count, peak_set = objective.most_captured
    if chosen.all() or confirmed.score(chosen) <= 0:
        chosen = peak_set
    after = moves.apply(chosen)
    table = pd.Series({"search": chosen.sum()} | sizes).rename_axis("placed by").to_frame("partisans added")
    table["share of agents"] = (table["partisans added"] + society.is_partisan.sum()) / len(society.network)
    partisans = np.flatnonzero(after.is_partisan)
    return Takeover(
        table,
        build_impact(confirmed.evaluator, after, confirmed.evaluate(chosen)),
        problem.seed,
        moves.get_labels(chosen),
        after,
        solve_lambda_p(after.network, partisans) if problem.has_slowest_mode else None,
        target_share,
        confirmed.score(chosen) > 0,
        problem.count_unreachable(),
        (int(peak_set.sum()), peak_count),
    )


def _compute_required_pull(problem: Problem, belief: np.ndarray) -> float:
    """Return the value of 1 - rho(W) above which partisans with `belief` beat every rival among allies."""
    society, divergences = problem.society, problem.divergences
    persuadable, own_divergence = ~society.is_partisan, divergences[belief.argmax()]
    is_rival = divergences < own_divergence - DIVERGENCE_TOLERANCE
    if isinstance(society.priors, np.ndarray):
        is_rival &= society.priors[persuadable].any(axis=0) | (belief > 0)
    if not is_rival.any():
        raise InputError("No agent believes in a bias nearer the truth than `bias`, so there is no contest.")
    required = float(critical_pull(own_divergence - divergences[is_rival].min()))
    if problem.is_exact and required >= (highest := society.learning_rate[persuadable].max()):
        raise InputError(
            f"No number of partisans can win: against this evidence that takes a learning rate above "
            f"{required:.3g}, not {highest:g}."
        )
    return required
