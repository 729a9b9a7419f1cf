"""Where new partisans would do most harm."""

import heapq
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.progress import Progress, ProgressOption, accept_progress, scale_progress
from doxa.core.validation import require_choice, validate_int
from doxa.media.partisans import compute_in_degree
from doxa.media.placement.baselines import draw_random_orders, order_by_ally_count, order_by_centrality
from doxa.media.placement.evaluation import REPORT_SAMPLE, SELECTION_SAMPLE
from doxa.media.placement.moves import RoleChanges
from doxa.media.placement.objectives import DirectedEigenvalue, EvaluatedObjective, TurbulenceObjective
from doxa.media.placement.problem import Problem
from doxa.media.placement.results import Exposure, Impact, Placement, build_impact
from doxa.media.placement.search import Objective, Search
from doxa.media.placement.spectral import SpectralObjective
from doxa.media.sources import Source

OBJECTIVES = {"capture": EvaluatedObjective, "turbulence": TurbulenceObjective}
_RANDOM_STARTS = 12


@accept_progress("Ranking agents")
def exposure(
    society: Any,
    top: int | None = 10,
    *,
    source: Source | None = None,
    bias: float | None = None,
    steps: int | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Exposure:
    """Rank agents by the harm that each would do alone as a new partisan.

    Parameters
    ----------
    society : Society or Network
        A bare network gets the default society.
    top : int or None
        The number of agents to list; None lists all.
    source, bias, steps, effort, seed, progress
        As for `worst_placement`.

    Returns
    -------
    Exposure
        Its `table` has each agent's `gain` in lambda_p or in simulated harm, the largest first.
    """
    problem = Problem.from_arguments(society, source, steps, seed)
    moves = RoleChanges(problem.society, problem.choose_belief(bias))
    if len(moves) < 2:
        raise InputError("There must be at least two persuadable agents to rank.")
    row_count = len(moves) if top is None else min(validate_int("top", top, 1), len(moves))
    objective = _build_harm_objective(problem, moves)
    search = Search(objective, effort, None)
    order, values, is_complete = _rank_single_moves(search, row_count, progress)
    if isinstance(objective, EvaluatedObjective) and row_count < len(moves):
        objective = objective.resample(REPORT_SAMPLE)  # the winners of a shortlist were partly lucky
        values = np.array([objective.score(moves.to_mask(move)) for move in order])
        order, values = order[np.argsort(-values, kind="stable")], -np.sort(-values)
    measure, baseline = _get_measure_name(objective), round(objective.score(moves.to_mask([])), 12)
    agents, network = moves.agents[order], problem.society.network
    gain = values - baseline if measure == "harm" else np.maximum(values - baseline, 0)
    table = pd.DataFrame(
        {"gain": gain, measure: values, "degree": compute_in_degree(network)[agents]},
        index=network.labels[agents].rename("agent"),
    )
    impact = _evaluate_impact(problem, objective, moves.to_mask(order[0]))
    return Exposure(table, impact, problem.seed, baseline, is_complete)


@accept_progress("Placing partisans")
def worst_placement(
    society: Any,
    count: int,
    *,
    objective: str = "capture",
    source: Source | None = None,
    bias: float | None = None,
    steps: int | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> Placement:
    """Search for the agents who would do most harm by joining the partisans.

    If all agents are allies who reach each other, harm is lambda_p. Otherwise it is the persuadable agents'
    mean belief in the false bias, over the second half of simulated runs.

    Parameters
    ----------
    society : Society or Network
        A bare network gets the default society.
    count : int
        The number of new partisans.
    objective : {"capture", "turbulence"}
        "turbulence" maximises instead the standard deviation of the persuadable agents' mean beliefs in time.
    source : Source, optional
        By default ``Coin(0.6)``.
    bias : float, optional
        The new partisans' bias. By default the commonest false bias of the present ones, or else the false
        bias nearest to 0.3.
    steps : int, optional
        The length of simulated runs, by default 1,000.
    effort : float
        Scales the budget of the search.
    seed : int, optional
        The seed of the random starts and the simulations.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.

    Returns
    -------
    Placement
        The `agents`, the `captured_share`, and a `table` that compares degree, PageRank and chance.

    Examples
    --------
    >>> import networkx as nx, doxa
    >>> doxa.worst_placement(nx.star_graph(5), 1, seed=1).agents
    [0]
    """
    problem = Problem.from_arguments(society, source, steps, seed)
    network, moves = problem.society.network, RoleChanges(problem.society, problem.choose_belief(bias))
    count = validate_int("count", count, 1, len(moves) - 1)
    scorer = _build_harm_objective(problem, moves, require_choice("objective", objective, OBJECTIVES))
    search = Search(scorer, effort, scale_progress(progress, 0, 0.8 if scorer.is_rough else 1))
    central = order_by_centrality(network, moves.agents)
    random_orders = draw_random_orders(network, len(moves), scorer.random_order_count, problem.seed)

    def score_prefix(order: np.ndarray) -> float:
        return scorer.score(moves.to_mask(order[:count]))

    if isinstance(scorer, EvaluatedObjective):
        starts = [*central.values(), order_by_ally_count(network, moves.agents)]
        if objective == "turbulence":  # central partisans may capture everyone, which ends the turbulence
            starts += [
                central["degree"][::-1],
                draw_random_orders(network, len(moves), 4, problem.seed + 1)[0],
            ]
        finalists = [search.find_best(count, starts), *(moves.to_mask(order[:count]) for order in starts)]
        chosen = max(finalists, key=scorer.resample(SELECTION_SAMPLE).score)
        scorer = scorer.resample(REPORT_SAMPLE)
        random_scores = np.array(list(map(score_prefix, random_orders)))
    else:
        random_scores = np.array(list(map(score_prefix, random_orders)))
        best_random = [random_orders[index] for index in np.argsort(-random_scores)[:_RANDOM_STARTS]]
        chosen = search.find_best(count, [*central.values(), *best_random])
    scores = {"search": scorer.score(chosen)} | {name: score_prefix(order) for name, order in central.items()}
    table = pd.Series(scores | {"chance": random_scores.mean()}, name=_get_measure_name(scorer))
    return Placement(
        table.rename_axis("placed by").to_frame(),
        _evaluate_impact(problem, scorer, chosen),
        problem.seed,
        moves.get_labels(chosen),
        moves.apply(chosen),
        scores["search"] if table.name == "lambda_p" else None,
    )


def _build_harm_objective(problem: Problem, moves: RoleChanges, name: str = "capture") -> Objective:
    if problem.has_slowest_mode and name == "capture":
        return DirectedEigenvalue(moves) if problem.society.network.directed else SpectralObjective(moves)
    bins = moves.bins
    return OBJECTIVES[name](moves, problem.build_evaluator(bins, simulated=True), problem.compute_odds(bins))


def _evaluate_impact(problem: Problem, objective: Objective, chosen: np.ndarray) -> Impact:
    moves = objective.moves
    if not problem.is_exact:
        assert isinstance(objective, EvaluatedObjective)
        return build_impact(objective.evaluator, moves.apply(chosen), objective.evaluate(chosen))
    assert isinstance(moves, RoleChanges)
    return build_impact(problem.build_evaluator(moves.bins), moves.apply(chosen))


def _get_measure_name(objective: Objective) -> str:
    if isinstance(objective, TurbulenceObjective):
        return "turbulence"
    return "harm" if isinstance(objective, EvaluatedObjective) else "lambda_p"


def _rank_single_moves(
    search: Search, row_count: int, progress: Progress | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the best `row_count` moves, their scores, and whether every other move was ruled out."""
    objective, moves = search.objective, search.moves
    nobody = moves.to_mask([])
    linearization = objective.linearize(nobody)
    effects = objective.estimate_effects(nobody, linearization)
    candidates, upper_bounds = np.argsort(-effects, kind="stable"), linearization.score + effects
    has_bounds = np.isfinite(linearization.score)
    if not has_bounds:
        candidates = candidates[: 2 * row_count + 10]
    heap: list[tuple[float, int, int]] = []  # of equal scores, the one with the higher estimate stays
    is_complete = len(candidates) == len(moves)
    for rank, move in enumerate(candidates):
        floor = heap[0][0] if len(heap) == row_count else 0.0
        if upper_bounds[move] < floor:
            break
        if search.is_exhausted() and rank >= row_count:
            is_complete = False
            break
        if progress:
            progress(rank / len(candidates))
        entry = (round(objective.score(moves.to_mask(move), linearization, floor), 12), -rank, move)
        (heapq.heappushpop if len(heap) == row_count else heapq.heappush)(heap, entry)
    values, _, order = map(np.array, zip(*sorted(heap, reverse=True), strict=True))
    return order, values, is_complete
