"""The shape of the partisans' belief that does most harm. Bu and Melatos (2023) pose the question."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.intervals import Estimate
from doxa.core.progress import Progress, ProgressOption, accept_progress, scale_progress
from doxa.core.results import TabularResult
from doxa.core.validation import require_choice, validate_float
from doxa.media.placement import formatting
from doxa.media.placement.evaluation import REPORT_SAMPLE, SELECTION_SAMPLE, SimulatedEvaluator
from doxa.media.placement.problem import Problem
from doxa.media.society import Society
from doxa.media.sources import Source

OBJECTIVES = ("error", "doubt", "turbulence")
_MIXING_WEIGHTS = (0.5, 0.25, 0.1, 0.01)
_MAX_BINS_TRIED = 21  # in one round, at an effort of 1
_SHORTLIST_SIZE = 3
_MIN_GAIN = 1.005  # a mixture must beat the simpler belief by this factor


@dataclass(frozen=True, repr=False, eq=False)
class WorstBelief(TabularResult):
    """The result of `worst_belief`.

    Attributes
    ----------
    belief : pandas.Series
        The weight of each bias.
    society : Society
        The society in which every partisan holds it.
    objective : str
        The measure of harm.
    table : pandas.DataFrame
        That measure with its 95% interval, beside the best single bias, a flat belief and the present ones.
    steps, replicas, seed : int
        The settings of the runs behind the table.
    """

    table: pd.DataFrame
    belief: pd.Series
    society: Society
    objective: str
    steps: int
    replicas: int
    seed: int

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            Numbers and text, without the society.
        """
        facts = {name: value for name, value in super().facts().items() if name != "society"}
        return facts | {"belief": self.belief.reset_index().to_dict("records")}

    def _format_text(self) -> list[str]:
        return list(formatting.format_worst_belief(self))


@accept_progress("Shaping the partisans' belief")
def worst_belief(
    society: Society,
    source: Source | None = None,
    *,
    objective: str = "error",
    steps: int | None = None,
    effort: float = 1.0,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> WorstBelief:
    """Search for the belief with which the society's partisans would do most harm, if all of them held it.

    The search simulates each single bias, and then mixes others into the best for as long as that helps.

    Parameters
    ----------
    society : Society
        A society with partisans.
    source : Source, optional
        By default ``Coin(0.6)``.
    objective : {"error", "doubt", "turbulence"}
        The persuadable agents' distance from their mean belief to the truth, their belief outside the truth,
        or the standard deviation of their mean belief in time, over the second half of the runs.
    steps, effort, seed, progress
        As for `worst_placement`.

    Returns
    -------
    WorstBelief
        The `belief`, and a `table` that compares it with simpler ones on fresh runs.
    """
    problem, effort = (
        Problem.from_arguments(society, source, steps, seed),
        validate_float("effort", effort, 1e-6),
    )
    society, objective = problem.society, require_choice("objective", objective, OBJECTIVES)
    if society.is_partisan.all() or not society.is_partisan.any():
        raise InputError("The search for a belief needs both partisans and persuadable agents.")
    if (truth := problem.source.true_bias(np.array([problem.steps - 1]))) is None:
        raise InputError("source has no true bias, from which harm is measured. Give it a `truth`.")
    evaluator = problem.build_evaluator(problem.divergences.argmin(0, keepdims=True), simulated=True)
    assert isinstance(evaluator, SimulatedEvaluator)
    evaluator = replace(evaluator, truth=float(truth.flat[0]))
    searching = _Scorer(society, evaluator, objective)
    selecting, reporting = (
        replace(searching, evaluator=evaluator.resample(society, sample))
        for sample in (SELECTION_SAMPLE, REPORT_SAMPLE)
    )

    bin_count, order = len(society.grid), society.grid.argsort()
    tried_count = int(np.clip(_MAX_BINS_TRIED * effort, 2, bin_count))
    points = (
        np.arange(bin_count) == order[np.linspace(0, bin_count - 1, tried_count).round().astype(int), None]
    )
    flat, round_count = np.full(bin_count, 1 / bin_count), 1 + len(_MIXING_WEIGHTS)

    def select_best(candidates: Any, report: Progress | None = None) -> tuple[np.ndarray, float]:
        shortlist = searching.sort_beliefs(candidates, report)[:_SHORTLIST_SIZE]
        return max(((row, selecting.score_belief(row).value) for row in shortlist), key=lambda pair: pair[1])

    best, score = select_best(1.0 * points, scale_progress(progress, 0, 1 / round_count))
    spacing = math.ceil((bin_count - 1) / (tried_count - 1))
    while spacing > 1:  # bisect towards the biases that were skipped
        spacing = math.ceil(spacing / 2)
        ranks = np.clip(best[order].argmax() + np.array([0, -spacing, spacing]), 0, bin_count - 1)
        best, score = select_best(1.0 * (np.arange(bin_count) == order[ranks, None]))
    single = best
    for start in flat, society.partisan_beliefs.mean(axis=0):
        if (new_score := selecting.score_belief(start).value) > _MIN_GAIN * score:
            best, score = start, new_score
    for index, weight in enumerate(_MIXING_WEIGHTS, 1):
        report = scale_progress(progress, index / round_count, (index + 1) / round_count)
        mixture, new_score = select_best((1 - weight) * best + weight * np.vstack([points, flat]), report)
        if new_score > _MIN_GAIN * score:
            best, score = mixture, new_score
    beliefs = {"search": best, f"only {society.grid[single.argmax()]:g}": single, "flat": flat}
    rows = {name: reporting.score_belief(row) for name, row in beliefs.items()}
    rows["present"] = reporting.score_belief(society.partisan_beliefs)
    return WorstBelief(
        pd.DataFrame(rows.values(), pd.Index(rows, name="belief"), [objective, "low", "high"]),
        pd.Series(best, pd.Index(society.grid, name="theta"), name="weight"),
        _assign_belief(society, best),
        objective,
        problem.steps,
        reporting.evaluator.replicas,
        problem.seed,
    )


@dataclass(frozen=True)
class _Scorer:
    society: Society
    evaluator: SimulatedEvaluator
    objective: str

    def score_belief(self, belief: np.ndarray) -> Estimate:
        outcome: Any = self.evaluator.evaluate(_assign_belief(self.society, belief))
        if self.objective != "doubt":
            return getattr(outcome, self.objective)
        value, low, high = outcome.harm  # the evaluator's bin is the truth
        return Estimate(1 - value, 1 - high, 1 - low)

    def sort_beliefs(self, beliefs: np.ndarray, progress: Progress | None) -> np.ndarray:
        """Return the rows of `beliefs`, the most harmful first."""
        scores = []
        for belief in beliefs:
            scores.append(-self.score_belief(belief).value)
            if progress:
                progress(len(scores) / len(beliefs))
        return beliefs[np.argsort(scores, kind="stable")]


def _assign_belief(society: Society, belief: np.ndarray) -> Society:
    changed = copy.copy(society)
    changed.partisan_beliefs = np.broadcast_to(belief, society.partisan_beliefs.shape).copy()
    return changed
