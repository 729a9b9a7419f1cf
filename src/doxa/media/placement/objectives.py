"""Objectives for any network: the surrogate ranks the moves, and the real society scores them."""

import copy
import math
from functools import lru_cache
from typing import Any, Self

import numpy as np

from doxa.media.placement.evaluation import Evaluator, ExactEvaluator, Outcome
from doxa.media.placement.moves import Moves
from doxa.media.placement.search import Linearization, Objective
from doxa.media.placement.surrogate import ITERATIONS, compute_sensitivity
from doxa.media.stability.ensemble import solve_lambda_p

_SURROGATE_WORK = ITERATIONS / 2  # per edge
_MAX_SIMULATED_SHARE = 0.99  # a finite run rarely shows every agent captured at every time
_SIMULATED_TOLERANCE = 0.02  # turbulent agents also pass through the captured state now and then


class DirectedEigenvalue(Objective):
    """Scores lambda_p on a strongly connected network of allies."""

    random_order_count = 3

    def score(self, chosen: np.ndarray, near: Linearization | None = None, floor: float = -math.inf) -> float:
        network = self.moves.society.network
        self.work += 1.5e6 + 150 * network.adjacency.nnz
        return solve_lambda_p(network, np.flatnonzero(self.moves.compute_structure(chosen)[0]))

    def linearize(self, chosen: np.ndarray, near: Linearization | None = None) -> Linearization:
        society = self.moves.apply(chosen)
        society.learning_rate = np.full(len(society.network), 0.5)
        self.work += _SURROGATE_WORK * society.network.adjacency.nnz
        sensitivity = compute_sensitivity(society, np.arange(len(society.grid)), 1.0, np.ones_like)
        return Linearization(math.inf, self.moves.estimate_effects(sensitivity))


