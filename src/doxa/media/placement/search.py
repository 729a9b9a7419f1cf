"""Greedy growth and swaps: the best set of moves of a given size, or the smallest that reaches a target."""

import bisect
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doxa.core.progress import Progress
from doxa.core.validation import validate_float
from doxa.media.placement.moves import Moves

WORK_BUDGET = 3e9  # at an effort of 1
_MIN_IMPROVEMENT = 1e-10


class Linearization(NamedTuple):
    """An approximate score at one set of moves, and the vector from which the effects of moves follow."""

    score: float
    vector: np.ndarray


class Objective(ABC):
    """A score for each set of moves, where higher is better, and cheap estimates of each move's effect."""

    candidate_count = 12  # the moves that are scored for each swap
    random_order_count = 20
    is_rough = False  # the effects only rank moves, and the score need not rise with more of them

    def __init__(self, moves: Moves) -> None:
        self.moves = moves
        self.work = 0.0  # a deterministic measure of time, so that every machine makes the same search

    @abstractmethod
    def score(self, chosen: np.ndarray, near: Linearization | None = None, floor: float = -math.inf) -> float:
        """Return the score if it is above `floor`, and otherwise any number that is not."""

    @abstractmethod
    def linearize(self, chosen: np.ndarray, near: Linearization | None = None) -> Linearization:
        """Linearize at `chosen`, starting from the result for a similar set if there is one."""

    def estimate_effects(self, chosen: np.ndarray, linearization: Linearization) -> np.ndarray:
        """Return roughly what each move would add to the score or, if it is chosen, does add."""
        return linearization.vector

    def rank_candidates(self, chosen: np.ndarray, linearization: Linearization, count: int) -> np.ndarray:
        """Return the `count` moves outside `chosen` with the largest effects, the largest first."""
        outside = np.flatnonzero(~chosen)
        keys = -self.estimate_effects(chosen, linearization)[outside]
        top = np.argpartition(keys, count)[:count] if count < len(outside) else np.arange(len(outside))
        return outside[top[np.argsort(keys[top], kind="stable")]]

    def select_batch(self, chosen: np.ndarray, linearization: Linearization, count: int) -> np.ndarray:
        """Return up to `count` moves that are worth making together."""
        return self.rank_candidates(chosen, linearization, count)