class EvaluatedObjective(Objective):
    """Scores the outcome that `evaluator` finds. `odds` is the surrogate's evidence per step."""

    random_order_count = 3
    is_rough = True

    def __init__(self, moves: Moves, evaluator: Evaluator, odds: float) -> None:
        super().__init__(moves)
        self.evaluator, self.odds = evaluator, odds
        self.is_exact = isinstance(evaluator, ExactEvaluator)
        self.candidate_count = 12 if self.is_exact else 6
        self._evaluation_work = evaluator.estimate_work(moves.society)
        self._reset_cache()
        self.most_captured = (0.0, moves.to_mask([]))
        """The largest number of captured agents seen so far, and the moves that gave it."""

    def _reset_cache(self) -> None:
        capacity = int(1e7 / len(self.moves.society.network)) + 2
        self._evaluate_cached = lru_cache(capacity)(self._evaluate_packed)

    def resample(self, sample: int) -> Self:
        """Return the same objective on independent draws."""
        resampled = copy.copy(self)
        resampled.evaluator = self.evaluator.resample(self.moves.society, sample)
        resampled._reset_cache()
        return resampled

    def evaluate(self, chosen: np.ndarray) -> Outcome:
        return self._evaluate_cached(np.packbits(chosen).tobytes())

    def _evaluate_packed(self, packed: bytes) -> Outcome:
        chosen = np.unpackbits(np.frombuffer(packed, np.uint8), count=len(self.moves)).astype(bool)
        outcome = self.evaluator.evaluate(self.moves.apply(chosen))
        self.work += self._evaluation_work
        if outcome.captured_count > self.most_captured[0]:
            self.most_captured = outcome.captured_count, chosen
        return outcome

    def score(self, chosen: np.ndarray, near: Linearization | None = None, floor: float = -math.inf) -> float:
        self.work += 1e4
        return self.score_outcome(self.evaluate(chosen), ~self.moves.compute_structure(chosen)[0])

    def linearize(self, chosen: np.ndarray, near: Linearization | None = None) -> Linearization:
        society = self.moves.apply(chosen)
        self.work += 2e5 + _SURROGATE_WORK * (society.network.adjacency.nnz + len(society.network))
        sensitivity = compute_sensitivity(
            society, self.evaluator.bins, self.odds, lambda doubt: self.weigh_doubt(chosen, doubt)
        )
        return Linearization(math.inf, self.moves.estimate_effects(sensitivity))

    def score_outcome(self, outcome: Outcome, persuadable: np.ndarray) -> float:
        """Return the harm, which is the mean belief in the false bias."""
        assert outcome.harm is not None
        return outcome.harm.value

    def weigh_doubt(self, chosen: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """Return the gradient of the score with respect to the surrogate's doubts, up to its sign."""
        return np.ones_like(doubt)


class TurbulenceObjective(EvaluatedObjective):
    """Scores how much the persuadable agents' mean beliefs vary in time."""

    def score_outcome(self, outcome: Outcome, persuadable: np.ndarray) -> float:
        assert outcome.turbulence is not None
        return outcome.turbulence.value

    def weigh_doubt(self, chosen: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        return 2 * doubt - 1  # doubt * (1 - doubt) bounds the variance of a belief


class TakeoverObjective(EvaluatedObjective):
    """Positive once the partisans capture `target_share` of the remaining persuadable agents."""

    def __init__(self, moves: Moves, evaluator: Evaluator, odds: float, target_share: float) -> None:
        super().__init__(moves, evaluator, odds)
        self.target_share = target_share if self.is_exact else min(target_share, _MAX_SIMULATED_SHARE)

    def score_outcome(self, outcome: Outcome, persuadable: np.ndarray) -> float:
        if not outcome.persuadable_count:  # counts as reached, which keeps the score monotonic for bisection
            return 1.0
        if outcome.growth_rate is not None:
            required = max(1, math.ceil(self.target_share * outcome.persuadable_count - 1e-9))
            return _score_margins(-outcome.growth_rate[persuadable], required)
        assert outcome.harm is not None
        shortfall = self.target_share - outcome.captured_share
        return 1.0 if shortfall <= 0 else -shortfall - 0.1 * (1 - outcome.harm.value)

    def weigh_doubt(self, chosen: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        return (1.001 - self.evaluate(chosen).captured) / (doubt + (1e-12 if self.is_exact else 0.02))


class DefenceObjective(EvaluatedObjective):
    """Positive once `target_share` of the captured agents in the mask `focus` are free, or all who can be."""

    def __init__(
        self, moves: Moves, evaluator: Evaluator, odds: float, target_share: float, focus: np.ndarray
    ) -> None:
        super().__init__(moves, evaluator, odds)
        self.target_share, self.focus = target_share, focus

    def count_captured(self, indices: Any) -> float:
        """Return the number of captured agents in `focus` after the moves at `indices`."""
        return float(self.evaluate(self.moves.to_mask(indices)).captured[self.focus].sum())

    def get_limits(self) -> tuple[float, float]:
        """Return how many may stay captured by the target, and how many do so after every move."""
        before, residual = self.count_captured([]), self.count_captured(slice(None))
        tolerance = 0 if self.is_exact else _SIMULATED_TOLERANCE * before
        return max((1 - self.target_share) * before, 2 * tolerance), residual + tolerance

    def score_outcome(self, outcome: Outcome, persuadable: np.ndarray) -> float:
        if outcome.growth_rate is not None:
            rates = outcome.growth_rate[persuadable & self.focus]
            return _score_margins(rates + 1e-300, len(rates) - math.floor(max(self.get_limits()) + 1e-9))
        assert outcome.harm is not None
        excess = outcome.captured[self.focus].sum() - max(self.get_limits())
        return 1.0 if excess <= 0 else -excess / outcome.persuadable_count - 0.1 * outcome.harm.value

    def weigh_doubt(self, chosen: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        return (self.evaluate(chosen).captured * self.focus + 1e-3) / (doubt + 1e-100)


def _score_margins(margins: np.ndarray, required: int) -> float:
    """Return 1 if `required` margins are positive, and otherwise the shortfall of the largest ones."""
    largest = np.sort(margins)[::-1][: max(required, 0)]
    return 1.0 if (largest > 0).all() else float(np.minimum(largest, 0).sum())