class Search:
    """Local search over the moves of `objective`, within a budget that `effort` scales."""

    def __init__(self, objective: Objective, effort: float, progress: Progress | None) -> None:
        self.objective, self.moves, self.progress = objective, objective.moves, progress
        self.budget = WORK_BUDGET * validate_float("effort", effort, 1e-6)
        self._local_optima: set[bytes] = set()

    def is_exhausted(self) -> bool:
        """Report progress, and return whether the budget is spent."""
        if self.progress:
            self.progress(min(self.objective.work / self.budget, 1))
        return self.objective.work > self.budget

    def find_best(self, size: int, orders: Sequence[np.ndarray]) -> np.ndarray:
        """Return the best set of `size` moves that swaps reach from greedy growth and from each order."""
        starts = [self.moves.to_mask(order[:size]) for order in (self.grow_greedily(size=size), *orders)]
        ranked = sorted(
            ((self.objective.score(chosen), chosen) for chosen in starts), key=lambda pair: -pair[0]
        )
        return max((self._swap(chosen, score) for score, chosen in ranked), key=lambda pair: pair[0])[1]

    def find_smallest(self, target: float, starts: Sequence[np.ndarray]) -> np.ndarray:
        """Return the smallest set found that scores above `target`. Each of `starts` lists such a set."""
        grown = self.find_prefix(self.grow_greedily(target=target), target)
        smallest = None
        for chosen in sorted(map(self.moves.to_mask, [grown, *starts]), key=np.count_nonzero):
            if smallest is not None and self.is_exhausted():
                break
            chosen = self._shrink(chosen, target)
            if smallest is None or chosen.sum() < smallest.sum():
                smallest = chosen
        assert smallest is not None
        return smallest

    def find_prefix(self, order: np.ndarray, target: float, near: Linearization | None = None) -> np.ndarray:
        """Return a prefix of `order` at which the score rises above `target`, or else all of `order`."""

        def is_sufficient(size: int) -> bool:
            return self.objective.score(self.moves.to_mask(order[:size]), near, target) > target

        low, high = 0, 0 if self.objective.is_rough else len(order)
        while high < len(order) and not is_sufficient(high):  # with opponents, more moves can score less
            low, high = high + 1, min(2 * high + 1, len(order))
        return order[: bisect.bisect_left(range(high), True, low, key=is_sufficient)]

    def grow_greedily(
        self, size: int | None = None, target: float = math.inf, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Extend the order `start` by effect, until it has `size` moves or scores above `target`."""
        objective, size = self.objective, len(self.moves) if size is None else size
        order = np.zeros(0, np.intp) if start is None else start
        chosen = self.moves.to_mask(order)
        linearization, initial_work = objective.linearize(chosen), objective.work
        while len(order) < size:
            if linearization.score > target and objective.score(chosen, linearization, target) > target:
                break
            self.is_exhausted()
            # The batches grow as the budget is used, so that thousands of moves still fit in it.
            remaining = self.budget - initial_work
            used = (objective.work - initial_work) / remaining if remaining > 0 else 1
            growth = min(used**2 + 0.1 * objective.is_rough, 0.5)
            batch_size = min(1 + int(len(order) * growth), size - len(order))
            order = np.append(order, objective.select_batch(chosen, linearization, batch_size))
            chosen[order] = True
            linearization = objective.linearize(chosen, linearization)
        return order

    def _swap(self, chosen: np.ndarray, score: float, target: float = math.inf) -> tuple[float, np.ndarray]:
        """Exchange one move for another while that helps, starting with the least effective."""
        objective, chosen, has_improved = self.objective, chosen.copy(), True
        while has_improved and not self.is_exhausted():
            has_improved, linearization = False, objective.linearize(chosen)
            for removed in self._sort_by_effect(chosen, linearization)[::-1]:
                if (
                    score > target
                    or self.is_exhausted()
                    or np.packbits(chosen).tobytes() in self._local_optima
                ):
                    return score, chosen
                chosen[removed] = False
                without, added = objective.linearize(chosen, linearization), removed
                for candidate in objective.rank_candidates(chosen, without, objective.candidate_count):
                    if candidate != removed:
                        chosen[candidate] = True
                        if (new_score := objective.score(chosen, without, score)) > score + _MIN_IMPROVEMENT:
                            score, added, has_improved = new_score, candidate, True
                        chosen[candidate] = False
                chosen[added] = True
        self._local_optima.add(np.packbits(chosen).tobytes())
        return score, chosen

    def _shrink(self, chosen: np.ndarray, target: float) -> np.ndarray:
        """Drop the redundant moves, then one more for as long as swaps make up for it."""
        while chosen.any() and not self.is_exhausted():
            linearization = self.objective.linearize(chosen)
            order = self._sort_by_effect(chosen, linearization)
            prune = self._prune if self.objective.is_rough else self.find_prefix
            order = prune(order, target, linearization)
            chosen, smaller = self.moves.to_mask(order), self.moves.to_mask(order[:-1])
            score, smaller = self._swap(smaller, self.objective.score(smaller, linearization), target)
            if score <= target:
                break
            chosen = smaller
        return chosen

    def _prune(self, order: np.ndarray, target: float, near: Linearization) -> np.ndarray:
        """Try to drop each move from the last, in blocks that double after a success."""
        end, block_size = len(order), 1
        while end > 0 and not self.is_exhausted():
            start = max(end - block_size, 0)
            remaining = np.delete(order, slice(start, end))
            if self.objective.score(self.moves.to_mask(remaining), near, target) > target:
                order, end, block_size = remaining, start, 2 * block_size
            else:
                end, block_size = end - (block_size == 1), 1
        return order

    def _sort_by_effect(self, chosen: np.ndarray, linearization: Linearization) -> np.ndarray:
        inside = np.flatnonzero(chosen)
        return inside[
            np.argsort(-self.objective.estimate_effects(chosen, linearization)[inside], kind="stable")
        ]
